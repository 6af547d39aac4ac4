"""Finding the value of every move in a game, and the luck of every new tile.

A judge that can search to any depth first screens all positions cheaply. It then searches again,
deeper each time, only those whose grade is in doubt. Any other judge is asked once about each.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from bitboard2048.core.board import Board
from bitboard2048.core.game import Game
from bitboard2048.errors import OutsideEndgameError
from bitboard2048.formats.record import Record
from bitboard2048.jit.compiler import Array
from bitboard2048.review.grades import CERTAIN, MISTAKE_COST, THRESHOLDS
from bitboard2048.review.judges import Judge
from bitboard2048.search.units import Unit

_SCREENING_DEPTH = 2
# The later passes. Each has a depth; the most moves in a hundred that may get it; and how far a
# search at that depth may still move a loss, as a share of the risk.
_DEEPER_PASSES = ((3, 50, 0.3), (4, 8, 0.15), (5, 1, 0.08))
# A mistake whose loss is a small share of its risk often vanishes in a much deeper search, which
# one move in a thousand may get.
_SLIM_SHARE = 0.3
_SLIM_DEPTH = 7
_MIN_HUNDREDS = 100  # a short game may have as many deep searches as one of 10,000 moves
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
        hundreds = max(len(all_moves) // 100, _MIN_HUNDREDS)
        # Each pass picks its moves only when its turn comes, from the values of the one before.
        passes: list[tuple[int, Callable[[], Array]]] = [(_SCREENING_DEPTH, lambda: all_moves)]
        for depth, per_hundred, slack in _DEEPER_PASSES:
            passes.append((depth, partial(self._moves_in_doubt, slack, per_hundred * hundreds)))
        if len(self.boards[0].exponents) <= 16:  # a larger grid takes too long
            passes.append((_SLIM_DEPTH, partial(self._slim_mistakes, hundreds // 10)))
        stages = len(passes) + 1
        for stage, (depth, pick_moves) in enumerate(passes):
            for share in self._search(judge, depth, pick_moves()):
                yield (stage + share) / stages
        for share in self._measure_luck(judge):
            yield (len(passes) + share) / stages
        yield 1

    def luck_from(self, values: Array, unit: Unit) -> Array:
        """Return each move's luck: its worth once its new tile was known, less its worth before."""
        if unit is Unit.HEURISTIC:
            return np.full(len(self._played), np.nan)
        next_values = np.fmax.reduce(values[1:], axis=1)
        if not self.boards[-1].legal_moves():
            next_values[-1:] = np.nan_to_num(next_values[-1:])
        gains = np.diff(np.array(self.scores, float)) if unit is Unit.POINTS else 0
        luck: Array = np.nan_to_num(next_values + gains - self._of_played(values))
        if unit is Unit.CHANCE:  # once a goal is made, the next values may be for another
            luck[self._of_played(values) > CERTAIN] = 0
        return luck

    def _ask_about_each(self, judge: Judge) -> Iterator[float]:
        moves = len(self._played)
        # The last board is valued only for the luck, and bare heuristics tell none.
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

    def _moves_in_doubt(self, slack: float, limit: int) -> Array:
        """Return the moves that a deeper search might give another grade, likeliest first."""
        loss, risk = self._losses_and_risks()
        to_threshold = np.abs(loss[:, None] - np.array(THRESHOLDS)).min(axis=1)
        distance = to_threshold / (slack * risk + 1e-9)  # under 1, the loss may cross it
        is_mistake = loss >= MISTAKE_COST
        distance[is_mistake] = distance[is_mistake].clip(max=0.5)  # each is worth a second look
        order: Array = np.argsort(distance, kind="stable")
        return order[: min(int(np.count_nonzero(distance < 1)), limit)]

    def _slim_mistakes(self, limit: int) -> Array:
        """Return the mistakes whose loss is a small share of their risk, the slimmest first."""
        loss, risk = self._losses_and_risks()
        slim = np.flatnonzero((loss.round(3) >= MISTAKE_COST) & (loss < _SLIM_SHARE * risk))
        order: Array = slim[np.argsort(loss[slim] / risk[slim], kind="stable")]
        return order[:limit]

    def _losses_and_risks(self) -> tuple[Array, Array]:
        """Return both for each move played. The loss is against the best other move, so it is
        negative if the best was played."""
        played = self._of_played(self.values)
        others = np.where(np.arange(4) == self._played[:, None], np.nan, self.values[:-1])
        return np.fmax.reduce(others, axis=1, initial=-np.inf) - played, 1 - played

    def _of_played(self, values: Array) -> Array:
        """Pick from each row of `values` that of the move which was played."""
        played: Array = values[np.arange(len(self._played)), self._played]
        return played

    def _measure_luck(self, judge: Judge) -> Iterator[float]:
        """Set each move's luck: the value after its tile, less the mean over all possible tiles.

        `luck_from` will not do here, since it would subtract values of different depths.
        """
        risky = np.flatnonzero(1 - self._of_played(self.values) > _NEGLIGIBLE_RISK).tolist()
        for start in range(0, len(risky), _LUCK_BATCH):
            terms = []  # the move's index, a board, and the weight of that board's value
            for index in risky[start : start + _LUCK_BATCH]:
                afterstate, _ = self.boards[index].slide(self._record.steps[index].move)
                terms.append((index, self.boards[index + 1], 1.0))
                for board, chance in afterstate.spawns(self._record.rules.big_spawn):
                    terms.append((index, board, -chance))
            indices, boards, weights = zip(*terms, strict=True)
            np.add.at(self.luck, list(indices), np.array(weights) * judge.best_values(boards, 1))
            yield start / len(risky)
