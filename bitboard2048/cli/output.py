"""Where text goes: results to standard output, and everything else to standard error."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import TYPE_CHECKING, Any

from bitboard2048._util.checks import printable

if TYPE_CHECKING:
    from rich.console import Console

Advance = Callable[[int, str], None]


def has_terminal() -> bool:
    """Whether a full-screen interface can run."""
    streams = (sys.stdin, sys.stdout)
    return all(stream and stream.isatty() for stream in streams) and os.getenv("TERM") != "dumb"


def notice(text: str, end: str = "\n") -> None:
    """Tell the user something that is not a result."""
    if sys.stderr:
        with suppress(OSError):
            print(printable(text), end=end, file=sys.stderr, flush=True)


def print_json(result: dict[str, Any]) -> None:
    import json

    print(json.dumps(result, allow_nan=False))


def console(stderr: bool = False) -> "Console":
    """A console that takes all text as text, never as markup."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


@contextmanager
def stdout_reserved() -> Iterator[None]:
    """Send whatever a user's agent prints to standard error, so that results stay clean."""
    with redirect_stdout(sys.stderr):
        yield


@contextmanager
def progress(total: int, things: str = "games", shown: bool = True) -> Iterator[Advance]:
    """A bar on a terminal, or a line every few seconds in a log. Call it with (done, status)."""
    if not shown:
        yield lambda done, status: None
        return
    from time import monotonic

    from rich import progress as bars

    screen = console(stderr=True)
    if screen.is_terminal:
        status_column = bars.TextColumn("{task.description}", markup=False)
        columns = bars.BarColumn(12), bars.MofNCompleteColumn(), bars.TimeRemainingColumn()
        with bars.Progress(*columns, status_column, console=screen, transient=True) as bar:
            task = bar.add_task("", total=total)
            yield lambda done, status: bar.update(task, completed=done, description=status)
        return

    due = monotonic()

    def log(done: int, status: str) -> None:
        nonlocal due
        if monotonic() >= due or done == total:
            due = monotonic() + 5
            notice(f"{done:,}/{total:,} {things}  {status}")

    yield log
