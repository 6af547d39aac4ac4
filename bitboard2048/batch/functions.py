"""The public functions on arrays of boards. Each checks its arguments and runs a kernel.

`bits` is boards in either form, and `...` in a shape stands for their leading shape.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitboard2048._util.checks import as_float
from bitboard2048._util.machine import check_memory
from bitboard2048.batch import any_grid, grid_kernels, kernels
from bitboard2048.batch.arguments import as_counters, as_directions, as_size, common_shape
from bitboard2048.batch.forms import Boards, read_boards
from bitboard2048.core.moves import MOVES, Symmetry
from bitboard2048.core.rules import Rules
from bitboard2048.core.tiles import as_base
from bitboard2048.errors import InvalidValueError
from bitboard2048.jit import stream
from bitboard2048.jit.compiler import Array
from bitboard2048.rng import BIG_SPAWN, big_threshold, spawn_odds

_Kernel = Callable[..., None]

_SLICE = 1 << 25  # bytes of boards between checks for Ctrl-C
_MOVE_MAPS = np.array(
    [[symmetry.map_move(move) for symmetry in Symmetry] for move in MOVES], np.uint8
)


def _run(kernel: _Kernel, dtype: Any, *arrays: Array, shared: tuple[Any, ...] = ()) -> Array:
    """Return a new array of `dtype`, filled by `kernel(out, *arrays, *shared)`.

    `arrays` each have an entry for each board, and the first is the boards themselves.
    """
    out = np.empty(len(arrays[0]), dtype)
    if arrays[0].nbytes <= _SLICE:
        kernel(out, *arrays, *shared)
        return out
    step = _SLICE // arrays[0].strides[0] + 1
    for start in range(0, len(out), step):
        kernel(*(array[start : start + step] for array in (out, *arrays)), *shared)
    return out


def _in_lanes(
    kernel: _Kernel, dtype: Any, cells: Array, *arrays: Array, shared: tuple[Any, ...] = ()
) -> Array:
    """Do `_run` for one of the `grid_kernels` that takes scratch space."""
    widest = max(np.dtype(dtype).itemsize, cells.shape[1] * cells.shape[2])
    return _run(kernel, dtype, cells, *arrays, shared=(*shared, grid_kernels.new_scratch(widest)))


def _apply(packed: _Kernel, for_exponents: _Kernel, dtype: Any, boards: Boards) -> Array:
    """Return one number for each board, along one axis, by the kernel for the boards' form."""
    if boards.is_packed:
        return _run(packed, dtype, boards.flat)
    return _in_lanes(for_exponents, dtype, boards.flat)


def move(bits: ArrayLike, direction: ArrayLike) -> Array:
    """Return each board after sliding. `direction` is one move, or one for each board."""
    boards = read_boards(bits)
    directions = as_directions(direction, boards.shape)
    if boards.is_packed:
        return boards.shaped(_run(kernels.move, np.uint64, boards.flat, directions))
    dtype = np.uint8, boards.size
    return boards.shaped(_in_lanes(grid_kernels.move, dtype, boards.flat, directions))


def afterstates(bits: ArrayLike) -> Array:
    """Return `(..., 4)` boards: each after each move, in `Move` order, blocked ones included."""
    boards = read_boards(bits)
    if boards.is_packed:
        return boards.shaped(_run(kernels.afterstates, (np.uint64, 4), boards.flat))
    dtype = np.uint8, (4, *boards.size)
    return boards.shaped(_in_lanes(grid_kernels.afterstates, dtype, boards.flat))


def gain(bits: ArrayLike, direction: ArrayLike, *, base: int = 2) -> NDArray[np.int64]:
    """Return the score of each board's move. `direction` is as for `move`."""
    boards, base = read_boards(bits), as_base(base)
    directions = as_directions(direction, boards.shape)
    if boards.is_packed and base == 2:
        return boards.shaped(_run(kernels.gain, np.int64, boards.flat, directions))
    chosen = np.take_along_axis(_grid_gains(boards, base), directions[:, None], axis=1)
    return boards.shaped(_checked_gains(chosen[:, 0]))


