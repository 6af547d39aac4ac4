"""An immutable position. This is the only module that knows which engine runs."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

from bitboard2048 import bitboard
from bitboard2048._util.checks import as_float, as_instance, as_int, as_uint64, shown
from bitboard2048.core import list_engine, nibbles
from bitboard2048.core.list_engine import Cells
from bitboard2048.core.moves import MOVES_BY_MASK, Move, Symmetry, as_move
from bitboard2048.core.nibbles import Bits
from bitboard2048.core.rules import PACKED_SHAPE
from bitboard2048.core.themes import tiles_html
from bitboard2048.core.tiles import (
    LOCKED_EXPONENT,
    as_base,
    exponent_of,
    exponents_from_rows,
    face_value,
)
from bitboard2048.errors import InvalidTypeError, InvalidValueError
from bitboard2048.rng import BIG_SPAWN, spawn_exponent, spawn_odds
from bitboard2048.tables import CAP

Shape = tuple[int, int, int]  # rows, columns, base

_CELL_UNITS = tuple(16**cell for cell in range(16))
_new = object.__new__
_LISTED = -1  # in place of the bits of a board on the list engine


class Board:
    """A grid of tiles: immutable, hashable, and exact whatever its size, base or tiles.

    >>> after, gain = Board.from_rows([[2, 2], [0, 4]]).slide(Move.LEFT)
    >>> print(after)
    4 -
    4 -
    >>> gain
    4
    """

    __slots__ = ("_bits", "_cells", "_shape")

    _bits: int
    _cells: Cells  # set on the list engine alone
    _shape: Shape

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise InvalidTypeError("make a Board with Board.from_rows, Board.parse or Board.from_bits")

    @staticmethod
    def from_rows(rows: Iterable[Iterable[int]], base: int = 2) -> Board:
        """A board from face values, top row first, with 0 for an empty cell."""
        base = as_base(base)
        return _from_exponents(exponents_from_rows(rows, base), base)

    @staticmethod
    def from_bits(bits: int) -> Board:
        """A 4x4 board in base 2 from its packed integer."""
        return from_cells(tuple(nibbles.unpack(as_uint64(bits, "bits"))), PACKED_SHAPE)

    @staticmethod
    def parse(
        text: str,
        base: int = 2,
        size: tuple[int, int] | None = None,
        *,
        exponents: bool = False,
        top_left_first: bool = False,
    ) -> Board:
        """A board from a position in any notation. `size` settles text with two readings.

        With `exponents`, the cells hold those in place of face values: 3 for an 8. With
        `top_left_first`, a `0x` code is in reading order, as 2048EndgameTablebase writes it.
        """
        return read_board(text, base, size, exponents, top_left_first=top_left_first)[0]

    @property
    def rows(self) -> int:
        """The number of rows."""
        return self._shape[0]

    @property
    def cols(self) -> int:
        """The number of columns."""
        return self._shape[1]

    @property
    def base(self) -> int:
        """Every tile is a power of this."""
        return self._shape[2]

    @property
    def exponents(self) -> tuple[int, ...]:
        """The exponent in each cell, in reading order, 0 for empty."""
        return self._cells if self._bits < 0 else tuple(nibbles.unpack(self._bits))

    @property
    def bits(self) -> int:
        """The packed integer. Only 4x4 boards in base 2 with no tile over 32768 have one."""
        if self._bits >= 0:
            return Bits(self._bits)
        if not packs(self):
            raise InvalidValueError(
                f"this board does not pack: it is {self.rows}x{self.cols} in base {self.base} with "
                f"tiles up to {shown(self.max_tile)}, and 64 bits hold 4x4 in base 2 up to 32768; "
                "use to_rows() or exponents"
            )
        return Bits(nibbles.pack(self._cells))

    @property
    def max_tile(self) -> int:
        """The largest face value; 0 on an empty board."""
        return face_value(max(self.exponents), self.base)

    def to_rows(self) -> list[list[int]]:
        """Face values, top row first, with 0 for an empty cell."""
        _, cols, base = self._shape
        values = [face_value(exponent, base) for exponent in self.exponents]
        return [values[start : start + cols] for start in range(0, len(values), cols)]

    def has_tile(self, value: int) -> bool:
        """Whether a tile has exactly this face value."""
        exponent = exponent_of(as_int(value, "a tile"), self.base)
        return bool(exponent) and exponent in self.exponents

    def has_empty(self) -> bool:
        """Whether a cell is empty."""
        return 0 in self._cells if self._bits < 0 else bitboard.empty_mask(self._bits) != 0

    def legal_moves(self) -> tuple[Move, ...]:
        """The moves that change the board, in `Move` order."""
        return MOVES_BY_MASK[legal_mask(self)]

    def can_move(self) -> bool:
        """Whether a cell is empty or two neighbours are equal."""
        return self.has_empty() or bool(self.legal_moves())

    def slide(self, move: int) -> tuple[Board, int]:
        """The board after a move, with no new tile, and the move's score.

        A blocked move gives this same board and 0.
        """
        if type(move) is not Move:
            move = as_move(move)
        bits = self._bits
        if bits < 0:
            cells, merged = list_engine.slide(self._cells, self._shape[1], move)
            if cells == self._cells:
                return self, 0
            base = self._shape[2]
            return _listed(cells, self._shape), sum([base ** cells[cell] for cell in merged])
        direction = +move  # a plain int compares faster than an enum
        after = bitboard.move(bits, direction)
        if after == bits:
            return self, 0
        gain = bitboard.gain_unchecked(bits, direction)
        # Only a merge this large can make the second 32768, which ends the bitboard's reach.
        return Board.from_bits(after) if gain >= 32768 else _packed(after), gain

    def spawns(self, big_spawn: float = BIG_SPAWN) -> list[tuple[Board, float]]:
        """Every board that a new tile can make, with its probability. None on a full board."""
        odds = spawn_odds(as_float(big_spawn, "big_spawn"))
        empty = [cell for cell, exponent in enumerate(self.exponents) if not exponent]
        return [
            (with_tile(self, cell, exponent), chance / len(empty))
            for cell in empty
            for exponent, chance in odds
        ]

    def transform(self, symmetry: Symmetry) -> Board:
        """The board turned or reflected. `symmetry.map_move` carries a move across."""
        symmetry = Symmetry(as_int(symmetry, "symmetry", 0, 7))
        rows, cols, base = self._shape
        cells = list_engine.transform(self.exponents, cols, symmetry)
        if self._bits >= 0:
            return _packed(nibbles.pack(cells))
        return _listed(cells, (cols, rows, base) if symmetry & Symmetry.TRANSPOSE else self._shape)

    def symmetries(self) -> tuple[Board, ...]:
        """The orientations with the same shape, in `Symmetry` order: eight if square, else four."""
        count = 8 if self.rows == self.cols else 4
        return tuple(self.transform(Symmetry(number)) for number in range(count))

    def canonical_symmetry(self) -> Symmetry:
        """The symmetry that turns this board into `canonical()`."""
        # Last cell first is the order in which packed integers compare.
        keys = [turned.exponents[::-1] for turned in self.symmetries()]
        return Symmetry(keys.index(min(keys)))

    def canonical(self) -> Board:
        """The one orientation that stands for all of this board's symmetries."""
        if self._bits >= 0:
            return _packed(bitboard.canonical(self._bits))
        return self.transform(self.canonical_symmetry())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Board):
            return NotImplemented
        if self._bits >= 0 and other._bits >= 0:
            return self._bits == other._bits
        return self._shape == other._shape and self.exponents == other.exponents

    def __hash__(self) -> int:
        if self._bits >= 0:
            return hash(self._bits)
        return hash(self.bits if packs(self) else (self._shape, self._cells))

    def __str__(self) -> str:
        return "\n".join(" ".join(str(tile or "-") for tile in row) for row in written_rows(self))

    def __repr__(self) -> str:
        base = "" if self.base == 2 else f", base={self.base}"
        return f"Board.from_rows({self.to_rows()}{base})"

    def _repr_html_(self) -> str:
        return tiles_html(self.exponents, self.cols, self.base)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """The face values, for `numpy.asarray`."""
        if copy is False:
            raise InvalidValueError("a board holds no array, so its tiles must be copied")
        fitting = "int64" if self.max_tile < 2**63 else object
        return sys.modules["numpy"].array(self.to_rows(), dtype or fitting)  # it is the caller

    def __reduce__(self) -> tuple[Any, ...]:
        if self._bits < 0:
            return _listed, (self._cells, self._shape)
        return _packed, (self._bits,)


