"""The merge rule on one line: the definition that every fast path is tested against."""

from collections.abc import Sequence


def slide(line: Sequence[int], cap: int = 0) -> tuple[list[int], list[int]]:
    """Slide exponents towards index 0. Returns the new line and the places where tiles merged.

    Tiles with the exponent `cap` do not merge, which is how four bits stop at 32768.

    >>> slide([1, 1, 1, 0])
    ([2, 1, 0, 0], [0])
    >>> slide([2, 2, 3, 0])
    ([3, 3, 0, 0], [0])
    """
    slid: list[int] = []
    merged: list[int] = []
    open_tile = 0  # the last tile placed, while it may still merge
    for tile in filter(None, line):
        if tile == open_tile != cap:
            slid[-1] = tile + 1
            merged.append(len(slid) - 1)
            open_tile = 0
        else:
            slid.append(tile)
            open_tile = tile
    return slid + [0] * (len(line) - len(slid)), merged
