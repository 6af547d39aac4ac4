"""What `evaluate` and `compare` do: check the files, call the library, save, and report."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import typer

from bitboard2048._util.files import as_path
from bitboard2048.agents.names import AgentSpec, parse_agents
from bitboard2048.agents.registry import BUILT_IN
from bitboard2048.cli import charts, guard, inputs
from bitboard2048.cli.evaluate import RunOptions
from bitboard2048.cli.options import Notation, RuleOptions
from bitboard2048.cli.output import describe_failure, notice, progress, stdout_reserved, write_each
from bitboard2048.cli.score_reports import report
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
from bitboard2048.formats import Record
from bitboard2048.session.recorder import save_record

_DEFAULT_GAMES, _DEFAULT_SEQUENTIAL_GAMES = 100, 10_000


def run_evaluate(
    agent: str,
    rules: RuleOptions,
    notation: Notation,
    run: RunOptions,
    dataset: Path | None,
    dataset_values: bool,
    extend: Path | None,
    out: Path | None,
) -> None:
    """Do the `evaluate` command."""
    if out and extend and guard.is_same_file(out, extend):  # which must load as a result
        _check_files(run, [agent], [(dataset, guard.DATASET), (out, guard.ANY_FILE)])
    else:
        _check_files(run, [agent], [(dataset, guard.DATASET), (out, guard.RESULT)], extend)
    with ExitStack() as stack:
        if out:
            from bitboard2048._util.outputs import sole_writer  # which is slow to import

            stack.enter_context(sole_writer(as_path(out)))
        earlier = load_evaluation(extend) if extend else None
        games_before = earlier.games if earlier else 0
        arguments = _arguments(rules, notation, run, earlier)
        arguments |= {"dataset": dataset, "dataset_values": dataset_values, "extend": earlier}
        [spec] = _specs([agent], run)
        play = partial(evaluate, spec, **arguments)
        played, failure = _play(play, arguments["games"], games_before)
        [result] = played
        try:  # files come first, since the terminal may be gone
            save = partial(result.save, out) if out and result.games > games_before else None
            _write_files(run, played, played, save)
        finally:
            report(result, run.as_json, games_before + arguments["games"])
    _exit(played, failure)


def run_compare(
    names: list[str], rules: RuleOptions, notation: Notation, run: RunOptions, until_decided: bool
) -> None:
    """Do the `compare` command."""
    _check_files(run, names, [])
    if until_decided and len(names) > 2:
        raise InvalidValueError("--until-decided is for two agents")
    saved = {name: load_evaluation(name) for name in names if _is_saved_result(name)}
    arguments = _arguments(rules, notation, run, next(iter(saved.values()), None))
    if until_decided and run.games is None:
        arguments["games"] = _DEFAULT_SEQUENTIAL_GAMES
    specs = _specs([name for name in names if name not in saved], run)
    if not specs and (run.record_best or run.record_worst):
        raise InvalidValueError("saved results hold no moves, so there is no game to record")

    def among_saved(others: list[Any]) -> list[Any]:
        rest = iter(others)
        return [saved.get(name) or next(rest) for name in names]

    def play(**more: Any) -> list[Evaluation]:
        entries = among_saved(specs)
        if until_decided:
            both = compare(entries[0], entries[1], **arguments, **more, until_decided=True)
            return [both.first, both.second]
        results = rank(entries, **arguments, **more).results
        return [result for result in results if result not in saved.values()]

    played, failure = _play(play, arguments["games"] * len(specs))
    results = among_saved(played)
    try:
        _write_files(run, played, results)
    finally:
        outcome: Comparison | Ranking = Ranking(tuple(results))
        if len(results) == 2:
            outcome = Comparison(results[0], results[1], until_decided)
        report(outcome, run.as_json, arguments["games"])
    _exit(played, failure)


def _check_files(
    run: RunOptions,
    agents: list[str],
    outputs: list[tuple[Path | None, guard.FileType]],
    extend: Path | None = None,
) -> None:
    records = [(run.record_best, guard.RECORD), (run.record_worst, guard.RECORD)]
    guard.check_outputs(
        [*outputs, (run.plot, guard.CHART), *records],
        run.overwrite,
        [run.weights, run.board, run.boards, extend],
        [*agents, run.spawner],
    )


def _is_saved_result(name: str) -> bool:
    if name.lower().endswith(".json") and not name.startswith("exec:") and "=" not in name:
        return True
    exists = os.path.exists(as_path(name))  # noqa: PTH110 (Path's raises on a long name)
    return exists and name.lower() not in BUILT_IN and not name.endswith(".py")


def _specs(names: list[str], run: RunOptions) -> list[AgentSpec]:
    with stdout_reserved():
        return parse_agents(names, depth=run.depth, weights=run.weights)


def _arguments(
    rules: RuleOptions, notation: Notation, run: RunOptions, saved: Evaluation | None
) -> dict[str, Any]:
    """Return the library's arguments. The rules and games left out are a `saved` result's."""
    board, boards, games = None, None, _DEFAULT_GAMES
    if saved:
        rules = rules.filled_from(saved.rules)
    if run.board is not None:
        board, rules, note = inputs.read_position(run.board, rules, notation)
        if note:
            notice(note)
    if run.boards is not None:
        boards, rules = inputs.read_positions(run.boards, rules, notation, locks=False)
        games = len(boards)
    if saved:
        games = saved.games
    names = ["seed", "workers", "scheduler", "max_moves", "batch_size", "spawner"]
    names += ["on_illegal", "on_error", "in_flight", "timeout"]
    return {name: getattr(run, name) for name in names} | {
        "rules": rules.rules(boards[0] if boards else board, "random"),
        "board": board,
        "boards": boards,
        "goal": inputs.goal_tile(run.goal),
        "games": games if run.games is None else run.games,
    }


def _play(
    play: Callable[..., Any], games: int, games_before: int = 0
) -> tuple[list[Evaluation], Exception | None]:
    """Return the results of `play`, and its error if it failed after finishing some games."""
    try:
        with stdout_reserved(), progress(games, shown=games > 0) as advance:
            results = play(progress=lambda done, _: advance(done, ""))
    except (Bitboard2048Error, OSError, MemoryError) as error:
        finished = list(getattr(error, "finished", ()))
        if sum(result.games for result in finished) <= games_before:
            raise
        return finished, error
    return [results] if isinstance(results, Evaluation) else results, None


def _write_files(
    run: RunOptions,
    played: list[Evaluation],
    results: list[Evaluation],
    save: Callable[[], None] | None = None,
) -> None:
    """Write the records of the agents that `played`, and the chart of all `results`."""
    played, results = [r for r in played if r.games], [r for r in results if r.games]
    writes = [save]
    if played and run.record_best:
        best = max(played, key=lambda result: result.scores.max())
        writes.append(partial(_record, best, "best", run.record_best))
    if played and run.record_worst:
        worst = min(played, key=lambda result: result.scores.min())
        writes.append(partial(_record, worst, "worst", run.record_worst))
    if results and run.plot:
        writes.append(partial(charts.draw_evaluations, results, run.plot))
    write_each(*writes)


def _record(result: Evaluation, which: str, path: Path) -> None:
    with stdout_reserved():  # the agent may have to play the game again
        game = result.game(which)
    written = save_record(Record.from_game(game, assisted=result.spawner is not None), path)
    if as_path(written) != as_path(path):
        notice(f"{path} holds another game, so the {which} game is in {written}.")


def _exit(played: list[Evaluation], failure: Exception | None) -> None:
    if isinstance(failure, InterruptedError):  # Ctrl-C came while the dataset was being written
        notice(describe_failure(failure))
    elif failure:
        raise failure
    if failure or any(result.partial for result in played):
        raise typer.Exit(130)
