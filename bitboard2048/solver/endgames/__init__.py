"""Endgames on 4x4, solved over every board of a formation.

Here a board is packed, and a locked tile is the nibble f: the row tables never merge those. Its
layer is half the sum of its free tiles.
"""
