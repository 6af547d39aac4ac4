"""The weight files of TDL2048+. Numbers are little-endian.

    the file   ["w"]  0  tables (4 bytes)
    a table    4  its cells as hex digits (4)  how many (2)  0 (2)  blocks  0 (2)
    a block    the size of a number (2)  how many (8)  the numbers

The first block has the weights, and any others the state of training. In an index, the first cell
as written has the lowest four bits.
"""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from bitboard2048._util.files import StrPath, as_path
from bitboard2048._util.machine import check_memory
from bitboard2048.errors import FormatError
from bitboard2048.jit.compiler import Array
from bitboard2048.networks.ntuple.kernels import stored_bit
from bitboard2048.networks.ntuple.patterns import MAX_PATTERNS, MAX_WEIGHTS, Patterns
from bitboard2048.tensor_file import is_finite

_BEGINNING = re.compile(rb"w?\0([^\0])\0\0\0(?=\x04)")  # no file of tensors begins so
_MOST_BLOCKS = 8

Cells = tuple[int, ...]


def is_tdl_file(path: StrPath) -> bool:
    try:
        with as_path(path).open("rb") as file:
            return bool(_BEGINNING.match(file.read(8)))
    except OSError:
        return False


def read_tdl_file(path: StrPath) -> tuple[Patterns, Array]:
    """Tables of one name are averaged, as that program does."""
    with as_path(path).open("rb") as file:
        try:
            places: dict[Cells, list[tuple[int, int]]] = defaultdict(list)
            for cells, *place in _tables(file):
                places[cells].append((place[0], place[1]))
            sizes = [16 ** len(cells) for cells in places]
            if len(sizes) > MAX_PATTERNS or sum(sizes) > MAX_WEIGHTS:
                raise FormatError(f"the limits are {MAX_PATTERNS} tables and 2**32 - 1 weights")
            check_memory(4 * sum(sizes) + 12 * max(sizes), f"the network in {path}")
            weights = np.zeros(sum(sizes), np.float32)
            for table, cells in zip(np.split(weights, np.cumsum(sizes)), places, strict=False):
                for offset, width in places[cells]:
                    file.seek(offset)
                    plain = np.fromfile(file, f"<f{width}", len(table))
                    with np.errstate(over="ignore", invalid="ignore"):
                        table += _in_our_order(plain, cells) / len(places[cells])
            if not is_finite(weights):
                raise FormatError("its weights are not all finite")
        except (FormatError, struct.error) as error:
            fault = error if isinstance(error, FormatError) else "it is cut short"
            raise FormatError(f"cannot use the TDL2048+ weights in {path}: {fault}") from None
    weights.flags.writeable = False
    return tuple(tuple(sorted(cells)) for cells in places), weights


def _tables(file: BinaryIO) -> Iterator[tuple[Cells, int, int]]:
    """Each one's cells, where its weights begin, and their width."""

    def read(layout: str) -> tuple[int, ...]:
        return struct.unpack(f"<{layout}", file.read(struct.calcsize(f"<{layout}")))

    beginning = _BEGINNING.match(file.read(8))
    assert beginning
    file.seek(beginning.end())
    for number in range(1, beginning[1][0] + 1):
        code, name, digits, is_text, width, count = read("BIHHHQ")
        digits = digits or count.bit_length() // 4  # older files leave it out
        if code != 4 or width not in (2, 4, 8):
            raise FormatError(f"table {number} is of an unknown kind")
        cells = tuple(int(digit, 16) for digit in f"{name:0{min(digits, 9)}x}")
        if is_text or count != 16 ** len(cells) or len(set(cells)) < len(cells):
            raise FormatError(f"table {number} is not a pattern of cells")
        yield cells, file.tell(), width
        for _ in range(_MOST_BLOCKS):
            file.seek(min(width * count, 2**40), 1)
            if not (width := read("H")[0]):
                break
            [count] = read("Q")
        else:
            raise FormatError(f"table {number} has too many blocks")


def _in_our_order(plain: Array, cells: Cells) -> Array:
    """Bits of an index move only in pairs, so each pair is an axis, the lowest last."""
    last, sources = 2 * len(cells) - 1, [0] * (2 * len(cells))
    for written, cell in enumerate(cells):
        for half in range(2):
            ours = stored_bit(4 * sorted(cells).index(cell) + 2 * half, len(cells)) // 2
            sources[last - ours] = last - (2 * written + half)
    return plain.reshape((4,) * len(sources)).transpose(sources).ravel()
