"""Habits over many games: their progress, and their practice."""

import json
import os

import pytest

from bitboard2048 import Move, Rules
from bitboard2048.errors import InvalidValueError
from bitboard2048.formats import Record
from bitboard2048.formats.notes import Lapses, Mistake, Notes
from bitboard2048.session.drills import from_mistakes
from bitboard2048.session.habits import WORST, check_habit, lapses_to_practise
from bitboard2048.session.practice import Practice
from bitboard2048.session.progress import progress
from bitboard2048.session.store import Store
from tests.support import played, run

# Right leaves the corner, on a board so safe that it costs too little to be marked.
SAFE = "2048 512 64 - / 16 4 2 4 / 2 - - - / - 2 - -"


def history_with(home, lapses_by_game, mine=True):
    """A store of finished games, each with so many lapses in 50 occasions to leave the corner."""
    store = Store(home)
    for seed, lapses in enumerate(lapses_by_game, 1):
        record = Record.from_game(played(Rules(), seed, 999))
        path = store.import_game(record)
        path = store.claim(path, record) if mine else path
        os.utime(path, (seed, seed))
        examples = (Mistake(7, SAFE, 0.001),) if lapses else ()
        corner = Lapses("corner", tuple(range(1, lapses + 1)), 50, lapses / 1000, examples)
        store.notes_path(path).parent.mkdir(exist_ok=True)
        store.notes_path(path).write_text(str(Notes(len(record.steps), {}, (), (corner,))))
    return store


@pytest.mark.parametrize(
    ("lapses", "trend"),
    [
        ([20, 24, 3, 0], "fading"),
        ([0, 1, 20, 24], "growing"),
        ([20, 24, 19, 22], "steady"),
        ([40, 0, 0, 0], "steady"),  # one bad game is no trend
        ([20], None),
    ],
)
def test_a_trend_is_named_only_when_it_is_clear(home, lapses, trend):
    store = history_with(home, lapses)
    [habit] = progress(store, store.entries())[0].habits
    assert (habit.name, habit.trend, len(habit.total.moves)) == ("corner", trend, sum(lapses))


def test_progress_shows_a_habit_fade(home):
    history_with(home, [20, 24, 3, 0])
    text = run("history", "--progress", "--plot", home / "progress.svg").stdout
    assert "40% of 50" in text and "It is fading: 44% of the time" in text
    assert "corner" in (home / "progress.svg").read_text()
    printed = json.loads(run("history", "--progress", "--json").stdout)
    [habit] = printed["habits"]
    assert (len(habit["moves"]), habit["occasions"]) == (47, 200)
    assert habit["cost"] == pytest.approx(0.047 / 4) and printed["progress"][0]["habits"] == [habit]
    assert [len(game["moves"]) for game in habit["games"]] == [20, 24, 3, 0]


def test_a_drill_of_a_habit_is_missed_by_a_lapse_that_is_too_cheap_to_mark(home):
    store = history_with(home, [20], mine=False)
    practice = Practice(from_mistakes(store, lapses_to_practise(store, WORST, None), None), seed=1)
    assert practice.drill.title.startswith("Keep the corner.")
    objections = {move: practice.drill.objection(move) for move in (Move.RIGHT, Move.DOWN)}
    assert all("leaves the largest tile out of the corner" in text for text in objections.values())
    assert practice.play(Move.RIGHT).grade == "good" and practice.successes == 0


def test_a_habit_that_cannot_be_practised_says_why(home):
    with pytest.raises(InvalidValueError, match="no habit is called 'corners'"):
        check_habit("corners")
    with pytest.raises(InvalidValueError, match="`review` a game first"):
        lapses_to_practise(Store(home), WORST, None)
    store = history_with(home, [1])
    with pytest.raises(InvalidValueError, match="no habit shows"):
        lapses_to_practise(store, WORST, None)
    with pytest.raises(InvalidValueError, match="buries a small tile"):
        lapses_to_practise(store, "buried", None)
