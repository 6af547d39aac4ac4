"""The loops behind `batch.functions` for exponents. `kernels` has those for packed boards.

`boards` is `(n, rows, cols)`. Each loop fills `out`, as the public function of its name says. Those
that take `scratch` work in `grid_lanes`, on 64 boards at a time.
"""

from functools import lru_cache

import numpy as np
from numba import int64, uint8, uint64

from bitboard2048.batch import grid_lanes
from bitboard2048.batch.grid_lanes import CHUNK, MAX_COUNTED, get, put
from bitboard2048.batch.lanes import BLOCK
from bitboard2048.core import list_engine
from bitboard2048.core.moves import Symmetry
from bitboard2048.jit import any_size, stream, vectors
from bitboard2048.jit.arrays import aligned_zeros
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import on_stack

TOO_MANY_POINTS = 2**62  # a gain stops here, so that no sum overflows

_CELLS, _RESULTS, _PADDED = range(3)  # the rows of `scratch`


def new_scratch(cells: int) -> Array:
    """Return one thread's `scratch`, for results of up to that many cells a board."""
    return aligned_zeros(3 * (cells + CHUNK) * BLOCK, np.uint8).reshape(3, -1)


@lru_cache(maxsize=8)
def points_table(base: int) -> Array:
    """Return the face value of each exponent, or `TOO_MANY_POINTS` if that is less."""
    return np.array([0] + [min(base**exponent, TOO_MANY_POINTS) for exponent in range(1, 256)])


@lru_cache(maxsize=32)
def symmetry_sources(rows: int, cols: int) -> Array:
    """Return `[symmetry, cell]`: which cell comes to lie there. A rectangle has four symmetries."""
    cells, symmetries = tuple(range(rows * cols)), list(Symmetry)[: 8 if rows == cols else 4]
    return np.array([list_engine.transform(cells, cols, symmetry) for symmetry in symmetries])


@helper
def _load(scratch: Array, boards: Array, first: int) -> None:
    """Fill the lanes' cells with the boards from `first` on."""
    size = boards.shape[1] * boards.shape[2]
    flat = boards.reshape(boards.size)
    grid_lanes.load(scratch[_CELLS], int64(BLOCK), flat[first * size :], size, scratch[_PADDED])


@helper
def _store(out: Array, first: int, cells: Array, scratch: Array) -> None:
    """Write the lanes' `cells` to the entries of `out` from `first` on."""
    size = out.size // len(out)
    grid_lanes.store(
        out.reshape(out.size)[first * size :], cells, int64(BLOCK), size, scratch[_PADDED]
    )


@kernel
def move(out: Array, boards: Array, directions: Array, scratch: Array) -> None:
    (count, rows, cols), cells, line = boards.shape, scratch[_CELLS], scratch[_RESULTS]
    for first in range(0, count, BLOCK):
        _load(scratch, boards, first)
        any_size.copy(line, directions[first : first + BLOCK])
        grid_lanes.move(cells, line, rows * cols, cols, get(line, 0))
        _store(out, first, cells, scratch)


@kernel
def afterstates(out: Array, boards: Array, scratch: Array) -> None:
    count, rows, cols = boards.shape
    size, cells, results = rows * cols, scratch[_CELLS], scratch[_RESULTS]
    for first in range(0, count, BLOCK):
        _load(scratch, boards, first)
        for direction in range(4):
            for cell in range(size):
                put(results, direction * size + cell, get(cells, cell))
            lines, length, wall, across, along = any_size.lines_of(size, cols, direction)
            for line in range(lines):
                start = direction * size + wall + line * across
                grid_lanes.slide_line(results, start, along, length)
        _store(out, first, results, scratch)


@kernel
def legal_mask(out: Array, boards: Array, scratch: Array) -> None:
    count, rows, cols = boards.shape
    for first in range(0, count, BLOCK):
        _load(scratch, boards, first)
        put(scratch[_RESULTS], 0, grid_lanes.legal_mask(scratch[_CELLS], rows * cols, cols))
        any_size.copy(out[first:], scratch[_RESULTS][: min(BLOCK, count - first)])


@kernel
def rearrange(out: Array, boards: Array, sources: Array, scratch: Array) -> None:
    """Give each entry of `out` the cells of its board that the flat array `sources` names."""
    for first in range(0, len(boards), BLOCK):
        _load(scratch, boards, first)
        for cell in range(len(sources)):
            put(scratch[_RESULTS], cell, get(scratch[_CELLS], sources[cell]))
        _store(out, first, scratch[_RESULTS], scratch)


