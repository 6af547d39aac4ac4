"""How many sweeps to make and how wide, for an effort and for the memory that is free."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from bitboard2048._util.machine import free_memory, size_text
from bitboard2048.sweeps.graph import Graph
from bitboard2048.sweeps.guesses import CAUTIOUS, EXPECTED

_WIDTH, _SWEEPS = 1300, 10  # at an effort of 1
_LEAST_WIDTH = 50
_GRAPH_BYTES = 900_000_000  # at an effort of 1, which keeps the whole process under 1.5 GB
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


def sweep_within(graph: Graph, budget: Budget) -> Iterator[tuple[float, bool]]:
    """Sweep until the budget is spent. Yield the share that is done, and whether a sweep ended."""
    for number in range(budget.sweeps):
        room = (budget.graph_bytes - graph.nbytes()) // (len(graph.layers) * _BYTES_PER_BOARD)
        if number and room < budget.width / 4:
            return
        for share in graph.sweep(max(min(budget.width, room), _LEAST_WIDTH)):
            yield (number + share) / budget.sweeps, False
        yield (number + 1) / budget.sweeps, True
        best = min(graph.first_losses().tolist())
        if number >= 2 and best[CAUTIOUS] - best[EXPECTED] < _SETTLED * best[EXPECTED] ** 0.5:
            return
