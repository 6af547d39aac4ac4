"""Arrays on disk: safetensors, with a format, a version and each tensor's checksum as notes."""

import json
import math
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray
from safetensors import SafetensorError, safe_open

from bitboard2048._util.checks import shown
from bitboard2048._util.files import StrPath, as_path, reason, replacing
from bitboard2048._util.machine import check_memory
from bitboard2048.errors import FormatError, NewerVersionError

Array = NDArray[Any]

NTUPLE, SURVIVAL, SOLUTION = "bitboard2048 ntuple", "bitboard2048 survival", "bitboard2048 solution"
NTUPLE_OFF_4X4 = "bitboard2048 ntuple grid"  # apart, or version 1.0 would take it for 4x4
ENDGAME = "bitboard2048 endgame"
VERSIONS = {NTUPLE: 1, NTUPLE_OFF_4X4: 1, SURVIVAL: 2, SOLUTION: 1, ENDGAME: 1}  # the newest
MAX_HEADER_BYTES = 1_000_000

_DESCRIPTIONS = {
    NTUPLE: "an n-tuple network, for ntuple",
    SURVIVAL: "a survival network, for expert",
    SOLUTION: "a solved grid",
    ENDGAME: "an endgame table",
}
_CODES = {"f8": "F64", "f4": "F32", "i1": "I8", "u1": "U8", "i2": "I16", "u4": "U32", "u8": "U64"}
_CHUNK = 1 << 20  # values handled between chances to hear Ctrl-C


def _chunks(*tensors: Array) -> Iterator[Array]:
    for flat in (tensor.reshape(-1) for tensor in tensors):
        yield from (flat[start : start + _CHUNK] for start in range(0, len(flat), _CHUNK))


def is_finite(tensor: Array) -> bool:
    return tensor.dtype.kind != "f" or all(np.isfinite(chunk).all() for chunk in _chunks(tensor))