@kernel
def canonical(out: Array, boards: Array, symmetries: Array, scratch: Array) -> None:
    """`symmetries` is `symmetry_sources`. The last cell counts most, as in a packed board."""
    size, cells, smallest = symmetries.shape[1], scratch[_CELLS], scratch[_RESULTS]
    for first in range(0, len(boards), BLOCK):
        _load(scratch, boards, first)
        for cell in range(size):
            put(smallest, cell, get(cells, cell))
        for symmetry in range(1, len(symmetries)):
            is_smaller = vectors.broadcast(uint8(0), BLOCK)
            for cell in range(size):
                new, old = get(cells, symmetries[symmetry, cell]), get(smallest, cell)
                is_at_most = vectors.equal(vectors.minimum(new, old), new)
                is_smaller = grid_lanes.where(vectors.equal(new, old), is_smaller, is_at_most)
            for cell in range(size):
                new, old = get(cells, symmetries[symmetry, cell]), get(smallest, cell)
                put(smallest, cell, grid_lanes.where(is_smaller, new, old))
        _store(out, first, smallest, scratch)


@kernel
def gains(out: Array, boards: Array, points: Array, scratch: Array) -> None:
    """`points` is a `points_table`. Opposite moves gain the same, so only two are worked out."""
    count, rows, cols = boards.shape
    cells, merged = scratch[_CELLS], scratch[_RESULTS]
    for first in range(0, count, BLOCK):
        _load(scratch, boards, first)
        for direction in range(0, 4, 2):
            merges = grid_lanes.list_merges(merged, cells, rows * cols, cols, direction)
            for lane in range(min(BLOCK, count - first)):
                gain = uint64(0)
                for merge in range(merges):
                    made = merged[uint64(merge * BLOCK + lane)]
                    gain = min(gain + uint64(points[made]), uint64(TOO_MANY_POINTS))
                out[uint64(first + lane), direction] = gain
                out[uint64(first + lane), direction + 1] = gain


@kernel
def count_empty(out: Array, boards: Array, scratch: Array) -> None:
    size, cells, counts = boards.shape[1] * boards.shape[2], scratch[_CELLS], scratch[_RESULTS]
    for first in range(0, len(boards), BLOCK):
        _load(scratch, boards, first)
        totals = out[first : first + BLOCK]
        for start in range(0, size, MAX_COUNTED):
            part = min(size - start, MAX_COUNTED)
            put(counts, 0, grid_lanes.count_empty(cells[start * BLOCK :], part))
            for lane in range(len(totals)):
                totals[lane] = counts[lane] + (totals[lane] if start else 0)


@kernel
def max_exponent(out: Array, boards: Array, scratch: Array) -> None:
    (count, rows, cols), cells = boards.shape, scratch[_CELLS]
    for first in range(0, count, BLOCK):
        _load(scratch, boards, first)
        largest = get(cells, 0)
        for cell in range(1, rows * cols):
            largest = vectors.maximum(largest, get(cells, cell))
        put(scratch[_RESULTS], 0, largest)
        any_size.copy(out[first:], scratch[_RESULTS][: min(BLOCK, count - first)])


@kernel
def spawn(
    out: Array, boards: Array, empties: Array, seeds: Array, indexes: Array, threshold: Word
) -> None:
    """`empties` is the boards' `count_empty`."""
    size = boards.shape[1] * boards.shape[2]
    before, after = boards.reshape(len(boards), size), out.reshape(len(out), size)
    for at in range(len(boards)):
        drawn = stream.draw(seeds[at], indexes[at])
        skip, tile = int64(stream.pick(drawn, empties[at])), stream.spawn_exponent(drawn, threshold)
        for cell in range(size):
            held = before[at, cell]
            after[at, cell] = held | tile * ((held | skip) == 0)
            skip -= held == 0


@kernel
def spawns(
    out: Array, chances: Array, parents: Array, boards: Array, tiles: Array, odds: Array
) -> None:
    """As `kernels.spawns`, but `out` must already hold a copy of each new board's parent."""
    size, count = boards.shape[1] * boards.shape[2], 0
    before, after = boards.reshape(len(boards), size), out.reshape(len(out), size)
    gaps = on_stack(size, np.uint16)
    for parent in range(len(boards)):
        empties = 0
        for cell in range(size):
            gaps[uint64(empties)] = cell
            empties += before[parent, cell] == 0
        for kind in range(len(tiles)):
            tile, chance = tiles[kind], odds[kind] / empties
            for gap in range(empties):
                at = uint64(count + gap * len(tiles) + kind)
                after[at, gaps[gap]], chances[at], parents[at] = tile, chance, parent
        count += empties * len(tiles)
