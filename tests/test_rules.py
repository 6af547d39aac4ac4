import dataclasses
import pickle

import numpy as np
import pytest

from bitboard2048 import Rules
from bitboard2048.errors import UnreachableTargetWarning


@pytest.mark.parametrize(
    ("settings", "target"),
    [
        ({}, 2048),
        ({"base": 3}, 3**11),
        ({"rows": 2, "cols": 2}, 32),
        ({"rows": 3, "cols": 3}, 1024),
    ],
)
def test_the_default_target_fits_the_grid(settings, target):
    assert Rules(**settings).target == target


@pytest.mark.parametrize(
    ("settings", "error", "words"),
    [
        ({"target": 1000}, ValueError, "512 and 1024"),
        ({"target": 2}, ValueError, "starting tile"),
        ({"target": 4, "start": "random"}, ValueError, "starting tile"),
        ({"target": 10**2000}, ValueError, "too large"),
        ({"rows": 1, "cols": 1}, ValueError, "two cells"),
        ({"rows": 65}, ValueError, "1 to 64, not 65"),
        ({"rows": 4.0}, TypeError, "integer, not 4.0"),
        ({"rows": True}, TypeError, "integer"),
        ({"base": 1}, ValueError, "base"),
        ({"big_spawn": float("nan")}, ValueError, "from 0 to 1"),
        ({"big_spawn": "0.1"}, TypeError, "number"),
        ({"start": "big"}, ValueError, "small, random"),
    ],
)
def test_bad_rules_name_the_cause(settings, error, words):
    with pytest.raises(error, match=words):
        Rules(**settings)


def test_a_target_out_of_reach_is_a_warning():
    with pytest.warns(UnreachableTargetWarning, match="largest tile on 2x2 is 32"):
        assert Rules(2, 2, target=64).target == 64


def test_rules_are_frozen_values():
    rules = Rules(np.int8(5), np.uint64(3), np.int64(3), target=np.int32(81))
    assert {rules, pickle.loads(pickle.dumps(rules))} == {Rules(5, 3, 3, 81)}
    assert dataclasses.replace(rules, cols=4) == Rules(5, 4, 3, 81)
    with pytest.raises(dataclasses.FrozenInstanceError):
        rules.rows = 2
