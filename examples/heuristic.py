"""A first heuristic, for `expectimax,evaluate_board=examples/heuristic.py:value,depth=2`."""


def value(board):
    """Rate a board. It is good to have room, and the large tiles towards the top left."""
    total = 10 * len(board.empty_cells())
    for row in range(board.rows):
        for col in range(board.cols):
            total += board[row, col] / 2 ** (row + col)
    return total
