"""The peer of CMAES: the `cma` package with a linear policy, over Gymnasium's vector CartPole."""

import time

import numpy as np
from gymnasium.envs.classic_control.cartpole import CartPoleVectorEnv
from timing import serve

SOLVED = 475


def returns(envs, decide, seed):
    """Return what each slot earns in one episode."""
    obs, _ = envs.reset(seed=seed)
    totals, playing = np.zeros(envs.num_envs), np.ones(envs.num_envs, bool)
    while playing.any():
        obs, _, terminated, truncated, _ = envs.step(decide(obs))
        totals += playing
        playing &= ~(terminated | truncated)
    return totals


def seconds_to_solve(build, generation, decide):
    """Time `build` and each `generation`, until `decide` averages 475 in 100 untimed episodes."""
    judge, began = CartPoleVectorEnv(100), time.perf_counter()
    searcher, seconds = build(), 0.0
    for _ in range(200):
        generation(searcher)
        seconds += time.perf_counter() - began
        if returns(judge, lambda obs: decide(searcher, obs), 12345).mean() >= SOLVED:
            return seconds
        began = time.perf_counter()
    return np.inf


def cma_seconds(seeds, population):
    """Return the time to solve for each seed, after one run to warm up."""
    import cma

    def solve(seed):
        envs = CartPoleVectorEnv(population)

        def generation(search):
            candidates = search.ask()
            weights = np.array(candidates)
            totals = returns(
                envs,
                lambda obs: (np.einsum("ij,ij->i", weights[:, :4], obs) + weights[:, 4] > 0) * 1,
                1000 * seed + search.countiter,
            )
            search.tell(candidates, (-totals).tolist())

        options = {"popsize": population, "seed": seed + 1, "verbose": -9}
        return seconds_to_solve(
            lambda: cma.CMAEvolutionStrategy(np.zeros(5), 1.0, options),
            generation,
            lambda search, obs: (obs @ search.mean[:4] + search.mean[4] > 0) * 1,
        )

    return [solve(seed) for seed in [0, *range(seeds)]][1:]


if __name__ == "__main__":
    serve(cma_seconds)
