"""Tells Numba how to pass this package's own classes to compiled code. No other type is touched."""

from abc import ABC
from typing import Any

from numba import types
from numba.extending import models, register_model, typeof_impl

from bitboard2048.core.nibbles import Bits

# Otherwise a `board.bits` under 2**63 would reach a user's compiled function as int64, which Numba
# compares with uint64 by way of floats.
typeof_impl.register(Bits)(lambda value, context: types.uint64)


class _OwnTuple(tuple[Any, ...], ABC):
    """Stands for every tuple class that this package defines."""

    @classmethod
    def __subclasshook__(cls, other: type) -> bool:
        return issubclass(other, tuple) and other.__module__.startswith("bitboard2048.")


class _Struct(types.NamedTuple):  # type: ignore[misc]
    """The Numba type of one of our named tuples that comes from Python."""

    def __init__(self, members: Any, cls: type) -> None:
        super().__init__(members, cls)
        # The cache tells types apart by name, and the same tuple built in compiled code is another.
        self.name = f"Struct[{types.NamedTuple(members, cls)}]"


@register_model(_Struct)
class _PassedWhole(models.TupleModel):  # type: ignore[misc]
    """Passes a tuple as one value.

    Numba passes each number in a tuple as an argument of its own, seven for each array. Ours would
    take hundreds, which is slow to compile.
    """

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    def from_argument(self, builder: Any, value: Any) -> Any:
        return value


def _type_of_own_tuple(value: Any, context: Any) -> Any:
    usual = typeof_impl.dispatch(tuple)(value, context)
    return _Struct(usual.types, type(value)) if isinstance(usual, types.NamedTuple) else usual


typeof_impl.register(_OwnTuple, _type_of_own_tuple)
