"""Optimisers of a flat vector, which know nothing of environments. All of them maximise.

>>> optimizer = CMAOptimizer(np.zeros(3), seed=0)
>>> for _ in range(100):
...     candidates = optimizer.ask()
...     optimizer.tell(-((candidates - 2) ** 2).sum(axis=1))
>>> optimizer.best.round(3)
array([2., 2., 2.])
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rlsuite.core import checks
from rlsuite.core.arrays import Array
from rlsuite.core.snapshots import checked_like

#: The most numbers in one generation: candidates times their length.
MAX_NUMBERS = 2**27
MAX_POPULATION = 2**17
_LARGEST = 1e15


class Optimizer:
    """A generation of candidates, which `tell` replaces with the next.

    Parameters
    ----------
    start : array of shape (size,)
        The first generation is drawn around it.
    population : int
    sigma : float
        The first generation's standard deviation.
    seed : int, optional

    Attributes
    ----------
    best : ndarray of shape (size,)
        The vector that the optimiser recommends now.
    generation : int
        How often `tell` has been called.
    """

    #: The array attributes that change from one generation to the next.
    moving: tuple[str, ...] = ()
    candidates: Array

    def __init__(self, start: ArrayLike, population: int, sigma: float, seed: int | None) -> None:
        self.best: Array = np.array(start, float)
        if self.best.ndim != 1 or not self.best.size or not (abs(self.best) < _LARGEST).all():
            raise ValueError(f"start must be a flat array of finite numbers; got {start!r:.200}.")
        self.population = checks.integer("population", population, 4, MAX_POPULATION)
        if self.population * self.best.size > MAX_NUMBERS:
            raise ValueError(
                f"{self.population:,} candidates of {self.best.size:,} numbers are more than "
                f"{MAX_NUMBERS:,} numbers. Use a smaller population or policy."
            )
        self.sigma = checks.number("sigma", sigma, 0, 1e6, above=True)
        self.rng, self.generation = np.random.default_rng(seed), 0

    def ask(self) -> Array:
        """Return this generation, a row for each candidate. It changes only with `tell`."""
        return self.candidates.copy()

    def tell(self, scores: ArrayLike) -> None:
        """Take a score for each candidate, higher being better, and breed the next generation."""
        given = np.asarray(scores, float)
        if given.shape != (self.population,) or not np.isfinite(given).all():
            raise ValueError(f"Give {self.population} finite scores; got {scores!r:.200}.")
        self.breed(given)
        self.generation += 1
        if not self.is_sound():
            raise FloatingPointError(
                "The search diverged: its candidates grew without bound. "
                "Lower sigma or the step size, or check that the score has a maximum."
            )

    def breed(self, scores: Array) -> None:
        """Set `best` and the next `candidates`."""
        raise NotImplementedError

    def is_sound(self) -> bool:
        """Return whether `best` and the candidates are fit to use."""
        return bool(max(abs(self.candidates).max(), abs(self.best).max()) < _LARGEST)

    def get_state(self) -> dict[str, Any]:
        """Return all that changes, in a form that an agent's `save` can write."""
        names = "best", "candidates", "generation", "rng", *self.moving
        return {name: getattr(self, name) for name in names}

    def set_state(self, state: dict[str, Any]) -> None:
        """Check and take over the state of an optimiser that was built with the same options."""
        for name in ("best", "candidates", *self.moving):
            setattr(self, name, checked_like(name, state[name], getattr(self, name)).copy())
        self.generation = checks.integer("generation", state["generation"])
        self.rng.bit_generator.state = state["rng"].bit_generator.state
        if not self.is_sound():
            raise ValueError("Its candidates are malformed.")

    def noise(self, rows: int) -> Array:
        """Return rows of standard normal numbers, each as long as a candidate."""
        return self.rng.standard_normal((rows, self.best.size))

    def ranking(self, scores: Array) -> Array:
        """Return the candidates' indices from best to worst, with ties in random order."""
        return np.lexsort((self.rng.random(scores.size), -scores))

    def tournaments(self, ranking: Array, count: int, entrants: int) -> Array:
        """Return the winners of `count` tournaments between candidates drawn at random."""
        return np.asarray(ranking[self.rng.integers(ranking.size, size=(count, entrants)).min(1)])


