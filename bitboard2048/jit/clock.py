"""A clock that stops while its thread compiles, or loads compiled code."""

import threading
import time
from typing import Any

from numba.core import event


class _Waits(threading.local):
    depth, began, seconds = 0, 0.0, 0.0


class _Listener(event.Listener):  # type: ignore[misc]
    def on_start(self, _: Any) -> None:
        _waits.began = _waits.began if _waits.depth else time.perf_counter()
        _waits.depth += 1

    def on_end(self, _: Any) -> None:
        _waits.depth -= 1
        _waits.seconds += 0 if _waits.depth else time.perf_counter() - _waits.began


_waits = _Waits()
event.register("numba:compiler_lock", _Listener())


def working_time() -> float:
    return time.perf_counter() - _waits.seconds
