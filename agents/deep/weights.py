"""A model's learned numbers as plain arrays. stable-baselines3's own files can run code."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.save_util import recursive_getattr

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.snapshots import checked_like

_REPLAYED = "observations", "next_observations", "actions", "rewards", "dones", "timeouts"


def model_state(model: Any) -> dict[str, Any]:
    """Return the weights, the optimisers' averages, the normalisation and the replay buffer."""
    state: dict[str, Any] = {
        "weights": {name: _array(tensor) for name, tensor in _weights(model).items()},
        "averages": {
            name: [
                {key: _array(tensor) for key, tensor in optimizer.state.get(weights, {}).items()}
                for weights in optimizer.param_groups[0]["params"]
            ]
            for name, optimizer in _optimizers(model).items()
        },
        "statistics": [[s.mean, s.var, s.count] for s in _statistics(model)],
    }
    if (buffer := getattr(model, "replay_buffer", None)) is not None:
        rows = {name: array[: buffer.size()] for name, array in _replayed(buffer).items()}
        state["replay"] = {"rows": rows, "next": buffer.pos, "calls": getattr(model, "_n_calls", 0)}
    return state


def restore_model(model: Any, state: dict[str, Any]) -> None:
    """Check what `model_state` returned, and give it to a model built with the same options."""
    with torch.no_grad():
        for name, tensor in _weights(model).items():
            tensor.copy_(_tensor(name, state["weights"][name], tensor))
    for name, optimizer in _optimizers(model).items():
        adam = isinstance(optimizer, torch.optim.Adam)
        keys = ("exp_avg", "exp_avg_sq") if adam else ("square_avg",)
        pairs = zip(optimizer.param_groups[0]["params"], state["averages"][name], strict=True)
        for weights, saved in pairs:
            if saved:
                checks.number("An optimiser's step", float(saved["step"]), 0)
                optimizer.state[weights] = {key: _tensor(key, saved[key], weights) for key in keys}
                optimizer.state[weights]["step"] = _tensor("step", saved["step"], torch.zeros(()))
    for own, (mean, variance, count) in zip(_statistics(model), state["statistics"], strict=True):
        own.mean = _finite("A mean", np.asarray(mean), np.asarray(own.mean))
        own.var = abs(_finite("A variance", np.asarray(variance), np.asarray(own.var)))
        own.count = checks.number("A count", count, 0, above=True)
    if (buffer := getattr(model, "replay_buffer", None)) is not None:
        saved = state["replay"]
        size = checks.integer("Its replay", len(saved["rows"]["rewards"]), 0, buffer.buffer_size)
        for name, array in _replayed(buffer).items():
            array[:size] = _finite(name, saved["rows"][name], array[:size])
        _check_indices(buffer.actions[:size], buffer.action_space)
        for seen in buffer.observations, buffer.next_observations:
            if isinstance(seen, dict):
                _check_indices(seen["observation"][:size], buffer.observation_space["observation"])
            else:
                _check_indices(seen[:size], buffer.observation_space)
        buffer.full = size == buffer.buffer_size
        buffer.pos = checks.integer("next", saved["next"], 0, size - 1) if buffer.full else size
        model._n_calls = checks.integer("calls", saved["calls"])


def _check_indices(rows: Array, space: Any) -> None:
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
        if ((rows < 0) | (rows >= counts)).any():
            raise ValueError(f"Its replay holds values outside {space}.")


def _array(tensor: Any) -> Array:
    return np.array(tensor.detach().cpu().numpy())


def _finite(name: str, saved: Any, like: Array) -> Array:
    if not np.isfinite(checked_like(name, saved, like)).all():
        raise ValueError(f"{name} holds infinity.")
    return np.array(saved)


def _tensor(name: str, saved: Any, like: Any) -> Any:
    return torch.from_numpy(_finite(name, saved, _array(like))).to(like.device)


def _weights(model: Any) -> dict[str, Any]:
    variables = model._get_torch_save_params()[1]
    return dict(model.policy.state_dict()) | {name: getattr(model, name) for name in variables}


def _optimizers(model: Any) -> dict[str, Any]:
    names = model._get_torch_save_params()[0]
    return {name: recursive_getattr(model, name) for name in names if name.endswith("optimizer")}


def _statistics(model: Any) -> list[Any]:
    if (normaliser := model.get_vec_normalize_env()) is None:
        return []
    seen = vars(normaliser).get("obs_rms", {})
    return [normaliser.ret_rms, *(seen.values() if isinstance(seen, dict) else [seen])]


def _replayed(buffer: Any) -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    for name in _REPLAYED:
        stored = getattr(buffer, name)
        parts = stored if isinstance(stored, dict) else {"": stored}
        arrays |= {name + key: array for key, array in parts.items()}
    return arrays