class GeneticOptimizer(Optimizer):
    """A genetic algorithm: tournaments, uniform crossover, Gaussian mutation and elitism.

    `best` is the last generation's top scorer. See `Optimizer` for the other parameters.

    Parameters
    ----------
    elites : int
        How many of the best pass on unchanged.
    tournament : int
        How many candidates compete to be each parent.
    crossover_rate : float
        The chance that a child has two parents, and takes each gene from either.
    mutation_rate, mutation_scale : float
        The chance that a gene mutates, and the mutation's standard deviation as a share of `sigma`.
    """

    def __init__(
        self,
        start: ArrayLike,
        *,
        population: int = 32,
        sigma: float = 1.0,
        elites: int = 2,
        tournament: int = 3,
        crossover_rate: float = 0.7,
        mutation_rate: float = 0.25,
        mutation_scale: float = 0.5,
        seed: int | None = None,
    ) -> None:
        super().__init__(start, population, sigma, seed)
        self.elites = checks.integer("elites", elites, 0, self.population - 1)
        self.tournament = checks.integer("tournament", tournament, 1, min(self.population, 1000))
        self.crossover_rate = checks.number("crossover_rate", crossover_rate, 0, 1)
        self.mutation_rate = checks.number("mutation_rate", mutation_rate, 0, 1)
        self.mutation_scale = checks.number("mutation_scale", mutation_scale, 0, 1e3)
        self.candidates = self.first_generation()

    def first_generation(self) -> Array:
        """Return the candidates to begin with."""
        return self.best + self.sigma * self.noise(self.population)

    def breed(self, scores: Array) -> None:
        """Keep the elites, and fill the rest with children of tournament winners."""
        ranking, count = self.ranking(scores), self.population - self.elites
        mothers, fathers = (
            self.candidates[self.tournaments(ranking, count, self.tournament)] for _ in range(2)
        )
        children = self.children(mothers, fathers, self.rng.random(count) < self.crossover_rate)
        self.best = self.candidates[ranking[0]].copy()
        self.candidates = np.vstack([self.candidates[ranking[: self.elites]], children])

    def children(self, mothers: Array, fathers: Array, crossed: Array) -> Array:
        """Return a mutated child of each mother, with genes of the father where `crossed`."""
        from_father = crossed[:, None] & (self.rng.random(mothers.shape) < 0.5)
        mutated = self.rng.random(mothers.shape) < self.mutation_rate
        mutations = mutated * self.sigma * self.mutation_scale * self.noise(len(mothers))
        return np.asarray(np.where(from_father, fathers, mothers) + mutations)


