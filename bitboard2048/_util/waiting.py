"""Long work that starts deep inside a call, such as solving a grid for an agent's first move."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[int, str], None]  # takes how much is done, and a status
Display = Callable[[int, str], AbstractContextManager[Advance]]  # takes the total, and its unit


@contextmanager
def _silent(total: int, things: str) -> Iterator[Advance]:
    yield lambda done, status: None


display: ContextVar[Display] = ContextVar("display", default=_silent)  # the command line sets one
