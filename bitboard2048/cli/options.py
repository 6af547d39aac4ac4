"""Options that several commands share, and how they become library objects."""

import os
import re
import sys
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from bitboard2048.board import Board
from bitboard2048.errors import FormatError, InvalidValueError
from bitboard2048.files import read_limited
from bitboard2048.rules import Rules, parse_size

AGENTS = "random, greedy, montecarlo, expectimax, ntuple, module:callable or file.py:callable"

Size = Annotated[
    str | None, Option(metavar="N|RxC", help="The grid: 4, or rows by columns as in 3x5.")
]
Base = Annotated[int | None, Option(metavar="B", help="Tiles are powers of this.  [default: 2]")]
Target = Annotated[
    int | None, Option(metavar="T", help="The winning tile.  [default: base**11, if it fits]")
]
Start = Annotated[
    str | None,
    Option(metavar="small|random", help="The two first tiles: both small, or drawn like the rest."),
]
BigSpawn = Annotated[
    float | None, Option(metavar="P", help="The chance that a new tile is a 4.  [default: 0.1]")
]
Seed = Annotated[int | None, Option(metavar="S", help="Makes the run repeatable.")]
Depth = Annotated[
    int | None, Option(metavar="D", help="How many of its own moves the agent looks ahead.")
]
Weights = Annotated[
    Path | None, Option(metavar="FILE", help="An n-tuple network, as written by train.")
]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw a chart: .png, .svg or .pdf.")]
Theme = Annotated[
    Literal["dark", "light", "colour-blind"] | None, Option(help="The full-screen colours.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]

AgentName = Annotated[
    str, Argument(metavar="AGENT", help=f"{AGENTS}; with options, as in expectimax,depth=3.")
]
Games = Annotated[int, Option(metavar="N", help="How many games to play.")]
Workers = Annotated[int, Option(metavar="W", help="Play in this many processes.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Play on this Dask cluster.")]
MaxMoves = Annotated[
    int | None, Option(metavar="M", help="Stop each game here; large grids may never end.")
]
RecordBest = Annotated[Path | None, Option(metavar="FILE", help="Write the best game's record.")]
RecordWorst = Annotated[Path | None, Option(metavar="FILE", help="Write the worst game's record.")]


@dataclass(frozen=True)
class RuleOptions:
    """The rule options as given, with None for each that was not."""

    size: str | None = None
    base: int | None = None
    target: int | None = None
    start: str | None = None
    big_spawn: float | None = None

    @property
    def given(self) -> bool:
        return any(getattr(self, field.name) is not None for field in fields(self))

    @property
    def shape(self) -> tuple[int, int] | None:
        return None if self.size is None else parse_size(self.size)

    def rules(self, board: Board | None = None, start: str = "small") -> Rules:
        """The rules asked for. A `board` supplies the size, and `start` the command's default."""
        rows, cols = self.shape or ((board.rows, board.cols) if board else (4, 4))
        base = 2 if self.base is None else self.base
        big_spawn = 0.1 if self.big_spawn is None else self.big_spawn
        start = start if self.start is None else self.start
        return Rules(rows, cols, base, self.target, big_spawn, start)

    def board(self, text: str) -> tuple[Board, str]:
        """The board in a position's text, and any note on how it was read."""
        from bitboard2048.position import read_position

        base = 2 if self.base is None else self.base
        rows, note = read_position(text, base, self.shape)
        return Board.from_rows(rows, base), note


def position_text(argument: str) -> str:
    """The text of a POSITION: the argument itself, a file's, or for `-` standard input's."""
    from bitboard2048.position import MAX_BYTES, decode

    if argument == "-":
        content = sys.stdin.buffer.read(MAX_BYTES + 1) if sys.stdin else b""
        if len(content) > MAX_BYTES:
            raise FormatError("the position is over the limit of 1 MB")
        return decode(content)
    # Path.exists would raise on long text. A row of empty cells such as "./." is no folder.
    if argument.strip("./") and os.path.exists(argument):  # noqa: PTH110
        return decode(read_limited(argument, MAX_BYTES))
    suffix = Path(argument).suffix[1:]
    if (suffix.isalpha() and len(suffix) < 6) or re.fullmatch(r"[a-z]*[g-z][a-z/]*", argument):
        raise InvalidValueError(f"there is no file {argument}")
    return argument
