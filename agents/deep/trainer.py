"""Runs a stable-baselines3 model in chunks of any size, on random streams of its own."""

import contextlib
import copy
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.type_aliases import TrainFreq, TrainFrequencyUnit

from rlsuite.core.contracts import NO_LIMIT

# The models draw from NumPy's and torch's global generators, so only one may run at a time.
_turn = threading.RLock()


class Streams:
    """States for the global generators, which are put in place only while a model runs."""

    def __init__(self, seed: int) -> None:
        self._numpy = np.random.RandomState(seed % 2**32).get_state()
        self._torch = torch.Generator().manual_seed(seed).get_state()

    @contextlib.contextmanager
    def in_use(self, threads: int | None = 1) -> Iterator[None]:
        """Swap the generators in, and have torch use so many threads."""
        with _turn:
            before = torch.get_num_threads()
            self._swap()
            torch.set_num_threads(threads or before)
            try:
                yield
            finally:
                self._swap()
                torch.set_num_threads(before)

    def _swap(self) -> None:
        outside = np.random.get_state(), torch.get_rng_state()  # noqa: NPY002
        np.random.set_state(self._numpy)  # noqa: NPY002
        torch.set_rng_state(self._torch)
        self._numpy, self._torch = outside


class Trainer:
    """The loop of a model's own `learn`, able to pause after any step.

    Parameters
    ----------
    model : BaseAlgorithm
    planned_steps : int
        The length of run that the model's schedules are laid out for.
    """

    def __init__(self, model: Any, planned_steps: int) -> None:
        self.model, self._planned_steps = model, planned_steps
        self._on_policy = isinstance(model, OnPolicyAlgorithm)
        self._kept: Any = None
        model.set_logger(Logger(None, []))
        if self._on_policy:
            # Each call of collect_rollouts would start the buffer afresh and close it.
            buffer = model.rollout_buffer
            self._empty, close = buffer.reset, buffer.compute_returns_and_advantage
            buffer.reset = lambda: None
            buffer.compute_returns_and_advantage = lambda **last: buffer.full and close(**last)

    def restart(self, seed: int) -> None:
        """Have the next step start new episodes, with seeded envs and random actions."""
        self.model.env.seed(seed)
        self.model.action_space.seed(seed)
        self.model._last_obs = None

    def run(self, steps: int) -> None:
        """Take at least `steps` steps, learning when it is due. It never leaves bad weights.

        Raises `FloatingPointError` if they would grow without bound.
        """
        model, self._kept = self.model, None
        _, callback = model._setup_learn(NO_LIMIT, reset_num_timesteps=False)
        last = model.num_timesteps + steps
        model._total_timesteps = self._planned_steps
        try:
            while model.num_timesteps < last:
                left = -((model.num_timesteps - last) // model.n_envs)
                (self._run_on_policy if self._on_policy else self._run_off_policy)(callback, left)
            if self._kept is not None and not self._is_sound():
                raise FloatingPointError
        except BaseException as error:
            model._last_obs = None  # The env may be a step ahead of the model.
            if self._on_policy:
                self._empty()
            if self._kept is not None and not self._is_sound():
                model.set_parameters(self._kept)
                raise FloatingPointError from error
            if isinstance(error, ValueError) and str(error).startswith("Expected parameter"):
                raise FloatingPointError from error  # torch found NaN in a distribution.
            raise

    def _run_on_policy(self, callback: Any, steps: int) -> None:
        model, buffer = self.model, self.model.rollout_buffer
        model.collect_rollouts(model.env, callback, buffer, min(steps, model.n_steps - buffer.pos))
        if buffer.full:
            self._train()
            self._empty()

    def _run_off_policy(self, callback: Any, steps: int) -> None:
        model, period = self.model, self.model.train_freq.frequency
        until_due = period - model.num_timesteps // model.n_envs % period
        stretch = TrainFreq(min(steps, until_due), TrainFrequencyUnit.STEP)
        model.collect_rollouts(
            model.env, callback, stretch, model.replay_buffer, learning_starts=model.learning_starts
        )
        updates = model.gradient_steps if model.gradient_steps >= 0 else period * model.n_envs
        if steps >= until_due and model.num_timesteps > model.learning_starts and updates:
            self._train(gradient_steps=updates, batch_size=model.batch_size)

    def _train(self, **options: int) -> None:
        if self._kept is None:
            self._kept = copy.deepcopy(self.model.get_parameters())
        self.model.train(**options)

    def _is_sound(self) -> bool:
        return all(weights.abs().max() < 1e12 for weights in self.model.policy.parameters())
