"""The built-in evaluation of `expectimax` on 4x4: a weight for each row, column and 2x2 square.

Their sum estimates the points that follow an afterstate, discounted by 0.999 for each move. That
ranks moves well, but it is not an expected score.

`tools/tune_evaluation.py` learns the weights and writes `features.safetensors`.
"""

from functools import cache
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from numba import uint64

from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.jit.engine import column, square
from bitboard2048.search import last_ply
from bitboard2048.search.evaluator import Evaluator, Terms
from bitboard2048.search.units import Unit

FEATURES_SHRINK_EXPONENT = 11  # the weights were learned on boards shrunk towards this exponent

# The tables: outer lines, inner lines, and then nine squares, going down each pair of columns.
OUTER, INNER, SQUARES, TABLES = 0, 1, 2, 11

# The file holds one table for each kind of square. Mirroring and flipping give the other six.
STORED = {
    "outer": OUTER,
    "inner": INNER,
    "corner": SQUARES,
    "side": SQUARES + 1,
    "centre": SQUARES + 4,
}


class Features(NamedTuple):
    """An estimator whose weights may be floats and may change, as they do in tuning."""

    weights: Array  # `TABLES` tables of 65,536, end to end

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        _estimate(self.weights, boards, count, values)


class FixedFeatures(NamedTuple):
    """One thread's estimator for fixed weights, which are whole numbers. It is quicker."""

    weights: Array
    slides: Array  # for `last_ply`, with the weights of the lines
    pairs: Array  # one record of `last_ply.PAIRS`

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        _estimate(self.weights, boards, count, values)

    def sum_last_ply(self, board: Word, frame: Any) -> int:
        last_ply.list_pairs(self.pairs[0], self.slides, board)
        return last_ply.sum_pairs(self.pairs[0], _without_rows, self.weights, frame)


class FeatureEvaluator(Evaluator):
    """Values the search's leaves, after shrinking their tiles towards the exponent `shrink`."""

    unit = Unit.POINTS
    is_cheap = True
    slices_at_once = 4

    def __init__(self, shrink: int) -> None:
        self.terms = Terms(shrink=shrink)

    def for_packed(self) -> FixedFeatures:
        return FixedFeatures(built_in_weights(), _slides(), np.zeros(1, last_ply.PAIRS))


@cache
def _slides() -> Array:
    return last_ply.new_slides(built_in_weights().reshape(TABLES, -1)[[OUTER, INNER]])


@cache
def built_in_weights() -> Array:
    """Return the tables that come with the package, end to end."""
    return weights_from((resources.files(__package__) / "features.safetensors").read_bytes())


def weights_from(content: bytes) -> Array:
    """Return all the tables, end to end, from the bytes of a file that has the `STORED` ones."""
    stored = safetensors.numpy.load(content)
    # As axes, a square's cells are: bottom right, bottom left, top right, top left.
    corner, side, centre = (
        stored[name].reshape(16, 16, 16, 16) for name in ("corner", "side", "centre")
    )
    mirror, flip, transpose = (1, 0, 3, 2), (2, 3, 0, 1), (0, 2, 1, 3)
    left = [corner, side, corner.transpose(flip)]
    middle = [side.transpose(transpose), centre, side.transpose(transpose).transpose(flip)]
    right = [square.transpose(mirror) for square in left]
    tables = [stored["outer"], stored["inner"], *left, *middle, *right]
    # The CPU reads and adds a weight of 32 bits in one instruction, and a shorter one in two.
    return np.concatenate([table.ravel() for table in tables], dtype=np.int32)


@helper
def _weight(weights: Array, table: int, index: Word) -> Word:
    return weights[uint64(table << 16) + (index & uint64(0xFFFF))]


@helper
def _line_weight(weights: Array, number: int, line: Word) -> Word:
    return _weight(weights, INNER if 0 < number < 3 else OUTER, line)


@helper
def _without_rows(weights: Array, bits: Word) -> Word:
    """Return the sum of the weights of a board's squares and columns."""
    total = weights.dtype.type(0)
    for row in range(3):
        for col in range(3):
            total += _weight(weights, SQUARES + 3 * col + row, square(bits, row, col))
    for col in range(4):
        total += _line_weight(weights, col, column(bits, col))
    return total


@helper
def board_value(weights: Array, bits: Word) -> Word:
    """Return the sum of a board's 17 weights, in their own type."""
    total = _without_rows(weights, bits)
    for row in range(4):
        total += _line_weight(weights, row, bits >> 16 * row)
    return weights.dtype.type(total)


@helper
def _estimate(weights: Array, boards: Array, count: Word, values: Array) -> None:
    for index in range(uint64(count)):
        values[index] = board_value(weights, boards[index])
