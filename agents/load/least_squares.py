"""Recursive least squares, with a model for each step ahead."""

import math
from typing import Any

import numpy as np
from scipy.linalg import lapack

from rlsuite.agents.load.features import POSITION_INPUTS, Day, input_count
from rlsuite.agents.load.parts import Expert
from rlsuite.core.arrays import Array
from rlsuite.core.jit import jit
from rlsuite.core.snapshots import indices_within
from rlsuite.envs.load.layout import Layout

#: The ridge penalty on each input at the start, and how many observations that belief is worth.
_FIRST_PENALTY, _FIRST_WEIGHT = 16.0, 0.01
#: Errors beyond this many typical errors count less, as in Huber's loss.
_HUBER = 1.5
_LONGEST_PERIOD = 35


@jit
def rls_update(
    covariance: Array, weights: Array, noise: Array, leads: Array, inputs: Array, targets: Array
) -> Array:
    """Update the models of `leads` with a row each, and return the weight that each row got."""
    size = weights.shape[1]
    gain, trust = np.empty(size), np.empty(len(leads))
    for n in range(len(leads)):
        lead = leads[n]
        x, p, w = inputs[lead], covariance[lead], weights[lead]
        gain[:] = 0.0
        for i in range(size):
            value = x[i]
            if value != 0.0:
                for j in range(size):
                    gain[j] += p[i, j] * value
        error, variance = targets[lead], 0.0
        for i in range(size):
            error, variance = error - w[i] * x[i], variance + gain[i] * x[i]
        surprise = abs(error) / math.sqrt(1.0 + max(variance, 0.0))
        trust[n] = min(1.0, _HUBER * noise[lead] / (surprise + 1e-12))
        noise[lead] = max(noise[lead] + 0.02 * (min(surprise, 4 * noise[lead]) - noise[lead]), 0.01)
        rate = 1.0 / (1.0 / trust[n] + max(variance, 0.0))
        for i in range(size):
            share = rate * gain[i]
            w[i] += share * error
            for j in range(size):
                p[i, j] -= share * gain[j]
    return trust


class LeastSquares(Expert):
    """A robust ridge regression for each step ahead, updated with every measurement.

    Every few weeks, old days are weighted down by `forgetting` a day and the models are solved
    afresh, so rounding errors never build up. Each input's penalty is then set by MacKay's evidence
    rule, pooled over neighbouring steps, which switches off the inputs that this series ignores.

    References
    ----------
    MacKay (1992), "Bayesian interpolation". Tipping (2001), "Sparse Bayesian learning and the
    relevance vector machine".
    """

    def __init__(self, layout: Layout, forgetting: float) -> None:
        steps, size = layout.horizon, input_count(layout) - POSITION_INPUTS
        self.weights = np.zeros((steps, size))
        self.penalty = np.full((steps, size), _FIRST_PENALTY)
        self.covariance = np.tile(np.eye(size) / _FIRST_PENALTY, (steps, 1, 1))
        self.noise = np.full(steps, 0.7)
        #: Weighted sums of products of the inputs and, last, the target; and rows yet to be added.
        self.gram = np.zeros((steps, size + 1, size + 1))
        self.waiting = np.zeros((steps, _LONGEST_PERIOD, size + 1))
        self.filled = np.zeros(steps, np.int64)
        self.solves = 0
        apart = (np.arange(steps)[:, None] - np.arange(steps)) / max(layout.per_day / 6, 1)
        nearness = np.exp(-0.5 * np.minimum(apart**2, 100))
        self._pooling = nearness / nearness.sum(axis=1, keepdims=True)
        self._forgetting = forgetting

    def forecast(self, day: Day) -> Array:
        """Return each step's linear forecast."""
        return day.load(np.einsum("ij,ij->i", day.inputs[:, :-POSITION_INPUTS], self.weights))

    def learn(self, day: Day, leads: Array, load: Array) -> None:
        """Update the models of the measured steps."""
        inputs, targets = day.inputs, day.change(load)
        trust = rls_update(self.covariance, self.weights, self.noise, leads, inputs, targets)
        rows = np.column_stack([inputs[leads, :-POSITION_INPUTS], targets[leads]])
        self.waiting[leads, self.filled[leads]] = rows * np.sqrt(trust)[:, None]
        self.filled[leads] += 1
        if self.filled.max() >= min(7 + 3 * self.solves, _LONGEST_PERIOD):
            self._solve()

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over what `get_state` returned, checking it."""
        super().set_state(state)
        if not indices_within(self.filled, _LONGEST_PERIOD):
            raise ValueError("It counts more waiting rows than it holds")

    def _solve(self) -> None:
        determined = 1 - self.penalty * np.diagonal(self.covariance, axis1=1, axis2=2)
        sizes = (self.weights / (1.3 * self.noise[:, None])) ** 2
        evidence = (self._pooling @ determined + _FIRST_WEIGHT) / (
            self._pooling @ sizes + _FIRST_WEIGHT / _FIRST_PENALTY
        )
        self.penalty[:] = evidence.clip(0.02, 1e4)
        for lead, (gram, count) in enumerate(zip(self.gram, self.filled, strict=True)):
            rows = self.waiting[lead, :count]
            gram *= self._forgetting**count
            gram += rows.T @ rows
            factor, _ = lapack.dpotrf(gram[:-1, :-1] + np.diag(self.penalty[lead]))
            upper, _ = lapack.dpotri(factor, overwrite_c=True)
            self.covariance[lead] = upper + np.triu(upper, 1).T
            self.weights[lead] = self.covariance[lead] @ gram[-1, :-1]
        self.filled[:], self.solves = 0, self.solves + 1
