"""The list engine, for any size and base: plain functions on a tuple of exponents.

Cells are in reading order, 0 for empty, and `cols` gives the tuple its shape.
"""

from functools import cache, lru_cache

from bitboard2048 import rng
from bitboard2048.core import merge_rule
from bitboard2048.core.moves import MOVES, Move, Symmetry

Cells = tuple[int, ...]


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


def slide(cells: Cells, cols: int, move: int) -> tuple[Cells, list[int]]:
    """Return the cells after a move, and the indexes of the tiles that it made by merging."""
    after = list(cells)
    merged: list[int] = []
    indexes = range(len(cells))
    for span in _lines(len(cells), cols, move):
        after[span], places = merge_rule.slide(cells[span])
        for place in places:
            merged.append(indexes[span][place])
    return tuple(after), merged


@lru_cache(maxsize=4096)
def _can_slide(line: Cells) -> bool:
    return tuple(merge_rule.slide(line)[0]) != line


def legal_mask(cells: Cells, cols: int) -> int:
    """Return a mask in which bit `d` is set if direction `d` changes the cells."""
    mask = 0
    for move in MOVES:
        for span in _lines(len(cells), cols, move):
            if _can_slide(cells[span]):
                mask |= 1 << move
                break
    return mask


def drawn_cell(cells: Cells, drawn: int) -> int:
    """Return the index of the empty cell that a draw selects. There must be one."""
    cell = cells.index(0)
    for _ in range(rng.pick(drawn, cells.count(0))):
        cell = cells.index(0, cell + 1)
    return cell


def place(cells: Cells, cell: int, exponent: int) -> Cells:
    """Return the cells with one tile put in."""
    return (*cells[:cell], exponent, *cells[cell + 1 :])


def transform(cells: Cells, cols: int, symmetry: Symmetry) -> Cells:
    """Return the cells turned or reflected."""
    side = Move.RIGHT if symmetry & Symmetry.MIRROR else Move.LEFT
    rows = [cells[span] for span in _lines(len(cells), cols, side)]
    if symmetry & Symmetry.FLIP:
        rows.reverse()
    if symmetry & Symmetry.TRANSPOSE:
        rows = list(zip(*rows, strict=True))
    return tuple(tile for row in rows for tile in row)
