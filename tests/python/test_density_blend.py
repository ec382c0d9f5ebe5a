"""covey.DensityClassifier's default method, against Bayes's rule on known distributions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from sklearn import datasets
from sklearn.metrics import log_loss

import covey


def gaussians(features, count):
    """Three classes with correlated features, and each row's true probabilities."""
    random = np.random.default_rng(features)
    means = random.normal(size=(3, features)) * 1.5 / features**0.5
    labels = random.choice(3, count, p=[0.6, 0.3, 0.1])
    rows = means[labels] + random.normal(size=(count, features))
    odds = rows @ means.T - (means**2).sum(1) / 2 + np.log([0.6, 0.3, 0.1])
    mixing = np.eye(features) + random.normal(size=(features, features)) / features**0.5
    return rows @ mixing * 10.0 ** (np.arange(features) % 7), labels, special.softmax(odds, 1)


@pytest.mark.parametrize("features", [1, 12, 60])
def test_it_comes_near_bayes_rule(features):
    X, y, truth = gaussians(features, 5000)
    found = covey.DensityClassifier().fit(X[:3000], y[:3000]).predict_proba(X[3000:])
    assert log_loss(y[3000:], found) < log_loss(y[3000:], truth[3000:]) + 0.04


def test_features_that_tell_nothing_do_not_hide_a_curved_boundary():
    X, y = datasets.make_moons(2000, noise=0.15, random_state=0)
    X = np.column_stack([X, np.random.default_rng(0).normal(size=(2000, 25))])
    assert covey.DensityClassifier().fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.98


def test_a_spiral_that_coarse_mixtures_cannot_see():
    X = np.random.default_rng(0).normal(size=(4000, 2))
    y = np.sin(np.arctan2(*X.T) + 6 * np.hypot(*X.T)) > 0
    assert covey.DensityClassifier().fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) > 0.9


@pytest.mark.parametrize("count, features", [(40, 5), (200, 80), (1000, 10)])
def test_labels_that_are_noise_give_the_majority(count, features):
    X = np.random.default_rng(0).normal(size=(count + 1000, features))
    model = covey.DensityClassifier().fit(X[:count], np.arange(count) % 4 == 0)
    assert model.predict(X[count:]).mean() < 0.02


def test_a_feature_that_never_varied_changes_nothing():
    X, y, _ = gaussians(4, 500)
    model = covey.DensityClassifier().fit(np.column_stack([X, np.zeros(500)]), y)
    before, after = (np.column_stack([X, np.full(500, value)]) for value in (0, 1))
    assert_array_equal(model.predict_proba(before), model.predict_proba(after))


@pytest.mark.parametrize("scale, offset", [(1e-200, 0), (1e200, 0), (1, 20240116)])
def test_units_change_nothing(scale, offset):
    X, y = datasets.make_moons(400, noise=0.3, random_state=0)
    expected = covey.DensityClassifier().fit(X, y).predict_proba(X)
    X = X * scale + offset
    assert_allclose(covey.DensityClassifier().fit(X, y).predict_proba(X), expected, atol=1e-4)


def test_no_class_is_ruled_out():
    X = np.random.default_rng(0).normal(size=(601, 3))
    y = np.arange(601) // 300
    model = covey.DensityClassifier().fit(X + 50 * y[:, None], y)
    found = model.predict_proba(np.vstack([X, X + 50, [1e300, -1e300, 0], [np.nan] * 3]))
    assert found.min() > 0
    assert_allclose(found.sum(1), 1)
    assert_allclose(found[-1], [0.5, 0.5, 0], atol=0.2)


def test_densities_are_in_the_features_units_and_give_the_probabilities():
    random = np.random.default_rng(0)
    rows = np.concatenate([random.normal(100, 10, 6000), random.normal(130, 5, 3000)])[:, None]
    at = np.arange(80.0, 140, 5)[:, None]
    for priors, shares in ("auto", [1, 2]), ("equal", [1, 1]):
        model = covey.DensityClassifier(priors=priors).fit(rows, [7] * 6000 + [-2] * 3000)
        densities = model.predict_density(at)
        assert_allclose(densities, stats.norm.pdf(at, [130, 100], [5, 10]), atol=3e-3)
        assert_allclose(model.predict_proba(at), densities * shares / (densities @ shares)[:, None])


