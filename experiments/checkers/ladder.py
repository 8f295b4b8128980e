"""Rate the ladder: each rung plays the one below it, on every opening with both colours."""

import itertools

from rlsuite.lab.checkers.rating import LADDER, match

if __name__ == "__main__":
    elo = 0.0
    for lower, higher in itertools.pairwise(LADDER):
        result = match(higher, lower, 312)
        elo += result.rating.elo
        print(f"{higher:12} {elo:5.0f}   against {lower}: {result}", flush=True)
