"""Telling whether agents differ."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from bitboard2048.core.board import one_line
from bitboard2048.errors import InvalidValueError
from bitboard2048.evaluation import intervals
from bitboard2048.evaluation.intervals import Difference, Interval
from bitboard2048.evaluation.jobs import Run
from bitboard2048.evaluation.result import Evaluation, listed

_LEVEL = 0.05


def check_same_game(result: Evaluation, other: Evaluation | Run, name: str) -> None:
    """Refuse scores that are not of one game. The target changes none."""

    def facts(of: Evaluation | Run) -> dict[str, object]:
        rules, board = of.rules, of.board and one_line(of.board)
        return {
            "size": f"{rules.rows}x{rules.cols}",
            "base": rules.base,
            "big spawn": rules.big_spawn,
            "start": board or rules.start,
            "limit on moves": of.max_moves,
        }

    for (fact, ours), theirs in zip(facts(result).items(), facts(other).values(), strict=True):
        if ours != theirs:
            raise InvalidValueError(
                f"cannot compare {result.agent} with {name}, as their rules differ: "
                f"its {fact} is {ours}, against {theirs}"
            )


@dataclass(frozen=True, eq=False)
class Comparison:
    """Two evaluations under the same rules. Differences are `second` less `first`.

    They are taken game by game, on the seeds that both finished. Results of different seeds are
    compared unpaired, by Welch's test.
    """

    first: Evaluation
    second: Evaluation

    def __post_init__(self) -> None:
        check_same_game(self.first, self.second, self.second.agent)

    @property
    def paired(self) -> bool:
        """Whether both played the same run of seeds."""
        return self.first.seed == self.second.seed

    @cached_property
    def _test(self) -> Difference:
        first, second = self.first, self.second
        if not self.paired:
            return intervals.unpaired(first._points, second._points)
        saved = first._indexes is None or second._indexes is None
        keys = (each.seeds if saved else each._indexes for each in (first, second))
        _, ours, theirs = np.intersect1d(*keys, assume_unique=True, return_indices=True)  # type: ignore[call-overload]
        return intervals.paired(second._points[theirs] - first._points[ours])

    @property
    def games(self) -> int:
        """How many seeds both agents finished; unpaired, the fewer of their games."""
        return self._test.games

    @property
    def partial(self) -> bool:
        """Whether Ctrl-C cut the run short."""
        return self.first.partial or self.second.partial

    @property
    def difference(self) -> float | None:
        """The mean difference in score."""
        return self._test.mean

    @property
    def interval(self) -> Interval | None:
        """The 95% interval of `difference`."""
        return self._test.interval

    @property
    def p_value(self) -> float | None:
        """The two-sided t-test."""
        return self._test.p_value

    @property
    def significant(self) -> bool:
        """Whether the difference is real at the 5% level."""
        return self.p_value is not None and self.p_value < _LEVEL

    def to_dict(self) -> dict[str, Any]:
        """Everything, in plain types: what `compare --json` prints."""
        return dict(listed(self._in_chunks()))

    def _in_chunks(self) -> dict[str, Any]:
        names = ("games", "partial", "difference", "interval", "p_value", "significant", "paired")
        both = {"first": self.first._in_chunks(), "second": self.second._in_chunks()}
        return {name: getattr(self, name) for name in names} | both


class Pair(NamedTuple):
    """Two of a ranking's `results`, by their places in it. The figures are a `Comparison`'s.

    `adjusted_p_value` allows for the number of pairs, by Holm's method, and decides `significant`.
    """

    first: int
    second: int
    paired: bool
    games: int
    difference: float | None
    interval: Interval | None
    p_value: float | None
    adjusted_p_value: float | None
    significant: bool


@dataclass(frozen=True, eq=False)
class Ranking:
    """Several evaluations under the same rules, in the order given, and every pair of them."""

    results: tuple[Evaluation, ...]

    @property
    def partial(self) -> bool:
        """Whether Ctrl-C cut any of them short."""
        return any(result.partial for result in self.results)

    @cached_property
    def order(self) -> tuple[int, ...]:
        """Places in `results`, from the highest mean score down."""
        places = range(len(self.results))
        return tuple(sorted(places, key=lambda at: -(self.results[at].mean_score or 0)))

    @cached_property
    def pairs(self) -> tuple[Pair, ...]:
        """Each result against each later one."""
        places = list(combinations(range(len(self.results)), 2))
        tests = [Comparison(self.results[a], self.results[b]) for a, b in places]
        adjusted = intervals.holm([test.p_value for test in tests])
        return tuple(
            Pair._make((*at, test.paired, *test._test, p, p is not None and p < _LEVEL))
            for at, test, p in zip(places, tests, adjusted, strict=True)
        )

    def to_dict(self) -> dict[str, Any]:
        """Everything, in plain types: what `compare --json` prints for three or more."""
        return dict(listed(self._in_chunks()))

    def _in_chunks(self) -> dict[str, Any]:
        return {
            "partial": self.partial,
            "order": list(self.order),
            "pairs": [pair._asdict() for pair in self.pairs],
            "results": [result._in_chunks() for result in self.results],
        }
