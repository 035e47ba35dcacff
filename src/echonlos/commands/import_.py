"""`echonlos-sim import`."""

from typing import Any

import click


@click.command()
@click.argument("source", type=click.Path())
@click.option("--out", required=True, type=click.Path(), help="The new dataset.")
@click.option("--scene", type=click.Path(), help="A TOML file that describes the rig and chirp.")
@click.option(
    "--microphone",
    "microphone_files",
    multiple=True,
    type=click.Path(),
    help="A Dayton or UMIK-1 calibration file: once for all microphones, or once for each.",
)
@click.option("--full-scale", default=1.0, show_default=True, help="Pascals at a sample of 1.")
@click.option(
    "--align/--no-align",
    default=True,
    show_default=True,
    help="Find each emission from the direct sound; or trust that recordings start with it.",
)
@click.option("--sample-rate", type=int, help="Hz, of NPY audio.  [default: the scene's]")
@click.option("--keep-faulty", is_flag=True, help="Import clipped and silent channels too.")
def command(source: str, out: str, scene: str | None, **options: Any) -> None:
    """Import recordings from a real rig as a dataset.

    SOURCE is a folder of scans, or a CSV manifest with the column `audio` and any of `empty`,
    `depth`, `mask`, `label` and `group`. Audio is WAV, FLAC or NPY, in one file for each stop or
    for each scan. A folder looks like this:

    \b
      recordings/monday/empty/stop1.wav ... stop8.wav
      recordings/monday/chair-01/stop1.wav ... stop8.wav, depth.png, mask.png

    \b
    Examples:
      echonlos-sim import recordings --scene rig.toml --out real
      echonlos-sim import scans.csv --microphone 7033921.txt --full-scale 20 --out real
    """
    from echonlos.progress import progress_bar
    from echonlos.simulator.importing import import_recordings
    from echonlos.simulator.scene import Scene
    from echonlos.simulator.summary import format_summary, summarise

    rig = Scene.from_file(scene) if scene else None
    try:
        with progress_bar("Importing") as advance:
            data = import_recordings(source, out, rig, on_progress=advance, **options)
    except KeyboardInterrupt:
        click.echo("\nStopped. Nothing was written; run the same command to start again.", err=True)
        raise SystemExit(130) from None
    for fault in data.description["faults"]:
        click.echo(f"Kept: {fault}", err=True)
    click.echo(format_summary(summarise(data)))
    if len(data) > 1 and len(set(data.groups)) == 1:
        click.echo(
            "All scans are in one group, so they cannot be split into training and test. For "
            "that, record several empty scans or give a manifest with a `group` column."
        )
