"""What follows from a scene alone, worked out once and shared by every scan of it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from echonlos.simulator import emission, gains, rig, transducers
from echonlos.simulator.bands import band_frequencies, padded
from echonlos.simulator.geometry import Geometry, geometry_of
from echonlos.simulator.routes import EVENT, route_gains
from echonlos.simulator.scene import Scene
from echonlos.simulator.surfaces import Surfaces

LEAD = 256
"""Samples kept before the emission, for the leading half of band-limited pulses."""


@dataclass(frozen=True)
class Side:
    """The speakers or the microphones."""

    positions: np.ndarray  # (stops, count, 3)
    aims: np.ndarray  # (stops, count, 3)
    gains: np.ndarray  # (count,), amplitude
    directivity: np.ndarray  # (angles, 16)


@dataclass(frozen=True, eq=False)
class Acoustics:
    """Responses are (stops, feeds, microphones, LEAD + samples).

    A feed is the speakers that play one waveform at one time. Their responses are summed as
    they are made, which is what makes simultaneous emission cheap.
    """

    scene: Scene
    geometry: Geometry
    speakers: Side
    microphones: Side
    travel: np.ndarray  # (stops, 3)
    feeds: np.ndarray  # (speakers,), the feed of each
    bands: np.ndarray  # Hz
    air: np.ndarray
    edge: np.ndarray
    omnidirectional: np.ndarray

    @property
    def shape(self) -> tuple[int, int, int, int]:
        stops, _, microphones = self.scene.rig.shape
        return stops, int(self.feeds[-1]) + 1, microphones, LEAD + self.scene.signal.samples

    @property
    def sample_length(self) -> float:
        """The metres that sound goes in one sample."""
        return self.scene.air.speed_of_sound / self.scene.signal.sample_rate

    @property
    def longest(self) -> float:
        """The metres that sound goes during the recording."""
        return self.sample_length * self.scene.signal.samples

    @cached_property
    def band_shares(self) -> np.ndarray:
        """Each band's share of a white signal's energy."""
        widths = np.diff(np.r_[0, (self.bands[1:] + self.bands[:-1]) / 2, self.bands[-1]])
        return widths / widths.sum()

    def filters(self, routes: np.ndarray, surfaces: Surfaces) -> gains.RouteFilters:
        """What `surfaces` do to each of `routes`."""
        mirror = padded(route_gains(routes, self.geometry, surfaces))
        edges = routes[:, EVENT] - len(self.geometry.panels)
        if np.all(edges < 0):
            return gains.RouteFilters(mirror, mirror[:0])
        faces = surfaces.mirror_gain[6 + self.geometry.edge_panels[np.maximum(edges, 0)]]
        return gains.RouteFilters(mirror, padded(faces * self.scene.solver.occluder_reflection))


@lru_cache(maxsize=2)
def acoustics_of(scene: Scene, each_speaker: bool = False) -> Acoustics:
    """Prepare a scene. `each_speaker` gives every speaker a feed, whatever the emission."""
    bands = band_frequencies(scene.signal.sample_rate)
    count = scene.rig.shape[1]
    apart = each_speaker or scene.slots > 1 or len(emission.waveforms(scene.signal)) > 1

    def side(placed: rig.Transducers, decibels: tuple[float, ...], table: np.ndarray) -> Side:
        amplitudes = 10 ** (np.array(decibels or [0.0] * placed.positions.shape[1]) / 20)
        return Side(placed.positions, placed.aims, amplitudes, padded(table))

    return Acoustics(
        scene=scene,
        geometry=geometry_of(scene.room),
        speakers=side(
            rig.speakers(scene.rig),
            scene.rig.speaker_gains,
            transducers.speaker_directivity(scene, bands),
        ),
        microphones=side(
            rig.microphones(scene.rig),
            scene.rig.microphone_gains,
            transducers.microphone_directivity(scene, bands),
        ),
        travel=rig.travel(scene.rig),
        feeds=np.arange(count) * apart,
        bands=bands,
        air=gains.air_table(scene, bands, scene.air.speed_of_sound * scene.signal.recording),
        edge=gains.edge_table(scene, bands),
        omnidirectional=padded(np.ones((transducers.ANGLES, len(bands)))),
    )
