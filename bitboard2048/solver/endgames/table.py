"""A solved endgame, and the chances of any position in it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitboard2048._util.checks import as_instance
from bitboard2048.batch.arguments import as_boards
from bitboard2048.batch.packing import unpack
from bitboard2048.core.board import Board, read_board
from bitboard2048.core.moves import MOVES, Move
from bitboard2048.core.rules import Rules
from bitboard2048.errors import FormatError
from bitboard2048.jit import any_size, stream
from bitboard2048.jit.compiler import Array
from bitboard2048.search.units import Unit
from bitboard2048.solver.cache import showing
from bitboard2048.solver.endgames import probing
from bitboard2048.solver.endgames.building import Shelves, whole_layers
from bitboard2048.solver.endgames.endgame import Endgame
from bitboard2048.solver.endgames.fitting import check_fit, exponent_rows, new_fits
from bitboard2048.solver.endgames.formation import Formation, short_name
from bitboard2048.solver.endgames.probing import Probe
from bitboard2048.solver.endgames.store import path_of, stored_table

_SLICE = 1 << 14  # boards between chances to hear Ctrl-C


class EndgameTable:
    """The chance of making `goal` in a `formation`, with perfect play. Get one from `solve`.

    Its file is mapped, and each block is checked as it is read. A damaged one is made again before
    any answer is given. Threads may share a table.
    """

    def __init__(self, _formation: Formation, _endgame: Endgame, _probe: Probe) -> None:
        self._formation, self._endgame, self._probe = _formation, _endgame, _probe
        self._fits, self._path = new_fits(_formation), path_of(_endgame)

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
        """`"chance"`."""
        return str(Unit.CHANCE.label)

    @property
    def states(self) -> int:
        """How many boards it answers for: all of them, whether or not a game reaches them."""
        return int(self._probe.ranking.layer_sizes.sum())

    @property
    def path(self) -> Path:
        """Its file."""
        return self._path

    def values(self, position: Board | str) -> dict[Move, float]:
        """The chance after each allowed move, on a board or in a text with `x` for locked tiles.

        One that does not fit the formation is refused, with the reason.
        """
        if isinstance(position, str):
            position, _ = read_board(position, locks=True)
        check_fit(self._fits, self._formation, as_instance(position, "position", Board))
        chances = self._value_rows(exponent_rows(position))[0].tolist()
        return {move: each for move, each in zip(MOVES, chances, strict=True) if each == each}

    def batch_values(self, bits: ArrayLike) -> NDArray[np.float64]:
        """`(n, 4)`: the `values` of each packed board. All are NaN for one that does not fit."""
        boards = as_boards(bits)
        out = np.empty((len(boards), 4))
        for first in range(0, len(boards), _SLICE):
            rows = unpack(boards[first : first + _SLICE], exponents=True).reshape(-1, 16)
            out[first : first + _SLICE] = self._value_rows(rows.astype(np.int16))
        return out

    def _is_made(self, board: Board) -> bool:
        """Whether a board that fits has the goal tile where it counts."""
        return probing.has_goal(self._probe, self._fits, exponent_rows(board)[0])

    def _value_rows(self, rows: Array) -> Array:
        afterstates, out = np.empty(4 * len(rows), np.uint64), np.empty(4 * len(rows))
        self._reading(lambda probe: probing.value_moves(probe, self._fits, rows, afterstates, out))
        return out.reshape(-1, 4)

    def _play(self, rules: Rules, cells: Array, seed: int, limit: int) -> bytes:
        """Play a game from its start, in place, until the endgame is decided."""
        path = np.empty(min(limit, self._endgame.layers), np.uint8)
        scratch = any_size.points_table(2), np.empty(4, np.uint64), np.empty(4)
        play = probing.Play(cells, np.uint64(seed), stream.thresholds(rules).later, *scratch, path)
        start, made = cells.copy(), 0

        def from_start(probe: Probe) -> bool:
            nonlocal made
            cells[:] = start
            made = probing.play_endgame(probe, self._fits, play)
            return made >= 0

        self._reading(from_start)
        return path[:made].tobytes()

    def _check(self) -> None:
        """Read the whole file, and mend any damage."""
        shelves = Shelves.of(self._probe.ranking)

        def is_whole(probe: Probe) -> bool:
            checked = 0
            with showing(None, len(shelves.sizes), "layers") as advance:
                for checked, _ in enumerate(whole_layers(probe.blocks, shelves), 1):
                    advance(checked, "checking the table")
            return checked == len(shelves.sizes)

        self._reading(is_whole)

    def _reading(self, read: Callable[[Probe], bool]) -> None:
        """`read` tells whether the blocks that it met were whole."""
        if not read(self._probe):
            self._probe = stored_table(self._endgame, damaged=True)
            if not read(self._probe):
                raise FormatError(f"{self._path} is damaged again: its disk may be failing")

    def __reduce__(self) -> tuple[Any, ...]:
        return _open_again, (self._formation, self._endgame)

    def __repr__(self) -> str:
        return f"<EndgameTable of {short_name(self._formation)} to {self.goal}>"


def _open_again(formation: Formation, endgame: Endgame) -> EndgameTable:
    return EndgameTable(formation, endgame, stored_table(endgame))
