"""The rules on 64 boards of any grid, side by side. It is `lanes` with the size as a parameter.

`cells` has a row of 64 bytes for each of the grid's `size` cells, and every value here is such a
row: a vector with a byte for each board. A mask has 255 in the boards where it holds.
"""

from typing import Any

import numpy as np

from bitboard2048.batch.lanes import BLOCK
from bitboard2048.jit import any_size, vectors
from bitboard2048.jit.compiler import Array, helper, kernel
from bitboard2048.jit.intrinsics import on_stack

MAX_COUNTED = 255  # cells are counted in a byte
NO_MOVE = 4
CHUNK = 16  # cells that go in or out of the lanes together


@helper
def get(cells: Array, cell: int) -> Any:
    """Return one cell of all the boards."""
    return vectors.load(cells, cell * BLOCK, BLOCK)


@helper
def put(cells: Array, cell: int, value: Any) -> None:
    """Set one cell of all the boards."""
    vectors.store(cells, cell * BLOCK, value)


@helper
def _is_zero(value: Any) -> Any:
    return vectors.equal(value, 0)


@helper
def where(mask: Any, chosen: Any, otherwise: Any) -> Any:
    """Return `chosen` in the boards of `mask`, and `otherwise` in the rest."""
    return otherwise ^ (chosen ^ otherwise) & mask


@helper
def _drop_cell(cells: Array, first: int, last: int, along: int, mask: Any) -> None:
    """In the boards of `mask`, drop the cell `first`, and move those up to `last` a step nearer."""
    cell, tile = first, get(cells, first)
    while cell != last:
        following = get(cells, cell + along)
        put(cells, cell, where(mask, following, tile))
        cell, tile = cell + along, following
    put(cells, last, tile & (mask ^ 255))


@helper
def slide_line(cells: Array, wall: int, along: int, length: int) -> None:
    """Slide a line towards its cell `wall`, in place. `along` is the step to its next cell."""
    last = wall + (length - 1) * along
    for at in range(length - 2, -1, -1):  # close the gaps
        cell = wall + at * along
        _drop_cell(cells, cell, last, along, _is_zero(get(cells, cell)))
    for at in range(length - 1):  # merge the pairs
        cell = wall + at * along
        tile = get(cells, cell)
        is_pair = vectors.equal(tile, get(cells, cell + along))
        put(cells, cell, tile + (vectors.minimum(tile, 1) & is_pair))
        _drop_cell(cells, cell + along, last, along, is_pair)


@helper
def move(cells: Array, line: Array, size: int, cols: int, moves: Any) -> None:
    """Play each board's own move, in place, or none for `NO_MOVE`. `line` is scratch space."""
    reverse = vectors.equal(moves & 1, 1)
    for forward in range(0, 4, 2):  # left or right, and then up or down
        lines, length, _, across, along = any_size.lines_of(size, cols, forward)
        chosen, last = vectors.equal(moves >> 1, forward >> 1), length - 1
        for number in range(lines):
            near, far = number * across, number * across + last * along
            for at in range(length):  # copy the line out, with its wall first
                tile = where(reverse, get(cells, far - at * along), get(cells, near + at * along))
                put(line, at, tile)
            slide_line(line, 0, 1, length)
            for at in range(length):  # copy it back
                tile = where(reverse, get(line, last - at), get(line, at))
                put(cells, near + at * along, where(chosen, tile, get(cells, near + at * along)))


