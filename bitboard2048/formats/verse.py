"""Read a replay from 2048verse.com, in either of its notations. docs/formats.md has their bits.

The facts come from 2048Verse/2048-replay-utils. People paste a replay in quotes, in a cell of a
spreadsheet, or inside a link. The older notation uses quotes and spaces as steps, so there may be
several ways to unwrap one, and each is tried.
"""

import json
import re
import string
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from urllib.parse import unquote

from bitboard2048._util.checks import short_repr
from bitboard2048.core.board import Board
from bitboard2048.core.game import Game, Spawn
from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.core.rules import Rules
from bitboard2048.errors import Bitboard2048Error, FormatError
from bitboard2048.formats.record import Record

MAX_CHARACTERS = 2_000_000

_NEW_HEAD = re.compile(r"(\d{1,3})x(\d{1,3})-[^_]{0,200}_")
_OLD_HEAD = re.compile(r"replay(?:[:_](?:(\d)x(\d))?)?")
_NEW_DIGITS = string.digits + string.ascii_letters + "".join(map(chr, range(0xC0, 0x100))) + "¤¾"
_OLD_DIGITS = bytes([*range(32, 127), *range(128, 161)]).decode("cp850")
_NEW_MOVES = (Move.UP, Move.DOWN, Move.LEFT, Move.RIGHT)
_OLD_MOVES = (Move.UP, Move.RIGHT, Move.DOWN, Move.LEFT)

_HEAD = r"\d{1,3}x\d{1,3}-[^_\n]{0,200}_|replay"  # of either notation
_CLOSING_QUOTES = {'"': '"', "'": "'", "`": "`", "\u201c": "\u201d", "\u2018": "\u2019"}
_LINK = re.compile(r"<?(?:https?://)?(?:\w+\.)?2048verse\.com/\S*")
_CSV_CELL = re.compile(
    rf"""(?<![^,;\t\n])(?:"((?={_HEAD})(?:[^"]|""){{12,}}+)"|((?=\d+x)(?={_HEAD})[^\s,;"]++))"""
)
_JSON_STRING = re.compile(rf'"(?={_HEAD})(?:[^"\\]|\\.){{12,}}+"')
_UNREADABLE_FORMS = {
    "replay_fib": "a replay of 2048verse's Fibonacci game, whose tiles merge by other rules",
    "REPLAY_v1RPL": "a replay in the form of 2048next, which cannot be read: 2048verse's begin "
    "like 4x4-1_ or replay_",
}

_Steps = Iterator[tuple[Move, Spawn]]


def parse_replay(text: str) -> Record:
    """Return the game in text for which `find_replays` has a result. Every tile is given."""
    *likelier, last = find_replays(text)
    for replay in likelier:
        with suppress(FormatError):
            return _play(replay)
    return _play(last)


def find_replays(text: str) -> list[str]:
    """Return each way to unwrap the replay in `text`, the likeliest first; none if it has none."""
    text = text[: 2 * MAX_CHARACTERS].lstrip()
    stripped = text.rstrip()
    if "x" not in text and "replay" not in text:  # spares a large file the searches below
        return []
    if _LINK.fullmatch(stripped):
        link = unquote(stripped.strip("<>"))
        starts = re.finditer(rf"[/=#?](?=(?:{_HEAD})[^/=]{{6}})", link)
        return [link[start.end() :] for start in starts][-1:]
    if text.startswith(("{", "[")):
        cells = [cell for quoted in _JSON_STRING.findall(text) for cell in _json_string(quoted)]
    else:
        cells = [quoted.replace('""', '"') or bare for quoted, bare in _CSV_CELL.findall(text)]
    is_csv_header = re.match(r"replays?[,;\t\r\n]", text)
    whole = [text] if _match_head(text) and not is_csv_header else []
    if len(stripped) > 1 and _CLOSING_QUOTES.get(stripped[0]) == stripped[-1]:
        quotes = max(len(stripped) - len(stripped.lstrip("`")), 1)
        whole += [stripped[quotes:-quotes].lstrip(), *_json_string(stripped)]
    if len(cells) > 1 and not (whole and whole[0].startswith("replay")):
        raise FormatError(f"it holds {len(cells):,} replays: give each in a file of its own")
    return list(dict.fromkeys(filter(_match_head, whole + cells)))


