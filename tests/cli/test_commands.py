import json
import re
import signal

import pytest

from bitboard2048 import Board
from bitboard2048.formats import Record
from tests.support import COMMAND, DATA, DEAD, played, posix_only, run, start

CHATTY = """
print("loading")
class Agent:
    def __call__(self, board):
        print("thinking")
        return board.legal_moves()[-1]
    def values(self, board):
        return [1, float("nan"), 3, 4]
"""


def test_analyze_reads_text_files_and_standard_input():
    state = DATA / "web-game-state.json"
    sources = [(state, ""), ("-", state.read_text()), ("0x2679015400320001", "")]
    first, *rest = (
        json.loads(run("analyze", at, "--json", stdin=text).stdout) for at, text in sources
    )
    assert rest == [first] * 2 and first["board"][3] == [512, 128, 64, 4]
    assert [name for name, value in first["values"].items() if value is None] == ["left", "down"]
    assert first["best"] == max(("right", "up"), key=first["values"].get)


def test_analyze_shows_the_board_and_says_when_it_is_dead():
    out = run("analyze", "- - 3 / 9 27 3", "--base", 3, "--agent", "greedy").stdout
    assert out.startswith(" -  -  3\n 9 27  3\n") and "blocked" in out and "Best move: up" in out
    assert "no move is legal" in run("analyze", DEAD).stdout
    assert json.loads(run("analyze", DEAD, "--json").stdout)["best"] is None


def test_what_an_agent_prints_stays_out_of_the_json(tmp_path):
    (tmp_path / "chatty.py").write_text(CHATTY)
    name = f"{tmp_path / 'chatty.py'}:Agent"
    analysis = json.loads(run("analyze", "2 2 / 4 8", "--agent", name, "--json").stdout)
    assert (analysis["best"], list(analysis["values"].values())) == ("right", [1, None, None, None])
    runs = [
        run("evaluate", name, "--games", 4, "--seed", 1, "--workers", n, "--json") for n in (1, 2)
    ]
    assert json.loads(runs[0].stdout)["scores"] == json.loads(runs[1].stdout)["scores"]


def test_evaluate_reports_draws_and_records(tmp_path):
    common = ["evaluate", "greedy", "--games", 30, "--seed", 1, "--size", "3x4", "--base", 3]
    result = json.loads(run(*common, "--json").stdout)
    assert result["games"] == len(result["seeds"]) == 30 and result["tile_rates"]["3"] == 1
    files = ["--plot", "p.png", "--record-best", "best", "--record-worst", "worst"]
    done = run(*common, *files, cwd=tmp_path)
    assert "30/30" in done.stderr and "--size 3x4 --start random --base 3" in done.stdout
    assert all(words in done.stdout for words in ("mean score", "median", "95%", "moves a second"))
    scores = [Record.load(tmp_path / name).replay().score for name in ("best", "worst")]
    assert scores == [max(result["scores"]), min(result["scores"])]
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_compare_says_whether_the_difference_is_real():
    assert (
        "real: expectimax,depth=1 is better"
        in run("compare", "random", "expectimax", "--depth", 1, "--games", 6, "--seed", 1).stdout
    )
    assert "not significant" in run("compare", "greedy", "greedy", "--games", 5).stdout


@posix_only
@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_reports_the_finished_games(workers):
    with start(
        [*COMMAND, "evaluate", "greedy", "--games", 10**6, "--workers", workers, "--json"]
    ) as process:
        assert "games" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        out, errors = process.communicate(timeout=60)
    result = json.loads(out)
    assert process.returncode == 130 and "Traceback" not in errors
    assert result["partial"] and 0 < result["games"] == len(result["scores"])


@pytest.mark.slow
def test_train_then_play_with_the_weights(tmp_path):
    common = ["train", "--network", "small", "--episodes", 400, "--out", "w", "--seed", 1]
    assert "mean" in run(*common, "--plot", "curve.svg", cwd=tmp_path).stderr
    assert "<svg" in (tmp_path / "curve.svg").read_text()
    assert run(*common, cwd=tmp_path).returncode == 2
    assert "800 games in all" in run(*common, "--resume", cwd=tmp_path).stdout
    done = run(
        "evaluate", "ntuple", "--weights", "w", "--games", 8, "--workers", 2, "--json", cwd=tmp_path
    )
    assert json.loads(done.stdout)["mean_score"] > 2000
    assert "Hint:" in run("--agent", "ntuple,weights=w,depth=2", stdin="hint", cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["evaluate", "ntuple"], "needs --weights"),
        (["evaluate", "greedy", "--max-moves", 0], "--max-moves must be at least 1"),
        (["evaluate", "greedy", "--depth", 2], "--depth does not apply to greedy"),
        (["analyze", "3 9 / 27 -"], "try --base 3"),
        (["analyze", "2 2", "--big-spawn", 2], "--big-spawn must be from 0 to 1"),
        (["train", "--episodes", 1, "--out", DATA / "v1.weights"], "use --resume"),
    ],
)
def test_errors_name_flags(arguments, words):
    done = run(*arguments)
    assert done.returncode == 2 and words in done.stderr


