"""Every move of a run, as a `.npz` file.

While games are played only their moves are kept, a byte each, in a nameless file. At the end they
are played again, in the run's order, straight into the archive.
"""

import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib.format import dtype_to_descr, write_array_header_1_0

from bitboard2048._util import waiting
from bitboard2048._util.files import reason, replacing
from bitboard2048.batch.side_by_side import as_shown
from bitboard2048.evaluation.jobs import Played, Run
from bitboard2048.evaluation.paths import replayed
from bitboard2048.jit.compiler import Array
from bitboard2048.tables import CAP


class Dataset:
    def __init__(self, run: Run, games: range, spool: IO[bytes]) -> None:
        self._run, self._spool, self._first = run, spool, games.start
        self._offsets, self._end = np.zeros(len(games), np.int64), 0
        self._failure: OSError | None = None

    def add(self, paths: dict[int, bytes]) -> None:
        """A failure waits for `write`, so that the games go on."""
        for index, path in paths.items():
            self._offsets[index - self._first], self._end = self._end, self._end + len(path)
        try:
            self._spool.writelines(() if self._failure else paths.values())
        except OSError as error:
            self._failure = error

    def write(self, path: Path, played: Played) -> None:
        """Write the games in `played`, if there are any, atomically."""
        if self._failure:
            raise OSError(self._failure.errno, reason(self._failure), str(path))
        if not len(played.indexes):
            return
        rules, total = self._run.rules, int(played.columns["moves"].sum())
        packed = (rules.rows, rules.cols) == (4, 4)
        gain_type = np.int64 if played.columns["scores"].max(initial=0) < 2**53 else np.float64
        overflowed, written = packed and played.columns["tops"].max(initial=0) > CAP, 0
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
                        advance(
                            written // (4 + overflowed + self._run.keeps_values),
                            "writing the dataset",
                        )

            column(
                "boards",
                np.uint64 if packed else np.uint8,
                (total,) if packed else (total, rules.rows, rules.cols),
                (as_shown(cells, rules.rows, rules.cols) for cells, _ in self._replayed(played)),
            )
            column("moves", np.uint8, (total,), (steps["move"] for _, steps in self._steps(played)))
            column("gains", gain_type, (total,), (gains for _, gains in self._replayed(played)))
            games = (np.full(len(steps), index) for index, steps in self._steps(played))
            column("games", np.int64, (total,), games)
            if self._run.keeps_values:
                values = (steps["values"] for _, steps in self._steps(played))
                column("values", np.float64, (total, 4), values)
            if overflowed:
                marks = (cells.max(axis=1) > CAP for cells, _ in self._replayed(played))
                column("overflowed", np.bool_, (total,), marks)

    def _steps(self, played: Played) -> Iterator[tuple[int, Array]]:
        step = self._run.step
        for index, count in zip(
            map(int, played.indexes), map(int, played.columns["moves"]), strict=True
        ):
            self._spool.seek(int(self._offsets[index - self._first]))
            yield index, np.frombuffer(self._spool.read(count * step.itemsize), step)

    def _replayed(self, played: Played) -> Iterator[tuple[Array, Array]]:
        """The boards and gains of each stretch."""
        for index, steps in self._steps(played):
            yield from ((boards[:-1], gains) for boards, gains in replayed(self._run, index, steps))
