"""A user's function as an evaluator: the option `evaluate` of `ExpectimaxAgent`.

The search describes a batch of leaves in a `_BATCH` record, and calls a C function pointer to value
them. So one compiled and cached search serves every user's function. For an `@njit` function the
pointer is to a short compiled loop, and for any other it is a ctypes callback.
"""

import ctypes
import math
from collections.abc import Generator
from functools import lru_cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import int64, uint64
from numba.core.errors import NumbaError
from numba.extending import is_jitted, register_jitable

from bitboard2048.core.board import from_cells, one_line
from bitboard2048.core.nibbles import Bits
from bitboard2048.core.rules import PACKED_SHAPE
from bitboard2048.errors import AgentError, InvalidTypeError
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.jit.intrinsics import as_pointer, call_address
from bitboard2048.search.evaluator import EstimateError, Evaluator, Terms
from bitboard2048.search.user_errors import MAX_VALUE, UserEvaluation
from bitboard2048.tables import CAP

_MAX_LEAVES = 128  # four moves after either tile in any cell
_BATCH = np.dtype(
    [
        ("count", np.int64),
        ("done", np.int64),  # short of `count` if the function failed on that board
        ("params", np.uintp),  # the address of the user's array
        ("boards", np.uintp),  # the address of the packed boards
        ("values", np.uintp),  # the address at which to write their values
        ("packed", np.uint64, _MAX_LEAVES),  # room for boards that came as exponents
        ("cells", np.uint8, 16),  # a board that could not be packed
    ],
    align=True,
)
_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_Boards, _Values = ctypes.c_uint64 * _MAX_LEAVES, ctypes.c_double * _MAX_LEAVES


@helper
def _call_function(estimator: Any, boards: Array, count: Word, values: Array) -> None:
    """Have the function value packed boards where they lie."""
    batch = estimator.batch[0]
    batch["count"], batch["done"] = count, 0
    batch["boards"], batch["values"] = boards.ctypes.data, values.ctypes.data
    call_address(estimator.address, estimator.batch.ctypes.data)
    if batch["done"] < int64(count):
        raise EstimateError


class FunctionOnPacked(NamedTuple):
    """The estimator of packed boards."""

    address: int
    batch: Array

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        _call_function(self, boards, count, values)


class FunctionOnCells(NamedTuple):
    """The estimator for a search whose boards might outgrow 64 bits. It fails if one does."""

    address: int
    batch: Array

    def estimate(self, boards: Array, count: Word, values: Array) -> None:
        batch = self.batch[0]
        for index in range(count):
            bits, largest = uint64(0), 0
            for cell in range(16):
                tile = batch["cells"][cell] = boards[index, cell]
                bits, largest = bits | uint64(tile) << 4 * cell, max(largest, tile)
            if largest > CAP:
                raise EstimateError
            batch["packed"][index] = bits
        _call_function(self, batch["packed"][:], count, values)


class UserFunction(Evaluator):
    """Values afterstates by `function(bits)`, or with `params` by `function(bits, params)`."""

    dtype = np.float64  # hand-written heuristics often span more digits than float32 has
    is_cheap = True

    def __init__(self, evaluation: UserEvaluation, terms: Terms) -> None:
        self._evaluation, self.terms = evaluation, terms
        self._compiled = _compile(evaluation) if is_jitted(evaluation.function) else None
        self._callbacks: dict[int, Any] = {}  # by address, to keep them alive
        self._failures: dict[int, BaseException] = {}  # by the address of the batch

    def for_packed(self) -> FunctionOnPacked:
        return FunctionOnPacked(*self._new_estimator())

    def for_cells(self) -> FunctionOnCells:
        return FunctionOnCells(*self._new_estimator())

    def _new_estimator(self) -> tuple[int, Array]:
        """Return the address of a function that values a batch, and a new batch for it."""
        batch = np.zeros(1, _BATCH)
        for params in self._evaluation.params:
            batch["params"] = params.ctypes.data
        if self._compiled:
            return self._compiled.address, batch
        # A callback must not raise, but Ctrl-C could strike a plain function before its `try` had
        # begun. A generator is already inside its `try` when it is resumed.
        generator = self._answer_batches(batch)
        next(generator)
        callback = _CALLBACK(generator.send)
        address = ctypes.cast(callback, ctypes.c_void_p).value or 0
        self._callbacks[address] = callback
        return address, batch

    def _answer_batches(self, batches: Array) -> Generator[None, object, None]:
        """Value the batch's boards each time this is resumed. Keep any error for `explain`."""
        batch, head = batches[0], batches[["count", "boards", "values"]]
        while True:
            try:
                while True:
                    yield
                    count, boards, values = head.item()
                    leaves = _Boards.from_address(boards)[:count]
                    results: list[Any] = [self._evaluation.value_of(Bits(bits)) for bits in leaves]
                    _Values.from_address(values)[:count], batch["done"] = results, count
            except GeneratorExit:
                raise
            except BaseException as error:
                self._failures[batches.ctypes.data], batch["done"] = error, -1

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
        bits = Bits(_Boards.from_address(int(batch["boards"]))[batch["done"]])
        try:
            self._evaluation.value_of(bits)  # compiled code cannot tell what it caught
        except AgentError as error:
            return error
        return self._evaluation.failure("raised, or returned no finite number,", bits)


def _compile(evaluation: UserEvaluation) -> Any:
    """Return `_compiled_loop` of an `@njit` function, or say why there is none."""
    params_type = next(((params.dtype, params.shape) for params in evaluation.params), None)
    try:
        return _compiled_loop(evaluation.function, params_type)
    except NumbaError as error:
        arguments = "uint64 and params" if params_type else "uint64"
        raise InvalidTypeError(
            f"evaluate must compile as a function from {arguments} to a number. "
            f"{evaluation.advice()}. Numba says:\n{error}"
        ) from None


@lru_cache(maxsize=32)
def _compiled_loop(function: Any, params: tuple[Any, tuple[int, ...]] | None) -> Any:
    """Return a C function that values a batch by an `@njit` function.

    `params` is the dtype and the shape of the user's array. Its numbers are read at each call.
    """
    dtype, shape = params or (None, ())

    def with_params(bits: Word, address: Word) -> Any:
        return function(bits, numba.carray(as_pointer(address), shape, dtype))

    call = register_jitable(with_params if params else lambda bits, address: function(bits))

    def loop(address: Any) -> None:
        batch = numba.carray(address, 1, _BATCH)[0]
        count, params_address = batch["count"], batch["params"]
        boards = numba.carray(as_pointer(batch["boards"]), _MAX_LEAVES, np.uint64)
        values = numba.carray(as_pointer(batch["values"]), _MAX_LEAVES, np.float64)
        for index in range(count):
            try:
                value = float(call(boards[index], params_address))
            except Exception:
                value = math.nan
            if not abs(value) <= MAX_VALUE:
                count = index
                break
            values[index] = value
        batch["done"] = count

    return numba.cfunc(numba.void(numba.types.voidptr))(loop)
