"""Options that several commands share, and how they become library objects."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, is_dataclass, replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from bitboard2048.agents.registry import BUILT_IN
from bitboard2048.core.board import Board
from bitboard2048.core.rules import Rules, default_target, parse_size
from bitboard2048.rng import BIG_SPAWN

AGENTS = (
    f"{', '.join(BUILT_IN)}, module:callable, file.py:callable, rows:file.py:callable or "
    "exec:COMMAND"
)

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
    float | None,
    Option(metavar="P", help=f"The chance that a new tile is a 4.  [default: {BIG_SPAWN}]"),
]
Seed = Annotated[int | None, Option(metavar="S", help="Makes the run repeatable.")]
Depth = Annotated[
    int | None, Option(metavar="D", help="How many of its own moves the agent looks ahead.")
]
Weights = Annotated[Path | None, Option(metavar="FILE", help="A network, as written by train.")]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw a chart: .png, .svg or .pdf.")]
Theme = Annotated[
    Literal["dark", "light", "colour-blind"] | None, Option(help="The full-screen colours.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]

Overwrite = Annotated[
    bool, Option("--overwrite", help="Let an output replace a file of another kind.")
]
FormationName = Annotated[
    str | None,
    Option(
        metavar="NAME|DRAWING",
        help='A 4x4 endgame: L3, 442, or as in "x x x - / x x x o / - - o - / - - - -".',
    ),
]
Goal = Annotated[str | None, Option(metavar="TILE", help="The tile to make.")]
Spawner = Annotated[
    str | None,
    Option(metavar="NAME", help="Who chooses the new tiles: worst, or file.py:callable."),
]
Timeout = Annotated[
    float | None,
    Option(metavar="S", help="Seconds for each answer.  [default: no limit; 20 for exec:]"),
]
InFlight = Annotated[
    int,
    Option(metavar="N", help="Let this many calls of an agent that waits be under way at once."),
]
OnError = Annotated[
    Literal["stop", "lose", "skip"] | None,
    Option(help="After a call that raises or is late: end the run, lose, or ask again."),
]
Plain = Annotated[bool, Option("--plain", help="Work by lines, even in a terminal.")]
NoHistory = Annotated[bool, Option("--no-history", help="Keep nothing among your games.")]
Adviser = Annotated[str | None, Option(metavar="NAME", help=f"One of {AGENTS}.  [default: expert]")]
JudgeName = Annotated[
    str | None,
    Option(metavar="NAME", help="Who grades the moves.  [default: expert; exact on small grids]"),
]
GameName = Annotated[
    str,
    Argument(metavar="GAME", help="A record, a save, a replay, a log of boards, or a history id."),
]

AgentName = Annotated[
    str, Argument(metavar="AGENT", help=f"{AGENTS}; with options, as in expectimax,depth=3.")
]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of options as one parameter. Typer sees each of its fields."""
    parameters: list[inspect.Parameter] = []
    groups: dict[str, Any] = {}
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += inspect.signature(groups[name]).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def run(**options: Any) -> None:
        for name, group in groups.items():
            options[name] = group(
                **{field.name: options.pop(field.name) for field in fields(group)}
            )
        command(**options)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def as_options(rules: Rules) -> str:
    """Return the options that give `rules`, to print beside a seed."""
    options = [f"--size {rules.rows}x{rules.cols}", f"--start {rules.start}"]
    usual = {"base": 2, "target": default_target(rules), "big_spawn": BIG_SPAWN}
    changed = [name for name, value in usual.items() if getattr(rules, name) != value]
    return " ".join(options + [spell_flag(name, getattr(rules, name)) for name in changed])


def spell_flag(name: str, value: object = "") -> str:
    """Return a library argument as the command line spells it: `--big-spawn 0.2`."""
    return f"--{name.replace('_', '-')} {value}".strip()


@dataclass(frozen=True)
class Notation:
    """The options that say how to read a position, where its text cannot tell."""

    exponents: Annotated[
        bool, Option("--exponents", help="The position's cells are exponents: 3 for an 8.")
    ] = False
    top_left_first: Annotated[
        bool,
        Option("--top-left-first", help="Read a 0x code as 2048EndgameTablebase writes it."),
    ] = False


@dataclass(frozen=True)
class RuleOptions:
    """The rule options as given, with None for each that was not."""

    size: Size = None
    base: Base = None
    target: Target = None
    start: Start = None
    big_spawn: BigSpawn = None

    @property
    def given(self) -> bool:
        """Whether the user gave any of these options."""
        return any(getattr(self, field.name) is not None for field in fields(self))

    @property
    def shape(self) -> tuple[int, int] | None:
        """The rows and columns of --size, if it was given."""
        return None if self.size is None else parse_size(self.size)

    def rules(self, board: Board | None = None, start: str = "small") -> Rules:
        """Return the rules asked for. `board` gives the default size, and `start` is a default."""
        rows, cols = self.shape or ((board.rows, board.cols) if board else (4, 4))
        big_spawn = BIG_SPAWN if self.big_spawn is None else self.big_spawn
        start = start if self.start is None else self.start
        return Rules(rows, cols, self.chosen_base, self.target, big_spawn, start)

    def filled_from(self, rules: Rules) -> "RuleOptions":
        """Return these options, with any gap but the target filled from `rules`."""
        size = f"{rules.rows}x{rules.cols}"
        defaults = RuleOptions(size, rules.base, None, rules.start, rules.big_spawn)
        chosen = {name: value for name, value in asdict(self).items() if value is not None}
        return replace(defaults, **chosen)

    @property
    def chosen_base(self) -> int:
        """The --base, or 2."""
        return 2 if self.base is None else self.base
