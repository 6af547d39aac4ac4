"""The `bitboard2048` command. It imports next to nothing until it is ready for Ctrl-C."""

import _thread
import gc
import signal
import sys
import time
from typing import Any

_GC_THRESHOLD = 400_000  # objects between collections; importing and compiling make very many
_GRACE_SECONDS = 1.0  # after one signal, in which the next is ignored so that a save can start


class _SignalHandler:
    """Raises `KeyboardInterrupt` for SIGTERM and SIGHUP too, so they save as much as Ctrl-C."""

    def __init__(self) -> None:
        self.last_signal_time: float | None = None
        self._default_hook = sys.unraisablehook
        sys.unraisablehook = self._on_unraisable
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                signal.signal(number, self._on_signal)

    def _on_signal(self, number: int, frame: object) -> None:
        now = time.monotonic()
        if self.last_signal_time is None or now > self.last_signal_time + _GRACE_SECONDS:
            self.last_signal_time = now
            raise KeyboardInterrupt

    def _on_unraisable(self, unraisable: Any) -> None:
        """Interrupt again if Python dropped an interrupt, in a finalizer or a callback from C."""
        if unraisable.exc_type is KeyboardInterrupt:
            self.last_signal_time = -_GRACE_SECONDS
            _thread.start_new_thread(_interrupt_soon, ())
        elif self.last_signal_time is None:
            self._default_hook(unraisable)


def _interrupt_soon() -> None:
    time.sleep(0.02)
    _thread.interrupt_main()


def main() -> None:
    """Run the command in `sys.argv`, and exit."""
    signals = _SignalHandler()
    gc.set_threshold(_GC_THRESHOLD)
    try:
        from bitboard2048.cli.app import run

        run(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception:
        if signals.last_signal_time is None:
            raise
        sys.exit(130)  # an import or a compilation that is cut short fails in ways of its own
    finally:
        signals.last_signal_time = float("inf")  # there is nothing left to stop
        gc.freeze()  # or exiting would search all of Numba for garbage
