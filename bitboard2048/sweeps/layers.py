"""A layer of the graph: its afterstates, and what is known of each."""

import numpy as np

from bitboard2048.jit.compiler import Array
from bitboard2048.sweeps import passes
from bitboard2048.sweeps.boards import BLOCKED, find_or_add, new_index
from bitboard2048.sweeps.guesses import EXPANDED

_NO_INDEX = np.zeros(0, np.uint32)


class Layer:
    """The afterstates with one sum of tiles. Entry 0 stands for a blocked move, whose loss is 1."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.boards = np.array([BLOCKED], np.uint64)
        self.logits = np.zeros(1, np.float32)  # of the network's risk
        self.statuses = np.array([EXPANDED], np.uint8)
        self.losses = np.ones((1, 2), np.float32)  # a cautious and an expected one
        self.mass = np.zeros(1, np.float32)  # from the latest forward pass
        self.expanded = np.zeros(0, np.uint32)  # the indexes of the expanded boards
        # Their replies after a new 2 and after a new 4, laid out as `passes` describes.
        self.starts = np.zeros(1, np.int32)
        self.replies = [np.zeros((0, 4), np.uint32), np.zeros((0, 4), np.uint32)]
        self._index = _NO_INDEX

    def add(self, afterstates: Array, places: Array) -> None:
        """Fill in the places of some afterstates. Those that are new are added, with no value."""
        count = len(self.boards)
        most = count + afterstates.size
        if 1.5 * most > len(self._index):
            self._index = new_index(self.boards, most + afterstates.size // 2)
        _resize(self.boards, most)
        count = find_or_add(self._index, self.boards, count, afterstates.ravel(), places.ravel())
        for column in (self.boards, self.logits, self.statuses, self.losses, self.mass):
            _resize(column, count)

    def drop_index(self) -> None:
        """Free the memory that `add` keeps, until a later sweep adds more."""
        self._index = _NO_INDEX

    def expand(self, width: int) -> tuple[Array, float, float]:
        """Mark up to `width` more boards as expanded, and make room for their replies.

        Return those boards, and the other figures of `passes.choose`.
        """
        places, worths = (np.empty(len(self.boards), dtype) for dtype in (np.uint32, np.float32))
        count, typical_mass, covered = passes.choose(
            self.mass, self.logits, self.statuses, self.losses, width, places, worths
        )
        known = len(self.expanded)
        _resize(self.expanded, known + count)
        _resize(self.starts, known + count + 1)
        self.expanded[known:], boards = places[:count], np.empty(count, np.uint64)
        passes.mark_expanded(
            self.expanded[known:], self.boards, self.statuses, self.starts[known:], boards
        )
        for replies in self.replies:
            _resize(replies, self.starts[-1])
        return boards, typical_mass, covered

    def columns(self, first: int) -> tuple[Array, Array, Array, Array]:
        """Return what guessing needs to know of the boards from `first` on, and where it writes."""
        return self.boards[first:], self.logits[first:], self.statuses[first:], self.losses[first:]

    def nbytes(self) -> int:
        arrays = (*self.columns(0), self.mass, self.expanded, self.starts, *self.replies)
        return sum(array.nbytes for array in arrays)


def _resize(array: Array, length: int) -> None:
    """Change an array's length in place, which often needs no copy. No view of it may be in use."""
    array.resize((length, *array.shape[1:]), refcheck=False)
