"""What the coach makes of an agent's values: the move to advise, and what each other move costs.

Hints, `analyze`, practice and reviews all go through `Verdict`, so they cannot disagree. Agents
compare moves by risk, but people are told one number: the chance of their next tile.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple, cast

import numpy as np

from bitboard2048.agents.abilities import Analyzer, abilities
from bitboard2048.agents.calling import Agent
from bitboard2048.core.board import Board, next_goal
from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.core.texts import chance_text, tile_text
from bitboard2048.core.tiles import floor_exponent, makes_tile
from bitboard2048.search.analysis import Analysis, by_move, outlook
from bitboard2048.search.units import Unit, percent

CHANCE_CAPTION = "Each chance assumes strong play from then on."

_NEAR_TIE = 0.004  # the most risk that is worth taking to keep a whole formation in place
_FORMATION_TILES = 4
_LEAST_FORMATION_EXPONENT = 5  # smaller tiles are soon replaced
_SAFE = 0.99
_TRIFLE = 0.0001
_SECOND_LOOK_COST = 0.004  # a little under the least that a review marks
_CLOSE_RISK = 1.15  # up to this many times the least risk, a move is searched nearly as far

Values = Mapping[Move, float]


class ChanceEstimator(NamedTuple):
    """What turns an agent's risks into chances.

    `search` gives the agent's values on some boards. It is there if the agent's search soon drops
    the moves that are behind, which leaves their risks too high.
    """

    chance_after: Callable[[Board, float, int], float | None]  # see `Abilities.chance_after`
    search: Callable[[Sequence[Board]], list[Values]] | None


@dataclass(frozen=True)
class Verdict:
    """The `values` of the legal moves on a `board`, in `unit`, as a person should hear of them.

    `goal` is the tile whose chance is known, or None. It is known if the values are chances of it,
    or if they are risks and an `estimator` turns them into chances. `hinted` has the moves that a
    hint from another judge advised.
    """

    board: Board
    values: Values
    unit: Unit
    goal: int | None = None
    estimator: ChanceEstimator | None = None
    hinted: frozenset[Move] = frozenset()
    _second_looks: dict[tuple[Move, int | None], float] = field(default_factory=dict, compare=False)

    @staticmethod
    def of(agent: Agent, board: Board, analysis: Analysis) -> "Verdict":
        """Return the verdict on a board that has a move, from an agent's analysis of it."""
        unit, estimator = Unit.of(analysis.unit), chance_estimator(agent, analysis)
        goal = analysis.goal if unit is Unit.CHANCE or estimator else None
        return Verdict(board, analysis.values, unit, goal, estimator)

    @cached_property
    def strongest(self) -> Move:
        """The move with the highest value, which the agent itself plays."""
        return max(self.values, key=self.values.__getitem__)

    @cached_property
    def advised(self) -> Move:
        """The strongest move; or of those with nearly its risk, one that keeps the formation."""
        least = self.values[self.strongest] - _NEAR_TIE
        tied = [move for move, value in self.values.items() if value > least]
        if len(tied) < 2 or not self.unit.is_risk or not (cells := formation_cells(self.board)):
            return self.strongest
        if not _share_displaced(self.board, cells, self.strongest):
            return self.strongest

        def worth(move: Move) -> float:
            return self.values[move] - _NEAR_TIE * _share_displaced(self.board, cells, move)

        return max(tied, key=worth)

    def ranked(self) -> list[Move]:
        """Return the moves from the advised one to the worst."""
        others = [move for move in self.values if move != self.advised]
        others.sort(key=lambda move: (self.for_move(move).cost(move) or 0, -self.values[move]))
        return [self.advised, *others]

    def makes_goal(self, move: Move) -> bool:
        """Return whether a move makes the `goal` at once."""
        board = self.board
        if self.goal is None or board.max_tile * board.base < self.goal:
            return False
        exponent = floor_exponent(self.goal, board.base)
        return makes_tile(exponent, board.exponents, board.slide(move)[0].exponents)

    def for_move(self, move: Move) -> "Verdict":
        """Return the verdict to grade a move by: if it makes the next tile, that of the one after.

        Otherwise no way of making a tile could be wrong, even one that loses the game.
        """
        if self.unit.is_risk and self.makes_goal(move) and self.goal == next_goal(self.board):
            return replace(self, goal=self.goal * self.board.base)
        return self

    def chance(self, move: Move) -> float | None:
        """Return the chance of making the `goal` after a move, or None if it is unknown."""
        if self.goal is None:
            return None
        if self.unit is Unit.CHANCE:
            return self.values[move]
        best = self.best_chance
        if move == self.strongest:
            return best
        if self.makes_goal(move):
            return 1.0
        survives = self.values[move] / max(self.values[self.strongest], 1e-12)
        if survives > 1 - _TRIFLE:  # as most moves do, so this saves a review many estimates
            return best * survives
        # The estimate also reads the board, and its noise must not part moves of nearly one risk.
        estimate = max(self._estimate(move), best * survives**2)
        # Nor may it overlook what a player can see: the new tiles that end the game at once.
        lives_on = self._share_alive(move) / max(self._share_alive(self.strongest), 1e-12)
        estimate = min(estimate, best * lives_on, best)
        if best - estimate < _SECOND_LOOK_COST or not self._was_dropped_early(move):
            return estimate
        if (move, self.goal) not in self._second_looks:
            self._second_looks[move, self.goal] = self._second_look(move)
        return min(self._second_looks[move, self.goal], best)

    @cached_property
    def best_chance(self) -> float:
        """The chance of the `goal` with the strongest move, or 0 if there is none."""
        if not self.values:
            return 0.0
        if self.unit is Unit.CHANCE:
            return self.values[self.strongest]
        return 1.0 if self.makes_goal(self.strongest) else self._estimate(self.strongest)

    def cost(self, move: Move) -> float | None:
        """Return how much less chance a move leaves than the advised one, or None if unknown."""
        if self.goal is None:
            return None
        if self.values[move] >= self.values[self.advised]:
            return 0.0
        return max((self.chance(self.advised) or 0) - (self.chance(move) or 0), 0.0)

    def _was_dropped_early(self, move: Move) -> bool:
        """Return whether the search gave a move much less work than the strongest."""
        is_behind = 1 - self.values[move] > _CLOSE_RISK * (1 - self.values[self.strongest])
        return is_behind and bool(self.estimator and self.estimator.search)

    def _second_look(self, move: Move) -> float:
        """Return a move's chance as the mean over its new tiles, with a full search after each."""
        assert self.estimator and self.estimator.search
        boards, odds = zip(*self.board.slide(move)[0].spawns(), strict=True)
        chances = [
            Verdict(board, values, self.unit, self.goal, self.estimator).best_chance
            for board, values in zip(boards, self.estimator.search(boards), strict=True)
        ]
        return float(np.dot(odds, chances))

    def _share_alive(self, move: Move) -> float:
        """Return the chance that the new tile after a move leaves another move."""
        afterstate, _ = self.board.slide(move)
        if afterstate.exponents.count(0) > 1:
            return 1
        return sum(odds for board, odds in afterstate.spawns() if board.legal_moves())

    def _estimate(self, move: Move) -> float:
        assert self.estimator and self.goal
        afterstate, _ = self.board.slide(move)
        return self.estimator.chance_after(afterstate, 1 - self.values[move], self.goal) or 0.0


