"""Chapter 10: on-policy control with approximation."""

import numpy as np

from rlsuite import plot
from rlsuite.agents import LinearSarsa
from rlsuite.envs.mountain_car import mountain_car


def episode_lengths(step_size, runs=20):
    env, tiles = mountain_car(), {"name": "tiles", "tilings": 8, "tiles": 8}
    options = {"features": tiles, "gamma": 1, "lam": 0, "epsilon": 0, "step_size": step_size / 8}
    agents = (LinearSarsa(env, seed=seed, **options).learn(episodes=500) for seed in range(runs))
    return np.array([agent.history.lengths for agent in agents])


def figure_10_2(figure):
    """Figure 10.2: semi-gradient Sarsa with tile coding on the mountain car."""
    ax, numbers = figure.subplots(), {}
    for number, step_size in enumerate([0.1, 0.2, 0.5]):
        lengths, name = episode_lengths(step_size), f"α = {step_size}/8"
        plot.band(ax, np.arange(1, 501), lengths, name, number)
        numbers[f"{name}, steps in episodes 91-100"] = lengths[:, 90:100].mean(), None
        numbers[f"{name}, steps in episodes 401-500"] = lengths[:, 400:].mean(), None
    plot.finish(ax, "episodes", "steps in an episode")
    ax.set(yscale="log", ylim=(100, 1000))
    ax.set_yticks([100, 200, 400, 1000], ["100", "200", "400", "1,000"])
    ax.minorticks_off()
    return numbers
