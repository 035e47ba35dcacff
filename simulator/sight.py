"""Lines of sight past the occluders."""

import numpy as np

from echonlos.jit import kernel
from echonlos.simulator.scene import Room


def panels_of(room: Room) -> np.ndarray:
    """The occluders as rows of start x and y, end x and y, and height."""
    rows = [[*each.start, *each.end, each.height or room.size[2]] for each in room.occluders]
    return np.array(rows, float).reshape(-1, 5)


def panels_and_images(room: Room) -> np.ndarray:
    """What can block a line from a mirror image behind the relay wall."""
    return np.vstack([panels_of(room), panels_of(room) * [-1, 1, -1, 1, 1]])


def all_lines(starts: np.ndarray, ends: np.ndarray, panels: np.ndarray, blocked: bool) -> bool:
    """Whether every line from `starts` to `ends`, both (n, 3), is `blocked`, or else clear."""
    return _every_line_is(blocked, starts, np.ascontiguousarray(ends.T), panels)


@kernel(error_model="numpy")
def _every_line_is(blocked: bool, starts: np.ndarray, ends: np.ndarray, panels: np.ndarray) -> bool:
    for start in range(len(starts)):
        x, y, z = starts[start, 0], starts[start, 1], starts[start, 2]
        for end in range(ends.shape[1]):
            dx, dy, dz = ends[0, end] - x, ends[1, end] - y, ends[2, end] - z
            hit = False
            for panel in range(len(panels)):
                px, py = panels[panel, 0] - x, panels[panel, 1] - y
                wx, wy = panels[panel, 2] - panels[panel, 0], panels[panel, 3] - panels[panel, 1]
                scale = 1 / (dx * wy - dy * wx)
                way, across = (px * wy - py * wx) * scale, (px * dy - py * dx) * scale
                hit |= 0 < way < 1 and 0 <= across <= 1 and z + way * dz <= panels[panel, 4]
            if hit != blocked:
                return False
    return True
