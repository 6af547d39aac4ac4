"""Checks and converts users' arrays. A kernel checks nothing, so everything passes here first."""

from typing import Any

import numpy as np

from bitboard2048._util.checks import as_uint64
from bitboard2048.batch.kernels import copy_directions
from bitboard2048.core.moves import as_move
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.jit.compiler import Array


def _contiguous(array: Array) -> Array:
    """Return the array as kernels read it fastest: contiguous, aligned, in native byte order."""
    flags = array.flags
    if type(array) is np.ndarray and flags.c_contiguous and flags.aligned and array.dtype.isnative:
        return array
    return np.array(array, array.dtype.newbyteorder("="), order="C")


def as_boards(bits: Any, name: str = "bits") -> Array:
    """Return `bits` as a one-dimensional uint64 array. A list is converted exactly."""
    if isinstance(bits, list | tuple):
        return np.array([as_uint64(board, f"each of {name}") for board in bits], np.uint64)
    if not isinstance(bits, np.ndarray):
        raise InvalidTypeError(f"{name} must be a NumPy uint64 array, not {type(bits).__name__}")
    if bits.dtype.kind != "u" or bits.dtype.itemsize != 8:
        raise InvalidTypeError(
            f"{name} must have dtype uint64, not {bits.dtype}: "
            "make the array with dtype=np.uint64, or from tiles with batch.pack"
        )
    if bits.ndim != 1:
        raise InvalidValueError(f"{name} must have shape (n,), not {bits.shape}")
    return _contiguous(bits)


def _per_board(values: Any, name: str, count: int) -> Array:
    """Return `values` as an integer array with one entry for each of `count` boards."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InvalidValueError(f"{name} must have shape ({count},), not ragged rows") from None
    if array.dtype.kind not in "iu":
        if array.size or count:
            raise InvalidTypeError(f"{name} must have an integer dtype, not {array.dtype}")
        array = array.astype(np.uint8)  # NumPy takes [] for floats
    if array.shape != (count,):
        raise InvalidValueError(f"{name} must have shape ({count},), not {array.shape}")
    return _contiguous(array)


def is_scalar(value: Any) -> bool:
    """Return whether a value is one number, and not a list, tuple or array of them."""
    return not isinstance(value, list | tuple) and not getattr(value, "ndim", 0)


def as_directions(direction: Any, count: int, name: str = "direction") -> Array:
    """Return a uint8 array of `count` directions, from one or from one for each board."""
    if is_scalar(direction):
        return np.full(count, as_move(direction, name), np.uint8)
    array, directions = _per_board(direction, name, count), np.empty(count, np.uint8)
    if not copy_directions(directions, array):
        at = int(np.flatnonzero((array < 0) | (array > 3))[0])
        raise InvalidValueError(f"{name}[{at}] must be from 0 to 3, not {array[at]}")
    return directions


def as_counters(values: Any, name: str, count: int) -> Array:
    """Return a uint64 array of `count` seeds or indexes, from one or one for each board."""
    if is_scalar(values):
        return np.full(count, as_uint64(values, name), np.uint64)
    if isinstance(values, list | tuple):
        values = as_boards(values, name)
    array = _per_board(values, name, count)
    if count and array.min() < 0:
        raise InvalidValueError(f"{name} must not be negative, but holds {array.min()}")
    return array.astype(np.uint64, copy=False)
