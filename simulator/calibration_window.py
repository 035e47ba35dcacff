"""The first milliseconds of compressed echoes, measured and simulated on one time axis."""

from math import ceil

import numpy as np
import trimesh
from scipy import fft, ndimage

from echonlos.simulator import transducers
from echonlos.simulator.emission import waveforms
from echonlos.simulator.matched import analytic, matched_spectra, transform_size
from echonlos.simulator.responses import impulse_responses
from echonlos.simulator.scene import Scene
from echonlos.simulator.windows import fade

_LEAD = 0.002
_BAND_FLOOR = 0.1
_REGULARISATION = 0.003
_EDGE = 1000.0
_GATE_LEVEL = 0.1
_GATE_WIDTH = 0.001


class Window:
    """Turns scans and scenes into complex traces, (stops, sources, microphones, samples).

    The traces run from just before the emission to `seconds` after it. The excitation is
    equalised to a smooth pulse, as the side lobes of the direct sound would bury the reflections.
    """

    def __init__(self, scene: Scene, seconds: float) -> None:
        self.rate = scene.signal.sample_rate
        self.seconds = min(seconds, scene.signal.recording)
        lead = ceil(_LEAD * self.rate)
        self._lags = np.arange(-lead, round(self.seconds * self.rate))
        self.times = self._lags / self.rate
        self.size = int(fft.next_fast_len(len(self._lags) + 2 * lead, real=True))
        self.frequencies = fft.rfftfreq(self.size, 1 / self.rate)
        self._has_sources = scene.slots > 1 or len(waveforms(scene.signal)) > 1
        self._long = transform_size(scene) + len(self._lags)
        self._long = int(fft.next_fast_len(self._long, real=True))
        frequencies, power = (
            fft.rfftfreq(self._long, 1 / self.rate),
            _played_power(scene, self._long),
        )
        played = frequencies[power.sum(axis=0) > _BAND_FLOOR * power.sum(axis=0).max()]
        self.band = float(played[0]), float(max(played[-1], played[0] + 1))
        floor = _REGULARISATION * power.max(axis=-1, keepdims=True) + 1e-30
        self._equaliser = (self._pulse(frequencies) * power / (power**2 + floor**2)).astype("f4")

    def measured(self, scene: Scene, echoes: np.ndarray) -> np.ndarray:
        """The traces of a scan, with the scene's latency taken out."""
        spectra = matched_spectra(scene, echoes, self._long) * self._equaliser[:, None]
        return analytic(spectra, self._long)[..., self._lags]

    def by_speaker(self, scene: Scene, mesh: trimesh.Trimesh | None = None) -> np.ndarray:
        """Simulated traces, (stops, speakers, microphones, samples): the room's, or the mesh's."""
        return self._compressed(scene, self._responses(scene, mesh))

    def simulated(self, scene: Scene, mesh: trimesh.Trimesh | None = None) -> np.ndarray:
        """As `by_speaker`, but with the speakers added up where a scan cannot part them."""
        responses = self._responses(scene, mesh)
        return self._compressed(
            scene, responses if self._has_sources else responses.sum(axis=1, keepdims=True)
        )

    def gate(self, traces: np.ndarray) -> np.ndarray:
        """Smooth weights from 0 to 1 that select the times at which each trace is strong."""
        envelope = np.abs(traces)
        strong = envelope > _GATE_LEVEL * envelope.max(axis=-1, keepdims=True)
        width = ceil(_GATE_WIDTH * self.rate)
        wide = ndimage.maximum_filter1d(strong.astype(np.float32), width)
        return np.asarray(ndimage.uniform_filter1d(wide, max(width // 2, 1)))

    def spectra(self, traces: np.ndarray) -> np.ndarray:
        """The transform of traces at `frequencies`."""
        return fft.fft(traces, self.size)[..., : len(self.frequencies)]

    def _responses(self, scene: Scene, mesh: trimesh.Trimesh | None) -> np.ndarray:
        early = scene.replace(
            signal={"recording": self.seconds, "latency": 0.0},
            solver={"late_field": False, "early_time": 1.0},
        )
        room = impulse_responses(early)
        return room if mesh is None else impulse_responses(early, mesh) - room

    def _compressed(self, scene: Scene, responses: np.ndarray) -> np.ndarray:
        pulse = (self._pulse(self.frequencies) * transducers.drive(scene)).astype(np.float32)
        return analytic(fft.rfft(responses, self.size) * pulse, self.size)[..., self._lags]

    def _pulse(self, frequencies: np.ndarray) -> np.ndarray:
        """The spectrum of every arrival: flat over the band, with round edges."""
        low, high = self.band
        inside = np.minimum(frequencies - low, high - frequencies) / min(_EDGE, (high - low) / 2)
        return fade(inside)


def _played_power(scene: Scene, size: int) -> np.ndarray:
    """The spectrum of each compressed excitation, (waveforms, bins)."""
    excitation = waveforms(scene.signal)
    energy = np.maximum(np.sum(excitation**2, axis=-1, keepdims=True), 1e-30)
    return np.abs(fft.rfft(excitation, size)) ** 2 / energy


def likeness(measured: np.ndarray, simulated: np.ndarray) -> float:
    """The share of `measured`'s energy that a complex multiple of `simulated` explains."""
    energies = float(np.vdot(measured, measured).real) * float(np.vdot(simulated, simulated).real)
    return abs(complex(np.vdot(simulated, measured))) ** 2 / energies if energies else 0.0
