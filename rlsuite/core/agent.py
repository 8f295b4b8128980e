"""The base of every agent."""

import difflib
import os
import threading
from collections.abc import Callable
from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np

from rlsuite.core import checks
from rlsuite.core.arrays import Array, padded
from rlsuite.core.contracts import CompiledPolicy
from rlsuite.core.env import CompiledEnv
from rlsuite.core.fusion import Fused, fuse
from rlsuite.core.history import History
from rlsuite.core.loops import ELAPSED, EPISODES, STEPS, Run, Tally, new_run
from rlsuite.core.pacing import Budget, Callbacks, Pacer
from rlsuite.core.plain import Learner, PlainLoop, lend, method_learner
from rlsuite.core.rng import derive_seeds


class Detached(gym.Env[Any, Any]):
    """Stands in for the env of an agent that was loaded without one: it has only spaces."""

    def __init__(self, observation_space: Any, action_space: Any, label: dict[str, Any]) -> None:
        self.observation_space, self.action_space = observation_space, action_space
        self.label = label


class Agent:
    """An agent. Subclass it and write `act` and `update` in plain Python.

    Parameters
    ----------
    env : gymnasium.Env
    seed : int, optional
        Seeds the agent and the episodes that it learns from.

    Attributes
    ----------
    rng : numpy.random.Generator
        The agent's own random numbers. Use it, and one seed repeats a run.
    training : bool
        False while `predict` calls `act`: the time to stop exploring.
    history : History
        The episodes played while learning.
    settings : dict
        The options that the agent was built with.
    """

    #: Attributes that belong to this process, and are neither pickled nor saved.
    transient: ClassVar[tuple[str, ...]] = ()
    settings: dict[str, Any]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        """Check the names of the options, and keep them for saving."""
        checks.options(cls, kwargs)
        self = super().__new__(cls)
        names = checks.parameter_names(cls.__init__)[1:]
        self.settings = dict(zip(names, args, strict=False)) | kwargs
        self.settings.pop(names[0], None)
        return self

    def __init__(self, env: gym.Env[Any, Any], *, seed: int | None = None) -> None:
        if not isinstance(env, gym.Env):
            raise TypeError(
                f"{type(self).__name__} needs one Gymnasium env, as gym.make returns; "
                f"got {env!r:.200}."
            )
        before = set(vars(self))
        self.env = env
        self.observation_space: Any = env.observation_space
        self.action_space: Any = env.action_space
        self.training = True
        #: Whether a call of `learn` is under way.
        self.learning = False
        self._fused: Fused | None = fuse(env)
        core = env.unwrapped
        info_keys = core.dynamics.info_keys if isinstance(core, CompiledEnv) else ()
        self._tally = Tally(padded(3, np.int64), padded(1 + len(info_keys)))
        self.history = History(self._tally.clock[EPISODES:], info_keys)
        self._pacer = Pacer()
        self.reseed(self.settings.get("seed") if seed is None else seed)  # A subclass may drop it.
        self._base_attributes = set(vars(self)) - before | {"settings", "_base_attributes"}

    def _require_base(self) -> None:
        if "_tally" not in vars(self):
            raise TypeError(f"{type(self).__name__}.__init__ must call super().__init__(env).")

    def reseed(self, seed: int | None) -> None:
        """Restart all random streams from `seed`, and start a new episode."""
        self._require_base()
        if seed is None:
            seed = int(derive_seeds(None, 1)[0])
        self.seed = checks.integer("seed", seed, 0, 2**64)
        self._env_seed, *self._seeds = derive_seeds(self.seed, 3).tolist()
        self._generators: list[np.random.Generator | None] = [None, None]
        self._tally.clock[ELAPSED], self._tally.sums[:] = 0, 0.0
        self._run: Run | None = None
        if self._fused is not None:
            self._run = new_run(self.env, self._fused.dynamics, self._env_seed)

    def seed_predictions(self, seed: int) -> None:
        """Restart the random stream of `predict`, so that an evaluation can be repeated."""
        self._seeds[1], self._generators[1] = seed, None

    @property
    def rng(self) -> np.random.Generator:
        """The agent's generator. `predict` has a separate one, so it never alters training."""
        which = int(not self.training)
        generator = self._generators[which] or np.random.default_rng(self._seeds[which])
        self._generators[which] = generator
        return generator

    @rng.setter
    def rng(self, generator: np.random.Generator) -> None:
        self._generators[0] = generator

    @property
    def num_timesteps(self) -> int:
        """The steps taken in all calls of `learn` so far."""
        return int(self._tally.clock[STEPS])

    def act(self, observation: Any) -> Any:
        """Return the action to play. Add a parameter `action_mask` to be given the mask."""
        raise NotImplementedError(f"{type(self).__name__} must define act(observation).")

    def update(
        self,
        observation: Any,
        action: Any,
        reward: float,
        next_observation: Any,
        terminated: bool,
        truncated: bool,
    ) -> None:
        """Learn from a step. Add a parameter `next_action_mask` to be given the mask.

        Only `terminated` means that nothing follows; `truncated` is a time limit.
        """

    def begin(self) -> None:
        """Get ready for a new training episode."""

    def learn(
        self,
        total_timesteps: int | None = None,
        *,
        episodes: int | None = None,
        seconds: float | None = None,
        callback: Callbacks | None = None,
        every: int = 1000,
        progress: bool | None = None,
        stop: threading.Event | None = None,
    ) -> Self:
        """Learn until the first of the given budgets is used up. A second call carries on.

        Ctrl-C raises `KeyboardInterrupt`, and the agent keeps what it has learned.

        Parameters
        ----------
        total_timesteps, episodes, seconds : optional
            How much more to learn.
        callback : callable or Callback, or a list of them, optional
            Called with the agent whenever its step count is a multiple of `every`. Returning
            False stops learning.
        progress : bool, optional
            Whether to show a progress bar. By default one shows on a terminal.
        stop : threading.Event, optional
            Another thread sets it to stop learning.
        """
        self._require_base()
        if isinstance(self.env, Detached):
            raise ValueError("This agent has no env. To train on, use load(path, env=env).")
        budget = Budget(self, total_timesteps, episodes, seconds, callback, every, progress, stop)
        advance = self.stepper()
        self.learning = True
        try:
            budget.spend(advance, self._pacer)
        finally:
            self.learning = False
        return self

    def stepper(self) -> Callable[[int, int], None]:
        """Return the ``advance(last_step, last_episode)`` that one call of `learn` repeats."""
        seed, steps = self._env_seed, self.num_timesteps
        run = self._run if self.owns_run else None
        if steps and run is None:
            seed = int(derive_seeds(seed, 1, purpose=steps)[0])
        return PlainLoop(
            self.env, self._plain_learner(), self._tally, self.history, run, seed
        ).advance

    def _plain_learner(self) -> Learner:
        """Return the functions that the plain loop calls."""
        if getattr(self.update, "__func__", None) is Agent.update:
            methods = (name for name in dir(type(self)) if name not in vars(Agent))
            for name in difflib.get_close_matches("update", list(methods), 1, 0.8):
                raise TypeError(
                    f"{type(self).__name__} would learn nothing: it has {name}, but no update."
                )
        return method_learner(self)

    def show_run(self) -> None:
        """Put the env in the state that training has reached, so that it can be drawn."""
        core: Any = self.env.unwrapped
        if self._run is not None and self.owns_run:
            lend(self._run, int(self._tally.clock[ELAPSED]), self.env)
        elif self._run is not None and self.loop == "fused":
            core.s, core.lastaction = int(self._run.state[0]), int(self._run.action[0])

    @property
    def owns_run(self) -> bool:
        """Whether the agent keeps its episode itself, so that using the env disturbs nothing."""
        self._require_base()
        return self._run is not None and isinstance(self.env.unwrapped, CompiledEnv)

    @property
    def loop(self) -> str:
        """Which loop `learn` uses: "fused" or "plain"."""
        return "plain"

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """Return the action for one observation or a batch, and a state for the next call.

        It follows stable-baselines3's `predict`, and never alters training.
        """
        shape = self.observation_space.shape
        batched = shape is not None and np.ndim(observation) > len(shape)
        observations = observation if batched else [observation]
        masks = [None] * len(observations)
        if action_masks is not None:
            masks = list(np.reshape(action_masks, (len(observations), -1)))
        act: Any = self.act
        takes_mask = "action_mask" in checks.parameter_names(act)
        was_training, self.training = self.training, False
        try:
            actions = [
                act(seen, action_mask=mask) if takes_mask else act(seen)
                for seen, mask in zip(observations, masks, strict=True)
            ]
        finally:
            self.training = was_training
        return np.array(actions) if batched else actions[0], state

    def compiled_policy(self) -> CompiledPolicy | None:
        """Return a kernel that acts as `predict` does, if there is one, for fused rollouts."""
        return None

    def tabulate(self, masks: Array, observations: Array | None = None) -> Array | None:
        """Return the final policy for every state of a finite MDP, if it depends on nothing else.

        Given a mask for each state, the result holds an action for each state, or a row of
        probabilities. It lets `evaluate` give an exact score. `observations` has a row for each
        state, where the env shows features in place of its number.
        """
        return None

    def timetable(self) -> Array | None:
        """Return the action for each step and state, if the policy follows the clock."""
        return None

    def check_ready(self) -> None:
        """Raise a ValueError if `evaluate` has no policy to score yet."""

    def get_state(self) -> dict[str, Any]:
        """Return what has been learned, for `save`: by default, the subclass's attributes."""
        skipped = self._base_attributes | {*self.transient}
        return {key: value for key, value in vars(self).items() if key not in skipped}

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over what `get_state` returned. It comes from a file, so check it."""
        for key, value in state.items():
            if key in self._base_attributes or callable(getattr(type(self), key, None)):
                raise ValueError(f"{key!r} is not something that the agent learns.")
            built = vars(self).get(key)
            if isinstance(built, dict) and isinstance(value, dict):
                built.clear()  # A defaultdict keeps the factory that the constructor gave it.
                built.update(value)
            else:
                vars(self)[key] = value

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the agent to a zip file, which loads without running any code from it."""
        from rlsuite.core.saving import save_agent

        save_agent(self, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str], env: gym.Env[Any, Any] | None = None) -> Self:
        """Read an agent of this class. With an env it can go on learning."""
        from rlsuite.core.saving import load_agent

        agent: Self = load_agent(path, env, cls)
        return agent

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in self.transient}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.history._count = self._tally.clock[EPISODES:]

    def _repr_png_(self) -> bytes | None:
        """Show what the agent has learned in a notebook, if its env can draw that."""
        core = self.env.unwrapped
        if not isinstance(core, CompiledEnv):
            return None
        from rlsuite.core.drawing import png

        if self.num_timesteps and self.owns_run:
            self.show_run()
        elif not core._playing:
            core.reset(seed=0)
        return png(core.picture(self))

    def __repr__(self) -> str:
        options = ", ".join(f"{key}={value!r:.60}" for key, value in self.settings.items())
        return f"{type(self).__name__}({options})"
