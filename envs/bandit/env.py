"""The k-armed bandit."""

from typing import Any

import numpy as np
from gymnasium import spaces

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.jit import jit
from rlsuite.core.rng import stream
from rlsuite.envs.bandit import rules
from rlsuite.envs.bandit.base import ArmsEnv, checked_means, checked_seed

_draw_arms = jit(rules.draw_arms)


class BanditEnv(ArmsEnv):
    """A row of slot machines: ``rlsuite/Bandit-v0``.

    The action is an arm and the observation is always 0. An episode terminates after `horizon`
    pulls. ``info["regret"]`` is the best true mean less that of the arm pulled.

    The arms last across resets. Arms that move go on moving, until a seeded reset puts them back.

    Parameters
    ----------
    probs : list of float, optional
        The chance that each Bernoulli arm pays 1 rather than 0.
    means : list of float, optional
        The mean of each Gaussian arm.
    k : int, optional
        How many arms to draw instead; by default 10. Chances are uniform, and means are normal
        with a standard deviation of 1.
    rewards : {"bernoulli", "gaussian"}, optional
        By default Bernoulli, unless `means` or `noise` is given.
    noise : float, optional
        The standard deviation of Gaussian rewards; by default 1.
    centre : float
        The mean of the Gaussian means that are drawn.
    horizon : int
    drift : float
        The standard deviation of a random step that every mean takes after each pull.
    switch_every : int, optional
        The arms trade places, all of them, after each such number of pulls.
    problem_seed : int
        Picks the drawn arms.

    Attributes
    ----------
    drawn : bool
        Whether the arms come from `problem_seed`.
    stationary : bool
        Whether they never move.
    """

    def __init__(
        self,
        probs: Any = None,
        *,
        means: Any = None,
        k: int | None = None,
        rewards: str | None = None,
        noise: float | None = None,
        centre: float = 0.0,
        horizon: int = 1000,
        drift: float = 0.0,
        switch_every: int | None = None,
        problem_seed: int = 0,
        render_mode: str | None = None,
    ) -> None:
        gaussian = means is not None or noise is not None
        if rewards is not None:
            kind = checks.choice("rewards", rewards, ("bernoulli", "gaussian"))
            if gaussian and kind == "bernoulli":
                raise ValueError("means and noise are for Gaussian arms. Give probs instead.")
            gaussian = kind == "gaussian"
        if gaussian and probs is not None:
            raise ValueError("probs is for Bernoulli arms, and Gaussian ones take means and noise.")
        given = None if means is None else checked_means("means", means)
        if probs is not None:
            given = checked_means("probs", probs)
            if (outside := np.flatnonzero((given < 0) | (given > 1))).size:
                raise ValueError(
                    f"probs[{outside[0]}] is {given[outside[0]]:g}, but a probability must lie in "
                    "[0, 1]. For arms that pay other amounts, give means."
                )
        if centre != 0 and not (gaussian and given is None):
            raise ValueError('centre is for drawn Gaussian arms: give rewards="gaussian" and k.')
        if given is not None and k not in (None, given.size):
            raise ValueError(f"k is {k!r}, but {given.size} arms are listed. Leave k out.")
        count = (10 if k is None else k) if given is None else given.size
        machines = rules.Machines(
            k=checks.integer("k", count, 1, rules.MAX_ARMS),
            horizon=checks.integer("horizon", horizon, 1, 2**53),
            gaussian=gaussian,
            centre=checks.number("centre", centre, -rules.MAX_SIZE, rules.MAX_SIZE),
            noise=checks.number("noise", 1.0 if noise is None else noise, 0, rules.MAX_SIZE),
            drift=checks.number("drift", drift, 0, rules.MAX_SIZE),
            switch_every=(
                0 if switch_every is None else checks.integer("switch_every", switch_every, 1)
            ),
            start=np.empty(0),
        )
        self.arms, self.noise = range(machines.k), machines.noise if gaussian else None
        self.drawn, self.stationary = given is None, not (machines.drift or machines.switch_every)
        dynamics = rules.new_dynamics(
            rules.reset,
            rules.step_fixed_coins if self.stationary and not gaussian else rules.step,
            machines,
            np.zeros(machines.k) if given is None else given,
            most_counted=machines.switch_every,
        )
        problem_seed = checked_seed(problem_seed)
        if self.drawn:
            _draw_arms(machines, dynamics.state, stream(0), problem_seed)
        dynamics = dynamics._replace(params=machines._replace(start=dynamics.state))
        super().__init__(
            dynamics, spaces.Discrete(1), spaces.Discrete(machines.k), render_mode=render_mode
        )

    def first_means(self, problem_seed: int | None = None) -> Array:
        """Return the means after a seeded reset: of this problem, or of another seed's."""
        state = self.dynamics.state.copy()
        if self.drawn and problem_seed is not None:
            _draw_arms(self.dynamics.params, state, stream(0), checked_seed(problem_seed))
        return state[rules.MEANS]
