"""The book in training: its entries learn, and go to the patterns that are met most."""

from typing import Any

import numpy as np
from numba import float32, uint64

from bitboard2048.jit.compiler import Array, Word, helper
from bitboard2048.networks.survival.book import STEP, Keys, locate

# `claim` rises when its owner is met, and falls when another pattern wants the entry.
ENTRY = np.dtype([("tag", np.uint16), ("claim", np.uint16), ("value", np.float32)], align=True)

_RATE = 0.7  # as a share of the rows' rate
_LEAST_STEP = 0.01  # of that, for the strongest claim
_FULL_RISK = 0.03  # a safer board counts for less in a claim, so that room goes to hard ones
_CHALLENGES = 0.125  # the share that weaken an owner's claim
_MOST_CLAIM, _SAVED_CLAIM = 60_000, 64


def packed(entries: Array) -> Array:
    """As a network plays by them. Entries with the least claim are mostly noise, and go."""
    values = np.rint(entries["value"] / np.float32(STEP)).clip(-32767, 32767).astype(np.int16)
    book: Array = entries["tag"].astype(np.uint32) << 16 | values.view(np.uint16)
    return book * (entries["claim"] > 1)


def unpacked(book: Array) -> Array:
    entries = np.zeros(len(book), ENTRY)
    entries["tag"], entries["value"] = book >> 16, book.astype(np.int16) * np.float32(STEP)
    entries["claim"][book != 0] = _SAVED_CLAIM
    return entries


@helper
def correction(keys: Keys, entries: Array, board: Word) -> Word:
    total = float32(0)
    for number in range(uint64(len(keys.patterns))):
        place, tag = locate(keys, board, number)
        total += entries[place]["value"] * float32(entries[place]["tag"] == tag)
    return total


@helper
def learn(
    keys: Keys, entries: Array, board: Word, error: Any, risk: Any, rate: float, drawn: Word
) -> None:
    """Move a board's entries by an `error` in its logit. `drawn` decides if this visit counts."""
    change = float32(min(max(error, -1.0), 1.0) * rate * _RATE)
    luck = (drawn & uint64(0xFFFFFF)) / 2**24 / min(risk / _FULL_RISK, 1.0)
    for number in range(uint64(len(keys.patterns))):
        place, tag = locate(keys, board, number)
        entry = entries[place]
        claim = entry["claim"]
        if entry["tag"] == tag:
            step = float32(1) / np.sqrt(float32(1) + float32(0.25) * claim) + float32(_LEAST_STEP)
            entry["value"] += change * step
            entry["claim"] = claim + ((luck < 1) & (claim < _MOST_CLAIM))
        elif luck < (_CHALLENGES if claim else 1):
            if claim > 1:
                entry["claim"] = claim - 1 - (claim >> 5)
            else:
                entry["tag"], entry["claim"], entry["value"] = tag, 1, change
