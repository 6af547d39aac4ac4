"""Tables in the user's cache folder: found there, or else made and put there."""

import shutil
import warnings
from contextlib import closing, suppress
from pathlib import Path

from bitboard2048._util.files import reason
from bitboard2048._util.machine import free_memory, size_text
from bitboard2048._util.waiting import only_quick
from bitboard2048.errors import FormatError, InvalidValueError
from bitboard2048.solver.cache import Progress, cache_folder, showing, turn_at
from bitboard2048.solver.endgames import building
from bitboard2048.solver.endgames.building import Shelves
from bitboard2048.solver.endgames.endgame import Endgame
from bitboard2048.solver.endgames.probing import Probe
from bitboard2048.solver.endgames.ranking import MAX_LAYER_SIZE, new_ranking
from bitboard2048.tensor_file import ENDGAME, open_tensors

UNFINISHED = ".part"

_DISK_MARGIN = 1.25  # tables have taken from 0.5 to 1 bytes a board
_QUICK_BOARDS = 500_000_000  # a few seconds' work


def path_of(endgame: Endgame) -> Path:
    return cache_folder() / f"endgame-{endgame.key:016x}.v1.safetensors"


def stored_table(endgame: Endgame, progress: Progress = None, damaged: bool = False) -> Probe:
    """The table, mapped. One that is missing or `damaged` is first made, or mended."""
    path = path_of(endgame)
    if not damaged:
        with suppress(FormatError, OSError):
            return _load(path, endgame)
    cost, part = endgame.cost(), path.with_suffix(UNFINISHED)
    if only_quick.get() and cost.boards > _QUICK_BOARDS:
        check_fits(endgame)
        state = "damaged" if path.exists() else "unfinished" if part.exists() else "not made yet"
        raise InvalidValueError(
            f"the table for {endgame} is {state}. It has {cost}. To make it, run\n"
            f"  bitboard2048 solve {endgame.options()}"
        )
    try:
        check_fits(endgame)
        millions = -(-cost.boards // 10**6)
        with showing(progress, millions, "million boards") as advance, turn_at(path, advance):
            if not damaged:
                with suppress(FormatError, OSError):  # another process may have made it meanwhile
                    return _load(path, endgame)
            if path.exists():
                warnings.warn(f"{path} is damaged; solving it again from there", stacklevel=3)
                path.replace(part)
            status = f"solving {endgame}"
            with closing(building.build(part, endgame, new_ranking(endgame))) as steps:
                for done in steps:
                    advance(done * millions // cost.boards, status)
            part.replace(path)
            return _load(path, endgame)
    except OSError as error:
        cure = "the layers so far are kept, and solving again goes on from them"
        if not part.exists():
            cure = "BITBOARD2048_CACHE can name another folder for tables"
        raise OSError(
            error.errno, f"{reason(error)}; {cure}", error.filename or str(part)
        ) from None


def check_fits(endgame: Endgame) -> None:
    """Refuse at once what cannot be made here."""
    cost, path = endgame.cost(), path_of(endgame)
    folder = next(folder for folder in path.absolute().parents if folder.exists())
    begun = sum(
        each.stat().st_size for each in (path, path.with_suffix(UNFINISHED)) if each.exists()
    )
    memory, disk = free_memory(), shutil.disk_usage(folder).free + begun
    if cost.layer_memory > memory or _DISK_MARGIN * cost.disk > disk:
        raise InvalidValueError(
            f"the table for {endgame} cannot fit. It has {cost}; and {size_text(memory)} of memory "
            f"and {size_text(disk)} of disk are free. A lower goal or more locked tiles need less"
        )
    if cost.largest_layer > MAX_LAYER_SIZE:
        raise InvalidValueError(
            f"the table for {endgame} has {cost.largest_layer:,} boards of one sum, "
            f"and the limit is {MAX_LAYER_SIZE:,}"
        )


def _load(path: Path, endgame: Endgame) -> Probe:
    file = open_tensors(path, ENDGAME)
    ranking = new_ranking(endgame)
    shelves = Shelves.of(ranking)
    with path.open("rb") as stream:
        if stream.read(building.HEADER_BYTES) != building.header(
            endgame, shelves, file.length("words")
        ):
            raise file.damaged("it is the table of another endgame")
        blocks = building.mapped_blocks(stream, endgame, shelves)
    return Probe(ranking, shelves.firsts, blocks, endgame.goal_bits)
