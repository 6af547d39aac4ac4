"""Each compiled form of the merge rule, against `line`, on every row in every place."""

import numba
import numpy as np
import pytest

from bitboard2048 import Rules, batch, jit
from bitboard2048.batch import side_by_side
from bitboard2048.jit import any_size, engine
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
def through_both_ways(boards, cell, direction):
    out = np.empty((2, len(boards)), np.uint64)
    for at, bits in enumerate(boards):
        tile = bits & np.uint64(15) << np.uint64(4 * cell)
        bare, back = bits ^ tile, direction & 2
        known = engine.move(bare, back), engine.move(bare, back + 1), engine.gain(bare, back)
        near, far, out[1, at] = engine.slides_with_tile(bare, known, tile, back)
        out[0, at] = far if direction & 1 else near
    return out


@every_place
def test_a_move_that_looks_up_only_the_line_of_a_new_tile(direction, at):
    *cells, gains = cases(direction, at, cap=15)
    before, after = (batch.pack(each.reshape(-1, 4, 4), exponents=True) for each in cells)
    for cell in line_cells(at, direction):
        held = cells[0][:, cell] > 0
        found = through_both_ways(before[held], cell, direction)
        assert np.array_equal(found, np.array([after, gains], np.uint64)[:, held])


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
def test_the_byte_forms_of_any_size_and_of_the_lanes(direction, at):
    before, after, gains = cases(direction, at, cap=0)
    legal, slid = (before != after).any(axis=1), before.copy()
    env_gains, masks = through_env(slid, direction)
    assert np.array_equal(slid, after) and np.array_equal(env_gains, gains)
    assert np.array_equal(masks >> direction & 1, legal)

    games, stepper = side_by_side.new_games(65536, Rules()), side_by_side.new_stepper(Rules())
    games.cells[:], games.legal[:], games.seeds[:] = before, masks, np.arange(65536)
    rewards, (resting, blocked) = np.empty(65536), np.zeros((2, 65536), np.bool_)
    side_by_side.step_kernel(Rules())(
        games, stepper, np.full(65536, direction, np.uint8), resting, rewards, blocked
    )
    added = games.cells != after
    assert np.array_equal(added.sum(axis=1), legal) and not after[added].any()
    assert np.array_equal(rewards, gains) and np.array_equal(blocked, ~legal)
    assert np.array_equal(games.legal, through_env(games.cells.copy(), direction)[1])
