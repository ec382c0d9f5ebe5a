"""covey.LinearClassifier and covey.LinearRegressor, against scikit-learn and the command."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from learning import check, command, interrupt
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import covey

random = np.random.default_rng(0)
X = (random.normal(size=(400, 8)) * (random.random((400, 8)) < 0.6)).round(3)
VALUES = (X @ random.normal(size=8) + 2 + random.normal(size=400)).round(3)
SIGNS = np.where(VALUES > 2.5, 1, -1)
NAMES = np.array(["low", "mid", "top"])[np.digitize(VALUES, [1, 3])]
WEIGHTS = random.integers(0, 4, 400)

EXCUSED = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")],
    "asks for agreement to 1e-7, and coefficients are 32-bit floats from an iterative solver",
)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["LinearClassifier", "LinearRegressor"])
def test_scikit_learns_checks(name):
    check(getattr(covey, name)(), EXCUSED if name == "LinearRegressor" else None)


@pytest.mark.parametrize(
    "form", [np.asarray, np.asfortranarray, sparse.csr_array, sparse.csc_matrix]
)
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_logistic_regression(form, n_jobs):
    ours = covey.LinearClassifier(alpha=0.05, tol=1e-10, n_jobs=n_jobs).fit(form(X), SIGNS, WEIGHTS)
    theirs = LogisticRegression(C=1 / (0.05 * WEIGHTS.sum()), tol=1e-10).fit(X, SIGNS, WEIGHTS)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
    assert_allclose(ours.predict_proba(form(X)), theirs.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_several_classes_default_to_scikit_learns_softmax(form, n_jobs):
    ours = covey.LinearClassifier(tol=1e-10, n_jobs=n_jobs).fit(form(X), NAMES, WEIGHTS)
    theirs = LogisticRegression(tol=1e-10, max_iter=1000).fit(X, NAMES, WEIGHTS)
    assert ours.multi_class_ == "softmax"
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)
    assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X), atol=1e-3)


@pytest.mark.parametrize("columns, classes", [(12, 11), (400, 5)])
def test_a_softmax_of_classes_that_hardly_overlap(columns, classes):
    rows, y = datasets.make_blobs(
        1500, columns, centers=classes, cluster_std=columns / 4, random_state=0
    )
    ours = covey.LinearClassifier(alpha=0.01, tol=1e-9).fit(rows, y)
    theirs = LogisticRegression(C=1 / 15, tol=1e-8, solver="newton-cg").fit(rows, y)
    assert_allclose(ours.predict_proba(rows), theirs.predict_proba(rows), atol=2e-3)
    assert columns > 12 or ours.n_iter_ < 40


def test_online_learning_is_one_against_all_unless_it_finds_a_softmax():
    assert covey.LinearClassifier().partial_fit(X, NAMES).multi_class_ == "ovr"
    best = covey.LinearClassifier().fit(X, NAMES)
    further = copy.copy(best).partial_fit(X, NAMES)
    online = covey.LinearClassifier(solver="online", multi_class="softmax").fit(X, NAMES)
    least = log_loss(NAMES, best.predict_proba(X))
    for model, slack in (further, 0.2), (online, 0.005):
        assert model.multi_class_ == "softmax"
        assert log_loss(NAMES, model.predict_proba(X)) < least + slack


def test_a_pickle_of_the_first_release_stays_one_against_all():
    model = covey.LinearClassifier(multi_class="ovr").fit(X, NAMES)
    state = {k: v for k, v in model.__getstate__().items() if not k.startswith("multi_class")}
    opened = covey.LinearClassifier.__new__(covey.LinearClassifier)
    opened.__setstate__(state)
    assert_array_equal(opened.predict_proba(X), model.predict_proba(X))
    assert opened.get_params() == model.get_params()


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("offset", [3e3, 20240116, 1.7e9])
@pytest.mark.parametrize(
    "name, y",
    [("LinearClassifier", SIGNS), ("LinearClassifier", NAMES), ("LinearRegressor", VALUES)],
)
def test_an_offset_changes_only_the_intercept(name, y, offset, form):
    shifted = X + np.array([offset, 0, -offset, 0, 0, 0, 0, 0])
    plain, moved = (getattr(covey, name)(tol=1e-10).fit(rows, y) for rows in (X, form(shifted)))
    moved = pickle.loads(pickle.dumps(moved))
    assert_allclose(moved.coef_, plain.coef_, atol=1e-4)
    answer = "predict_proba" if name == "LinearClassifier" else "predict"
    assert_allclose(getattr(moved, answer)(shifted), getattr(plain, answer)(X), atol=1e-3)


def test_a_total_of_rounded_columns_is_not_taken_for_a_difference():
    parts = np.exp(random.normal(size=(400, 2))) * 1e5
    model = covey.LinearRegressor().fit(np.column_stack([parts, parts.sum(1)]), VALUES)
    assert np.abs(model.coef_).max() < 1e-5


@pytest.mark.parametrize("row", [0, 200])
def test_an_outlier_does_not_end_the_fit_early(row):
    best = LogisticRegression(C=1e12, tol=1e-10).fit(np.delete(X, row, 0), np.delete(SIGNS, row))
    column = np.abs(best.coef_[0]).argmax()
    rows = X.copy()
    rows[row, column] = 1e9 * SIGNS[row] * np.sign(best.coef_[0, column])
    assert_allclose(covey.LinearClassifier(alpha=0).fit(rows, SIGNS).coef_, best.coef_, atol=1e-2)


@pytest.mark.parametrize("name, y", [("LinearClassifier", NAMES), ("LinearRegressor", VALUES)])
def test_rows_without_weight_change_nothing(name, y):
    other = y * 1000 if name == "LinearRegressor" else y[::-1]
    model, twin = (getattr(covey, name)() for _ in range(2))
    for _ in range(2):
        model.partial_fit(X, other, sample_weight=0).partial_fit(X, y)
        twin.partial_fit(X, y)
    model.partial_fit(X, other, sample_weight=np.zeros(400))
    assert_array_equal(model.coef_, twin.coef_)
    assert_array_equal(model.intercept_, twin.intercept_)
    assert model.average_loss_ == twin.average_loss_
    with pytest.raises(covey.DataError, match="not zero"):
        model.fit(X, y, sample_weight=0)


def test_one_against_all():
    ours = covey.LinearClassifier(alpha=0.01, tol=1e-10, multi_class="ovr").fit(X, NAMES)
    theirs = OneVsRestClassifier(LogisticRegression(C=1 / 4, tol=1e-10)).fit(X, NAMES)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-3)
    assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("classes, fit_intercept", [(2, True), (2, False), (13, True)])
def test_many_sparse_columns(classes, fit_intercept):
    rows = sparse.random_array((300, 600), density=0.05, format="csr", random_state=0)
    y = np.arange(300) % classes
    ours = covey.LinearClassifier(alpha=0.01, tol=1e-10, fit_intercept=fit_intercept, n_jobs=3)
    ours.set_params(multi_class="ovr")
    theirs = OneVsRestClassifier(
        LogisticRegression(C=1 / 3, tol=1e-10, fit_intercept=fit_intercept)
    )
    assert_allclose(
        *(model.fit(rows, y).decision_function(rows) for model in (ours, theirs)), atol=1e-4
    )
    assert ours.n_iter_ < 20


@pytest.mark.parametrize("class_weight", ["balanced", {1: 3}])
def test_class_weights(class_weight):
    ours = covey.LinearClassifier(alpha=0, tol=1e-10, class_weight=class_weight).fit(
        X, SIGNS, WEIGHTS
    )
    theirs = LogisticRegression(C=1e12, tol=1e-10, class_weight=class_weight).fit(X, SIGNS, WEIGHTS)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_ridge_regression(fit_intercept):
    ours = covey.LinearRegressor(alpha=0.1, fit_intercept=fit_intercept).fit(X, VALUES)
    theirs = Ridge(40, fit_intercept=fit_intercept).fit(X, VALUES)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-4)


def test_least_squares_on_features_of_any_scale_and_offset():
    values = X * 10.0 ** np.arange(-4, 4) + [0, 0, 0, 0, 2000, 0, 1e4, 0]
    ours = covey.LinearRegressor().fit(values, VALUES)
    assert_allclose(ours.predict(values), LinearRegression().fit(X, VALUES).predict(X), atol=1e-2)


@pytest.mark.parametrize("name, y", [("LinearClassifier", SIGNS), ("LinearRegressor", VALUES)])
def test_weights_act_like_repeated_rows(name, y):
    model = getattr(covey, name)(alpha=0.01, tol=1e-10)
    weighted = model.fit(X, y, WEIGHTS).coef_
    assert_allclose(weighted, model.fit(X.repeat(WEIGHTS, 0), y.repeat(WEIGHTS)).coef_, atol=1e-4)


@pytest.mark.parametrize("loss", ["squared", "quantile"])
def test_online_learning_is_the_commands(tmp_path, loss):
    datasets.dump_svmlight_file(
        X, VALUES - VALUES.mean(), str(tmp_path / "x.libsvm"), zero_based=False
    )
    flags = f"--loss_function {loss} --quantile_tau 0.8 -l 0.7 --l1 1e-4 --l2 1e-3 --passes 2"
    summary = command(tmp_path, "linear", "x.libsvm", "--holdout_off", *flags.split())
    model = covey.LinearRegressor(loss, quantile=0.8, learning_rate=0.7, max_iter=2, shuffle=False)
    model.set_params(l1=1e-4, l2=1e-3).fit(X, VALUES)
    assert model.average_loss_ == pytest.approx(summary["average_loss"], rel=1e-5)


@pytest.mark.parametrize("y", [VALUES / 1e3, VALUES * 1e5, VALUES + 1e9])
def test_the_quantile_is_met_in_any_unit(y):
    model = covey.LinearRegressor("quantile", quantile=0.8).fit(X, y)
    assert np.mean(model.predict(X) > y) == pytest.approx(0.8, abs=0.04)


def test_batches_and_pickles_continue_one_pass():
    whole = covey.LinearClassifier(solver="online", max_iter=1, shuffle=False).fit(X, NAMES)
    model = covey.LinearClassifier()
    for rows in np.split(np.arange(400), [1, 150]):
        model.partial_fit(X[rows], NAMES[rows], classes=["top", "mid", "low"])
        model = pickle.loads(pickle.dumps(model))
    assert_allclose(model.coef_, whole.coef_, atol=1e-5)
    with pytest.raises(covey.DataError, match="label 'new'"):
        model.partial_fit(X[:1], ["new"])


def test_partial_fit_is_offered_only_where_it_works():
    assert not hasattr(covey.LinearRegressor(alpha=1), "partial_fit")
    assert not hasattr(covey.LinearClassifier(solver="lbfgs"), "partial_fit")


@pytest.mark.parametrize("l2", [0, 100])  # the larger soon rescales every weight
@pytest.mark.parametrize("columns", [8, 50_000])  # undone from a copy, or from notes
@pytest.mark.parametrize("name, y", [("LinearClassifier", NAMES), ("LinearRegressor", VALUES)])
def test_a_failed_batch_leaves_the_model_alone(name, y, columns, l2):
    good = sparse.csr_array(X)
    rows = sparse.csr_array(np.vstack([*[X * (np.arange(8) < 3)] * 10, X[:1] * np.nan]))
    good.resize(400, columns)
    rows.resize(4001, columns)
    model, twin = (getattr(covey, name)().partial_fit(good, y) for _ in range(2))
    with pytest.raises(covey.DataError, match="NaN.*row 4000"):
        model.set_params(l2=l2).partial_fit(rows, np.resize(y, 4001))
    model.set_params(l2=0)
    assert_array_equal(model.coef_, twin.coef_)
    assert_array_equal(model.partial_fit(good, y).coef_, twin.partial_fit(good, y).coef_)


def test_copies_and_earlier_coefficients_do_not_follow_partial_fit():
    model = covey.LinearRegressor().partial_fit(X, VALUES)
    twin, earlier = copy.copy(model), model.coef_
    model.partial_fit(X, -VALUES)
    assert_array_equal(twin.coef_, earlier)
    assert not np.allclose(model.coef_, earlier)
    assert_array_equal(twin.partial_fit(X, -VALUES).coef_, model.coef_)


def test_threads_take_turns_at_partial_fit():
    model, twin = (covey.LinearRegressor().partial_fit(X, VALUES) for _ in range(2))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: model.partial_fit(X, VALUES), range(20)))
    for _ in range(20):
        twin.partial_fit(X, VALUES)
    assert_array_equal(model.coef_, twin.coef_)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_second_thread_keeps_the_rows_in_order(form):
    rows, y = np.tile(X, (100, 1)), np.resize(VALUES[:-1], 40_000)
    one, two = (covey.LinearRegressor(n_jobs=n).partial_fit(form(rows), y) for n in (1, 2))
    assert_array_equal(one.coef_, two.coef_)
    rows[[3000, 5000], 2] = np.inf
    with pytest.raises(covey.DataError, match="row 3000: column 2"):
        two.partial_fit(form(rows), y)


def test_warm_start_and_early_stopping():
    model = covey.LinearRegressor(solver="online", max_iter=1, warm_start=True)
    twice = covey.LinearRegressor(solver="online", max_iter=2).fit(X, VALUES)
    assert_allclose(model.fit(X, VALUES).fit(X, VALUES).coef_, twice.coef_, atol=1e-6)
    assert twice.set_params(early_stopping=True, max_iter=5000).fit(X, VALUES).n_iter_ < 5000


def test_rows_that_are_sorted_by_class_do_not_mislead_the_online_solver():
    order = np.argsort(SIGNS)
    model = covey.LinearClassifier("hinge", max_iter=1).fit(X[order], SIGNS[order])
    assert model.score(X, SIGNS) > LogisticRegression().fit(X, SIGNS).score(X, SIGNS) - 0.03


@pytest.mark.parametrize("width", [2**20 - 1, 2**20])
def test_each_of_a_million_columns_has_its_own_coefficient(width):
    columns = [0, 116060, 2**18, width - 1, 999_999]  # 116060 is the intercept's slot in 20 bits
    rows = sparse.csr_array((np.ones(5), columns, [*range(6), 5]), shape=(6, width))
    model = covey.LinearRegressor().fit(rows, [1, 2, 3, 4, 5, 0])
    assert_allclose(model.coef_[columns], np.arange(1, 6), atol=1e-4)
    assert np.count_nonzero(model.coef_) == 5


def test_a_search_over_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), covey.LinearClassifier())
    search = GridSearchCV(pipeline, {"linearclassifier__alpha": [1e3, 1e-3]}, cv=2).fit(X, SIGNS)
    assert search.best_params_ == {"linearclassifier__alpha": 1e-3}


def test_it_warns_and_prints(capsys):
    with pytest.warns(ConvergenceWarning) as caught:
        covey.LinearClassifier(max_iter=2, verbose=1).fit(X, SIGNS)
    assert caught[0].filename == __file__
    assert "pass 1: loss 0.693" in capsys.readouterr().out


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"loss": "quantile"}, "loss must be one of"),
        ({"solver": "sag"}, "solver must be one of 'online', 'lbfgs', 'hybrid'"),
        ({"solver": "lbfgs", "loss": "hinge"}, "smooth loss"),
        ({"power_t": 2}, "^power_t must be a number from 0 to 1"),
        ({"multi_class": "all"}, "multi_class must be one of"),
        ({"multi_class": "softmax", "loss": "hinge"}, "needs loss="),
        ({"alpha": -1}, "alpha must be"),
        ({"alpha": 1, "loss": "hinge"}, "alpha is for L-BFGS"),
        ({"l2": 1, "solver": "lbfgs"}, "are for the online solver"),
    ],
)
def test_bad_parameters_are_named(settings, words):
    with pytest.raises(covey.ArgumentError, match=words):
        covey.LinearClassifier(**settings).fit(X, SIGNS)


def test_a_missing_target_is_refused():
    with pytest.raises(ValueError, match="NaN"):
        covey.LinearRegressor().fit(X[:3], [1, None, 2])


def test_ctrl_c():
    interrupt(lambda: covey.LinearRegressor(solver="online", max_iter=2**31 - 1).fit(X, VALUES))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("intercept", [True, False])
def test_sparse_rows_of_every_kind_learn_the_same_with_either_index_type(dtype, intercept):
    """Only rows with 32-bit indices are copied in one pass."""
    chance = np.random.default_rng(5)
    width = 60_000  # enough for the intercept's slot to lie among the columns
    kinds = [
        lambda count: np.sort(chance.choice(200, count, replace=False)),
        lambda count: chance.integers(0, 200, count),  # in no order, and with repeats
        lambda count: np.arange(count) + chance.integers(100),
        lambda count: np.sort(chance.integers(0, 200, count)),
    ]
    rows = [kind(count) for count in [*range(70)] * 3 for kind in kinds]
    rows[100:100] = np.split(chance.permutation(width), 200)
    columns = np.concatenate(rows)
    values = chance.choice([1, 0, 0.3, -2.5], len(columns), p=[0.5, 0.005, 0.3, 0.195])
    starts = np.cumsum([0, *map(len, rows)])
    signs = chance.choice([-1, 1], len(rows))

    def learned(index_type):
        matrix = sparse.csr_array((values.astype(dtype), columns, starts), (len(rows), width))
        matrix.indices = matrix.indices.astype(index_type)
        return covey.LinearClassifier(fit_intercept=intercept).partial_fit(matrix, signs)

    narrow, wide = learned(np.int32), learned(np.int64)
    assert np.count_nonzero(narrow.coef_) > width * 0.9
    assert_array_equal(narrow.coef_, wide.coef_)
    assert narrow.intercept_ == wide.intercept_


@pytest.mark.parametrize("kind", ["LinearClassifier", "LinearRegressor", "DensityClassifier"])
def test_a_column_of_times_is_named(kind):
    pd = pytest.importorskip("pandas")
    days = pd.date_range("2024-01-01", periods=20)
    numbers, y = pd.DataFrame({"size": np.arange(20.0), "when": 1.0}), np.arange(20) % 2
    fitted = getattr(covey, kind)().fit(numbers, y)
    for times in days, days - days[0]:
        with pytest.raises(covey.DataError, match="dates or durations in .'when'"):
            getattr(covey, kind)().fit(numbers.assign(when=times), y)
        with pytest.raises(covey.DataError, match="'when'"):
            fitted.predict(numbers.assign(when=times))
