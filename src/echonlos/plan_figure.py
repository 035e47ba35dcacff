"""The room from above, with the rig, an object and the ways that sound takes to it."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from echonlos.object_figure import OBJECT_COLOUR
from echonlos.simulator.camera import MIRROR, camera_of
from echonlos.simulator.rig import microphones, speakers
from echonlos.simulator.scene import Scene
from echonlos.simulator.sight import all_lines, panels_and_images, panels_of

_SOUND = "tab:blue"


def draw_plan(panel: Axes, scene: Scene, points: np.ndarray) -> None:
    """`points` (n, 3) lie on the object; there may be none. A small set-up is shown close up."""
    width, length, _ = scene.room.size
    panel.add_patch(Rectangle((0, 0), width, length, facecolor="0.97", edgecolor="0.5"))
    if scene.objects.view == "hidden":
        panel.plot([0, 0], [0, length], color="tab:green", linewidth=3, label="relay wall")
    for index, (x0, y0, x1, y1, _) in enumerate(panels_of(scene.room)):
        panel.plot([x0, x1], [y0, y1], "k", linewidth=3, label=None if index else "occluder")

    sources = speakers(scene.rig).positions
    rig = np.hstack([sources, microphones(scene.rig).positions]).reshape(-1, 3)
    panel.plot(*rig.T[:2], ".", color="tab:red", markersize=4, label="rig", zorder=4)
    camera = camera_of(scene).position
    panel.plot(*camera[:2], "D", color="0.4", markerfacecolor="none", label="label's camera")
    if len(points):
        some = points[:: len(points) // 3000 + 1]
        panel.plot(*some.T[:2], ".", color=tuple(OBJECT_COLOUR), markersize=2, zorder=5)
        stops = np.unique(np.linspace(0, len(sources) - 1, 3).astype(int))
        _draw_paths(panel, scene, sources[stops].mean(axis=1), points.mean(axis=0))

    things = np.vstack([rig, points, camera])[:, :2]
    reach = max(np.ptp(things, axis=0).max(), 0.5)
    if reach < 0.4 * min(width, length):
        x, y = (things.min(axis=0) + things.max(axis=0)) / 2
        panel.set(xlim=(x - 0.7 * reach, x + 0.7 * reach), ylim=(y - 0.6 * reach, y + reach))
    handles, labels = panel.get_legend_handles_labels()
    once = dict(zip(labels, handles, strict=True))
    panel.legend(once.values(), once.keys(), loc="upper right", fontsize=8)
    panel.set(title="Room plan", xlabel="x (m)", ylabel="y (m)", aspect="equal")


def _draw_paths(panel: Axes, scene: Scene, stops: np.ndarray, middle: np.ndarray) -> None:
    style: dict = {"color": _SOUND, "linewidth": 1, "label": "sound path"}
    for index, stop in enumerate(stops):
        straight = np.array([stop, middle]).T[:2]
        if all_lines(stop[None], middle[None], panels_of(scene.room), blocked=False):
            panel.plot(*straight, **style)
        elif index == len(stops) // 2:
            panel.plot(*straight, ":", color="0.5", linewidth=1, label="blocked")
        image = stop * MIRROR
        if scene.objects.view == "hidden" and all_lines(
            image[None], middle[None], panels_and_images(scene.room), blocked=False
        ):
            on_wall = image + (middle - image) * stop[0] / (stop[0] + middle[0])
            panel.plot(*np.array([stop, on_wall, middle]).T[:2], **style)
