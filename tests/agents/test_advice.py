"""What `analyze` advises, and what it says that its figures mean."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest

from bitboard2048 import Board, Move, Rules
from bitboard2048.agents import ExactAgent, ExpectimaxAgent, ExpertAgent, NTupleAgent
from bitboard2048.agents.advice import Adviser
from bitboard2048.search.analysis import caption, outlook
from bitboard2048.training import train
from tests.support import played, run

# After left, a 4 ends the game and a 2 is harmless.
FOUR_KILLS = Board.parse("1024 512 256 128 / 8 16 32 64 / 16 8 4 8 / - 2 16 2")
CALM = Board.parse("512 256 64 8 / 4 16 32 4 / - 2 8 2 / - - - 4")


def analysis_of(agent, board, big_spawn):
    agent.start_game(Rules(board.rows, board.cols, big_spawn=big_spawn), 0)
    return agent.analyze(board)


@pytest.mark.parametrize("options", [{}, {"depth": 1}, {"depth": 1, "time": 60}, {"effort": 1e-6}])
def test_the_risk_of_a_fatal_four_is_the_real_chance_of_a_four(options):
    agent = ExpertAgent(**options)
    fifth, never = (analysis_of(agent, FOUR_KILLS, odds) for odds in (0.2, 0))
    assert fifth.best == Move.DOWN
    assert 1 - fifth.values[Move.LEFT] == pytest.approx(0.2, abs=0.002)
    assert 1 - never.values[Move.LEFT] < 0.001


@pytest.mark.parametrize("agent", [ExpertAgent(), ExpertAgent(1), ExpectimaxAgent(1)], ids=repr)
def test_other_odds_are_searched_for_every_move_however_plain_the_choice(agent):
    usual, other = (analysis_of(agent, CALM, odds) for odds in (0.1, 0.2))
    assert (usual.depth, usual.other_odds, other.depth, other.other_odds) == (1, False, 3, True)
    assert all(other.values[move] != usual.values[move] for move in CALM.legal_moves())
    expected = [other.values.get(move, np.nan) for move in Move]
    assert np.array_equal(agent.batch_values([CALM.bits])[0], expected, equal_nan=True)
    assert pickle.loads(pickle.dumps(other)) == other


@pytest.mark.parametrize(("size", "depth"), [((3, 3), 3), ((5, 5), 2)])
@pytest.mark.slow
def test_other_odds_are_searched_on_other_grids(size, depth):
    board = played(Rules(*size), moves=6).board
    for agent in (ExpertAgent(1), ExpectimaxAgent(1)):
        assert analysis_of(agent, board, 0.5).depth == depth


def test_a_trained_network_knows_the_odds_that_it_learned_from(tmp_path):
    train("small", 20, tmp_path / "weights", seed=1, rules=Rules(big_spawn=0.5))
    agent = NTupleAgent(tmp_path / "weights")
    assert [analysis_of(agent, CALM, odds).depth for odds in (0.5, 0.1)] == [1, 3]


def test_a_users_evaluation_is_searched_to_the_depth_asked_for():
    analysis = analysis_of(ExpectimaxAgent(1, evaluate=float), CALM, 0.5)
    assert (analysis.depth, analysis.other_odds) == (1, False)


def test_nothing_that_was_fitted_to_the_usual_odds_is_called_a_chance_under_others():
    opening = Board.from_bits(0x11)
    usual, other = (analysis_of(ExpertAgent(), opening, odds) for odds in (0.1, 0.2))
    assert outlook(usual) == "Chance of making 2048: over 99%."
    assert "chance of losing" in caption(usual)
    assert (other.chance, outlook(other)) == (None, "")
    assert "other odds" in caption(other) and "chance" not in caption(other)
    riskless = {Move.UP: 1.0, Move.LEFT: 1.0}
    assert outlook(replace(usual, values=riskless)).endswith("Every move is safe.")
    assert outlook(replace(other, values=riskless)) == ""


def test_a_gnome_save_is_advised_with_twos_only(tmp_path):
    save = tmp_path / "saved"
    rows = ["1024 512 256 128", "8 16 32 64", "16 8 4 8", "0 2 16 2"]
    save.write_text("\n".join(["4 4", *rows, "16000", ""]))
    shown = run("analyze", save).stdout
    assert "GNOME 2048 save" in shown and shown.endswith("Best move: left\n")
    assert "Chance of making" not in shown
    assert run("analyze", "--each", save).stdout.startswith("left ")
    with_fours = json.loads(run("analyze", save, "--big-spawn", 0.1, "--json").stdout)
    assert (with_fours["best"], with_fours["big_spawn"]) == ("down", 0.1)


def test_only_exact_points_are_called_an_expected_score():
    estimated = [
        ExpertAgent().analyze(played(Rules(3, 3), moves=0).board),
        ExpectimaxAgent(1).analyze(CALM),
    ]
    for analysis in estimated:
        assert "do not predict the score" in caption(analysis)
        assert "do not predict the score" in analysis._repr_html_()
    assert "expected score" in caption(ExactAgent().analyze(Board.parse("2 2 / - -")))


def test_a_grid_that_is_solved_at_once_gets_its_true_expected_scores():
    board, rules = Board.parse("2 4 2 / 8 - 16"), Rules(2, 3)
    spec, advice = Adviser().advise(board, rules)
    assert (str(spec), advice.values) == ("exact", ExactAgent().values(board))
    spec, advice = Adviser(goal=64).advise(board, rules)
    assert str(spec) == "exact,goal=64" and advice.analysis.chance == max(advice.values.values())


def test_the_default_adviser_answers_where_the_solver_cannot_or_a_search_was_asked_for():
    small, too_large = Board.parse("2 4 2 / 8 - 16"), Board.parse("16384 16384 2 / 8 - 16")
    assert str(Adviser(depth=2).advise(small, Rules(2, 3))[0]) == "expert,depth=2"
    assert str(Adviser().advise(too_large, Rules(2, 3))[0]) == "expert"
    unsolved = Rules(3, 3, big_spawn=0.123)
    assert str(Adviser().advise(played(unsolved).board, unsolved)[0]) == "expert"
