"""Waiting for the compiler: telling of it, and a clock that stops meanwhile."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event

from bitboard2048._util import waiting


class _Waits(threading.local):
    depth, began, seconds = 0, 0.0, 0.0


class _Stopper(event.Listener):  # type: ignore[misc]
    def on_start(self, _: Any) -> None:
        _waits.began = _waits.began if _waits.depth else time.perf_counter()
        _waits.depth += 1

    def on_end(self, _: Any) -> None:
        _waits.depth -= 1
        _waits.seconds += 0 if _waits.depth else time.perf_counter() - _waits.began


class _Teller(event.Listener):  # type: ignore[misc]
    def on_start(self, compiling: Any) -> None:
        if str(compiling.data["dispatcher"].py_func.__module__).startswith("bitboard2048."):
            for tell in waiting.on_compiling:
                tell()

    def on_end(self, _: Any) -> None:
        """There is nothing more to tell."""


_waits, _stopper = _Waits(), _Stopper()
event.register("numba:compiler_lock", _stopper)  # which loading compiled code takes too
event.register("numba:compile", _Teller())


def working_time() -> float:
    """Seconds, less those that this thread has waited for compiled code."""
    return time.perf_counter() - _waits.seconds


@contextmanager
def stopped() -> Iterator[None]:
    _stopper.on_start(None)
    try:
        yield
    finally:
        _stopper.on_end(None)
