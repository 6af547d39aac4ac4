"""The peers' side of each race. Each function runs in an environment that has its peer."""

import ctypes
import importlib.util
import random
import re
import subprocess
from pathlib import Path

import timing

BATCH = 4096


def _tdl(program, *arguments):
    """Moves a second over a whole run, by the program's own clock."""
    output = subprocess.run([program, *arguments, "-%", "none"], capture_output=True, text=True)
    laps = [(int(ms), float(ops)) for ms, ops in re.findall(r"(\d+)ms ([\d.]+)ops", output.stdout)]
    return sum(ms * ops for ms, ops in laps) / sum(ms for ms, _ in laps)


def tdl_playouts(program):
    return _tdl(program, "-n", "none", "-e", "1x300000", "mode=evaluate:random")


def tdl_training(program):
    return _tdl(program, "-n", "4x6patt", "-t", "20", "-a", "0.1")


def _nneonneo(path):
    library = ctypes.CDLL(path)
    library.init_tables()
    library.execute_move.argtypes = [ctypes.c_int, ctypes.c_uint64]
    library.execute_move.restype = ctypes.c_uint64
    library.find_best_move.argtypes = [ctypes.c_uint64]
    return library


def nneonneo_move(path, folder):
    move = _nneonneo(path).execute_move
    return timing.slide_rate(
        lambda boards, way: [move(way, bits) for bits in boards], timing.sample(folder)[0]
    )


def nneonneo_search(path):
    best_move = _nneonneo(path).find_best_move
    return timing.rate(lambda: len([best_move(bits) for bits in timing.POSITIONS]))


def macroxue(program, turn):
    """Its speed, by its own clock, and its mean score. It keeps its tables beside itself."""
    games = timing.STRONG_GAMES
    command = [program, "-d3", f"-i{games}", str(100 + games * int(turn))]
    output = subprocess.check_output(command, text=True, cwd=Path(program).parent)
    played = re.findall(r"moves (\d+) seconds \S+ moves/s ([\d.]+)", output)
    seconds = sum(int(moves) / float(rate) for moves, rate in played)
    mean = re.findall(r"game average (\d+)", output)[-1]
    return f"{sum(int(moves) for moves, _ in played) / seconds} {mean}"


def openspiel_steps():
    import pyspiel

    game = pyspiel.load_game("2048(max_tile=131072)")

    def work():
        state, moves = game.new_initial_state(), 0
        while not state.is_terminal():
            if state.is_chance_node():
                # Its actions pair a 2 and a 4 for each cell: far quicker than `chance_outcomes`.
                action = random.choice(state.legal_actions()) & ~1 | (random.random() < 0.1)
            else:
                action, moves = random.choice(state.legal_actions()), moves + 1
            state.apply_action(action)
        return moves

    return timing.rate(work)


def jumanji_move(folder):
    import jax
    import jax.numpy as jnp
    from jumanji.environments.logic.game_2048.utils import move

    boards, directions = timing.sample(folder)
    cells = jnp.array([[bits >> 4 * cell & 15 for cell in range(16)] for bits in boards])
    cells, actions = cells.reshape(-1, 4, 4), jnp.array([(3, 1, 0, 2)[way] for way in directions])
    slide = jax.jit(jax.vmap(lambda board, action: move(board, action)[0]))
    return timing.rate(lambda: len(slide(cells, actions).block_until_ready()))


def _jax_steps(reset, step, mask_of):
    """Steps a second of a batch that resets itself, choosing random legal actions.

    `reset` and `step` are for the whole batch.
    """
    import jax
    import jax.numpy as jnp

    @jax.jit
    def advance(key, state):
        key, choosing, stepping = jax.random.split(key, 3)
        actions = jax.random.categorical(choosing, jnp.where(mask_of(state), 0.0, -1e9))
        return key, step(state, actions, jax.random.split(stepping, BATCH))

    key = jax.random.PRNGKey(0)
    carried = [key, jax.jit(reset)(jax.random.split(key, BATCH))]

    def work():
        carried[:] = jax.block_until_ready(advance(*carried))
        return BATCH

    for _ in range(100):
        work()
    return timing.rate(work)


def pgx_env():
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make("2048")
    step = jax.vmap(auto_reset(env.step, env.init))
    return _jax_steps(jax.vmap(env.init), step, lambda state: state.legal_action_mask)


def jumanji_env():
    import jumanji
    from jumanji.wrappers import VmapAutoResetWrapper

    env = VmapAutoResetWrapper(jumanji.make("Game2048-v1"))
    return _jax_steps(
        env.reset,
        lambda pair, action, _: env.step(pair[0], action),
        lambda pair: pair[0].action_mask,
    )


def pufferlib_env(path):
    """Its extension module, stepped as its own class does, with uniformly random actions."""
    import numpy as np

    spec = importlib.util.spec_from_file_location("binding", path)
    binding = importlib.util.module_from_spec(spec)

    def start(count, size):
        """Return the games' handle, and their observations, actions, rewards and two flags."""
        others = (np.zeros(count, dtype) for dtype in (np.int32, np.float32, bool, bool))
        arrays = np.full((count, size), 255, np.uint8), *others
        games = binding.vec_init(*arrays, count, 0)
        binding.vec_reset(games, 0)
        return games, arrays

    if np.count_nonzero(start(1, 4096)[1][0] != 255) != 16:
        raise SystemExit("this version of g2048 does not have observations of 16 bytes")
    games, (_observations, actions, *_results) = start(BATCH, 16)
    drawn = np.random.default_rng(0).integers(0, 4, (256, BATCH), np.int32)

    def work():
        for row in drawn:
            actions[:] = row
            binding.vec_step(games)
        return drawn.size

    return timing.rate(work)


def gymnasium_steps(name):
    """Uniformly random actions through `gymnasium.make`, since the peer offers no mask."""
    import gymnasium

    env, actions = gymnasium.make(name), random.choices(range(4), k=2000)
    env.reset(seed=0)

    def work():
        for action in actions:
            if env.step(action)[2]:
                env.reset()
        return len(actions)

    return timing.rate(work)


if __name__ == "__main__":
    timing.main(globals())
