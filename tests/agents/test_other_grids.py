"""The search off 4x4, and past four bits."""

import numpy as np
import pytest

from bitboard2048 import Board, Rules
from bitboard2048.agents import ExpectimaxAgent, ExpertAgent, NTupleAgent
from bitboard2048.evaluation import evaluate
from bitboard2048.networks import neighbours
from bitboard2048.networks.small_grids import small_grid_evaluator
from bitboard2048.training import Network
from tests.agents.test_expectimax import plain_features
from tests.support import plain_expectimax, played


def by_network(network):
    return lambda after: float(network.values(np.reshape(after.exponents, (1, *network.size)))[0])


def by_crosses(after):
    """Minus the risk, as the docstring of `neighbours` tells it."""
    rows = np.pad(np.reshape(after.exponents, (after.rows, after.cols)), 1, constant_values=-1)
    weights, logit = neighbours._weights(), 0.0
    for (row, col), tile in np.ndenumerate(rows[1:-1, 1:-1]):
        near = (
            rows[row + 1, col],
            rows[row + 1, col + 2],
            rows[row, col + 1],
            rows[row + 2, col + 1],
        )
        kinds = [n + 1 if n < 1 else 5 + min(max(n - (tile or 4), -3), 3) for n in near]
        low, high = sorted(9 * max(pair) + min(pair) for pair in (kinds[:2], kinds[2:]))
        logit += weights[min(tile, 8) * 9**4 + 81 * high + low]
    room = len(after.exponents) - (sum(2**e for e in after.exponents if e) // 8).bit_count()
    logit += weights[9**5 + 16 * min(room, 15) + min(after.exponents.count(0), 15)]
    return -1 / (1 + np.exp(-np.clip(logit, -16, 16))) * (16 / max(-logit, 16)) ** 2


@pytest.mark.parametrize("size", [(2, 2), (3, 2), (2, 4), (3, 3), (4, 3)])
def test_small_grids_are_searched_by_the_definition(size):
    estimate = by_network(small_grid_evaluator(size)._network)
    for seed in range(5):
        board = played(Rules(*size), seed, 3 * seed).board
        found = ExpectimaxAgent(3, cutoff=0).analyze(board)
        assert found.values == pytest.approx(plain_expectimax(board, 3, estimate), rel=1e-5)
        assert found.unit == "points"


def test_a_standing_grid_is_valued_as_a_lying_one():
    board, agent = played(Rules(3, 4), moves=40).board, ExpectimaxAgent(1)
    lying, standing = (sorted(agent.values(form).values()) for form in (board, board.transform(4)))
    assert lying == pytest.approx(standing, rel=1e-5)


@pytest.mark.parametrize("size", [(2, 5), (5, 3), (1, 9), (9, 1)])
def test_a_network_on_a_long_grid(size):
    network = Network("01,123", size=size)
    network.weights[:] = np.random.default_rng(0).integers(0, 99, len(network.weights))
    for board in (played(Rules(*size), seed, 4 * seed).board for seed in range(5)):
        expected = plain_expectimax(board, 2, by_network(network))
        assert NTupleAgent(network, 2, cutoff=0).values(board) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("size", "moves", "depth"), [((5, 5), 250, 2), ((2, 5), 16, 3), ((7, 1), 6, 4), ((8, 8), 9, 1)]
)
def test_other_grids_are_searched_by_the_definition(size, moves, depth):
    board = played(Rules(*size, base=3), moves=moves).board
    terms = {"gains": False, "dead": -1, "floor": -1, "discount": 0.995}
    expected = plain_expectimax(board, depth, by_crosses, **terms)
    found = ExpectimaxAgent(depth, cutoff=0).analyze(board)
    assert {m: v - 1 for m, v in found.values.items()} == pytest.approx(expected, rel=1e-3)
    assert found.unit == "survival" and expected


@pytest.mark.parametrize("size", [(1, 64), (64, 1), (2, 9), (6, 3)])
def test_runs_of_empty_cells_share_a_reply_wherever_they_lie(size):
    terms = {"gains": False, "dead": -1, "floor": -1, "discount": 0.995}
    chance, agent = np.random.default_rng(1), ExpectimaxAgent(2, cutoff=0)
    for _ in range(3):
        tiles = np.resize([8, 16, 32, 2, 4], size[0] * size[1])  # so that some moves are blocked
        for first in (*chance.integers(len(tiles), size=2), chance.choice([0, len(tiles) - 2])):
            tiles[first : first + chance.integers(1, 3)] = 0
        board = Board.from_rows(tiles.reshape(size).tolist())
        expected = plain_expectimax(board, 2, by_crosses, **terms)
        found = {move: value - 1 for move, value in agent.values(board).items()}
        assert found == pytest.approx(expected, rel=1e-3) and expected


@pytest.mark.parametrize(
    ("agent", "rules"),
    [
        (ExpectimaxAgent(3), Rules(3, 2)),
        (ExpectimaxAgent(2, time=60), Rules(3, 3)),
        (ExpertAgent(), Rules(5, 5)),
        (ExpectimaxAgent(2), Rules()),
    ],
)
def test_a_batch_of_exponents_is_valued_as_its_boards_are_one_by_one(agent, rules):
    size = rules.rows, rules.cols
    tiles = np.array([played(rules, seed, 15 * seed).board.to_rows() for seed in range(6)])
    tiles[0].flat[: min(tiles[0].size - 1, 14)] = 2 ** np.arange(17, 3, -1)[: tiles[0].size - 1]
    boards = [Board.from_rows(rows.tolist()) for rows in tiles]
    expected = [[agent.values(board).get(move, np.nan) for move in range(4)] for board in boards]
    exponents = np.array([board.exponents for board in boards], np.uint8).reshape(2, 3, *size)
    values = agent.batch_values(exponents)
    assert np.array_equal(values, np.reshape(expected, (2, 3, 4)), equal_nan=True)
    assert agent.batch_values(exponents[:0]).shape == (0, 3, 4)


def test_a_lost_position_is_worth_0():
    values = ExpectimaxAgent().values(Board.parse("64 32 16 / 8 128 8 / 64 32 -"))
    assert min(values.values()) == 0


def test_4x4_past_four_bits_stays_in_points():
    board = Board.parse("4096 8192 16384 32768 / 2048 1024 512 256 / 16 32 64 128 / 8 4 2 2")
    found = ExpectimaxAgent(2, cutoff=0).analyze(board)
    expected = plain_expectimax(board, 2, plain_features)
    assert found.unit == "points" and found.values == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("rules", "board"),
    [
        (Rules(3, 3, 3, big_spawn=0.3), None),
        (Rules(5, 5), None),
        (Rules(), "4096 8192 16384 32768 / 2048 1024 512 256 / 16 32 64 128 / 8 4 2 2"),
    ],
)
def test_compiled_games_are_those_played_move_by_move(rules, board):
    class InPython(ExpectimaxAgent):
        pass

    options = {"max_moves": 150, "board": board and Board.parse(board)}
    fast, slow = (evaluate(kind(2), rules, 3, 1, **options) for kind in (ExpectimaxAgent, InPython))
    assert fast.scores.tolist() == slow.scores.tolist()
    assert fast._played.move_logs == slow._played.move_logs


def test_expert_is_strong_on_other_grids():
    assert evaluate(ExpertAgent(2), Rules(3, 3), 100, 1).mean_score > 4000  # perfect is 5,468
    assert evaluate("expert", Rules(5, 5), 3, 1, max_moves=9000).tile_rates[16384] == 1
