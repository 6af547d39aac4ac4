"""2048 for Gymnasium. Importing this module registers `Bitboard2048-v0`.

>>> import gymnasium
>>> env = gymnasium.make("bitboard2048.env:Bitboard2048-v0")
>>> observation, info = env.reset(seed=1)
>>> observation.shape, info["action_mask"].dtype.name
((4, 4), 'int8')

`gymnasium.make_vec` takes `wrappers` only with `vectorization_mode="sync"` or `"async"`. The far
faster default has no single environments to wrap: use `gymnasium.wrappers.vector` around it.
"""

from bitboard2048._util.checks import require_extra

_gymnasium = require_extra("gymnasium", "bitboard2048.env")

from bitboard2048.env.single import Bitboard2048Env  # noqa: E402
from bitboard2048.env.vector import Bitboard2048VectorEnv  # noqa: E402

__all__ = ["Bitboard2048Env", "Bitboard2048VectorEnv"]

_gymnasium.register(
    "Bitboard2048-v0",
    entry_point="bitboard2048.env:Bitboard2048Env",
    vector_entry_point="bitboard2048.env:Bitboard2048VectorEnv",
    order_enforce=False,  # the environment does that itself, and a wrapper slows a step by 5%
    disable_env_checker=True,
)
