"""What `evaluate` and `compare` print."""

import math
import sys

import numpy as np
from rich.table import Table

from bitboard2048._util.checks import printable
from bitboard2048._util.messages import plural
from bitboard2048.cli.charts import score_bins
from bitboard2048.cli.options import as_options
from bitboard2048.cli.output import console
from bitboard2048.core.board import one_line
from bitboard2048.evaluation import Comparison, Evaluation, Ranking, displays
from bitboard2048.evaluation.displays import describe_setting, format_number
from bitboard2048.evaluation.result import json_chunks

_BAR_WIDTH = 36


def report(outcome: Evaluation | Comparison | Ranking, as_json: bool, games_asked: int) -> None:
    """Print the outcome of a run in which each agent was to play `games_asked` games."""
    if as_json:
        sys.stdout.writelines(json_chunks(outcome._json()))
        print()
    elif isinstance(outcome, Evaluation):
        _show_result(outcome, outcome.agent, games_asked)
    elif isinstance(outcome, Comparison):
        results = outcome.first, outcome.second
        for result, label in zip(results, displays.labels(results), strict=True):
            _show_result(result, label, games_asked)
        print(printable(displays.verdict(outcome)))
    else:
        _show_ranking(outcome)


def _show_result(result: Evaluation, label: str, games_asked: int) -> None:
    games = plural(result.games, "game")
    if result.partial and result._file:  # which does not tell how many were asked for
        games = f"PARTIAL, {games}"
    elif result.partial:
        games = f"PARTIAL, {result.games:,} of {plural(games_asked, 'game')}"
    print(printable(f"{result.agent}: {games}{label.removeprefix(result.agent)}"))
    start = f' --board "{one_line(result.board)}"' if result.board else ""
    print(f"--seed {result.seed} {as_options(result.rules)}{start}")
    print(printable(f"Played on {describe_setting(result)}.\n"))
    if result.stopped:
        print(f"{plural(result.stopped, 'game was', 'games were')} stopped by --max-moves.\n")
    for sentence in displays.faults(result):
        print(printable(f"{sentence}\n"))
    if result.games:
        _show_table(displays.result_table(result))
    if result.games > 1:
        _show_histogram(result)


def _show_histogram(result: Evaluation) -> None:
    edges = score_bins([result], min(result.games, 10))
    counts = np.histogram(result._points, edges)[0].tolist()
    labels = [format_number(edge).removesuffix(".0") for edge in edges]
    width, digits = max(map(len, labels)), len(f"{max(counts):,}")
    block = "#" if console().options.ascii_only else "\N{FULL BLOCK}"
    for low, high, count in zip(labels, labels[1:], counts, strict=False):
        bar = block * math.ceil(_BAR_WIDTH * count / max(counts))
        print(f"{low:>{width}} to {high:>{width}}  {count:>{digits},} {bar}")
    print()


def _show_ranking(ranking: Ranking) -> None:
    results = ranking.results
    one_seed = len({result.seed for result in results}) == 1
    seed = f"--seed {results[0].seed} " if one_seed else ""
    print(f"{seed}{as_options(results[0].rules)}\n")
    print(printable(f"Played on {describe_setting(results[0])}.\n"))
    _show_table(displays.ranking_table(ranking))
    _show_table(displays.pair_table(ranking))
    print(f"Each p is of a t-test, corrected for the {len(ranking.pairs)} pairs by Holm's method.")
    if not one_seed:
        print("Results whose seeds differ are compared unpaired, by Welch's test.")


def _show_table(rows: list[list[str]]) -> None:
    """Print headings and rows, folded to fit the terminal, and then an empty line."""
    table = Table(*rows[0], box=None, pad_edge=False)
    for column in table.columns:
        column.justify, column.overflow = "left" if column.header == "agent" else "right", "fold"
    for row in rows[1:]:
        table.add_row(*map(printable, row))
    console().print(table)
    print()
