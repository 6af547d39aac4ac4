"""`evaluate`."""

from bitboard2048.cli import options as shared
from bitboard2048.cli.output import stdout_reserved


def evaluate(
    agent: shared.AgentName,
    size: shared.Size = None,
    base: shared.Base = None,
    target: shared.Target = None,
    start: shared.Start = None,
    big_spawn: shared.BigSpawn = None,
    games: shared.Games = 100,
    seed: shared.Seed = None,
    depth: shared.Depth = None,
    weights: shared.Weights = None,
    workers: shared.Workers = 1,
    scheduler: shared.Scheduler = None,
    max_moves: shared.MaxMoves = None,
    plot: shared.Plot = None,
    record_best: shared.RecordBest = None,
    record_worst: shared.RecordWorst = None,
    as_json: shared.Json = False,
) -> None:
    """Score an agent over many seeded games, which start at random unless told otherwise."""
    from bitboard2048.agents.names import parse_agents
    from bitboard2048.cli.contest import Outputs, hold_contest

    rules = shared.RuleOptions(size, base, target, start, big_spawn).rules(start="random")
    outputs = Outputs(plot, record_best, record_worst, as_json)
    with stdout_reserved():
        specs = parse_agents([agent], depth=depth, weights=weights)
    hold_contest(specs, rules, games, seed, outputs, workers, scheduler, max_moves)
