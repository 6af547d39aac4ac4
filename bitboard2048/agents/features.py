"""The built-in evaluation: a learned weight for each row, column and 2x2 square.

`tools/tune_evaluation.py` learns the weights and writes `features.safetensors`.
"""

from functools import cache
from importlib import resources
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from numba import uint64

from bitboard2048 import jit
from bitboard2048.jit.compiler import Array, Word, inline
from bitboard2048.nibbles import LOW_BYTES

FEATURES_TOP = 11  # the weights were learned on boards shrunk towards this exponent
OUTER, INNER, SQUARES, TABLES = 0, 1, 2, 11  # the nine squares go down each strip in turn

# The file holds one table for each kind of square. Mirroring and flipping give the other six.
STORED = {
    "outer": OUTER,
    "inner": INNER,
    "corner": SQUARES,
    "side": SQUARES + 1,
    "centre": SQUARES + 4,
}


class Features(NamedTuple):
    """`TABLES` tables of 65,536 weights, end to end."""

    weights: Array


@cache
def built_in_features() -> Features:
    stored = safetensors.numpy.load(
        (resources.files(__package__) / "features.safetensors").read_bytes()
    )
    # As axes, a square's cells are: bottom right, bottom left, top right, top left.
    corner, side, centre = (
        stored[name].reshape(16, 16, 16, 16) for name in ("corner", "side", "centre")
    )
    mirror, flip, transpose = (1, 0, 3, 2), (2, 3, 0, 1), (0, 2, 1, 3)
    left = [corner, side, corner.transpose(flip)]
    middle = [side.transpose(transpose), centre, side.transpose(transpose).transpose(flip)]
    right = [square.transpose(mirror) for square in left]
    tables = [stored["outer"], stored["inner"], *left, *middle, *right]
    return Features(np.concatenate([table.ravel() for table in tables], dtype=np.float32))


@inline
def _weight(weights: Array, table: int, cells: Word) -> Word:
    return weights[uint64(table << 16) + (cells & uint64(0xFFFF))]


@inline
def _lines(weights: Array, rows: Word) -> Word:
    outer = _weight(weights, OUTER, rows) + _weight(weights, OUTER, rows >> 48)
    return outer + (_weight(weights, INNER, rows >> 16) + _weight(weights, INNER, rows >> 32))


@inline
def _strip(weights: Array, bits: Word, strip: int) -> Word:
    """The three squares in two neighbouring columns. One shift lays each in its own 16 bits:

    a b . .        a b c d
    c d . .   ->   c d e f
    e f . .        e f g h
    g h . .        g h . .
    """
    pairs = bits >> 4 * strip & uint64(LOW_BYTES)
    squares, table = pairs | pairs >> 8, SQUARES + 3 * strip
    upper = _weight(weights, table, squares) + _weight(weights, table + 1, squares >> 16)
    return upper + _weight(weights, table + 2, squares >> 32)


@inline
def feature_value(weights: Array, bits: Word) -> Word:
    lines = _lines(weights, bits) + _lines(weights, jit.transpose(bits))
    return (lines + _strip(weights, bits, 0)) + (
        _strip(weights, bits, 1) + _strip(weights, bits, 2)
    )
