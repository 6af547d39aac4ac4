"""Draws the charts of `--plot`. Matplotlib is optional, so it is imported only to draw one."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bitboard2048._util.files import replacing
from bitboard2048._util.messages import plural
from bitboard2048.core.texts import number_text as figure_text
from bitboard2048.core.tiles import as_points
from bitboard2048.evaluation import Evaluation, Ranking, displays
from bitboard2048.evaluation.intervals import rate_interval
from bitboard2048.search.units import Unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from bitboard2048.review import Review
    from bitboard2048.session.progress import Progress
    from bitboard2048.training import Lap

_COLOURS = ("#0072b2", "#e69f00")
_ERROR_MARKS = (
    ("inaccuracy", "#999999", ".", 16),
    ("mistake", "#e69f00", "o", 24),
    ("blunder", "#c4320a", "X", 50),
)


def score_bins(results: list[Evaluation], about: int) -> list[float]:
    """Round edges for about that many bins, which hold every score."""
    low = min(float(result._points.min()) for result in results)
    high = max(float(result._points.max()) for result in results)
    rough = max((high - low) / about, high * 1e-9, 1)
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * unit for factor in (1, 2, 5, 10, 20) if factor * unit >= 0.7 * rough)
    return [step * at for at in range(int(low // step), int(high // step) + 2)]


def _new_figure(title: str, width: float, height: float = 4.2) -> Figure:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width, height), layout="constrained")
    figure.suptitle(title, parse_math=False)
    return figure


def _save(figure: Figure, path: Path) -> None:
    """Give every panel the same light style, and write the file atomically."""
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.25)
        axes.set_axisbelow(True)
    with replacing(path) as scratch:
        figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=130)


def _label_tile_rates(axes: Axes) -> None:
    axes.set(ylabel="games that reached the tile", ylim=(0, 1.03))
    axes.yaxis.set_major_formatter("{x:.0%}")


def draw_evaluations(results: list[Evaluation], path: Path) -> None:
    """Draw the scores and tile rates of one or two agents, and for two or more, score by time."""
    first, names = results[0], displays.labels(results)
    title = f"{first.rules.rows}x{first.rules.cols}, base {first.rules.base}"
    if any(result.partial for result in results):
        title += " (partial)"
    if len({(result.games, result.seed) for result in results}) == 1:
        title = f"{plural(first.games, 'game')} on {title}, seed {first.seed}"
    if len(results) > 2:
        figure = _new_figure(title, 9, max(5, 0.45 * len(results)))
        _draw_ranking(figure, results, names)
    else:
        figure = _new_figure(title, 7 + 4 * len(results))
        panels = figure.subplots(1, 1 + len(results))
        _draw_scores(panels[0], results, names)
        _draw_tile_rates(panels[1], results)
        if len(results) == 2:
            _draw_score_by_time(panels[2], results, _COLOURS)
        figure.legend(frameon=False, loc="outside lower center", ncols=2)
    _save(figure, path)


def _draw_scores(axes: Axes, results: list[Evaluation], names: list[str]) -> None:
    """Draw a histogram of each agent's scores, or if they have one game each, a bar for that."""
    is_one_game = all(result.games == 1 for result in results)
    for number, (result, name) in enumerate(zip(results, names, strict=True)):
        colour, mean = _COLOURS[number], result.mean_score or 0
        # A legend would take $ for mathematics, and skip a label that starts with an underscore.
        label = " " + name.replace("$", r"\$")
        if is_one_game:
            axes.barh(-number, mean, 0.5, color=colour, label=f"{label}: score {mean:,.0f}")
        else:
            edges, label = score_bins(results, 30), f"{label}: mean {mean:,.0f}"
            axes.hist(result._points, edges, color=colour, alpha=0.7, label=label)
            axes.axvline(mean, color=colour, linestyle="--")
    if is_one_game:
        axes.set(xlabel="score", xlim=(0, None), yticks=[], ylim=(-len(results), 1))
    else:
        axes.set(xlabel="score", ylabel="games")
        axes.locator_params(axis="y", integer=True)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.locator_params(axis="x", nbins=6, integer=True)


