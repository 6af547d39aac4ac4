"""Make `expert`'s book of moves, by looking to the end of each crowded stage.

python tools/make_book.py book.safetensors --parts book-parts

The network plays through all the stages, to find the boards on which each begins. Then each model
stage (see `search/book.py`) is swept from those boards, and the moves that are worth most are kept.
A stage's moves are saved in the folder of parts as soon as they are known, so a run that was
stopped goes on from there.
"""

import argparse
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from bitboard2048 import Board, Game, Rules, game_seed
from bitboard2048._util.files import replacing
from bitboard2048._util.machine import usable_cores
from bitboard2048.agents import ExpertAgent
from bitboard2048.agents.abilities import abilities
from bitboard2048.rng import BIG_SPAWN
from bitboard2048.search.book import as_model, new_book, write_book
from bitboard2048.search.stages import STAGE_SUM, first_sum
from bitboard2048.sweeps.graph import Graph
from bitboard2048.sweeps.guesser import Guesser
from bitboard2048.sweeps.lessons import Lessons, lessons_of
from bitboard2048.sweeps.stretch import Stretch, sums_from, tile_sum
from bitboard2048.training import SurvivalNetwork

STAGES = 64  # up to 65536
GOAL = 16
SEED = 35_000  # which no measurement uses
LATE_WEIGHT = 0.3  # after 32768 fewer games are left, and a loss costs fewer points
LEAST_WORTH = 2e-10
CROWDED = 5  # a stage with fewer large tiles is lost ten times less often, and gets half the width
OVERLAP = 64  # a sweep goes this far into the next stage, so that it leaves a good board


def save(path, **arrays):
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)


def first_positions(weights, count):
    """Return `(STAGES, count)` packed boards of each stage's model, as depth 1 begins it, or 0s."""
    rules, random = Rules(start="random"), np.random.default_rng(SEED)
    play = abilities(ExpertAgent(depth=1, weights=weights, book=False)).play_compiled
    boards = [Game(rules, game_seed(SEED, game)).board.exponents for game in range(count)]
    positions = np.zeros((STAGES, count), np.uint64)
    for stage in range(1, STAGES):
        arrived = []
        for cells in np.array(boards, np.uint8):
            # A move adds 2 or 4, so this stops on the stage's first sum or just past it.
            while (missing := first_sum(stage) - tile_sum(cells.tolist())) > 0:
                if not play(rules, cells, int(random.integers(2**63)), max(missing // 4, 1)):
                    break
            if missing == 0:
                arrived.append(cells)
        if not arrived:
            break
        boards = [arrived[game % len(arrived)] for game in range(count)]
        positions[stage] = [as_model(cells.astype(np.int64)) for cells in boards]
    return positions


def model_stages(positions, least_tiles):
    """Return the first positions of each model stage, and the weight of the stages it serves."""
    starts, weights = defaultdict(list), defaultdict(float)
    for stage, row in enumerate(positions):
        if stage.bit_count() >= least_tiles and (boards := row[row != 0].tolist()):
            model = tile_sum(Board.from_bits(boards[0]).exponents) // STAGE_SUM
            starts[model] += boards
            weights[model] += 1 if stage < STAGES // 2 else LATE_WEIGHT
    return starts, weights


def sweep_stage(options, stage, starts):
    """Return a model stage's lessons, from its file if it has one already."""
    path = options.parts / f"stage-{stage}.npz"
    if not path.exists():
        began, first = time.monotonic(), Board.from_bits(starts[0]).exponents
        stretch = Stretch(first, GOAL, BIG_SPAWN, STAGE_SUM + OVERLAP)
        width = options.width if stage.bit_count() >= CROWDED else options.width // 2
        graph = Graph(Guesser(stretch, SurvivalNetwork.load(options.weights)), starts)
        for _ in range(options.sweeps):
            graph.sweep(width)
        lessons = lessons_of(graph, LEAST_WORTH)
        save(path, **lessons._asdict())
        cautious, expected = graph.mean_losses()
        print(
            f"stage {stage:06b}: loses {expected:.2%}, or with caution {cautious:.2%}; "
            f"{len(lessons.moves):,} moves are worth {lessons.worths.sum():.2%}; "
            f"{time.monotonic() - began:.0f} s",
            flush=True,
        )
    return Lessons(**np.load(path))


def main(options):
    options.parts.mkdir(exist_ok=True)
    if not (path := options.parts / "starts.npz").exists():
        save(path, positions=first_positions(options.weights, options.games))
    starts, weights = model_stages(np.load(path)["positions"], options.least_tiles)
    stages = sorted(starts, key=lambda stage: (stage.bit_count(), stage), reverse=True)
    with ProcessPoolExecutor(options.workers) as pool:
        parts = list(pool.map(partial(sweep_stage, options), stages, map(starts.get, stages)))
    kept = [
        in_stage(stage, part, weights[stage]) for stage, part in zip(stages, parts, strict=True)
    ]
    positions, moves, worths = map(np.concatenate, zip(*kept, strict=True))
    best = np.argsort(-worths, kind="stable")[: options.entries]
    write_book(options.out, new_book(positions[best], moves[best]))
    print(
        f"{len(best):,} of {len(worths):,} moves: {worths[best].sum() / worths.sum():.1%} of worth"
    )


def in_stage(stage, lessons, weight):
    """Return the lessons with their weight, less those that a sweep saw of the next stage."""
    kept = sums_from(lessons.positions, 1) < first_sum(stage + 1)
    return Lessons(lessons.positions[kept], lessons.moves[kept], lessons.worths[kept] * weight)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("out", type=Path)
    parser.add_argument("--parts", type=Path, required=True, help="a folder for the work so far")
    parser.add_argument("--weights", help="a survival network, in place of the package's")
    parser.add_argument("--games", type=int, default=600, help="that begin each stage")
    parser.add_argument("--least-tiles", type=int, default=4, help="from 1024 up, in a stage")
    parser.add_argument("--width", type=int, default=3000, help="new boards a layer, in a sweep")
    parser.add_argument("--sweeps", type=int, default=8)
    parser.add_argument("--entries", type=int, default=8_000_000)
    parser.add_argument("--workers", type=int, default=usable_cores())
    main(parser.parse_args())
