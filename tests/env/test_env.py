import copy
import pickle
import warnings

import numpy as np
import pytest

from bitboard2048 import Board, Game, Move, Rules, batch, game_seed
from tests.support import DEAD, python

gym = pytest.importorskip("gymnasium")
ID = "bitboard2048.env:Bitboard2048-v0"
NEARLY_65536 = "16384 16384 32768 - / - - - - / 2 - - - / - - - -"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"observation": "onehot", "render_mode": "rgb_array"},
        {"observation": "packed", "render_mode": "ansi"},
        {"rules": Rules(3, 5, 3), "action_order": "URDL"},
    ],
)
def test_check_env_passes_without_warnings(options):
    from gymnasium.utils.env_checker import check_env

    with warnings.catch_warnings(action="error"):
        check_env(gym.make(ID, **options).unwrapped)


def test_an_episode_is_the_game_of_its_seed():
    env, order = gym.make(ID, action_order="URDL"), [Move.UP, Move.RIGHT, Move.DOWN, Move.LEFT]
    observation, info = env.reset(seed=5)
    game, terminated = Game(Rules(start="random"), 5), False
    env.action_space.seed(0)
    while not terminated:
        assert observation.ravel().tolist() == list(game.board.exponents)
        legal = [move in game.board.legal_moves() for move in order]
        assert info["action_mask"].tolist() == env.unwrapped.action_masks().tolist() == legal
        action, score = env.action_space.sample(), game.score
        observation, reward, terminated, truncated, info = env.step(action)
        assert info["blocked"] == (not game.play(order[action]))
        row, col, value = (0, -1, 0) if info["blocked"] else game.turn(-1).spawn
        assert (info["spawn_cell"], info["spawn_value"]) == (4 * row + col, value)
        assert (reward, terminated, truncated) == (game.score - score, game.over, False)
        env = copy.deepcopy(env) if game.moves == 9 else env
        env = pickle.loads(pickle.dumps(env)) if game.moves == 15 else env
    assert info["action_mask"].dtype == np.int8 and info["score"] == game.score
    assert env.reset()[1]["seed"] == game_seed(5, 1)


def test_games_start_from_the_boards_and_tell_their_afterstates():
    starts = [Board.from_bits(bits) for bits in (0x110, 0x2200, 0x3030)]
    env, seen = gym.make(ID, observation="packed", afterstate=True, boards=starts), set()
    for seed in range(20):
        seen.add(board := Board.from_bits(env.reset(seed=seed)[0].item()))
        assert env.step(0)[4]["afterstate"] == board.slide(Move.LEFT)[0].bits
    assert seen == set(starts)


def test_a_blocked_move_can_cost_or_end():
    env = gym.make(ID, rules=Rules(2, 2), blocked_reward=-5, blocked_ends=True)
    env.reset(options={"board": [[2, 0], [4, 0]]})
    assert env.step(0)[1:3] == (-5, True)


@pytest.mark.parametrize("observation", ["exponents", "onehot", "packed"])
def test_65536_is_exact_or_truncates_with_the_reason(observation):
    env = gym.make(ID, observation=observation)
    env.reset(seed=1, options={"board": NEARLY_65536})
    *_, truncated, info = env.step(0)
    assert truncated == (observation == "packed") == ("65536" in info.get("truncation", ""))
    if not truncated:
        seen, reward, *_ = env.step(0)
        assert reward >= 65536 and env.observation_space.contains(seen)
        assert (seen[0, 0].argmax() if observation == "onehot" else seen[0, 0]) == 16


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert set(ours) == set(theirs)
        assert_same(tuple(ours[key] for key in theirs), tuple(theirs.values()))
    elif isinstance(theirs, tuple) or getattr(theirs, "dtype", None) == np.dtype(object):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        assert np.asarray(ours).dtype == np.asarray(theirs).dtype and np.array_equal(ours, theirs)


