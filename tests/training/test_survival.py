import errno
import pickle
import shutil
from functools import partial
from pathlib import Path

import numba
import numpy as np
import pytest
import safetensors.numpy

from bitboard2048 import Board, Rules, Symmetry, batch
from bitboard2048.agents import ExpertAgent
from bitboard2048.errors import FormatError
from bitboard2048.evaluation import evaluate
from bitboard2048.jit import stream, vectors
from bitboard2048.networks.survival import head
from bitboard2048.networks.survival.architecture import (
    DEFAULT,
    VERSION_1,
    Architecture,
    exact_pattern,
)
from bitboard2048.networks.survival.network import shipped_network
from bitboard2048.solver import solve
from bitboard2048.training import SurvivalNetwork, train
from bitboard2048.training.survival import corrections, discounting, formations, teaching
from bitboard2048.training.survival.learner import SurvivalLearner
from bitboard2048.training.survival.model import backward, learn, new_model, predict, update_head
from bitboard2048.training.survival.td_lambda import PENALISED_EPISODES
from bitboard2048.training.trainer import load_learner
from tests.support import DATA, ROOT, random_bits, run
from tests.training.command import train_command
from tests.training.plain_network import plain_risk

CRAMPED = Board.parse("1024 512 256 128 / 8 16 32 64 / 16 4 2 2 / 4 32 8 -")
WITH_CHANCE = DATA / "v2.survival-with-chance"


def risks(agent, board):
    return {move: 1 - value for move, value in agent.values(board).items()}


@numba.njit
def logit_and_gradient(model, sums, by_sums):
    total = vectors.load(sums, 0, vectors.lanes(model.width))
    logit, hidden = head.forward(model.dense.head, total, model.products)
    vectors.store(by_sums, 0, backward(model, total, hidden, np.float32(1)))
    return logit


def test_the_gradient_is_that_of_finite_differences():
    random, none = np.random.default_rng(0), np.zeros((0, VERSION_1.width), np.float32)
    model = new_model(VERSION_1, none, none, none)
    model.dense.head[:] = random.normal(0, 0.4, head.head_size(VERSION_1.width))
    update_head(model, 0.0)
    sums, by_sums = random.normal(0, 0.8, (2, VERSION_1.width)).astype(np.float32)
    logit_and_gradient(model, sums, by_sums)
    for weights, gradient in (
        (model.dense.head, model.head_gradient.copy()),
        (sums, by_sums.copy()),
    ):
        differences = []
        for at, weight in enumerate(weights.copy()):
            logits = []
            for weights[at] in (weight + 1e-3, weight - 1e-3, weight):
                logits.append(logit_and_gradient(model, sums, by_sums))
            differences.append((logits[0] - logits[1]) / 2e-3)
        assert gradient == pytest.approx(differences, abs=3e-3) and np.abs(gradient).max() > 0.5


def strength(network, rules=None):
    return evaluate(ExpertAgent(1, weights=network), games=60, seed=1, rules=rules).mean_score


def test_a_short_run_learns_prunes_and_resumes(tmp_path):
    out, pruned, rules = tmp_path / "full", tmp_path / "pruned", Rules(3, 4, start="random")
    result = train("survival", 1500, out, threads=2, seed=1, rules=rules)
    score = strength(out, rules)
    assert strength(result.network, rules) == score > 6000  # greedy play scores 1,000
    result.network.save(pruned, max_bytes=3_000_000)
    assert pruned.stat().st_size <= 3_000_000 and strength(pruned, rules) > 0.4 * score
    more = train(episodes=100, out=out, resume=True)
    assert more.episodes == 1600 and more.curve[:-1] == result.curve
    assert more.network.size == (3, 4)


@pytest.mark.slow
def test_a_4x4_network_learns_from_nothing():
    network = train("survival", 1500, threads=2, seed=1).network
    assert strength(network) > 10_000  # greedy play scores 3,000