def _packed(bits: int) -> Board:
    board = _new(Board)
    board._bits = bits
    board._shape = PACKED_SHAPE
    return board


def _listed(cells: Cells, shape: Shape) -> Board:
    board = _new(Board)
    board._bits = _LISTED
    board._cells = cells
    board._shape = shape
    return board


def from_cells(cells: Cells, shape: Shape, listed: bool = False) -> Board:
    """A board from trusted exponents: on the bitboard if that is exact, unless `listed`."""
    if not listed and shape == PACKED_SHAPE and max(cells) <= CAP and cells.count(CAP) < 2:
        return _packed(nibbles.pack(cells))
    return _listed(cells, shape)


def _from_exponents(rows: list[list[int]], base: int) -> Board:
    cells = tuple(exponent for row in rows for exponent in row)
    return from_cells(cells, (len(rows), len(rows[0]), base))


def read_board(
    text: str,
    base: int = 2,
    size: tuple[int, int] | None = None,
    exponents: bool = False,
    locks: bool = False,
    top_left_first: bool = False,
) -> tuple[Board, str]:
    """`Board.parse`, and a note on how the text was read if that could be in doubt.

    With `locks` it may have `x`. Each becomes a different tile from `LOCKED_EXPONENT` up.
    """
    from bitboard2048.core import position  # only those who parse pay for its imports

    if as_instance(top_left_first, "top_left_first", bool):
        text = position.in_reading_order(text)
    if locks and base == 2 and (locked := position.read_locked(text, size, exponents)):
        tiles = enumerate(tile for row in locked for tile in row)
        cells = (LOCKED_EXPONENT + at if t == position.locks.STAND_IN else t for at, t in tiles)
        return _listed(tuple(cells), PACKED_SHAPE), ""
    rows, note = position.read_exponents(text, base, size, exponents)
    return _from_exponents(rows, as_base(base)), note


