"""Races bitboard2048 against its peers, and writes the tables and the chart in docs/.

Each figure comes from a fresh process, and the contestants of a race take turns, round after round.
A peer that is missing or fails shows as not measured. With --against, the only rival in every race
is another checkout of this project, and nothing is written.
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

import numba
import numpy as np
import report

import bitboard2048
from bitboard2048._util.messages import plural
from bitboard2048.evaluation import benchmark

HERE = Path(__file__).parent
ROUND = object()  # in a command, it stands for the number of the round
PYPI_PEERS = {
    "open-spiel": ["open-spiel"],
    "pgx": ["pgx"],
    "jumanji": ["jumanji", "dm-tree"],
    "gymnasium-2048": ["gymnasium-2048"],
}
AVX2_ONLY = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+bmi,+bmi2,+fma,+lzcnt,+popcnt",
}


@dataclass
class Contestant:
    """A command that prints one figure, and the figures that it has printed so far."""

    name: str
    command: list[object]  # a None in it marks a missing peer
    cores: int = 1
    checkout: Path = HERE.parent  # the project that it imports
    environment: dict[str, str] = field(default_factory=dict)
    figures: list[float] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)  # if it prints one after its figure
    tries: int = 0  # in each round, if its score is how many of those it won

    def run(self) -> None:
        if None in self.command or self.cores > (os.cpu_count() or 1):
            return
        # With no bytecode cache, an import would be timed along with its compilation.
        usual = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPATH": str(self.checkout)}
        done = subprocess.run(
            [str(len(self.figures) if word is ROUND else word) for word in self.command],
            env=os.environ | usual | self.environment,
            cwd=self.checkout,
            capture_output=True,
            text=True,
            preexec_fn=self._pin if hasattr(os, "sched_setaffinity") else None,
        )
        if done.returncode:
            print(f"{self.name} failed:\n{done.stderr[-2000:]}", file=sys.stderr)
            self.command = [None]
        else:
            figure, *score = map(float, done.stdout.split())
            self.figures.append(figure)
            self.scores += score

    def _pin(self) -> None:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-self.cores :])


@dataclass
class Race:
    """One piece of work, done by us and by each rival."""

    title: str
    unit: str
    ours: Contestant
    rivals: list[Contestant]
    vectorised: bool = False  # also run ours with AVX2 alone
    table: str = "peers"  # or "costs", which the manual also shows, or "checks", which it does not
    avx2: Contestant | None = None


def lineup(options, pythons, folder) -> list[Race]:
    """Return every race. `pythons` has each PyPI peer's interpreter, and `folder` the boards."""
    tdl, nneonneo = options.tdl, options.nneonneo

    def ours(*work, name="bitboard2048", cores=1):
        return Contestant(name, [sys.executable, HERE / "ours.py", *work], cores)

    def peer(name, *work):
        return Contestant(name, [pythons.get(name, sys.executable), HERE / "peers.py", *work])

    def plugged(name, *work):
        return Contestant(name, [sys.executable, HERE / "plugged.py", *work])

    def wait(name, *work, cores=1):
        return Contestant(name, [sys.executable, HERE / "waits.py", *work], cores)

    def late(name, *work):
        command = [sys.executable, HERE / "late_boards.py", *work, options.tries, ROUND]
        return Contestant(name, command, tries=options.tries)

    us, moves, positions = "bitboard2048", "moves/s", "positions/s"
    against_tablebase = [
        Race("expert, a try at 32768 from late boards", "ms", late(us, "expert"), [late("2048EndgameTablebase, standalone", "tablebase", options.tablebase)]),
        *(
            Race(f"solve L3 to {goal}, whole process, two cores", "ms", wait(us, "endgame_table", "L3", goal, cores=2), [wait("2048EndgameTablebase", "tablebase_l3", options.tablebase, goal, cores=2)])
            for goal in (256, 512)
        ),
    ]  # fmt: skip
    peers = [
        Race("Random playouts", moves, ours("playouts"), [peer("TDL2048+", "tdl_playouts", tdl)], True),
        Race("Playouts one at a time, through jit", moves, ours("jit_games"), [peer("TDL2048+", "tdl_playouts", tdl)]),
        Race("batch.move, 4,096 boards", moves, ours("batch_move", folder), [peer("jumanji", "jumanji_move", folder)], True),
        Race("bitboard.move", moves, ours("single_move", folder), [peer("nneonneo, by ctypes", "nneonneo_move", nneonneo, folder)]),
        Race("Random play through Game", moves, ours("game_steps"), [peer("open-spiel", "openspiel_steps")]),
        Race("Expectimax", positions, ours("search"), [peer("nneonneo", "nneonneo_search", nneonneo)], True),
        Race("expert, whole games", moves, ours("expert", ROUND), [peer("macroxue, depth 3", "macroxue", options.macroxue, ROUND)]),
        *(against_tablebase if options.tablebase else []),
        Race("Training the 4x6 network", moves, ours("training"), [peer("TDL2048+", "tdl_training", tdl)], True),
        Race("train --episodes 20000, whole process", "ms", wait(us, "whole_training"), [wait("TDL2048+", "tdl_whole_training", tdl)]),
        Race("Vector environment, 4,096 games", "steps/s", ours("vector_env"), [peer("pgx", "pgx_env"), peer("jumanji", "jumanji_env")], True),
        Race("Vector environment, random actions", "steps/s", ours("unmasked_env"), [peer("PufferLib", "pufferlib_env", options.pufferlib)], True),
        Race("Single environment", "steps/s", ours("single_env"), [peer("gymnasium-2048", "gymnasium_steps", "gymnasium_2048:gymnasium_2048/TwentyFortyEight-v0")]),
        Race("A new process plays 1,000 games", "ms", wait(us, "cold_playouts"), [wait("TDL2048+", "tdl_cold_playouts", tdl)]),
    ]  # fmt: skip
    # The manual sets us beside ourselves only where a user chooses between the two.
    costs = [
        Race("Playouts on two threads", moves, ours("playouts", 2, cores=2), [ours("playouts", name="one thread")]),
        Race("Training on two threads", moves, ours("training", 2, cores=2), [ours("training", name="one thread")]),
        Race("One agent on two threads", positions, ours("shared_search", 2, cores=2), [ours("shared_search", 1, name="one thread")]),
        Race("One position at depth 6 on two threads", positions, ours("deep_analysis", 2, cores=2), [ours("deep_analysis", 1, name="one thread")]),
        *(
            Race(f"The {network} network in your code, 32 boards a call", "boards/s", plugged(us, "network_calls", network, "batches"), [plugged("one a call", "network_calls", network, "each")])
            for network in ("n-tuple", "survival")
        ),
        Race("Your agent that waits 100 ms, 64 games in flight", moves, plugged(us, "waiting", 64), [plugged("one in flight", "waiting", 1)]),
        Race("Vector environment, one-hot", "steps/s", ours("unmasked_env", "onehot"), [ours("unmasked_env", name="exponents")]),
        *(
            Race(f"batch.afterstates on {side}x{side} exponents", "boards/s", ours("batch_afterstates", side), [ours("batch_afterstates", 4, "packed", name="packed 4x4")])
            for side in (3, 4, 5)
        ),
        Race("exact.batch_values on 3x3", "boards/s", ours("exact_values", folder), []),
        Race("Your program in C", moves, plugged(us, "corner", "C"), [plugged("the same in Python", "corner", "Python")]),
        *(
            Race(f"The first {command}, with nothing compiled", "ms", wait(us, "first_use", command, cores=2), [])
            for command in ("analyze", "evaluate", "review", "solve")
        ),
        Race("A review of 10,000 moves", "ms", wait(us, "long_review", cores=2), []),
        Race("A later analyze", "ms", wait(us, "warm_analyze", cores=2), []),
    ]  # fmt: skip
    checks = [
        Race("evaluate random", moves, ours("evaluate_random"), [ours("playouts", name="random_playouts")]),
        Race("Vector environment on 3x3", "steps/s", ours("unmasked_env", "exponents", 3), [ours("unmasked_env", name="on 4x4")]),
        Race("evaluate random on 5x5", moves, ours("evaluate_random", 5), [ours("evaluate_random", name="on 4x4")]),
        Race("Your @njit evaluation", positions, plugged(us, "evaluation", "given"), [plugged("the same, built in", "evaluation", "built in")]),
        *(
            Race(f"Your network in the search, {words}", positions, plugged(us, "network_search", work, "search", *more), [plugged("the network alone", "network_search", work, "alone", *more)])
            for words, work, *more in (
                ("60 positions a call", "batch"),
                ("one position a call", "each"),
                ("whole games", "games"),
                ("whole games at depth 1", "games", "4x4", 1),
                ("60 positions a call on 3x3", "batch", "3x3"),
                ("60 positions a call on 2x5", "batch", "2x5"),
            )
        ),
        Race("Your batched policy", moves, plugged(us, "batched"), [plugged("a bare loop over batch", "bare_loop")]),
        *(
            Race(f"The {network} network in your code, {words}", "boards/s", plugged(us, "network_calls", network, how), [plugged("in our search", "network_calls", network, "search")])
            for network in ("n-tuple", "survival")
            for how, words in (("each", "one board a call"), ("batches", "32 a call"))
        ),
        *(
            Race(f"A recursive search on Board, {side}x{side}", positions, ours("board_search", side), [])
            for side in (4, 3)
        ),
        Race("Expectimax on 3x3, depth 4", positions, ours("grid_search", 3, 4), []),
        Race("Expectimax on 5x5, depth 3", positions, ours("grid_search", 5, 3), []),
        *(
            Race(f"Your evaluation in whole games, depth {depth}", moves, plugged(us, "whole_games", depth, "given"), [plugged("built in", "whole_games", depth, "built in")])
            for depth in (1, 2)
        ),
        Race("solve L1 to 256, whole process, two cores", "ms", wait(us, "endgame_table", "L1", 256, cores=2), []),
        Race("Importing Game", "ms", wait(us, "imported", "from bitboard2048 import Game"), [wait("import typer", "imported", "import typer")]),
        Race("The plain game's first board", "ms", wait(us, "first_board"), [wait("Python, importing typer", "typer_started")]),
        Race("First frame", "ms", wait(us, "first_frame", cores=2), [wait("an empty Textual app", "first_frame", 0, "empty", cores=2)]),
        Race("Resuming 30,000 moves on 8x8", "ms", wait(us, "first_frame", 30_000, cores=2), [wait("a new game", "first_frame", cores=2)]),
        Race("A key drawn at move 30,000", "ms", wait(us, "key_drawn", 30_000, cores=2), [wait("at move 30", "key_drawn", 30, cores=2)]),
    ]  # fmt: skip
    return [
        *peers,
        *(replace(race, table="costs") for race in costs),
        *(replace(race, table="checks") for race in checks),
    ]


