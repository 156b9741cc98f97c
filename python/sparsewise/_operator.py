import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.linalg import LinearOperator

from sparsewise import _core
from sparsewise._arrays import Csr, as_csr
from sparsewise._deferred import Deferral, can_defer
from sparsewise._errors import Error
from sparsewise._gpu import Gpu, GpuValues
from sparsewise._kept import KeptMatrix
from sparsewise._options import Options, later_options, native_options


class Operator(LinearOperator):  # type: ignore[misc]
    """What the planned operators share. An operator, its `.T` and its `.H` are views of one `KeptMatrix`."""

    _takes_columns = False  # Whether the core plans for a CSC matrix as it stands.
    _defers = False  # Whether it plans only once it has been used enough, unless its options say otherwise.
    _deferral: Deferral | None = None
    _plan: Any
    _twin: "Operator"
    _adjoint_twin: "Operator"

    def _take(self, matrix: Any, settings: tuple[Any, ...], options: Options, transposed: bool = False) -> None:
        native = native_options(options)
        gpu = Gpu.asked_for(native)
        if gpu:
            csr, order, dtype = gpu.matrix(matrix)
            self._borrowed = csr if native.borrow else None
            self._describe(csr, dtype, transposed, settings, options)
            self._gpu: Gpu | None = gpu
            self._plan = self._make(dtype, transposed, settings, csr, native)
            gpu.hold_stream(self._plan, options.get("stream"))
            self._gpu_values = GpuValues(gpu, matrix, csr, order, dtype)
            return
        by_columns = self._takes_columns and getattr(matrix, "format", None) == "csc"
        try:
            csr, order = as_csr(matrix.T if by_columns else matrix)
            kept = KeptMatrix(csr, order, matrix, native.borrow, by_columns)
            self._view(kept, transposed != by_columns, settings, options)
        except ValueError as error:
            if by_columns and getattr(error, "code", "invalid_matrix") == "invalid_matrix":
                raise Error(f"malformed csc matrix, in its transpose: {error}", "invalid_matrix") from None
            raise

    def _describe(self, csr: Csr, dtype: Any, transposed: bool, settings: tuple[Any, ...], options: Options) -> None:
        super().__init__(dtype, (csr.cols, csr.rows) if transposed else (csr.rows, csr.cols))
        self._transposed, self._settings, self._options = transposed, settings, options

    def _view(self, kept: KeptMatrix, transposed: bool, settings: tuple[Any, ...], options: Options) -> None:
        self._describe(kept.csr, kept.csr.values.dtype, transposed, settings, options)
        self._gpu, self._kept = None, kept
        self._flipped = transposed and self._takes_columns  # Whether a new matrix is the transpose of the kept one.
        make = partial(self._make, self.dtype, transposed, settings)
        if self._defers and can_defer(options):
            self._deferral = Deferral(kept, transposed, make, options)
            self._start(self._deferral)
        else:
            self._plan = kept.plan(transposed, make, options)

    def _start(self, deferral: Deferral) -> None:
        self._plan = deferral.plan()

    @staticmethod
    def _make(dtype: Any, transposed: bool, settings: tuple[Any, ...], csr: Csr, options: _core.Options) -> Any:
        """The core's plan for `csr`, or for its transpose."""
        raise NotImplementedError

    def update_values(self, values: Any) -> None:
        """Takes a copy of new values: a sparse matrix with the planned pattern, or an array laid out as its `data`.

        The matrix may have any format and order. Another pattern is refused, and so is an array whose order has become
        ambiguous. The values reach `.T` and `.H` too. If they are refused, the old ones stay.
        """
        if self._gpu:
            self._gpu_values.update(self._plan, values)
        else:
            self._kept.take(values, self._flipped)

    def apply(self, x: ArrayLike) -> Any:
        raise NotImplementedError

    def _apply_block(self, block: ArrayLike) -> Any:
        return self.apply(block)

    def matvec(self, x: Any) -> Any:
        """The same as `apply(x)`, but it also takes a block of one column."""
        # LinearOperator's own checks take longer than a small product.
        if (type(x) is np.ndarray and x.ndim == 1) or self._gpu:
            return self.apply(x)
        if not isinstance(x, np.matrix) and np.shape(x) == (self.shape[1], 1):  # SciPy's own is deprecated for these.
            return self._matvec(x)
        return super().matvec(x)

    def rmatvec(self, x: Any) -> Any:
        """The same for the conjugate transpose."""
        return self._adjoint().matvec(x)

    def __matmul__(self, x: Any) -> Any:
        return self.apply(x) if (type(x) is np.ndarray and x.ndim == 1) or self._gpu else super().__matmul__(x)

    def _matvec(self, x: ArrayLike) -> Any:
        """A vector, a column, or from SciPy 1.18 a batch with a vector along its last axis."""
        x = np.asarray(x)
        if x.ndim == 1:
            return self.apply(x)
        if x.shape == (self.shape[1], 1):
            return self.apply(x[:, 0])[:, None]
        vectors = x.reshape(math.prod(x.shape[:-1]), x.shape[-1])
        return self._apply_block(vectors.T).T.reshape(*x.shape[:-1], self.shape[0])

    def _matmat(self, block: Any) -> Any:
        """A block, or from SciPy 1.18 a batch with a block in its last two axes."""
        if np.ndim(block) <= 2:
            return self._apply_block(block)
        by_rows = np.moveaxis(np.asarray(block), -2, 0)
        product = self._apply_block(by_rows.reshape(len(by_rows), math.prod(by_rows.shape[1:])))
        return np.moveaxis(product.reshape(self.shape[0], *by_rows.shape[1:]), 0, -2)

    def _rmatvec(self, x: ArrayLike) -> Any:
        return self._adjoint()._matvec(x)

    def _rmatmat(self, block: ArrayLike) -> Any:
        return self._adjoint()._matmat(block)

    def _transpose(self) -> "Operator":
        if "_twin" not in vars(self):
            if self._gpu:
                raise Error("a CUDA plan has no transpose; plan A.T as well", "unsupported")
            self._twin = self._transposed_view(self._kept)
        return self._twin

    def _adjoint(self) -> "Operator":
        if self.dtype.kind != "c":
            return self._transpose()
        if "_adjoint_twin" not in vars(self):
            self._adjoint_twin = self._transposed_view(self._kept.conjugate())
        return self._adjoint_twin

    def _transposed_view(self, kept: KeptMatrix) -> "Operator":
        twin = view_of(type(self), kept, not self._transposed, self._settings, later_options(self._options))
        twin._flipped = not self._flipped
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the matrix, and is planned again for the machine that loads it."""
        if self._gpu:
            raise Error("a CUDA plan cannot be pickled; pickle its matrix", "unsupported")
        options = self._options.copy()
        # New values may have put an end to a forced kernel.
        if isinstance(self, Planned) and options.get("kernel") and options["kernel"] != self.kernel:
            options["kernel"] = None
        return view_of, (type(self), self._kept, self._transposed, self._settings, options)

    def _details(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<sparsewise.{type(self).__name__} {self.shape[0]}x{self.shape[1]} {self.dtype}, {self._details()}>"


class Planned(Operator):
    """An operator with one kernel."""

    _defers = True

    @property
    def kernel(self) -> str:
        """The name of the kernel in use."""
        return self.report().kernel

    def report(self) -> _core.Report:
        """What the planner chose, and why. A plan that has been waiting for more calls is made now."""
        if self._deferral:
            self._deferral.finish()
            self._plan = self._deferral.plan()
        report: _core.Report = self._plan.report()
        return report

    @property
    def _threads(self) -> int:
        return int(self._options.get("threads") or 0)

    def _details(self) -> str:
        return describe_choice(self.report(), on_gpu=bool(self._gpu))


def describe_choice(report: _core.Report, on_gpu: bool) -> str:
    place = "a GPU" if on_gpu else f"{report.threads} thread{'' if report.threads == 1 else 's'}"
    return f"kernel {report.kernel} on {place}"


def view_of(
    kind: type[Operator], kept: KeptMatrix, transposed: bool, settings: tuple[Any, ...], options: Options
) -> Operator:
    operator: Operator = kind.__new__(kind)
    operator._view(kept, transposed, settings, options)
    return operator
