"""Plays random and greedy games on any grid and in any base. Boards are rows of exponents."""

from threading import Event
from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048.batch import grid_playouts
from bitboard2048.batch.grid_lanes import MAX_COUNTED
from bitboard2048.core.rules import Rules
from bitboard2048.jit import any_size, stream
from bitboard2048.jit.compiler import Array, Word, kernel
from bitboard2048.jit.intrinsics import popcount
from bitboard2048.rng import START_DRAWS

NO_LIMIT = 2**62

_SLICE = 1 << 23  # cells moved between checks for Ctrl-C
_NO_PATH = np.empty(0, np.uint8)


class Player(NamedTuple):
    """How to play, with scratch space for one thread."""

    cols: int
    threshold: Word  # a `big_threshold`
    greedy: bool
    points: Array  # a `points_table`
    trial: Array  # a board to try moves on


def new_player(rules: Rules, greedy: bool = False) -> Player:
    """Return a player of random legal moves, or one who is `greedy` for points."""
    points = any_size.points_table(rules.base if greedy else 2)
    trial = np.zeros(rules.rows * rules.cols, np.uint8)
    return Player(rules.cols, stream.thresholds(rules).later, greedy, points, trial)


def play_all(
    player: Player, boards: Array, seeds: Array, limit: int = NO_LIMIT, stop: Event | None = None
) -> Array:
    """Play each board in place, to its end or for `limit` moves. Returns each one's count.

    Another thread may set `stop`, which abandons the games.
    """
    moves, first, stop = np.zeros(len(boards), np.int64), 0, stop or Event()
    if not player.greedy and boards.shape[1] <= MAX_COUNTED:
        grid_playouts.play_most(boards, player.cols, seeds, moves, player.threshold, limit, stop)
    while first < len(boards) and not stop.is_set():
        first = _play_slice(player, boards, seeds, moves, first, limit, _NO_PATH)
    return moves


def play_and_record(player: Player, cells: Array, seed: int, limit: int) -> bytes:
    """Play one board in place as `play_all` does, and return its moves, a byte each."""
    boards, seeds, moves = cells[None], np.array([seed], np.uint64), np.zeros(1, np.int64)
    path, part = bytearray(), np.empty(_SLICE // len(cells), np.uint8)
    ended = 0
    while not ended:
        ended = _play_slice(player, boards, seeds, moves, 0, limit, part)
        path += part[: moves[0] - len(path)].data
    return bytes(path)


def scores_between(starts: Array, ends: Array, moves: Array, base: int) -> Array:
    """Return each game's exact score, from its first and last boards and its count of moves.

    The array has int64, or Python's integers where those would overflow. Building a tile from the
    smallest ones always scores the same. Only a new big tile skips a merge, and the growth of the
    board's sum tells how many of those there were.
    """
    to_build = [0, 0]  # [exponent]: the score for building that tile from the smallest ones
    for exponent in range(2, int(ends.max(initial=2)) + 1):
        to_build.append(base**exponent + 2 * to_build[-1])
    dtype = np.int64 if to_build[-1] * ends.shape[1] < 2**62 else object
    points = np.array(to_build, dtype)
    weight = np.array([2**exponent // 2 for exponent in range(len(points))], dtype)
    big_tiles = weight[ends].sum(axis=1) - weight[starts].sum(axis=1) - moves
    scores: Array = points[ends].sum(axis=1) - points[starts].sum(axis=1) - big_tiles * points[2]
    return scores


@kernel
def start_games(boards: Array, seeds: Array, threshold: Word) -> None:
    """Fill each board with the first position of its seed's game."""
    for game in range(len(boards)):
        any_size.open_game(boards[game], seeds[game], threshold)


@kernel
def add_tiles(boards: Array, seed: Word, first: int, threshold: Word) -> None:
    """Give each board a new tile, by the draws of `seed` from `first` on."""
    for game in range(len(boards)):
        any_size.add_tile(boards[game], stream.draw(seed, first + game), threshold)


@kernel
def mark_alive(boards: Array, cols: int, out: Array) -> None:
    """Fill `out` with whether each board has a legal move."""
    for game in range(len(boards)):
        out[game] = any_size.legal_mask(boards[game], cols) != 0


@kernel
def _trial_gain(cells: Array, trial: Array, cols: int, move: int, points: Array) -> float:
    any_size.copy(trial, cells)
    return any_size.slide(trial, cols, move, points)


@kernel
def _play_slice(
    player: Player, boards: Array, seeds: Array, moves: Array, first: int, limit: int, path: Array
) -> int:
    """Play from game `first` for a bounded time, and return the game to go on from."""
    cols, threshold, greedy, points, trial = player
    played, budget = 0, _SLICE // boards.shape[1]
    for game in range(first, len(boards)):
        cells, seed, agent_seed = boards[game], seeds[game], stream.agent_seed(seeds[game])
        while moves[game] < limit:
            legal = any_size.legal_mask(cells, cols)
            if not legal:
                break
            if played == budget:
                return game
            if greedy:  # opposite moves gain the same
                across = _trial_gain(cells, trial, cols, int64(0), points)
                down = _trial_gain(cells, trial, cols, int64(2), points)
                move = 2 if down > across else any_size.nth_move(legal, 0)
            else:
                skip = stream.pick(stream.draw(agent_seed, moves[game]), popcount(uint64(legal)))
                move = any_size.nth_move(legal, int64(skip))
            any_size.slide(cells, cols, move, points)
            any_size.add_tile(cells, stream.draw(seed, moves[game] + START_DRAWS), threshold)
            if len(path):
                path[played] = move
            moves[game] += 1
            played += 1
    return len(boards)
