"""The players whose games run in compiled code."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from bitboard2048 import rng
from bitboard2048.agents.abilities import abilities
from bitboard2048.agents.baselines import playout_player
from bitboard2048.agents.calling import Agent, begin_game
from bitboard2048.batch import any_grid
from bitboard2048.batch.playouts import play_range
from bitboard2048.core.board import from_cells
from bitboard2048.core.game import Game, resume_at
from bitboard2048.core.rules import PACKED_SHAPE, shape_of
from bitboard2048.errors import AgentError
from bitboard2048.evaluation.move_logs import as_steps, replay_boards
from bitboard2048.evaluation.options import Options
from bitboard2048.evaluation.played import PlayedGames, from_boards
from bitboard2048.evaluation.players.plain import Player, PlayerSpec, seed_numba
from bitboard2048.evaluation.players.referee import PlayedGame
from bitboard2048.jit.compiler import Array

_RANDOM_GAMES = 65536  # in one task on 4x4
_SHORT_GAME_CELLS = 36  # on larger grids, random games can take very long


def _suits_bulk(options: Options) -> bool:
    """Games that are played in bulk log no moves, and cannot stop at a goal."""
    return not (options.log_moves or options.goal)


class PlayoutPlayer(Player):
    """Plays `random` or `greedy` with the playouts of `batch`, which make the same moves."""

    @staticmethod
    def suits(agent: Agent, options: Options) -> bool:
        """Return whether playouts can stand in for this agent."""
        playouts = abilities(agent).playouts
        return _suits_bulk(options) and playout_player(playouts, options.rules) is not None

    def __init__(self, spec: PlayerSpec, agent: Agent) -> None:
        super().__init__(spec, agent)
        options, self._is_random = self.options, self.abilities.playouts == "random"
        is_usual = shape_of(options.rules) == PACKED_SHAPE and not options.boards
        # Whole random games on 4x4 have a faster kernel of their own.
        self.releases_gil = self._is_random and is_usual and not options.max_moves

    def task_size(self, games: int) -> int | None:
        cells = self.options.rules.rows * self.options.rules.cols
        if self.releases_gil:
            return _RANDOM_GAMES
        if self._is_random and cells <= _SHORT_GAME_CELLS:
            return _RANDOM_GAMES >> cells // 5  # enough to fill the vectors; more cells take longer
        return None

    def warm_up(self) -> None:
        if self.releases_gil:
            list(self._play(range(1)))
        else:
            super().warm_up()

    def _play(self, games: range) -> Iterator[PlayedGames]:
        options, indexes = self.options, np.arange(games.start, games.stop)
        if self.releases_gil:
            scores, moves, _, top_exponents = play_range(games, options.seed, options.rules)
            columns = {"scores": scores, "moves": moves, "top_exponents": top_exponents}
            yield PlayedGames(indexes, columns, {})
            return
        seeds, starts = options.new_games(indexes)
        ends, policy = starts.copy(), any_grid.new_player(options.rules, not self._is_random)
        moves = any_grid.play_all(policy, ends, seeds, options.move_limit)
        yield from_boards(options, indexes, starts, ends, moves)


class CompiledPlayer(Player):
    """Plays as much of each game as it can in compiled code, and any rest as `Player` does.

    A game that fails there is played again move by move, which tells where it failed.
    """

    def _play(self, games: range) -> Iterator[PlayedGames]:
        options, play_bulk = self.options, self.abilities.play_bulk
        if not (play_bulk and _suits_bulk(options)):
            yield from self._play_one_by_one(games)
            return
        indexes = np.arange(games.start, games.stop)
        seeds, starts = options.new_games(indexes)
        ends = starts.copy()
        moves = play_bulk(options.rules, ends, seeds, options.move_limit)
        done = moves >= 0
        if done.any():
            yield from_boards(options, indexes[done], starts[done], ends[done], moves[done])
        yield from self._play_one_by_one(indexes[~done].tolist())

    def _play_game(self, index: int) -> PlayedGame:
        game = self.options.new_game(index)
        if self.abilities.uses_global_random:
            seed_numba(rng.agent_seed(game.seed) & 0xFFFFFFFF)
        with suppress(AgentError):
            start = np.array([game.board.exponents], np.uint8)
            log, end, reached = self._play_compiled(game, start)
            [score] = any_grid.scores_between(start, end, np.array([len(log)]), game.rules.base)
            board = from_cells(tuple(end[0].tolist()), shape_of(game.rules))
            rest = resume_at(Game(game.rules, game.seed, board), len(log), int(score))
            return self._finish_game(index, rest, log, reached)
        return super()._play_game(index)

    def _play_compiled(self, game: Game, start: Array) -> tuple[bytes, Array, bool]:
        """Return the moves that compiled code plays, the board after them, and if it has the goal.

        That code cannot stop at a goal. So it plays about as many moves as the goal takes, twice as
        many if need be, and the moves after the goal are cut off.
        """
        options, limit, play = self.options, self.options.move_limit, self.abilities.play_compiled
        assert play
        if options.goal:
            goal = options.goal_exponent
            small_tiles = sum(2**tile for tile in game.board.exponents if 0 < tile < goal)
            # A move adds 2.2 to the sum of the tiles, on average.
            limit = min(max(2**goal - small_tiles, 0) * 6 // 13 + 50, limit)
        while True:
            begin_game(self.agent, game.rules, game.seed)
            end = start.copy()
            log = play(game.rules, end[0], game.seed, limit)
            if options.goal and options.made_goal(start, end)[0]:
                return *self._cut_at_goal(game, start, log), True
            if len(log) < limit or limit == options.move_limit:
                return log, end, False
            limit = min(2 * limit, options.move_limit)

    def _cut_at_goal(self, game: Game, start: Array, log: bytes) -> tuple[bytes, Array]:
        earlier_moves = 0
        for boards, gains in replay_boards(game, as_steps(log)):
            candidates = np.flatnonzero(gains >= float(self.options.goal or 0)) + 1
            for moves in candidates[self.options.made_goal(start, boards[candidates])]:
                return log[: earlier_moves + moves], boards[moves : moves + 1]
            earlier_moves += len(gains)
        raise AssertionError("the game has made its goal")
