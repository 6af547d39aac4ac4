"""Reads the positions that a user gives an environment to start from.

One may be a `Board`, text, rows of face values, or an observation. Rows and exponent observations
have the same shape, so their type tells them apart: a uint8 array holds exponents, and a list holds
face values. Any other array could be either, and is read in whichever way fits.

Many may be one array, of one-hot observations or in either form that `batch` takes.
"""

from typing import Any

import numpy as np

from bitboard2048 import batch
from bitboard2048._util.checks import short_repr
from bitboard2048.batch.forms import read_boards
from bitboard2048.core.board import Board, from_exponents
from bitboard2048.core.rules import PACKED_SHAPE, Rules, shape_of
from bitboard2048.errors import InvalidTypeError, InvalidValueError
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
    if array.ndim == 0 and array.dtype.kind in "iu":
        raise InvalidTypeError(f"a packed board must have dtype uint64, not {array.dtype}")
    if array.shape == (rules.rows, rules.cols, max_exponent + 1):
        return from_exponents(_from_one_hot(array).tolist(), rules.base)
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


def is_many(position: Any, rules: Rules, planes: int) -> bool:
    """Return whether a value is an array of several boards along its first axis, and not one."""
    shape = tuple(getattr(position, "shape", ()))
    return len(shape) not in (0, 2) and shape != (rules.rows, rules.cols, planes)


def read_start_array(positions: Any, rules: Rules, planes: int, name: str) -> Array | None:
    """Return an array of boards, of any leading shape, as `(n, rows, cols)` exponents.

    Returns None for anything else, which is to be read one position at a time.
    """
    if not hasattr(positions, "dtype"):
        return None
    array, size = np.asarray(positions), (rules.rows, rules.cols)
    if array.shape[-3:] == (*size, planes):
        array = _from_one_hot(array)
    elif array.dtype == np.uint64 and shape_of(rules) == PACKED_SHAPE:
        array = batch.pack(array)  # which tells packed boards from face values
    elif array.dtype != np.uint8:
        return None
    boards = read_boards(array, name)
    if boards.size != size:
        given, wanted = "{}x{}".format(*boards.size), "{}x{}".format(*size)
        raise InvalidValueError(f"each of {name} is {given}, but the rules say {wanted}")
    return boards.exponents()


def _from_one_hot(planes: Array) -> Array:
    if not (((planes == 0) | (planes == 1)).all() and (planes.sum(axis=-1) == 1).all()):
        raise InvalidValueError("a one-hot board needs a single 1 in each cell, and otherwise 0")
    return np.asarray(planes.argmax(axis=-1), np.uint8)
