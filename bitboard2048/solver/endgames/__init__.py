"""Endgames on 4x4, solved over every board of a formation.

Here a board is packed, and a locked tile is the nibble f, which the row tables never merge. A
board's layer is half the sum of its free tiles. One orientation of a formation is solved, its
canonical one, and real boards are turned to it.
"""
