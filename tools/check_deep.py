"""Measure the agent `deep`, for the tables in docs/endgames.md.

python tools/check_deep.py examples    # its chance and its time on five positions
python tools/check_deep.py orders      # its chance on twenty orders of the large tiles
python tools/check_deep.py locked      # beside the exact table of L3, which it makes if need be
"""

import argparse
import resource

import numpy as np

from bitboard2048 import Board
from bitboard2048.agents import DeepAgent
from bitboard2048.search.threads import most_threads
from bitboard2048.solver import Formation, solve
from bitboard2048.sweeps.boards import BLOCKED
from bitboard2048.sweeps.budget import budget_for, sweep_within
from bitboard2048.sweeps.graph import Graph
from bitboard2048.sweeps.guesser import Guesser
from bitboard2048.sweeps.guesses import EXPECTED
from bitboard2048.sweeps.stretch import Stretch
from bitboard2048.training import SurvivalNetwork

EXAMPLES = [
    "16k 2k 1k 2 / 8k 4k 512 4 / 64 128 256 8 / 2 4 2 -",
    "4 1k 2 64 / 256 8 512 4 / 2 128 16 2 / - 4 32 -",
    "16k 4k 1k 2 / 8k 2k 512 4 / - 2 - - / - - - -",
    "16k 2k 1k 4 / 8k 4k 8 2 / - - 2 - / - - - -",
    "16k 8k 4k 2k / 2 4 8 1k / - - - 2 / - - - -",
]
ORDERS = [
    # Five large tiles, for 16384.
    "8k 4k 2k 1k / 512 8 4 2 / 2 - - - / - - - -",
    "8k 4k 1k 2 / 2k 512 8 4 / 2 - - - / - - - -",
    "4k 8k 2k 1k / 2 4 8 512 / - - - 2 / - - - -",
    "2 8k 4k 2k / 4 8 512 1k / - - - 2 / - - - -",
    "8k 2k 4k 1k / 2 4 8 512 / - - - 2 / - - - -",
    # Five, for 32768.
    "16k 8k 4k 2k / 1k 8 4 2 / 2 - - - / - - - -",
    "16k 8k 4k 4 / 1k 2k 8 2 / 2 - - - / - - - -",
    # Six.
    "16k 8k 4k 2k / 2 4 512 1k / - - 2 4 / - - - -",
    "16k 8k 4k 2k / 1k 512 4 2 / 4 2 - - / - - - -",
    "16k 8k 4k 2 / 512 1k 2k 4 / 2 - - - / - - - -",
    "16k 8k 4k 2 / 2k 1k 512 4 / 2 - - - / - - - -",
    "16k 8k 2k 2 / 4k 1k 4 - / 512 2 - - / - - - -",
    "16k 4k 8k 2k / 2 4 512 1k / - - 2 4 / - - - -",
    "8k 16k 4k 2k / 2 4 512 1k / - - 2 4 / - - - -",
    "2 16k 8k 4k / 4 512 1k 2k / - - 2 4 / - - - -",
    "16k 8k 4k 2k / 2 4 8 1k / - - 2 512 / - - - -",
    # Seven.
    "16k 8k 4k 2k / 4 256 512 1k / - - 2 4 / - - - -",
    "16k 8k 4k 2k / 1k 512 256 4 / 4 2 - - / - - - -",
    "16k 4k 1k 256 / 8k 2k 512 4 / 4 2 - - / - - - -",
    "32k 16k 8k 4k / 4 512 1k 2k / - - 2 4 / - - - -",
]


def examples(effort):
    DeepAgent(effort=0.01).analyze(Board.parse(EXAMPLES[0]))  # loads the network
    for position in EXAMPLES:
        analysis = DeepAgent(effort=effort).analyze(Board.parse(position))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        print(
            f"| `{position}` | {analysis.chance:.1%} | {analysis.at_least:.1%} "
            f"| {analysis.seconds:.1f} s | {analysis.nodes / 1e6:.1f} M | {peak:.0f} MB so far |",
            flush=True,
        )


def orders(effort):
    for position in ORDERS:
        analysis = DeepAgent(effort=effort).analyze(Board.parse(position))
        print(f"| `{position}` | {analysis.chance:.1%} | {analysis.at_least:.1%} |", flush=True)


class LockedL3(Stretch):
    """The rules of the table: the six large tiles stay, 512 counts anywhere, the sum is limited."""

    def __init__(self, board):
        super().__init__(board.exponents, 9, 0.1)
        self.length, self.horizon_credit = self.needed + 130, 0
        self.mask = np.uint64(0xFFF0_FFF0_0000_0000)
        self.locked = np.uint64(max(turned.bits for turned in board.symmetries())) & self.mask

    def replies(self, positions):
        replies = super().replies(positions)
        return np.where(replies & self.mask == self.locked, replies, np.uint64(BLOCKED))


def locked(effort):
    """The order of the locked tiles is nothing to the table, but guides the network's guesses."""
    table = solve(Formation.parse("x x x - / x x x - / - - - - / - - - -"), goal=512)
    for drawing in (
        "{} 2 / {} 4 / 64 128 256 8 / 2 4 2 -",
        "{} 2 / {} 4 / - 2 - - / - - - -",
    ):
        exact = max(table.values(drawing.format("x x x", "x x x")).values())
        for second_row in ("2k 1k 512", "512 1k 2k"):
            position = drawing.format("16k 8k 4k", second_row)
            guesser = Guesser(LockedL3(Board.parse(position)), SurvivalNetwork.load())
            graph = Graph(guesser, [guesser.stretch.first_position], most_threads())
            list(sweep_within(graph, budget_for(effort, guesser.horizon)))
            chance = 1 - min(graph.first_losses().tolist())[EXPECTED]
            print(f"| `{position}` | {exact:.2%} | {chance:.2%} |", flush=True)


if __name__ == "__main__":
    checks = {check.__name__: check for check in (examples, orders, locked)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("check", choices=checks)
    parser.add_argument("--effort", type=float, default=1)
    arguments = parser.parse_args()
    checks[arguments.check](arguments.effort)
