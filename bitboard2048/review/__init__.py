"""Reviewing a game: a judge grades every move, and shows where the game went wrong.

>>> from bitboard2048 import Board, Game, Move
>>> game = Game(seed=1, board=Board.parse("2 4 8 - / 64 128 32 16 / 4 8 2 4 / 1024 512 256 128"))
>>> game.play(Move.UP)
True
>>> [turn] = review(game).turns
>>> turn.number, turn.played.name, turn.loss >= 0
(1, 'UP', True)
"""

from bitboard2048.core.habits import Habit
from bitboard2048.review.account import GradedEndgame
from bitboard2048.review.grades import GradedTurn
from bitboard2048.review.grading import review
from bitboard2048.review.results import Review

__all__ = ["GradedEndgame", "GradedTurn", "Habit", "Review", "review"]
