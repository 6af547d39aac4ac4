"""Whole games of uniformly random legal moves."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitboard2048._util.checks import as_choice, as_float, as_int
from bitboard2048._util.machine import MAX_THREADS, check_memory, usable_cores
from bitboard2048.batch.arguments import as_boards
from bitboard2048.batch.lanes import LANES
from bitboard2048.batch.playout_kernel import new_workspace, play_out
from bitboard2048.core.rules import STARTS
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.jit import stream
from bitboard2048.jit.compiler import Array
from bitboard2048.rng import BIG_SPAWN, as_seed
from bitboard2048.tables import CAP

_SLICE = 32768  # games to a kernel call: long enough to fill the lanes, short enough for Ctrl-C
_NO_BOARDS = np.empty(0, np.uint64)
_RESULT_TYPES = (np.int64, np.int32, np.uint64, np.uint8)  # score, moves, board, top exponent


@dataclass(frozen=True, eq=False)
class Playouts:
    """One entry a game, and the seed of the run.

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
    """Play `n` games of uniformly random legal moves to the end.

    Game `i` has the seed `game_seed(seed, i)`, whatever the number of `threads` (by default, every
    core). Games begin anew, or from `boards` with the player to move: one board for each game, or
    one for all.

    >>> round(random_playouts(1_000_000, seed=1).scores.mean())
    1096
    """
    starts = _NO_BOARDS if boards is None else as_boards(boards, "boards")
    if n is None and boards is None:
        raise InvalidTypeError("random_playouts needs n, or the boards to play from")
    count = len(starts) if n is None else as_int(n, "n", 0, 2**63)
    if boards is not None and len(starts) not in (1, count):
        raise InvalidValueError(f"n is {count}, but boards holds {len(starts)}: give {count} or 1")
    seed = as_seed(seed)
    as_choice(start, "start", STARTS)
    big_spawn = as_float(big_spawn, "big_spawn")
    threads = usable_cores() if threads is None else as_int(threads, "threads", 1, MAX_THREADS)
    check_memory(22 * count, f"playing {count:,} games")
    scores, moves, finals, largest = play_range(
        range(count), seed, start, big_spawn, threads, starts
    )
    return Playouts(scores, moves, finals, largest > CAP, seed)


def play_range(
    games: range,
    seed: int,
    start: str,
    big_spawn: float,
    threads: int = 1,
    starts: Array = _NO_BOARDS,
) -> tuple[Array, ...]:
    """The score, moves, final board and top exponent of some games of a run. Checks nothing."""
    results = tuple(np.empty(len(games), dtype) for dtype in _RESULT_TYPES)
    thresholds = stream.thresholds(start, big_spawn)
    size = min(_SLICE, max(8 * LANES, -(-len(games) // threads)))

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
    play_range(range(1), seed, start, big_spawn)  # compile here, where Ctrl-C can interrupt it
    pool = ThreadPoolExecutor(threads)
    try:
        list(pool.map(play, offsets))
    finally:
        pool.shutdown(cancel_futures=True)
    return results
