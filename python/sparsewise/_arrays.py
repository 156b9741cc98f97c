"""From SciPy's matrices and NumPy's arrays to what the compiled core takes. Shared by every operation."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, DTypeLike, NDArray

from sparsewise import _core
from sparsewise._errors import Error

Array = NDArray[Any]
Order = Literal["C", "F"]

VALUE_TYPES = tuple(np.dtype(each) for each in (np.float64, np.complex128, np.float32, np.complex64))
_TYPE_NAMES = {each.char: each.name.capitalize() for each in VALUE_TYPES}


class Csr(NamedTuple):
    """Contiguous arrays: both of indices int32 or both int64, and values of one of `VALUE_TYPES`."""

    rows: int
    cols: int
    row_ptr: Array
    col_idx: Array
    values: Array

    def to_scipy(self) -> Any:
        return scipy.sparse.csr_array((self.values, self.col_idx, self.row_ptr), shape=(self.rows, self.cols))


@dataclass(frozen=True)
class ValueOrder:
    """Where in the caller's `A.data` the values of a `Csr` came from."""

    size: int
    places: Array | None
    unsorted: bool = False  # With `places`: the matrix is a compressed one that SciPy may sort in place.

    def gather(self, data: ArrayLike, dtype: DTypeLike) -> Array:
        """Values laid out as `A.data`, in the order of the `Csr`. It may return its argument."""
        flat = as_typed(data, dtype, "values").reshape(-1)
        if flat.size != self.size:
            raise Error(f"expected {self.size} values, as in the matrix's data, not {flat.size}")
        return flat if self.places is None else flat[self.places]


def working_type(dtype: np.dtype[Any], name: str) -> type[np.floating[Any]]:
    """The precision to compute in, for what must be real. Integers and booleans count as float64."""
    if dtype.kind not in "biuf" or dtype.itemsize > 8:
        kind = "complex" if dtype.kind == "c" else dtype.name
        raise Error(f"{name}: {kind} values are not supported; use float32 or float64", "unsupported")
    return np.float32 if dtype.kind == "f" and dtype.itemsize <= 4 else np.float64


def value_type(dtype: np.dtype[Any], name: str) -> np.dtype[Any]:
    """The same for what may be complex: one of `VALUE_TYPES`."""
    if dtype.kind != "c":
        return np.dtype(working_type(dtype, name))
    if dtype.itemsize > 16:
        raise Error(f"{name}: {dtype.name} values are not supported; use complex64 or complex128", "unsupported")
    return np.dtype(np.complex64 if dtype.itemsize == 8 else np.complex128)


def check_fits(given: np.dtype[Any], dtype: DTypeLike, name: str) -> None:
    """Refuses values that `dtype` does not hold, rounding aside."""
    if value_type(given, name).kind == "c" and np.dtype(dtype).kind != "c":
        cause = f"complex values are not supported where the type is {np.dtype(dtype)}, which has no imaginary part"
        raise Error(f"{name}: {cause}", "unsupported")


def core_class(name: str, dtype: np.dtype[Any]) -> Any:
    """The core's class for that type, such as `SpmvComplex64`."""
    return getattr(_core, name + _TYPE_NAMES[dtype.char])


def as_dense(data: Any) -> Array:
    """For a right-hand side, which may well be sparse: its solution is dense anyway."""
    return np.asarray(data.toarray() if scipy.sparse.issparse(data) else data)


def as_typed(data: ArrayLike, dtype: DTypeLike, name: str) -> Array:
    """A contiguous, aligned array of `dtype`, copied only if it has to be."""
    array = np.asarray(data)
    check_fits(array.dtype, dtype, name)
    return _contiguous(array, dtype)


def as_vector(data: ArrayLike, dtype: DTypeLike, name: str) -> Array:
    vector = as_typed(data, dtype, name)
    if vector.ndim != 1:
        raise Error(f"{name} must be a vector, but its shape is {vector.shape}")
    return vector


def order_of(block: Any) -> Order:
    return "F" if isinstance(block, np.ndarray) and block.flags.f_contiguous and not block.flags.c_contiguous else "C"


