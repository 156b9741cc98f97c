"""From matrix to solution, by the method that is expected to be fastest."""

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from sparsewise import _core
from sparsewise._arrays import (
    VALUE_TYPES,
    Array,
    Csr,
    ValueOrder,
    as_csr,
    as_dense,
    as_typed,
    check_fits,
    core_class,
    value_type,
)
from sparsewise._errors import Error, NotConverged
from sparsewise._kept import ProcessLock
from sparsewise._new_values import NewValues
from sparsewise._promotion import in_precision_of, join_parts, result_type, split_parts
from sparsewise._solve import SolveResult

if TYPE_CHECKING:
    from typing_extensions import Unpack

_INDEX_TYPES = np.dtype(np.int32), np.dtype(np.int64)
_TABLES = "coordinates", "near_null_space"
_DEFAULTS = _core.SolverOptions()


class SolverOptions(TypedDict, total=False):
    expected_solves: int | float
    rtol: float | None
    atol: float
    max_iterations: int | None
    method: str | None
    coordinates: ArrayLike | None
    near_null_space: ArrayLike | None
    memory_limit: int | float | None
    threads: int | None
    reproducible: bool
    borrow: bool
    model: str | os.PathLike[str] | None
    callback: Callable[[int, float], object] | None


def solver_methods() -> list[str]:
    """What `method` may be in this build."""
    return _core.solver_methods()


def solve(matrix: Any, b: Any, x0: ArrayLike | None = None, **options: "Unpack[SolverOptions]") -> Array:
    """Solves `A @ x = b` for any square matrix, in place of SciPy's `spsolve`.

    `b` is (n,), (n, 1) or (n, k), dense or sparse, and the result is a new array of that shape. `x0` is a first
    guess. Each column meets `|b - A @ x| <= max(rtol |b|, atol)`, or is as good as rounding allows. Otherwise
    `NotConverged` is raised. The result is complex if `A` or `b` is. The options are those of `Solver`.
    """
    csr, by_columns = _compressed(matrix)
    b = _right_hand_sides(b, csr.rows)
    result, dtype = _types_of(csr, b)
    if csr.values.dtype != dtype:
        csr = csr._replace(values=csr.values.astype(dtype))
    solves = (1 if b.ndim == 1 else b.shape[1]) * (1 if result == dtype else 2)
    if solves > 1:
        options = {"expected_solves": solves, **options}
    kept = _with_own_tables(options) if options else None
    native_options = _native_options(kept) if kept else _DEFAULTS
    native = partial(core_class("Solver", dtype).solve_once, csr, by_columns, native_options)
    if result != dtype:
        return _solve_by_parts(native, b, x0, result, bool(options.get("atol")))
    flat_b, x, count = _flatten(b, x0, dtype)
    return _solution(x, b.shape, native(flat_b, x, count))


