"""The `practice` command, and its protocol for a pipe."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from bitboard2048._util.checks import short_repr
from bitboard2048._util.waiting import only_quick
from bitboard2048.cli import inputs
from bitboard2048.cli import options as shared
from bitboard2048.cli.output import has_terminal, notice, stdout_reserved, until_closed
from bitboard2048.cli.plain import MOVE_WORDS, read_line
from bitboard2048.cli.screens import Screens
from bitboard2048.core.board import one_line
from bitboard2048.core.moves import MOVE_NAMES, Move
from bitboard2048.errors import InvalidValueError
from bitboard2048.rng import as_seed
from bitboard2048.session.hints import Hinter
from bitboard2048.session.play import PlaySettings

if TYPE_CHECKING:
    from bitboard2048.cli.judging import Reviewer
    from bitboard2048.session.mistakes import PastMistake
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
        bool, Option("--mistakes", help="Practise the mistakes of reviewed games.")
    ] = False,
    mine: Annotated[
        bool, Option("--mine", help="You played this GAME: count it in your statistics.")
    ] = False,
    agent: shared.JudgeName = None,
    depth: shared.Depth = None,
    weights: shared.Weights = None,
    seed: shared.Seed = None,
    plain: shared.Plain = False,
    theme: shared.Theme = None,
) -> None:
    """Play a position, a formation or your past mistakes, with each move graded."""
    argument, board, seed = " ".join(position or ()), None, as_seed(seed)
    if not (argument or formation or mistakes):
        raise InvalidValueError("say what to practise: a POSITION, --formation or --mistakes")
    if mistakes and (formation or goal) and not argument:
        raise InvalidValueError("with --mistakes, --formation and --goal are for one GAME")
    if mine and not (mistakes and argument):
        raise InvalidValueError("--mine is for --mistakes GAME")
    if argument and not mistakes:
        board, rule_options, note = inputs.read_position(argument, rule_options, notation, True)
        if note:
            notice(note)
    from bitboard2048.cli.judging import Reviewer
    from bitboard2048.session.drills import from_formation, from_mistakes, from_position
    from bitboard2048.session.practice import Practice
    from bitboard2048.session.store import Store

    only_quick.set(True)
    store, goal_tile = Store(), inputs.goal_tile(goal)
    with stdout_reserved():
        judge = Hinter(agent, depth, weights).chosen_agent()
        reviewer = Reviewer(judge, formation, goal_tile)
        if mistakes:
            drills = from_mistakes(store, _mistakes(store, reviewer, argument, mine), judge)
        elif board:
            rules = rule_options.rules(board)
            reviewer.offer_solution(rules)
            drills = from_position(board, rules, judge, formation, goal_tile, seed)
        else:
            assert formation
            drills = from_formation(formation, rule_options.rules(), judge, goal_tile, seed)
        session = Practice(drills, seed)
    status = 0
    if plain or not has_terminal():
        with until_closed():
            _practise_by_lines(session)
    else:
        status = Screens(store, PlaySettings(), theme).practice(session)
    for message in [*store.messages, _tally(session)]:
        notice(message)
    raise typer.Exit(status)


def _mistakes(store: "Store", reviewer: "Reviewer", name: str, mine: bool) -> list["PastMistake"]:
    """Return the mistakes of the GAME `name`, which is first reviewed; or for "", all."""
    from bitboard2048.session.mistakes import ReviewKeeper, mistakes_to_practise

    game = None
    if name:
        game = reviewer.review(reviewer.read(name))
        if game.review.partial:
            raise typer.Exit(130)
        ReviewKeeper(store).keep(game, mine)
    mistakes = mistakes_to_practise(store, game)
    if not mistakes:
        cause = "that game has no mistake" if game else "no mistake is kept: `review` a game first"
        raise InvalidValueError(" ".join([*store.messages, cause]))
    for mistake in mistakes:
        reviewer.offer_solution(mistake.rules)  # now, since the full screen cannot ask
    return mistakes


def _tally(session: "Practice") -> str:
    return ", ".join(f"{name}: {figure}" for name, figure in session.tally())


def _practise_by_lines(session: "Practice") -> None:
    _introduce(session)
    while (line := read_line()) != "quit":
        if line in MOVE_WORDS:
            print(_play(session, MOVE_WORDS[line]), flush=True)
        elif line == "board":
            print(one_line(session.timeline.board), flush=True)
        elif line in ("retry", "next"):
            with stdout_reserved():
                if line == "retry":
                    session.retry()
                elif not session.next():
                    notice("There is no other position, so this one starts again.")
                    session.retry()
            _introduce(session)
        elif line:
            notice(f"{short_repr(line)} changes nothing. {_USAGE}")


def _introduce(session: "Practice") -> None:
    notice(f"{session.drill.title}. {_tally(session)}\n{one_line(session.timeline.board)}")


def _play(session: "Practice", move: Move) -> str:
    """Play a move, and return the line that answers it."""
    try:
        with stdout_reserved():
            turn = session.play(move)
    except InvalidValueError as error:
        notice(str(error))
        return "over" if session.result else f"blocked {MOVE_NAMES[session.best_move]}"
    state, board = session.result or "playing", one_line(session.timeline.board)
    return f"{turn.grade} {MOVE_NAMES[turn.best]} {turn.loss:.6g} {state} {board}"
