"""Population scoring, CMAES on CartPole and the native VecEnv, each beside what it must match."""

import os
import statistics
import time

import gymnasium as gym
import numpy as np
from peer_search import seconds_to_solve
from stable_baselines3.common.vec_env import DummyVecEnv
from timing import one_core, peer, rate, row

import rlsuite
from rlsuite.agents import CMAES
from rlsuite.families import FAMILIES

ENVS = {"Grid, coordinates": ("rlsuite/Grid-v0", {"observation": "coordinates"})} | {
    entry.id: (entry.id, {}) for family in FAMILIES for entry in family.envs
}
SEEDS, STEPS, POPULATION_STEPS = 20, 200, 1_000_000


def vector_rate(env_id, options):
    """Return steps a second for 1,024 envs, on random legal actions drawn beforehand."""
    envs, rng, actions, times = (
        gym.make_vec(env_id, 1024, **options),
        np.random.default_rng(0),
        [],
        [],
    )
    envs.action_space.seed(0)
    info = envs.reset(seed=0)[1]
    for _ in range(40):
        if (masks := info.get("action_mask")) is None:
            actions.append(envs.action_space.sample())
        else:
            actions.append((masks + rng.random(masks.shape)).argmax(axis=1))
        info = envs.step(actions[-1])[-1]
    for _ in range(4):
        envs.reset(seed=0)
        began = time.perf_counter()
        for batch in actions:
            envs.step(batch)
        times.append(time.perf_counter() - began)
    return 1024 * len(actions) / min(times)


def population_rate(env_id, options, threads):
    """Return steps a second while scoring 128 random linear policies."""
    agent = CMAES(gym.make(env_id, **options), policy="linear", threads=threads, seed=0)
    vectors = np.random.default_rng(0).normal(size=(128, agent.optimizer.best.size))
    steps = agent.play_population(vectors, range(2)).lengths.sum()
    seeds = range(2 * max(1, int(POPULATION_STEPS // steps)))
    steps = agent.play_population(vectors, seeds).lengths.sum()
    return rate(lambda: agent.play_population(vectors, seeds), steps, 3)


def cmaes_seconds(seed):
    def generation(agent):
        before = agent.generation
        agent.learn(10**7, callback=lambda _: agent.generation == before, every=1000)

    return seconds_to_solve(
        lambda: CMAES(gym.make("CartPole-v1"), seed=seed),
        generation,
        lambda agent, obs: agent.predict(obs, deterministic=True)[0],
    )


def stepping_rate(envs):
    envs.seed(0)
    envs.reset()
    envs.action_space.seed(0)
    actions = [np.array([envs.action_space.sample() for _ in range(64)]) for _ in range(20)]
    return rate(lambda: [envs.step(actions[i % 20]) and None for i in range(STEPS)], 64 * STEPS, 2)


def millions(steps):
    return f"{steps / 1e6:,.2f}M steps/s"


def main():
    print("| Work | Ours | Peer | Ratio | Target |\n|---|---|---|---|---|")
    if len(os.sched_getaffinity(0)) > 1 if hasattr(os, "sched_getaffinity") else True:
        for name, made in ENVS.items():
            two, one = population_rate(*made, 2), population_rate(*made, 1)
            work = f"Population on two cores, {name}"
            row(work, millions(two), f"one core, {millions(one)}", two / one, "1.8×")
    one_core()
    for name, made in ENVS.items():
        ours, theirs = population_rate(*made, 1), vector_rate(*made)
        work = f"Population with a linear policy, {name}"
        row(work, millions(ours), f"its vector env, {millions(theirs)}", ours / theirs, "0.7×")

    cmaes_seconds(0)
    ours = statistics.median(cmaes_seconds(seed) for seed in range(SEEDS))
    for population in 8, 64:  # cma's own default, and ours.
        theirs = statistics.median(peer("peer_search.py", "cma_seconds", SEEDS, population))
        work = f"CMAES solving CartPole, median of {SEEDS} seeds"
        row(
            work,
            f"{ours:.3f} s",
            f"cma, {population} candidates, {theirs:.3f} s",
            theirs / ours,
            "1×",
        )

    for name, (env_id, options) in ENVS.items():
        ours = stepping_rate(rlsuite.make_vec_env(env_id, 64, **options))
        theirs = stepping_rate(DummyVecEnv([lambda i=env_id, o=options: gym.make(i, **o)] * 64))
        work = f"stable-baselines3 stepping 64 envs, {name}"
        row(work, millions(ours), f"DummyVecEnv, {millions(theirs)}", ours / theirs, "10×")


if __name__ == "__main__":
    main()
