"""The `history` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bitboard2048._util.checks import printable, short_repr
from bitboard2048.cli import guard
from bitboard2048.cli import options as shared
from bitboard2048.cli.output import notice, print_json
from bitboard2048.errors import InvalidValueError
from bitboard2048.session.history import Entry, find_game, statistics
from bitboard2048.session.progress import overall_habits
from bitboard2048.session.progress import progress as progress_of
from bitboard2048.session.recorder import save_record
from bitboard2048.session.store import Store
from bitboard2048.session.try_log import TryLog


def history(
    more_ids: Annotated[
        list[str] | None, Argument(metavar="ID", help="More games for --delete.")
    ] = None,
    export: Annotated[
        str | None, Option(metavar="ID", help="Write this game as a record, to --out or stdout.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Where --export writes.")] = None,
    delete: Annotated[
        list[str] | None, Option(metavar="ID ...", help="Delete these games and their reviews.")
    ] = None,
    progress: Annotated[
        bool, Option("--progress", help="Show score, accuracy, endgames and habits over time.")
    ] = False,
    plot: shared.Plot = None,
    overwrite: shared.Overwrite = False,
    as_json: shared.Json = False,
) -> None:
    """List the games that you have played, with statistics for each set of rules."""
    wants_progress = progress or plot is not None
    if more_ids and not delete:
        raise InvalidValueError(
            f"say what to do with {short_repr(more_ids[0])}: --export or --delete"
        )
    if sum([export is not None, bool(delete), wants_progress]) > 1:
        raise InvalidValueError("give only one of --export, --delete and --progress")
    if export is None and out is not None:
        raise InvalidValueError("--out is where --export ID writes, so give that too")
    if export is not None and as_json and out is None:
        raise InvalidValueError("--export with --json needs --out")
    store = Store()
    if out and out.resolve().is_relative_to(store.folder.resolve()) and out.exists():
        raise InvalidValueError(f"cannot write {out}: it would replace a file of the history")
    guard.check_outputs([(plot, guard.CHART), (out, guard.RECORD)], overwrite)
    try:
        entries = store.entries()
        if wants_progress:
            _show_progress(store, entries, plot, as_json)
        elif export is not None:
            _export(find_game(entries, export), out, as_json)
        elif delete:
            # Every id is looked up first, so that a mistyped one deletes nothing.
            chosen = [find_game(entries, game_id) for game_id in [*delete, *(more_ids or [])]]
            _delete(store, list(dict.fromkeys(chosen)), as_json)
        else:
            _list(entries, as_json)
    finally:
        for message in store.messages:
            notice(message)


def _list(entries: list[Entry], as_json: bool) -> None:
    if as_json:
        games = [entry.to_dict() for entry in entries]
        print_json({"games": games, "statistics": [s.to_dict() for s in statistics(entries)]})
    elif not entries:
        print("No game has been kept yet. The full-screen game keeps each one that you play.")
    else:  # the newest last, and then the statistics, where a terminal leaves them in view
        lines = [f"{entry.id:<8}  {entry.describe()}" for entry in reversed(entries)]
        for figures in statistics(entries):
            lines += ["", *figures.lines()]
        print("\n".join(map(printable, lines)))


def _export(entry: Entry, out: Path | None, as_json: bool) -> None:
    if out is None:
        print(entry.record(), end="")
        return
    written = save_record(entry.record(), out)
    notice(f"Wrote {out}" if written == out else f"Wrote {written}, since {out} has another game.")
    if as_json:
        _list([entry], as_json)


def _delete(store: Store, entries: list[Entry], as_json: bool) -> None:
    for entry in entries:
        try:
            store.delete(entry)
        except InvalidValueError as error:
            raise InvalidValueError(f"cannot delete {entry.id}: {error}") from None
        notice(f"Deleted {entry.id}  {entry.describe()}")
    if as_json:
        print_json({"deleted": [entry.to_dict() for entry in entries]})


def _show_progress(store: Store, entries: list[Entry], plot: Path | None, as_json: bool) -> None:
    groups = progress_of(store, entries)
    if as_json:
        habits = [habit.to_dict() for habit in overall_habits(groups)]
        print_json({"progress": [group.to_dict() for group in groups], "habits": habits})
    elif groups:
        print("\n\n".join("\n".join(group.lines()) for group in groups))
    else:
        print("You have finished no game without help yet. Play one, or `review --mine` a replay.")
    if not as_json and TryLog(store).tries:
        print("\n`practice --results` shows your drills of formations.")
    if plot and groups:
        from bitboard2048.cli.charts import draw_progress

        draw_progress(groups[0], plot)
