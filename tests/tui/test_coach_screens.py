from functools import cache

import pytest

from bitboard2048 import Board, Game, Move, Rules
from bitboard2048.core.board import read_board
from bitboard2048.formats.record import Record
from bitboard2048.review.grading import GradedGame
from bitboard2048.session.drills import from_position, from_review
from bitboard2048.session.follow import Follower
from bitboard2048.session.hints import Hinter
from bitboard2048.session.play import PlaySettings
from bitboard2048.session.practice import Practice
from bitboard2048.tui.follow_app import FollowApp
from bitboard2048.tui.practice_app import PracticeApp
from bitboard2048.tui.review_app import ReviewApp
from bitboard2048.tui.try_app import TryReviewApp
from tests.session.test_tries import CROWDED, ROWS
from tests.support import played
from tests.tui.test_pilot import game_app, piloted, screen, until


@cache
def graded(rules):
    return GradedGame(Record.from_game(played(rules, seed=20, moves=999 if rules.rows < 9 else 9)))


@piloted
async def test_the_review_opens_at_the_worst_move_says_why_and_jumps():
    app = ReviewApp(graded(Rules(2, 4)))
    *_, before, last = (found := app.game.review).mistakes
    worst = found.fatal or max(found.mistakes, key=lambda turn: turn.loss)
    async with app.run_test() as pilot:
        assert f"Move {worst.number}: " in screen(app) and "Judged by exact" in screen(app)
        await pilot.press("end", "p")
        reason = app.game.reason(last)
        shown = (
            f"a {last.grade}",
            reason.sentence,
            "Empty cells",
            *reason.played.cell_notes().values(),
        )
        assert all(text in screen(app) for text in shown)
        await pilot.press("down", "down", "down", "up")
        assert "Best line, 2 of" in screen(app)
        await pilot.press("n")
        assert "no later mistake" in screen(app)
        await pilot.press("p")
        assert f"Move {before.number}: " in screen(app)
        await pilot.press(*"179", "backspace", "enter")
        assert app.timeline.board == played(Rules(2, 4), 20, 16).board
        await pilot.press(*"999", "enter", "c")
        assert "no move to make" in screen(app)
        await pilot.press("left", "r")
    assert (app.next_screen, app.timeline.moves) == ("practice", found.moves - 1)


@piloted
async def test_practice_grades_a_move_and_shows_the_best_on_request():
    game = graded(Rules(2, 4))
    turn = game.review.key_moments[0]
    app = PracticeApp(Practice(from_review(game, turn.number - 1), seed=1))
    async with app.run_test() as pilot:
        await pilot.press(turn.played.name.lower())
        assert f": {turn.grade}" in screen(app) and "Missed" in screen(app)
        assert "Best" not in screen(app)
        await pilot.press("?")
        assert f"Best {turn.best.name.lower()}" in screen(app) and "points less" in screen(app)
        await pilot.press("r", turn.best.name.lower())
        assert "Tries 2   Found 1" in screen(app)
        await pilot.press("n")
        assert f"Move {game.review.key_moments[1].number} of your game" in screen(app)


@piloted
async def test_practice_undoes_demonstrates_and_reviews_a_try():
    drills = from_position(read_board(CROWDED, locks=True)[0], Rules(), None, ROWS, 64, 1)
    practice = Practice(drills, seed=1)
    current, app = practice.current, PracticeApp(practice)
    worst = min(current.values, key=current.values.get)
    async with app.run_test() as pilot:
        await pilot.press("v", "u")
        assert "nothing to undo" in screen(app) and "helped" not in screen(app)
        await pilot.press("enter")
        assert "Best play: " in screen(app) and "helped: counts in no rate" in screen(app)
        assert f"Next: {current.best_move.name.lower()} " in screen(app)
        await pilot.press("u", worst.name.lower(), "space", "space")
        await pilot.pause(0.1)
        assert "demonstration" not in screen(app) and not current.result
        await pilot.press("space", *"++++++")
        await until(lambda: "v: review" in screen(app))
        assert current.result and "demonstration" not in screen(app)
        await pilot.press("v")
    assert app.wants_review
    app, end = TryReviewApp(current), current.timeline.board
    async with app.run_test() as pilot:
        assert "Move 1 of" in screen(app) and "costliest move" in screen(app)
        assert f"Played {worst.name.lower()}" in screen(app) and "lost by moves" in screen(app)
        await pilot.press("n")
        assert "no later mistake" in screen(app)
        await pilot.press("end")
        assert app.timeline.board == end
        await pilot.press("p", "down", "right", "c")
    assert app.play_on_from == 1 and current.timeline.board == end


