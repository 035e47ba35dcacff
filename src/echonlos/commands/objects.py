"""`echonlos-sim objects`."""

import click


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME|FILE]...", type=click.Path(readable=False))
@click.option("--units", metavar="m|cm|mm|in|ft", help="The unit of length in mesh files.")
@click.option("--up", metavar="x|y|z", help="The axis that points up in mesh files.")
@click.option("--picture", type=click.Path(), help="Also draw the objects into this PNG file.")
def command(names: tuple[str, ...], units: str | None, up: str | None, picture: str | None) -> None:
    """List the built-in objects, or check a mesh file.

    A file's size, faces and picture are those that `render` would use.

    \b
    Examples:
      echonlos-sim objects
      echonlos-sim objects chair.obj --units cm --up y --picture chair.png
      echonlos-sim objects random-cutout random-cutout mannequin --picture some.png
    """
    import numpy as np

    from echonlos.meshes.catalogue import BUILT_IN, PRESETS, resolve

    rng = np.random.default_rng(0)
    classes = [resolve(name, units, up) for name in names or BUILT_IN]
    meshes = [(item.name, item.draw(rng)) for item in classes]
    width = max(len(name) for name in ("object", *(item.name for item in classes)))
    click.echo(f"{'object':{width}}  {'wide x deep x tall, m':21}  {'faces':>7}")
    for item, (name, mesh) in zip(classes, meshes, strict=True):
        size = " x ".join(f"{side:5.3f}" for side in np.ptp(mesh.vertices, axis=0))
        description = BUILT_IN[name].description if item.built_in else ""
        click.echo(f"{name:{width}}  {size}  {len(mesh.faces):7,}  {description}".rstrip())
    if not names:
        for name, preset in PRESETS.items():
            click.echo(f"\n--preset {name}: {preset.scans_per_class} scans of each")
            click.echo(f"  training: {', '.join(preset.training)}")
            click.echo(f"  unseen:   {', '.join(preset.unseen)}")
    if picture:
        from echonlos.object_figure import check_picture_name, draw_objects

        check_picture_name(picture)
        draw_objects(meshes).savefig(picture)
        click.echo(f"Wrote {picture}.")
