"""Scores a policy beside the best possible one."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from rlsuite.agents.planning.evaluation import policy_return, schedule_return
from rlsuite.agents.planning.plan import Plan
from rlsuite.agents.policies import action_table
from rlsuite.core import checks
from rlsuite.core.agent import Agent
from rlsuite.core.arrays import Array
from rlsuite.core.env import CompiledEnv
from rlsuite.core.fusion import fuse, has_model, model_of, step_limit
from rlsuite.core.history import END, LENGTH, RETURN
from rlsuite.core.loops import rollout
from rlsuite.core.mdp import FiniteMDP
from rlsuite.core.progress import Progress
from rlsuite.lab.markup import html
from rlsuite.lab.playing import env_for, episode_seeds, play
from rlsuite.lab.references import Reference, planned_return, reference


@dataclass(frozen=True, eq=False, repr=False)
class Score:
    """How well a policy plays. All returns are undiscounted.

    Attributes
    ----------
    mean : float
        The expected return if `exact`; otherwise the mean of `returns`, or where the env reports
        each step's regret, the optimum less that.
    exact : bool
        Whether `mean` was computed from the env's model.
    standard_error : float
        Zero if `exact`, and NaN after a single episode.
    optimum, regret : float or None
        The best possible mean return, and how far `mean` falls short of it.
    reference : str or None
        What kind of best the optimum is.
    returns, lengths, truncated : ndarray
        For each episode played: its return, its length, and whether it was cut short.
    info : dict of ndarray
        For each number that the env reports in `info`, its sum over each episode.
    """

    mean: float
    standard_error: float
    exact: bool
    optimum: float | None
    regret: float | None
    reference: str | None
    returns: Array
    lengths: Array
    truncated: Array
    info: dict[str, Array]
    _plan: Callable[[], float | None] | None = field(default=None)

    @cached_property
    def planned(self) -> float | None:
        """What the exact plan for the agent's discount earns: the most that learning aims at.

        It can be less than `optimum`, whose policy may see the clock.
        """
        return self._plan() if self._plan else None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"planned": self.planned, "_plan": None}

    def _figures(self) -> dict[str, str]:
        spread = self.standard_error if self.standard_error > 1e-12 * abs(self.mean) else 0
        sampled = "(one episode)" if len(self.returns) == 1 else f"± {spread:.2g}"
        figures = {"mean return": f"{self.mean:.6g} {'(exact)' if self.exact else sampled}"}
        if self.optimum is not None:
            figures |= {"optimum": f"{self.optimum:.6g}", "regret": f"{self.regret:.3g}"}
        return figures

    def __repr__(self) -> str:
        return ", ".join(f"{name} {figure}" for name, figure in self._figures().items())

    def _repr_html_(self) -> str:
        """Show a table in a notebook."""
        cells = self._figures() | {"reference": self.reference or "none is known"}
        cells["episodes played"] = f"{len(self.returns):,}"
        table = html(list(cells), [list(cells.values())])
        sums = [[key, f"{values.mean():.4g}"] for key, values in self.info.items()]
        return table + (html(["info", "mean sum in an episode"], sums) if sums else "")


def evaluate(
    agent: Any,
    env: gym.Env[Any, Any] | None = None,
    *,
    episodes: int = 100,
    seed: int | None = 0,
    deterministic: bool = True,
    max_steps: int | None = None,
    optimum: float | None = None,
) -> Score:
    """Score a policy. It never alters training, even from a callback.

    On a finite MDP the mean is exact wherever the policy can be tabulated.

    Parameters
    ----------
    agent
        One of our agents, anything with stable-baselines3's `predict`, a `Plan`, a function of the
        observation, or an array with an action (or a row of probabilities) for each state.
    env : gymnasium.Env, optional
        By default, the agent's.
    episodes, seed : int
        How many episodes to play, and the seed that they all follow from.
    deterministic : bool
        Whether to ask for the greedy policy.
    max_steps : int, optional
        Cuts episodes short. An env with no limit of its own is cut after 10,000 steps.
    optimum : float, optional
        The best possible mean return, for an env whose own is unknown.
    """
    env = env_for(agent, env)
    if isinstance(agent, Agent):
        agent.check_ready()
    seeds, limit = episode_seeds(seed, episodes), step_limit(env, max_steps)
    mdp = model_of(env) if has_model(env, through_features=True) else None
    expected = None if mdp is None else _expected(agent, env, mdp, limit, deterministic)
    rows, keys = play_episodes(agent, env, seeds, limit, deterministic=deterministic)
    returns, info = (
        rows[:, RETURN].copy(),
        dict(zip(keys, rows[:, RETURN + 1 :].T.copy(), strict=True)),
    )
    if optimum is None:
        best = reference(env, seeds, limit)
    else:
        best = Reference(checks.number("optimum", optimum), "given")
    mean = float(returns.mean()) if expected is None else expected
    regret = None if best is None else best.value - mean
    samples = returns
    if best is not None and best.regret_key is not None:  # Regrets leave out the rewards' noise.
        regret = float(info[best.regret_key].mean())
        mean = best.value - regret
        samples = (best.value if best.returns is None else best.returns) - info[best.regret_key]
    if regret is not None and abs(regret) <= 1e-11 * abs(mean):  # Two sums, rounded differently.
        regret = 0.0
    spread = float(samples.std(ddof=1)) / math.sqrt(len(seeds)) if len(seeds) > 1 else math.nan
    gamma = getattr(agent, "gamma", 0.99)
    return Score(
        mean=mean,
        standard_error=spread if expected is None else 0.0,
        exact=expected is not None,
        optimum=None if best is None else best.value,
        regret=regret,
        reference=None if best is None else best.kind,
        returns=returns,
        lengths=rows[:, LENGTH].astype(np.int64),
        truncated=rows[:, END] != 0,
        info=info,
        _plan=None if mdp is None else lambda: planned_return(mdp, gamma, limit),
    )


def play_episodes(
    agent: Any, env: gym.Env[Any, Any], seeds: Array, limit: int, *, deterministic: bool = True
) -> tuple[Array, tuple[str, ...]]:
    """Return a row for each episode, as a fused rollout writes it, and the `info` keys in it."""
    core = env.unwrapped
    keys = core.dynamics.info_keys if isinstance(core, CompiledEnv) else ()
    policy = agent.compiled_policy() if isinstance(agent, Agent) else None
    if policy is not None and (fused := fuse(env)) is not None:
        fused = fused._replace(limit=limit)
        return rollout(env, fused, policy, seeds, deterministic=bool(deterministic)), keys
    rows = np.zeros((len(seeds), RETURN + 1 + len(keys)))
    with Progress("Evaluating") as progress:
        for number, (row, seed) in enumerate(zip(rows, seeds.tolist(), strict=True)):
            for step in play(agent, env, seed, limit, deterministic=deterministic):
                if keys:
                    row[RETURN + 1 :] += [step.info.get(key, 0.0) for key in keys]
            row[END], row[LENGTH], row[RETURN] = not step.terminated, step.number, step.total
            progress.update((number + 1) / len(seeds))
    return rows, keys


def _expected(
    agent: Any, env: gym.Env[Any, Any], mdp: FiniteMDP, limit: int, deterministic: bool
) -> float | None:
    """Return the exact mean return, if the agent's actions can be listed."""
    if isinstance(agent, Plan) and agent.schedule is not None:
        return schedule_return(mdp, agent.schedule, limit)
    if isinstance(agent, Agent) and (timetable := agent.timetable()) is not None:
        return schedule_return(mdp, timetable, limit)
    table = _tabulated(agent, env, mdp, deterministic)
    return None if table is None else policy_return(mdp, table, limit)


def _tabulated(
    agent: Any, env: gym.Env[Any, Any], mdp: FiniteMDP, deterministic: bool
) -> Array | None:
    """Return the policy in every state, unless it might depend on more than the state."""
    if (table := action_table(agent, env)) is not None or not deterministic:
        return table
    masks = mdp.action_mask | mdp.terminal[:, None]
    features = getattr(env.unwrapped, "observations", None)
    if isinstance(agent, Agent):
        table = agent.tabulate(masks) if features is None else agent.tabulate(masks, features)
    elif type(agent).__module__.startswith(("stable_baselines3.", "sb3_contrib.")):
        given = {"action_masks": masks} if checks.accepts(agent.predict, "action_masks") else {}
        seen = np.arange(mdp.n_states) if features is None else features
        table, state = agent.predict(seen, deterministic=True, **given)
        table = table if state is None else None
    if table is not None and table.ndim == 1:  # The env plays an illegal action as the first legal.
        table = np.where(mdp.legal[np.arange(mdp.n_states), table], table, mdp.legal.argmax(axis=1))
    return table
