"""Why a move is worse than the best: what each new tile would do, and how play should go on."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from bitboard2048.core.board import Board, locked_cells, with_tile
from bitboard2048.core.game import Game
from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.core.rules import Rules
from bitboard2048.core.texts import tile_text
from bitboard2048.errors import Bitboard2048Error
from bitboard2048.review.grades import GradedTurn
from bitboard2048.review.judges import Judge
from bitboard2048.rng import spawn_odds
from bitboard2048.search.units import Unit

_LINE_MOVES = 10
_MAX_EMPTY_CELLS = 24  # on a board with more room, no one tile is the reason
_SMALL_MERGE = 16  # missing a merge of up to this tile is no reason either
_DEAD_MARK = "\N{MULTIPLICATION SIGN}"

NewTile = tuple[int, int]  # its cell and its exponent


class Outcome(NamedTuple):
    """A move, its afterstate, and the danger of each tile that may come next.

    A danger is from 0 to 1, or None for a tile that leaves no move. With `are_chances` it is the
    chance of missing the goal, and otherwise `Unit.danger`.
    """

    move: Move
    board: Board
    dangers: dict[NewTile, float | None]
    are_chances: bool = False

    def cell_notes(self) -> dict[int, str]:
        """Return for each empty cell the figures of its small and its large tile, as in "97/41"."""
        texts = defaultdict(list)
        for (cell, _), danger in self.dangers.items():
            if danger is None:
                texts[cell].append(_DEAD_MARK)
            else:
                share = 1 - danger if self.are_chances else danger
                texts[cell].append(str(min(round(100 * share), 99)))
        return {cell: "/".join(pair) for cell, pair in texts.items()}

    def deadly_tiles(self) -> list[NewTile]:
        """Return the new tiles that leave no move."""
        return [tile for tile, danger in self.dangers.items() if danger is None]

    def worst_danger(self) -> float:
        """Return the danger of the worst new tile."""
        return max(1 if danger is None else danger for danger in self.dangers.values())


class Reason(NamedTuple):
    """The played move beside the best one."""

    played: Outcome
    best: Outcome
    sentence: str  # empty unless something simple is true
    legend: str  # what the cells' notes mean


def explain(judge: Judge, rules: Rules, board: Board, turn: GradedTurn) -> Reason:
    """Return the reason for the grade of a turn that was played on `board`."""
    moves = (turn.played, turn.best)
    next_boards = [_next_boards(judge, rules, board, move, turn.goal) for move in moves]
    valuer = judge.without_wait([after for boards in next_boards for after in boards.values()])
    played, best = (
        _outcome(valuer, board, move, boards, turn)
        for move, boards in zip(moves, next_boards, strict=True)
    )
    sentence = next(_true_sentences(judge, board, played, best, turn.goal), "") if turn.loss else ""
    tiles = " / ".join(f"a {board.base**exponent}" for exponent, _ in spawn_odds(rules.big_spawn))
    if turn.goal and played.are_chances:
        meaning = f"chance of {tile_text(turn.goal)}"
    else:
        meaning = "risk" if valuer.unit.is_risk else "of the best value lost"
    legend = f"Empty cells: % {meaning} if {tiles} comes. {_DEAD_MARK}: no move is left."
    return Reason(played, best, sentence, legend)


def best_line(
    judge: Judge, rules: Rules, board: Board, turn: GradedTurn
) -> list[tuple[Move, Board]]:
    """Return the best move and the judge's next ones, each with the board after a random tile."""
    game, move = Game(rules, turn.number, board), turn.best
    line: list[tuple[Move, Board]] = []
    while len(line) < _LINE_MOVES:
        is_win = _wins(judge, game.board, move, turn.goal)
        game.play(move)
        line.append((move, game.board))
        if game.over or is_win:
            break
        try:
            verdict = judge.without_wait([game.board]).verdict(game.board)
        except Bitboard2048Error:  # an agent may fail on boards that the game never had
            break
        if judge.goal and not verdict.values[verdict.strongest]:
            break
        move = verdict.advised
    return line


def _reply_depth(board: Board) -> int:
    """Return a depth at which every new tile can be searched with no wait."""
    return 3 if len(board.exponents) <= 16 else 1


def _wins(judge: Judge, board: Board, move: Move, goal: int | None) -> bool:
    return goal is not None and judge.makes_goal(goal, board, board.slide(move)[0])


def _next_boards(
    judge: Judge, rules: Rules, board: Board, move: Move, goal: int | None
) -> dict[NewTile, Board]:
    """Return the board after a move and each new tile; or none, where no tile could be a reason."""
    afterstate, _ = board.slide(move)
    empty = [cell for cell, exponent in enumerate(afterstate.exponents) if not exponent]
    is_decided = not judge.allows(board, move) or _wins(judge, board, move, goal)
    if is_decided or len(empty) > _MAX_EMPTY_CELLS:
        return {}
    tiles = [(cell, exponent) for cell in empty for exponent, _ in spawn_odds(rules.big_spawn)]
    return {tile: with_tile(afterstate, *tile) for tile in tiles}


