"""The plain loop: Python steps the env, for any env and any agent."""

import inspect
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym
from gymnasium.wrappers import TimeLimit

from rlsuite.core import checks
from rlsuite.core.env import CompiledEnv
from rlsuite.core.fusion import layers, mask_source
from rlsuite.core.history import History
from rlsuite.core.loops import ELAPSED, STEPS, Run, Tally


class Learner(NamedTuple):
    """An agent as the plain loop sees it."""

    #: Takes the observation and mask (or None) from which play goes on.
    look: Callable[[Any, Any], None]
    #: Runs before an episode's first action.
    begin: Callable[[], None]
    choose: Callable[[], Any]
    #: Takes the reward, next observation, next mask, `terminated` and `truncated`.
    observe: Callable[[float, Any, Any, bool, bool], None]


def method_learner(agent: Any) -> Learner:
    """Return a learner that calls an agent's public `act` and `update`."""
    act_takes_mask = "action_mask" in checks.parameter_names(agent.act)
    update_takes = {"action_mask", "next_action_mask"} & {*checks.parameter_names(agent.update)}
    try:
        inspect.signature(agent.update).bind(*range(6), **dict.fromkeys(update_takes))
    except TypeError:
        raise TypeError(
            f"{type(agent).__name__}.update must take (self, observation, action, reward, "
            "next_observation, terminated, truncated)."
        ) from None
    obs: Any = None
    mask = action = obs

    def look(seen: Any, seen_mask: Any) -> None:
        nonlocal obs, mask
        obs, mask = seen, seen_mask

    def choose() -> Any:
        nonlocal action
        action = agent.act(obs, action_mask=mask) if act_takes_mask else agent.act(obs)
        if action is None:
            raise TypeError(f"{type(agent).__name__}.act must return an action; it returned None.")
        return action

    def observe(reward: float, seen: Any, seen_mask: Any, terminated: bool, cut: bool) -> None:
        masks = {"action_mask": mask, "next_action_mask": seen_mask}
        agent.update(
            obs, action, reward, seen, terminated, cut, **{k: masks[k] for k in update_takes}
        )
        look(seen, seen_mask)

    return Learner(look, agent.begin, choose, observe)


def lend(run: Run, elapsed: int, env: gym.Env[Any, Any]) -> Any:
    """Put one of our envs where a run stands, and return its observation."""
    *wrappers, core = layers(env)
    for wrapper in wrappers:
        if isinstance(wrapper, TimeLimit):
            vars(wrapper)["_elapsed_steps"] = elapsed
    core.last_info[:] = run.info
    return core.resume(run.state, run.env_rng, run.obs, run.mask)


class PlainLoop:
    """One call of `learn` on the plain loop.

    With a `run`, the env is one of ours and is borrowed for each chunk. Without one, the call
    starts a new episode from `seed`.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        learner: Learner,
        tally: Tally,
        history: History,
        run: Run | None,
        seed: int,
    ) -> None:
        self._env, self._learner, self._tally, self._history = env, learner, tally, history
        self._run = run
        self._seed: Any = seed if run is None else None
        self._mask_of: Callable[[Any], Any] | None = None
        if run is None:
            tally.clock[ELAPSED], tally.sums[:] = 0, 0.0

    def advance(self, last_step: int, last_episode: int) -> None:
        """Learn until a step count or an episode count."""
        run, core = self._run, self._env.unwrapped
        if run is None or not isinstance(core, CompiledEnv):
            return self._play(last_step, last_episode)
        obs = lend(run, int(self._tally.clock[ELAPSED]), self._env)
        info = {"action_mask": core.mask.copy()} if core.dynamics.masked else {}
        self._mask_of = mask_source(self._env, info)
        if self._tally.clock[ELAPSED]:
            self._learner.look(obs, info.get("action_mask"))
        try:
            return self._play(last_step, last_episode)
        finally:
            run.state[:], run.env_rng[:], run.info[:] = core.state, core.rng, core.last_info
            run.obs[:], run.mask[:] = core.obs, core.mask

    def _play(self, last_step: int, last_episode: int) -> None:
        look, begin, choose, observe = self._learner
        env, history, (clock, kept_sums) = self._env, self._history, self._tally
        steps, elapsed, episodes = clock.tolist()
        total, *sums = kept_sums.tolist()
        step, mask_of, keys, isfinite = env.step, self._mask_of, history.info_keys, math.isfinite
        try:
            while steps < last_step and episodes < last_episode:
                if elapsed == 0:
                    obs, info = env.reset(seed=self._seed)
                    if self._seed is not None:
                        self._seed, self._mask_of = None, mask_source(env, info)
                        mask_of = self._mask_of
                    look(obs, mask_of and mask_of(info))
                    begin()
                obs, given_reward, terminated, truncated, info = step(choose())
                reward = float(given_reward)
                if not isfinite(reward):
                    raise ValueError(
                        f"The env gave the reward {reward} at step {steps + 1}. "
                        "Rewards must be finite."
                    )
                steps, elapsed, total = steps + 1, elapsed + 1, total + reward
                if keys:
                    sums = [old + info.get(key, 0.0) for old, key in zip(sums, keys, strict=True)]
                if terminated or truncated:
                    history.append(steps, elapsed, [total, *sums])
                    episodes, elapsed, total, sums = episodes + 1, 0, 0.0, [0.0] * len(keys)
                observe(reward, obs, mask_of and mask_of(info), terminated, truncated)
        finally:
            clock[STEPS], clock[ELAPSED], kept_sums[:] = steps, elapsed, (total, *sums)
