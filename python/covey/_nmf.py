"""Nonnegative matrix factorisation."""

from __future__ import annotations

import warnings
from math import sqrt
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal

# First, since it says what to install if scikit-learn is missing.
from ._estimator import Array, Matrix, check_range, packed, reading, validated

# isort: split
import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from . import _learn
from ._errors import ArgumentError
from ._learning import ranks_for

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_SOLVERS = ("auto", "hals", "cd", "mu", "bpp", "admm")
_INITS = (None, "random", "nndsvd", "nndsvda", "nndsvdar", "custom")


class NMF(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Finds nonnegative W and H whose product is close to X, with scikit-learn's objective.

    Parameters
    ----------
    n_components : int, "auto" or None
        "auto" takes it from a custom W or H. Otherwise, as with None, it is the number of features.
    init : None, "random", "nndsvd", "nndsvda", "nndsvdar" or "custom"
        None is "nndsvda" if X is sparse or at least three quarters zeros, and otherwise "random".
        "custom" takes W, H or both.
    solver : "auto", "hals", "cd", "mu", "bpp" or "admm"
        "auto" is "hals", or "mu" for the Kullback-Leibler loss. "cd" is "hals" unaccelerated.
    beta_loss : "frobenius" (2) or "kullback-leibler" (1)
    tol : float
        Stop once ten iterations lower the objective's square root by less than this share of it,
        or three in a row each change it by less than a hundredth of that.
    max_iter : int
    random_state : int, RandomState or None
        With neither this nor `init`, the seed is 0.
    alpha_W, alpha_H, l1_ratio
        The penalties, as in scikit-learn.
    verbose : int
        Print each iteration's error.
    shuffle : bool
        Accepted for scikit-learn's sake. It has no effect.
    n_init : int
        Runs to make, of which the best is kept.
    target_error : float
        Stop at this relative error.
    symmetric : bool
        Fit a symmetric X as W times its transpose.
    refit : bool or None
        End with the W that `transform` gives. None is True unless `tol` is 0.
    precision : None, "f32" or "f64"
        Of the arithmetic and the factors. None is "f32" for float32 X, and otherwise "f64".
    n_jobs : int or None
        Threads. None uses all cores, or fewer for small X.

    Attributes
    ----------
    components_ : H, of shape (n_components_, n_features_in_)
    reconstruction_err_ : ||X - WH||, or the square root of twice the divergence
    relative_error_ : ||X - WH|| / ||X||
    n_components_, n_iter_, n_features_in_, feature_names_in_
    """

    __module__ = "covey"
    refit: bool | None = None  # for models that were pickled without it

    def __init__(
        self,
        n_components: int | Literal["auto"] | None = "auto",
        *,
        init: str | None = None,
        solver: str = "auto",
        beta_loss: str | float = "frobenius",
        tol: float = 1e-4,
        max_iter: int = 500,
        random_state: int | np.random.RandomState | None = None,
        alpha_W: float = 0.0,
        alpha_H: float | Literal["same"] = "same",
        l1_ratio: float = 0.0,
        verbose: int = 0,
        shuffle: bool = False,
        n_init: int = 1,
        target_error: float = 0.0,
        symmetric: bool = False,
        refit: bool | None = None,
        precision: Literal["f32", "f64"] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.init = init
        self.solver = solver
        self.beta_loss = beta_loss
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.alpha_W = alpha_W
        self.alpha_H = alpha_H
        self.l1_ratio = l1_ratio
        self.verbose = verbose
        self.shuffle = shuffle
        self.n_init = n_init
        self.target_error = target_error
        self.symmetric = symmetric
        self.refit = refit
        self.precision = precision
        self.n_jobs = n_jobs

    def fit(
        self, X: Matrix, y: object = None, W: ArrayLike | None = None, H: ArrayLike | None = None
    ) -> NMF:
        """Learns the components."""
        self.fit_transform(X, W=W, H=H)
        return self

    def fit_transform(
        self, X: Matrix, y: object = None, W: ArrayLike | None = None, H: ArrayLike | None = None
    ) -> Array:
        """Learns the components and returns W. With init="custom", it starts from W and H."""
        X = validated(self, X, accept_sparse=("csr", "csc"))
        start_w, start_h = self._custom_start(W, H)
        settings = self._settings(X) | {
            "n_components": self._count_components(X, start_w, start_h),
            "init": None if self.init == "custom" else self.init,
            "random_state": self._seed(),
            "n_init": self.n_init,
            "target_error": self.target_error,
            "symmetric": self.symmetric,
            "refit": self.refit,
        }
        W, H, fit = self._factorise(X, start_w, start_h, settings)
        self.components_ = H
        self.n_components_ = len(H)
        self.n_iter_ = fit["iterations"]
        self.relative_error_ = fit["relative_error"]
        self.reconstruction_err_ = fit["relative_error"] * fit["norm"]
        if settings["solver"] == "mu-kl":
            penalty = _penalty(W, "W", H.shape[1], settings) + _penalty(H, "H", len(W), settings)
            self.reconstruction_err_ = sqrt(2 * max(fit["objective"] - penalty, 0))
        return W

    def transform(self, X: Matrix) -> Array:
        """The best W for X, with the components fixed."""
        check_is_fitted(self, "components_")
        X = validated(self, X, accept_sparse=("csr", "csc"), reset=False)
        H = _factor(self.components_, "components_")
        settings = self._settings(X) | {"n_components": len(H), "transform": True}
        return self._factorise(X, None, H, settings)[0]

    def inverse_transform(self, X: Matrix) -> Array:
        """The product of X, which is a W, and the components."""
        check_is_fitted(self, "components_")
        product: Array = X @ self.components_
        return product

    def _factorise(
        self, X: Matrix, W: Array | None, H: Array | None, settings: dict[str, Any]
    ) -> tuple[Array, Array, _learn._NmfFit]:
        with reading(self, X, nonnegative=True):
            fit = _learn.nmf_fit(packed(X), W, H, settings, ranks_for(self.n_jobs, X.size))
        if fit["stop"] == "max-iter" and self.tol > 0:
            message = f"Maximum number of iterations {self.max_iter} reached. Increase it or tol."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        dtype = np.float64 if settings["precision"] == "f64" else np.float32
        W = np.frombuffer(fit["w"], dtype).reshape(X.shape[0], -1)
        return W, np.frombuffer(fit["h"], dtype).reshape(-1, X.shape[1]), fit

    def _settings(self, X: Matrix) -> dict[str, Any]:
        ratio = check_range("l1_ratio", self.l1_ratio, 1)
        alpha_w = check_range("alpha_W", self.alpha_W)
        alpha_h = alpha_w if self.alpha_H == "same" else check_range("alpha_H", self.alpha_H)
        usual = "f32" if X.dtype == np.float32 else "f64"
        return {
            "solver": self._solver(),
            "l1_W": alpha_w * ratio,
            "l2_W": alpha_w * (1 - ratio),
            "l1_H": alpha_h * ratio,
            "l2_H": alpha_h * (1 - ratio),
            "max_iter": self.max_iter,
            "tol": self.tol,
            "verbose": self.verbose,
            "precision": usual if self.precision is None else self.precision,
        }

    def _solver(self) -> str:
        if self.solver not in _SOLVERS:
            raise ArgumentError(f"solver must be one of {_SOLVERS}, not {self.solver!r}")
        if self.beta_loss in ("frobenius", 2):
            return "hals" if self.solver == "auto" else self.solver
        if self.beta_loss not in ("kullback-leibler", 1):
            raise ArgumentError(
                f"beta_loss must be 'frobenius' or 'kullback-leibler', not {self.beta_loss!r}"
            )
        if self.solver not in ("auto", "mu"):
            raise ArgumentError(f"the Kullback-Leibler loss needs solver='mu', not {self.solver!r}")
        return "mu-kl"

    def _custom_start(
        self, W: ArrayLike | None, H: ArrayLike | None
    ) -> tuple[Array | None, Array | None]:
        if self.init not in _INITS:
            raise ArgumentError(f"init must be one of {_INITS}, not {self.init!r}")
        if self.init == "nndsvd" and self._solver().startswith("mu"):
            message = "solver='mu' cannot move the zeros of init='nndsvd'; 'nndsvda' has none"
            warnings.warn(message, UserWarning, stacklevel=4)
        given = W is not None or H is not None
        if self.init != "custom":
            if given:
                message = "W and H are ignored unless init='custom'"
                warnings.warn(message, RuntimeWarning, stacklevel=4)
            return None, None
        if not given:
            raise ArgumentError("init='custom' needs W, H or both")
        return None if W is None else _factor(W, "W"), None if H is None else _factor(H, "H")

    def _count_components(self, X: Matrix, W: Array | None, H: Array | None) -> Any:
        if self.n_components == "auto" and H is not None:
            return H.shape[0]
        if self.n_components == "auto" and W is not None:
            return W.shape[1]
        return X.shape[1] if self.n_components in ("auto", None) else self.n_components

    def _seed(self) -> Any:
        if isinstance(self.random_state, Integral):
            return self.random_state
        # scikit-learn's default start hardly depends on chance, and its users count on that.
        if self.random_state is None and self.init is None:
            return 0
        return check_random_state(self.random_state).randint(2**31)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = {"f32": ["float32"], "f64": ["float64"]}.get(
            str(self.precision), ["float64", "float32"]
        )
        return tags


def _factor(values: ArrayLike, name: str) -> Array:
    factor: Array = packed(check_array(values, dtype=[np.float64, np.float32], input_name=name))
    return factor


def _penalty(factor: Array, name: str, across: int, settings: dict[str, Any]) -> float:
    l1, l2 = settings[f"l1_{name}"], settings[f"l2_{name}"]
    if not l1 and not l2:
        return 0
    factor = factor.astype(np.float64, copy=False)
    return float(across * (l1 * factor.sum() + l2 * np.square(factor).sum() / 2))
