"""How many sweeps to make and how wide, for an effort and for the memory that is free."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from bitboard2048._util.machine import free_memory, size_text
from bitboard2048.jit.clock import working_time
from bitboard2048.sweeps.graph import SHORT_PASSES, Graph
from bitboard2048.sweeps.guesses import CAUTIOUS, EXPECTED

_WIDTH, _SWEEPS = 1200, 10  # at an effort of 1
_LEAST_WIDTH = 50
_EXTRA_WIDTH = 500  # at any effort, since narrower sweeps often do not find the way
_SEGMENTS = 4  # more would use more cores, but news would take more sweeps to cross the graph
_GRAPH_BYTES = 950_000_000  # at an effort of 1, which keeps the whole process under 1.5 GB
_BYTES_PER_BOARD = 170  # about what expanding a board adds, with its replies
_SETTLED = 0.0005  # once caution costs the best move less than this, more sweeps gain nothing


class Budget(NamedTuple):
    width: int  # the boards that a sweep expands in each layer
    sweeps: int
    graph_bytes: int
    note: str  # for the user, if the free memory has narrowed it


def budget_for(effort: float, layers: int) -> Budget:
    """Return the budget for a graph of so many layers. Its time and memory grow with `effort`."""
    sweeps = max(round(_SWEEPS * effort**0.25), 3)
    width = _WIDTH * _SWEEPS * effort / sweeps
    most_bytes, note = math.ceil(_GRAPH_BYTES * max(effort, 1)), ""
    wanted = min(width * sweeps * layers * _BYTES_PER_BOARD, most_bytes)
    if wanted > 0.7 * (free := free_memory()):
        most_bytes = math.ceil(0.7 * free)
        note = f"Only {size_text(free)} of memory is free, so it looked at fewer boards."
    width = min(width, most_bytes / (sweeps * layers * _BYTES_PER_BOARD))
    return Budget(max(round(width), _LEAST_WIDTH), sweeps, most_bytes, note)


def sweep_within(
    graph: Graph, budget: Budget, deadline: float = math.inf
) -> Iterator[tuple[float, bool]]:
    """Sweep until the budget is spent, or `working_time` is past the deadline.

    Yield the share that is done, and whether a sweep ended. The first and the last sweep's losses
    are carried through all the layers at once, and the others' go by segments.
    """
    for number in range(budget.sweeps):
        width = max(min(budget.width, _room(graph, budget)), _LEAST_WIDTH)
        for done in graph.forward(width, _SEGMENTS if number else 1):
            yield (number + 0.7 * done) / budget.sweeps, False
        if number == 0 and graph.was_cut_short:
            for _ in _find_the_way(graph, budget, deadline):
                yield 0.7 / budget.sweeps, False
        is_last = (
            number + 1 == budget.sweeps
            or working_time() > deadline
            or _room(graph, budget) < budget.width / 4
            or (number >= 2 and _is_settled(graph))
        )
        for done in graph.backward(_SEGMENTS if number and not is_last else 1):
            yield (number + 0.7 + 0.3 * done) / budget.sweeps, False
        yield (number + 1) / budget.sweeps, True
        if is_last:
            return


def _find_the_way(graph: Graph, budget: Budget, deadline: float) -> Iterator[float]:
    """Make extra sweeps after a pass that was cut short. Segments would carry news too slowly."""
    if budget.width < _WIDTH < _room(graph, budget) and working_time() < deadline:
        yield from graph.forward(_WIDTH - budget.width)  # a narrow first fit spoils the guesses
    for _ in range(SHORT_PASSES - 1):
        if _room(graph, budget) < _EXTRA_WIDTH or working_time() > deadline:
            return
        yield from graph.backward()
        yield from graph.forward(_EXTRA_WIDTH)


def _room(graph: Graph, budget: Budget) -> int:
    """Return how many more boards each layer has the memory to expand."""
    return (budget.graph_bytes - graph.nbytes()) // (len(graph.layers) * _BYTES_PER_BOARD)


def _is_settled(graph: Graph) -> bool:
    best = min(graph.first_losses().tolist())
    return bool(best[CAUTIOUS] - best[EXPECTED] < _SETTLED * best[EXPECTED] ** 0.5)
