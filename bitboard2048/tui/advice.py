"""Hints from another process.

A thread would share the interpreter with the interface, and importing and compiling hold it for
long stretches. A process also keeps a user's agent from printing on the screen or hanging it.
"""

import asyncio
import os
import pickle
import queue
import signal
import sys
import threading
from contextlib import suppress
from typing import Any

from bitboard2048.board import Board
from bitboard2048.errors import AgentError, Bitboard2048Error
from bitboard2048.hints import Adviser
from bitboard2048.moves import Move
from bitboard2048.rules import Rules

_SERVE = (
    "import sys; sys.path[:] = sys.argv[1:]; from bitboard2048.tui.advice import serve; serve()"
)


class RemoteAdviser:
    """An `Adviser` in a process that starts at the first question."""

    def __init__(self, adviser: Adviser) -> None:
        self._adviser = adviser
        self._process: asyncio.subprocess.Process | None = None

    @property
    def started(self) -> bool:
        return self._process is not None

    async def advise(self, rules: Rules, seed: int, board: Board) -> Move:
        """The agent's move. Ask one question at a time."""
        question = pickle.dumps((rules, seed, board))
        try:
            if self._process is None:
                pipe, nothing = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
                self._process = await asyncio.create_subprocess_exec(
                    sys.executable, "-c", _SERVE, *sys.path, stdin=pipe, stdout=pipe, stderr=nothing
                )
                question = pickle.dumps(self._adviser) + question
            assert self._process.stdin and self._process.stdout
            self._process.stdin.write(question)
            length = int.from_bytes(await self._process.stdout.readexactly(4))
            answer: Move | str = pickle.loads(await self._process.stdout.readexactly(length))
        except (OSError, EOFError):
            await self.close()
            raise AgentError("the agent's process ended") from None
        if isinstance(answer, str):
            raise AgentError(answer)
        return answer

    async def close(self) -> None:
        process, self._process = self._process, None
        if process and process.stdin:
            process.stdin.close()
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()


def serve() -> None:
    """Answer questions on the standard streams until they close."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for stream in (0, 1):  # the agent may print or read as it likes
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    questions: queue.Queue[Any] = queue.Queue()

    def listen() -> None:
        try:
            while True:
                questions.put(pickle.load(incoming))
        finally:
            os._exit(0)  # the game has gone, perhaps in the middle of a search

    threading.Thread(target=listen, daemon=True).start()
    adviser = questions.get()
    while True:
        try:
            answer = pickle.dumps(adviser.advise(*questions.get()))
        except Bitboard2048Error as error:
            answer = pickle.dumps(str(error))
        outgoing.write(len(answer).to_bytes(4) + answer)
        outgoing.flush()