def gains(bits: ArrayLike, *, base: int = 2) -> NDArray[np.int64]:
    """Return `(..., 4)` scores: each board's for each move, in `Move` order."""
    boards, base = read_boards(bits), as_base(base)
    if boards.is_packed and base == 2:
        return boards.shaped(_run(kernels.gains, (np.int64, 4), boards.flat))
    return boards.shaped(_checked_gains(_grid_gains(boards, base)))


def _grid_gains(boards: Boards, base: int) -> Array:
    points = grid_kernels.points_table(base)
    return _in_lanes(grid_kernels.gains, (np.int64, 4), boards.exponents(), shared=(points,))


def _checked_gains(scores: Array) -> Array:
    if scores.max(initial=0) == grid_kernels.TOO_MANY_POINTS:
        raise InvalidValueError(
            "a move scores 2**62 or more, which is too much for an array: use Board.slide "
            "(a uint8 array holds exponents, not face values)"
        )
    return scores


def legal_mask(bits: ArrayLike) -> NDArray[np.uint8]:
    """Return a mask for each board, in which bit `d` is set if direction `d` is legal."""
    boards = read_boards(bits)
    return boards.shaped(_apply(kernels.legal_mask, grid_kernels.legal_mask, np.uint8, boards))


def empty_mask(bits: ArrayLike) -> Array:
    """Return boards with the exponent 1 in each empty cell, and 0 in the others."""
    boards = read_boards(bits)
    if boards.is_packed:
        return boards.shaped(_run(kernels.empty_mask, np.uint64, boards.flat))
    return boards.shaped((boards.flat == 0).view(np.uint8))


def count_empty(bits: ArrayLike) -> NDArray[np.int64]:
    """Return how many cells of each board are empty."""
    boards = read_boards(bits)
    return boards.shaped(_count_empty(boards))


def _count_empty(boards: Boards) -> Array:
    return _apply(kernels.count_empty, grid_kernels.count_empty, np.int64, boards)


def max_exponent(bits: ArrayLike) -> NDArray[np.int64]:
    """Return the exponent of each board's largest tile."""
    boards = read_boards(bits)
    return boards.shaped(_apply(kernels.max_exponent, grid_kernels.max_exponent, np.int64, boards))


def spawn(
    bits: ArrayLike, seed: ArrayLike, index: ArrayLike, big_spawn: float = BIG_SPAWN
) -> Array:
    """Return each board with the tile that draw `index` of the game `seed` adds.

    `seed` and `index` are each one value, or one for each board. Give independent games different
    seeds: the same seed and index make the same draw.
    """
    boards = read_boards(bits)
    draws = as_counters(seed, "seed", boards.shape), as_counters(index, "index", boards.shape)
    threshold = (np.uint64(big_threshold(as_float(big_spawn, "big_spawn"))),)
    if boards.is_packed:
        return boards.shaped(_run(kernels.spawn, np.uint64, boards.flat, *draws, shared=threshold))
    arrays, dtype = (boards.flat, _count_empty(boards), *draws), (np.uint8, boards.size)
    return boards.shaped(_run(grid_kernels.spawn, dtype, *arrays, shared=threshold))


def spawns(
    afterstates: ArrayLike, big_spawn: float = BIG_SPAWN
) -> tuple[Array, NDArray[np.float64], NDArray[np.int64]]:
    """Return every board that a new tile can make, its chance, and the index of its afterstate.

    The three arrays lie along one axis, and the indexes count the afterstates as if those did too.
    The order is that of `Board.spawns`, for one afterstate after another. A full one has none.

    >>> boards, chances, parents = spawns(np.array([[[1, 2]], [[3, 0]]], np.uint8))
    >>> boards.tolist(), chances.tolist(), parents.tolist()
    ([[[3, 1]], [[3, 2]]], [0.9, 0.1], [1, 1])
    """
    boards = read_boards(afterstates, "afterstates")
    tiles, odds = map(np.array, zip(*spawn_odds(as_float(big_spawn, "big_spawn")), strict=True))
    counts = _count_empty(boards) * len(tiles)
    total = int(counts.sum())
    check_memory(total * (16 + boards.flat[:1].nbytes), f"listing {total:,} new boards")
    chances, parents = np.empty(total), np.empty(total, np.int64)
    if boards.is_packed:
        out, kernel = np.empty(total, np.uint64), kernels.spawns
    else:
        out, kernel = boards.flat.repeat(counts, axis=0), grid_kernels.spawns
    kernel(out, chances, parents, boards.flat, tiles, odds)
    return out, chances, parents