class Solver:
    """Solves with one square matrix, and keeps the set-up for more right-hand sides and for new values.

    It takes the method that is expected to cost least over `expected_solves`, unless `method` names one of
    `solver_methods()`. `rtol` (1e-8, or looser in float32) and `atol` set the aim, and `max_iterations` bounds
    one solve. For elasticity, `coordinates` has a row for each node; or `near_null_space` has one for each unknown.
    `memory_limit` bounds the bytes of a factorisation or preconditioner.

    `callback(iteration, residual)` follows each iteration, and may raise to end the solve.
    `threads`, `reproducible`, `borrow` and `model` are as for `Spmv`. Several threads may share it, and take turns.
    """

    __module__ = "sparsewise"

    def __init__(self, matrix: Any, **options: "Unpack[SolverOptions]") -> None:
        sparse = _as_sparse(matrix)
        csr, order = as_csr(sparse)
        # SciPy may sort unsorted arrays in place, so those are never borrowed.
        if sparse is matrix and not (options.get("borrow") and (order.places is not None or _core.is_canonical(csr))):
            csr = Csr(csr.rows, csr.cols, *(_apart_from(matrix, array) for array in csr[2:]))
        self._start(csr, order, sparse is not matrix, _with_own_tables(options), sparse)

    def _start(self, csr: Csr, order: ValueOrder, is_dense: bool, options: dict[str, Any], source: Any = None) -> None:
        self._csr, self._order, self._is_dense, self._options = csr, order, is_dense, options
        self._new_values = NewValues(csr, order, source)
        self._lock = ProcessLock()
        # By type, each with the arrays that it borrows. A matrix in single precision gets a second one for double.
        self._solvers: dict[np.dtype[Any], tuple[_core._Solver, Csr]] = {}
        self._latest = self._solver_for(self.dtype)

    def _solver_for(self, dtype: np.dtype[Any]) -> "_core._Solver":
        if dtype not in self._solvers:
            with self._lock():
                if dtype not in self._solvers:
                    csr = self._csr._replace(values=self._csr.values.astype(dtype, copy=False))
                    kind = core_class("Solver", dtype)
                    self._solvers[dtype] = kind(csr, _native_options({**self._options, "borrow": True})), csr
        return self._solvers[dtype][0]

    @property
    def shape(self) -> tuple[int, int]:
        return self._csr.rows, self._csr.cols

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._csr.values.dtype

    def solve(self, b: Any, x0: ArrayLike | None = None) -> Array:
        """As `sparsewise.solve`. In a time loop, the last solution is a good `x0`."""
        b = _right_hand_sides(b, self._csr.rows)
        result, dtype = _types_of(self._csr, b)
        self._latest = solver = self._solver_for(dtype)
        if result != dtype:
            return _solve_by_parts(solver.solve, b, x0, result, bool(self._options.get("atol")))
        flat_b, x, count = _flatten(b, x0, dtype)
        return _solution(x, b.shape, solver.solve(flat_b, x, count))

    def update_values(self, new: Any) -> None:
        """Takes a matrix with the same pattern, or an array laid out as the first matrix's `data`.

        The solver decides whether to keep, refresh or rebuild its set-up. If the values are refused, the old ones stay.
        """
        with self._lock():
            is_dense = self._is_dense and not scipy.sparse.issparse(new)
            values = _on_pattern(new, self._csr) if is_dense else self._new_values.take(new).copy()
            self._solver_for(self.dtype).update_values(values)
            self._csr = self._csr._replace(values=values)
            for dtype in self._solvers.keys() - {self.dtype}:
                self._solver_for(dtype).update_values(values.astype(dtype))

    def report(self) -> _core.SolverReport:
        """What it found in the matrix, what it tried, and where the time went, up to now. Print it."""
        return self._latest.report()

    def __getstate__(self) -> tuple[Any, ...]:
        """A pickle holds the matrix and the options, and is set up again where it is loaded."""
        return self._csr, self._order, self._is_dense, self._options

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._start(*state)

    def __repr__(self) -> str:
        return f"<sparsewise.Solver {self._csr.rows}x{self._csr.cols} {self.dtype}, {self.report().method}>"


def _as_sparse(matrix: Any) -> Any:
    if not scipy.sparse.issparse(matrix):
        dense = np.asarray(matrix)
        if dense.ndim != 2:
            given = f"an array of shape {dense.shape}" if dense.ndim else type(matrix).__name__
            raise Error(f"expected a sparse or dense matrix, not {given}; for an operator, see pcg and gmres")
        matrix = scipy.sparse.csr_array(dense.astype(value_type(dense.dtype, "the matrix"), copy=False))
    if matrix.ndim == 2 and matrix.shape[0] != matrix.shape[1]:
        raise Error(f"the matrix is {matrix.shape[0]} x {matrix.shape[1]}, but must be square", "invalid_matrix")
    return matrix


def _compressed(matrix: Any) -> tuple[Csr, bool]:
    """The arrays by rows, or if True by columns. A small solve takes less time than `as_csr`, so most go around it."""
    matrix = _as_sparse(matrix)
    form = matrix.format
    if form in ("csr", "csc") and matrix.ndim == 2:
        offsets, indices, values = matrix.indptr, matrix.indices, matrix.data
        if (
            values.dtype in VALUE_TYPES
            and offsets.dtype == indices.dtype in _INDEX_TYPES
            and offsets.flags.carray & indices.flags.carray & values.flags.carray
        ):
            rows, cols = matrix.shape
            return Csr(rows, cols, offsets, indices, values), form == "csc"
    return as_csr(matrix)[0], False


def _apart_from(matrix: Any, array: Array) -> Array:
    callers = (getattr(matrix, name, None) for name in ("indptr", "indices", "data"))
    shared = any(isinstance(each, np.ndarray) and np.may_share_memory(array, each) for each in callers)
    return array.copy() if shared else array


