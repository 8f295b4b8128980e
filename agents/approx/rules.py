"""Writes a decision tree as if-then rules."""

import math
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from rlsuite.core.codecs import Codec
from rlsuite.core.fusion import layers

#: The names of the features and the actions of Gymnasium's envs, which have none of their own.
_CLASSIC = {
    "AcrobotEnv": (
        "cos_angle_1 sin_angle_1 cos_angle_2 sin_angle_2 velocity_1 velocity_2",
        "torque_-1 no_torque torque_+1",
    ),
    "CartPoleEnv": ("position velocity angle angular_velocity", "push_left push_right"),
    "Continuous_MountainCarEnv": ("position velocity", "force"),
    "MountainCarEnv": ("position velocity", "push_left coast push_right"),
    "PendulumEnv": ("cos_angle sin_angle angular_velocity", "torque"),
    "BlackjackEnv": ("player_sum dealer_card usable_ace", "stick hit"),
}


def _names(env: gym.Env[Any, Any], attribute: str, space: str, count: int) -> list[str] | None:
    """Return the names that the outermost layer gives, unless a wrapper has changed the space."""
    for layer in layers(env):
        if getattr(layer, space) != getattr(env, space):
            break
        classic = _CLASSIC.get(type(layer).__name__, ("", ""))[space == "action_space"].split()
        names = getattr(layer, attribute, None)
        if len(names := classic if names is None else names) == count:
            return [*map(str, names)]
    return None


def feature_names(env: gym.Env[Any, Any], codec: Codec) -> list[str]:
    """Return a name for each entry of a flat observation."""
    if isinstance(codec.space, gym.spaces.Discrete):
        return ["state"]
    given = _names(env, "feature_names", "observation_space", codec.size)
    return given or [f"observation[{i}]" for i in range(codec.size)]


def action_names(env: gym.Env[Any, Any], codec: Codec) -> list[str]:
    """Return a name for each discrete action, or for each entry of a continuous one."""
    if isinstance(space := codec.space, gym.spaces.Discrete):
        numbered = [f"action {space.start + i}" for i in range(space.n)]
    else:
        numbered = [f"action[{i}]" for i in range(codec.size)]
    return _names(env, "action_names", "action_space", len(numbered)) or numbered


def tree_rules(model: Any, features: list[str], actions: list[str], *, whole: bool) -> str:
    """Return nested rules. A test whose branches all end alike is left out.

    With `whole`, the features are whole numbers, and so are the thresholds.
    """
    tree = model.tree_
    left, right, values = tree.children_left, tree.children_right, tree.value
    verdicts: dict[int, str | None] = {}
    for node in reversed(range(tree.node_count)):  # Children follow their parents.
        if left[node] >= 0:
            agreed = verdicts[left[node]] == verdicts[right[node]]
            verdicts[node] = verdicts[left[node]] if agreed else None
        elif hasattr(model, "classes_"):
            verdicts[node] = actions[model.classes_[np.argmax(values[node, 0])]]
        else:
            pairs = zip(actions, values[node, :, 0], strict=True)
            verdicts[node] = ", ".join(f"{name} = {value:.3g}" for name, value in pairs)

    def lines(node: int, indent: str) -> Iterator[str]:
        keyword = "if"
        while verdicts[node] is None:
            limit = math.floor(tree.threshold[node]) if whole else f"{tree.threshold[node]:.5g}"
            yield f"{indent}{keyword} {features[tree.feature[node]]} <= {limit}:"
            yield from lines(left[node], indent + "    ")
            node, keyword = right[node], "elif"
        if keyword == "elif":
            yield f"{indent}else:"
        yield f"{indent}{'    ' * (keyword == 'elif')}{verdicts[node]}"

    return "\n".join(lines(0, ""))
