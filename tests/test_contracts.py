"""What every registered env and agent must do."""

import copy
import pickle
import random

import gymnasium as gym
import numpy as np
import pytest
from cases import Case, collect
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

import rlsuite
from rlsuite.families import AGENTS, FAMILIES

every_env = pytest.mark.parametrize(
    ("env_id", "options"),
    [
        pytest.param(entry.id, options, id=f"{entry.id}-{number}")
        for family in FAMILIES
        for entry in family.envs
        for number, options in enumerate(collect("ENVS").get(entry.id, [{}]))
    ],
)
every_agent = pytest.mark.parametrize(
    ("name", "case"),
    [
        pytest.param(name, case, id=f"{name}-{number}")
        for name in AGENTS
        for number, case in enumerate(collect("AGENTS").get(name, [Case()]))
    ],
)


def build(name, case, env=None, seed=3):
    env = env or case.env()
    options = case.options(env) if callable(case.options) else case.options
    return getattr(rlsuite.agents, name)(env, seed=seed, **options)


def behaviour(agent, case):
    """Return the observations and greedy actions of a few seeded steps."""
    env, seen = case.env(), []
    obs, info = env.reset(seed=5)
    agent.seed_predictions(0)
    state, start = None, True
    for _ in range(25):
        mask = info.get("action_mask")
        action, state = agent.predict(obs, state, np.array([start]), True, action_masks=mask)
        assert env.action_space.contains(action)
        assert mask is None or mask[action]
        obs, _, terminated, truncated, info = env.step(action)
        seen.append((np.ravel(obs).tolist(), np.ravel(action).tolist()))
        if start := terminated or truncated:
            obs, info = env.reset()
    return seen, agent.history.returns.tolist()


@every_env
def test_env_passes_both_checkers(env_id, options):
    from stable_baselines3.common.env_checker import check_env as sb3_check_env

    check_env(gym.make(env_id, **options).unwrapped)
    sb3_check_env(gym.make(env_id, **options))


@every_env
@pytest.mark.parametrize("mode", AutoresetMode)
def test_vector_env_equals_gymnasiums_own(env_id, options, mode):
    options = options | {"max_episode_steps": 7}
    native = gym.make_vec(env_id, 3, autoreset_mode=mode, **options)
    plain = gym.make_vec(env_id, 3, "sync", {"autoreset_mode": mode}, **options)
    assert isinstance(native, rlsuite.core.vector.CompiledVectorEnv)
    native.action_space.seed(0)
    assert data_equivalence(native.reset(seed=4), plain.reset(seed=4), exact=True)
    for _ in range(30):
        actions = native.action_space.sample()
        ours, theirs = native.step(actions), plain.step(actions)
        for info in ours[4], theirs[4]:
            if "final_obs" in info:
                info["final_obs"] = [np.ravel(obs).tolist() for obs in info["final_obs"]]
        np.testing.assert_equal(ours, theirs)
        np.testing.assert_equal(native.call("action_masks"), plain.call("action_masks"))
        if mode is AutoresetMode.DISABLED and (ended := ours[2] | ours[3]).any():
            resets = [env.reset(options={"reset_mask": ended.copy()}) for env in (native, plain)]
            np.testing.assert_equal(*resets)


@every_env
def test_env_copies_play_on_alike_even_after_rendering(env_id, options):
    env = gym.make(env_id, render_mode="rgb_array", **options)
    env.reset(seed=1)
    picture = env.render()
    assert picture.dtype == np.uint8
    assert picture.std() > 0
    action = env.action_space.sample()
    copies = pickle.loads(pickle.dumps(env)), copy.deepcopy(env)
    expected = env.step(action)
    for other in copies:
        np.testing.assert_equal(other.step(action), expected)


@every_env
def test_env_refuses_bad_input(env_id, options):
    with pytest.raises(TypeError, match="Did you mean 'render_mode'"):
        gym.make(env_id, render_mod="ansi", **options)
    env = gym.make(env_id, **options)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(env.action_space.sample())
    env.reset(seed=0)
    for action in (10**6, -(10**6), np.nan, "up", None, np.full(env.action_space.shape, np.nan)):
        with pytest.raises(ValueError, match="is not in"):
            env.step(action)


@every_env
def test_env_is_the_same_fused_and_plain_and_keeps_its_state_in_range(env_id, options):
    env = gym.make(env_id, **options | {"max_episode_steps": 40})
    fused = rlsuite.agents.RandomAgent(env, seed=0).learn(200)
    plain = rlsuite.agents.RandomAgent(gym.Wrapper(env), seed=0)
    core, allowed = env.unwrapped, []
    plain.learn(200, callback=lambda _: allowed.append(core.dynamics.allows(core.state)), every=1)
    assert (fused.loop, plain.loop) == ("fused", "plain")
    assert all(allowed)
    np.testing.assert_array_equal(fused.history.returns, plain.history.returns)
    np.testing.assert_equal(fused.history.info, plain.history.info)


@every_agent
def test_agent_repeats_from_a_seed_and_leaves_global_generators_alone(name, case):
    build(name, case)  # Importing scikit-learn draws from `random`.
    before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    first, second = (build(name, case).learn(case.steps) for _ in range(2))
    assert behaviour(first, case) == behaviour(second, case)
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before  # noqa: NPY002


@every_agent
def test_agent_is_the_same_fused_plain_and_in_pieces(name, case):
    whole = build(name, case).learn(case.steps)
    others = (
        [build(name, case, gym.Wrapper(case.env())).learn(case.steps)]
        if whole.loop == "fused"
        else []
    )
    pieces = build(name, case)
    if case.online and pieces.owns_run:
        pieces.learn(case.steps // 3)
        rlsuite.evaluate(pieces, episodes=1)
        others.append(pieces.learn(case.steps - case.steps // 3))
    if not others:
        pytest.skip("It has one loop, and learns in batches")
    expected = behaviour(whole, case)
    assert all(behaviour(other, case) == expected for other in others)


@every_agent
def test_agent_survives_saving_and_trains_on_as_if_unbroken(name, case, tmp_path):
    agent = build(name, case).learn(case.steps)
    agent.save(tmp_path / "agent.zip")
    assert behaviour(rlsuite.load(tmp_path / "agent.zip"), case) == behaviour(agent, case)
    loaded = rlsuite.load(tmp_path / "agent.zip", env=case.env()).learn(case.steps)
    assert type(loaded) is type(agent)
    if case.online:
        assert behaviour(loaded, case) == behaviour(agent.learn(case.steps), case)


@every_agent
def test_agent_names_a_misspelt_option(name, case):
    with pytest.raises(TypeError, match="Did you mean 'seed'"):
        getattr(rlsuite.agents, name)(case.env(), sead=1)
