"""The report on three agents or more."""

from rich.table import Table

from bitboard2048._util.checks import printable
from bitboard2048.cli.options import as_options
from bitboard2048.cli.output import console
from bitboard2048.evaluation import Ranking
from bitboard2048.evaluation.displays import (
    PAIR_HEADINGS,
    duration,
    labels,
    number,
    pair_rows,
    setting,
    span,
)


def show_ranking(ranking: Ranking) -> None:
    results, screen = ranking.results, console()
    seeds = {result.seed for result in results}
    print(f"--seed {results[0].seed} " * (len(seeds) == 1) + as_options(results[0].rules) + "\n")
    print(printable(f"Played on {setting(results[0])}.\n"))
    merit = ("made it", "moves") if results[0].goal else ("mean score", "95% interval")
    strict = all(result.on_illegal == "stop" for result in results)
    table = _table("", "agent", "games", *merit, "time a move", *["illegal"] * (not strict))
    table.columns[1].justify = "left"
    for place, at in enumerate(ranking.order, 1):
        result = results[at]
        games = f"{result.games:,}" + " PARTIAL" * result.partial
        figures = number(result.mean_score), span(result.mean_interval)
        if result.goal:
            figures = f"{result.goal_rate or 0:.2%}", number(result.moves_to_goal)
        others = [duration(result.seconds_per_move), *[f"{result.illegal.sum():,}"] * (not strict)]
        table.add_row(
            str(place),
            printable(labels(results)[at]),
            games,
            *figures,
            *others,
        )
    screen.print(table)
    print()
    table = _table(*PAIR_HEADINGS)
    for row in pair_rows(ranking):
        table.add_row(*row)
    screen.print(table)
    print(
        f"\nEach p is of a t-test, corrected for the {len(ranking.pairs)} pairs by Holm's method."
    )
    if len(seeds) > 1:
        print("Results whose seeds differ are compared unpaired, by Welch's test.")


def _table(*headings: str) -> Table:
    table = Table(*headings, box=None, pad_edge=False)
    for column in table.columns:
        column.justify, column.overflow = "right", "fold"
    return table
