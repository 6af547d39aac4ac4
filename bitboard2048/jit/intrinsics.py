"""The few machine operations that Numba does not offer, written in LLVM.

Compiled code calls each without its first parameter, `typing` or `builder`, which Numba supplies.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from llvmlite import binding, ir
from numba import int64, types, uint64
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
        return context.cast(builder, args[0], getattr(value, "dtype", value), uint64)

    return uint64(value), build


def _llvm(signature: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make an intrinsic with a fixed signature from a function that writes its LLVM code."""

    def decorate(write: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(write)
        def define(*_: Any) -> Any:
            return signature, lambda context, builder, _, args: write(builder, *args)

        return intrinsic(define)

    return decorate


@_llvm(int64(uint64))
def popcount(builder: Any, value: Any) -> Any:
    """Return how many bits are set."""
    return builder.ctpop(value)


@_llvm(int64(uint64))
def highest_bit(builder: Any, value: Any) -> Any:
    """Return the place of the highest set bit of a value that is not 0."""
    return builder.xor(builder.ctlz(value, cgutils.true_bit), value.type(63))


@_llvm(int64(uint64))
def lowest_bit(builder: Any, value: Any) -> Any:
    """Return the place of the lowest set bit of a value that is not 0."""
    return builder.cttz(value, cgutils.true_bit)


@_llvm(uint64(types.boolean, uint64, uint64))
def select(builder: Any, test: Any, chosen: Any, otherwise: Any) -> Any:
    """Return `chosen if test else otherwise`, with no branch for the CPU to mispredict."""
    choice = builder.select(test, chosen, otherwise)
    choice.set_metadata("unpredictable", builder.module.add_metadata([]))
    return choice


@_llvm(uint64(uint64, uint64))
def deposit(builder: Any, bits: Any, mask: Any) -> Any:
    """Spread the low `bits` over the set places of `mask`. Call it only `if HAS_FAST_BMI2`."""
    return _call_bmi2(builder, "llvm.x86.bmi.pdep.64", bits, mask)


@_llvm(uint64(uint64, uint64))
def extract(builder: Any, bits: Any, mask: Any) -> Any:
    """Gather the `bits` at the set places of `mask`. Call it only `if HAS_FAST_BMI2`."""
    return _call_bmi2(builder, "llvm.x86.bmi.pext.64", bits, mask)


def _call_bmi2(builder: Any, name: str, bits: Any, mask: Any) -> Any:
    if not HAS_FAST_BMI2:
        return bits.type(ir.Undefined)
    function_type = ir.FunctionType(bits.type, [bits.type, mask.type])
    return builder.call(builder.module.declare_intrinsic(name, fnty=function_type), [bits, mask])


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

        return types.void(array, uint64), build

    return intrinsic(start)


prefetch = _prefetching(3)
prefetch_many = _prefetching(1)  # into an outer cache, which can wait for more lines at once


@_llvm(types.void())
def use_widest_vectors(builder: Any) -> None:
    """Let the calling function's loops use all of AVX-512. On Intel's CPUs, LLVM stops at half.

    A helper must ask for itself. It is then optimised before it is merged into its caller too,
    without which LLVM leaves most of its loops scalar.
    """
    # llvmlite's own `add` takes only the attributes that have no value.
    set.add(builder.function.attributes, WIDEST_VECTORS)


@_llvm(types.void(types.uintp, types.uintp))
def call_address(builder: Any, address: Any, argument: Any) -> None:
    """Call the C function at `address`, which takes one pointer and returns nothing."""
    function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
    function = builder.inttoptr(address, function_type.as_pointer())
    builder.call(function, [builder.inttoptr(argument, cgutils.voidptr_t)])


@_llvm(types.voidptr(types.uintp))
def as_pointer(builder: Any, address: Any) -> Any:
    """Return an integer address as a pointer, for `numba.carray`."""
    return builder.inttoptr(address, cgutils.voidptr_t)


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
        layout = {"shape": [args[0]], "strides": [size], "itemsize": size}
        context.populate_array(array, data=data, meminfo=None, **layout)
        return array._getvalue()

    return array_type(types.intp, dtype), build


def _row_table(name: str) -> Callable[..., Any]:
    """Return a function that reads the row table `name` at the low 16 bits of a uint64.

    The table is linked by name. As a global array it would be copied into every function that uses
    it. Users' cached code holds these names, so a table's name and layout can never change.
    """
    table, symbol = getattr(tables, name), f"bitboard2048_{name}"
    binding.add_symbol(symbol, table.buffer_info()[0])

    @_llvm(uint64(uint64))
    def lookup(builder: Any, row: Any) -> Any:
        entries = builder.module.globals.get(symbol)
        if entries is None:
            table_type = ir.ArrayType(ir.IntType(8 * table.itemsize), len(table))
            entries = ir.GlobalVariable(builder.module, table_type, symbol)
            entries.global_constant = True
        index = builder.and_(row, row.type(0xFFFF))
        entry = builder.load(builder.gep(entries, [index.type(0), index], inbounds=True))
        return builder.zext(entry, index.type)

    return lookup


row_left, row_right, column_up, column_down, row_gain, row_legal = map(
    _row_table, ("LEFT", "RIGHT", "UP", "DOWN", "GAIN", "LEGAL")
)
