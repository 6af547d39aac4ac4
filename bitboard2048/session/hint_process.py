"""Hints from another process, so that a full screen keeps answering keys.

A thread would not do: importing and compiling hold the interpreter for long stretches. A process
also keeps a user's agent from printing on the screen or hanging it.
"""

import asyncio
import os
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from ctypes import c_double
from multiprocessing.sharedctypes import RawValue

from bitboard2048._util import waiting
from bitboard2048._util.processes import Workers
from bitboard2048.errors import AgentError
from bitboard2048.session.hints import Hint, Hinter, Position

_NO_PROGRESS = -1.0

_worker_hinter: Hinter  # exists only in the worker


class HintProcess:
    """A `Hinter` in a worker process, which starts at the first hint."""

    def __init__(self, hinter: Hinter) -> None:
        self._hinter = hinter
        self._worker: Workers | None = None
        self._share = c_double(_NO_PROGRESS)  # shared with the worker, once there is one
        self._awaited: set[asyncio.Future[Hint]] = set()
        self.ready = False  # whether it has answered, and so has loaded and compiled

    @property
    def is_busy(self) -> bool:
        """Whether a hint is on its way."""
        return bool(self._awaited)

    @property
    def progress(self) -> float | None:
        """The share that is done of a look or a solution, while the worker is making one."""
        return self._share.value if self.is_busy and self._share.value >= 0 else None

    async def hint(self, position: Position, measured: bool = False) -> Hint:
        """Return what `Hinter.hint` does. Raises `AgentError` if the worker dies."""
        try:
            if self._worker is None:
                self._share = RawValue(c_double, _NO_PROGRESS)
                self._worker = Workers(1, _set_up_worker, self._hinter, self._share)
            future = asyncio.wrap_future(self._worker.submit(_hint, position, measured))
            self._awaited.add(future)
            future.add_done_callback(self._awaited.discard)
            hint = await future
        except (BrokenExecutor, OSError):
            self.close()
            raise AgentError("the agent's process ended") from None
        self.ready = True
        return hint

    def hint_from_look(self, position: Position) -> Hint | None:
        """Return a hint at once, if the worker is idle and has a look that covers the position."""
        if self._worker and self.ready and not self.is_busy:
            try:
                return self._worker.submit(_hint_from_look, position).result()
            except (BrokenExecutor, OSError):
                self.close()
        return None

    def close(self) -> None:
        """End the worker, and cancel whatever awaits it. A later hint starts another."""
        if self._worker:
            self._worker.close()
        self._worker, self.ready = None, False
        while self._awaited:
            self._awaited.pop().cancel()


def _set_up_worker(hinter: Hinter, share: c_double) -> None:
    @contextmanager
    def share_progress(total: int, things: str) -> Iterator[waiting.Advance]:
        try:
            yield lambda done, status: setattr(share, "value", done / max(total, 1))
        finally:
            share.value = _NO_PROGRESS

    global _worker_hinter
    _worker_hinter = hinter
    waiting.may_start_compilers = True
    waiting.display.set(share_progress)
    for descriptor in (0, 1, 2):  # the agent may print or read as it likes
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)


def _hint(position: Position, measured: bool) -> Hint:
    return _worker_hinter.hint(position, measured)


def _hint_from_look(position: Position) -> Hint | None:
    return _worker_hinter.hint(position) if _worker_hinter.has_look_for(position) else None
