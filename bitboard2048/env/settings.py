"""The options that the two environments share, checked once."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from bitboard2048._util.checks import UINT64_MAX, as_choice, as_float, as_instance, as_int, shown
from bitboard2048.core.board import Board, packs
from bitboard2048.core.game import check_fit
from bitboard2048.core.moves import MOVES
from bitboard2048.core.rules import PACKED_SHAPE, Rules, shape_of
from bitboard2048.errors import InvalidTypeError, InvalidValueError

RENDER_MODES = ["ansi", "rgb_array"]
OVERFLOW = "two 32768s could merge, and a packed observation cannot hold 65536"
STUCK = "the last max_blocked moves were all blocked"


def _as_rules(rules: Rules | Mapping[str, Any] | None) -> Rules:
    """A mapping has `Rules`' arguments. Its `start` is random by default, as with no rules."""
    if rules is not None and not isinstance(rules, Mapping):
        return as_instance(rules, "rules", Rules)
    for key in rules or ():
        as_choice(key, "a key of rules", [field.name for field in fields(Rules)])
    return Rules(**{"start": "random", **(rules or {})})


class Settings:
    max_blocked: int | None = None  # pickles from earlier versions lack these
    afterstate = False
    boards: tuple[Board, ...] = ()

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
                f"action_order must have each of L, R, U and D once, not {shown(action_order)}"
            )
        self.moves = tuple(MOVES["LRUD".index(letter)] for letter in order)
        largest = sys.float_info.max
        self.blocked_reward = as_float(blocked_reward, "blocked_reward", -largest, largest)
        self.blocked_ends = as_instance(blocked_ends, "blocked_ends", bool)
        self.win_ends = as_instance(win_ends, "win_ends", bool)
        if render_mode is not None:
            as_choice(render_mode, "render_mode", RENDER_MODES)
        # The largest exponent that the grid can hold. Reaching 255 would take 2**253 moves.
        self.top = min(self.rules.rows * self.rules.cols + 1, 255)
        # The action mask for each `legal_mask`.
        self.masks = np.array([[mask >> m & 1 for m in self.moves] for mask in range(16)], np.int8)
        self._one_hot = np.eye(self.top + 1, dtype=np.uint8)
        self.afterstate = as_instance(afterstate, "afterstate", bool)
        if boards is not None:
            if isinstance(boards, str) or not isinstance(boards, Iterable):
                raise InvalidTypeError(f"boards must be a list of boards, not {shown(boards)}")
            self.boards = tuple(map(self._as_board, boards))
            as_int(len(self.boards), "the number of boards", 1)

    def observation_space(self) -> spaces.Box:
        grid = (self.rules.rows, self.rules.cols)
        if self.packed:
            return spaces.Box(0, UINT64_MAX - 1, (), np.uint64)  # `sample` adds 1 to the bound
        if self.observation == "onehot":
            return spaces.Box(0, 1, (*grid, self.top + 1), np.uint8)
        return spaces.Box(0, self.top, grid, np.uint8)

    def observe(self, exponents: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """A new array of exponents, laid out as asked, unless that is packed."""
        return self._one_hot.take(exponents, axis=0) if self.observation == "onehot" else exponents

    def start_board(self, options: dict[str, Any] | None) -> Board | None:
        """The start position in `reset`'s options: a `Board`, a position's text, or rows."""
        options = {} if options is None else as_instance(options, "options", dict)
        for key in options:
            as_choice(key, "an option of reset", ("board", "reset_mask"))
        return None if options.get("board") is None else self._as_board(options["board"])

    def _as_board(self, board: Any) -> Board:
        rules = self.rules
        if isinstance(board, str):
            board = Board.parse(board, rules.base, (rules.rows, rules.cols))
        elif not isinstance(board, Board):
            board = Board.from_rows(board, rules.base)
        check_fit(board, rules)
        if self.packed and not packs(board):
            raise InvalidValueError("a packed observation cannot hold tiles over 32768")
        if sum(1 << tile for tile in board.exponents if tile) >> self.top + 1:
            raise InvalidValueError(
                f"no game reaches this board: its tiles could merge past {rules.base}**{self.top}, "
                "the bound of the observation space"
            )
        checked: Board = board
        return checked
