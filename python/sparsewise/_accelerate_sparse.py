"""The product of two sparse matrices, with the class, types and entries that SciPy gives it."""

from typing import Any

import numpy as np
import scipy.sparse

from sparsewise import _core
from sparsewise._accelerate_gain import LEAST_PRODUCTS, gains
from sparsewise._accelerate_summary import SPARSE, count_left, count_taken
from sparsewise._arrays import VALUE_TYPES, Array, Csr
from sparsewise._errors import Error

CLASSES = scipy.sparse.csr_array, scipy.sparse.csc_array, scipy.sparse.csr_matrix, scipy.sparse.csc_matrix

_LARGEST_EXACT_INTEGER = 2**53
_LARGEST_DIMENSION = 2**31 - 1


class _DeclinedError(Exception):
    """Leaves a product to SciPy, and says why."""


def as_right_factor(a: Any, b: Any) -> Any:
    """`b` converted as SciPy's product converts it, unless it is CSR or CSC already or does not fit `a`."""
    fits = len(a.shape) == len(b.shape) == 2 and a.shape[1] == b.shape[0]
    return type(a)(b) if fits and type(b) not in CLASSES else b


def multiply_sparse(a: Any, b: Any) -> Any:
    """`a @ b` for a CSR or CSC matrix `a` and a result of `as_right_factor`, or None to leave it to SciPy."""
    try:
        product = _multiply(a, b)
    except _DeclinedError as reason:
        count_left(str(reason))
        return None
    count_taken(SPARSE, a.shape[0], a.shape[1], a.nnz)
    return product


def _multiply(a: Any, b: Any) -> Any:
    if len(a.shape) != 2 or len(b.shape) != 2:
        raise _DeclinedError("the sparse array is not 2-D")
    if a.shape[1] != b.shape[0]:
        raise _DeclinedError("the shapes do not match")
    if a.nnz * b.nnz < LEAST_PRODUCTS:
        raise _DeclinedError("the product is too small to gain")
    dtype = np.result_type(a.dtype, b.dtype)
    if dtype not in VALUE_TYPES and dtype.kind not in "biu":
        raise _DeclinedError("the result is not float32, float64, complex64 or complex128")
    if max(*a.shape, *b.shape) > _LARGEST_DIMENSION:
        raise _DeclinedError("a dimension needs 64 bits")

    # The arrays of CSC matrices are those of their transposes in CSR, and (A B)ᵀ = Bᵀ Aᵀ.
    left, right = (a, b) if a.format == "csr" else (b, a)
    if not (_is_regular(a) and _is_regular(b)):
        raise _DeclinedError("the matrix's arrays are irregular")
    if not gains(left, right, a.format):
        raise _DeclinedError("the product is too small to gain")
    product = _multiply_arrays(left, left.format != a.format, right, right.format != a.format, dtype, _is_wide(a, b))
    values = product.values if dtype in VALUE_TYPES else _as_integers(product.values, dtype)
    result = type(a)((values, product.col_idx, product.row_ptr), shape=(a.shape[0], b.shape[1]))
    if dtype.kind in "iu" and dtype.itemsize < 8 and not values.all():  # Some have wrapped around.
        result.eliminate_zeros()
    return result


def _is_regular(matrix: Any) -> bool:
    """Programs assign to a matrix's arrays, so they need not be as its constructor would have made them."""
    indptr, indices, data = matrix.indptr, matrix.indices, matrix.data
    return bool(
        indptr.shape == (matrix.shape[matrix.format == "csc"] + 1,)
        and indptr.dtype.kind == indices.dtype.kind == "i"
        and indices.ndim == data.ndim == 1
        and 0 == indptr[0] < indptr[-1] <= min(len(indices), len(data))
    )


def _is_wide(a: Any, b: Any) -> bool:
    """Whether SciPy gives 64-bit indices to a result that does not need them. The matrix classes narrow theirs."""
    if isinstance(a, scipy.sparse.spmatrix):
        return False
    factors = (a,) if b.format != a.format and isinstance(b, scipy.sparse.spmatrix) else (a, b)
    return any(each.indptr.itemsize == 8 or each.indices.itemsize == 8 for each in factors)


def _multiply_arrays(
    left: Any, left_transposed: bool, right: Any, right_transposed: bool, dtype: np.dtype[Any], wide: bool
) -> Csr:
    """Integers are multiplied as float64, if that is sure to be exact."""
    working = dtype if dtype in VALUE_TYPES else np.dtype(np.float64)
    first = _csr_of(left, working)
    second = first if right is left else _csr_of(right, working)
    if dtype not in VALUE_TYPES and _largest(first) * _largest(second) * left.shape[1] > _LARGEST_EXACT_INTEGER:
        raise _DeclinedError("the integers may be too large for float64")
    try:
        fields = _core.multiply_as_scipy(first, left_transposed, second, right_transposed, wide)
    except Error as error:
        if error.code != "too_large":
            raise
        raise _DeclinedError("memory is short") from None
    if fields is None:
        raise _DeclinedError("a factor has duplicates, or the product has no entries")
    return Csr(*fields)


def _csr_of(matrix: Any, dtype: np.dtype[Any]) -> Csr:
    """Of the matrix if it is CSR, and of its transpose if it is CSC. Arrays may have room after their entries."""
    rows, cols = matrix.shape if matrix.format == "csr" else matrix.shape[::-1]
    indptr, indices, data = matrix.indptr, matrix.indices[: matrix.nnz], matrix.data[: matrix.nnz]
    index_type = np.result_type(indptr.dtype, indices.dtype, np.int32)
    indptr, indices = (np.require(each, index_type, ("C", "A")) for each in (indptr, indices))
    return Csr(rows, cols, indptr, indices, np.require(data, dtype, ("C", "A")))


def _largest(matrix: Csr) -> int:
    return int(max(matrix.values.max(), -matrix.values.min()))


def _as_integers(values: Array, dtype: np.dtype[Any]) -> Array:
    """A narrow type wraps around, as its own sums would have. Only a cast between integers is sure to do that."""
    return values.astype(dtype) if dtype.kind == "b" else values.astype(np.int64).astype(dtype, copy=False)
