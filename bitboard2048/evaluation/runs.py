"""`evaluate`, `compare` and `rank`, and the run of games behind all three."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing, nullcontext
from typing import Any

from bitboard2048._util.checks import as_instance, as_int, short_repr
from bitboard2048._util.files import StrPath
from bitboard2048._util.machine import check_memory
from bitboard2048._util.messages import Message
from bitboard2048._util.signals import uninterrupted
from bitboard2048.agents.calling import Agent
from bitboard2048.agents.names import AgentSpec, check_agent
from bitboard2048.agents.spawners import Spawner
from bitboard2048.core.board import Board
from bitboard2048.core.rules import Rules
from bitboard2048.errors import Bitboard2048Error, InvalidTypeError, InvalidValueError
from bitboard2048.evaluation.comparison import Comparison, Ranking, StoppingRule, check_same_game
from bitboard2048.evaluation.dataset import DatasetWriter, open_dataset
from bitboard2048.evaluation.extending import check_same_agent, check_same_run, fingerprint, joined
from bitboard2048.evaluation.options import BATCH_SIZE, checked_options
from bitboard2048.evaluation.played import Tally
from bitboard2048.evaluation.players import Player, PlayerSpec, new_player
from bitboard2048.evaluation.players.in_flight import check_timeout
from bitboard2048.evaluation.result import Evaluation, evaluation_of
from bitboard2048.evaluation.scheduling import play_all
from bitboard2048.jit.clock import working_time

Progress = Callable[[int, int], None]
AgentLike = Agent | str | AgentSpec


def evaluate(
    agent: AgentLike,
    rules: Rules | None = None,
    games: int = 100,
    seed: int | None = None,
    *,
    workers: int = 1,
    scheduler: str | None = None,
    max_moves: int | None = None,
    progress: Progress | None = None,
    board: Board | None = None,
    batch_size: int = BATCH_SIZE,
    dataset: StrPath | None = None,
    boards: Iterable[Board] | None = None,
    goal: int | None = None,
    on_illegal: str = "stop",
    spawner: Spawner | str | None = None,
    dataset_values: bool = False,
    extend: Evaluation | None = None,
    in_flight: int = 1,
    timeout: float | None = None,
    on_error: str | None = None,
) -> Evaluation:
    """Play `games` games to the end with an agent, or the agent of that name, and return them.

    The default rules are 4x4 with a random start, where `Rules()` has the small one. Game `i` has
    the seed `game_seed(seed, i)`, whether this process plays it, one of `workers` processes, or the
    Dask cluster at `scheduler`. `progress` is called with the games finished and the games in all.

    Games start from `board`, or from `boards` in turn. One stops at the move that makes the tile
    `goal`. A `spawner` chooses the tiles: `"worst"`, or a function from an afterstate to a row, a
    column and a value. After an illegal answer, `on_illegal` is to `"stop"` the run, `"lose"` that
    game, or `"skip"` the answer, which loses the game at the tenth in a row.

    Up to `in_flight` games wait for the agent at once: it is awaited if it is async, and otherwise
    called in threads. Each call has `timeout` seconds. After one that raises or is late, `on_error`
    does as `on_illegal` does. By default it is `"stop"`, or for an async agent `on_illegal`.

    An agent that has `play_batch` is asked about up to `batch_size` games at once. Every move goes
    to the `.npz` file `dataset`, if one is named; and with `dataset_values`, the agent's `values`.
    The games are added to the result `extend`, if one is given, and take its settings. An agent
    that has changed since that result is refused.

    Ctrl-C returns the games finished so far, marked `partial`. An error from an agent, a cluster or
    a file has them in `finished`.
    """
    extend = None if extend is None else as_instance(extend, "extend", Evaluation)
    options = checked_options(locals(), extend)
    spec = PlayerSpec(*check_agent(agent, options.timeout), options)
    if extend:
        check_same_run(extend, spec, dataset)
    indexes = _game_indexes(games, 1, extend)
    with (
        nullcontext() if dataset is None else open_dataset(dataset, options, indexes) as writer,
        closing(new_player(spec)) as player,
    ):
        if dataset_values and not hasattr(player.agent, "values"):
            raise InvalidValueError(Message("{dataset_values} needs an agent with values(board)"))
        if extend:
            check_same_agent(extend, player)
        [new], failure = _run([player], indexes, progress, writer=writer)
        with uninterrupted():
            result = joined(extend, new, player) if extend else new
        if writer:
            try:
                writer.write(new._played)
            except OSError as error:
                failure = error
    _raise_any(failure, [result])
    return result


def compare(
    first: AgentLike | Evaluation,
    second: AgentLike | Evaluation,
    rules: Rules | None = None,
    games: int = 100,
    seed: int | None = None,
    *,
    workers: int = 1,
    scheduler: str | None = None,
    max_moves: int | None = None,
    progress: Progress | None = None,
    board: Board | None = None,
    batch_size: int = BATCH_SIZE,
    boards: Iterable[Board] | None = None,
    goal: int | None = None,
    on_illegal: str = "stop",
    spawner: Spawner | str | None = None,
    until_decided: bool = False,
    in_flight: int = 1,
    timeout: float | None = None,
    on_error: str | None = None,
) -> Comparison:
    """Evaluate two agents on the same seeds, and return their comparison. See `rank`.

    With `until_decided`, `games` is only the most: play stops once a sequential test decides.
    """
    sequential = as_instance(until_decided, "until_decided", bool)
    if sequential and (isinstance(first, Evaluation) or isinstance(second, Evaluation)):
        raise InvalidValueError(Message("{until_decided} plays both agents, so it takes no result"))
    first, second = _play_the_unsaved([first, second], locals(), sequential)
    return Comparison(first, second, sequential)


def rank(
    agents: Iterable[AgentLike | Evaluation],
    rules: Rules | None = None,
    games: int = 100,
    seed: int | None = None,
    *,
    workers: int = 1,
    scheduler: str | None = None,
    max_moves: int | None = None,
    progress: Progress | None = None,
    board: Board | None = None,
    batch_size: int = BATCH_SIZE,
    boards: Iterable[Board] | None = None,
    goal: int | None = None,
    on_illegal: str = "stop",
    spawner: Spawner | str | None = None,
    in_flight: int = 1,
    timeout: float | None = None,
    on_error: str | None = None,
) -> Ranking:
    """Evaluate any number of agents on the same seeds, and return their ranking.

    The arguments are those of `evaluate`. An `Evaluation` among the agents is not played again.
    The first such gives the others their rules, seed and other settings, where those are left out.
    """
    if isinstance(agents, str) or not isinstance(agents, Iterable):
        raise InvalidTypeError(f"agents must be a list, not {short_repr(agents)}")
    entries = list(agents)
    as_int(len(entries), "the number of agents", 2)
    return Ranking(tuple(_play_the_unsaved(entries, locals())))


def _play_the_unsaved(
    entries: list[AgentLike | Evaluation], arguments: dict[str, Any], until_decided: bool = False
) -> list[Evaluation]:
    """Return a result for each entry: the entry itself, or a new one if the entry is an agent."""
    saved = [entry for entry in entries if isinstance(entry, Evaluation)]
    options = checked_options(arguments, saved[0] if saved else None)
    agents = [entry for entry in entries if not isinstance(entry, Evaluation)]
    specs = [PlayerSpec(*check_agent(agent, options.timeout), options) for agent in agents]
    # If nothing is played, a user's spawner need not be named again.
    reference = saved[0] if not specs and saved[0].spawner and not options.spawner else options
    for result in saved:
        check_same_game(result, reference, "the others")
    results: list[Evaluation] = []
    if specs:
        indexes = _game_indexes(arguments["games"], len(specs))
        rule = StoppingRule(options, len(indexes)) if until_decided else None
        with ExitStack() as stack:
            players = [stack.enter_context(closing(new_player(spec))) for spec in specs]
            results, failure = _run(players, indexes, arguments["progress"], rule)
        _raise_any(failure, results)
    return [entry if isinstance(entry, Evaluation) else results.pop(0) for entry in entries]


def _game_indexes(games: int, agents: int, earlier: Evaluation | None = None) -> range:
    """Return the indexes of the games to play, which follow those of an `earlier` result."""
    games = as_int(games, "games", 1, 2**63)
    check_memory(64 * games * agents, f"keeping {games:,} results")
    first = int(earlier._played.indexes.max(initial=-1)) + 1 if earlier else 0
    return range(first, first + games)


def _run(
    players: list[Player],
    indexes: range,
    progress: Progress | None,
    rule: StoppingRule | None = None,
    writer: DatasetWriter | None = None,
) -> tuple[list[Evaluation], Exception | None]:
    """Have each player play the games. Return their results, and any error that cut them short."""
    check_timeout(
        [(p.spec.agent, p.agent, p.spec.name) for p in players], players[0].options.timeout
    )
    fingerprints, tallies = [fingerprint(p) for p in players], [Tally(indexes) for _ in players]
    done, decided_after, failure, began = 0, None, None, working_time()
    try:
        for player in players:
            player.warm_up()
        began = working_time()
        with closing(play_all(players, indexes)) as reports:
            for number, played in reports:
                if writer:
                    writer.add(played)
                tallies[number].add(played)
                done += len(played.indexes)
                if progress:
                    progress(done, len(indexes) * len(players))
                if rule and (decided_after := rule.decided_after(tallies)):
                    break
    except KeyboardInterrupt:
        pass  # the results say that they are partial
    except (Bitboard2048Error, OSError, MemoryError) as error:
        failure = error
    with uninterrupted():
        # The agents share the clock in proportion to the time that their games took.
        clock_share = (working_time() - began) / (sum(t.seconds for t in tallies) or 1)
        results = []
        for player, tally, hashes in zip(players, tallies, fingerprints, strict=True):
            played = tally.finished(decided_after)
            seconds = played.seconds * clock_share
            partial = len(played.indexes) < (decided_after or len(indexes))
            results.append(evaluation_of(player, played, seconds, partial, hashes))
    return results, failure


def _raise_any(failure: Exception | None, results: list[Evaluation]) -> None:
    if failure:
        vars(failure)["finished"] = tuple(results)
        raise failure
