"""Results as text and HTML: what the commands' reports, the charts and notebooks share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from bitboard2048._util import notebook
from bitboard2048._util.messages import plural
from bitboard2048.core.board import one_line
from bitboard2048.core.texts import describe_grid

if TYPE_CHECKING:
    from bitboard2048.evaluation import Comparison, Evaluation, Ranking


def format_number(value: float | None) -> str:
    """Return a score as text, with one decimal if it is under 10,000."""
    if value is None:
        return "-"
    if abs(value) >= 1e15:
        return f"{value:.4g}"
    return f"{value:z,.1f}" if abs(value) < 10_000 else f"{value:,.0f}"


def _format_interval(interval: tuple[float, float] | None) -> str:
    """Return an interval as text, such as `12.5 to 80.0`."""
    return " to ".join(map(format_number, interval)) if interval else "needs more games"


def _format_p(p_value: float | None) -> str:
    if p_value is None:
        return "-"
    return "< 0.001" if p_value < 0.001 else f"= {p_value:.3f}"


def duration(seconds: float | None) -> str:
    """Return a time as text, in the unit that suits it."""
    if not seconds:
        return "-"
    for unit, size in (("ns", 1e-9), ("us", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"


def labels(results: Sequence[Evaluation]) -> list[str]:
    """Return the agents' names. Equal names are told apart by their files, or else their places."""
    agents = Counter(result.agent for result in results)
    files = Counter((result.agent, result._file) for result in results)
    names = []
    for place, result in enumerate(results, 1):
        mark = result._file if result._file and files[result.agent, result._file] == 1 else place
        names.append(result.agent if agents[result.agent] == 1 else f"{result.agent} ({mark})")
    return names


def describe_setting(result: Evaluation) -> str:
    """Return the game that was played, such as `4x4 from a random start to 2048`."""
    start = f"a {result.rules.start} start"
    if result.boards:
        start = one_line(result.board) if result.board else f"{len(result.boards):,} boards"
    goal = f" to {result.goal}" if result.goal else ""
    spawner = f", with tiles from {result.spawner}" if result.spawner else ""
    return f"{describe_grid(result.rules)} from {start}{goal}{spawner}"


def faults(result: Evaluation) -> list[str]:
    """Return a sentence on the illegal answers and one on the failed calls, if there were any."""
    sentences = []
    if illegal := int(result.illegal.sum()):
        games = plural(int((result.illegal > 0).sum()), "game")
        sentences.append(f"{plural(illegal, 'answer was', 'answers were')} illegal, in {games}.")
    if errors := int(result.errors.sum()):
        games = plural(int((result.errors > 0).sum()), "game")
        sentences.append(
            f"{plural(errors, 'call')} failed, in {games}. The first: {result.first_error}"
        )
    return sentences


def rates_worth_showing(results: Sequence[Evaluation]) -> list[dict[int, float]]:
    """Return each agent's tile rates, from the last tile that all games reached to the highest."""
    all_rates = [result.tile_rates for result in results]
    tiles = sorted({tile for rates in all_rates for tile, rate in rates.items() if rate})
    certain = sum(all(rates.get(tile) == 1 for rates in all_rates) for tile in tiles)
    tiles = tiles[max(certain - 1, 0) :]
    return [{tile: rates.get(tile, 0) for tile in tiles} for rates in all_rates]


def verdict(comparison: Comparison) -> str:
    """Return three lines that say how two agents differ, and whether that is real."""
    if comparison.difference is None or comparison.p_value is None:
        return "Too few games to compare: it takes at least two."
    first, second = labels([comparison.first, comparison.second])
    unit = "points of goal rate" if comparison.first.goal else "a game"
    games, test = f"over {plural(comparison.games, 'seed')}", "paired t-test"
    conclusion = "not significant"
    if not comparison.paired:
        games, test = "on different seeds, so unpaired", "Welch's t-test"
    elif comparison.sequential:
        test, conclusion = "sequential test", "undecided"
    if comparison.significant:
        conclusion = f"real: {second if comparison.difference > 0 else first} is better"
    interval, p_value = _format_interval(comparison.interval), _format_p(comparison.p_value)
    return (
        f"{second} minus {first}: {format_number(comparison.difference)} {unit} {games}\n"
        f"(95% interval {interval}; {test}, p {p_value})\nThe difference is {conclusion}."
    )