def as_block(data: ArrayLike, dtype: DTypeLike, name: str, order: Order | None = None) -> Array:
    """A contiguous block in `order`, or else in its own, copied only if it has to be."""
    array = np.asarray(data)
    check_fits(array.dtype, dtype, name)
    if array.ndim != 2:
        raise Error(f"{name} must be a block of columns, but its shape is {array.shape}")
    return np.require(array, dtype, (order or order_of(array), "A"))


def check_output(out: object, dtype: np.dtype[Any], shape: tuple[int, ...] | None = None, order: Order = "C") -> None:
    """Refuses an array that could be filled only by way of a copy. Without a `shape` it must be a vector."""
    if not isinstance(out, np.ndarray):
        raise Error(f"out must be a NumPy array, not {type(out).__name__}")
    contiguous = out.flags.c_contiguous if order == "C" else out.flags.f_contiguous
    for fine, rule in (
        (out.dtype == dtype, f"have the type {dtype}, not {out.dtype}"),
        (out.ndim == 1 or shape is not None, f"be a vector, but its shape is {out.shape}"),
        (shape in (None, out.shape), f"have the shape {shape}, not {out.shape}"),
        (out.flags.writeable, "be writable"),
        (contiguous and out.flags.aligned, f"be contiguous and aligned{f', in order {order}' if out.ndim > 1 else ''}"),
    ):
        if not fine:
            raise Error(f"out must {rule}; it is written in place, never copied")


def as_csr(matrix: Any, dtype: DTypeLike | None = None) -> tuple[Csr, ValueOrder]:
    """Any SciPy sparse matrix, with its duplicates and explicit zeros. A CSR matrix's arrays may be shared."""
    if not scipy.sparse.issparse(matrix):
        raise Error(f"expected a SciPy sparse matrix, not {type(matrix).__name__}; see scipy.sparse.csr_array")
    if matrix.ndim != 2:
        raise Error(f"expected a matrix, but the shape is {matrix.shape}")
    own_type = value_type(matrix.dtype, "the matrix")
    if matrix.format in ("lil", "dok"):
        matrix = matrix.tocsr()
    if matrix.format == "csr":
        row_ptr, col_idx, places, unsorted = matrix.indptr, matrix.indices, None, False
    else:
        try:
            row_ptr, col_idx, places, unsorted = _sort_into_rows(matrix)
        except ValueError as error:
            raise Error(f"malformed {matrix.format} matrix: {error}", "invalid_matrix") from None
    index_type = np.int32 if row_ptr.dtype == col_idx.dtype == np.int32 else np.int64
    order = ValueOrder(matrix.data.size, places, unsorted)
    values = order.gather(matrix.data, own_type if dtype is None else dtype)
    rows, cols = matrix.shape
    return Csr(rows, cols, _contiguous(row_ptr, index_type), _contiguous(col_idx, index_type), values), order


def _contiguous(array: Array, dtype: DTypeLike) -> Array:
    return np.require(array, dtype, ("C", "A"))


def _sort_into_rows(matrix: Any) -> tuple[Array, Array, Array, bool]:
    """Converts a twin whose values are their own places, counted from 1 because SciPy may drop zeros."""
    size = matrix.data.size
    places = np.arange(1, size + 1, dtype=np.int32 if size < 2**31 else np.int64).reshape(matrix.data.shape)
    if matrix.format == "dia":
        twin = scipy.sparse.dia_array((places, matrix.offsets), shape=matrix.shape)
    else:
        if matrix.format == "coo":
            # COO's own conversion would merge duplicates; that of a single CSC column does not.
            ends = np.array([0, size], dtype=places.dtype)
            twin = scipy.sparse.csc_array((places, matrix.row, ends), shape=(matrix.shape[0], 1))
        else:
            twin = type(matrix)((places, matrix.indices, matrix.indptr), shape=matrix.shape)
        twin.check_format(full_check=True)  # SciPy's conversions trust the indices.
    by_rows = twin.tocsr()
    places = by_rows.data - 1
    unsorted = matrix.format in ("csc", "bsr") and not twin.has_canonical_format
    return by_rows.indptr, matrix.col[places] if matrix.format == "coo" else by_rows.indices, places, unsorted
