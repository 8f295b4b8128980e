"""The ways to play many genomes: compiled on all cores, in a vector env, or one after another.

All give the same rows for the same genomes and seeds.
"""

import copy
import functools
import multiprocessing
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, Protocol

import gymnasium as gym
import numba
import numpy as np
from gymnasium.envs.classic_control.cartpole import CartPoleEnv, CartPoleVectorEnv
from gymnasium.vector.utils import iterate
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit
from numba.extending import intrinsic

from rlsuite.agents.search.policies import Layout, Policy, Shape
from rlsuite.core.arrays import Array, copy_into, padded, padded_copy
from rlsuite.core.codecs import Codec, full_mask, mask_size, mask_writer
from rlsuite.core.contracts import Dynamics
from rlsuite.core.fusion import alteration, layers, mask_source
from rlsuite.core.hints import on_stack
from rlsuite.core.history import LENGTH, RETURN
from rlsuite.core.jit import bind, compiled, kernel, with_size
from rlsuite.core.loops import Run, episode_kernel, new_run, small_sizes
from rlsuite.core.pacing import Pacer
from rlsuite.core.rng import stream
from rlsuite.core.wrappers import OfferMasks

#: Work shorter than this is not worth waking a thread for.
_THREAD_SECONDS = 2e-4
#: A thread takes its part of a batch in about this many pieces, so that all finish together.
_CLAIMS = 64
_MOST_UNROLLED = 16


class Jobs(NamedTuple):
    """Episodes to play, and their results."""

    genomes: Array
    #: For each episode, the row of `genomes` that plays it, and its seed.
    owners: Array
    seeds: Array
    #: A row for each episode, laid out like a history's.
    rows: Array
    #: For each of the first few episodes, a `Policy.moments`.
    moments: Array


class Player(Protocol):
    """Plays jobs."""

    def play(self, jobs: Jobs, first: int) -> int:
        """Play a short while's episodes from `first` on, and return where the next call starts."""


def free_cores() -> int:
    """Return the cores to use. A worker of a study has one: the others run beside it."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or multiprocessing.parent_process() is not None:
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _fetch_and_add(typing_context: Any, counter: Any, amount: Any) -> Any:
    """Add to the first entry of an int64 array that threads share, and return what it held."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = context.make_array(counter)(context, builder, args[0]).data
        return builder.atomic_rmw("add", address, args[1], "monotonic")

    return numba.int64(counter, numba.int64), generate


_claim = intrinsic(_fetch_and_add)


@functools.cache
def _population_loop(
    reset: Any, step: Any, policy: Any, sizes: tuple[int, ...], masked: bool
) -> Callable[..., None]:
    """Return the loop that claims jobs and plays them. `sizes` are `_fixed_sizes`."""
    obs_size, mask_size, info_size, state_size, action_size, values, inputs, outputs = sizes
    all_legal, is_constant = np.ones(max(mask_size, 1), np.int8), not masked and mask_size > 0

    @kernel
    def decide(
        memory: Policy, obs: Array, mask: Array, rng: Array, action: Array, deterministic: bool
    ) -> None:
        if is_constant:  # The compiler folds a constant mask away.
            policy(memory, obs, all_legal, rng, action, deterministic)
        else:
            policy(memory, obs, mask, rng, action, deterministic)

    play = episode_kernel(reset, step, decide)

    def score(setting: Any, jobs: Jobs, limit: int, claimed: Array, stop: int, share: int) -> None:
        params, state, given, buffers, rng, moments, row = setting
        run = Run(
            on_stack(buffers.state, state_size),
            on_stack(buffers.env_rng, 1),
            on_stack(buffers.obs, 1) if obs_size == 1 else with_size(buffers.obs, obs_size),
            with_size(buffers.mask, mask_size),
            buffers.next_obs,
            buffers.next_mask,
            on_stack(buffers.action, action_size),
            with_size(buffers.info, info_size),
        )
        layout = Layout(
            with_size(given.values, values),
            with_size(given.features, inputs),
            with_size(given.scores, outputs),
            given.listed,
            given.choices,
            given.ranges,
            given.work,
        )
        while True:
            first = _claim(claimed, share)
            if first >= stop:
                return
            for job in range(first, min(first + share, stop)):
                sums = moments[: moments.size * (job < len(jobs.moments))]
                for i in range(sums.size):
                    sums[i] = 0.0
                memory = Policy(jobs.genomes[jobs.owners[job]], sums, layout)
                play(params, state, memory, run, rng, jobs.seeds[job], limit, True, row)
                # Results gather apart from other threads', which would fight over cache lines.
                copy_into(jobs.rows[job], row)
                if sums.size:
                    copy_into(jobs.moments[job], sums)

    return score


