"""The fused loops: an agent's kernels and an environment's, inlined into one compiled function."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from rlsuite.core.arrays import Array, copy_into, padded, padded_copy
from rlsuite.core.codecs import Codec, full_mask
from rlsuite.core.contracts import CompiledPolicy, Dynamics, Kernels, Transition
from rlsuite.core.fusion import Fused
from rlsuite.core.hints import on_stack
from rlsuite.core.history import END, LENGTH, RETURN
from rlsuite.core.jit import compiled, kernel, with_size
from rlsuite.core.pacing import Pacer
from rlsuite.core.rng import stream

#: Positions in a run's clock. `ELAPSED` is zero when the next step needs a reset.
STEPS, ELAPSED, EPISODES = range(3)
_MOST_UNROLLED = 16
POLICY_STREAM = np.uint64(0x5851F42D4C957F2D)


class Run(NamedTuple):
    """A private copy of an env's moving parts."""

    state: Array
    env_rng: Array
    obs: Array
    mask: Array
    next_obs: Array
    next_mask: Array
    action: Array
    info: Array


class Tally(NamedTuple):
    """How far learning has come."""

    clock: Array
    #: The return of the episode so far, then the sum of each info key.
    sums: Array


def new_run(env: gym.Env[Any, Any], dynamics: Dynamics, seed: int = 0) -> Run:
    """Return a run that will play what `env` would after ``reset(seed=seed)``."""
    obs_codec = getattr(env.unwrapped, "obs_codec", None)
    action_codec = getattr(env.unwrapped, "action_codec", None)
    if obs_codec is None or action_codec is None:
        obs_codec = Codec(env.observation_space, "observation")
        action_codec = Codec(env.action_space, "action")
    return Run(
        state=padded_copy(dynamics.state),
        env_rng=stream(seed),
        obs=obs_codec.buffer(),
        mask=full_mask(env.action_space),
        next_obs=obs_codec.buffer(),
        next_mask=full_mask(env.action_space),
        action=action_codec.buffer(),
        info=padded(len(dynamics.info_keys)),
    )


def small_sizes(run: Run) -> tuple[int, ...]:
    """Return the lengths to compile in as constants, so that loops over them unroll; else -1."""
    return (
        1 if run.obs.size == 1 else -1,
        run.mask.size if run.mask.size <= _MOST_UNROLLED else -1,
        run.info.size if run.info.size <= 1 else -1,
        1 if run.state.size == 1 else -1,
        1 if run.action.size == 1 else -1,
    )


@kernel
def _carry(target: Array, source: Array, size: int) -> None:
    """Copy `size` entries between a buffer and its stand-in; none if it has none."""
    for i in range(size):
        target[i] = source[i]


