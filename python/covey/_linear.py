"""Linear models, with the updates of `covey linear`."""

from __future__ import annotations

import warnings
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

# First, since it says what to install if scikit-learn is missing.
from ._estimator import (
    DTYPES,
    Array,
    Matrix,
    check_range,
    encode_batch,
    naming_times,
    packed,
    reading,
    validated,
)

# isort: split
import numpy as np
from scipy.sparse import issparse
from scipy.special import expit, log_expit, log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _learn
from ._errors import ArgumentError, DataError
from ._learning import ranks_for

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_LEAST_PASSES, _MOST_PASSES, _ONLINE_UPDATES = 5, 1000, 200_000
_BRIEF_UPDATES = 1_000_000  # of weights, in a few milliseconds
_RATE_PER_TARGET = 0.5
_ONLINE_RANKS = 2  # one learns, and one keeps it supplied with rows
# A pass costs little for each value, and a fit of a few milliseconds can lose more than it gains to
# NumPy's threads, which spin for a while after their work.
_VALUES_PER_UNIT_OF_WORK = 10

_SHARED_DOC = """
    alpha : float or None
        L-BFGS lowers the mean loss + alpha * ||coef_||^2 / 2. None is 1e-4 to classify, and else 0;
        for a softmax it is 1 / the summed weights, which is scikit-learn's C=1.
    fit_intercept : bool
    solver : "auto", "lbfgs", "online" or "hybrid"
        "auto" is "lbfgs" where it applies: the squared or logistic loss, without l1 and l2.
        "online" is Vowpal Wabbit's update. "hybrid" is one pass of it, and then L-BFGS.
    max_iter : int or None
        Passes over X. None is 1000 for L-BFGS; online, 5 to 1000, to make 200,000 updates.
    tol : float
        L-BFGS stops after three steps with less relative gain.
    learning_rate, power_t, adaptive, normalized, invariant, l1, l2
        The online update, as in Vowpal Wabbit. A regressor's default rate grows with y's scale.
    shuffle, random_state
        Whether and how `fit` reorders the rows, once, for the online solver. None is seed 0.
    early_stopping, validation_fraction, n_iter_no_change
        Hold out evenly spaced rows, stop when their loss no longer falls, and keep the best pass.
    warm_start : bool
        Let `fit` go on from the last fit.
    verbose : int
    n_jobs : int or None
        Threads; the online solver uses two at most. None uses all cores, or fewer for small X.

    Attributes
    ----------
    coef_, intercept_, n_iter_, n_features_in_, feature_names_in_
    solver_ : the solver that was used
    average_loss_ : as the command reports it
"""


def _can_learn_online(estimator: Any) -> bool:
    if estimator.solver in ("auto", "online") and not estimator.alpha:
        return True
    raise AttributeError("partial_fit needs the online solver, whose penalties are l1 and l2")


