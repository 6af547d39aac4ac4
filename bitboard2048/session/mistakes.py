"""What is kept of reviews: the game, its accuracy, mistakes and lapses, and how practice went.

Each reviewed game has a file of notes. One more file holds, for each mistake, its streak: how many
times in a row the player has since found a good move there, or if negative, has missed it.
"""

from __future__ import annotations

import hashlib
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bitboard2048._util.files import os_error_text, write_atomically
from bitboard2048.core.board import Board, one_line
from bitboard2048.core.rules import Rules
from bitboard2048.errors import Bitboard2048Error
from bitboard2048.formats import notes as notes_format
from bitboard2048.formats.games import load_game
from bitboard2048.formats.notes import Lapses, Mistake, Notes, Streak
from bitboard2048.formats.record import Record
from bitboard2048.session.store import Store

if TYPE_CHECKING:
    from bitboard2048.review.grading import GradedGame

_MAX_MISTAKES = 500  # that are kept from one game
_MAX_EXAMPLES = 12  # of each flaw, that are kept from one game
_STREAKS_FILE = "practice.json"


class ReviewKeeper:
    """Puts reviewed games in the history, with their notes. It lists the history only once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._saves: dict[tuple[int, int], list[Path]] = defaultdict(list)  # by moves and score
        for entry in store.entries():
            self._saves[entry.moves, entry.score].append(entry.path)

    def keep(self, game: GradedGame, mine: bool = False) -> None:
        """Add a game unless it is there already, and write its notes.

        A new game is the player's own only if `mine` is set, which also claims one that is there.
        """
        record = game.record
        if not record.steps:
            return
        if not _starts_fairly(record):
            record = replace(record, assisted=True)
        candidates = self._saves[len(record.steps), record.score]
        if copy := _find_copy(game, candidates):
            path, record = copy
            candidates.remove(path)
        elif imported := self._store.import_game(record):
            path = imported
        else:
            return
        if mine:
            path = self._store.claim(path, record)
        candidates.append(path)
        if not game.review.partial:
            self._write_notes(path, game)

    def _write_notes(self, save: Path, game: GradedGame) -> None:
        path, old = self._store.notes_path(save), read_notes(self._store, save)
        if old is None and path.exists():
            return  # a newer version wrote them
        review, moves = game.review, len(game.record.steps)
        accuracies = {}
        if old and old.moves == moves:
            if old.accuracies and not game.by_default_judge:
                return  # the default judge's mistakes stay
            accuracies = dict(old.accuracies)
        # Accuracies are compared over time, so only those of a default judge alone are kept.
        if game.by_default_judge and not review._table_moves:
            accuracies[review.judge] = review.accuracy
        notes = Notes(moves, accuracies, _mistakes_in(game), lapses_in(game))
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, str(notes).encode())
        except OSError as error:
            self._store.report(f"The review was not kept: {os_error_text(error)}.")


def _starts_fairly(record: Record) -> bool:
    """Return whether a game starts with two new tiles, and not from a position of its own."""
    tiles = [exponent for exponent in record.start.exponents if exponent]
    return len(tiles) <= 2 and all(exponent <= 2 for exponent in tiles)


def _find_copy(game: GradedGame, saves: list[Path]) -> tuple[Path, Record] | None:
    """Return the save that holds this game, and its record.

    Only the boards are compared: one game can arrive in several formats, which may not tell its
    seed, its target or every move. An assisted game is never taken for one that was not.
    """
    from bitboard2048.review.valuation import replay_positions  # which loads Numba

    for path in saves:
        with suppress(Bitboard2048Error):
            kept = load_game(path)
            loses_mark = game.record.assisted and not kept.assisted
            if not loses_mark and replay_positions(kept)[0] == game.boards:
                return path, kept
    return None


def _mistakes_in(game: GradedGame) -> tuple[Mistake, ...]:
    """Return the key moments that are mistakes or blunders, the costliest first."""
    turns = set(game.review.key_moments) & set(game.review.mistakes)
    return _costliest(game, sorted(turn.number for turn in turns), _MAX_MISTAKES)


def lapses_in(game: GradedGame) -> tuple[Lapses, ...]:
    """Return what is kept of each flaw in a game."""
    return tuple(
        Lapses(t.name, t.moves, t.occasions, t.cost, _costliest(game, t.moves, _MAX_EXAMPLES))
        for t in game.review._lesson.tallies
    )


def _costliest(game: GradedGame, numbers: Iterable[int], most: int) -> tuple[Mistake, ...]:
    turns, mistakes = [game.review.turns[number - 1] for number in numbers], []
    for turn in sorted(turns, key=lambda turn: (-turn.cost, -turn.loss))[:most]:
        judge, board = game.judge_of(turn), one_line(game.boards[turn.number - 1])
        formation, goal = str(judge.formation or ""), judge.goal or 0
        mistakes.append(Mistake(turn.number, board, float(turn.cost), formation, goal))
    return tuple(mistakes)


def read_notes(store: Store, save: Path) -> Notes | None:
    """Return the notes from the review of a saved game, if there are any that can be read."""
    return store.read(store.notes_path(save), notes_format.MAX_BYTES, notes_format.parse_notes)


class PastMistake(NamedTuple):
    """A mistake to practise, with the board on which it was made."""

    game_name: str
    mine: bool
    rules: Rules
    mistake: Mistake
    board: Board
    habit: str = ""  # the name of the flaw that a good move must also avoid

    @property
    def key(self) -> str:
        """The name of its streak, which is the same for one board in any game and orientation."""
        return hashlib.sha256(one_line(self.board.canonical()).encode()).hexdigest()[:16]


def mistakes_to_practise(
    store: Store, game: GradedGame | None = None, others: Iterable[PastMistake] = ()
) -> list[PastMistake]:
    """Return the mistakes of one `game`, or else all that are kept and the `others`, in order."""
    if game:
        past = list(with_boards(_mistakes_in(game), "the game", True, game.record.rules))
    else:
        past = list(others)
        for entry in store.entries():
            if notes := read_notes(store, entry.path):
                past += with_boards(notes.mistakes, f"game {entry.id}", entry.mine, entry.rules)
    return in_practice_order(store, past)


def in_practice_order(store: Store, past: Iterable[PastMistake]) -> list[PastMistake]:
    """Return mistakes in the order to practise them, with each position once.

    The player's own come before other people's. Then come those that were missed again, new ones
    from the costliest, and those that have been found least often.
    """
    path = store.folder / _STREAKS_FILE
    streaks = store.read(path, notes_format.MAX_BYTES, notes_format.parse_streaks) or {}
    by_key = {item.key: item for item in past}

    def rank(key: str) -> tuple[bool, Streak, float]:
        return not by_key[key].mine, streaks.get(key, Streak(0, 0)), -by_key[key].mistake.cost

    return [by_key[key] for key in sorted(by_key, key=rank)]


def with_boards(
    mistakes: tuple[Mistake, ...], game_name: str, mine: bool, rules: Rules
) -> Iterator[PastMistake]:
    """Yield each of a game's mistakes whose board can be played."""
    for mistake in mistakes:
        with suppress(Bitboard2048Error):  # someone has edited the notes
            board = Board.parse(mistake.board, rules.base, (rules.rows, rules.cols))
            if board.legal_moves():
                yield PastMistake(game_name, mine, rules, mistake, board)


def record_answer(store: Store, mistake: PastMistake, passed: bool) -> None:
    """Lengthen or break a mistake's streak, after the player has tried it again."""

    def edit(stored: dict[str, Streak] | None) -> str:
        streaks = stored or {}
        run = streaks.get(mistake.key, Streak(0, 0)).run
        run = max(run, 0) + 1 if passed else min(run, 0) - 1
        return notes_format.streaks_text(streaks | {mistake.key: Streak(run, time.time())})

    path = store.folder / _STREAKS_FILE
    try:
        store.update(path, notes_format.MAX_BYTES, notes_format.parse_streaks, edit)
    except OSError as error:
        store.report(f"Your answers are not kept: {os_error_text(error)}.")
