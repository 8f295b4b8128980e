"""Ten Bernoulli arms in NumPy, vectorised across runs, and in River, one decision at a time."""

import numpy as np
from timing import rate, serve

K = 10


def across_runs(policy, runs, pulls):
    """Return the mean regret. It spends nothing on breaking ties or on checking rewards."""
    rng = np.random.default_rng(0)
    probs = rng.random((runs, K))
    first = np.arange(runs) * K
    counts, wins, means = np.zeros((3, runs, K))
    flat_probs, flat_counts, flat_wins, flat_means = (
        a.ravel() for a in (probs, counts, wins, means)
    )
    for t in range(pulls):
        if policy == "EpsilonGreedy":
            arms = np.where(
                rng.random(runs) < 0.1, rng.integers(K, size=runs), means.argmax(axis=1)
            )
        elif policy == "UCB1":
            arms = t if t < K else (means + np.sqrt(2 * np.log(t + 1) / counts)).argmax(axis=1)
        else:
            arms = rng.beta(1 + wins, 1 + counts - wins).argmax(axis=1)
        pulled = first + arms
        flat_counts[pulled] = n = flat_counts[pulled] + 1
        flat_wins[pulled] = won = flat_wins[pulled] + (rng.random(runs) < flat_probs[pulled])
        flat_means[pulled] = won / n
    return (pulls * probs.max(axis=1) - (counts * probs).sum(axis=1)).mean()


def numpy_rate(policy, runs, pulls):
    return rate(lambda: across_runs(policy, runs, pulls), runs * pulls, repeats=3)


def river_rate(policy, probs, pulls):
    from river import bandit, proba

    make = {
        "EpsilonGreedy": lambda: bandit.EpsilonGreedy(epsilon=0.1, seed=0),
        "UCB1": lambda: bandit.UCB(delta=1, seed=0),
        "Thompson": lambda: bandit.ThompsonSampling(reward_obj=proba.Beta(), seed=0),
    }[policy]
    arms, draws = list(range(K)), np.random.default_rng(0).random(pulls).tolist()

    def work():
        agent = make()
        for draw in draws:
            arm = agent.pull(arms)
            agent.update(arm, draw < probs[arm])

    return rate(work, pulls, repeats=3)


if __name__ == "__main__":
    serve(numpy_rate, river_rate)
