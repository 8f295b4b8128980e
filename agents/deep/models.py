"""Builds a stable-baselines3 model for an agent, and asks it for actions."""

from rlsuite.core.vec_env import make_vec_env  # isort: skip  # It says how to install the rest.

import inspect
from typing import Any

import numpy as np
import stable_baselines3
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecNormalize

from rlsuite.agents.deep.adapters import Recorded, in_space, model_space, stepped_in_python
from rlsuite.agents.deep.masking import MaskExtractor, MasksInObservations, obey_masks
from rlsuite.agents.deep.options import CHECKS
from rlsuite.core.arrays import Array
from rlsuite.core.env import CompiledEnv

MAX_BUFFER_NUMBERS = 2**32


def algorithm_class(name: str) -> Any:
    """Return one of the libraries' classes."""
    if name != "MaskablePPO":
        return getattr(stable_baselines3, name)
    try:
        from sb3_contrib import MaskablePPO
    except ModuleNotFoundError as error:
        raise ImportError(
            'This needs sb3-contrib. In the project\'s folder, run: pip install ".[deep]"'
        ) from error
    return MaskablePPO


def default_options(algorithm: Any) -> dict[str, Any]:
    """Return the options that an agent may be given, with the algorithm's defaults."""
    parameters = inspect.signature(algorithm).parameters
    return {name: parameters[name].default for name in parameters if name in CHECKS}


def runs_natively(agent: Any) -> bool:
    """Return whether the agent's env can be stepped as a compiled batch."""
    usual = all(model_space(c) == c.space for c in (agent.obs_codec, agent.action_codec))
    return usual and agent._fused is not None and isinstance(agent.env.unwrapped, CompiledEnv)


def new_model(
    agent: Any, algorithm: Any, policy: str, options: dict[str, Any], n_envs: int, normalize: bool
) -> Any:
    """Return an untrained model, whose steps go on the agent's clock and history."""
    given = default_options(algorithm) | options
    steps = given.get("buffer_size") or given["n_steps"] * n_envs
    if steps * agent.obs_codec.size > MAX_BUFFER_NUMBERS * (16 if policy == "CnnPolicy" else 1):
        raise ValueError(
            f"A buffer of {steps:,} observations of {agent.obs_codec.size:,} numbers is too large. "
            f"Lower {'buffer_size' if 'buffer_size' in given else 'n_steps or n_envs'}."
        )
    make = make_vec_env if runs_natively(agent) else stepped_in_python
    envs = Recorded(make(agent.env, n_envs), agent)
    continuous = isinstance(envs.observation_space, spaces.Box)
    layers = dict(options.get("policy_kwargs", {}))
    if "activation_fn" in layers:
        layers["activation_fn"] = getattr(torch.nn, layers["activation_fn"])
    carries_masks = agent.masked and algorithm.__name__ != "MaskablePPO"
    if carries_masks:
        if policy == "CnnPolicy":
            raise ValueError("For a CnnPolicy under action masks, use sb3.MaskablePPO.")
        envs, policy = MasksInObservations(envs), "MultiInputPolicy"
        layers["features_extractor_class"] = MaskExtractor
    if normalize:
        keys = ["observation"] if carries_masks and continuous else None
        envs = VecNormalize(envs, norm_obs=continuous, gamma=given["gamma"], norm_obs_keys=keys)
    device = "auto" if policy == "CnnPolicy" else "cpu"
    try:
        model = algorithm(policy, envs, **{"device": device} | options | {"policy_kwargs": layers})
    except AssertionError as error:  # The library checks its options with assertions.
        raise ValueError(f"{type(agent).__name__}: {error}") from error
    if carries_masks:
        obey_masks(model)
    return model


def model_input(model: Any, rows: Array, space: Any, masks: Array | None) -> Any:
    """Return flat observations as the model saw them in training. No statistic is updated."""
    batch: Any = in_space(rows, space)
    if isinstance(model.observation_space, spaces.Dict):
        batch = {"observation": batch, "mask": masks}
    normaliser = model.get_vec_normalize_env()
    return batch if normaliser is None else normaliser.normalize_obs(batch)


def preferences(model: Any, batch: Any) -> Array:
    """Return the value, or else the log probability, of each discrete action."""
    policy = model.policy
    policy.set_training_mode(False)
    with torch.no_grad():
        tensors = policy.obs_to_tensor(batch)[0]
        if hasattr(policy, "q_net"):
            outputs = policy.q_net(tensors)
        else:
            outputs = policy.get_distribution(tensors).distribution.logits
    return np.array(outputs.cpu().numpy(), float)
