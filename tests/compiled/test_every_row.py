"""Each compiled form of the merge rule, against `line`, on every row in every place."""

import numba
import numpy as np
import pytest

from bitboard2048 import batch, jit
from bitboard2048.batch import lanes
from bitboard2048.jit import any_size
from tests.support import every_line, line_cells

every_place = pytest.mark.parametrize(
    ("direction", "at"), [(d, at) for d in range(4) for at in range(4)]
)


def cases(direction, at, cap):
    """Exponents before and after, as (65536, 16), and the gains."""
    tiles, slid, gains = (np.array(column) for column in zip(*every_line(cap), strict=True))
    before, after = np.zeros((2, 65536, 16), np.uint8)
    before[:, line_cells(at, direction)], after[:, line_cells(at, direction)] = tiles, slid
    return before, after, gains


@numba.njit
def through_jit(boards, direction):
    out = np.empty((3, len(boards)), np.uint64)
    for at, bits in enumerate(boards):
        out[0, at], out[1, at] = jit.move(bits, direction), jit.gain(bits, direction)
        out[2, at] = jit.legal_mask(bits) >> direction & 1
    return out


@every_place
def test_jit_and_batch(direction, at):
    *cells, gains = cases(direction, at, cap=15)
    before, after = (batch.pack(each.reshape(-1, 4, 4), exponents=True) for each in cells)
    expected = np.array([after, gains, after != before], np.uint64)
    assert np.array_equal(through_jit(before, direction), expected)
    assert np.array_equal(batch.move(before, direction), after)
    assert np.array_equal(batch.afterstates(before)[:, direction], after)
    assert np.array_equal(batch.gain(before, direction), gains)
    assert np.array_equal(batch.gains(before)[:, direction], gains)
    assert np.array_equal(batch.legal_mask(before) >> direction & 1, after != before)


@numba.njit
def through_env(cells, direction):
    gains, masks = np.empty((2, len(cells)), np.int64)
    points = 2.0 ** np.arange(18)
    points[0] = 0
    for at in range(len(cells)):
        masks[at] = any_size.legal_mask(cells[at], 4)
        gains[at] = any_size.slide(cells[at], 4, direction, points)
    return gains, masks


@every_place
def test_the_byte_forms_of_the_environment_and_the_playouts(direction, at):
    before, after, gains = cases(direction, at, cap=0)
    legal, slid = (before != after).any(axis=1), before.copy()
    env_gains, masks = through_env(slid, direction)
    assert np.array_equal(slid, after) and np.array_equal(env_gains, gains)
    assert np.array_equal(masks >> direction & 1, legal)

    # Steer each lane's choice to `direction`, wherever that is legal.
    ways = masks[:, None] >> np.arange(4) & 1
    choices = 12 * ways[:, :direction].sum(axis=1) // np.maximum(ways.sum(axis=1), 1)
    space, _, _ = lanes.new_workspace()
    for first in range(0, 65536, lanes.LANES):
        block = slice(first, first + lanes.LANES)
        space[: lanes.CHOICE] = before[block].T.ravel()
        space[lanes.CHOICE : lanes.PLACE] = choices[block]
        lanes.step(space, lanes.LANES)
        slid[block] = space[: lanes.CHOICE].reshape(16, -1).T
        assert np.array_equal(space[lanes.DEAD :], masks[block] == 0)
    assert np.array_equal(slid[legal], after[legal])
