"""Whole games of uniformly random legal moves."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import repeat
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitboard2048._util.checks import as_int
from bitboard2048._util.machine import MAX_THREADS, check_memory, usable_cores
from bitboard2048.batch import any_grid
from bitboard2048.batch.arguments import as_size
from bitboard2048.batch.forms import Boards, read_boards
from bitboard2048.batch.functions import game_seed, new_games
from bitboard2048.batch.lanes import BLOCK, LANES
from bitboard2048.batch.playout_kernel import new_workspace, play_out
from bitboard2048.core.rules import Rules
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.jit import stream
from bitboard2048.jit.any_size import MAX_EXPONENT
from bitboard2048.jit.compiler import Array
from bitboard2048.jit.grids import FULL
from bitboard2048.rng import BIG_SPAWN, as_seed
from bitboard2048.tables import CAP

_SLICE = 32768  # games in a kernel call: enough to fill the lanes, and few enough for Ctrl-C
_NO_BOARDS = np.empty(0, np.uint64)


@dataclass(frozen=True, eq=False)
class Playouts:
    """The results of `random_playouts`: arrays with an entry for each game, and the run's seed.

    `scores` count from where each game began, and `boards` are the final ones. Play is exact past
    32768; `overflowed` marks the packed final boards that show a larger tile as 32768.
    """

    scores: NDArray[np.int64]
    moves: NDArray[np.signedinteger[Any]]
    boards: Array
    overflowed: NDArray[np.bool_]
    seed: int


def random_playouts(
    n: int | None = None,
    seed: int | None = None,
    start: str = "random",
    boards: ArrayLike | None = None,
    big_spawn: float = BIG_SPAWN,
    threads: int | None = None,
    *,
    size: tuple[int, int] | None = None,
) -> Playouts:
    """Play `n` games of uniformly random legal moves to the end, and return their results.

    Game `i` has the seed `game_seed(seed, i)`, whatever the number of `threads` (by default, every
    core). Games begin anew, or from `boards` with the player to move: one board for each game, or
    one for all. The results have the form and the leading shape of `boards`. New games end as
    packed boards, or as exponents if you give the grid's `size`, as `(rows, cols)`.

    >>> round(random_playouts(1_000_000, seed=1).scores.mean())
    1096
    """
    if boards is None and n is None:
        raise InvalidTypeError("random_playouts needs n, or the boards to play from")
    given = None if boards is None else read_boards(boards, "boards")
    starts = _NO_BOARDS if given is None else given.flat
    count = len(starts) if n is None else as_int(n, "n", 0, 2**63)
    if given is not None and len(starts) not in (1, count):
        raise InvalidValueError(f"n is {count}, but boards holds {len(starts)}: give {count} or 1")
    if given is not None and size is not None:
        raise InvalidTypeError("size is for new games: boards have a size of their own")
    rows, cols = given.size if given else as_size(FULL if size is None else size)
    seed, rules = as_seed(seed), Rules(rows, cols, big_spawn=big_spawn, start=start)
    threads = usable_cores() if threads is None else as_int(threads, "threads", 1, MAX_THREADS)
    is_packed = size is None if given is None else given.is_packed
    check_memory(count * (22 if is_packed else 50 + 2 * rows * cols), f"playing {count:,} games")
    if is_packed:
        scores, moves, finals, largest = play_range(range(count), seed, rules, threads, starts)
        overflowed = largest > CAP
    else:
        scores, moves, finals = _play_exponents(count, seed, rules, threads, given)
        overflowed = np.zeros(count, np.bool_)
    shaped = given.shaped if given is not None and len(starts) == count else np.asarray
    return Playouts(shaped(scores), shaped(moves), shaped(finals), shaped(overflowed), seed)


def _play_exponents(
    count: int, seed: int, rules: Rules, threads: int, given: Boards | None
) -> tuple[Array, ...]:
    """Return each game's score, count of moves and last board, as exponents."""
    size = rules.rows, rules.cols
    largest = 0 if given is None else int(given.flat.max(initial=0))
    if size == FULL and largest <= CAP:  # packed boards are played faster
        starts = _NO_BOARDS if given is None else given.packed()
        scores, moves, finals, tops = play_range(range(count), seed, rules, threads, starts)
        if tops.max(initial=0) <= CAP:
            return scores, moves.astype(np.int64), read_boards(finals).exponents()
    if largest > MAX_EXPONENT:
        raise InvalidValueError(f"boards must hold exponents up to {MAX_EXPONENT}, not {largest}")

    seeds = game_seed(seed, np.arange(count))
    firsts = given.flat if given else new_games(seeds, rules.start, rules.big_spawn, size=size)
    firsts = np.broadcast_to(firsts, (count, *size)).reshape(count, size[0] * size[1])
    cells, moves = firsts.copy(), np.empty(count, np.int64)
    step = max(BLOCK, min(-(-count // threads), _SLICE))

    def play(offset: int, stop: Event) -> None:
        part, player = slice(offset, offset + step), any_grid.new_player(rules)
        moves[part] = any_grid.play_all(player, cells[part], seeds[part], stop=stop)

    _in_threads(play, range(0, count, step), threads)
    scores = any_grid.scores_between(firsts, cells, moves, 2)
    return scores, moves, cells.reshape(count, *size)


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

    def play(offset: int, _stop: Event) -> None:
        parts = tuple(column[offset : offset + size] for column in results)
        boards = starts.repeat(len(parts[0])) if len(starts) == 1 else starts[offset:][:size].copy()
        first = np.uint64(games.start + offset)
        play_out(new_workspace(), np.uint64(seed), first, boards, thresholds, parts)

    offsets = range(0, len(games), size)
    if threads > 1 and len(offsets) > 1:
        play_range(range(1), seed, rules)  # compile in this thread, where Ctrl-C can interrupt it
    _in_threads(play, offsets, threads)
    return results


def _in_threads(play: Callable[[int, Event], None], offsets: range, threads: int) -> None:
    """Call `play(offset, stop)` for each offset. The event `stop` is set at Ctrl-C."""
    stop = Event()
    if threads == 1 or len(offsets) < 2:
        for offset in offsets:
            play(offset, stop)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        list(pool.map(play, offsets, repeat(stop)))
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
