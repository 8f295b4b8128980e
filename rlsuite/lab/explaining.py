"""Shows a tree policy as rules, beside the return that it gives up."""

from typing import Any

import gymnasium as gym

from rlsuite.lab.evaluation import evaluate


def explain(
    agent: Any, env: gym.Env[Any, Any] | None = None, *, episodes: int = 100, seed: int = 0
) -> str:
    """Return an `Imitation` tree's rules, with its score and its teacher's on the same episodes.

    Parameters
    ----------
    agent : Imitation
        With a single tree as its learner. Without a teacher, only its own score is given.
    env : gymnasium.Env, optional
        By default the agent's.
    episodes, seed : int
        As for `evaluate`.
    """
    if not hasattr(agent, "rules"):
        raise TypeError(
            f"A {type(agent).__name__} has no rules. Imitate it with a tree, and explain that: "
            'Imitation(env, teacher=agent, learner={"name": "tree", "max_depth": 3}).learn(10_000).'
        )
    lines = [agent.rules(), ""]
    own = evaluate(agent, env, episodes=episodes, seed=seed)
    lines.append(f"The rules:   {own}")
    if (teacher := agent.teacher) is not None:
        taught = evaluate(teacher, env or agent.env, episodes=episodes, seed=seed)
        if own.exact and taught.exact:
            given_up = f"{taught.mean - own.mean:.3g}"
        else:  # Luck cancels only between the same episodes.
            given_up = f"{(taught.returns - own.returns).mean():.3g}"
        lines += [f"The teacher: {taught}", f"Given up:    {given_up}"]
    return "\n".join(lines)
