import json

import pytest

from bitboard2048.cli.app import _in_flags
from tests.solver.test_endgames import OPENING, REAL, R
from tests.support import run, run_here

L3 = "x x x 8 / x x x 4 / 4 2 - - / 2 - - -"


def test_solve_tells_the_cost_first_and_lists_what_it_made(tmp_path, monkeypatch):
    monkeypatch.setenv("BITBOARD2048_CACHE", str(tmp_path))
    assert "Nothing is solved yet" in run("solve", "--list").stdout
    done = run("solve", "--formation", R, "--goal", 16, "--big-spawn", 0.5, "--json")
    found = json.loads(done.stdout)
    assert done.stderr.startswith(
        f"The table for {R.replace('- - - o', 'o - - -')} to 16 has 3,110,507 boards"
    )
    assert (found["formation"], found["goal"], found["states"]) == (R, 16, 3_110_507)
    run("solve", "--size", 2, "--goal", 8)
    lines = run("solve", "--list").stdout.splitlines()
    assert str(tmp_path) in lines[0] and "--goal 16 --big-spawn 0.5" in lines[1]
    assert lines[3].endswith("--size 2x2 --goal 8") and lines[4].endswith(".safetensors")
    assert (
        json.loads(run("solve", "--list", "--json").stdout)["tables"][0]["bytes"] == found["bytes"]
    )


def test_analyze_gives_exact_chances(tmp_path):
    found = json.loads(run("analyze", OPENING, "--goal", 128, "--json").stdout)
    assert found["unit"] == "chance" and found["board"][1] == ["x"] * 4
    assert found["values"]["down"] is None and found["values"]["up"] == pytest.approx(
        0.79515, abs=2e-5
    )
    shown = run("analyze", str(REAL), "--formation", R).stdout  # the goal is its 128
    assert "right       78.2384%  <- best" in shown and "down     not allowed" in shown
    (tmp_path / "boards").write_text(f"{OPENING}\n{json.dumps(found)}\nxxxxxxxx11120011")
    lines = run("analyze", "--each", tmp_path / "boards").stdout.splitlines()
    assert len(lines) == 3 and len(set(lines)) == 1 and "79.5230%" in lines[0]
    assert "is lost" in run("analyze", "x x x x / x x x x / x x x x / - - - -").stdout


def test_a_code_with_several_f_stays_32768s_and_shows_how_to_lock_them():
    done = run("analyze", "100000001fff2fff", "--agent", "greedy", "--json")
    assert json.loads(done.stdout)["board"][3] == [4, 32768, 32768, 32768]
    assert 'analyze "2 - - - / - - - - / 2 x x x / 4 x x x"' in done.stderr
    assert "locked" not in run("analyze", "1000000012ff2345", "--agent", "greedy").stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["analyze", L3, "--goal", 500], "--goal must be a tile from 4 to 16384"),
        (["solve", "--formation", "44", "--formation", "L1"], "--formation"),
        (["--board", L3], "is a locked tile"),
    ],
)
def test_a_bad_option_is_refused_by_its_flag(arguments, words):
    done = run(*arguments)
    assert done.returncode == 2 and words in done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (
            ["analyze", L3, "--formation", "L3", "--goal", 512],
            "bitboard2048 solve --formation L3 --goal 512",
        ),
        (["analyze", L3, "--agent", "exact,formation=442"], "does not fit 442"),
        (["analyze", L3, "--agent", "expert"], "only the agent exact takes locked tiles"),
        (["solve", "--formation", "x---/----/----/----", "--goal", "2k"], "PB of disk"),
        (["solve", "--formation", "4442"], "the agent deep needs no table"),
        (["solve", "--formation", "L3", "--size", 3], "is for 4x4"),
        (["analyze", "x - - - / - - - - / - - - - / - - 2 2"], "cannot fit"),
        (["analyze", "x x x x / x x x x / 2 4 8 128 / - - - 2"], "the endgame is won"),
        (["analyze", "0x21", "--agent", "exact"], "given its --formation"),
        (["practice", "--formation", "L3f"], "the table for L3f to 512"),
        (["practice", "--formation", "free10"], "agent deep"),
        (["practice", "--results", "--formation", "44"], "alone"),
    ],
)
def test_what_cannot_be_done_is_refused_at_once(arguments, words):
    error = run_here(*arguments).exception
    assert isinstance(error, ValueError) and words in _in_flags(error, arguments[0])


def test_follow_goes_on_when_the_board_leaves_the_formation():
    agent, board = "exact,goal=128,formation=44", str(REAL).replace("\n", " / ")
    done = run("follow", "--agent", agent, board, stdin="left 3 3 2\ndown 0 0 2\nundo")
    first, second, none, again = done.stdout.split()
    assert (none, again, done.returncode) == ("none", second, 0) and "does not fit" in done.stderr
    assert first in ("left", "right", "up")
