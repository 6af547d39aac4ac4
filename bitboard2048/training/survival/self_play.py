"""Self-play for the survival network: TD(lambda) on afterstates, with many episodes side by side.

An afterstate's target is the mean of the best reply over several of its new tiles, and not only the
one that came. That costs four times as much, and takes out most of the luck, which is far larger
than the differences between good moves. A safe board does without.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, int64, uint64

from bitboard2048.core.rules import Rules
from bitboard2048.jit import engine, stream
from bitboard2048.jit.compiler import Array, helper, kernel
from bitboard2048.jit.intrinsics import popcount
from bitboard2048.networks.survival.head import DISCOUNT
from bitboard2048.networks.survival.inputs import BATCH, read_packed
from bitboard2048.training.survival import episodes, fading, order
from bitboard2048.training.survival.episodes import EXPLORING, GREEDY, STAGES, VISITING, Stages
from bitboard2048.training.survival.learning import Model, find_risks, learn, move_head

LANES = 16

_STEPS = 32  # moves played in each lane before they are learned from, last first
_HEAD_STEPS = 16  # moves in each of the head's batches
_LAMBDA = 0.5
_SAFE = 0.001
_MOST_CELLS = 4  # that get a 2. A 4 is tried on one, or on both of two
_MOST_TILES = _MOST_CELLS + 1
_EXPLORED = 0.2  # an exploring episode may choose a move with this share more risk

_STEP = np.dtype([("after", "u8"), ("risk", "f4"), ("target", "f4"), ("trace", "f4")], align=True)
# The tiles tried on an afterstate: first the 2s, then the 4s. Each group starts on the drawn cell.
_TRIED = np.dtype(
    [("twos", "i8"), ("all", "i8"), ("big", "i8"), ("replies", "i8", 4 * _MOST_TILES)]
)


class Lanes(NamedTuple):
    """One thread's episodes, and its scratch space."""

    games: Array
    tried: Array  # [lane]; `replies` has where each move after each tile is in `boards`, or -1
    trail: Array  # [step, lane]
    outcomes: Array  # [stage, DIED or PASSED]
    boards: Array
    risks: Array
    surprises: Array  # [lane]: how much the following step's target exceeded its estimate
    thresholds: stream.Thresholds


def new_lanes(rules: Rules) -> Lanes:
    return Lanes(
        np.zeros(LANES, episodes.GAME),
        np.zeros(LANES, _TRIED),
        np.zeros((_STEPS, LANES), _STEP),
        np.zeros((STAGES, 2), np.int64),
        np.zeros(2 * BATCH, np.uint64),
        np.zeros(2 * BATCH, np.float32),
        np.zeros(LANES, np.float32),
        stream.thresholds(rules),
    )


@helper
def _list_replies(lanes: Lanes, game: Any, tried: Any, count: int) -> int:
    """Add the replies to some new tiles to the `count` in `boards`. Returns how many there are."""
    after, drawn = game["after"], stream.draw(game["seed"], game["moves"] + 1)
    empty = rest = engine.empty_mask(after)
    places, big = popcount(empty), int64(stream.spawn_exponent(drawn, lanes.thresholds.later)) - 1
    twos, fours = min(places, _MOST_CELLS), places if places <= 2 else 1
    twos, fours = (1 - big, big) if game["risk"] < _SAFE else (twos, fours)
    tried["twos"], tried["all"], tried["big"] = twos, twos + fours, big
    for _ in range(int64(stream.pick(drawn, places))):
        rest &= rest - uint64(1)
    from_drawn = rest
    for tile in range(twos + fours):
        rest = from_drawn if tile == twos else rest if rest else empty
        board = after | (rest & ~(rest - uint64(1))) << uint64(tile >= twos)
        rest &= rest - uint64(1)
        for move, reply in enumerate(engine.afterstates(board)):
            # A tile slides to the same place from the next cell, more often than not.
            last = tried["replies"][4 * tile + move - 4] if tile else -1
            known = (last >= 0) & (lanes.boards[max(last, 0)] == reply)
            lanes.boards[count] = reply
            tried["replies"][4 * tile + move] = -1 if reply == board else last if known else count
            count += (reply != board) & (not known)
    return count


