"""`echonlos-sim evaluate`."""

import json
from pathlib import Path

import click

from echonlos.commands._method import device_option, method_and_data, method_option, paths_argument


@click.command()
@paths_argument
@method_option
@click.option("--json", "as_json", is_flag=True, help="Print every figure as JSON.")
@click.option(
    "--sheet",
    metavar="FILE.png",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to draw truth beside prediction.  [default: RUN/evaluation.png]",
)
@device_option
def command(
    paths: tuple[Path, ...], method: str, as_json: bool, sheet: Path | None, device: str
) -> None:
    """Score a run, the shipped model or backprojection on labelled scans.

    Scans that the model was trained on are left out, with the rest of their groups.

    \b
    Examples:
      echonlos-sim evaluate runs/hierarchical paper
      echonlos-sim evaluate runs/mixed simulated recorded --json
      echonlos-sim evaluate out --method backprojection --sheet sheet.png
    """
    from echonlos.object_figure import check_picture_name

    if sheet:
        check_picture_name(sheet)
    chosen, run, data = method_and_data(paths, method, device)

    from echonlos.model.evaluation import evaluate
    from echonlos.model.report import format_report
    from echonlos.model.sources import open_sources
    from echonlos.stages import stage_bars

    sources = open_sources(data)
    with stage_bars() as progress:
        report = evaluate(chosen, sources, progress)
    click.echo(json.dumps(report, indent=1) if as_json else format_report(report))
    if sheet := sheet or (run and run / "evaluation.png"):
        from echonlos.evaluation_figure import draw_sheet

        draw_sheet(chosen, sources, sheet)
        click.echo(f"Drew {sheet}", err=True)
