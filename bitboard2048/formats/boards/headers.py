"""Read a table's header: which columns hold the cells of a board, and in which order."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from math import isqrt
from typing import NamedTuple

from bitboard2048.core.position.cells import Size
from bitboard2048.formats.boards.items import order_of_play

_OTHER_COLUMN = re.compile(
    r"|(?:\w+[ _])?(?:id|index|name|label|notes?|comments?|score|move|date)", re.I
)
# This matches a name in which every number has been replaced by 0.
_COLUMN_THEN_ROW = re.compile(r"(?<![a-z])(?:c|col|column|x)\W?_?0[\W_]*(?:r|row|y)\W?_?0")
_LETTER_AND_NUMBER = re.compile(r"([a-z])(\d?)")
_ROW_AND_COLUMN_STARTS = [s.split() for s in ("00 01 02", "00 10 20", "11 12 13", "11 21 31")]

_Numbered = dict[tuple[int, ...], int]  # a column's index, by the numbers in its name


class CellColumns(NamedTuple):
    """The columns that hold one board."""

    indexes: Sequence[int]  # in the board's reading order
    size: Size
    note: str = ""


def counts_up(fields: list[str]) -> bool:
    """Return whether a row numbers the columns, as pandas does when they have no names."""
    numbers = [field for field in fields if field.isdecimal()]
    if len(numbers) < 4:
        return False
    counts = [[str(first + step) for step in range(len(numbers))] for first in (0, 1)]
    by_row_and_column = numbers[:3] in _ROW_AND_COLUMN_STARTS
    return by_row_and_column or any(numbers in (count, sorted(count)) for count in counts)


def cell_columns(header: list[str], size: Size | None) -> list[CellColumns]:
    """Return the columns of each board that a header names, in the order of play."""
    names = [name.lower() for name in header]
    groups = sorted(_numbered_groups(names), key=lambda group: order_of_play(group[0]))
    if boards := [columns for group in groups if (columns := _arrange(*group, size))]:
        return boards
    height, width = size or (4, 4)
    lettered = [index for index, name in enumerate(names) if _LETTER_AND_NUMBER.fullmatch(name)]
    unexplained = [index for index, name in enumerate(names) if not _OTHER_COLUMN.fullmatch(name)]
    for indexes in (lettered, unexplained):
        if len(indexes) == height * width > 1:
            first, second = header[indexes[0]], header[indexes[1]]
            note = ""
            if (first.lower(), second.lower()) == ("a1", "a2"):
                note = f"The columns {first}, {second}, ... were read as the top row."
            return [CellColumns(indexes, (height, width), note)]
    return []


def _numbered_groups(names: list[str]) -> list[tuple[str, _Numbered]]:
    """Group the names that differ only in their numbers. A repeated name starts another group."""
    groups: dict[tuple[str, int], _Numbered] = defaultdict(dict)
    seen = Counter[str]()
    for index, name in enumerate(names):
        numbers = re.findall(r"\d+", name)
        if numbers and len(name) < 100:
            seen[name] += 1
            groups[re.sub(r"\d+", "0", name), seen[name]][tuple(map(int, numbers))] = index
    return [(pattern, group) for (pattern, _), group in groups.items()]


def _arrange(pattern: str, group: _Numbered, size: Size | None) -> CellColumns | None:
    """Return a group's columns in reading order, or None if they are not the cells of a board."""
    varying = [axis for axis in zip(*group, strict=True) if len(set(axis)) > 1]
    if len(varying) == 1:
        numbers = varying[0]
        if max(numbers) - min(numbers) + 1 == len(numbers):  # c0 to c15
            side = isqrt(len(numbers))
            height, width = size or (side, side)
            if height * width != len(numbers) or (not size and side < 3):
                return None
            in_order = sorted(zip(numbers, group.values(), strict=True))
            return CellColumns([index for _, index in in_order], (height, width))
        varying = [tuple(n // 10 for n in numbers), tuple(n % 10 for n in numbers)]  # c00 to c33
    if len(varying) != 2:
        return None
    rows, cols = reversed(varying) if _COLUMN_THEN_ROW.search(pattern) else varying
    height, width = len(set(rows)), len(set(cols))
    if height * width != len(group) or len(group) < 4:
        return None
    by_cell = sorted(zip(rows, cols, group.values(), strict=True))
    return CellColumns([index for _, _, index in by_cell], (height, width))
