"""Chapter 10: on-policy control with approximation."""

import math
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from rlsuite import plot
from rlsuite.agents import LinearSarsa
from rlsuite.core.contracts import Dynamics
from rlsuite.core.env import CompiledEnv
from rlsuite.core.jit import kernel
from rlsuite.core.rng import uniform

LOW, HIGH = np.array([-1.2, -0.07]), np.array([0.5, 0.07])


class Car(NamedTuple):
    force: float = 0.001
    gravity: float = 0.0025


@kernel
def reset(car, state, rng, obs, mask):
    obs[0] = state[0] = -0.6 + 0.2 * uniform(rng)
    obs[1] = state[1] = 0.0


@kernel
def step(car, state, action, rng, obs, mask, info):
    velocity = state[1] + car.force * (action[0] - 1) - car.gravity * math.cos(3 * state[0])
    velocity = min(HIGH[1], max(LOW[1], velocity))
    obs[0] = state[0] = min(HIGH[0], max(LOW[0], state[0] + velocity))
    obs[1] = state[1] = velocity if state[0] > LOW[0] else 0.0
    return -1.0, state[0] >= HIGH[0], False


def mountain_car():
    """Return the book's car. Gymnasium's has a longer track, and stops after 200 steps."""
    dynamics = Dynamics(reset, step, Car(), np.zeros(2), (LOW, HIGH))
    return CompiledEnv(dynamics, spaces.Box(LOW, HIGH, dtype=np.float64), spaces.Discrete(3))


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
