"""The options of a run: which games are played, and where."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bitboard2048 import batch, rng
from bitboard2048._util.checks import (
    as_choice,
    as_float,
    as_instance,
    as_int,
    check_callback,
    short_repr,
)
from bitboard2048._util.machine import MAX_THREADS
from bitboard2048._util.messages import Message
from bitboard2048.agents.spawners import CheckedSpawner
from bitboard2048.batch import any_grid
from bitboard2048.core.board import Board, one_line
from bitboard2048.core.game import Game, check_fit
from bitboard2048.core.rules import Rules
from bitboard2048.core.tiles import exponent_of, floor_exponent
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.jit import stream
from bitboard2048.jit.any_size import MAX_EXPONENT
from bitboard2048.jit.compiler import Array

BATCH_SIZE = 1024
ATTEMPTS = {"stop": 1, "lose": 1, "skip": 10}  # at one move, by `on_illegal` or `on_error`
MAX_IN_FLIGHT = 4096


@dataclass(frozen=True)
class Options:
    """The checked arguments of `evaluate`, which all the agents of a run share."""

    rules: Rules
    seed: int
    max_moves: int | None = None
    boards: tuple[Board, ...] = ()  # to start from, in turn
    goal: int | None = None
    on_illegal: str = "stop"
    on_error: str | None = None  # None leaves it to the kind of agent
    in_flight: int = 1
    timeout: float | None = None
    spawner: CheckedSpawner | None = None
    batch_size: int = BATCH_SIZE
    workers: int = 1
    scheduler: str | None = None
    until_decided: bool = False  # whether a sequential test may end the run early
    log_moves: bool = False  # even of games that could be played faster without
    log_values: bool = False

    @property
    def move_limit(self) -> int:
        """`max_moves` as compiled code takes it, where None is a very large number."""
        return min(self.max_moves or any_grid.NO_LIMIT, any_grid.NO_LIMIT)

    @cached_property
    def goal_exponent(self) -> int:
        """The goal tile's exponent, or 0 if there is no goal."""
        return floor_exponent(self.goal, self.rules.base) if self.goal else 0

    @cached_property
    def suits_compiled_code(self) -> bool:
        """Whether the tiles come by chance, and every first board fits in a byte a cell."""
        return not self.spawner and all(max(b.exponents) <= MAX_EXPONENT for b in self.boards)

    def new_game(self, index: int) -> Game:
        """Return the run's game of that index, before its first move."""
        board = self.boards[index % len(self.boards)] if self.boards else None
        return Game(self.rules, rng.game_seed(self.seed, index), board)

    def new_games(self, indexes: Array) -> tuple[Array, Array]:
        """Return the seeds of many games, and their first boards as rows of exponents."""
        seeds = batch.game_seed(self.seed, indexes)
        if self.boards:
            return seeds, self._board_cells[indexes % len(self.boards)]
        cells = np.empty((len(seeds), self.rules.rows * self.rules.cols), np.uint8)
        any_grid.start_games(cells, seeds, stream.thresholds(self.rules).opening)
        return seeds, cells

    @cached_property
    def _board_cells(self) -> Array:
        return np.array([board.exponents for board in self.boards], np.uint8)

    def made_goal(self, starts: Array, ends: Array) -> Array:
        """Return whether the goal was merged between each first board and each later one.

        Only that merge adds to the sum of the tiles that are at least as large as the goal.
        """
        size = np.exp2(np.arange(256) - self.goal_exponent)
        size[: self.goal_exponent] = 0
        made: Array = size[ends].sum(axis=1) > size[starts].sum(axis=1)
        return made


