"""`batch` on exponents, and on any leading shape, against `Board`."""

import numpy as np
import pytest

from bitboard2048 import Board, Game, Rules, batch, game_seed, rng
from bitboard2048.batch import functions
from bitboard2048.core.board import from_exponents, with_drawn_tile
from tests.support import python, random_bits

# Fewer cells than a chunk, just one chunk, several, and more cells than a byte counts.
SIZES = [(1, 2), (3, 1), (2, 2), (3, 3), (3, 5), (4, 4), (5, 5), (2, 9), (17, 16)]
BITS = np.array(random_bits(240), np.uint64)
BITS = BITS[~batch.overflows(BITS)][:120].reshape(4, 30)
EXTRA = {"move": (np.arange(30) % 4,), "gain": (2,), "spawn": (np.arange(4)[:, None], 9, 0.5)}
GIVE_BOARDS = ["move", "afterstates", "empty_mask", "spawn", "transpose", "canonical", "symmetries"]
GIVE_NUMBERS = ["gain", "gains", "legal_mask", "count_empty", "max_exponent", "overflows"]
GIVE_NUMBERS += ["one_hot", "pack", "unpack"]


def random_cells(size, count):
    """Boards from empty to full, with many pairs, some of them past 32768."""
    chance = np.random.default_rng(size)
    tiles = chance.choice([1, 1, 2, 2, 3, 15, 16, 40], (count, *size))
    filled = chance.random((count, *size)) < np.linspace(0, 1.3, count)[:, None, None]
    return (tiles * filled).astype(np.uint8)


def as_array(boards):
    return batch.unpack(list(boards), exponents=True)


@pytest.mark.parametrize("size", SIZES)
def test_exponents_follow_the_rules(size):
    cells = random_cells(size, 131 if size[0] < 17 else 5)
    cells = np.concatenate([cells, np.maximum(cells, cells[:, ::-1, ::-1])[-4:]])  # symmetric
    boards = [from_exponents(rows, 2) for rows in cells.tolist()]
    slides = [[board.slide(move) for move in range(4)] for board in boards]
    after = np.array([as_array(board for board, _ in row) for row in slides])
    gains = np.array([[gain for _, gain in row] for row in slides])
    moves = np.random.default_rng(0).integers(0, 4, len(cells))
    drawn = [
        with_drawn_tile(board, rng.draw(seed, 7), 2**31)[0] if board.has_empty() else board
        for seed, board in enumerate(boards)
    ]
    expected = {
        "afterstates": after,
        "gains": gains,
        "legal_mask": [sum(1 << move for move in board.legal_moves()) for board in boards],
        "count_empty": (cells == 0).sum(axis=(1, 2)),
        "max_exponent": cells.max(axis=(1, 2)),
        "transpose": cells.swapaxes(1, 2),
        "symmetries": [as_array(board.symmetries()) for board in boards],
        "canonical": as_array(board.canonical() for board in boards),
        "unpack": [board.to_rows() for board in boards],
        "overflows": [False] * len(boards),
    }
    for name, values in expected.items():
        assert np.array_equal(getattr(batch, name)(cells), values), name
    assert np.array_equal(batch.move(cells, moves), after[np.arange(len(cells)), moves])
    assert np.array_equal(batch.gain(cells, moves), gains[np.arange(len(cells)), moves])
    assert np.array_equal(batch.spawn(cells, np.arange(len(cells)), 7, 0.5), as_array(drawn))


@pytest.mark.parametrize("big_spawn", [0, 0.1, 1])
@pytest.mark.parametrize("form", ["packed", "exponents"])
def test_spawns_are_those_of_a_board(form, big_spawn):
    given = BITS[:2, :9] if form == "packed" else random_cells((2, 3), 18).reshape(2, 9, 2, 3)
    cells = batch.unpack(given, exponents=True)
    expected = [
        (child, chance, parent)
        for parent, rows in enumerate(cells.reshape(18, *cells.shape[2:]).tolist())
        for child, chance in from_exponents(rows, 2).spawns(big_spawn)
    ]
    children, chances, parents = zip(*expected, strict=True)
    boards, *rest = batch.spawns(given, big_spawn)
    assert boards.dtype == given.dtype
    assert np.array_equal(batch.unpack(boards, exponents=True), as_array(children))
    assert [tuple(array.tolist()) for array in rest] == [chances, parents]
    assert [array.shape for array in batch.spawns(given[:0])] == [(0, *given.shape[2:]), (0,), (0,)]


