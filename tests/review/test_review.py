import json
import pickle
import random
import re
from functools import cache

import pytest

from bitboard2048 import Board, Game, Move, Rules
from bitboard2048.agents import ExactAgent, ExpertAgent, GreedyAgent
from bitboard2048.agents.names import AgentSpec
from bitboard2048.evaluation import evaluate
from bitboard2048.formats import Record
from bitboard2048.review import GradedTurn, Review, review
from bitboard2048.review.grades import grade_of
from bitboard2048.review.grading import GradedGame
from bitboard2048.review.page import page
from bitboard2048.review.report import report
from tests.support import DATA, played, run

ROWS = "x x x x / x x x x / - - - o / - - - -"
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
    assert good.accuracy > 93 and bad.accuracy < 25 and good.ending is None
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
    assert turn.cost > 0.5 and turn.goal == 2048


def test_a_position_that_was_already_lost_is_no_blunder():
    game = Game(
        seed=1, board=Board.parse("64 32 16 - / 128 256 512 8 / 64 32 16 128 / 8 512 256 64")
    )
    game.play(Move.UP)
    found = review(game)
    assert game.over and found.turns[0].value < 0.05
    assert found.turns[0].grade in ("best", "good", "inaccuracy") and found.ending == "bad luck"


def test_grades_and_the_ending_follow_from_the_losses():
    losses = [0.3, 0, 0.001, 0.005, 0.02, 0]
    turns = tuple(
        GradedTurn(at, Move.UP, Move.UP, loss, grade_of(loss), 0.99 - 0.1 * (at > 3), loss)
        for at, loss in enumerate(losses, 1)
    )
    found = Review(turns, 0, "survival", over=True, partial=False)
    assert [turn.grade[:3] for turn in turns] == ["blu", "bes", "goo", "ina", "mis", "bes"]
    assert found.fatal.number == 5  # the game had recovered from the blunder
    assert Review(turns[:4], 0, "survival", True, False).ending == "bad luck"


def test_a_cost_has_the_grade_of_the_figure_that_is_printed():
    assert [grade_of(cost) for cost in (0.09996, 0.0994, 0.01996, 0.00496, 0.00494)] == [
        *("blunder", "mistake", "mistake", "inaccuracy", "good")
    ]


def test_every_mistake_is_listed_and_a_repeated_idea_is_one_moment():
    errors = dict.fromkeys(range(1, 7), 0.03) | {3: 0.05} | dict.fromkeys(range(20, 90, 10), 0.2)
    turns = tuple(
        GradedTurn(at, Move.UP, Move.LEFT, loss := errors.get(at, 0), grade_of(loss), 0.9, loss)
        for at in range(1, 100)
    )
    found = Review(turns, 0, "survival", over=False, partial=False)
    assert [turn.number for turn in found.mistakes] == sorted(errors)
    assert [turn.number for turn in found.key_moments] == [3, *range(20, 90, 10)]


def test_small_grids_are_judged_exactly_and_perfect_play_is_never_marked():
    for seed in range(5):
        game = evaluate("exact", Rules(2, 4), games=1, seed=seed).game("best")
        found = review(game)
        assert (found.judge, found.accuracy, found.mistakes) == ("exact", 100, ())


def test_expert_does_not_punish_putting_off_a_merge():
    values = ExpertAgent().values(Board.parse("32 32 2 / 128 64 2 / 512 256 2"))
    assert list(values.values()) == pytest.approx([4326] * 4, rel=0.04)


def test_cost_and_luck_lead_from_the_value_at_the_start_to_the_result():
    game = played(Rules(2, 3), seed=3, moves=999)
    found = review(game)
    for each in found.endgames:
        assert each.chance - each.cost + each.luck == pytest.approx(float(each.made))
        assert 0 <= each.cost <= 1 and (each.cost == 0) == each.made
    assert [(each.goal, each.made) for each in found.endgames] == [(16, True), (32, False)]
    assert [each.first for each in found.endgames] == [1, found.endgames[0].last + 1]
    for goal in (16, 64):
        [only] = review(game, goal=goal).endgames
        assert only.chance - only.cost + only.luck == pytest.approx(float(goal == 16))
        assert only.made == (goal == 16)
    assert found.endgames[0].chance == review(game, goal=16).endgames[0].chance
    assert review(game, goal=16).moves == found.endgames[0].last
    assert not review(played(Rules(2, 3), moves=1), goal=8).endgames[0].made


def test_endgames_follow_the_large_tiles():
    game = expert_game()
    found, first_2048 = review(game), next(n for n in range(1500) if game.turn(n).gain >= 2048) + 1
    assert [each[:4] for each in found.endgames] == [
        (2048, 1, first_2048, True),
        (4096, first_2048 + 1, 1500, False),
    ]
    assert found.endgames[0].chance > 0.99


