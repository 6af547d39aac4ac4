import numpy as np
import pytest

from bitboard2048 import Board, Game, Move, Rules, Symmetry, batch
from bitboard2048.agents import ExpertAgent
from bitboard2048.agents.abilities import abilities
from bitboard2048.errors import FormatError
from bitboard2048.networks.survival.book import as_model, new_pages, read_pages, write_pages
from bitboard2048.networks.survival.network import SurvivalEvaluator, shipped_book
from bitboard2048.search.book import list_book_moves
from bitboard2048.sweeps.graph import Graph
from bitboard2048.sweeps.guesser import Guesser
from bitboard2048.sweeps.guesses import CAUTIOUS
from bitboard2048.sweeps.lessons import lessons_of
from bitboard2048.sweeps.policy import Policy
from bitboard2048.sweeps.stretch import Stretch
from bitboard2048.training import SurvivalNetwork
from tests.support import DATA

SMALL = " / 128 64 8 - / 2 - 4 -"
MODEL = Board.parse("16k 8k 4k 2k / - 4 16 32" + SMALL)
CROWDED = Board.parse("16k 8k 4k 2k / 2 4 512 1k / - - 2 4 / - - - -")


def cells(board):
    return np.array(board.exponents, np.int64)


def packed(*boards):
    return np.array([board.bits for board in boards], np.uint64)


def book_of(board, move):
    return new_pages(packed(board), np.array([move], np.uint8), packed())


def book_moves(pages, boards):
    """Return the book's move on each board, or -1."""
    moves = np.empty(len(boards), np.int64)
    book = SurvivalEvaluator(SurvivalNetwork.load(), pages=pages).book
    list_book_moves(book, np.array([cells(board) for board in boards]), moves)
    return moves.tolist()


@pytest.mark.parametrize(
    ("large_tiles", "model"),
    [
        ("16k 8k 4k 2k / - 4", "16k 8k 4k 2k / - 4"),
        ("8k 4k 2k 1k / - 4", "16k 8k 4k 2k / - 4"),
        ("1k 64k 2k 16k / - 4", "2k 16k 4k 8k / - 4"),
        ("32k 8k 4k 2k / 1k 512", "16k 8k 4k 2k / 1k 512"),
        ("32k 16k 4k 2k / 1k 512", "32k 16k 8k 4k / 1k 512"),
        ("32k 16k 8k 2k / 1k 512", "32k 16k 8k 4k / 1k 512"),  # the next 1024 makes only 4096
        ("64k 16k 8k 4k / 2k 1k", "32k 16k 8k 4k / 2k 1k"),
        ("32k 8k 1k 1k / - 4", "32k 8k 1k 1k / - 4"),  # how far the merges go depends on the gaps
        ("64k 8k 1k 1k / - 4", None),  # and these two cannot be packed
        ("32k 32k 2k 1k / - 4", None),
        ("16k 8k 4k 512 / - 4", None),  # roomy
    ],
)
def test_stages_with_as_many_large_tiles_share_a_model(large_tiles, model):
    rest = " 16 32" + SMALL
    expected = Board.parse(model + rest).bits if model else 0
    assert as_model(cells(Board.parse(large_tiles + rest))) == expected


def test_an_exception_is_found_in_every_orientation_and_in_a_like_stage():
    later = Board.parse("32k 8k 2k 1k / - 4 16 32" + SMALL)
    for move in MODEL.legal_moves():
        pages = book_of(MODEL, move)
        for symmetry in Symmetry:
            turned = later.transform(symmetry)
            [found] = book_moves(pages, [turned])
            assert turned.slide(found)[0] == later.slide(move)[0].transform(symmetry)
        assert book_moves(pages, [MODEL.place(3, 3, 2)]) == [-1]


def test_a_large_book_keeps_every_exception_and_invents_none():
    small = np.random.default_rng(1).integers(0, 2**32, 6000, np.uint64) & np.uint64(0x3333_3333)
    boards = np.unique(small << np.uint64(32) | np.uint64(0x8004_BCDE))
    legal = batch.afterstates(boards) != boards[:, None]
    moves, known = legal.argmax(axis=1).astype(np.uint8), len(boards) // 2
    pages = new_pages(boards[:known], moves[:known], packed())
    expected = moves[:known].tolist() + [-1] * (len(boards) - known)
    assert book_moves(pages, list(map(Board.from_bits, boards.tolist()))) == expected


