"""Compiled expectimax on the bitboard.

The value of an afterstate is the mean, over new tiles, of the best move's gain plus the value of
its afterstate. A dead board is worth 0, and no board less. At the depth limit, or on a line less
likely than the cut-off, the evaluator's estimate stands in.

The recursion keeps its own stack, so a search can stop after a millisecond and be resumed. That is
how it heeds Ctrl-C and a time budget without its result depending on the clock.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import float32, uint64

from bitboard2048 import jit
from bitboard2048.agents.evaluators import estimate
from bitboard2048.agents.features import MAX_BOARDS, Features
from bitboard2048.jit import cellwise
from bitboard2048.jit.compiler import Array, Word, inline, kernel
from bitboard2048.jit.intrinsics import prefetch
from bitboard2048.moves import Move
from bitboard2048.ntuple.kernels import Lookup

MAX_DEPTH = 30
_NODES_PER_SLICE = 2000
_MAX_TABLE_BITS = 20  # 16 MB
_LEFT, _UP = Move.LEFT.value, Move.UP.value
_PAST_COLUMN_0 = 0xFFF0_FFF0_FFF0_FFF0

# An afterstate whose value is being worked out, and the replies to each tile that can appear on it.
_FRAME = np.dtype(
    [
        ("board", np.uint64),
        ("likelihood", np.float64),  # of the tiles that led here
        ("chance", np.float64, 2),  # of one tile of the rarer size, and of the commoner
        ("bounds", np.uint64, 3),  # where the replies to each size start, and where they end
        ("next", np.uint64),  # the first reply that has no value yet
        ("after", np.uint64, MAX_BOARDS),
        ("cells", np.uint64, MAX_BOARDS),  # where the new tile may be, for this reply
        ("gain", np.float32, MAX_BOARDS),
        ("value", np.float32, MAX_BOARDS),
    ]
)
# `stamp` is the number of the search and the depth left, so older entries never match.
_ENTRY = np.dtype([("board", np.uint64), ("value", np.float32), ("stamp", np.uint32)])


@inline
def _slot(table: Array, board: Word) -> Word:
    return (board * uint64(0x9E3779B97F4A7C15) >> 32) * uint64(len(table)) >> 32


@inline
def _list_replies(frame: Any, count: Word, big: Word, backward: int, step: int) -> Word:
    """List the replies along rows (`step` 4) or columns (16) to a new 2, or if `big`, a new 4.

    A tile slides to the same place from anywhere in a run of empty cells, so one reply serves the
    whole run. That saves two in five. Only at the run's ends can a move be blocked:

        8 4 2 -   left is blocked, right gives - 8 4 2
        8 4 - 2   left gives 8 4 2 -, right gives - 8 4 2
    """
    board, empty = frame["board"], jit.empty_mask(frame["board"])
    following = empty & empty << step
    following &= uint64(_PAST_COLUMN_0) if step == 4 else following
    firsts = empty ^ following
    while firsts:
        first = run = firsts & ~(firsts - uint64(1))
        firsts ^= first
        for _ in range(3):
            run |= run << step & following
        spawned = board | first << big
        gain = float32(jit.gain(spawned, backward))
        for move, end in ((backward, first), (backward + 1, run & ~(run >> step))):
            after = jit.move(spawned, move)
            cells = run ^ end if after == board | end << big else run
            frame["after"][count], frame["cells"][count], frame["gain"][count] = after, cells, gain
            count += uint64(cells != 0)
    return count


@inline
def _open(frame: Any, evaluator: Any, table: Array, cutoff: float, big_spawn: float) -> None:
    """List a frame's replies, and estimate those that are under the cut-off, which come first."""
    count = leaves = uint64(0)
    empties = jit.count_empty(frame["board"])
    for commoner in range(2):
        big = uint64(commoner == (big_spawn > 0.5))
        chance = (big_spawn if big else 1 - big_spawn) / empties
        if chance:
            count = _list_replies(frame, count, big, _LEFT, 4)
            count = _list_replies(frame, count, big, _UP, 16)
        frame["chance"][commoner], frame["bounds"][commoner + 1] = chance, count
        leaves = count if frame["likelihood"] * chance < cutoff else leaves
    for at in range(leaves, count):
        prefetch(table, _slot(table, frame["after"][at]))
    estimate(evaluator, frame["after"], leaves, frame["value"])
    frame["next"] = leaves


