"""`evaluate`, `compare` and `rank`, and the run of games behind all three."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from typing import Any

from bitboard2048._util.checks import as_instance, as_int, check_callback, short_repr
from bitboard2048._util.files import StrPath, as_path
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
from bitboard2048.evaluation.dataset import open_dataset
from bitboard2048.evaluation.extending import check_same_agent, check_same_run, fingerprint, joined
from bitboard2048.evaluation.options import BATCH_SIZE, checked_options
from bitboard2048.evaluation.played import Tally
from bitboard2048.evaluation.players import PlayerSpec, new_player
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
) -> Evaluation:
    """Play `games` games to the end with an agent, or the agent of that name, and return them.

    The default rules are 4x4 with a random start, where `Rules()` has the small one. Game `i` has
    the seed `game_seed(seed, i)`, whether this process plays it, one of `workers` processes, or the
    Dask cluster at `scheduler`. `progress` is called with the games finished and the games in all.

    Games start from `board`, or from `boards` in turn. One stops at the move that makes the tile
    `goal`. A `spawner` chooses the tiles: `"worst"`, or a function from an afterstate to a row, a
    column and a value. After an illegal answer, `on_illegal` is to `"stop"` the run, `"lose"` that
    game, or `"skip"` the answer, which loses the game at the tenth in a row.

    An agent that has `play_batch` is asked about up to `batch_size` games at once. Every move goes
    to the `.npz` file `dataset`, if one is named; and with `dataset_values`, the agent's `values`.
    The games are added to the result `extend`, if one is given, and take its settings. An agent
    that has changed since that result is refused.

    Ctrl-C returns the games finished so far, marked `partial`. An error from an agent, a cluster or
    a file has them in `finished`.
    """
    if extend is not None:
        as_instance(extend, "extend", Evaluation)
    options = checked_options(locals(), extend)
    spec = PlayerSpec(*check_agent(agent), options)
    if extend is not None:
        check_same_run(extend, spec)
        if dataset is not None and as_path(dataset).exists():
            raise InvalidValueError(
                f"{dataset} exists, and would hold only the new games: name another"
            )
    [result] = _run([spec], games, progress, dataset=dataset, earlier=extend)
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
    specs = [PlayerSpec(*check_agent(e), options) for e in entries if not isinstance(e, Evaluation)]
    # If nothing is played, a user's spawner need not be named again.
    reference = saved[0] if not specs and saved[0].spawner and not options.spawner else options
    for result in saved:
        check_same_game(result, reference, "the others")
    played = iter(
        _run(specs, arguments["games"], arguments["progress"], until_decided) if specs else ()
    )
    return [entry if isinstance(entry, Evaluation) else next(played) for entry in entries]


def _run(
    specs: list[PlayerSpec],
    count: int,
    progress: Progress | None,
    until_decided: bool = False,
    dataset: StrPath | None = None,
    earlier: Evaluation | None = None,
) -> list[Evaluation]:
    """Have each agent play `count` games, and return their results.

    `dataset`, and the `earlier` result to extend, are for a run of one agent.
    """
    check_callback(progress, "progress")
    count, options = as_int(count, "games", 1, 2**63), specs[0].options
    check_memory(64 * count * len(specs), f"keeping {count:,} results")
    first = int(earlier._played.indexes.max(initial=-1)) + 1 if earlier else 0
    games = range(first, first + count)
    tallies = [Tally(games) for _ in specs]
    rule = StoppingRule(options, count) if until_decided else None
    done, decided_after, failure = 0, None, None
    with ExitStack() as stack:
        writer = None
        if dataset is not None:
            writer = stack.enter_context(open_dataset(dataset, options, games))
        players = [stack.enter_context(closing(new_player(spec))) for spec in specs]
        if options.log_values and not hasattr(players[0].agent, "values"):
            raise InvalidValueError(Message("{dataset_values} needs an agent with values(board)"))
        fingerprints = [fingerprint(player) for player in players]
        if earlier:
            check_same_agent(earlier, players[0], fingerprints[0])
        began = working_time()
        try:
            for player in players:
                player.warm_up()
            began = working_time()
            with closing(play_all(players, games)) as reports:
                for number, played in reports:
                    if writer:
                        writer.add(played)
                    tallies[number].add(played)
                    done += len(played.indexes)
                    if progress:
                        progress(done, count * len(players))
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
            for spec, tally, hashes in zip(specs, tallies, fingerprints, strict=True):
                played = tally.finished(decided_after)
                partial = len(played.indexes) < (decided_after or count)
                result = evaluation_of(spec, played, played.seconds * clock_share, partial, hashes)
                results.append(joined(earlier, result, spec) if earlier else result)
        if writer:
            try:
                writer.write(tallies[0].finished())
            except OSError as error:
                failure = error
    if failure:
        vars(failure)["finished"] = tuple(results)
        raise failure
    return results
