"""Measure whether the coach's numbers are true. Each check prints its figures for docs/coach.md.

account   whether the moves' cost is the chance that players really lose, and the mean luck zero
ladder    whether accuracy rises with skill, and with the length of a player's games
deep      how often a default review marks the moves of `deep`'s own games
hints     what it costs to follow hints, which keep the formation in near ties
speed     how long the quick review of 10,000 moves takes
grids, endgames
          whether `expert`'s marks are true, by a small grid's solution or a formation's table
"""

import argparse
import random
import time
from dataclasses import dataclass, field

import numpy as np
from check_expert import ENDGAMES

from bitboard2048 import Board, Game, Rules, game_seed
from bitboard2048.agents import DeepAgent, ExactAgent, ExpertAgent
from bitboard2048.agents.names import AgentSpec
from bitboard2048.evaluation import evaluate
from bitboard2048.evaluation.intervals import mean_interval
from bitboard2048.formats import Record
from bitboard2048.review import review
from bitboard2048.review.grades import MARKED, MISTAKE_COST, SERIOUS
from bitboard2048.review.grading import GradedGame
from bitboard2048.session.hints import Hinter, Position
from bitboard2048.solver import solve

SEED = 4711
PLAYOUTS = 4000
CARELESS = "careless"  # `expert` at depth 1, with a random move now and then
CARELESS_RATE = 0.03
ACCOUNT_PLAYERS = ("expectimax,depth=1", CARELESS, "montecarlo,playouts=5")
STRONG_PLAYERS = ("expectimax,depth=2", "expert,depth=1")  # whose games are long, so they get fewer
LADDER = (
    "random",
    "greedy",
    "montecarlo,playouts=5",
    "montecarlo,playouts=30",
    "expectimax,depth=1",
    CARELESS,
    *STRONG_PLAYERS,
)
TRUST_HEADINGS = ("Game", "Marks that are real", "Perfect moves marked", "True mistakes noticed")
CROWDED_STARTS = (
    "16384 4096 1024 2 / 8192 2048 512 4 / - 2 - - / - - - -",
    "8192 4096 2048 1024 / 2 4 8 512 / - - - 2 / - - - -",
    "16384 8192 4096 2048 / 2 4 8 1024 / - - - 2 / - - - -",
)


@dataclass
class Tally:
    """For each question, one answer for each move that it applies to."""

    careless_mark_is_real: list = field(default_factory=list)
    perfect_move_is_marked: list = field(default_factory=list)
    true_mistake_is_noticed: list = field(default_factory=list)
    disputed: list = field(default_factory=list)  # a mark's cost as shown, and as played out


def is_real(shown_cost, true_cost):
    """Return whether a mark's true cost is a mistake's, or at least a third of the cost shown."""
    return true_cost >= min(shown_cost / 3, MISTAKE_COST)


def play(game, values_of, error_rate, rng):
    """Play the best move while any has a value, but at `error_rate` a random one."""
    while (values := values_of(game.board)) and max(values.values()):
        is_careless = rng.random() < error_rate
        game.play(rng.choice(list(values)) if is_careless else max(values, key=values.get))
    return game


def played_out(board, move, rng):
    """Return how often `expert,depth=1` makes 32768 after a move, in the real game."""
    boards, chances = zip(*board.slide(move)[0].spawns(), strict=True)
    alive = [start for start in rng.choices(boards, chances, k=PLAYOUTS) if start.legal_moves()]
    if not alive:
        return 0
    result = evaluate("expert,depth=1", None, len(alive), SEED, boards=alive, goal=32768)
    return result.reached.sum() / PLAYOUTS


