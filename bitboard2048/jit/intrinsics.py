"""The few machine operations that Numba does not offer, written in LLVM.

Compiled code calls each without its first parameter, `typing`, which Numba supplies.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.registry import cpu_target
from numba.extending import intrinsic as _intrinsic

from bitboard2048 import tables

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = _intrinsic(prefer_literal=True)

WIDEST_VECTORS = '"prefer-vector-width"="512"'  # an attribute of an LLVM function

_, _CPU, _features = cpu_target.target_context.codegen().magic_tuple()
CPU_FEATURES = frozenset(_features.split(","))  # of the CPU that Numba compiles for, as in "+avx2"
HAS_FAST_BMI2 = "+bmi2" in CPU_FEATURES and _CPU not in ("bdver4", "znver1", "znver2")


@intrinsic
def word(typing: Any, value: Any) -> Any:
    """Return any integer as uint64. A float is refused: it has already lost the low cells."""
    if not isinstance(value, types.Integer | types.IntEnumMember):
        raise TypingError(
            f"bitboard2048.jit needs an integer, not {value}; "
            "keep boards as uint64, since mixing uint64 with a signed integer can give a float"
        )

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.cast(builder, args[0], getattr(value, "dtype", value), types.uint64)

    return types.uint64(value), build


@intrinsic
def popcount(typing: Any, value: Any) -> Any:
    """Return how many bits of a uint64 are set."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.uint64), build


@intrinsic
def highest_bit(typing: Any, value: Any) -> Any:
    """Return the place of the highest set bit of a uint64, which must not be 0."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.xor(builder.ctlz(args[0], cgutils.true_bit), args[0].type(63))

    return types.int64(types.uint64), build


@intrinsic
def lowest_bit(typing: Any, value: Any) -> Any:
    """Return the place of the lowest set bit of a uint64, which must not be 0."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.int64(types.uint64), build


@intrinsic
def either(typing: Any, test: Any, chosen: Any, otherwise: Any) -> Any:
    """Return `chosen if test else otherwise` for uint64s, with no branch to mispredict."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        choice = builder.select(*args)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return types.uint64(types.boolean, types.uint64, types.uint64), build


def _bmi2(instruction: str) -> Callable[..., Any]:
    def apply(typing: Any, bits: Any, mask: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            if not HAS_FAST_BMI2:
                return args[0].type(ir.Undefined)
            function_type = ir.FunctionType(args[0].type, [args[0].type] * 2)
            name = f"llvm.x86.bmi.{instruction}.64"
            return builder.call(builder.module.declare_intrinsic(name, fnty=function_type), args)

        return types.uint64(types.uint64, types.uint64), build

    return intrinsic(apply)


# Call these only under `if HAS_FAST_BMI2`.
deposit = _bmi2("pdep")  # (bits, mask): spreads the low bits over the places that are set in mask
extract = _bmi2("pext")  # (bits, mask): gathers them back


def _prefetching(locality: int) -> Callable[..., Any]:
    """Return a function `(array, index)` that starts to load that item into the CPU's cache."""

    def start(typing: Any, array: Any, index: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            data = context.make_array(array)(context, builder, args[0]).data
            address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
            hint_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] + [cgutils.int32_t] * 3)
            hint = cgutils.get_or_insert_function(builder.module, hint_type, "llvm.prefetch.p0")
            is_write, is_data = 0, 1
            builder.call(hint, [address, *map(cgutils.int32_t, (is_write, locality, is_data))])
            return context.get_dummy_value()

        return types.void(array, types.uint64), build

    return intrinsic(start)


prefetch = _prefetching(3)
prefetch_many = _prefetching(1)  # into an outer cache, which can wait for more lines at once


@intrinsic
def use_widest_vectors(typing: Any) -> Any:
    """Let the calling function's loops use all of AVX-512. On Intel's CPUs, LLVM stops at half.

    A helper must ask for itself. It is then optimised before it is merged into its caller too,
    without which LLVM leaves most of its loops scalar.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # llvmlite's own `add` takes only the attributes that have no value.
        set.add(builder.function.attributes, WIDEST_VECTORS)
        return context.get_dummy_value()

    return types.void(), build


@intrinsic
def call_address(typing: Any, address: Any, argument: Any) -> Any:
    """Call the C function at `address`, which takes one pointer and returns nothing."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
        function = builder.inttoptr(args[0], function_type.as_pointer())
        builder.call(function, [builder.inttoptr(args[1], cgutils.voidptr_t)])
        return context.get_dummy_value()

    return types.void(types.uintp, types.uintp), build


@intrinsic
def as_pointer(typing: Any, address: Any) -> Any:
    """Return an integer address as a pointer, for `numba.carray`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], cgutils.voidptr_t)

    return types.voidptr(types.uintp), build


@intrinsic
def on_stack(typing: Any, count: Any, dtype: Any) -> Any:
    """Return an unfilled array that lasts until the caller returns. Never call it in a loop."""
    array_type = types.Array(dtype.dtype, 1, "C")

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        item = context.get_data_type(array_type.dtype)
        data = builder.alloca(item, args[0])
        data.align = 64
        size = args[0].type(context.get_abi_sizeof(item))
        array = context.make_array(array_type)(context, builder)
        context.populate_array(array, data, [args[0]], [size], size, meminfo=None)
        return array._getvalue()

    return array_type(types.intp, dtype), build


def _row_table(name: str) -> Callable[..., Any]:
    """Return a function that reads the row table `name` at the low 16 bits of a uint64.

    The table is linked by name. As a global array it would be copied into every function that uses
    it. Users' cached code holds these names, so a table's name and layout can never change.
    """
    table, symbol = getattr(tables, name), f"bitboard2048_{name}"
    binding.add_symbol(symbol, table.buffer_info()[0])

    def lookup(typing: Any, row: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            entries = builder.module.globals.get(symbol)
            if entries is None:
                table_type = ir.ArrayType(ir.IntType(8 * table.itemsize), len(table))
                entries = ir.GlobalVariable(builder.module, table_type, symbol)
                entries.global_constant = True
            index = builder.and_(args[0], args[0].type(0xFFFF))
            entry = builder.load(builder.gep(entries, [index.type(0), index], inbounds=True))
            return builder.zext(entry, index.type)

        return types.uint64(types.uint64), build

    return intrinsic(lookup)


row_left, row_right, column_up, column_down, row_gain, row_legal = map(
    _row_table, ("LEFT", "RIGHT", "UP", "DOWN", "GAIN", "LEGAL")
)
