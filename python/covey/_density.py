"""Classification by each class's density."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

# First, since it says what to install if scikit-learn is missing.
from ._estimator import Array, Matrix, encode_batch, packed, reading, validated

# isort: split
import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from . import _learn
from ._categories import Categories
from ._errors import ArgumentError, DataError
from ._learning import ranks_for

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import ArrayLike

# A value of X costs a fit about as much as this many cost the other learners.
_WORK_PER_VALUE = 20
_WORK_PER_ANSWER = {"grid": 1, "blend": 4}


class DensityClassifier(ClassifierMixin, BaseEstimator):
    """Estimates each class's density, and predicts the likeliest class.

    By default it blends Gaussian mixtures and an additive grid, as validation finds best. That
    takes missing values and categories. `level`, `alpha`, `cv_loss`, `basis`, `scale`, `normalise`
    and `refine` are for a sparse grid, and any of them chooses one. The parameters are the options
    of `covey density fit`.

    Parameters
    ----------
    level : int or None
        Of the regular grid to start from. None suits it to the data.
    alpha : float, sequence of floats or "auto"
        The regularisation, lambda. Several values, or "auto", are cross-validated.
    cv : int
        Folds.
    cv_loss : "error" or "l2"
    basis : "auto", "hat" or "modified"
    scale : "auto", "minmax", "quantile" or "none"
        "auto" takes quantiles for skewed features. With "none", the rows must lie in the unit cube.
    priors : "auto", "data" or "equal"
    normalise : "auto" or bool
        Divide each density by its integral.
    refine, refine_points, refine_threshold : int, int, float
        Steps of refinement; the points that get children in each; and their least score.
    refine_score : "surplus", "data" or "zero-crossing"
    level_penalty : bool
        Favour coarse points.
    coarsen, coarsen_threshold : int, float
        The leaves that may go in each step, and their highest score.
    batch_size, forget : int, float
        Each batch of rows shrinks the weight of earlier ones by the share `forget`.
    n_jobs : int or None
        Threads. None uses all cores, or fewer for small X.
    method : "auto", "blend" or "grid"
    categorical_features : names, places or a mask of columns, or None
        These are categories, besides the columns that hold words or have pandas' type `category`.
    sample_size : int or None
        The most rows that a blend learns from. None is 65,536, or fewer with over 32 features.
    keep_sample : bool
        Whether a pickle or copy holds those rows. Without them, its `partial_fit` goes on from rows
        that are drawn from the model.

    Attributes
    ----------
    classes_, n_features_in_, feature_names_in_
    class_count_, class_prior_, n_grid_points_ : by class
    method_, level_, basis_, alpha_ : as they were chosen; a blend has level 0 and no grid points
    is_categorical_ : by feature
    cv_alphas_, cv_losses_ : what cross-validation tried, if anything
    n_rows_outside_ : rows of the last call that lay outside the model's box, and were moved onto it
    """

    __module__ = "covey"
    _model: _learn.DensityModel
    _categories: Categories
    classes_: Array

    def __init__(
        self,
        level: int | None = None,
        *,
        alpha: float | Sequence[float] | Literal["auto"] = "auto",
        cv: int = 5,
        cv_loss: str = "error",
        basis: str = "auto",
        scale: str = "auto",
        priors: str = "auto",
        normalise: bool | Literal["auto"] = "auto",
        refine: int = 0,
        refine_points: int = 10,
        refine_threshold: float = 0.0,
        refine_score: str = "surplus",
        level_penalty: bool = False,
        coarsen: int = 0,
        coarsen_threshold: float = 1.0,
        batch_size: int = 4096,
        forget: float = 0.0,
        n_jobs: int | None = None,
        method: str = "auto",
        categorical_features: ArrayLike | None = None,
        sample_size: int | None = None,
        keep_sample: bool = False,
    ) -> None:
        self.level = level
        self.alpha = alpha
        self.cv = cv
        self.cv_loss = cv_loss
        self.basis = basis
        self.scale = scale
        self.priors = priors
        self.normalise = normalise
        self.refine = refine
        self.refine_points = refine_points
        self.refine_threshold = refine_threshold
        self.refine_score = refine_score
        self.level_penalty = level_penalty
        self.coarsen = coarsen
        self.coarsen_threshold = coarsen_threshold
        self.batch_size = batch_size
        self.forget = forget
        self.n_jobs = n_jobs
        self.method = method
        self.categorical_features = categorical_features
        self.sample_size = sample_size
        self.keep_sample = keep_sample

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Version 1 had only grids.
        added = {"categorical_features": None, "sample_size": None, "keep_sample": False}
        fitted = {"method_": "grid", "_categories": Categories()} if "_model" in state else {}
        super().__setstate__({"method": "auto"} | added | fitted | state)

    def fit(self, X: Matrix, y: ArrayLike) -> DensityClassifier:
        """Learns each class's density."""
        return self._fit(X, y, None, None)

    def partial_fit(
        self, X: Matrix, y: ArrayLike, classes: ArrayLike | None = None
    ) -> DensityClassifier:
        """Learns from more rows. The first call fixes the classes, and a grid's level and box."""
        return self._fit(X, y, classes, getattr(self, "_model", None))

    def _fit(
        self, X: Matrix, y: Any, given: ArrayLike | None, earlier: _learn.DensityModel | None
    ) -> DensityClassifier:
        if earlier:
            categories = self._categories.with_those_of(X)
        else:
            categories = Categories.of(X, self.categorical_features, self._blends())
            categories = categories.with_those_of(X)
        X, y = validated(
            self, categories.numbered(X), y, accept_sparse="csr", reset=earlier is None
        )
        classes, places = encode_batch(y, self.classes_ if earlier else None, given)
        ranks = ranks_for(self.n_jobs, X.size * _WORK_PER_VALUE)
        with reading(self, X):
            rows = _dense(X)
            marks = categories.marks(rows.shape[1])
            fit = _learn.density_fit(
                rows, places, marks.view(np.uint8), self._alphas(), earlier, self._settings(), ranks
            )
        self._categories, self.is_categorical_ = categories, marks
        self.method_ = fit["method"]
        self._model = fit["model"]
        self.classes_ = classes
        labels, *figures = zip(*fit["classes"], strict=True)
        # The model knows only the classes that it has seen.
        self._seen = np.array(labels, dtype=np.intp)
        self.class_count_, self.n_grid_points_, self.class_prior_ = (
            self._by_class(np.array(figure)) for figure in figures
        )
        self.level_, self.basis_, self.alpha_ = fit["level"], fit["basis"], fit["alpha"]
        self.cv_alphas_, self.cv_losses_ = (
            np.frombuffer(fit["alphas"]),
            np.frombuffer(fit["losses"]),
        )
        self.n_rows_outside_ = fit["rows_outside"]
        return self

    def _blends(self) -> bool:
        automatic = self.alpha, self.basis, self.scale, self.normalise
        return (
            self.method != "grid"
            and all(isinstance(value, str) and value == "auto" for value in automatic)
            and not (self.level or self.refine or self.cv_loss != "error")
        )

    def _alphas(self) -> Array:
        if isinstance(self.alpha, str) and self.alpha == "auto":
            return np.empty(0)
        alphas = np.ravel(self.alpha)
        if alphas.dtype.kind not in "iuf" or not alphas.size:
            raise ArgumentError(f"alpha must be 'auto', a number or several, not {self.alpha!r}")
        return alphas.astype(np.float64)

    def _settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = self.get_params(deep=False)
        for name in "alpha", "n_jobs", "categorical_features":
            del settings[name]
        return settings

    def _by_class(self, values: Array) -> Array:
        if len(self._seen) == len(self.classes_):
            return values
        widened = np.zeros((*values.shape[:-1], len(self.classes_)), values.dtype)
        widened[..., self._seen] = values
        return widened

    def _answers(
        self, X: Matrix, wanted: Literal["classes", "probabilities", "densities"]
    ) -> Array:
        check_is_fitted(self, "classes_")
        X = validated(self, self._categories.numbered(X), accept_sparse="csr", reset=False)
        with reading(self, X):
            answers = _learn.density_predict(
                self._model,
                _dense(X),
                wanted,
                ranks_for(self.n_jobs, X.size * _WORK_PER_ANSWER[self.method_]),
            )
        if wanted == "classes":
            return self.classes_[self._seen].take(np.frombuffer(answers, np.int32))
        return self._by_class(np.frombuffer(answers).reshape(X.shape[0], -1))

    def predict(self, X: Matrix) -> Array:
        """The likeliest class."""
        return self._answers(X, "classes")

    def predict_proba(self, X: Matrix) -> Array:
        """Each class's probability."""
        return self._answers(X, "probabilities")

    def predict_density(self, X: Matrix) -> Array:
        """Each class's density, in the features' units. A grid's can be negative."""
        return self._answers(X, "densities")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self._blends()
        return tags


def _dense(X: Matrix) -> Array:
    if issparse(X) and X.shape[1] > _learn.DENSITY_MAX_FEATURES:  # before it fills the memory
        raise DataError(
            f"there are {X.shape[1]} features; 1 to {_learn.DENSITY_MAX_FEATURES} are allowed"
        )
    rows: Array = X.toarray() if issparse(X) else packed(X)
    return rows
