"""What every contestant shares. Peers run this in their own environments: standard library only."""

import os
import sys
import time
from pathlib import Path

SECONDS = 1.0
STRONG_GAMES = 4  # in each round of the race between strong players
POSITIONS = [
    int(text, 16) for text in Path(__file__).with_name("positions.txt").read_text().split()
]


def rate(work):
    """Units of work a second. `work` returns how many it did; its first call is a warm-up."""
    work()
    done, began = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < SECONDS:
        done += work()
    return done / elapsed


def slide_rate(slide_all, boards):
    """Single slides a second, over the four directions. `slide_all` returns the slid boards."""
    return rate(lambda: sum(len(slide_all(boards, direction)) for direction in range(4)))


def sample(folder):
    """The boards and directions that the race gives to both sides."""
    pairs = [line.split() for line in Path(folder, "boards.txt").read_text().splitlines()]
    return [int(bits) for bits, _ in pairs], [int(direction) for _, direction in pairs]


def main(contestants):
    """Run the contestant named on the command line, and print its figure alone."""
    result = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # some peers print as they work
    name, *arguments = sys.argv[1:]
    print(contestants[name](*arguments), file=result, flush=True)
