"""Fit the coefficients that turn a survival network's risk into the chance of a tile.

    python tools/fit_chance.py play samples --weights net.safetensors
    python tools/fit_chance.py fit samples --weights net.safetensors --out fitted.safetensors
    python tools/fit_chance.py play others --weights net.safetensors --seed 2
    python tools/fit_chance.py check others --weights fitted.safetensors

`play` has `expert` play whole games, and play on from boards of other kinds, and records whether
each position's goal was made. `fit` writes the network with a fit to those samples, by the formula
in `networks/survival/chance.py`. `check` compares the chances shown with what was made.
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

from bitboard2048 import Board, Game, Rules, batch, game_seed
from bitboard2048._util.files import write_atomically
from bitboard2048._util.machine import usable_cores
from bitboard2048.agents import ExpertAgent, MonteCarloAgent
from bitboard2048.agents.abilities import abilities
from bitboard2048.batch.any_grid import NO_LIMIT
from bitboard2048.core.board import from_exponents, next_goal
from bitboard2048.core.tiles import makes_tile
from bitboard2048.evaluation import evaluate
from bitboard2048.jit.grids import FULL
from bitboard2048.networks.survival.chance import features, from_weights
from bitboard2048.search.stages import STAGE_SUM
from bitboard2048.tensor_file import unchecked_metadata
from bitboard2048.training import SurvivalNetwork
from bitboard2048.training.survival import formations

LAST_MOVES = 60  # of a weaker player's game, from which dangerous boards are taken
RISK_BANDS = (0.1, 0.3, 0.45, 0.6, 0.7, 0.8, 0.9)
SAMPLE_EVERY = 97  # moves
MOST_MOVES = 15_000  # of a game with slips, which so ends before its tiles outgrow four bits
NEAR = 2048  # the most that new tiles need to add for a board's goal
PRIOR = 1e-5  # keeps a coefficient finite where no sample made its goal
SPARE_MOVES = 150  # for the last merges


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
    """Play on from a board. Return samples for its goal, and for a smaller one that is no farther.

    If its usual goal is far off, the first is the largest tile that is not.
    """
    near = [goal for goal in range(8, usual_goal(board) + 1) if missing_sum(board, goal) <= NEAR]
    goal, missing = near[-1], missing_sum(board, near[-1])
    boards, last_made = play_on(expert, Game(rules, seed, board), missing // 2 + SPARE_MOVES)
    made, other = goal in last_made, []
    if nearer := [smaller for smaller in near[:-1] if missing_sum(board, smaller) <= missing]:
        smaller = random.Random(seed).choice(nearer)
        other = samples_at(expert, board, smaller, smaller in last_made)
    on_the_way = boards[: min(last_made.get(goal, len(boards)), missing // 2 + 1) : SAMPLE_EVERY]
    return [sample for each in on_the_way for sample in samples_at(expert, each, goal, made)], other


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


def last_boards_near_goals(agent, rules, games, seed):
    """Return the exponents of the boards that end an agent's games, where the goal is not far."""
    return [
        board.exponents
        for ending in last_boards(agent, rules, games, seed)
        for board in ending
        if missing_sum(board, usual_goal(board)) < NEAR
    ]


