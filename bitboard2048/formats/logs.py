"""Read a log: a game's boards in order, as any program may have written them.

The boards decide everything. Each move and new tile follows from two boards in a row, because
programs number their moves in different ways. The grid is the one on which the boards make a game.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from bitboard2048.core.board import Board, from_cells, one_line
from bitboard2048.core.moves import MOVES, Move
from bitboard2048.core.position import read_position
from bitboard2048.core.position.cells import Size
from bitboard2048.core.rules import Rules
from bitboard2048.core.tiles import MAX_BASE, MAX_SIDE, exponent_of
from bitboard2048.core.timeline import Step, steps_between
from bitboard2048.errors import Bitboard2048Error, FormatError
from bitboard2048.formats import boards
from bitboard2048.formats.boards.items import BoardText, Item, sample_of
from bitboard2048.formats.boards.transcripts import usual_width
from bitboard2048.formats.record import Record
from bitboard2048.rng import BIG_SPAWN

# Returns the best of the moves, each of which could have led from the board to the log's next.
ChooseMove = Callable[[Rules, Board, list[Move]], Move]

_SAMPLE_BOARDS = 20
_MAX_TRIED_HEIGHT = 8
_MAX_TRIED_SIZES = 16
_MAX_EXPONENT = 40
_MIN_AGREEMENT = 0.9  # the share of a log's words that must fit its boards, or none is trusted
_MIN_EVIDENCE = math.log(100_000)  # how much likelier other odds must make the new tiles
_PLAIN_CELLS = re.compile(r'[\d\s,/\[\]()"-]+')


class _Notation(NamedTuple):
    """What the numbers in a log's boards mean."""

    size: Size
    base: int
    exponents: bool


class _Turn(NamedTuple):
    """A board, and every move that leads from it to the next."""

    board: Board
    steps: list[Step]
    next_number: int  # of the next board among all in the file, counted from 0


class _Log:
    """A game, as far as it can be followed from board to board."""

    def __init__(self, items: Iterable[Item], notation: _Notation, has_lines: bool = True) -> None:
        self.notation = notation
        self.board: Board | None = None
        self.turns: list[_Turn] = []
        self.words: list[list[Move]] = [[]]  # those before each board, and after the last
        self.has_undo = False
        self.gap = ""  # why the game could not be followed to the last item
        self.unreadable = ""  # the fault of any text that was skipped since the last new board
        self.unreadable_start = ""  # and of any before the first
        for item in items:
            if not isinstance(item, BoardText):
                self.words[-1].append(item)
                continue
            place = f"board {len(self.words):,}"
            if has_lines:
                place += f" (line {item.line:,})"
            try:
                board = _parse_board(item.text, notation)
            except Bitboard2048Error as error:
                self.unreadable = f"{place} cannot be read: {error}"
                continue
            if not self._go_to(board):
                self.gap = self.unreadable or self._describe_gap(place, board)
                break
            self.words.append([])

    def _go_to(self, board: Board) -> bool:
        """Take the log's next board. Returns False if it does not follow from the last."""
        before = self.board
        if before is None:
            self.unreadable_start = self.unreadable
        elif board == before:
            return True  # a blocked move, or a table with the boards before and after each move
        elif steps := steps_between(before, board):
            self.turns.append(_Turn(before, steps, len(self.words) - 1))
        elif self.turns and board == self.turns[-1].board:
            self.turns.pop()
            self.has_undo = True
        elif any(before.slide(move)[0] == board for move in MOVES):
            return True  # it was printed before its new tile
        elif self.turns or sum(map(bool, before.exponents)) > 1:
            return False  # unless the starting tiles are still being placed
        self.board, self.unreadable = board, ""
        return True

    def _describe_gap(self, place: str, board: Board) -> str:
        assert self.board
        message = (
            f"{place} does not follow from the one before it: no move and new tile lead from "
            f"{one_line(self.board):.200} to {one_line(board):.200}. "
        )
        if sum(map(bool, board.exponents)) <= 2:
            return message + "If another game starts there, give each game in a file of its own"
        return message + "A board may be missing"


def _parse_board(text: str, notation: _Notation) -> Board:
    size, base, exponents = notation
    numbers = re.findall(r"\d{1,100}|-", text) if _PLAIN_CELLS.fullmatch(text) else []
    if len(numbers) == math.prod(size):  # nearly always, and many times quicker than `Board.parse`
        cells: list[Any] = [0 if number == "-" else int(number) for number in numbers]
        if not exponents:
            cells = [exponent_of(value, base) for value in cells]
        if None not in cells and max(cells) <= _MAX_EXPONENT:
            return from_cells(tuple(cells), (*size, base))
    return Board.parse(text, base, size, exponents=exponents)