@pytest.mark.parametrize("mode", gym.vector.AutoresetMode)
@pytest.mark.parametrize(
    ("options", "board"),
    [
        ({"render_mode": "ansi"}, None),
        ({}, NEARLY_65536),
        ({}, DEAD),
        ({"afterstate": True, "boards": [NEARLY_65536, DEAD, Board.from_bits(0x21)]}, None),
        ({"afterstate": True, "observation": "packed"}, NEARLY_65536),
        ({"observation": "packed"}, NEARLY_65536),
        ({"observation": "packed", "max_episode_steps": 9}, Board.from_bits(0xFF)),
        ({"observation": "onehot", "rules": Rules(2, 3, 3), "action_order": "URDL"}, None),
        ({"rules": Rules(3, 1, big_spawn=0.5), "blocked_reward": -2.5}, None),
        ({"rules": Rules(target=32), "win_ends": True, "blocked_ends": True}, None),
        ({"rules": Rules(base=3)}, None),
        ({"rules": Rules(3, 6), "afterstate": True, "max_episode_steps": 150}, None),
    ],
)
def test_the_native_vector_env_equals_sync_vector_env(mode, options, board):
    ours = gym.make_vec(ID, 5, autoreset_mode=mode, **options)
    theirs = gym.make_vec(ID, 5, "sync", {"autoreset_mode": mode}, **options)
    assert type(ours).__name__ == "Bitboard2048VectorEnv" and ours.metadata == theirs.metadata
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )

    def reset(seed=None, **extra):
        assert_same(*(env.reset(seed=seed, options=dict(extra)) for env in (ours, theirs)))

    reset(7, board=board)
    chance, ends, kept = np.random.default_rng(0), 0, []
    for count in range(330):
        actions = chance.integers(0, 4, 5)
        result = ours.step(actions)
        assert_same(result, theirs.step(actions))
        kept.append((result, copy.deepcopy(result)))
        ended = result[2] | result[3]
        ends += ended.sum()
        if mode == gym.vector.AutoresetMode.DISABLED and ended.any():
            reset(reset_mask=ended)
        if count == 300:
            reset([1, None, 2**63, None, 1])
            ours = copy.deepcopy(ours)
    assert ends >= 5 and ours.np_random_seed == theirs.np_random_seed
    for result, snapshot in kept:  # no returned array was written to later
        assert_same(result, snapshot)
    if "render_mode" in options:
        assert ours.render() == theirs.render()


@pytest.mark.parametrize("size", [(4, 4), (2, 3), (15, 17), (16, 16)])
def test_each_of_many_games_tells_its_new_tile(size):
    count, rules = 300 if size[0] < 5 else 3, Rules(*size, base=3, big_spawn=0.5)
    envs, chance = gym.make_vec(ID, count, rules=rules, afterstate=True), np.random.default_rng(1)
    boards, info = envs.reset(seed=0)
    assert (info["spawn_cell"] == -1).all() and not info["spawn_value"].any()
    draws, ended = np.full(count, 2), np.zeros(count, bool)
    for _ in range(12):
        actions = chance.integers(0, 4, count)
        after, gains = batch.move(boards, actions), batch.gain(boards, actions, base=3)
        boards, rewards, terminated, _, info = envs.step(actions)
        expected = batch.spawn(after, np.arange(count), draws, 0.5)
        expected[info["blocked"]] = after[info["blocked"]]
        added = batch.unpack(expected - after, base=3).reshape(count, -1)
        for ours, theirs in [
            (boards, expected),
            (rewards, gains),
            (info["afterstate"], after),
            (info["spawn_value"], added.max(axis=1)),
            (info["spawn_cell"], np.where(info["blocked"], -1, added.argmax(axis=1))),
        ]:
            assert np.array_equal(ours[~ended], theirs[~ended])
        draws, ended = draws + ~info["blocked"], ended | terminated


