"""Policies as classifiers: behavioural cloning and DAgger."""

from typing import Any, Self

import gymnasium as gym
import numpy as np
from sklearn.tree import BaseDecisionTree

from rlsuite.agents.approx import learners
from rlsuite.agents.approx.forests import Forests, is_forest
from rlsuite.agents.approx.refitting import RefittingAgent, Reservoir
from rlsuite.agents.approx.rules import action_names, feature_names, tree_rules
from rlsuite.agents.planning.plan import Plan
from rlsuite.agents.planning.planners import Planner
from rlsuite.agents.policies import action_table, chooser, named_agent
from rlsuite.core import checks
from rlsuite.core.agent import Agent, Detached
from rlsuite.core.arrays import Array
from rlsuite.core.fusion import model_of
from rlsuite.core.saving import require_spaces

#: The teacher's share of the actions halves in this many steps.
_HALF_LIFE = 200
_TEACHER_STEPS = 100_000


class Imitation(RefittingAgent):
    """Learns a teacher's actions with any classifier, or any regressor if they are continuous.

    The teacher labels every state that is visited. In cloning it also plays. In DAgger the pupil
    soon takes over, so that it learns to recover from its own mistakes.

    Parameters
    ----------
    env : gymnasium.Env
        With `Discrete` or `Box` actions.
    teacher
        An agent, a `Plan`, an array with an action for each state, or a function of the
        observation (and of `action_mask`, if it names it). Or the name of an agent, or a table of
        a name, its options and its `steps` (100,000), which `learn` then builds and trains. An
        agent or a function is not saved; to train on after loading, assign `teacher` again.
    learner : str, dict or estimator
        A short name from `learners.CLASSIFIERS` or `learners.REGRESSORS`, a table of a name and
        options, or any estimator or pipeline.
    dagger : bool
        False gives cloning.
    refit_every, buffer_size, seed
        As for `FittedQ`.

    Attributes
    ----------
    model : estimator or None
        The fitted learner.

    References
    ----------
    Ross, Gordon and Bagnell (2011), "A reduction of imitation learning and structured prediction
    to no-regret online learning".
    """

    transient = (*RefittingAgent.transient, "_ask")

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        teacher: Any = "ValueIteration",
        learner: Any = "tree",
        dagger: bool = True,
        refit_every: int | None = None,
        buffer_size: int = 50_000,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, refit_every, seed)
        self._discrete = isinstance(self.action_space, gym.spaces.Discrete)
        if not self._discrete and not isinstance(self.action_space, gym.spaces.Box):
            raise ValueError(
                f"Imitation needs Discrete or Box actions, but this env has {self.action_space}. "
                "Wrap the env in rlsuite.discrete_actions."
            )
        self._make = learners.classifier if self._discrete else learners.regressor
        self._learner = self._make(learner)
        self.dagger = checks.flag("dagger", dagger)
        self.teacher = teacher
        self.model: Any = None
        if not learners.splits_on_values(self._learner):
            self.use_one_hot()
        self._names = feature_names(env, self.obs_codec), action_names(env, self.action_codec)
        self.examples = Reservoir(
            buffer_size, observations=self.obs_codec.buffer(), actions=self.action_codec.buffer()
        )

    @property
    def teacher(self) -> Any:
        """What labels the states. One that was given by name is built and trained on first use."""
        if isinstance(self._teacher, str | dict):
            cls, options = named_agent(self._teacher)
            plans, env = issubclass(cls, Planner), self.env
            steps = options.pop("steps", 0 if plans else _TEACHER_STEPS)
            if plans and _features(env) is not None:
                env = gym.make("rlsuite/FiniteMDP-v0", mdp=env.get_wrapper_attr("mdp"))
            self._adopt(cls(env, **{"seed": self.seed} | options).learn(steps))
        return self._teacher

    @teacher.setter
    def teacher(self, teacher: Any) -> None:
        if isinstance(teacher, str | dict):
            cls, options = named_agent(teacher)
            checks.options(cls, options.keys() - {"steps"})
            known = isinstance(self.env, Detached) or _features(self.env) is not None
            if issubclass(cls, Planner) and not known:
                model_of(self.env)  # An env without a model is refused now, not in `learn`.
            self._teacher: Any = teacher
            self.settings["teacher"] = teacher
        else:
            self.settings["teacher"] = self._adopt(teacher)
        vars(self).pop("_ask", None)

    def _adopt(self, teacher: Any) -> Array | None:
        """Check and take a teacher, and return its action for each state if that is all it is."""
        env, features = self.env, _features(self.env)
        if teacher is None or (isinstance(env, Detached) and isinstance(teacher, np.ndarray)):
            self._teacher = teacher
            return teacher
        space = getattr(teacher, "observation_space", None)
        by_state = isinstance(teacher, Plan | np.ndarray | list | tuple)
        if features is not None and (by_state or isinstance(space, gym.spaces.Discrete)):
            env = Detached(gym.spaces.Discrete(len(features)), self.action_space, {})
        if isinstance(teacher, Agent):
            require_spaces("The teacher", space, teacher.action_space, env)
        elif not hasattr(teacher, "predict"):
            chooser(teacher, env, 0, True)
        table = action_table(teacher, env)
        self._teacher = teacher if env is self.env else _ByState(teacher, env, features)
        return table

    def stepper(self) -> Any:
        """Get the teacher ready, which may use the env, before the first step."""
        self._require_teacher()
        return super().stepper()

    def _require_teacher(self) -> Any:
        if self.teacher is None:
            raise ValueError("This agent has no teacher. Assign one: agent.teacher = ...")
        return self.teacher

    def begin(self) -> None:
        """Let a teacher with a memory start afresh."""
        vars(self).pop("_ask", None)

    def act(self, observation: Any, action_mask: Any = None) -> Any:
        """Keep the teacher's action as an example, and return it or the pupil's."""
        if "_ask" not in vars(self):
            self._ask = chooser(self._require_teacher(), self.env, self._steps, True)
        rows, masks = self.one_row(observation), self.one_mask(action_mask)
        action = self._labels(self._ask(observation, action_mask), 1)
        is_legal = not self._discrete or masks[0, action[0, 0]]
        if is_legal:
            self.examples.add(self.rng, rows[0], action[0])
        takes_over = self.dagger and self.rng.random() >= 0.5 ** (self._steps / _HALF_LIFE)
        if not is_legal or (takes_over and self.model is not None):
            action = self.decide(rows, masks, True)
        return self.action_codec.decode(action)[0]

    def update(self, *step: Any) -> None:
        """Refit if it is time. Rewards play no part."""
        self.count_step()

    def fit(self, observations: Any, actions: Any) -> Self:
        """Clone recorded behaviour. All of it is used, in place of any examples kept so far."""
        rows = self.obs_codec.encode(observations)[0]
        labels = self._labels(actions, len(rows))
        self.examples.replace({"observations": rows, "actions": labels}, len(rows))
        self.refit()
        return self

    def _labels(self, actions: Any, count: int) -> Array:
        codec = self.action_codec
        if np.size(actions) != count * codec.size:
            raise ValueError(
                f"Expected {count:,} of the teacher's actions in {codec.space}; "
                f"got {actions!r:.200}."
            )
        rows = np.reshape(actions, (count, -1))
        rows = rows if self._discrete else rows.clip(codec.low, codec.high)
        return codec.encode(rows.reshape(count, *codec.shape))[0]

    def refit(self) -> None:
        """Fit the learner to the examples so far."""
        if len(self.examples):
            learner = self._make(self._learner, int(self.rng.integers(2**32)))
            inputs, labels = self.inputs(self.examples["observations"]), self.examples["actions"]
            model = learners.fitted(
                learner, inputs, labels[:, 0] if labels.shape[1] == 1 else labels
            )
            if not np.isfinite(model.predict(inputs[:1000])).all():
                raise FloatingPointError(
                    "Imitation diverged: its learner predicts numbers that are not finite. Scale "
                    "the learner's inputs, or lower its step size."
                )
            self.model = model
            self.forget_predictions()

    def decide(self, rows: Array, masks: Array, deterministic: bool) -> Array:
        """Return the likeliest legal action, or the regressor's within the bounds."""
        return self.remembered(self._decide, rows, masks)

    def _decide(self, rows: Array, masks: Array) -> Array:
        codec, model, inputs = self.action_codec, self.model, self.inputs(rows)
        if model is None:
            outputs = np.zeros((len(rows), codec.size))
        elif is_forest(model):
            if "_forests" not in vars(self):
                self._forests = Forests([model], inputs.shape[1])
            outputs = self._forests(inputs, np.ones((len(rows), 1)))[:, 0]
        elif not self._discrete:
            outputs = model.predict(inputs).reshape(len(rows), codec.size)
        else:
            outputs = _class_scores(model, inputs)
        if not self._discrete:
            return np.asarray(np.nan_to_num(outputs).clip(codec.low, codec.high), codec.dtype)
        scores = np.full(masks.shape, -1e300)
        if model is not None:
            scores[:, model.classes_] = np.fmax(outputs, -1e299)
        return np.asarray(np.where(masks, scores, -np.inf).argmax(axis=1)[:, None])

    def rules(self) -> str:
        """Return a tree policy as if-then rules. `rlsuite.explain` adds the return it gives up."""
        if not isinstance(self._learner, BaseDecisionTree):
            raise ValueError('Only a single tree reads as rules. Use learner="tree".')
        if self.model is None:
            raise ValueError(f"There are no rules before the first fit, at step {self._next_fit}.")
        return tree_rules(self.model, *self._names, whole=self.obs_codec.counts is not None)

    def get_state(self) -> dict[str, Any]:
        """Return the model, the examples and the names for the rules."""
        return super().get_state() | {"model": self.model, "names": self._names}

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over what `get_state` returned, refusing a model that gives no action."""
        super().set_state(state)
        self.model, (features, actions) = state["model"], state["names"]
        self._names = [*map(str, features)], [*map(str, actions)]
        self.decide(self.obs_codec.buffer()[None], self._everything, True)
        if not self.action_codec.within(self.examples["actions"]).all():
            raise ValueError("Its examples lie outside the action space.")


def _features(env: Any) -> Any:
    """Return the row that a finite env shows for each state, if it shows rows."""
    core = env.unwrapped
    finite = hasattr(core, "mdp") and env.observation_space == core.observation_space
    return getattr(core, "observations", None) if finite else None


class _ByState:
    """A teacher that knows state numbers, on an env that shows a row of features for each."""

    def __init__(self, teacher: Any, view: gym.Env[Any, Any], features: Array) -> None:
        self._teacher, self._view = teacher, view
        self._states = {tuple(row): state for state, row in enumerate(features.tolist())}

    def predict(
        self, observation: Any, episode_start: Any, action_masks: Any = None, **ignored: Any
    ) -> tuple[Any, None]:
        """Return the teacher's action in the state that one observation shows."""
        if np.any(episode_start):
            self._ask = chooser(self._teacher, self._view, 0, True)
        return self._ask(self._states[tuple(observation.tolist())], action_masks), None

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_ask"}


def _class_scores(model: Any, inputs: Array) -> Array:
    """Return a score for each class, so that the next best can stand in for an illegal one."""
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(inputs))
    by_pairs = getattr(learners.final_step(model), "decision_function_shape", "") == "ovo"
    if by_pairs or not hasattr(model, "decision_function"):
        return np.asarray(model.predict(inputs)[:, None] == model.classes_, float)
    margins = model.decision_function(inputs)
    return np.column_stack([-margins, margins]) if margins.ndim == 1 else np.asarray(margins)
