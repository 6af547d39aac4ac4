"""The player's state folder: one file for each saved game, and one for best scores and theme.

A bad disk or a bad file adds to `messages`, and play goes on. Only `open` and `delete` raise.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import platformdirs
from filelock import BaseFileLock, FileLock, Timeout

from bitboard2048._util.files import reason, write_atomically
from bitboard2048._util.outputs import take
from bitboard2048.core.rules import Rules
from bitboard2048.errors import FormatError, InvalidValueError, NewerVersionError
from bitboard2048.formats import profile as profile_format
from bitboard2048.formats import save
from bitboard2048.formats.profile import Profile, best_score_key, parse_profile
from bitboard2048.formats.save import SavedGame
from bitboard2048.session import history
from bitboard2048.session.unsaved import Slot, UnsavedStore

_T = TypeVar("_T")


def state_folder() -> Path:
    chosen = os.environ.get("BITBOARD2048_HOME")
    return Path(chosen).expanduser() if chosen else platformdirs.user_state_path("bitboard2048")


def _lock_for(path: Path) -> BaseFileLock:
    return FileLock(path.with_suffix(".lock"), timeout=0)


def _locked(path: Path) -> BaseFileLock:
    lock = _lock_for(path)
    try:
        lock.acquire()
    except Timeout:
        raise InvalidValueError("it is being played in another window") from None
    except OSError:
        pass  # a read-only folder: the game can still be played
    return lock


@contextmanager
def changing(path: Path) -> Iterator[None]:
    """Keep other processes from a file, between reading it and writing it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    take(lock := _lock_for(path), 1)
    try:
        yield
    finally:
        lock.release()


class FileSlot(Slot):
    """One game's file. Its lock keeps every other process out until `close`."""

    def __init__(self, path: Path, game: SavedGame, written: bytes = b"") -> None:
        super().__init__(game)
        self.path, self._changed = path, False
        self.lock = _lock_for(path)
        self._written = bytearray(written)

    def flush(self, unplayed: bool = False) -> None:
        """Add what is unwritten to the file. After a failure, the next call tries it all again.

        A game with no moves gets a file only if `unplayed` asks for one.
        """
        if not self.game.unwritten or not (self.game.timeline.steps or unplayed):
            return
        content, size = self.game.unwritten.encode(), len(self._written)
        try:
            if self.lock.is_locked and self.path.exists() and self.path.stat().st_size >= size > 0:
                with self.path.open("rb+") as file:
                    file.truncate(size)  # drop any half-written line
                    file.seek(size)
                    file.write(content)
            else:  # it is new, or someone has removed it
                self.lock.release()
                self.path.parent.mkdir(parents=True, exist_ok=True)
                take(self.lock)
                write_atomically(self.path, bytes(self._written) + content)
        except OSError as error:
            self.failure = f"Not saved: {reason(error)}"
        else:
            self._written += content
            self._changed = True
            self.game.unwritten = self.failure = ""

    def bring_forward(self) -> None:
        self.flush(unplayed=True)
        self._changed = True
        with suppress(OSError):
            os.utime(self.path)

    def discard(self) -> None:
        self.lock.release()
        with suppress(OSError):
            self.path.unlink()
            Path(self.lock.lock_file).unlink()

    def close(self, for_good: bool = False) -> None:
        folder, shelved = self.path.parents[1], self.path.parent.name == history.CLOSED
        leaving = (for_good or shelved) and self.lock.is_locked
        if leaving:
            with suppress(OSError):
                if not self.game.timeline.steps:
                    self.path.unlink()
                elif not shelved:
                    self.path = _moved(self.path, folder / history.CLOSED)
        if self._changed and not self.game.unwritten:
            history.note_game(folder, self.path, self.game)
        self.lock.release()
        if leaving:
            with suppress(OSError):
                Path(self.lock.lock_file).unlink()


def _moved(path: Path, shelf: Path) -> Path:
    shelf.mkdir(exist_ok=True)
    if (target := shelf / path.name).exists():  # someone copied it
        target = target.with_stem(f"{path.stem}-{os.urandom(4).hex()}")
    return path.rename(target)


