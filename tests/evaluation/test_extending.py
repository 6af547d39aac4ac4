"""Saving a result, and adding games to it only with the agent that played it."""

import json
import os
import random
import subprocess
import sys

import numpy as np
import pytest

import bitboard2048
from bitboard2048.evaluation import evaluate, load_evaluation
from tests.support import COMMAND, DATA, run

# It never repeats a game, so that only its files can show a change.
ERRATIC = """
import random
from helpers import order
def play(board, weights=None):
    return random.SystemRandom().choice(board.legal_moves())
def tile(after):
    return (*divmod(after.exponents.index(0), 4), 2)
"""
PROGRAM = """
import random, sys
import helpers.order
for line in sys.stdin:
    if line.startswith("board"):
        print(random.randrange(4), flush=True)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with an agent, its package of helpers, its weights and a program."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "helpers").mkdir()
    files = {"agent.py": ERRATIC, "program.py": PROGRAM, "w.bin": "1", "unrelated.py": ""}
    files |= {"helpers/order.py": "from . import deep", "helpers/deep.py": ""}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    yield tmp_path
    for name in [name for name in sys.modules if name.split(".")[0] in ("helpers", "agent")]:
        del sys.modules[name]


def saved(result, path="r.json"):
    result.save(path)
    return load_evaluation(path)


@pytest.mark.parametrize(
    ("agent", "options", "file"),
    [
        ("agent.py:play", {}, "agent.py"),
        ("agent.py:play", {}, "helpers/deep.py"),
        ("agent:play", {}, "helpers/order.py"),
        ("agent.py:play,weights=w.bin", {}, "w.bin"),
        ("greedy", {"spawner": "agent.py:tile"}, "agent.py"),
        (f"exec:{sys.executable} program.py --net=w.bin", {"on_illegal": "lose"}, "w.bin"),
        (f"exec:{sys.executable} program.py", {"on_illegal": "lose"}, "helpers/order.py"),
    ],
)
@pytest.mark.slow
def test_a_changed_file_is_refused_and_named(agent, options, file, folder):
    first = saved(evaluate(agent, games=20, seed=1, **options))
    (folder / "unrelated.py").write_text("# changed")
    longer = saved(evaluate(agent, games=1, extend=first, **options))
    assert longer.games == 21 and not longer.partial
    with (folder / file).open("a") as text:
        text.write("\n# changed")
    with pytest.raises(ValueError, match=f"{file} changed after its games"):
        evaluate(agent, games=1, extend=longer, **options)


class Weighted:
    def __init__(self, weights):
        self.weights = weights

    def __call__(self, board):
        return max(board.legal_moves(), key=self.weights.__getitem__)


class Sampling:
    def play_batch(self, boards, legal):
        return (legal * (1 + np.random.random(legal.shape))).argmax(axis=1)


def erratic(board):
    return random.SystemRandom().choice(board.legal_moves())


def test_a_change_in_no_known_file_shows_in_the_games(folder):
    first = saved(evaluate(Weighted([3, 1, 0, 2]), games=3, seed=1))
    longer = evaluate(Weighted([3, 1, 0, 2]), games=2, extend=first)
    assert longer.scores.tolist() == evaluate(Weighted([3, 1, 0, 2]), None, 5, 1).scores.tolist()
    assert longer.game(0).score == first.scores[0]
    with pytest.raises(ValueError, match="first games differently"):
        evaluate(Weighted([3, 0, 1, 2]), games=2, extend=first)


@pytest.mark.parametrize("size", [1, 2, 1024])
def test_a_policy_whose_moves_depend_on_its_batch_is_not_taken_for_changed(size):
    first = evaluate(Sampling(), games=40, seed=1, batch_size=size)
    assert evaluate(Sampling(), games=5, batch_size=size, extend=first).games == 45


@pytest.mark.parametrize("version", ["1.0", "1.1", "1.2", "1.3"])
def test_a_result_of_any_release_grows_if_its_agent_still_plays_the_same(version, folder):
    old = load_evaluation(DATA / f"v{version}.result")
    longer = saved(evaluate("greedy", games=3, extend=old))
    expected = evaluate("greedy", games=15, seed=1)
    assert longer.scores.tolist() == expected.scores.tolist()
    assert longer.tile_rates == expected.tile_rates
    (folder / "r.json").write_text(json.dumps(old.to_dict() | {"agent": "random"}))
    with pytest.raises(ValueError, match="first games differently"):
        evaluate("random", games=3, extend=load_evaluation("r.json"))


def test_an_agent_that_never_repeats_needs_a_fingerprint_of_this_version(folder, monkeypatch):
    result = evaluate(erratic, games=3, seed=1)
    assert evaluate(erratic, games=1, extend=result).games == 4
    (folder / "r.json").write_text(json.dumps(result.to_dict() | {"fingerprint": None}))
    with pytest.raises(ValueError, match="no record of what it was"):
        evaluate(erratic, games=1, extend=load_evaluation("r.json"))
    nameless = evaluate(lambda board: erratic(board), games=3, seed=1)  # it has no hash
    with pytest.raises(ValueError, match="no record of what it was"):
        evaluate(lambda board: erratic(board), games=1, extend=nameless)
    # A built-in agent with a time limit is stood in for, so that no clock decides this test.
    monkeypatch.setattr("bitboard2048.agents.MonteCarloAgent.__call__", staticmethod(erratic))
    result = evaluate("montecarlo", games=3, seed=1)
    monkeypatch.setattr(bitboard2048, "__version__", "99.0")
    with pytest.raises(ValueError, match="those are from version"):
        evaluate("montecarlo", games=1, extend=result)


def test_a_result_with_gaps_goes_on_after_its_last_game_and_stays_partial(folder):
    whole = evaluate("greedy", games=9, seed=1).to_dict()
    columns = ("seeds", "scores", "moves", "max_tiles", "illegal", "errors")
    cut = {name: whole[name][1:7:2] for name in columns} | {"games": 3, "partial": True}
    (folder / "r.json").write_text(json.dumps(whole | cut))
    longer = evaluate("greedy", games=2, extend=load_evaluation("r.json"))
    assert longer.partial and longer.scores.tolist() == [
        whole["scores"][i] for i in (1, 3, 5, 6, 7)
    ]


def test_out_may_be_the_extended_file_and_replaces_no_other_result(folder):
    command = ["evaluate", "greedy", "--games", 3, "--out", "r.json"]
    printed = run(*command, "--seed", 1, "--json").stdout
    assert (folder / "r.json").read_text() == printed
    done = run(*command)
    assert done.returncode == 2 and "--overwrite" in done.stderr
    assert run(*command, "--extend", "./r.json").returncode == 0
    expected = evaluate("greedy", games=6, seed=1).scores.tolist()
    assert load_evaluation("r.json").scores.tolist() == expected
    before = (folder / "r.json").read_bytes()
    with (folder / "r.json").open("ab") as appended:  # as the shell's >> would
        arguments = ["evaluate", "greedy", "--extend", "r.json", "--json"]
        done = subprocess.run([*COMMAND, *arguments], stdout=appended, stderr=subprocess.PIPE)
    assert done.returncode == 2 and b"--extend FILE --out FILE" in done.stderr
    assert (folder / "r.json").read_bytes() == before


def test_a_failed_save_leaves_the_old_result(folder, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    saved(evaluate("greedy", games=2))
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        evaluate("greedy", games=5).save("r.json")
    assert load_evaluation("r.json").games == 2


def test_a_result_with_start_boards_is_not_taken_for_a_game(folder):
    (folder / "starts.txt").write_text("0x121\n0x1211\n0x2211\n")
    command = ["evaluate", "greedy", "--boards", "starts.txt", "--out", "r.json"]
    for options, games in (([], 3), (["--extend", "r.json"], 6), (["--overwrite"], 3)):
        assert run(*command, *options).returncode == 0
        assert load_evaluation("r.json").games == games
