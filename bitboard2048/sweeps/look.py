"""A finished look at a stretch, as an agent uses it: on real boards, and for any goal."""

from collections import Counter
from functools import lru_cache

import numpy as np

from bitboard2048 import batch
from bitboard2048.core.board import Board, from_cells
from bitboard2048.core.moves import MOVES, Move, Symmetry
from bitboard2048.jit.compiler import Array
from bitboard2048.networks.survival.network import SurvivalNetwork
from bitboard2048.rng import BIG_SPAWN
from bitboard2048.search.threads import most_threads
from bitboard2048.sweeps import measure
from bitboard2048.sweeps.boards import BLOCKED
from bitboard2048.sweeps.guesses import EXPECTED
from bitboard2048.sweeps.policy import GUESSWORK, Policy
from bitboard2048.sweeps.stretch import Stretch

_DEPTH_OFF_GRAPH = 2
_MOST_GUESSWORK = 0.5  # with more than this in its best move, a position is off the graph
_SNAKE = (0, 1, 2, 3, 7, 6, 5, 4, 8, 9, 10, 11, 15, 14, 13, 12)
_PLAN_BOARDS, _LEAST_PLAN_SHARE = 3, 0.05


@lru_cache(maxsize=256)
def chance_from_tidy(tile_sum: int, goal: int, big_spawn: float) -> float:
    """Return the chance of the exponent `goal` from a tidy board with that sum and no risk."""
    tiles = [bit for bit in range(tile_sum.bit_length(), 0, -1) if tile_sum >> bit & 1]
    exponents = [0] * 16
    for cell, tile in zip(_SNAKE, tiles, strict=False):
        exponents[cell] = tile
    fit = SurvivalNetwork.load().chance_fit
    if fit and big_spawn == BIG_SPAWN:
        return fit.chance(goal, exponents, 0)
    return float(measure.play_on([exponents], goal, big_spawn, 2000).mean())


def chances_of(stretch: Stretch, losses: Array, best: int) -> dict[Move, float]:
    """Return the chance of the goal after each move, from its expected loss or 1 if it is blocked.

    The `best` move was chosen with caution. A guess that seems better than it is not believed.
    """
    chances = 1 - losses.astype(np.float64)
    chances = np.where(np.arange(4) == best, chances, np.minimum(chances, chances[best] * 0.999999))
    if not stretch.reaches_goal:
        last_sum = stretch.first_sum + stretch.length
        chances *= chance_from_tidy(last_sum, stretch.goal, stretch.big_spawn)
    return dict(zip(MOVES, chances.tolist(), strict=True))


class Look:
    """A policy, with a `note` for the user about how it was made."""

    def __init__(self, policy: Policy, note: str) -> None:
        self.policy, self.stretch, self.note = policy, policy.stretch, note
        # The guesses were fitted to boards whose large tiles lie in these ways. A sample will do.
        sample = self._large_tiles(policy.boards[:: max(len(policy) // 50_000, 1)])
        self._formations = set(np.unique(sample).tolist())

    def chances(self, board: Board) -> dict[Move, float] | None:
        """Return the chance of the goal after each move, or None if that needs a new look.

        It does if the board is off the graph, and its large tiles lie as they never do there.
        """
        bits = self.stretch.pack(board.exponents)
        if bits is None:
            return None
        replies, values, moves = self.policy.value_moves(_one(bits), _DEPTH_OFF_GRAPH)
        replies, values, best = replies[0], values[0], int(moves[0])
        if (book_move := int(self.policy.book_moves(_one(bits), values[None])[0])) >= 0:
            best = book_move
        is_off_graph = book_move < 0 and values[best, GUESSWORK] > _MOST_GUESSWORK
        if is_off_graph and int(self._large_tiles(replies[[best]])[0]) not in self._formations:
            return None
        if (bare_guesses := (values[:, GUESSWORK] == 1) & (replies != BLOCKED)).any():
            values[bare_guesses] = self.policy.search(replies[bare_guesses], 1)
        return chances_of(self.stretch, values[:, EXPECTED], best)

    def measure(
        self, board: Board, move: Move, games: int
    ) -> tuple[float, tuple[tuple[Board, float], ...]]:
        """Play games that start with a move. Return the chance that they prove, and the plan."""
        stretch, bits = self.stretch, self.stretch.pack(board.exponents)
        assert bits is not None
        played = measure.play_out(
            self.policy, int(stretch.replies(_one(bits))[0, move]), games, most_threads()
        )
        unfinished, rest = played.unfinished != 0, 0.0
        if unfinished.any():
            starts = stretch.exponents(played.unfinished[unfinished][:1000]).tolist()
            made = measure.play_on(starts, stretch.goal, stretch.big_spawn, int(unfinished.sum()))
            rest = measure.lower_bound(made)
        luck = played.luck if stretch.reaches_goal else played.luck * rest
        at_least = measure.lower_bound(played.won + unfinished * rest - luck)
        return at_least, self._plan(board, played.before_merge)

    def _plan(self, board: Board, positions: Array) -> tuple[tuple[Board, float], ...]:
        """Return the likeliest ways for the large tiles to lie as they start to merge.

        Each is the commonest position with the large tiles so, and the share of the games.
        """
        groups: dict[int, Counter[int]] = {}
        merging = positions[positions != 0]
        for large, bits in zip(self._large_tiles(merging).tolist(), merging.tolist(), strict=True):
            groups.setdefault(large, Counter())[bits] += 1
        # The graph's boards are turned. The plan is shown the way round that the user has it.
        symmetry = max(Symmetry, key=lambda each: board.transform(each).exponents[::-1])
        plan = []
        for group in sorted(groups.values(), key=Counter.total, reverse=True)[:_PLAN_BOARDS]:
            if (share := group.total() / len(positions)) >= _LEAST_PLAN_SHARE:
                [exponents] = self.stretch.exponents(_one(group.most_common(1)[0][0])).tolist()
                turned = from_cells(tuple(exponents), (4, 4, board.base))
                plan.append((turned.transform(symmetry.inverse), share))
        return tuple(plan)

    def _large_tiles(self, boards: Array) -> Array:
        """Return packed boards with all but their large tiles taken off."""
        codes = batch.unpack(boards, exponents=True)
        return batch.pack(np.where(codes >= self.stretch.large_code, codes, 0), exponents=True)


def _one(bits: int) -> Array:
    return np.array([bits], np.uint64)
