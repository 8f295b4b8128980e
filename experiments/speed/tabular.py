"""The tabular learners beside a JAX scan and bettermdptools, and beside each other."""

import gymnasium as gym
from timing import one_core, peer, rate, row

from rlsuite import agents

#: As many as the JAX peer takes. Each run starts from a new agent, as the peers' runs do.
STEPS = 100 * 65_536
CONSTANT = {"step_size": 0.1, "epsilon": 0.1}
ONE_STEP = {
    "Sarsa": CONSTANT,
    "ExpectedSarsa": CONSTANT,
    "DoubleQLearning": CONSTANT,
    "DelayedQLearning": {"m": 5, "epsilon": 0.1},
}


def speed(name, env, **options):
    learner = getattr(agents, name)
    return rate(lambda: learner(env, seed=0, **options).learn(STEPS, progress=False), STEPS, 3)


def compare(work, ours, other, theirs, target):
    row(work, f"{ours / 1e6:.1f}M/s", f"{other} {theirs / 1e6:.3g}M/s", ours / theirs, target)


def main():
    one_core()
    print("| Work | rlsuite | Beside | Ratio | Target |\n|---|---|---|---|---|")
    for env_id in ("FrozenLake8x8-v1", "Taxi-v4"):
        env, work = gym.make(env_id), f"QLearning on {env_id}"
        constant, default = speed("QLearning", env, **CONSTANT), speed("QLearning", env)
        compare(work, constant, "JAX scan", peer("peer_jax.py", "q_learning", env_id), "2×")
        theirs = peer("peer_bettermdptools.py", "q_learning", env_id, venv="bettermdptools")
        compare(work, constant, "bettermdptools", theirs, "1,000×")
        compare(f"{work}, defaults", default, "constant rates", constant, "0.7×")
        for name, options in ONE_STEP.items():
            work = f"{name} on {env_id}"
            compare(work, speed(name, env, **options), "QLearning", constant, "0.5×")
            compare(f"{work}, defaults", speed(name, env), "QLearning", default, "0.5×")


if __name__ == "__main__":
    main()
