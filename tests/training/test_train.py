import pickle
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from bitboard2048 import Board, Game, Rules, game_seed
from bitboard2048.agents import NTupleAgent
from bitboard2048.errors import FormatError, NewerVersionError
from bitboard2048.networks.ntuple.kernels import new_lookup
from bitboard2048.networks.ntuple.patterns import as_patterns
from bitboard2048.solver import solve
from bitboard2048.training import Network, SurvivalNetwork, train
from bitboard2048.training.ntuple import kernels
from bitboard2048.training.trainer import load_learner
from tests.support import DATA, played, random_bits
from tests.training.command import train_command


def plain_indexes(patterns, board):
    """The weights that a board reads, by the formula in docs/formats.md."""
    indexes, offset = [], 0
    for cells in patterns:
        half = len(cells) // 2
        for form in (board.symmetries() * 2)[:8]:
            index = sum(form.exponents[cell] << 4 * at for at, cell in enumerate(cells))
            distance, mask = 4 * (len(cells) - half) - 2, int("0" + "c" * half, 16)
            difference = (index ^ index >> distance) & mask
            indexes.append(offset + (index ^ difference ^ difference << distance))
        offset += 16 ** len(cells)
    return indexes


@pytest.mark.parametrize("patterns", ["small", "5,0f,159,02468,01259a"])
def test_values_are_the_plain_sums(patterns):
    network, bits = Network(patterns), random_bits(101)
    network.weights[:] = np.random.default_rng(0).integers(0, 999, len(network.weights))
    expected = [
        network.weights[plain_indexes(network.patterns, Board.from_bits(b))].sum() for b in bits
    ]
    assert network.values(bits).tolist() == expected


@pytest.mark.parametrize("network", ["012,45", "0123,45678", "0123,456"])  # the second is permuted
@pytest.mark.parametrize(("method", "rate"), [("td", 0.1), ("tc", 0.5)])
def test_one_game_teaches_what_the_plain_algorithm_does(network, method, rate):
    result = train(network, 1, method=method, rate=rate, optimism=160, seed=4)
    patterns, f32 = result.network.patterns, np.float32
    weights = np.full(len(result.network.weights), 10, f32)
    net, size = np.zeros((2, len(weights)), f32)

    def sums(indexes):  # in the kernel's order, so that ties between moves break alike
        return weights[indexes].reshape(-1, 2, 2, 2).sum(axis=3).sum(axis=2).sum(axis=1)

    game, trail = Game(Rules(start="random"), game_seed(4, 0)), None
    while True:
        slid = {move: game.board.slide(move) for move in game.board.legal_moves()}
        values = {
            m: f32(gain) + sums(plain_indexes(patterns, b)).sum() for m, (b, gain) in slid.items()
        }
        if trail:
            first, second = sums(trail)
            error = max(values.values(), default=f32(0)) - first - second
            for at in trail:
                agreement = abs(net[at]) / size[at] if method == "tc" and size[at] else f32(1)
                weights[at] += error * f32(rate / 16) * agreement
                net[at], size[at] = net[at] + error, size[at] + abs(error)
        if not values:
            break
        move = max(values, key=values.get)
        trail = plain_indexes(patterns, slid[move][0])
        game.play(move)
    assert result.curve[0].mean_score == game.score
    assert result.network.weights == pytest.approx(weights, abs=1e-3)


def test_checkpoints_on_the_way_change_no_weight(tmp_path):
    often, never = (
        train(
            "small", 300, tmp_path / str(seconds), method="tc", seed=1, checkpoint_seconds=seconds
        )
        for seconds in (0, 999)
    )
    assert (tmp_path / "0").read_bytes() == (tmp_path / "999").read_bytes()
    assert np.array_equal(often.network.weights, never.network.weights)


def test_one_thread_and_one_seed_always_give_the_same_weights():
    a, b, c = (train("small", 300, seed=seed).network.weights for seed in (1, 1, 2))
    assert np.array_equal(a, b) and not np.array_equal(a, c)


@pytest.mark.parametrize(("method", "threads"), [("td", 2), ("tc", 1)])
def test_it_learns(method, threads):
    result = train("small", 3000, method=method, threads=threads, seed=1)
    assert (result.episodes, result.curve[-1].episodes, result.partial) == (3000, 3000, False)
    assert result.curve[-1].mean_score > 10_000 and result.curve[-1].tile_rates[512] > 0.8


