from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sparsewise import _core
from sparsewise._arrays import Array, Csr, as_dense, as_typed, core_class
from sparsewise._errors import Error
from sparsewise._kept import KeptMatrix
from sparsewise._operator import Operator, view_of
from sparsewise._options import Options, later_options
from sparsewise._promotion import in_double
from sparsewise._trsv import Inverse

if TYPE_CHECKING:
    from typing_extensions import Unpack

Shift = float | Literal["auto"]


class Settings(NamedTuple):
    """A pickle holds these as a plain tuple, which may end after the shift."""

    kind: str | None
    shift: Shift
    coordinates: Array = np.empty((0, 0))
    near_null_space: Array = np.empty((0, 0))
    definite: bool = False


class Preconditioner(Inverse):
    """An approximate inverse, to keep for several solves. SciPy's solvers take it as their `M`.

    `kind` is "ilu0", "ic0", "jacobi", "amg", "approximate_cholesky", "direct" or "none". Incomplete factors are made
    from `A + shift * diag(A)`; with "auto", the shift rises until every pivot is sound. Multigrid takes `coordinates`,
    with a row for each node, or a `near_null_space`, with a row for each unknown. For `minres`, `definite` makes Jacobi
    and ILU(0) take the magnitudes of their pivots.

    The options are those of `Spmv`, and plan its kernels. `update_values` keeps those plans.
    """

    __module__ = "sparsewise"
    _plan: "_core._Preconditioner"

    def __init__(
        self,
        matrix: Any,
        kind: str | None = "ilu0",
        shift: Shift = 0.0,
        *,
        coordinates: ArrayLike | None = None,
        near_null_space: ArrayLike | None = None,
        definite: bool = False,
        **options: "Unpack[Options]",
    ) -> None:
        tables = _table(coordinates, "coordinates"), _table(near_null_space, "near_null_space")
        self._take(matrix, (kind, shift, *tables, bool(definite)), options)

    @staticmethod
    def _make(dtype: Any, transposed: bool, settings: tuple[Any, ...], csr: Csr, options: _core.Options) -> Any:
        kind, shift, nodes, modes, definite = Settings(*settings)
        plan = core_class("Preconditioner", dtype)
        name, shifted = checked_kind(kind), native_shift(shift)
        return plan(csr, name, shifted, nodes.ravel(), nodes.shape[1], modes.ravel(), modes.shape[1], definite, options)

    def _plan_for(self, dtype: np.dtype[Any]) -> "_core._Preconditioner":
        """For a solve in that type."""
        if dtype not in (self.dtype, in_double(self.dtype)):
            raise Error(f"the preconditioner has the type {self.dtype}, but the matrix and b have {dtype}")
        return self._plan if dtype == self.dtype else self._widened_plan()

    def _transpose(self) -> Operator:
        kind = self._settings[0]
        # Complex IC(0) is Hermitian or symmetric, as the latest values are.
        if kind not in (None, "none", "jacobi", "ic0") or (kind == "ic0" and self.dtype.kind == "c"):
            raise Error(f"{kind} has no transposed form here; make a Preconditioner of A.T", "unsupported")
        return self

    def _transposed_view(self, kept: KeptMatrix) -> Operator:
        return view_of(type(self._transpose()), kept, False, self._settings, later_options(self._options))

    def _details(self) -> str:
        kind = self._settings[0] or "none"
        return f"{kind}, shift {self.shift:g}" if kind in ("none", "jacobi", "ilu0", "ic0") else self._plan.details()

    @property
    def shift(self) -> float:
        """The shift in use."""
        return self._plan.shift()


def _table(data: ArrayLike | None, name: str) -> Array:
    if data is None:
        return np.empty((0, 0))
    table = as_typed(as_dense(data), np.float64, name)
    if table.ndim not in (1, 2):
        raise Error(f"{name} must be a vector or a table, but its shape is {table.shape}")
    return (table[:, None] if table.ndim == 1 else table).copy()


def checked_kind(kind: object) -> str:
    known = _core.preconditioner_names()
    if kind is not None and not (isinstance(kind, str) and kind in known):
        raise Error(f"the preconditioner cannot be {kind!r}; use one of {', '.join(known)}")
    return kind or "none"


def native_shift(shift: object) -> _core.Shift:
    if isinstance(shift, Real):
        return _core.Shift(float(shift), False)
    if isinstance(shift, str) and shift == "auto":
        return _core.Shift(0.0, True)
    raise Error(f"shift cannot be {shift!r}; use a number or 'auto'")
