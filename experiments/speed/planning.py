"""`solve` beside QuantEcon's best method, to 1e-6 at gamma 0.99.

    python experiments/speed/planning.py [--quick]

Neither side's time includes building its model. `--quick` leaves out the million-state grid.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from timing import one_core, peer, row, seconds

import rlsuite
from rlsuite.agents import solve

GAMMA, TOL = 0.99, 1e-6
MODIFIED = [("modified_policy_iteration", k) for k in (20, 8, 60)]
# Its policy iteration factors a matrix each round, which is worth trying only on small grids.
ALL = [*MODIFIED, ("value_iteration", 0), ("policy_iteration", 0)]


def grid(side, slip=0.2):
    """Return an open slippery grid, to be crossed from corner to corner."""
    rows = ["S" + "." * (side - 1), *["." * side] * (side - 2), "." * (side - 1) + "G"]
    return gym.make("rlsuite/Grid-v0", layout="\n".join(rows), slip=slip).unwrapped.mdp


def shuffled_maze(side):
    """Return a slippery maze whose states are numbered at random."""
    mdp = gym.make("rlsuite/Grid-v0", layout="maze", size=side, slip=0.2).unwrapped.mdp
    old = np.random.default_rng(0).permutation(mdp.n_states)
    pairs = (old[:, None] * mdp.n_actions + np.arange(mdp.n_actions)).ravel()
    counts = np.diff(mdp.offsets)[pairs]
    offsets = np.append(0, counts.cumsum())
    outcomes = np.arange(offsets[-1]) + np.repeat(mdp.offsets[pairs] - offsets[:-1], counts)
    return rlsuite.FiniteMDP(
        n_actions=mdp.n_actions,
        offsets=offsets,
        probabilities=mdp.probabilities[outcomes],
        next_states=np.argsort(old)[mdp.next_states[outcomes]],
        rewards=mdp.rewards[outcomes],
        terminated=mdp.terminated[outcomes],
        start=mdp.start[old],
    )


def random_mdp(states, actions, successors):
    """Return an MDP with random successors, probabilities and rewards."""
    rng, pairs = np.random.default_rng(0), states * actions
    return rlsuite.FiniteMDP(
        n_actions=actions,
        offsets=np.arange(pairs + 1) * successors,
        probabilities=rng.dirichlet(np.ones(successors), pairs).ravel(),
        next_states=rng.integers(states, size=pairs * successors),
        rewards=rng.random(pairs).repeat(successors),
        terminated=np.zeros(pairs * successors, bool),
        start=np.full(states, 1 / states),
    )


def save_for_peer(mdp, path):
    """Save the live states alone, and one absorbing state if episodes end."""
    numbers, pairs = np.cumsum(~mdp.terminal) - 1, np.flatnonzero(mdp.legal)
    ends = int(mdp.episodic)
    arrays = {
        "chances": (mdp.probabilities, 1.0),
        "next_states": (np.where(mdp.terminated, mdp.n_live, numbers[mdp.next_states]), mdp.n_live),
        "offsets": (np.append(0, mdp.offsets[pairs + 1]), mdp.offsets[-1] + 1),
        "rewards": (mdp.expected_rewards.ravel()[pairs], 0.0),
        "states": (numbers[pairs // mdp.n_actions], mdp.n_live),
        "actions": (pairs % mdp.n_actions, 0),
    }
    np.savez(path, **{k: np.append(v, last)[: v.size + ends] for k, (v, last) in arrays.items()})


def compare(work, mdp, methods, target, repeats=5):
    """Print a row, after checking that both sides found the same values."""
    ours = seconds(lambda: solve(mdp, gamma=GAMMA, tol=TOL), repeats)
    values = solve(mdp, gamma=GAMMA, tol=TOL).values[~mdp.terminal]
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "mdp.npz")
        save_for_peer(mdp, path)
        theirs, name = peer("peer_quantecon.py", "solve", path, GAMMA, TOL, methods, repeats)
        np.testing.assert_allclose(np.load(f"{path}.npy")[: mdp.n_live], values, 0, 2 * TOL)
    row(work, f"{ours:.3g} s", f"{theirs:.3g} s ({name})", theirs / ours, target)


def million():
    """Print the rows of the million-state grid. It runs first, so the peak memory is its own."""
    solve(grid(10), gamma=GAMMA)
    began = time.perf_counter()
    mdp = grid(1000)
    built = time.perf_counter() - began
    solve(mdp, gamma=GAMMA, tol=TOL)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    print(f"| Building a grid of a million states | {built:.2f} s | | | under 3 s |")
    print(f"| Peak memory of building and solving it | {peak:.0f} MB | | | under 1 GB |")
    # A run takes the peer minutes, so it gets only the k that suits it best at side 300.
    compare("Solving it", mdp, MODIFIED[2:], "10×", repeats=1)


if __name__ == "__main__":
    one_core()
    print("| Work | rlsuite | QuantEcon | Ratio | Target |\n|---|---|---|---|---|")
    if "--quick" not in sys.argv:
        million()
    compare("Slippery grid, side 100", grid(100), ALL, "2×")
    compare("The same with slip 2/3", grid(100, 2 / 3), ALL, "2×")
    compare("Slippery grid, side 300", grid(300), MODIFIED, "2×", repeats=3)
    compare("Shuffled maze, side 143", shuffled_maze(143), ALL[:-1], "2×")
    compare("Shuffled maze, side 401", shuffled_maze(401), MODIFIED, "2×", repeats=2)
    for shape in (10_000, 4, 3), (20_000, 10, 10), (200_000, 4, 5):
        compare("Random, {:,} × {} × {}".format(*shape), random_mdp(*shape), MODIFIED, "2×")
