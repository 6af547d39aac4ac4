"""Formations: which cells hold an endgame's locked tiles, and where its goal tile counts."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from bitboard2048._util.checks import as_instance, short_repr
from bitboard2048.core import list_engine
from bitboard2048.core.moves import Symmetry
from bitboard2048.errors import FormatError, InvalidTypeError

MAX_CHARACTERS = 10_000
MAX_PLACEMENTS = 32

# The names and cells are 2048EndgameTablebase's, except that it counts L3's goal tile anywhere.
NAMES = {
    "44": "xxxx/xxxx/oooo/----",
    "L1": "xxx-/xxx-/xxo-/----",
    "L3": "xxx-/xxxo/--o-/----",
    "442": "xxxx/xxo-/----/----",
    "4421": "xxx-/xxo-/----/----",
    "4431": "xxx-/xo--/----/----",
    "444": "xxxx/-oo-/----/----",
    "LL": "xxo-/xxo-/oo--/----",
    "442t": (
        "xxxx/xxoo/-oo-/---- + xxx-/xxox/-oo-/---- + xx-x/xxxo/-oo-/---- + xx--/xxxx/-oo-/---- + "
        "-xxx/xxoo/xoo-/---- + -xx-/xxox/xoo-/---- + xxx-/xxoo/-oox/---- + xx--/xxxo/-oox/---- + "
        "-xx-/xxoo/xoox/---- + -x--/xxxo/xoox/----"
    ),
    "t": "xxox/xxox/oo--/---- + xxo-/xxox/oo-x/---- + xxo-/xxo-/oo-x/---x",
    "L3t": "xxx-/xxx-/oooo/---- + -xx-/xxx-/xooo/---- + -xx-/-xx-/xooo/x---",
    "L3f": (
        "xxx-/xxx-/----/---- + -xx-/xxx-/x---/---- + -xx-/-xx-/x---/x--- + -xx-/xxx-/-x--/---- + "
        "-xx-/xxx-/--x-/---- + -xx-/-xx-/xx--/---- + -xx-/-xx-/-xx-/---- + xx--/xxx-/--x-/---- + "
        "xx--/xxx-/-x--/---- + --x-/xxx-/xx--/---- + -xx-/-xx-/-x--/x--- + ----/xxx-/xxx-/---- + "
        "--x-/xxx-/-xx-/---- + x-x-/xxx-/-x--/----"
    ),
    "4441": "xxxo/oo--/----/----",
    "4432": "xx--/xo--/----/----",
    "4442": "xxo-/oo--/----/----",
}
_OTHER_NAMES = {"4411": "L3", "2422": "t", "4422": "LL"}  # by the free cells in each row

# That program's other names, which are no formation here, and what to use in their place.
_ADVICE = {
    r"(free\d{1,2}|4432f|4442ff?)([-_]\w+)?": (
        "has large tiles that may go anywhere, which no table here allows. The agent deep values "
        "any such position, with no table: name it as the agent, and give no formation"
    ),
    r"[23]x[34]([-_]\w+)?": "is a grid and not a formation: give it as the size",
    rf"({'|'.join(NAMES)})[-_]\d+k?": "names a goal too: give the formation and the goal apart",
}

_TO_DASHES = str.maketrans(
    dict.fromkeys("._0\N{MIDDLE DOT}\N{EN DASH}\N{EM DASH}\N{MINUS SIGN}", "-")
)


class Placement(NamedTuple):
    """One way for the locked tiles to lie. Each mask has a bit a cell, the top left lowest."""

    locked: int
    goal_cells: int

    def turned(self, symmetry: Symmetry) -> Placement:
        """Return the placement in another orientation."""

        def turn(mask: int) -> int:
            return sum((mask >> old & 1) << new for new, old in enumerate(source_cells(symmetry)))

        return Placement(turn(self.locked), turn(self.goal_cells))

    def __str__(self) -> str:
        counts_anywhere = self.locked | self.goal_cells == 0xFFFF
        cells = ["-"] * 16
        for cell in range(16):
            if self.locked >> cell & 1:
                cells[cell] = "x"
            elif self.goal_cells >> cell & 1 and not counts_anywhere:
                cells[cell] = "o"
        return " / ".join(" ".join(cells[start : start + 4]) for start in range(0, 16, 4))


def source_cells(symmetry: Symmetry) -> tuple[int, ...]:
    """Return, for each cell of a turned board, the cell that it came from."""
    return list_engine.transform(tuple(range(16)), 4, symmetry)


def nibbles_of(mask: int) -> int:
    """Return a mask of cells as the lowest bit of each on a packed board."""
    return sum((mask >> cell & 1) << 4 * cell for cell in range(16))


@dataclass(frozen=True, repr=False)
class Formation:
    """A drawing of an endgame's locked tiles. Get one from `parse`; `str` gives the drawing.

    >>> print(Formation.parse("L3"))
    x x x - / x x x o / - - o - / - - - -
    """

    _placements: tuple[Placement, ...]

    def __post_init__(self) -> None:
        if not isinstance(self._placements, tuple):
            raise InvalidTypeError("make a Formation with Formation.parse")

    @staticmethod
    def parse(text: str) -> Formation:
        """Return the formation that has this name or drawing.

        A drawing has `x` for a locked cell, `o` where the goal tile counts, and `-` elsewhere. With
        no `o` it counts anywhere. Drawings joined by `+` let the locked tiles move among them.
        """
        if len(as_instance(text, "a formation", str)) > MAX_CHARACTERS:
            raise FormatError(f"the formation is over the limit of {MAX_CHARACTERS:,} characters")
        drawings = _drawings_for(text.strip().strip("\"'`"))
        placements = tuple(map(_read_drawing, drawings.split("+")))
        if len(placements) > MAX_PLACEMENTS:
            raise FormatError(f"a formation has at most {MAX_PLACEMENTS} drawings")
        masks = [drawing.locked for drawing in placements]
        if len({mask.bit_count() for mask in masks}) > 1:
            raise FormatError("each drawing of a formation needs the same number of locked tiles")
        if len(set(masks)) < len(masks):
            raise FormatError("two drawings of the formation lock the same cells")
        return Formation(placements)

    @property
    def free_cells(self) -> int:
        """How many cells are not locked."""
        return 16 - self._placements[0].locked.bit_count()

    @cached_property
    def _canonical(self) -> Formation:
        """The one orientation that is solved for all eight: locked towards the top left."""
        return Formation(min(map(self._turned, Symmetry)))

    def _turned(self, symmetry: Symmetry) -> tuple[Placement, ...]:
        return tuple(sorted(drawing.turned(symmetry) for drawing in self._placements))

    def __str__(self) -> str:
        return " + ".join(map(str, self._placements))

    def __repr__(self) -> str:
        return f"Formation.parse({short_name(self)!r})"


def _drawings_for(text: str) -> str:
    """Return the drawings of the formation that has this name, or else the text itself."""
    for pattern, advice in _ADVICE.items():
        if re.fullmatch(pattern, text, re.IGNORECASE):
            raise FormatError(f"{short_repr(text)} {advice}")
    named = {name.lower(): drawings for name, drawings in NAMES.items()}
    return named.get(_OTHER_NAMES.get(text, text).lower(), text)


def _read_drawing(text: str) -> Placement:
    rows = [re.sub(r"[\s,|]", "", row) for row in re.split(r"[/;\n]", text.lower())]
    rows = [row.translate(_TO_DASHES) for row in rows if row]
    cells = "".join(rows)
    if not re.fullmatch(r"[xo-]{16}", cells) or [len(row) for row in rows] not in ([16], [4] * 4):
        raise FormatError(
            f"{short_repr(text.strip())} is no formation: use {', '.join(NAMES)}, or draw four "
            'rows of four with x, o and -, as in "x x x - / x x x o / - - o - / - - - -"'
        )
    locked, goal_cells = (sum(1 << at for at in range(16) if cells[at] == mark) for mark in "xo")
    return placement(locked, goal_cells)


def placement(locked: int, goal_cells: int = 0) -> Placement:
    """Return the placement of two masks of cells. With no goal cells, all free ones count."""
    if locked == 0xFFFF:
        raise FormatError("every cell is locked, so there is nothing to play")
    return Placement(locked, goal_cells or 0xFFFF ^ locked)


def as_formation(value: Formation | str) -> Formation:
    """Return a formation as it is, or parsed from text."""
    return value if isinstance(value, Formation) else Formation.parse(value)


def short_name(formation: Formation) -> str:
    """Return a formation's name, if it has one in any orientation, or else its drawing."""
    return _names_by_formation().get(formation._canonical) or str(formation)


@cache
def _names_by_formation() -> dict[Formation, str]:
    return {Formation.parse(name)._canonical: name for name in NAMES}


def usual_goal(formation: Formation) -> int:
    """Return the tile that leads to 32768, if the locked tiles run down from 16384."""
    return 1 << min(max(formation.free_cells - 1, 2), 14)
