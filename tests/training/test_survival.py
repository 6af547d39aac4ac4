import shutil

import numba
import numpy as np
import pytest

from bitboard2048.agents import ExpertAgent
from bitboard2048.errors import FormatError
from bitboard2048.evaluation import evaluate
from bitboard2048.jit import vectors
from bitboard2048.networks.survival import head
from bitboard2048.networks.survival.design import FIRST
from bitboard2048.training import SurvivalNetwork, train
from bitboard2048.training.survival import learning
from tests.agents.test_expert import CRAMPED, plain_risk, risks
from tests.support import DATA, run


@numba.njit
def logit_and_gradient(model, sums, by_sums):
    total = vectors.load(sums, 0, vectors.lanes(model.width))
    logit, hidden = head.forward(model.common.head, total, model.active)
    vectors.store(by_sums, 0, learning.backward(model, total, hidden, np.float32(1)))
    return logit


def test_the_gradient_is_that_of_finite_differences():
    random, none = np.random.default_rng(0), np.zeros((0, FIRST.width), np.float32)
    model = learning.new_model(FIRST, none, none)
    model.common.head[:] = random.normal(0, 0.4, head.head_size(FIRST.width))
    learning.move_head(model, 0.0)
    sums, by_sums = random.normal(0, 0.8, (2, FIRST.width)).astype(np.float32)
    logit_and_gradient(model, sums, by_sums)
    for weights, gradient in ((model.common.head, model.gradient.copy()), (sums, by_sums.copy())):
        differences = []
        for at, weight in enumerate(weights.copy()):
            logits = []
            for weights[at] in (weight + 1e-3, weight - 1e-3, weight):
                logits.append(logit_and_gradient(model, sums, by_sums))
            differences.append((logits[0] - logits[1]) / 2e-3)
        assert gradient == pytest.approx(differences, abs=3e-3) and np.abs(gradient).max() > 0.5


def strength(network):
    return evaluate(ExpertAgent(1, weights=network), games=60, seed=1).mean_score


def test_a_short_run_learns_prunes_and_resumes(tmp_path):
    out, pruned = tmp_path / "full", tmp_path / "pruned"
    result = train("survival", 6000, out, threads=2, seed=1)
    assert strength(result.network) == strength(out) > 25_000  # greedy play scores 3,000
    result.network.save(pruned, max_bytes=3_000_000)
    assert pruned.stat().st_size <= 3_000_000 and strength(pruned) > 0.6 * strength(out)
    more = train(episodes=500, out=out, resume=True)
    assert more.episodes == 6500 and more.curve[:-1] == result.curve


def test_one_thread_and_one_seed_write_the_same_bytes(tmp_path):
    for name in "ab":
        done = run(
            *("train", "--network", "survival", "--episodes", 100, "--seed", 1),
            *("--out", name, "--pruned", f"{name}.small"),
            cwd=tmp_path,
        )
        assert done.returncode == 0
    for kind in ("", ".small"):
        assert (tmp_path / f"a{kind}").read_bytes() == (tmp_path / f"b{kind}").read_bytes()
    command = ("train", "--network", "survival", "--episodes", 1, "--out", "c", "--pruned", "a")
    assert "a exists" in run(*command, cwd=tmp_path).stderr


def test_the_frozen_sample_resumes_and_damage_is_refused(tmp_path):
    path = shutil.copy(DATA / "v1.survival", tmp_path / "w")
    assert train(episodes=5, out=path, resume=True).episodes == 6
    good = (DATA / "v1.survival").read_bytes()
    for bad, words in ((good[:-9], "cut short"), (good[:-4] + b"\1\2\3\4", "checksum")):
        path.write_bytes(bad)
        with pytest.raises(FormatError, match=words):
            SurvivalNetwork.load(path)


def test_a_network_of_another_design_plays_beside_the_shipped_one():
    network, board = SurvivalNetwork.load(DATA / "v2.survival"), CRAMPED
    assert network._weights.design.width == 16 and len(network._weights.design.patterns) == 5
    for each in (network, SurvivalNetwork.load(), network):
        expected = {move: plain_risk(board.slide(move)[0], each) for move in board.legal_moves()}
        assert risks(ExpertAgent(1, weights=each), board) == pytest.approx(expected, rel=2e-3)