def test_a_game_that_overflows_is_reported_and_teaches_no_death():
    network, lanes = Network("01"), kernels.new_lanes(1, Rules())
    lanes.games["board"][0], lanes.games["moves"][0] = 0xFF, 9
    network.weights[:] = 5
    lookup, results = (
        new_lookup(network.patterns, network.weights, slots=kernels.SLOTS),
        np.zeros((4, 4), np.int64),
    )
    nothing = np.zeros((0, 2), np.float32), lanes, np.zeros(0, np.uint64)
    assert kernels.play_and_learn(lookup, *nothing, 0.1, 1, results) == (0, 1)
    assert results[0].tolist() == [0, 9, 16, 1] and (network.weights == 5).all()


def test_ctrl_c_saves_and_resume_goes_on(tmp_path):
    out, seen = tmp_path / "w", []

    def interrupt(games, lap):
        seen.append(out.exists())
        if len(seen) == 2:
            raise KeyboardInterrupt

    first = train(
        "small", 10**6, out, method="tc", rate=0.7, checkpoint_seconds=0, progress=interrupt
    )
    assert first.partial and seen == [False, True]
    assert np.array_equal(Network.load(out).weights, first.network.weights)
    second = train(episodes=100, out=out, resume=True)
    assert (second.episodes, second.seed) == (first.episodes + 100, first.seed)
    assert second.curve[:-1] == first.curve and second.curve[-1].mean_score > 3000
    state = load_learner(out, 0)
    assert (state.method, state.rate, state.coherence.any()) == ("tc", 0.7, True)


def test_divergence_stops_training_and_writes_nothing(tmp_path):
    with pytest.raises(ValueError, match="diverged"):
        train("0", 10**9, tmp_path / "w", rate=1, seed=1)
    assert not list(tmp_path.iterdir())


def test_a_network_whose_file_has_changed_is_not_sent_as_another(tmp_path):
    Network("01").save(tmp_path / "w")
    sent = pickle.dumps(Network.load(tmp_path / "w"))
    Network("01", optimism=5).save(tmp_path / "w")
    with pytest.raises(FormatError, match="has changed"):
        pickle.loads(sent)


def test_the_frozen_sample_loads_and_resumes(tmp_path):
    network = Network.load(DATA / "v1.weights")
    assert network.patterns == ((0, 1), (1, 4, 5))
    assert network.values([0x21, 0x2679_0154_0032_0001]) == pytest.approx([4692.082, 2937.798])
    shutil.copy(DATA / "v1.weights", tmp_path / "w")
    assert train(episodes=5, out=tmp_path / "w", resume=True).episodes == 205


