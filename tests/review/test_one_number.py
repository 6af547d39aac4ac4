"""People are told one number, the chance of their next tile, and by one judge."""

import json
from functools import cache

import pytest

from bitboard2048 import Board, Game, Move, Rules
from bitboard2048.agents import ExpertAgent
from bitboard2048.agents.advice import Adviser
from bitboard2048.agents.verdicts import Verdict, describe_tie, formation_cells
from bitboard2048.cli.analyze import _report
from bitboard2048.core.game import Spawn
from bitboard2048.core.habits import Habit, combined_cost
from bitboard2048.formats import Record
from bitboard2048.review import GradedEndgame, GradedTurn, Review, review
from bitboard2048.review.account import Ledger
from bitboard2048.review.grades import MARKED, accuracy_of, describe_move, grade_turn
from bitboard2048.review.grading import GradedGame
from bitboard2048.review.lesson import Lesson
from bitboard2048.review.report import report
from bitboard2048.review.results import describe_ending, describe_verdict, endgame_row
from bitboard2048.review.turning_point import TurningPoint
from bitboard2048.search.units import Unit
from bitboard2048.session.drills import from_position
from bitboard2048.session.hints import Hinter, Position
from bitboard2048.session.tries import Try
from tests.support import played

RISKY = "2 4 2 4 / 2 8 16 8 / 16 64 256 32 / 2048 1024 512 256"
ROOMY = "- - - 2 / - - 4 2 / 2 8 128 16 / 2048 512 256 128"
FOUR_KILLS = "2 4 2 2 / 32 16 8 - / 8 2 64 256 / 4096 1024 512 4"  # after down
MERGING = "1024 1024 4 2 / 8 16 32 64 / 16 8 4 8 / 4 2 16 -"


def advice_on(position):
    return Adviser().advise(Board.parse(position), Rules())


def one_move(board, move, rules=None):
    game = Game(rules, 1, board)
    game.play(move)
    return game


@cache
def random_games():
    return [GradedGame(Record.from_game(played(seed=seed, moves=999))) for seed in range(4)]


def test_analyze_and_a_hint_show_chances_and_the_json_keeps_the_risks():
    spec, advice = advice_on(RISKY)
    shown, data = _report(spec, advice), advice.to_dict(spec)
    hint = "\n".join(Hinter().hint(Position(Rules(), 0, advice.board)).details())
    for text in (shown, hint):
        assert (
            f"Chance of making 4096: {data['chance']:.0%}." in text and "risk" not in text.lower()
        )
        assert text.count(f"{data['chance']:.0%}") >= 2 and "safe" not in text
    assert data["unit"] == "survival" and data["chances"][data["best"]] == data["chance"]
    assert data["chances"]["down"] < data["chance"] and data["chances"]["left"] is None


def test_safe_moves_are_called_safe_and_still_ranked():
    spec, advice = advice_on("2 4 - - / - 8 - - / - - - - / - - - 2")
    shown = _report(spec, advice)
    order = sorted(Move, key=lambda move: shown.index(f"\n{move.name.lower()} "))
    assert "Every move is safe." in shown and order[0] == advice.best and len(order) == 4


def test_a_move_costs_at_least_the_new_tiles_that_end_the_game():
    verdict = advice_on(FOUR_KILLS)[1].verdict
    assert verdict.chance(Move.DOWN) <= 0.9


def test_a_move_that_makes_the_tile_is_graded_by_the_next():
    board = Board.parse(MERGING)
    turns = {move: review(one_move(board, move)).turns[0] for move in board.legal_moves()}
    assert [turns[move].goal for move in (Move.LEFT, Move.RIGHT, Move.DOWN)] == [4096, 4096, 2048]


@pytest.mark.parametrize(
    ("position", "rules"),
    [(RISKY, Rules()), (ROOMY, Rules()), (MERGING, Rules()), ("2 4 2 - / 16 32 8 2", Rules(2, 4))],
)
def test_a_hint_practice_and_a_review_agree_on_every_move(position, rules):
    board = Board.parse(position)
    hint = Hinter().hint(Position(rules, 0, board))
    for move in board.legal_moves():
        practice = Try(next(from_position(board, rules, None, None, None, 0)), 0)
        assert practice.best_move == hint.move
        practised = practice.play(move).turn
        [reviewed] = review(one_move(board, move, rules)).turns
        if rules == Rules():  # points are weighed by the best in a game, which practice estimates
            assert practised == reviewed
        assert (practised.best, practised.loss) == (reviewed.best, reviewed.loss)
        assert reviewed.grade == "best" or move != hint.move


