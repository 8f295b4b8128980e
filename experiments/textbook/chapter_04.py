"""Dynamic programming."""

import gymnasium as gym
import numpy as np

from rlsuite import plot
from rlsuite.agents import solve


def figure_4_1(figure):
    """Figure 4.1: iterative evaluation of the random policy on the 4x4 grid."""
    env = gym.make("rlsuite/Grid-v0", layout="corners")
    random = np.full((16, 4), 0.25)
    plan = solve(env, gamma=1, policy=random, method="value_iteration", history=True)
    figure.set_size_inches(9, 6.6)
    for ax, k in zip(figure.subplots(2, 3).flat, (0, 1, 2, 3, 10, -1), strict=True):
        plot.values(plan.history[k].values, env, ax=ax).set_title(f"k = {k if k >= 0 else '∞'}")
    return {
        "Beside a corner, after 10 sweeps": (plan.history[10].values[1], -6.1),
        "Beside a corner, in the end": (plan.values[1], -14),
        "Furthest from the corners, in the end": (plan.values[3], -22),
    }


def figure_4_2(figure):
    """Figure 4.2: policy iteration on Jack's car rental."""
    env, stay = gym.make("rlsuite/FiniteMDP-v0", mdp="car_rental"), np.full(441, 5)
    plan = solve(env, gamma=0.9, method="policy_iteration", initial_policy=stay, history=True)
    policies = [each.policy for each in plan.history[1:]]
    panels = [(f"π{n}", each - 5, "RdBu_r", (-5, 5)) for n, each in enumerate(policies)]
    panels.append(("values", plan.values, "viridis", None))
    figure.set_size_inches(8.5, 5)
    for ax, (title, table, colours, span) in zip(figure.subplots(2, 3).flat, panels, strict=True):
        figure.colorbar(ax.imshow(table.reshape(21, 21), colours, origin="lower", clim=span))
        ax.set(title=title, xticks=[0, 10, 20], yticks=[0, 10, 20])
    figure.supxlabel("cars at the second location")
    figure.supylabel("cars at the first location")
    return {
        "Changes of policy": (len(policies) - 1, 4),
        "Cars moved at (20, 0)": (plan.policy[420] - 5, 5),
        "Cars moved at (0, 20)": (plan.policy[20] - 5, -4),
        "V(0, 0)": (plan.values[0], None),
        "V(20, 20)": (plan.values[440], None),
    }


def figure_4_3(figure):
    """Figure 4.3: value iteration on the gambler's problem."""
    env = gym.make("rlsuite/FiniteMDP-v0", mdp="gambler")
    plan = solve(env, gamma=1, tol=1e-12, method="value_iteration", history=True)
    left, right = figure.subplots(1, 2)
    capital = np.arange(1, 100)
    for number, k in enumerate((1, 2, 3, -1)):
        label = f"sweep {k}" if k > 0 else "final"
        left.plot(capital, plan.history[k].values[capital], label=label, **plot.style(number))
    plot.finish(left, "capital", "chance of winning")
    best = plan.action_values[capital] >= plan.values[capital, None] - 1e-9
    right.bar(capital, best.argmax(axis=1), color=plot.COLOURS[0])
    plot.finish(right, "capital", "least of the best stakes")
    return {f"V({capital})": (plan.values[capital], None) for capital in (25, 50, 75)} | {
        "Stake at 50": (best[49].argmax(), 50),
        "Stake at 51": (best[50].argmax(), 1),
    }