def against_checkout(race: Race, checkout: Path) -> Race:
    """Return the race with one rival: the same work in another checkout.

    That runs its own script, or ours for work that its script does not have.
    """
    python, script, *work = race.ours.command
    theirs = checkout / "bench" / script.name
    has_work = theirs.exists() and f"def {work[0]}(" in theirs.read_text()
    command = [python, theirs if has_work else script, *work]
    rival = Contestant(checkout.name, command, race.ours.cores, checkout, tries=race.ours.tries)
    return Race(race.title, race.unit, race.ours, [rival], table="checks")


def peer_python(folder: Path, name: str, install: bool) -> Path | None:
    """Return the interpreter of a PyPI peer's own environment, or None if it has none."""
    python = folder / name / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if install and not version_in(python, name):
        subprocess.run([sys.executable, "-m", "venv", folder / name], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PYPI_PEERS[name]])
    return python if version_in(python, name) else None


def version_in(python: Path | None, package: str) -> str:
    """Return the version of a package in an environment, or "" if it is not there."""
    if python is None or not python.exists():
        return ""
    code = f"from importlib.metadata import version; print(version({package!r}))"
    return subprocess.run([python, "-c", code], capture_output=True, text=True).stdout.strip()


def commit_of(program: Path | None) -> str:
    """Return the commit of the checkout that a C++ peer was built in, if that can be told."""
    try:
        command = ["git", "-C", program.parent, "rev-parse", "--short", "HEAD"]
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()
    except (AttributeError, OSError, subprocess.CalledProcessError):
        return "of unknown version" if program else ""


def existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).resolve()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tdl", type=existing, help="TDL2048+, built")
    parser.add_argument("--nneonneo", type=existing, help="nneonneo/2048-ai's shared library")
    parser.add_argument("--macroxue", type=existing, help="macroxue/2048-ai, built")
    parser.add_argument(
        "--tablebase", type=existing, help="2048EndgameTablebase's native_core, built"
    )
    parser.add_argument("--pufferlib", type=existing, help="PufferLib's g2048 binding, built")
    parser.add_argument("--against", type=existing, help="a checkout to race, in place of peers")
    parser.add_argument("--envs", type=Path, default=HERE / ".peers", help="for the PyPI peers")
    parser.add_argument("--install", action="store_true", help="install missing PyPI peers there")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--tries", type=int, default=4, help="from late boards, in each round")
    parser.add_argument("--only", nargs="+", help="print the races with any of these in the title")
    parser.add_argument("--docs", type=Path, default=HERE.parent / "docs", help="where to write")
    options = parser.parse_args()

    pythons = {
        name: peer_python(options.envs.absolute(), name, options.install) for name in PYPI_PEERS
    }
    versions = {"bitboard2048": bitboard2048.__version__, "Python": platform.python_version()}
    versions |= {"Numba": numba.__version__, "TDL2048+": commit_of(options.tdl)}
    versions |= {"nneonneo/2048-ai": commit_of(options.nneonneo)}
    versions |= {"macroxue/2048-ai": commit_of(options.macroxue)}
    versions |= {"2048EndgameTablebase": commit_of(options.tablebase)}
    versions |= {"PufferLib": commit_of(options.pufferlib)}
    versions |= {name: version_in(python, name) for name, python in pythons.items()}
    versions |= {"JAX": version_in(pythons["pgx"] or pythons["jumanji"], "jax")}
    bits, vectors = benchmark.vector_width()

    with tempfile.TemporaryDirectory() as folder:
        boards, ways = benchmark.sample_boards(4096), np.random.default_rng(0).integers(0, 4, 4096)
        Path(folder, "boards.txt").write_text("\n".join(map("{} {}".format, boards, ways)))
        races = lineup(options, pythons, folder)
        if options.only:
            wanted = [words.lower() for words in options.only]
            races = [race for race in races if any(w in race.title.lower() for w in wanted)]
        if options.against:
            races = [against_checkout(race, options.against) for race in races]
        for race in races:
            print(race.title, file=sys.stderr)
            if race.vectorised and bits == 512:
                race.avx2 = Contestant("AVX2 only", race.ours.command, environment=AVX2_ONLY)
            for _ in range(options.rounds):
                for contestant in filter(None, [race.ours, *race.rivals, race.avx2]):
                    contestant.run()

    rounds = plural(options.rounds, "round")
    setting = f"{benchmark.cpu_name()}, {os.cpu_count()} cores, {vectors}; {rounds}. " + ", ".join(
        f"{name} {version}" for name, version in versions.items() if version
    )
    print(report.tables(races, setting))
    if not (options.only or options.against):
        report.write_docs(options.docs, races, setting, vectors)


if __name__ == "__main__":
    main()
