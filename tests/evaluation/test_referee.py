"""Batched agents, datasets, saved results and rankings."""

import json
import subprocess
import sys

import numpy as np
import pytest

from bitboard2048 import Board, Game, Rules, Symmetry, batch, game_seed
from bitboard2048.agents.calling import ask_move
from bitboard2048.errors import AgentError, FormatError, NewerVersionError
from bitboard2048.evaluation import compare, evaluate, grade, intervals, load_evaluation, rank
from bitboard2048.evaluation.played import PlayedGames, Tally
from tests.support import DATA, ROOT, posix_only, random_bits, run

ROOMY = f"{ROOT / 'examples' / 'batched.py'}:Roomy"


class Rotating:
    """Its choice depends on the whole board, so that a mixed-up game would show."""

    def __init__(self):
        self.sizes = []

    def play_batch(self, boards, legal):
        self.sizes.append(len(boards))
        cells = batch.unpack(boards, exponents=True) if boards.ndim == 1 else boards
        first = cells.reshape(len(legal), -1).astype(int) @ np.arange(cells[0].size)
        return np.where(legal, (np.arange(4) + first[:, None]) % 4, -1).argmax(axis=1)


def rotating(board):
    first = int(np.arange(len(board.exponents)) @ board.exponents)
    return max(board.legal_moves(), key=lambda move: (move + first) % 4)


@pytest.mark.parametrize(
    ("rules", "options"),
    [(Rules(), {}), (Rules(3, 5, 3), {}), (Rules(6, 6), {"max_moves": 300}), (Rules(base=5), {})],
)
def test_a_batched_policy_scores_as_it_does_one_game_at_a_time(rules, options):
    agent = Rotating()
    together = evaluate(agent, rules, 40, 1, batch_size=3, **options)
    apart = evaluate(rotating, rules, 40, 1, **options)
    for name in ("scores", "moves", "max_tiles", "stopped"):
        assert np.array_equal(getattr(together, name), getattr(apart, name))
    assert together._played.move_logs == apart._played.move_logs
    assert (max(agent.sizes), sum(agent.sizes)) == (3, apart.moves.sum())


HUGE = Board.parse("32768 32768 4 2 / 2 8 - - / - - - - / - - - -")


def test_past_32768_a_batched_policy_gets_the_true_tiles():
    options = {"games": 12, "seed": 1, "boards": [HUGE, Board.from_bits(0x121)]}
    apart = evaluate(rotating, **options)
    assert apart.max_tiles.max() == 65536
    assert evaluate(Rotating(), **options).scores.tolist() == apart.scores.tolist()
    past = HUGE.slide(0)[0]
    assert {ask_move(Rotating(), b, b.legal_moves()) - rotating(b) for b in past.symmetries()} == {
        0
    }


def test_a_policy_for_packed_boards_alone_is_told_why_it_fails_past_32768():
    class Packed:
        def play_batch(self, boards, legal):
            return (legal & (boards[:, None] > np.uint64(0))).argmax(axis=1)

    with pytest.raises(AgentError, match=r"(?s)past 32768 cannot be packed.*board: 65536"):
        evaluate(Packed(), games=2, seed=1, board=HUGE)


@pytest.mark.parametrize("nothing", [None, "pass", float("nan")])
@pytest.mark.parametrize("options", [{}, {"spawner": "worst"}])
@pytest.mark.parametrize(("rule", "attempts"), [("lose", 1), ("skip", 10)])
def test_on_illegal_covers_a_batched_answer_that_is_no_move(nothing, options, rule, attempts):
    class LeftOrNothing:
        def play_batch(self, boards, legal):
            return [0 if can else nothing for can in legal[:, 0]]

    class Silent:
        def play_batch(self, boards, legal):
            return None

    options = {"games": 5, "seed": 1, "on_illegal": rule, **options}
    result, plain = evaluate(LeftOrNothing(), **options), evaluate(lambda board: 0, **options)
    assert result.moves.tolist() == plain.moves.tolist() and result.moves.any()
    assert result.illegal.tolist() == [attempts] * 5
    silent = evaluate(Silent(), **options)
    assert (silent.moves.tolist(), silent.illegal.tolist()) == ([0] * 5, [attempts] * 5)
    assert grade(LeftOrNothing()).answers == grade(lambda board: 0).answers
    assert grade(Silent()).illegal == 300


