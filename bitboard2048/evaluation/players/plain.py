"""The plain player, which asks an agent for one move at a time. The other players extend it."""

import random
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bitboard2048 import rng
from bitboard2048._util.messages import Message
from bitboard2048.agents.abilities import abilities
from bitboard2048.agents.calling import (
    Agent,
    ask_about_boards,
    ask_values,
    begin_game,
    call_agent,
    is_async,
    is_batched,
    legal_move,
    takes_context,
)
from bitboard2048.agents.names import AgentSpec
from bitboard2048.core.board import Board, one_line
from bitboard2048.core.game import Game
from bitboard2048.core.moves import MOVES
from bitboard2048.errors import AgentError, OutsideEndgameError
from bitboard2048.evaluation.move_logs import as_steps, play_step, replay_boards
from bitboard2048.evaluation.options import Options
from bitboard2048.evaluation.played import PlayedGames, score_array
from bitboard2048.evaluation.players.referee import PlayedGame, Referee
from bitboard2048.jit.clock import working_time
from bitboard2048.jit.compiler import Array, kernel

_global_generators = threading.RLock()


class PlayerSpec(NamedTuple):
    """All that is needed to build a player, in this process or in another."""

    agent: AgentSpec | Agent
    name: str
    options: Options


class Player:
    """Plays the games of a run with one agent."""

    releases_gil = False  # whether threads can share it, and need no processes

    def __init__(self, spec: PlayerSpec, agent: Agent) -> None:
        self.spec, self.options, self.agent = spec, spec.options, agent
        self.abilities = can = abilities(agent)
        # A user's Python may take any time over a move, and an agent with drafts takes seconds.
        self.is_quick = bool(can.built_in or can.play_compiled) and not can.drafts
        self.on_error = spec.options.on_error or (
            spec.options.on_illegal if is_async(agent) else "stop"
        )
        self._is_batched = is_batched(agent) and bool(spec.options.spawner or not callable(agent))
        self._takes_context = takes_context(agent)

    def task_size(self, games: int) -> int | None:
        """Return how many of a run's `games` to take in one task, or None to go by their speed."""
        return None

    def warm_up(self) -> None:
        """Load what the games need, so that it is not timed. Only a quick agent is asked."""
        if self.is_quick:
            self._play_one_move(self.agent)

    def _play_one_move(self, agent: Agent) -> None:
        options = replace(self.options, max_moves=1, spawner=None)
        with suppress(AgentError):  # the run will meet it again
            list(type(self)(self.spec._replace(options=options), agent)._play(range(1)))

    def close(self) -> None:
        """End the agent's program, if it has one."""
        if self.abilities.close:
            self.abilities.close()

    def play(self, games: range) -> Iterator[PlayedGames]:
        """Play the games of those indexes. All that finish before an error are yielded first."""
        began = working_time()
        for played in self._play(games):
            seconds, values = working_time() - began, {}
            if self.options.log_values:
                values = {i: self._move_values(i, log) for i, log in played.move_logs.items()}
            yield played._replace(seconds=seconds, values=values)
            began = working_time()

    def _play(self, games: range) -> Iterator[PlayedGames]:
        return self._play_one_by_one(games)

    def _play_one_by_one(self, games: Sequence[int]) -> Iterator[PlayedGames]:
        finished: dict[int, PlayedGame] = {}
        try:
            for index in games:
                finished[index] = self._play_game(index)
        finally:  # an error or Ctrl-C goes on after this yield
            if finished:
                yield as_report(finished)

    def _play_game(self, index: int) -> PlayedGame:
        game = self.options.new_game(index)
        may_draw = self.abilities.uses_global_random or self.options.spawner
        with seeded_globals(game.seed) if may_draw else nullcontext():
            return self._play_out(Referee(self.options, index, game), is_begun=False)

    def _finish_game(self, index: int, game: Game, log: bytes, reached: bool) -> PlayedGame:
        """Play the rest of a game whose first moves were made in another way."""
        return self._play_out(Referee(self.options, index, game, log, reached), is_begun=True)

    def _play_out(self, referee: Referee, is_begun: bool) -> PlayedGame:
        try:
            while referee.legal:
                try:
                    if not is_begun:
                        begin_game(self.agent, self.options.rules, referee.game.seed)
                        is_begun = True
                    move = legal_move(self._ask(referee), referee.legal)
                except AgentError as error:
                    referee.fault(error, self.on_error)
                else:
                    referee.play(move)
        except AgentError as error:
            where = referee.index, referee.moves, referee.board
            raise self._failure(error, *where) from error.__cause__
        return referee.result()

    def _ask(self, referee: Referee) -> object:
        if self._is_batched:
            return ask_about_boards(self.agent, [referee.board])[0]
        if self._takes_context:
            return call_agent(partial(self.agent, context=referee.context()), referee.board)
        return call_agent(self.agent, referee.board)

    def _failure(self, error: AgentError, index: int, moves: int, board: Board) -> AgentError:
        """Return an agent's error with the seed, rules and board that reproduce it."""
        what = (
            f"{self.spec.name} failed at move {moves + 1} of game {index} "
            f"in the run of seed {self.options.seed}: {error}"
        )
        seed, rules = rng.game_seed(self.options.seed, index), self.options.rules
        template = f"{{what}}\n  game:  {{seed:{seed}}} {{rules}}\n  board: {{where}}"
        return AgentError(Message(template, what=what, rules=rules, where=one_line(board)))

    def _move_values(self, index: int, log: bytes) -> Array:
        """Return the agent's values before each move of a game: `(moves, 4)`, NaN for none."""
        game, steps = self.options.new_game(index), as_steps(log, bool(self.options.spawner))
        values = np.full((len(steps), 4), np.nan)
        with seeded_globals(game.seed), suppress(OutsideEndgameError):  # games outlast endgames
            if not is_batched(self.agent):  # whose other games are still going on
                begin_game(self.agent, game.rules, game.seed)
            if self.abilities.batch_values and len(steps):
                cells = np.concatenate([boards[:-1] for boards, _ in replay_boards(game, steps)])
                with suppress(OutsideEndgameError):
                    grid = game.rules.rows, game.rules.cols
                    return self.abilities.batch_values(cells.reshape(-1, *grid))
            for row, step in zip(values, steps.tolist(), strict=True):
                by_move = ask_values(self.agent, game.board)
                row[:] = [by_move.get(move, np.nan) for move in MOVES]
                play_step(game, step)
        return values


