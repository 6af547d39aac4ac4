"""No record replaces that of another game."""

import shutil
from dataclasses import replace

import pytest

from bitboard2048.formats import Record
from bitboard2048.session.recorder import save_record
from tests.support import DATA, played, run

GAME = Record.from_game(played(moves=20))


@pytest.mark.parametrize(
    "old",
    [
        str(Record.from_game(played(seed=2, moves=5))),
        str(Record.from_game(played(moves=21))),
        str(replace(GAME, assisted=True)),
        str(GAME)[:-20],
        "bitboard2048 record 99\n",
    ],
    ids=["another game", "a longer one", "a helped one", "cut short", "a newer version"],
)
def test_a_record_that_would_be_lost_stays(tmp_path, old):
    (tmp_path / "game.txt").write_text(old)
    (tmp_path / "game-2.txt").write_text("taken")
    assert save_record(GAME, tmp_path / "game.txt") == tmp_path / "game-3.txt"
    assert Record.load(tmp_path / "game-3.txt") == GAME
    assert [(tmp_path / name).read_text() for name in ("game.txt", "game-2.txt")] == [old, "taken"]


@pytest.mark.parametrize("moves", [0, 7, 20])
def test_the_same_game_at_an_earlier_move_is_brought_up_to_date(tmp_path, moves):
    Record.from_game(played(moves=moves)).save(path := tmp_path / "game.txt")
    assert save_record(GAME, path) == path and Record.load(path) == GAME


@pytest.mark.parametrize(
    ("arguments", "lines"),
    [
        (["--seed", 2, "--record"], "left\nup\n"),
        (["follow", "2 2 / - -", "--agent", "greedy", "--record"], "left 1 1 2\n"),
        (["history", "--export", "old", "--out"], ""),
    ],
    ids=["play", "follow", "history"],
)
def test_each_command_takes_the_next_name_and_says_so(home, tmp_path, arguments, lines):
    (home / "history").mkdir(parents=True)
    shutil.copy(DATA / "v1.save", home / "history" / "old.save")
    GAME.save(tmp_path / "game.txt")
    done = run(*arguments, "game.txt", stdin=lines, cwd=tmp_path)
    assert done.returncode == 0 and "Wrote game-2.txt, since game.txt" in done.stderr
    assert Record.load(tmp_path / "game.txt") == GAME and Record.load(tmp_path / "game-2.txt").steps
