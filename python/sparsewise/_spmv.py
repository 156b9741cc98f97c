from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from sparsewise import _core
from sparsewise._affine import Scalable
from sparsewise._arrays import Csr, Order, as_block, as_vector, check_output, core_class, order_of
from sparsewise._deferred import Deferral
from sparsewise._errors import Error
from sparsewise._operator import Planned
from sparsewise._options import Options, later_options
from sparsewise._promotion import as_scalar, is_wider, likely_type, multiply_widened, result_type
from sparsewise._spmm import multiply_block

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Spmv(Planned, Scalable):
    """A planned sparse matrix-vector product, for any SciPy sparse matrix. SciPy's solvers take it as it is.

    `.T`, `.H` and products with blocks get plans of their own on first use. Without expected_calls, each starts on the
    plain kernel and plans once it has been used enough, or for `report()`.

    Options: expected_calls (1000), effort ("auto", "predict" or "exhaustive"), kernel, threads, device, model,
    memory_limit, reproducible, borrow, saved_choices and stream. Types are promoted as in NumPy.
    """

    __module__ = "sparsewise"
    _takes_columns = True
    _is_built = True
    _plan: "_core._Spmv"

    def __init__(self, matrix: Any, **options: "Unpack[Options]") -> None:
        self._take(matrix, (), options)

    @staticmethod
    def _make(dtype: Any, transposed: bool, settings: tuple[Any, ...], csr: Csr, options: _core.Options) -> Any:
        return core_class("Spmv", dtype)(csr, transposed, options)

    def _terms(self) -> "tuple[Spmv, complex, complex] | None":
        return None if self._gpu else (self, 1, 0)

    def _start(self, deferral: Deferral) -> None:
        self._block_deferrals: dict[Order, Deferral] = {}
        if not self._transposed or self._threads:
            self._plan = deferral.plan()
        else:  # A few products do not repay transposing the matrix.
            self._kept.check()
            self._is_built = False

    def _can_stand_in(self, deferral: Deferral, x: Any, dimensions: int) -> bool:
        """Whether this product goes without a plan, for a transpose that is not built yet. If not, it is built."""
        fits = type(x) is np.ndarray and x.ndim == dimensions and x.dtype == self.dtype and len(x) == self.shape[1]
        if fits and deferral.is_early:
            return True
        self._plan = deferral.plan()
        self._is_built = True
        return False

    def apply(self, x: ArrayLike, out: Any = None, alpha: complex = 1.0, beta: complex = 0.0) -> Any:
        """Returns `out = alpha * A @ x + beta * out`. With `beta == 0`, `out` is not read and may be left out.

        `x` is converted if need be. `out` never is: it must be a contiguous vector of the result's dtype.
        """
        if out is None and beta != 0:
            raise Error("beta needs an out to scale")
        if self._gpu:
            return self._gpu.apply(self._plan, self, x, out, alpha, beta)
        if deferral := self._deferral:
            deferral.count()
            if not self._is_built and self._can_stand_in(
                deferral, x if out is None and _is_real_one(alpha) else None, 1
            ):
                return deferral.multiply_transposed(np.asarray(x))
        y = np.empty(self.shape[0], likely_type(self.dtype, x)) if out is None else out
        if self._plan.try_apply(x, y, alpha, beta):
            return y
        x = np.asarray(x)
        dtype = result_type(self.dtype, x, out, alpha, beta)
        if x.ndim == 1 and is_wider(dtype, self.dtype):
            return multiply_widened(self._kept.lend(), self._transposed, x, out, "C", alpha, beta, self._threads)
        y = np.empty(self.shape[0], dtype) if out is None and dtype != y.dtype else y
        check_output(y, dtype)
        if not self._plan.try_apply(as_vector(x, dtype, "x"), y, as_scalar(alpha, dtype), as_scalar(beta, dtype)):
            raise Error("x and out must be plain NumPy vectors")
        return y

    def _apply_block(self, block: ArrayLike) -> Any:
        x = np.asarray(block)
        dtype = result_type(self.dtype, x)
        if is_wider(dtype, self.dtype):
            return multiply_widened(self._kept.lend(), self._transposed, x, None, order_of(x), 1, 0, self._threads)
        x = as_block(x, dtype, "x")
        order = order_of(x)
        if (deferral := self._deferral) and not self._is_built:
            deferral.count(x.shape[1])
            if self._can_stand_in(deferral, x, 2):
                return np.asarray(deferral.multiply_transposed(x), order=order)
        plan = self._block_plan(max(1, x.shape[1]), order)
        return multiply_block(plan, x, np.empty((self.shape[0], x.shape[1]), dtype, order), order)

    def _block_plan(self, columns: int, order: Order) -> Any:
        # Solvers often multiply a block only once or twice, so nothing is timed. Spmm is for those who know better.
        options: Options = {**later_options(self._options), "effort": "predict", "model": None}
        key, make = (self._transposed, order), partial(_plan_blocks, self._plan, columns, order)
        if not self._deferral:
            return self._kept.plan(key, make, options)
        deferral = self._block_deferrals.setdefault(order, Deferral(self._kept, key, make, options))
        deferral.count(columns)
        return deferral.plan()


def _plan_blocks(vectors: "_core._Spmv", columns: int, order: Order, csr: Csr, options: _core.Options) -> "_core._Spmm":
    """It shares the pattern of the product with vectors, which is not checked or transposed again."""
    plan: _core._Spmm = core_class("Spmm", csr.values.dtype)(vectors, csr.values, columns, order == "F", options)
    return plan


def _is_real_one(alpha: complex) -> bool:
    return alpha == 1 and not np.iscomplexobj(alpha)
