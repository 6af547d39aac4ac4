"""The work and the report that `evaluate` and `compare` share."""

from typing import Any

import numpy as np
import typer
from rich.table import Table

from bitboard2048._util.checks import printable
from bitboard2048._util.files import check_writable
from bitboard2048.agents.names import parse_agents
from bitboard2048.cli import charts
from bitboard2048.cli.inputs import refuse_overwriting
from bitboard2048.cli.options import RunOptions, as_options
from bitboard2048.cli.output import console, print_json, progress, stdout_reserved
from bitboard2048.core.rules import Rules
from bitboard2048.errors import InvalidValueError
from bitboard2048.evaluation import Comparison, Evaluation, compare, evaluate
from bitboard2048.evaluation.intervals import Interval
from bitboard2048.formats import Record

_BAR_WIDTH = 36


def run_and_report(names: list[str], rules: Rules, run: RunOptions) -> None:
    """Evaluate one agent or compare two, and report."""
    _check_files(run, names)
    with stdout_reserved():
        specs = parse_agents(names, depth=run.depth, weights=run.weights)
    outcome: Evaluation | Comparison
    with stdout_reserved(), progress(run.games * len(specs)) as advance:
        settings: dict[str, Any] = {
            name: getattr(run, name)
            for name in ("games", "seed", "workers", "scheduler", "max_moves")
        }
        settings["progress"] = lambda done, _: advance(done, "")
        if len(specs) == 1:
            outcome = evaluate(specs[0], rules, **settings)
            results = [outcome]
        else:
            outcome = compare(specs[0], specs[1], rules, **settings)
            results = [outcome.first, outcome.second]
    try:
        if run.as_json:
            print_json(outcome.to_dict())
        else:
            for result in results:
                _show(result, run.games)
            if isinstance(outcome, Comparison):
                print(printable(_verdict(outcome)))
    finally:
        _write_files(run, [result for result in results if result.games])
    if outcome.partial:
        raise typer.Exit(130)


def _check_files(run: RunOptions, agents: list[str]) -> None:
    """Refuse a path before any game is played."""
    paths = [path for path in (run.plot, run.record_best, run.record_worst) if path]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InvalidValueError("the plot and each record need a file of their own")
    refuse_overwriting(paths, [run.weights], agents)
    for path in paths:
        check_writable(path)
    if run.plot:
        charts.check_chart(run.plot)


def _write_files(run: RunOptions, results: list[Evaluation]) -> None:
    if results and run.record_best:
        winner = max(results, key=lambda result: result.scores.max())
        Record.from_game(winner.game("best")).save(run.record_best)
    if results and run.record_worst:
        loser = min(results, key=lambda result: result.scores.min())
        Record.from_game(loser.game("worst")).save(run.record_worst)
    if results and run.plot:
        charts.draw_evaluations(results, run.plot)


def _number(value: float) -> str:
    return f"{value:.4g}" if abs(value) >= 1e15 else f"{value:,.{int(abs(value) < 10_000)}f}"


def _span(interval: Interval | None) -> str:
    return " to ".join(map(_number, interval)) if interval else "needs more games"


def _show(result: Evaluation, asked: int) -> None:
    count = f"PARTIAL, {result.games:,} of {asked:,}" if result.partial else f"{result.games:,}"
    print(printable(f"{result.agent}: {count} games"))
    print(f"--seed {result.seed} {as_options(result.rules)}\n")
    if result.mean_score is None or result.median_score is None:
        return
    if result.stopped:
        print(f"{result.stopped:,} games were stopped by --max-moves.\n")
    table = Table("", "", "95% interval", box=None, pad_edge=False)
    for column in table.columns:
        column.justify, column.overflow = "right", "fold"
    table.add_row("mean score", _number(result.mean_score), _span(result.mean_interval))
    table.add_row("median score", _number(result.median_score), _span(result.median_interval))
    spans = result.tile_intervals
    for tile, rate in charts.rates_worth_showing([result])[0].items():
        table.add_row(f"reached {tile}", f"{rate:.2%}", "{:.2%} to {:.2%}".format(*spans[tile]))
    table.add_row("moves a second", f"{result.moves_per_second:,.0f}")
    screen = console()
    screen.print(table)
    print("\n" + _histogram(result, "#" if screen.options.ascii_only else "\N{FULL BLOCK}") + "\n")


def _histogram(result: Evaluation, block: str) -> str:
    edges = charts.score_bins([result], 10)
    counts, _ = np.histogram(result._points, edges)
    labels = [_number(edge).removesuffix(".0") for edge in edges]
    width, digits = max(map(len, labels)), len(f"{counts.max():,}")
    return "\n".join(
        f"{low:>{width}} to {high:>{width}}  {count:>{digits},} "
        + block * -(-_BAR_WIDTH * count // int(counts.max()))
        for low, high, count in zip(labels, labels[1:], counts.tolist(), strict=False)
    )


def _verdict(outcome: Comparison) -> str:
    if outcome.difference is None or outcome.p_value is None:
        return "Too few games to compare: it takes at least two."
    first, second = outcome.first.agent, outcome.second.agent
    odds = "p < 0.001" if outcome.p_value < 0.001 else f"p = {outcome.p_value:.3f}"
    better = second if outcome.difference > 0 else first
    ruling = f"is real: {better} is better" if outcome.significant else "is not significant"
    return (
        f"{second} minus {first}: {_number(outcome.difference)} a game over {outcome.games:,} seeds"
        f"\n(95% interval {_span(outcome.interval)}; paired t-test, {odds})"
        f"\nThe difference {ruling}."
    )
