"""Shaded pictures of meshes."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from trimesh import Trimesh

from echonlos.errors import InputError
from echonlos.meshes.parts import X, Z, rotation
from echonlos.simulator.rig import unit

OBJECT_COLOUR = np.array([0.93, 0.55, 0.2])
_TOWARD_LIGHT = unit(np.array([-0.45, 0.55, -0.7]))
_COLUMNS = 8
_PICTURES = (".png", ".jpg", ".jpeg", ".pdf", ".svg")


def check_picture_name(path: str | PathLike[str]) -> None:
    """Refuse, before any drawing, a name that is not a picture's or lies in no folder."""
    if Path(path).suffix.lower() not in _PICTURES:
        raise InputError(f"{path}: a picture's name ends in one of {', '.join(_PICTURES)}")
    if not Path(path).parent.is_dir():
        raise InputError(f"{path}: there is no folder {Path(path).parent}")


def draw_mesh(panel: Axes, mesh: Trimesh, axes: np.ndarray, origin: np.ndarray) -> None:
    """Paint a mesh without perspective. The rows of `axes` point right, up and away."""
    corners = ((np.asarray(mesh.vertices) - origin) @ axes.T)[mesh.faces]
    # Right, up and away are left-handed, so the cross product points into the object.
    normals = -unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    shown = np.flatnonzero(normals[:, Z] < 0)
    shown = shown[np.argsort(-corners[shown, :, Z].mean(axis=1))]
    colours = OBJECT_COLOUR * (0.35 + 0.65 * np.clip(normals[shown] @ _TOWARD_LIGHT, 0, 1))[:, None]
    panel.add_collection(PolyCollection(list(corners[shown, :, :2]), color=colours, linewidths=0.3))
    panel.autoscale_view()


def draw_objects(meshes: Sequence[tuple[str, Trimesh]]) -> Figure:
    """Named meshes side by side at one scale, from the front and a little to their left."""
    columns = min(len(meshes), _COLUMNS)
    rows = -(-len(meshes) // columns)
    figure = Figure(figsize=(max(1.6 * columns, 4), 2.4 * rows), dpi=100, layout="constrained")
    axes = (rotation(X, 0.1) @ rotation(Z, -0.4))[[0, 2, 1]]
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for panel, (name, mesh) in zip(panels, meshes, strict=False):
        draw_mesh(panel, mesh, axes, np.zeros(3))
        panel.set_title(name, parse_math=False, fontsize=9)
        panel.set_aspect("equal")
    for panel in panels:
        panel.set_axis_off()
    return figure
