"""How strongly each column goes with a target: Pearson's correlation, and for classes the correlation ratio."""

from typing import Any, Literal

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from sparsewise import _core
from sparsewise._arrays import Array, Csr, as_csr, as_dense, as_vector, working_type
from sparsewise._errors import Error
from sparsewise._gpu import Gpu, is_on_gpu
from sparsewise._options import native_options


def pearson(
    X: Any,
    y: ArrayLike,
    *,
    return_counts: bool = False,
    threads: int | None = None,
    device: Literal["cpu", "cuda"] = "cpu",
    stream: Any = None,
) -> Any:
    """One coefficient for each column of `X`: NaN where the column or `y` is constant or holds an infinity.

    `X` is an array, a data frame or a sparse matrix. An array of float32 or float64 is read in place, in any memory
    order. `y` holds numbers, or text in two classes, of which the later in sorted order counts as 1. NaN marks a
    missing value; each column uses the rows that have both, and `return_counts` also returns how many those are.
    Numbers in `y` are always taken as numbers: for the codes of three classes or more, use `correlation_ratio`.
    """
    native = native_options({"threads": threads, "device": device, "stream": stream})
    gpu = Gpu.asked_for(native)
    target = gpu.vector(y, "y", np.float64) if gpu and is_on_gpu(y) else _as_target(y)
    if gpu and is_on_gpu(X):
        table = gpu.array(X, "X", np.float32, np.float64)[0]
        _check_shape(tuple(table.shape))
        r, counts = _core.pearson_on_device(table, target, native)
    elif scipy.sparse.issparse(X):
        if gpu:
            raise Error("a sparse table is correlated only on the CPU", "unsupported")
        columns = _as_columns(X)
        single = columns.values.dtype == np.float32
        correlate = _core.pearson_sparse_float32 if single else _core.pearson_sparse_float64
        r, counts = correlate(columns, target, native.threads)
    else:
        r, counts = _core.pearson_dense(as_table(X), target, native)
    return (r, counts) if return_counts else r


def correlation_ratio(X: Any, y: ArrayLike, *, return_counts: bool = False, threads: int | None = None) -> Any:
    """For each column of `X`, the root of the share of its variance that lies between the classes of `y`.

    It ranks as scikit-learn's `f_classif` does. `y` holds text or numbers, of which each value is a class. The result
    is NaN where a column is constant, holds an infinity or has values in only one class. `X`, missing values and
    `return_counts` are as for `pearson`.
    """
    count = native_options({"threads": threads}).threads
    labels = _as_labels(y)
    if scipy.sparse.issparse(X):
        columns = _as_columns(X)
        measure = _core.ratio_sparse_float32 if columns.values.dtype == np.float32 else _core.ratio_sparse_float64
        ratios, counts = measure(columns, labels, count)
    else:
        ratios, counts = _core.ratio_dense(as_table(X), labels, count)
    return (ratios, counts) if return_counts else ratios


def has_several_classes(y: ArrayLike) -> bool:
    """Whether `y` holds three classes or more: as text, as pandas' unordered categories or as codes."""
    values, is_text = _read_target(y)
    if is_text or getattr(getattr(y, "dtype", None), "ordered", None) is False:
        return len(np.unique(values[~np.isnan(values)])) > 2
    return _core.are_class_codes(as_vector(values, np.float64, "y"))


def select_mrmr(X: Any, relevance: Array, count: int) -> Array:
    """The chosen columns, in order. Each takes one pass over `X`."""
    table = _as_columns(X).to_scipy().T if scipy.sparse.issparse(X) else as_table(X)

    def correlate(column: int) -> Any:
        return pearson(table, as_dense(table[:, column : column + 1]))

    return _core.select_mrmr(relevance, min(count, len(relevance)), correlate)


def as_table(X: Any) -> Array:
    """A matrix of float32 or float64 with NaN for what is missing, copied only if it has to be."""
    table = _with_gaps_as_nan(X)
    _check_shape(table.shape)
    _check_real(table, "X")
    if table.dtype.kind in "OUS":
        try:
            table = table.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise Error(f"X must hold only numbers: {error}") from None
    return np.require(table, working_type(table.dtype, "X"), "A")


def for_sklearn(X: Any) -> Any:
    """NaN for what is masked, since scikit-learn's checks drop a mask and keep the values under it. They also
    miss complex numbers among objects."""
    if isinstance(X, np.ndarray) and X.dtype == object:
        _check_real(X, "X")
    return _with_gaps_as_nan(X) if np.ma.is_masked(X) else X


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise Error(f"X must have a row for each sample and a column for each feature, but its shape is {shape}")


def _check_real(array: Any, name: str) -> None:
    # NumPy would drop the imaginary parts of its own scalars in an array of objects.
    if array.dtype.kind == "c" or (array.dtype == object and any(map(_is_complex, set(map(type, array.flat))))):
        raise Error(f"{name}: complex values are not supported; pass the real and imaginary parts apart", "unsupported")


def _is_complex(kind: type) -> bool:
    return issubclass(kind, complex | np.complexfloating)


def _read_target(y: ArrayLike) -> tuple[Array, bool]:
    """A vector of numbers with NaN for what is missing, and whether they number the sorted classes of a text."""
    values = _with_gaps_as_nan(y)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise Error(f"y must be a vector, but its shape is {values.shape}")
    _check_real(values, "y")
    if values.dtype.kind not in "OUS":
        working_type(values.dtype, "y")
        return values, False
    # NumPy has made text of any NaN in a list of strings, so this goes back to the caller's own items.
    items = list(y) if isinstance(y, list | tuple) and np.ndim(y) == 1 else values.tolist()
    present = {item for item in items if item is not None and item == item}
    if not any(isinstance(item, str | bytes) for item in present):
        return values.astype(np.float64), False
    codes = {item: code for code, item in enumerate(sorted(present, key=str))}
    return np.array([codes.get(item, np.nan) for item in items], dtype=np.float64), True


def _as_target(y: ArrayLike) -> Array:
    values, is_text = _read_target(y)
    if is_text and (classes := int(np.nanmax(values)) + 1) > 2:
        raise Error(f"for Pearson's r a text target must have two classes, not {classes}; use correlation_ratio")
    return as_vector(values, np.float64, "y")


def _as_labels(y: ArrayLike) -> Array:
    """From 0, and -1 for what is missing."""
    values = _read_target(y)[0]
    known = ~np.isnan(values)
    labels = np.full(len(values), -1, np.int32)
    classes, labels[known] = np.unique(values[known], return_inverse=True)
    if _core.are_too_many_classes(len(classes), rows := int(known.sum())):
        cause = f"y has {len(classes)} different values in {rows} rows"
        raise Error(f"{cause}, so it holds measurements or names, not classes")
    return labels


def _with_gaps_as_nan(data: Any) -> Array:
    array = np.asarray(data)
    if np.ma.is_masked(data):
        return np.where(np.ma.getmaskarray(data), np.nan, array if array.dtype.kind in "biuf" else array.astype(object))
    if array.dtype == object and hasattr(data, "isna"):  # pandas has its own mark for a gap.
        return np.where(data.isna(), np.nan, array)
    return array


def _as_columns(X: Any) -> Csr:
    _check_real(X, "X")
    columns = as_csr(X.T, working_type(X.dtype, "X"))[0].to_scipy()
    if not columns.has_canonical_format:
        columns = columns.copy()
        columns.sum_duplicates()
    return as_csr(columns)[0]
