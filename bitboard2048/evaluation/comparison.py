"""Telling whether agents differ: `Comparison` for two, and `Ranking` for any number."""

import zlib
from collections import deque
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from bitboard2048._util import notebook
from bitboard2048.core.board import one_line
from bitboard2048.errors import InvalidValueError
from bitboard2048.evaluation import displays, intervals
from bitboard2048.evaluation.intervals import MIN_SEQUENTIAL_GAMES, Difference, Interval
from bitboard2048.evaluation.options import Options
from bitboard2048.evaluation.played import PlayedGames, Tally
from bitboard2048.evaluation.result import Evaluation, float_scores, with_lists
from bitboard2048.jit.compiler import Array


def check_same_game(result: Evaluation, other: Evaluation | Options, other_name: str) -> None:
    """Refuse to set a result beside games of other rules or settings. The target may differ."""
    theirs = _settings(other)
    for name, ours in _settings(result).items():
        if ours != theirs[name]:
            raise InvalidValueError(
                f"cannot compare {result.agent} with {other_name}, as their rules differ: "
                f"its {name} is {ours}, against {theirs[name]}"
            )


def _settings(run: Evaluation | Options) -> dict[str, object]:
    start = one_line(run.boards[0]) if run.boards else run.rules.start
    if len(run.boards) > 1:
        start = f"{len(run.boards):,} boards of checksum {zlib.crc32(str(run.boards).encode()):08x}"
    return {
        "size": f"{run.rules.rows}x{run.rules.cols}",
        "base": run.rules.base,
        "big spawn": run.rules.big_spawn,
        "start": start,
        "limit on moves": run.max_moves,
        "goal": run.goal,
        "spawner": getattr(run.spawner, "name", run.spawner),
    }


def _outcomes(played: PlayedGames, goal: int | None) -> Array:
    """Return what agents are compared by. With a goal, a score tells only how long it took."""
    return played.columns["reached"] if goal else float_scores(played.columns["scores"])


def _is_significant(p_value: float | None) -> bool:
    return p_value is not None and p_value < intervals.LEVEL


class StoppingRule:
    """Tells when two agents have played enough games for the sequential test to decide.

    It tests after fixed numbers of games, 5% apart, so the order in which games end does not
    matter. Each is a whole number of rounds of the start boards, which may differ in difficulty.
    """

    def __init__(self, options: Options, max_games: int) -> None:
        self._goal, self._checkpoints = options.goal, deque[int]()
        games, one_round = 0, len(options.boards) or 1
        while games < max_games:
            wanted = max(games + 1 + games // 20, MIN_SEQUENTIAL_GAMES)
            games = min(wanted + -wanted % one_round, max_games)
            self._checkpoints.append(games)

    def decided_after(self, tallies: list[Tally]) -> int | None:
        """Return the number of games after which the test decided, or None if it has not yet."""
        while self._checkpoints and all(t.has_first(self._checkpoints[0]) for t in tallies):
            games = self._checkpoints.popleft()
            first, second = (_outcomes(tally.finished(games), self._goal) for tally in tallies)
            if _is_significant(intervals.sequential(first, second).p_value):
                return games
        return None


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
        ours, theirs = self.first._played, self.second._played
        first, second = _outcomes(ours, self.first.goal), _outcomes(theirs, self.first.goal)
        if not self.paired:
            return intervals.unpaired(first, second)
        _, in_first, in_second = np.intersect1d(
            ours.indexes, theirs.indexes, assume_unique=True, return_indices=True
        )
        test = intervals.sequential if self.sequential else intervals.paired
        return test(first[in_first], second[in_second])

    @property
    def games(self) -> int:
        """How many seeds both agents finished; unpaired, the fewer of their games."""
        return self._test.games

    @property
    def partial(self) -> bool:
        """Whether Ctrl-C or an error cut the run short."""
        return self.first.partial or self.second.partial

    @property
    def difference(self) -> float | None:
        """The mean difference in score; or with a goal, in the per cent of games that made it."""
        return self._test.mean

    @property
    def interval(self) -> Interval | None:
        """The 95% interval of `difference`, or None while too few games differ to give one."""
        return self._test.interval

    @property
    def p_value(self) -> float | None:
        """How often equal agents would differ this much, in either direction, by luck."""
        return self._test.p_value

    @property
    def significant(self) -> bool:
        """Whether the difference is real at the 5% level."""
        return _is_significant(self.p_value)

    @property
    def decided(self) -> bool | None:
        """Whether a sequential test found a difference before the games ran out."""
        return self.significant if self.sequential else None

    def __repr__(self) -> str:
        return f"<Comparison: {displays.verdict(self)}>".replace("\n", " ")

    def _repr_html_(self) -> str:
        verdict = displays.verdict(self)
        return displays.results_html([self.first, self.second]) + notebook.text(verdict)

    def to_dict(self) -> dict[str, Any]:
        """Return everything in plain types, as `compare --json` prints it."""
        return dict(with_lists(self._json()))

    def _json(self) -> dict[str, Any]:
        names = ("games", "partial", "difference", "interval", "p_value", "significant", "paired")
        both = {"first": self.first._json(), "second": self.second._json()}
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
        """Whether Ctrl-C or an error cut any of them short."""
        return any(result.partial for result in self.results)

    @cached_property
    def order(self) -> tuple[int, ...]:
        """Places in `results`, from the highest mean score, or goal rate, down."""
        means = [(r.goal_rate if r.goal else r.mean_score) or 0 for r in self.results]
        return tuple(sorted(range(len(means)), key=lambda at: -means[at]))

    @cached_property
    def pairs(self) -> tuple[Pair, ...]:
        """Each result against each later one."""
        places = list(combinations(range(len(self.results)), 2))
        tests = [Comparison(self.results[a], self.results[b]) for a, b in places]
        adjusted = intervals.holm([test.p_value for test in tests])
        return tuple(
            Pair._make((*both, test.paired, *test._test, p, _is_significant(p)))
            for both, test, p in zip(places, tests, adjusted, strict=True)
        )

    def __repr__(self) -> str:
        names = displays.labels(self.results)
        means = (
            f"{names[at]} {displays.format_number(self.results[at].mean_score)}"
            for at in self.order
        )
        return f"<Ranking: {'; '.join(means)}>"

    def _repr_html_(self) -> str:
        setting = notebook.text(displays.describe_setting(self.results[0]))
        tables = displays.ranking_table(self), displays.pair_table(self)
        return setting + "".join(map(notebook.table, tables))

    def to_dict(self) -> dict[str, Any]:
        """Return everything in plain types, as `compare --json` prints it for three or more."""
        return dict(with_lists(self._json()))

    def _json(self) -> dict[str, Any]:
        return {
            "partial": self.partial,
            "order": list(self.order),
            "pairs": [pair._asdict() for pair in self.pairs],
            "results": [result._json() for result in self.results],
        }
