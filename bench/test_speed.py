"""`make bench`: the project against its own past, with pytest-benchmark."""

import numpy as np
import pytest

from bitboard2048 import Board, batch, bitboard
from bitboard2048.agents import ExpectimaxAgent
from bitboard2048.evaluation import benchmark as workloads
from bitboard2048.training import train

BOARDS = workloads.sample_boards(4096)
DIRECTIONS = np.random.default_rng(0).integers(0, 4, 4096)
MID_GAME = Board.parse("2 - - - / 4 8 - - / 16 32 2 - / 512 128 64 4")
GAMES = {
    "list engine": lambda: workloads.through_game(100, "list"),
    "bitboard engine": lambda: workloads.through_game(100),
    "bitboard functions": lambda: workloads.through_bitboard(100),
    "jit, 10,000 games": lambda: workloads.through_jit(10_000),
    "playouts, 100,000 games": lambda: workloads.through_playouts(100_000),
}


@pytest.mark.parametrize("name", GAMES)
def test_random_games(benchmark, name):
    GAMES[name]()
    assert workloads.signature(benchmark(GAMES[name])) == workloads.signature(
        workloads.through_game(100)
    )


@pytest.mark.parametrize("direction", range(4))
def test_single_moves(benchmark, direction):
    boards, expected = BOARDS.tolist(), batch.move(BOARDS, direction).tolist()
    assert benchmark(lambda: [bitboard.move(bits, direction) for bits in boards]) == expected


def test_batch_move(benchmark):
    expected = batch.afterstates(BOARDS)[np.arange(4096), DIRECTIONS]
    assert np.array_equal(benchmark(batch.move, BOARDS, DIRECTIONS), expected)


@pytest.mark.parametrize("depth", [2, 4, 6])
def test_search(benchmark, depth):
    agent, exact = ExpectimaxAgent(depth), ExpectimaxAgent(depth, cutoff=0).values(MID_GAME)
    agent(MID_GAME)
    assert benchmark(agent.values, MID_GAME) == pytest.approx(exact, rel=0.002)


def test_training(benchmark):
    result = benchmark.pedantic(train, ("4x6", 3000), {"seed": 1}, rounds=3, warmup_rounds=1)
    assert result.curve[-1].mean_score > 10_000


def test_vector_environment(benchmark):
    env = pytest.importorskip("gymnasium").make_vec("bitboard2048.env:Bitboard2048-v0", 4096)
    env.reset(seed=1)
    env.step(env.random_actions())
    assert not benchmark(lambda: env.step(env.random_actions()))[4]["blocked"].any()
