"""Playing many games by a policy, to measure what it really makes.

A game's outcome is 0 or 1, so a plain mean needs 100,000 games to be good to a tenth of a point.
Here each new tile's luck is recorded too: the value after it, less the mean of that over all the
tiles that might have come. Luck has a mean of exactly zero whatever the values are, so taking it
from the outcome adds no bias, and a wrong guess cannot flatter the result. It removes most noise.
"""

import math
from collections.abc import Sequence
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

_SEED = 2048
_SPARE_MOVES = 200  # that a game is given, beyond those that bring the tiles for its goal


class Games(NamedTuple):
    """How some games went. Each array has an entry for each game, and 0 stands for no board."""

    won: Array
    luck: Array
    unfinished: Array  # the position in which it reached the horizon
    before_merge: Array  # the position in which it first merged two large tiles


def play_out(policy: Policy, afterstate: int, count: int) -> Games:
    """Play `count` games from a turned afterstate, each to the goal or to the horizon."""
    stretch, seeds = policy.stretch, batch.game_seed(_SEED, np.arange(count))
    large_code = stretch.large_code
    games = Games(np.zeros(count, np.bool_), np.zeros(count), *np.zeros((2, count), np.uint64))
    live, boards = np.arange(count), np.full(count, afterstate, np.uint64)
    positions = boards  # those that the afterstates came from, after the first move
    values, merged_sum = policy.look_up(boards), sums_from(boards[:1], large_code + 1)
    for move in range(policy.guesser.horizon + 1):
        won, alive = stretch.won(boards), boards != BLOCKED
        at_horizon = alive & ~won & (stretch.layers(boards) >= policy.guesser.horizon)
        games.won[live[won]] = True
        games.unfinished[live[at_horizon]] = positions[at_horizon]
        goes_on = alive & ~won & ~at_horizon
        live, boards, values = live[goes_on], boards[goes_on], values[goes_on]
        if not len(live):
            break

        # An expanded board's value is already the mean over its tiles. A guess is not.
        mean_loss = values[:, EXPECTED]
        if (guessed := values[:, GUESSWORK] > 0).any():
            mean_loss[guessed] = policy.search(boards[guessed], 1)[:, EXPECTED]
        positions = batch.spawn(boards, seeds[live], move, stretch.big_spawn)
        boards, values = policy.choose(positions, 0)
        games.luck[live] += mean_loss - values[:, EXPECTED]
        if (guessed := values[:, GUESSWORK] > 0).any():
            boards[guessed], _ = policy.choose(positions[guessed], 1)
            values[guessed] = policy.look_up(boards[guessed])

        merges = (sums_from(boards, large_code + 1) > merged_sum) | stretch.won(boards)
        first_merges = merges & (games.before_merge[live] == 0)
        games.before_merge[live[first_merges]] = positions[first_merges]
    return games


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
