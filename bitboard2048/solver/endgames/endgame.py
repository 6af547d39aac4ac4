"""An endgame as the solver sees it, and what its table costs to make."""

import hashlib
from typing import NamedTuple

import numpy as np

from bitboard2048._util.checks import short_repr
from bitboard2048._util.machine import size_text, usable_cores
from bitboard2048._util.messages import Message
from bitboard2048.errors import InvalidValueError
from bitboard2048.rng import BIG_SPAWN
from bitboard2048.solver.endgames.formation import Formation, short_name, usual_goal
from bitboard2048.solver.goals import as_goal, goal_bits

SUM_MARGIN = 128  # an endgame is lost once its free tiles sum to more than the goal plus this

_GOALS = [1 << exponent for exponent in range(2, 15)]
_BOARDS_A_SECOND = 26e6  # on one core of a recent CPU
_BYTES_A_BOARD = 0.8  # tables have taken from 0.5 to 1
_OTHER_MEMORY = 250e6  # Python, Numba and the threads' scratch space


class Cost(NamedTuple):
    """The size of a table, from which its time, memory and disk space are estimated."""

    boards: int
    largest_layer: int

    @property
    def seconds(self) -> float:
        return self.boards / _BOARDS_A_SECOND / usable_cores()

    @property
    def layer_memory(self) -> int:
        """The bytes of three layers at four a board, and of a packed one on its way to disk."""
        return 13 * self.largest_layer

    @property
    def disk(self) -> int:
        return int(self.boards * _BYTES_A_BOARD)

    def __str__(self) -> str:
        return (
            f"{self.boards:,} boards: about {_duration(self.seconds)}, "
            f"{_roughly(self.layer_memory + _OTHER_MEMORY)} of memory "
            f"and {_roughly(self.disk)} of disk"
        )


def _roughly(size: float) -> str:
    return size_text(float(f"{size:.2g}"))


def _duration(seconds: float) -> str:
    for name, length in (("days", 86400), ("hours", 3600), ("minutes", 60), ("seconds", 1)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {name}"
    return "a second"


class Endgame(NamedTuple):
    """All that a table's values depend on."""

    formation: Formation  # in its canonical orientation
    goal: int
    big_spawn: float

    @staticmethod
    def of(formation: Formation, goal: int | str, big_spawn: float) -> "Endgame":
        """Return the endgame of a formation in any orientation."""
        big_spawn += 0.0  # 0, -0.0 and 0.0 must name the same file
        return Endgame(formation._canonical, endgame_goal(formation, goal), big_spawn)

    @property
    def layers(self) -> int:
        return (self.goal + SUM_MARGIN) // 2 + 1

    @property
    def goal_bits(self) -> np.uint64:
        return goal_bits(self.goal.bit_length() - 1)

    @property
    def key(self) -> int:
        """A 64-bit hash of the endgame, which names its file and seeds its checksums."""
        facts = f"{self.formation} {self.goal} {self.big_spawn!r}"
        return int.from_bytes(hashlib.sha256(facts.encode()).digest()[:8])

    def cost(self) -> Cost:
        """Return the table's size, quickly however large it is. It is exact below 2**53."""
        ways = np.zeros(self.layers)  # [layer]: the ways to fill the cells so far
        ways[0] = 1
        for _ in range(self.formation.free_cells):
            filled = ways.copy()
            for half in (1 << power for power in range((self.layers - 1).bit_length())):
                filled[half:] += ways[:-half]
            ways = filled
        ways *= len(self.formation._placements)
        return Cost(int(ways.sum()), int(ways.max()))

    def options(self) -> str:
        """Return the options with which the `solve` command makes its table."""
        name = short_name(self.formation)
        odds = "" if self.big_spawn == BIG_SPAWN else f" --big-spawn {self.big_spawn}"
        quoted = f'"{name}"' if " " in name else name
        return f"--formation {quoted} --goal {self.goal}{odds}"

    def __str__(self) -> str:
        return f"{short_name(self.formation)} to {self.goal}"


def endgame_goal(formation: Formation, goal: int | str) -> int:
    """Return an endgame's goal tile. It has no score, so `"score"` stands for its usual goal."""
    tile = as_goal(goal)
    if tile == "score":
        return usual_goal(formation)
    if tile not in _GOALS:
        template = "{goal} must be a tile from 4 to 16384 in an endgame, not {_given}"
        raise InvalidValueError(Message(template, _given=short_repr(tile)))
    return int(tile)
