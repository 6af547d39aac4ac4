"""Self-play on 4x4: TD(lambda) on afterstates.

One thread plays `LANES` episodes side by side, so that their boards are valued in batches. After
some moves it learns from them, the last one first:

    one-step target = mean over new tiles of (the best reply's discounted risk, or 1 if it is dead)
    target          = one-step target + lambda * DISCOUNT * (next afterstate's target - its risk)

The mean is over several sampled tiles, and not only the one that came. That costs four times as
much, and takes out most of the luck, which is far larger than the differences between good moves.
A safe board does without. The second term is left out after a move that was not the safest.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, int64, uint64

from bitboard2048.core.rules import Rules
from bitboard2048.jit import engine, stream
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import popcount
from bitboard2048.networks.survival.head import DISCOUNT
from bitboard2048.networks.survival.inputs import BATCH, read_packed
from bitboard2048.training.survival import discounting, episodes, formations
from bitboard2048.training.survival.episodes import EXPLORING, FORMATION, GREEDY
from bitboard2048.training.survival.model import Model, learn, predict, update_head
from bitboard2048.training.survival.stages import STAGES, Stages

LANES = 16
PENALISED_EPISODES = 20_000  # see `_DISORDER_PENALTY`

_ROUNDS = 32  # in one call of `play`: under a tenth of a second
_WARM_UP_TRIES = 30  # of each stage
_TYPICAL_RATE = 0.01
# A young network would settle on any layout of large tiles that it happened on. So at first, moves
# that leave the largest tiles out of line count as riskier than they are, by this share for
# each point of disorder.
_DISORDER_PENALTY = 0.3
_STEPS = 32  # moves played in each lane before they are learned from
_HEAD_STEPS = 16  # moves in each of the head's batches
_LAMBDA = 0.5
_SAFE_RISK = 0.001
_MAX_TWOS = 4  # the most cells on which a 2 is sampled. A 4 is on one cell, or on both of two
_EXPLORATION = 0.2  # an exploring episode may choose a move with up to this share more risk

_STEP = np.dtype(
    [
        ("afterstate", "u8"),  # 0 if there is nothing to learn
        ("risk", "f4"),
        ("target", "f4"),  # the one-step target
        ("trace", "f4"),  # the share of the next step's error that is added to it
    ],
    align=True,
)
# The new tiles that are sampled on an afterstate: first the 2s, then the 4s. Each group starts on
# the cell where the real tile comes.
_SAMPLES = np.dtype(
    [
        ("twos", "i8"),
        ("count", "i8"),
        ("real_is_four", "i8"),
        ("replies", "i8", 4 * (_MAX_TWOS + 1)),  # [4 * tile + move]: its index in `boards`, or -1
    ]
)


class Lanes(NamedTuple):
    """One thread's episodes, and its scratch space."""

    episodes: Array  # [lane]
    samples: Array  # [lane]
    trajectory: Array  # [step, lane]
    outcomes: Array  # [stage, DIED or PASSED]
    boards: Array  # a batch for the network
    risks: Array  # and its risks, or its targets
    next_errors: Array  # [lane]: how much the following step's target exceeded its risk
    thresholds: stream.Thresholds
    practised: Array  # the boards of `formations`


def new_lanes(rules: Rules) -> Lanes:
    """Return one thread's lanes, all free."""
    return Lanes(
        np.zeros(LANES, episodes.EPISODE),
        np.zeros(LANES, _SAMPLES),
        np.zeros((_STEPS, LANES), _STEP),
        np.zeros((STAGES, 2), np.int64),
        np.zeros(2 * BATCH, np.uint64),
        np.zeros(2 * BATCH, np.float32),
        np.zeros(LANES, np.float32),
        stream.thresholds(rules),
        formations.practised(),
    )


