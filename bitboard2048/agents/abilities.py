"""What an agent can do besides choosing a move. Callers ask here, and never test its class."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

from numpy.typing import ArrayLike

from bitboard2048.core.board import Board
from bitboard2048.core.moves import Move
from bitboard2048.core.rules import Rules
from bitboard2048.jit.compiler import Array
from bitboard2048.search.analysis import Analysis


class Analyzer(Protocol):
    """An agent that explains its moves, and can value many packed boards in one call."""

    def __call__(self, board: Board) -> Move: ...

    def analyze(self, board: Board) -> Analysis: ...

    def batch_values(self, bits: ArrayLike) -> Array: ...


class Drafts(Protocol):
    """Yields ever better analyses of a board, each with the share of the work that is done.

    The first comes at once. The last is that of `analyze`, but has `at_least` only if `measured`.
    """

    def __call__(self, board: Board, measured: bool = True) -> Iterator[tuple[float, Analysis]]: ...


class Abilities(NamedTuple):
    """What the package's agents return from `_abilities()`. Any other agent has the defaults."""

    # It runs only the package's code. So its errors are about its input, it can be warmed up and
    # sent to a worker as it is, and its games take steady times.
    built_in: bool = False
    # It may draw from `random` or `numpy.random`, which must then be seeded for each game.
    uses_global_random: bool = True
    # Returns an analysis whose best move is the one that the agent plays.
    analyze: Callable[[Board], Analysis] | None = None
    # Only an agent that takes seconds over a position has this.
    drafts: Drafts | None = None
    # Returns whether such an agent's earlier work in this game covers a position.
    answers_at_once: Callable[[Board], bool] | None = None
    # Returns the values of many boards, in either form of `batch`, faster than one by one.
    batch_values: Callable[[ArrayLike], Array] | None = None
    # Returns how many games are best played side by side under these rules, by `batch_values`.
    games_at_once: Callable[[Rules], int] | None = None
    # Takes an afterstate, its risk and a goal tile. Returns the chance that the agent's play goes
    # on to make that tile, or None under rules for which it knows none.
    chance_after: Callable[[Board, float, int], float | None] | None = None
    # Returns a new agent with the same evaluation, which searches every move to the given depth.
    at_depth: Callable[[int], Analyzer] | None = None
    # Returns a new agent that plays perfectly for the given tile. Only an agent that plays
    # perfectly for the score has this. The new one solves the grid again when it is first used.
    for_goal: Callable[[int], Analyzer] | None = None
    # Returns whether its values under these rules are so rough that a review by them marks some
    # good moves as mistakes.
    is_rough: Callable[[Rules], bool] | None = None
    # Takes the rules, a new game's cells, its seed and a limit on moves. Plays as much of the game
    # as compiled code can, in place, and returns the moves. After an `AgentError`, the game is
    # played again move by move, to find where the error arose.
    play_compiled: Callable[[Rules, Array, int, int], bytes] | None = None
    # The same for many games' cells and seeds, keeping no moves. Returns how many moves each game
    # took, or -1 for a game that must be played in another way.
    play_bulk: Callable[[Rules, Array, Array, int], Array] | None = None
    # "random" or "greedy": compiled code can play its games in bulk, with no agent at all.
    playouts: str | None = None
    # It keeps to a timeout of its own.
    has_timeout: bool = False
    # Frees what it holds outside this process.
    close: Callable[[], None] | None = None


def abilities(agent: Any) -> Abilities:
    """Return what any agent can do.

    A user's subclass of one of our agents may play differently, so it loses the shortcuts that
    bypass its methods. It keeps its analysis unless it overrides `__call__` or `values`.
    """
    classes = type(agent).__mro__
    our_class = next((cls for cls in classes if cls.__module__.startswith("bitboard2048.")), None)
    if not hasattr(our_class, "_abilities"):
        return Abilities()
    declared: Abilities = agent._abilities()
    if type(agent) is our_class:
        return declared
    plays_alike = all(
        getattr(type(agent), method, None) is getattr(our_class, method, None)
        for method in ("__call__", "values")
    )
    analyze = declared.analyze if plays_alike else None
    return Abilities(analyze=analyze, has_timeout=declared.has_timeout, close=declared.close)