def is_pasted(argument: str) -> bool:
    """Return whether an argument is a replay or a link itself, as opposed to a file's name."""
    if re.fullmatch(r"[\w /\\-]{0,200}\.[A-Za-z]{1,6}|replay[\w -]{0,9}", argument):
        return False
    return bool(re.search(r"2048verse\.com/|\d+x\d+-[^_.]*_|^\W{0,3}replay", argument, re.I))


def refuse_unreadable_forms(text: str) -> None:
    """Say what the text is, in a `FormatError`, if it is a link or a replay with no game."""
    stripped = text.strip().strip("\"'`")
    for head, description in _UNREADABLE_FORMS.items():
        if stripped.startswith(head):
            raise FormatError(f"it is {description}")
    if _LINK.fullmatch(stripped) and not find_replays(stripped):
        if "/p/" in stripped:
            raise FormatError("it is a link to one position, and no game: use `analyze`")
        raise FormatError(
            "it is a link that does not hold the game's moves: open the game on 2048verse.com, "
            "export its replay, and give that text or file"
        )


def _json_string(quoted: str) -> list[str]:
    with suppress(ValueError):
        return [str(json.loads(quoted))]
    return []


def _match_head(text: str) -> re.Match[str] | None:
    return _NEW_HEAD.match(text) or _OLD_HEAD.match(text)


def _play(replay: str) -> Record:
    """Return the game of an unwrapped replay."""
    if len(replay) > MAX_CHARACTERS:
        raise FormatError(f"the replay is over the limit of {MAX_CHARACTERS:,} characters")
    replay = unicodedata.normalize("NFC", replay)  # some programs separate a letter from its accent
    head = _match_head(replay)
    assert head
    body = replay[head.end() :]
    if head.re is _NEW_HEAD:
        steps, certain_steps = _new_steps("".join(body.split())), len(body)
    else:  # here a space is a step, unless it comes after the rest and is impossible
        body = re.sub(r"[\r\n\t]", "", body).replace("\N{NO-BREAK SPACE}", " ")
        steps, certain_steps = _old_steps(body), len(body.rstrip(" "))
    try:
        rules = Rules(int(head[1] or 4), int(head[2] or 4), start="random")
    except Bitboard2048Error as error:
        raise FormatError(f"the replay's size is wrong: {error}") from None
    game = Game(rules, 0, _first_board(rules, [spawn for _, spawn in islice(steps, 2)]))
    for number, (move, spawn) in enumerate(steps, 3):
        try:
            if not game.play(move, spawn):
                raise FormatError("nothing moves that way")
        except Bitboard2048Error as error:
            if number > certain_steps:
                break
            raise FormatError(
                f"step {number} (move {number - 2}, {MOVE_NAMES[move]}) is impossible: {error}"
            ) from None
    return Record.from_game(game)


def _first_board(rules: Rules, tiles: list[Spawn]) -> Board:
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
        raise FormatError(
            f"step {step} has {short_repr(character)}, which no replay of this form has"
        )
    return digit


def _new_steps(body: str) -> _Steps:
    for number, start in enumerate(range(0, len(body), 3), 1):
        digits = [_digit(_NEW_DIGITS, character, number) for character in body[start : start + 3]]
        if len(digits) < 3:
            raise FormatError(f"the replay is cut short in step {number}")
        bits = digits[1] << 7 | digits[2]  # ... rrr ccc tt mm: time, row, column, tile, move
        yield _NEW_MOVES[bits & 3], Spawn(bits >> 7 & 7, bits >> 4 & 7, 2 << (bits >> 2 & 3))


def _old_steps(body: str) -> _Steps:
    for number, character in enumerate(body, 1):
        bits = _digit(_OLD_DIGITS, character, number)  # mm t cc rr: move, tile, column, row
        yield _OLD_MOVES[bits >> 5], Spawn(bits & 3, bits >> 2 & 3, 2 << (bits >> 4 & 1))
