"""The player for an agent that answers for many games in one call.

That is one with `play_batch`, or a search whose evaluation takes arrays of boards.
"""

import time
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from bitboard2048 import rng
from bitboard2048.agents.calling import Agent, ask_batch, begin_game, illegal_answer, move_or_none
from bitboard2048.batch import side_by_side
from bitboard2048.batch.side_by_side import Games
from bitboard2048.core.board import Board, from_cells
from bitboard2048.core.rules import shape_of
from bitboard2048.errors import AgentError
from bitboard2048.evaluation.options import ATTEMPTS, Options
from bitboard2048.evaluation.played import PlayedGames, from_boards
from bitboard2048.evaluation.players.plain import Player, PlayerSpec, seeded_globals
from bitboard2048.jit import any_size
from bitboard2048.jit.compiler import Array, kernel

_REPORT_SECONDS = 0.2
# Batches run low while a task's last games end, which takes as long as two or three usual games.
_BATCHES_PER_TASK = 32  # keeps them over 90% full on average
# Tasks are shorter for a search, whose every position gives many boards, and for a sequential test.
_BATCHES_PER_SHORT_TASK = 8
_MIN_SHORT_TASKS = 16  # in a run, if each can have a full batch

_FIRST_LEGAL_MOVE: Any = SimpleNamespace(play_batch=lambda boards, legal: legal.argmax(axis=1))


