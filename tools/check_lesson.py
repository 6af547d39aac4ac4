"""Measure how often a review finds what was planted in a game. docs/coach.md has the results.

`habits` and `turning-point` review the games of lesson_players.py. `expert` reviews that agent's
own games, which should show no habit. Run all three again after any change to `expert`.
"""

import argparse
from collections import Counter

from lesson_players import HABITS, SEQUELS, game_with_habit, game_with_turning_point, upright

from bitboard2048 import Game, game_seed
from bitboard2048.evaluation import evaluate
from bitboard2048.formats import Record
from bitboard2048.review import review

SEED = 3700
JUDGE = "expert"  # the lesson needs no deep look
NEAR = 3  # moves


def seeds(options):
    return (game_seed(options.seed, index) for index in range(1_000_000))


def check_habits(options):
    for name in options.habit or HABITS:
        firsts = Counter()
        for seed, _ in zip(seeds(options), range(options.count), strict=False):
            habits = review(game_with_habit(name, seed, options.rate, options.moves), JUDGE).habits
            firsts[habits[0].name if habits else "none"] += 1
        right = firsts.pop(name, 0)
        print(
            f"{name}: named first in {right} of {options.count}; otherwise {dict(firsts)}",
            flush=True,
        )


def is_mended(game, number):
    """Return whether the largest tile was in a corner for most of the game after a move."""
    record = Record.from_game(game)
    replay, held = Game(record.rules, record.seed, record.start), []
    for step in record.steps:
        replay.play(step.move, step.spawn)
        if replay.moves >= number:
            held.append(upright(replay.board) is not None)
    return 2 * sum(held) > len(held)


def check_turning_point(options):
    for sequel in SEQUELS:
        errors, mended, source = [], 0, seeds(options)
        while len(errors) < options.count:
            game, number = game_with_turning_point(next(source), sequel)
            if number is None or is_mended(game, number):
                mended += 1  # so the planted move was no turning point
            else:
                errors.append((review(game, JUDGE).turning_point or 0) - number)
        misses = [error for error in errors if abs(error) > NEAR]
        found = f"found in {len(errors) - len(misses)} of {len(errors)}"
        print(f"{sequel.__name__}: {found}; off by {misses}; {mended} left out", flush=True)


def check_expert(options):
    named = Counter()
    for seed, _ in zip(seeds(options), range(options.count), strict=False):
        game = evaluate(JUDGE, games=1, seed=seed).game("best")
        named[", ".join(habit.name for habit in review(game, JUDGE).habits) or "none"] += 1
    print(f"expert: no habit in {named.pop('none', 0)} of {options.count}; otherwise {dict(named)}")


CHECKS = {"habits": check_habits, "turning-point": check_turning_point, "expert": check_expert}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=CHECKS)
    parser.add_argument("--count", type=int, default=20, help="games of each kind")
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--habit", action="append", choices=HABITS, help="plant only this one")
    parser.add_argument("--rate", type=float, default=0.6, help="of lapses, where one is possible")
    parser.add_argument("--moves", type=int, default=4000, help="at which a planted game stops")
    arguments = parser.parse_args()
    CHECKS[arguments.check](arguments)
