"""Which legs and pairs of legs an echo is made of, and how finely each pair is rendered."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import fft

from echonlos.jit import kernel
from echonlos.simulator import kirchhoff
from echonlos.simulator.accuracy import WINDOW, Accuracy
from echonlos.simulator.acoustics import Acoustics
from echonlos.simulator.faint import Points
from echonlos.simulator.kirchhoff import Facets
from echonlos.simulator.kirchhoff_sums import MARGIN
from echonlos.simulator.legs import Sector
from echonlos.simulator.paths import apparent_sources
from echonlos.simulator.rig import unit
from echonlos.simulator.routes import EVENT
from echonlos.simulator.sector import pair_filters
from echonlos.simulator.simd import HALF

_PROBES = (0.05, 0.95)
_SLACK = 0.0005
"""Seconds by which the window is widened, as the echo reaches transducers at different times."""
_LOW = 1500.0
"""Hz, below which the energy of faint pairs is compared."""
_LATE, _FLASH = 0.02, 50.0
_PARTNERS, _NORMALS = 2, 64
_LOBE = 0.1
"""Radians by which a face may be turned, and still mirror one leg into another."""
_FIDELITY = 0.8
"""The share of a faint pair's low frequencies that is taken to come out right."""


class Choice(NamedTuple):
    """Each is (legs in, legs out)."""

    whole: np.ndarray  # pairs to integrate at all frequencies
    faint: np.ndarray  # pairs of which only the low frequencies are rendered
    dropped: np.ndarray  # the energy that probed pairs leave out, after the window


def rank_legs(
    acoustics: Acoustics, normals: np.ndarray, sector: Sector, accuracy: Accuracy
) -> tuple[Sector, list[int]]:
    """The sector with each side's strong legs first, and how many of those there are.

    The main leg leads: the strongest that is straight. A leg is worth its energy; much more if the
    object mirrors it into, or shades it from, one of the other side's strongest legs; and little
    if it is too long to add to the main echo's window.
    """
    energies = [view.legs.energy @ acoustics.band_shares for view in sector.views]
    views, counts = [], []
    for side, view in enumerate(sector.views):
        energy, lengths = energies[side], view.legs.shortest
        bends = view.legs.routes[:, EVENT] >= len(acoustics.geometry.panels)
        main = np.argmax(np.where(bends, 1e-6 * energy, energy))
        partners = np.argsort(-energies[1 - side], kind="stable")[:_PARTNERS]
        sums = unit(view.eyes)[:, None] + unit(sector.views[1 - side].eyes[partners])
        slants = np.maximum(unit(sums).astype(np.float32) @ normals.T - 1, -10 * _LOBE**2)
        mirrored = np.exp(slants / _LOBE**2).mean(axis=-1)
        shaded = np.exp(-np.sum(sums**2, axis=-1) / (8 * _LOBE**2))
        shares = energies[1 - side][partners] / energies[1 - side].max()
        worth = energy * (1 + _FLASH * (2 * mirrored + shaded) @ shares)
        worth[lengths > lengths[main] + 1.5 * WINDOW * acoustics.scene.air.speed_of_sound] *= _LATE
        worth[main] = np.inf
        ranked = np.argsort(-worth, kind="stable")
        views.append(view.of_routes(ranked))
        counts.append(min(np.sum(worth > accuracy.faintest_leg * energy[main]), accuracy.legs))
    return replace(sector, views=(views[0], views[1])), counts


def some_normals(facets: Facets, areas: np.ndarray) -> np.ndarray:
    """Unit normals at points spread evenly over `areas`, one of which belongs to each face."""
    areas = areas.cumsum()
    chosen = np.searchsorted(areas, (np.arange(_NORMALS) + 0.5) / _NORMALS * areas[-1])
    return unit(facets.planes[chosen, :3]).astype(np.float32)


def early_pairs(
    acoustics: Acoustics, sector: Sector, half_size: np.ndarray, accuracy: Accuracy
) -> np.ndarray:
    """Which pairs (legs in, legs out) may be heard before the main echo's window ends."""
    low = (acoustics.bands <= _LOW) * acoustics.band_shares
    nearest, energy, main = [], [], WINDOW * acoustics.scene.air.speed_of_sound
    for view in sector.views:
        legs = view.legs
        nearest.append(legs.shortest - np.linalg.norm(unit(view.eyes) * half_size, axis=1))
        energy.append(legs.energy @ low / (legs.energy[0] @ low + 1e-30))
        main += legs.shortest[0]
    return (np.add.outer(*nearest) < main) & (np.outer(*energy) > accuracy.faintest_early)


