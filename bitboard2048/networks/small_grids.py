"""The built-in evaluation of the grids from 2x2 to 3x4: a small n-tuple network for each.

Each estimates what its own depth-1 play scores from an afterstate on. A search scores more.
`tools/train_small_grids.py` trains them and writes `small_grids.safetensors`.
"""

import zlib
from functools import cache
from importlib import resources

import numpy as np
from safetensors import safe_open

from bitboard2048.jit.compiler import Array
from bitboard2048.jit.grids import Size
from bitboard2048.networks.ntuple.network import NetworkEvaluator, from_weights
from bitboard2048.networks.ntuple.patterns import as_patterns, weight_count

PATTERNS = {
    (2, 2): "0123",
    (2, 3): "012345",
    (2, 4): "01234,01235,01245,01256",
    (3, 3): "012345,012346",
    (3, 4): "01234,01245,01458,12567",
}


def small_grid_evaluator(size: Size) -> NetworkEvaluator | None:
    """Return the evaluator for a grid, or None if neither it nor its transpose has a network."""
    (rows, cols), stored_size = size, (min(size), max(size))
    if stored_size not in PATTERNS:
        return None
    patterns = as_patterns(PATTERNS[stored_size], stored_size)
    if rows > cols:  # transpose each cell
        patterns = tuple(tuple(c % rows * cols + c // rows for c in cells) for cells in patterns)
    # Larger tiles than games make are shrunk, since the network has never met them.
    return NetworkEvaluator(from_weights(patterns, _weights(stored_size), size), rows * cols + 1)


@cache
def _weights(size: Size) -> Array:
    """The file has only the weights that training met, and a compressed bitmap of which."""
    weights = np.zeros(weight_count(as_patterns(PATTERNS[size], size)), np.float32)
    name, source = "{}x{}".format(*size), resources.files(__package__) / "small_grids.safetensors"
    with resources.as_file(source) as path, safe_open(path, "numpy") as file:
        was_met = np.frombuffer(zlib.decompress(file.get_tensor(f"{name}.met")), np.uint8)
        weights[np.unpackbits(was_met).view(np.bool_)] = file.get_tensor(name)
    return weights
