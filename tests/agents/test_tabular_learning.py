"""What the tabular learners reach, beside exact answers, and what they refuse."""

import gymnasium as gym
import numpy as np
import pytest
from cases.tabular import LEARNERS, masked_robot

import rlsuite
from rlsuite import FiniteMDP, agents, evaluate
from rlsuite.agents import exploration

PREDICTORS = ["TD", "NStepTD", "MonteCarloPrediction"]
CONTROLLERS = [name for name in LEARNERS if name not in PREDICTORS]


def play(mdp, limit=200):
    return gym.make("rlsuite/FiniteMDP-v0", mdp=mdp, max_episode_steps=limit, strict=True)


def random_mdp(seed, scale=1.0, shift=0.0, terminal=None, states=25):
    """Three actions and a mask, like the contract tests' env, so that its compiled loops serve."""
    rng = np.random.default_rng(seed)
    P, legal = rng.dirichlet(np.full(states, 0.1), (3, states)), np.ones((states, 3), bool)
    P[P < 0.02] = 0
    legal[::3, 0] = False
    R = scale * (rng.random((states, 3)) + shift)
    return FiniteMDP.from_arrays(P / P.sum(2, keepdims=True), R, legal=legal, terminal=terminal)


def one_state(reward=1.0):
    return FiniteMDP.from_arrays(np.ones((3, 1, 1)), [[reward] * 3], legal=[[True, False, False]])


@pytest.mark.parametrize("name", CONTROLLERS)
@pytest.mark.parametrize(
    ("scale", "shift", "terminal"), [(1e-6, 5, None), (1e6, -3, None), (1, -0.5, [1])]
)
def test_defaults_come_near_the_plan_at_any_scale_and_sign(name, scale, shift, terminal):
    mdp = random_mdp(7, scale, shift, terminal)
    agent = getattr(agents, name)(env := play(mdp), seed=0)
    agent.learn(150_000 if hasattr(agent, "backups") else 1_000_000)  # Planning is slower.
    score = evaluate(agent, episodes=1)
    offered = mdp.legal | mdp.terminal[:, None]
    chance = evaluate(offered / offered.sum(axis=1, keepdims=True), env, episodes=1)
    assert agent.loop == "fused"
    assert score.planned - score.mean <= 0.05 * (score.planned - chance.mean)
    assert mdp.legal[~mdp.terminal, agent.policy[~mdp.terminal]].all()
    assert not getattr(agent, "visits", np.zeros(mdp.legal.shape))[~mdp.legal].any()


@pytest.mark.parametrize("name", LEARNERS)
def test_a_time_limit_is_not_termination(name):
    options = {"step_size": 0.1} if name == "MonteCarloPrediction" else {}
    agent = getattr(agents, name)(play(one_state(), 5), gamma=0.9, seed=0, **options)
    assert agent.learn(20_000).values[0] == pytest.approx(10, abs=0.02)


def test_monte_carlo_learns_where_no_episode_ends():
    agent = agents.MonteCarloPrediction(play(one_state(), -1), gamma=0.9).learn(140_000)
    assert agent.values[0] == pytest.approx(10, abs=0.01)


def named(layout):
    return gym.make("rlsuite/Grid-v0", layout=layout)


@pytest.mark.parametrize("name", ["QLearning", "DynaQ"])
@pytest.mark.parametrize(
    "layout", ["russell_norvig", "sutton_barto", "cliff", "windy", "dyna_maze", "four_rooms", None]
)
def test_defaults_come_within_one_percent_on_the_named_problems(name, layout):
    env = named(layout) if layout else gym.make("Taxi-v4")
    for seed in range(2):
        score = evaluate(getattr(agents, name)(env, seed=seed).learn(500_000), episodes=1)
        assert score.mean >= score.planned - 0.01 * abs(score.planned)


@pytest.mark.parametrize("layout", ["russell_norvig", "windy", "dyna_maze", "four_rooms"])
def test_sarsa_always_ends_its_episodes(layout):
    for seed in range(20):
        agent = agents.Sarsa(named(layout), seed=seed).learn(500_000)
        assert not evaluate(agent).truncated.any()


