"""A solved game, and the value of any position in it."""

import threading
from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitboard2048 import batch
from bitboard2048._util import waiting
from bitboard2048._util.checks import as_instance
from bitboard2048._util.messages import plural
from bitboard2048.batch.forms import read_boards
from bitboard2048.core.board import Board, from_exponents, one_line
from bitboard2048.core.game import check_fit
from bitboard2048.core.moves import MOVES, Move
from bitboard2048.core.rules import Rules
from bitboard2048.errors import InvalidValueError
from bitboard2048.jit import stream
from bitboard2048.jit.compiler import Array
from bitboard2048.jit.grids import check_grid
from bitboard2048.solver.goals import Goal
from bitboard2048.solver.small_grids import kernels
from bitboard2048.solver.small_grids.problem import Problem, pack
from bitboard2048.solver.small_grids.sweep import sweep
from bitboard2048.tables import CAP

_LONGEST_GAME = 1 << 15  # in moves, since the tiles sum to less than 65536
_SLICE = 1 << 16  # boards between checks for Ctrl-C


class Solution:
    """Perfect play under some `rules`, for a `goal`. Get one from `solve`."""

    def __init__(self, _rules: Rules, _goal: Goal, _states: int, _layers: kernels.Layers) -> None:
        self._rules, self._goal, self._states, self._layers = _rules, _goal, _states, _layers
        self._problem = Problem.of(_rules, _goal)
        # The last layers that were solved from boards that no game reaches.
        self._extra_layers: deque[kernels.Layers] = deque(maxlen=2)
        self._grid, self._lock = self._problem.new_grid(), threading.Lock()

    @property
    def rules(self) -> Rules:
        """The rules that it is for."""
        return self._rules

    @property
    def goal(self) -> int | str:
        """The tile that is played for, or `"score"`."""
        return self._goal

    @property
    def unit(self) -> str:
        """What its values are: `"points"` or a `"chance"`."""
        return str(self._problem.unit.label)

    @property
    def states(self) -> int:
        """How many boards games reach with the player to move, up to symmetry.

        With a tile as the goal, it counts those that do not have the tile yet.
        """
        return self._states

    @property
    def value(self) -> float:
        """The best expected score, or chance of the tile, before the first board is dealt."""
        return self._value_from(self._rules.start)

    def _value_from(self, start: str) -> float:
        """Return the value of a new game from a `start`: `"random"` or `"small"`."""
        total = 0.0
        for cells, chance in self._problem.starts(start):
            total += chance if self._is_won(cells) else chance * max(0, *self._move_values(cells))
        return min(total, 1) if self._problem.exponent else total

    def values(self, board: Board) -> dict[Move, float]:
        """Return the value of each legal move. A board that no game reaches is solved first."""
        check_fit(as_instance(board, "board", Board), self._rules)
        if self._is_won(board.exponents):
            return dict.fromkeys(board.legal_moves(), 1.0)
        values = zip(MOVES, self._move_values(self._packable(board)), strict=True)
        return {move: value for move, value in values if value != kernels.BLOCKED}

    def batch_values(self, boards: ArrayLike) -> NDArray[np.float64]:
        """Return the `values` of an array of boards as `(..., 4)`, with NaN for a blocked move.

        The boards are in either form that `batch` takes. Those that no game reaches are solved
        first, all together.
        """
        given = read_boards(boards, "boards")
        check_grid("this solution", self._problem.size, given.size)
        grids = given.exponents()
        cells, values = grids.reshape(-1, self._problem.cells), np.full((len(grids), 4), np.nan)
        largest = batch.max_exponent(grids)
        is_won = largest >= (self._problem.exponent or 256)
        is_legal = batch.legal_mask(grids[is_won])[:, None] >> np.arange(4) & 1
        values[is_won] = np.where(is_legal, 1, kernels.BLOCKED)

        unknown = np.flatnonzero(~is_won & (largest < CAP))
        with self._lock:
            unknown = self._look_up(self._layers, cells, unknown, values)
            unknown = np.union1d(unknown, np.flatnonzero(~is_won & (largest >= CAP)))
            cells = self._all_packable(cells, unknown)
            for layers in self._extra_layers:
                unknown = self._look_up(layers, cells, unknown, values)
            if len(unknown):
                self._look_up(self._solve_from(cells[unknown]), cells, unknown, values)
        values[values == kernels.BLOCKED] = np.nan
        return given.shaped(values)

    def _look_up(self, layers: kernels.Layers, cells: Array, chosen: Array, out: Array) -> Array:
        """Fill the `chosen` rows of `out` from some layers. Returns the rows that they lack."""
        lacking, goal = [chosen[:0]], self._problem.goal_bits
        for first in range(0, len(chosen), _SLICE):
            rows = chosen[first : first + _SLICE]
            values = np.empty(4 * len(rows))
            kernels.batch_move_values(self._grid, layers, goal, cells.take(rows, axis=0), values)
            out[rows] = values.reshape(-1, 4)
            lacking.append(rows[np.unique(np.flatnonzero(np.isnan(values)) // 4)])
        return np.concatenate(lacking)

    def _all_packable(self, cells: Array, chosen: Array) -> Array:
        """Return the boards, with each of the `chosen` replaced as by `_packable`."""
        # A board whose tiles sum to less than this stays as it is.
        safe_sum = 2**CAP - 2 ** (self._problem.largest + 1)
        chosen = chosen[np.exp2(cells[chosen], dtype=float).sum(axis=1) >= safe_sum]
        cells = cells.copy() if len(chosen) else cells
        for row in chosen:
            rows = cells[row].reshape(self._problem.size).tolist()
            cells[row] = self._packable(from_exponents(rows, self._rules.base))
        return cells

    def _solve_from(self, starts: Array) -> kernels.Layers:
        """Solve all that follows from `(n, cells)` exponents, and keep it for a while."""
        with waiting.display.get()(self._problem.last_sum(), "steps") as advance:
            layers = sweep(self._problem, starts, advance).layers()
        self._extra_layers.appendleft(layers)
        return layers

    def _is_won(self, cells: Sequence[int]) -> bool:
        return 0 < self._problem.exponent <= max(cells)

    def _packable(self, board: Board) -> list[int]:
        """Return exponents of four bits that play as the board does, or refuse it.

        A tile that is larger than the sum of all the smaller ones, and of all that new tiles can
        add, never merges. Any other tile that never merges can stand in for it.
        """
        cells = list(board.exponents)
        if 0 < self._problem.exponent < 15:  # it is not won, so it has only smaller tiles
            return cells
        mergeable_sum = 2 ** (self._problem.largest + 1)
        stand_ins: dict[int, int] = {}
        for tile in sorted(cells):
            if stand_ins or 2**tile > mergeable_sum:
                stand_ins[tile] = mergeable_sum.bit_length() + len(stand_ins)
            else:
                mergeable_sum += 2**tile
        large = [tile for tile in cells if tile in stand_ins]
        if mergeable_sum + sum(2**tile for tile in large) < 2**15:
            return cells
        has_large_pair = len(large) > len(stand_ins)
        if mergeable_sum >= 2**15 or has_large_pair or max(stand_ins.values(), default=0) > 15:
            raise InvalidValueError(
                f"cannot solve {one_line(board)}: its tiles might make 32768, which is the limit"
            )
        return cells if max(cells) < 15 else [stand_ins.get(tile, tile) for tile in cells]

    def _move_values(self, cells: Sequence[int]) -> list[float]:
        """Return the value of each of the four moves, with `BLOCKED` for an illegal one."""
        problem, grid = self._problem, self._grid
        bits, values = pack(grid, cells), np.empty(4)
        with self._lock:
            for layers in (self._layers, *self._extra_layers):
                kernels.move_values(grid, layers, problem.goal_bits, bits, values)
                if not np.isnan(values).any():
                    break
            else:
                layers = self._solve_from(np.array([cells], np.uint8))
                kernels.move_values(grid, layers, problem.goal_bits, bits, values)
        return list(values.tolist())

    def _play(self, cells: Array, seed: int, limit: int) -> bytes:
        """Play a game in place from its start, while its boards are known. Returns its moves."""
        if cells.max() >= min(self._problem.exponent or 15, 15):
            return b""
        grid, goal = self._grid, self._problem.goal_bits
        threshold = stream.thresholds(self._rules).later
        path, board = np.empty(min(limit, _LONGEST_GAME), np.uint8), pack(grid, cells.tolist())
        played, board = kernels.play(
            grid, self._layers, goal, board, np.uint64(seed), threshold, np.empty(4), path
        )
        cells[:] = np.uint64(board) >> grid.places[0] & np.uint64(15)
        return path[:played].tobytes()

    def __repr__(self) -> str:
        states = plural(self._states, "state")
        return f"<Solution of {self._rules.rows}x{self._rules.cols}: {states}>"
