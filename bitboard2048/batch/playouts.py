"""Whole games of uniformly random legal moves."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitboard2048._util.checks import as_int
from bitboard2048._util.machine import MAX_THREADS, check_memory, usable_cores
from bitboard2048.batch.arguments import as_boards
from bitboard2048.batch.playout_slices import play_range
from bitboard2048.core.rules import Rules
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.rng import BIG_SPAWN, as_seed
from bitboard2048.tables import CAP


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
    starts = np.empty(0, np.uint64)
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
