"""A user's function as an evaluator.

The search calls it through a pointer, once for each batch of leaves. So one compiled search, which
is cached, serves every function. Only a short loop around an `@njit` one is compiled for it.
"""

import ctypes
import math
from collections.abc import Callable, Generator
from functools import lru_cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import int64, uint64
from numba.core.errors import NumbaError
from numba.extending import is_jitted, register_jitable

from bitboard2048._util.checks import describe_exception, shown
from bitboard2048.core.board import Board, from_cells, one_line
from bitboard2048.core.nibbles import Bits
from bitboard2048.core.rules import PACKED_SHAPE
from bitboard2048.errors import AgentError, InvalidTypeError
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.jit.intrinsics import as_pointer, call_address
from bitboard2048.search.evaluator import EstimateError, Evaluator, Terms
from bitboard2048.tables import CAP

_MAX_LEAVES = 128  # four moves after either tile in any cell
_LARGEST = 1e300  # leaves room to add values up
_BATCH = np.dtype(
    [
        ("count", np.int64),
        ("done", np.int64),  # short of `count` if the function failed on that board
        ("params", np.uintp),  # their address
        ("boards", np.uint64, _MAX_LEAVES),
        ("values", np.float64, _MAX_LEAVES),
        ("cells", np.uint8, 16),  # a board that could not be packed
    ],
    align=True,
)
_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


@helper
def _call(estimator: Any, count: Word, values: Array) -> None:
    batch = estimator.batch[0]
    batch["count"], batch["done"] = count, 0
    call_address(estimator.address, estimator.batch.ctypes.data)
    if batch["done"] < int64(count):
        raise EstimateError
    for at in range(count):
        values[at] = batch["values"][at]


class FunctionOnPacked(NamedTuple):
    address: int
    batch: Array

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        for at in range(count):
            self.batch[0]["boards"][at] = boards[at]
        _call(self, count, values)


class FunctionOnCells(NamedTuple):
    """For boards that might outgrow 64 bits within the search. Most never do."""

    address: int
    batch: Array

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        batch = self.batch[0]
        for at in range(count):
            bits, largest = uint64(0), 0
            for cell in range(16):
                tile = batch["cells"][cell] = boards[at, cell]
                bits, largest = bits | uint64(tile) << 4 * cell, max(largest, tile)
            if largest > CAP:
                raise EstimateError
            batch["boards"][at] = bits
        _call(self, count, values)


class UserFunction(Evaluator):
    dtype = np.float64  # hand-written heuristics often span more digits than float32 has
    is_cheap = True

    def __init__(self, function: Callable[..., float], terms: Terms, params: Array | None) -> None:
        self._function, self.terms, self._params = (
            function,
            terms,
            () if params is None else (params,),
        )
        kind = None if params is None else (params.dtype, params.shape)
        self._compiled = _compiled_loop(function, kind) if is_jitted(function) else None
        self._callbacks: dict[int, Any] = {}  # by address, to keep them alive
        self._failures: dict[int, BaseException] = {}  # by the address of the batch

    def for_packed(self) -> FunctionOnPacked:
        return FunctionOnPacked(*self._new_estimator())

    def for_cells(self) -> FunctionOnCells:
        return FunctionOnCells(*self._new_estimator())

    def _new_estimator(self) -> tuple[int, Array]:
        batch = np.zeros(1, _BATCH)
        batch["params"] = self._params[0].ctypes.data if self._params else 0
        if self._compiled:
            return self._compiled.address, batch
        # A callback cannot raise, and Ctrl-C could strike a function before its `try` had begun.
        # A generator is resumed inside its own.
        server = self._serve(batch)
        next(server)
        callback = _CALLBACK(server.send)
        address = ctypes.cast(callback, ctypes.c_void_p).value or 0
        self._callbacks[address] = callback
        return address, batch

    def _serve(self, batches: Array) -> Generator[None, object, None]:
        batch = batches[0]
        boards, values = batch["boards"], batch["values"]
        while True:
            try:
                while True:
                    yield
                    found = [self._value(Bits(bits)) for bits in boards[: batch["count"]].tolist()]
                    values[: len(found)], batch["done"] = found, len(found)
            except GeneratorExit:
                raise
            except BaseException as error:
                self._failures[batches.ctypes.data], batch["done"] = error, -1

    def _value(self, bits: Bits) -> float:
        """The function's value, or an error that names the board."""
        try:
            value: Any = self._function(bits, *self._params)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            raise _failure(f"raised {describe_exception(error)}", bits) from error
        try:
            number = math.nan if isinstance(value, str | bytes) else float(value)
        except (TypeError, ValueError):
            number = math.nan
        except OverflowError:
            number = 2 * _LARGEST
        if abs(number) <= _LARGEST:
            return number
        fault = (
            f"past the limit of {_LARGEST:g}" if math.isfinite(number) else "not a finite number"
        )
        raise _failure(f"returned {shown(value)}, {fault},", bits)

    def explain(self, estimator: Any) -> BaseException:
        batch = estimator.batch[0].copy()
        estimator.batch["cells"] = 0
        if failure := self._failures.pop(estimator.batch.ctypes.data, None):
            return failure
        if batch["cells"].max() > CAP:
            board = from_cells(tuple(batch["cells"].tolist()), PACKED_SHAPE)
            return AgentError(
                f"the evaluation takes packed boards, which cannot hold {one_line(board)}: "
                "give the agent a shrink, such as 16384"
            )
        bits = Bits(batch["boards"][batch["done"]])
        try:
            self._value(bits)  # compiled code cannot tell what it caught, so ask again
        except AgentError as error:
            return error
        return _failure("raised, or returned no finite number,", bits)


def _failure(what: str, bits: int) -> AgentError:
    return AgentError(f"the evaluation {what} on {one_line(Board.from_bits(bits))}")


@lru_cache(maxsize=32)
def _compiled_loop(function: Any, params: tuple[Any, tuple[int, ...]] | None) -> Any:
    """`params` is their dtype and shape. Their numbers are read as it runs."""
    dtype, shape = params or (None, ())

    def with_params(bits: Word, address: Word) -> Any:
        return function(bits, numba.carray(as_pointer(address), shape, dtype))

    call = register_jitable(with_params if params else lambda bits, address: function(bits))

    def loop(address: Any) -> None:
        batch = numba.carray(address, 1, _BATCH)[0]
        for at in range(batch["count"]):
            try:
                value = float(call(batch["boards"][at], batch["params"]))
            except Exception:
                value = math.nan
            if not abs(value) <= _LARGEST:
                return
            batch["values"][at], batch["done"] = value, at + 1

    try:
        return numba.cfunc(numba.void(numba.types.voidptr))(loop)
    except NumbaError as error:
        given = "uint64 and params" if params else "uint64"
        raise InvalidTypeError(
            f"evaluate must compile as a function from {given} to a number. Numba says:\n{error}"
        ) from None
