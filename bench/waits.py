"""How long a person waits, in milliseconds: for an import, a first board, a key to be drawn."""

import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import timing

GAME = ["-m", "bitboard2048"]
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("quit")
Empty().run()"""
# Its openings sum to 8, so these steps end at the goal plus 128, as our tables do.
TABLEBASE_L3 = """
import numpy as np, formation_core as core
spec, run = core.PatternSpec(), core.RunOptions()
spec.name, spec.pattern_masks, spec.success_shifts, spec.symm_mode = "L3", [0xFFF0FFF], [28, 40], 0
run.target = ({goal}).bit_length() - 1
run.steps, run.docheck_step = {goal} // 2 + 61, {goal} // 2 - 3
run.pathname, run.spawn_rate4, run.num_threads, run.direct_io = "./L3_", 0.1, {threads}, False
core.run_pattern_build(np.array([0x100000001FFF2FFF, 0x12FFF1FFF], np.uint64), spec, run)"""
TIGHT = "16384 8192 4096 2048 / 2 4 512 1024 / 8 - - 2 / - 2 - -"
FEW_PLAYOUTS = "from bitboard2048 import batch; print(batch.random_playouts(1000).scores.mean())"


def _median_ms(measure):
    """Return the median of three calls of `measure`, which gives seconds, in milliseconds."""
    measure()  # fills the caches
    return 1000 * median(measure() for _ in range(3))


def _first_output(*command):
    def measure():
        began = time.perf_counter()
        pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
        with subprocess.Popen(command, stdin=nothing, stdout=pipe, stderr=nothing) as process:
            assert process.stdout.readline()
            return time.perf_counter() - began

    return _median_ms(measure)


def imported(statement):
    code = f"import time; t = time.perf_counter(); {statement}; print(time.perf_counter() - t)"
    return _median_ms(lambda: float(subprocess.check_output([sys.executable, "-c", code])))


def typer_started():
    return _first_output(sys.executable, "-c", "import typer; print(flush=True)")


def first_board():
    return _first_output(sys.executable, *GAME)


def _whole_run(*command):
    def measure():
        began = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - began

    return _median_ms(measure)


def cold_playouts():
    return _whole_run(sys.executable, "-c", FEW_PLAYOUTS)


def tdl_cold_playouts(program):
    return _whole_run(program, "-n", "none", "-e", "1x1000", "mode=evaluate:random", "-%", "none")


def _one_run(*command, **options):
    """Time a long command once, in a folder of its own."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True, cwd=folder, **options)
        return 1000 * (time.perf_counter() - began)


def _first_commands(folder):
    from bitboard2048.evaluation import evaluate
    from bitboard2048.formats import Record

    game = Path(folder, "game.txt")
    Record.from_game(evaluate("random", games=1, seed=1).game("best")).save(game)
    return {
        "analyze": ["analyze", TIGHT],
        "evaluate": ["evaluate", "expert", "--games", "1", "--max-moves", "10"],
        "review": ["review", game],
        "solve": ["solve", "--size", "2x2"],
    }


def first_use(command):
    """Time a command that has next to no work to do, with nothing compiled yet."""
    with tempfile.TemporaryDirectory() as folder:
        fresh = dict.fromkeys(
            ("NUMBA_CACHE_DIR", "BITBOARD2048_CACHE", "BITBOARD2048_HOME"), folder
        )
        return _one_run(
            sys.executable, *GAME, *_first_commands(folder)[command], env=os.environ | fresh
        )


def warm_analyze():
    return _whole_run(sys.executable, "-P", *GAME, "analyze", TIGHT)


def long_review():
    """Time the quick review of a strong player's first 10,000 moves."""
    from bitboard2048.evaluation import evaluate
    from bitboard2048.formats import Record

    games = evaluate("expert,depth=1", games=2, seed=2, max_moves=10_000)
    with tempfile.TemporaryDirectory() as folder:
        Record.from_game(games.game("best")).save(game := Path(folder, "game.txt"))
        options = ("--agent", "expert", "--plain", "--no-history")
        _one_run(sys.executable, *GAME, "review", game, *options)  # to cache compiled code
        return _one_run(sys.executable, *GAME, "review", game, *options)


def whole_training():
    command = [sys.executable, *GAME, "train", "--out", "net.safetensors", "--episodes"]
    _one_run(*command, "1")  # fills the cache of compiled code
    return _one_run(*command, "20000")


def tdl_whole_training(program):
    return _one_run(program, "-n", "4x6patt", "-t", "20", "-a", "0.1", "-o", "net.w", "-%", "none")


def endgame_table(formation, goal):
    command, here = [sys.executable, *GAME, "solve"], os.environ | {"BITBOARD2048_CACHE": "."}
    _one_run(*command, "--formation", "44", "--goal", "4", env=here)  # to cache compiled code
    return _one_run(*command, "--formation", formation, "--goal", goal, env=here)


def tablebase_l3(folder, goal):
    """2048EndgameTablebase, with its own openings and our goal cells, on the same cores."""
    code = TABLEBASE_L3.format(goal=int(goal), threads=len(os.sched_getaffinity(0)))
    paths = os.environ | {"PYTHONPATH": folder, "LD_LIBRARY_PATH": folder}
    return _one_run(sys.executable, "-c", code, env=paths)


@contextmanager
def _home_with(moves):
    """Yield a state folder with a saved 8x8 game of that many moves, and keys to go on with."""
    from bitboard2048 import Game, Rules
    from bitboard2048.core.timeline import Timeline
    from bitboard2048.formats.save import SavedGame

    game, chance = Game(Rules(8, 8), 1), random.Random(1)
    saved = SavedGame.begin(Timeline(game.rules, 1, game.board))
    saved.flag("continued")

    def play():
        while not saved.play(move := chance.randrange(4)):
            pass
        return str(move)

    with tempfile.TemporaryDirectory() as home:
        if [play() for _ in range(moves)]:
            Path(home, "games").mkdir()
            Path(home, "games", "long.save").write_text(saved.unwritten)
        yield home, [play() for _ in range(60)]


def _in_terminal(arguments, home):
    import pexpect

    environment = os.environ | {"BITBOARD2048_HOME": home, "TERM": "xterm-256color"}
    child = pexpect.spawn(sys.executable, arguments, env=environment)
    child.delaybeforesend = child.delayafterread = None
    child.expect("quit")
    return child


def first_frame(moves="0", app="game"):
    def measure():
        began = time.perf_counter()
        with _in_terminal(GAME if app == "game" else ["-c", EMPTY_APP], home):
            return time.perf_counter() - began

    with _home_with(int(moves)) as (home, _):
        return _median_ms(measure)


def key_drawn(moves):
    """Time from sending a key to the new move count on the screen, with the move saved."""
    with _home_with(int(moves)) as (home, keys), _in_terminal(GAME, home) as child:
        waits = []
        for count, key in enumerate(keys, int(moves) + 1):
            time.sleep(0.03)
            began = time.perf_counter()
            child.send(key)
            child.expect(rf"Moves \S*m{count:,}\x1b")
            waits.append(time.perf_counter() - began)
    return 1000 * median(waits)


if __name__ == "__main__":
    timing.main(globals())
