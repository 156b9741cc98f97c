"""The type of a result, as NumPy promotes it, and the ways to compute one that is not the matrix's own."""

from typing import Any

import numpy as np

from sparsewise import _core
from sparsewise._arrays import VALUE_TYPES, Array, Csr, Order, as_block, as_vector, check_output
from sparsewise._errors import Error


def is_single(dtype: np.dtype[Any]) -> bool:
    return dtype.char in "fF"


def _type_of(single: bool, is_complex: bool) -> np.dtype[Any]:
    return VALUE_TYPES[2 * single + is_complex]


def in_double(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return _type_of(False, dtype.kind == "c")


def in_precision_of(dtype: np.dtype[Any], result: np.dtype[Any]) -> np.dtype[Any]:
    """The type in which a matrix of `dtype` gives that result. A real one stays real."""
    return _type_of(is_single(result), dtype.kind == "c")


def result_type(dtype: np.dtype[Any], *operands: object) -> np.dtype[Any]:
    """For a matrix of `dtype`. A scalar may make the result complex, but never changes its precision."""
    single, is_complex = is_single(dtype), dtype.kind == "c"
    for each in operands:
        if isinstance(each, np.ndarray):
            is_complex = is_complex or each.dtype.kind == "c"
            if single and each.ndim > 0 and each.dtype.kind in "iufc":
                single = is_single(np.promote_types(np.float32, each.dtype))
        else:
            is_complex = is_complex or isinstance(each, (complex, np.complexfloating))
    return _type_of(single, is_complex)


def likely_type(dtype: np.dtype[Any], x: object) -> str:
    """A quick guess at `result_type`: the matrix's own, or for such a vector its complex form."""
    own = dtype.char
    return own.upper() if type(x) is np.ndarray and x.dtype.char == own.upper() else own


def is_wider(result: np.dtype[Any], dtype: np.dtype[Any]) -> bool:
    """Whether the result has more precision than the matrix."""
    return is_single(dtype) and not is_single(result)


def as_scalar(number: Any, dtype: np.dtype[Any]) -> complex:
    """Python's own number, for a result of `dtype`, which is complex if `number` is."""
    if isinstance(number, str):
        raise TypeError(f"alpha and beta must be numbers, not {number!r}")
    return complex(number) if dtype.kind == "c" else float(number)


def check_widened_output(out: Any, dtype: np.dtype[Any], shape: tuple[int, ...], order: Order) -> None:
    """It may be in single precision too. As with NumPy's `out`, only the result is then rounded."""
    single = isinstance(out, np.ndarray) and is_single(out.dtype)
    check_output(out, _type_of(single, dtype.kind == "c"), shape, order)


def multiply_widened(
    csr: Csr, transposed: bool, x: Array, out: Any, order: Order, alpha: complex, beta: complex, threads: int
) -> Any:
    """`out = alpha * A @ x + beta * out` in double precision, for a matrix in single. `out` may be None."""
    dtype = result_type(in_double(csr.values.dtype), x, out, alpha, beta)
    rows, cols = csr[1::-1] if transposed else csr[:2]
    x = as_vector(x, dtype, "x") if x.ndim < 2 else as_block(x, dtype, "x", order)
    if x.ndim == 2 and len(x) != cols:
        raise Error(f"X is {len(x)} x {x.shape[1]} but must be {cols} x {x.shape[1]}")
    shape = (rows, *x.shape[1:])
    out = np.empty(shape, dtype, order) if out is None else out
    check_widened_output(out, dtype, shape, order)
    y = np.asarray(out) if out.dtype == dtype else np.array(out, dtype) if beta else np.empty(shape, dtype, order)
    if np.may_share_memory(x, y):
        names, kind = ("x and y", "an array") if x.ndim == 1 else ("X and Y", "a block")
        raise Error(f"{names} overlap; give the product {kind} of its own")
    _core.multiply_into(csr, transposed, x, y, as_scalar(alpha, dtype), as_scalar(beta, dtype), threads)
    if out.dtype != dtype:
        out[...] = y
    return out


def split_parts(vectors: Array) -> Array:
    """For a real matrix to solve with: each row of a complex block becomes two, its real and its imaginary part."""
    return np.stack((vectors.real, vectors.imag), axis=1).reshape(2 * len(vectors), vectors.shape[1])


def join_parts(parts: Array) -> Array:
    vectors = np.empty((len(parts) // 2, parts.shape[1]), _type_of(is_single(parts.dtype), True))
    vectors.real, vectors.imag = parts[::2], parts[1::2]
    return vectors
