"""The vector environment's own loops. Its games are moved by `batch.side_by_side`."""

import numpy as np
from numba import int64, uint64

from bitboard2048.batch.side_by_side import Games
from bitboard2048.jit import any_size, stream
from bitboard2048.jit.compiler import Array, Word, kernel
from bitboard2048.jit.intrinsics import use_widest_vectors
from bitboard2048.rng import START_DRAWS


@kernel
def next_seeds(seeds: Array, run_seeds: Array, resets: Array, chosen: Array) -> None:
    """Count a reset for each of the `chosen` games, and give it the next seed of its run."""
    for game in chosen:
        resets[game] += 1
        seeds[game] = stream.game_seed(run_seeds[game], resets[game])


@kernel
def start_games(
    games: Games, chosen: Array, starts: Array, in_order: bool, cols: int, threshold: Word
) -> None:
    """Start the `chosen` games from their seeds, on new boards if there are no `starts`.

    Otherwise they take the starts `in_order`, or else each takes the one that its seed picks.
    """
    for at, game in enumerate(chosen):
        cells = games.cells[game]
        if len(starts):
            picked = int64(stream.pick(stream.draw(games.seeds[game], 0), len(starts)))
            any_size.copy(cells, starts[at if in_order else picked])
        else:
            any_size.open_game(cells, games.seeds[game], threshold)
        games.legal[game] = any_size.legal_mask(cells, cols)
        games.draws[game], games.scores[game], games.new_tiles[game] = START_DRAWS, 0, 0


@kernel
def describe_spawns(
    cells: Array, values: Array, new_cells: Array, new_tiles: Array, base: int
) -> None:
    """Fill in the cell and the face value of each game's new tile, or -1 and 0 for none."""
    use_widest_vectors()
    for game in range(len(cells)):
        tile, cell = new_tiles[game], new_cells[game]
        cells[game] = cell if tile else -1
        values[game] = base * base if tile == 2 else base if tile else 0


@kernel
def remove_spawns(cells: Array, games: Games) -> None:
    """Turn a copy of the games' cells into their afterstates."""
    for game in range(len(cells)):
        if games.new_tiles[game]:
            cells[game, uint64(games.new_cells[game])] = 0


def move_choices(flags: Array) -> Array:
    """Return a table for `pick_legal`. Each row of four flags gives 12 equal shares of moves."""
    allowed = [np.flatnonzero(row) if row.any() else np.zeros(1) for row in flags]
    return np.array([moves.repeat(12 // len(moves)) for moves in allowed], np.uint8)


@kernel
def pick_legal(out: Array, masks: Array, choices: Array, seed: Word) -> None:
    """Fill `out` with a random move for each of `masks`, from the table `choices`."""
    for game in range(len(out)):
        out[game] = stream.pick(stream.draw(seed, game), 12)
    for game in range(len(out)):
        out[game] = choices[masks[game], uint64(out[game])]
