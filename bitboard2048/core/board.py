"""An immutable position. This is the only module that knows which engine runs.

A 4x4 board in base 2 is one 64-bit integer, moved by `bitboard`, until it has two 32768s. Any other
board is a tuple of exponents, moved by `list_engine`.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from bitboard2048 import bitboard
from bitboard2048._util.checks import as_float, as_instance, as_int, as_uint64, short_repr
from bitboard2048._util.lazy import top_level
from bitboard2048.core import list_engine, nibbles
from bitboard2048.core.list_engine import GRIDS, Cells
from bitboard2048.core.list_engine import Shape as Shape
from bitboard2048.core.moves import MOVES_BY_MASK, Move, Symmetry, as_move
from bitboard2048.core.nibbles import Bits
from bitboard2048.core.rules import PACKED_SHAPE
from bitboard2048.core.themes import tiles_html
from bitboard2048.core.tiles import (
    LOCKED_EXPONENT,
    as_base,
    as_exponent,
    exponent_of,
    exponents_from_rows,
    face_value,
)
from bitboard2048.errors import InvalidTypeError, InvalidValueError, OffBoardError
from bitboard2048.rng import BIG_SPAWN, pick, spawn_exponent, spawn_odds
from bitboard2048.tables import CAP

_TILE_BITS = tuple(tuple(exponent << 4 * cell for cell in range(16)) for exponent in range(16))
_USUAL_ODDS = spawn_odds(BIG_SPAWN)
_TOP_GAIN = 32768  # no smaller merge can make the second 32768, which ends the bitboard's reach
_new = object.__new__
_LISTED = -1  # in place of the bits of a board on the list engine


@top_level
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
        """Return the board with these face values, top row first, with 0 for an empty cell."""
        if getattr(rows, "dtype", None) == "uint8":
            raise InvalidTypeError(
                "a uint8 array holds exponents, as an environment's observation does, and "
                "from_rows takes face values: pass np.where(a, 2 ** a.astype(int), 0), or "
                "a.tolist() if they are face values after all"
            )
        base = as_base(base)
        return from_exponents(exponents_from_rows(rows, base), base)

    @staticmethod
    def from_bits(bits: int) -> Board:
        """Return the 4x4 board in base 2 that a packed integer holds."""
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
        """Return the board in text of any notation. `size` settles text with two readings.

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
        if not is_packable(self):
            raise InvalidValueError(
                f"this board does not pack: it is {self.rows}x{self.cols} in base {self.base} with "
                f"tiles up to {short_repr(self.max_tile)}, and 64 bits hold 4x4 in base 2 up to "
                "32768; use to_rows() or exponents"
            )
        return Bits(nibbles.pack(self._cells))

    @property
    def max_tile(self) -> int:
        """The largest face value; 0 on an empty board."""
        return face_value(max(self.exponents), self.base)

    def to_rows(self) -> list[list[int]]:
        """Return the face values, top row first, with 0 for an empty cell."""
        if self._bits >= 0:
            return nibbles.face_rows(self._bits)
        return GRIDS[self._shape].face_rows(self._cells)

    def __getitem__(self, cell: tuple[int, int]) -> int:
        """Return the face value at `[row, col]`, or 0. As in a list, -1 is the last."""
        if not isinstance(cell, tuple) or len(cell) != 2:
            raise InvalidTypeError(
                f"index a board as board[row, col], not board[{short_repr(cell)}]; "
                "board.to_rows() gives lists to slice or loop over"
            )
        at = self._index(cell[0], cell[1])
        if self._bits >= 0:
            return nibbles.FACES[self._bits >> 4 * at & 15]
        return face_value(self._cells[at], self._shape[2])

    def _index(self, row: int, col: int) -> int:
        """Return a cell's number in reading order."""
        rows, cols, _ = self._shape
        if type(row) is not int or type(col) is not int:
            row, col = as_int(row, "a row", -sys.maxsize), as_int(col, "a column", -sys.maxsize)
        if not (-rows <= row < rows and -cols <= col < cols):
            raise OffBoardError(
                f"a {rows}x{cols} board has no cell ({short_repr(row)}, {short_repr(col)}): "
                "rows and columns count from 0"
            )
        return row % rows * cols + col % cols

    def empty_cells(self) -> tuple[tuple[int, int], ...]:
        """Return the row and column of each empty cell, in reading order."""
        cols = self._shape[1]
        return tuple([divmod(cell, cols) for cell in self._empty_indexes()])

    def _empty_indexes(self) -> Sequence[int]:
        if self._bits >= 0:
            return bitboard.empty_cells(self._bits)
        return [cell for cell, exponent in enumerate(self._cells) if not exponent]

    def place(self, row: int, col: int, value: int) -> Board:
        """Return a new board with this face value in a cell, whatever was there. 0 empties it."""
        cell, exponent = self._index(row, col), as_exponent(value, self._shape[2], "the value")
        return from_cells(list_engine.place(self.exponents, cell, exponent), self._shape)

    def has_tile(self, value: int) -> bool:
        """Return whether a tile has exactly this face value."""
        exponent = exponent_of(as_int(value, "a tile"), self.base)
        return bool(exponent) and exponent in self.exponents

    def has_empty(self) -> bool:
        """Return whether a cell is empty."""
        return 0 in self._cells if self._bits < 0 else bitboard.empty_mask(self._bits) != 0

    def legal_moves(self) -> tuple[Move, ...]:
        """Return the moves that change the board, in `Move` order."""
        if self._bits >= 0:
            return MOVES_BY_MASK[bitboard.legal_mask_unchecked(self._bits)]
        return MOVES_BY_MASK[GRIDS[self._shape].legal_mask(self._cells)]

    def can_move(self) -> bool:
        """Return whether a cell is empty or two neighbours are equal."""
        return self.has_empty() or bool(self.legal_moves())

    def slide(self, move: int | str) -> tuple[Board, int]:
        """Return the board after a move, with no new tile, and the move's score.

        A blocked move gives this same board and 0.
        """
        if type(move) is not Move:
            move = as_move(move)
        bits = self._bits
        if bits < 0:
            cells, gain = GRIDS[self._shape].slide(self._cells, move)
            return self if cells == self._cells else _listed(cells, self._shape), gain
        after, gain = bitboard.slide_unchecked(bits, move)
        if after == bits:
            return self, 0
        return Board.from_bits(after) if gain >= _TOP_GAIN else _packed(after), gain

    def spawns(self, big_spawn: float = BIG_SPAWN) -> list[tuple[Board, float]]:
        """Return each board that a new tile can make, with its probability. A full one has none."""
        is_usual = big_spawn is BIG_SPAWN
        odds = _USUAL_ODDS if is_usual else spawn_odds(as_float(big_spawn, "big_spawn"))
        bits, shape, empty = self._bits, self._shape, self._empty_indexes()
        count = len(empty)
        if bits >= 0:
            return [
                (_packed(bits + _TILE_BITS[exponent][cell]), chance / count)
                for cell in empty
                for exponent, chance in odds
            ]
        cells, spawns = list(self._cells), []
        for cell in empty:
            for exponent, chance in odds:
                cells[cell] = exponent
                spawns.append((_listed(tuple(cells), shape), chance / count))
            cells[cell] = 0
        return spawns

    def transform(self, symmetry: Symmetry) -> Board:
        """Return the board turned or reflected. `symmetry.map_move` carries a move across."""
        symmetry = Symmetry(as_int(symmetry, "symmetry", 0, 7))
        rows, cols, base = self._shape
        cells = list_engine.transform(self.exponents, cols, symmetry)
        if self._bits >= 0:
            return _packed(nibbles.pack(cells))
        return _listed(cells, (cols, rows, base) if symmetry & Symmetry.TRANSPOSE else self._shape)

    def symmetries(self) -> tuple[Board, ...]:
        """Return the eight orientations in `Symmetry` order; for a rectangle, the first four."""
        count = 8 if self.rows == self.cols else 4
        return tuple(self.transform(Symmetry(number)) for number in range(count))

    def canonical_symmetry(self) -> Symmetry:
        """Return the symmetry that turns this board into `canonical()`."""
        # Last cell first is the order in which packed integers compare.
        keys = [turned.exponents[::-1] for turned in self.symmetries()]
        return Symmetry(keys.index(min(keys)))

    def canonical(self) -> Board:
        """Return the one orientation that stands for all of this board's symmetries."""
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
        return hash(self.bits if is_packable(self) else (self._shape, self._cells))

    def __str__(self) -> str:
        return "\n".join(
            " ".join(str(tile or "-") for tile in row) for row in rows_with_locks(self)
        )

    def __repr__(self) -> str:
        base = "" if self.base == 2 else f", base={self.base}"
        return f"Board.from_rows({self.to_rows()}{base})"

    def _repr_html_(self) -> str:
        return tiles_html(self.exponents, self.cols, self.base)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """Return the face values, for `numpy.asarray`."""
        if copy is False:
            raise InvalidValueError("a board holds no array, so its tiles must be copied")
        default = "int64" if self.max_tile < 2**63 else object
        return sys.modules["numpy"].array(self.to_rows(), dtype or default)  # NumPy is calling

    def __getstate__(self) -> tuple[int] | tuple[Cells, Shape]:
        return (self._cells, self._shape) if self._bits < 0 else (self._bits,)

    def __setstate__(self, state: tuple[int] | tuple[Cells, Shape]) -> None:
        if len(state) == 1:
            self._bits, self._shape = state[0], PACKED_SHAPE
        else:
            self._bits = _LISTED
            self._cells, self._shape = state


