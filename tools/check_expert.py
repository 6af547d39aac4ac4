"""Measure where `expert`, or another built-in agent, loses its games.

A stretch is the part of a game in which one more 512 is made. The checks are:

stages: play whole games, and show how often a stretch is passed, by its number of large tiles.
boards: show how often it makes 32768 from the last stretch before it, in two formations.
regret: show what its moves cost in solved endgames. This makes the tables, which take 3.5 GB.
"""

import argparse
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from bitboard2048 import Board, Game, Rules, batch, game_seed
from bitboard2048._util.machine import usable_cores
from bitboard2048.agents import make_agent
from bitboard2048.agents.abilities import abilities
from bitboard2048.batch.any_grid import NO_LIMIT, scores_between
from bitboard2048.evaluation import intervals
from bitboard2048.solver import solve
from bitboard2048.training.survival.episodes import SETTLING

SNAKE = "16k 8k 4k 2k / 2 4 512 1k / - - - 2 / - - - -"
L3 = "16k 2k 1k 4 / 8k 4k 512 2 / - - 2 - / - - - -"
ENDGAMES = (
    ("L3", 512, L3),
    ("442", 512, SNAKE),
    ("44", 128, "16k 8k 4k 2k / 128 256 512 1k / 2 4 2 4 / - - - 2"),
    ("L1", 128, "16k 8k 4k 2 / 512 1k 2k 4 / 256 128 2 - / - 2 - -"),
)


def play(agent, games, seed, board=None, limit=NO_LIMIT):
    """Play the games that `evaluate` would. Return their scores, and their last exponents."""
    rules, seeds = Rules(start="random"), [game_seed(seed, index) for index in range(games)]
    starts = np.array([Game(rules, start, board).board.exponents for start in seeds], np.uint8)
    ends, compiled = starts.copy(), abilities(agent).play_compiled
    with ThreadPoolExecutor(usable_cores()) as pool:
        paths = pool.map(lambda cells, seed: compiled(rules, cells, seed, limit), ends, seeds)
        moves = np.array(list(map(len, paths)))
    return scores_between(starts, ends, moves, 2), ends.astype(np.int64)


def stages(agent, games, seed):
    describe_games(*play(agent, games, seed))


def describe_games(scores, ends):
    """Print the mean score, the rates of large tiles, and how often each stretch was passed."""
    low, high = intervals.mean_interval(scores.astype(float))
    rates = (f"{2**e}: {np.mean(ends.max(axis=1) >= e):.2%}" for e in (11, 13, 14, 15, 16))
    print(f"mean {scores.mean():,.0f} ({low:,.0f} to {high:,.0f}); {', '.join(rates)}")
    # A stretch's number is the sum of the large tiles over 512, so each of its bits is such a tile.
    tries, losses = Counter(), Counter()
    for last in ((2**ends & ~1).sum(axis=1) - SETTLING).clip(0) // 512:
        tries.update((stretch >= 64, stretch.bit_count()) for stretch in range(last + 1))
        losses[bool(last >= 64), int(last).bit_count()] += 1
    for (late, large), count in sorted(tries.items()):
        when, passed = "after" if late else "before", 1 - losses[late, large] / count
        print(f"{when} 32768, with {large} tiles from 512 up: {passed:.2%} of {count:,}")


def boards(agent, games, seed):
    for name, text in (("snake", SNAKE), ("L3", L3)):
        _, ends = play(agent, games, seed, Board.parse(text), limit=330)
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
    checks = {"stages": stages, "boards": boards, "regret": regret}
    parser.add_argument("check", choices=checks)
    parser.add_argument("agent", nargs="?", default="expert")
    parser.add_argument("--games", type=int, default=300)
    parser.add_argument("--seed", type=int, default=2026)
    arguments = parser.parse_args()
    checks[arguments.check](make_agent(arguments.agent), arguments.games, arguments.seed)
