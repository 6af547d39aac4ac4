"""Any grid of up to 16 cells as one 64-bit integer, for code that takes the grid as a parameter.

A grid with sides of up to 4 lies in the top left of a 4x4 board, and is moved by its row tables.
Only a move right or down leaves it in the wrong place, and one shift brings it back:

    2 2 - .        . . . 4        - - 4 .
    - 8 - .   ->   . . . 8   ->   - - 8 .
    4 - 2 .        . . 4 2        - 4 2 .
    . . . .        . . . .        . . . .

A longer grid has its cells end to end, and each of its lines is slid by a loop over the cells.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float64, int64, uint64

from bitboard2048.core import list_engine
from bitboard2048.core.moves import Symmetry
from bitboard2048.errors import InvalidValueError
from bitboard2048.jit import any_size, engine, stream
from bitboard2048.jit.compiler import Array, Word, helper, kernel, method
from bitboard2048.jit.intrinsics import highest_bit

Size = tuple[int, int]  # rows and columns

FULL = (4, 4)
MAX_CELLS = 16


class Layout(NamedTuple):
    """Where a grid's cells lie in the 64 bits."""

    walls: Word  # all the bits that belong to no cell
    past_column_0: Word  # all the bits of the cells outside column 0
    row_bits: int  # the shift from a cell to the one under it
    column_0: Word  # the lowest bit of each cell in column 0


@method
def layout(grid: Any) -> Any:
    """Return the grid's `Layout`."""


@method
def place(grid: Any, cell: int) -> Word:
    """Return the position of a cell's lowest bit. Cells are counted in reading order."""


@method
def move(grid: Any, bits: Word, direction: int) -> Word:
    """Return the board after sliding."""


@method
def gain(grid: Any, bits: Word, direction: int) -> Word:
    """Return the score of a move."""


@method
def parent_slides(grid: Any, bits: Word, direction: int) -> Any:
    """Return what `slides_with_tile` takes as `without_tile`, for any tile added to `bits`."""


@method
def slides_with_tile(grid: Any, bits: Word, without_tile: Any, tile: Word, direction: int) -> Any:
    """Return `opposite_slides` of `bits | tile`. `without_tile` is `parent_slides` of `bits`."""


@method
def overflows(grid: Any, bits: Word) -> Any:
    """Return whether play could go past 32768 from this board."""


class FourByFour(NamedTuple):
    """The 4x4 grid. Its layout is constant, so code for any grid compiles to 4x4's own."""

    size: int = MAX_CELLS

    def layout(self) -> Layout:
        return Layout(uint64(0), uint64(0xFFF0_FFF0_FFF0_FFF0), 16, uint64(0x0001_0001_0001_0001))

    def place(self, cell: int) -> Word:
        return uint64(4 * cell)

    def move(self, bits: Word, direction: int) -> Word:
        return engine.move(bits, direction)

    def gain(self, bits: Word, direction: int) -> Word:
        return engine.gain(bits, direction)

    def parent_slides(self, bits: Word, direction: int) -> Any:
        return opposite_slides(self, bits, direction)

    def slides_with_tile(self, bits: Word, without_tile: Any, tile: Word, direction: int) -> Any:
        return engine.slides_with_tile(bits, without_tile, tile, direction)

    def overflows(self, bits: Word) -> bool:
        return engine.overflows(bits)


