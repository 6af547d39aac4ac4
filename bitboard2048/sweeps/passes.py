"""The inner loops of a sweep.

An expanded board has a row of `replies` for each of its empty cells: the places, in a later layer,
of the four afterstates that follow a new tile there. Board `n` has the rows from `starts[n]` to
`starts[n + 1]`. A layer has one such array for new 2s and one for new 4s.
"""

from typing import Any

import numpy as np
from numba import float32, int64, uint64

from bitboard2048.jit import engine
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.jit.intrinsics import on_stack, select
from bitboard2048.sweeps.guesses import (
    BINS,
    CAUTIOUS,
    EXPANDED,
    EXPECTED,
    GUESSED,
    MOST_LOSS,
    bin_of,
    risk_of_bin,
)

_RIVALS_SHARE = 0.15  # of the probability of the best reply, for another that seems as good
_EXPANDED_ERROR = 0.3  # the error of a backed-up value, as a share of that of a guess
_NEGLIGIBLE = 1e-9  # a board at which less than this share of games is lost stays a guess
_GRADES = 4096  # of worth: the exponent of a float32, and four bits of its fraction


@helper
def best_reply(replies: Array, row: Word, losses: Array) -> Word:
    """Return the place of the reply in a row that has the least cautious loss."""
    best = uint64(replies[row, 0])
    for move in range(1, 4):
        reply = uint64(replies[row, move])
        best = select(losses[reply, CAUTIOUS] < losses[best, CAUTIOUS], reply, best)
    return best


@kernel
def back_up(
    expanded: Array,
    starts: Array,
    replies: tuple[Array, Array],
    later_losses: tuple[Array, Array],
    big_spawn: float,
    losses: Array,
) -> None:
    """Set each expanded board's losses to the mean, over its new tiles, of its best reply's."""
    for number, place in enumerate(expanded):
        cautious = expected = 0.0
        for row in range(starts[number], starts[number + 1]):
            for tile, odds in enumerate((1 - big_spawn, big_spawn)):
                best = best_reply(replies[tile], row, later_losses[tile])
                cautious += odds * later_losses[tile][best, CAUTIOUS]
                expected += odds * later_losses[tile][best, EXPECTED]
        cells = starts[number + 1] - starts[number]
        losses[place, CAUTIOUS] = min(cautious / cells, MOST_LOSS)
        losses[place, EXPECTED] = expected / cells


@kernel
def push_mass(
    expanded: Array,
    starts: Array,
    replies: Array,
    mass: Array,
    least_mass: float,
    odds: float,
    later: tuple[Array, Array, Array, Any],
    later_mass: Array,
) -> None:
    """Pass the probability of the expanded boards on to their replies to one size of tile.

    The best reply gets most of it. Another gets more the likelier it is to be better after all:
    its weight is exp(its lead / its error), up to a limit. `later` has the replies' logits,
    statuses, losses and model. Boards with less than `least_mass` are skipped.
    """
    logits, statuses, losses, model = later
    weights = on_stack(4, np.float32)
    for number, place in enumerate(expanded):
        if mass[place] <= least_mass:
            continue
        tile_mass = float32(mass[place] * odds / (starts[number + 1] - starts[number]))
        for row in range(starts[number], starts[number + 1]):
            best, total = best_reply(replies, row, losses), float32(0)
            for move in range(4):
                reply = replies[row, move]
                error = model["error"][bin_of(logits[reply])]
                error *= float32(_EXPANDED_ERROR) if statuses[reply] == EXPANDED else float32(1)
                lead = losses[best, EXPECTED] - losses[reply, EXPECTED]
                weight = float32(_RIVALS_SHARE) * rough_exp(lead / (error + float32(1e-7)))
                weights[move] = float32(1) if reply == best else weight if reply else float32(0)
                total += weights[move]
            for move in range(4):
                later_mass[replies[row, move]] += weights[move] * (tile_mass / total)


@helper
def rough_exp(x: Word) -> Word:
    """Return (1 + x / 8) ** 8, for x kept from -8 to 1.5."""
    power = float32(1) + min(max(x, float32(-8)), float32(1.5)) * float32(1 / 8)
    for _ in range(3):
        power *= power
    return power


@helper
def _rate_candidates(
    mass: Array, logits: Array, statuses: Array, losses: Array, places: Array, worths: Array
) -> tuple[int, float]:
    """List the boards that might be expanded, with what each is worth.

    A board is worth more the likelier it is to be met, the more doubtful its guess is (which goes
    with the root of its risk), and the more is left to win from it. Return how many there are, and
    the mass of the boards that are expanded already.
    """
    doubts = on_stack(BINS, np.float32)
    for number in range(BINS):
        doubts[number] = np.sqrt(risk_of_bin(number))
    count, expanded_mass = uint64(0), 0.0
    for place in range(uint64(1), uint64(len(mass))):
        places[count] = place
        expanded_mass += mass[place] * float32(statuses[place] == EXPANDED)
        matters = mass[place] * losses[place, EXPECTED] > float32(_NEGLIGIBLE)
        count += uint64((statuses[place] == GUESSED) & matters)
    for at in range(count):
        place = places[at]
        chance = float32(1) - losses[place, CAUTIOUS]
        worths[at] = mass[place] * doubts[bin_of(logits[place])] * chance
    return int64(count), expanded_mass


@helper
def _grade(worth: Word) -> Word:
    """Return a number below `_GRADES` that grows with a worth, by 16 each time that it doubles."""
    return uint64(np.float32(worth).view(np.uint32) >> 19) % uint64(_GRADES)


@kernel
def choose(
    mass: Array,
    logits: Array,
    statuses: Array,
    losses: Array,
    width: int,
    places: Array,
    worths: Array,
) -> tuple[int, float, float]:
    """Write the places of the `width` boards that are most worth expanding, or of all that are.

    Return their count, their harmonic mean mass, and the share of the layer's mass that is then on
    expanded boards. `worths` is scratch space.
    """
    candidates, covered = _rate_candidates(mass, logits, statuses, losses, places, worths)
    counts = on_stack(_GRADES, np.int32)
    for grade in range(_GRADES):
        counts[grade] = 0
    for at in range(candidates):
        counts[_grade(worths[at])] += 1
    lowest, room = _GRADES - 1, width  # the grade that is taken in part, and how many of it are
    while lowest and counts[lowest] <= room:
        lowest, room = lowest - 1, room - counts[lowest]
    count, passed_over, inverses = 0, 0.0, 1e-30
    for at in range(candidates):
        place, grade = places[at], int64(_grade(worths[at]))
        if grade > lowest or (grade == lowest and room):
            places[count], count, room = place, count + 1, room - (grade == lowest)
            covered, inverses = covered + mass[place], inverses + 1 / mass[place]
        else:
            passed_over += mass[place]
    return count, count / inverses, (covered + 1e-30) / (covered + passed_over + 1e-30)


@kernel
def mark_expanded(
    places: Array, boards: Array, statuses: Array, starts: Array, chosen: Array
) -> None:
    """Copy the boards at `places` to `chosen`, and give each its rows from `starts[0]` on."""
    for number, place in enumerate(places):
        chosen[number], statuses[place] = boards[place], EXPANDED
        starts[number + 1] = starts[number] + engine.count_empty(boards[place])
