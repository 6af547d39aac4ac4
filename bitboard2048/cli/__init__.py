"""The `bitboard2048` command. It imports next to nothing until it is ready for Ctrl-C."""

import _thread
import gc
import signal
import sys
import time
from typing import Any

_YOUNG_OBJECTS = 400_000  # between collections; importing and compiling make very many
_SETTLING = 1.0  # seconds after one signal in which the next is dropped, while a save gets going


class _Stops:
    """Being told to end, or losing the terminal, saves as much as Ctrl-C does."""

    def __init__(self) -> None:
        self.heard: float | None = None
        self._report = sys.unraisablehook
        sys.unraisablehook = self._ask_again
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                signal.signal(number, self._stop)

    def _stop(self, number: int, frame: object) -> None:
        if self.heard is None or time.monotonic() > self.heard + _SETTLING:
            self.heard = time.monotonic()
            raise KeyboardInterrupt

    def _ask_again(self, lost: Any) -> None:
        """Python prints and drops what is raised in a finalizer or in a callback from C."""
        if lost.exc_type is KeyboardInterrupt:
            self.heard = -_SETTLING
            _thread.start_new_thread(_interrupt_soon, ())
        elif self.heard is None:
            self._report(lost)


def _interrupt_soon() -> None:
    time.sleep(0.02)
    _thread.interrupt_main()


def main() -> None:
    """Run the command in `sys.argv`, and exit."""
    stops = _Stops()
    gc.set_threshold(_YOUNG_OBJECTS)
    try:
        from bitboard2048.cli.app import run

        run(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception:
        if stops.heard is None:
            raise
        sys.exit(130)  # an import or a compilation that is cut short fails in ways of its own
    finally:
        stops.heard = float("inf")  # there is nothing left to stop
        gc.freeze()  # or exiting would search all of Numba for garbage


def __getattr__(name: str) -> Any:
    if name not in ("build_app", "COMMANDS"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from bitboard2048.cli import app

    return getattr(app, name)
