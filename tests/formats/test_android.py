import json
import random

import pytest

from bitboard2048 import Board, Game
from bitboard2048.errors import FormatError
from bitboard2048.formats.games import parse_game
from tests.support import DATA, line_cells

SHARED = (DATA / "android-shared-game.json").read_text()


def piece(cell, exponent):
    return {"piece": exponent, "square": {"x": cell % 4, "y": cell // 4}}


def motions(board, move):
    """Where each tile goes in a move, as the app lists it."""
    for line in range(4):
        cells = line_cells(line, move)
        tiles = [piece(cell, board.exponents[cell]) for cell in cells if board.exponents[cell]]
        for cell in cells:
            if len(tiles) > 1 and tiles[0]["piece"] == tiles[1]["piece"]:
                first, second = tiles.pop(0), tiles.pop(0)
                merged = piece(cell, first["piece"] + 1)
                yield {"move": "merge", "first": first, "second": second, "merged": merged}
            elif tiles and (first := tiles.pop(0))["square"] != piece(cell, 0)["square"]:
                yield {"move": "one", "first": first, "destination": piece(cell, 0)["square"]}


def shared(moves, retries, seed, loses_plies=True):
    """A game and its file, in which each move of `retries` was undone and replayed so often."""
    game, chance = Game(seed=seed, board=Board.from_bits(1 << 8)), random.Random(seed)
    plies = [{"moves": [{"move": "place", "first": piece(2, 1)}]}]
    while game.moves < moves and not game.over:
        count, move = retries.get(game.moves + 1, 0), chance.choice(game.board.legal_moves())
        if count and loses_plies:
            del plies[-count:]
        ply = {"moves": list(motions(game.board, move)), "player": "user", "ply": move.name.lower()}
        game.play(move)
        row, col, value = game.turn(-1).spawn
        plies.append(ply | {"retries": count} if count else ply)
        plies.append({"moves": [{"move": "place", "first": piece(4 * row + col, value // 2)}]})
    final = {"plyNumber": 2 * game.moves + 1, "pieces": game.board.exponents}
    return game, json.dumps({"finalBoard": final}) + "\n" + "".join(map(json.dumps, plies))


def test_the_sample_as_it_is_saved_or_pasted():
    for text in (SHARED, f"```json\n{SHARED}\n```", SHARED.replace("}{", "}\r\n{")):
        record = parse_game(text).record
        assert (len(record.steps), record.score, record.assisted) == (2, 4, False)
        assert record.replay().board == Board.parse("- - - - / - 2 - - / - - - - / 4 - - -")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (SHARED[: SHARED.rindex('{"seconds')], "cut short"),
        (SHARED[:-5], "cut short"),
        (SHARED.replace('"down"', '"up"'), "move 1 is impossible"),
        (SHARED.replace('"square"', '"place"'), "it has no 'square'"),
    ],
    ids=lambda value: value[-15:],
)
def test_a_damaged_game_is_refused(text, words):
    with pytest.raises(FormatError, match=words):
        parse_game(text)


@pytest.mark.parametrize("loses_plies", [True, False])
@pytest.mark.parametrize("seed", range(8))
def test_the_tile_that_an_undo_lost_is_found(seed, loses_plies):
    game, text = shared(60, {1: 1, 7: 1, 30: 1, 60: 1}, seed, loses_plies)
    record = parse_game(text).record
    assert record.assisted and record.start == game.start
    assert [step[:2] for step in record.steps] == [game.turn(n)[:2] for n in range(game.moves)]


@pytest.mark.parametrize("count", [2, 3, 4])
def test_several_retries_of_one_move_lose_the_moves_before_it(count):
    game, text = shared(60, {20: 1, 50: count}, seed=count)
    again = parse_game(text).record.replay()
    assert (again.board, again.moves, again.score) == (game.board, game.moves, game.score)
    assert again.turn(-1).move is game.turn(-1).move
