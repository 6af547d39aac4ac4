"""Eight boards in one value, for loops too short for LLVM to vectorise by itself.

An `Eight` takes `& | ^ + - << >>` with another, or with an integer on the right. LLVM makes each
one instruction with AVX-512, two with AVX2 and four with NEON.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, overload, register_model

from bitboard2048.jit.intrinsics import intrinsic

_VECTOR = ir.VectorType(ir.IntType(64), 8)


class Eight(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Eight")


register_model(Eight)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _as_vector(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, Eight):
        return value
    scalar, index = context.cast(builder, value, kind, types.uint64), ir.IntType(32)
    first = builder.insert_element(_VECTOR(ir.Undefined), scalar, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, 8)(None))


def _place(context: Any, builder: Any, signature: Any, args: Any) -> tuple[Any, Any]:
    """The address of eight entries of an array, and their type as a vector."""
    array = signature.args[0]
    kind = ir.VectorType(ir.IntType(array.dtype.bitwidth), 8)
    address = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
    return builder.bitcast(address, kind.as_pointer()), kind


@intrinsic
def spread(typing: Any, value: Any) -> Any:
    """Eight copies of an integer."""
    return Eight()(value), lambda context, builder, _, args: _as_vector(
        context, builder, value, args[0]
    )


@intrinsic
def load(typing: Any, array: Any, at: Any) -> Any:
    """`array[at : at + 8]`, from contiguous uint64."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_place(context, builder, signature, args)[0], align=1)

    return Eight()(array, types.int64), build


@intrinsic
def store(typing: Any, array: Any, at: Any, value: Any) -> Any:
    """`array[at : at + 8] = value`, into contiguous integers of any width."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, kind = _place(context, builder, signature, args)
        builder.store(
            args[2] if kind == _VECTOR else builder.trunc(args[2], kind), address, align=1
        )
        return context.get_dummy_value()

    return types.void(array, types.int64, Eight()), build


def _define(function: Any, instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, instruction)(
                args[0], _as_vector(context, builder, right, args[1])
            )

        return Eight()(left, right), build

    def choose(left: Any, right: Any) -> Any:
        return (lambda left, right: apply(left, right)) if isinstance(left, Eight) else None

    overload(function, strict=False)(choose)


for _function, _instruction in (
    (operator.and_, "and_"),
    (operator.or_, "or_"),
    (operator.xor, "xor"),
    (operator.add, "add"),
    (operator.sub, "sub"),
    (operator.lshift, "shl"),
    (operator.rshift, "lshr"),
):
    _define(_function, _instruction)