class TDLambda:
    """One thread's self-play. See `learner.SelfPlay`."""

    def __init__(self, model: Model, stages: Stages, rules: Rules) -> None:
        self.model, self._stages, self._rules = model, stages, rules
        self._lanes = new_lanes(rules)
        self.outcomes = self._lanes.outcomes

    def warm_up(self, random: np.random.Generator, episodes: int) -> None:
        if not episodes:
            return
        other = TDLambda(self.model, self._stages, self._rules)  # so that no episode is left over
        for stage in range(STAGES):
            if stage and not self._stages.entered[stage]:
                break
            self._stages.start_odds[:] = np.arange(STAGES) >= stage
            while other.outcomes[stage].sum() < _WARM_UP_TRIES:
                seeds = random.integers(2**64, size=_WARM_UP_TRIES, dtype=np.uint64)
                other.play(seeds, 0.0, episodes)
        self.outcomes += other.outcomes

    def play(self, seeds: Array, rate: float, episodes: int) -> tuple[Array, Array]:
        penalty = _DISORDER_PENALTY * max(0.0, 1 - episodes / PENALISED_EPISODES)
        lengths = np.empty(len(seeds) + LANES, np.int64)
        begun, ended = play_and_learn(
            self.model, self._stages, self._lanes, seeds, rate, penalty, _ROUNDS, lengths
        )
        return seeds[begun:], lengths[:ended]


@helper
def _list_replies(lanes: Lanes, episode: Any, samples: Any, count: int) -> int:
    """Sample new tiles, and append their replies to `count` in `lanes.boards`. Return the total."""
    afterstate, random = episode["afterstate"], stream.draw(episode["seed"], episode["moves"] + 1)
    empty = engine.empty_mask(afterstate)
    empty_count = popcount(empty)
    real_is_four = int64(stream.spawn_exponent(random, lanes.thresholds.later)) - 1
    if episode["risk"] < _SAFE_RISK:
        twos, fours = 1 - real_is_four, real_is_four
    else:
        twos, fours = min(empty_count, _MAX_TWOS), empty_count if empty_count <= 2 else 1
    samples["twos"], samples["count"], samples["real_is_four"] = twos, twos + fours, real_is_four

    from_real_cell = empty
    for _ in range(int64(stream.pick(random, empty_count))):
        from_real_cell &= from_real_cell - uint64(1)
    cells, replies = from_real_cell, samples["replies"]
    for tile in range(twos + fours):
        if tile == twos:
            cells = from_real_cell
        elif not cells:
            cells = empty  # wrap round to the first empty cell
        lowest_cell = cells & ~(cells - uint64(1))
        board = afterstate | lowest_cell << uint64(tile >= twos)
        cells &= cells - uint64(1)
        for move, reply in enumerate(engine.afterstates(board)):
            # A tile slides to the same place from the next cell, more often than not.
            previous = replies[4 * tile + move - 4] if tile else -1
            is_repeat = (previous >= 0) & (lanes.boards[max(previous, 0)] == reply)
            index = previous if is_repeat else count
            lanes.boards[count] = reply
            replies[4 * tile + move] = -1 if reply == board else index
            count += (reply != board) & (not is_repeat)
    return count


@helper
def _one_step_target(lanes: Lanes, samples: Any, typical_risk: float) -> float:
    big_spawn, twos, count = lanes.thresholds.later / 2**32, samples["twos"], samples["count"]
    target = 0.0
    for tile in range(count):
        least = 2.0  # which stays if there is no reply
        for at in samples["replies"][4 * tile : 4 * tile + 4]:
            least = min(least, lanes.risks[at] if at >= 0 else least)
        risk = discounting.discounted(least, typical_risk, DISCOUNT) if least <= 1 else 1.0
        odds = (1 - big_spawn) / twos if tile < twos else big_spawn / (count - twos)
        target += risk * (odds if count > 1 else 1)
    return target


@helper
def _disorder(board: Word) -> int:
    """Return how far a ranked, turned board is from having its top three tiles in line, 0 to 4."""
    first = second = third = False  # whether each is out of place
    for cell in range(16):
        rank = board >> 4 * cell & uint64(15)
        first |= rank == 15 and board >> 60 != 15
        second |= rank == 14 and board >> 56 & uint64(15) != 14
        third |= rank == 13 and board >> 52 & uint64(15) != 13
    return 2 * first + second + third


@helper
def _choose_reply(
    model: Model, lanes: Lanes, episode: Any, samples: Any, disorder_penalty: float
) -> tuple[int, int]:
    """Return the reply to play after the real tile, and the safest one. Both are -1 if none."""
    chosen, safest, least_cost = -1, -1, np.inf
    explores = episode["mode"] == EXPLORING or episode["mode"] == FORMATION
    noise = stream.draw(episode["seed"], -1 - episode["moves"]) if explores else uint64(0)
    real_tile = samples["twos"] if samples["real_is_four"] else 0
    for move in range(4):
        at = samples["replies"][4 * real_tile + move]
        if at < 0:
            continue
        cost = lanes.risks[at] * (1 + _EXPLORATION / 2**16 * (noise >> 16 * move & uint64(0xFFFF)))
        if disorder_penalty:
            read_packed(model.inputs, lanes.boards[at:], 1)
            cost *= 1 + disorder_penalty * _disorder(model.inputs.boards[0])
        if cost < least_cost:
            chosen, least_cost = at, cost
        if safest < 0 or lanes.risks[at] < lanes.risks[safest]:
            safest = at
    return chosen, safest


