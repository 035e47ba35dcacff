"""Showing how far a long command has come."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

_SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function of (done, total) that draws a bar, with the time left, on standard error.

    Where that is no terminal, it prints a line now and then.
    """
    console = Console(stderr=True, markup=False, highlight=False)
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
        console=console,
        transient=True,
        refresh_per_second=2,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
    last_line = time.monotonic()

    def advance(done: int, total: int) -> None:
        nonlocal last_line
        if not bar.tasks:
            bar.add_task(title, total=total, completed=done)
        task = bar.tasks[0]
        bar.update(task.id, total=total, completed=done)
        if bar.disable and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            left = f", {task.time_remaining:,.0f} s left" if task.time_remaining else ""
            console.print(f"{title}: {done:,} of {total:,}{left}")

    with bar:
        yield advance
