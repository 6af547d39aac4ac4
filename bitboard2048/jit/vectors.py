"""SIMD vectors for compiled code, for loops that LLVM would not vectorise by itself.

A `Vector` holds several numbers, its lanes. It takes `+ - *`, and `/` for floats or `& | ^ << >>`
for integers, with a vector of the same type or a number on the right. LLVM cuts it into as many
registers as the CPU needs. Nothing here reorders or fuses arithmetic, so every CPU rounds alike.

Compiled code calls each function without its first parameter, `typing`, which Numba supplies.
"""

import operator
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from bitboard2048.jit.intrinsics import CPU_FEATURES, intrinsic

_INDEX = ir.IntType(32)

# The size of a register. Code that keeps many wider vectors at once spills them to memory.
BYTES = 64 if "+avx512bw" in CPU_FEATURES else 32 if "+avx2" in CPU_FEATURES else 16


class Vector(types.Type):  # type: ignore[misc]
    """The Numba type of `lanes` numbers of one `dtype`."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype} x {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def _shuffled(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(lanes))(lanes))


def _as_vector(context: Any, builder: Any, value_type: Any, value: Any, wanted: Vector) -> Any:
    """Return a vector as it is, or a number in every lane of a `wanted` vector."""
    if isinstance(value_type, Vector):
        return value
    scalar = context.cast(builder, value, value_type, wanted.dtype)
    first = builder.insert_element(context.get_value_type(wanted)(ir.Undefined), scalar, _INDEX(0))
    return _shuffled(builder, first, [0] * wanted.lanes)


def _converted(context: Any, builder: Any, vector: Any, source: Vector, dtype: Any) -> Any:
    """Return a vector with lanes of `dtype`. Integers convert to any type, and floats to none."""
    target = context.get_value_type(Vector(dtype, source.lanes))
    if vector.type == target:
        return vector
    if isinstance(dtype, types.Float):
        return (builder.sitofp if source.dtype.signed else builder.uitofp)(vector, target)
    if dtype.bitwidth < source.dtype.bitwidth:
        return builder.trunc(vector, target)
    return (builder.sext if source.dtype.signed else builder.zext)(vector, target)


def _address(context: Any, builder: Any, array: Any, args: Any, lanes: int) -> Any:
    """Return a pointer to the vector at `args[0].flat[args[1]]`."""
    first = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
    return builder.bitcast(first, context.get_value_type(Vector(array.dtype, lanes)).as_pointer())


def _greater(builder: Any, dtype: Any, left: Any, right: Any) -> Any:
    if isinstance(dtype, types.Float):
        return builder.fcmp_ordered(">", left, right)
    return (builder.icmp_signed if dtype.signed else builder.icmp_unsigned)(">", left, right)


def lane_marker(count: int) -> Any:
    """Return a value whose type holds a count, for `lanes`. Code is compiled for each count."""
    return np.zeros(0, _marker_type(count))


@cache
def _marker_type(count: int) -> Any:
    return np.dtype([("lanes", np.uint8, count)])  # Numba knows a type by its address, so keep one


@intrinsic
def lanes(typing: Any, value: Any) -> Any:
    """Return, as a constant, how many lanes a vector has or a `lane_marker` stands for."""
    count = value.lanes if isinstance(value, Vector) else value.dtype.size
    return types.literal(count)(value), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def broadcast(typing: Any, value: Any, lanes: Any) -> Any:
    """Return a vector with a number in every lane. `lanes` must be a constant."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    result = Vector(types.unliteral(value), lanes.literal_value)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _as_vector(context, builder, value, args[0], result)

    return result(value, lanes), build


@intrinsic
def of(typing: Any, numbers: Any) -> Any:
    """Return the vector whose lanes are a tuple of numbers of one type."""
    result = Vector(numbers.dtype, len(numbers))

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(result)(ir.Undefined)
        for lane in range(result.lanes):
            number = builder.extract_value(args[0], lane)
            vector = builder.insert_element(vector, number, _INDEX(lane))
        return vector

    return result(numbers), build