def checked_options(arguments: dict[str, Any], saved: Any) -> Options:
    """Return the options in the arguments of `evaluate`, `compare` or `rank`.

    `arguments` is that function's `locals()`. The settings that it leaves out are those of the
    `Evaluation` `saved`, if there is one.
    """
    names = ("rules", "seed", "max_moves", "goal", "spawner", "on_illegal", "scheduler")
    rules, seed, max_moves, goal, spawner, on_illegal, scheduler = map(arguments.get, names)
    check_callback(arguments["progress"], "progress")
    in_flight, timeout, on_error = checked_waiting(arguments)
    boards = _start_boards(arguments["board"], arguments["boards"])
    if saved is not None:
        rules = saved.rules if rules is None else rules
        seed = saved.seed if seed is None else seed
        max_moves = saved.max_moves if max_moves is None else max_moves
        goal = saved.goal if goal is None else goal
        on_illegal = saved.on_illegal if on_illegal == "stop" else on_illegal
        on_error = on_error or (None if saved.on_error == "stop" else saved.on_error)
        boards = boards or saved.boards
        if spawner is None and saved.spawner == "worst":  # a file may not name a user's code
            spawner = "worst"
    if rules is None:
        shape = (boards[0].rows, boards[0].cols, boards[0].base) if boards else (4, 4, 2)
        rules = Rules(*shape, start="random")
    as_instance(rules, "rules", Rules)
    for board in boards:
        check_fit(board, rules)
        if not board.legal_moves():
            place = "{board}" if arguments["board"] else one_line(board)
            raise InvalidValueError(Message(f"no move is legal on {place}, so there is no game"))
    workers = as_int(arguments["workers"], "workers", 1, MAX_THREADS)
    if scheduler is not None and workers > 1:
        raise InvalidValueError(Message("give {workers} or {scheduler}, not both"))
    has_dataset = arguments.get("dataset") is not None
    has_values = as_instance(arguments.get("dataset_values", False), "dataset_values", bool)
    if has_values and not has_dataset:
        raise InvalidValueError(Message("{dataset_values} needs a {dataset}"))
    return Options(
        rules=rules,
        seed=rng.as_seed(seed),
        max_moves=None if max_moves is None else as_int(max_moves, "max_moves", 1),
        boards=boards,
        goal=None if goal is None else _checked_goal(goal, rules.base),
        on_illegal=as_choice(on_illegal, "on_illegal", ATTEMPTS),
        on_error=on_error,
        in_flight=in_flight,
        timeout=timeout,
        spawner=None if spawner is None else CheckedSpawner(spawner),
        batch_size=as_int(arguments["batch_size"], "batch_size", 1, 1 << 20),
        workers=workers,
        scheduler=None if scheduler is None else as_instance(scheduler, "scheduler", str),
        until_decided=arguments.get("until_decided", False),
        log_moves=has_dataset,
        log_values=has_values,
    )


def checked_waiting(arguments: dict[str, Any]) -> tuple[int, float | None, str | None]:
    """Return the arguments `in_flight`, `timeout` and `on_error`, which `grade` has too."""
    timeout, on_error = arguments["timeout"], arguments["on_error"]
    return (
        as_int(arguments["in_flight"], "in_flight", 1, MAX_IN_FLIGHT),
        None if timeout is None else as_float(timeout, "timeout", 0.001, 1e9),
        None if on_error is None else as_choice(on_error, "on_error", ATTEMPTS),
    )


def _start_boards(board: Board | None, boards: Iterable[Board] | None) -> tuple[Board, ...]:
    if boards is None:
        return () if board is None else (as_instance(board, "board", Board),)
    if board is not None:
        raise InvalidValueError(Message("give {board} or {boards}, not both"))
    if isinstance(boards, str) or not isinstance(boards, Iterable):
        raise InvalidTypeError(f"boards must be a list of boards, not {short_repr(boards)}")
    starts = tuple(as_instance(start, "each of boards", Board) for start in boards)
    as_int(len(starts), "the number of boards", 1)
    return starts


def _checked_goal(goal: int, base: int) -> int:
    goal = as_int(goal, "goal", 2)
    if not 2 < (exponent_of(goal, base) or 0) <= MAX_EXPONENT:
        template = "{goal} must be a tile that only a merge makes, such as {_like}, not {_goal}"
        raise InvalidValueError(Message(template, _like=base**11, _goal=short_repr(goal)))
    return goal
