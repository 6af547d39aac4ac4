"""The player's state folder: a file for each saved game, and a profile of best scores and theme.

A bad disk or a bad file adds to `Store.messages`, and play goes on. A method that raises says so.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import platformdirs
from filelock import BaseFileLock, FileLock, Timeout

from bitboard2048._util.files import os_error_text, write_atomically
from bitboard2048._util.outputs import acquire_lock
from bitboard2048.core.rules import Rules
from bitboard2048.errors import FormatError, InvalidValueError, NewerVersionError
from bitboard2048.formats import profile as profile_format
from bitboard2048.formats import save
from bitboard2048.formats.profile import Profile, best_score_key, parse_profile
from bitboard2048.formats.record import Record
from bitboard2048.formats.save import SavedGame
from bitboard2048.session.history import CLOSED, IMPORTED, OPEN, Entry, index_game, list_games
from bitboard2048.session.unsaved import Slot, UnsavedStore

_T = TypeVar("_T")


def state_folder() -> Path:
    """Return `BITBOARD2048_HOME`, or else the system's usual place for a program's state."""
    chosen = os.environ.get("BITBOARD2048_HOME")
    return Path(chosen).expanduser() if chosen else platformdirs.user_state_path("bitboard2048")


def _lock_for(path: Path) -> BaseFileLock:
    return FileLock(path.with_suffix(".lock"), timeout=0)


def _lock_game(path: Path) -> BaseFileLock:
    """Take a save's lock and return it, or raise if another process has it."""
    lock = _lock_for(path)
    try:
        lock.acquire()
    except Timeout:
        raise InvalidValueError("it is being played in another window") from None
    except OSError:
        pass  # a read-only folder: the game can still be played
    return lock


def _remove_lock(lock: BaseFileLock) -> None:
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()


def _move(path: Path, subfolder: str) -> Path:
    """Move a save to another of the history's folders, and return its new path."""
    target = path.parents[1] / subfolder / path.name
    target.parent.mkdir(exist_ok=True)
    if target.exists():  # someone copied it
        target = target.with_stem(f"{path.stem}-{os.urandom(4).hex()}")
    return path.rename(target)


class FileSlot(Slot):
    """A game that is saved in a file. Its lock keeps every other process out until `close`."""

    path: Path

    def __init__(self, path: Path, game: SavedGame, written: bytes = b"") -> None:
        super().__init__(game)
        self.path = path
        self.lock = _lock_for(path)
        self._written = bytearray(written)
        self._needs_indexing = False

    def flush(self, even_unplayed: bool = False) -> None:
        """Append the latest changes to the file. After a failure, the next call tries them again.

        A game with no moves gets no file, unless `even_unplayed` is set.
        """
        if not self.game.unwritten or not (self.game.timeline.steps or even_unplayed):
            return
        content, size = self.game.unwritten.encode(), len(self._written)
        try:
            is_ours = self.lock.is_locked and self.path.exists()
            is_intact = is_ours and self.path.stat().st_size >= size > 0
            if is_intact and not save.needs_upgrade(self._written, self.game):
                with self.path.open("rb+") as file:
                    file.truncate(size)  # drop any half-written line
                    file.seek(size)
                    file.write(content)
                self._written += content
            else:
                if not is_intact:  # it is new, or someone has removed it
                    self.lock.release()
                    self.path.parent.mkdir(parents=True, exist_ok=True)
                    acquire_lock(self.lock)
                whole = save.upgraded(bytes(self._written) + content, self.game)
                write_atomically(self.path, whole)
                self._written = bytearray(whole)
        except OSError as error:
            self.failure = f"Not saved: {os_error_text(error)}"
        else:
            self._needs_indexing = True
            self.game.unwritten = self.failure = ""

    def make_current(self) -> None:
        self.flush(even_unplayed=True)
        self._needs_indexing = True
        with suppress(OSError):
            os.utime(self.path)  # the newest file is the one that is resumed

    def discard(self) -> None:
        _remove_lock(self.lock)
        with suppress(OSError):
            self.path.unlink()

    def close(self, for_good: bool = False) -> None:
        is_open = self.path.parent.name == OPEN
        is_finished = self.lock.is_locked and (for_good or not is_open)
        if is_finished:
            with suppress(OSError):
                if not self.game.timeline.steps:
                    self.path.unlink()
                elif is_open:
                    self.path = _move(self.path, CLOSED)
        if self._needs_indexing and not self.game.unwritten:
            index_game(self.path.parents[1], self.path, self.game)
        if is_finished:
            _remove_lock(self.lock)
        else:
            self.lock.release()


