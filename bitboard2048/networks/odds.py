"""Records in a network's file the odds of a big spawn that the network was trained with."""

import json

from bitboard2048._util.checks import as_float
from bitboard2048.rng import BIG_SPAWN
from bitboard2048.tensor_file import TensorFile


def odds_metadata(big_spawn: float | None) -> dict[str, str]:
    """Return the metadata that tells these odds. None, for unknown odds, needs none."""
    return {} if big_spawn is None else {"big_spawn": repr(big_spawn)}


def read_odds(file: TensorFile) -> float | None:
    """Return the odds that a network was trained with, or None if its file does not tell."""
    try:
        if "training" in file.metadata:  # a checkpoint has them with the rest of training's state
            big_spawn = json.loads(file.metadata["training"]).get("big_spawn", BIG_SPAWN)
        elif "big_spawn" in file.metadata:
            big_spawn = float(file.metadata["big_spawn"])
        else:
            return None
        return as_float(big_spawn, "big_spawn")
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise file.damaged(f"in its training notes, {error}") from None
