"""Planning and learning, with the comparison from Kaelbling, Littman and Moore's survey."""

import gymnasium as gym
import numpy as np

from rlsuite import evaluate, plot
from rlsuite.agents import RTDP, DynaQ, DynaQPlus, PrioritizedSweeping, QLearning, solve

MAZE = {"gamma": 0.95, "epsilon": 0.1}


def maze(layout="dyna_maze", **options):
    return gym.make("rlsuite/Grid-v0", layout=layout, max_episode_steps=-1, **options)


def figure_8_2(figure, runs=30):
    """Figure 8.2: Dyna-Q on the maze."""
    env, ax, numbers = maze(), figure.subplots(), {}
    for number, (n, book) in enumerate([(0, "about 25"), (5, "about 5"), (50, 3)]):
        agents = (DynaQ(env, planning_steps=n, step_size=0.1, seed=s, **MAZE) for s in range(runs))
        lengths = np.array([agent.learn(episodes=50).history.lengths for agent in agents])
        plot.band(ax, np.arange(2, 51), lengths[:, 1:], f"{n} planning steps", number)
        first = 1 + (lengths.mean(axis=0) <= 25).argmax()
        numbers[f"{n} planning steps: first episode of 25 steps or fewer"] = first, book
    plot.finish(ax, "episodes", "steps in the episode", optimum=14)
    return numbers


def changing_maze(figure, layout, steps, planning_steps, kappa, runs):
    env, ax, numbers, times = maze(layout), figure.subplots(), {}, np.arange(0, steps + 1, 20)
    options = {"planning_steps": planning_steps, "step_size": 1, **MAZE}
    for number, (learner, own) in enumerate([(DynaQ, {}), (DynaQPlus, {"kappa": kappa})]):
        agents = (learner(env, seed=seed, **options, **own).learn(steps) for seed in range(runs))
        goals = np.array([plot.binned(a.history, times, y="cumulative") for a in agents])
        plot.band(ax, times, goals, name := learner.__name__, number)
        numbers[f"{name}: goals in all"] = goals[:, -1].mean(), None
        numbers[f"{name}: goals in the last 1,000 steps"] = (
            np.mean(goals[:, -1] - goals[:, -51]),
            None,
        )
    ax.axvline({"blocking": 1000, "shortcut": 3000}[layout], color="grey", linestyle=":")
    plot.finish(ax, "steps", "goals reached")
    return numbers


def figure_8_4(figure, runs=100):
    """Figure 8.4: the blocking maze."""
    return changing_maze(figure, "blocking", 3000, 10, 1e-4, runs)


def figure_8_5(figure, runs=100):
    """Figure 8.5: the shortcut maze."""
    return changing_maze(figure, "shortcut", 6000, 50, 1e-3, runs)


def until_path(agent, longest, **budget):
    """Learn in rounds of `budget` until the greedy path takes at most `longest` steps."""
    while evaluate(agent.learn(**budget), episodes=1, max_steps=longest).truncated[0]:
        pass
    return agent


def shortest(env):
    return int(evaluate(solve(env, gamma=0.99), env, episodes=1).lengths[0])


def example_8_4(figure, runs=11, scales=(1, 2, 3, 4)):
    """Example 8.4: prioritized sweeping on finer and finer mazes."""
    ax, envs, medians = figure.subplots(), [maze(scale=scale) for scale in scales], []
    states, options = [47 * scale**2 for scale in scales], {"planning_steps": 5, **MAZE}
    for number, (learner, own) in enumerate(
        [(DynaQ, {}), (PrioritizedSweeping, {"threshold": 1e-4})]
    ):
        updates = []
        for env in envs:
            longest = int(1.2 * shortest(env))
            agents = (learner(env, step_size=1, seed=s, **options, **own) for s in range(runs))
            updates.append([until_path(agent, longest, episodes=1).backups for agent in agents])
        medians.append(np.median(updates, axis=1))
        ax.loglog(states, medians[-1], marker="o", label=learner.__name__, **plot.style(number))
    ax.set_xticks(states, map(str, states))
    ax.set_xticks([], minor=True)
    plot.finish(ax, "states", "updates until a short path")
    gains = zip(states, medians[0] / medians[1], strict=True)
    return {f"{count} states: times fewer updates": (gain, "5 to 10") for count, gain in gains}


def example_8_6(figure, runs=25):
    """Example 8.6: real-time dynamic programming on the racetrack."""
    env = gym.make("rlsuite/Racetrack-v0")
    plan = solve(env, gamma=1, tol=1e-4, method="gauss_seidel")
    agents = [RTDP(env, gamma=1, seed=seed).learn(episodes=4000) for seed in range(runs)]
    updates = np.array([agent.updates for agent in agents])
    ax = plot.learning_curves({"RTDP": agents}, x="episodes", y="length", ax=figure.subplots())
    ax.set_yscale("log")
    return {
        "Value iteration: sweeps": (plan.iterations, 28),
        "Value iteration: updates": (plan.backups, 252_784),
        "RTDP: updates": (updates.sum(axis=1).mean(), 127_600),
        "RTDP: % of states updated at most 100 times": (100 * np.mean(updates <= 100), 98.45),
        "RTDP: % of states updated at most 10 times": (100 * np.mean(updates <= 10), 80.51),
        "RTDP: % of states never updated": (100 * np.mean(updates == 0), 3.18),
        "Value iteration: steps to finish": (-plan.start_value, "14 to 15"),
        "RTDP: steps to finish": (
            -np.mean([evaluate(a, episodes=1).mean for a in agents]),
            "14 to 15",
        ),
    }


def table_kaelbling_littman_moore(figure, scale=8):
    """Kaelbling, Littman and Moore's table 1: steps and backups until the path is shortest."""
    env = maze(scale=scale, step_cost=1, goal_reward=-1)
    options = {"gamma": 1, "step_size": 1, "epsilon": 0, "seed": 0}
    agents = {
        "Q-learning": (QLearning(env, **options), 531_000, 531_000),
        "Dyna": (DynaQ(env, planning_steps=200, **options), 62_000, 3_055_000),
        "Sweeping": (PrioritizedSweeping(env, planning_steps=200, **options), 28_000, 1_010_000),
    }
    longest, numbers = shortest(env), {}
    for name, (agent, steps, backups) in agents.items():
        until_path(agent, longest, episodes=1)
        numbers[f"{name}: steps"] = agent.num_timesteps, steps
        numbers[f"{name}: backups"] = getattr(agent, "backups", agent.num_timesteps), backups
    for ax, count in zip(figure.subplots(1, 2), ("steps", "backups"), strict=True):
        ax.bar(list(agents), [numbers[f"{n}: {count}"][0] for n in agents], color=plot.COLOURS)
        ax.set_yscale("log")
        plot.finish(ax, "", count)
    return numbers
