"""Writing every move of a run to a `.npz` file, in bounded memory.

While games are played only their move logs are kept, in a temporary file. At the end the games are
replayed in the run's order, straight into the archive.
"""

import errno
import os
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib.format import dtype_to_descr, write_array_header_1_0

from bitboard2048._util import waiting
from bitboard2048._util.files import StrPath, as_path, check_writable, os_error_text, replacing
from bitboard2048.batch.side_by_side import as_batch
from bitboard2048.errors import InvalidValueError
from bitboard2048.evaluation.move_logs import as_steps, replay_boards
from bitboard2048.evaluation.options import Options
from bitboard2048.evaluation.played import PlayedGames
from bitboard2048.jit.any_size import MAX_EXPONENT
from bitboard2048.jit.compiler import Array
from bitboard2048.tables import CAP

_Column = tuple[Any, tuple[int, ...], Iterable[Array]]  # its dtype, a row's shape, and its chunks


@contextmanager
def open_dataset(path: StrPath, options: Options, games: range) -> Iterator["DatasetWriter"]:
    """Yield a writer for the dataset of some games. No other run may write that path meanwhile."""
    from bitboard2048._util.outputs import sole_writer  # which is slow to import

    if any(max(board.exponents) > MAX_EXPONENT for board in options.boards):
        raise InvalidValueError(f"a dataset takes exponents up to {MAX_EXPONENT}")
    path = as_path(path)
    check_writable(path)
    with sole_writer(path):
        # The usual folder for temporary files may be in memory.
        spool = tempfile.TemporaryFile(dir=Path(os.path.realpath(path)).parent)  # noqa: SIM115
        try:
            yield DatasetWriter(path, options, games, spool)
        finally:
            with suppress(OSError):  # closing flushes, which fails on a full disk
                spool.close()


class DatasetWriter:
    """Keeps each game's move log, followed by any values, in the temporary file `spool`."""

    def __init__(self, path: Path, options: Options, games: range, spool: IO[bytes]) -> None:
        self._path, self._options, self._spool = path, options, spool
        self._first, self._offsets, self._end = games.start, np.zeros(len(games), np.int64), 0
        self._failure: OSError | None = None

    def add(self, played: PlayedGames) -> None:
        """Keep some games. If the disk fails, `write` reports it, and the games go on."""
        entries = []
        for index, log in played.move_logs.items():
            entries.append(log + played.values[index].tobytes() if played.values else log)
            self._offsets[index - self._first] = self._end
            self._end += len(entries[-1])
        if not self._failure:
            try:
                self._spool.writelines(entries)
            except OSError as error:
                self._failure = error

    def write(self, played: PlayedGames) -> None:
        """Write those games atomically, if there are any. Ctrl-C raises `InterruptedError`."""
        if self._failure:
            raise OSError(self._failure.errno, os_error_text(self._failure), str(self._path))
        if not len(played.indexes):
            return
        columns, total, written = self._columns(played), int(played.columns["moves"].sum()), 0
        try:
            with (
                waiting.display.get()(total, "moves") as advance,
                replacing(self._path) as scratch,
                zipfile.ZipFile(scratch, "w") as archive,
            ):
                for name, (dtype, row_shape, chunks) in columns.items():
                    header = {"descr": dtype_to_descr(np.dtype(dtype)), "fortran_order": False}
                    entry = zipfile.ZipInfo(f"{name}.npy")
                    with archive.open(entry, "w", force_zip64=True) as file:
                        write_array_header_1_0(file, header | {"shape": (total, *row_shape)})
                        for chunk in chunks:
                            file.write(chunk.astype(dtype, copy=False).tobytes())
                            written += len(chunk)
                            advance(written // len(columns), "writing the dataset")
        except KeyboardInterrupt:
            message = "stopped before it was written"
            raise InterruptedError(errno.EINTR, message, str(self._path)) from None

    def _columns(self, played: PlayedGames) -> dict[str, _Column]:
        rows, cols = self._options.rules.rows, self._options.rules.cols
        is_packed = (rows, cols) == (4, 4)
        boards = (as_batch(cells, rows, cols) for cells, _ in self._replay(played))
        gain_type = np.int64 if played.columns["scores"].max() < 2**53 else np.float64
        columns: dict[str, _Column] = {
            "boards": (np.uint64, (), boards) if is_packed else (np.uint8, (rows, cols), boards),
            "moves": (np.uint8, (), (steps[:, 0] for _, steps, _ in self._read(played))),
            "gains": (gain_type, (), (gains for _, gains in self._replay(played))),
            "games": (np.int64, (), (np.full(len(s), index) for index, s, _ in self._read(played))),
        }
        if self._options.log_values:
            columns["values"] = np.float64, (4,), (values for _, _, values in self._read(played))
        if is_packed and played.columns["top_exponents"].max() > CAP:
            overflowed = (cells.max(axis=1) > CAP for cells, _ in self._replay(played))
            columns["overflowed"] = np.bool_, (), overflowed
            columns["exponents"] = np.uint8, (4, 4), (cells for cells, _ in self._replay(played))
        return columns

    def _read(self, played: PlayedGames) -> Iterator[tuple[int, Array, Array]]:
        """Yield each game's index, its steps, and its values, which are empty if none were kept."""
        has_tiles = bool(self._options.spawner)
        step_bytes = as_steps(b"", has_tiles).shape[1]
        value_bytes = 4 * 8 if self._options.log_values else 0
        for index, moves in zip(played.indexes, played.columns["moves"], strict=True):
            self._spool.seek(self._offsets[index - self._first])
            steps = as_steps(self._spool.read(int(moves) * step_bytes), has_tiles)
            values = np.frombuffer(self._spool.read(int(moves) * value_bytes)).reshape(-1, 4)
            yield int(index), steps, values

    def _replay(self, played: PlayedGames) -> Iterator[tuple[Array, Array]]:
        """Yield, in chunks, the board before each move and that move's points."""
        for index, steps, _ in self._read(played):
            for boards, gains in replay_boards(self._options.new_game(index), steps):
                yield boards[:-1], gains
