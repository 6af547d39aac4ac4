"""What an agent can do besides choosing a move. Callers ask here, and never test its class."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from bitboard2048.agents.searching import AnalyzingAgent
    from bitboard2048.core.board import Board
    from bitboard2048.core.rules import Rules
    from bitboard2048.jit.compiler import Array
    from bitboard2048.search.analysis import Analysis


class Abilities(NamedTuple):
    """One of the package's agents tells these in `_abilities()`. Any other has the defaults."""

    # It runs only the package's code. So its errors are about what it was given, it may be warmed
    # up and sent to a worker as it is, and its games take steady times.
    built_in: bool = False
    # It may draw from `random` or `numpy.random`, which must then be seeded for each game.
    uses_global_random: bool = True
    # Gives an analysis whose best move is the one that the agent plays.
    analyze: Callable[[Board], Analysis] | None = None
    # Gives a new agent that values positions alike, and searches every move to that depth.
    at_depth: Callable[[int], AnalyzingAgent] | None = None
    # Takes the rules, a new game's cells, its seed and a limit on moves. Plays as much of the game
    # as compiled code can, in place, and returns the moves. After an `AgentError`, the game is
    # played again move by move, to find where it arose.
    play_compiled: Callable[[Rules, Array, int, int], bytes] | None = None
    # The same for many games' cells and seeds, keeping no moves. Returns how many each took, or -1
    # for one that must be played in another way.
    play_bulk: Callable[[Rules, Array, Array, int], Array] | None = None
    # "random" or "greedy": compiled code can play its games in bulk, with no agent at all.
    playouts: str | None = None
    # Frees what it holds outside this process.
    close: Callable[[], None] | None = None


_NONE = Abilities()


def abilities(agent: Any) -> Abilities:
    """A user's subclass may play otherwise, so it keeps only what it cannot have made untrue."""
    kind = type(agent)
    ours = next(
        (base for base in kind.__mro__ if base.__module__.startswith("bitboard2048.")), None
    )
    if not hasattr(ours, "_abilities"):
        return _NONE
    told: Abilities = agent._abilities()
    if kind is ours:
        return told
    methods = ("__call__", "values")
    plays_alike = all(getattr(kind, name, 0) is getattr(ours, name, 0) for name in methods)
    return Abilities(analyze=told.analyze if plays_alike else None, close=told.close)
