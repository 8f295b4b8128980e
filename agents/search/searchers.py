"""The searchers over tabular, linear and neural policies."""

from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np

from rlsuite.agents.approx.network import ACTIVATIONS, hidden_sizes
from rlsuite.agents.search import optimizers
from rlsuite.agents.search.base import PolicySearch
from rlsuite.agents.search.linear import LinearShape
from rlsuite.agents.search.policies import NetworkShape, Shape, TableShape
from rlsuite.core import checks

POLICIES = ("tabular", "linear", "neural")


class WeightSearch(PolicySearch):
    """A policy's weights, searched by an optimiser. See `PolicySearch` for the procedure.

    Parameters
    ----------
    env : gymnasium.Env
    policy : {"tabular", "linear", "neural"}, optional
        By default neural if `net_arch` is given; else tabular for one countable observation; else
        linear, except for continuous actions from at most 16 observations, where it is neural.
    net_arch : list of int, optional
        The widths of a neural policy's hidden layers. By default there is one of 32 units.
    activation : {"relu", "tanh"}
    episodes : int, optional
        How many episodes each candidate plays. By default the population plays about 64 in all.
    trial_episodes : int
        On how many fresh episodes the recommendation meets the winner in each generation.
    max_steps : int, optional
        Cuts episodes short. An env with no limit of its own is cut after 10,000 steps.
    threads : int, optional
        For compiled envs. By default all cores on the main thread, and one in a study's workers.
    vectorization_mode : {"sync", "async"}, optional
        Play on copies of the env in a Gymnasium vector env. "async" has a process for each core.
    seed : int, optional
    **options
        `population`, `sigma` and the other options of the class's optimiser.
    """

    optimizer_class: ClassVar[Any]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        """Check the names of the options, the optimiser's among them."""
        own = checks.parameter_names(WeightSearch.__init__)[2:]
        known = *checks.parameter_names(cls.optimizer_class.__init__)[2:], *own
        for name in kwargs.keys() - {"env", *known, *checks.parameter_names(cls.__init__)}:
            raise TypeError(checks.unknown(f"{cls.__name__} option", name, known))
        return super().__new__(cls, *args, **kwargs)

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        policy: str | None = None,
        net_arch: Any = None,
        activation: str = "relu",
        episodes: int | None = None,
        trial_episodes: int = 8,
        max_steps: int | None = None,
        threads: int | None = None,
        vectorization_mode: str | None = None,
        seed: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(env, seed=seed)
        #: The kind of policy: "tabular", "linear" or "neural".
        self.policy = self._usual_policy(net_arch) if policy is None else policy
        if checks.choice("policy", self.policy, POLICIES) != "neural" and net_arch is not None:
            raise ValueError(f'net_arch is for policy="neural"; got policy={policy!r}.')
        codecs = self.obs_codec, self.action_codec
        hidden = hidden_sizes("net_arch", 32 if net_arch is None else net_arch)
        is_index = self.obs_codec.counts is not None and self.obs_codec.size == 1
        checks.choice("activation", activation, ACTIVATIONS)
        shape: Shape
        if self.policy == "neural":
            shape = NetworkShape(*codecs, hidden, activation)
        elif self.policy == "tabular" or is_index:  # A linear map of a one-hot vector is a table.
            shape = TableShape(*codecs)
        else:
            shape = LinearShape(*codecs)
        start = shape.start(np.random.default_rng([self._seeds[0], 1]))
        optimizer = self.optimizer_class(start, seed=self._seeds[0], **options)
        episodes = max(1, 64 // optimizer.population) if episodes is None else episodes
        self.search(
            shape, optimizer, episodes, trial_episodes, max_steps, threads, vectorization_mode
        )

    def _usual_policy(self, net_arch: Any) -> str:
        seen = self.obs_codec
        if net_arch is not None:
            return "neural"
        if seen.counts is not None and np.prod(seen.counts, dtype=float) <= max(1e4, *seen.counts):
            return "tabular"
        return "neural" if self.action_codec.counts is None and seen.size <= 16 else "linear"


class GeneticAlgorithm(WeightSearch):
    """Evolves policies by selection, crossover, mutation and elitism.

    Parameters
    ----------
    env : gymnasium.Env
        With any observations, and discrete, masked or continuous actions.
    population, sigma, elites, tournament, crossover_rate, mutation_rate, mutation_scale
        As for `GeneticOptimizer`.
    policy, net_arch, activation, episodes, trial_episodes, max_steps, threads, vectorization_mode
        As for `WeightSearch`.
    seed : int, optional
    """

    optimizer_class = optimizers.GeneticOptimizer


class EvolutionStrategy(WeightSearch):
    """Moves a policy along the gradient that mirrored random perturbations reveal.

    Parameters
    ----------
    env : gymnasium.Env
        With any observations, and discrete, masked or continuous actions.
    population, sigma, step_size, momentum
        As for `ESOptimizer`.
    policy, net_arch, activation, episodes, trial_episodes, max_steps, threads, vectorization_mode
        As for `WeightSearch`.
    seed : int, optional
    """

    optimizer_class = optimizers.ESOptimizer


class CMAES(WeightSearch):
    """Searches policies with a Gaussian whose covariance adapts.

    Parameters
    ----------
    env : gymnasium.Env
        With any observations, and discrete, masked or continuous actions.
    population, sigma, diagonal
        As for `CMAOptimizer`.
    policy, net_arch, activation, episodes, trial_episodes, max_steps, threads, vectorization_mode
        As for `WeightSearch`.
    seed : int, optional
    """

    optimizer_class = optimizers.CMAOptimizer


class CrossEntropy(WeightSearch):
    """Searches policies by refitting a Gaussian to the best of each generation.

    Parameters
    ----------
    env : gymnasium.Env
        With any observations, and discrete, masked or continuous actions.
    population, sigma, elite_share, extra_noise
        As for `CrossEntropyOptimizer`.
    policy, net_arch, activation, episodes, trial_episodes, max_steps, threads, vectorization_mode
        As for `WeightSearch`.
    seed : int, optional
    """

    optimizer_class = optimizers.CrossEntropyOptimizer