class BatchedPlayer(Player):
    """Keeps up to `batch_size` games going. A game that ends gives its slot to the next."""

    def __init__(self, spec: PlayerSpec, agent: Agent) -> None:
        super().__init__(spec, agent)
        self._batch_size = self.options.batch_size
        if self.abilities.games_at_once:
            wanted = self.abilities.games_at_once(self.options.rules)
            self._batch_size = min(self._batch_size, wanted)

    def task_size(self, games: int) -> int:
        """The size is the same with any workers, so that the batches, and their rounding, are."""
        size = self._batch_size
        if self.abilities.games_at_once or self.options.until_decided:
            return max(size, min(_BATCHES_PER_SHORT_TASK * size, games // _MIN_SHORT_TASKS))
        tasks = max(games // (_BATCHES_PER_TASK * size), 1)
        return -(-games // tasks)

    def warm_up(self) -> None:
        self._play_one_move(_FIRST_LEGAL_MOVE)

    def _play(self, games: range) -> Iterator[PlayedGames]:
        rules, seed = self.options.rules, rng.game_seed(self.options.seed, games.start)
        slots = _Slots(self.options, games, self._batch_size)
        report_at = time.monotonic() + _REPORT_SECONDS
        with seeded_globals(seed):
            try:
                begin_game(self.agent, rules, seed)
                while slots.refill():
                    slots.play(self._answers(slots))
                    if slots.ended and time.monotonic() > report_at:
                        yield slots.take_ended()
                        report_at = time.monotonic() + _REPORT_SECONDS
            except AgentError as error:
                raise self._failure(error, *slots.game_at_fault()) from error.__cause__
            finally:  # an error or Ctrl-C goes on after this yield
                if slots.ended:
                    yield slots.take_ended()

    def _answers(self, slots: "_Slots") -> Array:
        """Return the agent's answer in each live game."""
        rules, live, batch_values = self.options.rules, slots.live, self.abilities.batch_values
        if not (self.abilities.games_at_once and batch_values):
            legal = side_by_side.legal_flags(live.legal)
            return ask_batch(self.agent, live.cells, legal, rules.rows, rules.cols)
        boards = live.cells.reshape(-1, rules.rows, rules.cols)
        try:
            values = batch_values(boards)
        except AgentError:
            for slot, board in enumerate(boards):  # find the game that it fails in
                slots.slot_at_fault = slot
                batch_values(board)
            slots.slot_at_fault = 0
            raise
        moves: Array = np.fmax(values, -np.inf).argmax(axis=1)  # fmax replaces NaN
        return moves


class _Slots:
    """The live games of a task, which fill the front of some arrays.

    A game's number is its place in the task, and its slot is its place in those arrays.
    """

    def __init__(self, options: Options, games: range, batch_size: int) -> None:
        self._options, self._first_index = options, games.start
        # By game:
        self._seeds, self._starts = options.new_games(np.arange(games.start, games.stop))
        self._ends = self._starts.copy()
        self._lengths, self._illegal, self._illegal_in_a_row = np.zeros((3, len(games)), np.int64)
        # By slot:
        count = min(batch_size, len(games))
        self.live = side_by_side.new_games(count, options.rules)
        self._numbers, self._log_rows = np.full(count, -1), np.arange(count)
        self._logs, self._free = np.zeros((count, 256), np.uint8), np.zeros(count, np.int64)
        self._moves, self._gains = np.zeros(count, np.uint8), np.zeros(count)
        self._refused, self._blocked = np.zeros((2, count), np.bool_)
        self._step = side_by_side.step_kernel(options.rules)
        self._stepper = side_by_side.new_stepper(options.rules)
        self._games_begun = self.slot_at_fault = 0
        self.ended: dict[int, bytes] = {}  # the move logs of games not yet reported, by index

    def refill(self) -> bool:
        """Take out the games that have ended, begin others, and return whether any is live."""
        while count := _find_free(self.live, self._options.move_limit, self._free):
            free = self._free[:count]
            if self._games_begun:
                self._take_out(free)
            numbers = np.arange(self._games_begun, min(self._games_begun + count, len(self._seeds)))
            self._numbers[free[: len(numbers)]] = numbers
            self._games_begun += len(numbers)
            _begin(self.live, free, numbers, self._seeds, self._starts, self._options.rules.cols)
            if len(numbers) < count:
                left = _close_gaps(self.live, self._numbers, self._log_rows, free[len(numbers) :])
                self.live = side_by_side.first_games(self.live, left)
                self._numbers, self._log_rows = self._numbers[:left], self._log_rows[:left]
        return len(self._numbers) > 0

    def _take_out(self, slots: Array) -> None:
        numbers, lengths = self._numbers[slots], self.live.draws[slots] - rng.START_DRAWS
        self._ends[numbers], self._lengths[numbers] = self.live.cells[slots], lengths
        rows = self._log_rows[slots].tolist()
        for number, row, length in zip(numbers.tolist(), rows, lengths.tolist(), strict=True):
            self.ended[self._first_index + number] = self._logs[row, :length].tobytes()

    def play(self, answers: Array) -> None:
        """Play an answer in each live game. One that is to end is left with no legal move."""
        options, live, count = self._options, self.live, len(answers)
        moves, refused = self._moves[:count], self._refused[:count]
        longest, refusals = _log_moves(
            live, _move_numbers(answers), moves, refused, self._log_rows, self._logs
        )
        if refusals and options.on_illegal == "stop":
            self.slot_at_fault = int(refused.argmax())
            raise illegal_answer(answers[self.slot_at_fault])
        if longest == self._logs.shape[1]:
            self._logs = np.concatenate([self._logs, self._logs], axis=1)
        self._step(live, self._stepper, moves, refused, self._gains, self._blocked)
        if options.on_illegal != "stop":
            in_a_row = np.where(refused, self._illegal_in_a_row[self._numbers] + 1, 0)
            self._illegal_in_a_row[self._numbers] = in_a_row
            self._illegal[self._numbers] += refused
            live.legal[in_a_row >= ATTEMPTS[options.on_illegal]] = 0
        if options.goal:
            slots = np.flatnonzero(self._gains[:count] >= float(options.goal))
            if len(slots):
                made = options.made_goal(self._starts[self._numbers[slots]], live.cells[slots])
                live.legal[slots[made]] = 0

    def take_ended(self) -> PlayedGames:
        """Return the games that have ended since the last call."""
        logs, self.ended = self.ended, {}
        indexes = np.sort(list(logs))
        at = indexes - self._first_index
        played = from_boards(
            self._options, indexes, self._starts[at], self._ends[at], self._lengths[at]
        )
        return PlayedGames(indexes, played.columns | {"illegal": self._illegal[at]}, logs)

    def game_at_fault(self) -> tuple[int, int, Board]:
        """Return the index, moves and board of the game with an illegal answer, or of the first."""
        self.refill()  # if `start_game` failed, no game has begun
        slot = self.slot_at_fault
        board = from_cells(tuple(self.live.cells[slot].tolist()), shape_of(self._options.rules))
        moves = int(self.live.draws[slot]) - rng.START_DRAWS
        return self._first_index + int(self._numbers[slot]), moves, board


def _move_numbers(answers: Array) -> Array:
    """Return the answers as int64, with -1 for an object that is no move."""
    if answers.dtype == object:
        answers = np.array([-1 if move is None else move for move in map(move_or_none, answers)])
    return np.ascontiguousarray(answers, np.int64)


@kernel
def _find_free(live: Games, move_limit: int, free: Array) -> int:
    """List in `free` the slots whose games have ended, and return how many there are."""
    count = 0
    for slot in range(len(live.legal)):
        free[count] = slot
        count += (live.legal[slot] == 0) | (live.draws[slot] - rng.START_DRAWS >= move_limit)
    return count


@kernel
def _begin(
    live: Games, slots: Array, numbers: Array, seeds: Array, starts: Array, cols: int
) -> None:
    for at in range(len(numbers)):
        slot, start = slots[at], starts[numbers[at]]
        any_size.copy(live.cells[slot], start)
        live.seeds[slot], live.draws[slot] = seeds[numbers[at]], rng.START_DRAWS
        live.legal[slot] = any_size.legal_mask(start, cols)


@kernel
def _close_gaps(live: Games, numbers: Array, log_rows: Array, gaps: Array) -> int:
    """Move the last games into the slots `gaps`, and return how many games are left."""
    count = len(numbers)
    for at in range(len(gaps) - 1, -1, -1):
        slot, count = gaps[at], count - 1
        any_size.copy(live.cells[slot], live.cells[count])
        live.seeds[slot], live.draws[slot] = live.seeds[count], live.draws[count]
        live.legal[slot] = live.legal[count]
        numbers[slot], log_rows[slot] = numbers[count], log_rows[count]
    return count


@kernel
def _log_moves(
    live: Games, answers: Array, moves: Array, refused: Array, log_rows: Array, logs: Array
) -> tuple[int, int]:
    """Fill `moves` and `refused` from the answers. Return the longest log and the refusals."""
    longest = refusals = 0
    for slot in range(len(answers)):
        move, played = answers[slot] & 3, live.draws[slot] - rng.START_DRAWS
        refused[slot] = (move != answers[slot]) | (live.legal[slot] >> move & 1 == 0)
        moves[slot] = logs[log_rows[slot], played] = move
        longest, refusals = max(longest, played + 1), refusals + refused[slot]
    return longest, refusals
