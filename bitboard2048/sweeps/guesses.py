"""Guessing the chance of losing from a board that is not expanded.

The survival network's risk looks only some 200 moves ahead, and is wrong in formations that the
network does not play. So each layer has a small model, fitted to its expanded boards:

    logit(chance of losing) = curve(logit(risk)) + the weights of 16 hashed patterns of cells

Nothing here calls a library's `exp` or `log`, which round differently from one machine to the next.
"""

from typing import Any

import numpy as np
from numba import float32, int64, uint64

from bitboard2048 import rng
from bitboard2048.core.nibbles import LOW_BITS
from bitboard2048.jit import vectors
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import on_stack, use_widest_vectors
from bitboard2048.networks.survival.head import sigmoid

GUESSED, EXPANDED, WON = range(3)  # where a board's value comes from
CAUTIOUS, EXPECTED = 0, 1  # the columns of an array of losses
MOST_LOSS = 1 - 1e-7  # so that any legal move is better than a blocked one, whose loss is 1

BINS = 64  # of the logit of the risk, four to each unit from -10 up
_WEIGHT_BITS = 14
MODEL = np.dtype(
    [
        ("weights", np.float32, 1 << _WEIGHT_BITS),
        ("curve", np.float32, BINS),
        ("error", np.float32, BINS),  # how far the guesses in each bin were from the backups
        ("least", np.float32),  # no guess is under this
        ("least_caution", np.float32),
    ]
)

_BLOCK = 256
_LEARNING_RATE = 0.02
_MOST_SAMPLES = 4000  # in a layer. More gain nothing.
_KEPT_FROM_NEXT_LAYER = 0.9  # a layer's weights start as this share of the next one's
_UNFITTED_ERROR = 0.1  # as a share of the risk
# Caution is the share of its chance of winning that a guess gives up. It follows the fit's error,
# since one fixed share would be far too much on roomy boards, and too little on crowded ones.
_LEAST_CAUTION, _CAUTION_PER_ERROR, _MOST_CAUTION = 0.003, 2.5, 0.3

# On a turned board the largest tile is in cell f, so play goes on around cell 0. The last pattern
# has no cells of its own: it sees the tiles from 512 up, wherever they are.
_PATTERNS = (
    *("0123", "4567", "89ab", "cdef", "048c", "159d", "26ae", "37bf"),
    *("0145", "1256", "2367", "4589", "012456", "014589", "01234567", ""),
)
_MASKS = np.array([sum(15 << 4 * int(c, 16) for c in cells) for cells in _PATTERNS], np.uint64)
_MULTIPLIERS = np.array([rng.draw(1, number) | 1 for number in range(16)], np.uint64)


@helper
def logit(chance: float) -> float:
    """Return log(chance / (1 - chance)), kept within about 16 of zero."""
    chance = min(max(chance, 1e-7), 1 - 1e-7)
    # odds = fraction * 2**exponent, with the fraction from 1 to 2, where a short series is enough.
    bits = np.float64(chance / (1 - chance)).view(np.int64)
    exponent = (bits >> 52) - 1023
    fraction = np.int64(bits - (exponent << 52)).view(np.float64)
    x = (fraction - 1) / (fraction + 1)
    series: float = 2 * x * (1 + x * x * (1 / 3 + x * x * (1 / 5 + x * x * (1 / 7 + x * x / 9))))
    return series + float(exponent) * 0.6931471805599453


@helper
def risk_of_bin(number: int) -> float:
    """Return the risk in the middle of a bin."""
    return float(sigmoid((number + 0.5) / 4 - 10))


@helper
def bin_of(risk_logit: Word) -> Word:
    return uint64(min(max((risk_logit + float32(10)) * float32(4), float32(0)), float32(BINS - 1)))


def unfitted_models(horizon: int, horizon_credit: float) -> Array:
    """Return a model for each layer up to the horizon, which takes the network's word.

    The last values a board at `horizon_credit` * (1 - risk), and has no caution. Every line that
    goes on ends there, so caution would only make leaving the graph look better than following it.
    """
    risks = np.array([risk_of_bin(number) for number in range(BINS)])
    models = np.zeros(horizon + 1, MODEL)
    models["curve"][:-1] = [logit(risk) for risk in risks]
    models["curve"][-1] = [logit(1 - horizon_credit * (1 - risk)) for risk in risks]
    models["error"][:-1], models["least_caution"][:-1] = _UNFITTED_ERROR * risks, _LEAST_CAUTION
    return models


@kernel
def risk_logits(survivals: Array, logits: Array) -> None:
    """Fill `logits` with the logit of the risk in each of the network's values."""
    use_widest_vectors()
    for at in range(len(survivals)):
        logits[at] = logit(1 - survivals[at])


