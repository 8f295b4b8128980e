"""The options of stable-baselines3 that an agent takes: plain data, which a file may safely hold.

Those that name folders or take code, such as `tensorboard_log`, are left out.
"""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from rlsuite.agents.approx.network import MAX_WEIGHTS, hidden_sizes, weight_count
from rlsuite.core import checks

ACTIVATIONS = ("ReLU", "Tanh", "ELU", "GELU", "LeakyReLU", "SiLU")
Check = Callable[[str, Any], Any]


def _or_none(check: Check) -> Check:
    return lambda name, value: None if value is None else check(name, value)


def _or_auto(check: Check) -> Check:
    return lambda name, v: v if re.fullmatch(r"auto(_[\d.]+)?", str(v)) else check(name, v)


def _layers(name: str, value: Any) -> Any:
    if isinstance(value, dict):
        parts = [checks.choice(f"part of {name}", key, ("pi", "vf", "qf")) for key in value]
        return {part: _layers(name, value[part]) for part in parts}
    widths = hidden_sizes(name, value)
    if weight_count(widths) > MAX_WEIGHTS:
        raise ValueError(f"{name} may have at most {MAX_WEIGHTS:,} weights; got {value!r}.")
    return list(widths)


def _activation(name: str, value: Any) -> str:
    is_torch_class = isinstance(value, type) and value.__module__.startswith("torch.")
    given = value.__name__ if is_torch_class else value
    spelled = {known.lower(): known for known in ACTIVATIONS}.get(str(given).lower(), given)
    return checks.choice(name, spelled, ACTIVATIONS)


def _policy_options(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{name} must be a dict, such as {{'net_arch': [64]}}; got {value!r}.")
    return checked(name, value, _POLICY_CHECKS, _POLICY_CHECKS)


def _device(name: str, value: Any) -> str:
    return checks.choice(
        name, value, ["auto", "cpu", "mps", "cuda", *map("cuda:{}".format, range(8))]
    )


_share = partial(checks.number, low=0, high=1)
_weight = partial(checks.number, low=0)
_positive = partial(checks.number, low=0, above=True)
_count = partial(checks.integer, low=1, high=10**9)
_POLICY_CHECKS: dict[str, Check] = {
    "net_arch": _layers,
    "activation_fn": _activation,
    "log_std_init": checks.number,
    "ortho_init": checks.flag,
    "n_critics": partial(checks.integer, low=1, high=16),
}
CHECKS: dict[str, Check] = {
    **dict.fromkeys(("gamma", "gae_lambda", "tau"), _share),
    **dict.fromkeys(("exploration_initial_eps", "exploration_final_eps"), _share),
    **dict.fromkeys(("learning_rate", "clip_range", "max_grad_norm", "rms_prop_eps"), _positive),
    **dict.fromkeys(("n_steps", "n_epochs", "buffer_size", "train_freq"), _count),
    **dict.fromkeys(("normalize_advantage", "use_rms_prop"), checks.flag),
    **dict.fromkeys(("clip_range_vf", "target_kl"), _or_none(_positive)),
    "batch_size": partial(checks.integer, low=2, high=2**24),
    "target_update_interval": _count,
    "exploration_fraction": partial(_share, above=True),
    "learning_starts": checks.integer,
    "gradient_steps": partial(_count, low=-1),
    "vf_coef": _weight,
    "ent_coef": _or_auto(_weight),
    "target_entropy": _or_auto(checks.number),
    "policy_kwargs": _policy_options,
    "device": _device,
}


def checked(
    owner: str, given: dict[str, Any], known: Iterable[str], table: dict[str, Check] = CHECKS
) -> dict[str, Any]:
    """Return the given options as plain data, refusing names that are not `known`."""
    for name in given.keys() - {*known}:
        raise TypeError(checks.unknown(f"{owner} option", name, known))
    return {name: table[name](name, value) for name, value in given.items()}
