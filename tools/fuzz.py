"""Fuzz a reader with seeded mutations of good files, under a cap on memory and on time.

    python tools/fuzz.py position --cases 200000 --seed 1

Every input must give a result or one of the package's own errors. Anything else is printed.
"""

import argparse
import faulthandler
import json
import os
import random
import struct
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from bitboard2048 import Bitboard2048Error
from bitboard2048._util.files import decode
from bitboard2048.core.board import read_board
from bitboard2048.formats import Record
from bitboard2048.formats.games import parse_game
from bitboard2048.formats.notes import parse_notes
from bitboard2048.formats.positions import parse_positions
from bitboard2048.formats.profile import parse_profile
from bitboard2048.formats.save import parse_save
from bitboard2048.formats.tries import parse_try

DATA = Path(__file__).parents[1] / "tests" / "data"
MEMORY_CAP = 500 * 2**20  # on top of what the imports take
SECONDS_CAP = 10  # for one input

POSITIONS = [
    "x x x 8 / x x x 4 / 4 2 - - / 2 - - 8k",
    "100000001xxx2xxx",
    "2 - - - / 4 8 - - / 16 32 2 - / 512 128 64 4",
    'Title;;\n"2,048";;4\n;;\n8;16;2\n;;\n',
    "+---+---+\n| 2 |   |\n+---+---+\n│ 4 │ 8 │",
    "array([[2., 0.],\n [4.096e+03, 8.]], dtype=float32)",
    '{"board": [[2, null], [4, 8]]}',
    "0x2679015400320001",
    "1000230045109762",
]
TOKENS = [
    *"\n\r\t\0 ,;/|-\"'[](){}:#.e0129\ufeff\u2028²٢\U0001f600",
    *("-1", "64", "65", "1e999", "nan", "NaN", "null", "true", "0x", "[]", "{}"),
    *("9" * 30, "9" * 5000),
    *("undo\n", "at ", " given", "end 0 0\n", "left 0 0 2\n", "64x64", "0123456789abcdef"),
]


