"""The options that the two environments share, checked once."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from bitboard2048 import batch
from bitboard2048._util.checks import (
    UINT64_MAX,
    as_choice,
    as_float,
    as_instance,
    as_int,
    short_repr,
)
from bitboard2048.batch.packing import as_planes
from bitboard2048.core.board import Board, from_exponents, is_packable
from bitboard2048.core.game import check_fit
from bitboard2048.core.moves import MOVES, as_move
from bitboard2048.core.rules import PACKED_SHAPE, Rules, shape_of
from bitboard2048.core.tiles import floor_exponent
from bitboard2048.env.start_boards import read_start_array, read_start_board
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.jit.compiler import Array
from bitboard2048.tables import CAP

RENDER_MODES = ["ansi", "rgb_array"]
OVERFLOW = "two 32768s could merge, and a packed observation cannot hold 65536"
STUCK = "the last max_blocked moves were all blocked"


def board_option(options: dict[str, Any] | None) -> Any:
    """Check the keys of `reset`'s options, and return the value of `board`, or None."""
    options = {} if options is None else as_instance(options, "options", dict)
    for key in options:
        as_choice(key, "an option of reset", ("board", "reset_mask"))
    return options.get("board")


def _as_rules(rules: Rules | Mapping[str, Any] | None) -> Rules:
    """Return `rules`, or `Rules` from a mapping of its arguments. `start` defaults to random."""
    if rules is not None and not isinstance(rules, Mapping):
        return as_instance(rules, "rules", Rules)
    for key in rules or ():
        as_choice(key, "a key of rules", [field.name for field in fields(Rules)])
    return Rules(**{"start": "random", **(rules or {})})


class Settings:
    """The arguments of `Bitboard2048Env`, checked, and what follows from them."""

    def __init__(
        self,
        rules: Rules | Mapping[str, Any] | None,
        observation: str,
        action_order: str,
        blocked_reward: float,
        blocked_ends: bool,
        win_ends: bool,
        render_mode: str | None,
        max_blocked: int | None,
        afterstate: bool,
        boards: Iterable[Any] | None,
    ) -> None:
        self.rules = _as_rules(rules)
        self.max_blocked = None if max_blocked is None else as_int(max_blocked, "max_blocked", 1)
        self.observation = as_choice(observation, "observation", ("exponents", "onehot", "packed"))
        self.packed = self.observation == "packed"
        if self.packed and shape_of(self.rules) != PACKED_SHAPE:
            raise InvalidValueError(
                "packed observations need 4x4 in base 2: use exponents or onehot"
            )
        order = as_instance(action_order, "action_order", str).upper()
        if sorted(order) != sorted("LRUD"):
            raise InvalidValueError(
                f"action_order must have each of L, R, U and D once, not {short_repr(action_order)}"
            )
        self.moves = tuple(MOVES["LRUD".index(letter)] for letter in order)
        largest = sys.float_info.max
        self.blocked_reward = as_float(blocked_reward, "blocked_reward", -largest, largest)
        self.blocked_ends = as_instance(blocked_ends, "blocked_ends", bool)
        self.win_ends = as_instance(win_ends, "win_ends", bool)
        if render_mode is not None:
            as_choice(render_mode, "render_mode", RENDER_MODES)
        # The largest exponent that the grid can hold. Reaching 255 would take 2**253 moves.
        self.max_exponent = min(self.rules.rows * self.rules.cols + 1, 255)
        self.planes = self.max_exponent + 1
        self.target_exponent = floor_exponent(self.rules.target, self.rules.base)
        # The action mask for each `legal_mask`.
        flags = [[mask >> move & 1 for move in self.moves] for mask in range(16)]
        self.action_masks = np.array(flags, np.int8)
        self.afterstate = as_instance(afterstate, "afterstate", bool)
        self.set_boards(boards)

    def set_boards(self, boards: Iterable[Any] | None) -> None:
        """Set `starts`, which has the exponents of each start position, or no rows for None."""
        if boards is None:
            self.starts = np.empty((0, self.rules.rows * self.rules.cols), np.uint8)
            return
        starts = self.as_starts(boards, "boards")
        as_int(len(starts), "the number of boards", 1)
        self.starts = starts

    def as_action(self, action: Any) -> int:
        """Return an action's number. A move's name means that move, whatever the action order."""
        if isinstance(action, str) and not action.strip().isdecimal():
            return self.moves.index(as_move(action, "action"))
        return as_int(action, "action", 0, 3)

    def observation_space(self) -> spaces.Box:
        """Return the space of one game's observations."""
        grid = (self.rules.rows, self.rules.cols)
        if self.packed:
            return spaces.Box(0, UINT64_MAX - 1, (), np.uint64)  # `sample` adds 1 to the bound
        if self.observation == "onehot":
            return spaces.Box(0, 1, (*grid, self.planes), np.uint8)
        return spaces.Box(0, self.max_exponent, grid, np.uint8)

    def observe(self, exponents: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Return exponents as one-hot planes if those were asked for, and otherwise as they are."""
        return as_planes(exponents, self.planes) if self.observation == "onehot" else exponents

    def as_board(self, position: Any) -> Board:
        """Return a start position as a `Board`, or raise if this environment cannot play it."""
        rules, limit = self.rules, self.max_exponent
        board = read_start_board(position, rules, self.observation, limit)
        check_fit(board, rules)
        if self.packed and not is_packable(board):
            raise InvalidValueError("a packed observation cannot hold tiles over 32768")
        if sum(2**exponent for exponent in board.exponents if exponent) >= 2 ** (limit + 1):
            raise InvalidValueError(
                f"no game reaches this board: its tiles could merge past {rules.base}**{limit}, "
                "the bound of the observation space"
            )
        return board

    def as_starts(self, positions: Any, name: str) -> Array:
        """Return a new `(n, cells)` array of exponents, from an array or a list of positions."""
        grids = read_start_array(positions, self.rules, self.planes, name)
        if grids is None:
            is_one = isinstance(positions, str | Board) or getattr(positions, "ndim", 1) == 0
            if is_one or not isinstance(positions, Iterable):
                raise InvalidTypeError(
                    f"{name} must be a list or an array of boards, not {short_repr(positions)}"
                )
            cells = np.array([self.as_board(board).exponents for board in positions], np.uint8)
            return cells.reshape(-1, self.rules.rows * self.rules.cols)
        # Only a board with large tiles can be refused, so only those few are read one by one.
        size = self.rules.rows * self.rules.cols
        largest = batch.max_exponent(grids)
        large = np.flatnonzero((largest + size.bit_length() > self.planes) | (largest > CAP))
        sums = np.exp2(grids[large], dtype=float).sum(axis=(1, 2))  # this may be a little too high
        for index in large[(sums >= 2.0**self.planes) | (self.packed & (largest[large] > CAP))]:
            try:
                self.as_board(from_exponents(grids[index].tolist(), self.rules.base))
            except InvalidValueError as error:
                raise InvalidValueError(f"board {index} of {name}: {error}") from None
        return grids.reshape(-1, size).copy()
