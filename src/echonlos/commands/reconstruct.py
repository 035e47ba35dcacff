"""`echonlos-sim reconstruct`."""

from pathlib import Path

import click

from echonlos.commands._method import device_option, method_and_data, method_option


@click.command()
@click.argument(
    "paths", nargs=-1, required=True, metavar="[RUN] DATA", type=click.Path(path_type=Path)
)
@method_option
@click.option(
    "--out",
    default="reconstructions",
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="A new folder, or one that holds only earlier reconstructions.",
)
@click.option("--index", "indices", multiple=True, type=int, help="Only this scan. May repeat.")
@device_option
def command(
    paths: tuple[Path, ...], method: str, out: Path, indices: tuple[int, ...], device: str
) -> None:
    """Turn scans into depth pictures, arrays and point clouds.

    Without RUN, it uses the model shipped for the default scene. Each scan gives a PNG, an NPZ
    with `depth` in metres and `mask`, and a PLY of the object in room coordinates.

    \b
    Examples:
      echonlos-sim reconstruct out
      echonlos-sim reconstruct runs/hierarchical out --index 0 --index 7 --out pictures
      echonlos-sim reconstruct recorded --method backprojection
    """
    chosen, _, data = method_and_data(paths, method, device)
    if len(data) > 1:
        raise click.UsageError(f"{data[0]} is not a run, and only one dataset may be given.")

    from echonlos.reconstruction import reconstruct
    from echonlos.stages import stage_bars

    with stage_bars() as progress:
        count = reconstruct(chosen, data[0], out, indices or None, progress)
    click.echo(f"Wrote {count:,} reconstruction{'s' * (count != 1)} by {chosen.name} to {out}")
