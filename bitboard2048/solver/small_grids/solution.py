"""A solved game, and the value of any position in it."""

import threading
from collections import deque
from collections.abc import Sequence

import numpy as np

from bitboard2048._util import waiting
from bitboard2048._util.checks import as_instance
from bitboard2048.core.board import Board, one_line
from bitboard2048.core.game import check_fit
from bitboard2048.core.moves import MOVES, Move
from bitboard2048.core.rules import Rules
from bitboard2048.errors import InvalidValueError
from bitboard2048.jit import stream
from bitboard2048.jit.compiler import Array
from bitboard2048.solver.goals import Goal
from bitboard2048.solver.small_grids import kernels
from bitboard2048.solver.small_grids.problem import Problem, pack
from bitboard2048.solver.small_grids.sweep import sweep

_LONGEST_GAME = 1 << 15  # tiles that sum to less than 65536


class Solution:
    """Perfect play under some `rules`, for a `goal`. Get one from `solve`.

    `states` counts the boards that games reach, with the player to move and up to symmetry; with
    a tile as the goal, those that do not have it yet. `value` is the best expected score, or the
    best chance of the tile, before the first board is dealt.
    """

    def __init__(self, _rules: Rules, _goal: Goal, _states: int, _layers: kernels.Layers) -> None:
        self._rules, self._goal, self._states, self._layers = _rules, _goal, _states, _layers
        self._problem = Problem.of(_rules, _goal)
        self._others: deque[kernels.Layers] = deque(maxlen=2)  # from boards that no game reaches
        self._grid, self._lock = self._problem.new_grid(), threading.Lock()

    @property
    def rules(self) -> Rules:
        """The rules that it is for."""
        return self._rules

    @property
    def goal(self) -> int | str:
        """A tile, or `"score"`."""
        return self._goal

    @property
    def unit(self) -> str:
        """`"points"` or `"chance"`."""
        return str(self._problem.unit.label)

    @property
    def states(self) -> int:
        """How many positions there are."""
        return self._states

    @property
    def value(self) -> float:
        """What perfect play achieves."""
        return self._value_from(self._rules.start)

    def _value_from(self, start: str) -> float:
        total = 0.0
        for cells, chance in self._problem.starts(start):
            won = 0 < self._problem.exponent <= max(cells)
            total += chance * (won or max(0, *self._move_values(cells)))
        return min(total, 1) if self._problem.exponent else total

    def values(self, board: Board) -> dict[Move, float]:
        """The value of each legal move. A board that no game reaches is first solved from."""
        check_fit(as_instance(board, "board", Board), self._rules)
        if 0 < self._problem.exponent <= max(board.exponents):
            return dict.fromkeys(board.legal_moves(), 1.0)
        values = zip(MOVES, self._move_values(self._fitted(board)), strict=True)
        return {move: value for move, value in values if value != kernels.BLOCKED}

    def _fitted(self, board: Board) -> list[int]:
        """The board in tiles under 32768. Those that can never merge need only stay unequal."""
        cells, goal = list(board.exponents), self._problem.exponent
        if 0 < goal < 15:
            return cells
        # New tiles alone make none over `largest`, so this bounds the sum of all that can merge.
        reach, fixed = 2 ** (self._problem.largest + 1), dict[int, int]()
        for tile in sorted(cells):
            if fixed or 2**tile > reach:
                fixed[tile] = reach.bit_length() + len(fixed)
            else:
                reach += 2**tile
        if reach + sum(2**tile for tile in cells if tile in fixed) < 2**15:
            return cells
        if (
            reach >= 2**15
            or max(fixed.values(), default=0) > 15
            or sum(map(cells.count, fixed)) > len(fixed)
        ):
            raise InvalidValueError(
                f"cannot solve {one_line(board)}: its tiles might make 32768, which is the limit"
            )
        return cells if max(cells) < 15 else [fixed.get(tile, tile) for tile in cells]

    def _move_values(self, cells: Sequence[int]) -> list[float]:
        problem, out = self._problem, np.empty(4)
        bits = pack(self._grid, cells)
        with self._lock:
            for layers in (self._layers, *self._others):
                kernels.move_values(self._grid, layers, problem.goal_bits, bits, out)
                if not np.isnan(out).any():
                    break
            else:
                with waiting.display.get()(problem.last_sum(), "steps") as advance:
                    self._others.appendleft(sweep(problem, [cells], advance).layers())
                kernels.move_values(self._grid, self._others[0], problem.goal_bits, bits, out)
        values: list[float] = out.tolist()
        return values

    def _play(self, cells: Array, seed: int, limit: int) -> bytes:
        """Play a game from its start, in place, for as long as its boards are known."""
        problem, grid = self._problem, self._grid._replace(cells=cells.copy())
        if cells.max() >= min(problem.exponent or 15, 15):
            return b""
        threshold = stream.thresholds(self._rules).later
        path, board = np.empty(min(limit, _LONGEST_GAME), np.uint8), pack(grid, cells.tolist())
        made, board = kernels.play(
            grid,
            self._layers,
            problem.goal_bits,
            board,
            np.uint64(seed),
            threshold,
            np.empty(4),
            path,
        )
        cells[:] = np.uint64(board) >> grid.places[0] & np.uint64(15)
        return path[:made].tobytes()

    def __repr__(self) -> str:
        return f"<Solution of {self._rules.rows}x{self._rules.cols}: {self._states:,} states>"