class _Linear(BaseEstimator):
    _losses: ClassVar[tuple[str, ...]]
    _usual_alpha: ClassVar[float]
    _model: _learn._LinearModel | bytes
    intercept_: Any

    @cached_property
    def coef_(self) -> Array:
        """The weights. After partial_fit they are fetched when first used, as they may be many."""
        if not hasattr(self, "_model"):
            raise AttributeError("coef_ is set by fit")
        assert not isinstance(self._model, bytes)
        weights = np.frombuffer(self._model.coefficients(self.n_features_in_)[0])
        return weights if is_regressor(self) else weights.reshape(-1, self.n_features_in_)

    def __getstate__(self) -> dict[str, Any]:
        if isinstance(getattr(self, "_model", b""), bytes):
            return dict(super().__getstate__())
        return {"coef_": self.coef_, **super().__getstate__(), "_model": self._encoded()}

    def _encoded(self) -> bytes:
        return self._model if isinstance(self._model, bytes) else self._model.encode()

    def _is_fresh(self, partial: bool) -> bool:
        return not ((partial or self.warm_start) and hasattr(self, "_model"))

    def _solver(self, partial: bool) -> str:
        if self.loss not in self._losses:
            raise ArgumentError(f"loss must be one of {self._losses}, not {self.loss!r}")
        if self.solver != "auto":
            return str(self.solver)
        smooth = self.loss in ("squared", "logistic")
        return "lbfgs" if smooth and not (partial or self.l1 or self.l2) else "online"

    def _settings(
        self, rows: int, total_weight: float, partial: bool, softmax: bool
    ) -> dict[str, Any]:
        names = "loss fit_intercept tol learning_rate power_t adaptive normalized invariant l1 l2"
        settings = {name: getattr(self, name) for name in names.split()} | {
            "solver": self._solver(partial),
            "holdout_period": self._holdout_period(),
            "n_iter_no_change": self.n_iter_no_change,
            "verbose": self.verbose,
        }
        passes = _MOST_PASSES
        # The online penalties follow the adaptive step, so no value of them equals an alpha.
        if settings["solver"] == "online":
            if self.alpha:
                raise ArgumentError(
                    "alpha is for L-BFGS; the online solver's penalties are l1 and l2"
                )
            passes = min(passes, max(_LEAST_PASSES, _ONLINE_UPDATES // rows))
        elif self.l1 or self.l2:
            raise ArgumentError("l1 and l2 are for the online solver; L-BFGS's penalty is alpha")
        else:
            usual = 1 / total_weight if softmax else self._usual_alpha
            alpha = usual if self.alpha is None else check_range("alpha", self.alpha)
            # The library sums the losses, and its squared loss lacks scikit-learn's half.
            settings["l2"] = alpha * total_weight * (2 if self.loss == "squared" else 1)
        settings["max_iter"] = 1 if partial else passes if self.max_iter is None else self.max_iter
        return settings

    def _holdout_period(self) -> int:
        if not self.early_stopping:
            return 0
        if not check_range("validation_fraction", self.validation_fraction, 0.5):
            raise ArgumentError("early_stopping needs a validation_fraction above 0")
        return round(1 / float(self.validation_fraction))

    def _learn(
        self, X: Matrix, labels: Array, weights: Array | None, partial: bool, **task: Any
    ) -> Array:
        """Returns the intercepts."""
        total_weight = len(labels) if weights is None else weights.sum()
        if not total_weight and not partial:
            raise DataError("sample_weight must have a weight that is not zero")
        if weights is not None:
            # Without a label a row is still checked, but does not widen the range of the scores.
            labels = np.where(weights > 0, labels, np.nan)
        settings = self._settings(len(labels), total_weight, partial, task.get("softmax", False))
        settings |= task
        online = settings["solver"] == "online"
        outputs = task.get("classes") or 1
        settings["brief"] = partial and X.size * outputs < _BRIEF_UPDATES
        with reading(self, X):
            if online and self.shuffle and not partial:
                seed = 0 if self.random_state is None else self.random_state
                order = check_random_state(seed).permutation(len(labels))
                X, labels = X[order], labels[order]
                weights = None if weights is None else weights[order]
            # Sparse rows need too little preparing for a second thread to pay in one batch.
            work = 0 if partial and issparse(X) else X.size // _VALUES_PER_UNIT_OF_WORK
            ranks = ranks_for(self.n_jobs, work if online else work * outputs)
            # Only partial_fit can undo what it has done to the model, so fit takes a copy.
            earlier = (
                None if self._is_fresh(partial) else self._model if partial else self._encoded()
            )
            fit = _learn.linear_fit(
                packed(X),
                np.require(labels, np.float64, ["C", "A"]),
                weights,
                earlier,
                settings,
                min(ranks, _ONLINE_RANKS) if online else ranks,
            )
        self._model = fit["model"]
        self.__dict__.pop("coef_", None)
        if not partial:
            self.coef_  # noqa: B018 - predicting must leave a fitted estimator as it is
        if total_weight or earlier is None:
            self.solver_ = settings["solver"]
            self.n_iter_ = fit["passes"]
            self.average_loss_ = fit["average_loss"]
        if not online and not fit["converged"] and fit["passes"] >= settings["max_iter"]:
            message = f"L-BFGS did not converge in {self.n_iter_} passes. Increase max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        return np.frombuffer(fit["model"].coefficients(0)[1])

    def _scores(self, X: Matrix) -> Array:
        check_is_fitted(self, "coef_")
        with naming_times(X):
            X = validate_data(self, X, accept_sparse=("csr", "csc"), dtype=DTYPES, reset=False)
        scores: Array = X @ self.coef_.T + self.intercept_
        return scores

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _sample_weights(given: ArrayLike | None, rows: int) -> Array | None:
    if given is None:
        return None
    if np.isscalar(given):
        given = np.full(rows, given)
    weights = check_array(
        given,
        ensure_2d=False,
        dtype=np.float64,
        ensure_non_negative=True,
        input_name="sample_weight",
    )
    if weights.shape != (rows,):
        raise DataError(f"sample_weight has the shape {weights.shape}, and X has {rows} rows")
    return np.array(weights, order="C")


class LinearClassifier(ClassifierMixin, _Linear):
    """A linear classifier.

    Parameters
    ----------
    loss : "logistic", "hinge" or "squared"
    multi_class : "auto", "softmax" or "ovr"
        For more than two classes. "auto" is a softmax where L-BFGS fits the logistic loss, and else
        one against the rest. Online learning goes on with the kind of model that it finds.
    class_weight : dict, "balanced" or None"""

    __doc__ = (
        (__doc__ or "") + _SHARED_DOC + '    classes_\n    multi_class_ : "softmax" or "ovr"\n'
    )
    __module__ = "covey"
    _losses = ("logistic", "hinge", "squared")
    _usual_alpha = 1e-4
    classes_: Array
    multi_class_: str

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The first release pickled neither, and had no softmax.
        earlier = {"multi_class": "ovr"} | ({"multi_class_": "ovr"} if "_model" in state else {})
        super().__setstate__(earlier | state)

    def __init__(
        self,
        loss: str = "logistic",
        *,
        multi_class: str = "auto",
        class_weight: dict[Any, float] | str | None = None,
        alpha: float | None = None,
        fit_intercept: bool = True,
        solver: str = "auto",
        max_iter: int | None = None,
        tol: float = 1e-6,
        learning_rate: float | None = None,
        power_t: float = 0.5,
        adaptive: bool = True,
        normalized: bool = True,
        invariant: bool = True,
        l1: float = 0.0,
        l2: float = 0.0,
        shuffle: bool = True,
        random_state: int | np.random.RandomState | None = None,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 3,
        warm_start: bool = False,
        verbose: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        _keep_parameters(self, locals())

    def fit(
        self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> LinearClassifier:
        """Learns the coefficients."""
        return self._fit(X, y, None, sample_weight, partial=False)

    @available_if(_can_learn_online)
    def partial_fit(
        self,
        X: Matrix,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> LinearClassifier:
        """Makes one online pass, in the rows' order. The first call fixes the classes."""
        if self.class_weight == "balanced":
            raise ArgumentError("class_weight='balanced' needs all of y; give partial_fit a dict")
        return self._fit(X, y, classes, sample_weight, partial=True)

    def _fit(
        self,
        X: Matrix,
        y: Any,
        given: ArrayLike | None,
        sample_weight: ArrayLike | None,
        partial: bool,
    ) -> LinearClassifier:
        fresh = self._is_fresh(partial)
        X, y = validated(self, X, y, accept_sparse="csr", reset=fresh)
        classes, places = encode_batch(y, None if fresh else self.classes_, given)
        if len(classes) < 2:
            advice = "; give partial_fit all classes" if partial else ""
            raise DataError(f"y has one class, and a classifier needs two or more{advice}")
        weights = _sample_weights(sample_weight, len(y))
        if self.class_weight is not None:
            by_row = self._class_weights(classes, y, places, weights)[places]
            weights = by_row if weights is None else weights * by_row
        binary = len(classes) == 2
        labels = 2.0 * places - 1 if binary else places
        softmax = self._wants_softmax(fresh, partial) and not binary
        self.intercept_ = self._learn(
            X, labels, weights, partial, classes=None if binary else len(classes), softmax=softmax
        )
        self.classes_ = classes
        self.multi_class_ = "softmax" if softmax else "ovr"
        return self

    def _wants_softmax(self, fresh: bool, partial: bool) -> bool:
        kinds = ("auto", "softmax", "ovr")
        if self.multi_class not in kinds:
            raise ArgumentError(f"multi_class must be one of {kinds}, not {self.multi_class!r}")
        if self.multi_class == "softmax" and self.loss != "logistic":
            raise ArgumentError("multi_class='softmax' needs loss='logistic'")
        if self.multi_class != "auto" or self.loss != "logistic":
            return bool(self.multi_class == "softmax")
        return self._solver(partial) != "online" or (not fresh and self.multi_class_ == "softmax")

    def _class_weights(
        self, classes: Array, y: Array, places: Array, weights: Array | None
    ) -> Array:
        if self.class_weight != "balanced":
            return np.asarray(compute_class_weight(self.class_weight, classes=classes, y=y))
        totals = np.bincount(places, weights, len(classes))
        return np.asarray(totals.mean() / np.where(totals > 0, totals, np.inf))

    def decision_function(self, X: Matrix) -> Array:
        """Each class's score; with two classes, that of the second alone."""
        scores = self._scores(X)
        return scores.ravel() if scores.shape[1] == 1 else scores

    def predict(self, X: Matrix) -> Array:
        """The class with the highest score."""
        scores = self.decision_function(X)
        return self.classes_.take(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1))

    @available_if(lambda self: self.loss == "logistic")
    def predict_proba(self, X: Matrix) -> Array:
        """Each class's probability."""
        scores = self.decision_function(X)
        if scores.ndim == 1:
            return np.column_stack([expit(-scores), expit(scores)])
        return np.asarray(np.exp(log_softmax(self._log_masses(scores), axis=1)))

    @available_if(lambda self: self.loss == "logistic")
    def predict_log_proba(self, X: Matrix) -> Array:
        """The logarithm of each class's probability."""
        scores = self.decision_function(X)
        if scores.ndim == 1:
            return np.column_stack([log_expit(-scores), log_expit(scores)])
        return np.asarray(log_softmax(self._log_masses(scores), axis=1))

    def _log_masses(self, scores: Array) -> Array:
        return scores if self.multi_class_ == "softmax" else np.asarray(log_expit(scores))


class LinearRegressor(RegressorMixin, _Linear):
    """A linear model of the mean, or of a quantile.

    Parameters
    ----------
    loss : "squared" or "quantile"
    quantile : float"""

    __doc__ = (__doc__ or "") + _SHARED_DOC
    __module__ = "covey"
    _losses = ("squared", "quantile")
    _usual_alpha = 0.0

    def __init__(
        self,
        loss: str = "squared",
        *,
        quantile: float = 0.5,
        alpha: float | None = None,
        fit_intercept: bool = True,
        solver: str = "auto",
        max_iter: int | None = None,
        tol: float = 1e-8,
        learning_rate: float | None = None,
        power_t: float = 0.5,
        adaptive: bool = True,
        normalized: bool = True,
        invariant: bool = True,
        l1: float = 0.0,
        l2: float = 0.0,
        shuffle: bool = True,
        random_state: int | np.random.RandomState | None = None,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 3,
        warm_start: bool = False,
        verbose: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        _keep_parameters(self, locals())

    def fit(
        self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> LinearRegressor:
        """Learns the coefficients."""
        return self._fit(X, y, sample_weight, partial=False)

    @available_if(_can_learn_online)
    def partial_fit(
        self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> LinearRegressor:
        """Makes one online pass, in the rows' order."""
        return self._fit(X, y, sample_weight, partial=True)

    def _fit(
        self, X: Matrix, y: Any, sample_weight: ArrayLike | None, partial: bool
    ) -> LinearRegressor:
        fresh = self._is_fresh(partial)
        X, y = validated(self, X, y, accept_sparse="csr", reset=fresh)
        # The library would pass over a NaN, which None or "nan" becomes only here.
        y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        weights = _sample_weights(sample_weight, len(y))
        if fresh:
            self._offset, self._target_scale = 0.0, 0.0  # until a row has weight
        counted = y if weights is None else y[weights > 0]
        if not self._target_scale and len(counted):
            # 32-bit floats would round away what varies in targets that are far from 0.
            self._offset = counted.mean() if self.fit_intercept else 0.0
            self._target_scale = float(np.sqrt(np.mean(np.square(counted - self._offset)))) or 1.0
        rate = self.learning_rate
        if rate is None and self.adaptive and self._target_scale:
            # An adaptive step is in the target's units: a fixed one never gets to house prices.
            rate = _RATE_PER_TARGET * self._target_scale
        intercepts = self._learn(
            X, y - self._offset, weights, partial, quantile=self.quantile, learning_rate=rate
        )
        self.intercept_ = intercepts[0] + self._offset
        return self

    def predict(self, X: Matrix) -> Array:
        """X times the coefficients, plus the intercept."""
        return self._scores(X)


def _keep_parameters(estimator: _Linear, arguments: dict[str, Any]) -> None:
    for name, value in arguments.items():
        if value is not estimator:
            setattr(estimator, name, value)
