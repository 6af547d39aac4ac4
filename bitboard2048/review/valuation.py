"""Finding the value of every move in a game, and the luck of every new tile.

A judge is the agent or table that gives each move a value, where higher is better. A move's loss is
the best move's value less its own. Where values are chances of surviving, its risk is 1 less its
value, and the loss is also the cost by which `grades` grades it.

A judge that can search to any depth first screens all positions cheaply. It then searches again,
deeper each time, only those whose grade is in doubt. Any other judge is asked once about each.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from bitboard2048.core.board import Board
from bitboard2048.core.game import Game
from bitboard2048.errors import OutsideEndgameError
from bitboard2048.formats.record import Record
from bitboard2048.jit.compiler import Array
from bitboard2048.review.grades import CERTAIN, MISTAKE_COST, THRESHOLDS
from bitboard2048.review.judges import Judge
from bitboard2048.search.units import Unit


class _Pass(NamedTuple):
    """A deeper search of the moves whose grade is in doubt."""

    depth: int
    most_share: float  # of a game's moves, that may get it
    error: float  # how far it may still change a move's loss, as a share of the move's risk


_SCREENING_DEPTH = 2
_DEEPER_PASSES = (_Pass(3, 0.5, 0.3), _Pass(4, 0.08, 0.15), _Pass(5, 0.01, 0.08))
# A mistake is marginal if its loss is under this share of its risk. Such a one often vanishes in a
# much deeper search, which one move in a thousand may get.
_MARGINAL_SHARE = 0.3
_MARGINAL_DEPTH = 7
_LEAST_BUDGET = 10_000  # a shorter game may have as many deep searches as one of this many moves
_SEARCH_BATCH = 64  # positions between two reports of progress
_LUCK_BATCH = 512
_NEGLIGIBLE_RISK = 1e-5  # after such a move, the luck of the tile is not worth a search


def replay_positions(record: Record) -> tuple[list[Board], list[int]]:
    """Return the board and the score before each move of a verified record, and at its end."""
    game = Game(record.rules, record.seed, record.start)
    boards, scores = [game.board], [0]
    for step in record.steps:
        game.play(step.move, step.spawn)
        boards.append(game.board)
        scores.append(game.score)
    return boards, scores


class Valuation:
    """A game's positions, with the values and the luck that are known so far.

    `values` has a row for each of the `boards`, with NaN for a move that is blocked or not valued.
    """

    def __init__(self, record: Record) -> None:
        self.boards, self.scores = replay_positions(record)
        self.values = np.full((len(self.boards), 4), np.nan)
        self.luck = np.zeros(len(record.steps))
        self.stop_reason = ""  # why the judge could not value all the moves, if it could not
        self._record = record
        self._played = np.array([step.move for step in record.steps], np.intp)

    @property
    def valued_moves(self) -> int:
        """How many moves from the start have a value."""
        unvalued = np.flatnonzero(np.isnan(self._of_played(self.values)))
        return int(unvalued[0]) if len(unvalued) else len(self._played)

    def run(self, judge: Judge) -> Iterator[float]:
        """Fill in `values` and `luck`. Yields, now and then, the share of the work that is done."""
        if not judge.uses_depth:
            yield from self._ask_about_each(judge)
            self.luck = self.luck_from(self.values, judge.unit)
            return
        all_moves = np.arange(len(self._played))
        budget = max(len(all_moves) // 100 * 100, _LEAST_BUDGET)  # in moves
        # Each pass picks its moves only when its turn comes, from the values of the one before.
        passes: list[tuple[int, Callable[[], Array]]] = [(_SCREENING_DEPTH, lambda: all_moves)]
        for depth, most_share, error in _DEEPER_PASSES:
            passes.append((depth, partial(self._moves_in_doubt, error, round(most_share * budget))))
        if len(self.boards[0].exponents) <= 16:  # a larger grid takes too long
            passes.append((_MARGINAL_DEPTH, partial(self._marginal_mistakes, budget // 1000)))
        stages = len(passes) + 1
        for stage, (depth, pick_moves) in enumerate(passes):
            for share in self._search(judge, depth, pick_moves()):
                yield (stage + share) / stages
        for share in self._measure_luck(judge):
            yield (len(passes) + share) / stages
        yield 1

    def luck_from(self, values: Array, unit: Unit) -> Array:
        """Return each move's luck: its value once its new tile was known, less its value before."""
        if unit is Unit.HEURISTIC:
            return np.full(len(self._played), np.nan)
        next_values = np.fmax.reduce(values[1:], axis=1)
        if not self.boards[-1].legal_moves():
            next_values[-1:] = np.nan_to_num(next_values[-1:])  # a dead board's value is 0
        gains = np.diff(np.array(self.scores, float)) if unit is Unit.POINTS else 0
        # A move with no value before or after it gets a luck of 0.
        luck: Array = np.nan_to_num(next_values + gains - self._of_played(values))
        if unit is Unit.CHANCE:  # once a goal is made, the next values may be for another
            luck[self._of_played(values) > CERTAIN] = 0
        return luck

    def _ask_about_each(self, judge: Judge) -> Iterator[float]:
        moves = len(self._played)
        # The last board is valued only for the luck, which values with no unit cannot measure.
        boards = self.boards[:-1] if judge.unit is Unit.HEURISTIC else self.boards
        for index, board in enumerate(boards):
            try:
                [self.values[index]] = judge.values([board])
            except OutsideEndgameError as error:  # the endgame is over, and the game goes on
                if index < moves:
                    self.stop_reason = str(error)
                return
            yield min(1, (index + 1) / max(moves, 1))

    def _search(self, judge: Judge, depth: int, moves: Array) -> Iterator[float]:
        for start in range(0, len(moves), _SEARCH_BATCH):
            batch = moves[start : start + _SEARCH_BATCH].tolist()
            self.values[batch] = judge.values([self.boards[index] for index in batch], depth)
            yield (start + len(batch)) / len(moves)

    def _moves_in_doubt(self, error: float, limit: int) -> Array:
        """Return the moves that a deeper search might give another grade, likeliest first."""
        loss, risk = self._losses_and_risks()
        to_threshold = np.abs(loss[:, None] - np.array(THRESHOLDS)).min(axis=1)
        distance = to_threshold / (error * risk + 1e-9)  # under 1, the loss may cross it
        is_mistake = loss >= MISTAKE_COST
        # Every mistake is checked, so it ranks at worst in the middle of the doubtful moves.
        distance[is_mistake] = distance[is_mistake].clip(max=0.5)
        order: Array = np.argsort(distance, kind="stable")
        return order[: min(int(np.count_nonzero(distance < 1)), limit)]

    def _marginal_mistakes(self, limit: int) -> Array:
        """Return the mistakes whose loss is a small share of their risk, the smallest first."""
        loss, risk = self._losses_and_risks()
        marginal = np.flatnonzero((loss.round(3) >= MISTAKE_COST) & (loss < _MARGINAL_SHARE * risk))
        order: Array = marginal[np.argsort(loss[marginal] / risk[marginal], kind="stable")]
        return order[:limit]

    def _losses_and_risks(self) -> tuple[Array, Array]:
        """Return the loss and the risk of each move played.

        Here the loss is against the best other move, so it is negative if the best was played.
        """
        played = self._of_played(self.values)
        others = np.where(np.arange(4) == self._played[:, None], np.nan, self.values[:-1])
        return np.fmax.reduce(others, axis=1, initial=-np.inf) - played, 1 - played

    def _of_played(self, values: Array) -> Array:
        """Pick from each row of `values` that of the move which was played."""
        played: Array = values[np.arange(len(self._played)), self._played]
        return played

    def _measure_luck(self, judge: Judge) -> Iterator[float]:
        """Set each move's luck: the value after its tile, less the mean over all possible tiles.

            luck = value(actual board) - sum of chance * value(possible board)

        `luck_from` will not do here, since it would subtract values of different depths.
        """
        risky = np.flatnonzero(1 - self._of_played(self.values) > _NEGLIGIBLE_RISK).tolist()
        for start in range(0, len(risky), _LUCK_BATCH):
            terms = []  # of that formula: the move's index, a board, and the factor of its value
            for index in risky[start : start + _LUCK_BATCH]:
                afterstate, _ = self.boards[index].slide(self._record.steps[index].move)
                terms.append((index, self.boards[index + 1], 1.0))
                for board, chance in afterstate.spawns(self._record.rules.big_spawn):
                    terms.append((index, board, -chance))
            indices, boards, weights = zip(*terms, strict=True)
            np.add.at(self.luck, list(indices), np.array(weights) * judge.best_values(boards, 1))
            yield start / len(risky)
