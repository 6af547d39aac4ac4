"""Fit the figures in `networks/survival/chance.py`, or check them on other games.

`play FILE` has `expert` play whole games and on from dangerous boards, and keeps what came of each
position. `fit FILE` prints the figures for those. `check FILE` prints the table in docs/coach.md.
"""

import argparse
import pickle
import random
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from check_expert import describe_games
from scipy.optimize import minimize

from bitboard2048 import Board, Game, Rules, game_seed
from bitboard2048._util.machine import usable_cores
from bitboard2048.agents import ExpertAgent
from bitboard2048.agents.abilities import abilities
from bitboard2048.batch.any_grid import NO_LIMIT
from bitboard2048.core.tiles import makes
from bitboard2048.evaluation import evaluate
from bitboard2048.networks.survival import chance

EXPERT, RULES = ExpertAgent(), Rules(start="random")
# Whose last boards are played on from.
DANGERS = {"its own, in danger": "expert,depth=1", "untidy": "montecarlo,playouts=3"}
ENDING = 60  # moves
RISKS = (0.1, 0.3, 0.45, 0.6, 0.7, 0.8, 0.9)
EVERY = 97  # moves between the positions that are taken from a game
FIFTHS = (0.2, 0.4, 0.6, 0.8)


def played(start, limit=NO_LIMIT):
    """Play a game on. Returns its boards, and the last move to merge each large exponent."""
    cells = np.array(start.board.exponents, np.uint8)
    path = abilities(EXPERT).play_compiled(RULES, cells, start.seed, limit)
    boards, merged = [], {}
    for at, move in enumerate(path):
        board, score = start.board, start.score
        start.play(move)
        boards.append(board)
        for goal in range(8, (start.score - score).bit_length()):
            if makes(goal, board.exponents, start.board.exponents):
                merged[goal] = at
    return boards, merged


def sample(board, goal, made):
    found = EXPERT.analyze(board)
    after = board.slide(found.best)[0].exponents
    sure = makes(goal, board.exponents, after)
    return [] if sure else [(goal, after, 1 - found.values[found.best], made)]


def usual_goal(board):
    return max(max(board.exponents) + 1, 11)


def from_own_game(seed):
    game, rows = Game(RULES, seed), {"its own": [], "other goals": []}
    boards, merged = played(game)
    for at in range(seed % EVERY, len(boards), EVERY):
        goals = usual_goal(boards[at]), random.Random(seed + at).randint(8, 15)
        for kind, goal in zip(rows.values(), goals, strict=True):
            kind += sample(boards[at], goal, merged.get(goal, -1) >= at)
    return rows, game.score, game.board.exponents


