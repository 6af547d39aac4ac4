"""The built-in evaluation of `expectimax` on 4x4: a weight for each row, column and 2x2 square.

Their sum estimates the points that follow an afterstate, discounted by 0.999 for each move. That
ranks moves well, but it is not an expected score.

`tools/tune_evaluation.py` learns the weights and writes `features.safetensors`.
"""

import sys
from functools import cache
from importlib import resources
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from numba import int64, uint64

from bitboard2048.jit import vectors
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.jit.engine import squares, transpose_unchecked
from bitboard2048.search.evaluator import MAX_BOARDS, Evaluator, Terms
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

_WORDS = 5  # for each board: its rows, its columns, and the squares of each pair of columns
_FIELD_ORDER = 0 if sys.byteorder == "little" else 3  # of the 16-bit fields in a word


class Features(NamedTuple):
    """The weights, with scratch space for one thread."""

    weights: Array  # `TABLES` tables of 65,536, end to end
    words: Array  # [MAX_BOARDS * word + board]
    fields: Array  # the same memory in 16 bits: each is the index of a weight

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        feature_values(self, boards, count, values)


class FeatureEvaluator(Evaluator):
    """Values the search's leaves, after shrinking their tiles towards the exponent `shrink`."""

    unit = Unit.POINTS
    is_cheap = True

    def __init__(self, shrink: int) -> None:
        self.terms = Terms(shrink=shrink)

    def for_packed(self) -> Features:
        return new_features(built_in_weights())


def new_features(weights: Array) -> Features:
    """Return one thread's estimator for these weights."""
    words = np.zeros(_WORDS * MAX_BOARDS, np.uint64)
    return Features(weights, words, words.view(np.uint16))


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
    return np.concatenate([table.ravel() for table in tables])


@helper
def _weight(features: Features, table: int, board: Word, word: int, field: int) -> Word:
    """Return the weight in `table` whose index is one field of one of a board's words."""
    at = uint64(4) * board + uint64(4 * MAX_BOARDS * word + (field ^ _FIELD_ORDER))
    return features.weights[uint64(table << 16) + features.fields[at]]


@helper
def _lines(features: Features, board: Word, word: int) -> Word:
    outer = _weight(features, OUTER, board, word, 0) + _weight(features, OUTER, board, word, 3)
    inner = _weight(features, INNER, board, word, 1) + _weight(features, INNER, board, word, 2)
    return outer + inner


@helper
def _squares(features: Features, board: Word, strip: int) -> Word:
    table, word = SQUARES + 3 * strip, 2 + strip
    upper = _weight(features, table, board, word, 0) + _weight(features, table + 1, board, word, 1)
    return upper + _weight(features, table + 2, board, word, 2)


@helper
def feature_values(features: Features, boards: Array, count: Word, values: Array) -> None:
    """Set `values` for the first `count` boards. `boards` is read on to a multiple of 8.

    Cutting out the indexes is vector work; then each weight costs just two loads.
    """
    words = features.words
    for at in range(0, int64(count), 8):
        bits = vectors.load(boards, at, 8)
        vectors.store(words, at, bits)
        vectors.store(words, MAX_BOARDS + at, transpose_unchecked(bits))
        for strip in range(3):
            vectors.store(words, (2 + strip) * MAX_BOARDS + at, squares(bits, strip))
    for board in range(uint64(count)):
        lines = _lines(features, board, 0) + _lines(features, board, 1)
        left = _squares(features, board, 0) + _squares(features, board, 1)
        values[board] = lines + (left + _squares(features, board, 2))
