"""A torch dataset that renders as it is read, with no disk."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from torch import distributed
from torch.utils.data import IterableDataset, get_worker_info

from echonlos.simulator.job import MAX_SCANS
from echonlos.simulator.plan import Objects, make_plan
from echonlos.simulator.scan import Scan


def as_arrays(scan: Scan) -> dict[str, Any]:
    """A scan in the form that torch's loader stacks."""
    arrays = {name: getattr(scan, name) for name in ("echoes", "depth", "mask", "label", "index")}
    return arrays if scan.empty is None else arrays | {"empty": np.array(scan.empty)}


class RenderedScans(IterableDataset[Any]):
    """The scans that `render` would write. Loader workers and torchrun's processes share them out.

    Args:
        objects: As for `render`, and so are the `options` from `scene` to `background`.
        n: Scans in all. Unset, it is the preset's number or ten million.
        transform: Applied to each `Scan` in the worker, for instance to make features.
    """

    def __init__(
        self,
        objects: Objects = None,
        n: int | None = None,
        *,
        transform: Callable[[Scan], Any] = as_arrays,
        **options: Any,
    ) -> None:
        endless = n is None and not options.get("preset")
        self.plan = make_plan(objects, MAX_SCANS if endless else n, **options)
        self.transform = transform
        # Read here, since a spawned worker is no member of the process group.
        several = distributed.is_available() and distributed.is_initialized()
        self.rank, self.ranks = (
            (distributed.get_rank(), distributed.get_world_size()) if several else (0, 1)
        )

    def __iter__(self) -> Iterator[Any]:
        worker = get_worker_info()
        number, workers = (worker.id, worker.num_workers) if worker else (0, 1)
        for group in range(self.rank + number * self.ranks, self.plan.groups, workers * self.ranks):
            yield from map(self.transform, self.plan.render(group))
