import json
import os
import shutil

import psutil
import pytest

from bitboard2048 import Game, Rules
from bitboard2048.formats import Record, save
from bitboard2048.session.history import statistics
from bitboard2048.session.play import PlaySession, PlaySettings
from bitboard2048.session.store import Store
from tests.support import DATA, played, run

TINY = Rules(2, 2)


def play_games(home, count):
    """Finish some games, and leave the next open after one move. Returns the finished ones."""
    session, finished = PlaySession(Game(TINY, 1), PlaySettings(store=Store(home))), []
    for number in range(count):
        while legal := session.timeline.board.legal_moves():
            session.play(legal[0])
        finished.append(session.timeline)
        os.utime(session.slot.path, (number, number))  # file times are too coarse to order these
        session.start(TINY)
    session.play(session.timeline.board.legal_moves()[0])
    session.close()
    return finished


def test_finished_games_are_listed_with_statistics_and_never_resumed(home):
    games = play_games(home, 6)
    latest, *entries = Store(home).entries()
    assert (latest.moves, latest.over) == (1, False)
    assert [entry[3:8] for entry in entries] == [
        (TINY, game.score, game.board.max_tile, game.moves, True) for game in reversed(games)
    ]
    scores, [found] = [game.score for game in games], statistics([latest, *entries])
    assert (found.games, found.best, found.mean) == (6, max(scores), round(sum(scores) / 6))
    assert found.trend == pytest.approx(sum(scores[3:]) / sum(scores[:3]) - 1)
    assert found.tile_rates[16] == sum(game.board.max_tile >= 16 for game in games) / 6
    store = Store(home)
    slot = store.resume(TINY)
    assert slot.path == latest.path and store.resume(TINY) is None
    with pytest.raises(ValueError, match="another window"):
        store.delete(latest)


def test_a_listing_reads_only_what_changed_and_holds_nothing_open(home, monkeypatch):
    play_games(home, 3)
    before, read, parse = psutil.Process().open_files(), [], save.parse_save
    monkeypatch.setattr(save, "parse_save", lambda content: read.append(1) or parse(content))
    entries = Store(home).entries()
    assert not read and psutil.Process().open_files() == before
    shutil.copy(DATA / "v1.save", entries[1].path)
    assert [Store(home).entries()[0].moves for _ in range(2)] == [299, 299] and len(read) == 1
    (home / "history.sqlite").write_bytes(b"damaged" * 999)
    assert [len(Store(home).entries()) for _ in range(2)] == [4, 4] and len(read) == 5


def test_a_released_save_is_listed_exported_and_replayed_by_its_id(home, tmp_path):
    (home / "games").mkdir(parents=True)
    shutil.copy(DATA / "v1.save", home / "games" / "20261201-101010-0a1b2c3d.save")
    shutil.copy(DATA / "v1.profile", home / "profile.json")
    game, [listed] = (
        played(Rules(6, 6), moves=299),
        json.loads(run("history", "--json").stdout)["games"],
    )
    expected = {"id": "0a1b2c3d", "score": game.score, "moves": 299, "over": False, "mine": True}
    assert listed.items() >= (expected | {"max_tile": game.board.max_tile}).items()
    assert "0a1b2c3d" in run("history").stdout and Store(home).best(Rules()) == 1234
    assert run("history", "--export", "0a1b2c3d", "--out", tmp_path / "out").returncode == 0
    assert Record.load(tmp_path / "out") == Record.from_game(game, assisted=True)
    assert "Verified: 299 moves" in run("replay", "0a1b2c3d", "--verify").stdout
    assert run("history", "--export", "nothing").returncode == 2
    assert run("history", "--export", "0a1b2c3d", "--out", home / "profile.json").returncode == 2


def test_playing_on_from_a_record_keeps_its_given_tiles_and_is_assisted(home):
    game = Game(seed=1)
    game.play(0, (0, 3, 4)), game.play(2, (3, 3, 4)), game.play(1)
    session = PlaySession(Game(), PlaySettings(store=Store(home)))
    session.play_on_from(Record.from_game(game), 2)
    game.undo()
    assert session.assisted and session.undo() and session.redo()
    assert session.timeline.board == game.board and session.play(1) and game.play(1)
    session.close()
    assert Store(home).resume(None).game.timeline.board == game.board
