"""The list engine, for any size and base, on a tuple of exponents in reading order (0 for empty).

Play meets the same rows and columns again and again, so what `merge_rule` says of a line is kept.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import TypeVar

from bitboard2048.core import merge_rule
from bitboard2048.core.moves import MOVES, Move, Symmetry
from bitboard2048.core.tiles import face_value

Cells = tuple[int, ...]
Shape = tuple[int, int, int]  # rows, columns, base

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class _Memo(dict[_Key, _Value]):
    """`memo[key]` is `function(key)`. A hit takes a third of the time of one in `lru_cache`."""

    def __init__(self, function: Callable[[_Key], _Value], limit: int = 16384) -> None:
        self._function, self._limit = function, limit

    def __missing__(self, key: _Key) -> _Value:
        if len(self) >= self._limit:
            self.clear()
        value = self[key] = self._function(key)
        return value


class Grid:
    """The engine for one shape. Get it as `GRIDS[shape]`."""

    def __init__(self, shape: Shape) -> None:
        rows, cols, base = shape
        self._lines = tuple(_lines(rows * cols, cols, move) for move in MOVES)
        self._rows, self._columns = self._lines[Move.LEFT], self._lines[Move.UP]
        self._slid = _Memo(partial(_slide_line, base))
        self._faces = _Memo(partial(_face_values, base))
        self._open_ways = _Memo(_open_ways)

    def slide(self, cells: Cells, move: int) -> tuple[Cells, int]:
        """Return the cells after a move, and its score."""
        after, gain, slid = [*cells], 0, self._slid
        for span in self._lines[move]:
            after[span], line_gain = slid[cells[span]]
            gain += line_gain
        return tuple(after), gain

    def legal_mask(self, cells: Cells) -> int:
        """Return a mask in which bit `d` is set if direction `d` changes the cells."""
        across = down = 0
        for span in self._rows:
            across |= self._open_ways[cells[span]]
            if across == 3:
                break
        for span in self._columns:
            down |= self._open_ways[cells[span]]
            if down == 3:
                break
        return across + 4 * down

    def face_rows(self, cells: Cells) -> list[list[int]]:
        """Return the rows of face values, with 0 for an empty cell."""
        rows = []
        for span in self._rows:  # in Python 3.11 a comprehension costs as much as a row
            rows.append([*self._faces[cells[span]]])
        return rows


GRIDS = _Memo(Grid, limit=16)


def _slide_line(base: int, line: Cells) -> tuple[list[int], int]:
    slid, merged = merge_rule.slide(line)
    return slid, sum([base ** slid[place] for place in merged])


def _face_values(base: int, line: Cells) -> list[int]:
    return [face_value(exponent, base) for exponent in line]


def _open_ways(line: Cells) -> int:
    """Return a mask: 1 if the line can slide towards its start, and 2 if towards its end."""
    to_start, to_end = [tuple(merge_rule.slide(way)[0]) != way for way in (line, line[::-1])]
    return to_start + 2 * to_end


@cache
def _lines(count: int, cols: int, move: int) -> tuple[slice, ...]:
    """Return a slice for each row or column, starting at the wall that `move` pushes against."""
    starts = range(0, count, cols)
    if move == Move.LEFT:
        return tuple(slice(start, start + cols) for start in starts)
    if move == Move.RIGHT:
        return tuple(slice(start + cols - 1, start - 1 if start else None, -1) for start in starts)
    if move == Move.UP:
        return tuple(slice(col, None, cols) for col in range(cols))
    return tuple(slice(count - cols + col, None, -cols) for col in range(cols))


def merged_cells(cells: Cells, cols: int, move: int) -> list[int]:
    """Return the indexes of the tiles that a move makes by merging."""
    indexes, spans = range(len(cells)), _lines(len(cells), cols, move)
    return [indexes[span][place] for span in spans for place in merge_rule.slide(cells[span])[1]]


def place(cells: Cells, cell: int, exponent: int) -> Cells:
    """Return the cells with one tile put in."""
    after = list(cells)
    after[cell] = exponent
    return tuple(after)


def transform(cells: Cells, cols: int, symmetry: Symmetry) -> Cells:
    """Return the cells turned or reflected."""
    side = Move.RIGHT if symmetry & Symmetry.MIRROR else Move.LEFT
    rows = [cells[span] for span in _lines(len(cells), cols, side)]
    if symmetry & Symmetry.FLIP:
        rows.reverse()
    if symmetry & Symmetry.TRANSPOSE:
        rows = list(zip(*rows, strict=True))
    return tuple(tile for row in rows for tile in row)