def parse_log(text: str, choose_move: ChooseMove | None = None) -> tuple[Record, str]:
    """Return the game in a log, and sentences for the user on anything that was assumed.

    Where several moves fit and the log names none of them, `choose_move` picks one. Without it,
    the first in the order of `Move` is taken.
    """
    text, is_json = boards.prepare(text, is_log=True)
    trial = _best_trial(sample_of(text))
    if trial is None:
        raise FormatError("it is not a record, a save, a replay or a log of boards")
    notation = trial.notation
    items = boards.find_boards(text, notation.size, is_log=True)
    log = _Log(items, notation, has_lines=not is_json)
    if log.gap:
        raise FormatError(log.gap)
    if not log.turns:
        raise FormatError(log.unreadable or "it holds one position, and no game: use `analyze`")

    faults = {"starts late": log.unreadable_start, "ends early": log.unreadable}
    notes = [f"The game {how}, because {fault}." for how, fault in faults.items() if fault]
    big_tiles = sum(turn.steps[0].spawn.value > notation.base for turn in log.turns)
    big_spawn = _implied_odds(big_tiles, len(log.turns))
    if big_spawn != BIG_SPAWN:
        notes.append(
            f"{big_tiles:,} of the log's {len(log.turns):,} new tiles are {notation.base**2}s, "
            f"so their chance is taken to be {big_spawn:g}, and not {BIG_SPAWN}."
        )
    rules = Rules(*notation.size, notation.base, big_spawn=big_spawn, start="random")
    steps = []
    for turn, named in zip(log.turns, _named_moves(log), strict=True):
        fitting = {step.move: step for step in turn.steps}
        if named not in fitting and len(fitting) > 1 and choose_move:
            named = choose_move(rules, turn.board, list(fitting))
        steps.append(fitting[named] if named in fitting else turn.steps[0])
    score = sum(turn.board.slide(step.move)[1] for turn, step in zip(log.turns, steps, strict=True))
    return Record(rules, 0, log.turns[0].board, tuple(steps), score, log.has_undo), " ".join(notes)


def is_log(text: str) -> bool:
    """Return whether the first boards in the text make at least one move of a game."""
    trial = _best_trial(sample_of(boards.prepare(text, is_log=True)[0]))
    return bool(trial and trial.turns)


def _best_trial(sample: str) -> _Log | None:
    """Return the first boards' game on the grid where it is longest; None if there are none."""
    as_laid_out = _trial(sample, None)
    if as_laid_out and as_laid_out.turns and not as_laid_out.gap:
        return as_laid_out
    # A line of numbers is one row of a board of any height, or else all of a board.
    width = usual_width(sample)
    sizes = [(height, width) for height in range(1, max(width, _MAX_TRIED_HEIGHT) + 1)]
    sizes += [(height, width // height) for height in range(2, width) if width % height == 0]
    sizes += [(3, 3), (5, 5)]  # among other columns
    sizes = [size for size in sizes if 0 < min(size) <= max(size) <= MAX_SIDE]
    sizes.sort(key=lambda size: abs(size[0] - size[1]))  # the squarest first
    trials = [as_laid_out, *(_trial(sample, size) for size in sizes[:_MAX_TRIED_SIZES])]
    best = max(filter(None, trials), key=lambda trial: len(trial.turns), default=None)
    # One move on another grid may be chance: half of a position may lead to its other half.
    needed = 2 if as_laid_out else 1
    return best if best and len(best.turns) >= needed else as_laid_out


def _trial(sample: str, size: Size | None) -> _Log | None:
    """Return the game that the first boards make at this size; None if none can be read."""
    notation = _notation_of(sample, size)
    return _Log(_first_boards(sample, notation.size), notation) if notation else None


def _first_boards(sample: str, size: Size | None) -> Iterator[BoardText]:
    items = boards.find_boards(sample, size, is_log=True)
    return islice((item for item in items if isinstance(item, BoardText)), _SAMPLE_BOARDS)


def _notation_of(sample: str, size: Size | None) -> _Notation | None:
    """Return the size and the base of the first boards, or None if none can be read."""
    grids = []
    for item in _first_boards(sample, size):
        with suppress(Bitboard2048Error):
            grids.append(read_position(item.text, 2, item.size or size).rows)
    sizes = Counter((len(rows), len(rows[0])) for rows in grids if rows and rows[0])
    if not sizes:
        return None
    height, width = sizes.most_common(1)[0][0]
    grids = [rows for rows in grids if len(rows) == height and len(rows[0]) == width]
    tiles = Counter(value for rows in grids for row in rows for value in row if value)
    if not tiles or not height * width > 1 or max(height, width) > MAX_SIDE:
        return None
    smallest = min(tiles)
    if smallest == 1:
        return _Notation((height, width), 2, exponents=max(tiles) <= _MAX_EXPONENT)
    has_own_base = exponent_of(smallest, 2) is None and smallest <= MAX_BASE
    base = smallest if has_own_base and 2 not in tiles else 2
    return _Notation((height, width), base, exponents=False)


def _named_moves(log: _Log) -> list[Move | None]:
    """Return the move that the log names for each turn, or None where it names none.

    A program may write a move between the two boards, before both, after both, or in a list of
    its own, and other moves may be mentioned near it. The place is the one that fits most often.
    """
    numbers = [turn.next_number for turn in log.turns]
    all_words = [word for words in log.words for word in words]
    places = [
        [log.words[number + offset][part] for number in numbers]
        for offset in (0, -1, 1)
        for part in (slice(-1, None), slice(1))  # the last word there, or the first
    ]
    places.append([all_words[number - 1 : number] for number in numbers])

    def fits(place: list[list[Move]]) -> int:
        pairs = zip(place, log.turns, strict=True)
        return sum(step.move in words for words, turn in pairs for step in turn.steps)

    best = max(places, key=fits)
    is_trusted = fits(best) >= _MIN_AGREEMENT * sum(map(bool, best))
    return [words[0] if words and is_trusted else None for words in best]


def _implied_odds(big_tiles: int, tiles: int) -> float:
    """Return the chance of a 4: the usual one, unless the new tiles all but rule that out."""

    def log_likelihood(chance: float) -> float:
        counts = ((big_tiles, chance), (tiles - big_tiles, 1 - chance))
        return sum(count * math.log(probability) for count, probability in counts if count)

    share = big_tiles / tiles
    if log_likelihood(share) - log_likelihood(BIG_SPAWN) < _MIN_EVIDENCE:
        return BIG_SPAWN
    return share if share in (0, 1) else min(max(round(share * 20), 1), 19) / 20  # to 5%