def choose_pairs(
    acoustics: Acoustics,
    facets: Facets,
    sector: Sector,
    strong: np.ndarray,
    early: np.ndarray,
    points: Points,
    accuracy: Accuracy,
) -> Choice:
    """Share out the `strong` and the `early` pairs, both (legs in, legs out).

    Each strong pair is tried for two pairs of transducers. Those that would lose least by being
    rendered as faint, or not at all, go until the loss reaches what `accuracy` allows.
    """
    probed, pairs = sector.holding(strong)
    at = tuple(np.argwhere(strong.T)[:, ::-1].T)
    tries = [
        _probe(acoustics, facets, probed, pairs, early[at], points, place) for place in _PROBES
    ]
    lost, energy = np.mean(tries, axis=0)
    before, within, after = lost
    ranked = np.sort(within)
    allowed = np.searchsorted(np.cumsum(ranked), accuracy.window_error * energy[1].sum())
    # Mirror-image pairs tie but for rounding, and stand or fall together.
    kept = within >= np.append(ranked, np.inf)[allowed] * (1 - 1e-3)
    for part, outside in (0, before), (2, after):
        kept |= outside > accuracy.faintest_pair * max(energy[part].sum(), energy[1].sum())
    whole, dropped = np.zeros(strong.shape, bool), np.zeros(strong.shape)
    whole[at], dropped[at] = kept, np.where(kept, 0, after)
    whole[0, 0], dropped[0, 0] = True, 0
    return Choice(whole, early & ~whole, dropped)


def _probe(
    acoustics: Acoustics,
    facets: Facets,
    sector: Sector,
    pairs: np.ndarray,
    early: np.ndarray,
    points: Points,
    place: float,
) -> np.ndarray:
    """What each pair would lose, and its energy: (2, 3, pairs), before, in and after the window.

    One speaker and one microphone stand for all, so the eight lanes can hold eight legs.
    """
    block = int(place * len(sector.blocks))
    lanes, filters = [], sector.material(pairs)
    for view, legs in zip(sector.views, pairs.T, strict=True):
        positions = view.positions[block]
        point = positions[int(place * len(positions)), None]
        apparent = apparent_sources(view.legs.routes, acoustics.geometry, point, facets.centre)
        count = -(-len(apparent) // HALF)
        seen = np.ones((count, len(facets.faces)), np.float32)
        lanes.append(kirchhoff.lanes_of(facets, np.resize(apparent, (count, HALF, 4)), seen))
        filters *= np.sqrt(np.mean(np.abs(view.legs.gains) ** 2, axis=0))[legs]
    rows = len(lanes[0].seen), len(lanes[1].seen)
    spectra, starts = kirchhoff.scatter(
        facets, lanes[0], lanes[1], np.argwhere(np.ones(rows)), np.arange(HALF),
        np.ones(HALF), acoustics.scene.solver.cast_shadow,
    )  # fmt: skip
    tiles, lane = np.divmod(pairs.T, HALF)
    at = tiles[0] * rows[1] + tiles[1], *lane
    spectra = spectra[at] * pair_filters(acoustics, facets, filters, spectra.shape[-1])
    rate = acoustics.scene.signal.sample_rate
    missed = 1 - _FIDELITY * points.passed(np.linspace(0, rate / 2, spectra.shape[-1]))
    seconds = np.array([-_SLACK, WINDOW + _SLACK, acoustics.scene.signal.recording])
    ends = starts[at][0] + MARGIN + seconds * rate - starts[at][:, None]
    energy = _energies(fft.irfft(spectra), ends)
    lost = energy.copy()
    lost[early] = _energies(fft.irfft(spectra[early] * missed.astype(np.float32)), ends[early])
    return np.array([lost.T, energy.T])


@kernel(fastmath=True)
def _energies(pulses: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The energy of each pulse up to its first end, and from each end to the next."""
    out = np.zeros(ends.shape)
    for row in range(len(ends)):
        start = 0
        for part in range(ends.shape[1]):
            end = max(int(ends[row, part]), 0)
            piece, total = pulses[row, start:end], np.float32(0)
            for k in range(len(piece)):
                total += piece[k] * piece[k]
            out[row, part], start = total, end
    return out
