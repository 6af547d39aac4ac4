"""Read and write a saved game: a record's header, then a journal that is only ever added to.

    left 2 3 2                a move and its tile, as in a record
    undo
    hint left                 a hint advised this move on the board as it is now
    assisted                  the game can no longer set a best score
    continued                 the player chose to go on past the win
    at CRC SCORE BOARD        after every 256th move, so that loading need not replay them all

CRC is the CRC-32 of every line so far, this one's score and board included.

A save has version 1 until its first hint, which only version 2 knows. So that nothing else has to
change then, the CRC always reads the version as 1.
"""

import zlib
from dataclasses import dataclass, field

from bitboard2048.core.board import Board, one_line
from bitboard2048.core.game import Spawn
from bitboard2048.core.moves import Move
from bitboard2048.core.timeline import CHECKPOINT_EVERY, Checkpoint, Timeline, given_tile, put_step
from bitboard2048.errors import Bitboard2048Error, FormatError
from bitboard2048.formats.record import (
    HINT_LINES,
    Hints,
    Record,
    header_text,
    hint_text,
    hinted_moves,
    numbered_lines,
    read_header,
    read_step,
    step_text,
)

VERSION = 2
MAX_BYTES = 64_000_000  # which whoever reads the file enforces

_FLAGS = ("assisted", "continued")
_FIRST_LINE = b"bitboard2048 save %d"


@dataclass
class SavedGame:
    """A game whose every change adds lines to `unwritten`, for the caller to put in a file."""

    timeline: Timeline
    flags: set[str]
    unwritten: str = ""
    _crc: int = 0
    hints: Hints = field(default_factory=dict)

    @staticmethod
    def begin(timeline: Timeline) -> "SavedGame":
        """Return the save of a game that has no moves yet."""
        saved = SavedGame(timeline, set())
        saved._add(_header(timeline))
        return saved

    @staticmethod
    def of(record: Record, moves: int | None = None, seed: int | None = None) -> "SavedGame":
        """Return a save of a record, or of its first `moves`. A `seed` changes later tiles."""
        saved = SavedGame.begin(
            Timeline(record.rules, record.seed if seed is None else seed, record.start)
        )
        for number, step in enumerate(record.steps[:moves], 1):
            if number in record.hinted:
                saved.hint(step.move)
            saved.play(step.move, given_tile(step) if seed is None else step.spawn)
        if record.assisted:
            saved.flag("assisted")
        return saved

    def record(self) -> Record:
        """Return the record of the game up to its current move. It is assisted if the game is."""
        game, assisted = self.timeline, "assisted" in self.flags
        steps = tuple(game.steps[: game.moves])
        hinted = hinted_moves(steps, self.hints)
        return Record(game.rules, game.seed, game.start, steps, game.score, assisted, hinted)

    def play(self, move: Move, spawn: Spawn | None = None) -> bool:
        """Play a move, as `Game.play` does."""
        timeline, index = self.timeline, self.timeline.moves
        undone = timeline.steps[index] if index < len(timeline.steps) else None
        if not timeline.play(move, spawn):
            return False
        if undone not in (None, timeline.steps[index]):
            self.hints = _hints_up_to(index, self.hints)
        self._add(step_text(timeline.steps[index]))
        if timeline.moves % CHECKPOINT_EVERY == 0:
            position = f"{timeline.score} {one_line(timeline.board)}\n"
            self._crc = zlib.crc32(position.encode(), self._crc)
            self.unwritten += f"at {self._crc:08x} {position}"
        return True

    def undo(self) -> bool:
        """Take back a move, which makes the game assisted. Returns False if there is none."""
        if not self.timeline.moves:
            return False
        self.timeline.seek(self.timeline.moves - 1)
        self.flag("assisted")
        self._add("undo\n")
        return True

    def redo(self) -> bool:
        """Play the move that was last undone. Returns False if there is none."""
        steps, moves = self.timeline.steps, self.timeline.moves
        return moves < len(steps) and self.play(steps[moves].move, given_tile(steps[moves]))

    def hint(self, move: Move) -> None:
        """Note that a hint advised a move on the current board, which makes the game assisted."""
        self.flag("assisted")
        if move not in (advised := self.hints.setdefault(self.timeline.moves, set())):
            advised.add(move)
            self._add(hint_text(move))

    def flag(self, name: str) -> None:
        """Mark the game `assisted` or `continued`, for good."""
        if name not in self.flags:
            self.flags.add(name)
            self._add(f"{name}\n")

    def _add(self, text: str) -> None:
        self._crc = zlib.crc32(text.encode(), self._crc)
        self.unwritten += text


def _header(timeline: Timeline) -> str:
    return header_text("save", 1, timeline.rules, timeline.seed, timeline.start)


def _hints_up_to(moves: int, hints: Hints) -> Hints:
    """Return the hints that still hold when a game takes another way after so many moves."""
    return {index: advised for index, advised in hints.items() if index <= moves}


def needs_upgrade(content: bytes | bytearray, game: SavedGame) -> bool:
    """Return whether a file begins with too low a version for its game."""
    return bool(game.hints) and content.startswith(_FIRST_LINE % 1)


def upgraded(content: bytes, game: SavedGame) -> bytes:
    """Return a whole file with the version that its game needs."""
    if not needs_upgrade(content, game):
        return content
    return content.replace(_FIRST_LINE % 1, _FIRST_LINE % VERSION, 1)


def whole_lines(content: bytes) -> bytes:
    """Return the file without a last line that a killed process left half written."""
    return content[: content.rfind(b"\n") + 1]


def parse_save(content: bytes, engine: str = "auto") -> SavedGame:
    """Return the game in a save file, checked by its checksums and its last moves."""
    lines = numbered_lines(whole_lines(content).decode(errors="replace"))
    game = read_header(lines, "save", VERSION)
    if engine != "list":
        engine = "auto"  # a save's rules may not suit the bitboard
    timeline = Timeline(game.rules, game.seed, game.board, engine)
    crc, moves = zlib.crc32(_header(timeline).encode()), 0
    flags: set[str] = set()
    hints: Hints = {}
    for number, line in lines:
        if line.startswith("at "):
            checksum, _, position = line[3:].partition(" ")
            crc = zlib.crc32(f"{position}\n".encode(), crc)
            if checksum != f"{crc:08x}":
                raise FormatError(f"line {number}: the checksum of the lines before it is wrong")
            if moves == len(timeline.checkpoints) * CHECKPOINT_EVERY:
                timeline.checkpoints.append(_read_checkpoint(number, position, timeline))
            continue
        crc = zlib.crc32(f"{line}\n".encode(), crc)
        if line in _FLAGS:
            flags.add(line)
        elif line == "undo" and moves:
            moves -= 1
        elif line in HINT_LINES:
            hints.setdefault(moves, set()).add(HINT_LINES[line])
        else:
            step = read_step(number, line)
            if moves < len(timeline.steps) and timeline.steps[moves] != step:
                hints = _hints_up_to(moves, hints)
            put_step(timeline.steps, timeline.checkpoints, moves, step)
            moves += 1
    timeline.seek(len(timeline.steps))  # checks the moves since the last checksum
    timeline.seek(moves)
    return SavedGame(timeline, flags, "", crc, hints)


def _read_checkpoint(number: int, position: str, timeline: Timeline) -> Checkpoint:
    score, _, board = position.partition(" ")
    rules = timeline.rules
    try:
        return Checkpoint(Board.parse(board, rules.base, (rules.rows, rules.cols)), abs(int(score)))
    except (Bitboard2048Error, ValueError) as error:
        raise FormatError(f"line {number}: {error}") from None