class PackedGrid(NamedTuple):
    """Any other grid of up to 16 cells."""

    size: int
    cols: int
    uses_tables: bool
    masks: Layout
    shifts: tuple[Word, Word, Word, Word]  # [move]: what brings the grid back to its corner
    places: Array  # [symmetry, cell]: the lowest bit of the cell that comes to lie there
    points: Array  # a `points_table`

    def layout(self) -> Layout:
        return self.masks

    def place(self, cell: int) -> Word:
        return self.places[0, cell]

    def move(self, bits: Word, direction: int) -> Word:
        if self.uses_tables:
            return engine.move(bits, direction) >> self.shifts[direction]
        return _slide_lines(self.size, self.cols, self.points, bits, direction)[0]

    def gain(self, bits: Word, direction: int) -> Word:
        if self.uses_tables:
            return float64(engine.gain(bits, direction))
        return _slide_lines(self.size, self.cols, self.points, bits, direction)[1]

    def parent_slides(self, bits: Word, direction: int) -> Any:
        if self.uses_tables:
            return opposite_slides(self, bits, direction)
        forward, points = _slide_lines(self.size, self.cols, self.points, bits, direction)
        return forward, move(self, bits, direction + 1), points

    def slides_with_tile(self, bits: Word, without_tile: Any, tile: Word, direction: int) -> Any:
        if not self.uses_tables:
            size, cols, points = self.size, self.cols, self.points
            return _slide_tile_line(size, cols, points, bits, without_tile, tile, int64(direction))
        forward, backward, gain = without_tile
        shift = self.shifts[direction + 1]
        forward, backward, more = engine.slides_with_tile(
            bits, (forward, backward << shift, 0), tile, direction
        )
        return forward, backward >> shift, gain + more

    def overflows(self, bits: Word) -> bool:
        return bool(engine.count_empty(~bits) > 1)  # the inverse of a 32768 is an empty cell


def check_grid(player: str, supported: Size, size: Size) -> None:
    """Refuse a grid of another size than the one that `player` supports."""
    if size != supported:
        raise InvalidValueError("{} plays {}x{} only, not {}x{}".format(player, *supported, *size))


def new_grid(size: Size) -> FourByFour | PackedGrid:
    """Return the quickest grid for a size of up to `MAX_CELLS` cells, in base 2."""
    return FourByFour() if size == FULL else new_packed_grid(size)


def new_packed_grid(size: Size, base: int = 2) -> PackedGrid:
    """Return the `PackedGrid` of a size of up to `MAX_CELLS` cells."""
    rows, cols = size
    uses_tables = max(size) <= 4 and base == 2  # the row tables score in base 2
    stride = 4 if uses_tables else cols
    places = tuple(4 * (row * stride + col) for row in range(rows) for col in range(cols))
    turned = [list_engine.transform(places, cols, symmetry) for symmetry in Symmetry]
    masks = Layout(
        walls=np.uint64(2**64 - 1 - sum(15 << at for at in places)),
        past_column_0=np.uint64(sum(15 << at for at in places if at % (4 * stride))),
        row_bits=min(4 * stride, 60),
        column_0=np.uint64(sum(1 << at for at in places[::cols])),
    )
    shifts = np.array([0, 4 * (4 - cols), 0, 16 * (4 - rows)]).clip(0).astype(np.uint64)
    return PackedGrid(
        size=rows * cols,
        cols=cols,
        uses_tables=uses_tables,
        masks=masks,
        shifts=tuple(shifts),
        places=np.array(turned[: 8 if rows == cols else 4], np.uint64),
        points=any_size.points_table(base),
    )


@helper
def _slide_line(bits: Word, wall: int, along: int, length: int, points: Array) -> Any:
    """Return one line of a board, slid as by `any_size.slide_line`, its gain, and its mask."""
    free = place = 4 * wall  # the lowest bit of the next cell to write, and of the next to read
    slid, mask, open_tile, gain = uint64(0), uint64(0), -1, 0.0
    for _ in range(length):
        tile = int64(bits >> uint64(place) & uint64(15))
        merges, filled = -int64(tile == open_tile), -int64(tile != 0)  # each is 0 or all ones
        free -= 4 * along & merges
        slid += uint64(tile & ~merges | 1 & merges) << uint64(free)
        mask |= uint64(15) << uint64(place)
        gain += points[uint64(tile + 1 & merges)]
        free, place = free + (4 * along & filled), place + 4 * along
        open_tile = tile | merges | open_tile & ~filled
    return slid, gain, mask


