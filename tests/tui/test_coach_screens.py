from bitboard2048 import Board, Game, Move, Rules
from bitboard2048.formats.record import Record, verified
from bitboard2048.review import GradedTurn, Review
from bitboard2048.session.follow import Follower
from bitboard2048.session.hints import Hinter
from bitboard2048.session.recorder import Recorder
from bitboard2048.tui.follow_app import FollowApp
from bitboard2048.tui.review_app import ReviewApp
from tests.support import played
from tests.tui.test_pilot import game_app, piloted, screen


def review_app(rules=None):
    game, errors = played(rules, moves=40), {10: (0.03, "mistake"), 30: (0.4, "blunder")}
    turns = [
        GradedTurn(at, move, move, *errors.get(at, (0, "best")), 0.9)
        for at, move in enumerate((game.turn(index).move for index in range(40)), 1)
    ]
    found = Review(tuple(turns), game.score, "survival", False, False)
    return ReviewApp(verified(Record.from_game(game)), found)


@piloted
async def test_the_review_opens_at_the_worst_move_and_jumps():
    app = review_app()
    async with app.run_test() as pilot:
        assert all(text in screen(app) for text in ("Move 30: ", "40.0% more risk", "Best", "100%"))
        await pilot.press("n")
        assert "no later mistake" in screen(app)
        await pilot.press("p")
        assert "Move 10: " in screen(app) and "a mistake" in screen(app)
        await pilot.press(*"279", "backspace", "enter")
        assert app.timeline.board == played(moves=26).board
        await pilot.press(*"999", "enter", "left", "c")
    assert app.play_from == 39


@piloted
async def test_the_review_survives_any_size():
    app = review_app(Rules(9, 9))
    async with app.run_test() as pilot:
        for size in ((1, 1), (9, 40), (200, 2), (30, 12), (250, 70)):
            await pilot.resize_terminal(*size)
            await pilot.press("right")
            assert {len(line) for line in screen(app).split("\n")} == {size[0]}


@piloted
async def test_following_from_the_editor():
    follower = Follower(lambda board: Rules(3, 3), Hinter("greedy"), Recorder())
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
