"""`echonlos-sim scene`."""

import click


@click.command()
@click.argument("source", required=False, type=click.Path())
@click.option(
    "--wav",
    type=click.Path(dir_okay=False),
    help="Write the excitation to this new file, to play on a rig, in place of printing.",
)
def command(source: str | None, wav: str | None) -> None:
    """Print a scene as commented TOML.

    SOURCE is a scene file, which is checked, or a dataset. Without it, this is the default scene.

    \b
    Examples:
      echonlos-sim scene > rig.toml
      echonlos-sim scene rig.toml --wav chirp.wav
      echonlos-sim scene out
    """
    from pathlib import Path

    from echonlos.simulator.manifest import read_manifest
    from echonlos.simulator.scene import Scene
    from echonlos.simulator.scene_file import format_scene

    if source is None:
        scene = Scene()
    elif Path(source).is_dir():
        scene = read_manifest(Path(source)).origin.scene
    else:
        scene = Scene.from_file(source)
    if wav is None:
        click.echo(format_scene(scene).encode(), nl=False)
        return

    from echonlos.simulator.excitation import write_excitation

    samples, channels = write_excitation(scene, wav).shape
    click.echo(
        f"Wrote {wav}: {samples:,} samples at {scene.signal.sample_rate:,} Hz, "
        + ("one channel for all speakers." if channels == 1 else "one channel for each speaker.")
    )
