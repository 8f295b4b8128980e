"""Saves scikit-learn estimators through skops, and checks the ones that come from a file.

skops runs no code from a file, but it trusts the numbers, and scikit-learn's compiled parts check
no bounds. So only the types in a fixed table are built, and whatever a compiled `predict` or
`transform` will index with is checked first. Search trees and splines are built again, not stored.
"""

import copy
import functools
import io
import json
import os
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import skops.io
from scipy import sparse
from scipy.interpolate import BSpline
from sklearn import cluster, dummy, tree
from sklearn._loss import _loss, link, loss
from sklearn.base import BaseEstimator, is_classifier
from sklearn.ensemble._forest import BaseForest
from sklearn.ensemble._gb import BaseGradientBoosting
from sklearn.ensemble._hist_gradient_boosting.gradient_boosting import BaseHistGradientBoosting
from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor
from sklearn.gaussian_process import kernels
from sklearn.linear_model._stochastic_gradient import BaseSGD
from sklearn.neighbors._base import NeighborsBase
from sklearn.preprocessing import SplineTransformer
from sklearn.svm._base import BaseLibSVM
from sklearn.tree._tree import Tree
from sklearn.utils import all_estimators
from skops.io.exceptions import UnsupportedTypeException

from rlsuite.core.arrays import Array
from rlsuite.core.snapshots import indices_within

#: The subpackages whose estimators may be saved. Others read files, or are not learners.
_PACKAGES = """calibration cluster compose cross_decomposition decomposition discriminant_analysis
dummy ensemble feature_selection gaussian_process impute isotonic kernel_approximation kernel_ridge
linear_model manifold mixture multiclass multioutput naive_bayes neighbors neural_network pipeline
preprocessing random_projection svm tree""".split()  # noqa: SIM905
_UNCHECKED = ("IsolationForest", "LatentDirichletAllocation")
_PARTS = (
    "rlsuite.agents.approx.estimators.GridClusterer",
    "rlsuite.agents.approx.estimators.LocallyWeighted",
    "rlsuite.agents.approx.estimators.SelfOrganisingMap",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.ensemble._hist_gradient_boosting.binning._BinMapper",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.model_selection._split.KFold",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
)
_MOST_FEATURES = 2**24


def dump_estimator(estimator: Any, where: str) -> bytes:
    """Return an estimator as bytes, or raise `TypeError` if `load_estimator` would refuse them."""
    try:
        searching = (part for part in _parts(estimator, {}) if isinstance(part, NeighborsBase))
        left_out: dict[int, Any] = {id(getattr(part, "_tree", None)): None for part in searching}
        splines = (part for part in _parts(estimator, {}) if type(part) is BSpline)
        left_out |= {id(each): (each.t, each.c, each.k, each.extrapolate) for each in splines}
        data: bytes = skops.io.dumps(copy.deepcopy(estimator, left_out) if left_out else estimator)
        _named_types(data)
        for part in _parts(estimator, {}):
            _check(part)
    except (UnsupportedTypeException, ValueError) as error:
        raise TypeError(
            f"Cannot save {where}, since it could not be loaded safely. {str(error).rstrip('.')}. "
            "Use another estimator, or pickle the agent for your own use."
        ) from error
    return data


def load_estimator(data: bytes) -> Any:
    """Return the estimator that `dump_estimator` wrote, if it is safe to predict with."""
    estimator = skops.io.loads(data, trusted=sorted(_named_types(data)))
    if not isinstance(estimator, BaseEstimator):
        raise ValueError("It holds no estimator where one belongs")
    parts = list(_parts(estimator, {}))
    for part in parts:
        _check(part)
    for part in parts:
        if isinstance(jobs := getattr(part, "__dict__", {}).get("n_jobs"), int | np.integer):
            part.n_jobs = min(jobs, os.cpu_count() or 1)
        if isinstance(part, NeighborsBase):
            _search_again(part)
        if isinstance(part, SplineTransformer) and "bsplines_" in vars(part):
            part.bsplines_ = [BSpline(t, c, k, beyond) for t, c, k, beyond in part.bsplines_]
    return estimator


def _name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__name__}"


