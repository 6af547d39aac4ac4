"""Reading back what `evaluate --json` printed."""

import json
import warnings
from typing import Any

import numpy as np

from bitboard2048._util.checks import as_choice, as_float, as_instance, as_int, as_uint64
from bitboard2048._util.files import StrPath, decode, read_limited
from bitboard2048._util.pasting import unfenced
from bitboard2048.core.board import Board
from bitboard2048.core.game import check_fit
from bitboard2048.core.rules import Rules
from bitboard2048.core.tiles import exponent_of
from bitboard2048.errors import FormatError, NewerVersionError
from bitboard2048.evaluation.jobs import ASKS
from bitboard2048.evaluation.result import FORMAT_VERSION, Evaluation
from bitboard2048.jit.compiler import Array

MAX_BYTES = 100_000_000  # about two million games


def load_evaluation(path: StrPath) -> Evaluation:
    """A result that `evaluate --json` printed, in this release or an earlier one. Up to 100 MB."""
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
        if as_int(saved.get("format_version", 1), "its format_version", 1) > FORMAT_VERSION:
            raise NewerVersionError(f"cannot use {path}: it needs a newer bitboard2048")
        return _evaluation(saved, str(path))
    except NewerVersionError:
        raise
    except KeyError as error:
        raise FormatError(f"cannot use {path}: it has no {error}") from None
    except (ValueError, TypeError, OverflowError) as error:
        raise FormatError(f"cannot use {path}: {error}") from None


def _column(saved: dict[str, Any], name: str, dtype: Any) -> Array:
    values = as_instance(saved[name], f"its {name}", list)
    if (
        len(values) != saved["games"]
        or set(map(type, values)) - {int}
        or min(values, default=0) < 0
    ):
        raise ValueError(f"its {name} must be a whole number for each of its games")
    return np.array(values, object if dtype is None and max(values, default=0) >= 2**63 else dtype)


def _evaluation(saved: dict[str, Any], file: str) -> Evaluation:
    with warnings.catch_warnings(action="ignore"):  # about the target, which changes no score
        rules = Rules(**as_instance(saved["rules"], "its rules", dict))
    scores, seeds = _column(saved, "scores", None), _column(saved, "seeds", np.uint64)
    if not len(scores):
        raise ValueError("it has no finished game")
    if len(np.unique(seeds)) < len(seeds):
        raise ValueError("it has a seed twice")
    board = saved.get("board") and Board.from_rows(saved["board"], rules.base)
    boards = tuple(Board.from_rows(rows, rules.base) for rows in saved.get("boards") or ())
    for each in filter(None, (board, *boards)):
        check_fit(each, rules)
    goal, spawner, reached = saved.get("goal"), saved.get("spawner"), None
    if goal is not None:
        reached = np.array(as_instance(saved["reached"], "its reached", list))
        if reached.dtype != np.bool_ or reached.shape != scores.shape:
            raise ValueError("its reached must be true or false for each of its games")
    moves, stopped = _column(saved, "moves", np.int64), as_int(saved["stopped"], "its stopped")
    seconds = as_float(saved["seconds"], "its seconds", 0, 1e12)
    a_move = saved.get("seconds_per_move")
    # Version 1.0 does not give its limit, but a game that was stopped shows it.
    limit = saved.get("max_moves", int(moves.max()) if stopped else None)
    result = Evaluation(
        as_instance(saved["agent"], "its agent", str),
        rules,
        as_uint64(saved["seed"], "its seed"),
        scores,
        moves,
        seconds,
        as_instance(saved["partial"], "its partial", bool),
        stopped,
        board or None,
        None if limit is None else as_int(limit, "its max_moves", 1),
        None if goal is None else as_int(goal, "its goal", 2),
        reached,
        None if spawner is None else as_instance(spawner, "its spawner", str),
        as_choice(saved.get("on_illegal", "stop"), "its on_illegal", ASKS),
        _boards=boards,
        _illegal=_column(saved, "illegal", np.int64) if "illegal" in saved else None,
        _file=file,
        _indexes=None,
        _top_exponents=_top_exponents(saved, rules.base),
        _paths={},
        _busy=None
        if a_move is None
        else as_float(a_move, "its time", 0, 1e12) * float(moves.sum()),
    )
    vars(result)["seeds"] = seeds
    if saved.get("max_tiles") is None:
        vars(result)["max_tiles"] = None
    return result


def _top_exponents(saved: dict[str, Any], base: int) -> Array:
    """Version 1.0 gives only how many games reached each tile, so its are in no order."""
    if saved.get("max_tiles") is None:
        rates = as_instance(saved["tile_rates"], "its tile_rates", dict).values()
        counts = [round(as_float(rate, "a tile's rate") * saved["games"]) for rate in rates]
        return len(counts) - np.searchsorted(sorted(counts), np.arange(saved["games"]), "right")
    tiles, which = np.unique(_column(saved, "max_tiles", None), return_inverse=True)
    exponents = [exponent_of(tile, base) for tile in tiles.tolist()[:4000]]
    if None in exponents or len(exponents) < len(tiles):
        raise ValueError(f"its max_tiles must be powers of {base}")
    tops: Array = np.array(exponents)[which]
    return tops