def chance_estimator(agent: Agent, analysis: Analysis) -> ChanceEstimator | None:
    """Return what turns an agent's risks into chances, if its analysis has both."""
    can = abilities(agent)
    if analysis.chance is None or not Unit.of(analysis.unit).is_risk or not can.chance_after:
        return None
    search = partial(_search, cast(Analyzer, agent)) if can.at_depth else None
    return ChanceEstimator(can.chance_after, search)


def _search(agent: Analyzer, boards: Sequence[Board]) -> list[Values]:
    cells = np.array([board.exponents for board in boards], np.uint8)
    rows = agent.batch_values(cells.reshape(len(boards), boards[0].rows, boards[0].cols))
    return [by_move(row) for row in rows.tolist()]


def formation_cells(board: Board) -> list[int]:
    """Return the cells of the largest tiles, for as long as they form a chain from a corner.

    2048  512  256    8        0 - 1 - 2    .
       4   16  128    2   ->           |
       .    .    2    .        .   .   6    .
    """
    tiles, cols = board.exponents, board.cols
    largest_first = sorted(tiles, reverse=True)[:_FORMATION_TILES]
    chain: list[int] = []
    candidates = [0, cols - 1, len(tiles) - cols, len(tiles) - 1]
    for tile in largest_first:
        cell = next((c for c in candidates if tiles[c] == tile and c not in chain), None)
        if cell is None or tile < _LEAST_FORMATION_EXPONENT:
            break
        chain.append(cell)
        row_start = cell - cell % cols
        candidates = [c for c in (cell - 1, cell + 1) if row_start <= c < row_start + cols]
        candidates += [c for c in (cell - cols, cell + cols) if 0 <= c < len(tiles)]
    return chain


