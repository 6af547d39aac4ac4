"""Face values and exponents. The engines hold exponents; people and files use face values."""

import sys
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice
from operator import index
from typing import Any

from bitboard2048._util.checks import as_int, short_repr
from bitboard2048._util.messages import Message
from bitboard2048.errors import InvalidTypeError, InvalidValueError

LOCKED_EXPONENT = 4000  # locked tiles have exponents from here up, past any that a game can reach
MAX_SIDE = 64
MAX_BASE = 10**9
MAX_TILE_DIGITS = 1000
MAX_TILE: int = 10**MAX_TILE_DIGITS - 1


def as_base(value: object) -> int:
    """Return `value` as the base of a game."""
    return as_int(value, "base", 2, MAX_BASE)


def floor_exponent(value: int, base: int) -> int:
    """Return the largest `e` with `base**e <= value`, for a positive `value`."""
    low, high = 0, value.bit_length() // (base.bit_length() - 1)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if base**middle <= value else (low, middle - 1)
    return low


@lru_cache(maxsize=1024)
def exponent_of(value: int, base: int) -> int | None:
    """Return the exponent of a tile, 0 for an empty cell, or None if `value` is neither."""
    if value < base:
        return 0 if value == 0 else None
    exponent = floor_exponent(value, base)
    return exponent if base**exponent == value else None


def face_value(exponent: int, base: int) -> int:
    """Return the number on a tile, or 0 for an empty cell."""
    value: int = base**exponent if exponent else 0
    return value


def as_exponent(value: object, base: int, name: str) -> int:
    """Return the exponent of a face value that a user gave, or 0 for an empty cell."""
    tile = as_int(value, name)
    if tile > MAX_TILE:
        raise InvalidValueError(f"{name} has more than {MAX_TILE_DIGITS} digits")
    exponent = exponent_of(tile, base)
    if exponent is None:
        raise InvalidValueError(f"{name} {short_repr(tile)} {_is_no_tile(base)}")
    return exponent


def _is_no_tile(base: int) -> str:
    return f"is no tile in base {base} ({base}, {base**2}, {base**3}, ...)"


def as_points(score: int) -> float:
    """Return a score as a float, or the largest float if it is too large for one."""
    try:
        return float(score)
    except OverflowError:
        return sys.float_info.max


def exponents_from_rows(rows: Iterable[Iterable[int]], base: int) -> list[list[int]]:
    """Check a rectangle of face values and return its exponents. Errors name the row and cell."""
    table = [_items(row, f"row {n}") for n, row in enumerate(_items(rows, "the board"), 1)]
    exponents: list[list[int]] = []
    for row_number, row in enumerate(table, 1):
        if len(row) != len(table[0]):
            raise InvalidValueError(
                f"row {row_number} has {len(row)} cells, but row 1 has {len(table[0])}"
            )
        exponents.append([])
        for cell_number, cell in enumerate(row, 1):
            where = f"row {row_number}, cell {cell_number}"
            value = as_int(cell, where)
            if value > MAX_TILE:
                raise InvalidValueError(f"{where} has more than {MAX_TILE_DIGITS} digits")
            if (exponent := exponent_of(value, base)) is None:
                template = f"{where}: {short_repr(value)} {_is_no_tile(base)}{_suggest_base(table)}"
                raise InvalidValueError(Message(template))
            exponents[-1].append(exponent)
    return exponents


def _items(values: Any, name: str) -> list[Any]:
    """Return a board's rows, or a row's cells, as a list of a length that a grid can have."""
    try:
        if isinstance(values, str | bytes | dict | set):
            raise TypeError
        items = list(islice(values, MAX_SIDE + 1))
    except TypeError:
        advice = "; Board.parse reads text" if isinstance(values, str) else ""
        raise InvalidTypeError(f"{name} must be a list, not {short_repr(values)}{advice}") from None
    if not 1 <= len(items) <= MAX_SIDE:
        fault = "is too long" if items else "is empty"
        raise InvalidValueError(f"{name} {fault}: a grid is 1 to {MAX_SIDE} cells a side")
    return items


def _suggest_base(table: list[list[Any]]) -> str:
    """Return advice for a `Message`'s template, if every tile fits some other base."""
    try:
        values = {index(cell) for row in table for cell in row} - {0}
    except TypeError:
        return ""
    smallest = min(values)
    if not 2 <= smallest <= MAX_BASE or max(values) > MAX_TILE:
        return ""
    for degree in range(smallest.bit_length(), 0, -1):
        base = round(smallest ** (1 / degree))
        if base >= 2 and all(exponent_of(value, base) for value in values):
            return f"; every tile fits base {base}, so try {{base:{base}}}"
    return ""


def makes_tile(goal: int, before: Sequence[int], after: Sequence[int]) -> bool:
    """Return whether a slide from the exponents `before` to `after` made the exponent `goal`.

    A slide keeps the sum of the tiles, so the sum of those from the goal up grows only if it did.
    """
    return sum(1 << e for e in after if e >= goal) > sum(1 << e for e in before if e >= goal)
