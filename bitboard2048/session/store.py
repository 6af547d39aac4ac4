"""The player's state folder: one file for each saved game, and one for best scores and theme.

Nothing here raises for a bad disk or a bad file. It adds to `messages`, and play goes on.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import platformdirs
from filelock import BaseFileLock, FileLock, Timeout

from bitboard2048._util.files import reason, write_atomically
from bitboard2048.core.rules import Rules
from bitboard2048.errors import FormatError, NewerVersionError
from bitboard2048.formats import profile as profile_format
from bitboard2048.formats import save
from bitboard2048.formats.profile import Profile, best_score_key, parse_profile
from bitboard2048.formats.save import SavedGame
from bitboard2048.session.memory import Memory, Slot

_T = TypeVar("_T")


def state_folder() -> Path:
    chosen = os.environ.get("BITBOARD2048_HOME")
    return Path(chosen).expanduser() if chosen else platformdirs.user_state_path("bitboard2048")


def _lock_for(path: Path) -> BaseFileLock:
    return FileLock(path.with_suffix(".lock"), timeout=0)


class FileSlot(Slot):
    """One game's file. Its lock keeps every other process out until `close`."""

    def __init__(
        self, path: Path, game: SavedGame, written: bytes = b"", played: float = 0
    ) -> None:
        super().__init__(game)
        self.path, self.played = path, played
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
                self.lock.acquire()
                write_atomically(self.path, bytes(self._written) + content)
        except OSError as error:
            self.failure = f"Not saved: {reason(error)}"
        else:
            self._written += content
            self.game.unwritten = self.failure = ""

    def bring_forward(self) -> None:
        self.flush(unplayed=True)
        with suppress(OSError):
            os.utime(self.path)

    def close(self, discard: bool = False) -> None:
        if discard and self.lock.is_locked:
            with suppress(OSError):
                self.path.unlink()
        self.lock.release()
        if discard:
            with suppress(OSError):
                Path(self.lock.lock_file).unlink()


class Store(Memory):
    def __init__(self, folder: Path, engine: str = "auto") -> None:
        self.messages: list[str] = []
        self._games, self._profile_path, self._engine = (
            folder / "games",
            folder / "profile.json",
            engine,
        )
        self.profile = self._read_profile() or Profile()

    def new_slot(self, game: SavedGame) -> Slot:
        name = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(4).hex()}.save"
        return FileSlot(self._games / name, game)

    def open_slots(self) -> Iterator[FileSlot]:
        """The saved games that no one is playing, latest first. The caller closes each."""
        for played, path in self._saves():
            lock = _lock_for(path)
            try:
                lock.acquire()
            except Timeout:
                continue
            except OSError:
                pass  # a read-only folder: the game can still be played
            loaded = self._read(path, save.MAX_BYTES, self._parse_save)
            if loaded is None:
                lock.release()
                continue
            slot = FileSlot(path, *loaded, played)
            slot.lock = lock
            yield slot

    def resume(self, rules: Rules | None) -> FileSlot | None:
        """The latest saved game; if `rules` are given, the latest that has them."""
        for slot in self.open_slots():
            if rules in (None, slot.game.timeline.rules):
                return slot
            slot.close()
        return None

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

    def _saves(self) -> list[tuple[float, Path]]:
        dated = []
        with suppress(OSError):
            for path in self._games.glob("*.save"):
                with suppress(OSError):  # another process may have just discarded it
                    dated.append((path.stat().st_mtime, path))
        return sorted(dated, reverse=True)

    def _parse_save(self, content: bytes) -> tuple[SavedGame, bytes]:
        return save.parse_save(content, self._engine), save.whole_lines(content)

    def _read_profile(self) -> Profile | None:
        return self._read(self._profile_path, profile_format.MAX_BYTES, parse_profile)

    def _change_profile(self, change: Callable[[Profile], None]) -> None:
        """Change the file as it is now, since another game may have written to it."""
        change(self.profile)
        try:
            self._profile_path.parent.mkdir(parents=True, exist_ok=True)
            with _lock_for(self._profile_path).acquire(timeout=1):
                stored = self._read_profile()
                if stored is None and self._profile_path.exists():
                    return  # it is one to leave alone
                self.profile = stored or self.profile
                change(self.profile)
                write_atomically(self._profile_path, str(self.profile).encode())
        except OSError as error:
            self._say(f"Best score and theme not saved: {reason(error)}.")

    def _read(self, path: Path, limit: int, parse: Callable[[bytes], _T]) -> _T | None:
        try:
            if path.stat().st_size <= limit:
                return parse(path.read_bytes())
            self._say(f"{path} is over the limit of {limit // 10**6} MB, and was left alone.")
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            self._say(f"Cannot read {path}: {reason(error)}.")
        except NewerVersionError:
            self._say(f"A newer version of bitboard2048 wrote {path}; it was left alone.")
        except FormatError as error:
            self._set_aside(path, error)
        return None

    def _set_aside(self, path: Path, error: FormatError) -> None:
        aside = path.with_name(f"{path.name}.{os.urandom(2).hex()}.damaged")
        try:
            path.rename(aside)
        except OSError:
            self._say(f"A damaged file was skipped: {path} ({error}).")
        else:
            self._say(f"A damaged file was set aside as {aside} ({error}).")

    def _say(self, message: str) -> None:
        if message not in self.messages:
            self.messages.append(message)