def _first_displaced(board: Board, cells: list[int], move: Move) -> int:
    """Return the place in a formation of the first tile that a move shifts, or else its length."""
    before, after = board.exponents, board.slide(move)[0].exponents
    for place, cell in enumerate(cells):
        if after[cell] != before[cell]:
            is_merge_towards_corner = after[cell] > before[cell]
            return len(cells) if is_merge_towards_corner else place
    return len(cells)


def _share_displaced(board: Board, cells: list[int], move: Move) -> float:
    """Return how much of a formation a move breaks: 1 for the corner, and half for each next."""
    place = _first_displaced(board, cells, move)
    return 0 if place == len(cells) else 0.5**place


def tells_chances(verdict: Verdict | None) -> bool:
    """Return whether a verdict has risks, and chances to show in their place."""
    return verdict is not None and verdict.unit.is_risk and verdict.goal is not None


def is_safe(verdict: Verdict) -> bool:
    """Return whether every move leaves a chance of over 99%."""
    return all((verdict.for_move(move).chance(move) or 0) > _SAFE for move in verdict.values)


def describe_outlook(verdict: Verdict, analysis: Analysis) -> str:
    """Return the headline over the moves: the goal's chance, and whether all are safe; or ""."""
    if not (verdict.goal and analysis.depth):  # there is no chance, or every move has an exact one
        return outlook(analysis)
    tile, chance = tile_text(verdict.goal), verdict.chance(verdict.advised) or 0
    if not tells_chances(verdict):
        headline = outlook(analysis)
    elif verdict.makes_goal(verdict.advised):
        headline = f"{tile} can be made now."
    else:
        headline = f"Chance of making {tile}: {chance_text(chance)}."
    return f"{headline} Every move is safe." if is_safe(verdict) else headline


def move_figures(verdict: Verdict, move: Move) -> tuple[str, str]:
    """Return the texts of a move's chance and of its cost, which is "" if it is a trifle."""
    graded_by = verdict.for_move(move)
    cost = graded_by.cost(move) or 0
    cost_text = percent(cost) if cost >= _TRIFLE else ""
    if cost_text and graded_by.goal and graded_by is not verdict:
        cost_text += f" of {tile_text(graded_by.goal)}"
    is_made = verdict.makes_goal(move)
    return "makes it" if is_made else chance_text(verdict.chance(move) or 0), cost_text


def describe_moves(verdict: Verdict) -> str:
    """Return one line with the moves of a verdict that `tells_chances`, from the best."""
    if is_safe(verdict):
        return ", then ".join(MOVE_NAMES[move] for move in verdict.ranked())
    texts = []
    for move in verdict.ranked():
        chance, cost = move_figures(verdict, move)
        texts.append(f"{MOVE_NAMES[move]} {chance}" + (f" (costs {cost})" if cost else ""))
    return ", ".join(texts)


def describe_tie(verdict: Verdict | None) -> str:
    """Return why the advised move is not the strongest, or "" if it is."""
    if verdict is None or verdict.advised == verdict.strongest:
        return ""
    board, cells = verdict.board, formation_cells(verdict.board)
    place = _first_displaced(board, cells, verdict.strongest)
    tile = tile_text(board.base ** board.exponents[cells[place]])
    harm = f"shifts the {tile}" if place else f"takes the {tile} out of its corner"
    return f"{MOVE_NAMES[verdict.strongest].title()} is a shade safer for a program, but {harm}."
