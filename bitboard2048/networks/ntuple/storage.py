"""The weights file: safetensors, with a version and a checksum for each tensor in its metadata."""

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
from bitboard2048.errors import Bitboard2048Error, FormatError, NewerVersionError
from bitboard2048.jit.compiler import Array
from bitboard2048.networks.ntuple.patterns import (
    MAX_WEIGHTS,
    Patterns,
    as_patterns,
    patterns_text,
    weight_count,
)

FORMAT = "bitboard2048 ntuple"
VERSION = 1
MAX_HEADER_BYTES = 1_000_000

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
    return all(np.isfinite(chunk).all() for chunk in _chunks(tensor))


def write(
    path: StrPath, patterns: Patterns, tensors: dict[str, Array], notes: dict[str, str]
) -> None:
    """Write `weights`, and any other tensors and notes, atomically."""
    metadata = {"format": FORMAT, "version": str(VERSION), "patterns": patterns_text(patterns)}
    metadata |= {f"crc32.{name}": _checksum(tensor) for name, tensor in tensors.items()}
    with replacing(path) as scratch:
        try:
            save_file(tensors, scratch, metadata | notes)
        except SafetensorError as error:
            raise OSError(None, str(error), str(path)) from None


class WeightsFile(NamedTuple):
    """A file whose header has been checked. Its tensors are read on demand."""

    path: Path
    patterns: Patterns
    notes: dict[str, str]
    places: dict[str, tuple[int, tuple[int, ...]]]  # each tensor's offset and shape

    def read(self, name: str, mapped: bool) -> Array:
        """A tensor: mapped read-only, which processes share, or copied so that it can change."""
        offset, shape = self.places[name]
        count = int(np.prod(shape))
        if mapped and offset % 4 == 0:
            tensor = np.asarray(np.memmap(self.path, "<f4", "r", offset, shape))
        else:
            check_memory(4 * count, f"loading {self.path}")
            tensor = np.fromfile(self.path, "<f4", count, offset=offset).reshape(shape)
        if _checksum(tensor) != self.notes.get(f"crc32.{name}"):
            raise FormatError(f"{self.path} is damaged: the checksum of its {name} is wrong")
        if not is_finite(tensor):
            raise FormatError(f"{self.path} is damaged: its {name} are not all finite")
        return tensor


def open_weights(path: StrPath) -> WeightsFile:
    """Check a file's header. Errors name the file and the cause."""
    file = as_path(path)
    try:
        return _open(file)
    except OSError as error:
        raise FormatError(f"cannot read {path}: {reason(error)}") from None
    except Bitboard2048Error as error:
        kind = type(error) if isinstance(error, FormatError) else FormatError
        raise kind(f"cannot use {path}: {error}") from None


def _open(path: Path) -> WeightsFile:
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
        raise FormatError(f"it is damaged or cut short ({error})") from None
    if notes.get("format") != FORMAT:
        raise FormatError("it is a safetensors file, but not a bitboard2048 network")
    if (version := notes.get("version", "")) != str(VERSION):
        if version.isdecimal() and version.strip("0"):
            raise NewerVersionError(f"it has version {version[:9]}: it needs a newer bitboard2048")
        raise FormatError(f"it is damaged: its version is {shown(version)}")

    patterns, places = as_patterns(notes.get("patterns", "")), {}
    count = weight_count(patterns)
    for name, shape in (("weights", [count]), ("coherence", [count, 2])):
        entry = entries.get(name)
        if entry is None and name == "coherence":
            continue
        if (
            count > MAX_WEIGHTS
            or not isinstance(entry, dict)
            or (entry["dtype"], entry["shape"]) != ("F32", shape)
        ):
            raise FormatError(f"it is damaged: its patterns need {name} of float32, shaped {shape}")
        places[name] = (8 + length + entry["data_offsets"][0], tuple(shape))
    return WeightsFile(path, patterns, notes, places)
