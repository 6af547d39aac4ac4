"""Reads and writes the package's array files: networks, books, solutions and endgame tables.

They are safetensors files. The metadata in the header has the file's `format`, its `version`, and
a checksum `crc32.NAME` for each tensor.

A file from a later release raises `NewerVersionError`, and must be left as it is. Any other fault
raises a plain `FormatError`. The first is a subclass of the second, so catch it first.
"""

import json
import math
import mmap
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray
from safetensors import SafetensorError, safe_open

from bitboard2048._util.checks import short_repr
from bitboard2048._util.files import StrPath, as_path, os_error_text, replacing
from bitboard2048._util.machine import check_memory
from bitboard2048.errors import FormatError, NewerVersionError

Array = NDArray[Any]

NTUPLE = "bitboard2048 ntuple"
NTUPLE_OFF_4X4 = "bitboard2048 ntuple grid"  # its own name, so that no reader takes it for 4x4
SURVIVAL = "bitboard2048 survival"
SOLUTION = "bitboard2048 solution"
ENDGAME = "bitboard2048 endgame"
BOOK = "bitboard2048 book"
# The newest version of each format.
VERSIONS = {NTUPLE: 1, NTUPLE_OFF_4X4: 1, SURVIVAL: 3, SOLUTION: 1, ENDGAME: 1, BOOK: 1}
MAX_HEADER_BYTES = 1_000_000

_DESCRIPTIONS = {
    NTUPLE: "an n-tuple network, for ntuple",
    SURVIVAL: "a survival network, for expert",
    SOLUTION: "a solved grid",
    ENDGAME: "an endgame table",
    BOOK: "a book of moves, for expert",
}
_CODES = {"f8": "F64", "f4": "F32", "i1": "I8", "u1": "U8", "i2": "I16", "u4": "U32", "u8": "U64"}
_CHUNK = 1 << 20  # values handled between checks for Ctrl-C


def _chunks(*tensors: Array) -> Iterator[Array]:
    for tensor in tensors:
        flat = tensor.reshape(-1)
        for start in range(0, len(flat), _CHUNK):
            yield flat[start : start + _CHUNK]


def is_finite(tensor: Array) -> bool:
    """Return whether a tensor has no NaN and no infinity, using little extra memory."""
    return tensor.dtype.kind != "f" or all(np.isfinite(chunk).all() for chunk in _chunks(tensor))


def header_of(
    file_format: str,
    version: int,
    metadata: dict[str, str],
    shapes: Mapping[str, tuple[DTypeLike, list[int]]],
    alignment: int = 8,
) -> bytes:
    """Return the header for tensors of these dtypes and shapes, which must follow in that order.

    It is padded to a multiple of `alignment` bytes.
    """
    header: dict[str, Any] = {
        "__metadata__": {"format": file_format, "version": str(version)} | metadata
    }
    end = 0
    for name, (dtype, shape) in shapes.items():
        start, end = end, end + np.dtype(dtype).itemsize * math.prod(shape)
        code = _CODES[np.dtype(dtype).str[1:]]
        header[name] = {"dtype": code, "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header, sort_keys=True, separators=(",", ":")).encode()
    text += b" " * (-(8 + len(text)) % alignment)
    return len(text).to_bytes(8, "little") + text


def write_tensors(
    path: StrPath,
    file_format: str,
    tensors: Mapping[str, Array | list[Array]],
    metadata: dict[str, str],
    version: int = 1,
) -> None:
    """Write a file atomically. A list of arrays is written end to end, as one tensor.

    The safetensors library's writer would copy each tensor, and put the metadata in a random order.
    """
    parts = {name: t if isinstance(t, list) else [t] for name, t in tensors.items()}
    order = sorted(parts, key=lambda name: -parts[name][0].itemsize)  # so that each is aligned
    metadata, shapes = metadata.copy(), {}
    for name in order:
        first, crc = parts[name][0], 0
        for chunk in _chunks(*parts[name]):
            crc = zlib.crc32(chunk.data, crc)
        metadata[f"crc32.{name}"] = f"{crc:08x}"
        shapes[name] = first.dtype, [sum(map(len, parts[name])), *first.shape[1:]]
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(header_of(file_format, version, metadata, shapes))
        for name in order:
            file.writelines(chunk.data for chunk in _chunks(*parts[name]))


class TensorFile(NamedTuple):
    """A file whose header has been checked. Its tensors are read on demand."""

    path: Path
    metadata: dict[str, str]
    entries: dict[str, Any]  # the dtype, shape and offsets of each tensor
    data_start: int

    @property
    def version(self) -> int:
        """The version of the format that the file was written in."""
        return int(self.metadata["version"])

    def damaged(self, fault: str) -> FormatError:
        """Return the error to raise for a fault in the file's contents."""
        return FormatError(f"{self.path} is damaged: {fault}")

    def length(self, name: str, axis: int = 0) -> int:
        """Return a tensor's length along an axis, or 0 if the file has no such tensor or axis."""
        shape: list[int] = self.entries.get(name, {}).get("shape", [])
        return shape[axis] if axis < len(shape) else 0

    def read(self, name: str, dtype: Any, shape: tuple[int, ...], mapped: bool = False) -> Array:
        """Return a tensor, after checking its dtype, shape and checksum.

        With `mapped`, it is a read-only view of the file, until `unmap`. Map only a file that
        nobody will write over in place, since that would crash the process.
        """
        entry, dtype = self.entries.get(name, {}), np.dtype(dtype).newbyteorder("<")
        if entry.get("dtype") != _CODES[dtype.str[1:]] or entry["shape"] != list(shape):
            raise self.damaged(f"it needs {name} of {dtype.name}, shaped {list(shape)}")
        offset, count, crc = self.data_start + entry["data_offsets"][0], math.prod(shape), 0
        check_memory(0 if mapped else dtype.itemsize * count, f"loading {self.path}")
        # A mapped tensor is read only for its checksum, so each chunk overwrites the last.
        buffer = np.empty(min(count, _CHUNK) if mapped else count, dtype)
        with self.path.open("rb") as file:
            file.seek(offset)
            for start in range(0, count, _CHUNK):
                chunk = buffer[0 if mapped else start :][: min(_CHUNK, count - start)]
                file.readinto(chunk.data)
                crc = zlib.crc32(chunk.data, crc)
            if f"{crc:08x}" != self.metadata.get(f"crc32.{name}"):
                raise self.damaged(f"the checksum of its {name} is wrong")
            if mapped and count:
                return np.asarray(np.memmap(file, dtype, "r", offset, shape))
        if not is_finite(buffer):
            raise self.damaged(f"its {name} are not all finite")
        return buffer.reshape(shape)


def unmap(array: Array) -> None:
    """Close the file mapping behind `array`, so that Windows lets the file be renamed or deleted.

    `array` is any view of a mapped tensor or of an `np.memmap`; others are left alone. Reading any
    view of that mapping afterwards, in any thread, crashes the process.
    """
    owner: Any = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, mmap.mmap):
        owner.close()