@piloted
async def test_a_copy_restarts_where_it_began(home):
    app, record = game_app(home), Record.from_game(played())
    app.session.play_on_from(record, 30)
    async with app.run_test() as pilot:
        await pilot.press("left", "up", "right", "r", "y")
        assert app.session.timeline.board == played(moves=30).board
        assert app.session.timeline.seed != record.seed
        await pilot.press("r", "r")
        assert len(app.store.entries()) == 2  # the copy that was played, and this one


@piloted
async def test_a_start_that_has_the_target_is_no_win(home):
    app = game_app(home, Game(board=Board.parse("16k 2 - - / - - - - / - - - - / - - - -")))
    async with app.run_test() as pilot:
        assert "Congratulations" not in screen(app) and "to 2048" not in screen(app)
        await pilot.press("down")
        assert app.session.timeline.moves == 1


@piloted
async def test_the_review_survives_any_size():
    app = ReviewApp(graded(Rules(9, 9)))
    async with app.run_test() as pilot:
        for size in ((1, 1), (9, 40), (200, 2), (30, 12), (250, 70)):
            await pilot.resize_terminal(*size)
            await pilot.press("right")
            assert {len(line) for line in screen(app).split("\n")} == {size[0]}


@piloted
async def test_following_from_the_editor():
    follower = Follower(lambda board: Rules(3, 3), PlaySettings(Hinter("greedy")))
    app = FollowApp(follower, Board.parse("- - - / - - - / - - -"))
    async with app.run_test() as pilot:
        await pilot.press(*"10", "space", *"25", "down", "4", "down", "8", "delete", "4")
        assert "Play up" in screen(app)
        await pilot.press("enter", "left", "2")
        assert follower.timeline.board == Board.parse("1024 256 - / - 8 - / 2 - -")
        await pilot.press("u", "d", "up", "4")
        assert follower.timeline.steps[0].move == Move.RIGHT and follower.timeline.moves == 1
        await pilot.press("u", "u")
        assert "nothing to undo" in screen(app)
        await pilot.press("2", "v")
    assert len(app.to_review.steps) == 1


@pytest.mark.parametrize("side", [2, 4, 5])
@piloted
async def test_following_fits_80_columns_and_says_that_it_assists(side):
    follower = Follower(lambda board: Rules(side, side), PlaySettings(Hinter("greedy")))
    app = FollowApp(follower, Board.from_rows([[0] * side] * side))
    async with app.run_test(size=(80, 24)) as pilot:
        assert "Type in the board, then press Enter   assisted: sets no best score" in screen(app)
        await pilot.press("2", "enter", "d")
        assert "After right →" in screen(app) and "Place the new tile   assisted" in screen(app)


@piloted
async def test_the_list_of_games_resumes_deletes_and_reviews(home):
    app = game_app(home)
    async with app.run_test() as pilot:
        await pilot.press("left", "up", "r", "y", "left", "right", "r", "y", "o")
        assert len(app.store.entries()) == 2
        kept = app.store.entries()[1]
        await pilot.press("d", "n", "d", "y", "enter")
        assert [entry.id for entry in app.store.entries()] == [kept.id]
        assert (
            app.session.timeline.moves == kept.moves
            and app.session.slot.path.parent.name == "games"
        )
        await pilot.press("o", "d")
        assert "restart it first" in str(app.screen.query_one("Label").render())
        await pilot.press("v")
    assert len(app.to_review.steps) == kept.moves


@piloted
async def test_one_key_leads_from_game_over_to_the_review(home):
    app = game_app(home, Game(Rules(1, 2), 1))
    async with app.run_test() as pilot:
        await pilot.press(*["left", "right"] * 4)
        assert "v: review" in screen(app)
        await pilot.press("v")
    assert app.to_review.replay().over