def locked_cells(board: Board) -> int:
    """A bit for each cell that was read from an `x`."""
    return sum(1 << at for at, tile in enumerate(board.exponents) if tile >= LOCKED_EXPONENT)


def written_rows(board: Board) -> list[list[int | str]]:
    """`to_rows`, with `"x"` for a locked tile."""
    cols, base = board.cols, board.base
    cells = ["x" if e >= LOCKED_EXPONENT else face_value(e, base) for e in board.exponents]
    return [list(cells[start : start + cols]) for start in range(0, len(cells), cols)]


def first_goal(rows: int, cols: int, base: int) -> int:
    """The least tile that takes skill on a grid."""
    return face_value(max(min(11, rows * cols - 2), 2), base)


def next_goal(board: Board) -> int:
    """The tile that is being played for: the next after the largest, or else the first goal."""
    return max(board.max_tile * board.base, first_goal(*board._shape))


def packs(board: Board) -> bool:
    """Whether `board.bits` exists."""
    return board._bits >= 0 or (board._shape == PACKED_SHAPE and max(board._cells) <= CAP)


def legal_mask(board: Board) -> int:
    """Bit `d` is set if direction `d` is legal."""
    if board._bits < 0:
        return list_engine.legal_mask(board._cells, board._shape[1])
    return bitboard.legal_mask_unchecked(board._bits)


def with_drawn_tile(board: Board, drawn: int, threshold: int) -> tuple[Board, int, int]:
    """The board with the tile that a draw selects, and its cell and exponent. It must have room."""
    bits, exponent = board._bits, spawn_exponent(drawn, threshold)
    if bits < 0:
        cell = list_engine.drawn_cell(board._cells, drawn)
        return with_tile(board, cell, exponent), cell, exponent
    cell = bitboard.drawn_cell(bits, drawn)
    return _packed(bits + exponent * _CELL_UNITS[cell]), cell, exponent


def with_tile(board: Board, cell: int, exponent: int) -> Board:
    """The board with a new tile, of exponent 1 or 2, in an empty cell."""
    if board._bits < 0:
        return _listed(list_engine.place(board._cells, cell, exponent), board._shape)
    return _packed(board._bits + exponent * _CELL_UNITS[cell])


def one_line(board: Board) -> str:
    """The board as text that fits in a message."""
    return str(board).replace("\n", " / ")