class Store(UnsavedStore):
    def __init__(self, folder: Path, engine: str = "auto") -> None:
        self.messages: list[str] = []
        self.folder, self._engine = folder, engine
        self._games, self._profile_path = folder / history.OPEN, folder / "profile.json"
        self.profile = self._read_profile() or Profile()

    def new_slot(self, game: SavedGame, resumes: bool = True) -> FileSlot:
        name = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(4).hex()}.save"
        return FileSlot(self.folder / (history.OPEN if resumes else history.CLOSED) / name, game)

    def resume(self, rules: Rules | None) -> FileSlot | None:
        """The latest open game that no one is playing; with `rules`, the latest that has them."""
        for path in self._saves():
            with suppress(InvalidValueError):
                slot = self.open(path)
                if rules in (None, slot.game.timeline.rules):
                    return slot
                slot.close()
        return None

    def open(self, path: Path) -> FileSlot:
        """A kept game, to play on. One from the history is an open game again."""
        try:
            if path.parent.name == history.CLOSED:
                _locked(path).release()  # it may be one that is being followed
                with suppress(OSError):
                    path.with_suffix(".lock").unlink()
                path = _moved(path, self._games)
        except OSError as error:
            raise InvalidValueError(f"cannot move {path}: {reason(error)}") from None
        lock = _locked(path)
        loaded = self.read(path, save.MAX_BYTES, self._parse_save)
        if loaded is None:
            lock.release()
            raise InvalidValueError("it cannot be read")
        slot = FileSlot(path, *loaded)
        slot.lock = lock
        return slot

    def entries(self) -> list[history.Entry]:
        """Every kept game, newest first. No file stays open."""
        return history.list_games(
            self.folder, lambda path: self.read(path, save.MAX_BYTES, save.parse_save)
        )

    def delete(self, path: Path) -> None:
        lock = _locked(path)
        try:
            path.unlink(missing_ok=True)
            self.notes_path(path).unlink(missing_ok=True)
        except OSError as error:
            raise InvalidValueError(reason(error)) from None
        finally:
            lock.release()
        with suppress(OSError):
            Path(lock.lock_file).unlink()

    def notes_path(self, game: Path) -> Path:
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
        self._change_profile(lambda profile: setattr(profile, "theme", name))

    def _saves(self) -> list[Path]:
        """The open games, latest first."""
        dated = []
        with suppress(OSError):
            for path in self._games.glob("*.save"):
                with suppress(OSError):  # another process may have just moved it
                    dated.append((path.stat().st_mtime, path))
        return [path for _, path in sorted(dated, reverse=True)]

    def _parse_save(self, content: bytes) -> tuple[SavedGame, bytes]:
        return save.parse_save(content, self._engine), save.whole_lines(content)

    def _read_profile(self) -> Profile | None:
        return self.read(self._profile_path, profile_format.MAX_BYTES, parse_profile)

    def _change_profile(self, change: Callable[[Profile], None]) -> None:
        """Change the file as it is now, since another game may have written to it."""
        change(self.profile)
        try:
            with changing(self._profile_path):
                stored = self._read_profile()
                if stored is None and self._profile_path.exists():
                    return  # it is one to leave alone
                self.profile = stored or self.profile
                change(self.profile)
                write_atomically(self._profile_path, str(self.profile).encode())
        except OSError as error:
            self.say(f"Best score and theme not saved: {reason(error)}.")

    def read(self, path: Path, limit: int, parse: Callable[[bytes], _T]) -> _T | None:
        try:
            if path.stat().st_size <= limit:
                return parse(path.read_bytes())
            self.say(f"{path} is over the limit of {limit // 10**6} MB, and was left alone.")
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            self.say(f"Cannot read {path}: {reason(error)}.")
        except NewerVersionError:
            self.say(f"A newer version of bitboard2048 wrote {path}; it was left alone.")
        except FormatError as error:
            self._set_aside(path, error)
        return None

    def _set_aside(self, path: Path, error: FormatError) -> None:
        aside = path.with_name(f"{path.name}.{os.urandom(2).hex()}.damaged")
        try:
            path.rename(aside)
        except OSError:
            self.say(f"A damaged file was skipped: {path} ({error}).")
        else:
            self.say(f"A damaged file was set aside as {aside} ({error}).")

    def say(self, message: str) -> None:
        if message not in self.messages:
            self.messages.append(message)
