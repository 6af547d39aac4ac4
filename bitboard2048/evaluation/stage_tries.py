"""Playing one stage of a 4x4 game from some boards, and measuring the luck of its new tiles.

A new tile's luck is the mean risk over all the tiles that might have come, less the risk after the
one that did. Its mean is exactly zero, however wrong the risks are. So taking it from an outcome
adds no bias, and since most games are lost by bad luck, it removes most of the noise.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bitboard2048 import batch
from bitboard2048.core.board import from_cells
from bitboard2048.core.rules import PACKED_SHAPE
from bitboard2048.evaluation.move_logs import as_steps, replay_boards
from bitboard2048.evaluation.players import PlayerSpec, new_player
from bitboard2048.jit.compiler import Array
from bitboard2048.networks.survival.head import SUM_PER_MOVE
from bitboard2048.networks.survival.network import SurvivalNetwork
from bitboard2048.search.stages import first_sum
from bitboard2048.tables import CAP

_LEAST_RISK = 0.03  # safer boards have a hundredth of the luck, and would take half of the time


class Tries(NamedTuple):
    """How some tries of a stage went. Each array has an entry for each try."""

    scores: Array
    first_top: Array  # the largest exponent at the start
    ends: Array  # the last board's 16 exponents
    passed: Array
    luck: Array
    moves: Array


def play_stage(spec: PlayerSpec, stage: int, starts: Array, seed: int) -> Tries:
    """Play from each row of exponents to the end of a stage. The first stage takes new games."""
    boards = tuple(from_cells(tuple(cells), PACKED_SHAPE) for cells in starts.tolist() if stage)
    tile_sum = (2 ** starts.astype(np.int64) & ~1).sum(axis=1).mean()
    moves = max(round((first_sum(stage + 1) - tile_sum) / SUM_PER_MOVE), 1)
    options = replace(spec.options, seed=seed, boards=boards, max_moves=moves, log_moves=True)
    logs: dict[int, bytes] = {}
    for played in new_player(spec._replace(options=options)).play(range(len(starts))):
        logs |= played.move_logs
    steps = [as_steps(logs[index]) for index in range(len(starts))]
    replays = [next(replay_boards(options.new_game(at), each)) for at, each in enumerate(steps)]
    paths = [path for path, _ in replays]
    ends, lengths = np.array([path[-1] for path in paths]), np.array(list(map(len, steps)))
    luck = _luck(
        np.concatenate([path[:-1] for path in paths]),
        np.concatenate(steps)[:, 0],
        np.concatenate([path[1:] for path in paths]),
    )
    return Tries(
        scores=np.array([gains.sum() for _, gains in replays]),
        first_top=np.array([path[0].max() for path in paths]),
        ends=ends,
        passed=batch.legal_mask(ends.reshape(-1, 4, 4)) != 0,
        luck=np.bincount(np.arange(len(paths)).repeat(lengths), luck, len(paths)),
        moves=lengths,
    )


def spread_over(ends: Array, count: int, random: np.random.Generator) -> Array:
    """Return `count` of some boards, each as likely as another, with a fair share of each risk."""
    by_risk = np.argsort(_risks(_packed(ends)), kind="stable")
    places = (np.arange(count) * len(ends) + random.integers(len(ends))) // count
    chosen: Array = ends[by_risk[places]]
    return chosen


def _luck(before: Array, moves: Array, after: Array) -> Array:
    """Return the luck of the new tile of each move, given the boards before and after it."""
    afterstates = _packed(batch.move(before.reshape(-1, 4, 4), moves))
    risky = np.flatnonzero(1 - SurvivalNetwork.load().values(afterstates) >= _LEAST_RISK)
    positions, chances, parents = batch.spawns(afterstates[risky])
    came = positions == _packed(after[risky])[parents]
    luck = np.zeros(len(moves))
    luck[risky] = np.bincount(parents, (chances - came) * _risks(positions), len(risky))
    return luck


def _risks(positions: Array) -> Array:
    """Return the network's risk for the best move of each position, or 1 if it has none."""
    replies = batch.afterstates(positions)
    is_legal = replies != positions[:, None]
    # A tile slides to the same place from several cells, so many replies are the same.
    distinct, places = np.unique(replies[is_legal], return_inverse=True)
    survivals = np.zeros(replies.shape)
    survivals[is_legal] = SurvivalNetwork.load().values(distinct)[places]
    risks: Array = 1 - survivals.max(axis=1)
    return risks


def _packed(cells: Array) -> Array:
    """Pack boards, with any tile past 32768 as a 32768. That only makes a risk less apt."""
    return batch.pack(np.minimum(cells, CAP).reshape(-1, 4, 4))
