"""Has moved to `playouts`."""

from bitboard2048.batch.playouts import play_range

__all__ = ["play_range"]
