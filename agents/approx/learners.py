"""Short names for scikit-learn's regressors and classifiers, with scaling where they need it.

Wherever an agent takes a `learner`, it may be a short name, an estimator or pipeline, or a table
of a name and the estimator's options, such as ``{"name": "tree", "max_depth": 4}``.
"""

import re
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn import ensemble, linear_model, naive_bayes, neighbors, neural_network, svm, tree
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.model_selection import KFold
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from rlsuite.agents.approx.estimators import LocallyWeighted
from rlsuite.agents.approx.forests import is_forest
from rlsuite.core import checks
from rlsuite.core.arrays import Array

#: Short names, each with the function that makes its estimator.
Names = Mapping[str, Callable[[], Any]]


def scaled(*steps: Any) -> Any:
    """Return a pipeline that standardises its inputs first."""
    return make_pipeline(StandardScaler(), *steps)


def _scaled_both_ways(estimator: Any) -> Any:
    return TransformedTargetRegressor(
        scaled(estimator), transformer=StandardScaler(), check_inverse=False
    )


REGRESSORS: Names = {
    "tree": lambda: tree.DecisionTreeRegressor(min_samples_leaf=5),
    "forest": lambda: ensemble.RandomForestRegressor(20, min_samples_leaf=3, max_features=0.6),
    "extra_trees": lambda: ensemble.ExtraTreesRegressor(20, min_samples_leaf=3),
    "bagging": lambda: ensemble.BaggingRegressor(tree.DecisionTreeRegressor(min_samples_leaf=3)),
    "boosting": lambda: ensemble.HistGradientBoostingRegressor(
        learning_rate=0.2, max_iter=50, min_samples_leaf=5, early_stopping=False
    ),
    "stacking": lambda: ensemble.StackingRegressor(
        [(name, REGRESSORS[name]()) for name in ("tree", "knn", "least_squares")],
        linear_model.LinearRegression(positive=True),
        cv=KFold(3, shuffle=True, random_state=0),
    ),
    "mlp": lambda: _scaled_both_ways(
        neural_network.MLPRegressor(
            hidden_layer_sizes=(64, 64), learning_rate_init=0.005, max_iter=60, n_iter_no_change=5
        )
    ),
    "svm": lambda: _scaled_both_ways(svm.SVR(C=3.0, epsilon=0.05)),
    "knn": lambda: scaled(neighbors.KNeighborsRegressor(10)),
    "locally_weighted": lambda: scaled(LocallyWeighted()),
    # The exact form takes cubic time, and 80 GB for 100,000 rows.
    "kernel_ridge": lambda: scaled(Nystroem(n_components=200), linear_model.Ridge(0.01)),
    "least_squares": lambda: scaled(linear_model.Ridge(1e-3)),
    "bayesian_ridge": lambda: scaled(linear_model.BayesianRidge()),
}
CLASSIFIERS: Names = {
    "tree": lambda: tree.DecisionTreeClassifier(max_depth=8),
    "forest": lambda: ensemble.RandomForestClassifier(30),
    "extra_trees": lambda: ensemble.ExtraTreesClassifier(30),
    "bagging": lambda: ensemble.BaggingClassifier(),
    "boosting": lambda: ensemble.HistGradientBoostingClassifier(
        max_iter=50, min_samples_leaf=5, l2_regularization=1.0, early_stopping=False
    ),
    "stacking": lambda: ensemble.StackingClassifier(
        [(name, CLASSIFIERS[name]()) for name in ("tree", "knn", "logistic")],
        cv=KFold(3, shuffle=True, random_state=0),
    ),
    "naive_bayes": lambda: naive_bayes.GaussianNB(var_smoothing=1e-3),
    "logistic": lambda: scaled(linear_model.LogisticRegression(C=10.0, max_iter=300)),
    "perceptron": lambda: scaled(linear_model.Perceptron()),
    "mlp": lambda: scaled(neural_network.MLPClassifier((64, 64), learning_rate_init=0.005)),
    "svm": lambda: scaled(svm.SVC(C=10.0)),
    "knn": lambda: scaled(neighbors.KNeighborsClassifier(5, weights="distance")),
}
_ALIASES = {
    "neighbours": "knn",
    "neighbors": "knn",
    "k_nearest_neighbours": "knn",
    "k_nearest_neighbors": "knn",
    "locally_weighted_regression": "locally_weighted",
    "random_forest": "forest",
    "decision_tree": "tree",
    "k_means": "kmeans",
}


