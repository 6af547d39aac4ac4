"""The package's exceptions and warnings."""

from typing import Any

__all__ = [
    "AgentError",
    "Bitboard2048Error",
    "ClusterError",
    "FormatError",
    "InvalidTypeError",
    "InvalidValueError",
    "MissingExtraError",
    "NewerVersionError",
    "OutsideEndgameError",
    "UnreachableTargetWarning",
]


class Bitboard2048Error(Exception):
    """The base of the package's errors. The message is fit to show to a user."""


class InvalidValueError(Bitboard2048Error, ValueError):
    """An argument has the right type and a value that cannot be used."""


class InvalidTypeError(Bitboard2048Error, TypeError):
    """An argument has the wrong type."""


class OffBoardError(InvalidValueError, IndexError):
    """A row or a column is outside the grid."""


class FormatError(InvalidValueError):
    """A position, record, save or weights file cannot be read."""


class NewerVersionError(FormatError):
    """A file was written by a later release, and should be left as it is."""


class OutsideEndgameError(InvalidValueError):
    """A board does not fit an endgame's formation, or that endgame is over."""


class AgentError(Bitboard2048Error, RuntimeError):
    """An agent raised, or answered with something other than a legal move.

    From an evaluation, `finished` has each agent's result for the games played by then.
    """

    finished: tuple[Any, ...] = ()


class IllegalMoveError(AgentError):
    """The answer was no legal move, and the agent can be asked again."""

    def __init__(self, message: str, answer: object = None) -> None:
        super().__init__(message)
        self.answer = answer


class ClusterError(Bitboard2048Error, RuntimeError):
    """The processes or the cluster that play an evaluation's games have failed.

    `finished` has an `Evaluation` for each agent, of the games that had been played by then.
    """

    finished: tuple[Any, ...] = ()


class MissingExtraError(Bitboard2048Error, ImportError):
    """A feature needs an optional dependency that is not installed."""


class UnreachableTargetWarning(UserWarning):
    """The grid is too small ever to hold the chosen target."""