def _fixed_sizes(run: Run, layout: Layout) -> tuple[int, ...]:
    """Return the lengths to compile in as constants, or -1: `small_sizes`, then the layout's."""
    seen, *others = small_sizes(run)
    if layout.values.size:  # One-hot features are as many as the states; each size would compile.
        inputs = -1
    else:
        seen, inputs = _if_few(run.obs), _if_few(layout.features)
    return seen, *others, _if_few(layout.values), inputs, _if_few(layout.scores)


def _if_few(array: Array) -> int:
    """Return a short array's length, or -1. A long loop that is unrolled is not vectorised."""
    return array.size if array.size <= _MOST_UNROLLED else -1


class FusedPlayer:
    """Plays with the policy and the env's kernels in one compiled loop, on several threads."""

    def __init__(
        self, env: gym.Env[Any, Any], rules: Dynamics, shape: Shape, limit: int, threads: int | None
    ) -> None:
        self._env, self._rules, self._shape, self._limit = env, rules, shape, limit
        self._threads, self._pacer, self._job_seconds = threads, Pacer(8), 0.0
        self._settings = [self._setting()]
        _, _, layout, run, *_ = self._settings[0]
        sizes = _fixed_sizes(run, layout)
        self._loop = _population_loop(rules.reset, rules.step, shape.kernel, sizes, rules.masked)
        # Its threads start when they are first needed, and end with the player.
        self._pool = ThreadPoolExecutor(threads or os.cpu_count())

    def _setting(self) -> tuple[Any, ...]:
        rules, shape = self._rules, self._shape
        buffers = padded(2 * shape.normalised), padded(RETURN + 1 + len(rules.info_keys))
        layout, run = shape.policy().scratch, new_run(self._env, rules)
        return rules.private_params(), rules.state, layout, run, stream(0), *buffers

    def play(self, jobs: Jobs, first: int) -> int:
        """Play about 30 ms of episodes. Each thread claims a few whenever it is free."""
        cores = self._threads or free_cores()
        stop = min(len(jobs.seeds), first + max(self._pacer.size, cores))
        worthwhile = int((stop - first) * self._job_seconds / _THREAD_SECONDS)
        threads = max(1, min(cores, stop - first, self._threads or worthwhile))
        self._settings += [self._setting() for _ in range(len(self._settings), threads)]
        claimed = padded_copy(np.array([first], np.int64))
        work = jobs, self._limit, claimed, stop, max(1, (stop - first) // (_CLAIMS * threads))
        score = compiled(self._loop, (self._settings[0], *work))
        began = time.perf_counter()
        # After Ctrl-C a helper may still be using its buffers, so they are kept only on success.
        settings, self._settings = self._settings, self._settings[:1]
        helpers = [self._pool.submit(score, own, *work) for own in settings[1:threads]]
        score(settings[0], *work)
        for helper in helpers:
            if not helper.cancel():  # One that has not started has nothing left to claim.
                helper.result()
        self._settings = settings
        seconds = time.perf_counter() - began
        self._job_seconds = seconds * threads / (stop - first)
        self._pacer.adjust(stop - first, seconds)
        return stop


class SinglePlayer:
    """Plays on the env itself, so that its wrappers see every step."""

    def __init__(
        self, env: gym.Env[Any, Any], shape: Shape, limit: int, info_keys: tuple[str, ...]
    ) -> None:
        self._env, self._limit, self._keys = env, limit, info_keys
        seen, taken = Codec(env.observation_space, "observation"), Codec(env.action_space, "action")
        obs, mask, action = seen.buffer(), full_mask(env.action_space), taken.buffer()
        self._policy = shape.policy()._replace(moments=padded(2 * shape.normalised))
        decide = bind(shape.kernel, self._policy, obs, mask, stream(0), action, True)
        self._calls = seen.writer(obs), mask_writer(mask), decide, taken.reader(action)

    def play(self, jobs: Jobs, first: int) -> int:
        """Play one episode."""
        write_obs, write_mask, decide, read_action = self._calls
        self._policy.genome[:], self._policy.moments[:] = jobs.genomes[jobs.owners[first]], 0.0
        obs, info = self._env.reset(seed=int(jobs.seeds[first]))
        step, mask_of, keys = self._env.step, mask_source(self._env, info), self._keys
        length, total, sums, ended = 0, 0.0, np.zeros(len(keys)), False
        while length < self._limit and not ended:
            write_obs(obs)
            if mask_of:
                write_mask(mask_of(info), False)
            decide()
            obs, reward, terminated, truncated, info = step(read_action())
            length, total, ended = length + 1, total + float(reward), terminated or truncated
            if keys:
                sums += [info.get(key, 0.0) for key in keys]
        jobs.rows[first, LENGTH:] = length, total, *sums
        jobs.moments[first : first + 1] = self._policy.moments
        return first + 1


class Slots(NamedTuple):
    """The buffers through which Python feeds a wave, with a row for each slot of a vector env."""

    obs: Array
    masks: Array
    actions: Array
    rewards: Array
    terminated: Array
    truncated: Array
    playing: Array


@functools.cache
def _wave_kernel(policy: Any) -> Callable[..., int]:
    @kernel
    def turn(layout: Any, wave: Jobs, slots: Slots, rng: Array) -> int:
        """Count the last step and choose the next. Return how many play on, or -1 for bad input."""
        count = 0
        for i in range(slots.playing.size):
            obs, playing = slots.obs[i], slots.playing[i]
            if playing:
                wave.rows[i, LENGTH] += 1
                wave.rows[i, RETURN] += slots.rewards[i]
                playing = slots.playing[i] = not (slots.terminated[i] or slots.truncated[i])
            for j in range(obs.size):
                if playing and not np.isfinite(obs[j]):
                    return -1
            if playing or slots.masks.size:  # A finished slot plays on, and must play legally.
                watched = playing and i < len(wave.moments)
                moments = wave.moments[i] if watched else wave.rows[i, :0]
                memory = Policy(wave.genomes[wave.owners[i]], moments, layout)
                policy(memory, obs, slots.masks[i], rng, slots.actions[i], True)
            count += playing
        return count

    return turn


class VectorPlayer:
    """Plays a wave of episodes side by side, one in each of a vector env's slots."""

    def __init__(
        self, envs: Any, shape: Shape, limit: int, info_keys: tuple[str, ...], masked: bool
    ) -> None:
        self._envs, self._shape, self._limit, self._keys = envs, shape, limit, info_keys
        self._seen = Codec(envs.single_observation_space, "observation")
        self._taken, self._masked = Codec(envs.single_action_space, "action"), masked

    def start(self, seeds: list[int]) -> tuple[Any, dict[str, Any]]:
        """Reset each slot from its own seed."""
        started: tuple[Any, dict[str, Any]] = self._envs.reset(seed=seeds)
        return started

    def play(self, jobs: Jobs, first: int) -> int:
        """Play as many episodes as there are slots, until the last has ended."""
        envs, seen, taken, width = self._envs, self._seen, self._taken, self._envs.num_envs
        stop = min(len(jobs.seeds), first + width)
        chosen = np.minimum(np.arange(first, first + width), stop - 1)
        rows, moments = np.zeros((width, jobs.rows.shape[1])), jobs.moments[first:stop]
        rows[:, LENGTH], moments[:] = -1, 0.0  # The first turn counts the reset.
        wave = Jobs(jobs.genomes, jobs.owners[chosen], jobs.seeds[chosen], rows, moments)
        obs, action = np.zeros((width, seen.size), seen.dtype), np.clip(0, taken.low, taken.high)
        actions = np.tile(action.astype(taken.dtype), (width, 1))
        masks = np.ones((width, mask_size(taken.space)), np.int8)
        flags = np.zeros(width, bool), np.zeros(width, bool), np.arange(width) < stop - first
        slots = Slots(obs, masks, actions, np.zeros(width), *flags)
        layout = self._shape.policy().scratch
        turn = bind(_wave_kernel(self._shape.kernel), layout, wave, slots, stream(0))
        is_box, nested = isinstance(seen.space, gym.spaces.Box), seen.space.shape is None
        batch, info = self.start(wave.seeds.tolist())
        for step in range(self._limit + 1):
            listed = list(iterate(envs.observation_space, batch)) if nested else batch
            obs[:] = batch.reshape(obs.shape) if is_box else seen.encode(listed)[0]
            if self._masked:
                masks[:] = info["action_mask"]
            if step == self._limit:
                slots.truncated[:] = True
            if (playing := turn()) < 0:
                seen.encode(listed)  # It names the observation that is not finite.
            if playing <= 0:
                break
            outcome = envs.step(taken.decode(actions))
            batch, slots.rewards[:], slots.terminated[:], slots.truncated[:], info = outcome
            for column, key in enumerate(self._keys, RETURN + 1):
                rows[:, column] += slots.playing * info.get(key, 0.0)
        jobs.rows[first:stop] = rows[: stop - first]
        return stop


def copies_player(
    env: gym.Env[Any, Any], mode: str, shape: Shape, limit: int, info_keys: tuple[str, ...]
) -> VectorPlayer:
    """Return a player on copies of `env`, in this process ("sync") or one a core ("async")."""
    if env.action_space.shape is None:
        raise ValueError(f"vectorization_mode needs actions that are arrays: {env.action_space}.")
    masked = mask_size(env.action_space) > 0
    make = functools.partial(copy.deepcopy, OfferMasks(env) if masked else env)
    if mode == "sync":
        return VectorPlayer(gym.vector.SyncVectorEnv([make] * 8), shape, limit, info_keys, masked)
    envs = gym.vector.AsyncVectorEnv([make] * free_cores(), context="spawn")
    return VectorPlayer(envs, shape, limit, info_keys, masked)


class CartPolePlayer(VectorPlayer):
    """Plays on Gymnasium's native vector CartPole, with the physics of the given env.

    Its slots share one generator, so each takes the start that a single env draws from its seed.
    """

    _PHYSICS = (
        "gravity masscart masspole total_mass length polemass_length force_mag tau "
        "kinematics_integrator theta_threshold_radians x_threshold _sutton_barto_reward"
    )

    def __init__(self, env: gym.Env[Any, Any], width: int, shape: Shape, limit: int) -> None:
        super().__init__(CartPoleVectorEnv(width, limit), shape, limit, (), False)
        self._physics, self._single = env.unwrapped, CartPoleEnv()

    @staticmethod
    def suits(env: gym.Env[Any, Any]) -> bool:
        """Return whether `env` is a CartPole that nothing alters or watches."""
        *wrappers, core = layers(env)
        usual = all(type(w) in (TimeLimit, OrderEnforcing, PassiveEnvChecker) for w in wrappers)
        return usual and type(core) is CartPoleEnv and not (alteration(env) or core.render_mode)

    def start(self, seeds: list[int]) -> tuple[Any, dict[str, Any]]:
        """Put each slot where its seed starts."""
        for name in self._PHYSICS.split():
            setattr(self._envs, name, getattr(self._physics, name))
        self._envs.reset(seed=0)
        starts = {}
        for seed in set(seeds):
            self._single.reset(seed=seed)
            starts[seed] = self._single.state
        self._envs.state = np.array([starts[seed] for seed in seeds]).T.copy()
        return self._envs.state.T.astype(np.float32), {}
