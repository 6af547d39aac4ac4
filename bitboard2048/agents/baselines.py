"""Simple agents to measure others against."""

import zlib

import numpy as np

from bitboard2048 import batch, rng
from bitboard2048._util.checks import as_instance, as_int
from bitboard2048.agents.base import BuiltInAgent, dead_board
from bitboard2048.core.board import Board, from_cells, packs
from bitboard2048.core.game import Game
from bitboard2048.core.moves import Move
from bitboard2048.core.rules import Rules
from bitboard2048.core.tiles import as_points

_HORIZON = 20  # moves in a playout off the bitboard, where a whole game may never end


class RandomAgent(BuiltInAgent):
    """Plays a uniformly random legal move: the very moves that `random_playouts` plays."""

    _moves = 0

    def start_game(self, rules: Rules, seed: int) -> None:
        """Begin the stream of `seed`."""
        super().start_game(rules, seed)
        self._moves = 0

    def _values(self, board: Board, moves: tuple[Move, ...]) -> dict[Move, float]:
        return dict.fromkeys(moves, 1 / len(moves))

    def __call__(self, board: Board) -> Move:
        moves = as_instance(board, "board", Board).legal_moves()
        if not moves:
            raise dead_board(board)
        drawn = rng.draw_unchecked(self._seed, self._moves)
        self._moves += 1
        return moves[rng.pick(drawn, len(moves))]


class GreedyAgent(BuiltInAgent):
    """Plays the move that scores most at once."""

    def _values(self, board: Board, moves: tuple[Move, ...]) -> dict[Move, float]:
        return {move: as_points(board.slide(move)[1]) for move in moves}


class MonteCarloAgent(BuiltInAgent):
    """Plays the move after which `playouts` random games score most on average.

    Values are in the points of base 2. A board that does not fit the bitboard gets a twentieth of
    the playouts, each of at most 20 moves.
    """

    def __init__(self, playouts: int = 200) -> None:
        self._playouts = as_int(playouts, "playouts", 1, 10**7)

    def _values(self, board: Board, moves: tuple[Move, ...]) -> dict[Move, float]:
        # The playouts' seed comes from the board, so no answer depends on an earlier one.
        seed = rng.game_seed(self._seed, zlib.crc32(repr(board.exponents).encode()))
        binary = from_cells(board.exponents, (board.rows, board.cols, 2))
        slid = [binary.slide(move) for move in moves]
        if all(packs(after) for after, _ in slid):
            means = self._fast_means([after for after, _ in slid], seed)
        else:
            means = [self._slow_mean(binary, move, seed) for move in moves]
        return {
            move: as_points(gain) + mean
            for move, (_, gain), mean in zip(moves, slid, means, strict=True)
        }

    def _fast_means(self, afterstates: list[Board], seed: int) -> list[float]:
        bits = np.array([after.bits for after in afterstates], np.uint64).repeat(self._playouts)
        boards = batch.spawn(bits, seed, np.arange(len(bits)), self._big_spawn)
        games = batch.random_playouts(
            boards=boards, seed=seed, big_spawn=self._big_spawn, threads=1
        )
        means: list[float] = games.scores.reshape(len(afterstates), -1).mean(axis=1).tolist()
        return means

    def _slow_mean(self, board: Board, move: Move, seed: int) -> float:
        rules = Rules(board.rows, board.cols, big_spawn=self._big_spawn)
        count, total = max(1, self._playouts // 20), 0
        for index in range(count):
            game = Game(rules, rng.game_seed(seed, index), board)
            game.play(move)
            total -= game.score
            choices = rng.agent_seed(game.seed)
            while game.moves <= _HORIZON and (legal := game.board.legal_moves()):
                game.play(legal[rng.pick(rng.draw_unchecked(choices, game.moves), len(legal))])
            total += game.score
        return as_points(total) / count