@intrinsic
def load(typing: Any, array: Any, at: Any, lanes: Any) -> Any:
    """Return `array.flat[at : at + lanes]` of a contiguous array. `lanes` must be a constant."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args, lanes.literal_value), align=1)

    return Vector(array.dtype, lanes.literal_value)(array, types.int64, lanes), build


@intrinsic
def gather(typing: Any, array: Any, indexes: Any) -> Any:
    """Return `array[indexes]`, for a contiguous array and a vector of indexes."""
    result = Vector(array.dtype, indexes.lanes)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        gathered = context.get_value_type(result)(ir.Undefined)
        for lane in map(_INDEX, range(indexes.lanes)):
            entry = builder.load(builder.gep(data, [builder.extract_element(args[1], lane)]))
            gathered = builder.insert_element(gathered, entry, lane)
        return gathered

    return result(array, indexes), build


@intrinsic
def add_to(typing: Any, array: Any, at: Any, vector: Any) -> Any:
    """Add a vector of floats to `array.flat[at:]`, in place."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, args, vector.lanes)
        builder.store(builder.fadd(builder.load(address, align=1), args[2]), address, align=1)
        return context.get_dummy_value()

    return types.void(array, types.int64, vector), build


@intrinsic
def store(typing: Any, array: Any, at: Any, vector: Any) -> Any:
    """Write a vector to `array.flat[at:]`. Integers are converted to the array's type."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = _converted(context, builder, args[2], vector, array.dtype)
        builder.store(value, _address(context, builder, array, args, vector.lanes), align=1)
        return context.get_dummy_value()

    return types.void(array, types.int64, vector), build


@intrinsic
def convert(typing: Any, vector: Any, dtype: Any) -> Any:
    """Return a vector of integers as a vector of `dtype`, such as `numba.float32`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _converted(context, builder, args[0], vector, dtype.dtype)

    return Vector(dtype.dtype, vector.lanes)(vector, dtype), build


@intrinsic
def halves(typing: Any, vector: Any) -> Any:
    """Return two vectors: the low lanes and the high ones."""
    half, lanes = vector.lanes // 2, list(range(vector.lanes))

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = [_shuffled(builder, args[0], part) for part in (lanes[:half], lanes[half:])]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(Vector(vector.dtype, half), 2)(vector), build


@intrinsic
def joined(typing: Any, low: Any, high: Any) -> Any:
    """Return the vector whose `halves` are `low` and `high`."""
    lanes = ir.VectorType(_INDEX, 2 * low.lanes)(list(range(2 * low.lanes)))
    result = Vector(low.dtype, 2 * low.lanes)
    return result(low, high), lambda _, builder, __, args: builder.shuffle_vector(*args, lanes)


