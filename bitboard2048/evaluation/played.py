"""Finished games, as players report them and as a run gathers them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bitboard2048.batch import any_grid
from bitboard2048.evaluation.options import Options
from bitboard2048.jit.compiler import Array

_MAX_LOG_BYTES = 32_000_000  # past this, only the best and the worst game keep their moves
_BYTES_PER_LOG = 150  # what Python needs for a log, besides its moves


class PlayedGames(NamedTuple):
    """Some finished games of a run.

    `columns` has an array each of their `scores`, `moves` and `top_exponents`. Where the options
    make them possible, it also has `reached` (the goal), `stopped` (by `max_moves`), and the
    counts `illegal` and `errors`.
    """

    indexes: Array  # in the run
    columns: dict[str, Array]
    move_logs: dict[int, bytes]  # by index; games that are played in bulk have none
    seconds: float = 0.0  # that their players took
    values: Mapping[int, Array] = {}  # by index, for a dataset: the agent's, at each move
    first_error: str = ""  # of those that `errors` counts


def from_boards(
    options: Options, indexes: Array, starts: Array, ends: Array, moves: Array
) -> PlayedGames:
    """Return the results of games from their first and last boards, and their numbers of moves."""
    scores = any_grid.scores_between(starts, ends, moves, options.rules.base)
    if scores.dtype == object:
        scores = score_array(scores.tolist())
    columns = {"scores": scores, "moves": moves, "top_exponents": ends.max(axis=1)}
    if options.goal:
        columns["reached"] = options.made_goal(starts, ends)
    if options.max_moves:
        alive = np.empty(len(ends), np.bool_)
        any_grid.mark_alive(ends, options.rules.cols, alive)
        at_limit = alive & (moves == options.max_moves)
        columns["stopped"] = at_limit & ~columns["reached"] if options.goal else at_limit
    return PlayedGames(indexes, columns, {})


def score_array(scores: list[int]) -> Array:
    """Return exact scores: as int64 if all fit, and otherwise as Python's integers."""
    return np.array(scores, np.int64 if max(scores, default=0) < 2**63 else object)


class Tally:
    """Gathers one agent's games, which may finish in any order, into arrays for the whole run."""

    def __init__(self, games: range) -> None:
        self._first, self._done = games.start, np.zeros(len(games), np.bool_)
        dtypes = {"scores": np.int64, "moves": np.int32, "top_exponents": np.uint8}
        self._columns: dict[str, Array] = {n: np.zeros(len(games), t) for n, t in dtypes.items()}
        self._logs: dict[int, bytes] = {}
        self._log_bytes, self.seconds = 0, 0.0
        self._first_error = ""

    def add(self, played: PlayedGames) -> None:
        """Put games in their places. If Ctrl-C comes meanwhile, they all count or none does."""
        places = played.indexes - self._first if self._first else played.indexes
        for name, values in played.columns.items():
            if name not in self._columns:
                self._columns[name] = np.zeros(len(self._done), values.dtype)
            dtype = np.result_type(self._columns[name], values)  # a score may outgrow 64 bits
            self._columns[name] = self._columns[name].astype(dtype, copy=False)
            self._columns[name][places] = values
        self._logs |= played.move_logs
        self._done[places] = True
        self.seconds += played.seconds
        self._first_error = self._first_error or played.first_error
        self._log_bytes += sum(len(log) + _BYTES_PER_LOG for log in played.move_logs.values())
        if self._log_bytes > _MAX_LOG_BYTES:
            logged = np.sort(list(self._logs))
            scores = self._columns["scores"][logged - self._first]
            best_and_worst = logged[[scores.argmax(), scores.argmin()]].tolist()
            self._logs = {index: self._logs[index] for index in best_and_worst}

    def has_first(self, count: int) -> bool:
        """Return whether the first `count` games are all finished."""
        return bool(self._done[count - 1] and self._done[:count].all())

    def finished(self, count: int | None = None) -> PlayedGames:
        """Return the finished games in order, or the first `count` with their share of time."""
        chosen = slice(count) if count or self._done.all() else self._done  # a slice copies nothing
        end, moves = self._first + (count or len(self._done)), self._columns["moves"]
        indexes = np.arange(self._first, end, dtype=np.int32 if end < 2**31 else None)
        share = moves[chosen].sum() / max(moves.sum(), 1) if count else 1
        columns = {name: column[chosen] for name, column in self._columns.items()}
        seconds = self.seconds * float(share)
        return PlayedGames(
            indexes[chosen], columns, self._logs, seconds, first_error=self._first_error
        )
