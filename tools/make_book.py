"""Make `expert`'s book of moves, by looking to the end of each crowded stage.

python tools/make_book.py book.safetensors --parts book-parts

The network plays through all the stages, to find the boards on which each begins. The model stage
(see `networks/survival/book.py`) with four large tiles is swept from those. The network then plays
again with that part of the book, which changes how the more crowded stages begin. Those are swept
next, and so are the two usual orders of the formation L3. What is worth most is kept.

Each part is saved in the folder of parts once it is known, so a stopped run goes on from there.
"""

import argparse
import math
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bitboard2048 import Board, Game, Rules, batch, game_seed
from bitboard2048._util.files import replacing
from bitboard2048._util.machine import usable_cores
from bitboard2048.agents import ExpertAgent
from bitboard2048.agents.abilities import abilities
from bitboard2048.networks.survival.book import as_model, new_pages, write_pages
from bitboard2048.rng import BIG_SPAWN
from bitboard2048.search.stages import STAGE_SUM, first_sum
from bitboard2048.sweeps.boards import with_new_tiles
from bitboard2048.sweeps.graph import Graph
from bitboard2048.sweeps.guesser import Guesser
from bitboard2048.sweeps.lessons import Lessons, lessons_of
from bitboard2048.sweeps.stretch import Stretch, sums_from, tile_sum
from bitboard2048.training import SurvivalNetwork
from bitboard2048.training.survival import formations


class Part(NamedTuple):
    """One graph of the book."""

    stage: int  # a model
    goal: int  # an exponent
    weight: float  # goes by the points that a mean game loses in stages of this kind
    width: int
    sweeps: int  # many narrow ones find lines that the network does not know
    sound_share: float  # of the boards that begin it at depth 1, so many are swept from
    orders: tuple = ()  # of the large tiles at its start, if not as self-play has them


PARTS = {
    "stage-30": Part(30, 16, 3.0, 1200, 60, 0.88),
    "stage-31": Part(31, 15, 0.7, 5000, 16, 0.94),
    "stage-61": Part(61, 16, 0.1, 2500, 14, 0.88),
    "stage-63": Part(63, 16, 0.15, 1000, 30, 0.88),
    "L3": Part(31, 15, 0.1, 1800, 14, 1, (formations.SQUARE, formations.ROWS_OF_THREE)),
}
STAGES = 64  # up to 65536
SEED = 35_000  # which no measurement uses
LEAST_WORTH, LEAST_MASS = 2e-10, 2e-7
OVERLAP = 128  # a sweep goes this far into the next stage, so that it leaves a good board


def save(path, **arrays):
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)


def first_positions(weights, book, count):
    """Return packed boards of the model stages, from `count` that begin each stage at depth 1."""
    rules, random = Rules(start="random"), np.random.default_rng(SEED)
    play = abilities(ExpertAgent(depth=1, weights=weights, book=book)).play_compiled
    boards = [Game(rules, game_seed(SEED, game)).board.exponents for game in range(count)]
    positions = []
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
        positions += [as_model(cells.astype(np.int64)) for cells in arrived]
    return np.array(positions, np.uint64)


def sound_starts(network, positions, share):
    """Return the safer positions. A formation is seldom broken twice in the same way."""
    values = ExpertAgent(1, weights=network, book=False).batch_values(positions)
    order = np.argsort(-np.nan_to_num(values).max(axis=1), kind="stable")
    return positions[order[: math.ceil(share * len(order))]].tolist()


def formation_starts(part):
    """Return the part's large tiles in each of its orders, with a 2 and a 4 in any two cells."""
    laid_out = [formations.laid_out(part.stage * STAGE_SUM, order) for order in part.orders]
    return with_new_tiles(with_new_tiles(np.array(laid_out, np.uint64), 1), 2).tolist()


def sweep_part(options, positions, name):
    """Return a part's lessons, from its file if it has one already."""
    part, path = PARTS[name], options.parts / f"{name}.npz"
    if not path.exists():
        began, network = time.monotonic(), SurvivalNetwork.load(options.weights)
        if part.orders:
            starts = formation_starts(part)
        else:
            own = positions[sums_from(positions, 1) == first_sum(part.stage)]
            starts = sound_starts(network, own, part.sound_share)
        first = Board.from_bits(starts[0]).exponents
        stretch = Stretch(first, part.goal, BIG_SPAWN, STAGE_SUM + OVERLAP)
        graph = Graph(Guesser(stretch, network), starts)
        for _ in range(part.sweeps):
            graph.sweep(math.ceil(part.width * options.effort))
            cautious, expected = graph.mean_losses()
            print(f"{name} loses {expected:.2%}, or with caution {cautious:.2%}")
        lessons = lessons_of(graph, LEAST_WORTH, LEAST_MASS)
        save(path, **lessons._asdict())
        print(
            f"{name}: {len(lessons.moves):,} exceptions are worth "
            f"{lessons.worths.sum():.2%}; {time.monotonic() - began:.0f} s"
        )
    return weighed(part, Lessons(**np.load(path)))


def weighed(part, lessons):
    """Return the lessons with their part's weight, less those that it saw of the next stage."""
    positions, moves, worths, afterstates, masses = lessons
    end = first_sum(part.stage + 1)
    own, own_line = sums_from(positions, 1) < end, sums_from(afterstates, 1) < end
    exceptions = positions[own], moves[own], worths[own] * part.weight
    return Lessons(*exceptions, afterstates[own_line], masses[own_line] * part.weight)


def largest(figures, count):
    """Return the places of the `count` largest figures, and say what share of the sum they have."""
    kept = np.argsort(-figures, kind="stable")[:count]
    share = figures[kept].sum(dtype=float) / figures.sum(dtype=float)
    print(f"kept {len(kept):,} of {len(figures):,}, from {figures[kept[-1]]:.1e} up: {share:.1%}")
    return kept


def sweep_parts(options, names, book):
    """Return the lessons of some parts, swept from where the network gets with a book, or False."""
    if not (path := options.parts / f"starts-{names[0]}.npz").exists():
        save(path, positions=first_positions(options.weights, book, options.games))
    with ProcessPoolExecutor(options.workers) as pool:
        return list(pool.map(partial(sweep_part, options, np.load(path)["positions"]), names))


def write_book(options, path, parts):
    lessons = Lessons(*map(np.concatenate, zip(*parts, strict=True)))
    best = largest(lessons.worths, options.exceptions)
    # Two parts may list one position. Its first place has the greater worth.
    best = best[np.unique(batch.canonical(lessons.positions[best]), return_index=True)[1]]
    main_lines = lessons.afterstates[largest(lessons.masses, options.main_lines)]
    write_pages(path, new_pages(lessons.positions[best], lessons.moves[best], main_lines))


def main(options):
    options.parts.mkdir(exist_ok=True)
    first, *others = PARTS
    parts, first_book = sweep_parts(options, [first], False), options.parts / "first.safetensors"
    if not first_book.exists():
        write_book(options, first_book, parts)
    write_book(options, options.out, parts + sweep_parts(options, others, first_book))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("out", type=Path)
    parser.add_argument("--parts", type=Path, required=True, help="a folder for the work so far")
    parser.add_argument("--weights", help="a survival network, in place of the package's")
    parser.add_argument("--games", type=int, default=400, help="that begin each stage")
    parser.add_argument("--effort", type=float, default=1, help="multiplies the width of a sweep")
    parser.add_argument("--exceptions", type=int, default=7_000_000)
    parser.add_argument("--main-lines", type=int, default=8_000_000, help="afterstates")
    parser.add_argument("--workers", type=int, default=usable_cores())
    main(parser.parse_args())