def as_report(finished: dict[int, PlayedGame]) -> PlayedGames:
    """Return some games, given by index, in columns."""
    logs, first_errors, scores, *others = zip(*finished.values(), strict=True)
    arrays = [score_array(list(scores)), *map(np.array, others)]
    columns = dict(zip(PlayedGame._fields[2:], arrays, strict=True))
    move_logs = dict(zip(finished, logs, strict=True))
    first_error = next(filter(None, first_errors), "")
    return PlayedGames(np.array(list(finished)), columns, move_logs, first_error=first_error)


@contextmanager
def seeded_globals(game_seed: int) -> Iterator[None]:
    """Seed `random` and `numpy.random` for one game, so that an agent that uses them repeats."""
    with _global_generators:
        python_state, numpy_state = random.getstate(), np.random.get_state()
        seed_globals(game_seed)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)


def seed_globals(game_seed: int) -> None:
    """Seed `random` and `numpy.random`, in Python and in compiled code."""
    seed = rng.agent_seed(game_seed)
    random.seed(seed)
    np.random.seed(seed & 0xFFFFFFFF)
    seed_numba(seed & 0xFFFFFFFF)


@kernel
def seed_numba(seed: int) -> None:
    """Seed the generators that compiled code has in this thread, which are not Python's."""
    random.seed(seed)
    np.random.seed(seed)
