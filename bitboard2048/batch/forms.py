"""Reads a user's array of boards, packed or as exponents, into the shape that kernels take."""

from typing import Any

import numpy as np

import bitboard2048  # which loads `Board` only if it is needed: most arrays never meet one
from bitboard2048._util.checks import as_uint64
from bitboard2048.batch import kernels
from bitboard2048.core.tiles import MAX_SIDE
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.jit.compiler import Array
from bitboard2048.jit.grids import FULL, Size
from bitboard2048.tables import CAP

MAX_EXPONENT = 254  # so that a merged tile fits a byte

_PACKED = np.dtype(np.uint64)
_CONVERT = "from 4x4 tiles with batch.pack, or from Boards with batch.unpack(..., exponents=True)"


class Boards:
    """Checked boards in one form, along one axis. `shape` is the leading shape that they had."""

    __slots__ = ("flat", "is_packed", "name", "shape")

    def __init__(self, flat: Array, shape: tuple[int, ...], name: str) -> None:
        self.flat = flat  # (n,) uint64, or (n, rows, cols) uint8
        self.shape, self.is_packed, self.name = shape, flat.ndim == 1, name

    @property
    def size(self) -> Size:
        """The grid's rows and columns."""
        return FULL if self.is_packed else (self.flat.shape[1], self.flat.shape[2])

    def shaped(self, results: Array) -> Array:
        """Return an array that has an entry for each board, with the boards' leading shape."""
        return results if len(self.shape) == 1 else results.reshape(self.shape + results.shape[1:])

    def exponents(self) -> Array:
        """Return the boards as `(n, rows, cols)` exponents. It may be the user's own array."""
        if not self.is_packed:
            return self.flat
        cells = np.empty(16 * len(self.flat), np.uint8)
        kernels.unpack(cells, self.flat.astype("<u8", copy=False).view(np.uint8))
        return cells.reshape(-1, 4, 4)

    def packed(self) -> Array:
        """Return the boards as `(n,)` packed ones, or raise. It may be the user's own array."""
        if self.is_packed:
            return self.flat
        if self.size != FULL:
            raise InvalidValueError("{} must be 4x4, not {}x{}".format(self.name, *self.size))
        if (largest := int(self.flat.max(initial=0))) > CAP:
            raise InvalidValueError(
                f"{self.name} has the exponent {largest}, and a packed board holds them up to 15, "
                "which is 32768 (a uint8 array holds exponents, not face values)"
            )
        out = np.empty(len(self.flat), np.uint64)
        kernels.pack(out, contiguous(self.flat.reshape(-1).view("<u8")))
        return out


def contiguous(array: Array) -> Array:
    """Return the array as kernels read it fastest: contiguous, aligned, in native byte order."""
    flags = array.flags
    if type(array) is np.ndarray and flags.c_contiguous and flags.aligned and array.dtype.isnative:
        return array
    return np.array(array, array.dtype.newbyteorder("="), order="C")


def read_boards(boards: Any, name: str = "bits") -> Boards:
    """Check an array of boards in either form, or a list of packed integers or of such arrays."""
    if type(boards) is np.ndarray and boards.dtype is _PACKED and boards.ndim == 1:
        return Boards(contiguous(boards), boards.shape, name)  # the commonest case, in few steps
    array = boards if isinstance(boards, np.ndarray) else _as_array(boards, name)
    if array.dtype.kind == "u" and array.itemsize == 8:
        return Boards(contiguous(array).reshape(-1), array.shape, name)
    if array.dtype != np.uint8:
        raise InvalidTypeError(
            f"{name} must be exponents as uint8, or packed boards as uint64, not {array.dtype}: "
            f"make the array with that dtype, or {_CONVERT}"
        )
    if array.ndim < 2 or not all(1 <= side <= MAX_SIDE for side in array.shape[-2:]):
        raise InvalidValueError(
            f"{name} holds exponents, so it must have shape (..., rows, cols) with sides of 1 to "
            f"{MAX_SIDE}, not {array.shape}"
        )
    flat = contiguous(array).reshape(-1, *array.shape[-2:])
    if flat.max(initial=0) > MAX_EXPONENT:
        raise InvalidValueError(f"{name} must hold exponents up to {MAX_EXPONENT}, not 255")
    return Boards(flat, array.shape[:-2], name)


def _as_array(boards: Any, name: str) -> Array:
    if hasattr(boards, "dtype"):  # a NumPy scalar, or another library's array
        return np.asarray(boards)
    is_list = isinstance(boards, list | tuple)
    if not is_list or (boards and isinstance(boards[0], list | tuple | bitboard2048.Board)):
        kind = f"a list of {type(boards[0]).__name__}s" if is_list else type(boards).__name__
        raise InvalidTypeError(
            f"{name} must be a NumPy array of packed boards (uint64) or exponents (uint8), not "
            f"{kind}: make one {_CONVERT}"
        )
    if not (boards and getattr(boards[0], "ndim", 0)):
        return np.array([as_uint64(board, f"each of {name}") for board in boards], np.uint64)
    arrays = [np.asarray(board) for board in boards]
    if len({(array.shape, array.dtype) for array in arrays}) > 1:
        raise InvalidValueError(f"the arrays in {name} must all have one shape and one dtype")
    return np.array(arrays)