class ESOptimizer(Optimizer):
    """An evolution strategy that climbs the gradient of the smoothed score, with momentum.

    Candidates come in mirrored pairs around `best`, so `population` is even, and only their ranks
    count. See `Optimizer` for the other parameters.

    Parameters
    ----------
    step_size : float
        The step, as a multiple of the mean of the perturbations weighted by centred rank.
    momentum : float

    References
    ----------
    Salimans, Ho, Chen, Sidor and Sutskever (2017), "Evolution strategies as a scalable alternative
    to reinforcement learning". The step here is scaled by `sigma`, and uses momentum, not Adam.
    """

    moving = ("velocity",)

    def __init__(
        self,
        start: ArrayLike,
        *,
        population: int = 32,
        sigma: float = 0.5,
        step_size: float = 1.0,
        momentum: float = 0.5,
        seed: int | None = None,
    ) -> None:
        super().__init__(start, population, sigma, seed)
        if self.population % 2:
            raise ValueError(f"population must be even, for mirrored pairs; got {population}.")
        self.step_size = checks.number("step_size", step_size, 0, 1e6, above=True)
        self.momentum = checks.number("momentum", momentum, 0, 0.999)
        self.velocity = np.zeros_like(self.best)
        self._draw()

    def breed(self, scores: Array) -> None:
        """Step along the estimated gradient. Equal scores pull neither way."""
        ordered = np.sort(scores)
        ranks = (ordered.searchsorted(scores) + ordered.searchsorted(scores, "right")) / scores.size
        # einsum, unlike BLAS, sums in the same order on any number of threads.
        gradient = np.einsum("i,ij", ranks - 1, self.candidates - self.best) / scores.size
        self.velocity = self.momentum * self.velocity + self.step_size * gradient
        self.best = self.best + self.velocity
        self._draw()

    def _draw(self) -> None:
        half = self.sigma * self.noise(self.population // 2)
        self.candidates = self.best + np.stack([half, -half], axis=1).reshape(self.population, -1)


class CrossEntropyOptimizer(Optimizer):
    """The cross-entropy method: refits a Gaussian, with no correlations, to the best candidates.

    `best` is its mean. See `Optimizer` for the other parameters.

    Parameters
    ----------
    elite_share : float
        The share of the population that the Gaussian is fitted to.
    extra_noise : float
        A standard deviation, as a share of `sigma`, whose variance is added to the fitted one so
        that the search does not freeze early. It fades as 1 / sqrt(1 + generation / 20).

    References
    ----------
    Szita and Lőrincz (2006), "Learning Tetris using the noisy cross-entropy method".
    """

    def __init__(
        self,
        start: ArrayLike,
        *,
        population: int = 32,
        sigma: float = 1.0,
        elite_share: float = 0.25,
        extra_noise: float = 0.25,
        seed: int | None = None,
    ) -> None:
        super().__init__(start, population, sigma, seed)
        share = checks.number("elite_share", elite_share, 0, 1, above=True)
        self.elites = max(1, round(share * self.population))
        self.extra_noise = checks.number("extra_noise", extra_noise, 0, 1e3)
        self.candidates = self.best + self.sigma * self.noise(self.population)

    def breed(self, scores: Array) -> None:
        """Draw from a Gaussian with the elites' mean and variance."""
        elites = self.candidates[self.ranking(scores)[: self.elites]]
        extra = (self.extra_noise * self.sigma) ** 2 / (1 + self.generation / 20)
        self.best = elites.mean(axis=0)
        spread = np.sqrt(elites.var(axis=0) + extra)
        self.candidates = self.best + spread * self.noise(self.population)


class CMAOptimizer(Optimizer):
    """CMA-ES, from the `cmaes` package. Once it has converged, it restarts from where it stands.

    `best` is its mean. See `Optimizer` for the other parameters.

    Parameters
    ----------
    diagonal : bool, optional
        Whether to leave out correlations, whose cost grows with the cube of the vector's length.
        By default they are left out above 100 numbers.

    References
    ----------
    Hansen (2016), "The CMA evolution strategy: a tutorial".
    """

    MAX_CORRELATED = 1000

    def __init__(
        self,
        start: ArrayLike,
        *,
        population: int = 64,
        sigma: float = 1.0,
        diagonal: bool | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(start, population, sigma, seed)
        size = self.best.size
        self.diagonal = size > 100 if diagonal is None else checks.flag("diagonal", diagonal)
        too_large = size > self.MAX_CORRELATED or self.population * size**2 > MAX_NUMBERS
        if not self.diagonal and too_large:
            raise ValueError(
                f"{self.population:,} candidates of {size:,} numbers are too many for a full "
                "covariance matrix. Set diagonal to true."
            )
        self._restart()
        self._draw()

    def breed(self, scores: Array) -> None:
        """Update the mean, the step size and the covariance."""
        self._cma.tell([(row, -score) for row, score in zip(self.candidates, scores, strict=True)])
        self.best = self._cma._mean.copy()
        if self._cma.should_stop():
            self._restart()
        self._draw()

    def get_state(self) -> dict[str, Any]:
        """Return all that changes. The package offers only pickle, so its numbers are read out."""
        return super().get_state() | {"cma": self._numbers()}

    def set_state(self, state: dict[str, Any]) -> None:
        """Check and take over the state of an optimiser that was built with the same options."""
        super().set_state(state)
        for name, own in self._numbers().items():
            saved = checked_like(name, state["cma"][name], own).copy()
            if name != "_funhist_values" and not (abs(saved) < _LARGEST**2).all():
                raise ValueError("Its search distribution is malformed.")
            setattr(self._cma, name, saved if saved.ndim else saved.item())

    def _numbers(self) -> dict[str, Array]:
        names = "_mean", "_sigma", "_C", "_B", "_D", "_p_sigma", "_pc", "_g", "_funhist_values"
        return {name: np.array(value) for name, value in vars(self._cma).items() if name in names}

    def _restart(self) -> None:
        import cmaes

        kind = cmaes.SepCMA if self.diagonal and self.best.size > 1 else cmaes.CMA
        self._cma = kind(self.best.copy(), self.sigma, population_size=self.population, seed=0)
        self._cma._funhist_values[:] = 0.0  # The package leaves it uninitialised.

    def _draw(self) -> None:
        self._cma.reseed_rng(int(self.rng.integers(2**32)))
        self.candidates = np.array([self._cma.ask() for _ in range(self.population)])
        # The package pickles half of the matrix, so a copy would differ by the halves' rounding.
        self._cma._C = (self._cma._C + self._cma._C.T) / 2