def result_table(result: Evaluation) -> list[list[str]]:
    """Return headings, and a row for each figure of a result, with its interval."""
    rows = [["", "", "95% interval"]]
    if result.goal_interval:
        rates = "{:.2%} to {:.2%}".format(*result.goal_interval)
        rows.append([f"made the goal, {result.goal}", f"{result.goal_rate:.2%}", rates])
        rows.append(["moves to make it", format_number(result.moves_to_goal), ""])
    mean, median = format_number(result.mean_score), format_number(result.median_score)
    rows.append(["mean score", mean, _format_interval(result.mean_interval)])
    rows.append(["median score", median, _format_interval(result.median_interval)])
    if result.optimum:
        share = f"{result.share_of_optimum or 0:.1%}"
        shares = " to ".join(f"{end / result.optimum:.1%}" for end in result.mean_interval or ())
        rows.append([f"share of the optimum, {format_number(result.optimum)}", share, shares])
    for tile, rate in rates_worth_showing([result])[0].items():
        rates = "{:.2%} to {:.2%}".format(*result.tile_intervals[tile])
        rows.append([f"reached {tile}", f"{rate:.2%}", rates])
    rows.append(["moves a second", f"{result.moves_per_second:,.0f}", ""])
    return rows


def ranking_table(ranking: Ranking) -> list[list[str]]:
    """Return headings, and a row for each result of a ranking, from the best down."""
    results, names = ranking.results, labels(ranking.results)
    headings = ["made it", "moves"] if results[0].goal else ["mean score", "95% interval"]
    rows = [["", "agent", "games", *headings, "time a move", "illegal"]]
    for place, at in enumerate(ranking.order, 1):
        result = results[at]
        games = f"{result.games:,} PARTIAL" if result.partial else f"{result.games:,}"
        figures = [format_number(result.mean_score), _format_interval(result.mean_interval)]
        if result.goal:
            figures = [f"{result.goal_rate or 0:.2%}", format_number(result.moves_to_goal)]
        time, illegal = duration(result.seconds_per_move), f"{result.illegal.sum():,}"
        rows.append([str(place), names[at], games, *figures, time, illegal])
    if all(result.on_illegal == "stop" for result in results):
        rows = [row[:-1] for row in rows]
    if any(result.errors.any() for result in results):
        counts = ["failed calls", *(f"{results[at].errors.sum():,}" for at in ranking.order)]
        rows = [[*row, count] for row, count in zip(rows, counts, strict=True)]
    return rows


def pair_table(ranking: Ranking) -> list[list[str]]:
    """Return headings, and a row for each pair of a ranking, with the better of the two first."""
    rows = [["pair", "lead", "95% interval", "test", "p", ""]]
    pairs = {frozenset((pair.first, pair.second)): pair for pair in ranking.pairs}
    for place, better in enumerate(ranking.order, 1):
        for lower_place, worse in enumerate(ranking.order[place:], place + 1):
            pair = pairs[frozenset((better, worse))]
            lead, interval = pair.difference, pair.interval
            if pair.first == better:  # a difference is the second less the first
                lead = None if lead is None else -lead
                interval = None if interval is None else (-interval[1], -interval[0])
            figures = [format_number(lead), _format_interval(interval)]
            test = f"paired, {plural(pair.games, 'seed')}" if pair.paired else "unpaired"
            p_value = _format_p(pair.adjusted_p_value).removeprefix("= ")
            conclusion = "real" if pair.significant else "not significant"
            rows.append([f"{place} over {lower_place}", *figures, test, p_value, conclusion])
    return rows


def results_html(results: Sequence[Evaluation]) -> str:
    """Return a heading and a table for each result, for a notebook."""
    html = ""
    for result, label in zip(results, labels(results), strict=True):
        games = plural(result.games, "game") + (" (partial)" if result.partial else "")
        html += notebook.text(f"{label}: {games} on {describe_setting(result)}")
        html += "".join(map(notebook.text, faults(result)))
        html += notebook.table(result_table(result))
    return html
