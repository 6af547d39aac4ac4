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
from bitboard2048.errors import Bitboard2048Error, InvalidValueError
from bitboard2048.evaluation import (
    Comparison,
    Evaluation,
    Ranking,
    compare,
    evaluate,
    load_evaluation,
    rank,
)
from bitboard2048.evaluation.displays import (
    labels,
    number,
    rates_worth_showing,
    setting,
    span,
    verdict,
)
from bitboard2048.formats import Record

_BAR_WIDTH = 36
_MOST_GAMES = 10_000  # by default, for a sequential test


def run_and_report(
    names: list[str],
    rules: RuleOptions,
    notation: Notation,
    run: RunOptions,
    dataset: Path | None = None,
    dataset_values: bool = False,
    extend: Path | None = None,
    until_decided: bool = False,
) -> None:
    """Evaluate one agent or compare several, and report."""
    records = [(path, guard.RECORD) for path in (run.record_best, run.record_worst)]
    outputs = [(run.plot, guard.CHART), (dataset, guard.DATASET), *records]
    read = [run.weights, run.board, run.boards, extend]
    guard.check_outputs(outputs, run.overwrite, read, [*names, run.spawner])
    if until_decided and len(names) > 2:
        raise InvalidValueError("--until-decided is for two agents")
    saved = {name: load_evaluation(name) for name in names if len(names) > 1 and _is_file(name)}
    earlier = load_evaluation(extend) if extend else None
    settings = _settings(rules, notation, run, earlier or next(iter(saved.values()), None))
    if until_decided and run.games is None:
        settings["games"] = _MOST_GAMES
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
                settings |= {
                    "dataset": dataset,
                    "dataset_values": dataset_values,
                    "extend": earlier,
                }
                results = [evaluate(entries[0], **settings)]
            elif until_decided:
                found = compare(entries[0], entries[1], **settings, until_decided=True)
                results = [found.first, found.second]
            else:
                results = list(rank(entries, **settings).results)
    except (Bitboard2048Error, OSError, MemoryError) as error:
        kept: tuple[Evaluation, ...] = getattr(error, "finished", ())
        if sum(result.games for result in kept) <= (earlier.games if earlier else 0):
            raise
        failure, finished = error, iter(kept)
        results = [saved.get(name) or next(finished) for name in names]
    played = [r for r, entry in zip(results, entries, strict=True) if isinstance(entry, AgentSpec)]
    try:  # files come first: the terminal may be gone
        _write_files(
            run, *([result for result in some if result.games] for some in (played, results))
        )
    finally:
        asked = settings["games"] + (earlier.games if earlier else 0)
        _report(results, run.as_json, asked, until_decided)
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
    boards = (
        None if run.boards is None else inputs.boards_in(run.boards, rules, notation, locks=False)
    )
    usual = saved.games if saved else len(boards) if boards else 100
    names = ("seed", "workers", "scheduler", "max_moves", "batch_size", "on_illegal", "spawner")
    return {name: getattr(run, name) for name in names} | {
        "rules": rules.rules(boards[0] if boards else board, "random"),
        "board": board,
        "boards": boards,
        "goal": inputs.goal_tile(run.goal),
        "games": usual if run.games is None else run.games,
    }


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


def _report(results: list[Evaluation], as_json: bool, asked: int, sequential: bool) -> None:
    outcome: Evaluation | Comparison | Ranking = results[0]
    if len(results) > 1:
        pair = len(results) == 2
        outcome = (
            Comparison(results[0], results[1], sequential) if pair else Ranking(tuple(results))
        )
    if as_json:
        print_json(outcome._in_chunks())
    elif isinstance(outcome, Ranking):
        show_ranking(outcome)
    else:
        for result, name in zip(results, labels(results), strict=True):
            _show(result, name, asked)
        if isinstance(outcome, Comparison):
            print(printable(verdict(outcome)))


def _show(result: Evaluation, name: str, asked: int) -> None:
    of = "" if result._indexes is None else f" of {asked:,}"  # a saved result does not tell
    count = f"PARTIAL, {result.games:,}{of}" if result.partial else f"{result.games:,}"
    print(printable(f"{result.agent}: {count} games{name.removeprefix(result.agent)}"))
    start = f' --board "{one_line(result.board)}"' if result.board else ""
    print(f"--seed {result.seed} {as_options(result.rules)}{start}")
    print(printable(f"Played on {setting(result)}.\n"))
    if result.mean_score is None or result.median_score is None:
        return
    if result.stopped:
        print(f"{result.stopped:,} games were stopped by --max-moves.\n")
    if wrong := int(result.illegal.sum()):
        print(f"{wrong:,} answers were illegal, in {np.count_nonzero(result.illegal):,} games.\n")
    table = Table("", "", "95% interval", box=None, pad_edge=False)
    for column in table.columns:
        column.justify, column.overflow = "right", "fold"
    if result.goal_interval:
        rates = "{:.2%} to {:.2%}".format(*result.goal_interval)
        table.add_row(f"made the goal, {result.goal}", f"{result.goal_rate:.2%}", rates)
        table.add_row("moves to make it", number(result.moves_to_goal))
    table.add_row("mean score", number(result.mean_score), span(result.mean_interval))
    table.add_row("median score", number(result.median_score), span(result.median_interval))
    if result.optimum:
        ends = [f"{end / result.optimum:.1%}" for end in result.mean_interval or ()]
        share = f"{result.mean_score / result.optimum:.1%}"
        table.add_row(f"share of the optimum, {number(result.optimum)}", share, " to ".join(ends))
    spans = result.tile_intervals
    for tile, rate in rates_worth_showing([result])[0].items():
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
