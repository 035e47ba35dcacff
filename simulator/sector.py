"""The echo of an object in one sector: blocks of the rig that see it from much the same side."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

from echonlos.simulator import kirchhoff
from echonlos.simulator.accuracy import WINDOW, Accuracy
from echonlos.simulator.acoustics import LEAD, Acoustics
from echonlos.simulator.bands import interpolation
from echonlos.simulator.kirchhoff import Facets
from echonlos.simulator.legs import Block, Legs
from echonlos.simulator.paths import apparent_sources
from echonlos.simulator.simd import DOUBLES, kernel
from echonlos.simulator.visibility import visible_faces

_PAIRS_AT_ONCE = 16
_PROBES = (0.2, 0.8)
_SLACK = 0.0005
"""Seconds by which the window is widened, as the echo reaches transducers at different times."""


@dataclass(frozen=True)
class View:
    """The speakers, or the microphones, of a sector as the object sees them."""

    positions: list[np.ndarray]  # for each block, (transducers, 3)
    legs: Legs  # the main leg first
    eyes: np.ndarray  # (legs, 3): where each leg seems to come from, from the object's centre


@dataclass(frozen=True)
class Sector:
    blocks: list[Block]
    views: tuple[View, View]
    material: np.ndarray  # (legs in, legs out, bands): the gain of the object's surface


def choose_pairs(
    acoustics: Acoustics, facets: Facets, sector: Sector, accuracy: Accuracy
) -> tuple[np.ndarray, np.ndarray]:
    """Which pairs of legs to integrate, and the energy of the others after the window.

    Both are (legs in, legs out). Every pair is tried for two pairs of transducers, and the
    weakest are dropped until their energy reaches what `accuracy` allows.
    """
    shape = sector.material.shape[:2]
    work = len(facets.faces) * np.prod(shape) * np.prod(acoustics.scene.rig.shape)
    if work <= accuracy.free_work or np.prod(shape) <= 4:
        return np.ones(shape, bool), np.zeros(shape)
    before, within, after = sum(_probe(acoustics, facets, sector, at) for at in _PROBES) / len(
        _PROBES
    )
    ranked = np.sort(within, axis=None)
    allowed = np.searchsorted(np.cumsum(ranked), accuracy.window_error * ranked.sum())
    # Mirror-image pairs tie but for rounding, and stand or fall together.
    kept = within >= ranked[allowed] * (1 - 1e-3)
    for outside in before, after:
        kept |= outside > accuracy.faintest_pair * max(outside.sum(), within.sum())
    return kept, np.where(kept, 0, after)


def add_sector(
    acoustics: Acoustics, facets: Facets, sector: Sector, kept: np.ndarray, out: np.ndarray
) -> None:
    """Add the echoes of the `kept` pairs of legs to the response `out`."""
    rows = np.flatnonzero(kept.any(axis=1)), np.flatnonzero(kept.any(axis=0))
    kept, material = kept[np.ix_(*rows)], sector.material[np.ix_(*rows)]
    seen = _seen(
        acoustics, facets, [view.eyes[r] for view, r in zip(sector.views, rows, strict=True)]
    )
    for index, block in enumerate(sector.blocks):
        lanes, gains = [], []
        for view, used, faces in zip(sector.views, rows, seen, strict=True):
            apparent = apparent_sources(
                view.legs.routes[used], acoustics.geometry, view.positions[index], facets.centre
            )
            lanes.append(kirchhoff.lanes_of(facets, apparent, faces))
            gains.append(view.legs.gains[index, used])
        filters = material * gains[0][:, None] * gains[1]
        pairs = np.argwhere(kept & filters.any(axis=-1))
        speakers, microphones = block.members
        feeds, local_feeds = np.unique(acoustics.feeds[speakers], return_inverse=True)
        for first in range(0, len(pairs), _PAIRS_AT_ONCE):
            some = pairs[first : first + _PAIRS_AT_ONCE]
            spectra, starts = kirchhoff.scatter(
                facets, *lanes, some, local_feeds, acoustics.speakers.gains[speakers],
                acoustics.scene.solver.cast_shadow,
            )  # fmt: skip
            by_bin = filters[some[:, 0], some[:, 1]] @ _by_bin(
                acoustics, facets.oversampling, spectra.shape[-1]
            )
            pulses = fft.irfft(spectra * by_bin[:, None, None])
            _add_pulses(pulses, starts + LEAD, feeds, microphones, out[block.stop])


def _probe(acoustics: Acoustics, facets: Facets, sector: Sector, at: float) -> np.ndarray:
    """Each pair's energy before, within and after the window, (3, legs in, legs out).

    One speaker and one microphone stand for all, so the eight lanes can hold eight legs.
    """
    block = int(at * len(sector.blocks))
    lanes, gains = [], []
    for view in sector.views:
        points = view.positions[block]
        point = points[int(at * len(points)), None]
        apparent = apparent_sources(view.legs.routes, acoustics.geometry, point, facets.centre)
        rows = -(-len(apparent) // DOUBLES)
        seen = np.ones((rows, len(facets.faces)), bool)
        lanes.append(kirchhoff.lanes_of(facets, np.resize(apparent, (rows, DOUBLES, 4)), seen))
        gains.append(np.sqrt(np.mean(np.abs(view.legs.gains) ** 2, axis=0)))
    rows = len(lanes[0].seen), len(lanes[1].seen)
    spectra, starts = kirchhoff.scatter(
        facets, *lanes, np.argwhere(np.ones(rows)), np.arange(DOUBLES), np.ones(DOUBLES),
        acoustics.scene.solver.cast_shadow,
    )  # fmt: skip

    def by_legs(values: np.ndarray) -> np.ndarray:
        tiles = values.reshape(*rows, DOUBLES, DOUBLES, -1).swapaxes(1, 2)
        return tiles.reshape(rows[0] * DOUBLES, rows[1] * DOUBLES, -1)[
            : len(gains[0]), : len(gains[1])
        ]

    filters = (sector.material * gains[0][:, None] * gains[1]).astype(np.complex64)
    by_bin = filters @ _by_bin(acoustics, facets.oversampling, spectra.shape[-1])
    energy = np.cumsum(fft.irfft(by_legs(spectra) * by_bin) ** 2, axis=-1)
    starts = by_legs(starts)
    seconds = np.array([-_SLACK, WINDOW + _SLACK, acoustics.scene.signal.recording])
    ends = starts[0, 0] + kirchhoff.MARGIN + seconds * acoustics.scene.signal.sample_rate
    samples = np.clip(ends - starts, 0, energy.shape[-1] - 1).astype(int)
    return np.moveaxis(np.diff(np.take_along_axis(energy, samples, axis=-1), prepend=0), -1, 0)


def _seen(acoustics: Acoustics, facets: Facets, eyes: list[np.ndarray]) -> list[np.ndarray]:
    """For each side, the faces (legs, faces) that each leg reaches. Shared eyes look once."""
    if not acoustics.scene.solver.self_shadowing:
        return [np.ones((len(side), len(facets.faces)), bool) for side in eyes]
    radius = float(np.sqrt(np.einsum("ij,ij->i", facets.vertices, facets.vertices).max()))
    seen = {
        eye: visible_faces(facets.vertices, facets.faces, np.array(eye) / facets.step, radius)
        for eye in {tuple(eye) for side in eyes for eye in side}
    }
    return [np.array([seen[tuple(eye)] for eye in side]) for side in eyes]


@lru_cache(maxsize=64)
def _by_bin(acoustics: Acoustics, oversampling: int, bins: int) -> np.ndarray:
    """The matrix from a pair's gains by band to the filter for its spectra."""
    frequencies = np.linspace(0, acoustics.scene.signal.sample_rate / 2, bins)
    integrator = kirchhoff.integrator(acoustics.sample_length, oversampling, bins)
    return interpolation(acoustics.bands, frequencies) * integrator


@kernel
def _add_pulses(
    pulses: np.ndarray,
    starts: np.ndarray,
    feeds: np.ndarray,
    microphones: np.ndarray,
    out: np.ndarray,
) -> None:
    for pair in range(len(pulses)):
        for feed in range(len(feeds)):
            for microphone in range(len(microphones)):
                start, pulse = starts[pair, feed, microphone], pulses[pair, feed, microphone]
                target = out[feeds[feed], microphones[microphone], start : start + len(pulse)]
                for k in range(len(target)):
                    target[k] += pulse[k]
