"""Pearson's correlation of each column with a target."""

from typing import Any, Literal

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from sparsewise import _core
from sparsewise._arrays import Array, Csr, as_csr, as_vector, working_type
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


def as_table(X: Any) -> Array:
    """A matrix of float32 or float64 with NaN for what is missing, copied only if it has to be."""
    table = _with_gaps_as_nan(X)
    _check_shape(table.shape)
    if table.dtype.kind in "OUS":
        try:
            table = table.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise Error(f"X must hold only numbers: {error}") from None
    return np.require(table, working_type(table.dtype, "X"), "A")


def without_mask(X: Any) -> Any:
    """NaN for what is masked, since scikit-learn's checks drop a mask and keep the values under it."""
    return _with_gaps_as_nan(X) if np.ma.is_masked(X) else X


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise Error(f"X must have a row for each sample and a column for each feature, but its shape is {shape}")


def _as_target(y: ArrayLike) -> Array:
    values = _with_gaps_as_nan(y)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.dtype.kind in "OUS" and values.ndim == 1:
        # NumPy has made text of any NaN in a list of strings, so this goes back to the caller's own items.
        items = list(y) if isinstance(y, list | tuple) and np.ndim(y) == 1 else values.tolist()
        present = {item for item in items if item is not None and item == item}
        if not any(isinstance(item, str | bytes) for item in present):
            return values.astype(np.float64)
        if len(present) > 2:
            raise Error(f"a text target must have two classes, not {len(present)}")
        codes = {item: code for code, item in enumerate(sorted(present, key=str))}
        return np.array([codes.get(item, np.nan) for item in items], dtype=np.float64)
    return as_vector(values, np.float64, "y")


def _with_gaps_as_nan(data: Any) -> Array:
    array = np.asarray(data)
    if np.ma.is_masked(data):
        return np.where(np.ma.getmaskarray(data), np.nan, array if array.dtype.kind in "biuf" else array.astype(object))
    if array.dtype == object and hasattr(data, "isna"):  # pandas has its own mark for a gap.
        return np.where(data.isna(), np.nan, array)
    return array


def _as_columns(X: Any) -> Csr:
    columns = as_csr(X.T, working_type(X.dtype, "X"))[0].to_scipy()
    if not columns.has_canonical_format:
        columns = columns.copy()
        columns.sum_duplicates()
    return as_csr(columns)[0]
