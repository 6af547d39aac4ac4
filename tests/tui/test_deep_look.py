"""The key for a deep look, and `deep` as the agent of hints, following, practice and reviews."""

import threading

import psutil
import pytest

from bitboard2048 import Board, Game, Move, Rules
from bitboard2048._util import waiting
from bitboard2048.agents import DeepAgent
from bitboard2048.agents.names import AgentSpec
from bitboard2048.formats.record import Record
from bitboard2048.review.grading import GradedGame
from bitboard2048.review.page import page
from bitboard2048.session.drills import from_position
from bitboard2048.session.follow import Follower
from bitboard2048.session.hints import Hinter
from bitboard2048.session.play import PlaySettings
from bitboard2048.session.practice import Practice
from bitboard2048.tui.follow_app import FollowApp
from bitboard2048.tui.practice_app import PracticeApp
from tests.tui.test_pilot import game_app, piloted, screen, until

DEEP = "deep,effort=0.05"
ENDGAME = Board.parse("16384 2048 1024 2 / 8192 4096 512 4 / 64 128 256 8 / 2 4 2 -")
EMPTY = Board.from_bits(0)
AT_WORK = threading.Lock()  # a test holds this to keep a look from ending
CHANCES = "chance of making the goal"


@pytest.fixture(autouse=True)
def quick_looks(monkeypatch):
    monkeypatch.setattr("bitboard2048.agents.registry.DEEP_ADVISER", DEEP)


@pytest.fixture
def looks(monkeypatch):
    """The boards from which this process has made a look."""
    boards, make_look = [], DeepAgent._make_look

    def counted(agent, board, *others):
        drafts = make_look(agent, board, *others)
        for number, draft in enumerate(drafts):
            if number == 1:  # the first comes before any work
                with AT_WORK:
                    boards.append(board)
            yield draft

    monkeypatch.setattr(DeepAgent, "_make_look", counted)
    return boards


def workers():
    children = psutil.Process().children()
    return {child.pid for child in children if "spawn_main" in " ".join(child.cmdline())}


def endgame_app(home):
    app = game_app(home, Game(seed=1, board=ENDGAME))
    app.session.slot.game.flags.discard("assisted")
    return app


@piloted
async def test_play_goes_on_during_a_look_which_then_gives_the_hints(home):
    app = endgame_app(home)
    async with app.run_test() as pilot:
        assert "! deep look" in screen(app)
        await pilot.press("!", "y", "down")
        assert app.session.timeline.moves == 1 and "Deep look" in screen(app)
        assert not app.session.assisted
        await until(lambda: "█" in screen(app))
        await until(lambda: CHANCES in screen(app))
        assert app.session.assisted and "█" not in screen(app)
        await pilot.press("u", "?")
        await until(lambda: "Hint: down" in screen(app))
        assert Move.DOWN in app.session.slot.game.hints[0] and app.session.slot.game.hints[1]
        assert CHANCES in screen(app)
        await pilot.press("!")
        await until(lambda: "at least" in screen(app))
        await pilot.press("r", "y", "?", "y")
        await until(lambda: "Hint: " in screen(app))
        assert CHANCES not in screen(app)


@piloted
async def test_a_look_ends_with_its_game_or_its_screen_and_needs_4x4(home):
    app, before = endgame_app(home), workers()
    async with app.run_test() as pilot:
        await pilot.press("!", "y", "n", "3", "enter")
        assert "Deep look" not in screen(app) and workers() == before
        await pilot.press("!")
        assert "for 4x4 only" in screen(app) and not app.session.assisted
        await pilot.press("n", "4", "enter", "!", "y")
        await until(lambda: workers() != before)
        await pilot.press("q")
    assert workers() == before


@pytest.mark.parametrize("agent", ["greedy", DEEP])
@piloted
async def test_following_takes_its_advice_from_a_look(agent, looks):
    follower = Follower(lambda board: Rules(), PlaySettings(Hinter(agent)))
    follower.set_position(ENDGAME)
    app = FollowApp(follower, EMPTY)
    async with app.run_test() as pilot:
        if agent != DEEP:
            await pilot.press("!")
        await until(lambda: "Deep look: play down" in screen(app))
        await pilot.press("2")
        assert follower.timeline.steps[0].move == Move.DOWN
        assert "Deep look: play" in screen(app) and CHANCES in screen(app)
    assert not looks  # none held up the screen


@piloted
async def test_practice_shows_its_wait_and_another_try_needs_no_look(looks):
    drills = from_position(ENDGAME, Rules(), AgentSpec.parse(DEEP), None, None, 1)
    practice = Practice(drills, 1)
    app = PracticeApp(practice)
    async with app.run_test() as pilot:
        for key in ("right", "?", "down", "r", "down", "u", "enter", "r", "r"):
            await pilot.press(key)
            await until(lambda: "Tries" in screen(app))
        assert practice.tries == 2 and looks == [ENDGAME]
        # A try that leaves the look gets another, and the next try has the first one back.
        agent = practice.drill.judge._agent
        first_look = agent._look
        first_look.chances = lambda board: None
        practice.drill.judge._analyses.clear()
        with AT_WORK:
            await pilot.press("down")
            await until(lambda: "Deep look ░" in screen(app))
        await until(lambda: "Tries" in screen(app))
    assert len(looks) == 2 and agent._look is not first_look
    del first_look.chances
    practice.retry()
    assert len(looks) == 2 and agent._look is first_look


def test_a_review_looks_once_and_counts_each_goal_apart(looks):
    merging = Board.parse("16384 8192 4096 2048 / 128 256 512 1024 / 64 32 16 8 / 2 - 4 4")
    game, agent = Game(seed=1, board=merging), DeepAgent(effort=0.05)
    while game.board.max_tile < 32768:
        game.play(agent(game.board))
    game.play(agent(game.board))
    made, later = GradedGame(Record.from_game(game), AgentSpec.parse(DEEP)).review.endgames
    assert (made.goal, made.made, later.goal) == (32768, True, 65536)
    assert made.chance - made.cost + made.luck == pytest.approx(1, abs=1e-6)

    game, shown = Game(seed=1, board=ENDGAME), []
    game.play(Move.RIGHT)
    looks.clear()
    display = waiting.display.get()
    token = waiting.display.set(lambda *total: shown.append(total) or display(*total))
    graded = GradedGame(Record.from_game(game), AgentSpec.parse(DEEP))
    page(graded, "")
    waiting.display.reset(token)
    [turn] = graded.review.turns
    assert turn.grade == "mistake" and graded.reason(turn).best.dangers
    assert looks == [ENDGAME] and len(shown) == 1


@piloted
async def test_another_grid_says_the_size_of_its_solution(home, tmp_path, monkeypatch):
    monkeypatch.setenv("BITBOARD2048_CACHE", str(tmp_path / "cache"))
    app = game_app(home, Game(Rules(2, 2), 1), "exact")
    async with app.run_test() as pilot:
        await pilot.press("n", "3", "enter")
        assert "solution of 3x3 takes about" in screen(app)
