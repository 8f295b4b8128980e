"""Where the saved agents that every version must open lie, and how their actions are recorded."""

from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent / "fixtures" / "agents"
ACTIONS = FOLDER / "actions.json"


def actions_of(agent, situations):
    """Return the greedy action for each pair of an observation and a mask, in turn."""
    agent.seed_predictions(0)
    state, actions = None, []
    for obs, mask in situations:
        obs = np.array(obs, agent.observation_space.dtype)
        action, state = agent.predict(obs, state, deterministic=True, action_masks=mask)
        actions.append(np.asarray(action).tolist())
    return actions