def test_no_move_that_a_hint_advised_is_marked():
    game, hinter = Game(seed=3, board=Board.parse(RISKY)), Hinter()
    while game.moves < 150 and not game.over:
        game.play(hinter.hint(Position(game.rules, 3, game.board)).move)
    result = review(game)
    assert {turn.grade for turn in result.turns} == {"best"} and result.accuracy == 100
    assert all(endgame.cost == 0 for endgame in result.endgames)


@pytest.mark.parametrize(
    ("position", "cells"),
    [
        ("2048 512 256 8 / 4 16 128 2 / - - 2 - / - - - -", [0, 1, 2, 6]),
        ("- - - - / - - - - / - - 2 64 / - 256 4 1024", [15]),
        ("2 2 - 256 / 128 - - - / - - - - / - - - -", [3]),  # a row's end is not beside the next
        ("- 512 256 - / - - - - / - - - - / - - - -", []),
        ("16 8 4 2 / - - - - / - - - - / - - - -", []),
    ],
)
def test_a_formation_is_the_chain_of_the_largest_tiles_from_a_corner(position, cells):
    assert formation_cells(Board.parse(position)) == cells


def test_a_near_tie_goes_to_the_move_that_keeps_the_formation():
    board = Board.parse("1024 512 256 - / 4 16 2 2 / 2 - - - / - - - -")

    def verdict(left, unit=Unit.SURVIVAL):
        return Verdict(board, {Move.LEFT: left, Move.RIGHT: 0.999, Move.DOWN: 0.5}, unit)

    near, far = verdict(0.997), verdict(0.99)
    assert (near.strongest, near.advised, far.advised) == (Move.RIGHT, Move.LEFT, Move.RIGHT)
    assert "takes the 1024 out of its corner" in describe_tie(near) and not describe_tie(far)
    assert [grade_turn(1, move, near, 1).grade for move in near.values] == [
        "best",
        "best",
        "blunder",
    ]
    assert verdict(0.997, Unit.CHANCE).advised == Move.RIGHT  # exact play is never bent


def test_every_account_adds_up_also_as_it_is_printed():
    games = [*random_games(), GradedGame(Record.from_game(one_move(Board.parse(RISKY), Move.UP)))]
    for game in games:
        [endgame] = game.review.endgames
        last = ExpertAgent().analyze(game.boards[-1]).chance
        assert endgame.chance - endgame.cost + endgame.luck == pytest.approx(last)
        assert 0 <= endgame.cost <= 1
        assert json.dumps(game.review.to_dict(), allow_nan=False)
    for game in random_games():
        *_, cost, luck, result = endgame_row(game.review, game.review.endgames[0])
        assert (int(cost[:-1]) - int(luck[:-1]), result) == (100, "lost")
        assert "risk" not in report(game).lower()


def test_a_new_tile_that_ends_the_game_is_bad_luck():
    lucks = {}
    for value in (2, 4):
        game = Game(seed=1, board=Board.parse(FOUR_KILLS))
        game.play(Move.DOWN, Spawn(0, 3, value))
        [lucks[value]] = review(game).luck
    assert lucks[4] < -0.5 and 0.9 * lucks[2] + 0.1 * lucks[4] == pytest.approx(0, abs=0.02)


def test_a_move_that_is_behind_gets_the_mean_chance_of_its_new_tiles():
    expert, verdict = ExpertAgent(), advice_on(RISKY)[1].verdict
    worst = verdict.ranked()[-1]
    next_boards = verdict.board.slide(worst)[0].spawns()
    mean = sum(odds * expert.analyze(board).chance for board, odds in next_boards)
    assert verdict.cost(worst) > 0.02 and verdict.chance(worst) == pytest.approx(mean)


@pytest.mark.parametrize(
    ("chances", "costs", "account"),
    [
        ([0.8, 0.3, 0], [0, 0], (0.8, 0, -0.8)),  # lost with no error
        ([0.8, 0.9, 1], [0.5, 0], (0.8, 0, 0.2)),  # an error that was got away with
        ([0.8, 0.2], [0.6], (0.8, 0.6, 0)),  # not over
        ([0.8, 0], [0.2], (0.8, 0.5, -0.3)),  # an error doubled the risk, and then it came true
        ([1, 1, 1, 0], [0.9, 0.9, 0.9], (1, 1, 0)),  # thrown away three times over
    ],
)
def test_the_cost_is_the_moves_share_of_the_risk_that_is_left(chances, costs, account):
    assert Ledger(chances, costs).account() == pytest.approx(account)


