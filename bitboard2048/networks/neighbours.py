"""The evaluation for grids with no network: a risk of losing soon, from each cell's neighbours.

Each cell adds one weight, which is chosen by its own tile and by how its four neighbours compare
with it. A neighbour is a wall, empty, or from 3 sizes smaller to 3 larger. That means the same on
any grid, so one table serves them all.

         wall                 wall
    64    16    -     ->    +2  16  empty
           2                   -3

One more weight is for the whole board: how many cells are empty, and how many would be if every
merge were made. The sum is the logit of the risk. `tools/tune_neighbours.py` learns the weights.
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

_CLASSES = 9  # of neighbour: 0 is a wall, 1 is empty, and 2 to 8 are tiles, with 5 for an equal
_MAX_CENTRE = 8  # centres from this exponent up are alike
_WHOLE_BOARD = (_MAX_CENTRE + 1) * _CLASSES**4
WEIGHT_COUNT = _WHOLE_BOARD + 16 * 16

_BATCH = 16  # boards, since an index that was stored just now would be slow to read
_MAX_EXPONENT = 60  # so that a board's sum fits 64 bits; only made-up boards are shrunk


class Neighbours(NamedTuple):
    """An estimator for rows of exponents. It reads up to `cols` bytes beyond each end."""

    weights: Array
    size: int
    cols: int
    inside: Array  # [side, byte]: all ones where that neighbour is no wall
    indexes: Array  # [slot, cell], and after the cells, the whole board's

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        for first in range(0, int64(count), _BATCH):
            slots = min(_BATCH, int64(count) - first)
            for slot in range(slots):
                _find_indexes(self, boards, first + slot, self.indexes[slot])
            for slot in range(slots):
                values[first + slot] = _sum(self, self.indexes[slot])
        for board in range(uint64(count)):
            values[board] = -risk(values[board])


class NeighbourEvaluator(Evaluator):
    """Values the search's leaves on a grid of any size."""

    takes_packed = False
    unit = Unit.SURVIVAL
    terms = RISK_TERMS._replace(shrink=_MAX_EXPONENT)
    offset = 1.0

    def __init__(self, size: Size) -> None:
        self.size = size

    def for_cells(self) -> Neighbours:
        return new_neighbours(_weights(), self.size)


@cache
def _weights() -> Array:
    content = (resources.files(__package__) / "neighbours.safetensors").read_bytes()
    return safetensors.numpy.load(content)["weights"].astype(np.float32)


def new_neighbours(weights: Array, size: Size) -> Neighbours:
    """Return one thread's estimator for a grid."""
    (rows, cols), width = size, padded(size[0] * size[1])
    row, col = np.divmod(np.arange(width), cols)
    inside = -np.array([col > 0, col < cols - 1, row > 0, row < rows - 1], np.int8).view(np.uint8)
    indexes = np.zeros((_BATCH, width + ROW_STEP), np.uint16)
    return Neighbours(weights, rows * cols, cols, inside, indexes)


@helper
def _tiles(boards: Array, at: int) -> Any:
    return vectors.load(boards, at, ROW_STEP)


@helper
def _classify(estimator: Neighbours, neighbours: Any, level: Any, side: int, byte: int) -> Any:
    """Return the classes of a vector of neighbours on one side, whose centres are `level`."""
    compared = vectors.minimum(vectors.maximum(neighbours + 5, level + 2) - level, _CLASSES - 1)
    inside = vectors.load(estimator.inside[side], byte, ROW_STEP)
    return vectors.where_positive(neighbours, compared, 1) & inside


@helper
def _pair_index(a: Any, b: Any, classes: int) -> Any:
    """Return one number for a pair in either order, so that mirror images share a weight."""
    return vectors.maximum(a, b) * classes + vectors.minimum(a, b)


@helper
def _find_indexes(estimator: Neighbours, boards: Array, board: int, indexes: Array) -> None:
    """Fill `indexes` with the index of each cell's weight, and then the whole board's."""
    width, cols = boards.shape[1], estimator.cols
    empties, sums = estimator.size, vectors.broadcast(uint64(0), ROW_STEP)
    for byte in range(0, width, ROW_STEP):
        at = board * width + byte
        centres = _tiles(boards, at)
        empties -= popcount(vectors.nonzero_lanes(centres))
        sums = sums + (
            vectors.broadcast(uint64(1), ROW_STEP) << vectors.convert(centres & 63, uint64)
        )
        level = vectors.where_positive(centres, centres, 4)  # an empty cell compares with 16
        left = _classify(estimator, _tiles(boards, at - 1), level, 0, byte)
        right = _classify(estimator, _tiles(boards, at + 1), level, 1, byte)
        up = _classify(estimator, _tiles(boards, at - cols), level, 2, byte)
        down = _classify(estimator, _tiles(boards, at + cols), level, 3, byte)
        across = vectors.convert(_pair_index(left, right, _CLASSES), uint16)
        along = vectors.convert(_pair_index(up, down, _CLASSES), uint16)
        own = vectors.convert(vectors.minimum(centres, _MAX_CENTRE), uint16)
        vectors.store(indexes, byte, own * _CLASSES**4 + _pair_index(across, along, _CLASSES**2))
    tile_sum = vectors.total(sums) - uint64(width - estimator.size + empties)  # each 0 counted as 1
    room = estimator.size - popcount(tile_sum >> 3)
    indexes[estimator.size] = _WHOLE_BOARD + 16 * min(room, 15) + min(empties, 15)


@helper
def _sum(estimator: Neighbours, indexes: Array) -> Word:
    """Return the sum of the weights at `indexes`, in two halves so that the additions overlap."""
    weights, count = estimator.weights, uint64(estimator.size + 1)
    even = weights[indexes[count - uint64(1)]] if count & uint64(1) else float32(0)
    odd = float32(0)
    for pair in range(count >> 1):
        even += weights[indexes[uint64(2) * pair]]
        odd += weights[indexes[uint64(2) * pair + uint64(1)]]
    return even + odd


@helper
def logit(estimator: Neighbours, boards: Array, board: int) -> Word:
    """Return the sum of a board's weights, and leave their indexes in `estimator.indexes[0]`."""
    _find_indexes(estimator, boards, board, estimator.indexes[0])
    return _sum(estimator, estimator.indexes[0])


@helper
def risk(logit: Word) -> Word:
    """Return the sigmoid. Past its limit this still falls, so that very safe moves differ too."""
    return sigmoid(logit) * float32(-LOGIT_LIMIT / min(logit, -LOGIT_LIMIT)) ** 2
