import io
import json
import os
import zipfile

import numpy as np
import pytest
import skops.io
from sklearn import cluster, compose, ensemble, gaussian_process, linear_model, svm, tree
from sklearn.base import clone
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from rlsuite.agents.approx import learners
from rlsuite.core.archive import read_archive, write_archive
from rlsuite.core.estimators import dump_estimator, load_estimator

X = np.random.default_rng(0).normal(size=(60, 3))
Y = np.digitize(X.sum(axis=1), [-1, 1])
SQUASHED = compose.make_column_transformer((FunctionTransformer(np.tanh), [0]))
MODELS = {
    **{f"{name} regressor": learners.regressor(name, 0) for name in learners.REGRESSORS},
    **{f"{name} classifier": learners.classifier(name, 0) for name in learners.CLASSIFIERS},
    "gradient boosting": ensemble.GradientBoostingClassifier(n_estimators=2),
    "Gaussian process": gaussian_process.GaussianProcessRegressor(),
    "columns": make_pipeline(SQUASHED, linear_model.SGDRegressor()),
}


@pytest.mark.parametrize("name", MODELS)
def test_an_estimator_predicts_the_same_after_saving(name, tmp_path):
    model = learners.fitted(MODELS[name], X, Y)
    write_archive(tmp_path / "a.zip", {"fitted": model, "unfitted": [MODELS[name]]})
    loaded = read_archive(tmp_path / "a.zip")
    np.testing.assert_array_equal(loaded["fitted"].predict(X + 0.1), model.predict(X + 0.1))
    assert repr(loaded["unfitted"][0]) == repr(MODELS[name])


def set_node(field, value):
    def doctor(model):
        state = model.tree_.__getstate__()
        state["nodes"][field][0] = value

    return doctor


def setting(**values):
    return lambda model: vars(model).update(values)


TREE, FOREST = tree.DecisionTreeRegressor(), ensemble.ExtraTreesRegressor(2)
BOOSTING = ensemble.GradientBoostingClassifier(n_estimators=2)
HISTOGRAM = ensemble.HistGradientBoostingRegressor(max_iter=2)
DOCTORED = {
    "far child": (TREE, set_node("left_child", 10**9)),
    "loop": (TREE, set_node("right_child", 0)),
    "far feature": (TREE, set_node("feature", 10**9)),
    "negative feature": (TREE, set_node("feature", -2)),
    "no node": (TREE, lambda m: setattr(m.tree_, "node_count", 0)),
    "false depth": (TREE, lambda m: setattr(m.tree_, "max_depth", 0)),
    "many outputs": (TREE, setting(n_outputs_=10**9)),
    "no width": (TREE, lambda m: delattr(m, "n_features_in_")),
    "hidden check": (TREE, setting(_validate_X_predict=np.add)),
    "narrow forest": (FOREST, setting(n_features_in_=1)),
    "bad member": (FOREST, lambda m: set_node("left_child", 10**9)(m.estimators_[1])),
    "missing stage": (BOOSTING, lambda m: m.estimators_.fill(None)),
    "few outputs": (BOOSTING, setting(init_="zero", n_trees_per_iteration_=1)),
    "far bin": (HISTOGRAM, lambda m: m._predictors[0][0].nodes["left"].fill(10**9)),
    "category": (HISTOGRAM, lambda m: m._predictors[0][0].nodes["is_categorical"].fill(1)),
    "few vectors": (svm.SVR(), setting(support_vectors_=np.zeros((0, 3)))),
    "few weights": (svm.SVC(), setting(_dual_coef_=np.zeros((1, 1)))),
    "negative count": (svm.SVC(), lambda m: np.add(m._n_support, [-999, 999, 0], m._n_support)),
    "narrow centres": (cluster.KMeans(2), setting(cluster_centers_=np.zeros((2, 1)))),
    "few targets": (KNeighborsRegressor(algorithm="brute"), setting(_y=np.zeros(2))),
    "a cache": (make_pipeline(TREE), setting(memory="somewhere")),
    "a function": (linear_model.Ridge(), setting(hook=os.getcwd)),
    "a search tree": (KNeighborsRegressor(), setting()),
}


@pytest.mark.parametrize("name", DOCTORED)
def test_a_doctored_estimator_is_refused(name):
    model, doctor = DOCTORED[name]
    doctor(model := clone(model).fit(X, Y))
    with pytest.raises(ValueError, match=r"unusable|vouch|inconsistent"):
        load_estimator(skops.io.dumps(model))


@pytest.mark.parametrize("aliased", [False, True])
def test_a_tree_is_not_built_with_more_outputs_than_it_describes(aliased):
    source = zipfile.ZipFile(io.BytesIO(dump_estimator(clone(TREE).fit(X, Y), "")))
    schema, doctored = json.loads(source.read("schema.json")), io.BytesIO()
    fields = schema["content"]["content"]
    outputs = fields["tree_"]["__reduce__"]["args"]["content"][2]
    for node in outputs, fields["max_depth"]:
        node["__id__"] = 1
    (fields["max_depth"] if aliased else outputs)["content"] = "100000000"
    with zipfile.ZipFile(doctored, "w") as archive:
        for name in source.namelist():
            is_schema = name == "schema.json"
            archive.writestr(name, json.dumps(schema) if is_schema else source.read(name))
    with pytest.raises(ValueError, match="unusable"):
        load_estimator(doctored.getvalue())


def test_a_module_that_a_file_names_is_not_imported(tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(tmp_path)
    source, doctored = zipfile.ZipFile(io.BytesIO(dump_estimator(TREE, ""))), io.BytesIO()
    with zipfile.ZipFile(doctored, "w") as archive:
        schema = source.read("schema.json").replace(b"sklearn.tree._classes", b"planted")
        archive.writestr("schema.json", schema)
    with pytest.raises(ValueError, match=r"planted\.DecisionTreeRegressor"):
        load_estimator(doctored.getvalue())


def test_what_could_not_be_loaded_is_not_saved_over_a_good_file(tmp_path):
    write_archive(tmp_path / "a.zip", {"learner": 1})
    with pytest.raises(TypeError, match=r"Cannot save learner.*lambda"):
        write_archive(tmp_path / "a.zip", {"learner": FunctionTransformer(lambda x: x)})
    assert read_archive(tmp_path / "a.zip")["learner"] == 1
