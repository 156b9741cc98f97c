"""`multiply`: one product, with no plan to keep."""

from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse

from sparsewise import _core, _spgemm
from sparsewise._arrays import Array, Csr
from sparsewise._errors import Error
from sparsewise._largest import multiply_largest
from sparsewise._options import Options, native_options

if TYPE_CHECKING:
    from typing_extensions import Unpack

# From this many columns, a block repays converting the matrix to CSR.
_COLUMNS_THAT_REPAY_CONVERTING = 8

_IS_BY_COLUMNS = {
    scipy.sparse.csr_array: False,
    scipy.sparse.csr_matrix: False,
    scipy.sparse.csc_array: True,
    scipy.sparse.csc_matrix: True,
}


def multiply(
    a: Any,
    b: Any,
    *,
    mask: Any = None,
    top_k: int | None = None,
    threshold: float | None = None,
    largest_first: bool = False,
    **options: "Unpack[Options]",
) -> Any:
    """Returns `a @ b`, where one factor or both are SciPy sparse matrices.

    With a dense vector or block the result is a NumPy array, of the type that NumPy's promotion gives. The only
    option is threads.

    With two sparse factors it is a `csr_array` with sorted rows, or only those of its entries that `mask` stores.
    Entries that cancel stay, as explicit zeros. Values are promoted as in NumPy, and the indices are
    int32 unless it has too many entries. Options: effort, kernel, threads, device, model, memory_limit and
    reproducible.

    `top_k` keeps only so many of each row's largest values, and `threshold` only those above it; the whole product is
    then never stored. Of equal values the lower column wins, and zeros and NaNs are left out. `largest_first` orders
    each row by falling value instead of by column. Options: threads and memory_limit.
    """
    if top_k is not None or threshold is not None or largest_first:
        if mask is not None:
            raise Error("a mask cannot be combined with top_k, threshold or largest_first", "unsupported")
        return multiply_largest(a, b, top_k, threshold, largest_first, options)
    # A small product takes a microsecond, so the usual case comes first and calls nothing else.
    by_columns = _IS_BY_COLUMNS.get(type(a))
    if by_columns is not None and type(b) is np.ndarray and mask is None and not options:
        try:
            rows, cols = a.shape[::-1] if by_columns else a.shape
            product = _core.try_multiply(a.indptr, a.indices, a.data, rows, cols, by_columns, b, 0)
        except ValueError:
            product = None  # The general case says what is wrong.
        if product is not None:
            return product
    if scipy.sparse.issparse(a) == scipy.sparse.issparse(b) or options.get("device") == "cuda":
        return _spgemm.multiply(a, b, mask=mask, **options)
    threads = _only_threads({"mask": mask, **options}, "a product with a dense array")
    if scipy.sparse.issparse(a):
        return _times_dense(a, _as_operand(b, "b"), threads, "a")
    x = _as_operand(a, "a")
    _check_inner_sizes(x.shape, b.shape)
    return _times_dense(b.T, x.T, threads, "b.T").T


def _only_threads(options: dict[str, Any], product: str) -> int:
    threads = native_options({"threads": options.pop("threads", None)}).threads
    if threads < 0:
        raise Error(f"threads is {threads}; use a positive number, or 0 for the default")
    for name, value in options.items():
        if value is not None and (name, value) not in (("reproducible", True), ("device", "cpu")):
            raise Error(f"{product} does not take {name}")
    return threads


def _as_operand(data: Any, name: str) -> Array:
    x = np.asarray(data)
    if x.ndim not in (1, 2):
        raise Error(f"{name} must be a vector or a matrix, but its shape is {x.shape}")
    return x


def _check_inner_sizes(left: tuple[int, ...], right: tuple[int, ...]) -> None:
    if left[-1] != right[0]:
        raise Error(f"a has the shape {left} and b has {right}, but {left[-1]} is not {right[0]}")


def _times_dense(a: Any, x: Array, threads: int, name: str) -> Array:
    if a.ndim != 2:
        raise Error(f"expected a matrix, but the shape is {a.shape}")
    _check_inner_sizes(a.shape, x.shape)
    for each in (a, x):
        if each.dtype.kind not in "biufc":
            raise Error(f"{each.dtype} values are not supported; use numbers", "unsupported")
    dtype = np.result_type(a.dtype, x.dtype)
    dtype = np.dtype(np.float32) if dtype == np.float16 else dtype.newbyteorder("=")
    if a.format not in ("csr", "csc", "coo"):
        if a.format == "bsr":
            _check_blocks(a)
        is_narrow = x.ndim == 1 or x.shape[1] < _COLUMNS_THAT_REPAY_CONVERTING
        if is_narrow and a.format in ("bsr", "dia"):
            return np.asarray(a @ x.astype(dtype, copy=False))
        a = a.tocsr()
    if dtype.char not in "fdFD":
        return _product_of_other_numbers(a, x.astype(dtype, copy=False), name)
    return _product(a, x.astype(dtype, copy=False), threads, name)


def _check_blocks(a: Any) -> None:
    """SciPy's loops trust the indices. Its check may change the matrix, so it gets a twin."""
    try:
        type(a)((a.data, a.indices, a.indptr), shape=a.shape).check_format(full_check=True)
    except ValueError as error:
        raise Error(f"malformed bsr matrix: {error}", "invalid_matrix") from None


def _product_of_other_numbers(a: Any, x: Array, name: str) -> Array:
    """Integers, booleans and long doubles would not survive float64, so SciPy multiplies them once they are checked."""
    _product(a, np.zeros(a.shape[1]), 0, name, np.zeros(len(a.data)))
    return np.asarray(a @ x)


def _product(a: Any, x: Array, threads: int, name: str, values: Array | None = None) -> Array:
    """`x` has the type of the result. The core reads CSC as the CSR form of the transpose, and COO likewise."""
    values = a.data if values is None else values
    is_readable = values.dtype.isnative and (values.dtype.char in "fdFD" or values.dtype in (np.int32, np.int64))
    values = np.require(values, None if is_readable else x.dtype, ("C", "A"))
    outer, inner = (a.col, a.row) if a.format == "coo" else (a.indptr, a.indices)
    index_type = np.int32 if outer.dtype == inner.dtype == np.int32 else np.int64
    outer, inner = np.require(outer, index_type, ("C", "A")), np.require(inner, index_type, ("C", "A"))
    transposed = a.format != "csr"
    rows, cols = a.shape[::-1] if transposed else a.shape
    attempt = _core.try_multiply_coordinates if a.format == "coo" else _core.try_multiply
    try:
        product = attempt(outer, inner, values, rows, cols, transposed, x, threads)
        if product is not None:
            return product
        if a.format != "coo":
            _core.is_canonical(Csr(rows, cols, outer, inner, np.zeros(values.size)))
    except Error as error:
        if a.format == "coo" or (name == "a" and not transposed):
            raise
        stored = f"{name}.T".removesuffix(".T.T") if transposed else name
        raise Error(f"in {stored}, {error}", error.code, row=error.row) from None
    raise Error(f"the arrays of the {a.format} matrix do not fit its shape, or one another", "invalid_matrix")
