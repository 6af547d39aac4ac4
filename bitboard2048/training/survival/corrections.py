"""Trains the correction table of `networks.survival.corrections`.

There are far more keys than entries, so keys compete for them. Each entry has a count of visits,
which rises when its owner is met, and falls when another key wants the entry. When the count is
used up, the other key takes over. Visits count only at random, and less often on safe boards, so
that the table fills with the dangerous boards that are met most.
"""

from typing import Any

import numpy as np
from numba import float32, uint64

from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.networks.survival.corrections import STEP, Keys, locate

ENTRY = np.dtype([("tag", np.uint16), ("visits", np.uint16), ("value", np.float32)], align=True)

_RATE = 0.7  # as a share of the rows' rate
_MIN_STEP = 0.01  # the share of that which is left after very many visits
_FULL_RISK = 0.03  # from this risk up, every visit counts
_CHALLENGE_ODDS = 0.125  # that another key's visit counts against the owner
_MAX_VISITS = 60_000
_LOADED_VISITS = 64  # for an entry from a file that keeps no counts


def pack_entries(entries: Array) -> Array:
    """Return the table as a network plays by it. Entries visited just once are noise, and go."""
    values = np.rint(entries["value"] / np.float32(STEP)).clip(-32767, 32767).astype(np.int16)
    packed = entries["tag"].astype(np.uint32) << 16 | values.view(np.uint16)
    return np.where(entries["visits"] > 1, packed, 0)


def unpack_entries(packed: Array) -> Array:
    """Return `ENTRY`s that go on from a table that `pack_entries` made."""
    entries = np.zeros(len(packed), ENTRY)
    entries["tag"], entries["value"] = packed >> 16, packed.astype(np.int16) * np.float32(STEP)
    entries["visits"][packed != 0] = _LOADED_VISITS
    return entries


@helper
def correction(keys: Keys, entries: Array, board: Word) -> Word:
    """Return what a board's entries add to its logit."""
    total = float32(0)
    for pattern in range(uint64(len(keys.patterns))):
        index, tag = locate(keys, board, pattern)
        total += entries[index]["value"] * float32(entries[index]["tag"] == tag)
    return total


@helper
def learn(
    keys: Keys, entries: Array, board: Word, error: Any, risk: Any, rate: float, random: Word
) -> None:
    """Move a board's entries by an `error` in its logit, and compete for those that it lacks."""
    change = float32(min(max(error, -1.0), 1.0) * rate * _RATE)
    roll = (random & uint64(0xFFFFFF)) / 2**24 / min(risk / _FULL_RISK, 1.0)  # counts if under 1
    for pattern in range(uint64(len(keys.patterns))):
        index, tag = locate(keys, board, pattern)
        entry = entries[index]
        visits = entry["visits"]
        if entry["tag"] == tag:
            step = float32(1) / np.sqrt(float32(1) + float32(0.25) * visits) + float32(_MIN_STEP)
            entry["value"] += change * step
            entry["visits"] = visits + ((roll < 1) & (visits < _MAX_VISITS))
        elif roll < (_CHALLENGE_ODDS if visits else 1):
            if visits > 1:
                entry["visits"] = visits - 1 - (visits >> 5)
            else:
                entry["tag"], entry["visits"], entry["value"] = tag, 1, change
