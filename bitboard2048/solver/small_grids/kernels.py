"""The solver's inner loops. Every board that is kept is in its canonical orientation.

A `goal` is a tile's exponent in every nibble, or 0 for the score. A board that has the tile is won,
is worth 1, and is not kept.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048.jit import engine, grids, stream
from bitboard2048.jit.compiler import Array, Word, helper, kernel, method
from bitboard2048.jit.intrinsics import on_stack, popcount, prefetch_many, select
from bitboard2048.rng import GAMMA, START_DRAWS

BLOCKED = -1.0  # the value of an illegal move. An afterstate that is not known has NaN.
ENTRY = np.dtype([("key", np.uint64), ("value", np.float64)])

_GROUP = 64  # boards whose afterstates are looked up together


@method
def value_of(layer: Any, key: Word) -> Word:
    """Return the value of an afterstate in a layer."""


class HashedLayer(NamedTuple):
    """A layer as a hash table, for the backward sweep. It has every key that is asked for."""

    entries: Array

    def value_of(self, key: Word) -> Word:
        return self.entries[_slot(self.entries, key)]["value"]


class SortedLayer(NamedTuple):
    """A layer as it is stored, for binary search."""

    keys: Array
    values: Array

    def value_of(self, key: Word) -> Word:
        low, high = 0, len(self.keys)
        while low < high:
            middle = (low + high) // 2
            if self.keys[middle] < key:
                low = middle + 1
            else:
                high = middle
        return self.values[low] if low < len(self.keys) and self.keys[low] == key else np.nan


class _PutOff(NamedTuple):
    """Stands in for a layer, so that the lookup can be made later. It notes the key, and says 0."""

    wanted: Array

    def value_of(self, key: Word) -> Word:
        self.wanted[0] = key
        return 0.0


@helper
def _slot(entries: Array, key: Word) -> Word:
    """Return where a key is in a hash table, or else the free slot for it."""
    slot = (key * uint64(GAMMA) >> 32) * uint64(len(entries)) >> 32
    while entries[slot]["key"] != key and entries[slot]["key"]:
        slot = slot + uint64(1) if slot + uint64(1) < uint64(len(entries)) else uint64(0)
    return slot


@kernel
def fill_hashed(entries: Array, keys: Array, values: Array) -> None:
    """Put keys and their values in the empty hash table of a `HashedLayer`."""
    for at in range(len(keys)):
        entry = entries[_slot(entries, keys[at])]
        entry["key"], entry["value"] = keys[at], values[at]


@helper
def _is_won(bits: Word, goal: Word) -> Any:
    return goal != 0 and engine.empty_mask(bits ^ goal) != 0


@kernel
def canonical_starts(grid: Any, starts: Array, goal: Word, out: Array) -> None:
    """Fill `out` with `(n, cells)` exponents, packed and canonical, or with 0 where one is won."""
    for at in range(len(starts)):
        board = grids.pack(grid, starts[at])
        out[at] = uint64(0) if _is_won(board, goal) else grids.canonical(grid, board)


@kernel
def add_tiles(grid: Any, afterstates: Array, exponent: Word, goal: Word, out: Array) -> int:
    """List in `out` the boards that a new tile of `exponent` makes, and return how many."""
    count = 0
    for after in afterstates:
        empty = grids.empty_mask(grid, after)
        while empty:
            rest = empty & empty - uint64(1)
            board, empty = after | (empty ^ rest) * exponent, rest
            out[count] = grids.canonical(grid, board)
            count += not _is_won(board, goal)
    return count


@kernel
def make_moves(grid: Any, boards: Array, goal: Word, out: Array) -> int:
    """List in `out` the afterstates of some boards, and return how many."""
    count = 0
    for board in boards:
        for after in grids.afterstates(grid, board):
            out[count] = grids.canonical(grid, after)
            count += after != board and not _is_won(after, goal)
    return count


@helper
def _move_value(grid: Any, layer: Any, board: Word, move: int, goal: Word) -> Word:
    after = grids.move(grid, board, move)
    if after == board:
        return BLOCKED
    if _is_won(after, goal) or _is_won(board, goal):
        return 1.0
    gain = 0.0 if goal else grids.gain(grid, board, move)
    return gain + value_of(layer, grids.canonical(grid, after))


@kernel
def add_expected(
    grid: Any,
    afterstates: Array,
    exponent: Word,
    chance: float,
    layer: HashedLayer,
    goal: Word,
    out: Array,
) -> None:
    """Add to each afterstate's value the part that comes from new tiles of `exponent`."""
    for at in range(len(afterstates)):
        empty = grids.empty_mask(grid, afterstates[at])
        total, empty_cells = 0.0, popcount(empty)
        while empty:
            rest = empty & empty - uint64(1)
            board, empty = afterstates[at] | (empty ^ rest) * exponent, rest
            total += max(
                1.0 if _is_won(board, goal) else 0.0,
                _move_value(grid, layer, board, 0, goal),
                _move_value(grid, layer, board, 1, goal),
                _move_value(grid, layer, board, 2, goal),
                _move_value(grid, layer, board, 3, goal),
            )
        out[at] += chance * total / empty_cells


