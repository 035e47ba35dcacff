"""Progress bars for a command that works in several stages."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from echonlos.progress import progress_bar


@contextmanager
def stage_bars() -> Iterator[Callable[[str, int, int], None]]:
    """Gives a function of (stage, done, total). Each stage leaves a line on standard error."""
    bars: dict[str, Callable[[int, int], None]] = {}
    with ExitStack() as stack:

        def advance(stage: str, done: int, total: int) -> None:
            if stage not in bars:
                stack.close()
                bars.clear()
                print(f"{stage}: {done:,} of {total:,}", file=sys.stderr)
                bars[stage] = stack.enter_context(progress_bar(stage))
            bars[stage](done, total)

        yield advance
