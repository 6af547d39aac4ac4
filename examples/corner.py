"""An agent in a file of its own: `bitboard2048 evaluate examples/corner.py:play`."""

from bitboard2048 import Board, Move


def play(board: Board) -> Move:
    """Keep the tiles in the bottom left corner for as long as that is possible."""
    legal = board.legal_moves()
    return next(move for move in (Move.DOWN, Move.LEFT, Move.RIGHT, Move.UP) if move in legal)