def test_the_practised_formations_keep_every_tile_and_have_many_orders():
    boards = batch.unpack(formations.practised()).reshape(-1, 16)
    sums = boards.sum(axis=1).astype(np.uint64)
    assert (np.count_nonzero(boards, axis=1) == np.bitwise_count(sums)).all()
    assert set(sums % 1024) == {0, 512, 768} and set(sums // 1024) == set(formations._STAGES)
    six_tiles = boards[sums == 32768 - 512]
    assert len(np.unique(six_tiles, axis=0)) > 100
    by_columns = [16384, 4096, 1024, 0, 8192, 2048, 512, 0] + [0] * 8
    assert 0.02 < (six_tiles == by_columns).all(axis=1).mean() < 0.2


def test_a_network_is_trained_and_played_only_on_its_grids():
    with pytest.raises(ValueError, match="on 4x4, or on 3x4"):
        train("survival", 1, rules=Rules(3, 3))
    with pytest.raises(ValueError, match="teacher plays 4x4 only"):
        train("survival", 1, rules=Rules(3, 4), teach=True)
    with pytest.raises(ValueError, match="plays 3x4 only, not 4x4"):
        ExpertAgent(weights=DATA / "v3.survival")(CRAMPED)


def test_a_3x4_network_gives_the_plain_risks_in_either_orientation():
    board = Board.parse("1024 256 8 2 / 512 32 - 4 / 2 128 2 -")
    for weights in (DATA / "v3.survival", None):
        network = SurvivalNetwork.load(weights) if weights else shipped_network((3, 4))
        expected = sorted(plain_risk(board.slide(m)[0], network) for m in board.legal_moves())
        for symmetry in Symmetry:
            found = risks(ExpertAgent(1, weights=weights), board.transform(symmetry))
            assert sorted(found.values()) == pytest.approx(expected, rel=2e-3)


def test_values_keep_the_leading_shape_of_either_form():
    network, packed = SurvivalNetwork.load(), batch.afterstates([CRAMPED.bits, 0x1234])
    expected = network.values(packed.ravel()).reshape(2, 4).tolist()
    assert network.values(packed).tolist() == expected
    assert network.values(batch.unpack(packed, exponents=True)).tolist() == expected


def test_one_thread_and_one_seed_write_the_same_bytes(tmp_path):
    for name in "ab":
        done = run(
            *("train", "--network", "survival", "--size", "3x4", "--episodes", 100, "--seed", 1),
            *("--out", name, "--pruned", f"{name}.small", "--max-bytes", 200_000),
            cwd=tmp_path,
        )
        assert done.returncode == 0 and (tmp_path / f"{name}.small").stat().st_size <= 200_000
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


def test_a_run_from_a_file_for_play_counts_only_its_own_episodes(tmp_path):
    path = tmp_path / "w"
    SurvivalNetwork.load(DATA / "v3.survival").save(path)
    for total in (8, 16):
        result = train(episodes=8, out=path, resume=True)
        assert result.episodes == result.curve[-1].episodes == total
    assert load_learner(path, 0)._head_start == PENALISED_EPISODES  # so it is not taken for new


def test_a_network_of_another_architecture_plays_beside_the_shipped_one():
    network, board = SurvivalNetwork.load(DATA / "v2.survival"), CRAMPED
    assert (
        network._weights.architecture.width == 16
        and len(network._weights.architecture.patterns) == 5
    )
    for each in (network, SurvivalNetwork.load(), network):
        expected = {move: plain_risk(board.slide(move)[0], each) for move in board.legal_moves()}
        assert risks(ExpertAgent(1, weights=each), board) == pytest.approx(expected, rel=2e-3)


def test_corrections_learn_a_board_that_is_met_often_and_leave_others_alone():
    architecture = Architecture((exact_pattern("0123"),), 32, DEFAULT.correction_patterns[:2], 4)
    rows, sums = (
        np.zeros((architecture.rows, 32), np.float32),
        np.full(architecture.rows, np.inf, np.float32),
    )
    model = new_model(
        architecture, rows, sums, np.zeros(16, corrections.ENTRY)
    )  # its logit stays 0
    boards, predicted = np.zeros(8, np.uint64), np.zeros(8, np.float32)
    for rare in random_bits(400)[2:]:  # each of these wants an entry too
        boards[:2] = CRAMPED.bits, rare & 0x7777_7777_7777_7777
        learn(model, boards, np.array([0.2, 0.9], np.float32), 2, 0.5)
    boards[1] = 0x1234
    predict(model, boards, 2, predicted)
    assert predicted[:2].tolist() == pytest.approx([0.2, 0.5], abs=1e-3)
    kept = corrections.unpack_entries(corrections.pack_entries(model.corrections))
    owned = model.corrections["visits"] > 1
    assert kept["value"][owned] == pytest.approx(model.corrections["value"][owned], abs=2e-4)


@pytest.mark.slow
def test_a_pruned_network_takes_new_rows_only_when_told_to(tmp_path):
    counts = []
    for grow in (False, True):
        path = shutil.copy(DATA / "v2.survival", tmp_path / str(grow))
        counts.append(
            len(train(episodes=20, out=path, resume=True, grow=grow).network._weights.rows)
        )
    assert len(SurvivalNetwork.load(DATA / "v2.survival")._weights.rows) == counts[0] < counts[1]


def test_compiled_inference_reads_corrections_as_the_format_tells():
    weights = SurvivalNetwork.load(DATA / "v2.survival")._weights
    # Every entry has one tag and a large correction, and one pattern in 65,536 has that tag.
    entries = np.full_like(weights.corrections, 7 << 16 | 4096)
    corrected, without = (
        SurvivalNetwork(weights._replace(corrections=b)) for b in (entries, 0 * entries)
    )
    boards = np.random.default_rng(1).integers(0, 2**64, 60_000, np.uint64) & 0xBB77_7777_3333_3333
    ours, theirs = (ExpertAgent(1, weights=n).batch_values(boards) for n in (corrected, without))
    changed = np.flatnonzero((ours < theirs).any(axis=1))
    assert 2 < len(changed) < 40
    for board in map(Board.from_bits, boards[changed]):
        expected = {m: plain_risk(board.slide(m)[0], corrected) for m in board.legal_moves()}
        assert risks(ExpertAgent(1, weights=corrected), board) == pytest.approx(expected, rel=2e-3)


def test_only_the_typical_part_of_a_risk_is_discounted():
    typical = discounting.new_typical_risks(0)
    for risk in np.random.default_rng(1).random(20_000):
        discounting.update_typical_risk(typical, 0, risk < typical[0], 0.01)
    assert typical[0] == pytest.approx(0.6, abs=0.05)
    discounted = partial(discounting.discounted, discount=head.DISCOUNT)
    assert discounted(0.1, 0.2) == pytest.approx(0.1 * head.DISCOUNT)
    assert discounted(0.9, 0.2) - discounted(0.8, 0.2) == pytest.approx(0.1, rel=1e-3)


@pytest.mark.slow
def test_lessons_from_a_table_bring_the_risk_to_its_chance(monkeypatch):
    """With L3's locked tiles and a goal that needs only a small table."""
    monkeypatch.setattr(teaching, "GOAL", 16)
    table, learner = solve("L3", 16), SurvivalLearner(1, VERSION_1)
    model = new_model(VERSION_1, learner._rows, learner._row_sums, learner._corrections)
    model.dense.head[:], model.dense.variance[:] = learner._dense.head, 100
    update_head(model, 0.0)
    teacher = teaching.Teacher(table, stream.thresholds(Rules()).later, 1)
    starts = [
        Board.from_bits(int(teaching._STARTS[0]) + (small << 32)) for small in range(0x110, 0x134)
    ]
    pairs = [
        (b.slide(m)[0].bits, v)
        for b in starts[1:4] + starts[17:20]
        for m, v in table.values(b).items()
    ]
    boards, errors = np.resize(np.array([bits for bits, _ in pairs], np.uint64), 32), []
    for rounds in (0, 20):
        for _ in range(rounds):
            teacher.teach(model, learner._stages.typical_risks, 0.25)
        predict(model, boards, len(pairs), risks := np.zeros(32, np.float32))
        errors.append(np.abs(1 - risks[: len(pairs)] - [chance for _, chance in pairs]).mean())
    assert errors[1] < errors[0] / 2


@pytest.mark.slow
def test_a_resumed_run_first_shows_how_well_it_plays(tmp_path):
    SurvivalNetwork.load().save(tmp_path / "w", 4_000_000)
    laps = []
    train(
        episodes=5,
        out=tmp_path / "w",
        resume=True,
        seed=1,
        progress=lambda _, lap: laps.append(lap),
    )
    assert 0.5 < laps[0].mean_score / strength(tmp_path / "w") < 2


def test_a_failed_last_checkpoint_leaves_the_other_outputs(tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("bitboard2048.training.survival.learner.write_tensors", full_disk)
    monkeypatch.chdir(tmp_path)
    shutil.copy(DATA / "v2.survival", "w")
    with pytest.raises(OSError, match="No space"):
        train_command(episodes=5, out=Path("w"), resume=True, pruned=Path("p"), plot=Path("c.png"))
    assert SurvivalNetwork.load("p") and Path("c.png").stat().st_size > 1000


def test_the_frozen_sample_with_a_fit_gives_its_chances():
    fit = SurvivalNetwork.load(WITH_CHANCE).chance_fit
    chances = [fit.chance(goal, CRAMPED.exponents, 0.3) for goal in (11, 15)]
    assert chances == pytest.approx([0.9293598319105558, 0.705253844395435], rel=1e-12)
    for older in ("v1.survival", "v2.survival"):
        assert SurvivalNetwork.load(DATA / older).chance_fit is None


def test_a_fit_stays_with_its_own_weights_only(tmp_path):
    network, path = SurvivalNetwork.load(WITH_CHANCE), tmp_path / "w"
    assert pickle.loads(pickle.dumps(network)).chance_fit == network.chance_fit
    for max_bytes, fit in ((30_000, None), (10**6, network.chance_fit), (None, network.chance_fit)):
        network.save(path, max_bytes)
        assert SurvivalNetwork.load(path).chance_fit == fit
    assert train(episodes=5, out=path, resume=True).network.chance_fit is None
    assert SurvivalNetwork.load(path).chance_fit is None


@pytest.mark.parametrize(
    "change",
    [{"near_weights": (1.0,)}, {"near_weights": (1e9,) * 17}, {"later_hazards": (-1.0,) * 11}],
)
def test_a_fit_that_could_give_no_chance_is_refused(change, tmp_path):
    network = SurvivalNetwork.load(WITH_CHANCE)
    SurvivalNetwork(network._weights, network.chance_fit._replace(**change)).save(tmp_path / "w")
    with pytest.raises(FormatError, match="chance"):
        SurvivalNetwork.load(tmp_path / "w")


def test_the_tool_writes_a_fit_that_matches_its_samples(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    import fit_chance as tool

    plain, true_fit = DATA / "v2.survival", SurvivalNetwork.load(WITH_CHANCE).chance_fit
    random = np.random.default_rng(1)
    cases = [(11, CRAMPED.exponents, risk) for risk in random.random(2000)]
    truths = [true_fit.chance(*case) for case in cases]
    rows = [tool.Sample(*case, random.random() < p) for case, p in zip(cases, truths, strict=True)]
    samples, out = tmp_path / "samples", tmp_path / "fitted"
    tool.write_samples(samples, {"made up": rows}, SurvivalNetwork.load(plain))
    tool.main(["fit", str(samples), "--weights", str(plain), "--out", str(out)])
    fit = SurvivalNetwork.load(out).chance_fit
    assert np.abs(np.subtract([fit.chance(*case) for case in cases], truths)).mean() < 0.03
    before, after = map(safetensors.numpy.load_file, (plain, out))
    assert all(np.array_equal(tensor, after[name]) for name, tensor in before.items())
    with pytest.raises(SystemExit, match="another network"):
        tool.main(["fit", str(samples), "--weights", str(DATA / "v1.survival"), "--out", str(out)])


def test_a_pruned_file_is_renewed_unless_that_would_lose_its_fit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(DATA / "v2.survival", "w")
    shutil.copy(WITH_CHANCE, "fitted")
    with pytest.raises(ValueError, match="fitted exists"):
        train_command(episodes=1, out=Path("w"), resume=True, pruned=Path("fitted"))
    assert Path("fitted").read_bytes() == WITH_CHANCE.read_bytes()
    shutil.copy(DATA / "v2.survival", "plain")
    train_command(episodes=1, out=Path("w"), resume=True, pruned=Path("plain"))
    assert Path("plain").read_bytes() != (DATA / "v2.survival").read_bytes()
