"""The charts behind `--plot`."""

from __future__ import annotations

import math
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bitboard2048._util.files import replacing
from bitboard2048.core.texts import figure as figure_text
from bitboard2048.core.tiles import as_points
from bitboard2048.search.units import Unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from bitboard2048.evaluation import Evaluation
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


def _tidy(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)
    axes.set_axisbelow(True)


def _panels(title: str, count: int = 2) -> tuple[Figure, Axes, Axes]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(3 + 4 * count, 4.2), layout="constrained")
    figure.suptitle(title, parse_math=False)
    left, right, *_ = figure.subplots(1, count)
    for axes in (left, right):
        _tidy(axes)
    right.set(ylabel="games that reached the tile", ylim=(0, 1.03))
    right.yaxis.set_major_formatter("{x:.0%}")
    return figure, left, right


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as scratch:
        figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=130)


def draw_evaluations(results: list[Evaluation], path: Path) -> None:
    """Scores and tile rates of one or two agents; and of two or more, score against time."""
    from bitboard2048.evaluation.displays import labels

    rules, partial = results[0].rules, any(result.partial for result in results)
    title = f"{rules.rows}x{rules.cols}, base {rules.base}{' (partial)' * partial}"
    if len({(result.games, result.seed) for result in results}) == 1:
        title = f"{results[0].games:,} games on {title}, seed {results[0].seed}"
    names = dict(zip(map(id, results), labels(results), strict=True))
    if len(results) > 2:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(9, max(5, 0.45 * len(results))), layout="constrained")
        figure.suptitle(title)
        ranked = sorted(results, key=lambda each: -(each.mean_score or 0))
        _draw_costs(ranked, figure.subplots(), [names[id(each)] for each in ranked])
        _draw_key(figure)
    else:
        figure, scores, tiles = _panels(title, 1 + len(results))
        _draw_scores(results, scores, tiles)
        figure.legend(frameon=False, loc="outside lower center", ncols=2)
        if len(results) == 2:
            _draw_costs(results, figure.axes[2], [])
    _save(figure, path)


def _draw_costs(results: list[Evaluation], axes: Axes, names: list[str]) -> None:
    from matplotlib.ticker import NullFormatter

    from bitboard2048.evaluation.displays import duration

    for place, result in enumerate(results):
        seconds, mean = result.seconds_per_move or 1e-9, result.mean_score or 0
        margin = result.mean_interval[1] - mean if result.mean_interval else 0
        colour = _COLOURS[place if len(results) == 2 else 0]
        axes.errorbar(seconds, mean, margin, fmt="o", color=colour, capsize=3)
        if names:  # two are told apart by their colours
            axes.annotate(str(place + 1), (seconds, mean), (6, 3), textcoords="offset points")
            name = "\n    ".join(textwrap.wrap(names[place][-120:], 32))
            axes.plot([], [], " ", label=f"{place + 1}  {name}")
    means = [result.mean_score or 0 for result in results]
    axes.set(xscale="log", yscale="log" if 0 < 20 * min(means) < max(means) else "linear")
    axes.set(xlabel="time a move", ylabel="mean score, with its 95% interval")
    low, high = axes.get_xlim()
    axes.set_xlim(low / 3, high * 3)
    axes.xaxis.set_major_formatter(lambda seconds, _: duration(seconds))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter("{x:,.0f}")
    _tidy(axes)


def _draw_key(figure: Figure) -> None:
    """Names beside the points would run into each other."""
    key = figure.legend(frameon=False, loc="outside right center", handlelength=0)
    for text in key.get_texts():
        text.set_parse_math(False)


def _draw_scores(results: list[Evaluation], scores: Axes, tiles: Axes) -> None:
    from bitboard2048.evaluation.displays import labels, rates_worth_showing
    from bitboard2048.evaluation.intervals import rate_interval

    edges, width = score_bins(results, 30), 0.8 / len(results)
    for number, (result, rates) in enumerate(
        zip(results, rates_worth_showing(results), strict=True)
    ):
        colour, mean = _COLOURS[number], result.mean_score or 0
        label = f"{labels(results)[number]}: mean {mean:,.0f}".replace("$", r"\$")
        scores.hist(result._points, edges, color=colour, alpha=0.7, label=f" {label}")
        scores.axvline(mean, color=colour, linestyle="--")
        heights = np.array(list(rates.values()))
        spans = np.array([rate_interval(round(h * result.games), result.games) for h in heights])
        places = np.arange(len(rates)) + (number + 0.5) * width - 0.4
        tiles.bar(places, heights, width, yerr=abs(spans.T - heights), color=colour, capsize=3)
        tiles.set_xticks(range(len(rates)), [str(tile) for tile in rates])
    scores.set(xlabel="score", ylabel="games")
    scores.xaxis.set_major_formatter("{x:,.0f}")
    scores.locator_params(axis="x", nbins=6)
    tiles.set(xlabel="tile, with 95% intervals")


