"""What all bandit environments offer in Python."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rlsuite.core import checks
from rlsuite.core.arrays import Array, copy_into
from rlsuite.core.env import CompiledEnv
from rlsuite.core.jit import jit
from rlsuite.core.loops import Run, new_run
from rlsuite.core.pacing import Pacer
from rlsuite.envs.bandit.rules import ARM_PULLS, BEST, MAX_SIZE, MEANS, PULLS, REGRET


@functools.cache
def _best_sums(reset: Any, step: Any) -> Callable[..., None]:
    @jit
    def add_up(params: Any, first: Array, run: Run, seeds: Array, pulls: int, sums: Array) -> None:
        for i in range(seeds.size):
            copy_into(run.state, first)
            run.env_rng[0] = seeds[i]
            reset(params, run.state, run.env_rng, run.obs, run.mask)
            for _ in range(pulls):
                sums[i] += run.state[BEST]
                step(params, run.state, run.action, run.env_rng, run.obs, run.mask, run.info)

    return add_up


def checked_means(name: str, values: Any, ndim: int = 1) -> Array:
    """Return an option that must be a list, or a table, of finite numbers."""
    shape = "a list of numbers, one for each arm" if ndim == 1 else "a row of numbers for each arm"
    try:
        array = np.asarray(values)
    except ValueError:
        array = np.empty(0)
    if array.dtype.kind not in "iuf" or array.ndim != ndim or array.size == 0:
        raise ValueError(f"{name} must be {shape}; got {values!r:.200}.")
    if not (np.abs(array) <= MAX_SIZE).all():
        raise ValueError(f"{name} must be finite and within ±{MAX_SIZE:g}; got {values!r:.200}.")
    return np.array(array, np.float64, order="C")


def checked_seed(problem_seed: Any) -> int:
    """Return the seed of a problem."""
    return checks.integer("problem_seed", problem_seed, 0, 2**63 - 1)


class ArmsEnv(CompiledEnv):
    """An env whose state is laid out as `rules` describes.

    Attributes
    ----------
    arms : sequence
        The name of each arm.
    noise : float or None
        The standard deviation of Gaussian rewards. None if every reward is 0 or 1.
    """

    arms: Sequence[Any]
    noise: float | None

    @property
    def horizon(self) -> int:
        """The number of pulls in an episode."""
        return int(self.dynamics.params.horizon)

    @property
    def means(self) -> Array:
        """The true mean reward of each arm, for the next pull."""
        return self.state[MEANS].copy()

    @property
    def pulls(self) -> Array:
        """How often each arm has been pulled in this episode."""
        return self.state[ARM_PULLS].astype(np.int64)

    @property
    def regret(self) -> float:
        """What always pulling the best arm would have been expected to add in this episode."""
        return float(self.state[REGRET])

    def best_returns(self, seeds: Array, pulls: int) -> Array:
        """Return the sum of the best means over the first pulls of each seed's episode."""
        rules, sums = self.dynamics, np.zeros(len(seeds))
        add_up, run = _best_sums(rules.reset, rules.step), new_run(self, rules)
        seeds, pulls = np.array(seeds, np.int64), checks.integer("pulls", pulls, 0, self.horizon)
        for span in Pacer().spans(len(seeds)):
            add_up(rules.params, rules.state, run, seeds[span], pulls, sums[span])
        return sums

    def context(self) -> Array | None:
        """Return the present context, if the bandit has one."""
        return None

    def picture(self, agent: Any = None) -> Array:
        """Return the true means, the agent's estimates, the pulls and the regret so far."""
        from rlsuite.envs.bandit.painter import paint

        return paint(self, agent)

    def text(self) -> str:
        """Return a line for each arm, and the regret so far."""
        rows = zip(self.arms, self.means, self.pulls, strict=True)
        lines = [f"arm {name!s:>4}  mean {mean:6.3f}  pulls {n:,}\n" for name, mean, n in rows]
        done = int(self.state[PULLS])
        return "".join(lines) + f"pull {done:,} of {self.horizon:,}, regret {self.regret:.4g}\n"
