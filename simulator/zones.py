"""Groups of points that lie close enough to share a smooth quantity."""

import numpy as np


def zones(points: np.ndarray, radius: float, most: int | None = None) -> list[np.ndarray]:
    """Split `points` (n, d) into index arrays, each within `radius` of its own mean.

    No group has more than `most` points. Groups are halved across their longest side.
    """
    done, pending = [], [np.arange(len(points))]
    while pending:
        members = pending.pop()
        offsets = points[members] - points[members].mean(axis=0)
        spread = np.sqrt(np.max(np.sum(offsets**2, axis=1)))
        if len(members) == 1 or (spread <= radius and len(members) <= (most or len(members))):
            done.append(np.sort(members))
            continue
        along = offsets[:, np.argmax(np.ptp(offsets, axis=0))]
        ranked = members[np.argsort(along, kind="stable")]
        half = len(members) // 2 if spread <= radius else np.count_nonzero(along < 0)
        pending += [ranked[half:], ranked[:half]]
    return done
