"""Recorded experience, and its collection from one env or many."""

import copy
import itertools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from rlsuite.agents.policies import chooser
from rlsuite.core import checks
from rlsuite.core.agent import Detached
from rlsuite.core.arrays import Array
from rlsuite.core.codecs import Codec, encode_masks, mask_size
from rlsuite.core.fusion import mask_source
from rlsuite.core.rng import derive_seeds


class Transitions(NamedTuple):
    """Arrays with a row for each step. ``np.savez(path, **data._asdict())`` keeps them.

    A step that was cut by a time limit is not `terminated`, and its next observation is the true
    one, not the next episode's first. Without `next_action_masks`, all actions are legal.
    """

    observations: Array
    actions: Array
    rewards: Array
    next_observations: Array
    terminated: Array
    next_action_masks: Array | None = None


def flattened(data: Any, seen: Codec, taken: Codec) -> Transitions:
    """Return checked, flat rows from `Transitions`, or from a mapping with the same names."""
    if isinstance(data, Mapping):
        for name in {*Transitions._fields[:5]} - {*data}:
            raise ValueError(f"The data has no {name!r}. It has: {checks.some(data)}.")
        for name in {*data} - {*Transitions._fields, "truncated", "infos"}:
            raise ValueError(checks.unknown("column", name, Transitions._fields))
        data = Transitions(**{name: data[name] for name in Transitions._fields if name in data})
    if not isinstance(data, Transitions):
        raise TypeError(f"Expected Transitions, or a dict of their arrays; got {data!r:.200}.")
    lengths = {name: len(rows) for name, rows in data._asdict().items() if rows is not None}
    if len({*lengths.values()}) > 1 or not lengths["rewards"]:
        raise ValueError(f"The arrays need the same number of rows, at least one; got {lengths}.")
    count, size = lengths["rewards"], mask_size(taken.space)
    rewards, ended = np.asarray(data.rewards, float).ravel(), np.ravel(data.terminated)
    if len(rewards) != count or not np.isfinite(rewards).all():
        raise ValueError("Each of the rewards must be one finite number.")
    if len(ended) != count or ended.dtype.kind not in "biuf" or not np.isin(ended, (0, 1)).all():
        raise ValueError("Each entry of terminated must be true or false.")
    given = np.ones(size) if data.next_action_masks is None else data.next_action_masks
    masks, ended = encode_masks(given, count, size, may_be_empty=True), ended != 0
    if len(stuck := np.flatnonzero(~masks.any(axis=1) & ~ended)):
        raise ValueError(f"Rows {checks.some(stuck)} allow no next action, yet did not terminate.")
    pairs = (seen, data.observations), (taken, data.actions), (seen, data.next_observations)
    obs, actions, following = (_rows(codec, values, count) for codec, values in pairs)
    return Transitions(obs, actions[:, 0], rewards, following, ended, masks)


def _rows(codec: Codec, values: Any, count: int) -> Array:
    if not isinstance(values, list):
        values = np.asarray(values)
        values = list(values) if values.dtype.hasobject else values
    if isinstance(values, np.ndarray) and values.size == count * codec.size:
        values = values.reshape(count, *codec.shape)
        if codec.counts is not None and values.dtype.kind == "f" and (values % 1 == 0).all():
            values = values.astype(np.int64)  # Tables often hold whole numbers as floats.
    rows = codec.encode(values)[0]
    if len(rows) != count:
        raise ValueError(f"Each {codec.role} must have the shape {codec.shape}.")
    return rows


def collect(env: Any, steps: int, policy: Any = None, *, seed: int | None = None) -> Transitions:
    """Play `steps` steps and return them. No row joins two episodes.

    Parameters
    ----------
    env
        A Gymnasium env, a Gymnasium vector env in any autoreset mode, or a stable-baselines3
        `VecEnv`. The steps of several envs are interleaved.
    steps : int
    policy : optional
        An agent, which explores and is asked once for all the envs; or a plan, an array of actions
        or a function of one observation. By default, legal actions at random.
    seed : int, optional
        Env i is reset with ``seed + i``.
    """
    steps = checks.integer("steps", steps, 1, 10**8)
    seed = int(derive_seeds(None, 1)[0]) % 2**31 if seed is None else checks.integer("seed", seed)
    if isinstance(env, VectorEnv):
        spaces, source = (env.single_observation_space, env.single_action_space), _vector
    elif isinstance(env, gym.Env) or hasattr(env, "step_wait"):
        spaces = env.observation_space, env.action_space
        source = _single if isinstance(env, gym.Env) else _baselines
    else:
        raise TypeError(f"Expected an env or a vector env; got {env!r:.200}.")
    if source is not _single and spaces[0].shape is None:
        raise ValueError(f"Collect {spaces[0]} from one env, or wrap each in FlattenObservation.")
    rows = source(env, _decider(policy, Detached(*spaces, {}), seed), seed)
    *columns, masks = zip(*itertools.islice(rows, steps), strict=True)
    everything = np.ones(mask_size(spaces[1]), np.int8)
    legal = np.array([everything if mask is None else mask for mask in masks], np.int8)
    return Transitions._make([*map(np.array, columns), legal])


