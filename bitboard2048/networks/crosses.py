"""The evaluation of a grid with no network: the risk of losing soon, from one weight for each cell.

A cell's weight is chosen by its cross: its own tile, and how its four neighbours compare with it.
Each neighbour is a wall, empty, or from 3 sizes smaller to 3 larger. A cross means the same on any
grid, so one table serves them all.

         wall                 wall
    64    16    -     ->    +2  16  empty
           2                   -3

One more weight is for the whole board: how many cells are empty, and how many would be if every
merge were made. The sum is the logit of the risk. `tools/tune_crosses.py` learns the weights.
"""

from functools import cache
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from numba import float32, int64, uint16, uint64

from bitboard2048.jit import vectors
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.jit.grids import Size
from bitboard2048.jit.intrinsics import popcount
from bitboard2048.networks.survival.head import LOGIT_LIMIT, RISK_TERMS, sigmoid
from bitboard2048.search.evaluator import ROW_STEP, Evaluator, padded
from bitboard2048.search.units import Unit

_KINDS = 9  # of neighbour: 0 is a wall, 1 is empty, and 5 is level
_LARGEST = 8  # centres from this exponent up are alike
_WHOLE_BOARD = (_LARGEST + 1) * _KINDS**4
WEIGHTS = _WHOLE_BOARD + 16 * 16

_AT_ONCE = 16  # boards. An index that was stored just now would be slow to read.
_TOP = 60  # so that a board's sum fits 64 bits; only made-up boards are shrunk


class Crosses(NamedTuple):
    """An estimator for rows of exponents. It reads a row's width beyond each end."""

    weights: Array
    size: int
    cols: int
    inside: Array  # [side, byte]: all ones where that neighbour is no wall
    indexes: Array  # [slot, cell], and after the cells, the whole board's

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        for first in range(0, int64(count), _AT_ONCE):
            some = min(_AT_ONCE, int64(count) - first)
            for slot in range(some):
                _find_indexes(self, boards, first + slot, self.indexes[slot])
            for slot in range(some):
                values[first + slot] = _sum(self, self.indexes[slot])
        for board in range(uint64(count)):
            values[board] = -risk(values[board])


class CrossEvaluator(Evaluator):
    takes_packed = False
    unit = Unit.SURVIVAL
    terms = RISK_TERMS._replace(shrink=_TOP)
    offset = 1.0

    def __init__(self, size: Size) -> None:
        self.size = size

    def for_cells(self) -> Crosses:
        return new_crosses(_weights(), self.size)


@cache
def _weights() -> Array:
    content = (resources.files(__package__) / "crosses.safetensors").read_bytes()
    return safetensors.numpy.load(content)["weights"].astype(np.float32)


def new_crosses(weights: Array, size: Size) -> Crosses:
    (rows, cols), width = size, padded(size[0] * size[1])
    row, col = np.divmod(np.arange(width), cols)
    inside = -np.array([col > 0, col < cols - 1, row > 0, row < rows - 1], np.int8).view(np.uint8)
    indexes = np.zeros((_AT_ONCE, width + ROW_STEP), np.uint16)
    return Crosses(weights, rows * cols, cols, inside, indexes)


@helper
def _tiles(boards: Array, at: int) -> Any:
    return vectors.load(boards, at, ROW_STEP)


@helper
def _kind(crosses: Crosses, neighbours: Any, level: Any, side: int, byte: int) -> Any:
    compared = vectors.minimum(vectors.maximum(neighbours + 5, level + 2) - level, _KINDS - 1)
    inside = vectors.load(crosses.inside[side], byte, ROW_STEP)
    return vectors.where_positive(neighbours, compared, 1) & inside


@helper
def _unordered(a: Any, b: Any, kinds: int) -> Any:
    """One number for a pair, in either order. That makes a cross equal to its symmetries."""
    return vectors.maximum(a, b) * kinds + vectors.minimum(a, b)


@helper
def _find_indexes(crosses: Crosses, boards: Array, board: int, indexes: Array) -> None:
    width, stride = boards.shape[1], crosses.cols
    empties, sums = crosses.size, vectors.spread(uint64(0), ROW_STEP)
    for byte in range(0, width, ROW_STEP):
        at = board * width + byte
        centres = _tiles(boards, at)
        empties -= popcount(vectors.nonzero_lanes(centres))
        sums = sums + (vectors.spread(uint64(1), ROW_STEP) << vectors.convert(centres & 63, uint64))
        level = vectors.where_positive(centres, centres, 4)  # an empty cell compares with 16
        left = _kind(crosses, _tiles(boards, at - 1), level, 0, byte)
        right = _kind(crosses, _tiles(boards, at + 1), level, 1, byte)
        up = _kind(crosses, _tiles(boards, at - stride), level, 2, byte)
        down = _kind(crosses, _tiles(boards, at + stride), level, 3, byte)
        across = vectors.convert(_unordered(left, right, _KINDS), uint16)
        along = vectors.convert(_unordered(up, down, _KINDS), uint16)
        own = vectors.convert(vectors.minimum(centres, _LARGEST), uint16)
        vectors.store(indexes, byte, own * _KINDS**4 + _unordered(across, along, _KINDS**2))
    tile_sum = vectors.total(sums) - uint64(width - crosses.size + empties)  # each 0 counted as 1
    room = crosses.size - popcount(tile_sum >> 3)
    indexes[crosses.size] = _WHOLE_BOARD + 16 * min(room, 15) + min(empties, 15)


@helper
def _sum(crosses: Crosses, indexes: Array) -> Word:
    """Two sums, so that the additions overlap."""
    weights, count = crosses.weights, uint64(crosses.size + 1)
    even = weights[indexes[count - uint64(1)]] if count & uint64(1) else float32(0)
    odd = float32(0)
    for pair in range(count >> 1):
        even += weights[indexes[uint64(2) * pair]]
        odd += weights[indexes[uint64(2) * pair + uint64(1)]]
    return even + odd


@helper
def logit(crosses: Crosses, boards: Array, board: int) -> Word:
    """The sum of a board's weights, whose places are left in the first row of `indexes`."""
    _find_indexes(crosses, boards, board, crosses.indexes[0])
    return _sum(crosses, crosses.indexes[0])


@helper
def risk(logit: Word) -> Word:
    """Past the sigmoid's limit it falls slowly, so that moves still differ on a very safe board."""
    return sigmoid(logit) * float32(-LOGIT_LIMIT / min(logit, -LOGIT_LIMIT)) ** 2
