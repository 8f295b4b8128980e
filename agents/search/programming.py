"""Genetic programming: evolves a policy that is a formula."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from rlsuite.agents.approx import rules
from rlsuite.agents.search.base import PolicySearch
from rlsuite.agents.search.formulas import (
    ARITY,
    CONSTANT,
    FUNCTIONS,
    INPUT,
    STOP,
    FormulaShape,
    well_formed,
)
from rlsuite.agents.search.optimizers import GeneticOptimizer
from rlsuite.core import checks
from rlsuite.core.arrays import Array

#: A formula being edited: (operation, value) pairs in postfix order.
Tree = list[Any]


class FormulaOptimizer(GeneticOptimizer):
    """A genetic algorithm that swaps and regrows subtrees. Of equal scorers, the shorter wins."""

    def __init__(self, shape: FormulaShape, functions: list[int], **options: Any) -> None:
        self._shape, self._functions = shape, functions
        zero = np.zeros((shape.outputs, shape.nodes, 2))
        zero[:, 0, 0] = CONSTANT
        super().__init__(zero.ravel(), **options)

    def first_generation(self) -> Array:
        """Return random formulas, from one to three operations deep."""
        count = self.population * self._shape.outputs
        trees = [self._grown(1 + number % 3) for number in range(count)]
        formulas = [
            self._packed(t if len(t) <= self._shape.nodes else self._grown(0)) for t in trees
        ]
        return np.reshape(formulas, (self.population, -1))

    def ranking(self, scores: Array) -> Array:
        """Return the candidates' indices from best to worst."""
        sizes = (self.candidates[:, ::2] != STOP).sum(axis=1)
        return np.lexsort((self.rng.random(scores.size), sizes, -scores))

    def children(self, mothers: Array, fathers: Array, crossed: Array) -> Array:
        """Return each mother with one of her formulas crossed with the father's, or mutated."""
        shape = len(mothers), self._shape.outputs, self._shape.nodes, 2
        children, fathers = mothers.reshape(shape).copy(), fathers.reshape(shape)
        for child, father, cross in zip(children, fathers, crossed, strict=True):
            which = self.rng.integers(len(child))
            tree, donor = (f[f[:, 0] != STOP].tolist() for f in (child[which], father[which]))
            if cross:
                tree[self._subtree(tree)] = donor[self._subtree(donor)]
            if not cross or self.rng.random() < self.mutation_rate:
                self._mutate(tree)
            if len(tree) <= self._shape.nodes:
                child[which] = self._packed(tree)
        return children.reshape(mothers.shape)

    def is_sound(self) -> bool:
        """Return whether all the formulas are safe to run."""
        formulas = np.vstack([self.candidates, self.best]).reshape(-1, self._shape.nodes, 2)
        return well_formed(formulas.astype(np.float32), self._shape.inputs)

    def _mutate(self, tree: Tree) -> None:
        """Nudge the constants, combine a subtree with a new one, or replace it."""
        span, draw = self._subtree(tree), self.rng.random()
        constants = [node for node in tree if node[0] == CONSTANT]
        if draw < 0.3 and constants:
            for node in constants:
                node[1] = round(node[1] + self.rng.normal(0, 0.3), 2)
        elif draw < 0.7:
            operation = self._function()
            other = self._grown(int(self.rng.integers(2))) if ARITY[operation] == 2 else []
            tree[span] = [*tree[span], *other, [operation, 0]]
        else:
            tree[span] = self._grown(int(self.rng.integers(3)))

    def _subtree(self, tree: Tree) -> slice:
        """Return where a random node and all below it stand."""
        start = root = int(self.rng.integers(len(tree)))
        missing = ARITY[int(tree[root][0])]
        while missing:
            start -= 1
            missing += ARITY[int(tree[start][0])] - 1
        return slice(start, root + 1)

    def _grown(self, depth: int) -> Tree:
        if depth > 0:
            operation = self._function()
            depths = (depth - 1) * (self.rng.random(ARITY[operation]) < 0.7)
            return [node for below in depths for node in self._grown(below)] + [[operation, 0]]
        if self.rng.random() < 0.75:
            return [[INPUT, self.rng.integers(self._shape.inputs)]]
        return [[CONSTANT, round(self.rng.normal(), 2)]]

    def _function(self) -> int:
        return self._functions[self.rng.integers(len(self._functions))]

    def _packed(self, tree: Tree) -> Array:
        formula = np.zeros((self._shape.nodes, 2))
        formula[: len(tree)] = tree
        return formula


class GeneticProgramming(PolicySearch):
    """Evolves a policy that is a formula, which `formula` prints.

    `episodes`, `trial_episodes`, `max_steps`, `threads` and `vectorization_mode` are as for
    `searchers.WeightSearch`, and `population`, `elites`, `tournament` and `crossover_rate` as for
    `optimizers.GeneticOptimizer`.

    Parameters
    ----------
    functions : list of str
        What formulas are built from: "+", "-", "*", "min", "max", "abs" and "tanh".
    max_nodes : int
        The most operations, inputs and constants in one formula.
    mutation_rate : float
        The chance that a child of two parents also mutates. A child of one always does.

    References
    ----------
    Koza (1992), "Genetic Programming", MIT Press.
    Luke and Panait (2002), "Lexicographic parsimony pressure", GECCO.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        functions: Sequence[str] = ("+", "-", "*", "min", "max"),
        max_nodes: int = 21,
        population: int = 64,
        elites: int = 2,
        tournament: int = 4,
        crossover_rate: float = 0.5,
        mutation_rate: float = 0.25,
        episodes: int = 4,
        trial_episodes: int = 24,
        max_steps: int | None = None,
        threads: int | None = None,
        vectorization_mode: str | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed=seed)
        if not isinstance(functions, list | tuple) or not functions:
            raise ValueError(f'functions must be a list such as ["+", "*"]; got {functions!r}.')
        nodes = checks.integer("max_nodes", max_nodes, 1, 255)
        self._formulas = shape = FormulaShape(self.obs_codec, self.action_codec, nodes)
        optimizer = FormulaOptimizer(
            shape,
            [FUNCTIONS[checks.choice("function", name, FUNCTIONS)] for name in functions],
            population=population,
            elites=elites,
            tournament=tournament,
            crossover_rate=crossover_rate,
            mutation_rate=mutation_rate,
            seed=self._seeds[0],
        )
        self.search(
            shape, optimizer, episodes, trial_episodes, max_steps, threads, vectorization_mode
        )

    def formula(self, feature_names: Sequence[str] | None = None) -> str:
        """Return the winner as Python statements, with NumPy's `clip`, `argmax` and `tanh`.

        They compute `action` from the flat observation `obs`. Under a mask, the agent takes the
        best of the legal actions. The names are by default the env's `feature_names`.
        """
        if feature_names is None:
            feature_names = rules.feature_names(self.env, self.obs_codec)
        elif len(feature_names) != self.obs_codec.size:
            raise ValueError(f"Give {self.obs_codec.size} names; got {feature_names!r:.200}.")
        return self._formulas.text(self.memory.genome, feature_names)
