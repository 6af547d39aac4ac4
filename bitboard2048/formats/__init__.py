"""The file formats. Of these `Record` is public: a whole game as text.

>>> from bitboard2048 import Game
>>> game = Game(seed=7)
>>> game.play(0)
True
>>> Record.parse(str(Record.from_game(game))).replay().board == game.board
True
"""

from bitboard2048.core.timeline import Step
from bitboard2048.formats.record import Record

__all__ = ["Record", "Step"]