class Layers(NamedTuple):
    """Afterstates and their values, by the sum of their tiles and then by key."""

    first_sum: int
    ends: Array  # 0, and then where each layer ends
    keys: Array
    values: Array


@helper
def _layer_span(layers: Layers, board: Word) -> tuple[Word, Word]:
    """Return where the layer of a board's afterstates starts and ends. It may be empty."""
    total = 0
    for cell in range(16):
        total += 1 << int64(board >> 4 * cell & uint64(15)) & ~1  # an empty cell adds 0
    number = (total - layers.first_sum) // 2
    if 0 <= number < len(layers.ends) - 1:
        return layers.ends[number], layers.ends[number + 1]
    return uint64(0), uint64(0)


@helper
def _clipped(value: Word, goal: Word) -> Word:
    return 1.0 if goal and value > 1 else value  # rounding can take a chance past 1


@kernel
def move_values(grid: Any, layers: Layers, goal: Word, board: Word, out: Array) -> None:
    """Fill `out` with the value of each of a board's four moves."""
    start, end = _layer_span(layers, board)
    layer = SortedLayer(layers.keys[start:end], layers.values[start:end])
    for move in range(4):
        out[move] = _clipped(_move_value(grid, layer, board, move, goal), goal)


@kernel
def batch_move_values(grid: Any, layers: Layers, goal: Word, boards: Array, out: Array) -> None:
    """Do `move_values` for `(n, cells)` exponents, into the flat array `out`.

    A binary search waits for memory at each step. So the searches of a group of boards take each
    step together, and wait at the same time.
    """
    wanted, slots = on_stack(4 * _GROUP, np.uint64), on_stack(4 * _GROUP, np.int64)
    lows, lengths = on_stack(4 * _GROUP, np.uint64), on_stack(4 * _GROUP, np.uint64)
    keys, one = layers.keys, uint64(1)
    for first in range(0, len(boards), _GROUP):
        count, longest = 0, uint64(0)
        for at in range(first, min(first + _GROUP, len(boards))):
            board = grids.pack(grid, boards[at])
            start, end = _layer_span(layers, board)
            longest = max(longest, end - start)
            for move in range(4):
                wanted[count] = 0  # no afterstate is empty, so this means that none is asked for
                value = _move_value(grid, _PutOff(wanted[count:]), board, move, goal)
                out[4 * at + move] = np.nan if wanted[count] and start == end else value
                slots[count], lows[count], lengths[count] = 4 * at + move, start, end - start
                count += (wanted[count] != 0) & (start != end)
        while longest > one:
            longest -= longest >> one
            for search in range(count):
                low, half = lows[search], lengths[search] >> one
                low = select(keys[low + half] <= wanted[search], low + half, low)
                lows[search], lengths[search] = low, lengths[search] - half
                prefetch_many(keys, low + (lengths[search] >> one))
        for search in range(count):
            prefetch_many(layers.values, lows[search])
        for search in range(count):
            value = layers.values[lows[search]] if keys[lows[search]] == wanted[search] else np.nan
            out[slots[search]] = _clipped(out[slots[search]] + value, goal)


@kernel
def play(
    grid: Any,
    layers: Layers,
    goal: Word,
    board: Word,
    seed: Word,
    threshold: Word,
    values: Array,
    path: Array,
) -> tuple[int, Word]:
    """Play the best moves, while they are known and fit in `path`.

    Returns how many were played, and the last board. `values` is scratch space.
    """
    for played in range(len(path)):
        move_values(grid, layers, goal, board, values)
        best = 0
        for move in range(4):
            if np.isnan(values[move]):
                return played, board
            best = move if values[move] > values[best] else best
        if values[best] == BLOCKED:
            return played, board
        drawn = stream.draw(seed, played + START_DRAWS)
        board = grids.add_tile(grid, grids.move(grid, board, best), drawn, threshold)
        path[played] = best
    return len(path), board
