"""The Krylov methods."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from scipy.sparse.linalg import aslinearoperator

from sparsewise import _core
from sparsewise._arrays import Array, Csr, as_dense, as_typed, value_type
from sparsewise._errors import Error
from sparsewise._gpu import Gpu, empty_like, is_on_gpu, refuse_complex, take_matrix
from sparsewise._options import native_options
from sparsewise._preconditioner import Preconditioner, Shift, checked_kind
from sparsewise._promotion import in_precision_of, join_parts, result_type, split_parts
from sparsewise._spmv import Spmv

Callback = Callable[[int, float], object]

# A low estimate, for planning a preconditioner.
_ITERATIONS_A_SOLVE = 30


@dataclass(frozen=True, eq=False)
class SolveResult:
    """`residual` is |b - A x| / |b|, computed afresh from `x`. `scaled_residual` is the same once each row is divided
    by its largest magnitude in A. `converged` says that both meet the tolerance, and is the result's truth value.

    `reason` is converged, iteration_limit, stagnation, indefinite, breakdown or not_finite. For several right-hand
    sides, each figure is that of the worst.
    """

    __module__ = "sparsewise"

    x: Any
    converged: bool
    reason: str
    iterations: int
    residual: float
    shift: float
    message: str
    kernels: str
    scaled_residual: float = 0.0

    def __bool__(self) -> bool:
        return self.converged


def pcg(
    matrix: Any,
    b: Any,
    preconditioner: Any = "auto",
    rtol: float | None = None,
    max_iterations: int = 5000,
    *,
    atol: float = 0.0,
    x0: ArrayLike | None = None,
    shift: Shift = 0.0,
    threads: int | None = None,
    reproducible: bool = False,
    callback: Callback | None = None,
    device: Literal["cpu", "cuda"] = "cpu",
    stream: Any = None,
) -> SolveResult:
    """Conjugate gradients, for a real symmetric or Hermitian matrix that is positive definite.

    `matrix` is a SciPy sparse matrix, a plan or another LinearOperator, or a function of a vector. `preconditioner` is
    a `Preconditioner` or the name of one, None, or any operator or function that applies about the inverse. "auto" is
    "ilu0" for a sparse matrix, and None for an operator. On a GPU it tries "jacobi" first.

    `b` is (n,), (n, 1) or (n, k), dense or sparse, and `x` has its shape. Its type is what NumPy promotes the matrix
    and `b` to. The aim is |b - A x| <= max(rtol |b|, atol). `rtol` defaults to 1e-8, and in single precision to 1e-6 or
    what rounding allows.

    `callback(iteration, residual)` follows each iteration. A solve that fails says so in its result; bad
    arguments and bad pivots raise `Error`.
    """
    shared = native_options({"threads": threads, "reproducible": reproducible, "device": device, "stream": stream})
    options = _core.SolveOptions(shared, {"shift": shift, "rtol": rtol, "atol": atol, "max_iterations": max_iterations})
    return _solve("pcg", matrix, b, x0, preconditioner, shift, options, shared, callback)


def minres(
    matrix: Any,
    b: Any,
    preconditioner: Any = "auto",
    rtol: float | None = None,
    max_iterations: int = 5000,
    *,
    atol: float = 0.0,
    x0: ArrayLike | None = None,
    shift: Shift = 0.0,
    threads: int | None = None,
    reproducible: bool = False,
    callback: Callback | None = None,
) -> SolveResult:
    """MINRES, for any real symmetric or Hermitian matrix, on the terms of `pcg`.

    The preconditioner must be definite; "auto" is None.
    """
    shared = native_options({"threads": threads, "reproducible": reproducible})
    options = _core.SolveOptions(shared, {"shift": shift, "rtol": rtol, "atol": atol, "max_iterations": max_iterations})
    return _solve("minres", matrix, b, x0, preconditioner, shift, options, shared, callback)


def cocg(
    matrix: Any,
    b: Any,
    preconditioner: Any = "auto",
    rtol: float | None = None,
    max_iterations: int = 5000,
    *,
    atol: float = 0.0,
    x0: ArrayLike | None = None,
    shift: Shift = 0.0,
    threads: int | None = None,
    reproducible: bool = False,
    callback: Callback | None = None,
) -> SolveResult:
    """Conjugate orthogonal conjugate gradients, for a complex symmetric matrix (A.T == A), on the terms of `pcg`."""
    shared = native_options({"threads": threads, "reproducible": reproducible})
    options = _core.SolveOptions(shared, {"shift": shift, "rtol": rtol, "atol": atol, "max_iterations": max_iterations})
    return _solve("cocg", matrix, b, x0, preconditioner, shift, options, shared, callback)


def bicgstab(
    matrix: Any,
    b: Any,
    preconditioner: Any = "auto",
    rtol: float | None = None,
    max_iterations: int = 5000,
    *,
    atol: float = 0.0,
    x0: ArrayLike | None = None,
    shift: Shift = 0.0,
    threads: int | None = None,
    reproducible: bool = False,
    callback: Callback | None = None,
) -> SolveResult:
    """BiCGSTAB, for any square matrix, on the terms of `pcg`."""
    shared = native_options({"threads": threads, "reproducible": reproducible})
    options = _core.SolveOptions(shared, {"shift": shift, "rtol": rtol, "atol": atol, "max_iterations": max_iterations})
    return _solve("bicgstab", matrix, b, x0, preconditioner, shift, options, shared, callback)


def gmres(
    matrix: Any,
    b: Any,
    preconditioner: Any = "auto",
    rtol: float | None = None,
    max_iterations: int = 5000,
    *,
    atol: float = 0.0,
    x0: ArrayLike | None = None,
    shift: Shift = 0.0,
    threads: int | None = None,
    reproducible: bool = False,
    callback: Callback | None = None,
    restart: int = 30,
    flexible: bool = False,
) -> SolveResult:
    """GMRES, for any square matrix, on the terms of `pcg`.

    It starts again after `restart` iterations, and keeps a vector for each; `max_iterations` counts them all.
    `flexible` lets the preconditioner vary between calls, for twice the vectors.
    """
    shared = native_options({"threads": threads, "reproducible": reproducible})
    common = {"shift": shift, "rtol": rtol, "atol": atol, "max_iterations": max_iterations}
    options = _core.SolveOptions(shared, {**common, "restart": restart, "flexible": flexible})
    return _solve("gmres", matrix, b, x0, preconditioner, shift, options, shared, callback)


def _solve(
    method: str,
    matrix: Any,
    b: Any,
    x0: ArrayLike | None,
    preconditioner: Any,
    shift: Shift,
    options: _core.SolveOptions,
    shared: _core.Options,
    callback: Callback | None,
) -> SolveResult:
    gpu = Gpu.asked_for(shared)
    on_gpu = gpu is not None and is_on_gpu(b)
    b = b if on_gpu else as_dense(b)
    if gpu:
        refuse_complex("b", b)
    if _is_operator(matrix):
        a, rows, dtype = _take_operator(matrix, b, preconditioner)
        result_dtype = dtype
    else:
        a, _, dtype = take_matrix(matrix, gpu)
        result_dtype = dtype if on_gpu else _solution_type(dtype, b, preconditioner)
        a, dtype = _promote(a, dtype, result_dtype, preconditioner)
        rows = a.rows
    columns = b.shape[1] if not on_gpu and b.ndim == 2 else 1

    if preconditioner is None or isinstance(preconditioner, str):
        shared.expected_calls, shared.borrow = _ITERATIONS_A_SOLVE * max(columns, 1), True
        inverse = _named_preconditioner(preconditioner, shift, a, dtype, options, shared)
    elif shift != 0:
        raise Error("a Preconditioner has been made already; give the shift to its constructor")
    else:
        inverse = _given_preconditioner(preconditioner, rows, dtype)

    solve = getattr(_core, f"krylov_{dtype.name}")
    if gpu and on_gpu:
        x = empty_like(b, rows)
        rhs, unknowns = gpu.vector(b, "b", dtype), gpu.vector(x, "x", dtype)
        guess = gpu.vector(x0, "x0", dtype) if is_on_gpu(x0) else _first_guesses(x0, (1, rows), dtype)[0]
        _core.copy_on_device(unknowns, guess, shared)
        return _result(solve(method, a, inverse, rhs, unknowns, rows, 1, options, callback), gpu.hand_back(x))
    block, guesses = _as_rows(b, result_dtype, "b"), _first_guesses(x0, (columns, rows), result_dtype)
    if by_parts := dtype != result_dtype:
        block, guesses = split_parts(block), split_parts(guesses)
        options.atol /= math.sqrt(2)
    result = solve(method, a, inverse, block.ravel(), guesses.ravel(), rows, len(guesses), options, callback)
    x = join_parts(guesses) if by_parts else guesses
    return _result(result, x[0] if b.ndim == 1 else x.T)


def _solution_type(dtype: np.dtype[Any], b: Array, preconditioner: Any) -> np.dtype[Any]:
    """A complex preconditioner makes it complex, as a scalar would."""
    is_complex = np.dtype(getattr(preconditioner, "dtype", None)).kind == "c"
    return result_type(dtype, b, 1j if is_complex else 1.0)


def _is_operator(given: Any) -> bool:
    return callable(given) or hasattr(given, "matvec")


def _take_operator(operator: Any, b: Any, preconditioner: Any) -> tuple[Any, int, np.dtype[Any]]:
    """What the core takes for it, its rows, and the type to solve in."""
    rows = operator.shape[0] if hasattr(operator, "shape") else len(np.atleast_1d(b))
    own_type = value_type(np.dtype(getattr(operator, "dtype", None) or b.dtype), "the operator")
    dtype = _solution_type(own_type, b, preconditioner)
    function = _as_function(operator, rows, dtype, "the operator")
    is_native = isinstance(operator, Spmv) and operator.dtype == dtype and not operator._gpu and operator._is_built
    return operator._plan if is_native else function, rows, dtype


def _as_function(operator: Any, rows: int, dtype: np.dtype[Any], name: str) -> Callable[[Array], Array]:
    shape = tuple(getattr(operator, "shape", (rows, rows)))
    if shape != (rows, rows):
        raise Error(f"{name} has the shape {shape}, but must be square, with {rows} rows")
    apply = getattr(operator, "matvec", operator)
    return lambda x: as_typed(apply(x), dtype, f"the result of {name}").reshape(-1)


def _named_preconditioner(
    kind: str | None, shift: Shift, a: Any, dtype: np.dtype[Any], options: _core.SolveOptions, shared: _core.Options
) -> Any:
    """None if the solve makes it, as `options` then say."""
    name = "auto" if kind == "auto" else checked_kind(kind)
    if name in _core.Preconditioning.__members__:
        options.preconditioner = _core.Preconditioning[name]
        return None
    if not isinstance(a, Csr):
        raise Error(f"{name} needs the entries of A, which an operator does not give; pass a Preconditioner instead")
    return Preconditioner._make(dtype, False, (name, shift), a, shared)


def _given_preconditioner(given: Any, rows: int, dtype: np.dtype[Any]) -> Any:
    if isinstance(given, Preconditioner) and given.dtype.kind == dtype.kind:
        return given._plan_for(dtype)
    if scipy.sparse.issparse(given) or (isinstance(given, np.ndarray) and given.ndim == 2):
        given = aslinearoperator(given)
    if not _is_operator(given):
        raise Error(f"the preconditioner cannot be {given!r}; use a name, an operator or a function")
    return _as_function(given, rows, dtype, "the preconditioner")


def _promote(csr: Csr, own: np.dtype[Any], result: np.dtype[Any], preconditioner: Any) -> tuple[Csr, np.dtype[Any]]:
    """The matrix and the type to solve in. It stays real for a complex b, if the preconditioner is sure to be real."""
    is_real = isinstance(preconditioner, Preconditioner) and preconditioner.dtype.kind != "c"
    dtype = in_precision_of(own, result) if is_real or isinstance(preconditioner, str | None) else result
    if dtype == own:
        return csr, own
    if not isinstance(csr.values, np.ndarray):
        raise Error(f"b needs the type {dtype}, which a float32 matrix on a GPU would round; convert one of them")
    return csr._replace(values=csr.values.astype(dtype)), dtype


def _as_rows(data: Array, dtype: np.dtype[Any], name: str) -> Array:
    """A vector, or each column of a block, as a contiguous row."""
    if data.ndim not in (1, 2):
        raise Error(f"{name} must be a vector or a block of columns, but its shape is {data.shape}")
    return as_typed(data[None] if data.ndim == 1 else data.T, dtype, name)


def _first_guesses(x0: Any, shape: tuple[int, int], dtype: np.dtype[Any]) -> Array:
    if x0 is None:
        return np.zeros(shape, dtype)
    guesses = _as_rows(as_dense(x0), dtype, "x0")
    if guesses.shape != shape:
        raise Error(f"x0 is {guesses.shape[1]} x {guesses.shape[0]} but must be {shape[1]} x {shape[0]}")
    return guesses.copy()


def _result(native: _core.SolveResult, x: Any) -> SolveResult:
    return SolveResult(x, *(getattr(native, field.name) for field in fields(SolveResult)[1:]))
