"""Endgame tables in the user's cache folder: opens them, and first builds or repairs them."""

import threading
import warnings
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from weakref import WeakSet

from bitboard2048._util.files import os_error_text
from bitboard2048._util.machine import free_memory, size_text
from bitboard2048._util.waiting import Advance, only_quick
from bitboard2048.errors import FormatError, InvalidValueError
from bitboard2048.solver import cache
from bitboard2048.solver.endgames import building
from bitboard2048.solver.endgames.building import FileLayout
from bitboard2048.solver.endgames.endgame import Endgame
from bitboard2048.solver.endgames.probing import Probe
from bitboard2048.solver.endgames.ranking import MAX_LAYER_SIZE, new_ranking
from bitboard2048.tensor_file import ENDGAME, open_tensors, unmap

_QUICK_BOARDS = 500_000_000  # a few seconds' work

_open_files: "WeakSet[TableFile]" = WeakSet()
_mapping_lock = threading.Lock()  # no file is mapped while a damaged one is unmapped and renamed


def path_of(endgame: Endgame) -> Path:
    """Return where an endgame's finished table is kept."""
    return cache.cache_folder() / f"endgame-{endgame.key:016x}.v1.safetensors"


def check_can_build(endgame: Endgame, path: Path) -> None:
    """Refuse at once a table that does not fit here, or would replace a newer release's file."""
    files = path, path.with_suffix(cache.UNFINISHED)
    cache.refuse_newer(*files)
    cost, memory = endgame.cost(), free_memory()
    disk = cache.free_disk() + sum(file.stat().st_size for file in files if file.exists())
    if cost.layer_memory > memory or cache.DISK_MARGIN * cost.disk > disk:
        raise InvalidValueError(
            f"the table for {endgame} cannot fit. It has {cost}; and {size_text(memory)} of memory "
            f"and {size_text(disk)} of disk are free. A lower goal or more locked tiles need less, "
            "and the agent deep needs no table"
        )
    if cost.largest_layer > MAX_LAYER_SIZE:
        raise InvalidValueError(
            f"the table for {endgame} has {cost.largest_layer:,} boards of one sum, "
            f"and the limit is {MAX_LAYER_SIZE:,}"
        )


class TableFile:
    """An endgame's table, mapped from the cache. It is built if need be. Threads may share one.

    A damaged file is repaired under the name of an unfinished one. Windows refuses to rename a
    mapped file, so all of this process's mappings of it are closed first, each once its readers
    have left. They open again at their next read.
    """

    def __init__(self, endgame: Endgame, progress: cache.Progress = None) -> None:
        self.endgame, self.path = endgame, path_of(endgame)
        self._part = self.path.with_suffix(cache.UNFINISHED)
        self._probe: Probe | None = None
        self._readers = 0
        self._state = threading.Condition()  # guards those two
        if not self._try_to_map():
            self._build(progress)

    def read(self, reader: Callable[[Probe], bool]) -> None:
        """Call `reader`, which returns False if it meets damage. Then repair, and call it again.

        The reader must not keep the probe, whose arrays are valid only during the call.
        """
        for is_repaired in (False, True):
            probe = self._enter()
            try:
                if reader(probe):
                    return
            finally:
                with self._state:
                    self._readers -= 1
                    self._state.notify_all()
            if is_repaired:
                raise FormatError(f"{self.path} is damaged again: its disk may be failing")
            self._build(damaged=probe)

    def _enter(self) -> Probe:
        """Count one more reader, and return the probe."""
        while True:
            with self._state:
                if self._probe is not None:
                    self._readers += 1
                    return self._probe
            if not self._try_to_map():
                self._build()

    def _try_to_map(self) -> bool:
        with suppress(FormatError, OSError):
            self._map()
            return True
        return False

    def _map(self) -> None:
        with _mapping_lock:
            if self._probe is None:
                self._probe = _load(self.path, self.endgame)
                self.ranking = self._probe.ranking  # which is not mapped, and so stays valid
                _open_files.add(self)

    def _unmap(self) -> None:
        with self._state:
            probe, self._probe = self._probe, None
            self._state.wait_for(lambda: self._readers == 0)
        if probe is not None:
            unmap(probe.blocks.words)

    def _build(self, progress: cache.Progress = None, damaged: Probe | None = None) -> None:
        """Make the file whole, and map it. `damaged` is a probe that met damage in it."""
        endgame, cost = self.endgame, self.endgame.cost()
        millions = -(-cost.boards // 10**6)
        try:
            check_can_build(endgame, self.path)
            if only_quick.get() and cost.boards > _QUICK_BOARDS:
                raise InvalidValueError(
                    f"the table for {endgame} is {self._status()}. It has {cost}. To make it, run\n"
                    f"  bitboard2048 solve {endgame.options()}"
                )
            with (
                cache.show_progress(progress, millions, "million boards") as advance,
                cache.file_lock(self.path, advance),
            ):
                # Another process or thread may have done the work while this one waited.
                is_still_damaged = damaged is not None and damaged is self._probe
                if is_still_damaged or not self._try_to_map():
                    self._solve(
                        lambda done, status: advance(done * millions // cost.boards, status)
                    )
        except OSError as error:
            if self._part.exists():
                advice = "the layers so far are kept, and solving again goes on from them"
            elif self.path.exists():
                advice = "to repair the table, close any other program that uses it"
            else:
                advice = "BITBOARD2048_CACHE can name another folder for tables"
            filename = error.filename or str(self._part)
            raise OSError(error.errno, f"{os_error_text(error)}; {advice}", filename) from None

    def _solve(self, advance: Advance) -> None:
        """Do the work of `_build`, with the file's lock held. `advance` counts boards."""
        cache.refuse_newer(self.path, self._part)
        if self.path.exists():
            warnings.warn(f"{self.path} is damaged; solving it again from there", stacklevel=5)
            with _mapping_lock:
                for file in _open_files:
                    if file.path == self.path:
                        file._unmap()
                self.path.replace(self._part)
        status = f"solving {self.endgame}"
        with closing(building.build(self._part, self.endgame)) as steps:
            for done in steps:
                advance(done, status)
        self._part.replace(self.path)
        self._map()

    def _status(self) -> str:
        if self.path.exists():
            return "damaged"
        return "unfinished" if self._part.exists() else "not made yet"


def _load(path: Path, endgame: Endgame) -> Probe:
    """Check a table's header, and map its blocks."""
    file = open_tensors(path, ENDGAME)
    ranking = new_ranking(endgame)
    layout = FileLayout.of(ranking)
    with path.open("rb") as stream:
        header = stream.read(building.HEADER_BYTES)
        if header != building.header(endgame, layout, file.length("words")):
            raise file.damaged("it is the table of another endgame")
        blocks = building.map_blocks(stream, endgame, layout)
    return Probe(ranking, layout.first_blocks, blocks, endgame.goal_bits)