def compare(title, games, **truth):
    """Print how `expert`'s mistakes and blunders compare with those of `review(game, **truth)`.

    `games` are pairs of a game and whether it was played perfectly.
    """
    tally, rng, by_table = Tally(), random.Random(SEED), "formation" in truth
    for game, is_perfect in games:
        graded = GradedGame(Record.from_game(game), AgentSpec("expert", {}))
        true_review = review(game, **truth)
        for turn, true_turn in zip(graded.review.turns, true_review.turns, strict=True):
            if by_table and turn.number not in true_review._table_moves:
                continue
            is_marked = turn.grade in SERIOUS
            is_confirmed = is_real(turn.cost, true_turn.cost)
            if is_perfect:
                tally.perfect_move_is_marked.append(is_marked)
            elif is_marked:
                tally.careless_mark_is_real.append(is_confirmed)
            if true_turn.grade in SERIOUS:
                tally.true_mistake_is_noticed.append(turn.grade in MARKED)
            if by_table and is_marked and not is_confirmed:
                board = graded.boards[turn.number - 1]
                cost = played_out(board, turn.best, rng) - played_out(board, turn.played, rng)
                tally.disputed.append((turn.cost, cost))
    print_tally(title, tally)


def print_tally(title, tally):
    def count(answers):
        return f"{sum(answers):,} of {len(answers):,}"

    real = count(tally.careless_mark_is_real)
    if tally.disputed:
        upheld = count([is_real(*costs) for costs in tally.disputed])
        real += f"; played out, {upheld} that the table disputes"
    print_row(
        title, real, count(tally.perfect_move_is_marked), count(tally.true_mistake_is_noticed)
    )


def check_grids(count=5):
    """Check on small grids, with `count` perfect games on each and twice as many careless ones."""
    rng = random.Random(SEED)
    print_headings(*TRUST_HEADINGS)
    for rules in (Rules(2, 3), Rules(2, 4), Rules(3, 3)):
        exact = ExactAgent()
        exact.start_game(rules, 0)
        games = [
            (play(Game(rules, game_seed(SEED, index)), exact.values, rate, rng), rate == 0)
            for index, rate in enumerate([0, 0.1, 0.1] * count)
        ]
        compare(f"{rules.rows}x{rules.cols}", games, agent="exact")


def check_endgames(count=5):
    """Check on 4x4 endgames, with as many games as `check_grids`."""
    rng = random.Random(SEED)
    print_headings(*TRUST_HEADINGS)
    for name, goal, position in ENDGAMES:
        table, start = solve(name, goal), Board.parse(position)

        def values_of(board, table=table):
            return {} if table._has_goal(board) else table.values(board)

        games = [
            (play(Game(None, game_seed(SEED, index), start), values_of, rate, rng), rate == 0)
            for index, rate in enumerate([0, 0.05, 0.05] * count)
        ]
        compare(f"{name} to {goal}", games, agent="expert,depth=1", formation=name, goal=goal)


def games_of(player, count, max_moves=None):
    """Return an iterator over a player's games."""
    if player != CARELESS:
        result = evaluate(player, games=count, seed=SEED, max_moves=max_moves)
        return map(result.game, range(count))
    rng, values_of = random.Random(SEED), ExpertAgent(1).values
    starts = (Game(seed=game_seed(SEED, index)) for index in range(count))
    return (play(start, values_of, CARELESS_RATE, rng) for start in starts)


def reviews_of(player, count):
    """Yield the quick reviews of a player's games."""
    return (review(game, "expert") for game in games_of(player, count))


def with_interval(values, digits=0):
    """Return the mean with the half width of its 95% interval."""
    low, high = mean_interval(np.array(values, float))
    return f"{np.mean(values):.{digits}f} ± {(high - low) / 2:.{digits}f}"


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_headings(*headings):
    print_row(*headings)
    print("|---" * len(headings) + "|")


def player_name(player):
    if player == CARELESS:
        return f"`expert,depth=1`, with {CARELESS_RATE:.0%} of random moves"
    return f"`{player}`"


def check_account(count=200, players=ACCOUNT_PLAYERS):
    """Print the means over each player's endgames, in per cent."""
    headings = "Chance really lost", "Lost by moves", "Luck", "The moves' costs, added up"
    print_headings("Player", "Endgames", *headings)
    for player in players:
        rows = []
        for result in reviews_of(player, count):
            for goal, first, last, made, chance, cost, luck in result.endgames:
                assert 0 <= cost <= 1
                turns = result.turns[first - 1 : last]
                added_up = sum(turn.cost for turn in turns if turn.goal == goal)
                rows.append((chance - made, cost, luck, added_up))
        means = (with_interval(column, 1) for column in 100 * np.array(rows).T)
        print_row(player_name(player), len(rows), *means)