@helper
def _target(lanes: Lanes, tried: Any, typical: float) -> float:
    big_spawn, twos, target = lanes.thresholds.later / 2**32, tried["twos"], 0.0
    for tile in range(tried["all"]):
        least = 2.0
        for at in tried["replies"][4 * tile : 4 * tile + 4]:
            least = min(least, lanes.risks[at] if at >= 0 else least)
        odds = (1 - big_spawn) / twos if tile < twos else big_spawn / (tried["all"] - twos)
        least = fading.faded(least, typical) if least <= 1 else 1.0
        target += least * (odds if tried["all"] > 1 else 1)
    return target


@helper
def _choose(model: Model, lanes: Lanes, game: Any, tried: Any, guidance: float) -> tuple[int, int]:
    """The reply to play after the tile that came, and the safest one; -1 if there is none."""
    chosen, safest, least = -1, -1, np.inf
    explores = game["kind"] == EXPLORING or game["kind"] == VISITING
    whims = stream.draw(game["seed"], -1 - game["moves"]) * uint64(explores)
    for move in range(4):
        at = tried["replies"][4 * tried["twos"] * tried["big"] + move]
        if at >= 0:
            cost = lanes.risks[at] * (1 + _EXPLORED / 2**16 * (whims >> 16 * move & uint64(0xFFFF)))
            if guidance:
                read_packed(model.inputs, lanes.boards[at:], 1)
                cost *= 1 + guidance * order.disorder(model.inputs.boards[0])
            chosen, least = (at, cost) if cost < least else (chosen, least)
            safest = at if safest < 0 or lanes.risks[at] < lanes.risks[safest] else safest
    return chosen, safest


@helper
def _play(
    model: Model, typical: Array, lanes: Lanes, lane: int, seen: Any, guidance: float
) -> None:
    """Note an afterstate's target in `seen`, and go on to the next."""
    game, tried = lanes.games[lane], lanes.tried[lane]
    if game["kind"] == GREEDY and game["risk"] >= 0:
        fading.note(typical, game["sum"], game["risk"])
    chosen, safest = _choose(model, lanes, game, tried, guidance)
    seen["after"], seen["risk"] = game["after"] * uint64(game["risk"] >= 0), game["risk"]
    seen["target"] = _target(lanes, tried, typical[game["sum"] // fading.SPAN])
    seen["trace"] = _LAMBDA * DISCOUNT * (chosen == safest)
    game["after"] = lanes.boards[chosen] if chosen >= 0 else uint64(0)
    game["risk"], game["sum"] = lanes.risks[max(chosen, 0)], game["sum"] + 2 + 2 * tried["big"]
    game["moves"] += 1
    if game["moves"] == game["shuffle_at"]:
        episodes.shuffle(game)


@helper
def _learn_from_trail(model: Model, lanes: Lanes, rate: float) -> None:
    """The first step of an episode is not learned, so no trace runs into the one before."""
    for lane in range(LANES):
        lanes.surprises[lane] = 0
    for step in range(_STEPS - 1, -1, -1):
        count = 0
        for lane in range(LANES):
            seen = lanes.trail[step, lane]
            target = seen["target"] + seen["trace"] * lanes.surprises[lane]
            lanes.surprises[lane] = target - seen["risk"] if seen["after"] else float32(0)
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
            count = 0
            for lane, game in enumerate(lanes.games):
                if not game["after"] and begun < len(seeds):
                    episodes.begin(game, stages, seeds[begun], lanes.thresholds.opening)
                    begun += 1
                if game["after"]:
                    count = _list_replies(lanes, game, lanes.tried[lane], count)
            for first in range(0, count, BATCH):
                find_risks(
                    model, lanes.boards[first:], min(BATCH, count - first), lanes.risks[first:]
                )
            for lane, game in enumerate(lanes.games):
                lanes.trail[step, lane]["after"] = 0
                if game["after"]:
                    _play(model, stages.typical, lanes, lane, lanes.trail[step, lane], guidance)
                    if not episodes.goes_on(game, stages, lanes.outcomes):
                        lengths[ended], game["after"] = game["moves"], 0
                        ended += 1
        if rate:
            _learn_from_trail(model, lanes, rate)
    return begun, ended
