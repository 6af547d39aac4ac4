"""What is kept of a review: the game, its accuracy, and the mistakes to practise."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bitboard2048._util.files import reason, write_atomically
from bitboard2048.core.board import Board, one_line
from bitboard2048.core.rules import Rules
from bitboard2048.errors import Bitboard2048Error
from bitboard2048.formats import notes
from bitboard2048.formats.games import load_game
from bitboard2048.formats.notes import Mistake, Notes, Streak
from bitboard2048.formats.record import Record
from bitboard2048.formats.save import SavedGame
from bitboard2048.session.history import Entry
from bitboard2048.session.store import Store, changing

if TYPE_CHECKING:
    from bitboard2048.review.grading import GradedGame

_MOST_MISTAKES = 500  # from one game


class Lesson(NamedTuple):
    game: str  # its name
    rules: Rules
    mistake: Mistake
    board: Board

    @property
    def key(self) -> str:
        """The same for one position in any game and any orientation."""
        return hashlib.sha256(one_line(self.board.canonical()).encode()).hexdigest()[:16]


def keep_review(store: Store, game: GradedGame, helped: bool = False) -> None:
    """Put a game in the history unless it is there, with its notes."""
    if not game.record.steps:
        return
    path = _kept_copy(store, game.record) or _added(store, game.record, helped)
    if path and not game.review.partial and _may_write_notes(store, path, game):
        try:
            store.notes_path(path).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(store.notes_path(path), str(_notes(game)).encode())
        except OSError as error:
            store.say(f"The review was not kept: {reason(error)}.")


def _may_write_notes(store: Store, path: Path, game: GradedGame) -> bool:
    """Those of a newer version stay, and another judge's do not replace the usual one's."""
    kept = store.read(store.notes_path(path), notes.MAX_BYTES, notes.parse_notes)
    if kept is None:
        return not store.notes_path(path).exists()
    return game.is_usual or kept.moves != len(game.record.steps)


def _kept_copy(store: Store, record: Record) -> Path | None:
    """Its seed and its target may differ, as one game can come by several ways."""
    moves = [step[:2] for step in record.steps]
    for entry in store.entries():
        if (entry.moves, entry.score) == (len(moves), record.score):
            with suppress(Bitboard2048Error):
                kept = load_game(entry.path)
                if kept.start == record.start and [step[:2] for step in kept.steps] == moves:
                    return entry.path
    return None


def _added(store: Store, record: Record, helped: bool) -> Path | None:
    saved = SavedGame.of(record)
    if helped or sum(map(bool, record.start.exponents)) > 2 or max(record.start.exponents) > 2:
        saved.flag("assisted")  # a position of the player's own is no fair start
    slot = store.new_slot(saved, resumes=False)
    slot.flush()
    slot.close()
    if slot.failure:
        store.say(f"The game did not join the history. {slot.failure}.")
    return None if slot.failure else slot.path


def _notes(game: GradedGame) -> Notes:
    found, mistakes = game.review, []
    for turn in (turn for turn in found.key_moments if turn.grade in ("mistake", "blunder")):
        judge = game.judge_of(turn)
        table = str(judge.formation or ""), judge.goal or 0
        board = one_line(game.boards[turn.number - 1])
        mistakes.append(Mistake(turn.number, board, found._cost(turn), *table))
    mistakes.sort(key=lambda mistake: -mistake.cost)
    return Notes(len(game.record.steps), found.accuracy, tuple(mistakes[:_MOST_MISTAKES]))


def notes_of(store: Store, game: Entry) -> Notes | None:
    return store.read(store.notes_path(game.path), notes.MAX_BYTES, notes.parse_notes)


def lessons_due(store: Store, game: GradedGame | None = None) -> list[Lesson]:
    """Those of a `game`, or else all that are kept.

    First come those missed again, then new ones from the costliest, then those passed least often.
    """
    if game:
        found = list(_lessons("the game", game.record.rules, _notes(game)))
    else:
        kept = (_lessons(f"game {e.id}", e.rules, notes_of(store, e)) for e in store.entries())
        found = list(chain.from_iterable(kept))
    streaks, lessons = _read_streaks(store) or {}, {lesson.key: lesson for lesson in found}
    order = sorted(lessons, key=lambda k: (streaks.get(k, (0, 0)), -lessons[k].mistake.cost))
    return [lessons[key] for key in order]


def _lessons(name: str, rules: Rules, found: Notes | None) -> Iterator[Lesson]:
    for mistake in found.mistakes if found else ():
        with suppress(Bitboard2048Error):  # someone has edited it
            board = Board.parse(mistake.board, rules.base, (rules.rows, rules.cols))
            if board.legal_moves():
                yield Lesson(name, rules, mistake, board)


def note_answer(store: Store, lesson: Lesson, passed: bool) -> None:
    path = _streaks_path(store)
    try:
        with changing(path):
            streaks = _read_streaks(store)
            if streaks is None and path.exists():
                return  # it is one to leave alone
            streaks = streaks or {}
            run = streaks.get(lesson.key, Streak(0, 0)).run
            run = max(run, 0) + 1 if passed else min(run, 0) - 1
            streaks[lesson.key] = Streak(run, time.time())
            write_atomically(path, notes.streaks_text(streaks).encode())
    except OSError as error:
        store.say(f"Your answers are not kept: {reason(error)}.")


def _streaks_path(store: Store) -> Path:
    return store.folder / "practice.json"


def _read_streaks(store: Store) -> dict[str, Streak] | None:
    return store.read(_streaks_path(store), notes.MAX_BYTES, notes.parse_streaks)
