"""Keeping Ctrl-C and its kin from spoiling the save that they ask for."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def uninterrupted() -> Iterator[list[int]]:
    """Drop the signals to stop, during the last step of some work. They are listed."""
    dropped: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield dropped  # no other thread may set a handler, or has one run in it
        return
    handlers = {number: signal.getsignal(number) for number in STOPS}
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
    """Keep the signals to stop until after some brief work, which they would leave half done."""
    with uninterrupted() as dropped:
        yield
    for number in dropped[:1]:
        signal.raise_signal(number)
