"""The player that keeps many games waiting at once, for an agent that calls a service."""

import random
import types
from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any, TypeVar

import numpy as np

from bitboard2048 import rng
from bitboard2048._util import event_loop
from bitboard2048._util.messages import Message
from bitboard2048.agents.abilities import abilities
from bitboard2048.agents.calling import Agent, is_async, is_batched
from bitboard2048.agents.names import AgentSpec, copy_for_a_game
from bitboard2048.agents.waiting import WaitingCaller
from bitboard2048.errors import AgentError, InvalidValueError
from bitboard2048.evaluation.played import PlayedGames
from bitboard2048.evaluation.players.plain import Player, as_report, seed_globals, seeded_globals
from bitboard2048.evaluation.players.referee import PlayedGame, Referee

_T = TypeVar("_T")

_ROUNDS_PER_TASK = 32  # a task ends with few games in flight, so it should be long


class InFlightPlayer(Player):
    """Keeps up to `in_flight` games going, which the workers share."""

    @staticmethod
    def suits(source: AgentSpec | Agent, agent: Agent, slots: int, timeout: float | None) -> bool:
        """Return whether an agent, built from `source`, is to be called on the event loop."""
        if is_batched(agent):
            return False
        can = abilities(agent)
        only_computes = can.built_in or can.play_compiled or can.analyze
        is_asked_for = slots > 1 or time_limit(source, timeout) is not None
        return is_async(agent) or (is_asked_for and not only_computes)

    @property
    def _slots(self) -> int:
        return max(self.options.in_flight // self.options.workers, 1)

    def task_size(self, games: int) -> int | None:
        if self._slots == 1:
            return None
        if self.options.until_decided or self.options.scheduler:
            return 2 * self._slots
        if self.options.workers > 1:  # whose games are reported at the end of a task
            return min(4 * self._slots, -(-games // self.options.workers))
        return _ROUNDS_PER_TASK * self._slots

    def _play(self, games: range) -> Iterator[PlayedGames]:
        seed, timeout = self.options.seed, time_limit(self.spec.agent, self.options.timeout)
        finished = in_flight(self._play_async, games, seed, self.agent, self._slots, timeout)
        with closing(finished):
            for index, game in finished:
                yield as_report({index: game})

    async def _play_async(self, caller: WaitingCaller, index: int) -> PlayedGame:
        referee, is_begun = Referee(self.options, index, self.options.new_game(index)), False
        try:
            while referee.legal:
                try:
                    if not is_begun:
                        await caller.begin_game(self.options.rules, referee.game.seed)
                        is_begun = True
                    move = await caller.ask_move(referee.board, referee.legal, referee.context())
                except AgentError as error:
                    referee.fault(error, self.on_error)
                else:
                    referee.play(move)
        except AgentError as error:
            raise self._failure(error, index, referee.moves, referee.board) from error.__cause__
        return referee.result()


def time_limit(source: AgentSpec | Agent, timeout: float | None) -> float | None:
    """Return the run's timeout for an agent, or None if the agent keeps to one of its own."""
    if isinstance(source, AgentSpec):
        return None if "timeout" in source.options else timeout
    return None if abilities(source).has_timeout else timeout


def check_timeout(
    agents: list[tuple[AgentSpec | Agent, Agent, str]], timeout: float | None
) -> None:
    """Refuse a timeout that limits no agent. Each is given as its source, itself and its name."""
    if timeout is not None and not any(
        InFlightPlayer.suits(source, agent, 1, timeout)
        or (isinstance(source, AgentSpec) and "timeout" in source.options)
        for source, agent, _ in agents
    ):
        names = " or ".join(name for *_, name in agents)
        raise InvalidValueError(Message("{timeout} does not apply to {_names}", _names=names))


def in_flight(
    play: Callable[[WaitingCaller, int], Coroutine[Any, Any, _T]],
    games: range,
    seed: int,
    agent: Agent,
    slots: int,
    timeout: float | None,
) -> Generator[tuple[int, _T], None, None]:
    """Await `play` for each game of the run of `seed`, `slots` at a time. Yield each as it ends."""
    agents = [copy_for_a_game(agent) for _ in games[:slots]] if slots > 1 else [agent]
    not_begun = iter(games)

    async def seeded(caller: WaitingCaller, index: int) -> _T:
        seed_globals(rng.game_seed(seed, index))
        return await play(caller, index)

    async def slot(caller: WaitingCaller) -> AsyncIterator[tuple[int, _T]]:
        for index in not_begun:
            if caller.is_async:
                yield index, await _with_own_generators(seeded(caller, index))
            elif slots == 1:
                yield index, await seeded(caller, index)
            else:  # threads run at any moment, so they can only share the generators
                yield index, await play(caller, index)

    try:
        with seeded_globals(rng.game_seed(seed, games.start)):
            yield from event_loop.merged([slot(WaitingCaller(each, timeout)) for each in agents])
    finally:
        with ThreadPoolExecutor(slots) as pool:  # as each program may take seconds to end
            for each in agents:
                if each is not agent and (close := abilities(each).close):
                    pool.submit(close)


@types.coroutine
def _with_own_generators(game: Coroutine[Any, Any, _T]) -> Generator[Any, Any, _T]:
    """Await a game, keeping its states of `random` and `numpy.random` from the other games.

    This does what `await` does, and swaps the states whenever the game resumes or waits.
    """
    own_states = random.getstate(), np.random.MT19937()
    resume: Callable[[Any], Any] = game.send
    sent: Any = None
    while True:
        shared_states = _swap_states(own_states)
        try:
            awaited = resume(sent)
        except StopIteration as end:
            result: _T = end.value
            return result
        finally:
            own_states = _swap_states(shared_states)
        try:
            resume, sent = game.send, (yield awaited)
        except BaseException as error:
            resume, sent = game.throw, error


def _swap_states(states: tuple[Any, Any]) -> tuple[Any, Any]:
    """NumPy's generator is replaced, which is 500 times quicker than copying its state."""
    before = random.getstate(), np.random.get_bit_generator()  # type: ignore[attr-defined]
    random.setstate(states[0])
    np.random.set_bit_generator(states[1])  # type: ignore[attr-defined]
    return before
