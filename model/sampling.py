"""Which scans make each batch. That depends on the seed and the step alone."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch

from echonlos.model.design import Batch
from echonlos.model.feature_store import FeatureStore


@dataclass(frozen=True)
class Pool:
    """Scans as rows of (store, index), and how many of them each batch takes on average."""

    scans: np.ndarray
    per_batch: float


class Sampler:
    """Draws batches from one pool, or two. Each pool is gone through in shuffled passes."""

    def __init__(self, pools: Sequence[Pool], size: int, seed: int) -> None:
        self.pools, self.size, self.seed = pools, size, seed

    @property
    def epoch(self) -> int:
        """The steps in one pass over the first pool."""
        return math.ceil(len(self.pools[0].scans) / self.pools[0].per_batch)

    def draw(self, step: int) -> np.ndarray:
        """The (store, index) of each scan in the batch of `step`."""
        steps = np.array([step, step + 1])
        first = np.round(steps * self.pools[0].per_batch).astype(int)
        spans = first, steps * self.size - first
        drawn = []
        for number, pool in enumerate(self.pools):
            for position in range(*spans[number]):
                turn, place = divmod(position, len(pool.scans))
                drawn.append(pool.scans[_shuffled(len(pool.scans), self.seed, number, turn)[place]])
        return np.array(drawn)


def read_batch(stores: Sequence[FeatureStore], scans: np.ndarray) -> Batch:
    """The features and labels of `scans`, which come back sorted by store."""
    parts = [stores[at].read(scans[scans[:, 0] == at, 1]) for at in np.unique(scans[:, 0])]
    if len(parts) > 1:
        parts = [{name: np.concatenate([part[name] for part in parts]) for name in parts[0]}]
    return {name: torch.from_numpy(values) for name, values in parts[0].items()}


def read_ahead(stores: Sequence[FeatureStore], draws: Iterator[np.ndarray]) -> Iterator[Batch]:
    """The batch of each draw, read from disk while the one before it is in use."""
    with ThreadPoolExecutor(1) as reader:
        ready = None
        for scans in draws:
            coming = reader.submit(read_batch, stores, scans)
            if ready is not None:
                yield ready.result()
            ready = coming
        if ready is not None:
            yield ready.result()


@lru_cache(maxsize=8)
def _shuffled(count: int, *seed: int) -> np.ndarray:
    return np.random.default_rng(seed).permutation(count)
