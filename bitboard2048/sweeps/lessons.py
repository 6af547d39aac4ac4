"""Picking, from a finished graph, what is worth a place in a book. See `survival.book`."""

from typing import NamedTuple

import numpy as np
from numba import float32, uint64

from bitboard2048 import batch
from bitboard2048.jit.compiler import Array, kernel
from bitboard2048.sweeps.boards import with_new_tiles
from bitboard2048.sweeps.graph import Graph
from bitboard2048.sweeps.guesses import CAUTIOUS, EXPECTED
from bitboard2048.sweeps.layers import Layer
from bitboard2048.sweeps.passes import best_reply


class Lessons(NamedTuple):
    """A graph's exceptions, and its main lines."""

    positions: Array  # in which the network's move is not the best
    moves: Array
    worths: Array  # the chance of winning that knowing each move adds
    afterstates: Array  # that are expanded
    masses: Array  # the chance that play reaches each


def lessons_of(graph: Graph, least_worth: float, least_mass: float) -> Lessons:
    """Return the lessons that reach these two figures, with each board once."""
    parts, afterstates, masses = [], [], []
    big_spawn = graph.guesser.stretch.big_spawn
    for layer, later in graph.flow():
        for is_four, odds in enumerate((1 - big_spawn, big_spawn)):
            # A position follows from a few afterstates, whose shares add up.
            parts.append(_exceptions(layer, later[is_four], is_four, odds, least_worth / 3))
        likely = layer.expanded[layer.mass[layer.expanded] >= least_mass]
        afterstates.append(layer.boards[likely])
        masses.append(layer.mass[likely])
    positions, moves, worths = map(np.concatenate, zip(*parts, strict=True))
    _, first, groups = np.unique(batch.canonical(positions), return_index=True, return_inverse=True)
    worths = np.bincount(groups, worths).astype(np.float32)
    kept = worths >= least_worth
    exceptions = positions[first[kept]], moves[first[kept]], worths[kept]
    return Lessons(*exceptions, np.concatenate(afterstates), np.concatenate(masses))


def _exceptions(
    layer: Layer, later: Layer, is_four: int, odds: float, least_worth: float
) -> tuple[Array, Array, Array]:
    """Return the positions after one size of new tile, their best moves, and their worths."""
    replies, masses = layer.replies[is_four], layer.mass[layer.expanded] * np.float32(odds)
    moves, worths = np.empty(len(replies), np.uint8), np.empty(len(replies), np.float32)
    _rate_positions(masses, layer.starts, replies, later.logits, later.losses, moves, worths)
    kept = worths > least_worth
    return (
        with_new_tiles(layer.boards[layer.expanded], is_four + 1)[kept],
        moves[kept],
        worths[kept],
    )


@kernel
def _rate_positions(
    masses: Array,
    starts: Array,
    replies: Array,
    logits: Array,
    losses: Array,
    moves: Array,
    worths: Array,
) -> None:
    """Give each row of `replies` its best move, and its mass times what the network's loses."""
    for number in range(len(masses)):
        mass = masses[number] / (starts[number + 1] - starts[number])
        for row in range(starts[number], starts[number + 1]):
            best = safest = best_reply(replies, row, losses)
            for move in range(4):
                reply = uint64(replies[row, move])
                safest = reply if reply and logits[reply] < logits[safest] else safest
                moves[row] = move if reply == best else moves[row]
            cautious = losses[safest, CAUTIOUS] - losses[best, CAUTIOUS]
            expected = losses[safest, EXPECTED] - losses[best, EXPECTED]
            worths[row] = mass * (cautious + expected) / float32(2)
