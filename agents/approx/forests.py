"""Compiled predictions from scikit-learn's trees and forests.

A forest's own `predict` takes a millisecond or more for one row, and an agent asks at every step.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn import ensemble, tree

from rlsuite.core.arrays import Array
from rlsuite.core.jit import compiled

_TREES = (
    tree.DecisionTreeClassifier,
    tree.DecisionTreeRegressor,
    tree.ExtraTreeClassifier,
    tree.ExtraTreeRegressor,
)
_FORESTS = (
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
)


def is_forest(model: Any) -> bool:
    """Return whether a model predicts the mean of its trees. One tree counts, a subclass not."""
    return type(model) in _TREES + _FORESTS


def trees_of(model: Any) -> list[Any]:
    """Return the low-level trees of a fitted model that `is_forest`."""
    return [each.tree_ for each in (model.estimators_ if type(model) in _FORESTS else [model])]


class Nodes(NamedTuple):
    """The nodes of many trees. Children are counted from their tree's root; a leaf has none."""

    feature: Array
    threshold: Array
    children: Array
    values: Array
    roots: Array
    #: The first tree of each model, then the number of trees.
    firsts: Array


def _descend(nodes: Nodes, inputs: Array, wanted: Array, means: Array) -> None:
    feature, threshold, children, values, roots, firsts = nodes
    for model in range(firsts.size - 1):
        members = roots[firsts[model] : firsts[model + 1]]
        for root in members:
            for i in range(len(inputs)):
                if wanted[i, model]:
                    node = root
                    while children[node, 0] > 0:
                        node = (
                            root + children[node, int(inputs[i, feature[node]] > threshold[node])]
                        )
                    for j in range(values.shape[1]):
                        means[i, model, j] += values[node, j] / members.size


class Forests:
    """Several fitted models with the same inputs and the same number of outputs or classes."""

    def __init__(self, models: Sequence[Any], width: int) -> None:
        groups = [trees_of(model) for model in models]
        trees = [each for group in groups for each in group]
        if not all(groups) or any(each.n_features != width for each in trees):
            raise ValueError("The trees do not fit the observations.")
        links = (np.column_stack([each.children_left, each.children_right]) for each in trees)
        self.nodes = Nodes(
            np.concatenate([each.feature for each in trees]).astype(np.int32),
            np.concatenate([each.threshold for each in trees]),
            np.concatenate([*links]).astype(np.int32),
            np.concatenate([each.value.reshape(each.node_count, -1) for each in trees]),
            np.cumsum([0] + [each.node_count for each in trees[:-1]]),
            np.cumsum([0, *map(len, groups)]),
        )
        self._shape = len(models), self.nodes.values.shape[1]
        example = np.zeros((0, 0), np.float32), np.zeros((0, 0), np.int8), np.zeros((0, 0, 0))
        self._descend = compiled(_descend, (self.nodes, *example))

    def __call__(self, inputs: Array, wanted: Array) -> Array:
        """Return an array of shape (rows, models, outputs), which is zero where not `wanted`."""
        means = np.zeros((len(inputs), *self._shape))
        inputs, wanted = (
            np.array(inputs, np.float32, order="C"),
            np.array(wanted, np.int8, order="C"),
        )
        self._descend(self.nodes, inputs, wanted, means)
        return means
