import errno
import os
import shutil

import pytest

from bitboard2048 import Board, Game, Rules
from bitboard2048.session.play import PlaySession, PlaySettings
from bitboard2048.session.store import Store
from tests.support import DATA, played


def sit(home, game=None, rules=None):
    """A new game, or without one, the saved game that has `rules`."""
    store = Store(home)
    resumed = None if game else store.resume(rules)
    return PlaySession(game or Game(seed=1), PlaySettings(store=store), resumed)


def advance(session, moves):
    for _ in range(moves):
        session.play(session.timeline.board.legal_moves()[0])
    return session.timeline.board


def saved(home, content):
    (home / "games").mkdir(parents=True)
    (home / "games" / "a.save").write_bytes(content)
    return home / "games" / "a.save"


def test_the_frozen_samples_open_whole(home):
    saved(home, (DATA / "v1.save").read_bytes())
    shutil.copy(DATA / "v1.profile", home / "profile.json")
    session, game = sit(home), played(Rules(6, 6), moves=300)
    assert (session.timeline.moves, session.assisted, session.settings.store.messages) == (
        299,
        True,
        [],
    )
    assert session.redo() and (session.timeline.board, session.timeline.score) == (
        game.board,
        game.score,
    )
    while session.undo():
        pass
    assert session.timeline.board == game.start
    assert (session.settings.store.best(Rules()), session.settings.store.profile.theme) == (
        1234,
        "light",
    )


def test_two_games_at_once_keep_their_own_files(home):
    first = sit(home, Game(seed=1))
    one = advance(first, 5)
    second = sit(home)  # the only save is in use
    two = advance(second, 3)
    first.close()
    second.close()
    resumed = [sit(home), sit(home)]
    assert {session.timeline.board for session in resumed} == {one, two}


def test_rules_pick_the_save_and_a_new_game_destroys_none(home):
    session = sit(home, Game(seed=1))
    board = advance(session, 5)
    session.start(Rules(5, 5), for_good=False)
    advance(session, 2)
    session.close()
    assert sit(home, rules=Rules(3, 3)).timeline.moves == 0
    assert sit(home, rules=Rules()).timeline.board == board


def test_the_game_left_open_is_the_one_resumed(home):
    session = sit(home, Game(seed=1))
    advance(session, 5)
    session.start(Rules(5, 5), for_good=False)
    session.close()
    os.utime(session.slot.path, (2e9, 2e9))  # file times are too coarse to order a test's steps
    session = sit(home)
    assert (session.timeline.rules, session.timeline.moves) == (Rules(5, 5), 0)
    [older] = (store := session.settings.store).entries()
    os.utime(older.path, (1, 1))
    session.resume(store, older)
    assert list(home.rglob("*.save")) == [older.path] and older.path.stat().st_mtime > 1


def test_a_save_removed_during_play_is_written_again_whole(home):
    session = sit(home, Game(seed=1))
    advance(session, 5)
    session.slot.path.unlink()
    board = advance(session, 2)
    session.close()
    assert sit(home).timeline.board == board


def test_a_half_written_line_loses_only_that_move(home):
    path = saved(home, (DATA / "v1.save").read_bytes() + b"left 1")
    session = sit(home)
    board = advance(session, 1)
    session.close()
    assert sit(home).timeline.board == board and path.exists()


@pytest.mark.parametrize("at", [0, 30, 200, 1500, -20])
def test_a_damaged_save_is_set_aside(home, at):
    content = bytearray((DATA / "v1.save").read_bytes())
    content[content.index(b"2", at)] = ord("4")
    saved(home, content)
    session = sit(home)
    assert session.timeline.moves == 0 and "set aside" in session.settings.store.messages[0]
    assert [path.read_bytes() for path in home.rglob("*.damaged")] == [content]


def test_files_from_a_newer_version_are_left_alone(home):
    path, profile = saved(home, b"bitboard2048 save 3\nanything"), home / "profile.json"
    profile.write_text('{"version": 2}')
    session = sit(home)
    advance(session, 30)
    session.close()
    assert ["newer version" in message for message in session.settings.store.messages] == [
        True,
        True,
    ]
    assert (path.read_bytes(), profile.read_text()) == (
        b"bitboard2048 save 3\nanything",
        '{"version": 2}',
    )


def test_a_full_disk_is_reported_and_the_moves_are_saved_once_there_is_room(home, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    session = sit(home, Game(seed=1))
    advance(session, 2)
    with monkeypatch.context() as patch:
        patch.setattr(type(home), "open", full)
        advance(session, 3)
    assert "No space left" in session.slot.failure
    board = advance(session, 1)
    session.close()
    assert not session.slot.failure and sit(home).timeline.board == board


def test_a_folder_that_cannot_be_made_stops_nothing(home):
    home.touch()
    session = sit(home)
    advance(session, 20)
    session.close()
    assert session.timeline.moves == 20 and session.slot.failure and session.settings.store.messages


@pytest.mark.parametrize("help_used", ["none", "undo", "position"])
def test_only_unassisted_games_set_the_best_score(home, help_used):
    board = Board.from_bits(0xAA) if help_used == "position" else None
    session = sit(home, Game(seed=1, board=board))
    advance(session, 30)
    if help_used == "undo":
        session.undo()
    session.close()
    assert session.timeline.score > 0 and Store(home).best(Rules(5, 5)) == 0
    assert Store(home).best(Rules()) == (session.timeline.score if help_used == "none" else 0)