def boards_with_slips(network, games, slip_odds, seed, starts=()):
    """Return exponents from all through the network's games, with some moves made at random.

    Games that have `starts`, one board for each, last half a stage.
    """
    player, draw = ExpertAgent(1, weights=network, book=False), np.random.default_rng(seed)
    seeds, kept = batch.game_seed(seed, np.arange(games)), []
    boards = batch.new_games(seeds, size=network.size)
    if starts:
        boards = np.array([board.exponents for board in starts], np.uint8).reshape(boards.shape)
    for move in range(2, STAGE_SUM // 4 if starts else MOST_MOVES):
        values = player.batch_values(boards)
        alive = ~np.isnan(values).all(axis=1)
        boards, seeds, values = boards[alive], seeds[alive], values[alive]
        if not len(boards):
            break
        # Most boards are safe, and few of those are needed.
        kept += boards[draw.random(len(boards)) < 1.001 - np.nanmax(values, axis=1)].tolist()
        values += (draw.random((len(boards), 1)) < slip_odds) * draw.uniform(0, 100, values.shape)
        boards = batch.spawn(batch.move(boards, np.nanargmax(values, axis=1)), seeds, move)
    return kept


def spread_by_risk(network, exponents, count, seed):
    """Return up to `count` of some boards, with as many from each band of risk."""
    cells = np.array(exponents, np.uint8).reshape(-1, *network.size)
    cells = np.random.default_rng(seed).permutation(cells)[: 100 * count]
    risks = 1 - np.nanmax(ExpertAgent(2, weights=network).batch_values(cells), axis=1)
    bands, bands_count = np.digitize(risks, RISK_BANDS), len(RISK_BANDS) + 1
    chosen = [cells[bands == band][: count // bands_count] for band in range(bands_count)]
    return [from_exponents(rows, 2) for rows in np.concatenate(chosen).tolist()]


def formation_boards(large_tiles, count, seed):
    """Return boards from some packed ones that are in the last stage before their goal."""
    near = [
        board
        for board in map(Board.from_bits, large_tiles)
        if missing_sum(board, usual_goal(board)) <= STAGE_SUM
    ]
    draw, boards = random.Random(seed), []
    for board in draw.choices(near, k=count):
        for row, col in draw.sample(board.empty_cells()[:6], 3):
            board = board.place(row, col, draw.choice((2, 2, 4, 8)))
        boards.append(board)
    return boards


def play(network, book, games, boards, seed):
    """Return lists of samples, by where they come from."""
    expert, groups = ExpertAgent(weights=network, book=book), defaultdict(list)
    rules = Rules(*network.size, start="random")
    met = {
        "in danger": boards_with_slips(network, boards // 16, 0.0005, seed),
        "after a slip": boards_with_slips(network, boards // 8, 0.03, seed),
        "untidy": last_boards_near_goals(MonteCarloAgent(playouts=3), rules, boards // 2, seed),
    }
    starts = {name: spread_by_risk(network, each, boards, seed) for name, each in met.items()}
    if network.size == FULL:
        others = formation_boards(formations.practised().tolist(), boards, seed)
        crowded = boards_with_slips(network, boards, 0.001, seed, others)
        last_stage = formations.laid_out(65536 - STAGE_SUM, formations.SNAKE)
        starts["other formations"] = others
        starts["crowded"] = spread_by_risk(network, crowded, 2 * boards, seed)
        starts["before 65536"] = formation_boards([last_stage], boards // 2, seed)
    with ThreadPoolExecutor(usable_cores()) as pool:
        seeds = [game_seed(seed, index) for index in range(games)]
        for usual, other in pool.map(partial(sample_whole_game, expert, rules), seeds):
            groups["its own"] += usual
            groups["other goals"] += other
        for name, firsts in starts.items():
            seeds = [game_seed(seed + 1, index) for index in range(len(firsts))]
            for usual, other in pool.map(partial(sample_board, expert, rules), firsts, seeds):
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
        rises = np.exp(parameters[count:].clip(max=5))
        hazard = near_hazard + steps_from @ rises
        slope = shares * np.where(made, 1, -1 / np.expm1(hazard.clip(max=50)))
        loss = shares @ np.where(made, hazard, -np.log(-np.expm1(-hazard)))
        gradient = np.concatenate([slope * near_hazard @ near, slope @ steps_from * rises])
        strayed = parameters - guess
        return loss + PRIOR * strayed @ strayed, gradient + 2 * PRIOR * strayed

    guess = np.concatenate([[-1, 1], np.zeros(count - 2), np.linspace(-12, 0, steps.shape[1])])
    best = minimize(loss_and_gradient, guess, jac=True, options={"gtol": 1e-7}).x
    return from_weights(best[:count].tolist(), np.exp(best[count:]).cumsum().tolist())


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
    parser.add_argument("--boards", type=int, default=2400, help="of each other kind, for play")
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
