"""Measure how `expert`, or another built-in agent, plays some endgames.

boards: show how often it makes 32768 from six large tiles, in three formations.
regret: show what its moves cost in solved endgames. This makes the tables, which take 3.5 GB.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from bitboard2048 import Board, Game, Rules, batch, game_seed
from bitboard2048._util.machine import usable_cores
from bitboard2048.agents import make_agent
from bitboard2048.agents.abilities import abilities
from bitboard2048.batch.any_grid import NO_LIMIT
from bitboard2048.solver import solve

SNAKE = "16k 8k 4k 2k / 2 4 512 1k / - - - 2 / - - - -"
L3 = "16k 2k 1k 4 / 8k 4k 512 2 / - - 2 - / - - - -"
COLUMNS = "16k 4k 1k 2 / 8k 2k 512 4 / - 2 - - / - - - -"
ENDGAMES = (
    ("L3", 512, L3),
    ("442", 512, SNAKE),
    ("44", 128, "16k 8k 4k 2k / 128 256 512 1k / 2 4 2 4 / - - - 2"),
    ("L1", 128, "16k 8k 4k 2 / 512 1k 2k 4 / 256 128 2 - / - 2 - -"),
)


def play(agent, games, seed, board=None, limit=NO_LIMIT):
    """Play the games that `evaluate` would. Return their last exponents."""
    rules, seeds = Rules(start="random"), [game_seed(seed, index) for index in range(games)]
    ends = np.array([Game(rules, start, board).board.exponents for start in seeds], np.uint8)
    compiled = abilities(agent).play_compiled
    with ThreadPoolExecutor(usable_cores()) as pool:
        list(pool.map(lambda cells, seed: compiled(rules, cells, seed, limit), ends, seeds))
    return ends


def boards(agent, games, seed):
    for name, text in (("snake", SNAKE), ("L3", L3), ("columns", COLUMNS)):
        ends = play(agent, games, seed, Board.parse(text), limit=330)
        print(f"{name}: {np.mean(ends.max(axis=1) == 15):.1%} of {games:,}")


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
