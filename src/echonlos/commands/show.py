"""`echonlos-sim show`."""

import click


@click.command()
@click.argument("data", type=click.Path())
@click.option("--index", default=0, show_default=True, help="Which scan, counted from 0.")
@click.option("--stop", type=int, help="Whose sound to show.  [default: the middle one]")
@click.option("--microphone", type=int, help="Whose sound to show.  [default: the middle one]")
@click.option(
    "--out", default="scan.png", show_default=True, type=click.Path(), help="PNG, PDF or SVG."
)
@click.option("--wav", type=click.Path(), help="Also write that sound as a new WAV file.")
def command(
    data: str, index: int, stop: int | None, microphone: int | None, out: str, wav: str | None
) -> None:
    """Draw one scan: room, object, label and echoes.

    \b
    Examples:
      echonlos-sim show out
      echonlos-sim show out --index 12 --out twelve.png
      echonlos-sim show out --stop 0 --microphone 7 --wav listen.wav
    """
    from echonlos.object_figure import check_picture_name
    from echonlos.simulator.dataset import open_dataset
    from echonlos.viewing import show, write_sound

    check_picture_name(out)
    dataset = open_dataset(data)
    if wav:
        peak = write_sound(dataset, wav, index, stop, microphone)
        unit = "in the recording's units" if dataset.recorded[index] else "Pa"
        click.echo(f"Wrote {wav}; full scale is {peak:.4g} {unit}.")
    show(dataset, index, stop, microphone).savefig(out)
    click.echo(f"Wrote {out}.")
