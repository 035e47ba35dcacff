"""The figure of a calibration: an empty scan as measured, and as simulated before and after."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from echonlos.simulator import calibration_chain as chain
from echonlos.simulator.calibration import Calibration
from echonlos.simulator.calibration_decay import BLOCK, energy_curve, simulated_empty
from echonlos.simulator.calibration_noise import quiet_spectrum
from echonlos.simulator.calibration_window import Window

_EARLY = 0.02
_RANGE = 70.0


def draw_calibration(result: Calibration) -> Figure:
    """Compare the early echoes, their spectrum, the decay and the noise."""
    scene = result.scene
    figure = Figure(figsize=(12, 7), dpi=110, layout="constrained")
    panels = figure.subplot_mosaic([["early"] * 3, ["spectrum", "decay", "noise"]])
    window = Window(scene, _EARLY)
    centres = chain.band_centres(window)
    stop, microphone = scene.scan_shape[0] // 2, scene.scan_shape[1] // 2
    curves: list[tuple[str, np.ndarray, dict[str, Any]]] = [
        ("simulated, before", simulated_empty(result.start), {"color": "0.7", "linewidth": 1}),
        ("recorded", result.empties[0], {"color": "black", "linewidth": 2}),
        ("simulated, after", simulated_empty(scene), {"color": "tab:orange", "linewidth": 1.2}),
    ]
    for name, echoes, style in curves:
        traces = window.measured(scene, echoes)
        envelope = 20 * np.log10(np.abs(traces[stop, 0, microphone]) + 1e-30)
        panels["early"].plot(window.times * 1000, envelope, label=name, **style)
        if name == "recorded":
            panels["early"].set_ylim(envelope.max() - _RANGE, envelope.max() + 10)
        power = np.mean(np.abs(window.spectra(traces)) ** 2, axis=(0, 1, 2), dtype=float)
        spectrum = 10 * np.log10(chain.band_means(window.frequencies, power, centres) + 1e-300)
        panels["spectrum"].semilogx(centres, spectrum, **style)
        decay = energy_curve(scene, echoes)
        panels["decay"].plot((np.arange(len(decay)) + 0.5) * BLOCK, decay, **style)
        if quiet := quiet_spectrum(scene, echoes):
            panels["noise"].semilogx(quiet.centres, quiet.levels, **style)
    for name, title, across, up in (
        ("early", f"Compressed echo, stop {stop + 1}, microphone {microphone + 1}", "ms", "dB"),
        ("spectrum", "Spectrum of the early sound", "Hz", "dB"),
        ("decay", "Decay round 1 kHz", "s", "dB"),
        ("noise", "Sound at the end of the scan", "Hz", "dB SPL in 1 Hz"),
    ):
        panels[name].set(title=title, xlabel=across, ylabel=up)
        panels[name].grid(alpha=0.3)
        if not any(np.size(line.get_xdata()) for line in panels[name].lines):
            panels[name].set_axis_off()
            panels[name].text(0.5, 0.5, "The recording is too short.", ha="center")
    panels["early"].legend(loc="upper right")
    return figure
