"""Calling an agent on the event loop, so that many calls can wait at once, or one can time out."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from bitboard2048 import rng
from bitboard2048._util import event_loop
from bitboard2048.agents.calling import (
    Agent,
    Context,
    agent_error,
    is_async,
    legal_move,
    takes_context,
)
from bitboard2048.core.board import Board
from bitboard2048.core.moves import Move
from bitboard2048.core.rules import Rules
from bitboard2048.errors import AgentError


class WaitingCaller:
    """Awaits an async agent, and calls a plain one in a thread. A call has `timeout` seconds."""

    def __init__(self, agent: Agent, timeout: float | None) -> None:
        self.agent, self.is_async = agent, is_async(agent)
        self._timeout, self._takes_context = timeout, takes_context(agent)

    async def ask_move(self, board: Board, legal: tuple[Move, ...], context: Context) -> Move:
        """Return what `calling.ask_move` does."""
        keywords = {"context": context} if self._takes_context else {}
        return legal_move(await self._call(partial(self.agent, board, **keywords)), legal)

    async def begin_game(self, rules: Rules, game_seed: int) -> None:
        """Do what `calling.begin_game` does."""
        if hasattr(self.agent, "start_game"):
            await self._call(partial(self.agent.start_game, rules, rng.agent_seed(game_seed)))

    async def _call(self, call: Callable[[], Any]) -> Any:
        limit = asyncio.timeout(self._timeout)
        try:
            async with limit:
                answer = call() if self.is_async else await event_loop.in_thread(call)
                if hasattr(answer, "__await__"):
                    answer = await answer
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            if not limit.expired():
                if isinstance(error, AgentError):
                    raise
                raise agent_error(error) from error
        finally:
            if event_loop.is_abandoned():
                raise asyncio.CancelledError
        if limit.expired():
            raise AgentError(f"the agent gave no answer within its timeout of {self._timeout:g} s")
        return answer
