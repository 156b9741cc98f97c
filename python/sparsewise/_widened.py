"""A float32 matrix with float64 vectors. As in NumPy, the result is float64 and computed so."""

from typing import Any

import numpy as np

from sparsewise import _core
from sparsewise._arrays import Array, Csr, Order, as_block, as_vector, check_output
from sparsewise._errors import Error


def needs_widening(dtype: np.dtype[Any], *operands: object) -> bool:
    """Whether NumPy would promote a matrix of `dtype` with one of these arrays."""
    return dtype == np.float32 and any(
        isinstance(each, np.ndarray) and each.dtype.kind in "iuf" and np.promote_types(dtype, each.dtype) != dtype
        for each in operands
    )


def check_widened_output(out: Any, shape: tuple[int, ...], order: Order) -> None:
    """It may be float32 too. As with NumPy's `out`, only the result is then rounded."""
    single = isinstance(out, np.ndarray) and out.dtype == np.float32
    check_output(out, np.dtype(np.float32 if single else np.float64), shape, order)


def multiply_widened(
    csr: Csr, transposed: bool, x: Array, out: Any, order: Order, alpha: float, beta: float, threads: int
) -> Any:
    """`out = alpha * A @ x + beta * out` for a vector or a block, in a new array if `out` is None."""
    rows, cols = csr[1::-1] if transposed else csr[:2]
    x = as_vector(x, np.float64, "x") if x.ndim < 2 else as_block(x, np.float64, "x", order)
    if x.ndim == 2 and len(x) != cols:
        raise Error(f"X is {len(x)} x {x.shape[1]} but must be {cols} x {x.shape[1]}")
    shape = (rows, *x.shape[1:])
    out = np.empty(shape, np.float64, order) if out is None else out
    check_widened_output(out, shape, order)
    y = (
        np.asarray(out)
        if out.dtype == np.float64
        else np.array(out, np.float64)
        if beta
        else np.empty(shape, order=order)
    )
    if np.may_share_memory(x, y):
        names = (
            "x and y overlap; give the product an array" if x.ndim == 1 else "X and Y overlap; give the product a block"
        )
        raise Error(f"{names} of its own")
    _core.multiply_into(csr, transposed, x, y, alpha, beta, threads)
    if out.dtype != np.float64:
        out[...] = y
    return out
