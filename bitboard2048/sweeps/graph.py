"""The search graph of the agent `deep`: afterstates in layers by their sum, and a sweep over them.

A board is *expanded* once every new tile on it, and every move after that (a *reply*), is listed.
Its *loss*, the chance of not making the goal, is then backed up from those replies. Any other
board's loss is *guessed*. A board's *mass* is the chance that play reaches it, and decides which
boards a sweep expands next. The package's docstring has the method.

Each layer waits for the one before it. So to use several cores, a pass may cut the layers into
*segments*, each of which starts from what the last such pass left at its edge:

    forward     |--> | --> | --> | --> |     the masses at each cut are one sweep old
    backward    |<-- | <-- | <-- | <-- |     and so are the losses

The cuts depend on the graph alone, so the number of threads changes no result.

In a formation that the network plays badly, nearly all the mass dies long before the goal. Going on
would make every board look lost, and leave nothing to choose moves by. So a pass is *cut short*
where little is still alive, and the next one, which plays better up to there, gets further.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from bitboard2048.jit.compiler import Array
from bitboard2048.sweeps import guesses, passes
from bitboard2048.sweeps.boards import with_new_tiles
from bitboard2048.sweeps.guesser import Guesser
from bitboard2048.sweeps.guesses import CAUTIOUS, EXPECTED
from bitboard2048.sweeps.layers import Layer
from bitboard2048.sweeps.threads import side_by_side

SHORT_PASSES = 12  # only so many may be cut short, as a position may really be hopeless

_OTHER_FIRST_MOVES = 0.05  # the mass that each first move starts with, while the best has 1
_LEAST_MASS = 0.03  # skip a board with less than this share of a newly expanded one's usual mass
_LEAST_ALIVE = 0.003  # the mass under which a pass is cut short
_GUESS_FLOOR = 0.01  # no guess is under this quantile of the losses of a layer's expanded boards
_FLOOR_SAMPLES = 1000
_SHORTEST_SEGMENT = 8  # in layers


class Graph:
    """What is known of a stretch from its first position, or from several with the same sum."""

    def __init__(self, guesser: Guesser, positions: Sequence[int], threads: int = 1) -> None:
        self.guesser, self._stretch, self._threads = guesser, guesser.stretch, threads
        self.layers = [Layer(number) for number in range(guesser.horizon + 2)]
        self.was_cut_short, self._passes = False, 0  # of the forward passes
        self._first_moves = np.empty((len(positions), 4), np.uint32)
        self._add_replies(np.array(positions, np.uint64), self.layers[0], self._first_moves)

    def first_losses(self) -> Array:
        """Return the `(4, 2)` losses of the first position's moves."""
        losses: Array = self.layers[0].losses[self._first_moves[0]]
        return losses

    def mean_losses(self) -> Array:
        """Return the mean, over the first positions, of the two losses of the best move."""
        losses: Array = self.layers[0].losses[self._best_first_moves()].mean(axis=0)
        return losses

    def count_expanded(self) -> int:
        return sum(len(layer.expanded) for layer in self.layers)

    def nbytes(self) -> int:
        return self.guesser.models.nbytes + sum(layer.nbytes() for layer in self.layers)

    def sweep(self, width: int) -> None:
        """Go forward and then backward, each in one segment."""
        list(self.forward(width))
        list(self.backward())

    def forward(self, width: int, segments: int = 1) -> Iterator[float]:
        """Expand up to `width` more boards in each layer. Yield the share that is done."""
        parts = self._cut(segments)
        self._put_first_mass()
        for part in parts[1:]:  # this layer is still to get its mass from the one before it
            part[1].mass *= self._stretch.big_spawn
        least_alive = _LEAST_ALIVE if self._passes < SHORT_PASSES else 0
        self.was_cut_short, self._passes = False, self._passes + 1
        return self._run(partial(self._go_forward, width=width, least_alive=least_alive), parts)

    def backward(self, segments: int = 1) -> Iterator[float]:
        """Recompute every loss, from the last layer to the first. Yield the share that is done."""
        return self._run(self._go_backward, [part[::-1] for part in self._cut(segments)])

    def flow(self) -> Iterator[tuple[Layer, list[Layer]]]:
        """Yield each layer once its mass is up to date, with the next two. Nothing is expanded."""
        self._put_first_mass()
        for layer in self.layers[:-2]:
            yield layer, self._later(layer)
            self._go_forward(layer, 0)

    def _cut(self, segments: int) -> list[list[Layer]]:
        """Return the layers that can be expanded, in up to so many runs of about equal work."""
        inner = self.layers[:-2]
        work = np.cumsum([layer.nbytes() for layer in inner])
        cuts = [0]
        for cut in np.searchsorted(work, work[-1] * np.arange(1, segments) / segments).tolist():
            if min(cut - cuts[-1], len(inner) - cut) >= _SHORTEST_SEGMENT:
                cuts.append(cut)
        return [inner[start:end] for start, end in pairwise([*cuts, len(inner)])]

    def _run(self, step: Callable[[Layer], None], parts: list[list[Layer]]) -> Iterator[float]:
        """Take a step on each layer of each segment, in order. Yield the share that is done."""
        # The first two steps of a segment use layers that the last two of another one change.
        list(side_by_side([map(step, part[:2]) for part in parts], self._threads))
        for done in side_by_side([map(step, part[2:]) for part in parts], self._threads):
            yield done / len(self.layers)

    def _best_first_moves(self) -> Array:
        losses = self.layers[0].losses[self._first_moves, CAUTIOUS]
        places: Array = self._first_moves[np.arange(len(losses)), losses.argmin(axis=1)]
        return places

    def _put_first_mass(self) -> None:
        first, second = self.layers[:2]
        first.mass[:], second.mass[:] = 0, 0
        first.mass[self._first_moves] = _OTHER_FIRST_MOVES / len(self._first_moves)
        best, counts = np.unique(self._best_first_moves(), return_counts=True)
        first.mass[best] = counts / len(self._first_moves)

    def _later(self, layer: Layer) -> list[Layer]:
        """Return the layers that a new 2 and a new 4 lead to."""
        return self.layers[layer.number + 1 : layer.number + 3]

    def _go_forward(self, layer: Layer, width: int, least_alive: float = 0) -> None:
        """Expand more of a layer's boards, and pass its mass on to the next two layers."""
        layer.drop_index()
        later, first_row = self._later(layer), layer.starts[-1]
        later[1].mass[:] = 0
        alive = layer.mass[1:].sum() + later[0].mass[1:].sum()  # a new 4 skips a layer
        # Once the goal is due, mass also leaves by winning.
        if 0 < alive < least_alive and 2 * layer.number < self._stretch.needed:
            self.was_cut_short, width = True, 0
        boards, typical_mass, covered = layer.expand(width)
        for is_four, (to, replies) in enumerate(zip(later, layer.replies, strict=True)):
            if len(boards):
                self._add_replies(with_new_tiles(boards, is_four + 1), to, replies[first_row:])
            # Mass on an unexpanded board goes no further, so scale the rest up to keep the sum.
            odds = (self._stretch.big_spawn if is_four else 1 - self._stretch.big_spawn) / covered
            about_replies = to.logits, to.statuses, to.losses, self.guesser.model(to.number)
            rows, least_mass = (layer.expanded, layer.starts, replies), _LEAST_MASS * typical_mass
            passes.push_mass(*rows, layer.mass, least_mass, odds, about_replies, to.mass)

    def _add_replies(self, positions: Array, to: Layer, places: Array) -> None:
        """Fill in the places of the positions' replies in a layer, and value those that are new."""
        known = len(to.boards)
        to.add(self._stretch.replies(positions), places)
        self.guesser.value(np.array([to.number]), *to.columns(known))

    def _go_backward(self, layer: Layer) -> None:
        if not len(layer.expanded):
            return
        later, guesser = self._later(layer), self.guesser
        replies, losses = (layer.replies[0], layer.replies[1]), (later[0].losses, later[1].losses)
        big_spawn = self._stretch.big_spawn
        passes.back_up(layer.expanded, layer.starts, replies, losses, big_spawn, layer.losses)
        model, next_model = guesser.model(layer.number), guesser.model(layer.number + 1)
        guesses.fit(model, next_model, layer.expanded, layer.boards, layer.logits, layer.losses)
        # A guess that beat nearly every expanded board would be a fault of the fit, and would
        # attract the whole search.
        sample = layer.losses[
            layer.expanded[:: len(layer.expanded) // _FLOOR_SAMPLES + 1], EXPECTED
        ]
        rank = int(len(sample) * _GUESS_FLOOR)
        model["least"] = np.partition(sample, rank)[rank]
        guesses.guess(guesser.models, np.array([layer.number]), *layer.columns(0))