@inline
def _close(frame: Any) -> Word:
    """The value of a frame whose replies all have theirs."""
    value = 0.0
    for size in range(2):
        best = cellwise.zeros()
        for at in range(frame["bounds"][size], frame["bounds"][size + 1]):
            best = cellwise.raised(best, frame["cells"][at], frame["gain"][at] + frame["value"][at])
        value += frame["chance"][size] * cellwise.total(best)
    return float32(value)


@kernel
def advance(
    evaluator: Any,
    stack: Array,
    table: Array,
    level: int,
    depth: int,
    serial: int,
    cutoff: float,
    big_spawn: float,
) -> int:
    """Search for one slice. Returns the level to resume at, or -1 when the root has its values."""
    nodes = 0
    while nodes < _NODES_PER_SLICE:
        frame, left = stack[level], depth - level - 1
        at = frame["next"]
        if at < frame["bounds"][2]:
            board = frame["after"][at]
            entry = table[_slot(table, board)]
            deeper = entry["stamp"] - (serial << 8 | left)
            # With a cut-off the value is an estimate anyway, and a deeper one serves as well.
            if entry["board"] == board and (deeper == 0 or (deeper > 0 and cutoff > 0)):
                frame["value"][at], frame["next"] = entry["value"], at + uint64(1)
                continue
            level, nodes = level + 1, nodes + 1
            child, chance = stack[level], frame["chance"][uint64(at >= frame["bounds"][1])]
            child["board"], child["likelihood"] = board, frame["likelihood"] * chance
            _open(child, evaluator, table, cutoff if left > 1 else np.inf, big_spawn)
        elif level == 0:
            return -1
        else:
            entry, value = table[_slot(table, frame["board"])], _close(frame)
            entry["board"], entry["value"] = frame["board"], value
            entry["stamp"] = serial << 8 | left + 1
            level -= 1
            parent = stack[level]
            parent["value"][parent["next"]] = value
            parent["next"] += uint64(1)
    return level


@kernel
def start(evaluator: Any, stack: Array, board: Word, depth: int) -> int:
    """Make the legal moves the replies of the root. Returns the level to `advance` from, or -1."""
    root, count = stack[0], uint64(0)
    afterstates, gains = jit.afterstates(board), jit.gains(board)
    for move in range(4):
        root["after"][count], root["gain"][count] = afterstates[move], gains[move]
        count += uint64(afterstates[move] != board)
    root["likelihood"] = root["chance"][1] = 1
    root["next"], root["bounds"][2] = 0, count
    if depth > 1:
        return 0
    estimate(evaluator, root["after"], count, root["value"])
    return -1


def new_scratch(table_bits: int) -> tuple[Array, Array]:
    """An empty stack and transposition table."""
    return np.zeros(MAX_DEPTH, _FRAME), np.zeros(1 << table_bits, _ENTRY)


class Search:
    """The stack and transposition table of one thread's searches."""

    def __init__(self, evaluator: Features | Lookup) -> None:
        self._evaluator = evaluator
        self._stack, self._table = new_scratch(_MAX_TABLE_BITS)
        self._gains, self._values = self._stack["gain"][0, :4], self._stack["value"][0, :4]
        self._serial = 0

    def run(
        self, bits: int, depth: int, cutoff: float, big_spawn: float
    ) -> Iterator[list[float] | None]:
        """Yield None after each slice of work, and at last the legal moves' values, in order."""
        self._serial += 1
        if self._serial >> 24:
            self._table.fill(0)
            self._serial = 1
        # A shallow search keeps to a corner of the table, which stays in the cache.
        table = self._table[: 1 << min(2 * depth + 7, _MAX_TABLE_BITS)]
        level = start(self._evaluator, self._stack, np.uint64(bits), depth)
        while level >= 0:
            level = advance(
                self._evaluator, self._stack, table, level, depth, self._serial, cutoff, big_spawn
            )
            if level >= 0:
                yield None
        yield np.maximum(self._gains + self._values, 0).tolist()
