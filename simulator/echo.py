"""An object's echo: Kirchhoff's integral along every pair of legs that matters."""

from dataclasses import dataclass

import numpy as np

from echonlos.meshes.parts import bounds
from echonlos.meshes.refine import refine
from echonlos.simulator import emission, kirchhoff, materials
from echonlos.simulator.accuracy import ACCURACY, WINDOW, Accuracy
from echonlos.simulator.acoustics import Acoustics
from echonlos.simulator.faint import add_faint, points_of
from echonlos.simulator.legs import Legs, Sector, View, blocks_of, find_legs, main_distance
from echonlos.simulator.pairing import Choice, choose_pairs, early_pairs, rank_legs, some_normals
from echonlos.simulator.paths import apparent_sources
from echonlos.simulator.rays import by_frame, frame_count, frame_length
from echonlos.simulator.rig import unit
from echonlos.simulator.sector import add_whole
from echonlos.simulator.surfaces import Surfaces
from echonlos.simulator.visibility import Shading
from echonlos.simulator.zones import zones

_ZONE_ANGLE = 0.13
"""Radians, seen from the object, within which transducers share filters and self-shadowing."""
_MOST_FACES = 1_000_000
_FACES_PER_SQUARE = 4


@dataclass(frozen=True)
class Body:
    """A rigid object in the room, with its faces pointing outward."""

    vertices: np.ndarray
    faces: np.ndarray
    absorption: materials.Material = 0.0


@dataclass(frozen=True)
class Echo:
    """The coherent echo, and what its reverberation needs to know. Energies are for one speaker."""

    response: np.ndarray  # shaped as `Acoustics.shape`
    arrival: float  # m, the path of the main echo; infinite if there is none
    cross_section: np.ndarray  # (bands,), m^2, over all directions
    all_legs: np.ndarray  # (2, frames, bands): energy by way of the legs in, and out
    used_legs: np.ndarray  # the same for the strong legs, whose pairs were integrated or probed
    dropped: np.ndarray  # (frames,): energy of the probed pairs that the response leaves out


def render_echo(acoustics: Acoustics, surfaces: Surfaces, body: Body, shifts: np.ndarray) -> Echo:
    """The echo of `body`, with the rig moved by `shifts` (stops, 3) from where the scene has it."""
    scene, accuracy = acoustics.scene, ACCURACY[acoustics.scene.solver.quality]
    low, high = bounds(body.vertices)
    half_size = (high - low) / 2
    centre = np.clip(low + half_size, 1e-6, acoustics.geometry.size - 1e-6)
    distance = main_distance(acoustics, surfaces, centre)
    # Radii come in steps, so that one split of the rig serves many scans.
    radius = _ZONE_ANGLE * 1.1 ** np.ceil(np.log(distance) / np.log(1.1))
    blocks, middles = blocks_of(acoustics, radius)
    sides = acoustics.speakers, acoustics.microphones
    area = kirchhoff.area(body.vertices, body.faces)
    facets = kirchhoff.facets_of(
        *refine(body.vertices, body.faces, _longest_edge(acoustics, distance, area, accuracy)),
        centre,
        acoustics.sample_length,
        accuracy.oversampling,
    )
    shading = Shading(facets, scene.solver.self_shadowing)
    bare = facets.areas * shading.exposed
    normals = some_normals(facets, bare)
    reflection = np.sqrt(1 - materials.absorption(body.absorption, acoustics.bands))

    response, arrival = np.zeros(acoustics.shape, np.float32), np.inf
    all_legs, used_legs = np.zeros((2, 2, frame_count(acoustics), len(acoustics.bands)))
    dropped = np.zeros(frame_count(acoustics))
    for members in zones(np.hstack([points for points, _ in middles]), radius * np.sqrt(2)):
        share, views = len(members) / len(blocks), []
        points = [points[members].mean(axis=0) for points, _ in middles]
        if np.linalg.norm(points[0] - points[1]) < radius:
            points = [(points[0] + points[1]) / 2] * 2
        for side in 0, 1:
            ends = middles[side][0][members], middles[side][1][members]
            legs = find_legs(acoustics, surfaces, sides[side].directivity, ends, centre)
            all_legs[side] += by_frame(acoustics, legs.shortest, legs.energy * share)
            positions = [
                sides[side].positions[block.stop, block.members[side]] + shifts[block.stop]
                for block in (blocks[member] for member in members)
            ]
            eyes = _eyes(acoustics, legs, points[side], centre)
            views.append(View(positions, points[side], legs, eyes))
        if not all(len(view.eyes) for view in views):
            continue
        sector = Sector([blocks[k] for k in members], (views[0], views[1]), centre, reflection)
        sector, counts = rank_legs(acoustics, normals, sector, accuracy)
        strong = [v.legs.of_routes(np.arange(n)) for v, n in zip(sector.views, counts, strict=True)]
        used_legs += [by_frame(acoustics, legs.shortest, legs.energy * share) for legs in strong]
        early = early_pairs(acoustics, sector, half_size, accuracy)
        probed = np.zeros_like(early)
        probed[: counts[0], : counts[1]] = True
        late = _add_sector(acoustics, facets, shading, sector, probed, early, accuracy, response)[
            probed
        ]
        lengths = strong[0].shortest[:, None] + strong[1].shortest
        arrival = min(arrival, lengths[0, 0])
        window_end = lengths[0, 0] + WINDOW * scene.air.speed_of_sound + frame_length(acoustics)
        dropped += by_frame(acoustics, np.maximum(lengths, window_end).ravel(), late * share)
    # On average a convex body shows a quarter of its area, and its shadow scatters as much again.
    cross_section = bare.sum() * facets.step**2 / 4 * (reflection**2 + scene.solver.cast_shadow)
    return Echo(response, arrival, cross_section, all_legs, used_legs, dropped)