def test_replay_prints_and_verifies(tmp_path):
    lines = run("replay", DATA / "v1.record").stdout.splitlines()
    assert len(lines) == 4 * 51 and Board.parse("\n".join(lines[-4:])) == played().board
    assert "Verified: 50 moves" in run("replay", DATA / "v1.record", "--verify").stdout
    lines = (DATA / "v1.record").read_text().splitlines()
    lines[14] = lines[14][:-1] + "8"
    (tmp_path / "bad").write_text("\n".join(lines))
    done = run("replay", tmp_path / "bad", "--verify")
    assert done.returncode == 2 and "move 7 " in done.stderr


@pytest.mark.slow
def test_bench_has_the_same_signature_everywhere():
    result = json.loads(run("bench", "--json").stdout)
    assert result["signature"] == "8b782386fadc7667" and result["vector_bits"] in (128, 256, 512)
    assert len(result["moves_per_second"]) >= 7


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["analyze", "2 4 / 3 8"], 2, "row 2, cell 1"),
        (["evaluate", "random", "--games", 0], 2, "games"),
        (["evaluate", "greedy", "--depth", 2], 2, "--depth does not apply"),
        (["evaluate", "greedy", "--plot", "p.txt"], 2, ".png"),
        (["evaluate", "ntuple", "--weights", DATA / "v1.record"], 2, "not a safetensors"),
        (["evaluate", "builtins:hash", "--seed", 1], 1, "board: "),
        (["replay", "missing"], 2, "cannot read"),
        (["dance"], 2, "dance"),
    ],
)
def test_failures_have_a_status_and_a_cause(arguments, status, words):
    done = run(*arguments)
    assert (done.returncode, done.stdout) == (status, "") and words in done.stderr


def test_help_lists_every_command():
    out = run("--help").stdout
    assert all(
        name in out
        for name in ("play", "analyze", "evaluate", "compare", "train", "replay", "bench")
    )


def test_analyze_shows_chances_and_takes_unquoted_values():
    values = ["2", "-", "-", "-", "4", "8", "-", "-", "16", "32", "2", "0", "512", "128", "64", "4"]
    found = json.loads(run("analyze", *values, "--json").stdout)
    assert (found["agent"], found["unit"], found["board"][3]) == (
        "expert",
        "survival",
        [512, 128, 64, 4],
    )
    assert found["depth"] >= 1 and found["nodes"] >= 2
    shown = run("analyze", "--depth", 3, *values).stdout
    assert re.search(r"chance +costs\n\w+ +over 99% +<- best", shown) and "risk" not in shown
    assert run("--board", *values, "--seed", 1).stdout.endswith("512 128 64 4\n")


def test_weights_alone_choose_their_agent_and_search_as_released(weights):
    position = "0x2679015400320001"
    found = json.loads(run("analyze", position, "--weights", weights, "--json").stdout)
    named = run("analyze", position, "--weights", weights, "--json", "--agent", "expectimax")
    assert (
        found["agent"].startswith("ntuple")
        and found["values"] == json.loads(named.stdout)["values"]
    )
    done = run("analyze", position, "--weights", DATA / "v1.survival", "--json")
    assert json.loads(done.stdout)["agent"].startswith("expert,weights=")


def test_analyze_each():
    table = DATA / "positions" / "one-board-a-line.csv"
    refusal = run("analyze", table)
    assert (
        refusal.returncode == 2 and "--each" in refusal.stderr and "--size 3x16" in refusal.stderr
    )
    found = json.loads(run("analyze", "--each", table, "--depth", 2, "--json").stdout)["positions"]
    last = run("analyze", table.read_text().split()[-1], "--depth", 2, "--json")
    assert len(found) == 3 and found[-1] | {"partial": False} == json.loads(last.stdout)
    assert "--exponents" in run("analyze", DATA / "positions" / "exponents.txt").stderr
