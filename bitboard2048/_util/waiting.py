"""How an application hears of long work that starts deep inside a library call.

Compiling a kernel and solving a grid for a first move are such work. The library stays silent,
and the command line sets these variables to show progress.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[int, str], None]  # takes how much is done, and a status
Display = Callable[[int, str], AbstractContextManager[Advance]]  # takes the total, and its unit


@contextmanager
def _silent(total: int, things: str) -> Iterator[Advance]:
    yield lambda done, status: None


display: ContextVar[Display] = ContextVar("display", default=_silent)  # shows a progress bar
only_quick = ContextVar("only_quick", default=False)  # refuse a long solve that nobody asked for
on_compiling: list[Callable[[], None]] = []  # each is called before a kernel is compiled
may_start_compilers = False  # whether other processes may help; a library starts none unasked


@contextmanager
def notify_of_compiling(tell: Callable[[], None]) -> Iterator[None]:
    """Have `tell` called whenever any thread is about to compile a kernel."""
    on_compiling.append(tell)
    try:
        yield
    finally:
        on_compiling.remove(tell)