@pytest.mark.parametrize("error", [0, 0.1, 0.9])
def test_with_true_chances_the_mean_cost_is_the_chance_lost_and_the_mean_luck_zero(error):
    """Each of five moves is survived with a chance of 0.95, of which an `error` loses a share."""
    moves, lives = 5, 0.95 * (1 - error)
    chances = [0.95 ** (moves - move) for move in range(moves)]
    costs = [error * chance for chance in chances]
    games = [(lives**moves, Ledger([*chances, 1], costs))]
    for last in range(1, moves + 1):
        games.append(
            (lives ** (last - 1) * (1 - lives), Ledger([*chances[:last], 0], costs[:last]))
        )
    mean_cost, mean_luck = (sum(p * game.account()[i] for p, game in games) for i in (1, 2))
    assert (mean_cost, mean_luck) == pytest.approx((chances[0] - lives**moves, 0))


def test_a_habit_never_costs_more_than_the_whole_chance():
    assert combined_cost([0.6, 0.6]) == pytest.approx(0.84) and combined_cost([0.9] * 99) <= 1


def test_a_game_that_small_errors_threw_away_did_not_end_by_bad_luck():
    turns = (GradedTurn(1, Move.UP, Move.LEFT, 0.01, "inaccuracy", 0.5, 0.01),)

    def ended(cost):
        endgame = GradedEndgame(2048, 1, 1, False, 1.0, cost, cost - 1)
        return Review(turns, 0, "survival", True, False, endgames=(endgame,))

    assert (ended(0.8).ending, ended(0.2).ending) == ("mistake", "bad luck")
    assert "small errors lost the 2048" in describe_ending(ended(0.8))


def test_a_move_that_the_lesson_points_at_is_not_called_good():
    turns = [GradedTurn(n, Move.UP, Move.LEFT, 0.001, "good", 1, 0.001, 1, 2048) for n in (1, 2, 3)]
    lesson = Lesson(TurningPoint(1, ""), (Habit("buried", "", (2,), 1, 0.001),))
    result = Review(tuple(turns), 0, "survival", False, False, _lesson=lesson)
    point, lapse, other = (describe_verdict(result, turn) for turn in turns)
    assert point == "up takes strong play to mend. Left was better."
    assert lapse == other.replace("was good", "buries a small tile") != other


def test_a_judge_that_knows_no_chance_gives_no_account():
    game = GradedGame(Record.from_game(played(Rules(big_spawn=0), moves=20)))
    assert game.review.endgames[0][-3:] == (None, None, None) and "Lost by moves" not in report(
        game
    )


@pytest.mark.parametrize(("largest", "goals"), [(256, [512]), (512, [])])
def test_a_tile_that_the_grid_cannot_make_is_no_endgame(largest, goals):
    game = one_move(Board.parse(f"{largest} 8 2 - / 4 2 - -"), Move.RIGHT, Rules(2, 4))
    assert [endgame.goal for endgame in review(game, "greedy").endgames] == goals


def test_accuracy_is_lowered_by_errors_and_not_by_length_or_by_hard_boards():
    board = Board.parse(ROOMY)

    def accuracy(*moves, stake=0.5, over=False):
        verdict = Verdict(board, {Move.LEFT: 1, Move.UP: 1 - stake}, Unit.SURVIVAL)
        turns = [grade_turn(1, move, verdict, 1) for move in moves]
        return accuracy_of(turns, [verdict] * len(turns), 1, over)

    careful, careless = [Move.LEFT] * 99 + [Move.UP], [Move.LEFT] * 90 + [Move.UP] * 10
    assert 100 == accuracy(Move.LEFT) > accuracy(*careful) > accuracy(*careless) > accuracy(Move.UP)
    assert accuracy(*careful * 10) > accuracy(*careful)
    assert accuracy(*careful, stake=0.01, over=True) < 10 < accuracy(*careful, stake=0.01)
    assert accuracy(*careful, stake=0.8) == pytest.approx(accuracy(*careful, stake=0.1), abs=0.5)


def test_no_marked_move_is_said_to_cost_nothing():
    games = [*random_games(), GradedGame(Record.from_game(played(Rules(2, 2), moves=99)))]
    for game in games:
        for turn in game.review.turns:
            sentence = describe_move(turn, game.review._unit_of(turn))
            assert "0.000%" not in sentence and ": 0 points" not in sentence
        assert any(turn.grade in MARKED for turn in game.review.turns)
