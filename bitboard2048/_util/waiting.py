"""Long work that starts deep inside a call: compiling, or solving a grid for a first move."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[int, str], None]  # takes how much is done, and a status
Display = Callable[[int, str], AbstractContextManager[Advance]]  # takes the total, and its unit


@contextmanager
def _silent(total: int, things: str) -> Iterator[Advance]:
    yield lambda done, status: None


display: ContextVar[Display] = ContextVar("display", default=_silent)  # the command line sets one

only_quick = ContextVar("only_quick", default=False)  # set where nobody has asked for a long wait
on_compiling: list[Callable[[], None]] = []
may_start_compilers = False  # a library should start no process unasked


@contextmanager
def told_of_compiling(tell: Callable[[], None]) -> Iterator[None]:
    """Have `tell` called whenever any thread is about to compile a kernel."""
    on_compiling.append(tell)
    try:
        yield
    finally:
        on_compiling.remove(tell)
