"""The search graph of the agent `deep`: afterstates in layers by their sum, and a sweep over them.

A board is *expanded* once every new tile on it, and every move after that (a *reply*), is listed.
Its *loss*, the chance of not making the goal, is then backed up from those replies. Any other
board's loss is *guessed*. A board's *mass* is the chance that play reaches it, and decides which
boards a sweep expands next. The package's docstring has the method.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from bitboard2048 import batch
from bitboard2048.jit.compiler import Array
from bitboard2048.networks.survival.network import SurvivalNetwork
from bitboard2048.sweeps import guesses, passes
from bitboard2048.sweeps.boards import BLOCKED, find_or_add, new_index, with_new_tiles
from bitboard2048.sweeps.guesses import CAUTIOUS, EXPANDED, EXPECTED, GUESSED, WON
from bitboard2048.sweeps.stretch import Stretch

Task = Callable[[], object]

_OTHER_FIRST_MOVES = 0.05  # the mass that each first move starts with, while the best has 1
_LEAST_MASS = 0.01  # skip a board with less than this share of the newly expanded ones' median
_GUESS_FLOOR = 0.01  # no guess is under this quantile of the losses of a layer's expanded boards
# The fewest boards that are worth a thread, for each kind of work.
_TO_VALUE, _TO_BACK_UP, _TO_GUESS = 200, 1000, 2000


class Threads:
    """Runs tasks side by side. Tasks write to separate places, so the count changes no result."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._pool = ThreadPoolExecutor(max(count - 1, 1))

    def __enter__(self) -> "Threads":
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()

    def run(self, tasks: list[Task]) -> None:
        """Run all the tasks, some of them on the calling thread."""
        queue = iter(tasks)

        def work() -> None:
            for task in queue:
                task()

        others = [self._pool.submit(work) for _ in range(min(self.count, len(tasks)) - 1)]
        work()
        for other in others:
            if not other.cancel():  # one that has not started has nothing left to do
                other.result()

    def split(self, work: Callable[[slice], object], items: range, least: int, most: int) -> None:
        """Call `work` side by side on up to `most` parts of a range, of `least` items or more."""
        parts = max(min(len(items) // least, most), 1)
        cuts = [items.start + len(items) * part // parts for part in range(parts + 1)]
        self.run([partial(work, slice(*ends)) for ends in pairwise(cuts)])


class Guesser:
    """Values the boards that are not expanded.

    It has a model for each layer, which turns the network's risk into a loss (see `guesses`). The
    last model is for every board at the horizon or past it, and is never fitted.
    """

    def __init__(self, stretch: Stretch, network: SurvivalNetwork) -> None:
        self.stretch, self._network = stretch, network
        self.horizon = stretch.length // 2  # a layer adds 2 to the sum; none from here is expanded
        last = guesses.unfitted_models(1, stretch.horizon_credit)
        self.models = np.concatenate([guesses.unfitted_models(self.horizon), last])

    def model(self, layer: int) -> Any:
        return self.models[min(layer, self.horizon)]

    def run_network(self, boards: Array, logits: Array, statuses: Array) -> None:
        """Fill in the logit of each new board's risk, and whether it is `WON` or to be guessed."""
        guesses.risk_logits(self._network.values(boards), logits)
        statuses[:] = np.where(self.stretch.won(boards), WON, GUESSED)

    def guess(
        self, layers: Array, boards: Array, logits: Array, statuses: Array, losses: Array
    ) -> None:
        """Fill in the losses of the boards that are not expanded. `layers` has each one's layer."""
        layers = np.minimum(layers, self.horizon)
        guesses.guess(self.models, layers, boards, logits, statuses, losses)


class Layer:
    """The afterstates with one sum of tiles. Entry 0 stands for a blocked move, whose loss is 1."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.boards = np.array([BLOCKED], np.uint64)
        self.logits = np.zeros(1, np.float32)  # of the network's risk
        self.statuses = np.array([EXPANDED], np.uint8)
        self.losses = np.ones((1, 2), np.float32)  # a cautious and an expected one
        self.expanded = np.zeros(0, np.uint32)  # the indexes of the expanded boards
        # Their replies after a new 2 and after a new 4, laid out as `passes` describes.
        self.starts = np.zeros(1, np.int32)
        self.replies = [np.zeros((0, 4), np.uint32), np.zeros((0, 4), np.uint32)]
        # These two are freed once the forward pass has left this layer.
        self.mass = np.zeros(0, np.float32)
        self.index = np.zeros(0, np.uint32)

    def add(self, afterstates: Array) -> Array:
        """Return the places of some afterstates. Those that are new are added, with no value."""
        count, places = len(self.boards), np.empty(afterstates.shape, np.uint32)
        most = count + afterstates.size
        if 1.5 * most > len(self.index):
            self.index = new_index(self.boards, most + afterstates.size // 2)
        self.boards.resize(most, refcheck=False)
        count = find_or_add(self.index, self.boards, count, afterstates.ravel(), places.ravel())
        for column in (self.boards, self.logits, self.statuses, self.losses, self.mass):
            column.resize((count, *column.shape[1:]), refcheck=False)
        return places

    def mark_expanded(self, places: Array) -> Array:
        """Make room for the replies of the boards at `places`, and return those boards."""
        boards: Array = self.boards[places]
        self.statuses[places] = EXPANDED
        self.expanded = np.concatenate([self.expanded, places])
        ends = self.starts[-1] + np.cumsum(batch.count_empty(boards), dtype=np.int32)
        self.starts = np.concatenate([self.starts, ends])
        return boards

    def columns(self, part: slice) -> tuple[Array, Array, Array, Array]:
        return self.boards[part], self.logits[part], self.statuses[part], self.losses[part]

    def nbytes(self) -> int:
        arrays = (*self.columns(slice(None)), self.expanded, self.starts, *self.replies)
        return sum(array.nbytes for array in arrays)


class Graph:
    """What is known of a stretch from its first position, or from several with the same sum."""

    def __init__(self, guesser: Guesser, positions: Sequence[int], threads: Threads) -> None:
        self.guesser, self._stretch, self._threads = guesser, guesser.stretch, threads
        self.layers = [Layer(number) for number in range(guesser.horizon + 2)]
        first = self.layers[0]
        self._first_moves = first.add(self._stretch.replies(np.array(positions, np.uint64)))
        self._value(first, slice(1, None))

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

    def sweep(self, width: int) -> Iterator[float]:
        """Expand up to `width` more boards in each layer, then recompute every loss from the last
        layer to the first. Yield the share of that which is done.
        """
        self._put_first_mass()
        inner = self.layers[:-2]
        for layer in inner:
            self._go_forward(layer, width)
            yield 0.8 * layer.number / len(inner)
        for layer in reversed(inner):
            self._go_backward(layer)
            yield 1 - 0.2 * layer.number / len(inner)

    def flow(self) -> Iterator[tuple[Layer, list[Layer]]]:
        """Yield each layer while it has its mass, with the next two. No board is expanded."""
        self._put_first_mass()
        for layer in self.layers[:-2]:
            yield layer, self._later(layer)
            self._go_forward(layer, 0)

    def _best_first_moves(self) -> Array:
        losses = self.layers[0].losses[self._first_moves, CAUTIOUS]
        places: Array = self._first_moves[np.arange(len(losses)), losses.argmin(axis=1)]
        return places

    def _put_first_mass(self) -> None:
        first, second = self.layers[:2]
        first.mass = np.zeros(len(first.boards), np.float32)
        second.mass = np.zeros(len(second.boards), np.float32)
        first.mass[self._first_moves] = _OTHER_FIRST_MOVES / len(self._first_moves)
        best, counts = np.unique(self._best_first_moves(), return_counts=True)
        first.mass[best] = counts / len(self._first_moves)

    def _later(self, layer: Layer) -> list[Layer]:
        """Return the layers that a new 2 and a new 4 lead to."""
        return self.layers[layer.number + 1 : layer.number + 3]

    def _go_forward(self, layer: Layer, width: int) -> None:
        """Expand more of a layer's boards, and pass its mass on to the next two layers."""
        later, threads = self._later(layer), self._threads
        later[1].mass = np.zeros(len(later[1].boards), np.float32)
        chosen, passed_over = _most_worthwhile(layer, width)
        boards = layer.mark_expanded(chosen)
        least_mass = _LEAST_MASS * float(np.median(layer.mass[chosen])) if len(chosen) else 0.0
        # Mass on an unexpanded board goes no further, so scale the rest up to keep the sum.
        scale = 1 + passed_over / (float(layer.mass[layer.expanded].sum()) + 1e-30)

        def follow(is_four: int) -> None:
            to, known = later[is_four], len(later[is_four].boards)
            if len(boards):
                places = to.add(self._stretch.replies(with_new_tiles(boards, is_four + 1)))
                layer.replies[is_four] = np.concatenate([layer.replies[is_four], places])
                new = range(known, len(to.boards))
                threads.split(partial(self._value, to), new, _TO_VALUE, threads.count // 2)
            odds = self._stretch.big_spawn if is_four else 1 - self._stretch.big_spawn
            about_replies = to.logits, to.statuses, to.losses, self.guesser.model(to.number)
            rows = layer.expanded, layer.starts, layer.replies[is_four]
            passes.push_mass(*rows, layer.mass, least_mass, odds * scale, about_replies, to.mass)

        # The even layers go first, so that each layer tends to stay in one core's cache.
        is_odd = layer.number % 2
        threads.run([partial(follow, 1 - is_odd), partial(follow, is_odd)])
        layer.mass, layer.index = np.zeros(0, np.float32), np.zeros(0, np.uint32)

    def _value(self, layer: Layer, part: slice) -> None:
        self.guesser.run_network(*layer.columns(part)[:3])
        self._guess(layer, part)

    def _guess(self, layer: Layer, part: slice) -> None:
        boards, *others = layer.columns(part)
        self.guesser.guess(np.full(len(boards), layer.number), boards, *others)

    def _go_backward(self, layer: Layer) -> None:
        if not len(layer.expanded):
            return
        threads, (after_two, after_four) = self._threads, self._later(layer)
        replies, losses = (
            (layer.replies[0], layer.replies[1]),
            (after_two.losses, after_four.losses),
        )

        def back_up(part: slice) -> None:
            expanded, starts = layer.expanded[part], layer.starts[part.start :]
            passes.back_up(expanded, starts, replies, losses, self._stretch.big_spawn, layer.losses)

        threads.split(back_up, range(len(layer.expanded)), _TO_BACK_UP, threads.count)
        model, next_model = self.guesser.model(layer.number), self.guesser.model(layer.number + 1)
        guesses.fit(model, next_model, layer.expanded, layer.boards, layer.logits, layer.losses)
        # A guess that beat nearly every expanded board would be a fault of the fit, and would
        # attract the whole search.
        rank = int(len(layer.expanded) * _GUESS_FLOOR)
        model["least"] = np.partition(layer.losses[layer.expanded, EXPECTED], rank)[rank]
        guess = partial(self._guess, layer)
        threads.split(guess, range(len(layer.boards)), _TO_GUESS, threads.count)


def _most_worthwhile(layer: Layer, width: int) -> tuple[Array, float]:
    """Return the places of the `width` best by `rate_candidates`, and the mass of the others."""
    places, worths = np.empty(len(layer.boards), np.uint32), np.empty(len(layer.boards), np.float32)
    count = passes.rate_candidates(
        layer.mass, layer.logits, layer.statuses, layer.losses, places, worths
    )
    places, worths = places[:count], worths[:count]
    if count <= width:
        return places, 0
    is_chosen = worths >= (np.partition(worths, -width)[-width] if width else np.inf)
    return places[is_chosen][:width], float(layer.mass[places[~is_chosen]].sum())
