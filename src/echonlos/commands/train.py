"""`echonlos-sim train`."""

import os
from typing import Any

import click

from echonlos.commands._method import device_option


@click.command()
@click.argument("data", nargs=-1, required=True, type=click.Path())
@click.option("--out", required=True, metavar="RUN", type=click.Path(), help="The run's folder.")
@click.option(
    "--model",
    metavar="NAME",
    help="focused; hierarchical; hierarchical-cnn; split-{cnn, 3dcnn, resnet, attention}; or "
    "plain-{cnn, 3dcnn, resnet, se-resnet, resnext, batvision, attention}.  "
    "[default: hierarchical]",
)
@click.option("--size", metavar="small|paper", help="paper needs a GPU's speed.  [default: small]")
@click.option(
    "--subtract/--no-subtract",
    default=None,
    help="Take the empty scan from the echoes first.  [default: subtract]",
)
@click.option(
    "--real",
    multiple=True,
    metavar="DATA",
    type=click.Path(),
    help="Recordings to mix into every batch. May repeat.",
)
@click.option("--real-share", default=0.25, show_default=True, help="Their share of each batch.")
@click.option(
    "--from",
    "start",
    metavar="RUN|shipped",
    type=click.Path(),
    help="Fine-tune a run, or the shipped model. It decides --model, --size and --subtract.",
)
@click.option("--epochs", type=int, help="Passes over DATA.  [default: the model's own]")
@click.option("--steps", type=int, help="The budget in batches, in place of --epochs.")
@click.option("--batch-size", type=int, help="Over all processes.  [default: the model's own]")
@click.option("--seed", default=0, show_default=True, help="The same seed gives the same run.")
@device_option
def command(**options: Any) -> None:
    """Train a model on one or more datasets.

    A fifth of the groups of scans, and all unseen classes, are held out. The same command again
    resumes an interrupted run. Features are cached in $ECHONLOS_CACHE or ~/.cache/echonlos.

    \b
    Examples:
      echonlos-sim train paper --out runs/hierarchical
      echonlos-sim train shapes --model focused --epochs 10 --out runs/focused
      echonlos-sim train simulated --real recorded --from runs/focused --out runs/mixed
      torchrun --nproc-per-node 4 -m echonlos train paper --size paper --out runs/paper
    """
    try:
        _train(options)
    except KeyboardInterrupt:
        click.echo("\nStopped. Run the same command to resume from the last checkpoint.", err=True)
        os._exit(130)  # An ordinary exit would wait for torch to unload.


def _train(options: dict[str, Any]) -> None:
    from echonlos.model.runs import SHIPPED
    from echonlos.model.training import train
    from echonlos.stages import stage_bars

    if options["start"] == "shipped" and not os.path.exists("shipped"):
        options["start"] = SHIPPED
    if os.environ.get("RANK", "0") != "0":
        train(**options)
        return
    with stage_bars() as progress:
        model = train(**options, progress=progress)
    out, data = options["out"], " ".join(options["data"] + options["real"])
    click.echo(f"Trained {model.name} into {out}. To score it: echonlos-sim evaluate {out} {data}")