# Pickles up to 1.2 call these two by name.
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
    """Return a board from unchecked exponents: on the bitboard where exact, unless `listed`."""
    if not listed and shape == PACKED_SHAPE and max(cells) <= CAP and cells.count(CAP) < 2:
        return _packed(nibbles.pack(cells))
    return _listed(cells, shape)


def from_exponents(rows: list[list[int]], base: int) -> Board:
    """Return a board from rows of unchecked exponents."""
    return from_cells(tuple(chain(*rows)), (len(rows), len(rows[0]), base))


def read_board(
    text: str,
    base: int = 2,
    size: tuple[int, int] | None = None,
    exponents: bool = False,
    locks: bool = False,
    top_left_first: bool = False,
) -> tuple[Board, str]:
    """Return `Board.parse` of the text, and a note on how it was read if that could be in doubt.

    With `locks` the text may have `x` for a locked tile. Each becomes a different exponent from
    `LOCKED_EXPONENT` up, so that it merges with nothing.
    """
    from bitboard2048.core import position  # only those who parse pay for its imports

    if as_instance(top_left_first, "top_left_first", bool):
        text = position.in_reading_order(text)
    if locks and base == 2 and (locked := position.read_with_locks(text, size, exponents)):
        cells = tuple(
            LOCKED_EXPONENT + cell if exponent == position.LOCK_PLACEHOLDER else exponent
            for cell, exponent in enumerate(chain(*locked))
        )
        return _listed(cells, PACKED_SHAPE), ""
    rows, note = position.read_exponents(text, base, size, exponents)
    return from_exponents(rows, as_base(base)), note


