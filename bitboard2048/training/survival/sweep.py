"""One sweep over a stage, which finds afterstates to learn from and a target risk for each.

A move keeps the sum of the tiles, so a stage's afterstates fall into layers by that sum. Forward,
probability (*mass*) flows from the first boards. In each layer about `width` boards are drawn by
their mass and *expanded*: every new tile and every reply is listed, and valued by the network.
Lines of play that meet share one board. Backward, from the last layer to the first:

    target = mean over new tiles of (the best reply's discounted risk, or 1 if there is none)

A reply that was expanded counts with its own target, and any other with the network's risk. So a
better line is found, and carried back through the whole stage, in one sweep.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, int64, uint64

from bitboard2048.jit import engine, grids, stream
from bitboard2048.jit.compiler import Array, Word, helper, kernel
from bitboard2048.networks.survival.inputs import BATCH
from bitboard2048.training.survival import discounting
from bitboard2048.training.survival.model import Model, predict

MOST_POSITIONS = 30  # that the new tiles of one afterstate make

_RIVALS_SHARE = 0.2  # of the best reply's mass, for another that is as good
_RIVALS_MARGIN = 0.2  # a reply with this share more risk gets none
_TABLE_BITS = 19

NODE = np.dtype(
    [
        ("mass", np.float32),
        ("next", np.int32),  # the next board with mass in its layer, or 0
    ]
)
EXPANDED = np.dtype([("node", np.int32), ("first_position", np.int32), ("layer", np.int32)])
STATE = np.dtype(
    [
        *((count, np.int64) for count in ("nodes", "positions", "expanded", "layer", "draws")),
        ("lost", np.float64),  # the mass that has met a dead end
    ]
)


class Graph(NamedTuple):
    """One thread's boards. Node 0 stands for a blocked move, whose risk is infinite."""

    state: Array  # one `STATE`
    boards: Array  # [node]
    risks: Array  # [node]: the network's, until the backward pass puts a target there
    nodes: Array  # [node]
    replies: Array  # [position, move]: a node. Each empty cell has two positions: a 2, then a 4
    expanded: Array
    heads: Array  # [layer]: the first of its boards that have mass
    table: Array  # the latest node with each hash. One that is overwritten only gets a twin
    grid: grids.PackedGrid


class Settings(NamedTuple):
    """How one sweep is made."""

    seed: Word
    first_sum: int  # of layer 0
    layers: int  # boards past these are not expanded
    width: int
    big_spawn: float
    discount: float
    shuffle_odds: float  # that a board has some tiles swapped before it is expanded
    typical_rate: float  # how fast the typical risks follow this sweep's


def new_graph(grid: grids.PackedGrid, layers: int) -> Graph:
    """Return a graph for so many layers, with no room yet."""
    return Graph(
        np.zeros(1, STATE),
        np.zeros(1, np.uint64),
        np.full(1, np.inf, np.float32),
        np.zeros(1, NODE),
        np.zeros((0, 4), np.int32),
        np.zeros(0, EXPANDED),
        np.zeros(layers + 2, np.int32),
        np.zeros(1 << _TABLE_BITS, np.int32),
        grid,
    )


