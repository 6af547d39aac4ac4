"""To be deleted once cli/plain imports from `hints`."""

from bitboard2048.core.moves import Move
from bitboard2048.search.analysis import Analysis
from bitboard2048.session.hints import QUICK_HINT_NOTE, Hint

SHALLOW = QUICK_HINT_NOTE


def value_lines(analysis: Analysis | None) -> list[str]:
    return Hint(Move.UP, analysis).details()
