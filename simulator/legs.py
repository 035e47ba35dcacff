"""Legs: the paths between the rig and an object, and the pieces of the rig that share them."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from echonlos.simulator.acoustics import Acoustics
from echonlos.simulator.gains import RouteFilters, path_gains
from echonlos.simulator.paths import Limits, find_paths
from echonlos.simulator.rig import unit
from echonlos.simulator.routes import EVENT, ORDER, route_gains, routes_up_to
from echonlos.simulator.simd import HALF
from echonlos.simulator.surfaces import Surfaces
from echonlos.simulator.zones import zones

LEG_ORDER = 3
"""The most reflections on a leg. Rays carry the energy of longer ones."""


@dataclass(frozen=True)
class Block:
    """Up to eight speakers and eight microphones of one stop, close enough to share filters."""

    stop: int
    members: tuple[np.ndarray, np.ndarray]  # the speakers and the microphones
    feeds: np.ndarray  # that its speakers play, sorted
    local_feeds: np.ndarray  # for each speaker, its place among those


Middles = tuple[np.ndarray, np.ndarray]
"""The mean positions and aims, each (blocks, 3), of one side of some blocks."""


@dataclass(frozen=True)
class Legs:
    """Every route from the middle of each block's speakers, or microphones, to an object."""

    routes: np.ndarray
    gains: np.ndarray  # (blocks, routes, bands) complex, without the 1 / r; zero if blocked
    energy: np.ndarray  # (routes, bands), that each leg brings, averaged over the blocks
    shortest: np.ndarray  # (routes,), m

    def of_routes(self, rows: np.ndarray) -> "Legs":
        return Legs(self.routes[rows], self.gains[:, rows], self.energy[rows], self.shortest[rows])


@dataclass(frozen=True)
class View:
    """The speakers, or the microphones, of a sector as the object sees them."""

    positions: list[np.ndarray]  # for each block, (transducers, 3)
    middle: np.ndarray
    legs: Legs  # the main leg first
    eyes: np.ndarray  # (legs, 3): where each leg seems to come from, from the object's centre

    @cached_property
    def radius(self) -> float:
        """How far from the middle its transducers lie, at most."""
        return float(np.linalg.norm(np.vstack(self.positions) - self.middle, axis=1).max())

    def of_routes(self, rows: np.ndarray) -> "View":
        return View(self.positions, self.middle, self.legs.of_routes(rows), self.eyes[rows])


@dataclass(frozen=True)
class Sector:
    """Blocks of the rig that see an object from much the same side."""

    blocks: list[Block]
    views: tuple[View, View]
    centre: np.ndarray  # of the object
    reflection: np.ndarray  # (bands,), the pressure gain of its surface

    def material(self, pairs: np.ndarray) -> np.ndarray:
        """The surface's gain (pairs, bands). Straight on, the shadow is whole regardless."""
        incoming, outgoing = (unit(view.eyes) for view in self.views)
        onward = ((1 - (incoming @ outgoing.T)[*pairs.T]) / 2) ** 8
        return (self.reflection + (1 - self.reflection) * onward[:, None]).astype(np.float32)

    def holding(self, wanted: np.ndarray) -> tuple["Sector", np.ndarray]:
        """The sector with only the legs of the `wanted` pairs, and those as rows of (in, out).

        `wanted` is (legs in, legs out). The pairs are sorted by their outgoing leg.
        """
        rows = np.flatnonzero(wanted.any(axis=1)), np.flatnonzero(wanted.any(axis=0))
        views = self.views[0].of_routes(rows[0]), self.views[1].of_routes(rows[1])
        pairs = np.ascontiguousarray(np.argwhere(wanted[np.ix_(*rows)].T)[:, ::-1])
        return replace(self, views=views), pairs


def leg_limits(acoustics: Acoustics) -> Limits:
    return Limits(acoustics.longest, min(LEG_ORDER, acoustics.scene.solver.max_order), 0.0, 0.0)


@lru_cache(maxsize=2)
def leg_routes(acoustics: Acoustics, surfaces: Surfaces) -> tuple[np.ndarray, RouteFilters]:
    """The routes that a leg may take and walls do not silence, and their filters."""
    order = leg_limits(acoustics).sure_order
    routes = routes_up_to(order, acoustics.geometry, acoustics.scene.solver)
    routes = routes[route_gains(routes, acoustics.geometry, surfaces).any(axis=1)]
    return routes, acoustics.filters(routes, surfaces)


def main_distance(acoustics: Acoustics, surfaces: Surfaces, centre: np.ndarray) -> float:
    """How far `centre` seems from the rig: the shortest straight or once-mirrored path."""
    routes, _ = leg_routes(acoustics, surfaces)
    routes = routes[(routes[:, ORDER] <= 1) & (routes[:, EVENT] < 0)]
    sides = acoustics.speakers, acoustics.microphones
    points = np.concatenate([side.positions.reshape(-1, 3) for side in sides])
    paths = find_paths(routes, acoustics.geometry, points, centre, leg_limits(acoustics))
    lengths = paths.length if len(paths.length) else np.linalg.norm(points - centre, axis=1)
    return max(float(lengths.min()), 0.01)


@lru_cache(maxsize=16)
def blocks_of(acoustics: Acoustics, radius: float) -> tuple[list[Block], list[Middles]]:
    """Split the rig into blocks whose transducers lie within `radius` of their side's middle."""
    blocks = [
        Block(stop, (speakers, microphones), *np.unique(acoustics.feeds[speakers], False, True))
        for stop in range(acoustics.shape[0])
        for speakers in zones(acoustics.speakers.positions[stop], radius, HALF)
        for microphones in zones(acoustics.microphones.positions[stop], radius, HALF)
    ]

    def mean(values: np.ndarray, side: int) -> np.ndarray:
        return np.array([values[block.stop, block.members[side]].mean(axis=0) for block in blocks])

    sides = enumerate((acoustics.speakers, acoustics.microphones))
    return blocks, [(mean(side.positions, i), unit(mean(side.aims, i))) for i, side in sides]


def find_legs(
    acoustics: Acoustics,
    surfaces: Surfaces,
    directivity: np.ndarray,
    middles: Middles,
    centre: np.ndarray,
) -> Legs:
    """The legs that carry sound from any of `middles` to `centre`."""
    points, aims = middles
    routes, filters = leg_routes(acoustics, surfaces)
    paths = find_paths(routes, acoustics.geometry, points, centre, leg_limits(acoustics))
    parts = path_gains(
        paths,
        filters,
        acoustics.air,
        acoustics.edge,
        (directivity, aims),
        (acoustics.omnidirectional, aims[0]),
    )[..., : len(acoustics.bands)]
    rows, columns = np.unique(paths.route, return_inverse=True)
    gains = np.zeros((len(points), len(rows), len(acoustics.bands)), np.complex64)
    lengths = np.full((len(points), len(rows)), np.inf, np.float32)
    gains[paths.source, columns] = parts[0] + 1j * parts[1] if len(parts) > 1 else parts[0]
    lengths[paths.source, columns] = paths.length
    energy = np.mean(gains.real**2 + gains.imag**2, axis=0, dtype=float)
    gains *= np.nan_to_num(lengths, posinf=0)[..., None]
    legs = Legs(routes[rows], gains, energy, lengths.min(axis=0).astype(float))
    return legs.of_routes(np.flatnonzero(energy.any(axis=1)))