def with_room(graph: Graph, boards: int) -> Graph:
    """Return the graph with room to expand so many more boards, however many cells they have."""
    state, positions = graph.state[0], boards * MOST_POSITIONS
    nodes = state["nodes"] + 4 * positions + boards + BATCH
    wanted = dict.fromkeys(("boards", "risks", "nodes"), nodes)
    wanted |= {"replies": state["positions"] + positions, "expanded": state["expanded"] + boards}
    larger: dict[str, Any] = {}
    for name, length in wanted.items():
        if len(old := getattr(graph, name)) < length:
            larger[name] = np.zeros((length * 3 // 2, *old.shape[1:]), old.dtype)
            larger[name][: len(old)] = old
    return graph._replace(**larger)


@helper
def _random(graph: Graph, settings: Settings) -> Word:
    graph.state[0]["draws"] += 1
    return stream.draw(settings.seed, graph.state[0]["draws"])


@helper
def _uniform(graph: Graph, settings: Settings) -> Word:
    return (_random(graph, settings) >> 11) / 2**53


@helper
def _node_of(graph: Graph, board: Word) -> Word:
    """Return a board's node, which is added if it is new."""
    slot, count = stream.mix(board) >> 64 - _TABLE_BITS, graph.state[0]["nodes"]
    node = int64(graph.table[slot])
    if node >= count or graph.boards[node] != board:
        node = graph.table[slot] = count
        graph.boards[node], graph.nodes[node]["mass"] = board, 0
        graph.state[0]["nodes"] += 1
    return node


@helper
def _add_mass(graph: Graph, layer: int, node: int, mass: Word) -> None:
    if not graph.nodes[node]["mass"]:
        graph.nodes[node]["next"], graph.heads[layer] = graph.heads[layer], node
    graph.nodes[node]["mass"] += float32(mass) + float32(1e-30)  # never 0, which means unlisted


@helper
def _value_nodes(model: Model, graph: Graph, first: int) -> None:
    """Give the nodes from `first` on their risks."""
    for start in range(first, graph.state[0]["nodes"], BATCH):
        count = min(BATCH, graph.state[0]["nodes"] - start)
        predict(model, graph.boards[start:], count, graph.risks[start:])


@kernel
def begin(model: Model, graph: Graph, starts: Array, layers: Array) -> None:
    """Empty the graph, and share a mass of 1 among some afterstates, each in its layer."""
    state = graph.state[0]
    state["nodes"], state["positions"], state["expanded"] = 1, 0, 0
    state["layer"], state["draws"], state["lost"] = 0, 0, 0
    for layer in range(len(graph.heads)):
        graph.heads[layer] = 0
    cells = ~grids.layout(graph.grid).walls
    for at, start in enumerate(starts):
        # With their largest tiles in the same corner, the lines from all the starts can meet.
        turned = grids.canonical(graph.grid, start ^ cells) ^ cells
        _add_mass(graph, layers[at], _node_of(graph, turned), 1 / len(starts))
    _value_nodes(model, graph, 1)


@helper
def _sure_mass(graph: Graph, layer: int, width: int) -> float:
    """Return the mass from which a board is sure to be drawn, such that about `width` are.

    A lighter board's odds go by its mass. It is 0 if the layer has no more boards than that.
    """
    sure = np.inf
    for _ in range(4):
        heavy, light, light_mass, node = 0, 0, 0.0, graph.heads[layer]
        while node:
            mass, node = graph.nodes[node]["mass"], graph.nodes[node]["next"]
            heavy, light = heavy + (mass >= sure), light + (mass < sure)
            light_mass += mass if mass < sure else 0
        if heavy + light <= width:
            return 0.0
        sure = light_mass / (width - heavy) if heavy < width else sure
    return sure


@helper
def _shuffled(graph: Graph, settings: Settings, board: Word) -> Word:
    """Return a board with one to eight random pairs of cells swapped."""
    for _ in range(1 + int64(stream.pick(_random(graph, settings), 8))):
        a = grids.place(graph.grid, stream.pick(_random(graph, settings), graph.grid.size))
        b = grids.place(graph.grid, stream.pick(_random(graph, settings), graph.grid.size))
        board = engine.swap(board, uint64(15) << min(a, b), max(a, b) - min(a, b))
    return board


@helper
def _expand(graph: Graph, node: int) -> None:
    state, board = graph.state[0], graph.boards[node]
    entry = graph.expanded[state["expanded"]]
    entry["node"], entry["first_position"] = node, state["positions"]
    entry["layer"], state["expanded"] = state["layer"], state["expanded"] + 1
    empty = grids.empty_mask(graph.grid, board)
    while empty:
        cell, empty = empty & ~(empty - uint64(1)), empty & empty - uint64(1)
        for is_four in range(2):
            position = board | cell << uint64(is_four)
            for move in range(4):
                reply = grids.move(graph.grid, position, move)
                node = _node_of(graph, reply) if reply != position else 0
                graph.replies[state["positions"], move] = node
            state["positions"] += 1


@helper
def _draw_and_expand(graph: Graph, settings: Settings, typical_risks: Array) -> None:
    """Expand about `width` of the layer's boards. Each takes on the mass of those passed over."""
    layer = graph.state[0]["layer"]
    bucket = (settings.first_sum + 2 * layer) // discounting.BUCKET
    sure, owed = _sure_mass(graph, layer, settings.width), _uniform(graph, settings)
    total = safer = 0.0
    node, room = int64(graph.heads[layer]), 2 * settings.width
    while node:
        mass, following = graph.nodes[node]["mass"], int64(graph.nodes[node]["next"])
        total, safer = total + mass, safer + mass * (graph.risks[node] < typical_risks[bucket])
        owed += mass / max(mass, sure)
        if owed >= 1 and room:
            owed, room = owed - 1, room - 1
            if settings.shuffle_odds and _uniform(graph, settings) < settings.shuffle_odds:
                node = _node_of(graph, _shuffled(graph, settings, graph.boards[node]))
            graph.nodes[node]["mass"] = max(mass, sure)
            _expand(graph, node)
        node = following
    if total:
        discounting.update_typical_risk(typical_risks, bucket, safer / total, settings.typical_rate)


@helper
def _positions_of(graph: Graph, number: int) -> tuple[int, int]:
    """Return where the positions of an expanded board start and end."""
    is_last = number + 1 == graph.state[0]["expanded"]
    end = graph.state[0]["positions"] if is_last else graph.expanded[number + 1]["first_position"]
    return int64(graph.expanded[number]["first_position"]), int64(end)


@helper
def _best_reply(graph: Graph, position: int) -> Word:
    best = graph.replies[position, 0]
    for move in range(1, 4):
        node = graph.replies[position, move]
        best = node if graph.risks[node] < graph.risks[best] else best
    return int64(best)


@helper
def _weight(graph: Graph, node: int, best: int) -> float:
    """Return a reply's share of the mass, where the best reply's is 1."""
    margin = _RIVALS_MARGIN * graph.risks[best] * (1 - graph.risks[best]) + 1e-12
    nearness: float = max(1 - (graph.risks[node] - graph.risks[best]) / margin, 0)
    return 1.0 if node == best else _RIVALS_SHARE * nearness * nearness


@helper
def _push_mass(graph: Graph, settings: Settings, number: int) -> None:
    """Pass an expanded board's mass on to its best replies, and a little to their rivals."""
    start, end = _positions_of(graph, number)
    cell_mass = graph.nodes[graph.expanded[number]["node"]]["mass"] * 2 / (end - start)
    for position in range(start, end):
        is_four, best = position & 1, _best_reply(graph, position)
        mass = cell_mass * (settings.big_spawn if is_four else 1 - settings.big_spawn)
        if not best:
            graph.state[0]["lost"] += mass
            continue
        total = 0.0
        for move in range(4):
            total += _weight(graph, graph.replies[position, move], best)
        for move in range(4):
            node = graph.replies[position, move]
            share = _weight(graph, node, best) * mass / total
            if share > 0:
                _add_mass(graph, graph.state[0]["layer"] + 1 + is_four, node, share)


@kernel
def go_forward(
    model: Model, graph: Graph, settings: Settings, typical_risks: Array, layers: int
) -> None:
    """Expand the next `layers` layers. There must be room for twice the width in each."""
    state = graph.state[0]
    for _ in range(min(layers, settings.layers - state["layer"])):
        first_node, first_expanded = state["nodes"], state["expanded"]
        _draw_and_expand(graph, settings, typical_risks)
        _value_nodes(model, graph, first_node)
        for number in range(first_expanded, state["expanded"]):
            _push_mass(graph, settings, number)
        state["layer"] += 1


@kernel
def go_backward(graph: Graph, settings: Settings, typical_risks: Array) -> None:
    """Replace the risk of each expanded board by its target."""
    for number in range(graph.state[0]["expanded"] - 1, -1, -1):
        entry, (start, end), total = graph.expanded[number], _positions_of(graph, number), 0.0
        typical = typical_risks[(settings.first_sum + 2 * entry["layer"]) // discounting.BUCKET]
        for position in range(start, end):
            best = _best_reply(graph, position)
            odds = settings.big_spawn if position & 1 else 1 - settings.big_spawn
            risk = discounting.discounted(graph.risks[best], typical, settings.discount)
            total += odds * (risk if best else 1)
        graph.risks[entry["node"]] = total * 2 / (end - start)


@kernel
def list_layer(graph: Graph, layer: int, nodes: Array) -> int:
    """Write a layer's nodes that have mass into `nodes`, and return how many there are."""
    count, node = 0, graph.heads[layer]
    while node:
        nodes[count], node, count = node, graph.nodes[node]["next"], count + 1
    return count
