"""`analyze`."""

from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer
from typer import Argument, Option

from bitboard2048._util.files import decode
from bitboard2048.cli import inputs
from bitboard2048.cli import options as shared
from bitboard2048.cli.output import notice, print_json, progress, stdout_reserved
from bitboard2048.core.board import Board, one_line
from bitboard2048.core.moves import MOVE_NAMES, MOVES, Move
from bitboard2048.core.rules import Rules
from bitboard2048.errors import AgentError, FormatError
from bitboard2048.search.analysis import Analysis
from bitboard2048.session.risks import MEANING, describe_unit, risks
from bitboard2048.session.texts import board_lines

if TYPE_CHECKING:
    from bitboard2048.agents import Agent


class _Verdict(NamedTuple):
    board: Board
    best: Move | None
    values: dict[Move, float]
    found: Analysis | None = None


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
    agent: shared.Adviser = None,
    depth: shared.Depth = None,
    weights: shared.Weights = None,
    seed: Annotated[int, Option(metavar="S", help="For an agent that uses randomness.")] = 0,
    as_json: shared.Json = False,
    each: Annotated[
        bool, Option("--each", help="POSITION is a file with one position on each line.")
    ] = False,
    exponents: shared.Exponents = False,
) -> None:
    """Show the value of each move in a position, and the best one."""
    if each:
        boards, note = _boards_in(" ".join(position), rule_options, exponents), ""
    else:
        board, note = rule_options.board(inputs.position_text(" ".join(position)), exponents)
        boards = [board]
    # A lone cell has no move, and no rules either.
    rules = {
        (board.rows, board.cols): rule_options.rules(board)
        if board.rows * board.cols > 1
        else Rules()
        for board in {(board.rows, board.cols): board for board in boards}.values()
    }
    from bitboard2048.agents.names import advising_agent

    verdicts = []
    with stdout_reserved():
        spec = advising_agent(agent, depth, weights)
        player = spec.build()
        try:
            with progress(len(boards), "positions", shown=each) as advance:
                for board in boards:
                    verdicts.append(_judge(player, board, rules[board.rows, board.cols], seed))
                    advance(len(verdicts), "")
        except KeyboardInterrupt:
            if not each:
                raise
    if note:
        (notice if as_json else print)(f"The position was {note}.")
    partial = len(verdicts) < len(boards)
    if as_json:
        plain = [_plain(verdict, str(spec)) for verdict in verdicts]
        print_json({"positions": plain, "partial": partial} if each else plain[0])
    elif verdicts:
        print("\n".join(map(_line if each else _report, verdicts)))
    if partial:
        raise typer.Exit(130)


def _boards_in(name: str, options: shared.RuleOptions, exponents: bool) -> list[Board]:
    from bitboard2048.formats.position.each import MAX_BYTES, read_each

    text = decode(inputs.read_input(name, MAX_BYTES))
    shared.refuse_a_game(text)
    if boards := list(read_each(text, options.chosen_base, options.shape, exponents)):
        return boards
    raise FormatError(f"{name} holds no position")


def _judge(player: "Agent", board: Board, rules: Rules, seed: int) -> _Verdict:
    from bitboard2048.agents.base import ask_move, ask_values, begin_game
    from bitboard2048.agents.searching import own_analysis

    try:
        if legal := board.legal_moves():
            begin_game(player, rules, seed)
        if found := own_analysis(player, board):
            return _Verdict(board, found.best, dict(found.values), found)
        if not legal:
            return _Verdict(board, None, {})
        values = ask_values(player, board)
        return _Verdict(board, ask_move(player, board, legal), values)
    except AgentError as error:
        raise AgentError(f"{error}\n  board: {one_line(board)}") from error


def _plain(verdict: _Verdict, agent: str) -> dict[str, Any]:
    return {
        "board": verdict.board.to_rows(),
        "best": None if verdict.best is None else MOVE_NAMES[verdict.best],
        "values": {MOVE_NAMES[move]: verdict.values.get(move) for move in MOVES},
        "agent": agent,
        **{name: getattr(verdict.found, name, None) for name in ("unit", "depth", "nodes")},
    }


def _number(value: float, found: Analysis | None) -> str:
    if found and found.unit == "chance":
        return f"{value:.4%}"
    return f"{value:,.2f}" if abs(value) < 1e13 else f"{value:.6e}"


def _line(verdict: _Verdict) -> str:
    board, best, values, found = verdict
    if best is None:
        return f"over  {'':>14}  {one_line(board)}"
    text = _number(values[best], found) if best in values else ""
    if found and found.unit == "survival":
        text = f"risk {risks(found)[best][0]}"
    return f"{MOVE_NAMES[best]:<5} {text:>14}  {one_line(board)}"


def _report(verdict: _Verdict) -> str:
    board, best, values, found = verdict
    lines = [*board_lines(board), ""]
    if best is None:
        ruling = "The board is empty" if board.can_move() else "Game over"
        return "\n".join([*lines, f"{ruling}: no move is legal."])
    texts, below = {move: _number(value, found) for move, value in values.items()}, []
    if found and found.unit == "survival":
        texts = {move: f"{risk:>14} {behind:>8}" for move, (risk, behind) in risks(found).items()}
        lines.append(f"{'risk':>20} {'behind':>8}")
        below = [f"Depth {found.depth}. {MEANING}"]
    elif found and found.unit:
        below = [describe_unit(found)]
    for move in MOVES:
        text = texts.get(move, "legal" if move in board.legal_moves() else "blocked")
        lines.append(f"{MOVE_NAMES[move]:<5} {text.rstrip():>14}{'  <- best' * (move == best)}")
    return "\n".join([*lines, "", *below, f"Best move: {MOVE_NAMES[best]}"])
