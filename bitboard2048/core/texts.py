"""Numbers, boards and rules in words."""

from collections.abc import Sequence

from bitboard2048.core.board import Board, written_rows
from bitboard2048.core.rules import Rules


def figure(number: int) -> str:
    digits = str(number)
    return f"{number:,}" if len(digits) < 16 else f"{digits[0]}.{digits[1:4]}e{len(digits) - 1}"


def tile_text(tile: int) -> str:
    return str(tile) if tile < 10**15 else figure(tile)


def board_lines(board: Board) -> list[str]:
    """The board with its columns in line."""
    rows = written_rows(board)
    width = max(len(str(tile)) for row in rows for tile in row)
    return [" ".join(f"{tile or '-':>{width}}" for tile in row) for row in rows]


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A table, with each column set to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)) for row in rows]


def describe_grid(rules: Rules) -> str:
    return f"{rules.rows}x{rules.cols}" + f" base {rules.base}" * (rules.base != 2)


def describe_rules(rules: Rules, largest: int = 0) -> str:
    """The target goes unsaid once the `largest` tile is past it."""
    return describe_grid(rules) + f" to {tile_text(rules.target)}" * (largest <= rules.target)


def odds(chance: float) -> str:
    """An estimate, in whole per cent."""
    if 0 < chance < 0.005 or 0.995 <= chance < 1:
        return "under 1%" if chance < 0.5 else "over 99%"
    return f"{chance:.0%}"
