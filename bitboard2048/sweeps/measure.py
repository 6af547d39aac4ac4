"""Playing many games by a policy, to measure what it really makes.

A game's outcome is 0 or 1, so a plain mean needs 100,000 games to be good to a tenth of a point.
Here each new tile's luck is recorded too: the value after it, less the mean of that over all the
tiles that might have come. Luck has a mean of exactly zero whatever the values are, so taking it
from the outcome adds no bias, and a wrong guess cannot flatter the result. It removes most noise.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from bitboard2048 import batch, rng
from bitboard2048.core.tiles import makes_tile
from bitboard2048.jit.compiler import Array
from bitboard2048.networks.survival.network import SurvivalEvaluator, SurvivalNetwork
from bitboard2048.search.plans import FixedDepth, table_size
from bitboard2048.search.searcher import Searcher
from bitboard2048.sweeps.boards import BLOCKED
from bitboard2048.sweeps.guesses import EXPECTED
from bitboard2048.sweeps.policy import GUESSWORK, Policy
from bitboard2048.sweeps.stretch import still_needed, sums_from
from bitboard2048.sweeps.threads import side_by_side

_SEED = 2048
_GAMES_PER_THREAD = 1000  # at least. With fewer, the threads would wait for each other in Python
_SPARE_MOVES = 200  # that a game is given, beyond those that bring the tiles for its goal


class Games(NamedTuple):
    """How some games went. Each array has an entry for each game, and 0 stands for no board."""

    won: Array
    luck: Array
    unfinished: Array  # the position in which it reached the horizon
    before_merge: Array  # the position in which it first merged two large tiles


def play_out(policy: Policy, afterstate: int, count: int, threads: int = 1) -> Games:
    """Play `count` games from a turned afterstate, each to the goal or to the horizon."""
    games = Games(np.zeros(count, np.bool_), np.zeros(count), *np.zeros((2, count), np.uint64))
    shares = np.array_split(np.arange(count), max(min(threads, count // _GAMES_PER_THREAD), 1))
    list(side_by_side([_play(policy, afterstate, games, share) for share in shares], threads))
    return games


def _play(policy: Policy, afterstate: int, games: Games, live: Array) -> Iterator[None]:
    """Play the games whose numbers are in `live`, and fill in how they went. Yield at each move."""
    stretch, seeds = policy.stretch, batch.game_seed(_SEED, np.arange(len(games.won)))
    large_code, boards = stretch.large_code, np.full(len(live), afterstate, np.uint64)
    positions = boards  # those that the afterstates came from, after the first move
    merged_sum = sums_from(boards[:1], large_code + 1)
    # An expanded board's loss is the mean over its new tiles, and so is a searched one's.
    mean_loss = policy.search(boards, 1)[:, EXPECTED]
    for move in range(policy.guesser.horizon + 1):
        won, alive = stretch.won(boards), boards != BLOCKED
        at_horizon = alive & ~won & (stretch.layers(boards) >= policy.guesser.horizon)
        games.won[live[won]] = True
        games.unfinished[live[at_horizon]] = positions[at_horizon]
        goes_on = alive & ~won & ~at_horizon
        live, boards, mean_loss = live[goes_on], boards[goes_on], mean_loss[goes_on]
        if not len(live):
            break

        positions = batch.spawn(boards, seeds[live], move, stretch.big_spawn)
        boards, plain_loss, next_mean_loss = _move(policy, positions)
        games.luck[live] += mean_loss - plain_loss
        mean_loss = next_mean_loss

        merges = (sums_from(boards, large_code + 1) > merged_sum) | stretch.won(boards)
        first_merges = merges & (games.before_merge[live] == 0)
        games.before_merge[live[first_merges]] = positions[first_merges]
        yield


def _move(policy: Policy, positions: Array) -> tuple[Array, Array, Array]:
    """Return each position's reply, its own loss with no search, and its reply's after a search."""
    replies, values, moves = policy.value_moves(positions, 0)
    rows, book_moves = np.arange(len(positions)), policy.book_moves(positions, values)
    plain_loss, in_book = values[rows, moves, EXPECTED], book_moves >= 0
    moves = np.where(in_book, book_moves, moves)
    boards, values = replies[rows, moves], values[rows, moves]
    is_guess = values[:, GUESSWORK] > 0
    if (undecided := is_guess & ~in_book).any():
        boards[undecided], values[undecided] = policy.choose(positions[undecided], 1)
    if (decided := is_guess & in_book).any():
        values[decided] = policy.search(boards[decided], 1)
    return boards, plain_loss, values[:, EXPECTED]


def play_on(
    positions: Sequence[Sequence[int]], goal: int, big_spawn: float, short_games: int
) -> Array:
    """Return whether the network alone makes the exponent `goal`, in each of some games.

    The games start from the positions in turn, and take about as long as `short_games` games of
    300 moves would: the further the goal, the fewer they are.
    """
    limit = round(still_needed(positions[0], goal) / (2 + 2 * big_spawn) * 1.02) + _SPARE_MOVES
    plan = FixedDepth(1, 0, big_spawn, table_size(1))
    made = np.zeros(min(max(short_games * 300 // limit, 20), 2000), np.bool_)
    for game in range(len(made)):
        start = positions[game % len(positions)]
        cells = np.array(start, np.int64)
        _network_player().play(cells, rng.game_seed(_SEED + 1, game), limit, plan)
        made[game] = makes_tile(goal, start, cells.tolist())
    return made


@cache
def _network_player() -> Searcher:
    return Searcher(SurvivalEvaluator(SurvivalNetwork.load()))


def lower_bound(outcomes: Array) -> float:
    """Return a figure that the true mean of some games' outcomes passes with 95% confidence."""
    count = len(outcomes)
    # The second term is for an event so rare that none of the games met it.
    margin = math.hypot(1.645 * outcomes.std() / math.sqrt(count), 3 / count)
    return max(float(outcomes.mean()) - margin, 0.0)
