"""Results as reports and notebooks show them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from bitboard2048._util import notebook
from bitboard2048.core.board import one_line
from bitboard2048.core.texts import describe_grid

if TYPE_CHECKING:
    from bitboard2048.evaluation import Comparison, Evaluation, Pair, Ranking

PAIR_HEADINGS = ("pair", "lead", "95% interval", "test", "p", "")


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.4g}" if abs(value) >= 1e15 else f"{value:z,.{int(abs(value) < 10_000)}f}"


def span(interval: tuple[float, float] | None) -> str:
    return " to ".join(map(number, interval)) if interval else "needs more games"


def odds(p_value: float | None) -> str:
    return "-" if p_value is None else "< 0.001" if p_value < 0.001 else f"= {p_value:.3f}"


def duration(seconds: float | None) -> str:
    if not seconds:
        return "-"
    units = (("ns", 1e-9), ("us", 1e-6), ("ms", 1e-3))
    unit, size = next((pair for pair in units if seconds < 999.5 * pair[1]), ("s", 1))
    return f"{seconds / size:.3g} {unit}"


def labels(results: Sequence[Evaluation]) -> list[str]:
    """Their agents' names. Those that share one are told apart by their files, or their places."""
    names = Counter(result.agent for result in results)
    files = Counter((result.agent, result._file) for result in results)
    return [
        f"{each.agent} ({each._file if each._file and files[each.agent, each._file] == 1 else at})"
        if names[each.agent] > 1
        else each.agent
        for at, each in enumerate(results, 1)
    ]


def setting(result: Evaluation) -> str:
    """The game that was played."""
    start = f"a {result.rules.start} start"
    if result.boards:
        start = one_line(result.board) if result.board else f"{len(result.boards):,} boards"
    goal = f" to {result.goal}" if result.goal else ""
    spawner = f", with tiles from {result.spawner}" if result.spawner else ""
    return f"{describe_grid(result.rules)} from {start}{goal}{spawner}"


def rates_worth_showing(results: Sequence[Evaluation]) -> list[dict[int, float]]:
    """Each agent's tile rates, from the last tile that every game reached to the best of all."""
    rates = [result.tile_rates for result in results]
    tiles = sorted({tile for each in rates for tile, rate in each.items() if rate})
    certain = sum(all(each.get(tile) == 1 for each in rates) for tile in tiles)
    return [{tile: each.get(tile, 0) for tile in tiles[max(certain - 1, 0) :]} for each in rates]


def verdict(outcome: Comparison) -> str:
    if outcome.difference is None or outcome.p_value is None:
        return "Too few games to compare: it takes at least two."
    first, second = labels([outcome.first, outcome.second])
    over = f"over {outcome.games:,} seeds" if outcome.paired else "on different seeds, so unpaired"
    test = (
        "sequential t-test"
        if outcome.sequential
        else "paired t-test"
        if outcome.paired
        else "Welch's t-test"
    )
    better = second if outcome.difference > 0 else first
    what = "points of goal rate" if outcome.first.goal else "a game"
    doubt = "is undecided" if outcome.sequential else "is not significant"
    return (
        f"{second} minus {first}: {number(outcome.difference)} {what} {over}\n(95% interval "
        f"{span(outcome.interval)}; {test}, p {odds(outcome.p_value)})"
        f"\nThe difference {f'is real: {better} is better' if outcome.significant else doubt}."
    )


def pair_rows(ranking: Ranking) -> list[list[str]]:
    """Under `PAIR_HEADINGS`, by places in the order, with the better of each pair first."""
    places = {at: place for place, at in enumerate(ranking.order, 1)}
    return [row for _, row in sorted(_pair_row(pair, places) for pair in ranking.pairs)]


def _pair_row(pair: Pair, places: dict[int, int]) -> tuple[list[int], list[str]]:
    both, lead, interval = [places[pair.second], places[pair.first]], pair.difference, pair.interval
    if both[0] > both[1]:
        both, lead, interval = both[::-1], lead and -lead, interval and (-interval[1], -interval[0])
    return both, [
        "{} over {}".format(*both),
        number(lead),
        span(interval),
        "paired" if pair.paired else "unpaired",
        odds(pair.adjusted_p_value).removeprefix("= "),
        "real" if pair.significant else "not significant",
    ]


def results_html(
    results: Sequence[Evaluation], closing: str = "", names: Sequence[str] = ()
) -> str:
    rates = rates_worth_showing(results)
    rows = [
        ["", *(names or labels(results))],
        ["games", *(f"{each.games:,}" + " (partial)" * each.partial for each in results)],
        ["mean score", *(number(each.mean_score) for each in results)],
        ["95% interval", *(span(each.mean_interval) for each in results)],
        ["median score", *(number(each.median_score) for each in results)],
        *([f"reached {tile}", *(f"{each[tile]:.1%}" for each in rates)] for tile in rates[0]),
        ["time a move", *(duration(each.seconds_per_move) for each in results)],
    ]
    if goal := results[0].goal:
        rows.insert(2, [f"made the goal, {goal}", *(f"{r.goal_rate or 0:.1%}" for r in results)])
    return notebook.text(setting(results[0])) + notebook.table(rows) + notebook.text(closing)


def ranking_html(ranking: Ranking) -> str:
    names = labels(ranking.results)
    placed = [f"{place}. {names[at]}" for place, at in enumerate(ranking.order, 1)]
    scores = results_html([ranking.results[at] for at in ranking.order], names=placed)
    return scores + notebook.table([PAIR_HEADINGS, *pair_rows(ranking)])
