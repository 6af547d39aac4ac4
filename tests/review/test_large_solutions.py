"""A review writes no large solution unless the user agrees."""

import io
import json
import re
import sys

import pytest

from bitboard2048 import Rules
from bitboard2048.agents.names import AgentSpec
from bitboard2048.cli.judging import Reviewer
from bitboard2048.formats import Record
from bitboard2048.review import review
from tests.support import played, run

GAME = Record.from_game(played(Rules(2, 3), moves=999))


class Terminal(io.TextIOWrapper):
    def __init__(self, typed=""):
        super().__init__(io.BytesIO(typed.encode()), encoding="utf-8")

    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def solutions_kept(tmp_path, monkeypatch):
    """Start from an empty cache, with every solution counting as large in this process."""
    monkeypatch.setenv("BITBOARD2048_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("bitboard2048.review.solutions._MAX_UNASKED_BYTES", 0)
    return lambda: len(list(tmp_path.glob("cache/*score*.safetensors")))


def at_terminal(monkeypatch, typed, agent=None):
    """Review the game twice. Returns the judge, and all that was said."""
    monkeypatch.setattr(sys, "stdin", Terminal(typed))
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    reviewer = Reviewer(agent)
    [judge] = {reviewer.review(GAME).review.judge for _ in range(2)}
    screen.seek(0)
    return judge, screen.read()


@pytest.mark.parametrize(
    ("typed", "judge"), [("y\n", "exact"), ("n\n", "expert"), ("\n", "expert"), ("", "expert")]
)
@pytest.mark.slow
def test_a_terminal_is_told_the_size_and_asked_once(monkeypatch, solutions_kept, typed, judge):
    chosen, said = at_terminal(monkeypatch, typed)
    assert chosen == judge and solutions_kept() == (judge == "exact")
    assert said.count("[y/N]") == 1 and said.index("kB of disk") < said.index("[y/N]")


def test_a_short_disk_gets_another_judge_and_no_question(monkeypatch, solutions_kept):
    usage = type("Usage", (), {"free": 1000})
    monkeypatch.setattr("shutil.disk_usage", lambda folder: usage)
    judge, said = at_terminal(monkeypatch, "y\n")
    assert (judge, solutions_kept()) == ("expert", 0) and "is free" in said and "[y/N]" not in said


def test_naming_the_judge_is_agreement(monkeypatch):
    judge, said = at_terminal(monkeypatch, "", AgentSpec.parse("exact"))
    assert judge == "exact" and "kB of disk" in said and "[y/N]" not in said


def test_the_library_uses_a_large_solution_only_once_it_is_there(solutions_kept):
    with pytest.warns(UserWarning, match='of disk.*agent="exact"'):
        assert review(GAME).judge == "expert"
    with pytest.raises(ValueError, match="agent=exact"):
        review(GAME, goal=16)
    assert not solutions_kept()
    assert review(GAME, "exact").judge == review(GAME).judge == "exact"


def test_3x3_in_a_pipe_writes_no_solution(tmp_path):
    Record.from_game(played(Rules(3, 3), moves=999)).save(tmp_path / "game")
    reviewed = run("review", tmp_path / "game", "--json")
    assert json.loads(reviewed.stdout)["judge"] == "expert"
    for done in (reviewed, run("practice", "--mistakes", stdin="y\n")):
        assert done.returncode == 0 and re.search(r"about \d{3} MB of disk", done.stderr)
        assert "--agent exact" in done.stderr and not list(tmp_path.glob("cache/*.safetensors"))


def test_a_named_judge_of_a_4x4_endgame_hears_nothing_of_solving_the_grid(capsys):
    Reviewer(AgentSpec.parse("exact")).offer_solution(Rules())
    assert not capsys.readouterr().err
