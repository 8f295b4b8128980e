"""QuantEcon's DiscreteDP on a saved MDP. Run by planning.py, in the peers' interpreter."""

import time

import numpy as np
from quantecon.markov import DiscreteDP
from scipy import sparse
from timing import serve


def solve(path, gamma, tol, methods, repeats):
    """Return the seconds of the fastest method and its name, and save its values beside `path`."""
    saved = np.load(path)
    moves = sparse.csr_matrix((saved["chances"], saved["next_states"], saved["offsets"]))
    moves.sum_duplicates()
    problem = DiscreteDP(saved["rewards"], moves, gamma, saved["states"], saved["actions"])
    problem.solve("modified_policy_iteration", max_iter=1)  # Compiles.
    results = []
    for method, k in methods:
        most = 200 if method == "policy_iteration" else 10**6  # Ties can make it cycle.
        for _ in range(repeats):
            began = time.perf_counter()
            # Its epsilon bounds the error of the values by half of itself.
            result = problem.solve(method, epsilon=2 * tol, max_iter=most, k=k)
            name = method.replace("_", " ") + (f", k = {k}" if k else "")
            results.append((time.perf_counter() - began, name, result.v))
            if results[-1][0] > 2 * min(seconds for seconds, _, _ in results):
                break
    seconds, name, values = min(results, key=lambda result: result[0])
    np.save(f"{path}.npy", values)
    return seconds, name


if __name__ == "__main__":
    serve(solve)
