"""The tables and pictures of docs/bandits.md. About two minutes.

python experiments/bandits.py [--out FOLDER] [gittins values distance regret drift digits]
"""

import argparse
from pathlib import Path

import gymnasium as gym
import numpy as np

import rlsuite
from rlsuite import agents
from rlsuite.lab.plot import half_width
from rlsuite.lab.report import new_figure

PRACTICAL = "Gittins", "KLUCB", "Thompson", "EpsilonGreedy", "UCB1", "Softmax"
PRACTICAL += "GradientBandit", "EXP3"


def table(header, rows):
    for cells in header, ["---"] * len(header), *rows:
        print("|", " | ".join(map(str, cells)), "|")
    print(flush=True)


def interval(samples, digits=2):
    return f"{samples.mean():.{digits}f} ± {half_width(samples):.{digits}f}"


def gittins(folder):
    indices = agents.gittins_indices(0.9, 5)
    rows = [[f, *(f"{index:.4f}" for index in row)] for f, row in enumerate(indices.T)]
    table(["Failures \\ successes", *range(5)], rows)


def values(folder):
    horizons = 2, 3, 4, 5, 10, 20, 50, 60, 100, 200
    found = [f"{agents.BayesOptimal(2, horizon=h).learn().value:.6f}" for h in horizons]
    table(["Pulls", *horizons], [["Successes", *found]])


def distance(folder, runs=20_000):
    """Print how many successes each agent loses to BayesOptimal on the same arms."""
    sizes, columns = ((2, 20), (2, 200), (3, 40)), []
    for k, horizon in sizes:
        env = gym.make("rlsuite/Bandit-v0", k=k, horizon=horizon)
        strategy = agents.BayesOptimal(env)
        best = rlsuite.play_runs(strategy, runs, checkpoints=())
        cells = [f"{strategy.value:.2f}", interval(best.returns[:, -1])]
        for name in PRACTICAL:
            played = rlsuite.play_runs(getattr(agents, name)(env), runs, checkpoints=())
            cells.append(interval(played.regrets[:, -1] - best.regrets[:, -1]))
        columns.append(cells)
    labels = [
        "`BayesOptimal.value`",
        "`BayesOptimal`, played",
        *(f"`{n}` loses" for n in PRACTICAL),
    ]
    table(["", *(f"{k} arms, {h} pulls" for k, h in sizes)], zip(labels, *columns, strict=True))


def regret(folder, runs=100, pulls=20_000):
    figure = new_figure(9.6, 3.5)
    problems = {"0.9 and 0.8": [0.9, 0.8], "0.1, and three each at 0.05, 0.02 and 0.01": [0.1]}
    problems["0.1, and three each at 0.05, 0.02 and 0.01"] += [0.05, 0.02, 0.01] * 3
    marks = np.geomspace(1, pulls, 80).astype(int)
    for ax, (title, probs) in zip(figure.subplots(1, 2), problems.items(), strict=True):
        env = gym.make("rlsuite/Bandit-v0", probs=probs, horizon=pulls)
        played = {
            name: rlsuite.play_runs(getattr(agents, name)(env), runs, checkpoints=marks)
            for name in ("Thompson", "KLUCB", "UCB1", "EpsilonGreedy")
        }
        rlsuite.plot_regret(played, env, ax=ax)
        top = 2.5 * rlsuite.lai_robbins(env) * np.log(pulls)
        ax.set(xlim=(10, pulls), ylim=(0, top))
        ax.set_title(title, fontsize="medium")
    figure.savefig(folder / "bandit_regret.png", dpi=90)


def drift(folder, runs=100):
    env = gym.make("rlsuite/Bandit-v0", k=5, switch_every=1000, horizon=10_000)
    players = [
        agents.Thompson(env),
        agents.Thompson(env, discount=0.995),
        agents.KLUCB(env, window=500),
        agents.UCB1(env, c=0.5, discount=0.995),
        agents.EpsilonGreedy(env),
        agents.EpsilonGreedy(env, step_size=0.1),
    ]
    regrets = [rlsuite.play_runs(player, runs, checkpoints=()).regrets[:, -1] for player in players]
    rows = [[f"`{p!r}`", interval(r, 0)] for p, r in zip(players, regrets, strict=True)]
    table(["Agent", "Regret"], rows)


def digits(folder, pulls=5000):
    train, test = (gym.make("rlsuite/ContextualBandit-v0", split=s) for s in ("train", "test"))
    rows = []
    for name in "LinUCB", "LinearThompson", "LearnerBandit":
        agent = getattr(agents, name)(train, seed=0).learn(pulls)
        right = rlsuite.evaluate(agent, test, episodes=10).mean / 10
        rows.append([f"`{name}`", f"{agent.history.info['regret'].sum():,.0f}", f"{right:.0f}"])
    table(["Agent", "Mistakes while learning", "% right on the test rows"], rows)


if __name__ == "__main__":
    parts = {f.__name__: f for f in (gittins, values, distance, regret, drift, digits)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(parts)}; by default, all")
    parser.add_argument("--out", type=Path, default=Path("build"))
    options = parser.parse_args()
    if unknown := set(options.names) - set(parts):
        parser.error(f"unknown part {unknown.pop()!r}")
    options.out.mkdir(parents=True, exist_ok=True)
    for part in options.names or parts:
        parts[part](options.out)
