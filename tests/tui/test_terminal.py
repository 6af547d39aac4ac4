"""The real program in a real pseudo-terminal."""

import os
import re
import signal
import sys

import pytest

from bitboard2048 import Game, Rules
from bitboard2048.formats import Record
from tests.support import COMMAND, posix_only, wait_until

pexpect = pytest.importorskip("pexpect")
pytestmark = posix_only

ARROWS = ["\x1b[D", "\x1b[C", "\x1b[A", "\x1b[B"]


@pytest.fixture
def spawn():
    children = []

    def launch(*arguments, command=COMMAND, **environment):
        child = pexpect.spawn(
            command[0],
            [*command[1:], *map(str, arguments)],
            env=os.environ | {"TERM": "xterm-256color", "LANG": "C.UTF-8"} | environment,
            encoding="utf-8",
            timeout=90,
        )
        children.append(child)
        return child

    yield launch
    for child in children:
        child.close(force=True)


def finish(child, keys):
    child.send(keys)
    child.expect(pexpect.EOF)
    child.close()
    assert "Traceback" not in child.before
    return child.exitstatus


def test_200_keys_at_once_are_all_played_in_order(spawn, tmp_path):
    game, moves = Game(Rules(6, 6), 3), [count * count // 3 % 4 for count in range(200)]
    for move in moves:
        game.play(move)
    child = spawn("--size", 6, "--seed", 3, "--record", tmp_path / "record")
    child.expect("quit")
    child.setwinsize(5, 12)
    keys = [ARROWS[move] if at % 2 else "adws"[move] for at, move in enumerate(moves)]
    assert finish(child, "".join(keys) + "q") == 0
    assert Record.load(tmp_path / "record") == Record.from_game(game)


def test_a_burst_of_keys_fills_the_right_fields_and_notices_are_shown(spawn):
    child = spawn("--board", "0x21")
    child.expect("packed integer")
    child.send("n")
    child.expect("Target")
    child.send("5\t3\r")
    child.expect("5x5 base 3")
    assert finish(child, "q") == 0


def test_a_killed_game_resumes_with_its_history_and_its_stream(spawn, home, tmp_path):
    child = spawn("--seed", 1)
    child.expect("quit")
    child.send("awds")
    wait_until(lambda: any(b"down" in path.read_bytes() for path in home.rglob("*.save")))
    child.kill(signal.SIGKILL)
    child.wait()
    child = spawn("--record", tmp_path / "record")
    child.expect("resumed")
    assert finish(child, "uuawq") == 0
    game = Game(seed=1)
    for move in (0, 2, 0, 2):
        game.play(move)
    assert Record.load(tmp_path / "record") == Record.from_game(game, assisted=True)


def test_ctrl_c_exits_with_130_without_numba_ever_loading(spawn):
    code = """
import atexit, sys
atexit.register(lambda: print("heavy:", {"numba", "numpy"} & set(sys.modules)))
from bitboard2048.cli import main
main()"""
    child = spawn(command=[sys.executable, "-c", code])
    child.expect("quit")
    assert finish(child, "\x03") == 130 and "heavy: set()" in child.before


@pytest.mark.parametrize(("setting", "coloured"), [("1", False), ("", True)])
def test_no_color_sends_no_colour(spawn, setting, coloured):
    child = spawn(NO_COLOR=setting)
    child.expect("quit")
    assert bool(re.search(r"[\[;][34]8;[25];", child.before)) == coloured


def test_a_person_at_the_plain_game_is_asked_what_next(spawn):
    child = spawn("--plain", "--board", "4 4 -", "--target", 8)
    child.sendline("0")
    child.expect("Congratulations.*Keep playing")
    child.sendline("n")
    child.expect("Play again")
    child.sendline("y")
    child.expect("New game")
    assert finish(child, "quit\n") == 0
