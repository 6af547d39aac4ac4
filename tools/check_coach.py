"""Measure the figures in docs/coach.md: `python tools/check_coach.py risks`, or `grades`."""

import argparse
import random
from collections import Counter
from itertools import pairwise

import numpy as np

from bitboard2048 import Game, Rules, game_seed
from bitboard2048.agents import ExpertAgent
from bitboard2048.evaluation import evaluate
from bitboard2048.review import review
from bitboard2048.review.results import GRADES

SEED = 4711
BANDS = (0, 0.001, 0.01, 0.05, 0.2, 0.5, 1)
HORIZON = 200


def positions(agent, games, every):
    """Boards from all through some whole games."""
    for index in range(games):
        game = evaluate(agent, games=1, seed=game_seed(SEED, index)).game("best")
        while game.undo():
            if game.moves % every == index % every:
                yield game.board


def risks(count):
    """Play on from positions in each band of risk, and count the games lost within the horizon."""
    expert, chance = ExpertAgent(), random.Random(SEED)
    players = ExpertAgent(1), expert
    sources = {"its own": ("expert,depth=1", 60, 23), "untidy": ("montecarlo,playouts=3", 150, 7)}
    for name, source in sources.items():
        boards = list(positions(*source))
        chance.shuffle(boards)
        rough = 1 - np.nanmax(ExpertAgent(2).batch_values([board.bits for board in boards]), axis=1)
        rows = []
        for low, high in pairwise(BANDS):
            for at in np.flatnonzero((low <= rough) & (rough < high))[:count]:
                risk = 1 - max(expert.values(boards[at]).values())
                start = {"games": 1, "seed": int(at), "board": boards[at], "max_moves": HORIZON}
                rows.append((risk, *(not evaluate(each, **start).stopped for each in players)))
        predicted, lost_quickly, lost = np.array(rows).T
        for low, high in pairwise(BANDS):
            band = (low <= predicted) & (predicted < high)
            print(
                f"{name}, {low:.1%} to {high:.1%}: {band.sum()} boards, "
                f"predicted {predicted[band].mean():.2%}, lost {lost[band].mean():.2%}, "
                f"and at depth 1 {lost_quickly[band].mean():.2%}",
                flush=True,
            )


def grades(count):
    """Review games of expert's, and others in which one move in fifty is a random other one."""
    expert, chance = ExpertAgent(), random.Random(SEED)
    own, planted, found = Counter(), Counter(), Counter()
    judge = ExpertAgent(6)
    for index in range(count):
        own.update(
            turn.grade for turn in review(evaluate(expert, None, 1, index).game("best")).turns
        )
    for index in range(5 * count):
        game, costs = Game(Rules(), game_seed(SEED, index)), {}
        while legal := game.board.legal_moves():
            move = expert(game.board)
            if len(legal) > 1 and chance.random() < 0.02:
                move, values = (
                    chance.choice([m for m in legal if m != move]),
                    judge.values(game.board),
                )
                costs[game.moves] = max(values.values()) - values[move]
            game.play(move)
        turns = review(game).turns
        for at, cost in costs.items():
            planted[turns[at].grade] += 1
            for least in (0.005, 0.02, 0.1):
                found[least, turns[at].grade in GRADES[2:]] += cost >= least
    for name, counts in (("its own moves", own), ("planted moves", planted)):
        shares = (f"{grade} {counts[grade] / counts.total():.3%}" for grade in GRADES)
        print(f"{counts.total():,} {name}: {', '.join(shares)}")
    for least in (0.005, 0.02, 0.1):
        total = found[least, True] + found[least, False]
        print(f"planted and costing {least:.1%} at depth 6: {found[least, True]} of {total} marked")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["risks", "grades"])
    parser.add_argument("--count", type=int, help="boards in each band, or games")
    given = parser.parse_args()
    risks(given.count or 300) if given.check == "risks" else grades(given.count or 5)