@pytest.mark.parametrize("observation", ["exponents", "onehot", "packed"])
def test_a_running_environment_takes_new_starts_in_any_form(observation):
    bits = np.array([[0x110, 0x2200, 0x3030], [0x4004, 0x5500, 0xEEFF]], np.uint64)
    cells, starts = batch.unpack(bits, exponents=True), set(map(Board.from_bits, bits.flat))
    ours, theirs = (
        gym.make_vec(ID, 3, mode, observation=observation, max_episode_steps=2)
        for mode in ("vector_entry_point", "sync")
    )
    assert_same(ours.reset(seed=1), theirs.reset(seed=1))
    for given in (bits, cells, batch.one_hot(bits, 18), list(starts), None):
        before, seen = ours.get_attr("board"), set()
        assert ours.call("set_boards", given) == theirs.call("set_boards", given)
        assert ours.get_attr("board") == before
        if given is cells:
            cells[:] = 0  # the environments have their own copies
        for _ in range(45):
            result = ours.step(np.zeros(3, int))
            assert_same(result, theirs.step(np.zeros(3, int)))
            seen |= {ours.get_attr("board")[i] for i in np.flatnonzero(result[4].get("_seed", []))}
        assert seen == starts if given is not None else not seen & starts
    for given in (bits[0], batch.unpack(bits[0], exponents=True), batch.one_hot(bits[0], 18)):
        ours.reset(options={"board": given})
        assert [board.bits for board in ours.get_attr("board")] == bits[0].tolist()


def test_starts_that_are_refused_leave_the_old_ones():
    envs = gym.make_vec(ID, 2, observation="packed", boards=np.array([0x11], np.uint64))
    cells = np.zeros((3, 4, 4), np.uint8)
    for given, words in [
        (cells[:0], "number of boards"),
        (cells[:, :3], "3x4, but the rules say 4x4"),
        (cells + np.uint8([0, 14, 0])[:, None, None], "board 1 of boards: no game reaches"),
        (np.pad(np.uint8([[[16]]]), [(2, 0), (0, 3), (0, 3)]), "board 2 .* over 32768"),
        (Board.from_bits(1), "a list or an array"),
    ]:
        with pytest.raises((ValueError, TypeError), match=words):
            envs.set_boards(given)
    assert envs.reset()[0].tolist() == [0x11] * 2
    with pytest.raises(ValueError, match=r"array of 2 .* set_boards"):
        envs.reset(options={"board": cells})
    with pytest.raises(AttributeError, match="call set_boards"):
        envs.set_attr("boards", cells)


def test_a_moves_name_is_that_move_in_any_action_order():
    ours, theirs = (gym.make_vec(ID, 3, mode, action_order="URDL") for mode in (None, "sync"))
    for actions in (["left", " Up", "down"], np.array(["left", "up", "down"]), ["left", 0, 2]):
        results = []
        for envs, given in ((ours, actions), (theirs, actions), (ours, [3, 0, 2])):
            envs.reset(seed=1)
            results.append(envs.step(given))
        assert_same(results[0], results[1])
        assert_same(results[0], results[2])
    assert batch.move([0x10, 0x10], ["left", Move.RIGHT]).tolist() == [0x1, 0x1000]


def test_vector_wrappers_work_and_random_actions_are_legal():
    wrappers, base = gym.wrappers.vector, gym.make_vec(ID, 64, action_order="URDL")
    env = wrappers.RecordEpisodeStatistics(wrappers.FlattenObservation(base))
    env = wrappers.DictInfoToList(wrappers.NormalizeReward(env))
    env.reset(seed=1)
    base.action_space.seed(1)
    finished, counts = [], np.zeros(4)
    for _ in range(300):
        actions = base.random_actions()
        counts += np.bincount(actions[base.action_masks().all(axis=1)], minlength=4)
        observations, *_, infos = env.step(actions)
        assert observations.shape == (64, 16) and not any(info["blocked"] for info in infos)
        finished += [info for info in infos if "episode" in info]
    assert len(finished) > 64 and all(info["episode"]["r"] == info["score"] for info in finished)
    assert counts / counts.sum() == pytest.approx([0.25] * 4, abs=0.02)


# Its exponents would all pass for face values.
TWO_WAYS = Board.parse("4 16 - - / - 256 - - / - - 4 - / - - - -")


