"""Networks on disk: safetensors, with a format, a version and each tensor's checksum as notes."""

import json
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from bitboard2048._util.checks import shown
from bitboard2048._util.files import StrPath, as_path, reason, replacing
from bitboard2048._util.machine import check_memory
from bitboard2048.errors import FormatError, NewerVersionError
from bitboard2048.jit.compiler import Array

NTUPLE, SURVIVAL = "bitboard2048 ntuple", "bitboard2048 survival"
VERSIONS = {NTUPLE: 1, SURVIVAL: 1}
MAX_HEADER_BYTES = 1_000_000

_DESCRIPTIONS = {
    NTUPLE: "an n-tuple network, for ntuple",
    SURVIVAL: "a survival network, for expert",
}
_DTYPES = {"F32": "<f4", "I8": "i1", "U8": "u1", "I16": "<i2", "U32": "<u4", "U64": "<u8"}
_CHUNK = 1 << 22  # values checked between chances to hear Ctrl-C


def _chunks(tensor: Array) -> list[Array]:
    flat = tensor.reshape(-1)
    return [flat[start : start + _CHUNK] for start in range(0, len(flat), _CHUNK)]


def _checksum(tensor: Array) -> str:
    crc = 0
    for chunk in _chunks(tensor):
        crc = zlib.crc32(chunk.data, crc)
    return f"{crc:08x}"


def is_finite(tensor: Array) -> bool:
    return tensor.dtype.kind != "f" or all(np.isfinite(chunk).all() for chunk in _chunks(tensor))


def write_tensors(
    path: StrPath, kind: str, tensors: dict[str, Array], notes: dict[str, str]
) -> None:
    """Write a file atomically. The same contents always give the same bytes."""
    metadata = {"format": kind, "version": str(VERSIONS[kind])}
    metadata |= {f"crc32.{name}": _checksum(tensor) for name, tensor in tensors.items()}
    with replacing(path) as scratch:
        try:
            save_file(tensors, scratch, metadata | notes)
        except SafetensorError as error:
            raise OSError(None, str(error), str(path)) from None
        with scratch.open("rb+") as file:  # the library writes the notes in a random order
            length = int.from_bytes(file.read(8), "little")
            header = json.dumps(
                json.loads(file.read(length)), sort_keys=True, separators=(",", ":")
            )
            file.seek(8)
            file.write(header.encode().ljust(length))


class TensorFile(NamedTuple):
    """A file whose header has been checked. Its tensors are read on demand."""

    path: Path
    notes: dict[str, str]
    entries: dict[str, Any]
    start: int  # of the tensors

    def damaged(self, fault: str) -> FormatError:
        return FormatError(f"{self.path} is damaged: {fault}")

    def length(self, name: str) -> int:
        """How many rows a tensor has; 0 if it is missing."""
        shape: list[int] = self.entries.get(name, {}).get("shape") or [0]
        return shape[0]

    def read(self, name: str, dtype: Any, shape: tuple[int, ...], mapped: bool = False) -> Array:
        """A tensor: copied so that it can change, or mapped read-only, which processes share."""
        entry, dtype = self.entries.get(name, {}), np.dtype(dtype).newbyteorder("<")
        if _DTYPES.get(entry.get("dtype"), "?") != dtype or entry["shape"] != list(shape):
            raise self.damaged(f"it needs {name} of {dtype.name}, shaped {list(shape)}")
        offset, count = self.start + entry["data_offsets"][0], int(np.prod(shape))
        if mapped and offset % dtype.itemsize == 0:
            tensor = np.asarray(np.memmap(self.path, dtype, "r", offset, shape))
        else:
            check_memory(dtype.itemsize * count, f"loading {self.path}")
            tensor = np.fromfile(self.path, dtype, count, offset=offset).reshape(shape)
        if _checksum(tensor) != self.notes.get(f"crc32.{name}"):
            raise self.damaged(f"the checksum of its {name} is wrong")
        if not is_finite(tensor):
            raise self.damaged(f"its {name} are not all finite")
        return tensor


def open_tensors(path: StrPath, kind: str | None = None) -> TensorFile:
    """Check the header of a network's file, of this `kind` or any. Errors name file and cause."""
    try:
        return _open(as_path(path), kind)
    except OSError as error:
        raise FormatError(f"cannot read {path}: {reason(error)}") from None
    except FormatError as error:
        raise type(error)(f"cannot use {path}: {error}") from None


def _open(path: Path, kind: str | None) -> TensorFile:
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        header = file.read(min(length, MAX_HEADER_BYTES))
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
    if kind is not None and kind != found:
        raise FormatError(f"it is {_DESCRIPTIONS[found]}, and not {_DESCRIPTIONS[kind]}")
    if (version := notes.get("version", "")) != str(VERSIONS[found]):
        if version.isdecimal() and version.strip("0"):
            raise NewerVersionError(f"it has version {version[:9]}: it needs a newer bitboard2048")
        raise FormatError(f"it is damaged: its version is {shown(version)}")
    tensors = {name: entry for name, entry in entries.items() if isinstance(entry, dict)}
    return TensorFile(path, notes, tensors, 8 + length)
