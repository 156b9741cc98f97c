"""Hooks on the public operators of SciPy's CSR and CSC classes. `dot`, `**` and `LinearOperator` go through those.

A hook works on the arrays that a matrix has at that moment, and keeps nothing. What it does not take goes to the
method that it hides, which also raises SciPy's errors.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from sparsewise._accelerate_sparse import CLASSES, as_right_factor, multiply_sparse
from sparsewise._accelerate_summary import BLOCKS, VECTORS, count_left, count_taken
from sparsewise._arrays import VALUE_TYPES, Array
from sparsewise._core import try_multiply

Method = Callable[[Any, Any], Any]

# Besides SciPy's private methods, which all have "mul" in their names, a product goes through these.
_USED_BY_PRODUCTS = {"transpose", "shape", "ndim", "dtype", "format", "asformat", "_ascontainer", "_swap"}


class _Hook(NamedTuple):
    kind: type
    name: str
    method: Method
    hidden: Method | None  # What the class itself had under that name. SciPy's classes inherit theirs.


_installed: list[_Hook] = []


def install() -> None:
    if _installed:
        return
    for kind in CLASSES:
        operators = ("matmul", "mul") if issubclass(kind, scipy.sparse.spmatrix) else ("matmul",)
        for name in (f"__{side}{operator}__" for operator in operators for side in ("", "r")):
            hidden = vars(kind).get(name)
            hook = _Hook(kind, name, _hook(kind, name, hidden), hidden)
            _installed.append(hook)
            setattr(kind, name, hook.method)


def remove() -> None:
    """A hook that another library has wrapped, or that a program still holds, passes every call on from now."""
    while _installed:
        kind, name, method, hidden = _installed.pop()
        if vars(kind).get(name) is not method:
            continue
        if hidden is None:
            delattr(kind, name)
        else:
            setattr(kind, name, hidden)


def _hook(kind: Any, name: str, hidden: Method | None) -> Method:
    reflected = name.startswith("__r")
    by_columns = issubclass(kind, scipy.sparse.csc_array | scipy.sparse.csc_matrix)

    @functools.wraps(getattr(kind, name))
    def method(self: Any, other: Any) -> Any:
        if _installed:
            if type(other) is np.ndarray and type(self) is kind:
                product = _multiply_dense(self, other, by_columns, reflected)
            elif np.isscalar(other):  # No product of matrices, so it is not counted.
                product = None
            elif type(self) is not kind and _changes_products(type(self), kind):
                count_left("a subclass has products of its own")
                product = None
            elif scipy.sparse.issparse(other) and not reflected:
                other = as_right_factor(self, other)  # SciPy then need not convert it again.
                product = multiply_sparse(self, other)
            else:
                product = _multiply_array_like(self, other, by_columns, reflected)
            if product is not None:
                return product
        return hidden(self, other) if hidden else getattr(super(kind, self), name)(other)

    # A pickle of the method then names SciPy's.
    method.__module__, method.__qualname__ = kind.__module__, f"{kind.__qualname__}.{name}"
    return method


def _multiply_dense(a: Any, x: Array, by_columns: bool, reflected: bool) -> Array | None:
    """`a @ x`, or if reflected `x @ a` as SciPy forms it: `(a.T @ x.T).T`."""
    shape, data = a.shape, a.data
    if len(shape) != 2:
        count_left("the sparse array is not 2-D")
        return None
    rows, cols = shape[::-1] if by_columns else shape
    transposed = by_columns != reflected
    if reflected:
        x = x.T
    y = try_multiply(a.indptr, a.indices, data, rows, cols, transposed, x, 0)
    if y is None:
        y = _multiply_converted(a, rows, cols, transposed, x)
        if y is None:
            return None
    if y.ndim == 1 or y.shape[1] == 1:
        count_taken(VECTORS, shape[0], shape[1], len(data))
    else:  # With a block, what a plan mainly saves is scattering the sums.
        count_taken(BLOCKS, shape[0], shape[1], len(data), transposed)
    return y.T if reflected else y


def _multiply_converted(a: Any, rows: int, cols: int, transposed: bool, x: Array) -> Array | None:
    """For the arrays that the kernels do not take as they stand. SciPy converts these for each product too."""
    if x.ndim not in (1, 2) or len(x) != (rows if transposed else cols):
        count_left("the shapes do not match")
        return None
    if x.dtype.kind not in "biufc" or (dtype := np.result_type(a.dtype, x.dtype)) not in VALUE_TYPES:
        count_left("the result is not float32, float64, complex64 or complex128")
        return None
    y = None
    if a.indptr.dtype.kind == a.indices.dtype.kind == "i":
        index_type = np.result_type(a.indptr.dtype, a.indices.dtype, np.int32)
        indptr, indices = (np.require(each, index_type, ("C", "A")) for each in (a.indptr, a.indices))
        data, x = np.require(a.data, dtype, ("C", "A")), np.require(x, dtype, ("A",))
        y = try_multiply(indptr, indices, data, rows, cols, transposed, x, 0)
    if y is None:
        count_left("the matrix's arrays are irregular")
    return y


def _multiply_array_like(a: Any, other: Any, by_columns: bool, reflected: bool) -> Array | None:
    if type(other) not in (np.ndarray, np.memmap, np.matrix):
        count_left(f"the other operand is a {type(other).__name__}")
        return None
    y = _multiply_dense(a, np.asarray(other), by_columns, reflected)
    is_matrix = type(other) is np.matrix and isinstance(a, scipy.sparse.spmatrix)
    return y.view(np.matrix) if is_matrix and y is not None else y


def _changes_products(subclass: type, kind: type) -> bool:
    """Whether it overrides anything that SciPy's operators would call. An operator of its own has called us."""
    names = (name for parent in subclass.__mro__ if parent not in kind.__mro__ for name in vars(parent))
    is_before_scipy = subclass.__mro__[-len(kind.__mro__) :] == kind.__mro__
    return any(
        name in _USED_BY_PRODUCTS or ("mul" in name and not (name.endswith("__") and is_before_scipy)) for name in names
    )