@intrinsic
def interleaved(typing: Any, first: Any, second: Any) -> Any:
    """Return two vectors of bytes, which alternate between the lanes of `first` and `second`.

    Each 16 lanes are treated apart, as the CPU does it: the first result has their low halves.
    """
    count = first.lanes
    low = [lane // 16 * 16 + lane % 16 // 2 + lane % 2 * count for lane in range(count)]
    orders = [ir.VectorType(_INDEX, count)([lane + half for lane in low]) for half in (0, 8)]

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = [builder.shuffle_vector(*args, order) for order in orders]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(first, 2)(first, second), build


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """Return the sum of the lanes, made by adding halves."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        add = builder.fadd if isinstance(vector.dtype, types.Float) else builder.add
        sums, lanes = args[0], list(range(vector.lanes))
        while half := len(lanes) // 2:
            low, high = (_shuffled(builder, sums, part) for part in (lanes[:half], lanes[half:]))
            sums, lanes = add(low, high), lanes[:half]
        return builder.extract_element(sums, _INDEX(0))

    return vector.dtype(vector), build


@intrinsic
def nonzero_lanes(typing: Any, vector: Any) -> Any:
    """Return a uint64 whose bit `i` is set if lane `i` of up to 64 integers is not 0."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.icmp_unsigned("!=", args[0], args[0].type(None))
        if sys.byteorder == "big":  # there a cast puts lane 0 in the highest bit
            flags = _shuffled(builder, flags, list(reversed(range(vector.lanes))))
        return builder.zext(builder.bitcast(flags, ir.IntType(vector.lanes)), ir.IntType(64))

    return types.uint64(vector), build


@intrinsic
def sqrt(typing: Any, vector: Any) -> Any:
    """Return the square root of each lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = f"llvm.sqrt.v{vector.lanes}f{vector.dtype.bitwidth}"
        function_type = ir.FunctionType(args[0].type, [args[0].type])
        return builder.call(builder.module.declare_intrinsic(name, fnty=function_type), args)

    return vector(vector), build


@intrinsic
def where_positive(typing: Any, test: Any, vector: Any, otherwise: Any) -> Any:
    """Return `vector` in the lanes where `test` is over 0, and `otherwise` in the rest."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        other = _as_vector(context, builder, otherwise, args[2], vector)
        chosen = _greater(builder, test.dtype, args[0], args[0].type(None))
        return builder.select(chosen, args[1], other)

    return vector(test, vector, otherwise), build


@intrinsic
def where_cells(typing: Any, cells: Any, vector: Any, otherwise: Any) -> Any:
    """Return `vector` in the lanes of some cells of a 4x4 board, and `otherwise` in the rest.

    There are 16 lanes. `cells` has the lowest bit of each chosen cell, as `empty_mask` does.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        halves = ir.VectorType(_INDEX, 2)(ir.Undefined)
        for half in range(2):
            bits = builder.trunc(builder.lshr(args[0], args[0].type(32 * half)), _INDEX)
            halves = builder.insert_element(halves, bits, _INDEX(half))
        own_half = _shuffled(builder, halves, [cell // 8 for cell in range(16)])
        own_bit = builder.and_(own_half, own_half.type([1 << 4 * (c % 8) for c in range(16)]))
        chosen = builder.icmp_unsigned("!=", own_bit, own_bit.type(None))
        other = _as_vector(context, builder, otherwise, args[2], vector)
        return builder.select(chosen, args[1], other)

    return vector(types.uint64, vector, otherwise), build


def _lanewise(instruction: Callable[[Any, Any, Any, Any], Any]) -> Callable[..., Any]:
    """Return a function of two vectors, or a vector and a number, that works lane by lane."""

    def apply(typing: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            other = _as_vector(context, builder, right, args[1], left)
            return instruction(builder, left.dtype, args[0], other)

        return left(left, right), build

    return intrinsic(apply)


@_lanewise
def maximum(builder: Any, dtype: Any, left: Any, right: Any) -> Any:
    """`maximum(left, right)` returns the larger in each lane."""
    return builder.select(_greater(builder, dtype, left, right), left, right)


@_lanewise
def minimum(builder: Any, dtype: Any, left: Any, right: Any) -> Any:
    """`minimum(left, right)` returns the smaller in each lane."""
    return builder.select(_greater(builder, dtype, right, left), left, right)


@_lanewise
def equal(builder: Any, dtype: Any, left: Any, right: Any) -> Any:
    """`equal(left, right)` returns all ones in the lanes where integers are equal, and else 0."""
    return builder.sext(builder.icmp_unsigned("==", left, right), left.type)


def _define(function: Any, for_integers: str, for_floats: str = "") -> None:
    """Make an operator work on vectors, by the LLVM instructions of these names."""

    def result_type(left: Any, right: Any) -> Any:
        return left if isinstance(left, Vector) else None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = signature.args
        name = for_floats if isinstance(left.dtype, types.Float) else for_integers
        return getattr(builder, name)(args[0], _as_vector(context, builder, right, args[1], left))

    type_callable(function)(lambda context: result_type)
    lower_builtin(function, Vector, types.Any)(build)


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.truediv, "", "fdiv")
_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
_define(operator.lshift, "shl")
_define(operator.rshift, "lshr")
