"""Measure how often a review by `expert` marks the right moves. docs/coach.md has the results.

It reviews perfect and careless games twice: by `expert`, and by the truth, which is a small grid's
solution or a formation's table. A mark is a mistake or a blunder.
"""

import argparse
import random
from dataclasses import dataclass, field

import numpy as np
from check_expert import ENDGAMES

from bitboard2048 import Board, Game, Rules, game_seed
from bitboard2048.agents import ExactAgent
from bitboard2048.agents.names import AgentSpec
from bitboard2048.evaluation import evaluate
from bitboard2048.formats import Record
from bitboard2048.review import review
from bitboard2048.review.grades import MARKED, MISTAKE_COST, SERIOUS
from bitboard2048.review.grading import GradedGame
from bitboard2048.solver import solve

SEED = 4711
PLAYOUTS = 4000


@dataclass
class Tally:
    """For each question, one answer for each move that it applies to."""

    careless_mark_is_real: list = field(default_factory=list)
    perfect_move_is_marked: list = field(default_factory=list)
    true_mistake_is_noticed: list = field(default_factory=list)
    disputed: list = field(default_factory=list)  # a mark's cost as shown, and as played out


def is_real(shown_cost, true_cost):
    """Return whether a mark's true cost is a mistake's, or at least a third of the cost shown."""
    return true_cost >= min(shown_cost / 3, MISTAKE_COST)


def play(game, values_of, error_rate, rng):
    """Play the best move while any has a value, but at `error_rate` a random one."""
    while (values := values_of(game.board)) and max(values.values()):
        is_careless = rng.random() < error_rate
        game.play(rng.choice(list(values)) if is_careless else max(values, key=values.get))
    return game


def played_out(board, move, rng):
    """Return how often `expert,depth=1` makes 32768 after a move, in the real game."""
    boards, chances = zip(*board.slide(move)[0].spawns(), strict=True)
    alive = [start for start in rng.choices(boards, chances, k=PLAYOUTS) if start.legal_moves()]
    if not alive:
        return 0
    result = evaluate("expert,depth=1", None, len(alive), SEED, boards=alive, goal=32768)
    return result.reached.sum() / PLAYOUTS


def compare(title, games, **truth):
    """Print how `expert`'s marks compare with those of `review(game, **truth)`.

    `games` are pairs of a game and whether it was played perfectly.
    """
    tally, rng, by_table = Tally(), random.Random(SEED), "formation" in truth
    for game, is_perfect in games:
        graded = GradedGame(Record.from_game(game), AgentSpec("expert", {}))
        true_review = review(game, **truth)
        for turn, true_turn in zip(graded.review.turns, true_review.turns, strict=True):
            if by_table and turn.number not in true_review._table_moves:
                continue
            is_marked = turn.grade in SERIOUS
            is_confirmed = is_real(graded.review._cost(turn), true_review._cost(true_turn))
            if is_perfect:
                tally.perfect_move_is_marked.append(is_marked)
            elif is_marked:
                tally.careless_mark_is_real.append(is_confirmed)
            if true_turn.grade in SERIOUS:
                tally.true_mistake_is_noticed.append(turn.grade in MARKED)
            if by_table and is_marked and not is_confirmed:
                board = graded.boards[turn.number - 1]
                cost = played_out(board, turn.best, rng) - played_out(board, turn.played, rng)
                tally.disputed.append((turn.loss, cost))
    print_tally(title, tally)


def print_tally(title, tally):
    def count(answers):
        return f"{sum(answers):,} of {len(answers):,}"

    print(
        f"{title}: marks that are real {count(tally.careless_mark_is_real)}; "
        f"perfect moves marked {count(tally.perfect_move_is_marked)}; "
        f"mistakes noticed {count(tally.true_mistake_is_noticed)}",
        flush=True,
    )
    if tally.disputed:
        real = count([is_real(*costs) for costs in tally.disputed])
        shown, measured = np.mean(tally.disputed, axis=0)
        print(f"  played out: {real} real; {shown:.1%} shown, {measured:.1%} found")


def check_grids(count):
    """Check on small grids, with `count` perfect games on each and twice as many careless ones."""
    rng = random.Random(SEED)
    for rules in (Rules(2, 3), Rules(2, 4), Rules(3, 3)):
        exact = ExactAgent()
        exact.start_game(rules, 0)
        games = [
            (play(Game(rules, game_seed(SEED, index)), exact.values, rate, rng), rate == 0)
            for index, rate in enumerate([0, 0.1, 0.1] * count)
        ]
        compare(f"{rules.rows}x{rules.cols}", games, agent="exact")


def check_endgames(count):
    """Check on 4x4 endgames, with as many games as `check_grids`."""
    rng = random.Random(SEED)
    for name, goal, position in ENDGAMES:
        table, start = solve(name, goal), Board.parse(position)

        def values_of(board, table=table):
            return {} if table._has_goal(board) else table.values(board)

        games = [
            (play(Game(None, game_seed(SEED, index), start), values_of, rate, rng), rate == 0)
            for index, rate in enumerate([0, 0.05, 0.05] * count)
        ]
        compare(f"{name} to {goal}", games, agent="expert,depth=1", formation=name, goal=goal)


if __name__ == "__main__":
    checks = {"grids": check_grids, "endgames": check_endgames}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("--count", type=int, default=5, help="games of each kind")
    options = parser.parse_args()
    checks[options.check](options.count)
