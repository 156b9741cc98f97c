import operator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from sparsewise import _core
from sparsewise._arrays import Array, Csr, Order, as_block, check_output, core_class
from sparsewise._errors import Error
from sparsewise._operator import Planned
from sparsewise._options import Options
from sparsewise._promotion import as_scalar, is_wider, multiply_widened, result_type

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Spmm(Planned):
    """A planned product of any SciPy sparse matrix and a dense block.

    It is tuned for so many `columns`, and takes any number. `order` is NumPy's: "C" for blocks stored by rows and
    "F" by columns. The options are those of `Spmv`.
    """

    __module__ = "sparsewise"
    _takes_columns = True
    _plan: "_core._Spmm"

    def __init__(self, matrix: Any, columns: int, order: Order = "C", **options: "Unpack[Options]") -> None:
        if order not in ("C", "F"):
            raise Error(f"order cannot be {order!r}; use 'C' or 'F'")
        self._take(matrix, (operator.index(columns), order), options)

    @staticmethod
    def _make(dtype: Any, transposed: bool, settings: tuple[Any, ...], csr: Csr, options: _core.Options) -> Any:
        columns, order = settings
        if options.device != _core.Device.cpu:
            raise Error("a product with a dense block runs only on the CPU", "unsupported")
        return core_class("Spmm", dtype)(csr, transposed, columns, order == "F", options)

    def apply(self, x: ArrayLike, out: Any = None, alpha: complex = 1.0, beta: complex = 0.0) -> Any:
        """Returns `out = alpha * A @ x + beta * out`. With `beta == 0`, `out` is not read and may be left out.

        `x` is converted if need be. `out` never is: it must be contiguous, with the result's dtype and this order.
        """
        order = self._settings[1]
        x = np.asarray(x)
        if out is None and beta != 0:
            raise Error("beta needs an out to scale")
        dtype = result_type(self.dtype, x, out, alpha, beta)
        if is_wider(dtype, self.dtype):
            return multiply_widened(self._kept.lend(), self._transposed, x, out, order, alpha, beta, self._threads)
        block = as_block(x[:, None] if x.ndim == 1 else x, dtype, "x", order)
        shape = (self.shape[0], *x.shape[1:])
        if out is None:
            out = np.empty(shape, dtype, order)
        check_output(out, dtype, shape, order)
        if self._deferral:
            self._deferral.count(block.shape[1])
        multiply_block(self._plan, block, out, order, as_scalar(alpha, dtype), as_scalar(beta, dtype))
        return out


def multiply_block(
    plan: "_core._Spmm", x: Array, out: Array, order: Order, alpha: complex = 1.0, beta: complex = 0.0
) -> Array:
    plan.apply(x.ravel(order), x.shape[0], x.shape[1], np.asarray(out).ravel(order), order == "F", alpha, beta)
    return out