def _add_sector(
    acoustics: Acoustics,
    facets: kirchhoff.Facets,
    shading: Shading,
    sector: Sector,
    strong: np.ndarray,
    early: np.ndarray,
    accuracy: Accuracy,
    out: np.ndarray,
) -> np.ndarray:
    """Add the `strong` and `early` pairs to `out`, and return `Choice.dropped`."""
    count = np.count_nonzero(strong | early)
    work = count * len(facets.faces) * np.prod(acoustics.scene.rig.shape)
    if count <= 4 or work <= accuracy.free_work:
        choice = Choice(strong | early, np.zeros_like(early), np.zeros(early.shape))
    else:
        points = points_of(acoustics, facets, sector)
        choice = choose_pairs(acoustics, facets, sector, strong, early, points, accuracy)
    part, pairs = sector.holding(choice.whole)
    add_whole(acoustics, facets, part, pairs, [shading.seen(view.eyes) for view in part.views], out)
    if choice.faint.any():
        part, pairs = sector.holding(choice.faint)
        add_faint(acoustics, points, part, pairs, shading.exposed, out)
    return choice.dropped


def _longest_edge(acoustics: Acoustics, distance: float, area: float, accuracy: Accuracy) -> float:
    """Faces must be small beside a Fresnel zone, as each takes the wavefront to be plane."""
    scene = acoustics.scene
    highest = max(*emission.chirp_band(scene.signal), 0.3 * scene.signal.sample_rate)
    fresnel = np.sqrt(scene.air.speed_of_sound / highest * distance)
    faces = np.array([accuracy.face_work / np.prod(scene.rig.shape), _MOST_FACES])
    affordable, least = np.sqrt(_FACES_PER_SQUARE * area / faces)
    return float(max(np.clip(affordable, *fresnel * np.array(accuracy.edge)), least))


def _eyes(acoustics: Acoustics, legs: Legs, point: np.ndarray, centre: np.ndarray) -> np.ndarray:
    apparent = apparent_sources(legs.routes, acoustics.geometry, point[None], centre)[:, 0]
    eyes = apparent[:, :3] - centre
    eyes[:, :2] += unit(eyes[:, :2]) * apparent[:, 3:]
    return eyes
