"""Why one move is worse than another: what each new tile would do, and how play should go on."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bitboard2048.core.board import Board, locked_cells, with_tile
from bitboard2048.core.game import Game
from bitboard2048.core.moves import MOVE_NAMES, MOVES, Move
from bitboard2048.core.rules import Rules
from bitboard2048.core.texts import tile_text
from bitboard2048.errors import Bitboard2048Error
from bitboard2048.review.judges import Judge
from bitboard2048.review.results import GradedTurn
from bitboard2048.rng import spawn_odds
from bitboard2048.search.units import Unit

_LINE = 10  # moves
_MOST_CELLS = 24  # on a board with more room, no one tile is the reason
_LARGE = 16  # a lesser merge is no reason either

Tile = tuple[int, int]  # a new one's cell and exponent


class Outcome(NamedTuple):
    """A move, the board after its slide, and the danger of each new tile: None if it ends play."""

    move: Move
    board: Board
    dangers: dict[Tile, float | None]

    def notes(self) -> dict[int, str]:
        """For each empty cell, the dangers of its small and its large tile in per cent."""
        texts: dict[int, list[str]] = {}
        for (cell, _), danger in self.dangers.items():
            text = (
                "\N{MULTIPLICATION SIGN}" if danger is None else str(min(round(100 * danger), 99))
            )
            texts.setdefault(cell, []).append(text)
        return {cell: "/".join(each) for cell, each in texts.items()}


class Reason(NamedTuple):
    played: Outcome
    best: Outcome
    sentence: str  # empty unless something simple is true
    legend: str  # what the notes mean


def explain(judge: Judge, rules: Rules, board: Board, turn: GradedTurn) -> Reason:
    played, best = (_outcome(judge, rules, board, move, turn) for move in (turn.played, turn.best))
    sentences = _sentences(judge, board, played, best) if turn.loss else iter(())
    tiles = " / ".join(f"a {board.base**exponent}" for exponent, _ in spawn_odds(rules.big_spawn))
    kinds = {Unit.SURVIVAL: "risk", Unit.CHANCE: "chance of failing"}
    what = kinds.get(judge.unit, "of the best value lost")
    legend = f"In each gap: % {what} after {tiles}. \N{MULTIPLICATION SIGN} leaves no move."
    return Reason(played, best, next(sentences, ""), legend)


def best_line(
    judge: Judge, rules: Rules, board: Board, turn: GradedTurn
) -> list[tuple[Move, Board]]:
    """The best move and the judge's next ones, each with the board after one tile that may come."""
    game, move, line = Game(rules, turn.number, board), turn.best, list[tuple[Move, Board]]()
    while len(line) < _LINE:
        before = game.board
        game.play(move)
        line.append((move, game.board))
        if game.over or _has_won(judge, before, before.slide(move)[0]):
            break
        try:
            values = judge.values([game.board], judge.quick_depth(board) - 1 or 1)[0]
        except Bitboard2048Error:
            break
        if judge.goal and not np.nanmax(values):
            break
        move = MOVES[np.nanargmax(values)]
    return line


def _has_won(judge: Judge, before: Board, after: Board) -> bool:
    return judge.goal is not None and judge.wins(judge.goal, before, after)


def _outcome(judge: Judge, rules: Rules, board: Board, move: Move, turn: GradedTurn) -> Outcome:
    after, gain = board.slide(move)
    empty = [cell for cell, exponent in enumerate(after.exponents) if not exponent]
    if len(empty) > _MOST_CELLS or not judge.allows(board, move) or _has_won(judge, board, after):
        return Outcome(move, after, {})
    tiles = [(cell, exponent) for cell in empty for exponent, _ in spawn_odds(rules.big_spawn)]
    boards = [with_tile(after, *tile) for tile in tiles]
    try:
        values = judge.best_values(boards, judge.quick_depth(board) - 1 or 1)
    except Bitboard2048Error:  # an agent may fail on boards that the game never had
        return Outcome(move, after, {})
    values += gain if judge.unit is Unit.POINTS else 0
    dangers = [
        judge.unit.danger(value, turn.value) if each.legal_moves() else None
        for each, value in zip(boards, values.tolist(), strict=True)
    ]
    return Outcome(move, after, dict(zip(tiles, dangers, strict=True)))