def test_from_one_main_line_to_another_the_network_moves_with_no_search():
    move = ExpertAgent(1, book=False)(MODEL)
    before, after = MODEL.place(3, 0, 0), MODEL.slide(move)[0]
    boards = [MODEL, Board.parse("32k 8k 2k 1k / - 4 16 32" + SMALL)]
    for main_lines, expected in (([before, after], move), ([before], -1), ([after], -1)):
        pages = new_pages(packed(), np.zeros(0, np.uint8), packed(*main_lines))
        assert book_moves(pages, boards) == [expected] * 2


def test_the_book_overrules_every_search_but_only_in_the_usual_game(tmp_path):
    plain = ExpertAgent(book=False).values(MODEL)
    worst = min(plain, key=plain.get)
    write_pages(tmp_path / "book", book_of(MODEL, worst))
    for depth in (None, 1, 2):
        agent = ExpertAgent(depth, book=tmp_path / "book")
        assert agent(MODEL) == agent.analyze(MODEL).best == worst
        assert np.nanargmax(agent.batch_values([MODEL.bits])) == worst
        start = np.array(MODEL.exponents, np.uint8)
        assert list(abilities(agent).play_compiled(Rules(), start, 1, 1)) == [worst]
    agent.start_game(Rules(big_spawn=0.2), 1)
    assert agent(MODEL) != worst
    with pytest.raises(TypeError, match="book must be"):
        ExpertAgent(book=3)


def test_the_shipped_book_is_played_alike_in_python_and_in_compiled_code():
    agent, game, moves, from_book = ExpertAgent(1), Game(seed=1, board=CROWDED), [], 0
    while len(moves) < 200 and game.board.legal_moves():
        from_book += book_moves(shipped_book(), [game.board]) != [-1]
        moves.append(agent(game.board))
        game.play(moves[-1])
    start = np.array(CROWDED.exponents, np.uint8)
    assert list(abilities(agent).play_compiled(Rules(), start, 1, 200)) == moves and from_book > 20


def test_another_network_does_not_get_the_shipped_book():
    board, network = CROWDED, SurvivalNetwork.load()
    games = [Game(seed=1, board=board) for _ in range(2)]
    for game, agent in zip(
        games, (ExpertAgent(1, weights=network), ExpertAgent(1, book=False)), strict=True
    ):
        while game.moves < 100 and game.board.legal_moves():
            game.play(agent(game.board))
    assert games[0].board == games[1].board


def test_lessons_are_the_graphs_own_moves():
    board = Board.parse("16k 8k 4k 2k / 128 256 512 1k / 64 16 8 4 / 2 4 - -")
    guesser = Guesser(Stretch(board.exponents, 15, 0.1), SurvivalNetwork.load())
    graph = Graph(guesser, [board.bits, board.place(3, 2, 2).place(3, 0, 0).bits])
    graph.sweep(100)
    lessons = lessons_of(graph, 1e-6, 1e-3)
    assert len(lessons.afterstates) > 100 and lessons.masses.min() >= 1e-3
    assert len(lessons.moves) > 20 and lessons.worths.min() >= 1e-6
    assert len(np.unique(batch.canonical(lessons.positions))) == len(lessons.positions)
    _, values, _ = Policy(graph).value_moves(lessons.positions, 0)
    losses = values[:, :, CAUTIOUS]
    assert losses[np.arange(len(losses)), lessons.moves] == pytest.approx(losses.min(axis=1))
    own_moves = np.nanargmax(ExpertAgent(1, book=False).batch_values(lessons.positions), axis=1)
    assert (own_moves != lessons.moves).all()


def test_the_frozen_sample_opens_and_damage_is_refused(tmp_path):
    pages = read_pages(DATA / "v1.book")
    assert book_moves(pages, [MODEL]) == [Move.DOWN]
    write_pages(tmp_path / "bad", pages._replace(starts=pages.starts + 5))
    with pytest.raises(FormatError, match="past its last exception"):
        read_pages(tmp_path / "bad")
    with pytest.raises(FormatError, match="survival network"):
        ExpertAgent(book=DATA / "v2.survival")