@helper
def list_merges(merged: Array, cells: Array, size: int, cols: int, direction: int) -> int:
    """Fill rows of `merged` with the exponents that a move makes, or 0. Returns how many rows.

    Two merges never end in neighbouring cells, so each two cells of a line share a row.
    """
    lines, length, _, across, along = any_size.lines_of(size, cols, direction)
    for line in range(lines):
        open_tile = get(cells, line * across)  # the last tile, while it may still merge
        for at in range(1, length):
            tile, row = get(cells, line * across + at * along), line * (length // 2) + (at - 1) // 2
            is_empty = vectors.equal(tile, 0)
            is_pair = vectors.equal(tile, open_tile) & (is_empty ^ 255)
            made = tile + 1 & is_pair
            put(merged, row, made if at % 2 else made | get(merged, row))
            open_tile = where(is_empty, open_tile, tile & (is_pair ^ 255))
    return int(lines * (length // 2))


@helper
def count_empty(cells: Array, size: int) -> Any:
    """Return how many cells are empty, of up to `MAX_COUNTED`."""
    count = _is_zero(get(cells, 0)) & 1
    for cell in range(1, size):
        count = count - _is_zero(get(cells, cell))  # a mask is -1
    return count


@helper
def legal_mask(cells: Array, size: int, cols: int) -> Any:
    """Return, for each board, a byte in which bit `d` is set if direction `d` is legal."""
    blocked = get(cells, 0) & 0
    for direction in range(0, 4, 2):  # left and right, and then up and down
        lines, length, _, across, along = any_size.lines_of(size, cols, direction)
        forward = backward = blocked & 0  # not 0 once some tile can move that way
        for line in range(lines):
            for at in range(length - 1):
                cell = line * across + at * along
                near, far = get(cells, cell), get(cells, cell + along)
                is_pair = vectors.equal(near, far)
                forward = forward | far & (is_pair | _is_zero(near))
                backward = backward | near & (is_pair | _is_zero(far))
        blocked = blocked | _is_zero(forward) & 1 << direction | _is_zero(backward) & 2 << direction
    return blocked ^ 15


@helper
def _riffle(target: Array, source: Array) -> None:
    """Interleave the first eight of 16 rows with the last eight."""
    for row in range(CHUNK // 2):
        low, high = vectors.interleaved(get(source, row), get(source, row + CHUNK // 2))
        put(target, 2 * row, low)
        put(target, 2 * row + 1, high)


@helper
def _transpose(square: Array, spare: Array) -> None:
    """Transpose each of the four 16x16 squares in 16 rows, in place.

    A byte's place in its square has eight bits, and each riffle rotates them by one:

        rrrr cccc  ->  rrrc cccr  ->  ...  ->  cccc rrrr
    """
    for _ in range(2):
        _riffle(spare, square)
        _riffle(square, spare)


@helper
def _two_boards(boards: Array, at: int, apart: int) -> Any:
    return vectors.joined(vectors.load(boards, at, CHUNK), vectors.load(boards, at + apart, CHUNK))


@kernel
def load(cells: Array, stride: int, boards: Array, size: int, padded: Array) -> None:
    """Fill rows of `cells`, `stride` apart, from up to 64 boards at the start of a flat array.

    Whole chunks are read, so `cells` needs room for 15 more rows. For the same reason, boards at
    the array's end are first copied to the scratch space `padded`.
    """
    square, spare = on_stack(CHUNK * BLOCK, np.uint8), on_stack(CHUNK * BLOCK, np.uint8)
    source = boards
    if len(boards) < BLOCK * size + CHUNK:
        any_size.copy(padded, boards)
        source = padded
    apart = CHUNK * size
    for first in range(0, size, CHUNK):
        for row in range(CHUNK):  # it gets a chunk of the boards `row`, `row + 16` and so on
            at = row * size + first
            low, high = _two_boards(source, at, apart), _two_boards(source, at + 2 * apart, apart)
            put(square, row, vectors.joined(low, high))
        _transpose(square, spare)
        for row in range(CHUNK):
            vectors.store(cells, (first + row) * stride, get(square, row))


@kernel
def store(boards: Array, cells: Array, stride: int, size: int, padded: Array) -> None:
    """Write `cells` to the first 64 boards of a flat array, as `load` reads them.

    A board's last chunk spills into the next board, so those chunks are written first. The last
    board spills too: fill an array from its start to its end.
    """
    square, spare = on_stack(CHUNK * BLOCK, np.uint8), on_stack(CHUNK * BLOCK, np.uint8)
    is_at_end = len(boards) < BLOCK * size + CHUNK
    target = padded if is_at_end else boards
    for first in range((size - 1) // CHUNK * CHUNK, -1, -CHUNK):
        for row in range(CHUNK):
            put(square, row, vectors.load(cells, (first + row) * stride, BLOCK))
        _transpose(square, spare)
        for quarter in range(BLOCK // CHUNK):
            for row in range(CHUNK):
                chunk = vectors.load(square, row * BLOCK + quarter * CHUNK, CHUNK)
                vectors.store(target, (quarter * CHUNK + row) * size + first, chunk)
    if is_at_end:
        any_size.copy(boards, padded[: len(boards)])
