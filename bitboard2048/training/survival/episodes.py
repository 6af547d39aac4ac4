"""Where the episodes of `td_lambda` begin and end.

Whole games would seldom show the endgames that decide them. So a game is cut into *stages*, in each
of which the sum of the tiles grows by 1,024, and the latest afterstates to enter each stage are
kept. An episode starts from one of those, more often in the stages where points are lost, and lasts
two stages. Each episode is played in one of four modes:

    GREEDY      plays the safest move. Only these count as tries of a stage, and leave start boards
    EXPLORING   may play a move that is nearly as safe
    SHUFFLED    has some tiles swapped on the way, to teach the untidy boards that people make
    FORMATION   starts from one of the `formations`, and explores until its large tiles have merged
"""

from typing import Any

import numpy as np
from numba import int64, uint64

from bitboard2048.jit import engine, stream
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.search.stages import SETTLING, STAGE_SUM
from bitboard2048.training.survival import formations
from bitboard2048.training.survival.stages import (
    BOARDS_PER_STAGE,
    DIED,
    LAST_SUM,
    PASSED,
    STAGES,
    Stages,
)

GREEDY, EXPLORING, SHUFFLED, FORMATION = range(4)

_FORMATIONS_IN_100 = 50  # their episodes are short, so they take under a third of the time
_OTHER_MODES = np.repeat([GREEDY, EXPLORING, SHUFFLED], [10, 4, 6])  # one is drawn
_MOVES_AFTER_SHUFFLE = 100

EPISODE = np.dtype(
    [
        ("afterstate", np.uint64),  # 0 while the lane is free
        ("risk", np.float32),  # its estimate; -1 if no move led to it, so that it is not learned
        ("seed", np.uint64),
        ("mode", np.int64),
        ("moves", np.int64),
        ("tile_sum", np.int64),
        ("stage", np.int64),
        ("last_stage", np.int64),
        ("shuffle_at", np.int64),  # a number of moves, or -1 for never
    ],
    align=True,
)


@helper
def _random_below(episode: Any, index: int, count: Word) -> Word:
    """Return an episode's random choice number `index`, from 0 to `count` - 1."""
    return int64(stream.pick(stream.draw(stream.agent_seed(episode["seed"]), index), count))


@helper
def begin(
    episode: Any, stages: Stages, practised: Array, seed: Word, spawn_threshold: Word
) -> None:
    """Set up an episode: draw its mode, its stage and its first afterstate from `seed`.

    `practised` has the boards of the formations.
    """
    episode["seed"], episode["moves"], episode["risk"], episode["shuffle_at"] = seed, 0, -1, -1
    stage, roll = 0, _random_below(episode, 0, 2**30) / 2**30
    while stage < STAGES - 1 and stages.start_odds[stage] <= roll:
        stage += 1
    mode = _OTHER_MODES[_random_below(episode, 1, len(_OTHER_MODES))]
    if mode == SHUFFLED:
        episode["shuffle_at"] = 1 + _random_below(episode, 2, STAGE_SUM // 2)
        if _random_below(episode, 3, 2) == 0:  # people's games are mostly in the early stages
            stage = min(stage, _random_below(episode, 4, 3))
    slot = _random_below(episode, 5, min(stages.entered[stage], BOARDS_PER_STAGE))
    board = stages.boards[stage, slot]
    if not (stage and board and engine.empty_mask(board)):  # then start a new game
        stage, board = 0, engine.add_tile(uint64(0), stream.draw(seed, 0), spawn_threshold)
    formation = formations.random_start(practised, stream.mix(seed))
    its_stage = tile_sum(formation) // STAGE_SUM
    # A network that does not get so far by itself would learn nothing there.
    if stages.entered[its_stage] and _random_below(episode, 30, 100) < _FORMATIONS_IN_100:
        mode, stage, board, episode["shuffle_at"] = FORMATION, its_stage, formation, -1
    episode["afterstate"], episode["tile_sum"] = board, tile_sum(board)
    episode["mode"], episode["stage"] = mode, stage
    episode["last_stage"] = min(stage + 1, STAGES - 1)


@helper
def tile_sum(board: Word) -> int:
    """Return the sum of a packed board's tiles."""
    total = 0
    for cell in range(16):
        total += 1 << int64(board >> 4 * cell & uint64(15)) & ~1  # an empty cell would add 1
    return total


@helper
def shuffle(episode: Any) -> None:
    """Swap from one to eight random pairs of cells in an episode's afterstate."""
    board = episode["afterstate"]
    for swap in range(1 + _random_below(episode, 6, 8)):
        a = 4 * _random_below(episode, 7 + 2 * swap, 16)
        b = 4 * _random_below(episode, 8 + 2 * swap, 16)
        board = engine.swap(board, uint64(15) << min(a, b), abs(a - b))
    episode["afterstate"], episode["risk"] = board, -1


@helper
def record_progress(episode: Any, stages: Stages, outcomes: Array) -> bool:
    """After a move, or a death, count any stage that has ended. Return whether to play on."""
    is_greedy, in_range = episode["mode"] == GREEDY, episode["tile_sum"] < LAST_SUM
    if not episode["afterstate"]:
        outcomes[episode["stage"], DIED] += is_greedy
        return False
    if episode["mode"] == SHUFFLED:
        return bool(in_range and episode["moves"] < episode["shuffle_at"] + _MOVES_AFTER_SHUFFLE)
    if episode["mode"] == FORMATION:  # whose merges may take longer than the snake's
        last_sum = (episode["stage"] + 1) * STAGE_SUM + 2 * SETTLING
        return bool(in_range and episode["tile_sum"] < last_sum)
    if (episode["tile_sum"] - SETTLING) // STAGE_SUM > episode["stage"] or not in_range:
        outcomes[episode["stage"], PASSED] += is_greedy
        stage = episode["stage"] = episode["stage"] + 1
        if is_greedy and stage < STAGES:
            stages.boards[stage, stages.entered[stage] % BOARDS_PER_STAGE] = episode["afterstate"]
            stages.entered[stage] += 1
    return bool(in_range and episode["stage"] <= episode["last_stage"])
