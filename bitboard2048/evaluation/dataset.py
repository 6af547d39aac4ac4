"""Every move of a run, as a `.npz` file.

While games are played only their moves are kept, a byte each, in a nameless file. At the end they
are played again, in the run's order, straight into the archive.
"""

import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numba import int64
from numpy.lib.format import dtype_to_descr, write_array_header_1_0

from bitboard2048._util import waiting
from bitboard2048._util.files import reason, replacing
from bitboard2048.batch.side_by_side import as_shown
from bitboard2048.evaluation.jobs import Played, Run
from bitboard2048.jit import any_size, stream
from bitboard2048.jit.compiler import Array, Word, kernel
from bitboard2048.rng import START_DRAWS
from bitboard2048.tables import CAP

_CELLS_AT_ONCE = 1 << 22


class Dataset:
    def __init__(self, run: Run, games: int, spool: IO[bytes]) -> None:
        self._run, self._spool = run, spool
        self._offsets, self._end = np.zeros(games, np.int64), 0
        self._failure: OSError | None = None

    def add(self, paths: dict[int, bytes]) -> None:
        """A failure waits for `write`, so that the games go on."""
        for index, path in paths.items():
            self._offsets[index], self._end = self._end, self._end + len(path)
        try:
            self._spool.writelines(() if self._failure else paths.values())
        except OSError as error:
            self._failure = error

    def write(self, path: Path, played: Played) -> None:
        """Write the games in `played`, if there are any, atomically."""
        if self._failure:
            raise OSError(self._failure.errno, reason(self._failure), str(path))
        if not len(played.scores):
            return
        rules, total = self._run.rules, int(played.moves.sum())
        packed = (rules.rows, rules.cols) == (4, 4)
        gain_type = np.int64 if played.scores.max(initial=0) < 2**53 else np.float64
        overflowed, written = packed and played.top_exponents.max(initial=0) > CAP, 0
        with (
            waiting.display.get()(total, "moves") as advance,
            replacing(path) as scratch,
            zipfile.ZipFile(scratch, "w") as archive,
        ):

            def column(
                name: str, dtype: Any, shape: tuple[int, ...], parts: Iterable[Array]
            ) -> None:
                nonlocal written
                header = {"descr": dtype_to_descr(np.dtype(dtype)), "fortran_order": False}
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as file:
                    write_array_header_1_0(file, header | {"shape": shape})
                    for part in parts:
                        file.write(part.astype(dtype, copy=False).tobytes())
                        written += len(part)
                        advance(written // (4 + overflowed), "writing the dataset")

            column(
                "boards",
                np.uint64 if packed else np.uint8,
                (total,) if packed else (total, rules.rows, rules.cols),
                (as_shown(cells, rules.rows, rules.cols) for cells, _ in self._replayed(played)),
            )
            column("moves", np.uint8, (total,), (moves for _, _, moves in self._moves(played)))
            column("gains", gain_type, (total,), (gains for _, gains in self._replayed(played)))
            games = (np.full(len(moves), index) for index, _, moves in self._moves(played))
            column("games", np.int64, (total,), games)
            if overflowed:
                marks = (cells.max(axis=1) > CAP for cells, _ in self._replayed(played))
                column("overflowed", np.bool_, (total,), marks)

    def _moves(self, played: Played) -> Iterator[tuple[int, int, Array]]:
        """Stretches of each game: its index, how many moves came before, and the moves."""
        step = _CELLS_AT_ONCE // (self._run.rules.rows * self._run.rules.cols)
        for index, count in zip(map(int, played.indexes), map(int, played.moves), strict=True):
            self._spool.seek(int(self._offsets[index]))
            for done in range(0, count, step):
                yield (
                    index,
                    done,
                    np.frombuffer(self._spool.read(min(step, count - done)), np.uint8),
                )

    def _replayed(self, played: Played) -> Iterator[tuple[Array, Array]]:
        """The boards and gains of each stretch."""
        rules = self._run.rules
        threshold = stream.thresholds(rules).later
        points = any_size.points_table(rules.base)
        for index, done, moves in self._moves(played):
            if not done:
                game = self._run.game(index)
                cells, seed = np.array(game.board.exponents, np.uint8), np.uint64(game.seed)
            boards, gains = np.empty((len(moves), len(cells)), np.uint8), np.empty(len(moves))
            _replay(cells, rules.cols, seed, done, threshold, points, moves, boards, gains)
            yield boards, gains


@kernel
def _replay(
    cells: Array,
    cols: int,
    seed: Word,
    done: int,
    threshold: Word,
    points: Array,
    moves: Array,
    boards: Array,
    gains: Array,
) -> None:
    for at in range(len(moves)):
        any_size.copy(boards[at], cells)
        gains[at] = any_size.slide(cells, cols, int64(moves[at]), points)
        any_size.add_tile(cells, stream.draw(seed, done + at + START_DRAWS), threshold)
