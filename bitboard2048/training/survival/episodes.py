"""Where the survival network's episodes begin and end.

Whole games would seldom show the endgames that decide them. So a game is cut into stages by the sum
of its tiles, and the latest afterstates to enter each stage are kept. An episode starts from one of
those, more often in the stages where points are lost, and lasts two stages.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from bitboard2048.jit import engine, stream
from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.training.survival import openings

STAGES = 64
STAGE_SUM = 1024
SETTLING = 160  # a stage begins this far past its round sum, once the merges are made
KEPT = 256  # afterstates for each stage
DIED, PASSED = range(2)  # the columns of a stage's outcomes

# Only a greedy episode is counted, and only its boards are kept. An exploring one tries moves that
# are near the best. An untidy one has its tiles shuffled, to teach the boards that people make.
# A visiting one explores too, from one of the `openings` to the end of its stage.
GREEDY, EXPLORING, UNTIDY, VISITING = range(4)
_KINDS = np.repeat([GREEDY, EXPLORING, UNTIDY, VISITING], [11, 5, 2, 2])
_UNTIDY_MOVES = 100
_VISITED_STAGE = 31

GAME = np.dtype(
    [
        ("after", np.uint64),  # 0 while the lane is free
        ("risk", np.float32),  # its estimate; under 0 if no move led to it, so it is not learned
        ("seed", np.uint64),
        ("kind", np.int64),
        ("moves", np.int64),
        ("sum", np.int64),
        ("stage", np.int64),
        ("last_stage", np.int64),
        ("shuffle_at", np.int64),
    ],
    align=True,
)


class Stages(NamedTuple):
    """Shared by all threads."""

    boards: Array  # [stage, KEPT]
    entered: Array  # how many boards have entered each stage
    odds: Array  # of starting in each stage or an earlier one; the last is 1
    typical: Array  # risks, as `fading` keeps them


@helper
def _choice(game: Any, index: int, count: Word) -> Word:
    return int64(stream.pick(stream.draw(stream.agent_seed(game["seed"]), index), count))


@helper
def begin(game: Any, stages: Stages, seed: Word, threshold: Word) -> None:
    game["seed"], game["moves"], game["risk"], game["shuffle_at"] = seed, 0, -1, -1
    stage, drawn = 0, _choice(game, 0, 2**30) / 2**30
    while stage < STAGES - 1 and stages.odds[stage] <= drawn:
        stage += 1
    game["kind"] = _KINDS[_choice(game, 1, len(_KINDS))]
    if game["kind"] == UNTIDY:
        game["shuffle_at"] = 1 + _choice(game, 2, STAGE_SUM // 2)
        stage = min(stage, _choice(game, 3, 2) * STAGES + _choice(game, 4, 3))  # often an early one
    board = stages.boards[stage, _choice(game, 5, min(stages.entered[stage], KEPT))]
    if not (stage and board and engine.empty_mask(board)):
        stage, board = 0, engine.add_tile(uint64(0), stream.draw(seed, 0), threshold)
    if game["kind"] == VISITING and not stages.entered[_VISITED_STAGE]:
        game["kind"] = EXPLORING  # a network that does not get that far would learn nothing there
    if game["kind"] == VISITING:
        stage, board = _VISITED_STAGE, openings.one_of(openings.VISITED, stream.mix(seed))
    game["after"], game["stage"], game["sum"] = board, stage, sum_of(board)
    game["last_stage"] = min(stage + (game["kind"] != VISITING), STAGES - 1)


@helper
def sum_of(board: Word) -> int:
    total = 0
    for cell in range(16):
        total += 1 << int64(board >> 4 * cell & uint64(15)) & ~1
    return total


@helper
def shuffle(game: Any) -> None:
    """Swap from one to eight pairs of cells."""
    for swap in range(1 + _choice(game, 6, 8)):
        a, b = 4 * _choice(game, 7 + 2 * swap, 16), 4 * _choice(game, 8 + 2 * swap, 16)
        game["after"] = engine.swap(game["after"], uint64(15) << min(a, b), abs(a - b))
    game["risk"] = -1


@helper
def goes_on(game: Any, stages: Stages, outcomes: Array) -> bool:
    """Note how an episode stands after a move, or with none left, and tell if it has another."""
    counted, in_range = game["kind"] == GREEDY, game["sum"] < STAGES * STAGE_SUM - 8
    if not game["after"]:
        outcomes[game["stage"], DIED] += counted
        return False
    if game["kind"] == UNTIDY:
        return bool(in_range and game["moves"] < game["shuffle_at"] + _UNTIDY_MOVES)
    if (game["sum"] - SETTLING) // STAGE_SUM > game["stage"] or not in_range:
        outcomes[game["stage"], PASSED] += counted
        stage = game["stage"] = game["stage"] + 1
        if counted and stage < STAGES:
            stages.boards[stage, stages.entered[stage] % KEPT] = game["after"]
            stages.entered[stage] += 1
    return bool(in_range and game["stage"] <= game["last_stage"])
