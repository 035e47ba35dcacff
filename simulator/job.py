"""Rendering many scans: to a dataset on disk, or as a stream."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import closing
from functools import partial
from itertools import chain
from numbers import Integral
from os import PathLike
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

import loky

from echonlos.errors import InputError
from echonlos.simulator import workers as pool
from echonlos.simulator.scan import GROUP_SIZE, Scan

# The rest is imported inside the functions, so that workers start up while this process does.
if TYPE_CHECKING:
    from echonlos.simulator.dataset import Dataset
    from echonlos.simulator.plan import Objects, Plan
    from echonlos.simulator.scene import Scene

MAX_SCANS = 10_000_000
MAX_WORKERS = 1024
_LABEL_BYTES_PER_PIXEL = 2


def render(
    objects: Objects = None,
    n: int | None = None,
    out: str | PathLike[str] = "out",
    *,
    scene: Scene | str | PathLike[str] | None = None,
    seed: int = 0,
    unseen: Objects = None,
    preset: str | None = None,
    units: str | None = None,
    up: str | None = None,
    background: Dataset | str | PathLike[str] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Dataset:
    """Render `n` scans into the folder `out`, or finish them if the same job was interrupted.

    Args:
        objects: One or a list of: a built-in name, "empty", a mesh file, a `Trimesh`, or a
            function from a `numpy.random.Generator` to a `Trimesh`. They take turns.
        n: Scans in all. A preset has its own default.
        out: The dataset's folder. One that holds anything else is refused.
        scene: A scene or its file. The default is the background's, or else `Scene()`.
        seed: With the scene, the objects and its index, this decides each scan.
        unseen: More objects, marked as held out of training.
        preset: A ready-made choice of objects, such as "paper".
        units: The unit of length in mesh files.
        up: The axis that points up in mesh files.
        background: A dataset whose empty scans replace the simulated room and noise.
        workers: Processes to use, this one included. The default is one for each core.
        cluster: The address of a dask scheduler whose workers do the work. All must see `out`.
        on_progress: Called with the scans done and in all: at the start and after each shard.
    """
    _check_numbers(n, seed, workers)
    if cluster and workers:
        raise InputError("a cluster has its own workers; give workers or cluster, not both")
    count = workers or loky.cpu_count()
    if n is not None:
        count = min(count, math.ceil(n / GROUP_SIZE))
    preload = "echonlos.simulator.scans"
    with pool.cluster_teams(cluster) if cluster else pool.local_teams(count, preload) as teams:
        from echonlos.simulator.dataset import Dataset
        from echonlos.simulator.plan import make_plan

        plan = make_plan(
            objects,
            n,
            scene=scene,
            seed=seed,
            unseen=unseen,
            preset=preset,
            units=units,
            up=up,
            background=background,
        )
        _carry_out(plan, Path(out), teams, on_progress)
    return Dataset(out)


def iter_scans(
    objects: Objects = None, n: int | None = None, *, start: int = 0, **options: Any
) -> Iterator[Scan]:
    """The scans that `render` would write, from index `start` on, with no disk and no workers.

    It takes the options of `render` from `scene` to `background`.
    """
    from echonlos.simulator.plan import make_plan

    _check_numbers(n, options.get("seed", 0), None)
    plan = make_plan(objects, n, **options)
    scans = chain.from_iterable(map(plan.render, range(max(start, 0) // GROUP_SIZE, plan.groups)))
    return (scan for scan in scans if scan.index >= start)


def _check_numbers(n: Any, seed: Any, workers: Any) -> None:
    for name, value, least, most in (
        ("n", 1 if n is None else n, 1, MAX_SCANS),
        ("seed", seed, 0, 2**63 - 1),
        ("workers", 1 if workers is None else workers, 1, MAX_WORKERS),
    ):
        if not (isinstance(value, Integral) and least <= int(value) <= most):
            raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value}")


def _carry_out(
    plan: Plan, out: Path, teams: list[pool.Team], on_progress: Callable[[int, int], None]
) -> None:
    from echonlos.jit import cache_is_empty
    from echonlos.simulator import folders, quantisation, resume

    advice = "Finished shards are kept: make room, and run the same job again."
    with (
        folders.full_disk_explained(out, advice),
        resume.claim(out, plan.origin, plan.scans, plan.groups) as groups,
    ):
        left = sum(map(plan.size, groups))
        folders.require_space(out, _bytes_needed(plan, left, len(groups)))
        on_progress(plan.scans - left, plan.scans)
        task = partial(_write_group, plan, out.absolute())
        # One process compiles the kernels for all: the others find them in numba's cache.
        alone = 1 if cache_is_empty(quantisation.quantise_rows) else 0
        for members, share in (teams[:1], groups[:alone]), (teams, groups[alone:]):
            with closing(pool.run(members, task, share)) as finished:
                for group in finished:
                    left -= plan.size(group)
                    on_progress(plan.scans - left, plan.scans)


def _bytes_needed(plan: Plan, scans: int, groups: int) -> int:
    samples = math.prod(plan.scene.scan_shape)
    label = _LABEL_BYTES_PER_PIXEL * plan.scene.camera.pixels**2
    return scans * ((2 if plan.step else 4) * samples + label) + groups * 4 * samples


def _write_group(plan: Plan, folder: Path, group: int, stop: Event) -> None:
    def scans() -> Iterator[Scan]:
        for scan in plan.render(group):
            if stop.is_set():
                raise CancelledError
            yield scan

    plan.write(folder, group, scans())
