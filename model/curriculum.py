"""The data of one run: its features, its split and the order of its batches."""

from dataclasses import dataclass

import numpy as np

from echonlos.errors import InputError
from echonlos.model.design import Design
from echonlos.model.feature_cache import Progress, features_of
from echonlos.model.feature_store import FeatureStore
from echonlos.model.sampling import Pool, Sampler
from echonlos.model.sources import Source, design_for
from echonlos.model.split import split
from echonlos.simulator.shard import checksum

MOST_VALIDATION_SCANS = 256
"""From each dataset, to choose the best weights. `evaluate` scores all that are held out."""


@dataclass(frozen=True)
class Curriculum:
    """Features, with the indices of the training and validation scans in each store."""

    stores: list[FeatureStore]
    training: list[np.ndarray]
    validation: list[np.ndarray]

    @property
    def rows(self) -> np.ndarray:
        """The inventory of the training scans."""
        pairs = zip(self.stores, self.training, strict=True)
        return np.concatenate([store.heads["row"][chosen] for store, chosen in pairs])

    @property
    def fingerprint(self) -> str:
        """A hash that changes if any scan's features or label do."""
        return f"{checksum(*(store.heads['checksum'] for store in self.stores)):016x}"

    def sampler(self, first_real: int, share: float, size: int, seed: int) -> Sampler:
        """Batches in which the stores from `first_real` on, if there are any, have `share`."""
        scans = np.array([(at, i) for at, chosen in enumerate(self.training) for i in chosen])
        if first_real == len(self.stores):
            return Sampler([Pool(scans, size)], size, seed)
        real = scans[:, 0] >= first_real
        if real.all() or not real.any():
            empty = self.stores[0 if real.all() else first_real].path
            raise InputError(f"no labelled scan of a seen class is left to train on in {empty}")
        pools = Pool(scans[~real], size * (1 - share)), Pool(scans[real], size * share)
        return Sampler(pools, size, seed)


def gather(
    design: Design, sources: list[Source], trained: np.ndarray, progress: Progress
) -> Curriculum:
    """Check every source against `design`, then make the features and the split."""
    designs = [design_for(design, source) for source in sources]
    stores = [
        source if isinstance(source, FeatureStore) else features_of(fitted, source, progress)
        for fitted, source in zip(designs, sources, strict=True)
    ]
    heads = [store.heads for store in stores]
    training, validation = split([h["row"] for h in heads], [h["labelled"] for h in heads], trained)
    if not any(map(len, training)):
        raise InputError("no scan of a seen class has a depth map or a mask to train on")
    if not any(map(len, validation)):
        raise InputError(
            "training needs a group of scans to hold out, and the data has only one group, or "
            "only groups already trained on; a rendered group is 16 scans, so render 32 or more"
        )
    shuffle = np.random.default_rng(0).permutation
    return Curriculum(stores, training, [shuffle(v)[:MOST_VALIDATION_SCANS] for v in validation])
