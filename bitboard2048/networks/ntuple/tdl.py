"""Reads the weight files of TDL2048+ (github.com/moporgic/TDL2048). Numbers are little-endian.

    the file   ["w"]  0  how many tables (4 bytes)  the tables
    a table    4  its name (4)  the name's digits (2)  0 (2)  blocks  0 (2)
    a block    the size of a number (2)  how many (8)  the numbers

A table's first block has its weights, and any others have the state of training. Its name, in
hexadecimal, lists its cells, and the first of those has the lowest four bits of an index. Leading
zeros mean nothing: 012345, 00012345 and 12345 are one pattern, whose table's length tells that it
has six cells. A digit before the cells, as in 10012345, is the stage of a multi-stage network.
"""

import re
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from bitboard2048._util.files import StrPath, as_path
from bitboard2048._util.machine import check_memory
from bitboard2048.errors import FormatError
from bitboard2048.jit.compiler import Array
from bitboard2048.networks.ntuple.kernels import stored_bit
from bitboard2048.networks.ntuple.patterns import MAX_PATTERNS, MAX_WEIGHTS, Patterns
from bitboard2048.tensor_file import is_finite

_BEGINNING = re.compile(rb"w?\0([^\0])\0\0\0(?=\x04)")  # no safetensors file begins so
_MAX_BLOCKS = 8

Cells = tuple[int, ...]


class _Table(NamedTuple):
    cells: Cells
    offset: int  # of its weights in the file
    float_bytes: int


def is_tdl_file(path: StrPath) -> bool:
    """Return whether a file begins as TDL2048+'s weights do."""
    try:
        with as_path(path).open("rb") as file:
            return bool(_BEGINNING.match(file.read(8)))
    except OSError:
        return False


def read_tdl_file(path: StrPath) -> tuple[Patterns, Array]:
    """Return the patterns in a file, and their weights in our order."""
    try:
        with as_path(path).open("rb") as file:
            return _read(file)
    except (FormatError, struct.error) as error:
        fault = error if isinstance(error, FormatError) else "it is cut short"
        raise FormatError(f"cannot use the TDL2048+ weights in {path}: {fault}") from None


def _read(file: BinaryIO) -> tuple[Patterns, Array]:
    """Tables of the same pattern are averaged, as that program does with an ensemble."""
    copies: dict[Cells, list[_Table]] = {}
    for table in _list_tables(file):
        copies.setdefault(table.cells, []).append(table)
    sizes = [16 ** len(cells) for cells in copies]
    if len(sizes) > MAX_PATTERNS or sum(sizes) > MAX_WEIGHTS:
        raise FormatError(f"the limits are {MAX_PATTERNS} tables and 2**32 - 1 weights")
    check_memory(4 * sum(sizes) + 12 * max(sizes), f"the network in {file.name}")
    weights = np.zeros(sum(sizes), np.float32)
    for mean, tables in zip(np.split(weights, np.cumsum(sizes)), copies.values(), strict=False):
        for table in tables:
            file.seek(table.offset)
            plain = np.fromfile(file, f"<f{table.float_bytes}", len(mean))
            with np.errstate(over="ignore", invalid="ignore"):
                mean += _in_our_order(plain, table.cells) / len(tables)
    if not is_finite(weights):
        raise FormatError("its weights are not all finite")
    weights.flags.writeable = False
    return tuple(tuple(sorted(cells)) for cells in copies), weights


def _list_tables(file: BinaryIO) -> Iterator[_Table]:
    def read(layout: str) -> tuple[int, ...]:
        return struct.unpack(f"<{layout}", file.read(struct.calcsize(f"<{layout}")))

    beginning = _BEGINNING.match(file.read(8))
    assert beginning
    file.seek(beginning.end())
    table_count = beginning[1][0]
    for number in range(1, table_count + 1):
        code, name, _, name_is_text, float_bytes, count = read("BIHHHQ")
        if code != 4 or float_bytes not in (2, 4, 8):
            raise FormatError(f"table {number} is of an unknown kind")
        cell_count = count.bit_length() // 4
        cells = tuple(int(digit, 16) for digit in f"{name:0{cell_count}x}")
        if not name_is_text and len(cells) == 8 > cell_count:
            raise FormatError(f"table {number} is for a later stage, and only one can be read")
        if name_is_text or count != 16 ** len(cells) or len(set(cells)) < len(cells):
            raise FormatError(f"table {number} is not a pattern of cells")
        yield _Table(cells, file.tell(), float_bytes)
        for _ in range(_MAX_BLOCKS):
            file.seek(min(float_bytes * count, 2**40), 1)
            [float_bytes] = read("H")
            if not float_bytes:
                break
            [count] = read("Q")
        else:
            raise FormatError(f"table {number} has too many blocks")


def _in_our_order(plain: Array, cells: Cells) -> Array:
    """Reorder a table. Bits of an index move only in pairs, so each pair is an axis to permute."""
    last, sources = 2 * len(cells) - 1, [0] * (2 * len(cells))  # the last axis has the lowest pair
    for written, cell in enumerate(cells):
        for half in range(2):
            ours = stored_bit(4 * sorted(cells).index(cell) + 2 * half, len(cells)) // 2
            sources[last - ours] = last - (2 * written + half)
    return plain.reshape((4,) * len(sources)).transpose(sources).ravel()
