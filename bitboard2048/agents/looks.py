"""Waiting for an agent that may take seconds over a position, with its progress shown."""

from contextlib import ExitStack

from bitboard2048._util import waiting
from bitboard2048.agents.abilities import Drafts
from bitboard2048.core.board import Board
from bitboard2048.search.analysis import Analysis


def final_draft(drafts: Drafts, board: Board, measured: bool = False) -> Analysis:
    """Return the finished analysis of a board. Unless it comes at once, the wait is displayed.

    Only a `measured` one has `at_least`, which takes thousands of test games.
    """
    with ExitStack() as stack:
        advance = None
        for share, analysis in drafts(board, measured):  # noqa: B007
            if share < 1:
                advance = advance or stack.enter_context(waiting.display.get()(100, "per cent"))
                advance(round(100 * share), "looking to the end")
    return analysis
