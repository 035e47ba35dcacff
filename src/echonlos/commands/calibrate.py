"""`echonlos-sim calibrate`."""

import click


@click.command()
@click.argument("data", type=click.Path())
@click.option(
    "--out",
    default="calibrated.toml",
    show_default=True,
    type=click.Path(dir_okay=False),
    help="The new scene file. The figure goes beside it, as a PNG.",
)
@click.option("--scene", type=click.Path(), help="Where the fit starts.  [default: DATA's scene]")
@click.option(
    "--keep",
    multiple=True,
    metavar="QUANTITY",
    help="Leave as it is: latency, temperature, wall, level, response, gains, noise or decay. "
    "May repeat.",
)
def command(data: str, out: str, scene: str | None, keep: tuple[str, ...]) -> None:
    """Fit a scene to the empty scans of imported recordings.

    \b
    Examples:
      echonlos-sim calibrate real --out calibrated.toml
      echonlos-sim calibrate real --keep temperature --keep wall
    """
    from pathlib import Path

    from echonlos.calibration_figure import draw_calibration
    from echonlos.errors import InputError
    from echonlos.simulator.calibration import calibrate, format_calibration
    from echonlos.simulator.dataset import open_dataset
    from echonlos.simulator.scene import Scene
    from echonlos.simulator.scene_file import format_scene

    target = Path(out)
    picture = target.with_suffix(".png")
    if target == picture:
        raise InputError(f"--out names the scene file, such as {target.with_suffix('.toml')}")
    for path in target, picture:
        if path.exists():
            raise InputError(f"{path} already exists; choose a new --out or remove it")
    result = calibrate(open_dataset(data), Scene.from_file(scene) if scene else None, keep=keep)
    figure = draw_calibration(result)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(format_scene(result.scene), encoding="utf-8")
    figure.savefig(picture)
    click.echo(format_calibration(result))
    click.echo(f"Wrote {target} and {picture}.")
