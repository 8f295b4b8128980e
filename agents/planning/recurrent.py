"""Planners whose action depends on the episode so far: on the clock, or on a belief."""

from typing import Any, Self

import gymnasium as gym
import numpy as np

from rlsuite.agents.planning.plan import Plan
from rlsuite.agents.planning.planners import planning_model, steps_to_follow
from rlsuite.agents.planning.solver import horizon_of, solve
from rlsuite.core import checks
from rlsuite.core.agent import Agent, Detached
from rlsuite.core.arrays import Array
from rlsuite.core.codecs import Codec
from rlsuite.core.fusion import alteration
from rlsuite.core.mdp import FiniteMDP
from rlsuite.core.snapshots import checked_like, indices_within


class _Recurrent(Agent):
    """Carries a summary of the episode from step to step, as `predict`'s `state`.

    A subclass sets `_fresh`, the summary at the start of an episode.
    """

    _fresh: Array

    def __init__(self, env: gym.Env[Any, Any], *, seed: int | None = None) -> None:
        super().__init__(env, seed=seed)
        self._codec = Codec(env.observation_space, "observation")
        self._summary: Array | None = None
        self.plan: Plan | None = None

    def solve(self) -> None:
        """Make the plan."""
        raise NotImplementedError

    def decide(self, summary: Array, observation: Array) -> tuple[int, Array]:
        """Return the action, and the summary for the next step."""
        raise NotImplementedError

    def learn(self, total_timesteps: int | None = None, **budget: Any) -> Self:
        """Solve the MDP, unless that is done. Then follow the plan for any budget given."""
        self._prepare()
        return super().learn(steps_to_follow(total_timesteps, budget), **budget)

    def begin(self) -> None:
        """Forget the last episode."""
        self._summary = None

    def act(self, observation: Any) -> Any:
        """Return the next action of the episode under way."""
        action, self._summary = self.predict(observation, self._summary)
        return action

    def update(
        self,
        observation: Any,
        action: Any,
        reward: float,
        next_observation: Any,
        terminated: bool,
        truncated: bool,
    ) -> None:
        """Notice the end of an episode."""
        if terminated or truncated:
            self.begin()

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """Return the action for one observation or a batch, and a `state` to pass back next time.

        Without a `state`, the observation is taken to be the first of an episode.
        """
        self._prepare()
        rows, single = self._codec.encode(observation)
        summaries = np.tile(self._fresh, (len(rows), 1))
        if state is not None:
            going = ~np.broadcast_to(np.asarray(episode_start, bool), len(rows))
            summaries[going] = checked_like("state", np.asarray(state), summaries)[going]
        actions = np.zeros(len(rows), np.int64)
        for i, row in enumerate(rows):
            actions[i], summaries[i] = self.decide(summaries[i], row)
        return actions[0] if single else actions, summaries

    def get_state(self) -> dict[str, Any]:
        """Return the summary of the training episode."""
        self._prepare()
        return {"summary": self._summary}

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over the summary, if the episode goes on."""
        if state["summary"] is not None and state["summary"].size == self._fresh.size:
            self._summary = checked_like("The summary", state["summary"], self._fresh[None])

    def _prepare(self) -> None:
        if self.plan is None and not isinstance(self.env, Detached):
            self.solve()


class BackwardInduction(_Recurrent):
    """Plans for a fixed number of steps, and so acts by the clock as well as the state.

    With the defaults it earns the optimum that `evaluate` reports.

    Parameters
    ----------
    env : gymnasium.Env
    horizon : int, optional
        By default, the env's time limit.
    gamma : float
    history : bool
        Whether to keep each step's values in ``plan.history``.
    seed : int, optional

    Attributes
    ----------
    plan : Plan or None
    """

    _fresh = np.zeros(1, np.int64)

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        horizon: int | None = None,
        gamma: float = 1.0,
        history: bool = False,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        self.horizon = horizon if planning_model(self) is None else horizon_of(env, horizon)
        self.gamma = checks.number("gamma", gamma, 0, 1)
        self._keeps_sweeps = checks.flag("history", history)
        self._schedule = np.zeros((1, int(self.observation_space.n)), np.int8)

    @property
    def schedule(self) -> Array:
        """The action at each step, in each state."""
        self._prepare()
        return self._schedule

    def timetable(self) -> Array:
        """Return the schedule."""
        return self.schedule

    @property
    def policy(self) -> Array:
        """The action in each state at the first step."""
        return np.array(self.schedule[0], np.int64)

    @property
    def values(self) -> Array | None:
        """The value of each state at the first step."""
        self._prepare()
        return None if self.plan is None else self.plan.values

    def solve(self) -> None:
        """Make the plan."""
        self.plan = solve(
            self.env, gamma=self.gamma, horizon=self.horizon, history=self._keeps_sweeps
        )
        self._schedule = np.asarray(self.plan.schedule)

    def decide(self, summary: Array, observation: Array) -> tuple[int, Array]:
        """Return the action, and the number of steps taken."""
        return int(self._schedule[summary[0] % len(self._schedule), observation[0]]), summary + 1

    def get_state(self) -> dict[str, Any]:
        """Return the schedule and the clock."""
        return super().get_state() | {"schedule": self._schedule}

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over a schedule. Given an env, which may be another problem, it plans again."""
        like = self._schedule.astype(np.min_scalar_type(-int(self.action_space.n)))
        self._schedule = checked_like("The schedule", state["schedule"], like, any_length=True)
        if not (len(self._schedule) and indices_within(self._schedule, self.action_space.n)):
            raise ValueError("Its schedule has actions that do not exist.")
        super().set_state(state)


