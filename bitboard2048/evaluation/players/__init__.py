"""Players. Each plays an agent's games in the fastest way that the agent and the options allow.

| Player | For | Plays |
|---|---|---|
| `Player` | any function, and external programs | one game and one move at a time |
| `InFlightPlayer` | async agents, `in_flight` and `timeout` | many games, each waiting for a move |
| `CompiledPlayer` | built-in searches, and `@njit` functions | whole games in compiled code |
| `PlayoutPlayer` | `random` and `greedy` | many games at once, with no agent |
| `BatchedPlayer` | `play_batch`, and searches with `evaluate_batch` | many games side by side |

All give the same games. A player gets a whole task, and yields its games in any order as they end,
so another kind needs only a subclass with its own `_play`, and a line in `new_player`.
"""

from bitboard2048.agents.abilities import abilities
from bitboard2048.agents.calling import is_batched
from bitboard2048.agents.names import build_agent
from bitboard2048.evaluation.players.batched import BatchedPlayer
from bitboard2048.evaluation.players.compiled import CompiledPlayer, PlayoutPlayer
from bitboard2048.evaluation.players.in_flight import InFlightPlayer
from bitboard2048.evaluation.players.plain import Player, PlayerSpec

__all__ = ["Player", "PlayerSpec", "new_player"]


def new_player(spec: PlayerSpec) -> Player:
    """Build the agent, and return the player that suits it. The caller must close the player."""
    agent = build_agent(spec.agent)
    if InFlightPlayer.suits(spec.agent, agent, spec.options.in_flight, spec.options.timeout):
        return InFlightPlayer(spec, agent)
    if not spec.options.suits_compiled_code:
        return Player(spec, agent)
    if is_batched(agent) or abilities(agent).games_at_once:
        return BatchedPlayer(spec, agent)
    if PlayoutPlayer.suits(agent, spec.options):
        return PlayoutPlayer(spec, agent)
    if abilities(agent).play_compiled:
        return CompiledPlayer(spec, agent)
    return Player(spec, agent)
