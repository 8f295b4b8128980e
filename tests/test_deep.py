import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3
import torch
from cases.search import OFF_POLICY, ON_POLICY, masked_robot, pendulum
from gymnasium import spaces
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

import rlsuite
from rlsuite.agents import sb3
from rlsuite.core.archive import read_archive, write_archive

SMALL = {sb3.PPO: ON_POLICY, sb3.MaskablePPO: ON_POLICY, sb3.A2C: {}}
SMALL |= {sb3.DQN: OFF_POLICY, sb3.SAC: OFF_POLICY}


def grid():
    return gym.make("rlsuite/Grid-v0", layout="russell_norvig", max_episode_steps=7)


def weights(model):
    return torch.cat([each.detach().ravel() for each in model.policy.parameters()]).numpy()


class OneRoom(gym.Env):
    """It pays 1 a step for ever, and only the second of its actions is legal."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        return 0, {"action_mask": np.int8([0, 1, 0])}

    def step(self, action):
        assert action == 1
        return 0, 1.0, False, False, self.reset()[1]


@pytest.mark.parametrize("make", [grid, masked_robot])
def test_the_native_vec_env_equals_the_dummy(make):
    native, dummy = rlsuite.make_vec_env(make(), 3), DummyVecEnv([make] * 3)
    for envs in native, dummy:
        envs.seed(4)
    np.testing.assert_equal(native.reset(), dummy.reset())
    native.action_space.seed(0)
    endings = set()
    for _ in range(60):
        actions = np.array([native.action_space.sample() for _ in range(3)])
        outcome = native.step(actions)
        np.testing.assert_equal(outcome, dummy.step(actions))
        np.testing.assert_equal(native.reset_infos, dummy.reset_infos)
        np.testing.assert_equal(*(envs.env_method("action_masks") for envs in (native, dummy)))
        endings |= {i["TimeLimit.truncated"] for i in outcome[3] if "terminal_observation" in i}
    assert endings == ({True, False} if make is grid else {True})


def test_the_native_vec_env_bypasses_no_wrapper_and_hides_no_change():
    with pytest.raises(ValueError, match="bypass"):
        rlsuite.make_vec_env(gym.wrappers.TransformReward(grid(), abs), 2)
    envs = rlsuite.make_vec_env("rlsuite/Grid-v0", 2, layout="cliff")
    assert not envs.has_attr("colour")
    with pytest.raises(AttributeError, match="colour"):
        envs.get_attr("colour")
    with pytest.raises(AttributeError, match="as an option"):
        envs.set_attr("slip", 0.5)


@pytest.mark.parametrize("bad", [-1, 4, 10**12])
def test_a_batch_with_a_bad_action_is_refused_whole(bad):
    envs = rlsuite.make_vec_env(grid(), 2)
    envs.reset()
    with pytest.raises(ValueError, match="is not in"):
        envs.step(np.array([0, bad]))
    assert not envs.envs.batch.elapsed.any()


def test_maskable_ppo_runs_on_our_envs_in_subprocesses():
    from sb3_contrib import MaskablePPO

    env = masked_robot()
    env.unwrapped.strict = True
    envs = SubprocVecEnv([lambda: env])
    try:
        model = MaskablePPO("MlpPolicy", envs, **ON_POLICY)
        model.set_logger(Logger(None, []))
        assert model.learn(32).num_timesteps == 32
    finally:
        envs.close()


@pytest.mark.parametrize("kind", [sb3.PPO, sb3.A2C, sb3.DQN, sb3.SAC])
def test_learning_in_pieces_gives_the_weights_of_the_librarys_own_learn(kind):
    make = pendulum if kind is sb3.SAC else grid
    ours, theirs = (kind(make(), seed=0, planned_steps=80, **SMALL[kind]) for _ in range(2))
    ours.learn(80, callback=lambda agent: rlsuite.evaluate(agent, episodes=1) and None, every=27)
    theirs.stepper()
    assert type(theirs.model) is getattr(stable_baselines3, kind.__qualname__)
    if kind in (sb3.PPO, sb3.A2C):
        del theirs.model.rollout_buffer.reset
    with theirs._streams.in_use():
        theirs.model.learn(80)
    np.testing.assert_array_equal(weights(ours.model), weights(theirs.model))
    assert not np.array_equal(
        weights(ours.model), weights(kind(make(), seed=0, **SMALL[kind]).model)
    )


def test_budgets_history_and_callbacks_are_as_for_any_agent():
    called = []
    agent = sb3.PPO(grid(), seed=0, **ON_POLICY)
    agent.learn(53, callback=lambda a: called.append(a.num_timesteps), every=10)
    assert (agent.num_timesteps, called) == (53, [10, 20, 30, 40, 50])
    episodes = len(agent.history)
    assert len(agent.learn(episodes=4).history) == episodes + 4
    np.testing.assert_array_equal(agent.history.lengths.cumsum(), agent.history.steps)
    assert agent.history.steps[-1] == agent.num_timesteps
    assert rlsuite.evaluate(agent, episodes=1).exact


def test_agents_on_threads_repeat_and_leave_torchs_generator_alone():
    def train(_):
        return weights(sb3.PPO(grid(), seed=0, **ON_POLICY).learn(48).model).tolist()

    before = torch.get_rng_state()
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(train, range(2))
    assert first == second == train(0)
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("kind", [sb3.PPO, sb3.A2C, sb3.DQN, sb3.MaskablePPO])
def test_no_illegal_move_in_training_evaluation_or_after_loading(kind, tmp_path):
    native = masked_robot()
    native.unwrapped.strict = True
    for env in native, gym.wrappers.TimeLimit(OneRoom(), 5):
        kind(env, seed=0, n_envs=2, **SMALL[kind]).learn(64).save(tmp_path / "a.zip")
        loaded = rlsuite.load(tmp_path / "a.zip")
        for deterministic in True, False:
            score = rlsuite.evaluate(loaded, env, episodes=3, deterministic=deterministic)
            assert score.lengths.min() >= 5
    assert score.mean == 5


def test_dqn_bootstraps_through_time_limits_from_legal_actions_only():
    options = {"gamma": 0.5, "learning_rate": 0.02, "target_update_interval": 10, "train_freq": 1}
    agent = sb3.DQN(gym.wrappers.TimeLimit(OneRoom(), 2), seed=0, **OFF_POLICY, **options)
    with torch.no_grad():
        agent.model.q_net.q_net[-1].bias[0] = 100
    agent.learn(300)
    seen = {"observation": torch.tensor([0]), "mask": torch.ones(1, 3)}
    assert agent.model.q_net(seen)[0, 1].item() == pytest.approx(1 / (1 - 0.5), abs=0.05)


def test_sampled_actions_follow_the_policy_over_the_legal_ones():
    agent = sb3.PPO(grid(), seed=0, **ON_POLICY)
    with torch.no_grad():
        agent.model.policy.action_net.weight[:] = 0
        agent.model.policy.action_net.bias[:] = torch.tensor([1.0, 9.0, 3.0, 0.0001]).log()
    actions = agent.predict(np.zeros(4000, int), action_masks=[1, 0, 1, 1])[0]
    np.testing.assert_allclose(
        np.bincount(actions, minlength=4) / 4000, [0.25, 0, 0.75, 0], atol=0.03
    )


def test_spaces_that_the_library_refuses_are_translated():
    class Odd(gym.Env):
        observation_space = spaces.Dict(a=spaces.Box(0, 1, (2,)), b=spaces.Discrete(2, start=5))
        action_space = spaces.Discrete(2, start=7)

        def reset(self, *, seed=None, options=None):
            return self.observation_space.sample(), {}

        def step(self, action):
            assert action in (7, 8)
            return self.observation_space.sample(), 1.0, True, False, {}

    for env in Odd(), gym.make("Blackjack-v1"):
        agent = sb3.A2C(env, seed=0).learn(20)
        assert len(rlsuite.evaluate(agent, episodes=3).returns) == 3


def test_a_reloaded_agent_acts_identically_on_raw_observations_in_a_new_process(tmp_path):
    policy = {"policy_kwargs": {"activation_fn": torch.nn.ReLU}}
    agent = sb3.PPO(pendulum(), normalize=True, seed=0, **ON_POLICY | policy).learn(48)
    statistics = pickle.dumps(agent.get_state()["statistics"])
    rlsuite.evaluate(agent, episodes=1)
    assert pickle.dumps(agent.get_state()["statistics"]) == statistics
    agent.save(tmp_path / "a.zip")
    seen = [[1.0, 0.0, 0.5], [0.0, -1.0, -3.0]]
    code = (
        "import rlsuite, cloudpickle, pickle, torch; agent = rlsuite.agents.sb3.PPO;"
        "cloudpickle.loads = pickle.loads = pickle.load = torch.load = None;"
        f"print(rlsuite.load('a.zip').predict({seen}, deterministic=True)[0].tolist())"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    expected = agent.predict(seen, deterministic=True)[0].tolist()
    assert done.stdout.decode().strip() == str(expected), done.stderr
    normalised = agent.model.env.normalize_obs(np.float32(seen))
    assert agent.model.predict(normalised, deterministic=True)[0].tolist() == expected


@pytest.mark.parametrize("kind", [sb3.A2C, sb3.DQN, sb3.SAC])
def test_saving_and_pickling_keep_the_optimiser_and_the_replay_buffer(kind, tmp_path):
    make = pendulum if kind is sb3.SAC else masked_robot
    agent = kind(make(), seed=0, **SMALL[kind]).learn(40)
    agent.save(tmp_path / "a.zip")
    state = agent.get_state()
    assert all(all(averages) for averages in state["averages"].values())
    for other in rlsuite.load(tmp_path / "a.zip", env=make()), pickle.loads(pickle.dumps(agent)):
        np.testing.assert_equal(other.get_state(), state)
        assert other.learn(10).num_timesteps == 50


@pytest.mark.parametrize(
    "doctor",
    [
        lambda saved: saved["settings"].update(tensorboard_log="folder"),
        lambda saved: saved["settings"].update(policy_kwargs={"activation_fn": "Module"}),
        lambda saved: saved["settings"].update(policy_kwargs={"net_arch": [16000] * 50}),
        lambda saved: saved["settings"].update(buffer_size=10**15),
        lambda saved: saved["state"]["weights"]["q_net.q_net.0.bias"].fill(np.inf),
        lambda saved: saved["state"]["weights"].update({"q_net.q_net.0.bias": np.ones(1)}),
        lambda saved: saved["state"]["replay"].update(next=99),
        lambda saved: saved["state"]["replay"]["rows"]["actions"].fill(99),
        lambda saved: saved["state"]["replay"]["rows"]["next_observations"].fill(-1),
        lambda saved: saved["state"]["averages"]["policy.optimizer"][0]["step"].fill(-1),
    ],
)
def test_a_doctored_file_is_refused(doctor, tmp_path):
    sb3.DQN(grid(), seed=0, **OFF_POLICY).learn(40).save(tmp_path / "a.zip")
    saved = read_archive(tmp_path / "a.zip")
    doctor(saved)
    write_archive(tmp_path / "a.zip", saved)
    with pytest.raises(ValueError, match="damaged"):
        rlsuite.load(tmp_path / "a.zip")


@pytest.mark.parametrize("kind", [sb3.PPO, sb3.DQN])
def test_divergence_stops_training_and_keeps_finite_weights(kind):
    agent = kind(grid(), seed=0, learning_rate=1e30, **SMALL[kind])
    with pytest.raises(FloatingPointError, match="Lower learning_rate"):
        agent.learn(200)
    assert np.isfinite(weights(agent.model)).all()


@pytest.mark.parametrize(
    ("kind", "make", "advice"),
    [(sb3.SAC, grid, "sb3.PPO"), (sb3.DQN, pendulum, "discrete_actions")],
)
def test_an_algorithm_that_cannot_act_names_one_that_can(kind, make, advice):
    with pytest.raises(ValueError, match=advice):
        kind(make())


def test_without_the_extra_the_agents_list_and_say_how_to_install_it():
    code = (
        "import sys; sys.modules['torch'] = sys.modules['stable_baselines3'] = None;"
        "import gymnasium as gym; from rlsuite.lab.loading import agent_class;"
        "kind = agent_class('sb3.PPO'); print(kind.__doc__); kind(gym.make('CartPole-v1'))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "Proximal" in done.stdout
    assert done.stderr.strip().endswith('pip install ".[deep]"')
