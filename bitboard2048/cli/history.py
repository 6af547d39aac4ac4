"""`history`."""

from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from bitboard2048._util.checks import printable
from bitboard2048.cli import guard
from bitboard2048.cli import options as shared
from bitboard2048.cli.output import notice, print_json
from bitboard2048.errors import InvalidValueError
from bitboard2048.formats.games import load_game
from bitboard2048.session.texts import describe_entry, describe_statistics

if TYPE_CHECKING:
    from bitboard2048.session.history import Entry
    from bitboard2048.session.store import Store


def history(
    export: Annotated[
        str | None, Option(metavar="ID", help="Write this game as a record, to --out or stdout.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Where --export writes.")] = None,
    progress: Annotated[
        bool, Option("--progress", help="Draw score, accuracy and each endgame over time.")
    ] = False,
    plot: shared.Plot = None,
    overwrite: shared.Overwrite = False,
    as_json: shared.Json = False,
) -> None:
    """List the games that you have played, with statistics for each set of rules."""
    from bitboard2048.session.history import find_game, statistics
    from bitboard2048.session.store import Store, state_folder

    if export is None and out is not None:
        raise InvalidValueError("--out is where --export ID writes, so give that too")
    if export is not None and as_json and out is None:
        raise InvalidValueError("--export with --json needs --out")
    if export is not None and (progress or plot):
        raise InvalidValueError("--export is for one game, and --progress for all")
    guard.check_outputs([(plot, guard.CHART)], overwrite)
    store = Store(state_folder())
    entries = store.entries()
    for message in store.messages:
        notice(message)
    if progress or plot:
        _show_progress(store, entries, plot, as_json)
        return
    if export is not None:
        entries = [find_game(entries, export)]
        record = load_game(entries[0].path)
        if out is None:
            print(record, end="")
            return
        if out.resolve().is_relative_to(store.folder.resolve()) and out.exists():
            raise InvalidValueError(f"cannot write {out}: it would replace a file of the history")
        guard.check_outputs([(out, guard.RECORD)], overwrite)
        record.save(out)
        notice(f"Wrote {out}")
        if not as_json:
            return
    found = statistics(entries)
    if as_json:
        rules = {each: asdict(each) for each in {entry.rules for entry in entries}}
        games = [_plain(entry) | {"rules": rules[entry.rules]} for entry in entries]
        figures = [each._asdict() | {"rules": rules[each.rules]} for each in found]
        print_json({"games": games, "statistics": figures})
    elif not entries:
        print("No game has been kept yet. The full-screen game keeps each one that you play.")
    else:  # newest last, and the statistics after them, where a terminal leaves them in view
        lines = [f"{entry.id:<8}  {describe_entry(entry)}" for entry in reversed(entries)]
        figures_text = [line for each in found for line in ("", *describe_statistics(each))]
        print("\n".join(map(printable, lines + figures_text)))


def _show_progress(
    store: "Store", entries: list["Entry"], plot: Path | None, as_json: bool
) -> None:
    from bitboard2048.session.progress import progress

    store.messages.clear()
    grids = progress(store, entries)
    for message in store.messages:
        notice(message)
    if as_json:
        print_json({"progress": [grid.to_dict() for grid in grids]})
    else:
        nothing = "No game has been finished without help yet. Play one, or `review` a replay."
        print("\n\n".join("\n".join(grid.lines()) for grid in grids) or nothing)
    if plot and grids:
        from bitboard2048.cli.charts import draw_progress

        draw_progress(grids[0], plot)


def _plain(entry: "Entry") -> dict[str, Any]:
    names = ("id", "score", "max_tile", "moves", "over", "assisted")
    date = datetime.fromtimestamp(entry.played, UTC).isoformat(timespec="seconds")
    return {name: getattr(entry, name) for name in names} | {"date": date}