@helper
def _weight_places(bits: Word) -> Any:
    """Return a vector of the places in `weights` that a board's patterns pick."""
    # An exponent from 9 up has its highest bit set, and another.
    large = bits >> 3 & (bits >> 2 | bits >> 1 | bits) & uint64(LOW_BITS)
    masks = vectors.load(_MASKS, 0, 16)
    cells = (masks | vectors.equal(masks, 0) & large * uint64(15)) & bits
    return ((cells ^ cells >> 32) + 1) * vectors.load(_MULTIPLIERS, 0, 16) >> 64 - _WEIGHT_BITS


@helper
def _predict(model: Any, places: Any, risk_logit: Word) -> Word:
    """Return the logit of the chance of losing. The curve is straight between the bins' middles."""
    x = (risk_logit + float32(10)) * float32(4) - float32(0.5)
    left = min(max(int64(x), 0), BINS - 2)
    step = model["curve"][left + 1] - model["curve"][left]
    on_curve = model["curve"][left] + min(max(x - float32(left), float32(0)), float32(1)) * step
    return on_curve + vectors.total(vectors.gather(model["weights"], places))


@kernel
def guess(
    models: Array, layers: Array, boards: Array, logits: Array, statuses: Array, losses: Array
) -> None:
    """Fill `losses` for the boards that are not expanded, each by the model of its layer.

    `layers` has each board's, or one for them all. The boards go in blocks, so that the arithmetic
    has a loop of its own, which is vectorised.
    """
    use_widest_vectors()
    places, floors = on_stack(_BLOCK, np.uint32), on_stack(_BLOCK, np.float32)
    expected, cautious = on_stack(_BLOCK, np.float32), on_stack(_BLOCK, np.float32)
    for first in range(0, len(boards), _BLOCK):
        count = uint64(0)
        for at in range(uint64(first), uint64(min(first + _BLOCK, len(boards)))):
            places[count], count = at, count + uint64(statuses[at] == GUESSED)
            if statuses[at] == WON:
                losses[at, CAUTIOUS] = losses[at, EXPECTED] = 0
        for number in range(count):
            at = places[number]
            layer = layers[uint64(min(int64(at), len(layers) - 1))]
            model = models[uint64(min(layer, len(models) - 1))]
            expected[number] = _predict(model, _weight_places(boards[at]), logits[at])
            error, floors[number] = model["error"][bin_of(logits[at])], model["least"]
            cautious[number] = model["least_caution"] + _CAUTION_PER_ERROR * error
        for number in range(count):
            loss = max(sigmoid(expected[number]), floors[number])
            caution = min(cautious[number], _MOST_CAUTION)
            expected[number], cautious[number] = loss, min(loss + caution * (1 - loss), MOST_LOSS)
        for number in range(count):
            losses[places[number], EXPECTED] = expected[number]
            losses[places[number], CAUTIOUS] = cautious[number]


@kernel
def fit(
    model: Any, next_model: Any, expanded: Array, boards: Array, logits: Array, losses: Array
) -> None:
    """Fit a layer's model to its `expanded` boards, in one pass of gradient descent."""
    counts, errors = on_stack(BINS, np.float64), on_stack(BINS, np.float64)
    sums, places = on_stack(BINS, np.float64), on_stack(16, np.uint64)
    for number in range(BINS):
        counts[number] = sums[number] = errors[number] = 0
    for place in expanded:
        counts[bin_of(logits[place])] += 1
        sums[bin_of(logits[place])] += losses[place, EXPECTED]
    _fit_curve(model["curve"], counts, sums)

    weights = model["weights"]
    for at in range(len(weights)):
        weights[at] = next_model["weights"][at] * float32(_KEPT_FROM_NEXT_LAYER)
    for number in range(BINS):
        counts[number] = 0
    for step in range(min(len(expanded), _MOST_SAMPLES)):
        place = expanded[step * 15_485_863 % len(expanded)]  # a large prime shuffles them
        picked, target = _weight_places(boards[place]), losses[place, EXPECTED]
        predicted = _predict(model, picked, logits[place])
        counts[bin_of(logits[place])] += 1
        errors[bin_of(logits[place])] += abs(target - sigmoid(predicted))
        change = _LEARNING_RATE * min(max(logit(target) - predicted, -0.5), 0.5)
        vectors.store(places, 0, picked)
        for at in places:
            weights[at] += change
    for number in range(BINS):
        prior = _UNFITTED_ERROR * risk_of_bin(number)
        model["error"][number] = (errors[number] + prior) / (counts[number] + 1)


@helper
def _fit_curve(curve: Array, counts: Array, sums: Array) -> None:
    """Set each bin to the mean loss in it, such that the curve never falls as the risk grows."""
    loss = 0.0
    for number in range(BINS - 1, -1, -1):
        if counts[number] >= 5:
            loss = sums[number] / counts[number]  # the safest bin that has been seen goes first
    for number in range(BINS):
        prior = max(loss, risk_of_bin(number))  # which counts as three boards
        loss = max(loss, (sums[number] + 3 * prior) / (counts[number] + 3))
        curve[number] = logit(loss)