def header_of(
    kind: str,
    version: int,
    notes: dict[str, str],
    shapes: Mapping[str, tuple[DTypeLike, list[int]]],
    room: int = 8,
) -> bytes:
    """What goes before tensors that are in that order, padded to a multiple of `room` bytes."""
    header: dict[str, Any] = {"__metadata__": {"format": kind, "version": str(version)} | notes}
    end = 0
    for name, (dtype, shape) in shapes.items():
        start, end = end, end + np.dtype(dtype).itemsize * math.prod(shape)
        code = _CODES[np.dtype(dtype).str[1:]]
        header[name] = {"dtype": code, "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header, sort_keys=True, separators=(",", ":")).encode()
    text += b" " * (-(8 + len(text)) % room)
    return len(text).to_bytes(8, "little") + text


def write_tensors(
    path: StrPath,
    kind: str,
    tensors: Mapping[str, Array | list[Array]],
    notes: dict[str, str],
    version: int = 1,
) -> None:
    """Write a file atomically. A list of arrays is one tensor, end to end.

    The library's writer would copy each tensor, and put the notes in a random order.
    """
    parts = {name: t if isinstance(t, list) else [t] for name, t in tensors.items()}
    order = sorted(parts, key=lambda name: -parts[name][0].itemsize)  # so that each is aligned
    notes, shapes = notes.copy(), {}
    for name in order:
        first, crc = parts[name][0], 0
        for chunk in _chunks(*parts[name]):
            crc = zlib.crc32(chunk.data, crc)
        notes[f"crc32.{name}"] = f"{crc:08x}"
        shapes[name] = first.dtype, [sum(map(len, parts[name])), *first.shape[1:]]
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(header_of(kind, version, notes, shapes))
        for name in order:
            file.writelines(chunk.data for chunk in _chunks(*parts[name]))


class TensorFile(NamedTuple):
    """A file whose header has been checked. Its tensors are read on demand."""

    path: Path
    notes: dict[str, str]
    entries: dict[str, Any]
    start: int  # of the tensors

    def damaged(self, fault: str) -> FormatError:
        return FormatError(f"{self.path} is damaged: {fault}")

    @property
    def version(self) -> int:
        return int(self.notes["version"])

    def length(self, name: str, axis: int = 0) -> int:
        """How long a tensor is; 0 if it is missing."""
        shape: list[int] = self.entries.get(name, {}).get("shape", [])
        return shape[axis] if axis < len(shape) else 0

    def read(self, name: str, dtype: Any, shape: tuple[int, ...], mapped: bool = False) -> Array:
        """A checked tensor. Map only a file that nobody will write over: that would crash."""
        entry, dtype = self.entries.get(name, {}), np.dtype(dtype).newbyteorder("<")
        if entry.get("dtype") != _CODES[dtype.str[1:]] or entry["shape"] != list(shape):
            raise self.damaged(f"it needs {name} of {dtype.name}, shaped {list(shape)}")
        offset, count, crc = self.start + entry["data_offsets"][0], math.prod(shape), 0
        check_memory(0 if mapped else dtype.itemsize * count, f"loading {self.path}")
        room = np.empty(min(count, _CHUNK) if mapped else count, dtype)
        with self.path.open("rb") as file:
            file.seek(offset)
            for start in range(0, count, _CHUNK):
                chunk = room[0 if mapped else start :][: min(_CHUNK, count - start)]
                file.readinto(chunk.data)
                crc = zlib.crc32(chunk.data, crc)
            if f"{crc:08x}" != self.notes.get(f"crc32.{name}"):
                raise self.damaged(f"the checksum of its {name} is wrong")
            if mapped and count:
                return np.asarray(np.memmap(file, dtype, "r", offset, shape))
        if not is_finite(room):
            raise self.damaged(f"its {name} are not all finite")
        return room.reshape(shape)


def open_tensors(path: StrPath, kind: str | None = None) -> TensorFile:
    """Check the header of a file of this `kind`, or of any network. Errors name file and cause."""
    try:
        return _open(as_path(path), kind)
    except OSError as error:
        raise FormatError(f"cannot read {path}: {reason(error)}") from None
    except FormatError as error:
        raise type(error)(f"cannot use {path}: {error}") from None


def unchecked_notes(path: Path) -> Any:
    """Those of a file that may be unfinished. What is no such file raises as JSON and dicts do."""
    return json.loads(_read_header(path)[1])["__metadata__"]


def _read_header(path: Path) -> tuple[int, bytes]:
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        return length, file.read(min(length, MAX_HEADER_BYTES))


def _open(path: Path, kind: str | None) -> TensorFile:
    length, header = _read_header(path)
    if not header.lstrip().startswith(b"{"):
        raise FormatError("it is not a safetensors file, as training writes")
    if length > MAX_HEADER_BYTES:
        raise FormatError("its header is over the limit of 1 MB")
    try:
        with safe_open(path, "numpy") as checked:
            notes = checked.metadata() or {}
        entries: dict[str, Any] = json.loads(header)  # the library does not tell offsets
    except (SafetensorError, ValueError) as error:
        raise FormatError(f"it is damaged or cut short ({error!s:.200})") from None
    found = notes.get("format", "")
    if found not in VERSIONS:
        raise FormatError("it is a safetensors file, but not a bitboard2048 network")
    newest, found = VERSIONS[found], NTUPLE if found == NTUPLE_OFF_4X4 else found
    if found not in ([kind] if kind else [NTUPLE, SURVIVAL]):
        wanted = _DESCRIPTIONS[kind] if kind else "a network"
        raise FormatError(f"it is {_DESCRIPTIONS[found]}, and not {wanted}")
    if (version := notes.get("version", "")) not in map(str, range(1, newest + 1)):
        if version.isdecimal() and version.strip("0"):
            raise NewerVersionError(f"it has version {version[:9]}: it needs a newer bitboard2048")
        raise FormatError(f"it is damaged: its version is {shown(version)}")
    tensors = {name: entry for name, entry in entries.items() if isinstance(entry, dict)}
    return TensorFile(path, notes, tensors, 8 + length)
