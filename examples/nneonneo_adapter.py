"""Enter nneonneo/2048-ai as an `exec:` agent, given the path of its built library.

bitboard2048 compare expert "exec:python examples/nneonneo_adapter.py PATH/2048.so" --timeout 120
"""

import ctypes
import os
import sys

MOVES = ["up", "down", "left", "right"]  # in its order

answers = os.fdopen(os.dup(1), "w")
os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # the library prints as it thinks
library = ctypes.CDLL(os.path.abspath(sys.argv[1]))  # noqa: PTH100
library.init_tables()
library.find_best_move.argtypes = [ctypes.c_uint64]
library.execute_move.argtypes = [ctypes.c_int, ctypes.c_uint64]
library.execute_move.restype = ctypes.c_uint64

for line in sys.stdin:
    word, *numbers = line.split()
    if word == "new":
        if numbers[:3] != ["4", "4", "2"]:
            sys.exit("nneonneo/2048-ai plays 4x4 in base 2 only")
        continue
    exponents = [min(max(int(tile).bit_length() - 1, 0), 15) for tile in numbers]
    board = sum(exponent << 4 * cell for cell, exponent in enumerate(exponents))
    move = library.find_best_move(board)
    if move < 0:  # it gives up when every line loses
        move = next(legal for legal in range(4) if library.execute_move(legal, board) != board)
    print(MOVES[move], file=answers, flush=True)
