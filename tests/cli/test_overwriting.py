"""Which files an output may replace."""

import io
import shutil
from contextlib import suppress
from pathlib import Path
from typing import get_type_hints

import pytest

from bitboard2048.cli import charts, guard
from bitboard2048.cli.app import build_app
from bitboard2048.formats import Record
from bitboard2048.training import Lap
from tests.support import DATA, played, run


@pytest.mark.parametrize(
    "arguments",
    [
        ["evaluate", "in.py:play", "--record-best", "in.py"],
        ["evaluate", "expectimax,evaluate=in.py:play", "--dataset", "./in.py"],
        ["evaluate", "ntuple,weights=in.py", "--record-worst", "in.py"],
        ["evaluate", "greedy", "--board", "in.py", "--record-best", "in.py"],
        ["evaluate", "exec:python in.py", "--record-best", "in.py"],
        ["evaluate", "greedy", "--spawner", "in.py:tile", "--out", "in.py", "--overwrite"],
        ["evaluate", "greedy", "--extend", "in.py", "--dataset", "in.py", "--overwrite"],
        ["review", "in.py", "--html", "in.py", "--overwrite"],
        ["compare", "in.py", "greedy", "--record-best", "in.py"],
        ["--board", "in.py", "--record", "in.py"],
    ],
)
def test_no_output_replaces_an_input(arguments, tmp_path):
    (tmp_path / "in.py").write_text("2 2")
    done = run(*arguments, cwd=tmp_path)
    assert done.returncode == 2 and "this run reads that file" in done.stderr
    assert (tmp_path / "in.py").read_text() == "2 2"


@pytest.mark.parametrize("source", ["", "WEIGHT = 3"])
def test_no_output_replaces_a_module_that_an_agent_may_import(source, tmp_path):
    (tmp_path / "helper.py").write_text(source)
    with pytest.raises(ValueError, match="is a Python module"):
        guard.check_outputs([(tmp_path / "helper.py", guard.RESULT)], overwrite=True)


def test_later_games_skip_an_earlier_sittings_records(tmp_path):
    (tmp_path / "g-2.txt").write_text("earlier")
    run("--record", "g.txt", stdin="0\n1\nrestart\n" * 3, cwd=tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "g-2.txt",
        "g-3.txt",
        "g-4.txt",
        "g.txt",
    ]
    assert (tmp_path / "g-2.txt").read_text() == "earlier"


@pytest.mark.parametrize(
    "arguments",
    [
        ["--record", "keep.png"],
        ["follow", "--record", "keep.png"],
        ["review", DATA / "v1.record", "--plot", "keep.png"],
        *(["evaluate", "random", flag, "keep.png"] for flag in ("--plot", "--dataset")),
        ["compare", "random", "greedy", "--record-worst", "keep.png"],
        ["train", "--network", "small", "--episodes", 1, "--out", "w", "--plot", "keep.png"],
        ["train", "--resume", "--episodes", 1, "--out", "w", "--pruned", "keep.png"],
    ],
)
def test_no_output_replaces_a_file_of_another_kind(arguments, tmp_path):
    (tmp_path / "keep.png").write_bytes(kept := (DATA / "v1.survival").read_bytes())
    (tmp_path / "w").write_bytes((DATA / "v2.survival").read_bytes())
    done = run(*arguments, cwd=tmp_path)
    assert done.returncode == 2 and "keep.png exists" in done.stderr
    assert (tmp_path / "keep.png").read_bytes() == kept


@pytest.mark.parametrize(
    "sample", ["v1.record", "v1.save", "made-up-3x3.vrs", "android-shared-game.json"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("file_type", ["DATASET", "CHART", "PAGE", "RESULT", "NETWORK", "ANY_FILE"])
def test_not_even_overwrite_replaces_a_game(sample, encoding, file_type, tmp_path):
    text = (DATA / sample).read_bytes().decode("utf-8", errors="replace")
    (path := tmp_path / "game.png").write_text(text, encoding)
    with pytest.raises(ValueError, match="holds a game"):
        guard.check_outputs([(path, getattr(guard, file_type))], overwrite=True)


OUTPUTS = {
    "play": ["--record"],
    "follow": ["--record"],
    "evaluate random --games 1": [
        "--record-best",
        "--record-worst",
        "--plot",
        "--dataset",
        "--out",
    ],
    "compare random greedy --games 2": ["--record-best", "--record-worst", "--plot"],
    "review game.txt --agent greedy": ["--plot", "--html"],
    "history": ["--plot"],
    "history --export ID": ["--out"],
    "train --episodes 1 --network 01": ["--out"],
    "train --episodes 1 --network survival --out w": ["--plot", "--pruned"],
}


def test_every_option_that_takes_a_path_is_a_known_input_or_output():
    known = {(command.split()[0], flag) for command, flags in OUTPUTS.items() for flag in flags}
    paths = {
        (command.name, "--" + name.replace("_", "-"))
        for command in build_app().registered_commands
        for name, annotation in get_type_hints(command.callback).items()
        if annotation in (Path, Path | None) and name not in ("weights", "extend", "positions")
    }
    assert paths == known


@pytest.mark.parametrize(
    ("command", "flag"), [(command, flag) for command in OUTPUTS for flag in OUTPUTS[command]]
)
def test_no_output_of_any_command_replaces_a_record(command, flag, tmp_path, home, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"2 2 / - -\nleft\nup\n1 1 2\n")))
    shutil.copytree(DATA / "coached-v1", home)
    Record.from_game(played(seed=7, moves=5)).save("game.txt")
    Record.from_game(played(seed=8, moves=5)).save("mine.png")
    mine = Path("mine.png").read_bytes()
    arguments = [*command.replace("ID", "897579cd").split(), flag, "mine.png", "--overwrite"]
    if flag.startswith("--record") or "--export" in command:
        with suppress(SystemExit):
            build_app()(arguments, standalone_mode=False)
        assert Record.load("mine-2.png")
    else:
        with pytest.raises(ValueError, match="holds a game"):
            build_app()(arguments, standalone_mode=False)
    assert Path("mine.png").read_bytes() == mine


def test_an_output_replaces_its_own_kind_or_what_it_is_told_to(tmp_path):
    (tmp_path / "best").write_text("mine")
    files = ["--record-best", "best", "--dataset", "moves.npz", "--plot", "scores.png"]
    for told in (["--overwrite"], []):
        assert run("evaluate", "greedy", "--games", 2, *files, *told, cwd=tmp_path).returncode == 0
    assert Record.load(tmp_path / "best").score > 0


@pytest.mark.parametrize("suffix", ["png", "svg", "pdf"])
def test_a_chart_is_known_in_each_of_its_forms(suffix, tmp_path):
    charts.draw_learning([Lap(1, 2.0, {4: 1.0})], path := tmp_path / f"chart.{suffix}")
    guard.check_outputs([(path, guard.CHART)], overwrite=False)
    guard.check_outputs([(path, guard.RECORD)], overwrite=True)
    with pytest.raises(ValueError, match="is not a record"):
        guard.check_outputs([(path, guard.RECORD)], overwrite=False)
