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
from numba import float32, int16, int64, uint64

from bitboard2048.jit import vectors
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.jit.grids import Size
from bitboard2048.jit.intrinsics import popcount
from bitboard2048.networks.survival.head import LOGIT_LIMIT, RISK_TERMS, sigmoid
from bitboard2048.search.evaluator import Evaluator, padded

_KINDS = 9  # of neighbour: 0 is a wall, 1 is empty, and 5 is level
_LARGEST = 8  # centres from this exponent up are alike
_WHOLE_BOARD = (_LARGEST + 1) * _KINDS**4
WEIGHTS = _WHOLE_BOARD + 16 * 16

_TOP = 60  # so that a board's sum fits 64 bits; only made-up boards are shrunk


class Crosses(NamedTuple):
    """The form for rows of exponents. It reads a row's width before the first and past the last."""

    weights: Array
    size: int
    cols: int
    inside: Array  # [side, byte]: all ones where that neighbour is no wall
    indexes: Array  # [byte], and last, the whole board's

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        for board in range(int64(count)):
            values[board] = logit(self, boards, board)
        for board in range(uint64(count)):
            values[board] = -risk(values[board])


class CrossEvaluator(Evaluator):
    takes_packed = False
    unit = "survival"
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
    inside = -np.array([col > 0, col < cols - 1, row > 0, row < rows - 1], np.int16)
    return Crosses(weights, rows * cols, cols, inside, np.zeros(width + 1, np.uint16))


@helper
def _tiles(boards: Array, at: int) -> Any:
    return vectors.convert(vectors.load(boards, at, 16), int16)


@helper
def _kind(crosses: Crosses, neighbours: Any, level: Any, side: int, byte: int) -> Any:
    compared = vectors.minimum(vectors.maximum(neighbours - level + 5, 2), _KINDS - 1)
    inside = vectors.load(crosses.inside[side], byte, 16)
    return vectors.where_positive(neighbours, compared, 1) & inside


@helper
def _unordered(a: Any, b: Any, kinds: int) -> Any:
    """One number for a pair, in either order. That makes a cross equal to its symmetries."""
    return vectors.maximum(a, b) * kinds + vectors.minimum(a, b)


@helper
def _weight(crosses: Crosses, byte: int) -> Word:
    return crosses.weights[crosses.indexes[uint64(byte)]]


@helper
def logit(crosses: Crosses, boards: Array, board: int) -> Word:
    """The sum of a board's weights, which are left in `indexes`."""
    width, stride, indexes = boards.shape[1], crosses.cols, crosses.indexes
    empties, sums = crosses.size, vectors.spread(uint64(0), 16)
    for byte in range(0, width, 16):
        at = board * width + byte
        centres = _tiles(boards, at)
        empties -= popcount(vectors.nonzero_lanes(centres))
        sums = sums + (vectors.spread(uint64(1), 16) << vectors.convert(centres & 63, uint64))
        level = vectors.where_positive(centres, centres, 4)  # an empty cell compares with 16
        left = _kind(crosses, _tiles(boards, at - 1), level, 0, byte)
        right = _kind(crosses, _tiles(boards, at + 1), level, 1, byte)
        up = _kind(crosses, _tiles(boards, at - stride), level, 2, byte)
        down = _kind(crosses, _tiles(boards, at + stride), level, 3, byte)
        around = _unordered(
            _unordered(left, right, _KINDS), _unordered(up, down, _KINDS), _KINDS**2
        )
        vectors.store(indexes, byte, vectors.minimum(centres, _LARGEST) * _KINDS**4 + around)
    total = float32(0)
    for byte in range(0, crosses.size & ~3, 4):  # in pairs, so that the additions overlap
        near = _weight(crosses, byte) + _weight(crosses, byte + 1)
        total += near + (_weight(crosses, byte + 2) + _weight(crosses, byte + 3))
    for byte in range(crosses.size & ~3, crosses.size):
        total += _weight(crosses, byte)
    tile_sum = vectors.total(sums) - uint64(width - crosses.size + empties)  # each 0 counted as 1
    room = crosses.size - popcount(tile_sum >> 3)
    indexes[width] = _WHOLE_BOARD + 16 * min(room, 15) + min(empties, 15)
    return total + _weight(crosses, width)


@helper
def risk(logit: Word) -> Word:
    """Past the sigmoid's limit it falls slowly, so that moves still differ on a very safe board."""
    return sigmoid(logit) * float32(-LOGIT_LIMIT / min(logit, -LOGIT_LIMIT)) ** 2