@pytest.mark.parametrize("name", ["QLearning", "Sarsa"])
def test_defaults_keep_looking_for_a_goal_that_is_hard_to_find(name):
    maze = gym.make("rlsuite/Grid-v0", layout="maze", size=21)
    for seed in range(20):
        agent = getattr(agents, name)(maze, seed=seed).learn(500_000)
        assert not evaluate(agent, episodes=1).truncated.any()


def test_sarsa_crosses_the_cliff():
    for seed in range(10):
        assert evaluate(agents.Sarsa(named("cliff"), seed=seed).learn(500_000)).mean >= -17


@pytest.mark.parametrize("name", ["DelayedQLearning", "RMax"])
def test_optimism_finds_a_reward_that_chance_would_not(name):
    def outcomes(state, action):  # A combination lock.
        if action == 2:
            return None
        if action != state % 2:
            return [(1, 0, 0.0)]
        return [(1, state + 1, float(state == 29), state == 29)]

    env = play(FiniteMDP.from_function(outcomes, start=0, actions=3))
    assert evaluate(getattr(agents, name)(env, m=1, seed=0).learn(50_000), episodes=1).mean == 1
    assert evaluate(agents.QLearning(env, seed=0).learn(50_000), episodes=1).mean == 0


def test_delayed_values_only_fall_and_by_at_least_the_margin():
    agent = agents.DelayedQLearning(play(random_mdp(0)), m=5, margin=0.05, gamma=0.9, seed=0)
    changes = np.diff([agent.learn(1).q.copy() for _ in range(3000)], axis=0)
    assert changes.any()
    assert (changes[changes != 0] <= -0.05).all()


@pytest.mark.parametrize(
    ("name", "options"),
    [("TD", {}), ("TD", {"lam": 0.9}), ("NStepTD", {}), ("MonteCarloPrediction", {})],
)
def test_prediction_nears_the_solution_of_the_bellman_equation(name, options):
    rng = np.random.default_rng(0)
    P, R = rng.dirichlet(np.ones(6), (3, 6)), rng.normal(size=(6, 3))
    legal = np.arange(18).reshape(6, 3) != 4
    policy = rng.dirichlet(np.ones(3), 6) * legal
    policy /= policy.sum(axis=1, keepdims=True)
    exact = np.linalg.solve(
        np.eye(6) - 0.8 * np.einsum("sa,ast->st", policy, P), (policy * R).sum(1)
    )
    env = play(FiniteMDP.from_arrays(P, R, legal=legal))
    agent = getattr(agents, name)(
        env, policy=policy, gamma=0.8, track_error=True, seed=0, **options
    )
    agent.learn(episodes=2000)
    np.testing.assert_allclose(agent.exact_values, exact)
    assert agent.errors[-1] == pytest.approx(agent.error)
    assert agent.error == pytest.approx(np.sqrt(np.mean((agent.values - exact) ** 2)))
    assert agent.error < 0.08 < agent.errors[0]
    assert len(agent.errors) == 2000


def test_a_policy_may_be_a_plan_an_array_or_a_function():
    env = named("cliff")
    plan = agents.solve(env, gamma=1)
    for policy in (plan, plan.policy.tolist(), np.eye(4)[plan.policy], plan.policy.__getitem__):
        agent = agents.TD(env, policy=policy, gamma=1)
        agent.values = agent.exact_values + 2
        assert agent.exact_values[env.reset()[0]] == pytest.approx(-13)
        agent.values[0] = 99  # The policy never goes there.
        assert agent.error == pytest.approx(2)


def test_blackjack_works_as_it_is():
    env = gym.make("Blackjack-v1", sab=True)
    agent = agents.MonteCarloControl(env, gamma=1, seed=0).learn(20_000)
    assert [agent.predict((total, 10, 0), deterministic=True)[0] for total in (11, 20)] == [1, 0]
    cautious = agents.MonteCarloPrediction(
        env, policy=lambda obs: int(obs[0] < 20), gamma=1, seed=0
    )
    values = cautious.learn(10_000).values
    assert values[cautious.state_index((21, 10, 0))] > 0.7
    assert values[cautious.state_index((16, 10, 0))] < -0.5
    with pytest.raises(ValueError, match="finite model"):
        _ = cautious.error


