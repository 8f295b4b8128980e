"""Finite Markov decision processes."""

import gymnasium as gym
import numpy as np

from rlsuite import plot
from rlsuite.agents import policy_values, solve


def figure_3_2(figure):
    """Figure 3.2: the values of the random policy on the 5x5 grid."""
    env = gym.make("rlsuite/Grid-v0", layout="sutton_barto")
    values = policy_values(env, np.full((25, 4), 0.25), gamma=0.9)
    figure.set_size_inches(4, 4)
    plot.values(values, env, ax=figure.subplots())
    return {"V(A)": (values[1], 8.8), "V(B)": (values[3], 5.3), "Lowest": (values.min(), -2.0)}


def figure_3_5(figure):
    """Figure 3.5: the optimal values and policy on the 5x5 grid."""
    env = gym.make("rlsuite/Grid-v0", layout="sutton_barto")
    plan = solve(env, gamma=0.9)
    figure.set_size_inches(4, 4)
    plot.policy(plan, env, ax=figure.subplots())
    values = plan.values
    return {"V(A)": (values[1], 24.4), "V(B)": (values[3], 19.4), "Lowest": (values.min(), 11.7)}
