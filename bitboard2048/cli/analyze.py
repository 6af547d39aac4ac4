"""The command `analyze`: the value of each move in one position, or the best move in many."""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from bitboard2048._util.checks import as_int
from bitboard2048._util.machine import MAX_THREADS
from bitboard2048._util.waiting import only_quick
from bitboard2048.cli import inputs
from bitboard2048.cli import options as shared
from bitboard2048.cli.output import console, notice, print_json, progress, stdout_reserved
from bitboard2048.core.board import Board, one_line
from bitboard2048.core.moves import MOVE_NAMES, MOVES
from bitboard2048.core.rules import Rules
from bitboard2048.core.texts import board_lines
from bitboard2048.search.analysis import behind, caption, outlook
from bitboard2048.search.units import Unit

if TYPE_CHECKING:
    from rich.live import Live

    from bitboard2048.agents.advice import Advice
    from bitboard2048.agents.names import AgentSpec


@shared.with_groups
def analyze(
    position: Annotated[
        list[str],
        Argument(
            metavar="POSITION",
            help='Text such as "2 4 - - / - 8 - - / - - - - / - - - 2", a file, or - for stdin.',
        ),
    ],
    rule_options: shared.RuleOptions,
    notation: shared.Notation,
    agent: shared.Adviser = None,
    depth: shared.Depth = None,
    weights: shared.Weights = None,
    seed: Annotated[int, Option(metavar="S", help="For an agent that uses randomness.")] = 0,
    as_json: shared.Json = False,
    each: Annotated[bool, Option("--each", help="POSITION is a file of many positions.")] = False,
    formation: shared.FormationName = None,
    goal: shared.Goal = None,
    threads: Annotated[
        int | None,
        Option(metavar="N", help="The most cores for deep, or from depth 5.  [default: all]"),
    ] = None,
) -> None:
    """Show the value of each move in a position, and the best one. x is a locked tile."""
    cores = None if threads is None else as_int(threads, "threads", 1, MAX_THREADS)
    argument = " ".join(position)
    if each:
        boards, rule_options = inputs.read_positions(argument, rule_options, notation)
        note = ""
    else:
        board, rule_options, note = inputs.read_position(
            argument, rule_options, notation, locks=True
        )
        boards = [board]
    rules = _rules_by_size(boards, rule_options)
    # These load Numba, so a bad position is refused before them.
    from bitboard2048.agents.advice import Adviser
    from bitboard2048.search.threads import using_cores

    only_quick.set(True)
    drafts = _Drafts()
    adviser = Adviser(agent, depth, weights, goal, formation, None if each else drafts.show)
    answers = []
    try:
        with (
            stdout_reserved(),
            closing(drafts),
            using_cores(cores),
            progress(len(boards), "positions", shown=each) as advance,
        ):
            for board in boards:
                answers.append(adviser.advise(board, rules[board.rows, board.cols], seed))
                advance(len(answers), "")
    except KeyboardInterrupt:
        if not each and drafts.latest is None:
            raise
    partial = len(answers) < len(boards)
    if partial and drafts.latest:
        answers.append(drafts.latest)
        notice("Stopped early: this is the best answer so far.")
    if as_json:
        if note:
            notice(note)
        objects = [advice.to_dict(spec) for spec, advice in answers]
        print_json(({"positions": objects} if each else objects[0]) | {"partial": partial})
    elif each:
        _print_lines([advice for _, advice in answers])
    else:
        if note:
            print(note)
        print(_report(*answers[0]))
    if partial:
        raise KeyboardInterrupt


class _Drafts:
    """Keeps a slow agent's latest advice, and on a terminal shows it over a progress bar."""

    def __init__(self) -> None:
        self.latest: tuple[AgentSpec, Advice] | None = None
        self._live: Live | None = None

    def show(self, share: float, spec: "AgentSpec", advice: "Advice") -> None:
        from rich.console import Group
        from rich.live import Live
        from rich.progress_bar import ProgressBar

        self.latest = spec, advice
        if self._live is None:
            self._live = Live(console=console(stderr=True), transient=True)
            if self._live.console.is_terminal:
                self._live.start()
        bar = ProgressBar(total=1, completed=share, width=40)
        self._live.update(Group(_report(spec, advice), "Looking further. Ctrl-C stops here.", bar))

    def close(self) -> None:
        if self._live:
            self._live.stop()


