"""Fit the coefficients that turn a survival network's risk into the chance of a tile.

    python tools/fit_chance.py play samples --weights net.safetensors
    python tools/fit_chance.py fit samples --weights net.safetensors --out fitted.safetensors
    python tools/fit_chance.py play others --weights net.safetensors --seed 2
    python tools/fit_chance.py check others --weights fitted.safetensors

`play` has `expert` play whole games, and play on from dangerous boards, and records whether each
position's goal was made. `fit` writes the network with a fit to those samples, by the formula in
`networks/survival/chance.py`. `check` compares the chances shown with what was made.
Without --weights, the network is the one in the package.
"""

import argparse
import json
import random
import sys
import tempfile
import zlib
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from bitboard2048 import Game, Rules, batch, game_seed
from bitboard2048._util.files import write_atomically
from bitboard2048._util.machine import usable_cores
from bitboard2048.agents import ExpertAgent, MonteCarloAgent
from bitboard2048.agents.abilities import abilities
from bitboard2048.batch.any_grid import NO_LIMIT
from bitboard2048.core.board import from_exponents, next_goal
from bitboard2048.core.tiles import makes_tile
from bitboard2048.evaluation import evaluate
from bitboard2048.networks.survival.chance import ChanceFit, features
from bitboard2048.tensor_file import unchecked_metadata
from bitboard2048.training import SurvivalNetwork

LAST_MOVES = 60  # of a weaker player's game, from which dangerous boards are taken
RISK_BANDS = (0.1, 0.3, 0.45, 0.6, 0.7, 0.8, 0.9)
SAMPLE_EVERY = 97  # moves of a whole game


class Sample(NamedTuple):
    goal: int  # an exponent
    afterstate: tuple[int, ...]  # after the best move
    risk: float
    made: bool


def play_on(expert, game, max_moves=NO_LIMIT):
    """Play on. Return the boards, and for each large exponent the last move that made it."""
    cells = np.array(game.board.exponents, np.uint8)
    boards, last_made = [], {}
    for move in abilities(expert).play_compiled(game.rules, cells, game.seed, max_moves):
        board, score = game.board, game.score
        game.play(move)
        for goal in range(8, (game.score - score).bit_length()):
            if makes_tile(goal, board.exponents, game.board.exponents):
                last_made[goal] = len(boards)
        boards.append(board)
    return boards, last_made


def samples_at(expert, board, goal, made):
    """Return a list of one sample, or of none if the best move makes the goal at once."""
    analysis = expert.analyze(board)
    afterstate = board.slide(analysis.best)[0].exponents
    if makes_tile(goal, board.exponents, afterstate):
        return []
    return [Sample(goal, afterstate, 1 - analysis.values[analysis.best], made)]


def usual_goal(board):
    return next_goal(board).bit_length() - 1


def missing_sum(board, goal):
    """Return the sum of the new tiles that are still needed to make the exponent `goal`."""
    return max(2**goal - sum(2**e for e in board.exponents if 0 < e < goal), 0)


def sample_whole_game(expert, rules, seed):
    """Play a game. Return its samples for the usual goals, and those for random ones."""
    game = Game(rules, seed)
    boards, last_made = play_on(expert, game)
    usual, other = [], []
    for move in range(seed % SAMPLE_EVERY, len(boards), SAMPLE_EVERY):
        board, random_goal = boards[move], random.Random(seed + move).randint(8, rules.rows * 4 - 1)
        for samples, goal in ((usual, usual_goal(board)), (other, random_goal)):
            samples += samples_at(expert, board, goal, last_made.get(goal, -1) >= move)
    return usual, other


