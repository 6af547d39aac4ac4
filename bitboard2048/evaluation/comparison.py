"""Telling whether agents differ."""

import zlib
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from bitboard2048.core.board import one_line
from bitboard2048.errors import InvalidValueError
from bitboard2048.evaluation import displays, intervals
from bitboard2048.evaluation.intervals import Difference, Interval
from bitboard2048.evaluation.jobs import Run
from bitboard2048.evaluation.result import Evaluation, listed, merits_of
from bitboard2048.evaluation.tally import Tally

_LEVEL = 0.05
_FIRST_LOOK = 10


def check_same_game(result: Evaluation, other: Evaluation | Run, name: str) -> None:
    """Refuse scores that are not of one game. The target changes none."""

    def facts(of: Evaluation | Run) -> dict[str, object]:
        rules, starts = of.rules, of.boards
        board = one_line(starts[0]) if starts else None
        if len(starts) > 1:
            board = f"{len(starts):,} boards of checksum {zlib.crc32(str(starts).encode()):08x}"
        return {
            "size": f"{rules.rows}x{rules.cols}",
            "base": rules.base,
            "big spawn": rules.big_spawn,
            "start": board or rules.start,
            "limit on moves": of.max_moves,
            "goal": of.goal,
            "spawner": getattr(of.spawner, "name", of.spawner),
        }

    for (fact, ours), theirs in zip(facts(result).items(), facts(other).values(), strict=True):
        if ours != theirs:
            raise InvalidValueError(
                f"cannot compare {result.agent} with {name}, as their rules differ: "
                f"its {fact} is {ours}, against {theirs}"
            )


def deciding(run: Run, games: int) -> Callable[[Sequence[Tally]], int | None]:
    """A function that tells after how many games the sequential test decided, once it has.

    It looks after fixed numbers of games, so the order in which they end does not matter. Those
    are whole rounds of any boards, which may be of different kinds.
    """
    looks, a_round = deque([0]), len(run.boards) or 1
    while looks[-1] < games:
        wanted = max(looks[-1] + 1 + looks[-1] // 20, _FIRST_LOOK)
        looks.append(min(-(-wanted // a_round) * a_round, games))
    looks.popleft()

    def decided(tallies: Sequence[Tally]) -> int | None:
        while looks and all(tally.has_first(looks[0]) for tally in tallies):
            look = looks.popleft()
            both = (tally.played(look).columns for tally in tallies)
            first, second = (merits_of(each["scores"], each.get("reached")) for each in both)
            p_value = intervals.sequential(second - first).p_value
            if p_value is not None and p_value < _LEVEL:
                return look
        return None

    return decided


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Two evaluations under the same rules. Differences are `second` less `first`.

    They are taken game by game, on the seeds that both finished. Results of different seeds are
    compared unpaired, by Welch's test. If games were added until a `sequential` test decided, the
    figures are that test's.
    """

    first: Evaluation
    second: Evaluation
    sequential: bool = False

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
            return intervals.unpaired(first._merits, second._merits)
        saved = first._indexes is None or second._indexes is None
        keys = (each.seeds if saved else each._indexes for each in (first, second))
        _, ours, theirs = np.intersect1d(*keys, assume_unique=True, return_indices=True)  # type: ignore[call-overload]
        test = intervals.sequential if self.sequential else intervals.paired
        return test(second._merits[theirs] - first._merits[ours])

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
        """The mean difference in score; or with a goal, in the per cent of games that made it."""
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

    @property
    def decided(self) -> bool | None:
        """Whether a sequential test found a difference before the games ran out."""
        return self.significant if self.sequential else None

    def __repr__(self) -> str:
        return f"<Comparison: {displays.verdict(self)}>".replace("\n", " ")

    def _repr_html_(self) -> str:
        return displays.results_html([self.first, self.second], displays.verdict(self))

    def to_dict(self) -> dict[str, Any]:
        """Everything, in plain types: what `compare --json` prints."""
        return dict(listed(self._in_chunks()))

    def _in_chunks(self) -> dict[str, Any]:
        names = ("games", "partial", "difference", "interval", "p_value", "significant", "paired")
        both = {"first": self.first._in_chunks(), "second": self.second._in_chunks()}
        return {name: getattr(self, name) for name in (*names, "decided")} | both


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


@dataclass(frozen=True, eq=False, repr=False)
class Ranking:
    """Several evaluations under the same rules, in the order given, and every pair of them."""

    results: tuple[Evaluation, ...]

    @property
    def partial(self) -> bool:
        """Whether Ctrl-C cut any of them short."""
        return any(result.partial for result in self.results)

    @cached_property
    def order(self) -> tuple[int, ...]:
        """Places in `results`, from the highest mean score, or goal rate, down."""
        means = [each._merits.mean() if each.games else 0 for each in self.results]
        return tuple(sorted(range(len(means)), key=lambda at: -means[at]))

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

    def __repr__(self) -> str:
        names = displays.labels(self.results)
        means = (f"{names[at]} {displays.number(self.results[at].mean_score)}" for at in self.order)
        return f"<Ranking: {'; '.join(means)}>"

    def _repr_html_(self) -> str:
        return displays.ranking_html(self)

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
