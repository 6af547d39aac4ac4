"""Hold back Ctrl-C, SIGTERM and SIGHUP during work that must not be left half done."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_STOPS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


@contextmanager
def uninterrupted() -> Iterator[list[int]]:
    """Ignore the signals during the block. Yields a list, to which each one that came is added."""
    dropped: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield dropped  # no other thread may set a handler, or has one run in it
        return
    handlers = {number: signal.getsignal(number) for number in _STOPS}
    try:
        for number, handler in handlers.items():
            if handler is not None:  # one that was set from C could not be put back
                signal.signal(number, lambda caught, _: dropped.append(caught))
        yield dropped
    finally:
        for number, handler in handlers.items():
            if handler is not None:
                signal.signal(number, handler)


@contextmanager
def postponed() -> Iterator[None]:
    """Delay any signal until the end of the block, which should be brief."""
    with uninterrupted() as dropped:
        yield
    if dropped:
        signal.raise_signal(dropped[0])
