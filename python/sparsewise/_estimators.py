"""The LS-SVM and the Pearson selector, as scikit-learn estimators."""

import contextlib
import numbers
import threading
import types
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, get_args

import numpy as np
import scipy.sparse
import threadpoolctl

from sparsewise import _core
from sparsewise._arrays import Array
from sparsewise._errors import Error
from sparsewise._options import set_fields
from sparsewise._pearson import as_table, correlation_ratio, for_sklearn, has_several_classes, pearson, select_mrmr
from sparsewise._sklearn import (
    BaseEstimator,
    ClassifierMixin,
    SelectorMixin,
    check_classification_targets,
    check_is_fitted,
    validate_data,
)

_core.borrow_blas()


class _SerialBlas:
    """Holds BLAS to one thread a call while any Python thread trains or predicts. The core has its own threads."""

    def __init__(self) -> None:
        blas = threadpoolctl.ThreadpoolController().select(user_api="blas")
        # Limiting an OpenBLAS on OpenMP would limit the core too, which holds that one back call by call.
        on_openmp = ("openblas", "openmp")
        others = [each for each in blas.info() if (each["internal_api"], each.get("threading_layer")) != on_openmp]
        self._libraries = blas.select(filepath=[each["filepath"] for each in others])
        self._lock = threading.Lock()
        self._users = 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._limit = self._libraries.limit(limits=1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._limit.restore_original_limits()


_serial_blas = _SerialBlas()


@contextlib.contextmanager
def _own_errors() -> Iterator[None]:
    """Whether scikit-learn is installed must not decide which exception a caller has to catch."""
    try:
        yield
    except Error:
        raise
    except ValueError as error:
        raise Error(str(error)) from None


class _WithProbability:
    """A method that is absent unless `probability` is set, since scikit-learn asks `hasattr` what a model can do."""

    def __init__(self, method: Callable[[Any, Any], Array]) -> None:
        self._method = method

    def __get__(self, model: Any, _: object = None) -> Callable[..., Array]:
        if model is None:
            return self._method
        if not model.probability:
            raise AttributeError(f"{self._method.__name__} needs LsSvm(probability=True)")
        return types.MethodType(self._method, model)


class LsSvm(ClassifierMixin, BaseEstimator):
    """The Monte Carlo least-squares SVM. It computes in float32 if `X` has that type, and otherwise in float64.

    Parameters
    ----------
    gamma : The kernel's constant. None suits it to the data: 2 over the mean squared distance.
    regularization : What is added to the kernel matrix's diagonal. None is 0.1.
    search : Tries a grid, for each pair of classes, for whichever of those two is None.
    groups : The number of random groups. 1 is the exact method; None takes the fewest that fit in `memory_limit`.
    group_share : If given, each group draws this share of the samples on its own, so that groups may overlap.
    low_discrepancy : Spreads each group evenly over each class, where chance would leave clumps and holes.
    landmarks : Makes a compact model, which keeps this many points in place of the samples. It takes no groups.
    bias : Gives each machine a constant term.
    probability : Also fits `predict_proba`, by training again without some samples. `predict` then follows it.
    refine : Goes on from the groups' answer to the exact one, by conjugate gradients.
    kernel : "gaussian", exp(-gamma |x - y|^2); "linear", x . y; or "polynomial", (gamma x . y + 1)^degree.
    one_vs_all : Trains a machine for each class, not for each pair.
    class_weight : How much each class's errors count, or "balanced".
    memory_limit : Bytes, for `X`, the model and the workspace. None is half of the machine's memory.
    seed : Of the groups, and of the samples that the search holds out.
    device : Where the final fit runs.

    Attributes
    ----------
    classes_, groups_ : As found in training.
    gamma_, regularization_ : For each machine. Pairs are in the order (0, 1), (0, 2), ..., (1, 2), ...
    iterations_ : Of the refinement or the compact fit, for the machine that took the most.
    """

    __module__ = "sparsewise"

    # For a pickle from before these parameters.
    group_share: float | None = None
    landmarks: int | None = None
    low_discrepancy = bias = probability = False

    def __init__(
        self,
        *,
        gamma: float | None = None,
        regularization: float | None = None,
        search: bool = False,
        groups: int | None = None,
        group_share: float | None = None,
        low_discrepancy: bool = False,
        refine: bool = False,
        landmarks: int | None = None,
        bias: bool = False,
        probability: bool = False,
        kernel: Literal["gaussian", "linear", "polynomial"] = "gaussian",
        degree: int = 3,
        one_vs_all: bool = False,
        class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
        memory_limit: float | None = None,
        seed: int = 0,
        threads: int | None = None,
        device: Literal["cpu", "cuda"] = "cpu",
    ) -> None:
        self.gamma = gamma
        self.regularization = regularization
        self.search = search
        self.groups = groups
        self.group_share = group_share
        self.low_discrepancy = low_discrepancy
        self.refine = refine
        self.landmarks = landmarks
        self.bias = bias
        self.probability = probability
        self.kernel = kernel
        self.degree = degree
        self.one_vs_all = one_vs_all
        self.class_weight = class_weight
        self.memory_limit = memory_limit
        self.seed = seed
        self.threads = threads
        self.device = device

    def fit(self, X: Any, y: Any) -> "LsSvm":
        settings = self._settings()
        with _own_errors():
            X, y = validate_data(self, for_sklearn(X), _known_classes(y), **_CHECKS)
            check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise Error(f"training needs two classes, but y has {'one class' if len(classes) else 'none'}")
        settings.class_weights = self._class_weights(classes, labels)
        with _serial_blas:
            fitted = _core.svm_fit(_as_dense(X), labels.astype(np.int32), settings)
        self._model, self.groups_, self.iterations_, converged = fitted
        self.classes_ = classes
        self.gamma_, self.regularization_ = self._model.parameters().reshape(-1, 2).T
        if not converged:
            remedy = "float64" if self.landmarks else "fewer groups"
            advice = f"the iterations did not converge; use {remedy} or a larger regularization"
            warnings.warn(advice, RuntimeWarning, stacklevel=2)
        return self

    def decision_function(self, X: Any) -> Array:
        """With two classes, the margin, which is positive for `classes_[1]`. With more, a score for each class: its
        margin against the rest, or its votes plus less than half for the size of its margins. With probabilities,
        these are the log odds and the log probabilities instead."""
        scores = self._scores(X)
        if len(self.classes_) > 2:
            return scores.reshape(-1, len(self.classes_))
        return scores[1::2] - scores[::2] if self._model.has_probabilities else -scores

    @_WithProbability
    def predict_proba(self, X: Any) -> Array:
        """For each row, the probability of each of `classes_`."""
        return np.asarray(np.exp(self.predict_log_proba(X)))

    @_WithProbability
    def predict_log_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        if not self._model.has_probabilities:
            raise Error("this LsSvm was fitted without probability=True; fit it again")
        return self._scores(X).reshape(-1, len(self.classes_))

    def predict(self, X: Any) -> Array:
        scores = self.decision_function(X)
        return self.classes_.take((scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return super().score(X, _known_classes(y), sample_weight)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.sparse = True
        return tags

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self)
        with _own_errors():
            X = validate_data(self, for_sklearn(X), reset=False, **_CHECKS)
        dtype = np.float32 if isinstance(self._model, _core.SvmModelFloat32) else np.float64
        with _serial_blas:
            return self._model.scores(_as_dense(X).astype(dtype, copy=False), self._settings().threads)

    def _settings(self) -> _core.SvmSettings:
        names = [name for name in vars(_core.SvmSettings) if not name.startswith("_") and name != "class_weights"]
        return set_fields(_core.SvmSettings(), {name: getattr(self, name) for name in names})

    def _class_weights(self, classes: Array, labels: Array) -> list[float]:
        if self.class_weight is None:
            return []
        if self.class_weight == "balanced":
            return list(len(labels) / (len(classes) * np.bincount(labels)))
        if not isinstance(self.class_weight, Mapping):
            raise Error(f'class_weight must be None, "balanced" or a dictionary, not {self.class_weight!r}')
        # A fold of a cross-validation may lack a class, so a stray key is a fault only if a class has none.
        known = set(classes.tolist())
        if (stray := self.class_weight.keys() - known) and known - self.class_weight.keys():
            raise Error(f"class_weight names {stray.pop()!r}, which is not a class")
        return [float(self.class_weight.get(name, 1)) for name in classes.tolist()]


# The core checks each value as it reads it, and names the row.
_CHECKS: dict[str, Any] = {"accept_sparse": True, "dtype": (np.float64, np.float32), "ensure_all_finite": False}


def _known_classes(y: Any) -> Any:
    if np.ma.is_masked(y):
        raise Error(f"row {np.nonzero(y.mask)[0][0]}: y is masked; leave out the rows that have no class")
    return y


def _as_dense(X: Any) -> Array:
    return as_table(X.toarray() if scipy.sparse.issparse(X) else X)


Measure = Literal["auto", "pearson", "correlation_ratio"]


class PearsonSelector(SelectorMixin, BaseEstimator):
    """Keeps the columns that correlate most with the target, by absolute value.

    Parameters
    ----------
    k : The most columns to keep.
    threshold : The least absolute correlation of a column that is kept.
    measure : "pearson", "correlation_ratio", or "auto", which takes the ratio for three classes or more: text, pandas'
        categories, or whole numbers that look like codes. Give "pearson" for a count or a rating.
    mrmr : Chooses the `k` columns in turn, each for its correlation less its mean absolute r with those before it.

    A column whose correlation is undefined is never kept. Missing values are allowed, as in `pearson`.

    Attributes
    ----------
    measure_ : The measure that was used.
    correlations_, counts_ : For each column, its coefficient and the rows behind it.
    ranking_ : The columns' indices, the best first and the undefined last.
    """

    __module__ = "sparsewise"

    # For a pickle from before these parameters.
    measure: Measure = "auto"
    mrmr = False

    def __init__(
        self, k: int | None = None, *, threshold: float | None = None, measure: Measure = "auto", mrmr: bool = False
    ) -> None:
        self.k = k
        self.threshold = threshold
        self.measure = measure
        self.mrmr = mrmr

    def fit(self, X: Any, y: Any) -> "PearsonSelector":
        self._check_parameters()
        if y is None:
            raise Error("PearsonSelector requires y to be passed, but the target y is None")
        with _own_errors():
            X = validate_data(self, for_sklearn(X), **_CHECKS)
        by_class = has_several_classes(y) if self.measure == "auto" else self.measure == "correlation_ratio"
        self.measure_ = "correlation_ratio" if by_class else "pearson"
        self.correlations_, self.counts_ = (correlation_ratio if by_class else pearson)(X, y, return_counts=True)
        ranking = np.argsort(-np.abs(self.correlations_), kind="stable")
        if self.mrmr and self.k:
            chosen = select_mrmr(X, np.where(self._reaches_threshold(), self.correlations_, np.nan), self.k)
            ranking = np.concatenate([chosen, ranking[~np.isin(ranking, chosen)]])
        self.ranking_ = ranking
        return self

    def transform(self, X: Any) -> Any:
        return super().transform(for_sklearn(X))

    def _check_parameters(self) -> None:
        if self.k is not None and not (isinstance(self.k, numbers.Integral) and self.k >= 0):
            raise Error(f"k must be a whole number from 0, not {self.k!r}")
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise Error(f"threshold must be between 0 and 1, not {self.threshold!r}")
        if self.measure not in get_args(Measure):
            raise Error(f"measure cannot be {self.measure!r}; use one of {', '.join(get_args(Measure))}")
        if self.mrmr and self.k is None:
            raise Error("mrmr needs k, the number of columns to choose")

    def _reaches_threshold(self) -> Array:
        rounding = 1e-12  # A perfect correlation may come out a little under 1.
        return np.asarray(np.abs(self.correlations_) >= (self.threshold or 0) - rounding)

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        mask = self._reaches_threshold()
        if self.k is not None:
            mask[self.ranking_[self.k :]] = False
        return mask

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "ranking_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
