"""The public functions on arrays of packed boards. Each checks its arguments and runs a kernel."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitboard2048._util.checks import as_float
from bitboard2048.batch import kernels
from bitboard2048.batch.arguments import as_boards, as_counters, as_directions, is_scalar
from bitboard2048.core.moves import MOVES, Symmetry
from bitboard2048.core.rules import Rules
from bitboard2048.jit import stream
from bitboard2048.jit.compiler import Array
from bitboard2048.rng import BIG_SPAWN, big_threshold

_SLICE = 1 << 22  # boards between checks for Ctrl-C
_MOVE_MAPS = np.array(
    [[symmetry.map_move(move) for symmetry in Symmetry] for move in MOVES], np.uint8
)


def _run(kernel: Callable[..., None], dtype: Any, boards: Array, *rest: Any) -> Array:
    """Return a new array of `dtype`, filled by `kernel(out, boards, *rest)`."""
    out = np.empty(len(boards), dtype)
    arguments = (out, boards, *rest)
    if len(out) <= _SLICE:
        kernel(*arguments)
        return out
    for start in range(0, len(out), _SLICE):
        kernel(*(value[start : start + _SLICE] if value.ndim else value for value in arguments))
    return out


def _count(*arguments: Any) -> int:
    """Return the length of the longest argument, or 1 if all are single values."""
    return max((len(values) for values in arguments if not is_scalar(values)), default=1)


def move(bits: ArrayLike, direction: ArrayLike) -> NDArray[np.uint64]:
    """Return each board after sliding. `direction` is one move, or one for each board."""
    boards = as_boards(bits)
    return _run(kernels.move, np.uint64, boards, as_directions(direction, len(boards)))


def gain(bits: ArrayLike, direction: ArrayLike) -> NDArray[np.int64]:
    """Return the score of each board's move. `direction` is as for `move`."""
    boards = as_boards(bits)
    return _run(kernels.gain, np.int64, boards, as_directions(direction, len(boards)))


def afterstates(bits: ArrayLike) -> NDArray[np.uint64]:
    """Return `(n, 4)` boards: each after each move, in `Move` order, blocked ones included."""
    return _run(kernels.afterstates, (np.uint64, 4), as_boards(bits))


def gains(bits: ArrayLike) -> NDArray[np.int64]:
    """Return `(n, 4)` scores: each board's for each move, in `Move` order."""
    return _run(kernels.gains, (np.int64, 4), as_boards(bits))


def legal_mask(bits: ArrayLike) -> NDArray[np.uint8]:
    """Return a mask for each board, in which bit `d` is set if direction `d` is legal."""
    return _run(kernels.legal_mask, np.uint8, as_boards(bits))


def empty_mask(bits: ArrayLike) -> NDArray[np.uint64]:
    """Return a mask for each board, with the lowest bit of each empty cell."""
    return _run(kernels.empty_mask, np.uint64, as_boards(bits))


def spawn(
    bits: ArrayLike, seed: ArrayLike, index: ArrayLike, big_spawn: float = BIG_SPAWN
) -> NDArray[np.uint64]:
    """Return each board with the tile that draw `index` of the game `seed` adds.

    `seed` and `index` are each one value, or one for each board. Give independent games different
    seeds: the same seed and index make the same draw.
    """
    boards = as_boards(bits)
    seeds = as_counters(seed, "seed", len(boards))
    indexes = as_counters(index, "index", len(boards))
    threshold = np.uint64(big_threshold(as_float(big_spawn, "big_spawn")))
    return _run(kernels.spawn, np.uint64, boards, seeds, indexes, threshold)


def count_empty(bits: ArrayLike) -> NDArray[np.int64]:
    """Return how many cells of each board are empty."""
    return _run(kernels.count_empty, np.int64, as_boards(bits))


def max_exponent(bits: ArrayLike) -> NDArray[np.int64]:
    """Return the exponent of each board's largest tile."""
    return _run(kernels.max_exponent, np.int64, as_boards(bits))


def transpose(bits: ArrayLike) -> NDArray[np.uint64]:
    """Return each board with rows and columns swapped."""
    return _run(kernels.transpose, np.uint64, as_boards(bits))


def overflows(bits: ArrayLike) -> NDArray[np.bool_]:
    """Return, for each board, whether the rules would merge two 32768s in some move."""
    return _run(kernels.overflows, np.bool_, as_boards(bits))


def canonical(bits: ArrayLike) -> NDArray[np.uint64]:
    """Return the smallest of each board's eight orientations."""
    return _run(kernels.canonical, np.uint64, as_boards(bits))


def symmetries(bits: ArrayLike) -> NDArray[np.uint64]:
    """Return `(n, 8)` boards: each in each `Symmetry`."""
    return _run(kernels.symmetries, (np.uint64, 8), as_boards(bits))


def symmetry_moves(moves: ArrayLike) -> NDArray[np.uint8]:
    """Return `(n, 8)` moves: each as it is played on each of its board's `symmetries`."""
    return _MOVE_MAPS[as_directions(moves, _count(moves), "moves")]


def game_seed(seed: ArrayLike, index: ArrayLike) -> NDArray[np.uint64]:
    """Return the seed of game `index` in the run `seed`. Each is one value, or one a game."""
    count = _count(seed, index)
    seeds, indexes = as_counters(seed, "seed", count), as_counters(index, "index", count)
    return _run(kernels.game_seeds, np.uint64, seeds, indexes)


def new_games(
    seeds: ArrayLike, start: str = "random", big_spawn: float = BIG_SPAWN
) -> NDArray[np.uint64]:
    """Return the first board of each seed's game. Its next tile has the index 2 in `spawn`."""
    threshold = stream.thresholds(Rules(big_spawn=big_spawn, start=start)).opening
    return _run(kernels.opening, np.uint64, as_counters(seeds, "seeds", _count(seeds)), threshold)
