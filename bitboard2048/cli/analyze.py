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
from bitboard2048.core.texts import board_lines, chance_text, tile_text
from bitboard2048.search.analysis import behind, caption
from bitboard2048.search.units import Unit

if TYPE_CHECKING:
    from rich.live import Live

    from bitboard2048.agents.advice import Advice
    from bitboard2048.agents.names import AgentSpec
    from bitboard2048.agents.verdicts import Verdict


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
    from bitboard2048.agents import verdicts

    captions = set()
    for advice in answers:
        move, verdict, analysis = advice.advised, advice.verdict, advice.analysis
        unit, figure = Unit.of(analysis.unit if analysis else None), ""
        if verdict and verdict.goal and verdicts.tells_chances(verdict):
            chance = chance_text(verdict.chance(verdict.advised) or 0)
            figure = f"{tile_text(verdict.goal)}: {chance}"
            captions.add(verdicts.CHANCE_CAPTION)
        elif move in advice.values:
            figure = unit.precise(advice.values[move])
            if analysis:
                captions.add(unit.caption(analysis.depth == 0, analysis.other_odds))
        name = "over" if move is None else MOVE_NAMES[move]
        print(f"{name:<5} {figure:>14}  {one_line(advice.board)}")
    for text in sorted(captions - {""}):
        notice(text)


def _report(spec: "AgentSpec", advice: "Advice") -> str:
    """Return the board, a table of its moves, and the best of them."""
    from bitboard2048.agents import verdicts

    board, verdict, analysis = advice.board, advice.verdict, advice.analysis
    lines = [*board_lines(board), ""]
    if advice.advised is None:
        return "\n".join([*lines, _why_no_move(board)])
    if verdict and analysis and (headline := verdicts.describe_outlook(verdict, analysis)):
        lines += [headline, ""]
    if verdict and verdicts.tells_chances(verdict):
        lines += [*_chance_table(verdict), ""]
        lines.append(f"The moves are in order, from the best. {verdicts.CHANCE_CAPTION}")
    else:
        lines += _value_lines(spec, advice)
    if tie := verdicts.describe_tie(verdict):
        lines.append(tie)
    return "\n".join([*lines, f"Best move: {MOVE_NAMES[advice.advised]}"])


def _chance_table(verdict: "Verdict") -> list[str]:
    """Return a line for each move, from the best to the worst, with its chance and its cost."""
    from bitboard2048.agents.verdicts import move_figures

    lines = [_row("", ("chance", "costs"))]
    for move in verdict.ranked():
        chance, cost = move_figures(verdict, move)
        lines.append(
            _row(MOVE_NAMES[move], (chance, "<- best" if move == verdict.advised else cost))
        )
    blocked = [move for move in MOVES if move not in verdict.values]
    return lines + [_row(MOVE_NAMES[move], ("blocked",)) for move in blocked]


def _value_lines(spec: "AgentSpec", advice: "Advice") -> list[str]:
    """Return the moves' values in the agent's own unit, with what it says about them."""
    analysis = advice.analysis
    in_formation = spec.plays_locked_tiles and "formation" in spec.options
    lines = [*_move_table(advice, "not allowed" if in_formation else "legal"), ""]
    if analysis and analysis.plan:
        lines += ["The large tiles are likeliest to merge from:", *_plan_lines(analysis.plan), ""]
    if in_formation:
        lines.append(f"Formation {spec.options['formation']}; goal {spec.options['goal']}.")
    if analysis and caption(analysis):
        lines.append(caption(analysis))
    return lines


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
        mark = "  <- best" if move == advice.advised else ""
        lines.append(_row(MOVE_NAMES[move], cells) + mark)
    return lines


def _row(name: str, cells: tuple[str, ...]) -> str:
    first, *others = cells
    return " ".join([f"{name:<5} {first:>14}", *(f"{cell:>8}" for cell in others)]).rstrip()
