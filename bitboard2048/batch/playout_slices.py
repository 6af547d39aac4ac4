"""Cutting random games into slices, for threads to share and for Ctrl-C to come between."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from bitboard2048.batch.lanes import LANES
from bitboard2048.batch.playout_kernel import new_workspace, play_out
from bitboard2048.core.rules import Rules
from bitboard2048.jit import stream
from bitboard2048.jit.compiler import Array

_SLICE = 32768  # games to a kernel call: long enough to fill the lanes, short enough for Ctrl-C
_NO_BOARDS = np.empty(0, np.uint64)
_RESULT_TYPES = (np.int64, np.int32, np.uint64, np.uint8)  # score, moves, board, top exponent


def play_range(
    games: range,
    seed: int,
    rules: Rules,
    threads: int = 1,
    starts: Array = _NO_BOARDS,
) -> tuple[Array, ...]:
    """The score, moves, final board and top exponent of some games of a run. Checks nothing."""
    results = tuple(np.empty(len(games), dtype) for dtype in _RESULT_TYPES)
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
    play_range(range(1), seed, rules)  # compile here, where Ctrl-C can interrupt it
    pool = ThreadPoolExecutor(threads)
    try:
        list(pool.map(play, offsets))
    finally:
        pool.shutdown(cancel_futures=True)
    return results
