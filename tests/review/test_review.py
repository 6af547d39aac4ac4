import json
import random
from functools import cache

import pytest

from bitboard2048 import Board, Game, Move, Rules
from bitboard2048.agents import ExpertAgent
from bitboard2048.formats import Record
from bitboard2048.review import GradedTurn, Review, review
from bitboard2048.review.results import grade_of
from tests.support import DATA, played, run

CRAMPED = "1024 512 256 128 / 8 16 32 64 / 16 4 2 2 / 4 32 8 -"


@cache
def expert_game():
    game, agent = Game(seed=1), ExpertAgent(2)
    while game.moves < 1500:
        game.play(agent(game.board))
    return game


def test_good_play_has_no_blunders_and_random_play_ends_by_mistake():
    good, bad = review(expert_game()), review(played(moves=999))
    assert (good.moves, good.score, good.unit) == (1500, expert_game().score, "survival")
    assert good.accuracy > 97 and bad.accuracy < 85 and good.ending is None
    assert {turn.grade for turn in good.turns} <= {"best", "good", "inaccuracy"}
    assert bad.ending == "mistake" and bad.fatal.grade in ("mistake", "blunder")
    for turn in (*good.turns, *bad.turns):
        assert turn.loss >= 0 and (turn.loss == 0) == (turn.played == turn.best)
        assert (turn.grade == "best") == (turn.loss == 0)
    assert [turn.number for turn in bad.turns] == list(range(1, bad.moves + 1))


def test_a_planted_blunder_is_the_key_moment():
    game, agent = Game(seed=1, board=Board.parse(CRAMPED)), ExpertAgent(4)
    values = agent.values(game.board)
    game.play(min(values, key=values.get))
    while game.moves < 5 and not game.over:
        game.play(agent(game.board))
    [turn] = review(game).key_moments
    assert (turn.number, turn.best, turn.grade) == (1, agent(game.start), "blunder")
    assert turn.loss == pytest.approx(max(values.values()) - min(values.values()), rel=0.2)


def test_a_position_that_was_already_lost_is_no_blunder():
    game = Game(
        seed=1, board=Board.parse("64 32 16 - / 128 256 512 8 / 64 32 16 128 / 8 512 256 64")
    )
    game.play(Move.UP)
    found = review(game)
    assert game.over and found.turns[0].value < 0.05
    assert found.turns[0].grade in ("best", "good", "inaccuracy") and found.ending == "bad luck"


def test_grades_accuracy_and_the_ending_follow_from_the_losses():
    losses = [0.3, 0, 0.001, 0.005, 0.02, 0]
    turns = tuple(
        GradedTurn(at, Move.UP, Move.UP, loss, grade_of(loss), 0.99 - 0.1 * (at > 3))
        for at, loss in enumerate(losses, 1)
    )
    found = Review(turns, 0, "survival", over=True, partial=False)
    assert [turn.grade[:3] for turn in turns] == ["blu", "bes", "goo", "ina", "mis", "bes"]
    assert found.accuracy == pytest.approx(100 * (2 + 0.5**0.2 + 0.5 + 0.5**4) / 6)
    assert [turn.number for turn in found.key_moments] == [1, 4, 5]
    assert found.fatal.number == 5  # the game had recovered from the blunder
    assert Review(turns[:4], 0, "survival", True, False).ending == "bad luck"


def test_losing_the_last_few_points_is_no_blunder():
    spared = 0
    for seed in range(20):
        turns = review(played(Rules(2, 3), seed, 999), "exact").turns
        for turn in turns:
            assert (turn.grade == "blunder") == (turn.loss >= 0.1 * max(t.value for t in turns))
            spared += turn.loss > 0.1 * turn.value and turn.grade != "blunder"
    assert spared


def test_another_agent_grades_in_its_own_unit():
    game = played(moves=30)
    found = review(Record.from_game(game), "greedy")
    replayed = Game(seed=1)
    for turn in found.turns:
        gains = {move: replayed.board.slide(move)[1] for move in replayed.board.legal_moves()}
        assert turn.loss == max(gains.values()) - gains[turn.played]
        replayed.play(turn.played)
    assert (found.unit, review(game, "expectimax,depth=2").unit) == (None, "points")
    with pytest.raises(ValueError, match="has values"):
        review(game, lambda board: random.choice(board.legal_moves()))


def test_other_rules_and_no_moves():
    assert review(played(Rules(base=3, big_spawn=0.5), moves=20)).unit == "survival"
    assert review(DATA / "made-up-3x3.vrs").moves == 40
    assert (review(Game()).accuracy, review(Game()).to_dict()["turns"]) == (100, [])


def test_ctrl_c_keeps_what_was_graded():
    def interrupt(done, total):
        raise KeyboardInterrupt

    found = review(expert_game(), progress=interrupt)
    assert found.partial and 0 < found.moves < 1500


def test_the_command_reports_and_draws(tmp_path):
    Record.from_game(played(moves=999)).save(tmp_path / "game")
    done = run("review", "game", "--json", "--plot", "risk.svg", cwd=tmp_path)
    assert json.loads(done.stdout) == review(tmp_path / "game").to_dict()
    assert "blunder (" in (tmp_path / "risk.svg").read_text()
    assert "The end came from" in run("review", "-", stdin=(tmp_path / "game").read_text()).stdout
    assert "use `review`" in run("analyze", tmp_path / "game").stderr
    assert run("review", "missing").returncode == 2


def test_values_near_the_largest_float_are_graded():
    class Extreme:
        def values(self, board):
            return {move: (-1) ** move * 1.7e308 for move in board.legal_moves()}

    found = review(played(moves=30), Extreme())
    assert "blunder" in json.dumps(found.to_dict(), allow_nan=False)
