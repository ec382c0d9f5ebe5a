"""covey.NMF, against scikit-learn, SciPy and the command."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from learning import check, command, interrupt
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse, special
from sklearn import decomposition
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import covey

random = np.random.default_rng(0)
X = random.poisson(2 * random.random((60, 3)) @ random.random((3, 20))).astype(float)
W0, H0 = random.random((60, 3)), random.random((3, 20))


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    check(covey.NMF())


def test_it_takes_all_of_scikit_learns_parameters():
    theirs = decomposition.NMF(3, max_iter=2000, random_state=0).fit(X)
    ours = covey.NMF(**theirs.get_params()).fit(X)
    assert {name for name in vars(theirs) if name[0] != "_"} <= set(vars(ours))
    assert ours.reconstruction_err_ == pytest.approx(theirs.reconstruction_err_, rel=1e-3)


@pytest.mark.parametrize("solver, loss", [("cd", 2), ("mu", "frobenius"), ("mu", 1)])
@pytest.mark.parametrize("penalty", [{}, {"alpha_W": 0.02, "alpha_H": 0.005, "l1_ratio": 0.3}])
def test_it_follows_scikit_learns_iterates(solver, loss, penalty):
    settings = {"init": "custom", "solver": solver, "beta_loss": loss, "tol": 0, "max_iter": 20}
    ours, theirs = (cls(**settings, **penalty) for cls in (covey.NMF, decomposition.NMF))
    w, h = W0.copy(), H0.copy()
    product = ours.inverse_transform(ours.fit_transform(X, W=w, H=h))
    assert_array_equal(w, W0)
    assert_array_equal(h, H0)
    assert_allclose(product, theirs.fit_transform(X, W=w, H=h) @ theirs.components_, atol=1e-5)
    assert ours.reconstruction_err_ == pytest.approx(theirs.reconstruction_err_, rel=1e-6)
    assert (ours.n_iter_, ours.n_components_) == (20, 3)


def test_it_gives_the_commands_factors(tmp_path):
    np.save(tmp_path / "x.npy", X)
    summary = command(tmp_path, "nmf", "x.npy", "-k3", "-o.", "--seed=7", "--restarts=2", "-n2")
    model = covey.NMF(3, random_state=7, n_init=2, precision="f32", n_jobs=2)
    assert_allclose(model.fit_transform(X), np.load(tmp_path / "W.npy"), atol=1e-4)
    assert_allclose(model.components_, np.load(tmp_path / "H.npy"), atol=1e-4)
    assert model.relative_error_ == pytest.approx(summary["relative_error"])


def unaligned(values):
    shifted = np.frombuffer(b"x" + values.tobytes(), offset=1)
    return shifted.reshape(values.shape)


def with_wide_indices(values):
    matrix = sparse.csr_array(values)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def with_repeats(values):
    once = sparse.csr_array(values)
    parts = np.repeat(once.data / 2, 2), np.repeat(once.indices, 2), 2 * once.indptr
    return sparse.csr_array(parts, shape=values.shape)


FORMS = {
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "unaligned": unaligned,
    "big-endian": lambda x: x.astype(">f8"),
    "uint8": lambda x: x.astype(np.uint8),
    "list": np.ndarray.tolist,
    "frame": pd.DataFrame,
    "csr": sparse.csr_matrix,
    "csc": sparse.csc_array,
    "coo-int": lambda x: sparse.coo_array(x.astype(int)),
    "wide-indices": with_wide_indices,
    "repeats": with_repeats,
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_a_matrix_gives_the_same_fit(form):
    model = covey.NMF(3, init="random", random_state=0, solver="cd", tol=0, max_iter=10, n_jobs=3)
    assert_allclose(model.fit_transform(FORMS[form](X)), model.fit_transform(X), atol=1e-9)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_the_errors_are_those_of_the_factors(scale):
    values = (X * scale).astype(np.float32)
    model = covey.NMF(3)
    W = model.fit_transform(values)
    assert W.dtype == model.components_.dtype == np.float32
    error = np.linalg.norm(values - W.astype(float) @ model.components_)
    assert model.reconstruction_err_ / error == pytest.approx(1, rel=1e-5)
    assert model.relative_error_ == pytest.approx(error / np.linalg.norm(X * scale), rel=1e-5)


def test_transform_is_nonnegative_least_squares():
    model = pickle.loads(pickle.dumps(covey.NMF(3).fit(X[:40])))
    expected = [optimize.nnls(model.components_.T, row)[0] for row in X[40:]]
    assert_allclose(model.transform(X[40:]), expected, atol=1e-8)
    assert_allclose(model.transform(X[40:41]), expected[:1], atol=1e-8)


def test_transform_keeps_the_divergence_of_the_fit():
    model = covey.NMF(3, beta_loss="kullback-leibler").fit(X)
    divergence = special.kl_div(X, model.transform(X) @ model.components_).sum()
    assert np.sqrt(2 * divergence) == pytest.approx(model.reconstruction_err_, rel=1e-3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("solver", ["hals", "cd", "mu", "bpp", "admm", "kl"])
@pytest.mark.parametrize(
    "penalty",
    [{}, {"alpha_W": 0.01, "l1_ratio": 0.5}, {"alpha_H": 0.01, "l1_ratio": 1}, {"alpha_W": 50}],
)
def test_transform_agrees_with_fit_transform(solver, penalty):
    method = {"beta_loss": 1} if solver == "kl" else {"solver": solver}
    for values, k in (X, 5), (sparse.csr_array(X.T), 8), (X[:, :6].astype(np.float32), 15):
        model = covey.NMF(k, max_iter=60, **method, **penalty)
        W = model.fit_transform(values)
        for rows in slice(None), slice(3, 5):
            assert_allclose(model.transform(values[rows]), W[rows], atol=2e-3 * W.max())


def test_symmetric_and_target_error():
    gram = W0 @ W0.T
    model = covey.NMF(3, symmetric=True, target_error=0.01)
    W = model.fit_transform(gram)
    assert_array_equal(W.T, model.components_)
    assert 1e-4 < np.linalg.norm(gram - W @ W.T) / np.linalg.norm(gram) <= 0.01


def test_only_a_random_start_without_a_seed_varies():
    def repeats(model):
        return np.array_equal(model.fit_transform(X), model.fit_transform(X))

    assert repeats(covey.NMF(3))
    assert not repeats(covey.NMF(3, init="random"))


def test_topics_in_a_pipeline():
    texts = ["cat dog cat", "dog cat pet", "tax law", "law court tax"]
    pipeline = make_pipeline(CountVectorizer(), covey.NMF(2))
    topics = pipeline.fit_transform(texts).argmax(axis=1)
    assert topics[0] == topics[1] != topics[2] == topics[3]
    assert list(pipeline.get_feature_names_out()) == ["nmf0", "nmf1"]


def test_it_warns_and_prints(capsys):
    with pytest.warns(ConvergenceWarning) as caught:
        covey.NMF(3, max_iter=2, verbose=1).fit_transform(X)
    assert caught[0].filename == __file__
    assert "iteration 2: relative error 0." in capsys.readouterr().out


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"n_components": 2.5}, "n_components must be an integer"),
        ({"n_components": 5000}, "1 to 2048"),
        ({"max_iter": 2**40}, "max_iter must be"),
        ({"tol": "small"}, "tol must be a number"),
        ({"solver": "newton"}, "solver must be one of"),
        ({"beta_loss": "itakura-saito"}, "beta_loss must be"),
        ({"beta_loss": 1, "solver": "cd"}, "needs solver='mu'"),
        ({"init": "custom"}, "needs W, H or both"),
        ({"l1_ratio": 2}, "l1_ratio must be"),
        ({"refit": "often"}, "^refit must be one of 'auto', True, False, not 'often'$"),
        ({"precision": "f16"}, "^precision must be one of 'f32', 'f64', not 'f16'$"),
        ({"n_jobs": 0}, "n_jobs must be"),
    ],
)
def test_bad_parameters_are_named(settings, words):
    with pytest.raises(covey.ArgumentError, match=words):
        covey.NMF(**settings).fit(X)


@pytest.mark.parametrize(
    "value, words", [(-1, "Negative"), (np.nan, "NaN"), (1e300, "precision='f64'")]
)
def test_a_bad_value_is_located(value, words):
    values = X.copy()
    values[50, 4] = value
    model = covey.NMF(3, precision="f32", n_jobs=2)
    with pytest.raises(covey.DataError, match=words) as caught:
        model.fit(values)
    assert "row 51, column 5" in str(caught.value)
    with pytest.raises(NotFittedError):
        model.transform(X)


@pytest.mark.parametrize("part, place", [("indptr", -1), ("indptr", 3), ("indices", 3)])
def test_a_broken_sparse_matrix_is_refused(part, place):
    matrix = sparse.csr_array(X)
    getattr(matrix, part)[place] = 10**8
    with pytest.raises(ValueError):
        covey.NMF(3).fit(matrix)


def test_fits_run_on_several_threads_at_once():
    def fit(seed):
        return covey.NMF(3, random_state=seed, n_jobs=2).fit_transform(X)

    with ThreadPoolExecutor(3) as pool:
        assert_array_equal(list(pool.map(fit, range(3))), [fit(seed) for seed in range(3)])


def test_ctrl_c():
    interrupt(lambda: covey.NMF(3, tol=0, max_iter=2**31 - 1, n_jobs=2).fit(X))


def test_without_scikit_learn_the_error_says_what_to_install():
    code = "import sys; sys.modules['sklearn'] = None; import covey; covey.NMF"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert "pip install scikit-learn" in run.stderr.splitlines()[-1]


def test_an_extreme_start_gives_an_error_and_no_infinite_factors():
    matrix = np.array([[1, 0, 3, 0], [0, 5, 0, 1], [2, 0, 0, 7.0]])
    w, h = np.full((3, 2), 1e-300), np.array([[2, 1e300, 1, 4], [0, 5, 0, 5]])
    with pytest.raises(covey.DataError, match="overflowed"):
        covey.NMF(2, init="custom", max_iter=3).fit_transform(matrix, W=w, H=h)