def overflows(bits: ArrayLike) -> NDArray[np.bool_]:
    """Return, for each board, whether some move would merge two 32768s that `move` leaves apart.

    That is never so for exponents, which merge as the rules say.
    """
    boards = read_boards(bits)
    if boards.is_packed:
        return boards.shaped(_run(kernels.overflows, np.bool_, boards.flat))
    return np.zeros(boards.shape, np.bool_)


def transpose(bits: ArrayLike) -> Array:
    """Return each board with rows and columns swapped."""
    boards = read_boards(bits)
    if boards.is_packed:
        return boards.shaped(_run(kernels.transpose, np.uint64, boards.flat))
    rows, cols = boards.size
    return _rearranged(boards, np.arange(rows * cols).reshape(rows, cols).T)


def symmetries(bits: ArrayLike) -> Array:
    """Return `(..., 8)` boards: each in each `Symmetry`. A rectangle has only the first four."""
    boards = read_boards(bits)
    if boards.is_packed:
        return boards.shaped(_run(kernels.symmetries, (np.uint64, 8), boards.flat))
    sources = grid_kernels.symmetry_sources(*boards.size)
    return _rearranged(boards, sources.reshape(-1, *boards.size))


def _rearranged(boards: Boards, sources: Array) -> Array:
    """Return `cells[sources]` for each board's cells in reading order."""
    dtype, shared = (np.uint8, sources.shape), (sources.ravel(),)
    return boards.shaped(_in_lanes(grid_kernels.rearrange, dtype, boards.flat, shared=shared))


def canonical(bits: ArrayLike) -> Array:
    """Return the one of each board's `symmetries` that stands for them all, as `Board` does."""
    boards = read_boards(bits)
    if boards.is_packed:
        return boards.shaped(_run(kernels.canonical, np.uint64, boards.flat))
    dtype, shared = (np.uint8, boards.size), (grid_kernels.symmetry_sources(*boards.size),)
    return boards.shaped(_in_lanes(grid_kernels.canonical, dtype, boards.flat, shared=shared))


def symmetry_moves(moves: ArrayLike) -> NDArray[np.uint8]:
    """Return `(..., 8)` moves: each as it is played on each of its board's `symmetries`."""
    shape = common_shape(moves=moves)
    return _MOVE_MAPS[as_directions(moves, shape, "moves").reshape(shape)]


def game_seed(seed: ArrayLike, index: ArrayLike) -> NDArray[np.uint64]:
    """Return the seed of game `index` in the run `seed`. Each is one value, or one a game."""
    shape = common_shape(seed=seed, index=index)
    seeds, indexes = as_counters(seed, "seed", shape), as_counters(index, "index", shape)
    return _run(kernels.game_seeds, np.uint64, seeds, indexes).reshape(shape)


def new_games(
    seeds: ArrayLike,
    start: str = "random",
    big_spawn: float = BIG_SPAWN,
    *,
    size: tuple[int, int] | None = None,
) -> Array:
    """Return the first board of each seed's game. Its next tile has the index 2 in `spawn`.

    The boards are packed, or else exponents if you give the grid's `size`, as `(rows, cols)`.
    """
    rows, cols = (4, 4) if size is None else as_size(size)
    threshold = stream.thresholds(Rules(rows, cols, big_spawn=big_spawn, start=start)).opening
    shape = common_shape(seeds=seeds)
    flat_seeds = as_counters(seeds, "seeds", shape)
    if size is None:
        return _run(kernels.opening, np.uint64, flat_seeds, shared=(threshold,)).reshape(shape)
    cells = _run(any_grid.start_games, (np.uint8, (rows * cols,)), flat_seeds, shared=(threshold,))
    return cells.reshape(*shape, rows, cols)
