"""Self-play for the survival network: TD(lambda) on afterstates, with many games side by side.

Whole games would seldom show the endgames that decide them. So a game is cut into stages by the sum
of its tiles, and the latest boards to enter each stage are kept. An episode starts from one of
those, more often in the stages where games are lost, and lasts two stages.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, int64, uint64

from bitboard2048.core.rules import Rules
from bitboard2048.jit import engine, stream
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.networks.survival.head import DISCOUNT
from bitboard2048.networks.survival.inputs import BATCH
from bitboard2048.rng import START_DRAWS
from bitboard2048.training.survival.learning import Model, find_risks, learn, move_head

STAGES = 64
STAGE_SUM = 1024
KEPT = 256  # boards for each stage
LANES = BATCH // 4
DIED, PASSED = range(2)  # the columns of `Stages.outcomes`

_LAMBDA = 0.5
_STEPS = 16  # moves played in each lane before they are learned from, last first
_HEAD_STEPS = 4  # moves in each of the head's batches
# One episode in this many has its tiles shuffled, to teach the boards that people make.
_UNTIDY_ONE_IN = 6
_UNTIDY_MOVES = 100

_GAME = np.dtype(
    [
        ("board", np.uint64),  # 0 while the lane is free
        ("after", np.uint64),  # the afterstate that awaits its target; 0 if there is none
        ("risk", np.float32),  # its estimate
        ("seed", np.uint64),
        ("moves", np.int64),
        ("sum", np.int64),
        ("stage", np.int64),
        ("last_stage", np.int64),
        ("shuffle_at", np.int64),  # -1 in a tidy episode
        ("choices", np.int64),  # how many moves are legal
    ],
    align=True,
)
_STEP = np.dtype([("after", np.uint64), ("risk", np.float32), ("target", np.float32)])


class Stages(NamedTuple):
    """Shared by all threads."""

    boards: Array  # [stage, KEPT]
    entered: Array  # how many boards have entered each stage
    odds: Array  # of starting in each stage or an earlier one; the last is 1


class Lanes(NamedTuple):
    """One thread's episodes, and its scratch space."""

    games: Array
    trail: Array  # [step, lane]
    outcomes: Array  # [stage, DIED or PASSED]
    boards: Array
    risks: Array
    surprises: Array  # [lane]: how much the following step's target exceeded its estimate
    thresholds: stream.Thresholds


def new_lanes(rules: Rules) -> Lanes:
    return Lanes(
        np.zeros(LANES, _GAME),
        np.zeros((_STEPS, LANES), _STEP),
        np.zeros((STAGES, 2), np.int64),
        np.zeros(BATCH + 8, np.uint64),
        np.zeros(BATCH, np.float32),
        np.zeros(LANES, np.float32),
        stream.thresholds(rules),
    )


@helper
def _choice(game: Any, index: int, count: Word) -> Word:
    return int64(stream.pick(stream.draw(stream.agent_seed(game["seed"]), index), count))


