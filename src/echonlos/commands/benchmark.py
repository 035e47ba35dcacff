"""`echonlos-sim benchmark`."""

import click


@click.command()
@click.option("--n", default=1000, show_default=True, help="Scans to render; 3.5 MB each.")
@click.option("--workers", type=click.IntRange(1), help="On each side.  [default: one a core]")
@click.option(
    "--folder",
    type=click.Path(exists=True, file_okay=False, writable=True),
    default=".",
    help="Where the scans lie until they are deleted.  [default: the current folder]",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(n: int, workers: int | None, folder: str, as_json: bool) -> None:
    """Measure rendering on this machine, against pyroomacoustics.

    \b
    Examples:
      echonlos-sim benchmark
      echonlos-sim benchmark --n 200 --workers 1 --json
    """
    import json

    from echonlos.benchmark import benchmark, format_benchmark

    report = benchmark(n, workers, folder, lambda step: click.echo(f"{step}...", err=True))
    click.echo(json.dumps(report, indent=1) if as_json else format_benchmark(report))