def test_batched_agents_work_in_workers_and_wherever_an_agent_is_named():
    here, there = (evaluate(ROOMY, games=64, seed=1, batch_size=1, workers=n) for n in (1, 2))
    assert here.scores.tolist() == there.scores.tolist()
    assert "Best move: left" in run("analyze", "0x11", "--agent", ROOMY).stdout


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda legal: np.zeros(len(legal), int), "left, which is blocked"),
        (lambda legal: legal.argmax(axis=1)[1:], "must have shape"),
        (lambda legal: legal.argmax(axis=1) * 1.0, r"returned \d\.0, not a Move"),
        (lambda legal: legal.argmax(axis=1) + 4, "returned [4-7], not a Move"),
        (lambda legal: None, "returned None, not a Move"),
        (lambda legal: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_failing_batch_names_a_game(answer, words):
    class Failing:
        def play_batch(self, boards, legal):
            return answer(legal)

    with pytest.raises(AgentError, match=words) as caught:
        evaluate(Failing(), seed=1)
    board = Board.parse(str(caught.value).split("board: ")[1])
    assert "blocked" not in words or 0 not in board.legal_moves()


@pytest.mark.parametrize(
    ("agent", "rules", "options"),
    [
        ("random", Rules(), {"workers": 2}),
        (ROOMY, Rules(start="random"), {"batch_size": 4}),
        ("greedy", Rules(2, 3, 3), {}),
        ("greedy", Rules(), {"board": Board.parse("32768 32768" + " -" * 14), "max_moves": 5}),
    ],
)
def test_a_dataset_holds_every_move(agent, rules, options, tmp_path):
    result = evaluate(agent, rules, 9, 1, dataset=tmp_path / "d.npz", **options)
    assert [path.name for path in tmp_path.iterdir()] == ["d.npz"]
    assert result.scores.tolist() == evaluate(agent, rules, 9, 1, **options).scores.tolist()
    with np.load(tmp_path / "d.npz") as file:
        data = dict(file)
    boards = batch.unpack(data["boards"], exponents=True)
    assert data["games"].tolist() == np.repeat(range(9), result.moves).tolist()
    games = [Game(rules, game_seed(1, index), options.get("board")) for index in range(9)]
    for row, (index, move) in enumerate(zip(data["games"], data["moves"], strict=True)):
        exponents = games[index].board.exponents
        assert boards[row].ravel().tolist() == [min(tile, 15) for tile in exponents]
        assert tuple(data.get("exponents", boards)[row].flat) == exponents
        assert ("overflowed" in data and data["overflowed"][row]) == (max(exponents) > 15)
        assert games[index].play(move) and games[index].turn(-1).gain == data["gains"][row]
    assert [game.score for game in games] == result.scores.tolist()


def test_what_training_code_needs_of_batch():
    bits, seeds = np.array(random_bits(30), np.uint64), batch.game_seed(7, np.arange(9))
    moves = np.arange(len(bits)) % 4
    forms, mapped = batch.symmetries(bits), batch.symmetry_moves(moves)
    for form in Symmetry:
        assert forms[:, form].tolist() == [Board.from_bits(b).transform(form).bits for b in bits]
        after = batch.symmetries(batch.move(bits, moves))[:, form]
        assert np.array_equal(batch.move(forms[:, form], mapped[:, form]), after)
    assert seeds.tolist() == [game_seed(7, index) for index in range(9)]
    rules = Rules(big_spawn=0.5, start="random")
    assert batch.new_games(seeds, big_spawn=0.5).tolist() == [
        Game(rules, s).board.bits for s in seeds
    ]
    assert np.array_equal(batch.unpack(forms)[:, 3], batch.unpack(forms[:, 3]))
    planes = batch.one_hot(forms, 18)
    assert planes.shape == (32, 8, 4, 4, 18) and (planes.sum(axis=-1) == 1).all()
    assert np.array_equal(planes.argmax(axis=-1), batch.unpack(forms, exponents=True))


def test_holm_and_welch_match_the_textbook():
    assert intervals.holm([0.01, 0.04, None, 0.03, 0.005]) == pytest.approx(
        [0.03, 0.06, None, 0.06, 0.02]
    )
    found = intervals.unpaired(np.arange(10.0), 3 * np.arange(10.0))  # t = 2.973 on 10.98 degrees
    assert (found.mean, found.p_value) == (9, pytest.approx(0.012714, abs=1e-6))


def test_a_ranking_tests_every_pair():
    ranking = rank(["random", "greedy", "greedy", ROOMY], games=60, seed=1)
    assert ranking.order[-1] == 0 and len(ranking.pairs) == 6
    first, twins = ranking.pairs[0], ranking.pairs[3]
    assert first.difference == compare("random", "greedy", games=60, seed=1).difference
    assert first.significant and first.adjusted_p_value > first.p_value
    assert (twins.first, twins.second, twins.difference, twins.significant) == (1, 2, 0, False)


@pytest.mark.slow
def test_saved_results_are_compared_or_refused(tmp_path):
    def save(name, *options, encoding="utf-8"):
        out = run("evaluate", "greedy", "--games", 20, "--json", *options).stdout
        (tmp_path / name).write_text(out, encoding)
        return json.loads(out)

    saved = save("a.json", "--seed", 1, "--size", 3, encoding="utf-16")
    assert load_evaluation(tmp_path / "a.json").to_dict() == json_like(saved)
    save("b.json", "--seed", 2, "--size", 3)
    done = run("compare", "a.json", "b.json", "random", "--json", "--plot", "p.svg", cwd=tmp_path)
    found = json.loads(done.stdout)
    assert [pair["paired"] for pair in found["pairs"]] == [False, True, False]
    assert found["results"][2]["seeds"] == saved["seeds"]
    assert "time a move" in (tmp_path / "p.svg").read_text()
    assert "unpaired" in run("compare", "a.json", "b.json", "greedy", cwd=tmp_path).stdout
    (tmp_path / "cut.json").write_text(json.dumps(saved | {"partial": True}))
    assert "greedy: PARTIAL, 20 games" in run("compare", "cut.json", "b.json", cwd=tmp_path).stdout
    done = run("compare", "a.json", "greedy", "--size", 4, cwd=tmp_path)
    assert done.returncode == 2 and "its size is 3x3, against 4x4" in done.stderr


def json_like(saved):
    """What JSON has as lists, the library has as tuples."""
    spans = {tile: tuple(span) for tile, span in saved["tile_intervals"].items()}
    pairs = {name: tuple(saved[name]) for name in ("mean_interval", "median_interval")}
    time = {"seconds_per_move": pytest.approx(saved["seconds_per_move"])}
    return saved | pairs | time | {"tile_intervals": spans, "optimum": None}


@pytest.mark.parametrize("name", ["v1.0.result", "v1.1.result", "v1.2.result", "v1.3.result"])
def test_the_frozen_results_pair_with_new_ones(name):
    saved = load_evaluation(DATA / name)
    outcome = compare(saved, "greedy")
    assert (outcome.paired, outcome.games, outcome.difference) == (True, 12, 0)
    assert saved.tile_rates == evaluate("greedy", games=12, seed=1).tile_rates


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        (lambda text: text[:200], FormatError, "not JSON"),
        (lambda text: "[]", FormatError, "not the result"),
        (lambda text: text.replace('"games": 12', '"games": 13'), FormatError, "each of its games"),
        (
            lambda text: text.replace('"format_version": 1', '"format_version": 2'),
            NewerVersionError,
            "newer",
        ),
    ],
)
def test_damaged_results_are_refused(change, error, words, tmp_path):
    (tmp_path / "r").write_text(change((DATA / "v1.1.result").read_text()))
    with pytest.raises(error, match=words):
        load_evaluation(tmp_path / "r")


