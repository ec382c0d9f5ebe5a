"""covey.DensityClassifier, against the command and known densities."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from learning import check, command, interrupt
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import covey

X, Y = datasets.make_moons((400, 200), noise=0.2, random_state=0)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("method", ["auto", "grid"])
def test_scikit_learns_checks(method):
    check(covey.DensityClassifier(method=method))


@pytest.mark.parametrize(
    "flags, settings",
    [
        ("", {}),
        (
            "--level 3 --lambda 0.01 --basis modified --priors equal --normalise yes",
            {"level": 3, "alpha": 0.01, "basis": "modified", "priors": "equal", "normalise": True},
        ),
        (
            "--level 2 --lambda 0.1,0.001 --folds 3 --refine 2 --refine-points 3 --score data",
            {"level": 2, "alpha": [0.1, 1e-3], "cv": 3}
            | {"refine": 2, "refine_points": 3, "refine_score": "data"},
        ),
    ],
)
def test_it_gives_the_commands_model(tmp_path, flags, settings):
    np.save(tmp_path / "x.npy", np.column_stack([X, Y]))
    command(tmp_path, *f"density fit x.npy -o model {flags}".split())
    command(tmp_path, "density", "predict", "model", "x.npy", "-o", "out.csv", "--probabilities")
    expected = pd.read_csv(tmp_path / "out.csv").to_numpy()
    model = covey.DensityClassifier(**settings, n_jobs=2).fit(X, Y)
    assert_array_equal(model.predict(X), expected[:, 0])
    assert_allclose(model.predict_proba(X), expected[:, 1:], atol=1e-5)


def test_densities_are_in_the_features_units():
    random = np.random.default_rng(0)
    rows = np.concatenate([random.normal(100, 10, 20000), random.normal(130, 5, 10000)])
    model = covey.DensityClassifier(5, alpha=1e-6).fit(rows[:, None], [7] * 20000 + [-2] * 10000)
    at = np.arange(80.0, 140, 5)[:, None]
    assert_allclose(model.predict_density(at), stats.norm.pdf(at, [130, 100], [5, 10]), atol=4e-3)
    assert_allclose(model.class_prior_, [1 / 3, 2 / 3])
    assert_array_equal(model.class_count_, [10000, 20000])
    assert_array_equal(model.n_grid_points_, [31, 31])


def test_many_named_classes_keep_their_order():
    names = np.array([f"class {i}" for i in range(12)]).repeat(20)
    rows = (np.arange(12).repeat(20) + np.tile(np.linspace(-0.2, 0.2, 20), 12))[:, None]
    assert_array_equal(covey.DensityClassifier().fit(rows, names).predict(rows), names)


@pytest.mark.parametrize("form", [np.asfortranarray, sparse.csc_array, np.ndarray.tolist])
def test_each_form_of_a_matrix_gives_the_same_model(form):
    model = covey.DensityClassifier(3, alpha=0.01)
    expected = model.fit(X, Y).predict_proba(X)
    assert_array_equal(model.fit(form(X), Y).predict_proba(form(X)), expected)


def test_batches_add_up_when_a_class_comes_late():
    unit = (X + 2) / 5
    whole = covey.DensityClassifier(4, alpha=0.01, scale="none").fit(unit, Y)
    model = covey.DensityClassifier(4, alpha=0.01, scale="none")
    model.partial_fit(unit[Y == 1], Y[Y == 1], classes=[0, 1])
    early = copy.copy(model)
    model = pickle.loads(pickle.dumps(model)).partial_fit(unit[Y == 0], Y[Y == 0])
    assert_allclose(model.predict_proba(unit), whole.predict_proba(unit), atol=1e-9)
    assert_array_equal(early.predict(unit[:3]), [1, 1, 1])
    assert_array_equal(early.predict_proba(unit[:1]), [[0, 1]])


def test_it_learns_a_curved_boundary_in_a_pipeline():
    assert cross_val_score(make_pipeline(PCA(), covey.DensityClassifier()), X, Y, cv=3).min() > 0.92


def test_a_damaged_pickle_is_refused():
    model = covey.DensityClassifier(4).fit(X, Y)
    encoded = model._model.__reduce__()[1][0]
    damaged = encoded[:99] + bytes([encoded[99] ^ 1]) + encoded[100:]
    with pytest.raises(covey.DataError):
        pickle.loads(pickle.dumps(model).replace(encoded, damaged))


def test_refusals_say_what_to_do():
    with pytest.raises(covey.DataError, match="give scale='minmax'"):
        covey.DensityClassifier(scale="none").fit(X + 5, Y)
    with pytest.raises(covey.DataError, match="1 to 256"):
        covey.DensityClassifier().fit(sparse.csr_array((600, 10**9)), Y)
    with pytest.raises(covey.ArgumentError, match="alpha must be"):
        covey.DensityClassifier(alpha="cv").fit(X, Y)


def test_ctrl_c():
    interrupt(lambda: covey.DensityClassifier(2, refine=10**6, refine_points=1, n_jobs=2).fit(X, Y))
