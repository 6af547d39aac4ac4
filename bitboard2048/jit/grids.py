"""Any grid of up to 16 cells as one 64-bit integer, for code that takes the grid as a parameter.

A grid with sides of up to 4 lies in the top left of a 4x4 board, and is moved by its row tables.
Only a move right or down leaves it in the wrong place, and one shift brings it back:

    2 2 - .        . . . 4        - - 4 .
    - 8 - .   ->   . . . 8   ->   - - 8 .
    4 - 2 .        . . 4 2        - 4 2 .
    . . . .        . . . .        . . . .

A longer grid has its cells end to end, and is unpacked for each move.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float64, uint64

from bitboard2048.core import list_engine
from bitboard2048.core.moves import Symmetry
from bitboard2048.errors import InvalidValueError
from bitboard2048.jit import any_size, engine, stream
from bitboard2048.jit.compiler import Array, Word, helper, kernel, method

Size = tuple[int, int]  # rows and columns

FULL = (4, 4)
MAX_CELLS = 16


class Layout(NamedTuple):
    walls: Word  # all the bits that belong to no cell
    past_column_0: Word  # all the bits of the other columns
    row_bits: int  # from a cell to the one under it
    column_0: Word  # the lowest bit of each of its cells


@method
def layout(grid: Any) -> Any:
    """Its `Layout`."""


@method
def place(grid: Any, cell: int) -> Word:
    """The lowest bit of a cell, counted in reading order."""


@method
def move(grid: Any, bits: Word, direction: int) -> Word:
    """The board after sliding."""


@method
def gain(grid: Any, bits: Word, direction: int) -> Word:
    """The score of a move."""


@method
def both_ways(grid: Any, bits: Word, known: Any, tile: Word, back: int) -> Any:
    """`slid` with a tile added, where `known` is `slid` without."""


@method
def overflows(grid: Any, bits: Word) -> Any:
    """Whether play could go past 32768 from here."""


class FourByFour(NamedTuple):
    """4x4. Its facts are constants, so code made for it loses nothing by being general."""

    size: int = MAX_CELLS

    def layout(self) -> Layout:
        return Layout(uint64(0), uint64(0xFFF0_FFF0_FFF0_FFF0), 16, uint64(0x0001_0001_0001_0001))

    def place(self, cell: int) -> Word:
        return uint64(4 * cell)

    def move(self, bits: Word, direction: int) -> Word:
        return engine.move(bits, direction)

    def gain(self, bits: Word, direction: int) -> Word:
        return engine.gain(bits, direction)

    def both_ways(self, bits: Word, known: Any, tile: Word, back: int) -> tuple[Word, Word, Word]:
        return engine.both_ways(bits, known, tile, back)

    def overflows(self, bits: Word) -> bool:
        return engine.overflows(bits)


class PackedGrid(NamedTuple):
    """Any other grid. It holds scratch space, so each thread needs its own."""

    size: int
    cols: int
    by_tables: bool
    lies: Layout
    back: tuple[Word, Word, Word, Word]  # the shift after each move by the tables
    places: Array  # [symmetry, cell]: the lowest bit of the cell that comes to lie there
    points: Array
    cells: Array

    def layout(self) -> Layout:
        return self.lies

    def place(self, cell: int) -> Word:
        return self.places[0, cell]

    def move(self, bits: Word, direction: int) -> Word:
        if self.by_tables:
            return engine.move(bits, direction) >> self.back[direction]
        return _slide_unpacked(self.cells, self.cols, self.points, bits, direction)[0]

    def gain(self, bits: Word, direction: int) -> Word:
        if self.by_tables:
            return float64(engine.gain(bits, direction))
        return _slide_unpacked(self.cells, self.cols, self.points, bits, direction)[1]

    def both_ways(self, bits: Word, known: Any, tile: Word, back: int) -> tuple[Word, Word, Word]:
        if not self.by_tables:
            return slid(self, bits | tile, back)
        (near, far, points), shift = known, self.back[back + 1]
        near, far, more = engine.both_ways(bits, (near, far << shift, 0), tile, back)
        return near, far >> shift, points + more

    def overflows(self, bits: Word) -> bool:
        return bool(engine.count_empty(~bits) > 1)  # the inverse of a 32768 is an empty cell


def check_grid(what: str, own: Size, given: Size) -> None:
    if own != given:
        raise InvalidValueError("{} plays {}x{} only, not {}x{}".format(what, *own, *given))


def fits_row_tables(size: Size) -> bool:
    return max(size) <= 4


def new_grid(size: Size) -> FourByFour | PackedGrid:
    return FourByFour() if size == FULL else new_packed_grid(size)


def new_packed_grid(size: Size, base: int = 2) -> PackedGrid:
    """The tables score in base 2, so no other base is moved by them."""
    (rows, cols), by_tables = size, fits_row_tables(size) and base == 2
    stride = 4 if by_tables else cols
    own = tuple(4 * (row * stride + col) for row in range(rows) for col in range(cols))
    turned = [list_engine.transform(own, cols, symmetry) for symmetry in Symmetry]
    walls = 2**64 - 1 - sum(15 << at for at in own)
    past_column_0 = sum(15 << at for at in own if at % (4 * stride))
    column_0 = np.uint64(sum(1 << at for at in own[::cols]))
    back = np.array([0, 4 * (4 - cols), 0, 16 * (4 - rows)]).clip(0).astype(np.uint64)
    return PackedGrid(
        rows * cols,
        cols,
        by_tables,
        Layout(np.uint64(walls), np.uint64(past_column_0), min(4 * stride, 60), column_0),
        tuple(back),
        np.array(turned[: 8 if rows == cols else 4], np.uint64),
        any_size.points_table(base),
        np.zeros(rows * cols, np.uint8),
    )


@kernel
def _slide_unpacked(
    cells: Array, cols: int, points: Array, bits: Word, direction: int
) -> tuple[Word, float]:
    for cell in range(len(cells)):
        cells[cell] = bits >> 4 * cell & uint64(15)
    score, bits = any_size.slide(cells, cols, direction, points), uint64(0)
    for cell in range(len(cells)):
        bits |= uint64(cells[cell]) << 4 * cell
    return bits, score


@helper
def afterstates(grid: Any, bits: Word) -> tuple[Word, Word, Word, Word]:
    return move(grid, bits, 0), move(grid, bits, 1), move(grid, bits, 2), move(grid, bits, 3)


@helper
def slid(grid: Any, bits: Word, back: int) -> tuple[Word, Word, Word]:
    """The boards after `back` (left or up) and its opposite, and their gain."""
    return move(grid, bits, back), move(grid, bits, back + 1), gain(grid, bits, back)


@helper
def empty_mask(grid: Any, bits: Word) -> Word:
    return engine.empty_mask(bits | layout(grid).walls)


@helper
def add_tile(grid: Any, bits: Word, drawn: Word, threshold: Word) -> Word:
    walls = layout(grid).walls
    return engine.add_tile(bits | walls, drawn, threshold) ^ walls


@helper
def opening(grid: Any, seed: Word, threshold: Word) -> Word:
    first = add_tile(grid, uint64(0), stream.draw(seed, 0), threshold)
    return add_tile(grid, first, stream.draw(seed, 1), threshold)


@helper
def pack(grid: Any, cells: Array) -> Word:
    """Exponents over 15 become 15."""
    bits = uint64(0)
    for cell in range(len(cells)):
        bits |= uint64(min(cells[cell], 15)) << place(grid, cell)
    return bits


@helper
def canonical(grid: PackedGrid, bits: Word) -> Word:
    """The smallest of a board's orientations."""
    if grid.by_tables:
        least = _least_reflection(grid, bits)
        if len(grid.places) == 8:
            least = min(least, _least_reflection(grid, engine.transpose(bits)))
        return least
    return _least_unpacked(grid.places, bits)


@helper
def _least_reflection(grid: PackedGrid, bits: Word) -> Word:
    mirrored = engine.mirror(bits) >> grid.back[1]
    return min(bits, mirrored, min(engine.flip(bits), engine.flip(mirrored)) >> grid.back[3])


@kernel
def _least_unpacked(places: Array, bits: Word) -> Word:
    least = bits
    for symmetry in range(1, len(places)):
        turned = uint64(0)
        for cell in range(places.shape[1]):
            turned |= (bits >> places[symmetry, cell] & uint64(15)) << 4 * cell
        least = min(least, turned)
    return least