@pytest.mark.slow
def test_a_named_formation_grades_its_endgame_and_expert_the_rest():
    start, seen = Board.parse("2k 4k 8k 16k / 1k 512 256 128 / 2 2 2 4 / - - 2 2"), set()
    for seed in range(12):
        game = evaluate(ExactAgent(64, ROWS), games=1, seed=seed, board=start, max_moves=40)
        found = review(game.game("best"), formation=ROWS, goal=64)
        first = found.endgames[0]
        assert (first.goal, first.first, first.cost, found.unit) == (64, 1, 0, "chance")
        assert first.chance == pytest.approx(0.982910, abs=2e-5)
        assert first.chance + first.luck == pytest.approx(float(first.made), abs=1e-6)
        seen |= {turn["unit"] for turn in found.to_dict()["turns"]}
    assert seen == {"chance", "survival"} and found.judge.endswith("to 64, and elsewhere expert")
    with pytest.warns(UserWarning, match="no position of this game is in"):
        assert review(played(), formation=ROWS, goal=64).unit == "survival"
    with pytest.raises(ValueError, match="needs a formation"):
        review(played(), goal=4096)


def test_a_review_pickles_and_a_judge_that_fails_off_the_game_still_reports():
    game = played(moves=999)
    boards = {game.board} | {played(moves=moves).board for moves in range(game.moves)}

    class Narrow(GreedyAgent):
        def values(self, board):
            assert board in boards
            return super().values(board)

    graded = GradedGame(Record.from_game(game), Narrow())
    assert "blunder" in report(graded) and "blunder" in page(graded, "")
    assert pickle.loads(pickle.dumps(graded.review)).to_dict() == graded.review.to_dict()


def test_each_reason_is_true():
    said = set()
    for seed in range(12):
        game = GradedGame(Record.from_game(played(Rules(2, 4), seed, 999)))
        for turn in game.review.mistakes:
            played_side, best, sentence, _ = game.reason(turn)
            assert best.board == game.boards[turn.number - 1].slide(turn.best)[0]
            spawns = played_side.board.spawns()
            dead = [not board.legal_moves() for board, _ in spawns]
            assert [danger is None for danger in played_side.dangers.values()] == dead
            if match := re.search(r"a (\d) at the (\w+) (\w+) leaves no move", sentence):
                rows = played_side.board.to_rows()
                rows[-(match[2] == "bottom")][-(match[3] == "right")] = int(match[1])
                assert not Board.from_rows(rows).legal_moves()
                said.add("dead")
            if "any new tile leaves no move" in sentence:
                assert all(dead)
            if match := re.search(r"makes a (\d+), and", sentence):
                assert game.boards[turn.number - 1].slide(turn.best)[1] >= int(match[1])
    assert "dead" in said


def test_losing_the_last_few_points_is_no_blunder():
    spared = 0
    for seed in range(20):
        turns = review(played(Rules(2, 3), seed, 999), "exact").turns
        for turn in turns:
            assert (turn.grade == "blunder") == (turn.loss >= 0.0995 * max(t.value for t in turns))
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
    assert review(DATA / "made-up-3x3.vrs", "expert").moves == 40
    assert (review(Game()).accuracy, review(Game()).to_dict()["turns"]) == (100, [])


def test_ctrl_c_keeps_what_was_graded():
    def interrupt(done, total):
        raise KeyboardInterrupt

    found = review(expert_game(), progress=interrupt)
    assert found.partial and 0 < found.moves < 1500


@pytest.mark.slow
def test_the_command_reports_and_draws(tmp_path):
    Record.from_game(played(moves=999)).save(tmp_path / "game")
    done = run("review", "game", "--json", "--plot", "risk.svg", cwd=tmp_path)
    assert json.loads(done.stdout) == review(tmp_path / "game").to_dict()
    assert "blunder (" in (tmp_path / "risk.svg").read_text()
    assert "Wrote risk.svg" in done.stderr
    assert "The end came from" in run("review", "-", stdin=(tmp_path / "game").read_text()).stdout
    assert "use `review`" in run("analyze", tmp_path / "game").stderr
    assert run("review", "missing").returncode == 2


def test_values_near_the_largest_float_are_graded():
    class Extreme:
        def values(self, board):
            return {move: (-1) ** move * 1.7e308 for move in board.legal_moves()}

    found = review(played(moves=30), Extreme())
    assert "blunder" in json.dumps(found.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("rules", "agent", "caption"),
    [
        (Rules(2, 3), "exact", "the expected score from here on"),
        (Rules(2, 3), "expert", "do not predict the score"),
        (Rules(big_spawn=0), "expert", "fitted to other odds"),
    ],
)
def test_every_view_of_a_review_says_what_its_figures_mean(rules, agent, caption):
    game = GradedGame(Record.from_game(played(rules, moves=1)), AgentSpec.parse(agent))
    for view in (report(game), page(game, ""), game.review._repr_html_()):
        assert caption in view and "to come" not in view
    assert " in 1 move\n" in report(game)
