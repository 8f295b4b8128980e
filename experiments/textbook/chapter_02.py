"""Chapter 2: multi-armed bandits, on the ten-armed testbed with 2,000 runs."""

import gymnasium as gym
import numpy as np

import rlsuite
from rlsuite.agents import UCB1, EpsilonGreedy, GradientBandit
from rlsuite.lab import plot

RUNS = 2000
PULLS = np.arange(1, 1001)
LATE = slice(900, None)


def play(agent, *, shift=0.0, **options):
    env = gym.make("rlsuite/Bandit-v0", rewards="gaussian", centre=shift)
    return rlsuite.play_runs(agent(env, **options), RUNS)


def draw(ax, curves, y_label):
    for number, (label, runs) in enumerate(curves.items()):
        ax.plot(PULLS, runs.mean(axis=0), color=plot.COLOURS[number], label=label, linewidth=0.9)
    plot.finish(ax, "pulls", y_label)


def draw_best_arm(ax, runs):
    draw(ax, {label: 100 * run.best_arm for label, run in runs.items()}, "% best arm")
    ax.set_ylim(0, 100)


def late_best_arm(run):
    return 100 * run.best_arm[:, LATE].mean()


def figure_2_2(figure):
    """Figure 2.2: greedy and ε-greedy play on the ten-armed testbed."""
    figure.set_size_inches(9, 3.4)
    epsilons = {"greedy": 0, "ε = 0.01": 0.01, "ε = 0.1": 0.1}
    runs = {label: play(EpsilonGreedy, epsilon=epsilon) for label, epsilon in epsilons.items()}
    left, right = figure.subplots(1, 2)
    draw(left, {label: run.rewards for label, run in runs.items()}, "mean reward")
    draw_best_arm(right, runs)
    late = {label: run.rewards[:, LATE].mean() for label, run in runs.items()}
    return {
        "Mean of the best arm": (runs["greedy"].optimum.mean() / 1000, "about 1.54"),
        "Greedy, reward in pulls 901–1,000": (late["greedy"], "about 1"),
        "ε = 0.01, reward in pulls 901–1,000": (late["ε = 0.01"], "between the two"),
        "ε = 0.1, reward in pulls 901–1,000": (late["ε = 0.1"], "the highest"),
        "Greedy, % best arm then": (late_best_arm(runs["greedy"]), "about a third"),
        "ε = 0.1, % best arm then": (late_best_arm(runs["ε = 0.1"]), "never above 91"),
    }


def figure_2_3(figure):
    """Figure 2.3: optimistic initial values, with a step size of 0.1."""
    runs = {
        "optimistic greedy, Q₁ = 5": play(EpsilonGreedy, epsilon=0, initial=5, step_size=0.1),
        "realistic ε-greedy, ε = 0.1": play(EpsilonGreedy, epsilon=0.1, step_size=0.1),
    }
    draw_best_arm(figure.subplots(), runs)
    optimistic, realistic = runs.values()
    return {
        "Optimistic, % best arm in pulls 901–1,000": (late_best_arm(optimistic), "the higher"),
        "Realistic, % best arm then": (late_best_arm(realistic), "the lower"),
        "Optimistic, % best arm at pull 11": (100 * optimistic.best_arm[:, 10].mean(), "a spike"),
    }


def figure_2_4(figure):
    """Figure 2.4: upper confidence bounds."""
    runs = {"UCB, c = 2": play(UCB1, c=2), "ε-greedy, ε = 0.1": play(EpsilonGreedy, epsilon=0.1)}
    draw(figure.subplots(), {label: run.rewards for label, run in runs.items()}, "mean reward")
    ucb, greedy = (run.rewards for run in runs.values())
    return {
        "UCB, reward in pulls 901–1,000": (ucb[:, LATE].mean(), "the higher"),
        "ε-greedy, reward then": (greedy[:, LATE].mean(), "the lower"),
        "UCB, reward at pull 11": (ucb[:, 10].mean(), "a spike"),
        "UCB, reward at pull 13": (ucb[:, 12].mean(), "lower again"),
    }


def figure_2_5(figure):
    """Figure 2.5: the gradient bandit with and without a baseline, when means lie near 4."""
    runs = {
        f"α = {step_size}, {'with' if baseline else 'no'} baseline": play(
            GradientBandit, shift=4, step_size=step_size, baseline=baseline
        )
        for baseline in (True, False)
        for step_size in (0.1, 0.4)
    }
    draw_best_arm(figure.subplots(), runs)
    ranks = "the highest", "second", "third", "the lowest"
    return {
        f"{label}, % best arm in pulls 901–1,000": (late_best_arm(run), rank)
        for (label, run), rank in zip(runs.items(), ranks, strict=True)
    }


def figure_2_6(figure):
    """Figure 2.6: a parameter study, by the mean reward of the first 1,000 pulls."""
    env, ax = gym.make("rlsuite/Bandit-v0", rewards="gaussian"), figure.subplots()
    sweeps = {
        "ε-greedy (ε)": (lambda x: EpsilonGreedy(env, epsilon=x), range(-7, -1)),
        "gradient bandit (α)": (lambda x: GradientBandit(env, step_size=x), range(-5, 3)),
        "UCB (c)": (lambda x: UCB1(env, c=x), range(-4, 3)),
        "optimistic greedy (Q₁)": (
            lambda x: EpsilonGreedy(env, epsilon=0, step_size=0.1, initial=x),
            range(-2, 3),
        ),
    }
    ranks, numbers = ("the lowest peak", "third", "the highest peak", "second"), {}
    for number, (label, (make, powers)) in enumerate(sweeps.items()):
        values = 2.0 ** np.array(powers)
        runs = [rlsuite.play_runs(make(value), RUNS, checkpoints=()) for value in values]
        means = np.array([run.rewards.mean() for run in runs])
        ax.plot(values, means, "o-", color=plot.COLOURS[number], label=label, markersize=3)
        numbers[f"{label}, best at {values[means.argmax()]:g}"] = means.max(), ranks[number]
    ax.set_xscale("log", base=2)
    powers = range(-7, 3)
    ax.set_xticks([2.0**p for p in powers], [f"1/{2**-p}" if p < 0 else 2**p for p in powers])
    plot.finish(ax, "ε, α, c or Q₁", "mean reward over 1,000 pulls")
    return numbers
