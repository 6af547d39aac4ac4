"""Adding games to a result."""

from dataclasses import replace

import numpy as np

from bitboard2048 import batch
from bitboard2048.errors import InvalidValueError
from bitboard2048.evaluation.result import Evaluation
from bitboard2048.jit.compiler import Array

_MOST_MISSING = 1 << 22  # games that a run which was cut short may have passed over


def indexes_of(result: Evaluation) -> Array:
    """Where its games are in the run of its seed. A saved result has only their own seeds."""
    if result._indexes is not None:
        return result._indexes
    for count in (result.games, result.games + _MOST_MISSING):
        found = np.flatnonzero(
            np.isin(batch.game_seed(result.seed, np.arange(count)), result.seeds)
        )
        if np.array_equal(batch.game_seed(result.seed, found), result.seeds):
            return found
    raise InvalidValueError(f"the games of {result.agent} are not those of its seed, {result.seed}")


def joined(earlier: Evaluation, later: Evaluation) -> Evaluation:
    def both(name: str) -> Array:
        return np.concatenate([getattr(earlier, name), getattr(later, name)])

    busy = sum((each.seconds_per_move or 0) * int(each.moves.sum()) for each in (earlier, later))
    whole = replace(
        later,
        scores=both("scores"),
        moves=both("moves"),
        seconds=earlier.seconds + later.seconds,
        stopped=earlier.stopped + later.stopped,
        reached=both("reached") if later.goal else None,
        _illegal=both("illegal"),
        _indexes=np.concatenate([indexes_of(earlier), indexes_of(later)]),
        _top_exponents=both("_top_exponents"),
        _busy=busy,
    )
    if earlier.max_tiles is None:
        vars(whole)["max_tiles"] = None
    return whole