@functools.cache
def _allowed() -> dict[str, set[str]]:
    """Return, for each of skops's loaders, the types that it may build."""

    def classes(*modules: Any) -> set[str]:
        found = ((m, kind) for m in modules for kind in vars(m).values() if isinstance(kind, type))
        return {_name(kind) for module, kind in found if kind.__module__ == module.__name__}

    estimators = {
        _name(kind)
        for name, kind in all_estimators()
        if kind.__module__.split(".")[1] in _PACKAGES and name not in _UNCHECKED
    }
    numbers = {_name(kind) for kind in np.sctypeDict.values()} - {"numpy.void", "numpy.object_"}
    plain = {f"builtins.{name}" for name in ("str", "int", "float", "bool", "NoneType")}
    losses = [name for name in vars(_loss) if name.startswith("Cy")]
    hinges = "Hinge SquaredHinge ModifiedHuber EpsilonInsensitive SquaredEpsilonInsensitive"
    ufuncs = [name for name, value in vars(np).items() if isinstance(value, np.ufunc)]
    matrices = sparse.csr_matrix, sparse.csr_array, sparse.csc_matrix, sparse.csc_array
    return {
        "ObjectNode": estimators | classes(kernels, link, loss) | {*_PARTS},
        "TreeNode": {_name(Tree)},
        "LossNode": {f"{module}.{name}" for module in (_loss.__name__, "_loss") for name in losses}
        | {f"sklearn.linear_model._sgd_fast.{name}" for name in hinges.split()},
        "NdArrayNode": numbers | {"numpy.ndarray"},
        "DTypeNode": {"numpy.dtype"},
        "TypeNode": numbers | plain,
        "JsonNode": plain,
        "DictNode": {"builtins.dict", "sklearn.utils._bunch.Bunch"},
        "ListNode": {"builtins.list"},
        "TupleNode": {"builtins.tuple"},
        "SliceNode": {"builtins.slice"},
        "FunctionNode": {f"numpy.{name}" for name in ufuncs},
        "SparseMatrixNode": {*map(_name, matrices)},
        "RandomStateNode": {_name(np.random.RandomState)},
        "RandomGeneratorNode": {_name(np.random.Generator)},
    }


def _named_types(data: bytes) -> set[str]:
    """Return the types that a skops file names, having refused any outside the table."""
    names = set()
    nodes: dict[Any, list[dict[str, Any]]] = {}

    def note(node: dict[str, Any]) -> dict[str, Any]:
        if "__loader__" in node:
            name = f"{node.get('__module__')}.{node.get('__class__')}"
            if name not in _allowed().get(node["__loader__"], ()):
                raise ValueError(f"It holds a {name:.100}, which rlsuite cannot vouch for")
            names.add(name)
            nodes.setdefault(node.get("__id__"), []).append(node)
        return node

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        # The outer archive does the compressing, and has the size limit.
        _require(sum(member.file_size for member in archive.infolist()) <= len(data), "sizes")
        schema = json.loads(archive.read("schema.json"), object_hook=note)
        _require(schema["protocol"] >= 2, "format")
        _check_arguments(nodes, archive)
    return names


def _check_arguments(nodes: dict[Any, list[dict[str, Any]]], archive: zipfile.ZipFile) -> None:
    """Check the sizes that constructors allocate and read by, before skops calls them."""

    @functools.cache
    def alike(identity: Any) -> bool:  # Of the nodes that share an id, skops builds only one.
        return all(other == nodes[identity][0] for other in nodes[identity])

    def content(node: dict[str, Any], loader: str, key: str = "content") -> Any:
        _require(alike(node["__id__"]) and node["__loader__"] == loader, "parts")
        return node[key]

    for node in (node for sharing in nodes.values() for node in sharing):
        if node["__loader__"] == "TreeNode":
            _, classes, outputs = content(node["__reduce__"]["args"], "TupleNode")
            _require(content(classes, "NdArrayNode", "type") == "numpy", "parts")
            shape = np.load(io.BytesIO(archive.read(classes["file"]))).shape
            _require(shape == (json.loads(content(outputs, "JsonNode")),), "tree sizes")
        elif node["__loader__"] == "RandomGeneratorNode" and "seed_seq" in node["content"]:
            pool = content(node["content"]["seed_seq"], "DictNode")["pool_size"]
            _require(json.loads(content(pool, "JsonNode")) <= 1024, "random numbers")


def _parts(value: Any, seen: dict[int, Any]) -> Iterator[Any]:
    """Yield each object within `value` once, the inner ones first."""
    if id(value) in seen or isinstance(value, str | int | float | type | np.ufunc | None):
        return
    seen[id(value)] = value
    inner: Any = getattr(value, "__dict__", {}).values()
    if isinstance(value, dict):
        inner = [*value, *value.values()]
    elif isinstance(value, list | tuple):
        inner = value
    elif isinstance(value, np.ndarray) and value.dtype.hasobject:
        inner = value.flat
    for each in inner:
        yield from _parts(each, seen)
    yield value


def _require(condition: Any, what: str) -> None:
    if not condition:
        raise ValueError(f"An estimator in it has unusable {what}")


def _check(part: Any) -> None:
    if isinstance(part, Tree):
        _require(part.node_count == part.capacity > 0, "tree sizes")
        _require(part.n_outputs > 0 and part.n_classes.min() > 0, "tree sizes")
        links = part.children_left, part.children_right, part.feature
        _check_nodes(*links, part.children_left != -1, part.n_features)
        _require(part.max_depth == part.compute_node_depths().max() - 1, "tree depths")
    elif isinstance(part, np.random.RandomState):
        _require(0 <= part.get_state(legacy=False)["state"]["pos"] <= 624, "random numbers")
    elif isinstance(part, np.random.Generator):
        _require(type(part.bit_generator) is np.random.PCG64, "random numbers")
    elif sparse.issparse(part):
        part.check_format(full_check=True)
    elif isinstance(part, BaseEstimator | TreePredictor):
        # An attribute named after a method could switch a check off, and a cache holds pickles.
        kind, state = type(part), vars(part)
        hidden = [key for key in state if key == "_impl" or callable(getattr(kind, key, None))]
        _require(not hidden, f"attributes {hidden}")
        _require(state.get("memory") is None, "caching: set memory=None")
        for base, learned, check in _FITTED:
            if isinstance(part, base) and learned in state:
                width = state.get("n_features_in_")
                _require(type(width) is int and 0 < width <= _MOST_FEATURES, "feature counts")
                check(part, width)


