import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from bitboard2048 import Board, Game, Move, Rules
from bitboard2048.agents import ExpectimaxAgent, NTupleAgent
from bitboard2048.evaluation import evaluate
from bitboard2048.networks import features
from bitboard2048.search import plans
from bitboard2048.search.searcher import Searcher
from bitboard2048.search.shrink import shrink
from bitboard2048.training import Network
from tests.support import ROOT, plain_expectimax, played, python, random_bits

BOARDS = [played(seed=seed, moves=moves).board for seed, moves in ((1, 12), (2, 60), (3, 95))]
BOARDS.append(Board.parse("2 4 8 - / 64 128 32 16 / 4 8 2 4 / 1024 512 256 128"))


def plain_features(board):
    tables, cells = features.built_in_weights().reshape(features.TABLES, -1), board.exponents

    def weight(table, *places):
        return int(tables[table, sum(cells[cell] << 4 * at for at, cell in enumerate(places))])

    total = 0
    for at, table in enumerate([features.OUTER, features.INNER, features.INNER, features.OUTER]):
        total += weight(table, *range(4 * at, 4 * at + 4)) + weight(table, *range(at, 16, 4))
    for strip in range(3):
        for row in range(3):
            first = 4 * row + strip
            total += weight(
                features.SQUARES + 3 * strip + row, first, first + 1, first + 4, first + 5
            )
    return total


@pytest.mark.parametrize("big_spawn", [0.1, 0, 0.8, 1])
@pytest.mark.parametrize(
    ("board", "depth"), list(zip(BOARDS * 2, [1, 2, 2, 2, 3, 3, 4, 5], strict=True))
)
def test_without_a_cutoff_values_are_those_of_plain_expectimax(board, depth, big_spawn):
    agent = ExpectimaxAgent(depth, cutoff=0)
    agent.start_game(Rules(big_spawn=big_spawn), 0)
    searched = depth if big_spawn == 0.1 else max(depth, 3)
    expected = plain_expectimax(board, searched, plain_features, big_spawn)
    assert agent.values(board) == pytest.approx(expected, rel=1e-5)


def test_every_pattern_of_empty_cells_in_a_line_is_searched_right():
    agent = ExpectimaxAgent(2, cutoff=0)
    for bits in random_bits(150):
        board = Board.from_bits(bits & 0x3333_3333_3333_3333)
        assert agent.values(board) == pytest.approx(
            plain_expectimax(board, 2, plain_features), rel=1e-5
        )


def test_the_quick_last_ply_changes_no_value_and_no_count():
    """It is not used if 4s are the commoner tile, even by less than rounding shows."""
    boards = [Board.from_bits(bits & 0x3B33_1373_3333_7313) for bits in random_bits(300)]
    boards += [*BOARDS, Board.parse("2 - 2 - / - 2 - 2 / 2 - 2 - / - 2 - 2")]
    searcher = Searcher(features.FeatureEvaluator(15))
    for board in boards:
        quick, usual = (
            list(searcher.run(board.exponents, plans.FixedDepth(2, 0.0, odds, 1024)))[-1]
            for odds in (0.5, np.nextafter(0.5, 1))
        )
        assert quick.nodes == usual.nodes and quick.values == pytest.approx(usual.values, rel=2e-7)


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_a_network_serves_as_the_evaluation(weights, depth):
    network = Network.load(weights)
    expected = plain_expectimax(
        BOARDS[2], depth, lambda after: float(network.values([after.bits])[0])
    )
    assert NTupleAgent(weights, depth, cutoff=0).values(BOARDS[2]) == pytest.approx(
        expected, rel=1e-5
    )


def test_a_cutoff_of_one_stops_after_the_first_tile():
    assert ExpectimaxAgent(6, cutoff=1).values(BOARDS[1]) == ExpectimaxAgent(2).values(BOARDS[1])


