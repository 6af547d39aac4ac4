"""Adding games to a result."""

from dataclasses import replace

import numpy as np

from bitboard2048 import batch
from bitboard2048._util.files import StrPath, as_path
from bitboard2048._util.messages import Message
from bitboard2048.errors import InvalidValueError
from bitboard2048.evaluation.comparison import check_same_game
from bitboard2048.evaluation.jobs import Run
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


def check_extension(earlier: Evaluation, agent: str, run: Run, dataset: StrPath | None) -> None:
    check_same_game(earlier, run, "its new games")
    ours, theirs = (agent, run.seed), (earlier.agent, earlier.seed)
    if ours != theirs:
        raise InvalidValueError(
            "cannot add games of {} on seed {} to {} on seed {}".format(*ours, *theirs)
        )
    if run.on_illegal != earlier.on_illegal and earlier.illegal.any():
        template = f"its games so far were played with {{on_illegal:{earlier.on_illegal}}}"
        raise InvalidValueError(Message(template))
    if dataset is not None and as_path(dataset).exists():
        raise InvalidValueError(
            f"{dataset} exists, and would hold only the new games: name another"
        )


def joined(earlier: Evaluation, later: Evaluation) -> Evaluation:
    def both(name: str) -> Array:
        return np.concatenate([getattr(earlier, name), getattr(later, name)])

    busy = sum((each.seconds_per_move or 0) * int(each.moves.sum()) for each in (earlier, later))
    indexes = np.concatenate([indexes_of(earlier), indexes_of(later)])
    alike = earlier._job and later._job and earlier._job.run.step == later._job.run.step
    whole = replace(
        later,
        partial=later.partial or int(indexes.max(initial=-1)) >= len(indexes),  # some are missing
        _paths=later._paths | (earlier._paths if alike else {}),
        scores=both("scores"),
        moves=both("moves"),
        seconds=earlier.seconds + later.seconds,
        stopped=earlier.stopped + later.stopped,
        reached=both("reached") if later.goal else None,
        _illegal=both("illegal"),
        _indexes=indexes,
        _top_exponents=both("_top_exponents"),
        _busy=busy,
    )
    if earlier.max_tiles is None:
        vars(whole)["max_tiles"] = None
    return whole
