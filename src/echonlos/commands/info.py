"""`echonlos-sim info`."""

import click


@click.command()
@click.argument("data", type=click.Path())
@click.option("--verify", is_flag=True, help="Read every scan and check its checksums.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(data: str, verify: bool, as_json: bool) -> None:
    """Describe a dataset, and check it if asked.

    \b
    Examples:
      echonlos-sim info out
      echonlos-sim info out --verify
    """
    import json

    from echonlos.simulator.dataset import open_dataset, verify_dataset
    from echonlos.simulator.summary import format_summary, summarise

    if verify:
        from echonlos.progress import progress_bar

        with progress_bar("Checking shards") as advance:
            verify_dataset(data, advance)
    facts = summarise(open_dataset(data))
    click.echo(json.dumps(facts, indent=2) if as_json else format_summary(facts))
    if verify:
        click.echo("Every checksum matches.", err=as_json)