@pytest.mark.parametrize("observation", ["exponents", "onehot", "packed"])
@pytest.mark.parametrize("board", [TWO_WAYS, Board.parse(NEARLY_65536), Board.from_bits(0x21)])
def test_an_observation_given_back_is_the_same_position(observation, board):
    seen, _ = gym.make(ID, observation=observation).reset(options={"board": board})
    for form in ("exponents", "onehot", "packed"):
        env = gym.make(ID, observation=form)
        env.reset(options={"board": seen})
        envs = gym.make_vec(ID, 2, observation=form, boards=[seen])
        envs.reset()
        assert (env.unwrapped.board, *envs.get_attr("board")) == (board,) * 3


@pytest.mark.parametrize(
    "options", [{}, {"observation": "onehot"}, {"observation": "packed"}, {"rules": Rules(2, 3, 3)}]
)
def test_a_batch_of_observations_gives_each_game_its_own(options):
    envs = gym.make_vec(ID, 4, **options)
    observations, _ = envs.reset(seed=1)
    boards, mask = envs.get_attr("board"), np.array([False, True, True, False])
    envs.reset(seed=50)
    others = envs.get_attr("board")
    envs.reset(options={"board": observations, "reset_mask": mask})
    assert envs.get_attr("board") == (others[0], *boards[1:3], others[3]) != others
    assert np.array_equal(envs.reset(options={"board": observations})[0], observations)
    env = gym.make(ID, boards=observations, **options).unwrapped
    assert {env.reset(seed=seed) and env.board for seed in range(30)} == set(boards)


def test_other_arrays_are_read_in_the_one_way_that_fits():
    env, big = gym.make(ID).unwrapped, Board.parse(NEARLY_65536)
    exponents = env.reset(options={"board": TWO_WAYS})[0]
    for position, board in [
        (TWO_WAYS.to_rows(), TWO_WAYS),
        (list(exponents), TWO_WAYS),
        (np.array(big), big),
        (np.reshape(big.exponents, (4, 4)), big),
        (np.reshape(big.exponents, (4, 4)).astype(np.float32), big),
    ]:
        env.reset(options={"board": position})
        assert env.board == board
    for position, words in [
        (exponents.astype(np.int64), "could hold face values or exponents"),
        (exponents.astype(np.float32), "could hold face values or exponents"),
        (np.full((4, 4), 64, np.uint8), "uint8 array holds exponents"),
        (np.zeros((4, 4, 18), np.uint8), "single 1"),
        (exponents[:3], "3x4"),
    ]:
        with pytest.raises(ValueError, match=words):
            env.reset(options={"board": position})


def test_an_image_shows_each_tile_apart():
    env = gym.make(ID, rules=Rules(1, 4), render_mode="rgb_array")
    env.reset(options={"board": "2 - 2 16"})
    first, empty, second, last = (tile.tobytes() for tile in np.hsplit(env.render()[:, 8:], 4))
    assert first == second and len({first, empty, last}) == 3


@pytest.mark.parametrize(
    ("use", "words"),
    [
        (lambda env: gym.make(ID, action_order="UURD"), "each of L, R, U and D"),
        (lambda env: gym.make(ID, rules=Rules(5, 5), observation="packed"), "4x4"),
        (lambda env: env.reset(options={"board": [[2, 2]]}), "1x2"),
        (lambda env: env.reset(options={"bord": DEAD}), "option of reset"),
        (lambda env: env.reset(options={"board": "262144" + " -" * 15}), "bound"),
        (lambda env: env.reset(seed=[1, 2, 3]), "seeds must have 2"),
        (lambda env: env.step([0, 4]), r"actions\[1\]"),
        (lambda env: env.set_boards(np.array([17, 33])), "dtype uint64"),
        (lambda env: env.step(0), "shape"),
        (lambda env: env.step([0]), "shape"),
    ],
)
def test_mistakes_name_the_cause(use, words):
    env = gym.make_vec(ID, 2)
    env.reset()
    with pytest.raises((ValueError, TypeError), match=words):
        use(env)


def test_without_gymnasium_the_error_says_how_to_install_it():
    code = "import sys\nsys.modules['gymnasium'] = None\ntry:\n import bitboard2048.env\n"
    assert "pip install gymnasium" in python(code + "except ImportError as error:\n print(error)")