def check_ladder(count=20, players=LADDER):
    """Print each player's mean score and accuracy, and how accuracy goes with a game's length."""
    headings = "Mean score", "Accuracy", "In its shorter games", "In its longer games"
    print_headings("Player", "Games", *headings)
    for player in players:
        is_strong = player in STRONG_PLAYERS
        reviews = reviews_of(player, max(count // 5, 2) if is_strong else count)
        scores, moves, accuracies = np.array([(r.score, r.moves, r.accuracy) for r in reviews]).T
        digits = 1 if is_strong else 0
        halves = (
            f"{half.mean():.{digits}f}" for half in np.array_split(accuracies[moves.argsort()], 2)
        )
        score = f"{float(f'{scores.mean():.2g}'):,.0f}"
        print_row(
            player_name(player), len(scores), score, with_interval(accuracies, digits), *halves
        )


def check_speed(count=1, players=(*STRONG_PLAYERS, "expert")):
    """Print the time of the quick review of games that are cut at 10,000 moves."""
    print_headings("Player", "Seconds for 10,000 moves", "Of CPU")
    review(next(games_of("random", 1)), "expert")  # which compiles
    for player in players:
        games = list(games_of(player, count, 10_000))
        began = time.perf_counter(), time.process_time()
        moves = sum(review(game, "expert").moves for game in games)
        seconds = np.subtract((time.perf_counter(), time.process_time()), began)
        print_row(player_name(player), *(f"{each:.1f}" for each in seconds * 10_000 / moves))


def check_deep(count=3):
    """Let `deep` play from crowded boards until it has made the next tile, and review that."""
    moves = marks = 0
    for index in range(count):
        start = Board.parse(CROWDED_STARTS[index % len(CROWDED_STARTS)])
        game, agent = Game(None, game_seed(SEED, index), start), DeepAgent()
        while not game.over and game.board.max_tile == start.max_tile:
            game.play(agent(game.board))
        del agent  # with the memory of its look
        began, graded = time.process_time(), GradedGame(Record.from_game(game))
        by_expert = sum(turn.grade in MARKED for turn in graded.review.turns)
        graded.refine()
        moves += game.moves
        marks += sum(turn.grade in MARKED for turn in graded.review.turns)
        print(
            f"so far {marks} marked in {moves:,} moves; in this game expert marked {by_expert}, "
            f"and the review took {time.process_time() - began:.0f} s of CPU",
            flush=True,
        )


def check_hints(count=3):
    """Follow the hints up to 8192, and add up the risk that keeping the formation took."""
    hinter, moves, risks, made = Hinter(), 0, [], 0
    for index in range(count):
        game = Game(seed=game_seed(SEED, index))
        while not game.over and game.board.max_tile < 8192:
            hint = hinter.hint(Position(game.rules, game.seed, game.board))
            if hint.move != hint.strongest:
                risks.append(hint.analysis.values[hint.strongest] - hint.analysis.values[hint.move])
            game.play(hint.move)
        moves, made = moves + game.moves, made + (not game.over)
    print(
        f"{made} of {count} games made 8192; {len(risks) / moves:.2%} of the hints kept a "
        f"formation in place of the strongest move, for {sum(risks) / count:.2%} of risk in a game"
    )


if __name__ == "__main__":
    checks = {
        "account": check_account,
        "ladder": check_ladder,
        "deep": check_deep,
        "hints": check_hints,
        "speed": check_speed,
        "grids": check_grids,
        "endgames": check_endgames,
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("check", choices=checks)
    parser.add_argument("--count", type=int, help="games of each kind")
    parser.add_argument("--players", nargs="+", help="agents, for account, ladder and speed")
    given = {name: value for name, value in vars(parser.parse_args()).items() if value}
    checks[given.pop("check")](**given)
