"""The `practice` command."""

from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from bitboard2048._util.checks import printable
from bitboard2048._util.waiting import only_quick
from bitboard2048.cli import inputs
from bitboard2048.cli import options as shared
from bitboard2048.cli.output import has_terminal, notice, print_json, stdout_reserved, until_closed
from bitboard2048.cli.screens import Screens
from bitboard2048.core.habits import KINDS
from bitboard2048.errors import InvalidValueError
from bitboard2048.rng import as_seed
from bitboard2048.session.habits import WORST, check_habit, lapses_to_practise
from bitboard2048.session.hints import Hinter
from bitboard2048.session.play import PlaySettings

if TYPE_CHECKING:
    from bitboard2048.cli.judging import Reviewer
    from bitboard2048.session.drills import Drill
    from bitboard2048.session.mistakes import PastMistake
    from bitboard2048.session.practice import Practice
    from bitboard2048.session.store import Store
    from bitboard2048.session.try_log import TryLog


@shared.with_groups
def practice(
    rule_options: shared.RuleOptions,
    notation: shared.Notation,
    position: Annotated[
        list[str] | None,
        Argument(
            metavar="[POSITION]", help="Text or a file; or with --mistakes or --habit, one GAME."
        ),
    ] = None,
    formation: shared.FormationName = None,
    goal: shared.Goal = None,
    mistakes: Annotated[
        bool, Option("--mistakes", help="Practise the mistakes of reviewed games.")
    ] = False,
    habit: Annotated[
        str | None,
        Option(metavar="NAME", help=f"Practise a habit: {WORST}, or one of {', '.join(KINDS)}."),
    ] = None,
    mine: Annotated[
        bool, Option("--mine", help="You played this GAME: count it in your statistics.")
    ] = False,
    results: Annotated[
        bool, Option("--results", help="List your tries at formations, and your rate of success.")
    ] = False,
    review: Annotated[
        str | None, Option(metavar="ID|last", help="Review a try that --results lists.")
    ] = None,
    delete: Annotated[
        str | None, Option(metavar="ID|last", help="Delete a try and its mistakes.")
    ] = None,
    agent: shared.JudgeName = None,
    depth: shared.Depth = None,
    weights: shared.Weights = None,
    seed: shared.Seed = None,
    plain: shared.Plain = False,
    theme: shared.Theme = None,
    no_history: Annotated[bool, Option("--no-history", help="Keep no try at a formation.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print --results as JSON.")] = False,
) -> None:
    """Play a position, a formation, your past mistakes or a habit, with each move graded.

    Each try at a formation is kept. On the full screen, space shows the best play.
    """
    argument, board, seed = " ".join(position or ()), None, as_seed(seed)
    if habit is not None:
        check_habit(habit)
    from_reviews = mistakes or habit is not None
    tasks = [argument or formation or from_reviews, results, review is not None, delete is not None]
    if not any(tasks):
        raise InvalidValueError(
            "say what to practise: a POSITION, --formation, --mistakes or --habit"
        )
    if sum(map(bool, tasks)) > 1 or (goal and not tasks[0]):
        raise InvalidValueError("give --results, --review or --delete alone")
    if as_json and not results:
        raise InvalidValueError("--json is for --results")
    if mine and not (from_reviews and argument):
        raise InvalidValueError("--mine is for a GAME, with --mistakes or --habit")
    if argument and not from_reviews:
        board, rule_options, note = inputs.read_position(argument, rule_options, notation, True)
        if note:
            notice(note)
    from bitboard2048.session.store import Store
    from bitboard2048.session.try_log import TryLog

    only_quick.set(True)
    store = Store()
    log = TryLog(store)

    def choose_drills() -> Iterator["Drill"]:
        from bitboard2048.cli.judging import Reviewer
        from bitboard2048.session import drills

        if review is not None:
            return drills.from_kept_try(log.find(review))
        judge, goal_tile = Hinter(agent, depth, weights).chosen_agent(), inputs.goal_tile(goal)
        reviewer = Reviewer(judge, formation, goal_tile)
        if from_reviews:
            past = _mistakes(store, log, reviewer, argument, mine, habit)
            if not argument:
                past = drills.in_endgame(past, formation, goal_tile)
            return drills.from_mistakes(store, past, judge)
        if board:
            rules = rule_options.rules(board)
            reviewer.offer_solution(rules)
            return drills.from_position(board, rules, judge, formation, goal_tile, seed)
        assert formation
        return drills.from_formation(formation, rule_options.rules(), judge, goal_tile, seed)

    try:
        if results:
            _show_results(log, as_json)
        elif delete is not None:
            notice(f"Deleted {log.delete(delete)}")
        else:
            from bitboard2048.session.practice import Practice

            with stdout_reserved():
                session = Practice(choose_drills(), seed, None if no_history else log)
            if review is not None:
                session.show_again(log.find(review))
            screens = (
                Screens(store, PlaySettings(), theme) if has_terminal() and not plain else None
            )
            raise typer.Exit(_run(session, screens, review is not None))
    finally:
        for message in store.messages:
            notice(message)


def _run(session: "Practice", screens: Screens | None, review: bool) -> int:
    """Practise on the full screen or by lines, and return the exit status."""
    from bitboard2048.cli.practice_lines import describe_tally, practise_by_lines

    if review and not screens:
        print(printable(session.current.report()))
        return 0
    status = 0
    with closing(session):
        if screens:
            status = screens.practice(session, review=review)
        else:
            with until_closed():
                practise_by_lines(session)
    notice(describe_tally(session))
    return status


def _show_results(log: "TryLog", as_json: bool) -> None:
    endgames = log.results()
    if as_json:
        print_json({"endgames": [endgame.to_dict() for endgame in endgames]})
    elif endgames:
        print(printable("\n\n".join("\n".join(endgame.lines()) for endgame in endgames)))
    else:
        print("No try has been kept yet. `practice --formation 44` keeps each one that you play.")


def _mistakes(
    store: "Store", log: "TryLog", reviewer: "Reviewer", name: str, mine: bool, habit: str | None
) -> list["PastMistake"]:
    """Return the mistakes, or a `habit`'s lapses, of the GAME `name`; or for "", of all."""
    from bitboard2048.session.mistakes import ReviewKeeper, mistakes_to_practise

    game = None
    if name:
        game = reviewer.review(reviewer.read(name))
        if game.review.partial:
            raise typer.Exit(130)
        ReviewKeeper(store).keep(game, mine)
    if habit:
        mistakes = lapses_to_practise(store, habit, game)
    else:
        mistakes = mistakes_to_practise(store, game, log.mistakes())
    if not mistakes:
        cause = "that game has no mistake" if game else "no mistake is kept: `review` a game first"
        raise InvalidValueError(cause)
    for mistake in mistakes:
        reviewer.offer_solution(mistake.rules)  # now, since the full screen cannot ask
    return mistakes
