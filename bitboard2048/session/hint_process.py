"""Hints from another process.

A thread would share the interpreter with the interface, and importing and compiling hold it for
long stretches. A process also keeps a user's agent from printing on the screen or hanging it.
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

_served: list[Hinter] = []  # in the other process


class HintProcess:
    """A `Hinter` in a process that starts at the first question."""

    def __init__(self, hinter: Hinter) -> None:
        self._hinter = hinter
        self._worker: Workers | None = None
        self.ready = False  # whether it has answered, and so has loaded and compiled

    async def hint(self, rules: Rules, seed: int, board: Board) -> Hint:
        try:
            self._worker = self._worker or Workers(1, _serve, self._hinter)
            hint = await asyncio.wrap_future(self._worker.submit(_hint, rules, seed, board))
        except (BrokenExecutor, OSError):
            self.close()
            raise AgentError("the agent's process ended") from None
        self.ready = True
        return hint

    def close(self) -> None:
        worker, self._worker, self.ready = self._worker, None, False
        if worker:
            worker.close()


def _serve(hinter: Hinter) -> None:
    for stream in (0, 1, 2):  # the agent may print or read as it likes
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    waiting.may_start_compilers = True
    _served.append(hinter)


def _hint(rules: Rules, seed: int, board: Board) -> Hint:
    return _served[0].hint(rules, seed, board)
