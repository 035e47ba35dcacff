"""`echonlos-sim render`."""

import atexit
import os
import sys
import time
from typing import Any

import click


@click.command()
@click.option(
    "--object",
    "objects",
    multiple=True,
    metavar="NAME|FILE",
    type=click.Path(readable=False),
    help="A name from `echonlos-sim objects`, `empty`, or a mesh file. May repeat.",
)
@click.option(
    "--unseen",
    multiple=True,
    metavar="NAME|FILE",
    type=click.Path(readable=False),
    help="Like --object, but marked as held out of training.",
)
@click.option("--preset", metavar="paper", help="The paper's 16 classes, 336 scans of each.")
@click.option("--n", type=int, help="Scans in all; objects take turns.")
@click.option("--out", default="out", show_default=True, type=click.Path(), help="The dataset.")
@click.option("--scene", type=click.Path(), help="A TOML file; see `echonlos-sim scene`.")
@click.option("--seed", default=0, show_default=True, help="The same seed gives the same scans.")
@click.option("--units", metavar="m|cm|mm|in", help="The unit of length in mesh files.")
@click.option("--up", metavar="x|y|z", help="The axis that points up in mesh files.")
@click.option(
    "--background",
    type=click.Path(),
    help="A dataset whose empty scans replace the simulated room and noise, and whose scene is "
    "the default.",
)
@click.option("--workers", type=int, help="Processes to use.  [default: one for each core]")
@click.option("--cluster", metavar="ADDRESS", help="A dask scheduler; its workers must see --out.")
def command(**options: Any) -> None:
    """Render scans of hidden objects into a dataset.

    The same command again resumes an interrupted job, and mends damaged shards.

    \b
    Examples:
      echonlos-sim render --object mannequin --n 1000
      echonlos-sim render --object chair.obj --units cm --up y --n 100 --out chairs
      echonlos-sim render --object letter-L --unseen letter-O --n 320 --scene rig.toml
      echonlos-sim render --preset paper --out paper
    """
    if not (options["objects"] or options["unseen"] or options["preset"]):
        raise click.UsageError("Give --object or --preset. `echonlos-sim objects` lists objects.")
    if options["n"] is None and not options["preset"]:
        raise click.UsageError("Give --n, the number of scans.")
    try:
        return _render(options)
    except KeyboardInterrupt:
        click.echo("\nStopped. Finished shards are kept; run the same command to resume.", err=True)
    sys.stdout.flush()
    # An ordinary exit would wait for compiled code to return, but the workers' semaphores must go.
    atexit._run_exitfuncs()
    os._exit(130)


def _render(options: dict[str, Any]) -> None:
    began = time.perf_counter()
    from echonlos.progress import progress_bar
    from echonlos.simulator.job import render

    counts: list[int] = []
    with progress_bar("Rendering") as advance:

        def on_progress(done: int, total: int) -> None:
            if not counts:
                _announce_compilation()
            counts.append(done)
            advance(done, total)

        data = render(**options, on_progress=on_progress)

    from echonlos.simulator.summary import format_summary, summarise

    kept, seconds = counts[0], time.perf_counter() - began
    click.echo(format_summary(summarise(data)))
    new = len(data) - kept
    if new:
        resumed = f"; {kept:,} were already there" if kept else ""
        click.echo(
            f"Rendered {new:,} scans in {seconds:.1f} s, {new / seconds:.1f} a second{resumed}."
        )
    else:
        click.echo("Nothing to render: the dataset is complete.")


def _announce_compilation() -> None:
    from echonlos.jit import on_first_compilation

    def announce() -> None:
        print("Compiling the simulator; this takes up to a minute, once.", file=sys.stderr)

    click.get_current_context().with_resource(on_first_compilation(announce))