def _draw_tile_rates(axes: Axes, results: list[Evaluation]) -> None:
    width = 0.8 / len(results)
    for number, rates in enumerate(displays.rates_worth_showing(results)):
        games, heights = results[number].games, np.array(list(rates.values()))
        intervals = np.array([rate_interval(round(rate * games), games) for rate in heights])
        places, errors = np.arange(len(rates)) + (number + 0.5) * width - 0.4, intervals.T - heights
        axes.bar(places, heights, width, yerr=abs(errors), color=_COLOURS[number], capsize=3)
        axes.set_xticks(range(len(rates)), [str(tile) for tile in rates])
    axes.set(xlabel="tile, with 95% intervals")
    _label_tile_rates(axes)


def _draw_score_by_time(
    axes: Axes, results: Sequence[Evaluation], colours: Sequence[str]
) -> list[tuple[float, float]]:
    """Draw each agent's mean score against its time for a move, and return those points."""
    from matplotlib.ticker import NullFormatter

    points = [(result.seconds_per_move or 1e-9, result.mean_score or 0) for result in results]
    for result, (seconds, mean), colour in zip(results, points, colours, strict=True):
        margin = result.mean_interval[1] - mean if result.mean_interval else 0
        axes.errorbar(seconds, mean, margin, fmt="o", color=colour, capsize=3)
    means = [mean for _, mean in points]
    if 0 < 20 * min(means) < max(means):
        axes.set(yscale="log")
    else:
        axes.locator_params(axis="y", integer=True, min_n_ticks=1)
    axes.set(xscale="log", xlabel="time a move", ylabel="mean score, with its 95% interval")
    low, high = axes.get_xlim()
    axes.set_xlim(low / 3, high * 3)
    axes.xaxis.set_major_formatter(lambda seconds, _: displays.duration(seconds))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter("{x:,.0f}")
    return points


def _draw_ranking(figure: Figure, results: list[Evaluation], names: list[str]) -> None:
    """Number the agents' points by rank, with a key, since names would run into each other."""
    axes = figure.subplots()
    points = _draw_score_by_time(axes, results, [_COLOURS[0]] * len(results))
    for rank, at in enumerate(Ranking(tuple(results)).order, 1):
        axes.annotate(str(rank), points[at], (6, 3), textcoords="offset points")
        name = "\n    ".join(textwrap.wrap(names[at][-120:], 32))
        axes.plot([], [], " ", label=f"{rank}  {name}")
    key = figure.legend(frameon=False, loc="outside right center", handlelength=0)
    for text in key.get_texts():
        text.set_parse_math(False)


def draw_learning(laps: Sequence[Lap], path: Path) -> None:
    """Draw the mean score and the tile rates as training went on."""
    episodes = [lap.episodes for lap in laps]
    figure = _new_figure(f"Learning curve over {plural(episodes[-1], 'game')}", 11)
    scores, tiles = figure.subplots(1, 2)
    marker = "o" if len(laps) < 20 else ""
    scores.plot(episodes, [lap.mean_score for lap in laps], color=_COLOURS[0], marker=marker)
    scores.set(ylabel="mean score", ylim=(0, None))
    scores.yaxis.set_major_formatter("{x:,.0f}")
    for tile in sorted({tile for lap in laps for tile in lap.tile_rates})[-5:]:
        rates = [lap.tile_rates.get(tile, 0) for lap in laps]
        tiles.plot(episodes, rates, label=str(tile), marker=marker)
    tiles.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    _label_tile_rates(tiles)
    for axes in (scores, tiles):
        axes.set(xlabel="games played")
        _count_along_x(axes, bins=5)
    _save(figure, path)


def _count_along_x(axes: Axes, bins: int = 9) -> None:
    """Put ticks on whole numbers only, even if there is room for just one."""
    axes.locator_params(axis="x", nbins=bins, integer=True, min_n_ticks=1)
    axes.xaxis.set_major_formatter("{x:,.0f}")


