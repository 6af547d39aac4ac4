import io
import re
import signal
import subprocess
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bitboard2048 import Board, Game, Move, Rules, game_seed
from bitboard2048.cli.app import build_app
from bitboard2048.cli.plain import PlainGame
from bitboard2048.formats import Record
from bitboard2048.session.hints import Hinter, quick_hint
from bitboard2048.session.play import PlaySession, PlaySettings
from bitboard2048.session.recorder import Recorder
from tests.support import COMMAND, DEAD, posix_only, python, run, start


def test_a_whole_game_driven_line_by_line(home):
    game = Game(seed=11)
    with start([*COMMAND, "--seed", 11], stderr=subprocess.DEVNULL) as process:
        while True:
            assert "".join(process.stdout.readline() for _ in range(4)) == f"{game.board}\n"
            if game.over:
                break
            move = game.board.legal_moves()[0]
            game.play(move)
            print(int(move), file=process.stdin, flush=True)
        assert process.stdout.read() == "Game over\n"
    assert process.returncode == 0 and not home.exists()


def test_the_last_move_of_a_lost_game():
    position = "2 4 8 - / 64 128 32 16 / 4 8 2 4 / 1024 512 256 128"
    rest = "64 128 32 16\n4 8 2 4\n1024 512 256 128\n"
    done = run("play", "--board", position, "--big-spawn", 1, stdin="1\n")
    assert (done.returncode, done.stdout) == (0, f"2 4 8 -\n{rest}4 2 4 8\n{rest}Game over\n")


@pytest.mark.parametrize(
    ("arguments", "lines", "output"),
    [
        (["--board", "4 4 -"], "0\n1\n", "4 4 -|8 . .|Congratulations"),
        (["--board", "4 4"], "0\n", "4 4|8 2|Congratulations"),
        (["--board", "4 4", "--keep-playing"], "0\n", "4 4|8 2|Congratulations|Game over"),
        (
            ["--board", "4 4 -", "--keep-playing"],
            "0\nundo\n0\n",
            "4 4 -|8 . .|Congratulations|4 4 -|8 . .",
        ),
        (["--board", "2 4", "--again"], "", "2 4|Game over|2 2"),
        (["--board", "- 4"], "1\nrestart\nquit\n0\n", "- 4|- 4|2 2"),
    ],
)
def test_endings(arguments, lines, output):
    done = run(*arguments, "--target", 8, "--big-spawn", 0, stdin=lines)
    assert done.returncode == 0 and re.fullmatch(output.replace("|", "\n") + "\n", done.stdout)


def test_untidy_and_bad_lines_never_cost_the_game():
    game = Game(seed=1)
    boards = [game.board] + [
        game.play(move) and game.board for move in (Move.UP, Move.RIGHT, Move.DOWN)
    ]
    lines = b"\xef\xbb\xbf TOP \r\n\n4\n\xff\xfe\x1b[A\n" + b"x" * 100_000 + b"\nRight\nbottom"
    done = run("--seed", 1, "--engine", "list", stdin=lines)
    assert done.stdout == "".join(f"{board}\n" for board in boards)
    assert done.stderr.count("0 left, 1 right") == 3 and "\x1b" not in done.stderr


def test_ask_prompts_again_after_a_bad_answer():
    done = run("--ask", "--seed", 1, stdin="big\n2x3\n3\n100\n\n")
    assert done.stdout == f"{Game(Rules(2, 3, 3), 1).board}\n"
    assert "4 or 3x5" in done.stderr and "81 and 243" in done.stderr


def test_a_hint_goes_to_standard_error():
    done = run("--board", "2 4 / 2 8", stdin="hint\n")
    assert "assisted" not in done.stderr  # as it already is, by its board
    assert done.stdout == "2 4\n2 8\n" and (
        "Hint: up" in done.stderr or "Hint: down" in done.stderr
    )


@pytest.mark.parametrize(("at_terminal", "lines", "hints"), [(False, "", 2), (True, "n\n", 0)])
def test_a_games_first_hint_comes_after_a_warning(at_terminal, lines, hints, monkeypatch, capsys):
    typed = io.TextIOWrapper(io.BytesIO(f"hint\n{lines}hint\n".encode()))
    monkeypatch.setattr(typed, "isatty", lambda: at_terminal)
    monkeypatch.setattr("sys.stdin", typed)
    settings = PlaySettings(Hinter("greedy"), recorder=Recorder(Path("never written")))
    PlainGame(session := PlaySession(Game(seed=1), settings)).run()
    said = re.findall("makes this game assisted|Hint:", capsys.readouterr().err)
    assert said == ["makes this game assisted"] * (1 if hints else 2) + ["Hint:"] * hints
    assert session.assisted == bool(hints)


