"""Replays from 2048verse.com, in both of its notations. docs/formats.md has the layouts.

The facts come from 2048Verse/2048-replay-utils.
"""

import re
import string
import unicodedata
from collections.abc import Iterator
from itertools import islice

from bitboard2048._util.checks import shown
from bitboard2048.core.board import Board
from bitboard2048.core.game import Game, Spawn
from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.core.rules import Rules
from bitboard2048.errors import Bitboard2048Error, FormatError
from bitboard2048.formats.record import Record

MAX_CHARACTERS = 2_000_000

_NEW_HEAD = re.compile(r"(\d{1,3})x(\d{1,3})-[^_]{0,200}_")
_OLD_HEAD = re.compile(r"replay(?:[:_](?:(\d)x(\d))?)?")
HEAD = r"\d{1,3}x\d{1,3}-[^_\n]{0,200}_|replay"  # either
_NEW_DIGITS = (
    string.digits + string.ascii_letters + bytes([*range(192, 256), 164, 190]).decode("l1")
)
_OLD_DIGITS = bytes([*range(32, 127), *range(128, 161)]).decode("cp850")
_NEW_MOVES = (Move.UP, Move.DOWN, Move.LEFT, Move.RIGHT)
_OLD_MOVES = (Move.UP, Move.RIGHT, Move.DOWN, Move.LEFT)

_Steps = Iterator[tuple[Move, Spawn]]


def is_replay(text: str) -> bool:
    return bool(_NEW_HEAD.match(text) or _OLD_HEAD.match(text))


def parse_replay(text: str) -> Record:
    """The game in text that `is_replay`. Every tile is marked as given."""
    if len(text) > MAX_CHARACTERS:
        raise FormatError(f"the replay is over the limit of {MAX_CHARACTERS:,} characters")
    text = unicodedata.normalize("NFC", text)  # some programs part a letter from its accent
    head = _NEW_HEAD.match(text) or _OLD_HEAD.match(text)
    assert head
    body = text[head.end() :]
    if head.re is _NEW_HEAD:
        steps, last_sure = _new_steps("".join(body.split())), len(body)
    else:  # here a space is a step, unless it comes after the rest and is impossible
        body = re.sub(r"[\r\n\t]", "", body).replace("\N{NO-BREAK SPACE}", " ")
        steps, last_sure = _old_steps(body), len(body.rstrip(" "))
    try:
        rules = Rules(int(head[1] or 4), int(head[2] or 4), start="random")
    except Bitboard2048Error as error:
        raise FormatError(f"the replay's size is wrong: {error}") from None
    game = Game(rules, 0, _opening(rules, [spawn for _, spawn in islice(steps, 2)]))
    for number, (move, spawn) in enumerate(steps, 3):
        try:
            if not game.play(move, spawn):
                raise FormatError("nothing moves that way")
        except Bitboard2048Error as error:
            if number > last_sure:
                break
            raise FormatError(
                f"step {number} (move {number - 2}, {MOVE_NAMES[move]}) is impossible: {error}"
            ) from None
    return Record.from_game(game)


def _opening(rules: Rules, tiles: list[Spawn]) -> Board:
    if len(tiles) < 2:
        raise FormatError(f"the replay is cut short at step {len(tiles) + 1}, a starting tile")
    rows = [[0] * rules.cols for _ in range(rules.rows)]
    for number, (row, col, value) in enumerate(tiles, 1):
        if row >= rules.rows or col >= rules.cols or rows[row][col] or value > 4:
            raise FormatError(
                f"step {number} is impossible: a game cannot start with a {value} at ({row}, {col})"
            )
        rows[row][col] = value
    return Board.from_rows(rows)


def _digit(digits: str, character: str, step: int) -> int:
    if (digit := digits.find(character)) < 0:
        raise FormatError(f"step {step} has {shown(character)}, which no replay of this form has")
    return digit


def _new_steps(body: str) -> _Steps:
    for number, at in enumerate(range(0, len(body), 3), 1):
        digits = [_digit(_NEW_DIGITS, character, number) for character in body[at : at + 3]]
        if len(digits) < 3:
            raise FormatError(f"the replay is cut short in step {number}")
        bits = digits[1] << 7 | digits[2]  # the rest is the time taken
        yield _NEW_MOVES[bits & 3], Spawn(bits >> 7 & 7, bits >> 4 & 7, 2 << (bits >> 2 & 3))


def _old_steps(body: str) -> _Steps:
    for number, character in enumerate(body, 1):
        bits = _digit(_OLD_DIGITS, character, number)
        yield _OLD_MOVES[bits >> 5], Spawn(bits & 3, bits >> 2 & 3, 2 << (bits >> 4 & 1))
