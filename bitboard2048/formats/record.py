"""Read and write a record: a game's rules, seed and start, then each move and the tile after it.

    bitboard2048 record 1
    size 4x4
    ...
    board - - - - / 2 - - - / - - - - / - - 2 -
    left 2 3 2
    hint up
    up 3 0 4
    end 2 0

A save shares the header and the lines for moves and hints.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from bitboard2048._util.checks import as_instance, parse_whole, short_repr
from bitboard2048._util.files import StrPath, decode, read_limited, write_atomically
from bitboard2048.core.board import Board, one_line
from bitboard2048.core.game import Game, Spawn
from bitboard2048.core.moves import MOVE_NAMES, MOVES_BY_NAME, Move
from bitboard2048.core.rules import Rules, parse_size
from bitboard2048.core.timeline import Step, Timeline, given_tile, step_of
from bitboard2048.errors import (
    Bitboard2048Error,
    FormatError,
    NewerVersionError,
    UnreachableTargetWarning,
)

VERSION = 2  # which adds `assisted` and `hint` lines; any other game is still written as version 1
MAX_BYTES = 32_000_000

_FIELDS = ("size", "base", "target", "big-spawn", "start", "seed", "board")
_STEP = re.compile(r"(left|right|up|down) (\d{1,2}) (\d{1,2}) (\d{1,19})( given)?")
_END = re.compile(r"end (\d{1,12}) (\d{1,4000})")

HINT_LINES = {f"hint {name}": move for name, move in MOVES_BY_NAME.items()}

Lines = Iterator[tuple[int, str]]
Hints = dict[int, set[Move]]  # the moves that were advised, by how many had been played


@dataclass(frozen=True)
class Record:
    """A game as it was written down. Reading one checks its syntax; `replay` checks its play.

    A game is `assisted` if its player had help, such as hints or undo, or its tiles were chosen.
    `hinted` has the numbers, from 1, of the moves that a hint had advised.
    """

    rules: Rules
    seed: int
    start: Board
    steps: tuple[Step, ...]
    score: int
    assisted: bool = False
    hinted: frozenset[int] = frozenset()

    @staticmethod
    def from_game(game: Game, assisted: bool = False) -> Record:
        """Return the record of a game so far. Moves that were undone are not in it."""
        as_instance(game, "game", Game)
        steps = tuple(step_of(game, index) for index in range(game.moves))
        return Record(game.rules, game.seed, game.start, steps, game.score, assisted)

    @staticmethod
    def parse(text: str) -> Record:
        """Return the record in `text`."""
        if len(as_instance(text, "a record", str)) > MAX_BYTES:
            raise FormatError(f"the record is over the limit of {MAX_BYTES // 10**6} MB")
        lines = numbered_lines(text)
        game = read_header(lines, "record", VERSION)
        steps: list[Step] = []
        hints: Hints = {}
        assisted = False
        for number, line in lines:
            if end := _END.fullmatch(line):
                break
            if line == "assisted":
                assisted = True
            elif line in HINT_LINES:
                hints.setdefault(len(steps), set()).add(HINT_LINES[line])
            else:
                steps.append(read_step(number, line))
        else:
            raise FormatError(
                f"the record is cut short after move {len(steps)}: it has no end line"
            )
        assisted, hinted = assisted or bool(hints), hinted_moves(steps, hints)
        record = Record(
            game.rules, game.seed, game.board, tuple(steps), int(end[2]), assisted, hinted
        )
        if int(end[1]) != len(steps):
            _replayed(record)  # a lost line makes a later move wrong, which tells where it was
            raise FormatError(
                f"line {number}: it counts {end[1]} moves, but there are {len(steps)}"
            )
        for number, line in lines:
            raise FormatError(f"line {number}: {short_repr(line)} comes after the end line")
        return record

    @staticmethod
    def load(path: StrPath) -> Record:
        """Return the record in a file."""
        text = decode(read_limited(path, MAX_BYTES))
        try:
            return Record.parse(text)
        except FormatError as error:
            raise type(error)(f"{path}: {error}") from None

    def save(self, path: StrPath) -> None:
        """Write the record to a file, atomically."""
        content = str(self).encode()
        if len(content) > MAX_BYTES:
            raise FormatError(f"{len(self.steps):,} moves are too many for a record")
        write_atomically(path, content, keep=True)

    def replay(self) -> Game:
        """Recompute the game. A `FormatError` names the first move that is wrong."""
        verify_record(self)
        game = Game(self.rules, self.seed, self.start)
        for step in self.steps:
            game.play(step.move, given_tile(step))
        return game

    def __str__(self) -> str:
        assisted = self.assisted or bool(self.hinted)
        header = header_text(
            "record", VERSION if assisted else 1, self.rules, self.seed, self.start
        )
        if assisted:
            header += "assisted\n"
        steps = "".join(
            hint_text(step.move) + step_text(step) if number in self.hinted else step_text(step)
            for number, step in enumerate(self.steps, 1)
        )
        return f"{header}{steps}end {len(self.steps)} {self.score}\n"


def _replayed(record: Record) -> Timeline:
    timeline = Timeline(record.rules, record.seed, record.start)
    timeline.steps = list(record.steps)
    timeline.seek(len(record.steps))
    return timeline


def verify_record(record: Record) -> Timeline:
    """Return the record played to its end, with each move checked against the rules and seed."""
    timeline = _replayed(record)
    if timeline.score != record.score:
        raise FormatError(f"the moves score {timeline.score}, but the record says {record.score}")
    return timeline


def step_text(step: Step) -> str:
    """Return the line for a move, with its line end."""
    row, col, value = step.spawn
    suffix = " given" if step.given else ""
    return f"{MOVE_NAMES[step.move]} {row} {col} {value}{suffix}\n"


def hint_text(move: Move) -> str:
    """Return the line for a hint that advised a move, with its line end."""
    return f"hint {MOVE_NAMES[move]}\n"


def hinted_moves(steps: Sequence[Step], hints: Hints) -> frozenset[int]:
    """Return the numbers, from 1, of the steps that followed a hint."""
    return frozenset(
        index + 1
        for index, advised in hints.items()
        if index < len(steps) and steps[index].move in advised
    )


def read_step(number: int, line: str) -> Step:
    """Return the move on a line. `number` is the line's, for an error."""
    if step := _parse_step(line):
        return step
    raise FormatError(f"line {number}: {short_repr(line)} is not a move such as 'left 2 3 4'")


