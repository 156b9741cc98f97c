"""Whether our product of two sparse matrices would beat SciPy's, from samples of their arrays.

Ours checks both factors, sorts them if need be, and chooses a kernel. SciPy's reads only the rows that it uses. So ours
wins where there are several scalar products for each entry of the factors.
"""

import math
from typing import Any

import numpy as np

from sparsewise._arrays import Array

# In scalar products: what repays the call, each entry of the left factor, and sorting an entry of the right one.
LEAST_PRODUCTS = 50_000
_PRODUCTS_FOR_A_LEFT_ENTRY = 2
_PRODUCTS_FOR_SORTING = 4
_SAMPLED_ENTRIES = 500


def gains(left: Any, right: Any, result_format: str) -> bool:
    """The factors are in the order in which their arrays multiply: for a CSC result, the reverse of the caller's."""
    products = _estimate_products(left, right, result_format)
    if products < max(LEAST_PRODUCTS, _PRODUCTS_FOR_A_LEFT_ENTRY * left.nnz, right.nnz + len(right.indptr)):
        return False
    return bool(products >= _PRODUCTS_FOR_SORTING * right.nnz or not _looks_unsorted(right))


def _estimate_products(left: Any, right: Any, result_format: str) -> float:
    if right.format != result_format:
        return _estimate_matches(left.indices[: left.nnz], right.indices[: right.nnz])
    if left.format != result_format:  # Both are compressed along the inner dimension.
        return float((np.diff(left.indptr).astype(float) * np.diff(right.indptr)).sum())
    named = _sample(left.indices[: left.nnz], _SAMPLED_ENTRIES, 0)
    lengths = right.indptr[1:].take(named, mode="clip") - right.indptr.take(named, mode="clip")
    return float(left.nnz * int(lengths.sum()) / len(lengths))


def _estimate_matches(first: Array, second: Array) -> float:
    """The pairs of equal elements. Where the answer is close to mattering, samples of this size have dozens."""
    size = 4 * math.isqrt(min(len(first), len(second)))
    some, others = np.sort(_sample(first, size, 0)), np.sort(_sample(second, size, 1))
    matches = int((some.searchsorted(others, "right") - some.searchsorted(others)).sum())
    return matches * (len(first) / len(some)) * (len(second) / len(others))


def _sample(array: Array, size: int, series: int) -> Array:
    """Evenly spread, in step with no period of the array, and with no other series."""
    if len(array) <= size:
        return array
    step = (0.6180339887498949, 0.41421356237309515)[series]
    return array[(np.arange(1, size + 1) * step % 1 * len(array)).astype(np.intp)]


def _looks_unsorted(matrix: Any) -> bool:
    """Whether some entries from the middle fall more often than new rows begin. `has_sorted_indices` would cache."""
    start = matrix.nnz // 2
    some = matrix.indices[start : min(start + _SAMPLED_ENTRIES, matrix.nnz)]
    first, last = matrix.indptr.searchsorted(np.array([start, start + len(some)], matrix.indptr.dtype))
    return bool(np.count_nonzero(some[1:] < some[:-1]) > last - first)
