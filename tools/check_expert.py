"""Measure how `expert`, or another built-in agent, plays some endgames.

boards: show its chance of the next tile from check_deep.py's positions, and how often it makes it.
regret: show what its moves cost in solved endgames. This makes the tables, which take 3.5 GB.
"""

import argparse

import numpy as np
from check_deep import EXAMPLES, ORDERS

from bitboard2048 import Board, batch
from bitboard2048._util.machine import usable_cores
from bitboard2048.agents import make_agent
from bitboard2048.evaluation import evaluate
from bitboard2048.solver import solve

ENDGAMES = (
    ("L3", 512, "16k 2k 1k 4 / 8k 4k 512 2 / - - 2 - / - - - -"),
    ("442", 512, "16k 8k 4k 2k / 2 4 512 1k / - - - 2 / - - - -"),
    ("44", 128, "16k 8k 4k 2k / 128 256 512 1k / 2 4 2 4 / - - - 2"),
    ("L1", 128, "16k 8k 4k 2 / 512 1k 2k 4 / 256 128 2 - / - 2 - -"),
)


def boards(agent, games, seed):
    for position in EXAMPLES + ORDERS:
        board = Board.parse(position)
        analysis = agent.analyze(board)
        made = evaluate(
            agent, games=games, seed=seed, board=board, goal=analysis.goal, workers=usable_cores()
        ).goal_rate
        print(f"| `{position}` | {analysis.chance:.0%} | {made:.0%} |", flush=True)


def regret(agent, games, seed):
    """Let the agent choose among the allowed moves, and add up the chance that it gives away.

    On average that is exactly how much less often it wins than perfect play does.
    """
    for name, goal, text in ENDGAMES:
        table, start = solve(name, goal), Board.parse(text)
        live, seeds = np.full(games, start.bits, np.uint64), batch.game_seed(seed, np.arange(games))
        lost = moves = 0
        while len(live):
            exact = np.nan_to_num(table.batch_values(live), nan=-1)
            chosen = np.where(exact < 0, -1, np.nan_to_num(agent.batch_values(live))).argmax(axis=1)
            chances = exact[range(len(live)), chosen]
            lost += (exact.max(axis=1) - chances).sum()
            moves += 1
            undecided = (chances > 0) & (chances < 1)
            live, seeds = batch.move(live, chosen)[undecided], seeds[undecided]
            live = batch.spawn(live, seeds, moves)
        best = max(table.values(start).values())
        print(f"{name} to {goal}: perfect play {best:.1%}, regret {lost / games:.1%}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    checks = {"boards": boards, "regret": regret}
    parser.add_argument("check", choices=checks)
    parser.add_argument("agent", nargs="?", default="expert")
    parser.add_argument("--games", type=int, default=300)
    parser.add_argument("--seed", type=int, default=2026)
    arguments = parser.parse_args()
    checks[arguments.check](make_agent(arguments.agent), arguments.games, arguments.seed)
