"""`Network`, the n-tuple network that users load, save and call, and its file."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitboard2048._util.checks import as_float
from bitboard2048._util.files import StrPath
from bitboard2048._util.machine import check_memory
from bitboard2048.core.board import Board
from bitboard2048.core.rules import parse_size
from bitboard2048.errors import Bitboard2048Error, FormatError, InvalidValueError
from bitboard2048.jit.grids import FULL, Size, check_grid
from bitboard2048.networks.calling import board_values, compiled_value
from bitboard2048.networks.ntuple import tdl
from bitboard2048.networks.ntuple.kernels import new_lookup, values_on_stack
from bitboard2048.networks.ntuple.patterns import (
    MAX_WEIGHTS,
    Patterns,
    as_patterns,
    as_size,
    patterns_text,
    weight_count,
)
from bitboard2048.networks.odds import odds_metadata, read_odds
from bitboard2048.rng import BIG_SPAWN
from bitboard2048.search.evaluator import Evaluator, Terms
from bitboard2048.search.units import Unit
from bitboard2048.tensor_file import (
    NTUPLE,
    NTUPLE_OFF_4X4,
    TensorFile,
    open_tensors,
    write_tensors,
)

# The exponent that larger tiles are shrunk towards. Training seldom reaches 32768, so a network
# plays better if it never sees one.
NETWORK_SHRINK_EXPONENT = 14


class Network:
    """An n-tuple network: it estimates what its own depth-1 play scores from an afterstate on.

    The estimate is the sum of one weight for each pattern in each of the eight symmetries.
    `patterns` is `"small"`, `"4x6"`, `"8x6"`, or cells in reading order, as `"0123,4567"` or
    `[[0, 1, 2, 3], [4, 5, 6, 7]]`. At first every board is worth `optimism`.

    `size` is the rows and columns of a grid of up to 16 cells. Off 4x4, `"4x6"` stands for up to
    four patterns of six cells that suit the grid.
    """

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
        self._big_spawn: float | None = None  # the odds that it was trained with, if known

    @staticmethod
    def load(path: StrPath) -> Network:
        """Read a weights file, ours or TDL2048+'s.

        The network is read-only, and later changes to the file do not affect it.
        """
        if tdl.is_tdl_file(path):
            return from_weights(*tdl.read_tdl_file(path), FULL, BIG_SPAWN)
        file = open_tensors(path, NTUPLE)
        network = read_network(file)
        network._weights.flags.writeable = False
        network._source = file.path.absolute(), file.metadata["crc32.weights"]
        return network

    def save(self, path: StrPath) -> None:
        """Write the weights alone, atomically: all that play needs, without training's state."""
        write_network(path, self, {}, odds_metadata(self._big_spawn))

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

    def values(self, afterstates: ArrayLike | Sequence[Board]) -> NDArray[np.float32]:
        """Return the estimate for each afterstate. No tile may pass 32768.

        The afterstates are a list of `Board`s. They may also be packed boards on 4x4, and on other
        grids, exponents shaped `(n, rows, cols)`.
        """
        lookup = new_lookup(self._patterns, self._weights, self._size)
        return board_values(values_on_stack, lookup, afterstates, self._size, np.float32)

    def compiled(self) -> Callable[..., Any]:
        """Return `values` as a function for `@njit` code, on 4x4. Threads may share it.

        It takes one packed afterstate, or an array of them, which is faster for each. Make it anew
        if the weights change.
        """
        check_grid("a compiled network", FULL, self._size)
        return compiled_value(values_on_stack, new_lookup(self._patterns, self._weights))

    def __reduce__(self) -> tuple[Any, ...]:
        if self._source is not None:  # a path is far quicker to send to a worker than the weights
            return _load_again, self._source
        return from_weights, (self._patterns, self._weights, self._size, self._big_spawn)

    def __repr__(self) -> str:
        return f"<Network {patterns_text(self._patterns)}>"


class NetworkEvaluator(Evaluator):
    """Values the search's leaves with an n-tuple network."""

    unit = Unit.POINTS

    def __init__(self, network: Network, shrink: int) -> None:
        self._network, self.size, self.terms = network, network.size, Terms(shrink=shrink)
        self.is_costly = network.size == FULL

    def for_packed(self) -> Any:
        weights = self._network.weights.view()
        weights.flags.writeable = False  # as a loaded network's are, so that one search serves all
        return new_lookup(self._network.patterns, weights, self.size)


def read_network(file: TensorFile) -> Network:
    """Return the network in a file, with weights that can be trained."""
    try:
        size = as_size(parse_size(file.metadata.get("size", "4")))
        patterns = as_patterns(file.metadata.get("patterns", ""), size)
    except Bitboard2048Error as error:
        raise file.damaged(str(error)) from None
    if (count := weight_count(patterns)) > MAX_WEIGHTS:
        raise file.damaged("its patterns need more than 2**32 - 1 weights")
    return from_weights(patterns, file.read("weights", np.float32, (count,)), size, read_odds(file))


def write_network(
    path: StrPath, network: Network, tensors: dict[str, NDArray[Any]], metadata: dict[str, str]
) -> None:
    """Write a network atomically, with any other tensors and metadata."""
    file_format, metadata = NTUPLE, {"patterns": patterns_text(network.patterns)} | metadata
    if network.size != FULL:
        file_format, metadata["size"] = NTUPLE_OFF_4X4, "{}x{}".format(*network.size)
    write_tensors(path, file_format, {"weights": network.weights} | tensors, metadata)


def _load_again(path: StrPath, checksum: str) -> Network:
    network = Network.load(path)
    if network._source != (path, checksum):
        raise FormatError(f"{path} has changed since it was loaded: use a copy that stays as it is")
    return network


def from_weights(
    patterns: Patterns,
    weights: NDArray[np.float32],
    size: Size = FULL,
    big_spawn: float | None = None,
) -> Network:
    """Return a network that uses these weights, which are neither checked nor copied."""
    network = object.__new__(Network)
    network._patterns, network._weights, network._size = patterns, weights, size
    network._source, network._big_spawn = None, big_spawn
    return network
