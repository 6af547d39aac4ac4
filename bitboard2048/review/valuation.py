"""Finding the value of every move in a game.

A judge is the agent or table that gives each move a value, where higher is better. It values a
position in a review just as it does for a hint, and never by what else is in the game.
"""

from collections.abc import Iterator

import numpy as np

from bitboard2048.core.board import Board
from bitboard2048.core.game import Game
from bitboard2048.errors import OutsideEndgameError
from bitboard2048.formats.record import Record
from bitboard2048.review.judges import Judge

_SEARCH_BATCH = 256  # positions between two reports of progress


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
    """A game's positions, with the values that are known so far.

    `values` has a row for each of the `boards`, with NaN for a move that is blocked or not valued.
    """

    def __init__(self, record: Record) -> None:
        self.boards, self.scores = replay_positions(record)
        self.played = [step.move for step in record.steps]
        self.values = np.full((len(self.boards), 4), np.nan)
        self.valued_moves = 0
        self.stop_reason = ""  # why the judge could not value all the moves, if it could not

    def run(self, judge: Judge) -> Iterator[int]:
        """Fill in `values`. Yields, now and then, how many moves have theirs."""
        moves, batch = len(self.played), _SEARCH_BATCH if judge.uses_depth else 1
        for start in range(0, moves, batch):
            end = min(start + batch, moves)
            try:
                self.values[start:end] = judge.values(self.boards[start:end])
            except OutsideEndgameError as error:  # the endgame is over, and the game goes on
                self.stop_reason = str(error)
                return
            self.valued_moves = end
            yield end