def _sentences(judge: Judge, board: Board, played: Outcome, best: Outcome) -> Iterator[str]:
    """True things to say, the most telling first."""
    bad, good = MOVE_NAMES[played.move], MOVE_NAMES[best.move]
    if not judge.allows(board, played.move):
        yield f"{bad.title()} shifts a locked tile, which gives up the endgame."
    if _has_won(judge, board, best.board):
        yield f"{good.title()} makes the {judge.goal}."
    fatal, also_fatal = (
        [t for t, d in each.dangers.items() if d is None] for each in (played, best)
    )
    if _weight(fatal, played) > _weight(also_fatal, best):
        yield f"After {bad}, {_some(fatal, played)} leaves no move."
    if (corner := _held_corner(board)) is not None and _holds(best.board, corner, board):
        top = tile_text(board.max_tile)
        if not _holds(played.board, corner, board):
            yield f"{bad.title()} takes the {top} out of its corner."
        forcing, also_forcing = (_forcing(each, corner) for each in (played, best))
        if _weight(forcing, played) > _weight(also_forcing, best):
            yield f"After {bad}, {_some(forcing, played)} forces the {top} out of its corner."
    if (tile := _largest_merge(board, best.board)) > max(
        _largest_merge(board, played.board), _LARGE
    ):
        yield f"{good.title()} makes a {tile_text(tile)}, and {bad} does not."
    if played.dangers and best.dangers:
        worst, least = (
            max(1 if d is None else d for d in o.dangers.values()) for o in (played, best)
        )
        tiles = [tile for tile, danger in played.dangers.items() if danger in (worst, None)]
        if worst > least + 0.01:
            yield f"After {bad}, {_some(tiles[:1], played)} is worse than any tile after {good}."


def _weight(tiles: list[Tile], outcome: Outcome) -> tuple[float, float]:
    """To compare how likely some tiles are: the share of the small ones, then of the large."""
    cells = max(outcome.board.exponents.count(0), 1)
    small = sum(exponent == 1 for _, exponent in tiles)
    return small / cells, (len(tiles) - small) / cells


def _held_corner(board: Board) -> int | None:
    cells, cols = board.exponents, board.cols
    corners = (0, cols - 1, len(cells) - cols, len(cells) - 1)
    if locked_cells(board) or cells.count(max(cells)) > 1:
        return None
    return next((cell for cell in corners if cells[cell] == max(cells)), None)


def _holds(board: Board, corner: int, before: Board) -> bool:
    return board.exponents[corner] >= before.exponents[corner]


def _forcing(outcome: Outcome, corner: int) -> list[Tile]:
    """The tiles after which there are moves, but none that keeps the corner."""
    boards = {tile: with_tile(outcome.board, *tile) for tile in outcome.dangers}
    return [
        tile
        for tile, board in boards.items()
        if (legal := board.legal_moves())
        and not any(_holds(board.slide(move)[0], corner, board) for move in legal)
    ]


def _largest_merge(before: Board, after: Board) -> int:
    made = [
        e for e in after.exponents if after.exponents.count(e) > before.exponents.count(e) and e
    ]
    return int(before.base ** max(made, default=0))


def _some(tiles: list[Tile], outcome: Outcome) -> str:
    """Words for some tiles, or for the likeliest of them."""
    if len(tiles) == len(outcome.dangers):
        return "any new tile"
    cell, exponent = min(tiles, key=lambda tile: tile[1])
    board = outcome.board
    row, col = divmod(cell, board.cols)
    height = {board.rows - 1: "bottom", 0: "top"}.get(row)
    side = {board.cols - 1: "right", 0: "left"}.get(col)
    place = f"at the {height} {side}" if height and side else f"in row {row + 1}, column {col + 1}"
    return f"a {board.base**exponent} {place}"
