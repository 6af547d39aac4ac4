"""Helpers for many tests, above all the plain rule that fast paths must equal."""

import random
import signal
import subprocess
import sys
import time
from contextvars import copy_context
from functools import cache
from pathlib import Path

import pytest

from bitboard2048 import Board, Game
from bitboard2048.core import merge_rule

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
COMMAND = [sys.executable, "-m", "bitboard2048"]
DEAD = "2 4 2 4 / 4 2 4 2 / 2 4 2 4 / 4 2 4 2"

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals or terminals")


def run(*arguments, stdin="", **options):
    """Run the real command. No outcome may be a traceback."""
    content = stdin if isinstance(stdin, bytes) else stdin.encode()
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], input=content, capture_output=True, timeout=200, **options
    )
    done.stdout, done.stderr = (
        s.decode().replace("\r\n", "\n") for s in (done.stdout, done.stderr)
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def run_here(command, *arguments, stdin=""):
    """Run a command in this process, which is far quicker. An error is left in `exception`."""
    from typer.testing import CliRunner

    from bitboard2048.cli.app import build_app

    # A command sets context variables, which must not reach the next test.
    words = [command, *map(str, arguments)]
    return copy_context().run(CliRunner().invoke, build_app((command,)), words, input=stdin)


def python(code, **options):
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, timeout=200, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class _Child(subprocess.Popen):
    def __exit__(self, failure, *rest):
        if failure:  # it may have hung, and would be awaited for ever
            self.kill()
        return super().__exit__(failure, *rest)


def start(command, **options):
    """Start a process that will hear Ctrl-C even if the test run itself ignores it."""
    if sys.platform != "win32":
        options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return _Child(list(map(str, command)), text=True, **(pipes | options))


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def line_cells(at, direction):
    """The cells of row or column `at`, from the wall of `direction` outwards."""
    cells = [4 * at + i if direction < 2 else 4 * i + at for i in range(4)]
    return cells[::-1] if direction % 2 else cells


@cache
def every_line(cap=15):
    """All 65,536 lines with their slid form and gain, by the plain rule."""
    rows = []
    for row in range(65536):
        tiles = [row >> shift & 15 for shift in (0, 4, 8, 12)]
        slid, merged = merge_rule.slide(tiles, cap)
        rows.append((tiles, slid, sum(2 ** slid[place] for place in merged)))
    return rows


def pack(exponents):
    return sum(exponent << 4 * cell for cell, exponent in enumerate(exponents))


def random_bits(count, seed=0):
    """Boards dense in gaps, pairs and 32768s, and some of any tiles."""
    chance = random.Random(seed)
    kinds = ([0, 0, 1, 1, 2, 3], [0, 1, 14, 15, 15], range(16), range(1, 5))
    return [0, 2**64 - 1] + [pack(chance.choices(chance.choice(kinds), k=16)) for _ in range(count)]


def played(rules=None, seed=1, moves=50, **options):
    """A game after some seeded random legal moves."""
    game, chance = Game(rules, seed, **options), random.Random(seed)
    while game.moves < moves and (legal := game.board.legal_moves()):
        game.play(chance.choice(legal))
    return game


def plain_expectimax(
    board, depth, estimate, big_spawn=0.1, gains=True, dead=0, floor=0, discount=1
):
    """The value of each legal move, by the definition."""

    @cache
    def afterstate(after, depth):
        if depth == 0:
            return estimate(after)
        return sum(p * best(child, depth) for child, p in after.spawns(big_spawn))

    def best(board, depth):
        return max((discount * value for value in moves(board, depth).values()), default=dead)

    def moves(board, depth):
        slid = {move: board.slide(move) for move in board.legal_moves()}
        return {m: max(floor, g * gains + afterstate(b, depth - 1)) for m, (b, g) in slid.items()}

    return moves(board, depth)


def listed(board: Board) -> Board:
    """The same board on the list engine."""
    return Game(board=board, engine="list").board
