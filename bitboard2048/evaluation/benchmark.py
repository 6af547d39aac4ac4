"""The workloads of `bitboard2048 bench`: the same seeded random games, played in each way."""

import hashlib
import platform
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numba
import numpy as np
from llvmlite import binding

from bitboard2048 import batch, bitboard, jit, rng
from bitboard2048._util.machine import usable_cores
from bitboard2048.core.game import Game
from bitboard2048.core.moves import MOVES_BY_MASK
from bitboard2048.core.rules import Rules
from bitboard2048.jit import stream, vectors
from bitboard2048.jit.compiler import Array, Word, kernel

SEED = 2048
SIGNED_GAMES = 100  # whose results make the signature

Outcome = tuple[Array, Array]  # each game's score and number of moves


def through_game(count: int, engine: str = "bitboard") -> Outcome:
    """Play `count` random games with `Game`."""
    rows, rules = [], Rules(start="random")
    for index in range(count):
        game = Game(rules, rng.game_seed(SEED, index), engine=engine)
        choices = rng.agent_seed(game.seed)
        while legal := game.board.legal_moves():
            game.play(legal[rng.pick(rng.draw_unchecked(choices, game.moves), len(legal))])
        rows.append((game.score, game.moves))
    scores, moves = np.array(rows).T
    return scores, moves


def through_bitboard(count: int) -> Outcome:
    """Play `count` random games with the functions on Python integers."""
    scores, moves = np.zeros((2, count), np.int64)
    for index in range(count):
        seed = rng.game_seed(SEED, index)
        bits, choices = bitboard.spawn(bitboard.spawn(0, seed, 0), seed, 1), rng.agent_seed(seed)
        score = played = 0
        while legal := MOVES_BY_MASK[bitboard.legal_mask(bits)]:
            move = legal[rng.pick(rng.draw_unchecked(choices, played), len(legal))]
            score += bitboard.gain(bits, move)
            bits = bitboard.spawn(bitboard.move(bits, move), seed, played + rng.START_DRAWS)
            played += 1
        scores[index], moves[index] = score, played
    return scores, moves


@kernel
def _play_compiled(scores: Array, moves: Array, run: Word) -> None:
    for index in range(len(scores)):
        seed = jit.game_seed(run, index)
        bits, choices = jit.spawn(jit.spawn(0, seed, 0), seed, 1), stream.agent_seed(seed)
        score = played = 0
        while True:  # tested here, `legal_mask` shares its work with `move`
            mask = jit.legal_mask(bits)
            if not mask:
                break
            # Pick the legal move of rank `skip` with no branch, which would be mispredicted.
            a, b, c, d = mask & 1, mask >> 1 & 1, mask >> 2 & 1, mask >> 3
            skip = numba.int64(stream.pick(jit.draw(choices, played), a + b + c + d))
            move = (skip >= a) + (skip >= a + b) + (skip >= a + b + c)
            score += jit.gain(bits, move)
            bits = jit.spawn(jit.move(bits, move), seed, played + rng.START_DRAWS)
            played += 1
        scores[index], moves[index] = score, played


def through_jit(count: int) -> Outcome:
    """Play `count` random games, one at a time, in a compiled function."""
    scores, moves = np.zeros((2, count), np.int64)
    _play_compiled(scores, moves, SEED)
    return scores, moves


def through_playouts(count: int, threads: int = 1) -> Outcome:
    """Play `count` random games with `batch.random_playouts`."""
    games = batch.random_playouts(count, SEED, threads=threads)
    return games.scores, games.moves


def signature(outcome: Outcome) -> str:
    """Return a digest of the first games, which changes only if the engine's behaviour does."""
    first = np.array([column[:SIGNED_GAMES] for column in outcome], "<i8")
    return hashlib.sha256(first.tobytes()).hexdigest()[:16]


def sample_boards(count: int) -> Array:
    """Return `count` packed boards from all stages of seeded random games."""
    random, seeds = np.random.default_rng(SEED), np.arange(count)
    boards, ages = np.zeros(count, np.uint64), random.integers(2, 120, count)
    for age in range(120):
        moved = batch.spawn(batch.move(boards, random.integers(0, 4, count)), seeds, age)
        boards = np.where(age < ages, moved, boards)
    return boards


class Timing(NamedTuple):
    """The speed of one workload."""

    name: str
    moves_per_second: float
    signature: str | None = None  # for whole games


def _rate(work: Callable[[], int], repeats: int) -> float:
    rates = []
    for _ in range(repeats):
        began = time.perf_counter()
        rates.append(work() / (time.perf_counter() - began))
    return median(rates)


def time_all(repeats: int = 5) -> list[Timing]:
    """Return the median speed of every workload, each after a run that compiles it."""
    cores = usable_cores()
    games: dict[str, Callable[[], Outcome]] = {
        "Game, list engine": lambda: through_game(SIGNED_GAMES, "list"),
        "Game, bitboard engine": lambda: through_game(SIGNED_GAMES),
        "bitboard functions": lambda: through_bitboard(SIGNED_GAMES),
        "jit functions": lambda: through_jit(20_000),
        "batch.random_playouts, 1 thread": lambda: through_playouts(300_000),
        f"batch.random_playouts, {cores} threads": lambda: through_playouts(300_000 * cores, cores),
    }
    if cores == 1:
        games.popitem()

    def time_games(name: str, play: Callable[[], Outcome]) -> Timing:
        digest = signature(play())
        return Timing(name, _rate(lambda: int(play()[1].sum()), repeats), digest)

    boards, directions = sample_boards(4096), np.random.default_rng(SEED).integers(0, 4, 4096)
    pairs = boards.tolist() * 20, directions.tolist() * 20
    return [
        *(time_games(name, play) for name, play in games.items()),
        Timing("bitboard.move", _rate(lambda: len(list(map(bitboard.move, *pairs))), repeats)),
        Timing(
            "batch.move, 4,096 boards",
            _rate(lambda: sum(len(batch.move(boards, directions)) for _ in range(3000)), repeats),
        ),
    ]


def cpu_name() -> str:
    """Return the processor's model, and LLVM's name for its family."""
    model = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        line = Path("/proc/cpuinfo").read_text().split("model name")[1].splitlines()[0]
        model = line.strip("\t: ")
    return f"{model} ({binding.get_host_cpu_name()})"


def vector_width() -> tuple[int, str]:
    """Return the bits and the name of the widest integer vectors that Numba may use here."""
    if vectors.BYTES > 16:
        return 8 * vectors.BYTES, "AVX-512" if vectors.BYTES == 64 else "AVX2"
    return 128, "SSE" if platform.machine().lower() in ("x86_64", "amd64") else "NEON or the like"
