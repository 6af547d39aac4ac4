"""Reading a saved result, from any release."""

import json
import warnings
from typing import Any

import numpy as np

from bitboard2048 import batch
from bitboard2048._util.checks import as_choice, as_float, as_instance, as_int, as_uint64
from bitboard2048._util.files import StrPath, decode, read_limited, unfenced
from bitboard2048.core.board import Board
from bitboard2048.core.game import check_fit
from bitboard2048.core.rules import Rules
from bitboard2048.core.tiles import exponent_of
from bitboard2048.errors import FormatError, NewerVersionError
from bitboard2048.evaluation.options import ATTEMPTS
from bitboard2048.evaluation.played import PlayedGames, score_array
from bitboard2048.evaluation.result import FORMAT_VERSION, Evaluation
from bitboard2048.jit.compiler import Array

MAX_BYTES = 100_000_000  # about two million games

_MAX_MISSING_GAMES = 1 << 23  # that a run which was cut short may have passed over


def load_evaluation(path: StrPath) -> Evaluation:
    """Return the result that `evaluate` saved or printed as JSON, from a file of up to 100 MB."""
    text = unfenced(decode(read_limited(path, MAX_BYTES)))
    try:
        saved = json.loads(text)
    except (ValueError, RecursionError) as error:
        fault = f"it is not JSON ({error!s:.200})" if text.strip() else "it is empty"
        raise FormatError(f"cannot use {path}: {fault}") from None
    if not isinstance(saved, dict) or "scores" not in saved:
        of_several = isinstance(saved, dict) and ("first" in saved or "results" in saved)
        what = "a comparison, and not" if of_several else "not"
        raise FormatError(f"cannot use {path}: it is {what} the result of evaluating one agent")
    try:
        if as_int(saved.get("format_version", 1), "its format_version", 1) <= FORMAT_VERSION:
            return _evaluation(saved, str(path))
    except KeyError as error:
        raise FormatError(f"cannot use {path}: it has no {error}") from None
    except (ValueError, TypeError, OverflowError) as error:
        raise FormatError(f"cannot use {path}: {error}") from None
    raise NewerVersionError(f"cannot use {path}: it needs a newer bitboard2048")


def _evaluation(saved: dict[str, Any], file: str) -> Evaluation:
    with warnings.catch_warnings(action="ignore"):  # about the target, which changes no score
        rules = Rules(**as_instance(saved["rules"], "its rules", dict))
    grids = [saved["board"]] if saved.get("board") else saved.get("boards") or ()
    boards = tuple(Board.from_rows(rows, rules.base) for rows in grids)
    for board in boards:
        check_fit(board, rules)
    seconds, played = as_float(saved["seconds"], "its seconds", 0, 1e12), _games(saved, rules)
    moves, stopped = played.columns["moves"], as_int(saved["stopped"], "its stopped")
    busy_seconds = seconds
    if saved.get("seconds_per_move") is not None:
        busy_seconds = as_float(saved["seconds_per_move"], "its time", 0, 1e12) * float(moves.sum())
    # Version 1.0 does not give its limit, but a game that was stopped shows it.
    limit = saved.get("max_moves", int(moves.max()) if stopped else None)
    goal, spawner, hashes = saved.get("goal"), saved.get("spawner"), saved.get("fingerprint")
    return Evaluation(
        agent=as_instance(saved["agent"], "its agent", str),
        rules=rules,
        seed=as_uint64(saved["seed"], "its seed"),
        scores=played.columns["scores"],
        moves=moves,
        seconds=seconds,
        partial=as_instance(saved["partial"], "its partial", bool),
        stopped=stopped,
        board=boards[0] if len(boards) == 1 else None,
        max_moves=None if limit is None else as_int(limit, "its max_moves", 1),
        goal=None if goal is None else as_int(goal, "its goal", 2),
        reached=played.columns.get("reached"),
        spawner=None if spawner is None else as_instance(spawner, "its spawner", str),
        on_illegal=as_choice(saved.get("on_illegal", "stop"), "its on_illegal", ATTEMPTS),
        on_error=as_choice(saved.get("on_error", "stop"), "its on_error", ATTEMPTS),
        _played=played._replace(seconds=busy_seconds),
        _boards=boards,
        _fingerprint={} if hashes is None else as_instance(hashes, "its fingerprint", dict),
        _file=file,
        _has_max_tiles=saved.get("max_tiles") is not None,
    )


def _games(saved: dict[str, Any], rules: Rules) -> PlayedGames:
    columns = {
        "scores": score_array(_list_of(int, saved, "scores")),
        "moves": np.array(_list_of(int, saved, "moves"), np.int64),
    }
    if not saved["games"]:
        raise ValueError("it has no finished game")
    columns["top_exponents"] = _top_exponents(saved, rules.base)
    if saved.get("goal") is not None:
        columns["reached"] = np.array(_list_of(bool, saved, "reached"))
    for name in {"illegal", "errors"} & saved.keys():
        columns[name] = np.array(_list_of(int, saved, name), np.int64)
    first_error = as_instance(saved.get("first_error") or "", "its first_error", str)
    return PlayedGames(_indexes(saved), columns, {}, first_error=first_error)


def _list_of(item_type: type, saved: dict[str, Any], name: str) -> list[int]:
    values = as_instance(saved[name], f"its {name}", list)
    is_typed = set(map(type, values)) <= {item_type}
    if len(values) != saved["games"] or not is_typed or min(values, default=0) < 0:
        wanted = "true or false" if item_type is bool else "a whole number"
        raise ValueError(f"its {name} must be {wanted} for each of its games")
    return values


def _indexes(saved: dict[str, Any]) -> Array:
    """Return each game's index in the run, which its seed tells. A partial run may have gaps."""
    run_seed, seeds = as_uint64(saved["seed"], "its seed"), _list_of(int, saved, "seeds")
    indexes = np.arange(len(seeds))
    # They are compared as floats, to which many tools for JSON round them.
    if np.array_equal(batch.game_seed(run_seed, indexes).astype(float), np.array(seeds, float)):
        return indexes
    if saved["partial"]:
        candidates = batch.game_seed(run_seed, np.arange(len(seeds) + _MAX_MISSING_GAMES))
        indexes = np.flatnonzero(np.isin(candidates, np.array(seeds, np.uint64)))
        if candidates[indexes].tolist() == seeds:
            return indexes
    raise ValueError(f"its seeds are not those of the run of seed {run_seed}")


def _top_exponents(saved: dict[str, Any], base: int) -> Array:
    """Version 1.0 gives only how many games reached each tile, so its exponents are in no order."""
    if saved.get("max_tiles") is None:
        rates = as_instance(saved["tile_rates"], "its tile_rates", dict).values()
        counts = [round(as_float(rate, "a tile's rate") * saved["games"]) for rate in rates]
        return len(counts) - np.searchsorted(sorted(counts), np.arange(saved["games"]), "right")
    tiles, which = np.unique(score_array(_list_of(int, saved, "max_tiles")), return_inverse=True)
    exponents = [exponent_of(tile, base) for tile in tiles.tolist()[:4000]]
    if None in exponents or len(exponents) < len(tiles):
        raise ValueError(f"its max_tiles must be powers of {base}")
    return np.take(np.array(exponents), which)
