"""A solved endgame, and the chances of any position in it."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitboard2048._util.checks import as_instance
from bitboard2048.batch.forms import read_boards
from bitboard2048.core.board import Board, read_board
from bitboard2048.core.moves import MOVES, Move
from bitboard2048.core.rules import Rules
from bitboard2048.jit import any_size, stream
from bitboard2048.jit.compiler import Array
from bitboard2048.jit.grids import FULL, check_grid
from bitboard2048.search.units import Unit
from bitboard2048.solver.cache import Progress, show_progress
from bitboard2048.solver.endgames import probing
from bitboard2048.solver.endgames.building import FileLayout, intact_layers
from bitboard2048.solver.endgames.endgame import Endgame
from bitboard2048.solver.endgames.fitting import check_fit, exponent_rows, new_fits
from bitboard2048.solver.endgames.formation import Formation, short_name
from bitboard2048.solver.endgames.probing import Probe
from bitboard2048.solver.endgames.store import TableFile

_SLICE = 1 << 14  # boards between checks for Ctrl-C


class EndgameTable:
    """The chance of making `goal` in a `formation`, with perfect play. Get one from `solve`.

    Its file is mapped, and each block is checked as it is read. A damaged one is repaired before
    any answer is given. Threads may share a table.
    """

    def __init__(
        self, _formation: Formation, _endgame: Endgame, _progress: Progress = None
    ) -> None:
        self._formation, self._endgame = _formation, _endgame
        self._fits, self._file = new_fits(_formation), TableFile(_endgame, _progress)

    @property
    def formation(self) -> Formation:
        """The formation, as it was drawn. The table serves all eight of its orientations."""
        return self._formation

    @property
    def goal(self) -> int:
        """The tile to make."""
        return self._endgame.goal

    @property
    def unit(self) -> str:
        """What its values are: `"chance"`."""
        return str(Unit.CHANCE.label)

    @property
    def states(self) -> int:
        """How many boards it answers for: all of them, whether or not a game reaches them."""
        return self._endgame.cost().boards

    @property
    def path(self) -> Path:
        """The table's file."""
        return self._file.path

    def values(self, position: Board | str) -> dict[Move, float]:
        """Return the chance after each allowed move. In a text, `x` is a locked tile.

        A position that does not fit the formation raises `OutsideEndgameError`, with the reason.
        """
        if isinstance(position, str):
            position, _ = read_board(position, locks=True)
        check_fit(self._fits, self._formation, as_instance(position, "position", Board))
        chances = self._value_rows(exponent_rows(position))[0].tolist()
        return {move: chances[move] for move in MOVES if not math.isnan(chances[move])}

    def batch_values(self, bits: ArrayLike) -> NDArray[np.float64]:
        """Return `(..., 4)` chances for boards in either form that `batch` takes.

        A chance is NaN if its move is not allowed, or its board does not fit.
        """
        boards = read_boards(bits)
        check_grid("an endgame's table", FULL, boards.size)
        rows = boards.exponents().reshape(-1, 16)
        out = np.empty((len(rows), 4))
        for first in range(0, len(rows), _SLICE):
            part = slice(first, first + _SLICE)
            out[part] = self._value_rows(rows[part].astype(np.int16))
        return boards.shaped(out)

    def _has_goal(self, board: Board) -> bool:
        """Return whether a board that fits has the goal tile where it counts."""
        ranking, goal = self._file.ranking, self._endgame.goal_bits
        return probing.has_goal(ranking, goal, self._fits, exponent_rows(board)[0])

    def _value_rows(self, rows: Array) -> Array:
        """Return `(n, 4)` chances for `(n, 16)` exponents."""
        afterstates, out = np.empty(4 * len(rows), np.uint64), np.empty(4 * len(rows))
        self._reading(lambda probe: probing.value_moves(probe, self._fits, rows, afterstates, out))
        return out.reshape(-1, 4)

    def _play(self, rules: Rules, cells: Array, seed: int, limit: int) -> bytes:
        """Play a game in place from its start, until the endgame is decided. Returns its moves."""
        path = np.empty(min(limit, self._endgame.layers), np.uint8)
        scratch = any_size.points_table(2), np.empty(4, np.uint64), np.empty(4)
        play = probing.Play(cells, np.uint64(seed), stream.thresholds(rules).later, *scratch, path)
        start, played = cells.copy(), 0

        def from_start(probe: Probe) -> bool:
            nonlocal played
            cells[:] = start
            played = probing.play_endgame(probe, self._fits, play)
            return played >= 0

        self._reading(from_start)
        return path[:played].tobytes()

    def _check(self) -> None:
        """Read the whole file, and repair any damage."""
        layout = FileLayout.of(self._file.ranking)

        def is_intact(probe: Probe) -> bool:
            checked = 0
            with show_progress(None, len(layout.sizes), "layers") as advance:
                for checked, _ in enumerate(intact_layers(probe.blocks, layout), 1):
                    advance(checked, "checking the table")
            return checked == len(layout.sizes)

        self._reading(is_intact)

    def _reading(self, reader: Callable[[Probe], bool]) -> None:
        """Give compiled code the table, as `TableFile.read` does."""
        self._file.read(reader)

    def __reduce__(self) -> tuple[Any, ...]:
        return EndgameTable, (self._formation, self._endgame)

    def __repr__(self) -> str:
        return f"<EndgameTable of {short_name(self._formation)} to {self.goal}>"
