import random

from bitboard2048 import Game, Rules
from bitboard2048.core.timeline import CHECKPOINT_EVERY, Timeline
from bitboard2048.formats.save import SavedGame, parse_save


def test_any_mix_of_moves_undo_redo_and_reloading_equals_a_plain_game():
    game, chance, undone = Game(Rules(6, 6), 5), random.Random(5), []
    saved, file = SavedGame.begin(Timeline(game.rules, 5, game.board)), ""
    for _ in range(90):
        action = chance.choice(["play", "play", "undo", "redo", "reload"])
        if action == "reload":
            file += saved.unwritten
            saved = parse_save(file.encode())
        for _ in range(chance.choice([1, 7, CHECKPOINT_EVERY + 1]) * (action != "reload")):
            if action == "undo":
                assert saved.undo() == bool(game.moves)
                if game.moves:
                    undone.append(game.turn(-1).move)
                    game.undo()
            elif action == "redo":
                assert saved.redo() == bool(undone and game.play(undone.pop()))
            else:
                move = chance.choice(game.board.legal_moves())
                assert saved.play(move) and game.play(move)
                undone = undone[:-1] if undone[-1:] == [move] else []
        timeline = saved.timeline
        assert (timeline.board, timeline.score, timeline.moves) == (
            game.board,
            game.score,
            game.moves,
        )
        assert (timeline.latest() is None) == (game.moves == 0)
    assert game.moves > 3 * CHECKPOINT_EVERY


def test_loading_replays_only_the_moves_since_the_last_mark(monkeypatch):
    saved = SavedGame.begin(Timeline(Rules(8, 8), 1, Game(Rules(8, 8), 1).board))
    chance = random.Random(1)
    while saved.timeline.moves < 10 * CHECKPOINT_EVERY + 5:
        saved.play(chance.choice(saved.timeline.board.legal_moves()))
    calls, play = [], Game.play
    monkeypatch.setattr(Game, "play", lambda *arguments: calls.append(1) or play(*arguments))
    assert parse_save(saved.unwritten.encode()).timeline.board == saved.timeline.board
    assert len(calls) == 5
