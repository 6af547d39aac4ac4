"""Calls compiled code by its address, so that the caller and the callee are compiled apart.

Numba compiles a function anew for each type that it is given, with all that it calls. A closure
hides the type of the callee's first argument, so one compiled caller serves them all.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from bitboard2048.jit.intrinsics import intrinsic


@intrinsic
def close_over(typing: Any, function: Any, first: Any, storage: Any, others: Any) -> Any:
    """Copy `first` into the byte array `storage`, and return an address for `call_closure`.

    That call runs `function(first, *others)`, which must return nothing. Here `others` only shows
    the types of those arguments. The arrays in `first` must be kept alive from Python.
    """
    callee_signature = typing.resolve_function_type(function, (first, *others), {})
    entry_types = (storage, *others)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _, first_value, storage_value, _ = args

        def pointer_into(builder: Any, array: Any) -> Any:
            data = context.make_array(storage)(context, builder, array).data
            return builder.bitcast(data, first_value.type.as_pointer())

        size = context.make_array(storage)(context, builder, storage_value).nitems
        needed = size.type(context.get_abi_sizeof(first_value.type))
        with cgutils.if_unlikely(builder, builder.icmp_signed("<", size, needed)):
            context.call_conv.return_user_exc(builder, MemoryError, ("no room for a closure",))
        builder.store(first_value, pointer_into(builder, storage_value), align=1)

        # The entry point reads `first` back from the storage, and calls the function.
        entry_type = context.call_conv.get_function_type(types.none, entry_types)
        entry = ir.Function(builder.module, entry_type, builder.module.get_unique_name("closure"))
        entry.linkage = "internal"
        body = ir.IRBuilder(entry.append_basic_block())
        array, *rest = context.call_conv.decode_arguments(body, entry_types, entry)
        stored = body.load(pointer_into(body, array), align=1)
        context.get_function(function, callee_signature)(body, [stored, *rest])
        context.call_conv.return_native_none(body)
        return builder.ptrtoint(entry, cgutils.intp_t)

    return types.intp(function, first, storage, others), build


@intrinsic
def call_closure(typing: Any, address: Any, storage: Any, others: Any) -> Any:
    """Call what `close_over` returned. Nothing checks that `others` has the same types as there."""
    entry_types = (storage, *others)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = [args[1], *cgutils.unpack_tuple(builder, args[2])]
        entry_type = context.call_conv.get_function_type(types.none, entry_types)
        entry = builder.inttoptr(args[0], entry_type.as_pointer())
        status, _ = context.call_conv.call_function(builder, entry, types.none, entry_types, values)
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return types.none(types.intp, storage, others), build