def _rules_by_size(
    boards: list[Board], options: shared.RuleOptions
) -> dict[tuple[int, int], Rules]:
    """Return the rules that the options give to each size of board."""
    examples = {(board.rows, board.cols): board for board in boards}
    # No rules have a single cell. Such a board has no move, so any will do.
    return {
        size: Rules() if size == (1, 1) else options.rules(board)
        for size, board in examples.items()
    }


def _print_lines(answers: "list[Advice]") -> None:
    """Print each position's best move and its value, and then say what the values mean."""
    captions = set()
    for board, _, best, values, analysis in answers:
        unit = Unit.of(analysis.unit if analysis else None)
        move = "over" if best is None else MOVE_NAMES[best]
        value = unit.precise(values[best]) if best in values else ""
        print(f"{move:<5} {value:>14}  {one_line(board)}")
        if analysis and values:
            captions.add(unit.caption(analysis.depth == 0, analysis.other_odds))
    for text in sorted(captions - {""}):
        notice(text)


def _report(spec: "AgentSpec", advice: "Advice") -> str:
    """Return the board, a table of its moves, and the best of them."""
    board, analysis = advice.board, advice.analysis
    lines = [*board_lines(board), ""]
    if advice.best is None:
        return "\n".join([*lines, _why_no_move(board)])
    if headline := outlook(analysis):
        lines += [headline, ""]
    in_formation = spec.plays_locked_tiles and "formation" in spec.options
    lines += [*_move_table(advice, "not allowed" if in_formation else "legal"), ""]
    if analysis and analysis.plan:
        lines += ["The large tiles are likeliest to merge from:", *_plan_lines(analysis.plan), ""]
    if in_formation:
        lines.append(f"Formation {spec.options['formation']}; goal {spec.options['goal']}.")
    if analysis and caption(analysis):
        lines.append(caption(analysis))
    return "\n".join([*lines, f"Best move: {MOVE_NAMES[advice.best]}"])


def _plan_lines(plan: tuple[tuple[Board, float], ...]) -> list[str]:
    """Return the boards of a plan side by side, each under its share of the games."""
    columns = [[f"{share:.0%} of games", *board_lines(board)] for board, share in plan]
    width = max(len(line) for column in columns for line in column)
    rows = zip(*columns, strict=True)
    return ["    ".join(line.ljust(width) for line in row).rstrip() for row in rows]


def _why_no_move(board: Board) -> str:
    if board.legal_moves():
        return "The endgame is lost: every move would shift a locked tile."
    if board.can_move():
        return "The board is empty: no move is legal."
    return "Game over: no move is legal."


def _move_table(advice: "Advice", unvalued: str) -> list[str]:
    """Return a line for each move. `unvalued` stands for a legal move that has no value."""
    analysis = advice.analysis
    unit = Unit.of(analysis.unit if analysis else None)
    losses = behind(analysis) if analysis else {}
    lines = [_row("", unit.headings)] if unit.headings else []
    for move in MOVES:
        if move in advice.values and unit is Unit.CHANCE and analysis and analysis.depth:
            cells: tuple[str, ...] = (unit.brief(advice.values[move], None),)  # only an estimate
        elif move in advice.values:
            cells = unit.columns(advice.values[move], losses.get(move))
        else:
            cells = (unvalued if move in advice.board.legal_moves() else "blocked",)
        mark = "  <- best" if move == advice.best else ""
        lines.append(_row(MOVE_NAMES[move], cells) + mark)
    return lines


def _row(name: str, cells: tuple[str, ...]) -> str:
    first, *others = cells
    return " ".join([f"{name:<5} {first:>14}", *(f"{cell:>8}" for cell in others)]).rstrip()
