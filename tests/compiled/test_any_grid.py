"""The compiled engines for other grids, against the list engine."""

import random

import numba
import numpy as np
import pytest

from bitboard2048 import Board, Game, Move, Rules, game_seed
from bitboard2048.agents import GreedyAgent, MonteCarloAgent, RandomAgent
from bitboard2048.batch import any_grid
from bitboard2048.evaluation import evaluate
from bitboard2048.jit import any_size, grids
from tests.support import played

SIZES = [(1, 2), (2, 2), (4, 1), (3, 3), (2, 4), (4, 3), (1, 16), (16, 1), (3, 5), (8, 2)]


def boards_of(size, base=2):
    chance = random.Random(1)
    for _ in range(150):
        tiles = chance.choice([[0, 1, 1, 2], [1, 2, 3], range(14)])
        rows = [[e and base**e for e in chance.choices(tiles, k=size[1])] for _ in range(size[0])]
        yield Board.from_rows(rows, base)


@pytest.mark.parametrize("size", [*SIZES, (5, 5), (7, 9)])
def test_bytes(size):
    for board in boards_of(size, 3):
        mask = any_size.legal_mask(np.array(board.exponents, np.uint8), size[1])
        assert tuple(move for move in Move if mask >> move & 1) == board.legal_moves()
        for move in Move:
            cells = np.array(board.exponents, np.uint8)
            gain = any_size.slide(cells, size[1], int(move), any_size.points_table(3))
            after, points = board.slide(move)
            assert (tuple(cells), gain) == (after.exponents, points)


@numba.njit
def facts(grid, cells, move):
    bits = grids.pack(grid, cells)
    return (
        bits,
        grids.move(grid, bits, move),
        grids.gain(grid, bits, move),
        grids.canonical(grid, bits),
    )


@pytest.mark.parametrize("base", [2, 3])
@pytest.mark.parametrize("size", SIZES)
def test_64_bits(size, base):
    grid = grids.new_packed_grid(size, base)

    def packed(board):
        return facts(grid, np.array(board.exponents), 0)[0]

    for board in boards_of(size, base):
        for move in Move:
            after, gain = board.slide(move)
            expected = packed(after), gain, min(map(packed, board.symmetries()))
            assert facts(grid, np.array(board.exponents), int(move))[1:] == expected


@pytest.mark.parametrize("kind", [RandomAgent, GreedyAgent])
@pytest.mark.parametrize(
    ("rules", "options"),
    [
        (Rules(3, 3, start="random"), {}),
        (Rules(5, 5, 3, big_spawn=0.4), {"max_moves": 300}),
        (Rules(2, 7, 10**9), {}),
        (Rules(), {"board": Board.parse("32768 32768 65536 4" + " -" * 12)}),
    ],
)
def test_whole_games_are_those_of_the_list_engine(kind, rules, options):
    class InPython(kind):
        pass

    fast, slow = (evaluate(agent(), rules, 12, 5, **options) for agent in (kind, InPython))
    for name in ("scores", "moves", "max_tiles", "stopped"):
        assert np.array_equal(getattr(fast, name), getattr(slow, name))
    assert fast.game("best").board == slow.game("best").board


def test_a_game_goes_on_across_slices():
    rules = Rules(64, 64)  # a slice is 2,048 moves
    result = evaluate("random", rules, 2, 1, max_moves=2100)
    assert result.moves.tolist() == [2100] * 2
    cells = np.array(Game(rules, game_seed(1, 0)).board.exponents, np.uint8)
    start = cells.copy()
    path = any_grid.play_and_record(
        any_grid.new_player(Rules(64, 64)), cells, game_seed(1, 0), 2100
    )
    assert any_grid.scores_between(start[None], cells[None], len(path), 2)[0] == result.scores[0]


def test_montecarlo_estimates_the_mean_of_random_games():
    board = played(Rules(3, 3), moves=12).board
    move, value = next(iter(MonteCarloAgent(20_000).values(board).items()))
    after, gain = board.slide(move)
    means = (
        chance * evaluate("random", games=3000, seed=1, board=child).mean_score
        for child, chance in after.spawns()
    )
    assert value == pytest.approx(gain + sum(means), rel=0.04)
