"""A network: patterns and their weights."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitboard2048._util.checks import as_float
from bitboard2048._util.files import StrPath
from bitboard2048._util.machine import check_memory
from bitboard2048.batch.arguments import as_boards
from bitboard2048.core.rules import parse_size
from bitboard2048.errors import Bitboard2048Error, FormatError, InvalidValueError
from bitboard2048.jit.grids import FULL, Size, check_grid, new_packed_grid
from bitboard2048.networks.compiled import compiled_value
from bitboard2048.networks.ntuple import tdl
from bitboard2048.networks.ntuple.kernels import network_values, new_lookup, values_on_stack
from bitboard2048.networks.ntuple.patterns import (
    MAX_WEIGHTS,
    Patterns,
    as_patterns,
    as_size,
    patterns_text,
    weight_count,
)
from bitboard2048.search.evaluator import Evaluator, Terms
from bitboard2048.search.units import Unit
from bitboard2048.tensor_file import (
    NTUPLE,
    NTUPLE_OFF_4X4,
    TensorFile,
    open_tensors,
    write_tensors,
)

NETWORK_TOP = 14  # training seldom reaches 32768, so a network plays better without one

_SLICE = 1 << 16


class Network:
    """An n-tuple network: it estimates the score still to come from an afterstate.

    The estimate is the sum of one weight for each pattern in each of the eight symmetries.
    `patterns` is `"small"`, `"4x6"`, `"8x6"`, or cells in reading order, as `"0123,4567"` or
    `[[0, 1, 2, 3], [4, 5, 6, 7]]`. At first every board is worth `optimism`.

    `size` is the rows and columns of a grid of up to 16 cells. Off 4x4, `"4x6"` stands for up to
    four patterns of six cells that suit the grid.
    """

    _size = FULL  # pickles from version 1.0 have none

    def __init__(
        self,
        patterns: str | Iterable[Iterable[int]] = "4x6",
        optimism: float = 0,
        size: tuple[int, int] = FULL,
    ) -> None:
        self._size = as_size(size)
        self._patterns = as_patterns(patterns, self._size, warn=True)
        count = weight_count(self._patterns)
        check_memory(4 * count, f"the network {patterns_text(self._patterns)}")
        if count > MAX_WEIGHTS:
            raise InvalidValueError(f"the network has {count:,} weights; the limit is 2**32 - 1")
        share = as_float(optimism, "optimism", 0, 1e9) / (8 * len(self._patterns))
        self._weights = np.full(count, share, np.float32)
        self._source: tuple[StrPath, str] | None = None  # its file, and that file's checksum

    @staticmethod
    def load(path: StrPath) -> Network:
        """Read a weights file, ours or TDL2048+'s.

        The network is read-only, and later changes to the file miss it.
        """
        if tdl.is_tdl_file(path):
            return from_weights(*tdl.read_tdl_file(path))
        file = open_tensors(path, NTUPLE)
        network = read_network(file)
        network._weights.flags.writeable = False
        network._source = file.path.absolute(), file.notes["crc32.weights"]
        return network

    def save(self, path: StrPath) -> None:
        """Write the weights alone, atomically: all that play needs, without training's state."""
        write_network(path, self, {}, {})

    @property
    def patterns(self) -> Patterns:
        """The cells of each pattern, in ascending order."""
        return self._patterns

    @property
    def size(self) -> tuple[int, int]:
        """The rows and columns of the grid that it is for."""
        return self._size

    @property
    def weights(self) -> NDArray[np.float32]:
        """Every pattern's table, end to end, each in an order that suits the cache."""
        return self._weights

    def values(self, afterstates: ArrayLike) -> NDArray[np.float32]:
        """The estimate for each board: packed on 4x4, and otherwise `(n, rows, cols)` exponents."""
        if self._size == FULL:
            boards = as_boards(afterstates, "afterstates")
        else:
            boards = _packed(afterstates, self._size)
        lookup = new_lookup(self._patterns, self._weights, self._size)
        out = np.empty(len(boards), np.float32)
        for start in range(0, len(out), _SLICE):
            network_values(lookup, boards[start:], min(_SLICE, len(out) - start), out[start:])
        return out

    def compiled(self) -> Callable[..., Any]:
        """`values` for `@njit` code, on 4x4: of a packed afterstate, or faster, an array of them.

        Threads may share it. Make it anew if the weights change.
        """
        check_grid("a compiled network", FULL, self._size)
        return compiled_value(values_on_stack, new_lookup(self._patterns, self._weights))

    def __reduce__(self) -> tuple[Any, ...]:
        if self._source is not None:
            return _load_again, self._source
        return from_weights, (self._patterns, self._weights, self._size)

    def __repr__(self) -> str:
        return f"<Network {patterns_text(self._patterns)}>"


class NetworkEvaluator(Evaluator):
    unit = Unit.POINTS

    def __init__(self, network: Network, shrink: int) -> None:
        self._network, self.size, self.terms = network, network.size, Terms(shrink=shrink)
        self.is_costly = network.size == FULL

    def for_packed(self) -> Any:
        weights = self._network.weights.view()
        weights.flags.writeable = False  # as a loaded network's are, so that one search serves all
        return new_lookup(self._network.patterns, weights, self.size)


def _packed(exponents: ArrayLike, size: Size) -> NDArray[np.uint64]:
    cells = np.asarray(exponents)
    if (
        cells.dtype.kind not in "iu"
        or cells.shape[1:] != size
        or ((cells < 0) | (cells > 15)).any()
    ):
        raise InvalidValueError(
            "afterstates must be exponents from 0 to 15, shaped (n, {}, {})".format(*size)
        )
    shifted = cells.astype(np.uint64) << new_packed_grid(size).places[0].reshape(size)
    return np.asarray(shifted.sum(axis=(1, 2), dtype=np.uint64))


def read_network(file: TensorFile) -> Network:
    try:
        size = as_size(parse_size(file.notes.get("size", "4")))
        patterns = as_patterns(file.notes.get("patterns", ""), size)
    except Bitboard2048Error as error:
        raise file.damaged(str(error)) from None
    if (count := weight_count(patterns)) > MAX_WEIGHTS:
        raise file.damaged("its patterns need more than 2**32 - 1 weights")
    return from_weights(patterns, file.read("weights", np.float32, (count,)), size)


def write_network(
    path: StrPath, network: Network, tensors: dict[str, NDArray[Any]], notes: dict[str, str]
) -> None:
    """Write a network, with any other tensors and notes."""
    notes = {"patterns": patterns_text(network.patterns)} | notes
    if network.size != FULL:
        notes["size"] = "{}x{}".format(*network.size)
    kind = NTUPLE_OFF_4X4 if "size" in notes else NTUPLE
    write_tensors(path, kind, {"weights": network.weights} | tensors, notes)


def _load_again(path: StrPath, checksum: str) -> Network:
    network = Network.load(path)
    if network._source != (path, checksum):
        raise FormatError(f"{path} has changed since it was loaded: use a copy that stays as it is")
    return network


def from_weights(patterns: Patterns, weights: NDArray[np.float32], size: Size = FULL) -> Network:
    """A network on trusted weights."""
    network = object.__new__(Network)
    network._patterns, network._weights, network._source = patterns, weights, None
    network._size = size
    return network