def open_tensors(path: StrPath, file_format: str | None = None) -> TensorFile:
    """Check the header of a file of this format, or with None, of either sort of network.

    Raises `NewerVersionError` for a later release's file, even an unfinished one, and `FormatError`
    for any other fault. The message names the file and the cause. The file is not left open.
    """
    try:
        return _open(as_path(path), file_format)
    except OSError as error:
        raise FormatError(f"cannot read {path}: {os_error_text(error)}") from None
    except FormatError as error:
        raise type(error)(f"cannot use {path}: {error}") from None


def unchecked_metadata(path: Path) -> dict[str, Any]:
    """Return the metadata of a file that may be unfinished, or {} if its header cannot be read."""
    try:
        return dict(json.loads(_read_header(path)[1])["__metadata__"])
    except (OSError, ValueError, TypeError, KeyError, RecursionError):
        return {}


def is_from_newer_release(path: Path) -> bool:
    """Return whether a file, whole or unfinished, has a format or version too new to read here."""
    metadata = unchecked_metadata(path)
    file_format, version = str(metadata.get("format")), str(metadata.get("version"))
    if not file_format.startswith("bitboard2048 ") or not version.isdecimal():
        return False
    return float(version) > VERSIONS.get(file_format, 0)  # `int` refuses thousands of digits


def _read_header(path: Path) -> tuple[int, bytes]:
    """Return the length that a file gives for its header, and the header up to the size limit."""
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        return length, file.read(min(length, MAX_HEADER_BYTES))


def _open(path: Path, wanted_format: str | None) -> TensorFile:
    length, header = _read_header(path)
    if not header.lstrip().startswith(b"{"):
        raise FormatError("it is not a safetensors file, as training writes")
    if length > MAX_HEADER_BYTES:
        raise FormatError("its header is over the limit of 1 MB")
    # This comes first, since a later release may write what the checks below would call damage.
    if is_from_newer_release(path):
        version = str(unchecked_metadata(path).get("version"))
        raise NewerVersionError(f"it has version {version[:9]}: it needs a newer bitboard2048")
    try:
        with safe_open(path, "numpy") as checked:
            metadata = checked.metadata() or {}
        entries: dict[str, Any] = json.loads(header)  # the library does not tell offsets
    except (SafetensorError, ValueError) as error:
        raise FormatError(f"it is damaged or cut short ({error!s:.200})") from None
    file_format, version = metadata.get("format", ""), metadata.get("version", "")
    if file_format not in VERSIONS:
        raise FormatError("it is a safetensors file, but not a bitboard2048 network")
    if version not in map(str, range(1, VERSIONS[file_format] + 1)):
        raise FormatError(f"it is damaged: its version is {short_repr(version)}")
    if file_format == NTUPLE_OFF_4X4:
        file_format = NTUPLE
    if file_format not in ([wanted_format] if wanted_format else [NTUPLE, SURVIVAL]):
        wanted = _DESCRIPTIONS[wanted_format] if wanted_format else "a network"
        raise FormatError(f"it is {_DESCRIPTIONS[file_format]}, and not {wanted}")
    tensors = {name: entry for name, entry in entries.items() if isinstance(entry, dict)}
    return TensorFile(path, metadata, tensors, 8 + length)
