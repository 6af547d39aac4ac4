"""Hints from another process, so that the full-screen game keeps answering keys.

A thread would not do: importing and compiling hold the interpreter for long stretches. A process
also keeps a user's agent from printing on the screen or hanging it.
"""

import asyncio
import os
from concurrent.futures import BrokenExecutor

from bitboard2048._util import waiting
from bitboard2048._util.processes import Workers
from bitboard2048.core.board import Board
from bitboard2048.core.rules import Rules
from bitboard2048.errors import AgentError
from bitboard2048.session.hints import Hint, Hinter

_worker_hinter: Hinter  # exists only in the worker


class HintProcess:
    """A `Hinter` in a worker process, which starts at the first hint."""

    def __init__(self, hinter: Hinter) -> None:
        self._hinter = hinter
        self._worker: Workers | None = None
        self.ready = False  # whether it has answered, and so has loaded and compiled

    async def hint(self, rules: Rules, seed: int, board: Board) -> Hint:
        """Return what `Hinter.hint` does. Raises `AgentError` if the worker dies."""
        try:
            self._worker = self._worker or Workers(1, _set_up_worker, self._hinter)
            hint = await asyncio.wrap_future(self._worker.submit(_hint, rules, seed, board))
        except (BrokenExecutor, OSError):
            self.close()
            raise AgentError("the agent's process ended") from None
        self.ready = True
        return hint

    def close(self) -> None:
        """End the worker, without waiting for it. A later hint starts another."""
        worker, self._worker = self._worker, None
        self.ready = False
        if worker:
            worker.close()


def _set_up_worker(hinter: Hinter) -> None:
    global _worker_hinter
    _worker_hinter = hinter
    waiting.may_start_compilers = True
    for descriptor in (0, 1, 2):  # the agent may print or read as it likes
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)


def _hint(rules: Rules, seed: int, board: Board) -> Hint:
    return _worker_hinter.hint(rules, seed, board)
