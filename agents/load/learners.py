"""Nonlinear experts, each with one model for all the steps ahead."""

from typing import Any

import numpy as np

from rlsuite.agents.approx.network import (
    Adam,
    Network,
    adam_step,
    backward_batch,
    forward_batch,
    new_adam,
    new_network,
)
from rlsuite.agents.load.features import Batch, Day
from rlsuite.agents.load.parts import Examples, Expert
from rlsuite.core.arrays import Array
from rlsuite.core.jit import jit
from rlsuite.core.rng import stream, uniform
from rlsuite.envs.load.layout import Layout

_HIDDEN, _BATCH, _BATCHES = 48, 64, 8
_STEP_SIZE, _DECAY, _AVERAGING = 2e-3, 0.5, 0.02
#: A regressor is first fitted after this many days, and then whenever they have doubled or a year
#: has passed.
_FIRST_FIT = 14
_forward = jit(forward_batch)


@jit
def _rehearse(
    network: Network,
    adam: Adam,
    average: Array,
    inputs: Array,
    targets: Array,
    count: int,
    rng: Array,
) -> None:
    """Take a few steps on Huber's loss, drawing recent examples a little more often."""
    weights, kept = network.weights, min(count, len(targets))
    batch, rows = np.empty((_BATCH, inputs.shape[1]), np.float32), np.empty(_BATCH, np.int64)
    slopes, gradient = np.empty((_BATCH, 1), np.float32), np.empty_like(weights)
    for _ in range(_BATCHES):
        for i in range(_BATCH):
            rows[i] = (count - 1 - int(uniform(rng) ** 1.2 * kept)) % len(targets)
            row = inputs[rows[i]]
            for j in range(row.size):
                batch[i, j] = row[j]
        forward_batch(network, batch, slopes)
        for i in range(_BATCH):
            slopes[i, 0] = min(max(4 * (slopes[i, 0] - targets[rows[i]]), -1), 1) / _BATCH
        backward_batch(network, batch, slopes, gradient)
        adam_step(adam, weights, gradient, _STEP_SIZE, np.inf)
        for j in range(weights.size):
            # Idle weights would decay into subnormal numbers, which are slow.
            weights[j] = weights[j] * np.float32(1 - _STEP_SIZE * _DECAY) + np.float32(1e-15)
            average[j] += np.float32(_AVERAGING) * (weights[j] - average[j])


class NeuralNetwork(Expert):
    """A small network that rehearses past days a little after each new one."""

    def __init__(self, layout: Layout, seed: int) -> None:
        self.examples = Examples(layout)
        sizes = self.examples.inputs.shape[1], _HIDDEN, 1
        rng = np.random.default_rng(seed)
        self._network = new_network(sizes, rng, batch=max(_BATCH, layout.horizon))
        self.weights = self._network.weights
        self.mean, self.square, self.steps = new_adam(self._network)
        #: Forecasts use a running average of the weights, which is steadier.
        self.average = np.zeros_like(self.weights)
        self.rng = stream(seed)

    def forecast(self, day: Day) -> Array:
        """Return the averaged network's forecast."""
        outputs = np.zeros((len(day.base), 1), np.float32)
        inputs = (day.inputs / 2).astype(np.float32)
        _forward(self._network._replace(weights=self.average), inputs, outputs)
        return day.load(outputs[:, 0])

    def learn(self, day: Day, leads: Array, load: Array) -> None:
        """Keep the measured steps, and train."""
        kept, adam = self.examples, Adam(self.mean, self.square, self.steps)
        kept.add(day, leads, load)
        if kept.count:
            _rehearse(
                self._network, adam, self.average, kept.inputs, kept.targets, kept.count, self.rng
            )


class Regressor(Expert):
    """Any scikit-learn regressor, fitted afresh now and then. Until the first fit it is naive."""

    def __init__(
        self, layout: Layout, learner: Any, seed: int, refit_days: int, thinning: int = 1
    ) -> None:
        from rlsuite.agents.approx.learners import regressor, splits_on_values

        self.examples, self.fitted_at = Examples(layout, thinning), 0
        self._learner, self._refit_days = regressor(learner, seed), refit_days
        self._trees = splits_on_values(self._learner)
        self._model: Any = None
        self._predicted: tuple[Batch, Array] | None = None

    def _prepared(self, inputs: Array) -> Array:
        """Round inputs to a hundred levels for trees, which then spend no time finding bins."""
        if not self._trees:
            return inputs
        levels = 4 * inputs
        np.arcsinh(levels, out=levels)
        levels *= 12
        return np.asarray(np.rint(levels, out=levels))

    def forecast(self, day: Day) -> Array:
        """Return the model's forecast. One call of the model serves a whole batch of days."""
        if self._model is None:
            return day.load(np.zeros(len(day.base)))
        if self._predicted is None or self._predicted[0] is not day.batch:
            shape = day.batch.inputs.shape
            inputs = (day.batch.inputs / 2).astype(np.float32).reshape(-1, shape[2])
            changes = np.asarray(self._model.predict(self._prepared(inputs)), float)
            self._predicted = day.batch, np.nan_to_num(changes).reshape(shape[:2])
        return day.load(self._predicted[1][day.row])

    def learn(self, day: Day, leads: Array, load: Array) -> None:
        """Keep the measured steps, and fit if it is time."""
        from rlsuite.agents.approx.learners import fitted

        kept = self.examples
        kept.add(day, leads, load)
        if kept.days >= self.fitted_at + min(max(self.fitted_at, _FIRST_FIT), self._refit_days):
            inputs, targets = self._prepared(kept.inputs[: len(kept)]), kept.targets[: len(kept)]
            self._model = fitted(self._learner, inputs, targets)
            self.fitted_at, self._predicted = kept.days, None

    def get_state(self) -> dict[str, Any]:
        """Return the examples and the fitted model."""
        return super().get_state() | {"model": self._model}

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over the examples and the fitted model."""
        super().set_state(state)
        if not (state["model"] is None or hasattr(state["model"], "predict")):
            raise ValueError("It holds no regressor where one belongs")
        self._model, self._predicted = state["model"], None