def _outcome(
    judge: Judge, board: Board, move: Move, next_boards: dict[NewTile, Board], turn: GradedTurn
) -> Outcome:
    afterstate, gain = board.slide(move)
    boards, goal = list(next_boards.values()), turn.goal if judge.goal_at(board) else None
    dangers: dict[NewTile, float | None] = {}
    if boards:
        with suppress(Bitboard2048Error):  # an agent may fail on boards that the game never had
            if goal:
                rows = judge.values(boards, _reply_depth(board))
                shares = [1 - chance for chance in judge.chances_from(boards, rows, goal)]
            else:
                values = judge.best_values(boards, _reply_depth(board))
                values += gain if judge.unit is Unit.POINTS else 0
                shares = [judge.unit.danger(value, turn.value) for value in values.tolist()]
            for (tile, after), share in zip(next_boards.items(), shares, strict=True):
                dangers[tile] = share if after.legal_moves() else None
    return Outcome(move, afterstate, dangers, are_chances=bool(goal))


def _true_sentences(
    judge: Judge, board: Board, played: Outcome, best: Outcome, goal: int | None
) -> Iterator[str]:
    """Yield true things to say against the played move, the most telling first."""
    bad, good = MOVE_NAMES[played.move], MOVE_NAMES[best.move]
    if not judge.allows(board, played.move):
        yield f"{bad.title()} shifts a locked tile, which gives up the endgame."
    if _wins(judge, board, best.move, goal):
        yield f"{good.title()} makes the {goal}."

    deadly = played.deadly_tiles()
    if _likelihood(deadly, played) > _likelihood(best.deadly_tiles(), best):
        yield f"After {bad}, {_describe_tiles(deadly, played)} leaves no move."

    corner = _corner_of_largest(board)
    if corner is not None and _keeps_corner(board, best.board, corner):
        uprooting = f"the {tile_text(board.max_tile)} out of its corner"
        if not _keeps_corner(board, played.board, corner):
            yield f"{bad.title()} takes {uprooting}."
        forcing = _tiles_that_force_out(corner, played)
        if _likelihood(forcing, played) > _likelihood(_tiles_that_force_out(corner, best), best):
            yield f"After {bad}, {_describe_tiles(forcing, played)} forces {uprooting}."

    merged = _largest_merge(board, best.board)
    if merged > max(_largest_merge(board, played.board), _SMALL_MERGE):
        yield f"{good.title()} makes a {tile_text(merged)}, and {bad} does not."

    if played.dangers and best.dangers and played.worst_danger() > best.worst_danger() + 0.01:
        worst = played.worst_danger()
        tile = next(tile for tile, danger in played.dangers.items() if danger in (worst, None))
        yield f"After {bad}, {_describe_tiles([tile], played)} is worse than any tile after {good}."


def _likelihood(tiles: list[NewTile], outcome: Outcome) -> tuple[float, float]:
    """Return the share of the small new tiles that are among `tiles`, and that of the large."""
    cells = max(outcome.board.exponents.count(0), 1)
    small = sum(exponent == 1 for _, exponent in tiles)
    return small / cells, (len(tiles) - small) / cells


def _corner_of_largest(board: Board) -> int | None:
    """Return the corner cell that holds the one largest tile, if there is such a cell."""
    cells, cols = board.exponents, board.cols
    if locked_cells(board) or cells.count(max(cells)) > 1:
        return None
    cell = cells.index(max(cells))
    return cell if cell in (0, cols - 1, len(cells) - cols, len(cells) - 1) else None


def _keeps_corner(before: Board, after: Board, corner: int) -> bool:
    return after.exponents[corner] >= before.exponents[corner]


def _tiles_that_force_out(corner: int, outcome: Outcome) -> list[NewTile]:
    """Return the new tiles after which there are moves, but none that keeps the corner."""
    tiles = []
    for tile in outcome.dangers:
        board = with_tile(outcome.board, *tile)
        afterstates = [board.slide(move)[0] for move in board.legal_moves()]
        if afterstates and not any(_keeps_corner(board, after, corner) for after in afterstates):
            tiles.append(tile)
    return tiles


def _largest_merge(before: Board, after: Board) -> int:
    """Return the largest tile of which there are more after a move than before it, or else 1."""
    old, new = before.exponents, after.exponents
    made = [exponent for exponent in new if new.count(exponent) > old.count(exponent)]
    return int(before.base ** max(made, default=0))


def _describe_tiles(tiles: list[NewTile], outcome: Outcome) -> str:
    """Return "any new tile", or else words for the likeliest, as in "a 2 at the top left"."""
    if len(tiles) == len(outcome.dangers):
        return "any new tile"
    cell, exponent = min(tiles, key=lambda tile: tile[1])
    board = outcome.board
    row, col = divmod(cell, board.cols)
    height = {board.rows - 1: "bottom", 0: "top"}.get(row)
    side = {board.cols - 1: "right", 0: "left"}.get(col)
    place = f"at the {height} {side}" if height and side else f"in row {row + 1}, column {col + 1}"
    return f"a {board.base**exponent} {place}"