def regressor(learner: Any, seed: int | None = None) -> Any:
    """Return a new, unfitted regressor. `seed` fills each `random_state` that is not set."""
    made = build("regressor", learner, REGRESSORS, seed)
    if is_classifier(made) or not hasattr(type(final_step(made)), "predict"):
        raise ValueError(f"This needs a regressor, such as 'extra_trees'; got {learner!r:.200}.")
    return made


def classifier(learner: Any, seed: int | None = None) -> Any:
    """Return a new, unfitted classifier. `seed` fills each `random_state` that is not set."""
    made = build("classifier", learner, CLASSIFIERS, seed)
    if is_regressor(made) or not hasattr(type(final_step(made)), "predict"):
        raise ValueError(f"This needs a classifier, such as 'tree'; got {learner!r:.200}.")
    return made


def build(kind: str, given: Any, names: Names, seed: int | None = None) -> Any:
    """Return an unfitted estimator from a short name, a table, or an estimator to copy."""
    if isinstance(given, str | dict):
        options = dict(given) if isinstance(given, dict) else {"name": given}
        name = re.sub(r"[\s-]+", "_", str(options.pop("name", None)).strip().lower())
        made = names[checks.choice(kind, _ALIASES.get(name, name), names)]()
        last = final_step(made)
        for key, value in options.items():
            checks.choice(f"{name} option", key, last.get_params())
            last.set_params(**{key: tuple(value) if isinstance(value, list) else value})
    elif hasattr(given, "fit") and hasattr(given, "get_params") and not isinstance(given, type):
        made = clone(given)
    else:
        raise TypeError(
            f"A {kind} is a short name ({', '.join(names)}) or an instance of a scikit-learn "
            f"estimator; got {given!r:.200}."
        )
    if seed is not None:
        unset = (key for key, value in made.get_params().items() if value is None)
        made.set_params(**{key: seed % 2**32 for key in unset if key.endswith("random_state")})
    return made


def final_step(estimator: Any) -> Any:
    """Return the estimator that does the learning, from inside any pipelines and scaling."""
    if isinstance(estimator, TransformedTargetRegressor) and estimator.regressor is not None:
        return final_step(estimator.regressor)
    return final_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


def splits_on_values(estimator: Any) -> bool:
    """Return whether an estimator is made of trees, which need no one-hot columns."""
    boosted = type(estimator).__name__.startswith(("GradientBoosting", "HistGradientBoosting"))
    return boosted or is_forest(estimator) or is_forest(getattr(estimator, "estimator", None))


def fitted(estimator: Any, inputs: Array, targets: Array) -> Any:
    """Return a fitted copy of a regressor or classifier, whatever the examples.

    Several columns of targets get a model each if need be. Where there is one class, or too few
    examples for the estimator's neighbours or folds, a constant stands in.
    """
    classifying = is_classifier(estimator)
    wanted = [v for k, v in estimator.get_params().items() if k.endswith("n_neighbors")]
    too_few = len(inputs) < 2 * max([3, *(n for n in wanted if isinstance(n, int))])
    model = clone(estimator)
    if not is_forest(model) and (too_few or (classifying and (targets == targets[0]).all())):
        model = DummyClassifier() if classifying else DummyRegressor()
    elif targets.ndim == 2 and not final_step(model).__sklearn_tags__().target_tags.multi_output:
        model = MultiOutputRegressor(model)
    # Capped iterations, rare classes and few examples are all normal early in learning.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for start in "n_components > n_samples", "Number of classes in", "The number of unique":
            warnings.filterwarnings("ignore", start)
        return model.fit(inputs, np.asarray(targets))
