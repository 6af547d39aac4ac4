"""A move that a hint advised is kept as such, and no review marks it."""

from dataclasses import replace

import pytest

from bitboard2048 import Board, Game, Move, Rules
from bitboard2048.core.game import Spawn
from bitboard2048.formats import Record
from bitboard2048.formats.games import load_game
from bitboard2048.formats.save import SavedGame, parse_save
from bitboard2048.review.grades import MARKED, describe_move
from bitboard2048.review.grading import GradedGame
from bitboard2048.session.drills import from_review
from bitboard2048.session.follow import Follower
from bitboard2048.session.play import PlaySession, PlaySettings
from bitboard2048.session.store import Store
from bitboard2048.session.tries import Try
from tests.support import DATA, played


def test_no_shallow_hint_is_marked_though_the_judge_disagrees():
    session = PlaySession(Game(Rules(2, 3, target=64), seed=1), PlaySettings())
    while not session.timeline.over:
        session.play(session.quick_hint())
    record = Record.parse(str(session.slot.game.record()))
    unhinted, game = GradedGame(replace(record, hinted=frozenset())), GradedGame(record)
    assert unhinted.review.mistakes and not game.review.habits
    assert not any(turn.grade in MARKED for turn in game.review.turns)
    turn = game.review.turns[unhinted.review.mistakes[0].number - 1]
    assert "was a hint's move" in describe_move(turn, game.review._unit_of(turn))
    assert Try(next(from_review(game, turn.number - 1)), 0).play(turn.played).is_good


def test_a_hint_outlasts_quitting_and_upgrades_a_save_of_version_1(home):
    (home / "games").mkdir(parents=True)
    path = home / "games" / "old.save"
    path.write_bytes((DATA / "v1.save").read_bytes())
    for _ in range(2):
        session = PlaySession(Game(), PlaySettings(store=Store()), Store().open(path))
        move, number = session.timeline.board.legal_moves()[0], session.timeline.moves + 1
        if session.slot.game.hints:
            session.play(move)
        else:
            session.note_hint(move)
        session.close()
    assert path.read_text().startswith("bitboard2048 save 2\n")
    assert load_game(path).hinted == {number} and load_game(path).assisted


def test_a_hint_holds_through_undo_but_not_on_another_line_of_play():
    saved = SavedGame.of(Record.from_game(played(moves=2)))
    advised, other, *_ = saved.timeline.board.legal_moves()
    saved.hint(advised)

    def hinted_after(*moves):
        for move in moves:
            assert saved.undo() if move is None else saved.play(move)
        assert parse_save(saved.unwritten.encode()).record() == saved.record()
        return saved.record().hinted

    second = saved.timeline.steps[1].move
    assert hinted_after(other) == set() and hinted_after(None, advised) == {3}
    assert hinted_after(None, None, second, advised) == {3}
    hinted_after(None, None)
    hinted_after(next(move for move in saved.timeline.board.legal_moves() if move != second))
    assert not saved.hints


def test_follow_keeps_the_advice_that_was_taken():
    follower = Follower(lambda board: Rules(start="random"), PlaySettings())
    follower.set_position(Board.parse("- - - - / - 2 - - / - - 4 - / - - - -"))
    follower.play(None, Spawn(0, 0, 2))
    assert follower.slot.game.record().hinted == {1}


@pytest.mark.parametrize("name", ["v2.save", "v2.record-with-hints"])
def test_the_frozen_samples_open(name):
    record = load_game(DATA / name)
    assert record.hinted == {2} and record.steps[1].move == Move.UP
    assert Record.parse(str(record)) == record == SavedGame.of(record).record()
