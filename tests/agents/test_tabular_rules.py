"""Each update rule, fed by hand, against its formula written out with dense arrays."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from rlsuite import agents, schedules
from rlsuite.agents import exploration

GAMMA, ALPHA = 0.9, 0.5
TEXTBOOK = {"gamma": GAMMA, "step_size": ALPHA, "seed": 0}


class Spaces(gym.Env):
    def __init__(self, states=4, actions=3):
        self.observation_space, self.action_space = (
            spaces.Discrete(states),
            spaces.Discrete(actions),
        )


def random_play(agent, steps=300, ending=0.1):
    """Feed the agent random masked steps. Return them, each with the next action if it has one."""
    rng, played = np.random.default_rng(1), []

    def somewhere():
        mask = rng.random(3) < 0.7
        mask[rng.integers(3)] = True
        return int(rng.integers(4)), mask

    state, mask = somewhere()
    action = agent.act(state, mask)
    for _ in range(steps):
        assert mask[action]
        (after, next_mask), reward = somewhere(), rng.normal()
        terminated, truncated = rng.random(2) < (ending, ending / 2)
        # What an on-policy learner would do after a time limit is unseen, so leave it no choice.
        next_mask = np.arange(3) == next_mask.argmax() if truncated else next_mask
        agent.update(state, action, reward, after, terminated, truncated, mask, next_mask)
        step = state, action, reward, after, mask, next_mask, terminated, terminated or truncated
        state, mask = somewhere() if step[-1] else (after, next_mask)
        action = agent.act(state, mask)
        played.append((*step, next_mask.argmax() if step[-1] else action))
    return played


def one_step(played, next_value):
    q = np.zeros((4, 3))
    for state, action, reward, after, _, legal, terminated, _, then in played:
        target = reward + (not terminated) * GAMMA * next_value(q[after], legal, then)
        q[state, action] += ALPHA * (target - q[state, action])
    return q


def highest(row, legal, then):
    return row[legal].max()


def next_played(row, legal, then):
    return row[then]


def with_traces(played, next_value, lam, kind, *, watkins=False):
    q, trace = np.zeros((4, 3)), np.zeros((4, 3))
    for state, action, reward, after, mask, legal, terminated, ended, then in played:
        if watkins and q[state, action] < q[state, mask].max():
            trace[:] = 0
        target = reward + (not terminated) * GAMMA * next_value(q[after], legal, then)
        trace[state, action] = 1 + (kind == "accumulating") * trace[state, action]
        q += ALPHA * (target - q[state, action]) * trace
        trace *= GAMMA * lam * (not ended)
    return q


def n_step(played, n, *, first_visit=False, averages=False):
    q, counts, waiting = np.zeros((4, 3)), np.zeros((4, 3)), []
    for state, action, reward, after, _, _, terminated, ended, then in played:
        waiting.append(((state, action), reward))
        tail, seen = (not terminated) * q[after, then], set()
        while waiting and (ended or len(waiting) == n):
            target = np.polyval([tail] + [reward for _, reward in waiting[::-1]], GAMMA)
            pair, _ = waiting.pop(0)
            if not (first_visit and pair in seen):
                counts[pair] += 1
                q[pair] += (target - q[pair]) * (1 / counts[pair] if averages else ALPHA)
            seen.add(pair)
    return q


def without_actions(played):
    return [(step[0], 0, *step[2:-1], 0) for step in played]


def test_q_learning_by_hand():
    agent = agents.QLearning(Spaces(), epsilon=0, **TEXTBOOK)
    agent.update(0, 1, 2.0, 1, False, False)  # 0.5 * 2
    agent.update(1, 0, 1.0, 0, False, True)  # 0.5 * (1 + 0.9 * 1), in spite of the time limit
    agent.update(0, 1, 4.0, 1, True, True)  # 1 + 0.5 * (4 - 1): termination wins
    assert agent.q[:2].tolist() == [[0, 2.5, 0], [0.95, 0, 0]]


@pytest.mark.parametrize(
    ("name", "options", "next_value"),
    [
        ("QLearning", {}, highest),
        ("QLambda", {"lam": 0}, highest),
        ("DynaQ", {"planning_steps": 0}, highest),
        ("DynaQPlus", {"planning_steps": 0, "kappa": 1}, highest),
        ("Sarsa", {}, next_played),
        ("SarsaLambda", {"lam": 0}, next_played),
        ("NStepSarsa", {"n": 1}, next_played),
        (
            "ExpectedSarsa",
            {},
            lambda row, legal, _: 0.7 * row[legal].max() + 0.3 * row[legal].mean(),
        ),
    ],
)
def test_one_step_rules(name, options, next_value):
    agent = getattr(agents, name)(Spaces(), epsilon=0.3, **TEXTBOOK, **options)
    expected = one_step(random_play(agent, 1500), next_value)
    np.testing.assert_allclose(agent.q, expected, atol=1e-12)


def test_expected_sarsa_averages_over_a_softmax():
    agent = agents.ExpectedSarsa(Spaces(), exploration=exploration.softmax(2), **TEXTBOOK)
    expected = one_step(
        random_play(agent), lambda row, legal, _: np.average(row, weights=legal * np.exp(row / 2))
    )
    np.testing.assert_allclose(agent.q, expected, atol=1e-12)


def test_double_q_learning_picks_with_one_table_and_values_with_the_other():
    agent, rng = agents.DoubleQLearning(Spaces(), epsilon=0, **TEXTBOOK), np.random.default_rng(0)
    agent.q, firsts = rng.normal(size=(4, 3)), 0
    for _ in range(200):
        (state, after), action, reward = rng.integers(4, size=2), rng.integers(3), rng.normal()
        before = np.array(agent.tables)
        agent.update(state, action, reward, after, False, False, next_action_mask=[1, 0, 1])
        own = int(np.abs(agent.tables - before).sum(axis=(1, 2)).argmax())
        target = reward + GAMMA * before[1 - own, after, 2 * before[own, after, ::2].argmax()]
        before[own, state, action] += ALPHA * (target - before[own, state, action])
        np.testing.assert_allclose(agent.tables, before, atol=1e-12)
        firsts += own == 0
    assert 70 < firsts < 130


@pytest.mark.parametrize("kind", ["accumulating", "replacing"])
def test_trace_rules(kind):
    options = {"lam": 0.8, "traces": kind, **TEXTBOOK}
    sarsa = agents.SarsaLambda(Spaces(), epsilon=0.3, **options)
    expected = with_traces(random_play(sarsa), next_played, 0.8, kind)
    np.testing.assert_allclose(sarsa.q, expected, atol=1e-4)
    watkins = agents.QLambda(Spaces(), epsilon=0.3, **options)
    expected = with_traces(random_play(watkins), highest, 0.8, kind, watkins=True)
    np.testing.assert_allclose(watkins.q, expected, atol=1e-4)
    td = agents.TD(Spaces(), **options)
    expected = with_traces(without_actions(random_play(td)), next_played, 0.8, kind)
    np.testing.assert_allclose(td.values, expected[:, 0], atol=1e-4)


@pytest.mark.parametrize(("second_action", "first_value"), [(0, 0.45 + 0.45 * 9), (1, 0.45)])
def test_an_exploratory_action_cuts_watkinss_trace(second_action, first_value):
    agent = agents.QLambda(Spaces(), lam=1, epsilon=0, **TEXTBOOK)
    agent.q[1, 0] = 1
    agent.update(0, 0, 0.0, 1, False, False)
    agent.update(1, second_action, 10.0, 2, True, False)
    assert agent.q[0, 0] == pytest.approx(first_value)


@pytest.mark.parametrize("name", ["SarsaLambda", "QLambda", "NStepSarsa", "MonteCarloControl"])
@pytest.mark.parametrize("abandoned", [False, True])
def test_a_new_episode_touches_nothing_from_the_last(name, abandoned):
    agent = getattr(agents, name)(Spaces(), epsilon=0, **TEXTBOOK)
    agent.update(0, 0, 0.0, 1, False, not abandoned)
    if abandoned:
        agent.begin()
    agent.update(2, 0, 8.0, 3, True, False)
    assert agent.q[:, 0].tolist() == [0, 0, 4, 0]


def test_traces_reach_further_back_than_their_first_buffer():
    agent = agents.TD(Spaces(301), lam=1, gamma=1, step_size=1)
    for state in range(300):
        agent.update(state, 0, state == 299, state + 1, state == 299, False)
    assert agent.values.tolist() == [1] * 300 + [0]


@pytest.mark.parametrize(("n", "ending"), [(3, 0.1), (200, 0.002)])
def test_n_step_rules(n, ending):
    sarsa = agents.NStepSarsa(Spaces(), n=n, epsilon=0.3, **TEXTBOOK)
    expected = n_step(random_play(sarsa, 1200, ending), n)
    np.testing.assert_allclose(sarsa.q, expected, atol=1e-12)
    td = agents.NStepTD(Spaces(), n=n, **TEXTBOOK)
    expected = n_step(without_actions(random_play(td, 1200, ending)), n)
    np.testing.assert_allclose(td.values, expected[:, 0], atol=1e-12)


@pytest.mark.parametrize("first_visit", [False, True])
def test_monte_carlo_averages_returns(first_visit):
    options = {"first_visit": first_visit, "gamma": GAMMA, "seed": 0}
    control = agents.MonteCarloControl(
        Spaces(), epsilon=0.3, step_size=schedules.per_visit(), **options
    )
    expected = n_step(random_play(control), None, first_visit=first_visit, averages=True)
    np.testing.assert_allclose(control.q, expected, atol=1e-12)
    prediction = agents.MonteCarloPrediction(Spaces(), **options)
    played = without_actions(random_play(prediction))
    expected = n_step(played, None, first_visit=first_visit, averages=True)
    np.testing.assert_allclose(prediction.values, expected[:, 0], atol=1e-12)


def test_actor_critic_by_hand():
    agent = agents.ActorCritic(Spaces(), lam=0.5, actor_step_size=0.1, **TEXTBOOK)
    agent.update(0, 2, 2.0, 1, False, False)  # The error is 2.
    agent.update(1, 0, -4.9, 0, False, False)  # The error is -4.9 + 0.9 * 1 = -4.
    assert agent.values == pytest.approx([1 - 0.5 * 0.45 * 4, -2, 0, 0])
    np.testing.assert_allclose(agent.preferences[:2], [[0, 0, 0.2], [-0.4, 0, 0]])


def test_delayed_q_learning_waits_for_m_targets_and_rests_after_failing():
    agent = agents.DelayedQLearning(Spaces(), m=2, margin=0.1, max_reward=1, gamma=GAMMA)

    def after(*rewards, action=0):
        for reward in rewards:
            agent.update(0, action, reward, 1, True, False)
        return agent.q[0, action]

    assert after(1.0) == pytest.approx(10)
    assert after(0.0) == pytest.approx(0.6)
    assert after(0.5, 0.5) == pytest.approx(0.6)  # Less than twice the margin lower.
    assert after(0.0, 0.0) == pytest.approx(0.6)  # It rests,
    assert after(0.0, 0.0, action=1) == pytest.approx(0.1)
    assert after(0.0, 0.0) == pytest.approx(0.1)  # until another value has changed.


@pytest.mark.parametrize("name", ["DynaQ", "PrioritizedSweeping"])
def test_planning_uses_the_mean_outcome(name):
    agent = getattr(agents, name)(Spaces(), planning_steps=50, gamma=GAMMA, step_size=1, seed=0)
    agent.update(1, 0, 10.0, 3, True, False)
    for after in (1, 2, 1, 1):
        agent.update(0, 0, after, after, False, False)
    assert agent.q[0, 0] == pytest.approx(0.75 * (1 + 9) + 0.25 * 2)


def test_a_change_in_a_steady_world_is_believed_until_the_old_outcome_returns():
    agent = agents.PrioritizedSweeping(Spaces(), threshold=0)
    values = []
    for after in [1] * 98 + [2, 1]:
        agent.update(0, 0, 100.0 * (after == 2), after, True, False)
        values.append(agent.q[0, 0])
    assert values[-3:] == pytest.approx([0, 100, 1])


def test_dyna_q_plus_values_what_it_has_not_tried_for_long():
    agent = agents.DynaQPlus(Spaces(), planning_steps=60, kappa=0.5, gamma=0, step_size=1, seed=0)
    for action in (1, 0, 0, 0, 0):
        agent.update(0, action, 3.0, 0, False, False)
    assert agent.q[0] == pytest.approx([3, 3 + 0.5 * 4**0.5, 0.5 * 5**0.5])


def test_sweeping_updates_the_largest_error_first_and_only_what_changes():
    agent = agents.PrioritizedSweeping(Spaces(10**5), planning_steps=2, gamma=GAMMA)
    for state, after in [(0, 2), (0, 5), (1, 2), (2, 3)]:
        agent.update(state, 0, 0.0, after, False, False)
    agent.update(2, 1, 1.0, 4, True, False)
    assert agent.values[:3] == pytest.approx([0, 0.9, 1])
    agent.update(7, 0, 0.0, 8, False, False)
    assert agent.values[:3] == pytest.approx([0.45, 0.9, 1])
    assert agent.backups == 3


def test_r_max_is_optimistic_until_a_pair_is_known_and_then_keeps_its_model():
    agent = agents.RMax(Spaces(), m=2, max_reward=1, gamma=GAMMA)
    values = []
    for state, reward, terminated in [(0, 0.0, False), (0, 1.0, True), (0, -50.0, True)]:
        agent.update(state, 0, reward, 1, terminated, False)
        values.append(agent.q[0, 0])
    assert values == pytest.approx([10, 5, 5])


def shares(agent, mask=None):
    return np.bincount([agent.act(0, mask) for _ in range(6000)], minlength=3) / 6000


def test_ties_are_broken_evenly_in_training_and_repeatably_in_prediction():
    agent = agents.QLearning(Spaces(), epsilon=0, seed=0)
    agent.q[0] = 1, 0, 1
    assert shares(agent) == pytest.approx([0.5, 0, 0.5], abs=0.03)
    assert {int(agent.predict(0, deterministic=True)[0]) for _ in range(20)} == {0}
    agent.q[0] = 0, 1, 0.5
    assert shares(agent).tolist() == [0, 1, 0]
    assert shares(agent, [1, 0, 1]).tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (exploration.epsilon_greedy(0.4), [0.2, 0.8, 0]),
        (exploration.softmax(1 / np.log(3)), [0.25, 0.75, 0]),
        ({"rule": "softmax", "temperature": 0}, [0, 1, 0]),
        (exploration.optimistic(5), [0, 1, 0]),
    ],
)
def test_exploration_rules_share_out_the_legal_actions(rule, expected):
    agent = agents.QLearning(Spaces(), exploration=rule, seed=0)
    agent.q[0] = 1000, 1001, 2000
    assert shares(agent, [1, 1, 0]) == pytest.approx(expected, abs=0.03)


def test_the_count_bonus_is_ucb():
    agent = agents.QLearning(Spaces(), exploration=exploration.count_bonus(2), step_size=1, seed=0)
    for step in range(60):
        visits = agent.visits[0]
        action = agent.act(0)
        if step >= 3:
            assert action == (agent.q[0] + 2 * np.sqrt(np.log(step) / visits)).argmax()
        else:
            assert visits[action] == 0
        agent.update(0, action, 0.7 * action, 1, True, False)
    assert agent.q[0] == pytest.approx([0, 0.7, 1.4])