def mutated(sample: bytes, chance: random.Random) -> bytes:
    """Return the sample with a few pieces deleted, changed or repeated."""
    data = bytearray(sample)
    for _ in range(chance.choice([1, 1, 1, 2, 4, 12])):
        at = chance.randrange(len(data) + 1)
        end = at + chance.choice([0, 1, 1, 2, 8, 60])
        piece = chance.choice(
            [b"", chance.randbytes(1), data[at:end], *[chance.choice(TOKENS).encode()] * 4]
        )
        times = chance.choices([1, 2, 70, 990_000 // (len(piece) + 1)], [300, 40, 10, 1])[0]
        data[at:end] = piece * min(times, 2_000_000 // (len(piece) + 1))
    return bytes(data)


def mutated_weights(sample: bytes, chance: random.Random) -> bytes:
    """Mostly keep the container sound, so that the mutation reaches the metadata's parser."""
    length = int.from_bytes(sample[:8], "little")
    header, tensors = sample[8 : 8 + length], sample[8 + length :]
    if chance.random() < 0.1:
        return mutated(sample, chance)
    if chance.random() < 0.3:
        header = mutated(header, chance)
    else:
        entries = json.loads(header)
        notes = entries["__metadata__"]
        key = chance.choice([*sorted(notes), "training", "training"])
        notes[key] = mutated(notes.get(key, "{}").encode(), chance).decode(errors="replace")
        header = json.dumps(entries).encode()
    return len(header).to_bytes(8, "little") + header + tensors


def mutated_table(sample: bytes, chance: random.Random) -> bytes:
    """Mostly keep its length, or the header alone would give it away."""
    if chance.random() < 0.3:
        return mutated_weights(sample, chance)
    data = bytearray(sample)
    for _ in range(chance.randint(1, 4)):
        at, count = chance.randrange(4096, len(data) - 8), chance.choice([1, 8])
        data[at : at + count] = chance.choice([bytes(count), chance.randbytes(count)])
    return bytes(data)


def samples(*patterns: str) -> list[bytes]:
    """Return the files in tests/data that match any of the patterns."""
    return [path.read_bytes() for pattern in patterns for path in sorted(DATA.glob(pattern))]


class Target(NamedTuple):
    """A reader, and the good files whose mutations it is given."""

    read: Callable[[Path], object]
    samples: list[bytes]
    mutate: Callable[[bytes, random.Random], bytes] = mutated
    extra_memory: int = 0


def text_of(path: Path) -> str:
    return decode(path.read_bytes())


def network_target(name: str) -> Target:
    from bitboard2048.training import Network, SurvivalNetwork
    from bitboard2048.training.trainer import load_learner

    def read(path: Path) -> None:
        (SurvivalNetwork if name == "survival" else Network).load(path)
        load_learner(path, 0)

    extra_memory = 700 * 2**20 if name == "survival" else 0  # its training always takes that much
    return Target(read, samples(f"v*.{name}"), mutated_weights, extra_memory)


def book_target() -> Target:
    from bitboard2048.agents import ExpertAgent

    return Target(lambda path: ExpertAgent(book=path), samples("v*.book"), mutated_weights)


def endgame_target() -> Target:
    """Whatever is in the cache, the answer must be the right one."""
    from bitboard2048.solver import solve
    from bitboard2048.solver.listing import cached_files

    warnings.simplefilter("ignore")
    drawing, position = "xxxx/xxxx/xxx-/----", "x x x x / x x x x / x x x 2 / 4 2 - 2"
    table = solve(drawing, 16)
    right = table.values(position)
    table._check()

    def read(path: Path) -> None:
        path.replace(table.path)  # the old file is mapped, so it must not be written over
        cached_files()
        assert solve(drawing, 16).values(position) == right

    return Target(read, samples("v*.endgame"), mutated_table)


def result_target() -> Target:
    from bitboard2048.evaluation import Comparison, load_evaluation

    def read(path: Path) -> None:
        result = load_evaluation(path)
        json.dumps(Comparison(result, result).to_dict(), allow_nan=False)

    return Target(read, samples("v*.result"))


def formation_target() -> Target:
    from bitboard2048.solver.endgames.formation import NAMES, Formation

    drawings = [*map(str.encode, NAMES.values()), b"L3", b"x x x x\nx x o -\n. . . .\n0 0 0 0"]
    return Target(lambda path: repr(Formation.parse(text_of(path))), drawings)


def suite_target() -> Target:
    from bitboard2048.evaluation.suites import read_suite

    return Target(read_suite, [b'{"positions": [{"board": [[2, 0]], "values": {"right": 1.5}}]}'])


def tdl_target() -> Target:
    from bitboard2048.training import Network

    one_table = struct.pack("<BIBIHHHQ16eH", 0, 1, 4, 5, 1, 0, 2, 16, *range(16), 0)
    return Target(Network.load, [one_table])


TARGETS: dict[str, Callable[[], Target]] = {
    "position": lambda: Target(
        lambda path: str(read_board(text_of(path), locks=True)[0]),
        [*map(str.encode, POSITIONS), *samples("web-game-state.json", "positions/*")],
    ),
    "each": lambda: Target(
        lambda path: list(parse_positions(text_of(path))),
        [b"0x21\n2 4 / 8 -\n", *samples("positions/*board*", "logs/*")],
    ),
    "record": lambda: Target(lambda path: Record.load(path).replay(), samples("v*.record")),
    "save": lambda: Target(
        lambda path: parse_save(path.read_bytes()).timeline.seek(0), samples("v*.save")
    ),
    "replay": lambda: Target(lambda path: parse_game(text_of(path)), samples("*.vrs", "android*")),
    "log": lambda: Target(lambda path: parse_game(text_of(path)), samples("logs/*")),
    "profile": lambda: Target(lambda path: parse_profile(path.read_bytes()), samples("v*.profile")),
    "notes": lambda: Target(
        lambda path: parse_notes(path.read_bytes()), samples("coached-v1/reviews/*", "v*.notes")
    ),
    "try": lambda: Target(lambda path: parse_try(path.read_bytes()), samples("v*.try")),
    "weights": lambda: network_target("weights"),
    "survival": lambda: network_target("survival"),
    "book": book_target,
    "endgame": endgame_target,
    "result": result_target,
    "formation": formation_target,
    "suite": suite_target,
    "tdl": tdl_target,
}


def cap_memory(extra: int) -> None:
    """Make any allocation past the cap fail, on Linux. Elsewhere the limit is not enforced."""
    if sys.platform == "linux":
        import resource

        import psutil

        limit = psutil.Process().memory_info().vms + MEMORY_CAP + extra
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("reader", choices=TARGETS)
    parser.add_argument("--cases", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["BITBOARD2048_CACHE"] = folder
        target, path, refused = TARGETS[arguments.reader](), Path(folder, "input"), 0
        cap_memory(target.extra_memory)
        for case in range(arguments.cases):
            chance = random.Random(f"{arguments.seed} {case}")
            content = target.mutate(chance.choice(target.samples), chance)
            path.write_bytes(content)
            faulthandler.dump_traceback_later(SECONDS_CAP, exit=True)
            try:
                target.read(path)
            except Bitboard2048Error as error:
                refused += 1
                if len(str(error)) > 1000:
                    sys.exit(f"case {case}: the message is too long to be clear: {error!s:.300}")
            except Exception:
                sys.exit(f"case {case}: {content[:500]!r}\n{traceback.format_exc()}")
    print(f"{arguments.cases - refused} read, {refused} refused")


if __name__ == "__main__":
    main()
