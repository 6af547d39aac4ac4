"""Picking, from a finished graph, the moves that are worth a place in a book."""

from typing import NamedTuple

import numpy as np
from numba import float32, uint64

from bitboard2048 import batch
from bitboard2048.jit.compiler import Array, kernel
from bitboard2048.sweeps.boards import with_new_tiles
from bitboard2048.sweeps.graph import Graph
from bitboard2048.sweeps.guesses import CAUTIOUS, EXPECTED
from bitboard2048.sweeps.passes import best_reply, rough_exp

# How far a search strays from the network's choice: a move whose risk has a logit this much higher
# is chosen 1/e times as often.
_DOUBT = 0.04


class Lessons(NamedTuple):
    """Positions with their best moves, and the chance of winning that knowing each one adds."""

    positions: Array
    moves: Array
    worths: Array


def lessons_of(graph: Graph, least_worth: float) -> Lessons:
    """Return the lessons that are worth at least so much, with each position once."""
    parts, big_spawn = [], graph.guesser.stretch.big_spawn
    for layer, later in graph.flow():
        for is_four, odds in enumerate((1 - big_spawn, big_spawn)):
            replies, to = layer.replies[is_four], later[is_four]
            moves, worths = np.empty(len(replies), np.uint8), np.empty(len(replies), np.float32)
            masses = layer.mass[layer.expanded] * np.float32(odds)
            _rate_positions(masses, layer.starts, replies, to.logits, to.losses, moves, worths)
            positions = with_new_tiles(layer.boards[layer.expanded], is_four + 1)
            # A position follows from a few afterstates, whose shares add up.
            kept = worths > least_worth / 3
            parts.append((positions[kept], moves[kept], worths[kept]))
    positions, moves, worths = map(np.concatenate, zip(*parts, strict=True))
    _, first, groups = np.unique(batch.canonical(positions), return_index=True, return_inverse=True)
    worths = np.bincount(groups, worths).astype(np.float32)
    kept = worths >= least_worth
    return Lessons(positions[first[kept]], moves[first[kept]], worths[kept])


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
    """Give each row of `replies` its best move, and its mass times what a search would lose."""
    for number in range(len(masses)):
        mass = masses[number] / (starts[number + 1] - starts[number])
        for row in range(starts[number], starts[number + 1]):
            best, safest = best_reply(replies, row, losses), float32(np.inf)
            for move in range(4):
                reply = uint64(replies[row, move])
                safest = min(safest, logits[reply]) if reply else safest
                moves[row] = move if reply == best else moves[row]
            regret = total = float32(0)
            for move in range(4):
                reply = uint64(replies[row, move])
                if reply:
                    odds = rough_exp((safest - logits[reply]) * float32(1 / _DOUBT))
                    cautious = losses[reply, CAUTIOUS] - losses[best, CAUTIOUS]
                    expected = losses[reply, EXPECTED] - losses[best, EXPECTED]
                    regret, total = regret + odds * (cautious + expected) / 2, total + odds
            worths[row] = mass * regret / total if best else 0
