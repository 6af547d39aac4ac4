"""Playing by a finished graph: by its expanded boards, and off them by a short search."""

import numpy as np

from bitboard2048 import batch
from bitboard2048.jit.compiler import Array
from bitboard2048.networks.survival.book import Book
from bitboard2048.search.book import list_book_moves
from bitboard2048.sweeps.boards import BLOCKED, find, new_index, with_new_tiles
from bitboard2048.sweeps.graph import Graph
from bitboard2048.sweeps.guesses import CAUTIOUS, EXPECTED, GUESSED, MOST_LOSS

# A policy's values have a third column after the two losses: the chance that the line from a board
# ends on a guess, and not on an expanded board.
GUESSWORK = 2
_MARGIN = 0.1  # a move that seems to give up more of the chance than this is not searched


class Policy:
    """A graph's expanded boards with their losses, and its guesser. Making one empties the graph.

    Every method takes arrays of packed boards, and keeps no state.
    """

    def __init__(self, graph: Graph, book: Book | None = None) -> None:
        self._book = book
        self.guesser, self.stretch = graph.guesser, graph.guesser.stretch
        boards, losses = [np.array([BLOCKED], np.uint64)], [np.ones((1, 2), np.float32)]
        while graph.layers:
            layer = graph.layers.pop()  # so that the graph and its copy are never both held
            boards.append(layer.boards[layer.expanded])
            losses.append(layer.losses[layer.expanded])
        self.boards, self._losses = np.concatenate(boards), np.concatenate(losses)
        self._index = new_index(self.boards, len(self.boards))

    def __len__(self) -> int:
        return len(self.boards) - 1

    def look_up(self, afterstates: Array) -> Array:
        """Return the `(n, 3)` values of afterstates: from the graph, or else guessed."""
        places = np.empty(len(afterstates), np.uint32)
        find(self._index, self.boards, afterstates, places)
        values = np.zeros((len(afterstates), 3))
        values[:, :GUESSWORK] = self._losses[places]
        missing = np.flatnonzero((places == 0) & (afterstates != BLOCKED))
        if len(missing):
            values[missing] = self._guess(afterstates[missing])
        return values

    def _guess(self, afterstates: Array) -> Array:
        count = len(afterstates)
        logits, statuses = np.empty(count, np.float32), np.empty(count, np.uint8)
        losses = np.empty((count, 2), np.float32)
        self.guesser.value(self.stretch.layers(afterstates), afterstates, logits, statuses, losses)
        return np.column_stack([losses, statuses == GUESSED])

    def search(self, afterstates: Array, depth: int) -> Array:
        """Return the `(n, 3)` values of afterstates, backed up from `depth` moves further on."""
        distinct, inverse = np.unique(afterstates, return_inverse=True)
        positions = np.concatenate([with_new_tiles(distinct, 1), with_new_tiles(distinct, 2)])
        _, values = self.choose(positions, depth - 1)
        after_twos, after_fours = np.split(values, 2)
        mixed = after_twos + self.stretch.big_spawn * (after_fours - after_twos)
        cells = batch.count_empty(distinct).astype(np.int64)
        means: Array = np.add.reduceat(mixed, np.cumsum(cells) - cells) / cells[:, None]
        means[:, CAUTIOUS] = np.minimum(means[:, CAUTIOUS], MOST_LOSS)
        return means[inverse]

    def value_moves(self, positions: Array, depth: int) -> tuple[Array, Array, Array]:
        """Return each position's `(4,)` replies, their `(4, 3)` values, and the move to make.

        If the best reply is only a guess, it and its rivals are searched `depth` moves further.
        """
        replies = self.stretch.replies(positions)
        values = self.look_up(replies.ravel()).reshape(-1, 4, 3)
        moves = values[:, :, CAUTIOUS].argmin(axis=1)
        if depth == 0:
            return replies, values, moves
        best, guessed = values[np.arange(len(moves)), moves], values[:, :, GUESSWORK] > 0
        worst_rival = best[:, EXPECTED] + _MARGIN * (1 - best[:, EXPECTED])
        rivals = (values[:, :, EXPECTED] <= worst_rival[:, None]) & (best[:, [GUESSWORK]] > 0)
        if (searched := rivals & guessed).any():
            values[searched] = self.search(replies[searched], depth)
            is_left_out = guessed & ~searched
            moves = np.where(is_left_out, 2, values[:, :, CAUTIOUS]).argmin(axis=1)
        return replies, values, moves

    def book_moves(self, positions: Array, values: Array) -> Array:
        """Return the book's move in each position, or -1. `values` are those of all its moves.

        The book comes from a wider look. So its move is played unless this one can tell that it is
        worse: unless its expected loss is over another's cautious one.
        """
        moves = np.full(len(positions), -1)
        if self._book:
            list_book_moves(self._book, self.stretch.exponents(positions), moves)
            expected = values[np.arange(len(moves)), moves, EXPECTED]
            moves[expected > values[:, :, CAUTIOUS].min(axis=1)] = -1
        return moves

    def choose(self, positions: Array, depth: int) -> tuple[Array, Array]:
        """Return each position's best reply, which is `BLOCKED` on a dead board, and its values."""
        replies, values, moves = self.value_moves(positions, depth)
        rows = np.arange(len(positions))
        return replies[rows, moves], values[rows, moves]
