"""Measure the figures of the review in docs/coach.md."""

import argparse
import random
from collections import Counter

import numpy as np
from check_expert import ENDGAMES

from bitboard2048 import Board, Game, Rules, game_seed
from bitboard2048.agents import ExactAgent
from bitboard2048.agents.names import AgentSpec
from bitboard2048.evaluation import evaluate
from bitboard2048.formats import Record
from bitboard2048.review import review
from bitboard2048.review.grading import GradedGame
from bitboard2048.review.results import GRADES, THRESHOLDS
from bitboard2048.solver import solve

SEED = 4711
PLAYOUTS = 4000
REAL = 1 / 3  # of the cost shown, or else a mistake's whole cost, makes a mark a real one


def careless(game, values, rate, chance):
    """Play the best of `values` while there are any, but at some `rate` a random one."""
    while (found := values(game.board)) and max(found.values()):
        moves = list(found)
        game.play(chance.choice(moves) if chance.random() < rate else max(moves, key=found.get))
    return game


def played_out(board, move, chance):
    """How often `expert,depth=1` makes 32768 after a move, in the real game."""
    boards, odds = zip(*board.slide(move)[0].spawns(), strict=True)
    live = [each for each in chance.choices(boards, odds, k=PLAYOUTS) if each.legal_moves()]
    result = live and evaluate("expert,depth=1", None, len(live), SEED, boards=live, goal=32768)
    return result.reached.sum() / PLAYOUTS if result else 0


def compare(name, games, **truth):
    """Set expert's marks beside the truth, in `games` of perfect and of careless play."""
    counts, disputed, chance = Counter(), [], random.Random(SEED)
    for game, perfect in games:
        graded = GradedGame(Record.from_game(game), AgentSpec("expert", {}))
        said, true = graded.review, review(game, **truth)
        for own, exact in zip(said.turns, true.turns, strict=True):
            if truth.get("formation") and exact.number not in true._by_table:
                continue
            marked, cost = own.grade in GRADES[3:], true._cost(exact)
            counts["perfect", marked] += perfect
            is_real = cost >= min(REAL * said._cost(own), THRESHOLDS[1])
            counts["real", is_real] += marked > perfect
            if marked and not is_real and truth.get("formation"):
                board = graded.boards[own.number - 1]
                best, played = (played_out(board, move, chance) for move in (own.best, own.played))
                disputed.append((own.loss, best - played))
            counts["found", own.grade in GRADES[2:]] += exact.grade in GRADES[3:]
    shares = (
        f"{counts[kind, True]:,} of {counts[kind, True] + counts[kind, False]:,}"
        for kind in ("real", "perfect", "found")
    )
    print(
        "{}: marks that are real {}; perfect moves marked {}; mistakes noticed {}".format(
            name, *shares
        ),
        flush=True,
    )
    if disputed:
        shown, found = np.array(disputed).T
        means = f"{shown.mean():.1%} shown, {found.mean():.1%} found"
        real = np.sum(found >= np.minimum(REAL * shown, THRESHOLDS[1]))
        print(f"  played out: {real} of {len(found)} real; {means}")


def grids(count):
    chance = random.Random(SEED)
    for rules in (Rules(2, 3), Rules(2, 4), Rules(3, 3)):
        (exact := ExactAgent()).start_game(rules, 0)
        games = [
            (careless(Game(rules, game_seed(SEED, index)), exact.values, rate, chance), not rate)
            for index, rate in enumerate([0, 0.1, 0.1] * count)
        ]
        compare(f"{rules.rows}x{rules.cols}", games, agent="exact")


def endgame_game(table, start, seed, rate, chance):
    def values(board):
        return {} if table._is_made(board) else table.values(board)

    return careless(Game(None, game_seed(SEED, seed), start), values, rate, chance)


def endgames(count):
    chance = random.Random(SEED)
    for name, goal, text in ENDGAMES:
        games = [
            (endgame_game(solve(name, goal), Board.parse(text), index, rate, chance), not rate)
            for index, rate in enumerate([0, 0.05, 0.05] * count)
        ]
        compare(f"{name} to {goal}", games, agent="expert,depth=1", formation=name, goal=goal)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["grids", "endgames"])
    parser.add_argument("--count", type=int, default=5, help="games of each kind")
    given = parser.parse_args()
    globals()[given.check](given.count)