def locked_cells(board: Board) -> int:
    """Return a mask with a bit for each cell that was read from an `x`, the top left lowest."""
    return sum(1 << cell for cell, tile in enumerate(board.exponents) if tile >= LOCKED_EXPONENT)


def rows_with_locks(board: Board) -> list[list[int | str]]:
    """Return `board.to_rows()`, with `"x"` for a locked tile."""
    cols, base = board.cols, board.base
    cells = ["x" if e >= LOCKED_EXPONENT else face_value(e, base) for e in board.exponents]
    return [list(cells[start : start + cols]) for start in range(0, len(cells), cols)]


def first_goal(rows: int, cols: int, base: int) -> int:
    """Return the smallest tile that takes skill on a grid: 2048 on 4x4, and 128 on 3x3."""
    return face_value(max(min(11, rows * cols - 2), 2), base)


def next_goal(board: Board) -> int:
    """Return the tile to play for: the next after the largest, and at least `first_goal`."""
    return max(board.max_tile * board.base, first_goal(*board._shape))


def is_packable(board: Board) -> bool:
    """Return whether the board fits in 64 bits, so that `board.bits` exists."""
    return board._bits >= 0 or (board._shape == PACKED_SHAPE and max(board._cells) <= CAP)


def legal_mask(board: Board) -> int:
    """Return a mask in which bit `d` is set if direction `d` is legal."""
    if board._bits < 0:
        return GRIDS[board._shape].legal_mask(board._cells)
    return bitboard.legal_mask_unchecked(board._bits)


def after_turn(
    board: Board, move: Move, drawn: int, threshold: int
) -> tuple[Board, int, int, int] | None:
    """Return the board after a move and its drawn tile, the gain, and the tile's cell and exponent.

    A blocked move gives None. On the bitboard, no `Board` is made for the afterstate.
    """
    bits = board._bits
    if bits >= 0:
        slid, gain = bitboard.slide_unchecked(bits, move)
        if gain < _TOP_GAIN and slid != bits:
            empty = bitboard.empty_cells(slid)
            cell, exponent = empty[pick(drawn, len(empty))], spawn_exponent(drawn, threshold)
            return _packed(slid + _TILE_BITS[exponent][cell]), gain, cell, exponent
    after, gain = board.slide(move)
    if after is board:
        return None
    after, cell, exponent = with_drawn_tile(after, drawn, threshold)
    return after, gain, cell, exponent


def with_drawn_tile(board: Board, drawn: int, threshold: int) -> tuple[Board, int, int]:
    """Return the board with the tile that a random draw selects, and its cell and exponent.

    The board must have an empty cell. `threshold` is from `rng.big_threshold`.
    """
    empty, exponent = board._empty_indexes(), spawn_exponent(drawn, threshold)
    cell = empty[pick(drawn, len(empty))]
    return with_tile(board, cell, exponent), cell, exponent


def with_tile(board: Board, cell: int, exponent: int) -> Board:
    """Return the board with a new tile, of exponent 1 or 2, in an empty cell."""
    if board._bits < 0:
        return _listed(list_engine.place(board._cells, cell, exponent), board._shape)
    return _packed(board._bits + _TILE_BITS[exponent][cell])


def one_line(board: Board) -> str:
    """Return the board as one line of text, with a slash between its rows."""
    return str(board).replace("\n", " / ")
