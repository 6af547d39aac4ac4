"""One float32 for each of a board's sixteen cells, held and changed as a single vector."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from bitboard2048.jit.intrinsics import intrinsic

_INDEX = ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), 16), ir.VectorType(_INDEX, 16)


class Cellwise(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Cellwise")


register_model(Cellwise)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


@intrinsic
def zeros(typing: Any) -> Any:
    """0 in every cell."""
    return Cellwise()(), lambda *_: _FLOATS(None)


@intrinsic
def raised(typing: Any, floats: Any, cells: Any, value: Any) -> Any:
    """`floats`, with each of the `cells` (a mask like `empty_mask`) raised to at least `value`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats, cells, value = args
        halves = ir.VectorType(_INDEX, 2)(ir.Undefined)
        for half in range(2):
            bits = builder.trunc(builder.lshr(cells, cells.type(32 * half)), _INDEX)
            halves = builder.insert_element(halves, bits, _INDEX(half))
        own_half = builder.shuffle_vector(halves, halves, _INTS([cell // 8 for cell in range(16)]))
        own_bit = builder.and_(own_half, _INTS([1 << 4 * (cell % 8) for cell in range(16)]))
        first = builder.insert_element(_FLOATS(ir.Undefined), value, _INDEX(0))
        values = builder.shuffle_vector(first, first, _INTS(None))
        offers = builder.select(
            builder.icmp_unsigned("!=", own_bit, _INTS(None)), values, _FLOATS(None)
        )
        return builder.select(builder.fcmp_ordered(">", offers, floats), offers, floats)

    return Cellwise()(Cellwise(), types.uint64, types.float32), build


@intrinsic
def total(typing: Any, floats: Any) -> Any:
    """The sum, in a fixed order, so that every CPU rounds it alike."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = args[0]
        for distance in (8, 4, 2, 1):
            partners = _INTS([cell ^ distance for cell in range(16)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners))
        return builder.extract_element(sums, _INDEX(0))

    return types.float32(Cellwise()), build