@kernel
def _slide_lines(size: int, cols: int, points: Array, bits: Word, direction: int) -> Any:
    """Return the board after a move and its gain, with no table."""
    lines, length, first, across, along = any_size.lines_of(size, cols, direction)
    after, gain = uint64(0), 0.0
    for line in range(lines):
        slid, more, _ = _slide_line(bits, first + line * across, along, length, points)
        after, gain = after | slid, gain + more
    return after, gain


@kernel
def _slide_tile_line(
    size: int, cols: int, points: Array, bits: Word, without_tile: Any, tile: Word, direction: int
) -> Any:
    """Return `slides_with_tile` with no table. Only the new tile's line is slid."""
    _, length, _, across, along = any_size.lines_of(size, cols, direction)
    row, col = divmod(highest_bit(tile) >> 2, cols)
    wall = (row if direction < 2 else col) * across
    old_gain = _slide_line(bits, wall, along, length, points)[1]
    forward, gain, mask = _slide_line(bits | tile, wall, along, length, points)
    backward = _slide_line(bits | tile, wall + (length - 1) * along, -along, length, points)[0]
    return (
        without_tile[0] & ~mask | forward,
        without_tile[1] & ~mask | backward,
        without_tile[2] - old_gain + gain,
    )


@helper
def afterstates(grid: Any, bits: Word) -> tuple[Word, Word, Word, Word]:
    """Return the board after each move, in `Move` order."""
    return move(grid, bits, 0), move(grid, bits, 1), move(grid, bits, 2), move(grid, bits, 3)


@helper
def opposite_slides(grid: Any, bits: Word, direction: int) -> tuple[Word, Word, Word]:
    """Return the board moved in `direction` (left or up), moved the other way, and the gain."""
    return move(grid, bits, direction), move(grid, bits, direction + 1), gain(grid, bits, direction)


@helper
def empty_mask(grid: Any, bits: Word) -> Word:
    """Return the lowest bit of each empty cell."""
    return engine.empty_mask(bits | layout(grid).walls)


@helper
def add_tile(grid: Any, bits: Word, drawn: Word, threshold: Word) -> Word:
    """Return the board with the new tile that a draw selects."""
    walls = layout(grid).walls
    return engine.add_tile(bits | walls, drawn, threshold) ^ walls


@helper
def opening(grid: Any, seed: Word, threshold: Word) -> Word:
    """Return the first board of a game. A threshold of 0 gives two 2s."""
    first = add_tile(grid, uint64(0), stream.draw(seed, 0), threshold)
    return add_tile(grid, first, stream.draw(seed, 1), threshold)


@helper
def pack(grid: Any, cells: Array) -> Word:
    """Return an array of exponents as a packed board. Exponents over 15 become 15."""
    bits = uint64(0)
    for cell in range(len(cells)):
        bits |= uint64(min(cells[cell], 15)) << place(grid, cell)
    return bits


@helper
def canonical(grid: PackedGrid, bits: Word) -> Word:
    """Return the smallest of a board's orientations."""
    if grid.uses_tables:
        smallest = _smallest_reflection(grid, bits)
        if len(grid.places) == 8:
            smallest = min(smallest, _smallest_reflection(grid, engine.transpose(bits)))
        return smallest
    return _smallest_unpacked(grid.places, bits)


@helper
def _smallest_reflection(grid: PackedGrid, bits: Word) -> Word:
    mirrored = engine.mirror(bits) >> grid.shifts[1]
    return min(bits, mirrored, min(engine.flip(bits), engine.flip(mirrored)) >> grid.shifts[3])


@kernel
def _smallest_unpacked(places: Array, bits: Word) -> Word:
    smallest = bits
    for symmetry in range(1, len(places)):
        turned = uint64(0)
        for cell in range(places.shape[1]):
            turned |= (bits >> places[symmetry, cell] & uint64(15)) << 4 * cell
        smallest = min(smallest, turned)
    return smallest