def _check_nodes(left: Array, right: Array, feature: Array, splits: Array, width: int) -> None:
    """Require children that follow their parent, so that every walk ends at a leaf."""
    parents = np.flatnonzero(splits)
    for children in left[splits], right[splits]:
        _require(((children > parents) & (children < len(left))).all(), "tree nodes")
    _require(indices_within(feature[splits], width), "tree features")


def _check_tree(model: Any, width: int) -> None:
    _require(isinstance(model, tree.BaseDecisionTree), "trees")
    grown = getattr(model, "tree_", None)
    _require(isinstance(grown, Tree), "trees")
    _require(model.tree_.n_outputs == model.n_outputs_, "output counts")
    _require(model.tree_.n_features == width == model.n_features_in_, "feature counts")


def _check_forest(model: Any, width: int) -> None:
    for member in model.estimators_:
        _check_tree(member, width)


def _check_boosting(model: Any, width: int) -> None:
    stages, first = model.estimators_, model.init_
    _require(isinstance(stages, np.ndarray) and stages.ndim == 2, "stages")
    for member in stages.flat:
        _check_tree(member, width)
    _require(isinstance(first, str | dummy.DummyRegressor | dummy.DummyClassifier), "`init`")
    shape = model._raw_predict_init(np.zeros((3, width))).shape
    _require(shape == (3, stages.shape[1]), "stages")


def _check_histogram_boosting(model: Any, width: int) -> None:
    categorical = np.any(model._bin_mapper.is_categorical_) or model._preprocessor is not None
    _require(not categorical, "categorical features: encode them as numbers")
    _require(not getattr(model, "_in_fit", False), "stages")
    for stage in model._predictors:
        for predictor in stage:
            _require(isinstance(predictor, TreePredictor), "trees")
            nodes = predictor.nodes
            _require(nodes.ndim == 1 and nodes.size and not nodes["is_categorical"].any(), "trees")
            links = nodes["left"], nodes["right"], nodes["feature_idx"]
            _check_nodes(*links, nodes["is_leaf"] == 0, width)


def _check_svm(model: Any, width: int) -> None:
    _require(model.kernel in ("linear", "poly", "rbf", "sigmoid") and not model._sparse, "kernels")
    count, classes = len(model.support_), len(model._n_support)
    pairs = classes * (classes - 1) // 2
    _require(model.support_vectors_.shape == (count, width), "support vectors")
    _require(model._dual_coef_.shape == (classes - 1, count) and classes > 1, "coefficients")
    _require(model._intercept_.shape == (pairs,), "intercepts")
    _require(model._probA.shape == model._probB.shape in ((0,), (pairs,)), "probabilities")
    if is_classifier(model):
        counts = model._n_support
        _require(counts.min() >= 0 and counts.sum(dtype=np.int64) == count, "support vectors")
    else:
        _require(classes == 2, "support vectors")


def _check_centres(model: Any, width: int) -> None:
    centres = model.cluster_centers_
    _require(centres.ndim == 2 and len(centres) and centres.shape[1] == width, "centres")
    _require(1 <= model._n_threads <= 4096, "thread counts")


def _check_coefficients(model: Any, width: int) -> None:
    for name in ("coef_", "_standard_coef", "_average_coef"):
        _require(np.shape(getattr(model, name, model.coef_))[-1] == width, "coefficients")


def _search_again(model: Any) -> None:
    """Fit a neighbours model afresh to the points that it holds, which checks them all."""
    state = dict(vars(model))
    vars(model).clear()
    vars(model).update({key: state[key] for key in model._get_param_names()})
    if "_fit_X" in state:
        targets = state.get("_y")
        if is_classifier(model) and state["outputs_2d_"]:
            pairs = zip(state["classes_"], state["_y"].T, strict=True)
            targets = np.column_stack([classes[codes] for classes, codes in pairs])
        elif is_classifier(model):
            targets = state["classes_"][targets]
        model.fit(state["_fit_X"], targets)
        vars(model).update({key: state[key] for key in state.keys() & {"feature_names_in_"}})


#: A class, the attribute that shows it to be fitted, and its check.
_FITTED: tuple[tuple[Any, str, Any], ...] = (
    (tree.BaseDecisionTree, "tree_", _check_tree),
    (BaseForest, "estimators_", _check_forest),
    (BaseGradientBoosting, "estimators_", _check_boosting),
    (BaseHistGradientBoosting, "_predictors", _check_histogram_boosting),
    (BaseLibSVM, "support_", _check_svm),
    (cluster.KMeans | cluster.MiniBatchKMeans, "cluster_centers_", _check_centres),
    (BaseSGD, "coef_", _check_coefficients),
)