def draw_review(review: Review, path: Path) -> None:
    """Draw the chance, or else the judge's value, after each move, and mark the errors."""
    from bitboard2048.review.results import describe_ending, graph_title, tells_chances

    title = f"Score {figure_text(review.score)}, accuracy {review.accuracy:.1f}."
    figure = _new_figure(f"{title} {describe_ending(review)}", 11)
    axes = figure.subplots()
    heights = np.array([turn.value - turn.loss for turn in review.turns])
    axes.set(ylabel=graph_title(review).lower())
    if tells_chances(review):
        heights = np.array([(turn.chance or 0) - turn.cost for turn in review.turns])
        axes.set(ylim=(0, 1.08))
        axes.yaxis.set_major_formatter(lambda share, _: f"{share:.0%}")
    elif Unit.of(review.unit).is_risk:
        heights = (1 - heights).clip(1e-4)
        axes.set(yscale="log", ylim=(0.9e-4, 2.5))
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    axes.plot(np.arange(1, review.moves + 1), heights, color=_COLOURS[0], linewidth=0.8)
    for grade, colour, marker, size in _ERROR_MARKS:
        moves = np.array([turn.number for turn in review.turns if turn.grade == grade], int)
        label = f"{grade} ({len(moves):,})"
        axes.scatter(moves, heights[moves - 1], size, colour, marker=marker, label=label, zorder=3)
    moments = np.array([turn.number for turn in review.key_moments], int)
    # Moves so close that their labels would collide share one.
    for group in np.split(moments, np.flatnonzero(np.diff(moments) > review.moves / 20) + 1):
        if len(group):
            label = "; ".join(f"{number:,}" for number in group)
            place = (group.mean(), max(heights[group - 1]))
            axes.annotate(label, place, (0, 7), textcoords="offset points", ha="center")
    axes.set(xlabel="move")
    _count_along_x(axes)
    figure.legend(frameon=False, loc="outside lower center", ncols=3)
    _save(figure, path)


def draw_progress(progress: Progress, path: Path) -> None:
    """Draw a player's scores and accuracies game by game, with means and endgames by period."""
    figure = _new_figure(f"{plural(len(progress.games), 'game')} on {progress.grid}", 9, 8)
    scores, accuracies, endgames, *below = figure.subplots(4 if progress.habits else 3, sharex=True)
    axes_by_name = {"mean score": scores, "accuracy": accuracies}
    axes_by_name |= {habit.name: below[0] for habit in progress.habits}
    numbers = np.arange(1, len(progress.games) + 1)
    scores.scatter(numbers, [as_points(game.score) for game in progress.games], 9, "#999999")
    accuracies.scatter(numbers, np.array(progress.accuracies, float), 9, "#999999")

    periods = progress.periods(min(12, max(len(progress.games) // 5, 1)))
    lengths = np.array([period.games for period in periods])
    middles = lengths.cumsum() - (lengths - 1) / 2
    by_period = [period.figures() for period in periods]
    for name in by_period[0]:
        axes = axes_by_name.get(name, endgames)
        heights = np.array([figures[name] for figures in by_period], float)
        axes.plot(middles, heights, "o-", label=name)

    scores.set(ylabel="score", ylim=(0, None))
    scores.yaxis.set_major_formatter("{x:,.0f}")
    accuracies.set(ylabel="accuracy, where reviewed", ylim=(0, 103))
    endgames.set(ylabel="endgames passed", ylim=(-0.03, 1.03))
    endgames.yaxis.set_major_formatter("{x:.0%}")
    for habits in below:
        habits.set(ylabel="lapses, of occasions", ylim=(-0.03, 1.03))
        habits.yaxis.set_major_formatter("{x:.0%}")
    for axes in (endgames, *below):
        axes.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    figure.axes[-1].set(xlabel="game")
    _count_along_x(figure.axes[-1])
    _save(figure, path)