@pytest.mark.parametrize("name", GIVE_BOARDS + GIVE_NUMBERS)
def test_both_forms_agree_in_any_shape(name, monkeypatch):
    function, rest = getattr(batch, name), EXTRA.get(name, ())
    cells = batch.unpack(BITS, exponents=True)
    flat_rest = [np.broadcast_to(v, BITS.shape).ravel() if np.ndim(v) else v for v in rest]
    first_rest = [np.ravel(v)[0] for v in rest]
    flat = function(BITS.ravel(), *flat_rest)
    monkeypatch.setattr(functions, "_SLICE", 700)
    for boards in (BITS, cells):
        expected = flat.reshape(BITS.shape + flat.shape[1:])
        if boards is cells and name in GIVE_BOARDS:
            expected = batch.unpack(expected, exponents=True)
        for given in (boards, np.asfortranarray(boards), list(boards)):
            result = function(given, *rest)
            assert np.array_equal(result, expected) and not np.shares_memory(result, boards)
            assert result.dtype == expected.dtype or name == "unpack"
        assert np.array_equal(function(boards[0, 0], *first_rest), expected[0, 0])
        assert function(boards[:, :0], *first_rest).shape == expected[:, :0].shape


def test_gains_and_face_values_in_another_base():
    board = Board.from_rows([[3, 3, 9, 9], [3, 0, 0, 0], [0] * 4, [0] * 4], base=3)
    cells = batch.unpack(board, exponents=True)
    for given in (cells, batch.pack(cells)):
        assert batch.gains(given, base=3).tolist() == [board.slide(move)[1] for move in range(4)]
        assert batch.unpack(given, base=3).tolist() == board.to_rows()
    for convert in (batch.pack, batch.unpack):
        with pytest.raises(ValueError, match="base 2, not 3"):
            convert([board])


def test_what_does_not_fit_is_refused():
    large = np.array([[70, 70], [1, 0]], np.uint8)
    assert batch.gain(large, 2) == 0 and batch.move(large, 0)[0, 0] == 71
    for function, words in [
        (batch.gains, r"2\*\*62"),
        (batch.unpack, r"2\*\*70"),
        (batch.one_hot, "at least 71"),
        (batch.pack, r"\(\.\.\., 4, 4\)"),
    ]:
        with pytest.raises(ValueError, match=words):
            function(large)
    with pytest.raises(ValueError, match="exponent 16"):
        batch.pack(np.full((4, 4), 16, np.uint8))


def test_pack_tells_exponents_by_their_dtype():
    twos = np.full((4, 4), 2)
    assert batch.pack(twos) == batch.pack(twos.astype(np.uint64)) == 0x1111_1111_1111_1111
    assert (
        batch.pack(twos.astype(np.uint8))
        == batch.pack(twos, exponents=True)
        == 2 * batch.pack(twos)
    )
    assert batch.pack(twos.astype(np.uint8), exponents=False) == batch.pack(twos)
    assert np.array_equal(batch.pack(BITS[:, :4]), BITS[:, :4])
    assert batch.pack([Board.from_bits(BITS[0, 0])]).tolist() == [BITS[0, 0]]


def test_seeds_and_moves_keep_their_shape():
    seeds = batch.game_seed([[1], [2**64 - 1]], np.arange(3))
    assert seeds.tolist() == [[game_seed(seed, i) for i in range(3)] for seed in (1, 2**64 - 1)]
    assert batch.new_games(seeds).shape == (2, 3) and batch.game_seed(1, 2).shape == (1,)
    assert batch.symmetry_moves(np.zeros((2, 3), int)).shape == (2, 3, 8)
    firsts = [Game(Rules(3, 5, start="random"), seed).board for seed in seeds.flat]
    assert np.array_equal(batch.new_games(seeds, size=(3, 5)).reshape(6, 3, 5), as_array(firsts))


def test_arrays_do_not_wait_for_the_tables_of_the_plain_engine():
    code = """
import sys, numpy as np
from bitboard2048 import batch
batch.unpack(batch.pack(np.zeros((4, 4), int)))
print("bitboard2048.bitboard" in sys.modules)"""
    assert python(code) == "False"
