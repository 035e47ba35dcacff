"""The figure of one scan, simulated or recorded."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import fft
from trimesh import Trimesh

from echonlos.errors import InputError
from echonlos.meshes.parts import footing
from echonlos.model.backprojection import backprojection_picture
from echonlos.model.subtraction import subtract_empty
from echonlos.object_figure import OBJECT_COLOUR, draw_mesh
from echonlos.plan_figure import draw_plan
from echonlos.simulator.camera import MIRROR, camera_of
from echonlos.simulator.matched import compress
from echonlos.simulator.rig import microphones, speakers
from echonlos.simulator.scan import Scan
from echonlos.simulator.scene import Scene

_RANGE = 80.0
"""Decibels shown."""


def channel_of(scene: Scene, stop: int | None, microphone: int | None) -> tuple[int, int]:
    """A checked stop and microphone, counted from 0; the middle one where none is given."""
    stops, count, _ = scene.scan_shape
    for name, index, limit in ("stop", stop, stops), ("microphone", microphone, count):
        if index is not None and not 0 <= index < limit:
            raise InputError(f"there is no {name} {index}; this rig has 0 to {limit - 1}")
    return stops // 2 if stop is None else stop, count // 2 if microphone is None else microphone


def draw_scan(
    scene: Scene,
    scan: Scan,
    mesh: Trimesh | None = None,
    stop: int | None = None,
    microphone: int | None = None,
) -> Figure:
    """The room, object, label and backprojection, over one channel's sound in three forms.

    `mesh` is the posed object. Without it, the object is drawn from the label's points.
    """
    stop, microphone = channel_of(scene, stop, microphone)
    figure = Figure(figsize=(13, 7), dpi=100, layout="constrained")
    kind = "recorded" if scan.recorded else "simulated"
    figure.suptitle(f"Scan {scan.index}: {scan.label} ({kind})", parse_math=False, weight="bold")
    above, below = figure.subfigures(2, 1, squeeze=False, height_ratios=[1.4, 1]).flat
    plan, posed, label, image = above.subplots(1, 4, width_ratios=[1.15, 0.7, 1, 1])
    waveform, spectrogram, echo = below.subplots(1, 3, width_ratios=[1, 1, 1.5])

    measured = scan.mask & (scan.depth > 0) & (not scan.relative_depth)
    points = camera_of(scene).points(scan.depth)[measured] if measured.any() else np.empty((0, 3))
    draw_plan(plan, scene, points if mesh is None else np.asarray(mesh.vertices))
    _draw_object(posed, scene, mesh, points)
    _draw_label(label, scan)
    _draw_backprojection(image, scene, scan)

    sound, rate = scan.echoes[stop, microphone], scene.signal.sample_rate
    waveform.plot(np.arange(len(sound)) * 1000 / rate, sound, color="0.25", linewidth=0.5)
    waveform.set(title=f"Waveform, stop {stop}, microphone {microphone}", xlabel="time (ms)")
    waveform.set(ylabel="as recorded" if scan.recorded else "pressure (Pa)", xmargin=0)
    _draw_spectrogram(spectrogram, sound, rate)
    _draw_echo(echo, scene, scan, stop, points)
    return figure


def _draw_object(panel: Axes, scene: Scene, mesh: Trimesh | None, points: np.ndarray) -> None:
    axes = camera_of(scene).axes
    panel.set_title("Object")
    if mesh is not None:
        draw_mesh(panel, mesh, axes, footing(np.asarray(mesh.vertices)) * [1, 1, 0])
    elif len(points):
        across, upward, away = axes @ (points - footing(points) * [1, 1, 0]).T
        panel.scatter(across, upward, 9, away, marker="s", cmap="copper_r", linewidths=0)
        panel.set_title("Object, from its label")
    else:
        return _note(panel, "No object, or no label")
    panel.set(xlabel="m")
    panel.set_aspect("equal", adjustable="datalim")


def _draw_label(panel: Axes, scan: Scan) -> None:
    panel.set_title("Depth label")
    if not scan.depth.any() and not scan.mask.any():
        return _note(panel, "No label")
    colours = "gray" if scan.relative_depth else "viridis_r"
    picture = panel.imshow(np.ma.masked_equal(scan.depth, 0), cmap=colours)
    _outline(panel, scan.mask, "black")
    unit = "grey level; near is bright" if scan.relative_depth else "depth (m)"
    panel.figure.colorbar(picture, ax=panel, location="bottom", label=unit, shrink=0.8, pad=0.02)


def _draw_backprojection(panel: Axes, scene: Scene, scan: Scan) -> None:
    panel.set_title("Backprojection" + (", no empty scan" if scan.empty is None else ""))
    try:
        brightness = backprojection_picture(scene, scan.echoes, scan.empty)
    except InputError as error:
        return _note(panel, str(error))
    picture = panel.imshow(brightness, cmap="magma", vmin=0, vmax=1)
    _outline(panel, scan.mask, "white")
    unit = "envelope; the label is outlined" if scan.mask.any() else "envelope"
    panel.figure.colorbar(picture, ax=panel, location="bottom", label=unit, shrink=0.8, pad=0.02)


def _draw_spectrogram(panel: Axes, sound: np.ndarray, rate: int) -> None:
    window = min(int(np.clip(len(sound) // 24, 16, 256)), len(sound))
    frames = np.lib.stride_tricks.sliding_window_view(sound, window)
    frames = frames[:: max(window // 4, len(frames) // 1000)] * np.hanning(window)
    levels = _decibels(np.abs(fft.rfft(frames)).T)
    ends = (500 * window / rate, (1000 * len(sound) - 500 * window) / rate + 1e-9, 0, rate / 2000)
    shades = np.maximum(levels - levels.max(), -_RANGE)
    panel.imshow(shades, "gray_r", origin="lower", aspect="auto", extent=ends, vmin=-_RANGE, vmax=0)
    panel.set(
        title=f"Spectrogram, top {_RANGE:.0f} dB", xlabel="time (ms)", ylabel="frequency (kHz)"
    )


def _draw_echo(panel: Axes, scene: Scene, scan: Scan, stop: int, points: np.ndarray) -> None:
    """Envelopes against half the distance travelled, averaged in power over the stop's channels."""
    ranges = np.arange(scene.signal.samples) / scene.signal.sample_rate
    ranges *= scene.air.speed_of_sound / 2
    farthest = float(np.linalg.norm(scene.room.size))
    if len(points):
        mirror = MIRROR if scene.objects.view == "hidden" else 1
        sides = (side(scene.rig).positions[stop].mean(axis=0) for side in (speakers, microphones))
        reach = np.mean([np.linalg.norm(points - end * mirror, axis=1) for end in sides], axis=0)
        panel.axvspan(reach.min(), reach.max(), color="tab:green", alpha=0.3, label="label's range")
        farthest = 1.6 * reach.max()
    shown = max(int(np.searchsorted(ranges, farthest)), 2)

    def envelope(echoes: np.ndarray) -> np.ndarray:
        traces = np.abs(compress(scene, echoes[stop].astype(float))[..., :shown])
        return _decibels(np.sqrt(np.mean(traces**2, axis=(0, 1))))

    whole = envelope(scan.echoes)
    panel.plot(ranges[:shown], whole - whole.max(), color="0.6", linewidth=0.7, label="scan")
    if scan.empty is not None:
        rest = envelope(subtract_empty(scene, scan.echoes, scan.empty)) - whole.max()
        colour = tuple(OBJECT_COLOUR)
        panel.plot(ranges[:shown], rest, color=colour, linewidth=0.8, label="less the empty scan")
    panel.set(title=f"Compressed echo, stop {stop}", xlabel="range (m)", ylabel="dB", xmargin=0)
    panel.set_ylim(max(panel.get_ylim()[0], -1.25 * _RANGE), 5)
    panel.legend(loc="upper right", fontsize=8, ncols=3)


def _decibels(magnitude: np.ndarray) -> np.ndarray:
    return 20 * np.log10(magnitude + 1e-30)


def _outline(panel: Axes, mask: np.ndarray, colour: str) -> None:
    if mask.any() and not mask.all():
        panel.contour(mask, [0.5], colors=colour, linewidths=0.5)
    panel.set_axis_off()


def _note(panel: Axes, text: str) -> None:
    panel.text(0.5, 0.5, textwrap.fill(text, 32), ha="center", va="center", parse_math=False)
    panel.set_axis_off()
