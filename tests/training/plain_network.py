import numpy as np

from bitboard2048 import rng
from bitboard2048.training import SurvivalNetwork
from tests.support import pack


def plain_risk(after, network=None):
    """The network in NumPy, as docs/formats.md tells it, for tiles up to 32768."""
    weights, tiles = (network or SurvivalNetwork.load())._weights, after.exponents
    large = sorted({tile for tile in tiles if tile >= 7}, reverse=True)
    ranked = [15 - large.index(tile) if tile >= 7 else tile for tile in tiles]
    ranked, size = np.reshape(ranked, (after.rows, after.cols)), weights.architecture.size
    orientations = [np.rot90(side, turns) for side in (ranked, ranked.T) for turns in range(4)]
    fitting = [turned for turned in orientations if turned.shape == size]
    grid = max(fitting, key=lambda turned: turned.ravel()[::-1].tolist())
    grid = np.pad(grid, ((4 - size[0], 0), (0, 0)))

    bits, starts, numbers = pack(grid.ravel().tolist()), weights.architecture.table_starts, []
    for (mask, multiplier, size), start in zip(weights.architecture.patterns, starts, strict=False):
        numbers.append(start + ((bits & mask) // (mask & -mask) * multiplier % 2**64 >> 64 - size))
    total = sum(2**tile for tile in tiles if tile)
    numbers.append(starts[-3] + sum(1 << tile - 7 for tile in large))
    numbers.append(starts[-2] + 64 * (total >> 10).bit_count() + (total >> 4 & 63))

    at = np.searchsorted(weights.row_ids, numbers).clip(max=len(weights.row_ids) - 1)
    at = at[weights.row_ids[at] == numbers]
    summed = weights.scales[at].astype(float) @ weights.rows[at]
    summed = (summed + weights.cells[range(16), grid.ravel()].sum(axis=0)) * weights.step[0]
    half = len(summed) // 2
    layer, bias, output, skip, last = np.split(weights.head, np.cumsum([16 * half, 16, 16, half]))
    first = summed[:half] * (summed[half:] + 0.5).clip(0, 2)
    hidden = first @ layer.reshape(half, 16) + bias
    logit = np.maximum(hidden, 0.1 * hidden) @ output + first @ skip + last[0]
    sized = [min(large[15 - tile], 11) if tile >= 7 else tile for tile in grid.ravel().tolist()]
    context = numbers[-2] - starts[-3] | numbers[-1] - starts[-2] << 16
    for number, (mask, by_rank, seen) in enumerate(weights.architecture.correction_patterns, 1):
        salt = ((context & seen) + (number << 32)) * rng.GAMMA % 2**64
        key = rng.draw((((bits if by_rank else pack(sized)) & mask ^ salt) - rng.GAMMA) % 2**64, 0)
        entry = weights.corrections[key >> 64 - weights.architecture.correction_bits]
        logit += entry.astype(np.int16) / 4096 * (entry >> 16 == key >> 16 & 0xFFFF)
    return 1 / (1 + np.exp(-logit.clip(-16, 16)))
