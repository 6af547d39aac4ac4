"""`analyze`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from bitboard2048._util.checks import as_int
from bitboard2048._util.machine import MAX_THREADS
from bitboard2048._util.waiting import only_quick
from bitboard2048.cli import inputs
from bitboard2048.cli import options as shared
from bitboard2048.cli.output import has_terminal, notice, print_json, progress, stdout_reserved
from bitboard2048.core.board import locked_cells, one_line
from bitboard2048.core.moves import MOVE_NAMES, MOVES
from bitboard2048.core.position.codes import PACKED_NOTE
from bitboard2048.core.rules import Rules
from bitboard2048.core.texts import board_lines
from bitboard2048.errors import InvalidValueError
from bitboard2048.search.analysis import Analysis, behind, outlook
from bitboard2048.search.units import Unit

if TYPE_CHECKING:
    from bitboard2048.agents.advice import Verdict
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
    each: Annotated[
        bool, Option("--each", help="POSITION is a file with one position on each line.")
    ] = False,
    formation: shared.FormationName = None,
    goal: shared.Goal = None,
    threads: Annotated[
        int | None,
        Option(metavar="N", help="The most cores for a search of depth 5 or more.  [default: all]"),
    ] = None,
) -> None:
    """Show the value of each move in a position, and the best one. x is a locked tile."""
    cores = None if threads is None else as_int(threads, "threads", 1, MAX_THREADS)
    if each:
        boards, note = inputs.boards_in(" ".join(position), rule_options, notation), ""
    else:
        text = inputs.position_text(" ".join(position))
        board, note = rule_options.board(text, notation, locks=True)
        boards = [board]
    # A lone cell has no move, and no rules either.
    rules = {
        (board.rows, board.cols): rule_options.rules(board)
        if board.rows * board.cols > 1
        else Rules()
        for board in {(board.rows, board.cols): board for board in boards}.values()
    }
    from bitboard2048.agents.advice import in_endgame, judge
    from bitboard2048.agents.names import advising_agent
    from bitboard2048.search.threads import using_cores
    from bitboard2048.solver.goals import as_goal

    only_quick.set(True)
    verdicts, specs, players = [], [], {}
    with stdout_reserved(), using_cores(cores):
        name = "exact" if agent is None and (formation or any(map(locked_cells, boards))) else agent
        tile = None if goal is None else as_goal(goal)
        common = advising_agent(name, depth, weights, goal=tile, formation=formation)
        try:
            with progress(len(boards), "positions", shown=each) as advance:
                for board in boards:
                    specs.append(spec := in_endgame(common, board))
                    if (key := str(spec)) not in players:
                        players[key] = spec.build()
                    verdicts.append(judge(players[key], board, rules[board.rows, board.cols], seed))
                    advance(len(verdicts), "")
        except KeyboardInterrupt:
            if not each:
                raise
    if isinstance(tile, int) and any(
        _lacks_chance(*each) for each in zip(verdicts, specs, strict=False)
    ):
        raise InvalidValueError(
            "expert knows the chance of a tile only in the usual 4x4 game, with its own weights: "
            "on a small grid, give --goal with --agent exact"
        )
    if note:
        (notice if as_json else print)(f"The position was {note}.")
    if PACKED_NOTE in note and has_terminal():
        notice("For a code from 2048EndgameTablebase, give --top-left-first.")
    partial = len(verdicts) < len(boards)
    if as_json:
        plain = [found.to_dict(str(spec)) for found, spec in zip(verdicts, specs, strict=False)]
        print_json({"positions": plain, "partial": partial} if each else plain[0])
    elif not each:
        print(_report(verdicts[0], specs[0]))
    elif verdicts:
        print("\n".join(map(_line, verdicts)))
    if partial:
        raise KeyboardInterrupt


def _lacks_chance(verdict: "Verdict", spec: "AgentSpec") -> bool:
    return spec.target == "expert" and getattr(verdict.analysis, "chance", None) is None


def _line(verdict: "Verdict") -> str:
    board, best, values, found = verdict
    if best is None:
        return f"over  {'':>14}  {one_line(board)}"
    text = _unit(found).precise(values[best]) if best in values else ""
    return f"{MOVE_NAMES[best]:<5} {text:>14}  {one_line(board)}"


def _report(verdict: "Verdict", spec: "AgentSpec") -> str:
    board, best, values, found = verdict
    lines, in_formation = (
        [*board_lines(board), ""],
        spec.target == "exact" and "formation" in spec.options,
    )
    if best is None and board.legal_moves():
        return "\n".join([*lines, "The endgame is lost: every move would shift a locked tile."])
    if best is None:
        ruling = "The board is empty" if board.can_move() else "Game over"
        return "\n".join([*lines, f"{ruling}: no move is legal."])
    unit, losses = _unit(found), behind(found) if found else {}
    if headline := outlook(found):
        lines += [headline, ""]
    if unit.headings:
        lines.append(_row("", unit.headings))
    for move in MOVES:
        unvalued = "not allowed" if in_formation else "legal"
        ruling = unvalued if move in board.legal_moves() else "blocked"
        cells = unit.columns(values[move], losses.get(move)) if move in values else (ruling,)
        lines.append(_row(MOVE_NAMES[move], cells) + "  <- best" * (move == best))
    endgame = "Formation {formation}; goal {goal}.".format(**spec.options) if in_formation else ""
    closing = endgame, unit.meaning(found.depth) if found else "", f"Best move: {MOVE_NAMES[best]}"
    return "\n".join([*lines, "", *filter(None, closing)])


def _unit(found: Analysis | None) -> Unit:
    return Unit.of(found.unit if found else None)


def _row(name: str, cells: tuple[str, ...]) -> str:
    return " ".join([f"{name:<5} {cells[0]:>14}", *(f"{cell:>8}" for cell in cells[1:])]).rstrip()