def test_small_batches_do_as_well_as_one_fit():
    X, y = datasets.make_moons(2000, noise=0.2, random_state=0)
    model = covey.DensityClassifier()
    for first in range(0, 1000, 20):
        model.partial_fit(X[first : first + 20], y[first : first + 20], classes=[0, 1])
    model = pickle.loads(pickle.dumps(model))
    whole = covey.DensityClassifier().fit(X[:1000], y[:1000])
    assert_array_equal(model.class_count_, whole.class_count_)
    assert model.score(X[1000:], y[1000:]) > whole.score(X[1000:], y[1000:]) - 0.005


def test_a_pickle_holds_no_rows_and_learns_more():
    X, y, _ = gaussians(12, 4000)
    stored = pickle.dumps(covey.DensityClassifier().fit(X[:1000], y[:1000]))
    assert not any(all(value.tobytes() in stored for value in row) for row in X[:1000])
    whole = covey.DensityClassifier().fit(X[:3000], y[:3000]).predict_proba(X[3000:])
    model = pickle.loads(stored)
    for part in np.split(np.arange(1000, 3000), 10):
        model.partial_fit(X[part], y[part])
    assert log_loss(y[3000:], model.predict_proba(X[3000:])) < log_loss(y[3000:], whole) + 0.01
    kept = covey.DensityClassifier(keep_sample=True).fit(X[:1000], y[:1000])
    kept = pickle.loads(pickle.dumps(kept)).partial_fit(X[1000:3000], y[1000:3000])
    assert_array_equal(kept.predict_proba(X[3000:]), whole)


def frame(count, seed):
    random = np.random.default_rng(seed)
    town = random.choice(["Ayr", "Bath", "Cork"], count)
    code, x = random.integers(2, size=count), random.normal(size=count)
    X = pd.DataFrame({"town": town, "x": x, "code": pd.Categorical(code * 10)})
    X["count"] = pd.array(random.integers(9, size=count), "Int64")
    X.loc[::7, "count"] = pd.NA
    return X, (town == "Bath") ^ (code == 1)


def test_a_data_frames_categories_and_gaps():
    (X, y), (test, truth) = frame(500, 0), frame(200, 1)
    before = X.copy()
    model = pickle.loads(pickle.dumps(covey.DensityClassifier().fit(X, y)))
    pd.testing.assert_frame_equal(X, before)
    assert_array_equal(model.is_categorical_, [True, False, True, False])
    test["code"] = test["code"].cat.reorder_categories([10, 0])
    assert model.score(test, truth) == 1
    assert_array_equal(
        model.predict_proba(test.assign(town="Derry")), model.predict_proba(test.assign(town=None))
    )
    model.partial_fit(X.replace({"town": {"Bath": "Derry"}}), y)
    assert model.score(test.replace({"town": {"Bath": "Derry"}}), truth) > 0.98


def test_each_way_to_name_categories_gives_the_same_model():
    X, y = frame(300, 0)
    X = X[["town", "x", "code"]]
    expected = covey.DensityClassifier().fit(X, y).predict_proba(X)
    numbers = X.assign(town=X["town"].map(len) + (X["town"] == "Cork")).astype(float)
    for rows, chosen in [
        (numbers, ["town", "code"]),
        (numbers.to_numpy(), [0, -1]),
        (numbers.to_numpy().tolist(), [True, False, True]),
        (X.to_numpy(), [2]),
    ]:
        model = covey.DensityClassifier(categorical_features=chosen).fit(rows, y)
        assert_array_equal(model.predict_proba(rows), expected)
    with pytest.raises(covey.ArgumentError, match="'city', which is no column"):
        covey.DensityClassifier(categorical_features=["city"]).fit(X, y)
    with pytest.raises(covey.DataError, match="feature 1 has categories"):
        covey.DensityClassifier(3, categorical_features=[0]).fit(numbers, y)


def test_a_pickle_of_the_first_release_lacks_the_later_parameters():
    X, y = datasets.make_moons(200, noise=0.2, random_state=0)
    model = covey.DensityClassifier(method="grid").fit(X, y)
    expected = model.predict_proba(X)
    later = (
        "method method_ categorical_features is_categorical_ _categories sample_size keep_sample"
    )
    for name in later.split():
        delattr(model, name)
    model = pickle.loads(pickle.dumps(model))
    assert_array_equal(model.predict_proba(X), expected)
    assert model.partial_fit(X, y).method_ == "grid"