@lru_cache(maxsize=65536)  # a long game has the same few lines again and again
def _parse_step(line: str) -> Step | None:
    if match := _STEP.fullmatch(line):
        spawn = Spawn(*map(int, match.group(2, 3, 4)))
        return Step(MOVES_BY_NAME[match[1]], spawn, given=bool(match[5]))
    return None


def header_text(kind: str, version: int, rules: Rules, seed: int, start: Board) -> str:
    """Return the lines that begin a file, whose `kind` is `record` or `save`."""
    size = f"{rules.rows}x{rules.cols}"
    values = (size, rules.base, rules.target, rules.big_spawn, rules.start, seed, one_line(start))
    fields = "".join(f"{name} {value}\n" for name, value in zip(_FIELDS, values, strict=True))
    return f"bitboard2048 {kind} {version}\n{fields}"


def numbered_lines(text: str) -> Lines:
    """Yield each line that says something, after its number: in lower case, with no comment."""
    text = text.lstrip("\N{ZERO WIDTH NO-BREAK SPACE}").replace("\r\n", "\n").replace("\r", "\n")
    number, position = 1, 0
    for match in re.finditer(r"\S[^\n]*", text):
        number += text.count("\n", position, match.start())
        position = match.end()
        if line := " ".join(match[0].partition("#")[0].lower().split(maxsplit=10_000)):
            yield number, line


def read_header(lines: Lines, kind: str, version: int) -> Game:
    """Read the lines that begin a record or a save, and return the game before its first move."""
    _, first = next(lines, (0, ""))
    match = re.fullmatch(rf"bitboard2048 {kind} ([1-9]\d{{0,8}})", first)
    if not match:
        raise FormatError(f"not a {kind}: it must begin 'bitboard2048 {kind} 1'")
    if int(match[1]) > version:
        raise NewerVersionError(
            f"this {kind} has version {match[1]}: it needs a newer bitboard2048"
        )
    values = []
    for name in _FIELDS:
        number, line = next(lines, (0, ""))
        if not line.startswith(f"{name} "):
            fault = f"line {number} is {short_repr(line)}" if line else f"the {kind} ends"
            raise FormatError(f"the {name} line is missing: {fault}")
        values.append(line.removeprefix(f"{name} "))
    size, base, target, big_spawn, start, seed, board = values
    try:
        shape = parse_size(size)
        with warnings.catch_warnings(action="ignore", category=UnreachableTargetWarning):
            rules = Rules(
                *shape,
                parse_whole(base, "base"),
                parse_whole(target, "target"),
                _parse_big_spawn(big_spawn),
                start,
            )
        return Game(rules, parse_whole(seed, "seed"), Board.parse(board, rules.base, shape))
    except Bitboard2048Error as error:
        raise FormatError(f"in the header: {error}") from None


def _parse_big_spawn(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise FormatError(
            f"big-spawn must be a number such as 0.1, not {short_repr(text)}"
        ) from None
