"""The compiled sums behind `kirchhoff`.

A vector holds eight incoming lanes beside eight outgoing ones; or, once crossed, a couple of
incoming lanes, each with all eight outgoing ones.
"""

from typing import Any

import numpy as np

from echonlos.simulator.phasors import aligned_zeros, inlined
from echonlos.simulator.simd import (
    HALF,
    SINGLES,
    add_quad,
    any_positive,
    floor,
    halves,
    kernel,
    load,
    sqrt,
    store,
    store_places,
    store_quads,
    two_lanes,
    upper_twice,
    where_positive,
)

MARGIN = 48
"""Samples before and after each echo, for its filter to ring in."""
_NARROW = 1 / 16
"""Steps of the fine grid. A face whose delays differ by less is square to the rig."""


@kernel
def planes_of(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """`Facets.planes`."""
    planes = np.empty((len(faces), 5), np.float32)
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        height = square = 0.0
        for axis, i, j in (0, 1, 2), (1, 2, 0), (2, 0, 1):
            twice = (vertices[b, i] - vertices[a, i]) * (vertices[c, j] - vertices[a, j])
            twice -= (vertices[b, j] - vertices[a, j]) * (vertices[c, i] - vertices[a, i])
            planes[face, axis] = twice / 2
            height, square = height + twice * vertices[a, axis], square + twice * twice
        planes[face, 3], planes[face, 4] = height / 2, np.sqrt(square) / 2
    return planes


@kernel
def colours_of(faces: np.ndarray, vertices: int) -> np.ndarray:
    """For each vertex a small number that none of its neighbours has."""
    colours, clashes = np.zeros(vertices, np.int64), 1
    while clashes:
        clashes = 0
        for face in range(len(faces)):
            for i, j in (0, 1), (1, 2), (2, 0):
                a, b = faces[face, i], faces[face, j]
                if colours[a] == colours[b] and a != b:
                    colours[max(a, b)] += 1
                    clashes += 1
    return colours


@kernel
def measure(
    corners: np.ndarray, grains: float, apparent: np.ndarray, centre: np.ndarray, step: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The first four fields of `Lanes`. A vector holds a row's distances to two vertices."""
    (rows, count, _), last = apparent.shape, len(corners) - 1
    points = np.empty((rows + 1, 4, HALF), np.float32)  # Vectors are read past the last row.
    distances = np.empty((rows, (len(corners) // 2 + 1) * SINGLES), np.float32)
    nearest, farthest = np.empty((rows, HALF)), np.empty((rows, HALF))
    held = np.empty((5, SINGLES), np.float32)
    for row in range(rows):
        for lane in range(SINGLES):
            source = apparent[row, min(lane % HALF, count - 1)]
            for axis in range(4):
                held[axis, lane] = (source[axis] - (centre[axis] if axis < 3 else 0.0)) / step
            flat = np.hypot(held[0, lane], held[1, lane]) + 1e-9
            held[4, lane] = np.floor(np.hypot(flat + held[3, lane], held[2, lane]))
            for axis in range(3):
                unfold = 1 + held[3, lane] / flat if axis < 2 else 1.0
                points[row, axis, lane % HALF] = held[axis, lane] * unfold
            points[row, 3, lane % HALF] = held[4, lane]
        x, y, z = load(held, 0), load(held, SINGLES), load(held, 2 * SINGLES)
        extra, whole = load(held, 3 * SINGLES), load(held, 4 * SINGLES)
        bends, low, high = any_positive(extra), x * 0 + 1e30, x * 0 - 1e30
        for a in range(0, len(corners), 2):
            b = min(a + 1, last)
            dx, dy = (
                x - halves(corners[a, 0], corners[b, 0]),
                y - halves(corners[a, 1], corners[b, 1]),
            )
            level, dz = dx * dx + dy * dy, z - halves(corners[a, 2], corners[b, 2])
            if bends:
                level = sqrt(level) + extra
                level *= level
            distance = floor((sqrt(level + dz * dz) - whole) * grains + 0.5) * (1 / grains)
            distance += halves(corners[a, 3], corners[b, 3])
            store(distances, row * distances.shape[1] + a * HALF, distance)
            low = where_positive(low - distance, distance, low)
            high = where_positive(distance - high, distance, high)
        store(held, 0, low + whole)
        store(held, SINGLES, high + whole)
        for lane in range(HALF):
            nearest[row, lane] = min(held[0, lane], held[0, lane + HALF])
            farthest[row, lane] = max(held[1, lane], held[1, lane + HALF])
    return points, distances, nearest, farthest


@kernel
def windows_of(
    nearest_in: np.ndarray,
    farthest_in: np.ndarray,
    nearest_out: np.ndarray,
    farthest_out: np.ndarray,
    pairs: np.ndarray,
    feeds: np.ndarray,
    oversampling: int,
) -> tuple[np.ndarray, np.ndarray, int]:
    """The samples to take off each incoming feed and outgoing lane, and the longest window."""
    starts_in = np.full(nearest_in.shape, 1 << 40)
    starts_out = np.empty(nearest_out.shape, np.int64)
    span = 0.0
    for pair in range(len(pairs)):
        i, o = pairs[pair, 0], pairs[pair, 1]
        span_in = span_out = 0.0
        for lane in range(len(feeds)):
            start = int(nearest_in[i, lane] / oversampling) - MARGIN
            starts_in[i, feeds[lane]] = min(starts_in[i, feeds[lane]], start)
        for lane in range(len(feeds)):
            span_in = max(span_in, farthest_in[i, lane] / oversampling - starts_in[i, feeds[lane]])
        for lane in range(HALF):
            starts_out[o, lane] = int(nearest_out[o, lane] / oversampling)
            span_out = max(span_out, farthest_out[o, lane] / oversampling - starts_out[o, lane])
        span = max(span, span_in + span_out)
    return starts_in, starts_out, int(span) + MARGIN


@kernel
def scatter(
    faces: np.ndarray,
    planes: np.ndarray,
    points_in: np.ndarray,
    distances_in: np.ndarray,
    seen_in: np.ndarray,
    starts_in: np.ndarray,
    points_out: np.ndarray,
    distances_out: np.ndarray,
    seen_out: np.ndarray,
    starts_out: np.ndarray,
    pairs: np.ndarray,
    feeds: np.ndarray,
    gains: np.ndarray,
    shadow: bool,
    grid: np.ndarray,
) -> None:
    """Add each pair's impulses to `grid` (pairs, feeds, 8, steps), whose rows begin at `starts`."""
    couples, vertices = (len(feeds) + 1) // 2, distances_in.shape[1] // HALF
    weights, touched = aligned_zeros(vertices, couples * SINGLES), np.zeros(vertices, np.bool_)
    rows, narrow = np.empty(couples * SINGLES, np.uint32), np.empty(len(faces), np.uint32)
    quads, places = aligned_zeros(4, len(rows)), aligned_zeros(1, len(rows))[0].view(np.uint32)
    levels = np.zeros(SINGLES, np.float32)
    levels[HALF:] = 1
    for lane in range(len(gains)):  # Assigning the array would take numba seconds to compile.
        levels[lane] = gains[lane]
    gain, dark = load(levels, 0), load(levels, 0) * shadow

    for pair in range(len(pairs)):
        i, o, out = pairs[pair, 0], pairs[pair, 1], grid[pair]
        near, far, lit, heard = distances_in[i], distances_out[o], seen_in[i], seen_out[o]
        ins, outs = points_in[i], points_out[o]
        ends = _both(ins, outs, 0), _both(ins, outs, 1), _both(ins, outs, 2), _both(ins, outs, 3)
        for at in range(len(rows)):
            source, sink = min(at // HALF, len(feeds) - 1), at % HALF
            late = int(ins[3, source]) - starts_in[i, feeds[source]]
            late += int(outs[3, sink]) - starts_out[o, sink]
            rows[at] = (feeds[source] * HALF + sink) * grid.shape[3] + late - 1

        count = np.uint64(0)
        for face in range(np.uint64(len(faces))):
            a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
            height, seen = _facing(planes, face, ends, lit, heard)
            if not any_positive(seen) or a == b or b == c or c == a:
                continue
            touched[a] = touched[b] = touched[c] = True
            _, sides, opened, slant = _face(near, far, a, b, c, ends, height, seen, gain, dark)
            some_narrow = gain * 0
            for couple in range(HALF // 2):
                if couple < couples:
                    ab, bc, strength, short = _couple(sides, opened, slant, couple)
                    some_narrow = where_positive(short, short, some_narrow)
                    scale = where_positive(short, 0.0, strength) / (ab * bc * (ab + bc))
                    for vertex, opposite in (a, bc), (b, 0 - ab - bc), (c, ab):
                        at = (vertex * couples + couple) * SINGLES
                        store(weights, at, load(weights, at) + scale * opposite)
            narrow[count] = face
            count += np.uint64(any_positive(some_narrow))

        for vertex in range(np.uint64(vertices)):
            if touched[vertex]:
                touched[vertex], distances = False, _both(near, far, vertex)
                for couple in range(HALF // 2):
                    if couple < couples:
                        slot = (np.int64(vertex) * couples + couple) * SINGLES
                        time = _crossed(distances, couple)
                        _splines(quads, places, rows, couple, time, load(weights, slot))
                        store(weights, slot, 0.0)
                _flush(quads, places, 0, couples, out)

        for face in narrow[:count]:
            a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
            height, seen = _facing(planes, face, ends, lit, heard)
            middle, sides, opened, slant = _face(near, far, a, b, c, ends, height, seen, gain, dark)
            for couple in range(couples):
                _, _, strength, short = _couple(sides, opened, slant, couple)
                if any_positive(short):
                    time = floor(_crossed(middle, couple) * 256 + 0.5) * (1 / 256)
                    weight = where_positive(short, strength, 0.0) * (1 / (8 * _NARROW**2))
                    for side, share in (-2 * _NARROW, 1), (0.0, -2), (2 * _NARROW, 1):
                        _splines(quads, places, rows, couple, time + side, weight * share)
                        _flush(quads, places, couple, couple + 1, out)


@inlined
def _facing(
    planes: np.ndarray, face: Any, ends: Any, lit: np.ndarray, heard: np.ndarray
) -> tuple[Any, Any]:
    """Each lane's height over a face, times its area; and the share of it that the lane sees."""
    x, y, z, _ = ends
    height = x * planes[face, 0] + y * planes[face, 1] + z * planes[face, 2] - planes[face, 3]
    return height, where_positive(height, halves(lit[face], heard[face]), 0.0)


@inlined
def _face(
    near: np.ndarray,
    far: np.ndarray,
    a: Any,
    b: Any,
    c: Any,
    ends: Any,
    height: Any,
    seen: Any,
    gain: Any,
    dark: Any,
) -> tuple[Any, Any, Any, Any]:
    """The way to a face's centroid, its change along two sides, and the two obliquities."""
    to_a, to_b, to_c = _both(near, far, a), _both(near, far, b), _both(near, far, c)
    centroid = (to_a + to_b + to_c) * (1 / 3)
    nearness = 1 / (centroid + ends[3] + 1e-9)
    opened = seen * nearness * gain
    slant = height * nearness * where_positive(height, opened, nearness * dark)
    return centroid, (to_a - to_b, to_b - to_c), opened, slant


@inlined
def _couple(sides: Any, opened: Any, slant: Any, couple: int) -> tuple[Any, Any, Any, Any]:
    """`_face`, crossed: the two sides, the strength, and how far the face is too narrow."""
    ab, bc = _crossed(sides[0], couple), _crossed(sides[1], couple)
    strength = upper_twice(slant) * two_lanes(opened, couple)
    strength += upper_twice(opened) * two_lanes(slant, couple)
    return ab, bc, strength, _NARROW**2 - ab * ab - bc * bc


@inlined
def _both(incoming: np.ndarray, outgoing: np.ndarray, row: Any) -> Any:
    """A row of eight lanes from each array, side by side."""
    return halves(load(incoming, row * HALF), load(outgoing, row * HALF))


@inlined
def _crossed(both: Any, couple: int) -> Any:
    """Each of a couple of incoming lanes plus each outgoing lane."""
    return two_lanes(both, couple) + upper_twice(both)


@inlined
def _splines(
    quads: np.ndarray, places: np.ndarray, rows: np.ndarray, couple: int, time: Any, weight: Any
) -> None:
    """Note an impulse for each lane, as the four samples of a cubic B-spline and their place."""
    whole, at = floor(time), couple * SINGLES
    past, sixth = time - whole, weight * (1 / 6)
    rest, square = 1 - past, past * past
    first, last = sixth * rest * rest * rest, sixth * past * square
    second = weight * (2 / 3 - square) + 3 * last
    store_quads(quads, 4 * at, first, second, weight - first - second - last, last)
    store_places(places, at, load(rows, at), whole)


@inlined
def _flush(quads: np.ndarray, places: np.ndarray, first: int, after: int, grid: np.ndarray) -> None:
    """Add what `_splines` noted for some couples. Apart, the two loops run a fifth faster."""
    for lane in range(np.uint64(first * SINGLES), np.uint64(after * SINGLES)):
        add_quad(grid, places[lane], quads, 4 * np.int64(lane))
