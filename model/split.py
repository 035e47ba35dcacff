"""The 8:2 split, by group, that every run of every model shares."""

import numpy as np

HELD_OUT = 0.2


def touched(rows: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """Which of a dataset's `rows` lie in a group that holds one of `origins`."""
    return np.isin(rows["group"], rows["group"][np.isin(rows["origin"], origins)])


def split(
    inventories: list[np.ndarray], usable: list[np.ndarray], trained: np.ndarray
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The indices of the training scans and of the validation scans, for each dataset.

    Only `usable` scans of seen classes take part. Simulated and recorded groups are divided
    apart, so that both are validated. Groups that hold an origin in `trained`, which an earlier
    run has learned, are never held out.
    """
    usable = [use & ~rows["unseen"] for rows, use in zip(inventories, usable, strict=True)]
    keys = [_group_keys(rows) for rows in inventories]
    every_key = np.concatenate(keys)
    fresh = np.concatenate([~touched(rows, trained) for rows in inventories])
    recorded = np.concatenate([rows["recorded"] for rows in inventories])
    held = np.empty(0, np.uint64)
    for kind in recorded, ~recorded:
        members = kind & np.concatenate(usable)
        groups = len(np.unique(every_key[members]))
        count = max(round(HELD_OUT * groups), 1) if groups > 1 else 0
        # Keys are hashes, so the lowest are a random draw that no seed or order changes.
        held = np.append(held, np.unique(every_key[members & fresh])[:count])
    training = [use & ~np.isin(key, held) for use, key in zip(usable, keys, strict=True)]
    learned = np.concatenate(
        [rows["origin"][chosen] for rows, chosen in zip(inventories, training, strict=True)]
    )
    validation = [
        use & ~touched(rows, learned) for rows, use in zip(inventories, usable, strict=True)
    ]
    return list(map(np.flatnonzero, training)), list(map(np.flatnonzero, validation))


def _group_keys(rows: np.ndarray) -> np.ndarray:
    _, first, group = np.unique(rows["group"], return_index=True, return_inverse=True)
    return rows["origin"][first][group]