def sample_board(expert, rules, board, seed):
    """Play on from a board. Return samples for its usual goal, and for one that is no farther."""
    goal = usual_goal(board)
    missing = missing_sum(board, goal)
    _, last_made = play_on(expert, Game(rules, seed, board), missing // 2 + 80)
    nearer = [smaller for smaller in range(8, goal) if missing_sum(board, smaller) <= missing]
    other = []
    if nearer:
        [smaller] = random.Random(seed).sample(nearer, 1)
        other = samples_at(expert, board, smaller, smaller in last_made)
    return samples_at(expert, board, goal, goal in last_made), other


def last_boards(agent, rules, games, seed):
    """Yield the last boards of each of an agent's games."""
    with tempfile.TemporaryDirectory() as folder:
        for first in range(0, games, 100):
            path = Path(folder, f"{first}.npz")
            evaluate(agent, rules, min(100, games - first), game_seed(seed, first), dataset=path)
            with np.load(path) as data:
                boards, game_numbers = data["boards"], data["games"]
                if boards.ndim == 1:
                    boards = data.get("exponents", batch.unpack(boards, exponents=True))
            path.unlink()
            for game in np.split(np.arange(len(boards)), np.flatnonzero(np.diff(game_numbers)) + 1):
                yield [from_exponents(rows, 2) for rows in boards[game[-LAST_MOVES:]].tolist()]


def dangerous_boards(network, rules, agent, count, seed):
    """Return up to `count` boards near their goals, from the ends of an agent's games.

    Most boards are safe, so as many are taken from each band of risk, each from another game.
    """
    bands, judge, order = defaultdict(list), ExpertAgent(2, weights=network), random.Random(seed)
    for ending in last_boards(agent, rules, count // 2, seed):
        boards = [
            board
            for board in order.sample(ending, len(ending))
            if missing_sum(board, usual_goal(board)) < (600 if board.max_tile > 2048 else 2048)
        ]
        cells = np.array([board.exponents for board in boards], np.uint8).reshape(-1, *network.size)
        risks = 1 - np.nanmax(judge.batch_values(cells), axis=1)
        for band, board in dict(zip(np.digitize(risks, RISK_BANDS), boards, strict=True)).items():
            bands[band].append(board)
    return [board for band in bands.values() for board in band[: count // (len(RISK_BANDS) + 1)]]


def play(network, book, games, boards, seed):
    """Return lists of samples, by where they come from."""
    expert, groups = ExpertAgent(weights=network, book=book), defaultdict(list)
    rules = Rules(*network.size, start="random")
    weaker_agents = {
        "its own, in danger": ExpertAgent(1, weights=network),
        "untidy": MonteCarloAgent(playouts=3),
    }
    with ThreadPoolExecutor(usable_cores()) as pool:
        seeds = [game_seed(seed, index) for index in range(games)]
        for usual, other in pool.map(partial(sample_whole_game, expert, rules), seeds):
            groups["its own"] += usual
            groups["other goals"] += other
        for name, agent in weaker_agents.items():
            starts = dangerous_boards(network, rules, agent, boards, seed)
            seeds = [game_seed(seed + 1, index) for index in range(len(starts))]
            for usual, other in pool.map(partial(sample_board, expert, rules), starts, seeds):
                groups[name] += usual
                groups["other goals, in danger"] += other
    return {name: samples for name, samples in groups.items() if samples}


def fit(groups):
    """Return the `ChanceFit` of greatest likelihood. Each group of samples weighs the same."""
    samples = [sample for group in groups.values() for sample in group]
    shares = np.concatenate([np.full(len(group), 1 / len(group)) for group in groups.values()])
    near, steps = map(np.array, zip(*(features(*sample[:3]) for sample in samples), strict=True))
    made, count = np.array([sample.made for sample in samples]), near.shape[1]
    # The later hazards are sums of positive rises, so that more large tiles are never safer.
    steps_from = steps[:, ::-1].cumsum(axis=1)[:, ::-1]

    def loss_and_gradient(parameters):
        near_hazard = np.exp((near @ parameters[:count]).clip(-30, 5))
        rises = np.exp(parameters[count:])
        hazard = near_hazard + steps_from @ rises
        slope = shares * np.where(made, 1, -1 / np.expm1(hazard.clip(max=50)))
        loss = shares @ np.where(made, hazard, -np.log(-np.expm1(-hazard)))
        return loss, np.concatenate([slope * near_hazard @ near, slope @ steps_from * rises])

    guess = np.concatenate([[-1, 1], np.zeros(count - 2), np.linspace(-12, 0, steps.shape[1])])
    best = minimize(loss_and_gradient, guess, jac=True, options={"gtol": 1e-7}).x
    return ChanceFit(tuple(best[:count].tolist()), tuple(np.exp(best[count:]).cumsum().tolist()))


def check(groups, chance_fit):
    """Print the mean chance shown and the share made, for each group and each fifth of chance."""
    print("| Boards | Chance shown | Count | Its mean | Made |\n|---|---|---|---|---|")
    for name, samples in groups.items():
        shown = np.array([chance_fit.chance(*sample[:3]) for sample in samples])
        made = np.array([sample.made for sample in samples])
        fifths = np.digitize(shown, (0.2, 0.4, 0.6, 0.8))
        for fifth in np.unique(fifths):
            inside = fifths == fifth
            figures = f"{inside.sum():,} | {shown[inside].mean():.1%} | {made[inside].mean():.1%}"
            print(f"| {name} | {20 * fifth}% to {20 * fifth + 20}% | {figures} |")


def checksum(network):
    return [zlib.crc32(tensor.tobytes()) for tensor in network._weights.tensors().values()]


def write_samples(path, groups, network):
    write_atomically(path, json.dumps({"network": checksum(network), "groups": groups}).encode())


def read_samples(paths, network):
    """Return the samples of some files together. They must have been played by `network`."""
    groups = defaultdict(list)
    for path in paths:
        content = json.loads(path.read_bytes())
        if content["network"] != checksum(network):
            sys.exit(f"{path} was played by another network")
        for name, samples in content["groups"].items():
            groups[name] += map(Sample._make, samples)
    return groups


def main(argv=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("step", choices=["play", "fit", "check"])
    parser.add_argument("samples", type=Path, nargs="+")
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--book", type=Path, help="that the network plays with, for play")
    parser.add_argument("--out", type=Path, help="for fit; it may be --weights")
    parser.add_argument("--games", type=int, default=500, help="whole games, for play")
    parser.add_argument("--boards", type=int, default=2400, help="of each weaker player, for play")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args(argv)
    network = SurvivalNetwork.load(arguments.weights)
    if arguments.step == "play":
        if arguments.samples[0].exists():
            parser.error(f"{arguments.samples[0]} exists")
        groups = play(
            network, arguments.book or False, arguments.games, arguments.boards, arguments.seed
        )
        write_samples(arguments.samples[0], groups, network)
    elif arguments.step == "fit":
        if not arguments.out or "training" in unchecked_metadata(arguments.out):
            parser.error("fit needs --out, and that must not be a checkpoint of training")
        chance_fit = fit(read_samples(arguments.samples, network))
        SurvivalNetwork(network._weights, chance_fit, network._big_spawn).save(arguments.out)
    elif network.chance_fit:
        check(read_samples(arguments.samples, network), network.chance_fit)
    else:
        parser.error(f"{arguments.weights} has no fit")


if __name__ == "__main__":
    main()