def played_on(board, seed):
    """Samples for the usual goal, and for a smaller one that is no farther off."""
    goal = usual_goal(board)
    needed = still_needed(board, goal)
    merged = played(Game(RULES, seed, board), needed // 2 + 80)[1]
    nearer = [other for other in range(8, goal) if still_needed(board, other) <= needed]
    others = random.Random(seed).sample(nearer, min(len(nearer), 1))
    smaller = [row for other in others for row in sample(board, other, other in merged)]
    return sample(board, goal, goal in merged), smaller


def still_needed(board, goal):
    return max(2**goal - sum(2**e for e in board.exponents if 0 < e < goal), 0)


def is_near_its_goal(board):
    return still_needed(board, usual_goal(board)) < (600 if board.max_tile > 2048 else 2048)


def from_all_bands(endings, count, seed):
    """Most boards are safe, so take as many from each band of risk, each from another game."""
    bands, judge, order = defaultdict(list), ExpertAgent(2), random.Random(seed)
    for bits in endings:
        boards = list(filter(is_near_its_goal, map(Board.from_bits, order.sample(bits, len(bits)))))
        risks = 1 - np.nanmax(judge.batch_values([board.bits for board in boards]), axis=1)
        for band, board in dict(zip(np.digitize(risks, RISKS), boards, strict=True)).items():
            bands[band].append(board)
    chosen = [board for band in bands.values() for board in band[: count // 8]]
    with ThreadPoolExecutor(usable_cores()) as pool:
        seeds = (game_seed(seed + 1, index) for index in range(len(chosen)))
        usual, smaller = zip(*pool.map(played_on, chosen, seeds), strict=True)
    return [row for each in usual for row in each], [row for each in smaller for row in each]


def endings(agent, games, seed):
    """The last boards of each of some games, of those that pack."""
    with tempfile.TemporaryDirectory() as folder:
        for first in range(0, games, 100):
            path = Path(folder, f"{first}.npz")
            evaluate(agent, None, 100, game_seed(seed, first), dataset=path)
            with np.load(path) as data:
                boards, owners = data["boards"], data["games"]
                whole = ~data.get("overflowed", np.zeros(len(boards), bool))
            path.unlink()
            for game in np.split(np.arange(len(boards)), np.flatnonzero(np.diff(owners)) + 1):
                yield boards[game[-ENDING:]][whole[game[-ENDING:]]].tolist()


def play(games, boards, seed):
    found = defaultdict(list)
    if games:
        with ThreadPoolExecutor(usable_cores()) as pool:
            seeds = (game_seed(seed, index) for index in range(games))
            rows, scores, ends = zip(*pool.map(from_own_game, seeds), strict=True)
        describe_games(np.array(scores), np.array(ends))
        found.update({kind: [row for each in rows for row in each[kind]] for kind in rows[0]})
    for kind, agent in DANGERS.items() if boards else ():
        found[kind], smaller = from_all_bands(endings(agent, boards // 2, seed), boards, seed)
        found["other goals, in danger"] += smaller
    return found


def fit(samples):
    """By greatest likelihood. Each kind of board weighs the same."""
    rows = [row for kind in samples.values() for row in kind]
    weights = np.concatenate([np.full(len(kind), 1 / len(kind)) for kind in samples.values()])
    near, later = map(np.array, zip(*(chance.features(*row[:3]) for row in rows), strict=True))
    made, count = np.array([row[3] for row in rows]), near.shape[1]
    at_least = later[:, ::-1].cumsum(axis=1)[:, ::-1]  # so that hazards can only rise

    def surprise(figures):
        soon, rises = np.exp((near @ figures[:count]).clip(-30, 5)), np.exp(figures[count:])
        hazard = soon + at_least @ rises
        slope = weights * np.where(made, 1, -1 / np.expm1(hazard.clip(max=50)))
        loss = weights @ np.where(made, hazard, -np.log(-np.expm1(-hazard)))
        return loss, np.concatenate([slope * soon @ near, slope @ at_least * rises])

    first = np.concatenate([[-1, 1], np.zeros(count - 2), np.linspace(-12, 0, later.shape[1])])
    figures = minimize(surprise, first, jac=True, options={"gtol": 1e-7}).x
    hazards = np.exp(figures[count:]).cumsum().round(7)
    print("NEAR_WEIGHTS =", tuple(figures[:count].round(3).tolist()))
    print("LATER_HAZARDS =", tuple(float(f"{hazard:.3g}") for hazard in hazards))


def check(samples):
    for kind, rows in samples.items():
        shown = np.array([chance.chance_of(*row[:3]) for row in rows])
        made, fifths = np.array([row[3] for row in rows]), np.digitize(shown, FIFTHS)
        for fifth in np.unique(fifths):
            some = fifths == fifth
            figures = f"{some.sum():,} | {shown[some].mean():.1%} | {made[some].mean():.1%}"
            print(f"| {kind} | {20 * fifth}% to {20 * fifth + 20}% | {figures} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["play", "fit", "check"])
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--games", type=int, default=500)
    parser.add_argument("--boards", type=int, default=2400)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    if given.step == "play":
        given.files[0].write_bytes(pickle.dumps(play(given.games, given.boards, given.seed)))
    else:
        samples = defaultdict(list)
        for file in given.files:
            for kind, rows in pickle.loads(file.read_bytes()).items():
                samples[kind] += rows
        globals()[given.step](samples)