def test_each_game_of_a_sitting_is_recorded(tmp_path):
    run("--seed", 1, "--record", tmp_path / "g.txt", stdin="0\n2\nrestart\n0\n1\n")
    first, second = (Record.load(tmp_path / name) for name in ("g.txt", "g-2.txt"))
    assert (first.seed, first.replay().moves, second.seed) == (1, 2, game_seed(1, 1))


def test_a_game_with_no_moves_takes_no_record_s_place(tmp_path):
    run("--seed", 1, "--record", tmp_path / "g.txt", stdin="restart\n0\n1\n")
    run("--record", tmp_path / "g.txt")
    assert [Record.load(path).seed for path in tmp_path.iterdir()] == [game_seed(1, 1)]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--size", "0"], "1 to 64"),
        (["--target", "1000"], "512 and 1024"),
        (["--size", "5", "--engine", "bitboard"], "4x4"),
        (["--board", DEAD, "--size", "3"], "size is 3x3"),
        (["--board", "missing.csv"], "no file"),
        (["--seed", "x"], "--seed"),
        (["--agent", "[bold]x"], "[bold]x"),
        (["--record", "missing/game.txt"], "cannot write"),
        (["--fast"], "--fast"),
    ],
)
def test_bad_options_exit_with_2(arguments, words):
    done = run(*arguments)
    assert (done.returncode, done.stdout) == (2, "") and words in done.stderr


def test_an_unreachable_target_is_only_a_warning():
    done = run("--size", 2, "--target", 2048)
    assert done.returncode == 0 and "Warning: target 2048 is out of reach" in done.stderr


@posix_only
def test_ctrl_c_exits_with_130_and_keeps_the_record(tmp_path):
    with start([*COMMAND, "--seed", 1, "--record", tmp_path / "g.txt"]) as process:
        print(0, file=process.stdin, flush=True)
        assert all(process.stdout.readline() for _ in range(8))
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130 and "Traceback" not in process.stderr.read()
    assert len(Record.load(tmp_path / "g.txt").steps) == 1


def test_a_closed_pipe_ends_the_game_quietly():
    with start(COMMAND) as process:
        process.stdout.readline()
        process.stdout.close()
        print("0\n1\n2\n3", file=process.stdin, flush=True)
        errors = process.stderr.read()
    assert process.returncode == 0 and "Error" not in errors and "Exception" not in errors


@pytest.mark.parametrize(
    "arguments",
    [
        ["play", "--seed", "1", "--seed=2"],
        ["solve", "--formation", "L3", "--formation", "442"],
        ["analyze", "2 2", "--depth", "1", "--json", "--depth", "2"],
    ],
)
def test_a_repeated_option_is_refused(arguments):
    done = CliRunner().invoke(build_app((arguments[0],)), arguments)
    assert done.exit_code == 2 and "takes one value, and was given 2 times" in done.output


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_moves_may_be_piped_from_a_file_that_windows_wrote(encoding):
    game = Game(seed=1)
    assert game.play(Move.UP) and game.play(Move.RIGHT)
    done = run("--seed", 1, stdin="up\r\nright\r\n".encode(encoding))
    assert done.stdout.endswith(f"{game.board}\n") and "not a move" not in done.stderr


def test_the_plain_game_loads_nothing_heavy():
    code = """
import atexit, sys
heavy = {"numpy", "numba", "textual", "rich", "chardet", "pydantic"}
atexit.register(lambda: print(heavy & set(sys.modules)))
from bitboard2048.cli import main
main()"""
    assert python(code, input="0\n").endswith("set()")


def test_a_quick_hint_is_far_better_than_greed_and_avoids_a_sure_loss():
    game = Game(seed=1)
    while game.board.legal_moves() and game.moves < 600:
        game.play(quick_hint(game.board, 0.1))
    assert game.moves == 600  # greedy play lasts some 260
    board = Board.parse("8 16 32 64 / 16 32 64 128 / 32 64 128 8 / 128 8 256 -")
    lost = [m for m in board.legal_moves() if not board.slide(m)[0].spawns()[0][0].legal_moves()]
    assert len(lost) == 1 and quick_hint(board, 0.1) not in lost
