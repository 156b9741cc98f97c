from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from sparsewise import _core
from sparsewise._arrays import Array, Csr, as_block, as_dense, as_vector, check_output, core_class, order_of
from sparsewise._errors import Error
from sparsewise._operator import Operator, Planned
from sparsewise._options import Options
from sparsewise._promotion import check_widened_output, in_double, is_wider, likely_type, result_type

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Inverse(Operator):
    """An operator that solves with a matrix, exactly or roughly."""

    _plan: "_core._Inverse"

    def apply(self, b: ArrayLike, out: Any = None) -> Any:
        """Returns the solution for `b`, in `out` if that is given. `out` may be `b` itself.

        `b` is converted if need be. `out` never is: it must be a contiguous array of the result's dtype.
        """
        if self._gpu:
            return self._gpu.apply(self._plan, self, b, out)
        if self._deferral:
            self._deferral.count()
        x = np.empty(self.shape[0], likely_type(self.dtype, b)) if out is None else out
        if self._plan.try_apply(b, x):
            return x
        b = as_dense(b)
        dtype = result_type(self.dtype, b, out)
        if is_wider(dtype, self.dtype):
            return self._apply_widened(b, out, dtype)
        if b.ndim == 2:
            b = as_block(b, dtype, "b")
            x = np.empty_like(b) if out is None else out
            check_output(x, dtype, b.shape, order_of(x))
            self._solve_block(b, np.asarray(x))
            return x
        x = np.empty(self.shape[0], dtype) if out is None else out
        check_output(x, dtype)
        if not self._plan.try_apply(as_vector(b, dtype, "b"), x):
            raise Error("b and out must be plain NumPy vectors")
        return x

    def _apply_widened(self, b: Array, out: Any, dtype: np.dtype[Any]) -> Any:
        if out is not None:
            check_widened_output(out, dtype, b.shape, order_of(out))
        x = np.array((as_block if b.ndim == 2 else as_vector)(b, dtype, "b"), order="F")
        self._solve_widened(x.T if x.ndim == 2 else x[None])
        if out is None:
            return x
        out[...] = x
        return out

    def _solve_widened(self, vectors: Array) -> None:
        """Replaces each row, which is in double precision, by its solution."""
        plan = self._widened_plan()
        for vector in vectors:
            plan.try_apply(vector, vector)

    def _widened_plan(self) -> Any:
        """A matrix in single precision is planned once more, in double, when the first such vector comes."""
        dtype = in_double(self.dtype)
        make = partial(_with_own_values, partial(self._make, dtype, self._transposed, self._settings))
        return self._kept.plan((self._transposed, dtype), make, self._options, dtype)

    def _solve_block(self, b: Array, x: Array) -> None:
        x[...] = np.array([self.apply(column) for column in b.T]).T


def _with_own_values(make: Callable[[Csr, _core.Options], Any], csr: Csr, options: _core.Options) -> Any:
    """Nothing else keeps values that were converted for one plan."""
    options.borrow = False
    return make(csr, options)


class Trsv(Inverse, Planned):
    """A planned solve with one triangle of a square SciPy sparse matrix; the other triangle is ignored.

    It takes one right-hand side, or a block with one in each column. `lower` names the triangle as it is stored,
    before any transposition. The options are those of `Spmv`.
    """

    __module__ = "sparsewise"
    _plan: "_core._Trsv"

    def __init__(
        self,
        matrix: Any,
        lower: bool = True,
        unit_diagonal: bool = False,
        transpose: bool = False,
        **options: "Unpack[Options]",
    ) -> None:
        self._take(matrix, (bool(lower), bool(unit_diagonal)), options, bool(transpose))

    @staticmethod
    def _make(dtype: Any, transposed: bool, settings: tuple[Any, ...], csr: Csr, options: _core.Options) -> Any:
        lower, unit = settings
        return core_class("Trsv", dtype)(csr, lower, unit, transposed, options)

    def _solve_widened(self, vectors: Array) -> None:
        if vectors.dtype.kind == "c":
            return super()._solve_widened(vectors)
        csr, (lower, unit) = self._kept.lend(), self._settings
        for vector in vectors:
            _core.solve_widened(csr, lower, unit, self._transposed, vector)

    def _solve_block(self, b: Array, x: Array) -> None:
        b_order, x_order = order_of(b), order_of(x)
        self._plan.apply_block(
            b.ravel(b_order), b.shape[0], b.shape[1], b_order == "F", x.ravel(x_order), x_order == "F"
        )
