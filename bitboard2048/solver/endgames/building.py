"""Making a table's file, a layer at a time from the largest sum down.

Three layers are in memory. The file grows under another name until it is whole, and its checksums
alone tell how far it has got. So a build that ends in any way goes on from its last whole layer.
"""

import os
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import BinaryIO, NamedTuple

import numpy as np

from bitboard2048._util.machine import usable_cores
from bitboard2048.jit.arrays import aligned_zeros
from bitboard2048.jit.compiler import Array
from bitboard2048.solver.endgames import blocks, valuing
from bitboard2048.solver.endgames.blocks import BLOCK, Blocks, as_blocks
from bitboard2048.solver.endgames.endgame import Endgame
from bitboard2048.solver.endgames.ranking import Ranking, list_boards
from bitboard2048.tensor_file import ENDGAME, header_of

HEADER_BYTES = 4096  # it is written again at the end, in the same room

_TASK = 256 * BLOCK  # boards


class Shelves(NamedTuple):
    """Where each layer's blocks are."""

    sizes: Array
    firsts: Array

    @staticmethod
    def of(ranking: Ranking) -> "Shelves":
        return Shelves(ranking.layer_sizes, blocks.first_blocks(ranking.layer_sizes))

    def span(self, layer: int) -> tuple[int, int]:
        first = int(self.firsts[layer])
        return first, first + -(-int(self.sizes[layer]) // BLOCK)

    @property
    def block_count(self) -> int:
        return self.span(0)[1]

    @property
    def words_offset(self) -> int:
        return HEADER_BYTES + 8 * (self.block_count + 1)


def header(endgame: Endgame, shelves: Shelves, words: int) -> bytes:
    notes = {name: str(value) for name, value in endgame._asdict().items()}
    shapes = {"starts": ("<u8", [shelves.block_count + 1]), "words": ("<u8", [words])}
    return header_of(ENDGAME, 1, notes, shapes, HEADER_BYTES)


def mapped_blocks(file: BinaryIO, endgame: Endgame, shelves: Shelves) -> Blocks:
    """As much as a file holds. Nothing is read or checked yet."""
    count = (os.fstat(file.fileno()).st_size - HEADER_BYTES) // 8
    both = np.asarray(np.memmap(file, np.uint64, "r", HEADER_BYTES, (count,)))
    return as_blocks(endgame.key, both[: shelves.block_count + 1], both[shelves.block_count + 1 :])


def whole_layers(stored: Blocks, shelves: Shelves) -> Iterator[int]:
    """The layers that pass their checks, from the last one down to the first that does not."""
    for layer in reversed(range(len(shelves.sizes))):
        if not blocks.are_whole(stored, *shelves.span(layer)):
            return
        yield layer


def build(path: Path, endgame: Endgame, ranking: Ranking) -> Generator[int, None, None]:
    """Make the file whole, whatever it holds. Yields how many boards are done."""
    path.touch()
    with path.open("rb+") as file:
        yield from _Build(file, endgame, ranking).run()


class _Workspace(NamedTuple):
    boards: Array
    scratch: valuing.Scratch
    packed: Blocks


class _Build:
    def __init__(self, file: BinaryIO, endgame: Endgame, ranking: Ranking) -> None:
        self._file, self._endgame, self._ranking = file, endgame, ranking
        self._shelves, self._goal = Shelves.of(ranking), endgame.goal_bits
        room = -(-int(self._shelves.sizes.max()) // BLOCK) * BLOCK
        self._layers = [aligned_zeros(room, np.uint32) for _ in range(3)]  # taken in turn
        self._words = 0  # in the file
        self._idle: SimpleQueue[_Workspace] = SimpleQueue()
        for _ in range(usable_cores()):
            room = _TASK // BLOCK * blocks.MOST_WORDS + 16
            packed = as_blocks(endgame.key, *(np.zeros(room, np.uint64) for _ in range(2)))
            boards = aligned_zeros(_TASK + 64, np.uint64)
            self._idle.put(_Workspace(boards, valuing.new_scratch(), packed))

    def run(self) -> Iterator[int]:
        shelves, left = self._shelves, self._endgame.layers
        self._value(0, 0)  # compile here, where Ctrl-C can interrupt it
        self._write(0, header(self._endgame, shelves, 0))
        self._write(HEADER_BYTES, bytes(8))
        # Never cut short before the end: after a repair, another process may have it mapped.
        if self._file.seek(0, os.SEEK_END) > shelves.words_offset:
            stored = mapped_blocks(self._file, self._endgame, shelves)
            for left in whole_layers(stored, shelves):
                yield int(shelves.sizes[left:].sum())
            self._take_up(stored, left)
            del stored
        pool, disk = ThreadPoolExecutor(usable_cores()), ThreadPoolExecutor(1)
        try:
            syncing = disk.submit(os.fsync, self._file.fileno())
            for layer in reversed(range(left)):
                done = shelves.sizes[layer + 1 :].sum()
                tasks = range(0, shelves.sizes[layer], _TASK)
                parts = pool.map(partial(self._value, layer), tasks)
                for first, (ends, words) in zip(tasks, parts, strict=True):
                    self._append(shelves.firsts[layer] + first // BLOCK, ends, words)
                    yield int(done + min(first + _TASK, shelves.sizes[layer]))
                if syncing.done():  # the disk keeps up meanwhile, so that the end has little wait
                    syncing.result()
                    syncing = disk.submit(os.fsync, self._file.fileno())
            syncing.result()
        finally:
            pool.shutdown(cancel_futures=True)
            disk.shutdown()
        self._file.truncate(shelves.words_offset + 8 * self._words)
        self._write(0, header(self._endgame, shelves, self._words))
        self._file.flush()
        os.fsync(self._file.fileno())

    def _take_up(self, stored: Blocks, whole: int) -> None:
        """Go on below the layer `whole`."""
        for layer in range(whole, min(whole + 2, self._endgame.layers)):
            first, end = self._shelves.span(layer)
            blocks.unpack(stored, first, self._layers[layer % 3][: self._shelves.sizes[layer]])
            self._words = max(self._words, int(stored.starts[end]))

    def _value(self, layer: int, first: int) -> tuple[Array, Array]:
        """Value some boards. Gives their blocks' ends and words."""
        big, layers = self._endgame.big_spawn, self._endgame.layers
        odds = (1 - big) * (layer + 1 < layers), big * (layer + 2 < layers)
        count = min(_TASK, int(self._shelves.sizes[layer]) - first)
        own, after_2, after_4 = (self._layers[(layer + step) % 3] for step in range(3))
        out = own[first : first + -(-count // BLOCK) * BLOCK]
        out[count:] = 0
        boards, scratch, packed = workspace = self._idle.get()
        try:
            list_boards(self._ranking, layer, first, count, boards)
            valuing.value_boards(
                self._ranking, scratch, self._goal, odds, (after_2, after_4), boards, out[:count]
            )
            words = blocks.pack(out, int(self._shelves.firsts[layer]) + first // BLOCK, packed)
            return packed.starts[: len(out) // BLOCK].copy(), packed.words[:words].copy()
        finally:
            self._idle.put(workspace)

    def _append(self, block: int, ends: Array, words: Array) -> None:
        self._write(self._shelves.words_offset + 8 * self._words, words.data)
        self._write(HEADER_BYTES + 8 * (block + 1), (ends + np.uint64(self._words)).data)
        self._words += len(words)

    def _write(self, offset: int, content: bytes | memoryview) -> None:
        self._file.seek(offset)
        self._file.write(content)