def test_a_loaded_network_is_sent_by_name_and_outlives_its_file(weights, tmp_path):
    network = Network.load(shutil.copy(weights, tmp_path / "in use"))
    values = network.values(random_bits(9))
    shutil.copy(DATA / "v1.weights", tmp_path / "in use")  # over the same inode, as cp does
    assert (
        np.array_equal(network.values(random_bits(9)), values) and len(pickle.dumps(network)) < 1000
    )
    network.save(tmp_path / "bare")
    assert train(episodes=5, out=tmp_path / "bare", resume=True).curve[0].mean_score > 5000


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"network": "0123456789ab"}, "memory"),
        ({"network": "big"}, "unknown network"),
        ({"network": "0012"}, "only once"),
        ({"network": [[16]]}, "0 to 15"),
        ({"out": "missing/w"}, "cannot write"),
        ({"out": "."}, "not a regular file"),
        ({"out": "taken"}, "use resume"),
        ({"out": "taken", "resume": True}, "holds the network"),
        ({"out": "none", "resume": True}, "cannot read"),
        ({"rate": 2}, "rate"),
        ({"method": "sarsa"}, "td, tc"),
    ],
)
def test_mistakes_are_refused_at_the_start(arguments, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(DATA / "v1.weights", "taken")
    with pytest.raises(ValueError, match=words):
        train(**{"network": "small", "episodes": 10**9} | arguments)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [
        (DATA / "v1.weights").read_bytes()
    ]


@pytest.mark.parametrize(
    ("damage", "error", "words"),
    [
        (lambda good: good[:-100], FormatError, "cut short"),
        (lambda good: good[:-4] + b"\1\2\3\4", FormatError, "checksum"),
        (lambda good: b"hello", FormatError, "not a safetensors"),
        (lambda good: safetensors.numpy.save({"x": np.ones(2)}), FormatError, "not a bitboard2048"),
        (lambda good: good.replace(b'"version":"1"', b'"version":"2"'), NewerVersionError, "newer"),
        (lambda good: good.replace(b"01,145", b"01,14 "), FormatError, "shaped"),
    ],
)
def test_damaged_and_foreign_files_are_refused(damage, error, words, tmp_path):
    (tmp_path / "w").write_bytes(damage((DATA / "v1.weights").read_bytes()))
    with pytest.raises(error, match=words):
        Network.load(tmp_path / "w")


@pytest.mark.parametrize("size", [(3, 3), (4, 2), (2, 5)])
def test_on_other_grids_values_are_the_plain_sums(size):
    network = Network("01,235,0134", size=size)
    network.weights[:] = np.random.default_rng(0).integers(0, 999, len(network.weights))
    boards = [played(Rules(*size), seed, 25).board for seed in range(20)]
    expected = [network.weights[plain_indexes(network.patterns, board)].sum() for board in boards]
    assert (
        network.values(np.reshape([b.exponents for b in boards], (-1, *size))).tolist() == expected
    )


@pytest.mark.parametrize("size", [(3, 3), (2, 5)])
def test_it_learns_other_grids_and_the_file_knows_which(size, tmp_path):
    rules, out = Rules(*size, big_spawn=0.5), tmp_path / "w"
    curve = train("small", 6000, out, seed=1, rules=rules).curve
    assert curve[-1].mean_score > 1.5 * curve[0].mean_score and Network.load(out).size == size
    train(episodes=1, out=out, resume=True)
    assert load_learner(out, 0).rules == rules
    both = "{}x{} only, not 4x4".format(*size)
    with pytest.raises(ValueError, match=both):
        train(episodes=1, out=out, resume=True, rules=Rules())
    with pytest.raises(ValueError, match=both):
        NTupleAgent(out)(Game().board)


def test_default_patterns_suit_every_grid():
    assert as_patterns("4x6", (3, 3)) == ((0, 1, 2, 3, 4, 5), (0, 1, 2, 3, 4, 6))
    for rows, cols in ((r, c) for r in range(1, 17) for c in range(1, 17) if 2 <= r * c <= 16):
        for name in ("small", "4x6"):
            cells = {cell for pattern in as_patterns(name, (rows, cols)) for cell in pattern}
            board = Board.from_rows(
                [[2 * (r * cols + c in cells) for c in range(cols)] for r in range(rows)]
            )
            assert np.sum([form.exponents for form in board.symmetries()], axis=0).all()
    with pytest.raises(ValueError, match="5x5 has 25"):
        train(rules=Rules(5, 5))


def test_the_frozen_sample_of_another_grid():
    network = Network.load(DATA / "v1.grid-weights")
    assert network.size == (2, 3) and network.values([[[1, 2, 0], [3, 0, 0]]])[0] > 50


@pytest.mark.parametrize("size", [(3, 3), (2, 5), (4, 4)])
def test_boards_are_read_as_boards(size):
    network = Network("01,235,0134", size=size)
    network.weights[:] = np.random.default_rng(0).integers(0, 999, len(network.weights))
    for moves in (0, 25):  # at first, the face values would pass for exponents
        boards = [played(Rules(*size), seed, moves).board for seed in range(5)]
        expected = [network.weights[plain_indexes(network.patterns, b)].sum() for b in boards]
        assert network.values(boards).tolist() == expected
        grids = np.reshape([b.exponents for b in boards], (5, 1, *size)).astype(np.uint8)
        assert network.values(grids).tolist() == [[value] for value in expected]
        assert network.values(grids[0, 0]) == expected[0]
    assert network.values([]).shape == (0,)


def test_the_survival_network_reads_boards_too():
    network, bits = SurvivalNetwork.load(DATA / "v2.survival"), random_bits(9)
    assert np.array_equal(network.values(list(map(Board.from_bits, bits))), network.values(bits))


@pytest.mark.parametrize(
    ("afterstates", "words"),
    [
        (Board.parse("2 - / - 4"), r"write \[board\]"),
        ([Board.parse("2 - - / - 4 -")], "2x2 only, not 2x3"),
        ([Board.parse("2 - / - 65536")], "up to 32768"),
        ([Board.parse("2 - / - 4"), [[1, 0], [0, 2]]], "mixes Boards with list"),
        ([[[1, 0], [0]]], "shaped"),
        ([[[16, 0], [0, 0]]], "0 to 15"),
    ],
)
def test_what_is_no_batch_of_its_boards_is_refused(afterstates, words):
    with pytest.raises((TypeError, ValueError), match=words):
        Network("01", size=(2, 2)).values(afterstates)


def write_tdl(path, name, digits, table):
    head = struct.pack("<BIBIHHHQ", 0, 1, 4, name, digits, 0, 4, len(table))
    path.write_bytes(head + table.astype("<f4").tobytes() + bytes(2))
    return path


@pytest.mark.parametrize("cells", ["0145", "5410", "0"])
@pytest.mark.parametrize("digits", [0, 3, 4, 6, 8])  # older files have 0
def test_leading_zeros_in_a_tdl_name_mean_nothing(cells, digits, tmp_path):
    table, board = np.random.default_rng(1).integers(0, 999, 16 ** len(cells)), played().board
    network = Network.load(write_tdl(tmp_path / "w", int(cells, 16), digits, table))
    expected = sum(
        table[sum(turned.exponents[int(cell, 16)] << 4 * at for at, cell in enumerate(cells))]
        for turned in board.symmetries()
    )
    assert network.values([board]).tolist() == [expected]


def test_a_later_stage_of_a_tdl_network_is_refused(tmp_path):
    with pytest.raises(FormatError, match="later stage"):
        Network.load(write_tdl(tmp_path / "w", 0x1000_0145, 8, np.zeros(16**4)))


def test_without_a_file_the_weights_are_put_back_in_order_only_at_the_end(monkeypatch):
    permute, calls, reports = kernels.permute, [], []
    monkeypatch.setattr(kernels, "permute", lambda array: calls.append(permute(array)))
    train("small", 3000, seed=1, checkpoint_seconds=0, progress=lambda n, _: reports.append(n))
    assert len(reports) > 2 and len(calls) == 4  # weights and coherence, there and back


def test_a_training_stopped_at_once_leaves_the_old_network(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    (tmp_path / "w").write_text("precious")
    monkeypatch.setattr(kernels, "play_and_learn", interrupt)
    assert train("01", 5, tmp_path / "w", overwrite=True).partial
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


@pytest.mark.parametrize("network", ["01", "survival"])
def test_a_network_keeps_the_odds_that_it_was_trained_with(network, tmp_path):
    out, saved = tmp_path / "out", tmp_path / "saved"
    if network == "survival":
        shutil.copy(DATA / "v2.survival", out)
        assert SurvivalNetwork.load(out)._big_spawn is None
    trained = train(network, 5, out, resume=out.exists(), rules=Rules(big_spawn=0.25)).network
    trained.save(saved)
    copies = trained.load(out), trained.load(saved), pickle.loads(pickle.dumps(trained))
    assert [copy._big_spawn for copy in copies] == [0.25] * 3
    assert load_learner(saved, 0).rules.big_spawn == 0.25


@pytest.mark.parametrize("option", ["plot", "pruned"])
@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_no_other_output_replaces_the_file_that_is_resumed(option, link, tmp_path):
    out, other = shutil.copy(DATA / "v2.survival", tmp_path / "w"), tmp_path / "other.png"
    link(other, out)
    with pytest.raises(ValueError, match=r"a file of its own|reads that file"):
        train_command(episodes=1, out=out, resume=True, overwrite=True, **{option: other})
    assert out.read_bytes() == other.read_bytes() == (DATA / "v2.survival").read_bytes()


def test_no_output_replaces_a_table_that_may_teach(tmp_path, monkeypatch):
    monkeypatch.setenv("BITBOARD2048_CACHE", str(tmp_path))
    table = solve("L3", 8).path
    with pytest.raises(ValueError, match="reads that file"):
        train_command(episodes=1, out=table, network="01", teach=True, overwrite=True)


def test_training_never_replaces_a_record(tmp_path):
    out = shutil.copy(DATA / "v1.record", tmp_path / "game.txt")
    with pytest.raises(ValueError, match="holds a game"):
        train_command(episodes=1, out=out, network="01", overwrite=True)
    assert out.read_bytes() == (DATA / "v1.record").read_bytes()


def test_the_report_of_one_game(tmp_path, capsys):
    train_command(episodes=1, out=tmp_path / "w", network="01")
    assert ": 1 game in all" in capsys.readouterr().out