def draw_learning(laps: tuple[Lap, ...], path: Path) -> None:
    """Mean score and tile rates as training went on."""
    episodes = [lap.episodes for lap in laps]
    figure, scores, tiles = _panels(f"Learning curve over {episodes[-1]:,} games")
    marker = "o" if len(laps) < 20 else ""
    scores.plot(episodes, [lap.mean_score for lap in laps], color=_COLOURS[0], marker=marker)
    scores.set(ylabel="mean score", ylim=(0, None))
    scores.yaxis.set_major_formatter("{x:,.0f}")
    for tile in sorted({tile for lap in laps for tile in lap.tile_rates})[-5:]:
        rates = [lap.tile_rates.get(tile, 0) for lap in laps]
        tiles.plot(episodes, rates, label=str(tile), marker=marker)
    tiles.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    for axes in (scores, tiles):
        axes.set(xlabel="games played")
        axes.locator_params(axis="x", nbins=5)
        axes.xaxis.set_major_formatter("{x:,.0f}")
    _save(figure, path)


def draw_review(found: Review, path: Path) -> None:
    """The risk, or the agent's value, after each move of a game, with its errors marked."""
    from matplotlib.figure import Figure

    from bitboard2048.review.texts import describe_ending

    figure = Figure(figsize=(11, 4.2), layout="constrained")
    axes, is_risk = figure.subplots(), Unit.of(found.unit).is_risk
    after = np.array([turn.value - turn.loss for turn in found.turns])
    heights = (1 - after).clip(1e-4) if is_risk else after
    axes.plot(np.arange(1, found.moves + 1), heights, color=_COLOURS[0], linewidth=0.8)
    for grade, colour, marker, size in _ERROR_MARKS:
        moves = np.array([turn.number for turn in found.turns if turn.grade == grade], int)
        label = f"{grade} ({len(moves):,})"
        axes.scatter(moves, heights[moves - 1], size, colour, marker=marker, label=label, zorder=3)
    moments = np.array([turn.number for turn in found.key_moments], int)
    # Moves so close that their labels would collide share one.
    for group in np.split(moments, np.flatnonzero(np.diff(moments) > found.moves / 20) + 1):
        if len(group):
            label = "; ".join(f"{number:,}" for number in group)
            place = (group.mean(), max(heights[group - 1]))
            axes.annotate(label, place, (0, 7), textcoords="offset points", ha="center")
    if is_risk:
        axes.set(yscale="log", ylim=(0.9e-4, 2.5))
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    axes.set(xlabel="move", ylabel="risk of losing within 200 moves" if is_risk else "value")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    _tidy(axes)
    ending = describe_ending(found)
    figure.suptitle(f"Score {figure_text(found.score)}, accuracy {found.accuracy:.1f}. {ending}")
    figure.legend(frameon=False, loc="outside lower center", ncols=3)
    _save(figure, path)


def draw_progress(progress: Progress, path: Path) -> None:
    """A player's scores, accuracy and endgames, game by game."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 8), layout="constrained")
    figure.suptitle(f"{len(progress.games):,} games on {progress.grid}")
    scores, accuracies, endgames = figure.subplots(3, sharex=True)
    periods = progress.periods(min(12, max(len(progress.games) // 5, 1)))
    ends = np.cumsum([period.games for period in periods])
    middles = ends - (np.diff(ends, prepend=0) - 1) / 2
    numbers, figures = np.arange(1, ends[-1] + 1), [period.figures() for period in periods]
    scores.scatter(numbers, [as_points(game.score) for game in progress.games], 9, "#999999")
    accuracies.scatter(numbers, np.array(progress.accuracies, float), 9, "#999999")
    for name in figures[0]:
        axes = {"mean score": scores, "accuracy": accuracies}.get(name, endgames)
        axes.plot(middles, np.array([each[name] for each in figures], float), "o-", label=name)
    scores.set(ylabel="score", ylim=(0, None))
    scores.yaxis.set_major_formatter("{x:,.0f}")
    accuracies.set(ylabel="accuracy, where reviewed", ylim=(0, 103))
    endgames.set(xlabel="game", ylabel="endgames passed", ylim=(-0.03, 1.03))
    endgames.yaxis.set_major_formatter("{x:.0%}")
    endgames.locator_params(axis="x", integer=True)
    figure.legend(handles=endgames.lines, frameon=False, loc="outside lower center", ncols=6)
    for axes in figure.axes:
        _tidy(axes)
    _save(figure, path)