@functools.cache
def training_loop(
    reset: Any, step: Any, kernels: Kernels, sizes: tuple[int, ...], masked: bool
) -> Callable[..., int]:
    """Return the loop that trains until a step count, an episode count or a status."""
    act, update, _, begin = kernels
    obs_size, mask_size, info_size, state_size, action_size = sizes
    # The compiler folds a constant mask away.
    all_legal, is_constant = np.ones(max(mask_size, 1), np.int8), not masked and mask_size > 0

    def train(
        params: Any,
        memory: Any,
        run: Run,
        tally: Tally,
        agent_rng: Array,
        log: Array,
        limit: int,
        last_step: int,
        last_episode: int,
    ) -> int:
        state, action = on_stack(run.state, state_size), on_stack(run.action, action_size)
        obs, next_obs = on_stack(run.obs, obs_size), on_stack(run.next_obs, obs_size)
        mask, next_mask = with_size(run.mask, mask_size), with_size(run.next_mask, mask_size)
        env_rng, rng = on_stack(run.env_rng, 1), on_stack(agent_rng, 1)
        info = with_size(run.info, info_size)
        _carry(state, run.state, state_size)
        _carry(action, run.action, action_size)
        _carry(obs, run.obs, obs_size)
        env_rng[0], rng[0] = run.env_rng[0], agent_rng[0]
        clock, sums = tally
        steps, elapsed, episodes, total = clock[STEPS], clock[ELAPSED], clock[EPISODES], sums[0]
        status = 0
        while steps < last_step and episodes < last_episode and status == 0:
            if elapsed == 0:
                reset(params, state, env_rng, obs, mask)
                begin(memory)
            ended = False
            while steps < last_step and status == 0 and not ended:
                legal, next_legal = (all_legal, all_legal) if is_constant else (mask, next_mask)
                act(memory, obs, legal, rng, action)
                reward, terminated, truncated = step(
                    params, state, action, env_rng, next_obs, next_mask, info
                )
                steps, elapsed, total = steps + 1, elapsed + 1, total + reward
                truncated |= elapsed >= limit
                transition = Transition(
                    obs, legal, action, reward, next_obs, next_legal, terminated, truncated
                )
                status = update(memory, transition, rng)
                for i in range(info.size):
                    sums[1 + i] += info[i]
                _carry(obs, next_obs, obs_size)
                if obs_size < 0:
                    obs, next_obs = next_obs, obs
                if not is_constant:
                    mask, next_mask = next_mask, mask
                ended = terminated | truncated
            if ended:
                log[episodes, END], log[episodes, LENGTH], sums[0] = steps, elapsed, total
                for i in range(sums.size):
                    log[episodes, RETURN + i], sums[i] = sums[i], 0.0
                episodes, elapsed, total = episodes + 1, 0, 0.0
        copy_into(run.obs, obs)
        copy_into(run.mask, mask)
        _carry(run.state, state, state_size)
        _carry(run.action, action, action_size)
        run.env_rng[0], agent_rng[0] = env_rng[0], rng[0]
        clock[STEPS], clock[ELAPSED], clock[EPISODES], sums[0] = steps, elapsed, episodes, total
        return status

    return train


@functools.cache
def episode_kernel(reset: Any, step: Any, policy: Any) -> Callable[..., bool]:
    """Return the kernel that plays one seeded episode into a row laid out like a history's.

    The row's `END` holds 1 if the episode was cut short, and 0 if it terminated.
    """

    @kernel
    def play(
        params: Any,
        first_state: Array,
        memory: Any,
        run: Run,
        rng: Array,
        seed: int,
        limit: int,
        deterministic: bool,
        row: Array,
    ) -> bool:
        state, env_rng, obs, mask, _, _, action, info = run
        copy_into(state, first_state)
        env_rng[0], rng[0] = seed, np.uint64(seed) ^ POLICY_STREAM
        reset(params, state, env_rng, obs, mask)
        for i in range(info.size):
            row[RETURN + 1 + i] = 0.0
        length, total, terminated, truncated = 0, 0.0, False, False
        while length < limit and not (terminated or truncated):
            policy(memory, obs, mask, rng, action, deterministic)
            reward, terminated, truncated = step(params, state, action, env_rng, obs, mask, info)
            length, total = length + 1, total + reward
            for i in range(info.size):
                row[RETURN + 1 + i] += info[i]
        row[END], row[LENGTH], row[RETURN] = not terminated, length, total
        return terminated

    return play


@functools.cache
def _rollout_loop(play: Any) -> Callable[..., None]:
    def roll(setting: Any, seeds: Array, limit: int, deterministic: bool, rows: Array) -> None:
        params, first_state, memory, run, rng = setting
        for i in range(seeds.size):
            play(params, first_state, memory, run, rng, seeds[i], limit, deterministic, rows[i])

    return roll


def rollout(
    env: gym.Env[Any, Any],
    fused: Fused,
    policy: CompiledPolicy,
    seeds: Array,
    *,
    deterministic: bool = True,
) -> Array:
    """Play an episode for each int64 seed, and return rows as `episode_kernel` writes them."""
    rules = fused.dynamics
    roll = _rollout_loop(episode_kernel(rules.reset, rules.step, policy.policy))
    setting = rules.private_params(), rules.state, policy.memory, new_run(env, rules), stream(0)
    rows = np.zeros((len(seeds), RETURN + 1 + len(rules.info_keys)))
    call = compiled(roll, (setting, seeds, fused.limit, deterministic, rows))
    for span in Pacer().spans(len(seeds)):
        call(setting, seeds[span], fused.limit, deterministic, rows[span])
    return rows
