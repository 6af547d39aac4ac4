"""`practice`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from bitboard2048._util.checks import shown
from bitboard2048._util.waiting import only_quick
from bitboard2048.cli import inputs
from bitboard2048.cli import options as shared
from bitboard2048.cli.output import has_terminal, notice, stdout_reserved, until_closed
from bitboard2048.cli.plain import WORDS, read_line
from bitboard2048.cli.screens import Screens, graded
from bitboard2048.core.board import Board, locked_cells, one_line
from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.core.rules import Rules
from bitboard2048.errors import InvalidValueError
from bitboard2048.rng import as_seed
from bitboard2048.session.hints import Hinter

if TYPE_CHECKING:
    from bitboard2048.session.drills import Drill
    from bitboard2048.session.practice import Practice
    from bitboard2048.session.store import Store

_USAGE = "Give a move (left, right, up, down, or 0 to 3), retry, next, board or quit."


@shared.with_groups
def practice(
    rule_options: shared.RuleOptions,
    notation: shared.Notation,
    position: Annotated[
        list[str] | None,
        Argument(metavar="[POSITION]", help="Text or a file; or with --mistakes, one GAME."),
    ] = None,
    formation: shared.FormationName = None,
    goal: shared.Goal = None,
    mistakes: Annotated[
        bool, Option("--mistakes", help="Practise the mistakes of your reviewed games.")
    ] = False,
    agent: shared.JudgeName = None,
    depth: shared.Depth = None,
    weights: shared.Weights = None,
    seed: shared.Seed = None,
    plain: shared.ByLines = False,
    theme: shared.Theme = None,
) -> None:
    """Play a position, a formation or your past mistakes, with each move graded."""
    if not (position or formation or mistakes):
        raise InvalidValueError("say what to practise: a POSITION, --formation or --mistakes")
    text, board, chosen_seed = " ".join(position or ()), None, as_seed(seed)
    if text and not mistakes:
        board, note = rule_options.board(inputs.position_text(text), notation, locks=True)
        if note:
            notice(f"The position was {note}.")
    from bitboard2048.session.practice import Practice
    from bitboard2048.session.store import Store, state_folder

    only_quick.set(True)
    store, hinter, tile = (
        Store(state_folder()),
        Hinter(agent, depth, weights),
        inputs.goal_tile(goal),
    )
    with stdout_reserved():
        if mistakes:
            drills = _mistakes(store, text, hinter, formation, tile)
        else:
            rules = rule_options.rules(board)
            drills = _positions(board, rules, hinter, formation, tile, chosen_seed)
        session = Practice(drills, chosen_seed)
    status = 0
    if plain or not has_terminal():
        with until_closed():
            _practise_by_lines(session)
    else:
        status = Screens(store, hinter, theme).practice(session)
    for message in [*store.messages, _tally(session)]:
        notice(message)
    raise typer.Exit(status)


def _positions(
    board: Board | None,
    rules: Rules,
    hinter: Hinter,
    formation: str | None,
    goal: int | None,
    seed: int,
) -> Iterator["Drill"]:
    from bitboard2048.agents.advice import in_endgame
    from bitboard2048.agents.names import AgentSpec
    from bitboard2048.core.tiles import exponent_of
    from bitboard2048.review.judges import Judge, TableJudge, choose_judge
    from bitboard2048.session import drills
    from bitboard2048.solver import Formation

    agent = hinter.asked_for()
    judge: Judge
    if board and not formation and not locked_cells(board):
        if goal and not (exponent_of(goal, rules.base) or 0) > 1:
            raise InvalidValueError(f"--goal must be a tile that a merge makes, not {shown(goal)}")
        judge = choose_judge(agent, goal, rules, seed, board)
    elif agent and str(agent) != "exact":
        raise InvalidValueError(f"an endgame is graded by its table, and not by {agent}")
    elif board:
        given = {"formation": formation, "goal": goal}
        options = in_endgame(
            AgentSpec("exact", {k: v for k, v in given.items() if v}), board
        ).options
        judge = TableJudge(Formation.parse(options["formation"]), options["goal"], rules, board)
    else:
        return drills.openings(
            TableJudge(Formation.parse(formation or ""), goal, rules), rules, seed
        )
    if not board.legal_moves():
        raise InvalidValueError(f"no move is legal on {one_line(board)}")
    return iter([drills.from_position(f"Judged by {judge.name}", rules, board, judge, goal)])


def _mistakes(
    store: "Store", game: str, hinter: Hinter, formation: str | None, goal: int | None
) -> Iterator["Drill"]:
    from bitboard2048.session import drills, lessons

    if (formation or goal) and not game:
        raise InvalidValueError("with --mistakes, --formation and --goal are for one GAME")
    reviewed = None
    if game:
        record, _, helped = inputs.named_game(game)
        reviewed = graded(record, hinter, formation=formation, goal=goal)
        if reviewed.review.partial:
            raise typer.Exit(130)
        lessons.keep_review(store, reviewed, helped)
    if not (due := lessons.lessons_due(store, reviewed)):
        none = "that game has no mistake" if game else "no mistake is kept: `review` a game first"
        raise InvalidValueError(" ".join([*store.messages, none]))
    return drills.from_mistakes(store, due, hinter.asked_for())


def _tally(session: "Practice") -> str:
    return ", ".join(f"{name}: {figure}" for name, figure in session.tally())


def _practise_by_lines(session: "Practice") -> None:
    line = "retry"
    while line != "quit":
        if line in ("retry", "next"):
            notice(f"{session.drill.title}. {_tally(session)}\n{one_line(session.timeline.board)}")
        line = read_line()
        with stdout_reserved():
            answer = _answer(session, line)
        if answer:
            print(answer, flush=True)


def _answer(session: "Practice", line: str) -> str:
    if line in WORDS:
        return _graded_line(session, WORDS[line])
    if line == "board":
        return one_line(session.timeline.board)
    if line == "retry":
        session.retry()
    elif line == "next":
        if not session.next():
            notice("There is no other position, so this one starts again.")
            session.retry()
    elif line and line != "quit":
        notice(f"{shown(line)} changes nothing. {_USAGE}")
    return ""


def _graded_line(session: "Practice", move: Move) -> str:
    try:
        turn = session.play(move)
    except InvalidValueError as error:
        notice(str(error))
        return "over" if session.result else f"blocked {MOVE_NAMES[session.best]}"
    state, board = session.result or "playing", one_line(session.timeline.board)
    return f"{turn.grade} {MOVE_NAMES[turn.best]} {turn.loss:.6g} {state} {board}"
