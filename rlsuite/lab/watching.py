"""A live window on an agent that plays or learns."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from rlsuite.agents.planning.bellman import action_values, tables_of
from rlsuite.agents.planning.plan import Plan, Sweep
from rlsuite.agents.planning.planners import Planner
from rlsuite.agents.planning.recurrent import BackwardInduction
from rlsuite.core import checks
from rlsuite.core.agent import Agent, Detached
from rlsuite.core.arrays import Array
from rlsuite.core.drawing import captioned
from rlsuite.core.fusion import step_limit
from rlsuite.core.pacing import Callback
from rlsuite.core.window import Window
from rlsuite.envs.finite.env import FiniteMDPEnv
from rlsuite.lab.playing import episode_seeds, play
from rlsuite.lab.recording import camera, caption, filming_env, learning_camera

_MOST_FRAMES_A_SECOND = 30
_SYNCHRONOUS = ("value_iteration", "backward_induction", "relative_value_iteration")
_KEYS = "space pause    → step    ↑ ↓ speed    Q quit"


class Viewer:
    """A window with keys to pause, step and change speed. Use it in a `with` block."""

    def __init__(self, title: str, speed: float) -> None:
        self.speed, self.paused = checks.number("speed", speed, 0.5), False
        self._window = Window(title)
        if self._window.unseen:
            self._window.close()
            raise OSError("There is no display to open a window on. Record a GIF instead.")

    def __enter__(self) -> "Viewer":
        return self

    def __exit__(self, *exception: object) -> None:
        self._window.close()

    @property
    def stride(self) -> int:
        """How many steps to take before the next picture."""
        return 1 if self.paused else max(1, round(self.speed / _MOST_FRAMES_A_SECOND))

    def show(self, picture: Array, text: str) -> bool:
        """Show a picture until the next is due. Return False once the user has quit."""
        waited, shown = 0.0, None
        while True:
            status = "paused" if self.paused else f"{self.speed:,.6g} steps/s"
            if status != shown:
                self._window.show(captioned(picture, f"{text}    {status}", _KEYS))
                shown = status
            self._window.wait(2 * _MOST_FRAMES_A_SECOND)
            waited += 1 / (2 * _MOST_FRAMES_A_SECOND)
            stepping = False
            for key in self._window.pressed():
                if key in ("q", "escape"):
                    return False
                if key in ("space", "right"):
                    stepping = key == "right"
                    self.paused = stepping or not self.paused
                elif key in ("up", "down"):
                    self.speed = min(max(self.speed * (2 if key == "up" else 0.5), 0.5), 1e7)
            if stepping or (not self.paused and waited >= self.stride / self.speed):
                return True


def watch(
    agent: Any,
    env: gym.Env[Any, Any] | None = None,
    *,
    learn: int | None = None,
    episodes: int | None = None,
    seed: int | None = 0,
    speed: float | None = None,
) -> None:
    """Open a window on an agent. Space pauses, → takes one step, ↑ and ↓ change speed, Q quits.

    Parameters
    ----------
    agent, env, seed
        As for `evaluate`. A plan or planner made with ``history=True`` first shows its sweeps, for
        which a plan needs no env.
    learn : int, optional
        First show the agent learning for this many steps, on its own env.
    episodes : int, optional
        How many episodes to play. By default, play until the window is closed.
    speed : float, optional
        Steps a second; by default, the env's frame rate.
    """
    plan = _plan_with_history(agent)
    if isinstance(agent, Plan) and env is None and agent.mdp is not None:
        env = gym.make("rlsuite/FiniteMDP-v0", mdp=agent.mdp)
    given, env = env, filming_env(agent, env)
    speed = env.metadata.get("render_fps", 10) if speed is None else speed
    seeds = episode_seeds(seed, 10_000 if episodes is None else max(1, episodes))[:episodes]
    with Viewer(f"rlsuite: {type(agent).__name__}", speed) as viewer:
        if plan is not None and not _watch_sweeps(plan, env, viewer):
            return
        if learn is not None and not _watch_learning(agent, learn, viewer):
            return
        env = filming_env(agent, given)  # Its walls may have changed while the agent learned.
        shoot, limit, due = camera(env, agent), step_limit(env, None), 0
        for number, episode_seed in enumerate(seeds.tolist(), 1):
            for step in play(agent, env, episode_seed, limit):
                due -= 1
                if due <= 0:
                    if not viewer.show(shoot(), f"episode {number}    {caption(step)}"):
                        return
                    due = viewer.stride


def sweep_camera(plan: Plan, env: gym.Env[Any, Any]) -> Callable[[int], tuple[Array, str]]:
    """Return a function that draws and describes an entry of a plan's history."""
    core, sweeps, mdp = env.unwrapped, plan.history, plan.mdp
    if not sweeps or mdp is None:
        raise ValueError("This plan has kept no sweeps. Make it with history=True.")
    drawn = core if isinstance(core, FiniteMDPEnv) else FiniteMDPEnv(mdp)

    def shoot(number: int) -> tuple[Array, str]:
        text = f"iteration {number:,} of {len(sweeps) - 1:,}"
        values, policy = sweeps[number]
        if number:
            change = np.abs(values - sweeps[number - 1].values).max()
            text += f"    change {change:.2g}"
        # Where all actions looked alike when one was chosen, there is no preference to draw.
        basis = sweeps[max(number - 1, 0)].values if plan.method in _SYNCHRONOUS else values
        q = action_values(tables_of(mdp), basis, plan.gamma)
        alike = (q == q.max(axis=1, keepdims=True)).sum(axis=1) == mdp.legal.sum(axis=1).clip(2)
        return drawn.picture(Sweep(values, np.where(alike, -1, policy)), token=False), text

    return shoot


def _plan_with_history(agent: Any) -> Plan | None:
    if isinstance(agent, Planner | BackwardInduction) and not isinstance(agent.env, Detached):
        agent = agent.learn().plan
    return agent if isinstance(agent, Plan) and agent.history else None


def _watch_sweeps(plan: Plan, env: gym.Env[Any, Any], viewer: Viewer) -> bool:
    shoot, number, last = sweep_camera(plan, env), 0, len(plan.history or ()) - 1
    while viewer.show(*shoot(number)):
        if number == last:
            return True
        # The late sweeps of a long history look alike, so they pass ever faster unless paused.
        number = min(number + (1 if viewer.paused else viewer.stride + number // 30), last)
    return False


def _watch_learning(agent: Any, steps: int, viewer: Viewer) -> bool:
    shoot, still_open = learning_camera(agent), True

    def show(agent: Agent) -> bool:
        nonlocal still_open
        text = f"learning    step {agent.num_timesteps:,}    episode {len(agent.history) + 1:,}"
        still_open = viewer.show(shoot(), text)
        callback.every = viewer.stride
        return still_open

    callback = Callback(show, viewer.stride)
    agent.learn(steps, callback=callback, progress=False)
    return still_open
