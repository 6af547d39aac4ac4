"""A clock that stops while Numba compiles, and the notice to the user that it has begun to."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event

from bitboard2048._util import waiting


class _WaitTimer(threading.local, event.Listener):  # type: ignore[misc]
    """Adds up the time that each thread waits for compiled code. Waits may nest."""

    depth = 0
    began = 0.0
    seconds = 0.0

    def on_start(self, _: Any) -> None:
        if self.depth == 0:
            self.began = time.perf_counter()
        self.depth += 1

    def on_end(self, _: Any) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.seconds += time.perf_counter() - self.began


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, compiling: Any) -> None:
        if str(compiling.data["dispatcher"].py_func.__module__).startswith("bitboard2048."):
            for callback in waiting.on_compiling:
                callback()

    def on_end(self, _: Any) -> None:
        """Only the start is announced."""


_timer = _WaitTimer()
event.register("numba:compiler_lock", _timer)  # loading cached code takes this lock too
event.register("numba:compile", _Announcer())


def working_time() -> float:
    """Return `time.perf_counter()`, less the time that this thread has waited for compiled code."""
    return time.perf_counter() - _timer.seconds


@contextmanager
def stopped() -> Iterator[None]:
    """Count the block as time spent waiting for compiled code."""
    _timer.on_start(None)
    try:
        yield
    finally:
        _timer.on_end(None)
