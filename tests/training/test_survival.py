import shutil

import numba
import numpy as np
import pytest

from bitboard2048 import Board, Rules
from bitboard2048.agents import ExpertAgent
from bitboard2048.errors import FormatError
from bitboard2048.evaluation import evaluate
from bitboard2048.jit import stream, vectors
from bitboard2048.networks.survival import head
from bitboard2048.networks.survival.design import FIRST, LATEST, Design, exact
from bitboard2048.solver import solve
from bitboard2048.training import SurvivalNetwork, train
from bitboard2048.training.survival import book, fading, learning, openings, teaching
from bitboard2048.training.survival.course import SurvivalCourse
from tests.agents.test_expert import CRAMPED, plain_risk, risks
from tests.support import DATA, random_bits, run


@numba.njit
def logit_and_gradient(model, sums, by_sums):
    total = vectors.load(sums, 0, vectors.lanes(model.width))
    logit, hidden = head.forward(model.common.head, total, model.active)
    vectors.store(by_sums, 0, learning.backward(model, total, hidden, np.float32(1)))
    return logit


def test_the_gradient_is_that_of_finite_differences():
    random, none = np.random.default_rng(0), np.zeros((0, FIRST.width), np.float32)
    model = learning.new_model(FIRST, none, none, none)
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
    result = train("survival", 3000, out, threads=2, seed=1)
    assert strength(result.network) == strength(out) > 25_000  # greedy play scores 3,000
    result.network.save(pruned, max_bytes=3_000_000)
    assert pruned.stat().st_size <= 3_000_000 and strength(pruned) > 0.6 * strength(out)
    more = train(episodes=500, out=out, resume=True)
    assert more.episodes == 3500 and more.curve[:-1] == result.curve


def test_one_thread_and_one_seed_write_the_same_bytes(tmp_path):
    for name in "ab":
        done = run(
            *("train", "--network", "survival", "--episodes", 100, "--seed", 1),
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


def test_a_network_of_another_design_plays_beside_the_shipped_one():
    network, board = SurvivalNetwork.load(DATA / "v2.survival"), CRAMPED
    assert network._weights.design.width == 16 and len(network._weights.design.patterns) == 5
    for each in (network, SurvivalNetwork.load(), network):
        expected = {move: plain_risk(board.slide(move)[0], each) for move in board.legal_moves()}
        assert risks(ExpertAgent(1, weights=each), board) == pytest.approx(expected, rel=2e-3)


def test_the_book_learns_a_board_that_is_met_often_and_leaves_others_alone():
    design = Design((exact("0123"),), 32, LATEST.book[:2], 4)
    rows, sums = np.zeros((design.rows, 32), np.float32), np.full(design.rows, np.inf, np.float32)
    model = learning.new_model(design, rows, sums, np.zeros(16, book.ENTRY))  # its logit stays 0
    boards, found = np.zeros(8, np.uint64), np.zeros(8, np.float32)
    for rare in random_bits(400)[2:]:  # each of these wants an entry too
        boards[:2] = CRAMPED.bits, rare & 0x7777_7777_7777_7777
        learning.learn(model, boards, np.array([0.2, 0.9], np.float32), 2, 0.5)
    boards[1] = 0x1234
    learning.find_risks(model, boards, 2, found)
    assert found[:2].tolist() == pytest.approx([0.2, 0.5], abs=1e-3)
    kept = book.unpacked(book.packed(model.entries))
    owned = model.entries["claim"] > 1
    assert kept["value"][owned] == pytest.approx(model.entries["value"][owned], abs=2e-4)


def test_a_pruned_network_takes_new_rows_only_when_told_to(tmp_path):
    counts = []
    for grow in (False, True):
        path = shutil.copy(DATA / "v2.survival", tmp_path / str(grow))
        counts.append(
            len(train(episodes=20, out=path, resume=True, grow=grow).network._weights.rows)
        )
    assert len(SurvivalNetwork.load(DATA / "v2.survival")._weights.rows) == counts[0] < counts[1]


def test_compiled_inference_reads_the_book_as_the_format_tells():
    weights = SurvivalNetwork.load(DATA / "v2.survival")._weights
    # Every entry has one tag and a large correction, and one pattern in 65,536 has that tag.
    entries = np.full_like(weights.book, 7 << 16 | 4096)
    with_book, without = (SurvivalNetwork(weights._replace(book=b)) for b in (entries, 0 * entries))
    boards = np.random.default_rng(1).integers(0, 2**64, 60_000, np.uint64) & 0xBB77_7777_3333_3333
    ours, theirs = (ExpertAgent(1, weights=n).batch_values(boards) for n in (with_book, without))
    found = np.flatnonzero((ours < theirs).any(axis=1))
    assert 2 < len(found) < 40
    for board in map(Board.from_bits, boards[found]):
        expected = {m: plain_risk(board.slide(m)[0], with_book) for m in board.legal_moves()}
        assert risks(ExpertAgent(1, weights=with_book), board) == pytest.approx(expected, rel=2e-3)


def test_only_the_typical_part_of_a_risk_fades():
    typical = fading.new_typical(0)
    for risk in np.random.default_rng(1).random(20_000):
        fading.note(typical, 0, risk)
    assert typical[0] == pytest.approx(0.6, abs=0.05)
    assert fading.faded(0.1, 0.2) == pytest.approx(0.1 * head.DISCOUNT)
    assert fading.faded(0.9, 0.2) - fading.faded(0.8, 0.2) == pytest.approx(0.1, rel=1e-3)


def test_lessons_from_a_table_bring_the_risk_to_its_chance(monkeypatch):
    """With L3's locked tiles and a goal that needs only a small table."""
    monkeypatch.setattr(teaching, "GOAL", 16)
    table, course = solve("L3", 16), SurvivalCourse(1, FIRST)
    model = learning.new_model(FIRST, course._rows, course._row_sums, course._entries)
    model.common.head[:], model.common.variance[:] = course._common.head, 100
    learning.move_head(model, 0.0)
    teacher = teaching.Teacher(table, stream.thresholds(Rules()).later, 1)
    starts = [Board.from_bits(int(openings.L3[0]) + (small << 32)) for small in range(0x110, 0x134)]
    pairs = [
        (b.slide(m)[0].bits, v)
        for b in starts[1:4] + starts[17:20]
        for m, v in table.values(b).items()
    ]
    boards, errors = np.resize(np.array([bits for bits, _ in pairs], np.uint64), 32), []
    for rounds in (0, 20):
        for _ in range(rounds):
            teacher.teach(model, course._stages.typical, 0.25)
        learning.find_risks(model, boards, len(pairs), risks := np.zeros(32, np.float32))
        errors.append(np.abs(1 - risks[: len(pairs)] - [chance for _, chance in pairs]).mean())
    assert errors[1] < errors[0] / 2


def test_a_resumed_run_first_shows_how_well_it_plays(tmp_path):
    SurvivalNetwork.load().save(tmp_path / "w", 4_000_000)
    laps = []
    train(episodes=5, out=tmp_path / "w", resume=True, progress=lambda _, lap: laps.append(lap))
    assert 0.5 < laps[0].mean_score / strength(tmp_path / "w") < 2
