"""Whole games of uniformly random legal moves."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitboard2048._util.checks import as_int
from bitboard2048._util.machine import MAX_THREADS, check_memory, usable_cores
from bitboard2048.batch.arguments import as_boards
from bitboard2048.batch.lanes import LANES
from bitboard2048.batch.playout_kernel import new_workspace, play_out
from bitboard2048.core.rules import Rules
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.jit import stream
from bitboard2048.jit.compiler import Array
from bitboard2048.rng import BIG_SPAWN, as_seed
from bitboard2048.tables import CAP

_SLICE = 32768  # games in a kernel call: enough to fill the lanes, and few enough for Ctrl-C
_NO_BOARDS = np.empty(0, np.uint64)


@dataclass(frozen=True, eq=False)
class Playouts:
    """The results of `random_playouts`: arrays with an entry for each game, and the run's seed.

    `scores` count from where each game began, and `boards` are the final ones. Play is exact past
    32768; `overflowed` marks the games whose final board shows a larger tile as 32768.
    """

    scores: NDArray[np.int64]
    moves: NDArray[np.int32]
    boards: NDArray[np.uint64]
    overflowed: NDArray[np.bool_]
    seed: int


def random_playouts(
    n: int | None = None,
    seed: int | None = None,
    start: str = "random",
    boards: ArrayLike | None = None,
    big_spawn: float = BIG_SPAWN,
    threads: int | None = None,
) -> Playouts:
    """Play `n` games of uniformly random legal moves to the end, and return their results.

    Game `i` has the seed `game_seed(seed, i)`, whatever the number of `threads` (by default, every
    core). Games begin anew, or from `boards` with the player to move: one board for each game, or
    one for all.

    >>> round(random_playouts(1_000_000, seed=1).scores.mean())
    1096
    """
    starts = _NO_BOARDS
    if boards is not None:
        starts = as_boards(boards, "boards")
    elif n is None:
        raise InvalidTypeError("random_playouts needs n, or the boards to play from")
    count = len(starts) if n is None else as_int(n, "n", 0, 2**63)
    if boards is not None and len(starts) not in (1, count):
        raise InvalidValueError(f"n is {count}, but boards holds {len(starts)}: give {count} or 1")
    seed = as_seed(seed)
    rules = Rules(big_spawn=big_spawn, start=start)
    threads = usable_cores() if threads is None else as_int(threads, "threads", 1, MAX_THREADS)
    check_memory(22 * count, f"playing {count:,} games")
    scores, moves, finals, largest = play_range(range(count), seed, rules, threads, starts)
    return Playouts(scores, moves, finals, largest > CAP, seed)


def play_range(
    games: range, seed: int, rules: Rules, threads: int = 1, starts: Array = _NO_BOARDS
) -> tuple[Array, ...]:
    """Play some games of a run, with no check of the arguments.

    Returns arrays of their scores, counts of moves, last boards and largest exponents.
    """
    dtypes = np.int64, np.int32, np.uint64, np.uint8
    results = tuple(np.empty(len(games), dtype) for dtype in dtypes)
    thresholds = stream.thresholds(rules)
    slices = threads * (len(games) // (threads * _SLICE) + 1)  # so that all threads end together
    size = max(8 * LANES, -(-len(games) // slices))

    def play(offset: int) -> None:
        parts = tuple(column[offset : offset + size] for column in results)
        boards = starts.repeat(len(parts[0])) if len(starts) == 1 else starts[offset:][:size].copy()
        first = np.uint64(games.start + offset)
        play_out(new_workspace(), np.uint64(seed), first, boards, thresholds, parts)

    offsets = range(0, len(games), size)
    if threads == 1 or len(offsets) < 2:
        for offset in offsets:
            play(offset)
        return results
    play_range(range(1), seed, rules)  # compile in this thread, where Ctrl-C can interrupt it
    pool = ThreadPoolExecutor(threads)
    try:
        list(pool.map(play, offsets))
    finally:
        pool.shutdown(cancel_futures=True)
    return results
