"""Format numbers, boards and rules as text for people."""

from collections.abc import Sequence

from bitboard2048.core.board import Board, rows_with_locks
from bitboard2048.core.rules import Rules


def number_text(number: int) -> str:
    """Return a number with commas, or from 16 digits up as in `1.234e20`."""
    digits = str(number)
    return f"{number:,}" if len(digits) < 16 else f"{digits[0]}.{digits[1:4]}e{len(digits) - 1}"


def tile_text(tile: int) -> str:
    """Return a tile's number with no commas, or from 16 digits up as in `1.234e20`."""
    return str(tile) if tile < 10**15 else number_text(tile)


def board_lines(board: Board) -> list[str]:
    """Return a line for each row of the board, with the columns aligned."""
    rows = rows_with_locks(board)
    width = max(len(str(tile)) for row in rows for tile in row)
    return [" ".join(f"{tile or '-':>{width}}" for tile in row) for row in rows]


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return a line for each row of a table, with each column aligned to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)) for row in rows]


def describe_grid(rules: Rules) -> str:
    """Return `4x4`, or for another base `4x4 base 3`."""
    size = f"{rules.rows}x{rules.cols}"
    return size if rules.base == 2 else f"{size} base {rules.base}"


def describe_rules(rules: Rules, largest: int = 0) -> str:
    """Return `4x4 to 2048`, or only the grid once the `largest` tile is past the target."""
    grid = describe_grid(rules)
    return grid if largest > rules.target else f"{grid} to {tile_text(rules.target)}"


def chance_text(chance: float) -> str:
    """Return a chance in whole per cent, without rounding it to a certainty."""
    if 0 < chance < 0.005 or 0.995 <= chance < 1:
        return "under 1%" if chance < 0.5 else "over 99%"
    return f"{chance:.0%}"