@helper
def _play_move(
    model: Model, typical_risks: Array, lanes: Lanes, lane: int, step: Any, disorder_penalty: float
) -> None:
    """Record a lane's afterstate and its one-step target in `step`, and go on to the next."""
    episode, samples = lanes.episodes[lane], lanes.samples[lane]
    is_learned = episode["risk"] >= 0
    bucket = episode["tile_sum"] // discounting.BUCKET
    if episode["mode"] == GREEDY and is_learned:
        is_safer = episode["risk"] < typical_risks[bucket]
        discounting.update_typical_risk(typical_risks, bucket, is_safer, _TYPICAL_RATE)
    typical_risk = typical_risks[bucket]
    chosen, safest = _choose_reply(model, lanes, episode, samples, disorder_penalty)
    step["afterstate"] = episode["afterstate"] if is_learned else uint64(0)
    step["risk"], step["target"] = episode["risk"], _one_step_target(lanes, samples, typical_risk)
    step["trace"] = _LAMBDA * DISCOUNT if chosen == safest else 0.0
    episode["afterstate"] = lanes.boards[chosen] if chosen >= 0 else uint64(0)
    episode["risk"] = lanes.risks[max(chosen, 0)]
    episode["tile_sum"] += 2 + 2 * samples["real_is_four"]
    episode["moves"] += 1
    if episode["moves"] == episode["shuffle_at"]:
        episodes.shuffle(episode)


@helper
def _learn_from_trajectory(model: Model, lanes: Lanes, rate: float) -> None:
    """The first step of an episode is not learned, so no trace runs into the episode before."""
    for lane in range(LANES):
        lanes.next_errors[lane] = 0
    for number in range(_STEPS - 1, -1, -1):
        count = 0
        for lane in range(LANES):
            step = lanes.trajectory[number, lane]
            target = step["target"] + step["trace"] * lanes.next_errors[lane]
            lanes.next_errors[lane] = target - step["risk"] if step["afterstate"] else float32(0)
            lanes.boards[count], lanes.risks[count] = step["afterstate"], min(max(target, 0), 1)
            count += step["afterstate"] != 0
        learn(model, lanes.boards, lanes.risks, count, rate)
        if number % _HEAD_STEPS == 0:
            update_head(model, rate)


@kernel
def play_and_learn(
    model: Model,
    stages: Stages,
    lanes: Lanes,
    seeds: Array,
    rate: float,
    disorder_penalty: float,
    rounds: int,
    lengths: Array,
) -> tuple[int, int]:
    """Play and learn for some `rounds`, beginning episodes from `seeds` as lanes come free.

    At a `rate` of 0 it only plays. Each episode that ends appends its number of moves to `lengths`.
    Returns how many episodes were begun, and how many ended.
    """
    begun = ended = 0
    update_head(model, 0.0)  # the head may have been changed from outside
    for _ in range(rounds):
        for number in range(_STEPS):
            count = 0
            for lane, episode in enumerate(lanes.episodes):
                if not episode["afterstate"] and begun < len(seeds):
                    threshold = lanes.thresholds.opening
                    episodes.begin(episode, stages, lanes.practised, seeds[begun], threshold)
                    begun += 1
                if episode["afterstate"]:
                    count = _list_replies(lanes, episode, lanes.samples[lane], count)
            for first in range(0, count, BATCH):
                predict(model, lanes.boards[first:], min(BATCH, count - first), lanes.risks[first:])
            for lane, episode in enumerate(lanes.episodes):
                step = lanes.trajectory[number, lane]
                step["afterstate"] = 0
                if episode["afterstate"]:
                    _play_move(model, stages.typical_risks, lanes, lane, step, disorder_penalty)
                    if not episodes.record_progress(episode, stages, lanes.outcomes):
                        lengths[ended], episode["afterstate"] = episode["moves"], 0
                        ended += 1
        if rate:
            _learn_from_trajectory(model, lanes, rate)
    return begun, ended
