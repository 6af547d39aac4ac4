"""The work and the report that `evaluate` and `compare` share."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import typer
from rich.table import Table

from bitboard2048._util.checks import printable
from bitboard2048._util.files import as_path
from bitboard2048.agents.names import BUILT_IN, AgentSpec, parse_agents
from bitboard2048.cli import charts, guard, inputs
from bitboard2048.cli.figures import number, odds, span
from bitboard2048.cli.options import Notation, RuleOptions, RunOptions, as_options
from bitboard2048.cli.output import (
    console,
    describe_failure,
    notice,
    print_json,
    progress,
    stdout_reserved,
    write_each,
)
from bitboard2048.cli.rankings import show_ranking
from bitboard2048.core.board import one_line
from bitboard2048.errors import ClusterError, InvalidValueError
from bitboard2048.evaluation import Comparison, Evaluation, Ranking, evaluate, load_evaluation, rank
from bitboard2048.formats import Record

_BAR_WIDTH = 36


def run_and_report(
    names: list[str],
    rules: RuleOptions,
    notation: Notation,
    run: RunOptions,
    dataset: Path | None = None,
) -> None:
    """Evaluate one agent or compare several, and report."""
    records = [(path, guard.RECORD) for path in (run.record_best, run.record_worst)]
    outputs = [(run.plot, guard.CHART), (dataset, guard.DATASET), *records]
    guard.check_outputs(outputs, run.overwrite, [run.weights, run.board], names)
    saved = {name: load_evaluation(name) for name in names if len(names) > 1 and _is_file(name)}
    settings = _settings(rules, notation, run, next(iter(saved.values()), None))
    with stdout_reserved():
        shared = {"depth": run.depth, "weights": run.weights, "timeout": run.timeout}
        specs = parse_agents([name for name in names if name not in saved], **shared)
    if not specs and (run.record_best or run.record_worst):
        raise InvalidValueError("saved results hold no moves, so there is no game to record")
    unplayed = iter(specs)
    entries: list[Any] = [saved.get(name) or next(unplayed) for name in names]
    failure, total = None, settings["games"] * len(specs)
    try:
        with stdout_reserved(), progress(total, shown=bool(specs)) as advance:
            settings["progress"] = lambda done, _: advance(done, "")
            if len(entries) == 1:
                results = [evaluate(entries[0], **settings, dataset=dataset)]
            else:
                results = list(rank(entries, **settings).results)
    except (ClusterError, OSError) as error:
        kept: tuple[Evaluation, ...] = getattr(error, "finished", ())
        if not any(result.games for result in kept):
            raise
        failure, finished = error, iter(kept)
        results = [saved.get(name) or next(finished) for name in names]
    played = [r for r, entry in zip(results, entries, strict=True) if isinstance(entry, AgentSpec)]
    try:  # files come first: the terminal may be gone
        _write_files(
            run, *([result for result in some if result.games] for some in (played, results))
        )
    finally:
        _report(results, run.as_json, settings["games"])
    if isinstance(failure, InterruptedError):
        notice(describe_failure(failure))
        raise typer.Exit(130)
    if failure:
        raise failure
    if any(result.partial for result in played):
        raise typer.Exit(130)


def _is_file(name: str) -> bool:
    if name.lower().endswith(".json") and not name.startswith("exec:") and "=" not in name:
        return True
    exists = os.path.exists(as_path(name))  # noqa: PTH110 (Path's raises on a long name)
    return exists and name.lower() not in BUILT_IN and not name.endswith(".py")


def _settings(
    rules: RuleOptions, notation: Notation, run: RunOptions, saved: Evaluation | None
) -> dict[str, Any]:
    """The library's arguments. Those that are left out come from a `saved` result."""
    if saved:
        rules = rules.filled_from(saved.rules)
    board, note = None, ""
    if run.board is not None:
        board, note = rules.board(inputs.position_text(run.board), notation)
    if note:
        notice(f"The position was {note}.")
    games = run.games if run.games is not None else saved.games if saved else 100
    names = ("seed", "workers", "scheduler", "max_moves", "batch_size")
    settings = {name: getattr(run, name) for name in names}
    return settings | {"rules": rules.rules(board, "random"), "board": board, "games": games}


def _write_files(run: RunOptions, played: list[Evaluation], results: list[Evaluation]) -> None:
    def record(which: str, path: Path) -> None:
        pick = max if which == "best" else min
        result = pick(played, key=lambda each: pick(each.scores.min(), each.scores.max()))
        Record.from_game(result.game(which)).save(path)

    write_each(
        partial(record, "best", run.record_best) if played and run.record_best else None,
        partial(record, "worst", run.record_worst) if played and run.record_worst else None,
        partial(charts.draw_evaluations, results, run.plot) if results and run.plot else None,
    )


def _report(results: list[Evaluation], as_json: bool, asked: int) -> None:
    outcome: Evaluation | Comparison | Ranking = results[0]
    if len(results) > 1:
        outcome = Comparison(*results) if len(results) == 2 else Ranking(tuple(results))
    if as_json:
        print_json(outcome._in_chunks())
    elif isinstance(outcome, Ranking):
        show_ranking(outcome)
    else:
        for result in results:
            _show(result, asked)
        if isinstance(outcome, Comparison):
            print(printable(_verdict(outcome)))


def _show(result: Evaluation, asked: int) -> None:
    of = "" if result._indexes is None else f" of {asked:,}"  # a saved result does not tell
    count = f"PARTIAL, {result.games:,}{of}" if result.partial else f"{result.games:,}"
    print(printable(f"{result.agent}: {count} games"))
    start = f' --board "{one_line(result.board)}"' if result.board else ""
    print(f"--seed {result.seed} {as_options(result.rules)}{start}\n")
    if result.mean_score is None or result.median_score is None:
        return
    if result.stopped:
        print(f"{result.stopped:,} games were stopped by --max-moves.\n")
    table = Table("", "", "95% interval", box=None, pad_edge=False)
    for column in table.columns:
        column.justify, column.overflow = "right", "fold"
    table.add_row("mean score", number(result.mean_score), span(result.mean_interval))
    table.add_row("median score", number(result.median_score), span(result.median_interval))
    if result.optimum:
        ends = [f"{end / result.optimum:.1%}" for end in result.mean_interval or ()]
        share = f"{result.mean_score / result.optimum:.1%}"
        table.add_row(f"share of the optimum, {number(result.optimum)}", share, " to ".join(ends))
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
    labels = [number(edge).removesuffix(".0") for edge in edges]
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
    over = f"over {outcome.games:,} seeds" if outcome.paired else "on different seeds, so unpaired"
    test = "paired t-test" if outcome.paired else "Welch's t-test"
    better = second if outcome.difference > 0 else first
    ruling = f"is real: {better} is better" if outcome.significant else "is not significant"
    return (
        f"{second} minus {first}: {number(outcome.difference)} a game {over}"
        f"\n(95% interval {span(outcome.interval)}; {test}, p {odds(outcome.p_value)})"
        f"\nThe difference {ruling}."
    )
