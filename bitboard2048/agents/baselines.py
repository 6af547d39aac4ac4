"""The agents `random`, `greedy` and `montecarlo`: simple players to measure others against."""

import zlib
from typing import ClassVar

import numpy as np

from bitboard2048 import batch, rng
from bitboard2048._util.checks import as_instance, as_int
from bitboard2048.agents.abilities import Abilities
from bitboard2048.agents.base import BuiltInAgent, no_move_error
from bitboard2048.batch import any_grid
from bitboard2048.core.board import Board, from_cells, is_packable
from bitboard2048.core.moves import Move
from bitboard2048.core.rules import Rules
from bitboard2048.core.tiles import as_points
from bitboard2048.jit.any_size import MAX_EXPONENT
from bitboard2048.jit.compiler import Array
from bitboard2048.search.shrink import shrink

_HORIZON = 20  # moves in a playout on a large grid, where a whole game may never end
_CELLS_AT_ONCE = 1 << 20  # limits the memory of a batch of playouts


def playout_player(playouts: str | None, rules: Rules) -> any_grid.Player | None:
    """Return the compiled player for an agent's `Abilities.playouts`, or None if there is none."""
    if playouts is None:
        return None
    greedy = playouts == "greedy"
    largest_gain = rules.base ** min(rules.rows * rules.cols + 2, 33)
    if greedy and largest_gain > 2**53:  # floats would round it, and moves might tie differently
        return None
    return any_grid.new_player(rules, greedy)


class PlayoutAgent(BuiltInAgent):
    """An agent so simple that compiled code can play its games in bulk."""

    _playouts: ClassVar[str]  # see `Abilities.playouts`

    def _abilities(self) -> Abilities:
        common = super()._abilities()
        return common._replace(play_compiled=self._play_compiled, playouts=self._playouts)

    def _play_compiled(self, rules: Rules, cells: Array, seed: int, limit: int) -> bytes:
        player = playout_player(self._playouts, rules)
        return any_grid.play_and_record(player, cells, seed, limit) if player else b""


class RandomAgent(PlayoutAgent):
    """Plays a uniformly random legal move: the very moves that `random_playouts` plays."""

    _playouts = "random"
    _moves_made = 0

    def start_game(self, rules: Rules, seed: int) -> None:
        """Take its random moves from the stream of `seed`."""
        super().start_game(rules, seed)
        self._moves_made = 0

    def _values(self, board: Board, moves: tuple[Move, ...]) -> dict[Move, float]:
        return dict.fromkeys(moves, 1 / len(moves))

    def __call__(self, board: Board) -> Move:
        moves = as_instance(board, "board", Board).legal_moves()
        if not moves:
            raise no_move_error(board)
        drawn = rng.draw_unchecked(self._seed, self._moves_made)
        self._moves_made += 1
        return moves[rng.pick(drawn, len(moves))]


class GreedyAgent(PlayoutAgent):
    """Plays the move that scores most at once."""

    _playouts = "greedy"

    def _values(self, board: Board, moves: tuple[Move, ...]) -> dict[Move, float]:
        return {move: as_points(board.slide(move)[1]) for move in moves}


class MonteCarloAgent(BuiltInAgent):
    """Plays the move after which `playouts` random games score most on average.

    Values are in the points of base 2. On a grid of over 16 cells, a playout stops after 20 moves.
    """

    def __init__(self, playouts: int = 200) -> None:
        self._playouts = as_int(playouts, "playouts", 1, 10**7)
        self._note_options(MonteCarloAgent, locals())

    def _values(self, board: Board, moves: tuple[Move, ...]) -> dict[Move, float]:
        # The playouts' seed comes from the board, so no answer depends on an earlier one.
        seed = rng.game_seed(self._seed, zlib.crc32(repr(board.exponents).encode()))
        in_base_2 = from_cells(board.exponents, (board.rows, board.cols, 2))
        slides = [in_base_2.slide(move) for move in moves]
        if all(is_packable(after) for after, _ in slides):
            means = self._packed_means([after for after, _ in slides], seed)
        else:
            means = [self._mean_on_any_grid(after, seed) for after, _ in slides]
        return {
            move: as_points(gain) + mean
            for move, (_, gain), mean in zip(moves, slides, means, strict=True)
        }

    def _packed_means(self, afterstates: list[Board], seed: int) -> list[float]:
        """Return the mean score of the playouts from each 4x4 afterstate."""
        bits = np.array([after.bits for after in afterstates], np.uint64).repeat(self._playouts)
        boards = batch.spawn(bits, seed, np.arange(len(bits)), self._big_spawn)
        games = batch.random_playouts(
            boards=boards, seed=seed, big_spawn=self._big_spawn, threads=1
        )
        means: list[float] = games.scores.reshape(len(afterstates), -1).mean(axis=1).tolist()
        return means

    def _mean_on_any_grid(self, after: Board, seed: int) -> float:
        """Return the mean score of the playouts from one afterstate."""
        tiles = np.array(after.exponents, np.int64)
        shrink(tiles, MAX_EXPONENT, 0)
        cells = tiles.clip(max=MAX_EXPONENT).astype(np.uint8)
        player = any_grid.new_player(Rules(after.rows, after.cols, big_spawn=self._big_spawn))
        limit = any_grid.NO_LIMIT if len(cells) <= 16 else _HORIZON
        total, batch_size = 0, _CELLS_AT_ONCE // len(cells)
        for first in range(0, self._playouts, batch_size):
            games = np.arange(first, min(first + batch_size, self._playouts))
            starts = np.tile(cells, (len(games), 1))
            any_grid.add_tiles(starts, np.uint64(seed), first, player.threshold)
            ends = starts.copy()
            moves = any_grid.play_all(player, ends, batch.game_seed(seed, games), limit)
            total += sum(any_grid.scores_between(starts, ends, moves, 2).tolist())
        return as_points(total) / self._playouts