def test_each_multi_discrete_observation_has_its_own_row():
    env = gym.Wrapper(masked_robot())
    env.observation_space = gym.spaces.MultiDiscrete([2, 3, 4], start=[1, 0, -2])
    observations = np.array(list(np.ndindex(2, 3, 4))) + env.observation_space.start
    assert agents.QLearning(env).state_index(observations).tolist() == list(range(24))


def test_assigned_options_are_saved(tmp_path):
    agent = agents.Sarsa(masked_robot(), exploration=exploration.epsilon_greedy(0.5), seed=0)
    agent.learn(100).epsilon, agent.step_size, agent.gamma = 0.2, 0.3, 0.5
    agent.save(tmp_path / "agent.zip")
    loaded = rlsuite.load(tmp_path / "agent.zip", env=masked_robot())
    np.testing.assert_array_equal(loaded.learn(2000).q, agent.learn(2000).q)


@pytest.mark.parametrize(
    ("name", "field"),
    [
        ("Sarsa", "promised"),
        ("QLambda", "traces.pairs"),
        ("ActorCritic", "traces.used"),
        ("NStepSarsa", "window.span"),
        ("MonteCarloControl", "window.pairs"),
        ("DynaQ", "model.links"),
        ("DynaQPlus", "model.pairs"),
        ("PrioritizedSweeping", "model.arrivals"),
        ("PrioritizedSweeping", "queue.places"),
        ("RMax", "hopes_queue.heap"),
        ("TD", "logged"),
    ],
)
def test_indices_from_a_file_are_checked(name, field):
    agent = getattr(agents, name)(masked_robot())
    state = agent.get_state()
    state["memory"][field] = state["memory"][field] + 10**6
    with pytest.raises(ValueError, match="do not fit"):
        agent.set_state(state)


def test_divergence_is_reported():
    agent = agents.TD(play(random_mdp(0), -1), lam=1, gamma=1, step_size=1, seed=0)
    with pytest.raises(FloatingPointError, match="Lower step_size"):
        agent.learn(10**6)


@pytest.mark.parametrize(
    ("name", "env", "options", "message"),
    [
        ("QLearning", "CartPole-v1", {}, "countable observations"),
        ("TD", "Pendulum-v1", {}, "Discrete actions"),
        ("RMax", "Blackjack-v1", {}, "needs a bound"),
        ("DelayedQLearning", "Blackjack-v1", {"gamma": 1, "max_reward": 1}, "Give max_value"),
        ("Sarsa", "Blackjack-v1", {"exploration": "optimistic"}, "needs a bound"),
        ("Sarsa", "FrozenLake-v1", {"exploration": "sofmax"}, "Did you mean 'softmax'"),
        ("Sarsa", "FrozenLake-v1", {"exploration": "softmax"}, "needs a temperature"),
        (
            "Sarsa",
            "FrozenLake-v1",
            {"exploration": exploration.epsilon_greedy(1), "epsilon": 0},
            "twice",
        ),
        ("QLambda", "FrozenLake-v1", {"lam": 2}, "lam must be"),
        ("QLambda", "FrozenLake-v1", {"traces": "dutch"}, "accumulating, replacing"),
        ("NStepTD", "FrozenLake-v1", {"n": 0}, "n must be"),
        ("TD", "FrozenLake-v1", {"policy": [0, 1]}, "each of 16 states"),
        ("TD", "FrozenLake-v1", {"policy": [4] * 16}, "In state 0"),
        ("TD", "FrozenLake-v1", {"policy": np.ones((16, 4))}, "sum to 1"),
    ],
)
def test_bad_options_name_the_fix(name, env, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(agents, name)(gym.make(env), **options)


def test_default_exploration_finds_the_better_of_two_routes_among_pits():
    layout = (
        "S...P..PP ......... .P...P... ..P.P.... ..P...... ...P.P... ......... .P....P.. .......PG"
    )
    env = gym.make("rlsuite/Grid-v0", layout=layout.split(), slip=0.1)
    for seed in range(8):  # With random steps alone, half the seeds stay on a route 0.15 worse.
        score = rlsuite.evaluate(agents.QLearning(env, seed=seed).learn(1_000_000), episodes=1)
        assert score.mean > score.planned - 0.08