def test_long_json_comes_in_chunks_and_from_a_board():
    done = run(
        "evaluate", "random", "--games", 70_000, "--seed", 1, "--board", "2 4 / 8 -", "--json"
    )
    expected = evaluate("random", games=70_000, seed=1, board=Board.parse("2 4 / 8 -")).to_dict()
    for key in ("scores", "seeds", "max_tiles", "board", "version"):
        assert json.loads(done.stdout)[key] == expected[key]


@posix_only
@pytest.mark.parametrize("most_bytes", [100, 20_000])  # too few for the moves; for the archive
def test_a_dataset_that_cannot_be_written_loses_no_result(tmp_path, most_bytes):
    code = f"""
import resource, signal, sys
from bitboard2048.cli import main
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, ({most_bytes}, {most_bytes}))
sys.argv[1:] = "evaluate greedy --games 50 --seed 1 --dataset d.npz --json".split()
main()"""
    done = subprocess.run([sys.executable, "-Bc", code], cwd=tmp_path, capture_output=True)
    scores = json.loads(done.stdout)["scores"]
    assert scores and scores == evaluate("greedy", games=len(scores), seed=1).scores.tolist()
    assert done.returncode == 1 and b"too large" in done.stderr and not list(tmp_path.iterdir())


def test_parts_in_any_order_keep_the_first_best_and_worst_games(monkeypatch):
    monkeypatch.setattr("bitboard2048.evaluation.played._MAX_LOG_BYTES", 0)
    tally = Tally(range(6))
    for game, score in ((4, 2**70), (5, 1), (0, 7), (1, 1), (3, 2**70)):
        points, same = np.array([score], object if score > 2**63 else np.int64), np.array([game])
        columns = {"scores": points, "moves": same, "top_exponents": same}
        tally.add(PlayedGames(same, columns, {game: bytes([game])}, 0.5))
    indexes, columns, logs, seconds, *_ = tally.finished()
    assert indexes.tolist() == columns["moves"].tolist() == [0, 1, 3, 4, 5]
    assert columns["scores"].tolist() == [7, 1, 2**70, 2**70, 1]
    assert (logs, seconds) == ({3: b"\3", 1: b"\1"}, 2.5)
