"""An object's echo at all frequencies, for some pairs of legs in one sector of the rig."""

from functools import lru_cache

import numpy as np
from scipy import fft

from echonlos.simulator import kirchhoff
from echonlos.simulator.acoustics import LEAD, Acoustics
from echonlos.simulator.bands import interpolation
from echonlos.simulator.kirchhoff import Facets
from echonlos.simulator.legs import Sector
from echonlos.simulator.paths import apparent_sources
from echonlos.simulator.simd import kernel

_PAIRS_AT_ONCE = 16


def add_whole(
    acoustics: Acoustics,
    facets: Facets,
    sector: Sector,
    pairs: np.ndarray,
    seen: list[np.ndarray],
    out: np.ndarray,
) -> None:
    """Add `pairs`, as `Sector.holding` gives them, to `out`. `seen` is (legs, faces) by side."""
    material = sector.material(pairs)
    for index, block in enumerate(sector.blocks):
        lanes, filters = [], material
        for view, legs, faces in zip(sector.views, pairs.T, seen, strict=True):
            apparent = apparent_sources(
                view.legs.routes, acoustics.geometry, view.positions[index], facets.centre
            )
            lanes.append(kirchhoff.lanes_of(facets, apparent, faces))
            filters = filters * view.legs.gains[index, legs]
        heard = np.flatnonzero(filters.any(axis=-1))
        speakers, microphones = block.members
        for first in range(0, len(heard), _PAIRS_AT_ONCE):
            some = heard[first : first + _PAIRS_AT_ONCE]
            spectra, starts = kirchhoff.scatter(
                facets, lanes[0], lanes[1], pairs[some], block.local_feeds,
                acoustics.speakers.gains[speakers], acoustics.scene.solver.cast_shadow,
            )  # fmt: skip
            by_bin = pair_filters(acoustics, facets, filters[some], spectra.shape[-1])
            pulses = fft.irfft(spectra * by_bin[:, None, None])
            _add_pulses(pulses, starts + LEAD, block.feeds, microphones, out[block.stop])


def pair_filters(acoustics: Acoustics, facets: Facets, gains: np.ndarray, bins: int) -> np.ndarray:
    """From pairs' `gains` by band to the filters for `kirchhoff.scatter`'s spectra."""
    return np.asarray(gains @ _by_bin(acoustics, facets.oversampling, bins))


@lru_cache(maxsize=64)
def _by_bin(acoustics: Acoustics, oversampling: int, bins: int) -> np.ndarray:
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
