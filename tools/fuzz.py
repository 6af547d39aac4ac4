"""Fuzz a parser with seeded mutations of good files, under a cap on memory and on time.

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
from pathlib import Path

from bitboard2048 import Bitboard2048Error
from bitboard2048._util.files import decode
from bitboard2048.core.board import read_board
from bitboard2048.formats import Record
from bitboard2048.formats.games import find_game
from bitboard2048.formats.notes import parse_notes
from bitboard2048.formats.position_lines import read_each
from bitboard2048.formats.profile import parse_profile
from bitboard2048.formats.save import parse_save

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
    *(
        "-1",
        "64",
        "65",
        "1e999",
        "nan",
        "NaN",
        "null",
        "true",
        "9" * 30,
        "9" * 5000,
        "0x",
        "[]",
        "{}",
    ),
    *("undo\n", "at ", " given", "end 0 0\n", "left 0 0 2\n", "64x64", "0123456789abcdef"),
]


def mutated(sample: bytes, chance: random.Random) -> bytes:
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


def read_save(content: bytes) -> None:
    parse_save(content).timeline.seek(0)


def weights_reader(path: Path):
    from bitboard2048.tensor_file import open_tensors
    from bitboard2048.training import Network, SurvivalNetwork
    from bitboard2048.training.ntuple.course import NTupleCourse
    from bitboard2048.training.survival.course import SurvivalCourse

    kinds = {"weights": (Network, NTupleCourse), "survival": (SurvivalNetwork, SurvivalCourse)}
    network, course = kinds[path.name]

    def read(content: bytes) -> None:
        path.write_bytes(content)
        network.load(path)
        course.load(open_tensors(path), 0)

    return read


def mutated_table(sample: bytes, chance: random.Random) -> bytes:
    """Mostly keep its length, or the header alone would give it away."""
    if chance.random() < 0.3:
        return mutated_weights(sample, chance)
    data = bytearray(sample)
    for _ in range(chance.randint(1, 4)):
        at, count = chance.randrange(4096, len(data) - 8), chance.choice([1, 8])
        data[at : at + count] = chance.choice([bytes(count), chance.randbytes(count)])
    return bytes(data)


def endgame_reader(folder: Path):
    """Whatever is in the cache, the answer must be the right one."""
    from bitboard2048.solver import solve
    from bitboard2048.solver.listing import cached

    os.environ["BITBOARD2048_CACHE"], drawing = str(folder), "xxxx/xxxx/xxx-/----"
    warnings.simplefilter("ignore")
    first, position = solve(drawing, 16), "x x x x / x x x x / x x x 2 / 4 2 - 2"
    path, right = first.path, first.values(position)
    first._check()

    def read(content: bytes) -> None:
        path.unlink()  # it is mapped, so it must not be written over
        path.write_bytes(content)
        cached()
        assert solve(drawing, 16).values(position) == right

    return read


def result_reader(path: Path):
    from bitboard2048.evaluation import Comparison, load_evaluation

    def read(content: bytes) -> None:
        path.write_bytes(content)
        result = load_evaluation(path)
        json.dumps(Comparison(result, result).to_dict(), allow_nan=False)

    return read


def file_reader(path: Path):
    from bitboard2048.evaluation.suites import read_suite
    from bitboard2048.training import Network

    def read(content: bytes) -> None:
        path.write_bytes(content)
        (read_suite if path.name == "suite" else Network.load)(path)

    return read


def cap_memory(more: int) -> None:
    if sys.platform == "linux":  # elsewhere the limit is missing or not enforced
        import resource

        import psutil

        limit = psutil.Process().memory_info().vms + MEMORY_CAP + more
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "parser",
        choices=[
            *("position", "record", "save", "profile", "weights", "survival"),
            "replay",
            "each",
            "result",
            "formation",
            "endgame",
            *("suite", "notes", "tdl"),
        ],
    )
    parser.add_argument("--cases", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        name, mutate = arguments.parser, mutated
        if name == "position":
            samples = [*map(str.encode, POSITIONS), (DATA / "web-game-state.json").read_bytes()]
            samples += [path.read_bytes() for path in sorted(DATA.glob("positions/*"))]
        elif name == "each":
            table = (DATA / "positions" / "one-board-a-line.csv").read_bytes()
            samples = [table, b",a,b\n" + table.replace(b"\n", b"\n7,"), b"0x21\n2 4 / 8 -\n"]
        elif name == "formation":
            from bitboard2048.solver.endgames.formation import NAMES, Formation

            samples = [
                *map(str.encode, NAMES.values()),
                b"L3",
                b"x x x x\nx x o -\n. . . .\n0 0 0 0",
            ]
        elif name == "replay":
            samples = [path.read_bytes() for path in sorted(DATA.glob("*.vrs"))]
            samples.append((DATA / "android-shared-game.json").read_bytes())
        elif name == "notes":
            samples = [path.read_bytes() for path in DATA.glob("coached-v1/reviews/*")]
        elif name == "suite":
            samples = [b'{"positions": [{"board": [[2, 0]], "values": {"right": 1.5}}]}']
        elif name == "tdl":
            samples = [struct.pack("<BIBIHHHQ16eH", 0, 1, 4, 5, 1, 0, 2, 16, *range(16), 0)]
        else:
            samples = [path.read_bytes() for path in sorted(DATA.glob(f"v*.{name}"))]
        if name in ("weights", "survival"):
            read, mutate = weights_reader(Path(folder, name)), mutated_weights
        elif name == "endgame":
            read, mutate = endgame_reader(Path(folder)), mutated_table
        elif name == "result":
            read = result_reader(Path(folder, name))
        elif name in ("suite", "tdl"):
            read = file_reader(Path(folder, name))
        else:
            read = {
                "position": lambda content: str(read_board(decode(content), locks=True)[0]),
                "formation": lambda content: repr(Formation.parse(decode(content))),
                "record": lambda content: Record.parse(decode(content)).replay(),
                "each": lambda content: list(read_each(decode(content), 2, None, False)),
                "replay": find_game,
                "notes": parse_notes,
                "save": read_save,
                "profile": parse_profile,
            }[name]
        cap_memory(700 * 2**20 * (name == "survival"))  # its training always takes that much
        refused = 0
        for case in range(arguments.cases):
            chance = random.Random(f"{arguments.seed} {case}")
            content = mutate(chance.choice(samples), chance)
            faulthandler.dump_traceback_later(SECONDS_CAP, exit=True)
            try:
                read(content)
            except Bitboard2048Error as error:
                refused += 1
                if len(str(error)) > 1000:
                    sys.exit(f"case {case}: the message is too long to be clear: {error!s:.300}")
            except Exception:
                sys.exit(f"case {case}: {content[:500]!r}\n{traceback.format_exc()}")
    print(f"{arguments.cases - refused} read, {refused} refused")


if __name__ == "__main__":
    main()
