import asyncio
import functools

import pytest

from bitboard2048 import Board, Game, Move, Rules
from bitboard2048.core.themes import THEMES, luminance, tile_colours
from bitboard2048.formats.record import Record, verify_record
from bitboard2048.session.hints import Hinter
from bitboard2048.session.play import PlaySession, PlaySettings
from bitboard2048.session.store import Store
from bitboard2048.tui.game_app import GameApp
from bitboard2048.tui.replay_app import ReplayApp
from bitboard2048.tui.view import SceneView
from tests.support import DATA, played


def piloted(test):
    return functools.wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


def game_app(home, game=None, agent="greedy", **options):
    store = Store(home)
    session = PlaySession(game or Game(seed=1), PlaySettings(Hinter(agent), store))
    return GameApp(session, store, **options)


def screen(app):
    view = app.screen_stack[0].query_one(SceneView)
    return "\n".join(view.render_line(y).text for y in range(view.size.height))


async def until(condition):
    async with asyncio.timeout(120):
        while not condition():
            await asyncio.sleep(0.02)


@piloted
async def test_every_set_of_keys_moves_and_undo_and_redo_walk_the_game(home):
    app, game = game_app(home), Game(seed=1)
    async with app.run_test() as pilot:
        for keys in (["left", "right", "up", "down"], "adws", "HLKJ", "0123"):
            await pilot.press(*keys)
            for move in Move:
                game.play(move)
            assert app.session.timeline.board == game.board
        shown = screen(app)
        assert all(
            text in shown
            for text in (f"Score {game.score}", f"Moves {game.moves}", "Seed 1", "q quit")
        )
        await pilot.press("ctrl+z", *"u" * 16)
        assert app.session.timeline.board == game.start and "nothing to undo" in screen(app)
        await pilot.press(*"y" * 17)
        assert app.session.timeline.board == game.board and "Best 0" in screen(app)


@piloted
async def test_new_and_merged_tiles_are_marked_and_a_blocked_move_nudges(home):
    app = game_app(home, Game(seed=1, board=Board.parse("2 2 - / 8 - -")))
    async with app.run_test() as pilot:
        still = app.scene()
        app.press("up")
        assert app.scene().nudge == Move.UP and app.scene().panels == still.panels
        assert app.scene().message == "Nothing moves up."
        await pilot.press("left")
        board = screen(app).split("merged")[1].split("move")[0]
        assert (board.count("+"), board.count("•")) == (1, 1)


@piloted
async def test_restart_asks_first(home):
    app = game_app(home)
    async with app.run_test() as pilot:
        await pilot.press("left", "r")
        assert "stays in your history" in screen(app)
        await pilot.press("n")
        assert app.session.timeline.moves == 1 and list(home.rglob("*.save"))
        await pilot.press("r", "y")
        assert app.session.timeline.moves == 0
        kept = {path.parent.name: b"left" in path.read_bytes() for path in home.rglob("*.save")}
        assert kept == {"history": True, "games": False}


@piloted
async def test_a_win_offers_to_play_on_and_a_loss_to_undo_or_play_again(home):
    app = game_app(home, Game(Rules(1, 3, target=8, big_spawn=0), 1, Board.parse("4 4 -")))
    async with app.run_test() as pilot:
        await pilot.press("left", "right", "left")
        assert "Congratulations" in screen(app) and app.session.timeline.moves == 1
        await pilot.press("enter", *["left", "right"] * 6)
        assert "Game over" in screen(app) and "Congratulations" not in screen(app)
        await pilot.press("u")
        assert "Game over" not in screen(app)
        await pilot.press("y", "enter")
        assert app.session.timeline.moves == 0


@piloted
async def test_the_dialogs_start_another_game_and_bring_back_the_old_one(home):
    app = game_app(home)
    async with app.run_test() as pilot:
        await pilot.press("left", "n", *"[b]", "enter")
        assert "'[b]'" in str(app.screen.query_one("#note").render())
        await pilot.press("ctrl+u", *"3x5", "tab", "3", "tab", *"81", "enter")
        assert app.session.timeline.rules == Rules(3, 5, 3, 81) and app.session.timeline.moves == 0
        await pilot.press("o", "enter")
        assert (app.session.timeline.rules, app.session.timeline.moves) == (Rules(), 1)
        await pilot.press("n", "escape", "up")
        assert app.session.timeline.moves == 2