def test_a_tiny_table_only_costs_time(monkeypatch):
    expected = ExpectimaxAgent(4, cutoff=0).values(BOARDS[2])
    monkeypatch.setattr(plans, "TABLE_BITS", 2)
    assert ExpectimaxAgent(4, cutoff=0).values(BOARDS[2]) == expected


def test_no_answer_depends_on_earlier_searches():
    veteran, game = ExpectimaxAgent(5), played(moves=60)
    for _ in range(8):
        assert veteran.values(game.board) == ExpectimaxAgent(5).values(game.board)
        game.play(veteran(game.board))
    assert pickle.loads(pickle.dumps(veteran)).values(game.board) == veteran.values(game.board)


def test_the_evaluation_is_symmetric():
    assert len(set(map(plain_features, BOARDS[3].symmetries()))) == 1


def test_a_time_budget_gives_the_values_of_a_finished_depth():
    assert ExpectimaxAgent(3, time=60).values(BOARDS[1]) == ExpectimaxAgent(3).values(BOARDS[1])
    hurried = ExpectimaxAgent(time=1e-6).values(BOARDS[1])
    assert hurried in [ExpectimaxAgent(depth).values(BOARDS[1]) for depth in (1, 2)]
    assert ExpectimaxAgent(time=0.01)(Game(Rules(64, 64), 1).board) in Move


def test_shrinking_keeps_order_and_lets_pairs_merge():
    cells = np.array([17, 14, 12, 9, 9, 2, 1] + [0] * 9)
    assert shrink(cells, 11, 4) and cells[:7].tolist() == [11, 10, 9, 7, 7, 2, 1]


def test_a_large_board_is_valued_as_its_shrunk_twin(weights):
    large, small = (Board.parse(f"{tiles} 8 2" + " -" * 12) for tiles in ("16384 512", "256 128"))
    agent = NTupleAgent(weights, shrink=256)
    assert agent.values(large) == agent.values(small) != NTupleAgent(weights).values(large)


@pytest.mark.parametrize(
    "position",
    [
        "65536 65536 4 2 / 8 16 32 64 / 4 8 16 32 / 2 4 8 16",
        "32768 32768 16384 8192 / 512 1024 2048 4096 / 256 128 64 32 / 2 4 8 16",  # no gap to close
    ],
)
def test_it_plays_on_past_65536(position):
    game, agent = Game(seed=1, board=Board.parse(position)), ExpectimaxAgent(2)
    while game.moves < 20 and not game.over:
        assert game.play(agent(game.board))
    assert game.score >= 65536


def test_it_is_strong():
    assert evaluate("expectimax,depth=2", games=8, seed=1).mean_score > 70_000
    small = Rules(3, 3, 3)
    searched, greedy = (
        evaluate(name, small, 4, 1).moves.mean() for name in ("expectimax,depth=2", "greedy")
    )
    assert searched > 1.5 * greedy


@pytest.mark.slow
def test_a_cpu_with_no_special_instructions_finds_the_same_values():
    code = f"""
from bitboard2048 import Board, agents
print(list(agents.ExpectimaxAgent(5).values(Board.from_bits({BOARDS[2].bits})).values()))"""
    printed = python(code, env=os.environ | {"NUMBA_CPU_NAME": "generic"})
    assert printed.strip() == str(list(ExpectimaxAgent(5).values(BOARDS[2]).values()))


@pytest.mark.slow
def test_the_tuning_script_learns_weights_that_play(tmp_path, monkeypatch):
    out = tmp_path / "features.safetensors"
    command = [sys.executable, ROOT / "tools" / "tune_evaluation.py", out, "--scale", "0.01"]
    subprocess.run(command, check=True, capture_output=True)
    learned = features.weights_from(out.read_bytes())
    monkeypatch.setattr(features, "built_in_weights", lambda: learned)
    monkeypatch.setattr(features, "_slides", features._slides.__wrapped__)  # or it would be cached
    assert evaluate("expectimax,depth=1", games=20, seed=1).mean_score > 10_000  # greedy: 3,000
