"""Action masks for the algorithms that know nothing of them.

The mask travels with the observation, so buffers keep it. The network does not see it, but gives
illegal actions a very low output. Sampling, losses and targets then all cover legal actions only.
"""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.preprocessing import get_flattened_obs_dim
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnvWrapper

_RULED_OUT = -1e20


class MasksInObservations(VecEnvWrapper):  # type: ignore[misc]
    """Makes each observation a dict of "observation" and "mask"."""

    def __init__(self, venv: Any) -> None:
        mask = spaces.MultiBinary(int(venv.action_space.n))
        super().__init__(venv, spaces.Dict(observation=venv.observation_space, mask=mask))

    def reset(self) -> Any:
        """Start new episodes."""
        return self._with_masks(self.venv.reset())

    def step_wait(self) -> Any:
        """Play a step."""
        obs, rewards, ended, infos = self.venv.step_wait()
        for i in ended.nonzero()[0]:
            last, mask = infos[i]["terminal_observation"], infos[i]["action_mask"]
            infos[i]["terminal_observation"] = {"observation": last, "mask": mask}
        return self._with_masks(obs), rewards, ended, infos

    def _with_masks(self, obs: Any) -> dict[str, Any]:
        return {"observation": obs, "mask": np.array(self.env_method("action_masks"), np.int8)}


class MaskExtractor(BaseFeaturesExtractor):  # type: ignore[misc]
    """Passes the observation on to the network, and keeps the mask for its output."""

    def __init__(self, space: spaces.Dict) -> None:
        super().__init__(space, get_flattened_obs_dim(space["observation"]))

    def forward(self, batch: dict[str, Any]) -> Any:
        """Return the flat observations."""
        self.illegal = batch["mask"] == 0
        return batch["observation"].reshape(len(self.illegal), -1)

    def rule_out(self, layer: Any, inputs: Any, outputs: Any) -> Any:
        """Lower the illegal actions' outputs: a forward hook."""
        return outputs.masked_fill(self.illegal, _RULED_OUT)


def obey_masks(model: Any) -> None:
    """Make a model that was built with a `MaskExtractor` choose only legal actions."""
    policy = model.policy
    if hasattr(policy, "action_net"):
        policy.action_net.register_forward_hook(policy.features_extractor.rule_out)
        return
    for network in policy.q_net, policy.q_net_target:
        network.q_net.register_forward_hook(network.features_extractor.rule_out)
    sample = model._sample_action

    def sample_legal(*args: Any) -> Any:
        """Draw again where exploration drew an illegal action, which keeps the odds even."""
        actions, _ = sample(*args)
        for i, mask in enumerate(model._last_obs["mask"]):
            if not mask[actions[i]]:
                actions[i] = model.action_space.sample(mask)
        return actions, actions

    model._sample_action = sample_legal
