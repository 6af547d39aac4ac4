"""Checks and converts users' arrays. A kernel checks nothing, so everything passes here first."""

from math import prod
from typing import Any

import numpy as np

from bitboard2048._util.checks import as_int, as_uint64, short_repr
from bitboard2048.batch.forms import contiguous
from bitboard2048.batch.kernels import copy_directions
from bitboard2048.core.moves import as_move
from bitboard2048.core.tiles import MAX_SIDE
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.jit.compiler import Array
from bitboard2048.jit.grids import Size

Shape = tuple[int, ...]


def as_size(size: Any) -> Size:
    """Return a grid's size, which must be a pair of rows and columns."""
    if not isinstance(size, list | tuple) or len(size) != 2:
        raise InvalidTypeError(f"size must be (rows, cols), not {short_repr(size)}")
    return as_int(size[0], "rows", 1, MAX_SIDE), as_int(size[1], "cols", 1, MAX_SIDE)


def is_scalar(value: Any) -> bool:
    """Return whether a value is one number, and not a list, tuple or array of them."""
    return not isinstance(value, list | tuple) and not getattr(value, "ndim", 0)


def common_shape(**arguments: Any) -> Shape:
    """Return the shape that some arguments broadcast to. Single values give `(1,)`."""
    shapes = [as_array(v, name).shape for name, v in arguments.items() if not is_scalar(v)]
    try:
        return shapes[0] if len(shapes) == 1 else np.broadcast_shapes((1,), *shapes)
    except ValueError:
        names, given = " and ".join(arguments), " and ".join(map(str, shapes))
        raise InvalidValueError(f"{names} must have one shape, not {given}") from None


def as_array(values: Any, name: str) -> Array:
    """Return `np.asarray(values)`, or raise an error that names the argument."""
    try:
        return np.asarray(values)
    except ValueError:
        raise InvalidValueError(f"{name} must be an array, not ragged rows") from None


def _per_board(array: Array, name: str, shape: Shape) -> Array:
    """Return integers, broadcast to the boards' leading `shape`, along one axis."""
    if array.dtype.kind not in "iu":
        if array.size:
            raise InvalidTypeError(f"{name} must have an integer dtype, not {array.dtype}")
        array = array.astype(np.uint8)  # NumPy takes [] for floats
    if array.shape != shape:
        try:
            array = np.broadcast_to(array, shape).copy()
        except ValueError:
            raise InvalidValueError(f"{name} must have shape {shape}, not {array.shape}") from None
    return contiguous(array) if array.ndim == 1 else contiguous(array).reshape(-1)


def as_directions(direction: Any, shape: Shape, name: str = "direction") -> Array:
    """Return a flat uint8 array of directions, from one or from one for each board."""
    if is_scalar(direction):
        move = direction.item() if isinstance(direction, np.ndarray) else direction
        return np.full(prod(shape), as_move(move, name), np.uint8)
    array = as_array(direction, name)
    if array.dtype.kind in "UO":  # some are names
        moves = [as_move(move, f"each of {name}") for move in np.array(direction, object).flat]
        array = np.array(moves, np.uint8).reshape(array.shape)
    array = _per_board(array, name, shape)
    directions = np.empty(len(array), np.uint8)
    if not copy_directions(directions, array):
        at = np.flatnonzero((array < 0) | (array > 3))[0]
        place = list(map(int, np.unravel_index(at, shape)))
        raise InvalidValueError(f"{name}{place} must be from 0 to 3, not {array[at]}")
    return directions


def as_counters(values: Any, name: str, shape: Shape) -> Array:
    """Return a flat uint64 array of seeds or indexes, from one or one for each board."""
    if is_scalar(values):
        return np.full(prod(shape), as_uint64(values, name), np.uint64)
    array = as_array(values, name)
    if isinstance(values, list | tuple):  # NumPy may have rounded large integers to floats
        exact = [as_uint64(value, f"each of {name}") for value in np.array(values, object).flat]
        array = np.array(exact, np.uint64).reshape(array.shape)
    array = _per_board(array, name, shape)
    if len(array) and array.min() < 0:
        raise InvalidValueError(f"{name} must not be negative, but holds {array.min()}")
    return array.astype(np.uint64, copy=False)
