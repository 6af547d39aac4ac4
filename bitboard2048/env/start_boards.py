"""Reads a position that a user gives an environment to start from.

It may be a `Board`, text, rows of face values, or an observation. Rows and exponent observations
have the same shape, so their type tells them apart: a uint8 array holds exponents, and a list holds
face values. Any other array could be either, and is read in whichever way fits.
"""

from typing import Any

import numpy as np

from bitboard2048._util.checks import short_repr
from bitboard2048.core.board import Board, from_exponents
from bitboard2048.core.rules import Rules
from bitboard2048.errors import InvalidValueError
from bitboard2048.jit.compiler import Array


def read_start_board(position: Any, rules: Rules, observation: str, max_exponent: int) -> Board:
    """Return the board that `position` stands for. The caller checks that it suits the rules."""
    if isinstance(position, Board):
        return position
    if isinstance(position, str):
        return Board.parse(position, rules.base, (rules.rows, rules.cols))
    try:
        array = np.asarray(position)
    except ValueError:  # it is ragged, and `from_rows` says where
        return Board.from_rows(position, rules.base)
    if array.ndim == 0 and (array.dtype == np.uint64 or observation == "packed"):
        return Board.from_bits(array.item())
    if array.shape == (rules.rows, rules.cols, max_exponent + 1):
        return _from_one_hot(array, rules.base)
    if array.ndim == 2 and array.size and array.dtype == np.uint8:
        if array.max() > max_exponent:
            raise InvalidValueError(
                f"a uint8 array holds exponents, of at most {max_exponent} on this grid, and not "
                f"{array.max()}: give face values as a list of rows"
            )
        return from_exponents(array.tolist(), rules.base)
    if hasattr(position, "__array__") and array.ndim == 2 and observation == "exponents":
        exponents = np.arange(max_exponent + 1)
        if array.any() and np.isin(array, exponents).all():
            face_values = [0, *(rules.base**e for e in range(1, max_exponent.bit_length()))]
            if np.isin(array, face_values).all():
                raise InvalidValueError(
                    f"the {array.dtype} array {short_repr(array.tolist())} could hold face "
                    "values or exponents: give face values as lists of ints, or exponents as uint8"
                )
            return from_exponents(array.astype(int).tolist(), rules.base)
    return Board.from_rows(position, rules.base)


def _from_one_hot(planes: Array, base: int) -> Board:
    if not (np.isin(planes, (0, 1)).all() and (planes.sum(axis=2) == 1).all()):
        raise InvalidValueError("a one-hot board needs a single 1 in each cell, and otherwise 0")
    return from_exponents(planes.argmax(axis=2).tolist(), base)
