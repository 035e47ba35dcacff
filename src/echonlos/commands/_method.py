"""The arguments that `evaluate` and `reconstruct` share."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from echonlos.model.prediction import Method

paths_argument = click.argument(
    "paths", nargs=-1, required=True, metavar="[RUN] DATA...", type=click.Path(path_type=Path)
)
method_option = click.option(
    "--method",
    type=click.Choice(["network", "backprojection"], case_sensitive=False),
    default="network",
    show_default=True,
    help="The network of RUN, or the shipped one; or imaging without learning.",
)
device_option = click.option(
    "--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", show_default=True
)


def method_and_data(
    paths: tuple[Path, ...], method: str, device: str
) -> tuple["Method", Path | None, list[Path]]:
    """The method, its run if the first path is one, and the other paths."""
    from echonlos.model.files import RUN_CARD

    run, data = (paths[0], paths[1:]) if (paths[0] / RUN_CARD).exists() else (None, paths)
    if not data:
        raise click.UsageError(f"{run} is a run; name a dataset after it.")
    for path in data:
        if (path / RUN_CARD).exists():
            raise click.UsageError(f"{path} is a run; one run may come before the datasets.")
    if method == "backprojection":
        if run:
            raise click.UsageError("Backprojection uses no run; give only the data.")
        from echonlos.model.prediction import Backprojection

        return Backprojection(), None, list(data)
    from echonlos.model.runs import load_model

    return load_model(run, device), run, list(data)