@piloted
async def test_hints_and_autoplay_that_is_paused_and_taken_over(home):
    app = game_app(home, Game(Rules(6, 6), 1))
    async with app.run_test() as pilot:
        await pilot.press("?", "y")
        await until(lambda: "Hint: " in screen(app))
        assert app.session.assisted and app.session.timeline.moves == 0
        for stop in ("space", "left"):
            goal = app.session.timeline.moves + 10
            await pilot.press("space", "+", "+")
            await until(lambda goal=goal: app.session.timeline.moves >= goal)
            await pilot.press(stop)
            moves = app.session.timeline.moves
            await pilot.pause(0.2)
            assert app.session.timeline.moves == moves and not app.autoplay


@piloted
async def test_a_games_first_help_waits_until_the_player_agrees_to_be_assisted(home):
    app = game_app(home)
    async with app.run_test() as pilot:
        for key, name in (("?", "A hint"), ("space", "Autoplay"), ("!", "A deep look")):
            await pilot.press(key)
            assert f"{name} makes this game assisted" in screen(app)
            await pilot.press("left")
            assert "assisted" not in screen(app) and "Thinking" not in screen(app)
        assert not app.session.assisted and not app.session.timeline.moves
        await pilot.press("?", "?")
        await until(lambda: "Hint: " in screen(app))
        await pilot.press("left", "?")
        assert "makes this game" not in screen(app)
        await pilot.press("r", "y", "?")
        assert "A hint makes this game assisted" in screen(app)


@piloted
async def test_a_shallow_hint_stands_in_until_the_real_one_comes(home, monkeypatch):
    monkeypatch.setattr("bitboard2048.tui.game_app._QUICK_HINT_SECONDS", 0.001)
    app = game_app(home, agent=None)
    async with app.run_test() as pilot:
        await pilot.press("?", "y")
        await until(lambda: "Shallow hint" in screen(app))
        assert app.session.assisted
        await until(lambda: "Hint: " in screen(app))
        assert "Shallow" not in screen(app)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("__import__('time').sleep(600)", "Thinking"),
        ("'[red]'", "'[red]'"),
        ("__import__('os')._exit(1)", "ended"),
    ],
)
@piloted
async def test_keys_answer_whatever_the_agent_does(home, tmp_path, body, words):
    (tmp_path / "agent.py").write_text(f"play = lambda board: {body}")
    app = game_app(home, agent=f"{tmp_path / 'agent.py'}:play")
    async with app.run_test() as pilot:
        await pilot.press("?", "y")
        await until(lambda: words in screen(app))
        await pilot.press("left")
        assert app.session.timeline.moves == 1 and not app.session.assisted


@pytest.mark.parametrize(
    "rules", [Rules(), Rules(8, 8), Rules(4, 4, 10**9), Rules(64, 64), Rules(1, 9)]
)
@piloted
async def test_any_board_survives_any_size(home, rules):
    app = game_app(home, Game(rules, 1, played(rules, moves=8).board))
    async with app.run_test() as pilot:
        for size in ((1, 1), (3, 40), (200, 2), (20, 8), (250, 70), (80, 24)):
            await pilot.resize_terminal(*size)
            await pilot.press("shift+down", "shift+right")
            assert {len(line) for line in screen(app).split("\n")} == {size[0]}
        assert "Score" in screen(app) and "q quit" in screen(app)
        assert ("scroll" in screen(app)) == (rules.rows == 64)


@piloted
async def test_long_numbers_become_powers_only_when_they_must(home):
    app = game_app(home, Game(board=Board.from_rows([[2**40, 2**100, 0, 0]] * 4)))
    async with app.run_test():
        assert str(2**40) in screen(app) and "2^100" in screen(app)


@piloted
async def test_the_theme_is_remembered_and_no_color_has_none(home, monkeypatch):
    async with game_app(home).run_test() as pilot:
        await pilot.press("t")
    assert game_app(home).colours.name == "light"
    monkeypatch.setenv("NO_COLOR", "1")
    app = game_app(home)
    async with app.run_test() as pilot:
        await pilot.press("t")
        assert "┼" in screen(app)


@pytest.mark.parametrize("theme", THEMES.values(), ids=THEMES)
def test_every_tile_is_legible(theme):
    for exponent in range(1, 18):
        dark, light = sorted(map(luminance, tile_colours(theme, exponent)))
        assert (light + 0.05) / (dark + 0.05) >= 4.5


@piloted
async def test_replay_steps_and_plays_both_ways():
    app = ReplayApp(verify_record(Record.load(DATA / "v1.record")))
    async with app.run_test() as pilot:
        await pilot.press("left", "right", "right", "right", "left")
        assert app.timeline.board == played(moves=2).board and "2 of 50" in screen(app)
        await pilot.press(*"++++", "space")
        await until(lambda: app.timeline.moves == 50)
        await pilot.press("b")
        await until(lambda: app.timeline.moves == 0)
        await pilot.press("end")
        assert app.timeline.board == played().board