_STORED = ("offsets", "probabilities", "next_states", "rewards", "terminated", "start")


class QMDP(_Recurrent):
    """Acts on a hidden state: it tracks a belief, and averages the action values of the MDP.

    The belief is exact, by Bayes' rule. QMDP plans as if all doubt will vanish after one step, so
    it never acts just to find out where it is.

    Parameters
    ----------
    env : gymnasium.Env
        A grid with ``observation="sensors"``, or any env with `mdp`, a row of 0s and 1s for each
        state in `readings`, and the chance `sensor_noise` that each is flipped.
    gamma : float
    seed : int, optional

    Attributes
    ----------
    belief : ndarray of shape (n_states,)
        The probability of each state at the last decision.
    plan : Plan or None
        The solution with the state in view.

    References
    ----------
    Littman, Cassandra and Kaelbling (1995), "Learning policies for partially observable
    environments: scaling up", ICML.
    """

    def __init__(
        self, env: gym.Env[Any, Any], *, gamma: float = 0.99, seed: int | None = None
    ) -> None:
        super().__init__(env, seed=seed)
        self.gamma = checks.number("gamma", gamma, 0, 1)
        if isinstance(env, Detached):
            return
        core: Any = env.unwrapped
        if not (
            hasattr(core, "readings")
            and isinstance(env.observation_space, gym.spaces.MultiDiscrete)
        ):
            raise ValueError(
                'QMDP needs a model of hidden states: make a grid with observation="sensors". '
                "Where the state is in view, use ValueIteration."
            )
        changes = len(core.readings) != core.mdp.n_states
        if cause := alteration(env) or (changes and "the change of its walls"):
            raise ValueError(f"The model of {type(core).__name__} leaves out {cause}. Remove that.")
        self._take_model(core.mdp, core.readings, core.sensor_noise)

    def _take_model(self, mdp: FiniteMDP, readings: Array, noise: float) -> None:
        from scipy.sparse import csr_array

        self._mdp, self._readings, self._noise = mdp, readings, noise
        self._fresh = self._acted_on = mdp.start
        self.belief = mdp.start.copy()
        onward = mdp.probabilities * ~mdp.terminated
        moves = csr_array((onward, mdp.next_states, mdp.offsets), (mdp.legal.size, mdp.n_states))
        self._moves = [moves[action :: mdp.n_actions].T for action in range(mdp.n_actions)]

    def solve(self) -> None:
        """Make the plan."""
        self.plan = solve(self._mdp, gamma=self.gamma)
        self._q = np.where(self._mdp.terminal[:, None], 0, self.plan.action_values)

    def decide(self, summary: Array, observation: Array) -> tuple[int, Array]:
        """Return the action, and the belief about the next state before it is observed."""
        wrong = np.count_nonzero(self._readings != observation, axis=1)
        counts = np.arange(observation.size + 1)
        likelihood = (self._noise**counts * (1 - self._noise) ** counts[::-1])[wrong]
        belief = summary * likelihood
        if not belief.sum() > 0:  # The agent has been moved, so it starts afresh from anywhere.
            belief = (likelihood + 1e-100) * ~self._mdp.terminal
        self.belief = belief = belief / belief.sum()
        possible = belief > 0
        action = int((belief[possible] @ self._q[possible]).argmax())
        return action, self._moves[action] @ belief

    def act(self, observation: Any) -> Any:
        """Return the next action of the episode under way."""
        action = super().act(observation)
        self._acted_on = self.belief
        return action

    def update(self, observation: Any, action: Any, *outcome: Any, **named: Any) -> None:
        """Move the belief by the action that was really played."""
        played = checks.integer("action", action, 0, len(self._moves) - 1)
        self._summary = (self._moves[played] @ self._acted_on)[None]
        super().update(observation, action, *outcome, **named)

    def get_state(self) -> dict[str, Any]:
        """Return the model and the belief."""
        model = {name: getattr(self._mdp, name) for name in _STORED}
        sensors = {"readings": self._readings, "noise": self._noise}
        return super().get_state() | {"model": model} | sensors

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over a model, unless there is an env to read it from."""
        if isinstance(self.env, Detached):
            model = {name: state["model"][name] for name in _STORED}
            mdp = FiniteMDP(n_actions=self.action_space.n, **model)
            like = np.zeros((mdp.n_states, self._codec.size), np.float32)
            readings = checked_like("The readings", state["readings"], like)
            self._take_model(mdp, readings, checks.number("The noise", state["noise"], 0, 1))
            self.solve()
        super().set_state(state)
