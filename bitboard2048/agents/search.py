"""Compiled expectimax on the bitboard.

The value of an afterstate is the mean, over new tiles, of the best move's gain plus the value of
its afterstate. A dead board is worth 0. At the depth limit, or on a line less likely than the
cut-off, the evaluator's estimate stands in.

The recursion keeps its own stack, so a search can stop after a millisecond and be resumed. That is
how it heeds Ctrl-C and a time budget without its result depending on the clock.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import float32, uint64

from bitboard2048 import jit
from bitboard2048.agents.evaluators import move_values
from bitboard2048.agents.features import Features
from bitboard2048.jit.compiler import Array, Word, inline, kernel
from bitboard2048.ntuple.kernels import Lookup

MAX_DEPTH = 30
_NODES_PER_SLICE = 2000
_MAX_TABLE_BITS = 21  # 32 MB
_MAX_SPAWNS = 32

# An afterstate whose value is being worked out.
_FRAME = np.dtype(
    [
        ("board", np.uint64),
        ("likelihood", np.float64),  # of the tiles that led here
        ("total", np.float64),  # from the new tiles that needed no deeper search
        ("count", np.int64),
        ("next", np.int64),
        # The legal moves after each of the other new tiles:
        ("spawn", np.int64, 4 * _MAX_SPAWNS),
        ("after", np.uint64, 4 * _MAX_SPAWNS),
        ("gain", np.float32, 4 * _MAX_SPAWNS),
        # For each of those tiles:
        ("spawns", np.int64),
        ("chance", np.float64, _MAX_SPAWNS),
        ("best", np.float32, _MAX_SPAWNS),
    ]
)
# `stamp` is the number of the search and the depth left, so older entries never match.
_ENTRY = np.dtype([("board", np.uint64), ("value", np.float32), ("stamp", np.uint32)])


@inline
def _entry(table: Array, board: Word) -> Any:
    return table[(board * uint64(0x9E3779B97F4A7C15) >> 32) * uint64(len(table)) >> 32]


@inline
def _add_moves(frame: Any, board: Word, chance: float) -> None:
    """List the legal moves of a board with a new tile."""
    spawn, count = frame["spawns"], frame["count"]
    afterstates, gains = jit.afterstates(board), jit.gains(board)
    for move in range(4):
        frame["spawn"][count], frame["after"][count] = spawn, afterstates[move]
        frame["gain"][count] = gains[move]
        count += afterstates[move] != board
    frame["chance"][spawn], frame["best"][spawn] = chance, 0
    frame["spawns"], frame["count"] = spawn + 1, count


@inline
def _open(frame: Any, evaluator: Any, last: bool, cutoff: float, big_spawn: float) -> None:
    """Try every new tile on a frame's board: value the leaves now, and list the rest."""
    board = frame["board"]
    frame["total"] = frame["count"] = frame["next"] = frame["spawns"] = 0
    for big in range(2):
        chance = (big_spawn if big else 1 - big_spawn) / jit.count_empty(board)
        leaves, total = last or frame["likelihood"] * chance < cutoff, 0.0
        empty = jit.empty_mask(board) if chance else uint64(0)
        while empty:
            rest = empty & empty - uint64(1)
            spawned, empty = board | (empty ^ rest) << big, rest
            if leaves:
                left, right, up, down = move_values(evaluator, spawned)
                total += max(max(left, right), max(up, down))
            else:
                _add_moves(frame, spawned, chance)
        frame["total"] += chance * total


@inline
def _settle(frame: Any, value: Word) -> None:
    """Take the value of the frame's next afterstate."""
    at = frame["next"]
    spawn = frame["spawn"][at]
    frame["best"][spawn] = max(frame["best"][spawn], frame["gain"][at] + value)
    frame["next"] = at + 1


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
    """Search for one slice. Returns the level to resume at, or -1 when `stack[0]` is settled."""
    nodes = 0
    while nodes < _NODES_PER_SLICE:
        frame = stack[level]
        if frame["next"] < frame["count"]:
            board, left = frame["after"][frame["next"]], depth - level - 1
            entry = _entry(table, board)
            deeper = entry["stamp"] - (serial << 8 | left)
            # With a cut-off the value is an estimate anyway, and a deeper one serves as well.
            if entry["board"] == board and (deeper == 0 or (deeper > 0 and cutoff > 0)):
                _settle(frame, entry["value"])
                continue
            level += 1
            nodes += 1
            child, chance = stack[level], frame["chance"][frame["spawn"][frame["next"]]]
            child["board"], child["likelihood"] = board, frame["likelihood"] * chance
            _open(child, evaluator, left == 1, cutoff, big_spawn)
        elif level == 0:
            return -1
        else:
            total = frame["total"]
            for spawn in range(frame["spawns"]):
                total += frame["chance"][spawn] * frame["best"][spawn]
            entry = _entry(table, frame["board"])
            entry["board"], entry["value"] = frame["board"], total
            entry["stamp"] = serial << 8 | depth - level
            level -= 1
            _settle(stack[level], float32(total))
    return level


@kernel
def start(evaluator: Any, stack: Array, board: Word, depth: int) -> int:
    """Set up the root as a frame with four certain "tiles", one for each move.

    Returns the level to `advance` from, or -1 if the values in `stack[0]["best"]` are ready.
    """
    root = stack[0]
    root["likelihood"], root["count"], root["next"] = 1, 0, 0
    afterstates, gains = jit.afterstates(board), jit.gains(board)
    estimates = move_values(evaluator, board)
    for move in range(4):
        root["chance"][move], root["best"][move] = 1, estimates[move] if depth == 1 else 0
        if afterstates[move] != board and depth > 1:
            at = root["count"]
            root["spawn"][at], root["after"][at] = move, afterstates[move]
            root["gain"][at], root["count"] = gains[move], at + 1
    return 0 if depth > 1 else -1


def new_scratch(table_bits: int) -> tuple[Array, Array]:
    """An empty stack and transposition table."""
    return np.zeros(MAX_DEPTH, _FRAME), np.zeros(1 << table_bits, _ENTRY)


class Search:
    """The stack and transposition table of one thread's searches."""

    def __init__(self, evaluator: Features | Lookup) -> None:
        self._evaluator = evaluator
        self._stack, self._table = new_scratch(_MAX_TABLE_BITS)
        self._values = self._stack["best"][0, :4]
        self._serial = 0

    def run(
        self, bits: int, depth: int, cutoff: float, big_spawn: float
    ) -> Iterator[list[float] | None]:
        """Yield None after each slice of work, and at last the four moves' values."""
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
        yield self._values.tolist()
