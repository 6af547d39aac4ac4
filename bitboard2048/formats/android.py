"""Games shared from andstatus/game2048, whose source gives the facts.

A JSON object tells of the game's end, and one follows it for each move and each new tile.
"""

import json
import re
from collections.abc import Iterator
from math import isqrt
from typing import Any

from bitboard2048._util.checks import as_int
from bitboard2048.core.board import Board
from bitboard2048.core.game import Game, Spawn
from bitboard2048.core.moves import MOVE_NAMES, MOVES
from bitboard2048.core.rules import Rules
from bitboard2048.errors import Bitboard2048Error, FormatError
from bitboard2048.formats.record import Record

_MOVES = dict(zip(MOVE_NAMES, MOVES, strict=True))
_GAP = re.compile(r"\s*")


def is_shared_game(text: str) -> bool:
    return text.lstrip().startswith("{") and '"finalBoard"' in text[:10_000]


def parse_shared_game(text: str) -> Record:
    """The game in text that `is_shared_game`. Every tile is marked as given."""
    try:
        objects = _objects(text)
        head = next(objects)
        end = _board(head["finalBoard"])
        game = _played(
            Rules(end.rows, end.cols, start="random"), [*head.get("playersMoves", objects)]
        )
    except FormatError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        fault = f"it has no {error}" if isinstance(error, KeyError) else f"{error!s:.200}"
        raise FormatError(f"the shared game is damaged or cut short: {fault}") from None
    if game.board != end:
        raise FormatError(
            f"the shared game is cut short: its {game.moves:,} moves stop before its end"
        )
    return Record.from_game(game)


def _objects(text: str) -> Iterator[Any]:
    decoder, at = json.JSONDecoder(), 0
    while (gap := _GAP.match(text, at)) and gap.end() < len(text):
        found, at = decoder.raw_decode(text, gap.end())
        yield found


def _tile(piece: Any) -> int:
    return 1 << as_int(piece, "a piece", 0, 64) & ~1


def _board(position: Any) -> Board:
    tiles = list(map(_tile, position["pieces"]))
    side = max(isqrt(len(tiles)), 1)
    return Board.from_rows([tiles[at : at + side] for at in range(0, len(tiles), side)])


def _kind(ply: Any) -> str:
    return str(ply.get("ply", ply.get("moveEnum", "place")))


def _spawn(ply: Any) -> Spawn:
    placed = ply["moves"][0]["first"]
    row, col = (as_int(placed["square"][axis], axis) for axis in "yx")
    return Spawn(row, col, _tile(placed["piece"]))


def _played(rules: Rules, plies: list[Any]) -> Game:
    rows = [[0] * rules.cols for _ in range(rules.rows)]
    first = next((at for at, ply in enumerate(plies) if _kind(ply) in _MOVES), len(plies))
    for ply in plies[:first]:
        if _kind(ply) == "load":
            rows = _board(ply["moves"][0]["board"]).to_rows()
        else:
            row, col, rows[row][col] = _spawn(ply)
    game = Game(rules, 0, Board.from_rows(rows))
    for ply, answer in zip(plies[first::2], plies[first + 1 :: 2], strict=False):
        try:
            if _kind(ply) not in _MOVES or _kind(answer) != "place":
                raise FormatError("moves and new tiles must take turns")
            if not game.play(_MOVES[_kind(ply)], _spawn(answer)):
                raise FormatError("nothing moves that way")
        except Bitboard2048Error as error:
            raise FormatError(f"move {game.moves + 1} is impossible: {error}") from None
    return game
