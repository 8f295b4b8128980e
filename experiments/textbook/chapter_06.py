"""Temporal-difference learning."""

import gymnasium as gym
import numpy as np

from rlsuite import plot
from rlsuite.agents import TD, DoubleQLearning, MonteCarloPrediction, QLearning, Sarsa


def example_6_2(figure, runs=100):
    """Example 6.2: TD(0) and Monte Carlo on the random walk."""
    env, ax = gym.make("rlsuite/FiniteMDP-v0", mdp="random_walk"), figure.subplots()
    settings = [("TD", TD, alpha) for alpha in (0.05, 0.1, 0.15)]
    settings += [("MC", MonteCarloPrediction, alpha) for alpha in (0.01, 0.02, 0.03, 0.04)]
    numbers = {}
    for number, (name, learner, alpha) in enumerate(settings):
        errors = []
        for seed in range(runs):
            agent = learner(env, gamma=1, step_size=alpha, track_error=True, seed=seed)
            agent.values = 0.5
            errors.append(agent.learn(episodes=100).errors)
        plot.band(ax, np.arange(1, 101), np.array(errors), f"{name}, α = {alpha}", number)
        numbers[f"{name}, α = {alpha}: error after 100 episodes"] = np.mean(errors, 0)[-1], None
    plot.finish(ax, "episodes", "RMS error")
    return numbers


def example_6_5(figure, runs=100):
    """Example 6.5: Sarsa on the windy grid."""
    env = gym.make("rlsuite/Grid-v0", layout="windy", max_episode_steps=-1)
    agents = [Sarsa(env, gamma=1, step_size=0.5, epsilon=0.1, seed=seed) for seed in range(runs)]
    played = [agent.learn(episodes=500).history for agent in agents]
    steps = np.arange(0, 8001, 50)
    episodes = np.array([np.searchsorted(history.steps, steps, "right") for history in played])
    left, right = figure.subplots(1, 2)
    plot.band(left, steps, episodes, "Sarsa", 0)
    plot.finish(left, "steps", "episodes finished")
    plot.policy(agents[0], ax=right)
    figure.set_size_inches(9, 3.4)
    return {
        "Episodes by step 8,000": (episodes[:, -1].mean(), "about 170"),
        "Steps in episodes 401–500": (np.mean([h.lengths[400:] for h in played]), "about 17"),
        "Shortest episode": (min(history.lengths.min() for history in played), 15),
    }


def example_6_6(figure, runs=500):
    """Example 6.6: Sarsa and Q-learning on the cliff."""
    env, ax = gym.make("rlsuite/Grid-v0", layout="cliff", max_episode_steps=-1), figure.subplots()
    numbers = {}
    for number, (learner, book) in enumerate([(Sarsa, "about −25"), (QLearning, "about −50")]):
        agents = (learner(env, gamma=1, step_size=0.5, epsilon=0.1, seed=s) for s in range(runs))
        returns = np.array([agent.learn(episodes=500).history.returns for agent in agents])
        plot.band(ax, np.arange(1, 501), returns, learner.__name__, number)
        numbers[f"{learner.__name__}: return in episodes 401–500"] = returns[:, 400:].mean(), book
    ax.set_ylim(-100, 0)
    plot.finish(ax, "episodes", "return while learning", optimum=-13)
    return numbers


def figure_6_5(figure, runs=10_000):
    """Figure 6.5: maximisation bias."""
    env, ax = gym.make("rlsuite/FiniteMDP-v0", mdp="maximisation_bias"), figure.subplots()
    numbers = {}
    for number, learner in enumerate([QLearning, DoubleQLearning]):
        agents = (learner(env, gamma=1, step_size=0.1, epsilon=0.1, seed=s) for s in range(runs))
        left = np.array([agent.learn(episodes=300).history.lengths == 2 for agent in agents])
        plot.band(ax, np.arange(1, 301), 100.0 * left, name := learner.__name__, number)
        numbers[f"{name}: % left at the peak"] = 100 * left.mean(axis=0).max(), None
        numbers[f"{name}: % left in episode 300"] = 100 * left[:, -1].mean(), None
    plot.finish(ax, "episodes", "% of runs that go left", optimum=5)
    return numbers
