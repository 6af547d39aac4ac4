"""Calling compiled code by its address, so that caller and callee are compiled apart.

Numba compiles a function anew for each type that it is given, with all that it calls. A closure
hides the type of the callee's first argument, so one caller serves them all.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from bitboard2048.jit.intrinsics import intrinsic


@intrinsic
def close_over(typing: Any, function: Any, first: Any, room: Any, others: Any) -> Any:
    """Keep `first` in the bytes of `room`, and return an address for `call_closure`.

    `function` returns nothing. `others` is a tuple with the types of its other arguments.
    The arrays in `first` must be kept alive from Python.
    """
    called, taken = typing.resolve_function_type(function, (first, *others), {}), (room, *others)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def place(builder: Any, array: Any) -> Any:
            data = context.make_array(room)(context, builder, array).data
            return builder.bitcast(data, args[1].type.as_pointer())

        size = context.make_array(room)(context, builder, args[2]).nitems
        needed = size.type(context.get_abi_sizeof(args[1].type))
        with cgutils.if_unlikely(builder, builder.icmp_signed("<", size, needed)):
            context.call_conv.return_user_exc(builder, MemoryError, ("no room for a closure",))
        builder.store(args[1], place(builder, args[2]), align=1)

        kind = context.call_conv.get_function_type(types.none, taken)
        entry = ir.Function(builder.module, kind, builder.module.get_unique_name("closure"))
        entry.linkage, inside = "internal", ir.IRBuilder(entry.append_basic_block())
        array, *rest = context.call_conv.decode_arguments(inside, taken, entry)
        kept = inside.load(place(inside, array), align=1)
        context.get_function(function, called)(inside, [kept, *rest])
        context.call_conv.return_native_none(inside)
        return builder.ptrtoint(entry, cgutils.intp_t)

    return types.intp(function, first, room, others), build


@intrinsic
def call_closure(typing: Any, address: Any, room: Any, others: Any) -> Any:
    """Nothing checks that `others` has the types that `close_over` was given."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        taken, values = (room, *others), [args[1], *cgutils.unpack_tuple(builder, args[2])]
        kind = context.call_conv.get_function_type(types.none, taken)
        entry = builder.inttoptr(args[0], kind.as_pointer())
        status, _ = context.call_conv.call_function(builder, entry, types.none, taken, values)
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return types.none(types.intp, room, others), build
