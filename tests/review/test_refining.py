"""`deep` judges the crowded endgames of a review."""

import threading

import pytest

from bitboard2048 import Board, Game, Move
from bitboard2048.agents import ExpertAgent
from bitboard2048.formats import Record
from bitboard2048.review import GradedTurn, review
from bitboard2048.review.grades import MARKED, describe_move
from bitboard2048.review.grading import GradedGame
from bitboard2048.review.refining import crowded_runs
from bitboard2048.search.units import Unit
from bitboard2048.session.hints import Hinter, Position
from bitboard2048.tui.refining import Refinement
from bitboard2048.tui.review_app import ReviewApp
from tests.tui.test_pilot import piloted, screen, until

CROWDED = Board.parse("16k 8k 4k 2 / 512 1k 2k 2 / 256 128 64 4 / 8 16 16 -")


@pytest.fixture(autouse=True)
def slight_looks(monkeypatch):
    monkeypatch.setattr("bitboard2048.review.grading.DEEP_ADVISER", "deep,effort=0.02")


def crowded_game(choose, moves=8):
    game = Game(seed=1, board=CROWDED)
    while game.moves < moves and not game.over:
        game.play(choose(game.board))
    return game


def runs_of(*tiles_by_move, marked=()):
    boards = [Board.from_rows([[*tiles, *[0] * (8 - len(tiles))]]) for tiles in tiles_by_move]
    turns = [
        GradedTurn(index + 1, Move.UP, Move.UP, 0, "mistake" if index in marked else "best", 1)
        for index in range(len(boards))
    ]
    return [list(run) for run in crowded_runs(boards, turns)]


def test_every_crowded_run_gets_a_look_and_those_that_matter_first():
    four, merged = [8192, 4096, 2048, 1024], [16384]
    five, six = [*four, 512], [16384, *four, 512]
    assert runs_of(four, merged, marked=[0, 1]) == []
    assert runs_of(four, five, five, merged) == [[1, 2]]
    assert runs_of(four, five, five, merged, marked=[0, 1]) == [[1, 2], [0]]
    assert runs_of(five, merged, six, [32768], marked=[0]) == [[0], [2]]
    assert runs_of(five, merged, six, marked=[0]) == [[2], [0]]


def test_deep_judges_by_default_and_never_marks_the_move_of_a_hint():
    hinter = Hinter()
    game = crowded_game(lambda board: hinter.hint(Position(Game().rules, 1, board)).move)
    graded = GradedGame(Record.from_game(game))
    quick = graded.review
    graded.refine()
    refined, [endgame] = graded.review, graded.review.endgames
    assert quick.judge == review(game, "expert").judge == "expert" and "deep" in refined.judge
    assert {turn["unit"] for turn in refined.to_dict()["turns"]} == {"chance"}
    assert not any(turn.grade in MARKED for turn in refined.turns) and not graded.endgames_to_refine
    assert endgame.chance == refined.turns[0].chance != quick.turns[0].chance
    assert (endgame.cost > 0) == any(turn.cost for turn in refined.turns)
    # Practice from the review is graded as the review was.
    first = refined.turns[0]
    assert graded.judge_of(first).verdict(CROWDED).values[first.best] == first.value
    spared = first._replace(best=Move.LEFT, cost=0.05, grade="good")
    assert "was a hint's move" in describe_move(spared, Unit.CHANCE)


def test_ctrl_c_during_a_look_keeps_the_quick_review(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("bitboard2048.review.judges.final_draft", interrupt)
    result = review(crowded_game(ExpertAgent()))
    assert (result.partial, result.judge, result.moves) == (True, "expert", 8)


@piloted
async def test_the_screen_opens_on_the_quick_review_and_is_refined():
    game, may_look = GradedGame(Record.from_game(crowded_game(ExpertAgent()))), threading.Event()
    refine = game.refine
    game.refine = lambda: may_look.wait(60) and refine()
    app = ReviewApp(game, refinement=Refinement(game))
    async with app.run_test() as pilot:
        assert "Judged by expert." in screen(app) and "Deep look" in screen(app)
        await pilot.press("right")
        may_look.set()
        await until(lambda: "Refined." in screen(app) and "Deep look" not in screen(app))
        assert app.timeline.moves == 1