def _on_pattern(new: ArrayLike, csr: Csr) -> Array:
    """A dense matrix's values where the first one had its nonzeros."""
    dense = as_typed(new, csr.values.dtype, "the matrix")
    if dense.shape != csr[:2]:
        raise Error(f"expected a dense matrix of shape {csr[:2]}, like the first, not {dense.shape}")
    values = dense[np.repeat(np.arange(csr.rows), np.diff(csr.row_ptr)), csr.col_idx]
    if np.count_nonzero(values) != np.count_nonzero(dense):
        raise Error("the matrix has a nonzero where the first had none; make a new Solver", "invalid_matrix")
    return values


def _right_hand_sides(b: Any, rows: int) -> Array:
    array: Array = b if type(b) is np.ndarray else as_dense(b)
    if array.ndim not in (1, 2) or len(array) != rows:
        raise Error(f"b has the shape {array.shape}, but the matrix needs ({rows},) or ({rows}, k)")
    return array


def _types_of(csr: Csr, b: Array) -> tuple[np.dtype[Any], np.dtype[Any]]:
    """That of the solution, and that to solve in."""
    own = csr.values.dtype
    if b.dtype == own:
        return own, own
    result = result_type(own, b)
    return result, in_precision_of(own, result)


def _solve_by_parts(
    solve: "Callable[[Array, Array, int], _core._Failure]", b: Array, x0: Any, dtype: np.dtype[Any], has_atol: bool
) -> Array:
    """A complex b with a real set-up. A relative tolerance that holds for both parts holds for the whole.

    An absolute one does once the parts are doubled, which rounds nothing, and their solutions halved.
    """
    flat_b, flat_x, count = _flatten(b, x0, dtype)
    sides, parts = (split_parts(each.reshape(count, len(b))) for each in (flat_b, flat_x))
    if has_atol:
        sides, parts = 2 * sides, 2 * parts
    failure = solve(sides.ravel(), parts.ravel(), 2 * count)
    x = join_parts(parts / 2 if has_atol else parts)
    return _solution(x.ravel(), b.shape, failure and (failure[0] // 2, failure[1]))


def _flatten(b: Array, x0: ArrayLike | None, dtype: np.dtype[Any]) -> tuple[Array, Array, int]:
    """The columns of b one after another, a new array of first guesses likewise, and their number."""
    is_fit = b.ndim == 1 and b.dtype == dtype and b.flags.carray
    flat_b, count = b if is_fit else as_typed(b.T, dtype, "b").reshape(-1), 1 if b.ndim == 1 else b.shape[1]
    if x0 is None:
        return flat_b, np.zeros(b.size, dtype), count
    guess = as_dense(x0)
    if guess.shape != b.shape and not (count == 1 and guess.shape in ((b.size,), (b.size, 1))):
        raise Error(f"x0 has the shape {guess.shape}, but b has {b.shape}")
    check_fits(guess.dtype, dtype, "x0")
    return flat_b, guess.T.astype(dtype, order="C").reshape(-1), count


def _solution(flat_x: Array, shape: tuple[int, ...], failure: "tuple[int, _core.SolveResult] | None") -> Array:
    x = flat_x if len(shape) == 1 else flat_x.reshape(shape[::-1]).T
    if failure is None:
        return x
    column, native = failure
    fields = "reason", "iterations", "residual", "scaled_residual", "shift", "kernels"
    message = f"column {column}: {native.message}" if len(shape) == 2 and shape[1] > 1 else native.message
    error = NotConverged(message, "not_converged")
    error.result = SolveResult(x, False, message=message, **{name: getattr(native, name) for name in fields})
    raise error


def _with_own_tables(options: SolverOptions) -> dict[str, Any]:
    kept: dict[str, Any] = dict(options)
    for name in _TABLES:
        if kept.get(name) is not None:
            table = as_typed(as_dense(kept[name]), np.float64, name)
            if table.ndim not in (1, 2):
                raise Error(f"{name} must have a row for each node or unknown, but its shape is {table.shape}")
            kept[name] = (table[:, None] if table.ndim == 1 else table).copy()
    return kept


def _native_options(kept: dict[str, Any]) -> _core.SolverOptions:
    """It refers to the tables and the callback in `kept`, which must outlive whatever is made with it."""
    native, plain = _core.SolverOptions(), dict(kept)
    for name in _TABLES:
        if (table := plain.pop(name, None)) is not None:
            getattr(native, name)(table.reshape(-1), table.shape[1])
    if (callback := plain.pop("callback", None)) is not None:
        native.callback(callback)
    native.set(plain)
    return native
