"""`analyze`."""

from typing import Annotated

from typer import Argument, Option

from bitboard2048.cli import options as shared
from bitboard2048.cli.output import notice, print_json, stdout_reserved
from bitboard2048.core.board import Board, one_line
from bitboard2048.core.moves import MOVE_NAMES, MOVES, Move
from bitboard2048.core.rules import Rules
from bitboard2048.errors import AgentError


@shared.with_groups
def analyze(
    position: Annotated[
        str,
        Argument(
            metavar="POSITION",
            help='Text such as "2 4 - - / - 8 - - / - - - - / - - - 2", a file, or - for stdin.',
        ),
    ],
    rule_options: shared.RuleOptions,
    agent: Annotated[str | None, Option(metavar="NAME", help=f"One of {shared.AGENTS}.")] = None,
    depth: shared.Depth = None,
    weights: shared.Weights = None,
    seed: Annotated[int, Option(metavar="S", help="For an agent that uses randomness.")] = 0,
    as_json: shared.Json = False,
) -> None:
    """Show the value of each move in a position, and the best one."""
    from bitboard2048.agents.base import ask_move, ask_values, begin_game
    from bitboard2048.agents.names import advising_agent
    from bitboard2048.agents.searching import own_analysis

    board, note = rule_options.board(shared.position_text(position))
    # A lone cell has no move, and no rules either.
    rules = rule_options.rules(board) if len(board.exponents) > 1 else Rules()
    with stdout_reserved():
        spec = advising_agent(agent, depth, weights)
        player, legal = spec.build(), board.legal_moves()
        try:
            if legal:
                begin_game(player, rules, seed)
            if found := own_analysis(player, board):
                values, best = dict(found.values), found.best
            elif legal:
                values, best = ask_values(player, board), ask_move(player, board, legal)
            else:
                values, best = {}, None
        except AgentError as error:
            raise AgentError(f"{error}\n  board: {one_line(board)}") from error
    if note:
        (notice if as_json else print)(f"The position was {note}.")
    if as_json:
        print_json(
            {
                "board": board.to_rows(),
                "best": None if best is None else MOVE_NAMES[best],
                "values": {MOVE_NAMES[move]: values.get(move) for move in MOVES},
                "agent": str(spec),
                **{name: getattr(found, name, None) for name in ("unit", "depth", "nodes")},
            }
        )
    else:
        print(_report(board, values, best))


def _report(board: Board, values: dict[Move, float], best: Move | None) -> str:
    width = len(str(board.max_tile))
    lines = [" ".join(f"{tile or '-':>{width}}" for tile in row) for row in board.to_rows()]
    if best is None:
        verdict = "The board is empty" if board.can_move() else "Game over"
        return "\n".join([*lines, "", f"{verdict}: no move is legal."])
    lines.append("")
    for move in MOVES:
        if move in values:
            text = f"{values[move]:,.2f}" if abs(values[move]) < 1e13 else f"{values[move]:.6e}"
        else:
            text = "legal" if move in board.legal_moves() else "blocked"
        lines.append(f"{MOVE_NAMES[move]:<5} {text:>14}{'  <- best' * (move == best)}")
    return "\n".join([*lines, "", f"Best move: {MOVE_NAMES[best]}"])