def _decider(policy: Any, env: gym.Env[Any, Any], seed: int) -> Any:
    """Return a function from observations and their masks to actions."""
    if policy is None:
        space = copy.deepcopy(env.action_space)
        space.seed(seed)
        return lambda seen, masks: [space.sample(None if m is None else np.int8(m)) for m in masks]
    choose = chooser(policy, env, seed, False)
    batched = hasattr(policy, "predict")

    def decide(seen: Any, masks: Any) -> Any:
        if batched and len(seen) > 1:
            return choose(seen, None if masks[0] is None else np.array(masks))
        return list(map(choose, seen, masks))

    return decide


def _single(env: Any, decide: Any, seed: int | None) -> Iterator[tuple[Any, ...]]:
    while True:
        obs, info = env.reset(seed=seed)
        mask_of, seed, ended = mask_source(env, info), None, False
        obs, mask = copy.deepcopy((obs, mask_of and mask_of(info)))
        while not ended:
            (action,) = decide([obs], [mask])
            seen, reward, terminated, truncated, info = env.step(action)
            seen, mask = copy.deepcopy((seen, mask_of and mask_of(info)))
            yield obs, action, float(reward), seen, bool(terminated), mask
            obs, ended = seen, terminated or truncated


def _vector(env: Any, decide: Any, seed: int | None) -> Iterator[tuple[Any, ...]]:
    def masks_in(info: dict[str, Any]) -> list[Any]:
        return list(copy.copy(info.get("action_mask", [None] * env.num_envs)))

    mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
    obs, info = env.reset(seed=seed)
    masks, resetting = masks_in(info), np.zeros(env.num_envs, bool)
    while True:
        obs, actions = np.array(obs), np.array(decide(obs, masks))
        seen, rewards, terminated, truncated, info = env.step(actions)
        seen, masks, ended = np.array(seen), masks_in(info), terminated | truncated
        for i in np.flatnonzero(~resetting):
            last, mask = seen[i], masks[i]
            if ended[i] and mode is AutoresetMode.SAME_STEP:
                last, mask = info["final_obs"][i], masks_in(info["final_info"])[i]
            yield obs[i], actions[i], float(rewards[i]), last, terminated[i], mask
        obs = seen
        if mode is AutoresetMode.NEXT_STEP:  # The next action is ignored, but one must be chosen.
            resetting = ended
            masks = [m if m is None else m | end for m, end in zip(masks, ended, strict=True)]
        elif mode is AutoresetMode.DISABLED and ended.any():
            obs, info = env.reset(options={"reset_mask": ended})
            masks = [*map(lambda end, new, old: new if end else old, ended, masks_in(info), masks)]


def _baselines(env: Any, decide: Any, seed: int | None) -> Iterator[tuple[Any, ...]]:
    env.seed(seed)
    obs, masked = env.reset(), env.has_attr("action_masks") and mask_size(env.action_space)
    while True:
        masks = env.env_method("action_masks") if masked else [None] * env.num_envs
        obs, actions = np.array(obs), np.array(decide(obs, masks))
        seen, rewards, ended, infos = env.step(actions)
        for i, info in enumerate(infos):
            last = np.array(info["terminal_observation"] if ended[i] else seen[i])
            terminated = ended[i] and not info.get("TimeLimit.truncated", False)
            mask = info.get("action_mask")
            if mask is None and masked and not ended[i]:
                mask = env.env_method("action_masks", indices=i)[0]
            yield obs[i], actions[i], float(rewards[i]), last, terminated, copy.copy(mask)
        obs = seen
