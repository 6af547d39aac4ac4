"""`review` of many files prints each as it is done, and holds one at a time."""

import contextvars
import gc
import json
import weakref

import pytest
import typer

from bitboard2048 import Rules
from bitboard2048.cli.judging import Reviewer
from bitboard2048.cli.review import review
from bitboard2048.formats import Record
from bitboard2048.session.store import Store
from tests.support import played


@pytest.fixture
def names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in range(4):
        Record.from_game(played(Rules(2, 3), seed, 999)).save(f"{seed}.txt")
    return [f"{seed}.txt" for seed in range(4)]


def status_of(names, **options):
    with pytest.raises(typer.Exit) as stop:
        contextvars.copy_context().run(review, names, **options)
    return stop.value.exit_code


@pytest.mark.parametrize("as_json", [False, True])
def test_each_game_is_printed_and_freed_before_the_next(names, monkeypatch, capsys, as_json):
    earlier, printed, real_review, listings = [], [], Reviewer.review, []

    def watched(self, record):
        printed.append(capsys.readouterr().out)
        assert all(name in "".join(printed) for name in names[: len(earlier)])
        assert not any(game() for game in earlier)
        game = real_review(self, record)
        earlier.append(weakref.ref(game.review))
        return game

    monkeypatch.setattr(Reviewer, "review", watched)
    monkeypatch.setattr(Store, "entries", lambda self: listings.append(self) or [])
    gc.disable()  # the command seldom collects, so a game must be freed without that
    try:
        assert status_of(names, as_json=as_json) == 0
    finally:
        gc.enable()
    assert (len(earlier), len(listings)) == (4, 1)


def test_a_file_that_cannot_be_read_loses_no_other(names, capsys):
    assert status_of([names[0], "missing.txt", names[1]], as_json=True) == 2
    output = capsys.readouterr()
    result = json.loads(output.out)
    assert [game["game"] for game in result["games"]] == names[:2] and "missing.txt" in output.err
    assert (result["unread"], result["partial"]) == (["missing.txt"], False)


@pytest.mark.parametrize("failure", [KeyboardInterrupt, MemoryError])
def test_the_json_is_whole_however_the_run_ends(names, monkeypatch, capsys, failure):
    real_read = Reviewer.read

    def read(self, name):
        if name == names[2]:
            raise failure
        return real_read(self, name)

    monkeypatch.setattr(Reviewer, "read", read)
    with pytest.raises(failure):
        status_of(names, as_json=True)
    result = json.loads(capsys.readouterr().out)
    assert [game["game"] for game in result["games"]] == names[:2] and result["partial"]
