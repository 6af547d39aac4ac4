from collections import Counter

import pytest

from bitboard2048 import Board, Game, Move, Rules, game_seed, rng


def test_the_stream_is_splitmix64():
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert [rng.draw(1234567, index) for index in range(3)] == published


@pytest.mark.parametrize("seed", [0, 1234567, 2**64 - 1])
@pytest.mark.parametrize("first", [0, 31, 2**40])
def test_a_block_holds_the_single_draws(seed, first):
    assert rng.draw_block(seed, first) == tuple(rng.draw(seed, first + n) for n in range(rng.BLOCK))


def test_runs_on_neighbouring_seeds_share_no_games():
    seeds = [game_seed(seed, index) for seed in range(50) for index in range(200)]
    assert len({*seeds, *map(rng.agent_seed, seeds)}) == 2 * len(seeds)


def chi_square(counts, odds):
    total = sum(counts.values())
    assert set(counts) == set(odds)
    return sum((counts[key] - total * p) ** 2 / (total * p) for key, p in odds.items())


@pytest.mark.parametrize("engine", ["bitboard", "list"])
@pytest.mark.parametrize(
    ("position", "limit"),  # the limit is passed by luck once in a thousand
    [
        ("- 2 - - / - - - - / - - 4 - / - - - -", 55.5),
        ("2 2 4 8 / 4 8 16 32 / 8 8 4 4 / 2 4 8 16", 20.5),  # a full board that merges
    ],
)
def test_new_tiles_have_the_right_cells_and_values(engine, position, limit):
    board, counts = Board.parse(position), Counter()
    for seed in range(8000):
        game = Game(seed=seed, board=board, engine=engine)
        game.play(Move.LEFT)
        counts[game.board] += 1
    assert chi_square(counts, dict(board.slide(Move.LEFT)[0].spawns())) < limit


def test_starting_tiles_are_small_unless_the_start_is_random():
    def fours(start):
        return sum(Game(Rules(start=start), seed).board.exponents.count(2) for seed in range(3000))

    assert fours("small") == 0
    assert 520 < fours("random") < 680


@pytest.mark.parametrize(("big_spawn", "exponent"), [(0, 1), (1, 2)])
def test_certain_odds_are_certain(big_spawn, exponent):
    for drawn in (0, 2**64 - 1):
        assert rng.spawn_exponent(drawn, rng.big_threshold(big_spawn)) == exponent