@helper
def _begin(game: Any, stages: Stages, seed: Word, threshold: Word) -> None:
    game["seed"], game["moves"], game["after"], game["shuffle_at"] = seed, 0, 0, -1
    stage, drawn = 0, _choice(game, 0, 2**30) / 2**30
    while stage < STAGES - 1 and stages.odds[stage] <= drawn:
        stage += 1
    if _choice(game, 1, _UNTIDY_ONE_IN) == 0:
        game["shuffle_at"] = _choice(game, 2, STAGE_SUM // 2)
        stage = min(stage, _choice(game, 3, 2) * STAGES + _choice(game, 4, 3))  # often an early one
    board = stages.boards[stage, _choice(game, 5, min(stages.entered[stage], KEPT))]
    if not stage or not board:
        stage, board = 0, engine.opening(seed, threshold)
    game["board"], game["stage"], game["last_stage"] = board, stage, min(stage + 1, STAGES - 1)
    game["sum"] = 0
    for cell in range(16):
        game["sum"] += 1 << int64(board >> 4 * cell & uint64(15)) & ~1


@helper
def _shuffle(game: Any) -> None:
    """Swap from one to eight pairs of cells."""
    for swap in range(1 + _choice(game, 6, 8)):
        a, b = 4 * _choice(game, 7 + 2 * swap, 16), 4 * _choice(game, 8 + 2 * swap, 16)
        game["board"] = engine.swap(game["board"], uint64(15) << min(a, b), abs(a - b))
    game["after"] = 0


@helper
def _disorder(board: Word) -> int:
    """How far a ranked, turned board is from having its three largest tiles in line in a corner."""
    top = second = third = False
    for cell in range(16):
        tile = board >> 4 * cell & uint64(15)
        top |= tile == 15 and board >> 60 != 15
        second |= tile == 14 and board >> 56 & uint64(15) != 14
        third |= tile == 13 and board >> 52 & uint64(15) != 13
    return 2 * top + second + third


@helper
def _choose(model: Model, lanes: Lanes, start: int, end: int, guidance: float) -> int:
    """The safest of some afterstates. Under `guidance`, disorder counts against them too."""
    best, least = start, np.inf
    for at in range(start, end):
        cost = float(lanes.risks[at])
        if guidance:
            cost *= 1 + guidance * _disorder(model.inputs.boards[at])
        best, least = (at, cost) if cost < least else (best, least)
    return best


@helper
def _goes_on(game: Any, stages: Stages, outcomes: Array) -> bool:
    """Note how an episode stands, and tell whether it has another move."""
    if game["shuffle_at"] >= 0:
        in_time = game["moves"] < game["shuffle_at"] + _UNTIDY_MOVES
        return bool(game["choices"] and in_time and game["sum"] < STAGES * STAGE_SUM)
    if not game["choices"]:
        outcomes[game["stage"], DIED] += 1
        return False
    if game["sum"] // STAGE_SUM > game["stage"]:
        outcomes[game["stage"], PASSED] += 1
        stage = game["stage"] = game["stage"] + 1
        if stage < STAGES:
            stages.boards[stage, stages.entered[stage] % KEPT] = game["board"]
            stages.entered[stage] += 1
    return bool(game["stage"] <= game["last_stage"])


@helper
def _play(game: Any, after: Word, risk: Word, threshold: Word) -> None:
    drawn = stream.draw(game["seed"], game["moves"] + START_DRAWS)
    game["board"] = engine.add_tile(after, drawn, threshold)
    game["sum"] += 1 << int64(stream.spawn_exponent(drawn, threshold))
    game["after"], game["risk"], game["moves"] = after, risk, game["moves"] + 1
    if game["moves"] == game["shuffle_at"]:
        _shuffle(game)


@helper
def _list_moves(lanes: Lanes) -> int:
    count = 0
    for game in lanes.games:
        start = count
        for after in engine.afterstates(game["board"]):
            lanes.boards[count] = after
            count += after != game["board"]
        game["choices"] = count - start
    return count


@helper
def _learn_from_trail(model: Model, lanes: Lanes, rate: float) -> None:
    for lane in range(LANES):
        lanes.surprises[lane] = 0
    for step in range(_STEPS - 1, -1, -1):
        count = 0
        for lane in range(LANES):
            seen = lanes.trail[step, lane]
            target = seen["target"] + float32(_LAMBDA * DISCOUNT) * lanes.surprises[lane]
            lanes.surprises[lane] = target - seen["risk"] if seen["after"] else 0
            lanes.boards[count], lanes.risks[count] = seen["after"], min(max(target, 0), 1)
            count += seen["after"] != 0
        learn(model, lanes.boards, lanes.risks, count, rate)
        if step % _HEAD_STEPS == 0:
            move_head(model, rate)


@kernel
def play_and_learn(
    model: Model,
    stages: Stages,
    lanes: Lanes,
    seeds: Array,
    rate: float,
    guidance: float,
    rounds: int,
    lengths: Array,
) -> tuple[int, int]:
    """Play and learn for some `rounds`, beginning episodes from `seeds` as lanes come free.

    Each that ends adds its moves to `lengths`. Returns how many were begun and how many ended.
    """
    begun = ended = 0
    move_head(model, 0.0)  # the head may have been changed from outside
    for _ in range(rounds):
        for step in range(_STEPS):
            for game in lanes.games:
                if not game["board"] and begun < len(seeds):
                    _begin(game, stages, seeds[begun], lanes.thresholds.opening)
                    begun += 1
            find_risks(model, lanes.boards, _list_moves(lanes), lanes.risks)
            end = 0
            for lane in range(LANES):
                game, seen = lanes.games[lane], lanes.trail[step, lane]
                best = _choose(model, lanes, end, end + game["choices"], guidance)
                end += game["choices"]
                seen["after"], seen["risk"] = game["after"], game["risk"]
                seen["target"] = DISCOUNT * lanes.risks[best] if game["choices"] else 1
                if not game["board"]:
                    continue
                if _goes_on(game, stages, lanes.outcomes):
                    _play(game, lanes.boards[best], lanes.risks[best], lanes.thresholds.later)
                else:
                    lengths[ended], game["board"], game["after"] = game["moves"], 0, 0
                    ended += 1
        _learn_from_trail(model, lanes, rate)
    return begun, ended
