import errno
import os
import shutil

import pytest

from bitboard2048 import Board, Game, Rules
from bitboard2048.series import Series
from bitboard2048.tui.sitting import Sitting
from bitboard2048.tui.store import Store
from tests.support import DATA, played


def sit(home, game=None, rules=None):
    """A new game, or without one, the saved game that has `rules`."""
    store = Store(home)
    return Sitting(
        Series(game or Game()), store, None if game else store.resume(rules), lambda _: None
    )


def advance(sitting, moves):
    for _ in range(moves):
        sitting.play(sitting.timeline.board.legal_moves()[0])
    return sitting.timeline.board


def saved(home, content):
    (home / "games").mkdir(parents=True)
    (home / "games" / "a.save").write_bytes(content)
    return home / "games" / "a.save"


def test_the_frozen_samples_open_whole(home):
    saved(home, (DATA / "v1.save").read_bytes())
    shutil.copy(DATA / "v1.profile", home / "profile.json")
    sitting, game = sit(home), played(Rules(6, 6), moves=300)
    assert (sitting.timeline.moves, sitting.assisted, sitting.store.messages) == (299, True, [])
    assert sitting.redo() and (sitting.timeline.board, sitting.timeline.score) == (
        game.board,
        game.score,
    )
    while sitting.undo():
        pass
    assert sitting.timeline.board == game.start
    assert (sitting.store.best(Rules()), sitting.store.profile.theme) == (1234, "light")


def test_two_games_at_once_keep_their_own_files(home):
    first = sit(home, Game(seed=1))
    one = advance(first, 5)
    second = sit(home)  # the only save is in use
    two = advance(second, 3)
    first.close()
    second.close()
    assert {slot.game.timeline.board for slot in list(Store(home).open_slots())} == {one, two}


def test_rules_pick_the_save_and_a_new_game_destroys_none(home):
    sitting = sit(home, Game(seed=1))
    board = advance(sitting, 5)
    sitting.start(Rules(5, 5), discard=False)
    advance(sitting, 2)
    sitting.close()
    assert sit(home, rules=Rules(3, 3)).timeline.moves == 0
    assert sit(home, rules=Rules()).timeline.board == board


def test_the_game_left_open_is_the_one_resumed(home):
    sitting = sit(home, Game(seed=1))
    advance(sitting, 5)
    sitting.start(Rules(5, 5), discard=False)
    sitting.close()
    os.utime(sitting.slot.path, (2e9, 2e9))  # file times are too coarse to order a test's steps
    sitting = sit(home)
    assert (sitting.timeline.rules, sitting.timeline.moves) == (Rules(5, 5), 0)
    older = sitting.store.resume(Rules())
    os.utime(older.path, (1, 1))
    sitting.switch(older)
    assert list(home.rglob("*.save")) == [older.path] and older.path.stat().st_mtime > 1


def test_a_save_removed_during_play_is_written_again_whole(home):
    sitting = sit(home, Game(seed=1))
    advance(sitting, 5)
    sitting.slot.path.unlink()
    board = advance(sitting, 2)
    sitting.close()
    assert sit(home).timeline.board == board


def test_a_half_written_line_loses_only_that_move(home):
    path = saved(home, (DATA / "v1.save").read_bytes() + b"left 1")
    sitting = sit(home)
    board = advance(sitting, 1)
    sitting.close()
    assert sit(home).timeline.board == board and path.exists()


@pytest.mark.parametrize("at", [0, 30, 200, 1500, -20])
def test_a_damaged_save_is_set_aside(home, at):
    content = bytearray((DATA / "v1.save").read_bytes())
    content[content.index(b"2", at)] = ord("4")
    saved(home, content)
    sitting = sit(home)
    assert sitting.timeline.moves == 0 and "set aside" in sitting.store.messages[0]
    assert [path.read_bytes() for path in home.rglob("*.damaged")] == [content]


def test_files_from_a_newer_version_are_left_alone(home):
    path, profile = saved(home, b"bitboard2048 save 2\nanything"), home / "profile.json"
    profile.write_text('{"version": 2}')
    sitting = sit(home)
    advance(sitting, 30)
    sitting.close()
    assert ["newer version" in message for message in sitting.store.messages] == [True, True]
    assert (path.read_bytes(), profile.read_text()) == (
        b"bitboard2048 save 2\nanything",
        '{"version": 2}',
    )


def test_a_full_disk_is_reported_and_the_moves_are_saved_once_there_is_room(home, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    sitting = sit(home, Game(seed=1))
    advance(sitting, 2)
    with monkeypatch.context() as patch:
        patch.setattr(type(home), "open", full)
        advance(sitting, 3)
    assert "No space left" in sitting.slot.failure
    board = advance(sitting, 1)
    sitting.close()
    assert not sitting.slot.failure and sit(home).timeline.board == board


def test_a_folder_that_cannot_be_made_stops_nothing(home):
    home.touch()
    sitting = sit(home)
    advance(sitting, 20)
    sitting.close()
    assert sitting.timeline.moves == 20 and sitting.slot.failure and sitting.store.messages


@pytest.mark.parametrize("help_used", ["none", "undo", "position"])
def test_only_unassisted_games_set_the_best_score(home, help_used):
    board = Board.from_bits(0xAA) if help_used == "position" else None
    sitting = sit(home, Game(seed=1, board=board))
    advance(sitting, 30)
    if help_used == "undo":
        sitting.undo()
    sitting.close()
    assert sitting.timeline.score > 0 and Store(home).best(Rules(5, 5)) == 0
    assert Store(home).best(Rules()) == (sitting.timeline.score if help_used == "none" else 0)
