"""Users' compiled code: evaluations with params, networks inside it, and others' weights."""

import struct
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from numba.core import event

from bitboard2048 import Board
from bitboard2048.agents import ExpectimaxAgent, ExpertAgent, NTupleAgent
from bitboard2048.errors import AgentError, FormatError
from bitboard2048.evaluation import evaluate
from bitboard2048.training import Network, SurvivalNetwork
from tests.support import played, random_bits


@numba.njit
def weighted(bits, w):
    total = 0.0
    for cell in range(16):
        total += w[cell // 4, cell % 4] * (bits >> np.uint64(4 * cell) & np.uint64(15)) ** 2
    return total


def test_params_reach_the_evaluation_and_new_ones_compile_nothing():
    first, second = np.random.default_rng(1).random((2, 4, 4))

    def scores(function, w):
        agent = ExpectimaxAgent(1, evaluate=function, params=w)
        return evaluate(agent, games=3, seed=1).scores.tolist()

    before = scores(weighted, first)
    with event.install_recorder("numba:compile") as compiled:
        after = scores(weighted, second.T)
    assert not compiled.buffer and before != after
    assert after == scores(lambda bits, w: weighted(bits, np.array(w)), second.T)
    with pytest.raises(AgentError, match=r"(?s)failed at move 1 .*not a finite number"):
        scores(weighted, first * np.nan)


@pytest.mark.parametrize("kind", ["n-tuple", "survival"])
@pytest.mark.slow
def test_a_compiled_network_gives_its_values(kind, weights):
    network = SurvivalNetwork.load() if kind == "survival" else Network.load(weights)
    value, boards = network.compiled(), np.array(random_bits(99), np.uint64)

    @numba.njit(nogil=True)
    def each(boards):
        return np.array([value(board) for board in boards]) + value(boards)

    with ThreadPoolExecutor(2) as pool:
        for found in pool.map(each, [boards] * 20):
            assert np.array_equal(found / 2, network.values(boards))
    if kind == "n-tuple":
        agent = ExpectimaxAgent(1, evaluate=value)
        scores = (evaluate(agent, games=2, seed=1, workers=n).scores.tolist() for n in (1, 2))
        assert next(scores) == next(scores)
    else:
        board = played().board
        for move, worth in ExpertAgent(1).values(board).items():
            assert network.values([board.slide(move)[0].bits]) == pytest.approx([worth], abs=1e-7)


def tdl_file(tables, kind="<f4"):
    parts = [struct.pack("<BI", 0, len(tables))]
    for name, table in tables:
        head = struct.pack("<BIHHHQ", 4, int(name, 16), len(name), 0, int(kind[2]), len(table))
        coherence = struct.pack("<HQ", 4, 2) + bytes(8)
        parts += [head, table.astype(kind).tobytes(), coherence, bytes(2)]
    return b"".join(parts)


def test_tdl_weights_give_the_values_that_their_own_order_means(tmp_path):
    chance, path = np.random.default_rng(1), tmp_path / "net.w"
    tables = [(name, chance.random(16 ** len(name))) for name in ("3210", "5401", "a26", "01259")]
    path.write_bytes(tdl_file(tables))
    boards = np.array(random_bits(20), np.uint64)
    expected = [
        sum(
            table[sum(turned.exponents[int(cell, 16)] << 4 * at for at, cell in enumerate(name))]
            for turned in Board.from_bits(bits).symmetries()
            for name, table in tables
        )
        for bits in boards
    ]
    assert Network.load(path).values(boards) == pytest.approx(expected, rel=1e-5)
    assert evaluate(NTupleAgent(path), games=1).games == 1
    path.write_bytes(b"w" + tdl_file([("01", np.zeros(256)), ("01", np.ones(256))], "<f8"))
    assert Network.load(path).values(boards).tolist() == [4] * len(boards)
    faults = {
        "cut short": tdl_file(tables)[:-99],
        "not a pattern": tdl_file([("11", np.ones(256))]),
    }
    for fault, content in faults.items():
        path.write_bytes(content)
        with pytest.raises(FormatError, match=fault):
            Network.load(path)
    with pytest.warns(UserWarning, match="sorted, to 0123,0145"):
        Network("3210,5401")
