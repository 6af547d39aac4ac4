"""Where text goes: results to standard output, and everything else to standard error."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from time import monotonic
from typing import TYPE_CHECKING, Any, TextIO

from bitboard2048._util.checks import printable
from bitboard2048._util.commands import is_closed_pipe
from bitboard2048._util.files import os_error_text
from bitboard2048._util.signals import uninterrupted
from bitboard2048._util.waiting import Advance
from bitboard2048.errors import Bitboard2048Error

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress

_bars: list["Progress"] = []  # the display that is on the screen, if any
_compiled_at = -float("inf")
_QUIET_SECONDS = 10  # without compiling, after which more of it is announced anew


def has_terminal() -> bool:
    """Return whether a full-screen interface can run."""
    streams = (sys.stdin, sys.stdout)
    return all(stream and stream.isatty() for stream in streams) and os.getenv("TERM") != "dumb"


def notice(text: str, end: str = "\n") -> None:
    """Tell the user something that is not a result, on standard error."""
    if sys.stderr:
        with suppress(OSError):
            print(printable(text), end=end, file=sys.stderr, flush=True)


def announce_compiling() -> None:
    """Tell a person at a terminal that code is being compiled, once for each wait."""
    global _compiled_at
    if monotonic() > _compiled_at + _QUIET_SECONDS and sys.__stderr__ and sys.__stderr__.isatty():
        notice("Compiling for this machine, which takes a few seconds the first time...")
    _compiled_at = monotonic()


@contextmanager
def until_closed() -> Iterator[None]:
    """Leave the block quietly when standard input ends, or standard output is closed."""
    try:
        with suppress(EOFError):
            yield
    except OSError as error:
        if not is_closed_pipe(error):
            raise


def print_json(result: dict[str, Any]) -> None:
    """Print a result as one line of JSON."""
    print(json.dumps(result, allow_nan=False))


def write_each(*writes: Callable[[], object] | None) -> None:
    """Call each function that writes a file. No signal stops that, and no failure the others."""
    failures: list[Exception] = []
    with uninterrupted():
        for write in filter(None, writes):
            try:
                write()
            except (OSError, Bitboard2048Error) as error:
                failures.append(error)
    for failure in failures[:-1]:
        notice(f"Error: {describe_failure(failure)}")
    if failures:
        raise failures[-1]


def describe_failure(error: Exception) -> str:
    """Return an error's message, which for an `OSError` names the file."""
    if isinstance(error, OSError):
        return f"{error.filename or 'the system reports'}: {os_error_text(error)}"
    return str(error)


def console(stderr: bool = False) -> "Console":
    """Return a Rich console that takes all text as text, never as markup."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


@contextmanager
def stdout_reserved() -> Iterator[None]:
    """Send whatever a user's agent prints to standard error, so that results stay clean.

    C code and child processes write to descriptor 1, some of them not until the very end. So that
    goes to standard error for good, and `sys.stdout` moves to another.
    """
    stream = sys.__stdout__
    if stream and id(stream) == id(sys.stdout) and not stream.isatty():
        stream.flush()
        sys.stdout = os.fdopen(os.dup(1), "w", encoding=stream.encoding, errors="replace")
        os.dup2(2 if sys.stderr else os.open(os.devnull, os.O_WRONLY), 1)
    with redirect_stdout(sys.stderr):
        yield


@contextmanager
def progress(total: int, things: str = "games", shown: bool = True) -> Iterator[Advance]:
    """Show progress: a bar on a terminal, or a line every few seconds in a log.

    Yields a function to call with how many of the `total` are done, and a status.
    """
    if not shown:
        yield lambda done, status: None
    elif _bars or console(stderr=True).is_terminal:
        with _shared_bars() as bars:
            task = bars.add_task("", total=total)
            try:
                yield lambda done, status: bars.update(task, completed=done, description=status)
            finally:
                bars.remove_task(task)
    else:
        due = monotonic()

        def log(done: int, status: str) -> None:
            nonlocal due
            if monotonic() >= due or done == total:
                due = monotonic() + 5
                notice(f"{done:,}/{total:,} {things}  {status}")

        yield log


@contextmanager
def _shared_bars() -> Iterator["Progress"]:
    """A terminal can have one live display, so work inside other work adds a bar to that."""
    from rich import progress as rich

    if _bars:
        yield _bars[0]
        return
    columns = rich.BarColumn(12), rich.MofNCompleteColumn(), rich.TimeRemainingColumn()
    status = rich.TextColumn("{task.description}", markup=False)
    screen = console(stderr=True)
    screen.file = _ErrorIgnoringStream(sys.stderr)  # type: ignore[assignment]
    _bars.append(rich.Progress(*columns, status, console=screen, transient=True))
    try:
        with _bars[0]:
            yield _bars[0]
    finally:
        _bars.clear()


class _ErrorIgnoringStream:
    """A terminal whose errors are ignored, so that work is still saved after it has closed."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self.encoding = stream, stream.encoding

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._stream.write(text)
            self._stream.flush()

    def flush(self) -> None:
        """Do nothing, as `write` has flushed."""

    def isatty(self) -> bool:
        return True
