"""Read a game shared from the Android app andstatus/game2048, whose source gives the facts.

The file is a series of JSON objects. The first has the final board. Each of the others is a "ply":
either a move, with where every tile went, or a new tile.

A move that replaces an undone one counts its `retries`. With each retry the app also drops the ply
before that move from its history: first the last new tile, then the move before that, and so on.
The lost plies are found by trying them all, and keeping the boards that fit the rest of the game.
"""

from collections.abc import Iterator
from itertools import product, takewhile
from math import isqrt
from typing import Any, NamedTuple

from bitboard2048._util.checks import as_int
from bitboard2048._util.files import json_values
from bitboard2048.core.board import Board, with_tile
from bitboard2048.core.game import Game, Spawn
from bitboard2048.core.moves import MOVES_BY_NAME, Move
from bitboard2048.core.rules import Rules
from bitboard2048.core.tiles import face_value
from bitboard2048.errors import FormatError
from bitboard2048.formats.record import Record

_MAX_BOARDS = 50_000  # that may fit the game so far


class _History(NamedTuple):
    """The plies that lead to a board, as a linked list that the alternatives can share."""

    earlier: "_History | None"
    ply: Move | Spawn


_Boards = dict[Board, _History | None]  # every board that fits the plies so far


def is_shared_game(text: str) -> bool:
    """Return whether the text begins as a shared game does."""
    return text.lstrip().startswith("{") and '"finalBoard"' in text[:10_000] and '"pieces"' in text


def parse_shared_game(text: str) -> Record:
    """Return the game in the text. Every tile is marked as given, and a retry makes it assisted."""
    try:
        objects = json_values(text)
        head = next(objects)
        return _read_game(head["finalBoard"], list(head.get("playersMoves", objects)))
    except FormatError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        fault = f"it has no {error}" if isinstance(error, KeyError) else f"{error!s:.200}"
        raise FormatError(f"the shared game is damaged or cut short: {fault}") from None


def _read_game(final: Any, plies: list[Any]) -> Record:
    end = _board(final)
    opening = list(takewhile(lambda ply: _name(ply) not in MOVES_BY_NAME, plies))
    start = Board.from_rows([[0] * end.cols] * end.rows)
    for ply in opening:
        is_load = _name(ply) == "load"
        start = _board(ply["moves"][0]["board"]) if is_load else _placed(start, ply)[0]
    has_lost_plies = final.get("plyNumber", 0) > len(plies)
    boards = _follow(start, plies[len(opening) :], has_lost_plies)
    if end not in boards:
        raise FormatError("the shared game is cut short: its moves stop before its final board")

    played: list[Any] = []
    history = boards[end]
    while history:
        played.append(history.ply)
        history = history.earlier
    played.reverse()
    if not any(start.exponents):  # a retry of the first move lost the starting tile
        row, col, value = played.pop(0)
        start = with_tile(start, row * start.cols + col, value // 2)
    game = Game(Rules(end.rows, end.cols, start="random"), 0, start)
    for move, spawn in zip(played[::2], played[1::2], strict=False):
        game.play(move, spawn)
    return Record.from_game(game, any(item.get("retries") for item in (final, *plies)))


def _follow(start: Board, plies: list[Any], has_lost_plies: bool) -> _Boards:
    """Return every board that the plies can lead to. With none lost, there is one."""
    boards: _Boards = {start: None}
    moves, tile_is_due = 0, not any(start.exponents)
    for ply in plies:
        is_move = _name(ply) in MOVES_BY_NAME
        if is_move:
            moves += 1
            lost = as_int(ply.get("retries", 0), "retries") if has_lost_plies else 0
            if lost % 2 != tile_is_due:  # moves and tiles take turns
                lost += 1
            for remaining in range(lost, 0, -1):
                boards = _after_any_tile(boards) if remaining % 2 else _after_any_move(boards)
                if len(boards) > _MAX_BOARDS:
                    raise FormatError(f"move {moves} was retried so often that the app lost it")
        elif _name(ply) != "place" or not tile_is_due:
            raise FormatError(f"move {moves + 1} is impossible: moves and tiles must take turns")
        boards = dict(_after_ply(boards, ply))
        if not boards:
            raise FormatError(f"move {moves} is impossible on the board that comes before it")
        tile_is_due = is_move
    return boards


def _after_ply(boards: _Boards, ply: Any) -> Iterator[tuple[Board, _History]]:
    """Yield what the ply makes of each board that it fits."""
    for board, history in boards.items():
        if (move := MOVES_BY_NAME.get(_name(ply))) is None:
            if not board.exponents[_cell(board, ply["moves"][0]["first"])]:
                after, spawn = _placed(board, ply)
                yield after, _History(history, spawn)
        else:
            after, _ = board.slide(move)
            if after is not board and list(after.exponents) == _with_tiles_moved(board, ply):
                yield after, _History(history, move)


def _with_tiles_moved(board: Board, ply: Any) -> list[int] | None:
    """Return the exponents after a move's tiles have gone where it says; None if one is missing."""
    cells = list(board.exponents)
    for motion in ply["moves"]:
        for tile in filter(None, (motion["first"], motion.get("second"))):
            if cells[_cell(board, tile)] != tile["piece"]:
                return None
            cells[_cell(board, tile)] = 0
        arrival = motion.get("merged") or motion["first"] | {"square": motion["destination"]}
        cells[_cell(board, arrival)] = arrival["piece"]
    return cells


def _after_any_tile(boards: _Boards) -> _Boards:
    after: _Boards = {}
    for board, history in boards.items():
        empty = [cell for cell, exponent in enumerate(board.exponents) if not exponent]
        for cell, exponent in product(empty, (1, 2)):
            spawn = Spawn(*divmod(cell, board.cols), 2**exponent)
            after.setdefault(with_tile(board, cell, exponent), _History(history, spawn))
    return after


def _after_any_move(boards: _Boards) -> _Boards:
    return {
        board.slide(move)[0]: _History(history, move)
        for board, history in boards.items()
        for move in board.legal_moves()
    }


def _name(ply: Any) -> str:
    """Return `left`, `right`, `up`, `down`, `place` or `load`."""
    return str(ply.get("ply", ply.get("moveEnum", "place")))


def _cell(board: Board, tile: Any) -> int:
    row = as_int(tile["square"]["y"], "y", 0, board.rows - 1)
    return row * board.cols + as_int(tile["square"]["x"], "x", 0, board.cols - 1)


def _placed(board: Board, ply: Any) -> tuple[Board, Spawn]:
    """Return the board with a ply's new tile, and that tile."""
    tile = ply["moves"][0]["first"]
    cell, exponent = _cell(board, tile), as_int(tile["piece"], "a new piece", 1, 2)
    return with_tile(board, cell, exponent), Spawn(*divmod(cell, board.cols), 2**exponent)


def _board(position: Any) -> Board:
    """Return the board in one of the app's positions, whose pieces are exponents."""
    tiles = [face_value(as_int(piece, "a piece", 0, 64), 2) for piece in position["pieces"]]
    side = max(isqrt(len(tiles)), 1)
    return Board.from_rows([tiles[start : start + side] for start in range(0, len(tiles), side)])
