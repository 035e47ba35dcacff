"""Sharing tasks among this process, worker processes and a dask cluster."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from typing import Any

import cloudpickle
import loky
from threadpoolctl import threadpool_limits

from echonlos.errors import InputError

Task = Callable[[int, threading.Event], None]
"""Does the work with a given number, and may give up once the event is set."""

ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
_CLUSTER_TASKS_IN_FLIGHT = 2000
_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Team:
    """Workers of one kind, and how many tasks they can work on at once."""

    executor: Executor
    slots: int
    pack: Callable[[bytes], Any] | None = None
    """Readies a pickled task for the journey. None if the workers are in this process."""


@contextmanager
def local_teams(count: int, preload: str) -> Iterator[list[Team]]:
    """A thread of this process, and `count - 1` processes that import `preload` straight away.

    The main thread stays free, so that it answers Ctrl-C while compiled code runs.
    """
    teams = [Team(ThreadPoolExecutor(1), 1)]
    pool = None
    try:
        if count > 1:
            pool = loky.ProcessPoolExecutor(
                count - 1, initializer=_enlist, initargs=(os.getpid(), preload), env=ONE_THREAD
            )
            pool.submit(int)  # The first task starts the processes.
            teams.append(Team(pool, count - 1, bytes))
        yield teams
    except loky.BrokenProcessPool as error:
        raise InputError(
            "a worker process died, perhaps for lack of memory. Finished work is kept; "
            "run the same job again, with fewer workers"
        ) from error
    finally:
        if pool:
            pool.shutdown(kill_workers=True)
        teams[0].executor.shutdown(wait=False, cancel_futures=True)


@contextmanager
def cluster_teams(address: str) -> Iterator[list[Team]]:
    """The workers of the dask scheduler at `address`, however they come and go."""
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a dask scheduler at {address}: {error}") from error

    def pack(task: bytes) -> Any:
        return client.submit(bytes, task, pure=False)  # Sent once; made again if it is lost.

    with client:
        try:
            yield [Team(client.get_executor(pure=False), _CLUSTER_TASKS_IN_FLIGHT, pack)]
        except KilledWorker as error:
            raise InputError(
                "workers keep dying on one task, perhaps for lack of memory. Finished work is "
                "kept; run the same job again"
            ) from error


def run(teams: list[Team], task: Task, numbers: Iterable[int]) -> Generator[int, None, None]:
    """Do `task` for each number, and yield the numbers as they are done."""
    queue = deque(numbers)
    stop = threading.Event()
    calls: list[tuple[Any, ...]] = [
        (_call, task, stop) if team.pack is None else (_call_pickled, team.pack(_pickled(task)))
        for team in teams
    ]
    slots = sum(team.slots for team in teams)
    running: dict[Future[None], tuple[Team, int]] = {}
    try:
        while queue or running:
            # A task in reserve hides the hand-over. Near the end it would leave others idle.
            for depth in 1, 2:
                for team, call in zip(teams, calls, strict=True):
                    busy = sum(owner is team for owner, _ in running.values())
                    while busy < depth * team.slots and len(queue) > (depth - 1) * 2 * slots:
                        number = queue.popleft()
                        running[team.executor.submit(*call, number)] = team, number
                        busy += 1
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                future.result()
                yield running.pop(future)[1]
    finally:
        stop.set()


def _pickled(task: Task) -> bytes:
    try:
        return bytes(cloudpickle.dumps(task))
    except (TypeError, cloudpickle.pickle.PicklingError) as error:
        raise InputError(f"the job cannot be sent to workers ({error}); use workers=1") from error


_unpickled = lru_cache(1)(cloudpickle.loads)


def _call(task: Task, stop: threading.Event, number: int) -> None:
    with threadpool_limits(1):
        task(number, stop)


def _call_pickled(task: bytes, number: int) -> None:
    _unpickled(task)(number, threading.Event())


def _enlist(parent: int, preload: str) -> None:
    """Leave Ctrl-C to the parent, and end when it does."""

    def follow() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()
    import_module(preload)
