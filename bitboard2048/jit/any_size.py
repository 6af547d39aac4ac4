"""The engine for any size, compiled: a board is an array of exponents, one byte a cell."""

from numba import int64

from bitboard2048.jit import stream
from bitboard2048.jit.compiler import Array, Word, inline, kernel


@kernel
def slide(cells: Array, cols: int, move: int, points: Array) -> float:
    """Slide the cells in place. Returns the gain, where making exponent `e` scores `points[e]`."""
    rows, gain = len(cells) // cols, 0.0
    lines, length, across, along = (rows, cols, cols, 1) if move < 2 else (cols, rows, 1, cols)
    first, step = ((length - 1) * along, -along) if move & 1 else (0, along)
    for line in range(lines):
        wall = first + line * across
        free, open_tile = wall, 0
        for place in range(length):
            tile = cells[wall + place * step]
            cells[wall + place * step] = 0
            if tile and tile == open_tile:
                cells[free - step], open_tile = tile + 1, 0
                gain += points[tile + 1]
            elif tile:
                cells[free], open_tile = tile, tile
                free += step
    return gain


@kernel
def legal_mask(cells: Array, cols: int) -> int:
    """Bit `d` is set if direction `d` changes the cells."""
    mask = 0
    for cell in range(len(cells)):
        for shift, step in ((0, 1), (2, cols)):
            if cell + step < len(cells) and (shift or (cell + 1) % cols):
                near, far = cells[cell], cells[cell + step]
                mask |= (far != 0 and (near == 0 or near == far)) << shift
                mask |= (near != 0 and (far == 0 or near == far)) << shift + 1
    return mask


@inline
def count_empty(cells: Array) -> int:
    empty = 0
    for tile in cells:
        empty += tile == 0
    return empty


@kernel
def add_tile(cells: Array, drawn: Word, threshold: Word) -> None:
    """Put in the tile that a draw selects."""
    skip = int64(stream.pick(drawn, count_empty(cells)))
    for cell in range(len(cells)):
        if cells[cell] == 0:
            if skip == 0:
                cells[cell] = stream.spawn_exponent(drawn, threshold)
                return
            skip -= 1


@inline
def copy(target: Array, source: Array) -> None:
    """`target[:] = source`, which would allocate."""
    for cell in range(len(source)):
        target[cell] = source[cell]
