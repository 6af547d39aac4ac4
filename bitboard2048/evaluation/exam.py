"""Asking an agent for one move in each of some positions, as if a game began there."""

from collections.abc import Generator
from itertools import groupby

from bitboard2048 import rng
from bitboard2048.agents.calling import (
    Agent,
    Context,
    ask_about_boards,
    ask_move,
    begin_game,
    is_batched,
    move_or_none,
)
from bitboard2048.agents.waiting import WaitingCaller
from bitboard2048.core.board import Board, one_line
from bitboard2048.core.moves import Move
from bitboard2048.core.rules import Rules
from bitboard2048.errors import AgentError, IllegalMoveError
from bitboard2048.evaluation.options import ATTEMPTS
from bitboard2048.evaluation.players.in_flight import in_flight
from bitboard2048.evaluation.players.plain import seeded_globals

Moves = Generator[tuple[int, Move | None], None, None]  # by a position's index; None if illegal


class Exam:
    """Gets the answers to `boards` from the agent of that `name`, and counts its failed calls."""

    def __init__(self, name: str, boards: list[Board], seed: int, on_error: str) -> None:
        self._name, self._boards, self._seed, self._on_error = name, boards, seed, on_error
        self.errors = 0
        self.first_error: str | None = None

    def moves(self, agent: Agent) -> Moves:
        """Yield the answers in order. A batched agent gets each run of one size in one call."""
        for _, run in groupby(range(len(self._boards)), self._rules):
            for indexes in [list(run)] if is_batched(agent) else [[index] for index in run]:
                yield from zip(indexes, self._ask(agent, indexes), strict=True)

    def moves_in_flight(self, agent: Agent, slots: int, timeout: float | None) -> Moves:
        """Yield the answers as they come, with up to `slots` awaited at once."""
        indexes = range(len(self._boards))
        return in_flight(self._ask_async, indexes, self._seed, agent, slots, timeout)

    def _ask(self, agent: Agent, indexes: list[int]) -> list[Move | None]:
        first, boards = indexes[0], [self._boards[index] for index in indexes]
        game_seed = rng.game_seed(self._seed, first)
        with seeded_globals(game_seed):
            for _ in range(ATTEMPTS[self._on_error]):
                try:
                    begin_game(agent, self._rules(first), game_seed)
                    if is_batched(agent):
                        return _ask_batch(agent, boards)
                    [board] = boards
                    return [ask_move(agent, board, board.legal_moves(), self._context(first))]
                except IllegalMoveError:
                    break
                except AgentError as error:
                    self._count(error, first)
        return [None] * len(boards)

    async def _ask_async(self, caller: WaitingCaller, index: int) -> Move | None:
        board = self._boards[index]
        for _ in range(ATTEMPTS[self._on_error]):
            try:
                await caller.begin_game(self._rules(index), rng.game_seed(self._seed, index))
                return await caller.ask_move(board, board.legal_moves(), self._context(index))
            except IllegalMoveError:
                break
            except AgentError as error:
                self._count(error, index)
        return None

    def _rules(self, index: int) -> Rules:
        board = self._boards[index]
        return Rules(board.rows, board.cols, board.base, start="random")

    def _context(self, index: int) -> Context:
        return Context(index, rng.agent_seed(rng.game_seed(self._seed, index)))

    def _count(self, error: AgentError, index: int) -> None:
        """Count a failed call, or raise its error if that is to stop the exam."""
        place = f"position {index + 1}, {one_line(self._boards[index])}"
        if self._on_error == "stop":
            raise AgentError(f"{self._name} failed at {place}: {error}") from error.__cause__
        self.errors += 1
        self.first_error = self.first_error or f"at position {index + 1}, {error}"


def _ask_batch(agent: Agent, boards: list[Board]) -> list[Move | None]:
    pairs = zip(map(move_or_none, ask_about_boards(agent, boards)), boards, strict=True)
    return [move if move in board.legal_moves() else None for move, board in pairs]
