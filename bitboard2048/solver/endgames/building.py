"""Builds a table's file, a layer at a time from the largest sum down.

    [header] [starts: where each block begins] [words: the blocks]

Only three layers are in memory. The file has another name until it is finished, and its checksums
alone tell how far it has got. So a build that ends in any way goes on from its last intact layer.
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
from bitboard2048.solver.endgames.ranking import Ranking, list_boards, new_ranking
from bitboard2048.tensor_file import ENDGAME, header_of, unmap

HEADER_BYTES = 4096  # it is written again at the end, so it has a fixed size

_TASK = 256 * BLOCK  # boards that a thread values at a time


class FileLayout(NamedTuple):
    """Where each layer's blocks are in a table's file."""

    sizes: Array  # [layer]: how many boards it has
    first_blocks: Array  # [layer]: the number of its first block

    @staticmethod
    def of(ranking: Ranking) -> "FileLayout":
        counts = -(-ranking.layer_sizes // BLOCK)
        return FileLayout(ranking.layer_sizes, counts.sum() - counts.cumsum())

    def span(self, layer: int) -> tuple[int, int]:
        """Return the numbers of a layer's first block and of the one after its last."""
        first = int(self.first_blocks[layer])
        return first, first + -(-int(self.sizes[layer]) // BLOCK)

    @property
    def block_count(self) -> int:
        return self.span(0)[1]

    @property
    def words_offset(self) -> int:
        return HEADER_BYTES + 8 * (self.block_count + 1)


def header(endgame: Endgame, layout: FileLayout, words: int) -> bytes:
    """Return the header of a table whose blocks take that many `words`."""
    metadata = {name: str(value) for name, value in endgame._asdict().items()}
    shapes = {"starts": ("<u8", [layout.block_count + 1]), "words": ("<u8", [words])}
    return header_of(ENDGAME, 1, metadata, shapes, HEADER_BYTES)


def map_blocks(file: BinaryIO, endgame: Endgame, layout: FileLayout) -> Blocks:
    """Map as many blocks as a file holds. Nothing is read or checked yet."""
    count = (os.fstat(file.fileno()).st_size - HEADER_BYTES) // 8
    both = np.asarray(np.memmap(file, np.uint64, "r", HEADER_BYTES, (count,)))
    return as_blocks(endgame.key, both[: layout.block_count + 1], both[layout.block_count + 1 :])


def intact_layers(stored: Blocks, layout: FileLayout) -> Iterator[int]:
    """Yield the layers that pass their checks, from the last down to the first that fails."""
    for layer in reversed(range(len(layout.sizes))):
        if not blocks.are_intact(stored, *layout.span(layer)):
            return
        yield layer


def build(path: Path, endgame: Endgame) -> Generator[int, None, None]:
    """Finish the file at `path`, whatever it holds. Yields how many boards are done."""
    path.touch()
    with path.open("rb+") as file:
        yield from _Build(file, endgame, new_ranking(endgame)).run()


class _Workspace(NamedTuple):
    boards: Array
    scratch: valuing.Scratch
    packed: Blocks


class _Build:
    def __init__(self, file: BinaryIO, endgame: Endgame, ranking: Ranking) -> None:
        self._file, self._endgame, self._ranking = file, endgame, ranking
        self._layout, self._goal = FileLayout.of(ranking), endgame.goal_bits
        largest = -(-int(self._layout.sizes.max()) // BLOCK) * BLOCK
        self._layers = [aligned_zeros(largest, np.uint32) for _ in range(3)]  # [layer % 3]
        self._words = 0  # how many are in the file
        self._idle: SimpleQueue[_Workspace] = SimpleQueue()
        for _ in range(usable_cores()):
            capacity = _TASK // BLOCK * blocks.MAX_WORDS + 16
            packed = as_blocks(endgame.key, *(np.zeros(capacity, np.uint64) for _ in range(2)))
            boards = aligned_zeros(_TASK + 64, np.uint64)
            self._idle.put(_Workspace(boards, valuing.new_scratch(), packed))

    def run(self) -> Iterator[int]:
        self._value(0, 0)  # compile in this thread, where Ctrl-C can interrupt it
        self._write(0, header(self._endgame, self._layout, 0))
        self._write(HEADER_BYTES, bytes(8))
        unsolved = yield from self._resume()
        yield from self._solve(unsolved)
        # Only now is it cut to length: during a repair, another process may have it mapped.
        self._file.truncate(self._layout.words_offset + 8 * self._words)
        self._write(0, header(self._endgame, self._layout, self._words))
        self._file.flush()
        os.fsync(self._file.fileno())

    def _resume(self) -> Generator[int, None, int]:
        """Check what the file holds, and load its last two layers. Returns how many are left."""
        layout, unsolved = self._layout, self._endgame.layers
        if self._file.seek(0, os.SEEK_END) <= layout.words_offset:
            return unsolved
        stored = map_blocks(self._file, self._endgame, layout)
        try:
            for unsolved in intact_layers(stored, layout):
                yield int(layout.sizes[unsolved:].sum())
            for layer in range(unsolved, min(unsolved + 2, self._endgame.layers)):
                first, end = layout.span(layer)
                blocks.unpack(stored, first, self._layers[layer % 3][: layout.sizes[layer]])
                self._words = max(self._words, int(stored.starts[end]))
        finally:
            unmap(stored.words)
        return unsolved

    def _solve(self, unsolved: int) -> Iterator[int]:
        """Value and write the layers below `unsolved`."""
        layout = self._layout
        pool, disk = ThreadPoolExecutor(usable_cores()), ThreadPoolExecutor(1)
        try:
            syncing = disk.submit(os.fsync, self._file.fileno())
            for layer in reversed(range(unsolved)):
                done = layout.sizes[layer + 1 :].sum()
                tasks = range(0, layout.sizes[layer], _TASK)
                parts = pool.map(partial(self._value, layer), tasks)
                for first, (ends, words) in zip(tasks, parts, strict=True):
                    self._append(layout.first_blocks[layer] + first // BLOCK, ends, words)
                    yield int(done + min(first + _TASK, layout.sizes[layer]))
                if syncing.done():  # the disk keeps up meanwhile, so that the end has little wait
                    syncing.result()
                    syncing = disk.submit(os.fsync, self._file.fileno())
            syncing.result()
        finally:
            pool.shutdown(cancel_futures=True)
            disk.shutdown()

    def _value(self, layer: int, first: int) -> tuple[Array, Array]:
        """Value one task's boards, from the rank `first`. Returns their blocks' ends and words."""
        big_spawn, layers = self._endgame.big_spawn, self._endgame.layers
        # A new tile that takes the sum past the last layer loses, so it adds no chance.
        odds = (
            1 - big_spawn if layer + 1 < layers else 0.0,
            big_spawn if layer + 2 < layers else 0.0,
        )
        count = min(_TASK, int(self._layout.sizes[layer]) - first)
        this_layer, after_2, after_4 = (self._layers[(layer + step) % 3] for step in range(3))
        out = this_layer[first : first + -(-count // BLOCK) * BLOCK]
        out[count:] = 0
        boards, scratch, packed = workspace = self._idle.get()
        try:
            list_boards(self._ranking, layer, first, count, boards)
            valuing.value_boards(
                self._ranking, scratch, self._goal, odds, (after_2, after_4), boards, out[:count]
            )
            words = blocks.pack(out, self._layout.span(layer)[0] + first // BLOCK, packed)
            return packed.starts[: len(out) // BLOCK].copy(), packed.words[:words].copy()
        finally:
            self._idle.put(workspace)

    def _append(self, block: int, ends: Array, words: Array) -> None:
        self._write(self._layout.words_offset + 8 * self._words, words.data)
        self._write(HEADER_BYTES + 8 * (block + 1), (ends + np.uint64(self._words)).data)
        self._words += len(words)

    def _write(self, offset: int, content: bytes | memoryview) -> None:
        self._file.seek(offset)
        self._file.write(content)