class Store(UnsavedStore):
    """The state in `folder`, by default the `state_folder()`. Saves open on the given `engine`."""

    def __init__(self, folder: Path | None = None, engine: str = "auto") -> None:
        self.folder = folder or state_folder()
        self.messages: list[str] = []  # for the player, about files that could not be used
        self._engine = engine
        self._profile_file = (self.folder / "profile.json", profile_format.MAX_BYTES, parse_profile)
        self.profile = self.read(*self._profile_file) or Profile()

    def entries(self) -> list[Entry]:
        """Return every game of the history, newest first."""
        return list_games(
            self.folder, lambda path: self.read(path, save.MAX_BYTES, save.parse_save)
        )

    def new_slot(self, game: SavedGame, resumable: bool = True) -> FileSlot:
        return FileSlot(self._new_path(OPEN if resumable else CLOSED), game)

    def resume(self, rules: Rules | None) -> FileSlot | None:
        """Open the latest open game that no one is playing; with `rules`, the latest with them."""
        for path in self._open_games():
            with suppress(InvalidValueError):
                slot = self.open(path)
                if rules in (None, slot.game.timeline.rules):
                    return slot
                slot.close()
        return None

    def open(self, path: Path) -> FileSlot:
        """Open one of the player's games, to play on. A closed one becomes an open one again.

        Raises `InvalidValueError` if it is in use, or cannot be read.
        """
        if path.parent.name == CLOSED:
            _remove_lock(_lock_game(path))  # which refuses a game that is being followed
            try:
                path = _move(path, OPEN)
            except OSError as error:
                raise InvalidValueError(f"cannot move {path}: {os_error_text(error)}") from None
        lock = _lock_game(path)
        loaded = self.read(path, save.MAX_BYTES, self._parse_save)
        if loaded is None:
            lock.release()
            raise InvalidValueError("it cannot be read")
        slot = FileSlot(path, *loaded)
        slot.lock = lock
        return slot

    def import_game(self, record: Record) -> Path | None:
        """Add a game that is not the player's. Returns its save, or None if that failed."""
        slot = FileSlot(self._new_path(IMPORTED), SavedGame.of(record))
        slot.flush()
        slot.close()
        if slot.failure:
            self.report(f"The game did not join the history. {slot.failure}.")
            return None
        return slot.path

    def claim(self, path: Path, record: Record) -> Path:
        """Make an imported game the player's own, best score and all. Returns its new path."""
        try:
            if path.parent.name == IMPORTED:
                path = _move(path, CLOSED)
        except OSError as error:
            self.report(f"The game was not marked as yours: {os_error_text(error)}.")
            return path
        if not record.assisted:
            self.offer_best(record.rules, record.score)
        return path

    def delete(self, entry: Entry) -> None:
        """Delete a game and its review. If it set the best score, the next best takes its place.

        Raises `InvalidValueError` if it is in use, or cannot be removed.
        """
        lock = _lock_game(entry.path)
        try:
            entry.path.unlink(missing_ok=True)
            self.notes_path(entry.path).unlink(missing_ok=True)
        except OSError as error:
            raise InvalidValueError(os_error_text(error)) from None
        finally:
            _remove_lock(lock)
        if entry.is_own_work and entry.score == self.best(entry.rules):
            self._withdraw_best(entry)

    def notes_path(self, game: Path) -> Path:
        """Return the file for the notes from a save's review."""
        return self.folder / "reviews" / f"{game.stem}.json"

    def best(self, rules: Rules) -> int:
        return self.profile.best.get(best_score_key(rules), 0)

    def offer_best(self, rules: Rules, score: int) -> None:
        def raise_best(profile: Profile) -> None:
            key = best_score_key(rules)
            profile.best[key] = max(score, profile.best.get(key, 0))

        if score > self.best(rules):
            self._change_profile(raise_best)

    def set_theme(self, name: str) -> None:
        """Remember the theme for later runs."""
        self._change_profile(lambda profile: setattr(profile, "theme", name))

    def read(self, path: Path, limit: int, parse: Callable[[bytes], _T]) -> _T | None:
        """Return a file as `parse` reads it, or None if it is missing or cannot be used.

        A damaged file is renamed. One over `limit` bytes, or from a newer version, is left alone.
        """
        try:
            if path.stat().st_size <= limit:
                return parse(path.read_bytes())
            self.report(f"{path} is over the limit of {limit // 10**6} MB, and was left alone.")
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            self.report(f"Cannot read {path}: {os_error_text(error)}.")
        except NewerVersionError:
            self.report(f"A newer version of bitboard2048 wrote {path}; it was left alone.")
        except FormatError as error:
            self._set_aside(path, error)
        return None

    def update(
        self, path: Path, limit: int, parse: Callable[[bytes], _T], edit: Callable[[_T | None], str]
    ) -> None:
        """Replace a file by the text that `edit` makes of what `read` gives. Raises `OSError`.

        Other processes are kept out meanwhile. A file that `read` leaves alone stays as it is.
        """
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = _lock_for(path)
        acquire_lock(lock, 1)
        try:
            stored = self.read(path, limit, parse)
            if stored is not None or not path.exists():
                write_atomically(path, edit(stored).encode())
        finally:
            lock.release()

    def report(self, message: str) -> None:
        """Add to `messages`, unless it is there already."""
        if message not in self.messages:
            self.messages.append(message)

    def _new_path(self, subfolder: str) -> Path:
        name = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(4).hex()}.save"
        return self.folder / subfolder / name

    def _open_games(self) -> list[Path]:
        """Return the saves that may be resumed, latest first."""
        times = {}
        with suppress(OSError):
            for path in (self.folder / OPEN).glob("*.save"):
                with suppress(OSError):  # another process may have just moved it
                    times[path] = path.stat().st_mtime
        return sorted(times, key=lambda path: (times[path], path), reverse=True)

    def _parse_save(self, content: bytes) -> tuple[SavedGame, bytes]:
        return save.parse_save(content, self._engine), save.whole_lines(content)

    def _withdraw_best(self, deleted: Entry) -> None:
        def lower_best(profile: Profile) -> None:
            if profile.best.get(key) == deleted.score:  # another window may have beaten it
                profile.best[key] = max((game.score for game in rivals), default=0)

        key = best_score_key(deleted.rules)
        rivals = [e for e in self.entries() if e.rules == deleted.rules and e.is_own_work]
        self._change_profile(lower_best)

    def _change_profile(self, change: Callable[[Profile], None]) -> None:
        """Apply `change` to the file as it is now, since another game may have written to it."""

        def edit(stored: Profile | None) -> str:
            self.profile = stored or self.profile
            change(self.profile)
            return str(self.profile)

        change(self.profile)  # which holds for this run even if the file cannot be written
        try:
            self.update(*self._profile_file, edit)
        except OSError as error:
            self.report(f"Best score and theme not saved: {os_error_text(error)}.")

    def _set_aside(self, path: Path, error: FormatError) -> None:
        aside = path.with_name(f"{path.name}.{os.urandom(2).hex()}.damaged")
        try:
            path.rename(aside)
        except OSError:
            self.report(f"A damaged file was skipped: {path} ({error}).")
        else:
            self.report(f"A damaged file was set aside as {aside} ({error}).")
