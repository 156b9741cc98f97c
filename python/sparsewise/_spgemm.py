import copy
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import scipy.sparse

from sparsewise import _core
from sparsewise._arrays import Array, Csr, as_csr, core_class, value_type
from sparsewise._errors import Error
from sparsewise._gpu import GpuProduct
from sparsewise._kept import KeptMatrix, ProcessLock
from sparsewise._operator import describe_choice
from sparsewise._options import Options, native_options

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Operand(NamedTuple):
    """A matrix, or its transpose, which the core builds faster than SciPy converts CSC."""

    csr: Csr
    transposed: bool = False


def multiply(a: Any, b: Any, *, mask: Any = None, **options: "Unpack[Options]") -> Any:
    """Returns `a @ b` as a `csr_array` with sorted rows, or only those of its entries that `mask` stores.

    Entries that cancel stay, as explicit zeros. Values are promoted as in NumPy, and the indices are
    int32 unless it has too many entries. Options: effort, kernel, threads, device, model, memory_limit and
    reproducible.
    """
    native = native_options(options)
    if native.device == _core.Device.cuda and mask is None:
        native.expected_calls, native.borrow = 1, True
        return GpuProduct(a, b, native).result()
    dtype = _precision(a=a, b=b)
    masking = None if mask is None else _operand(_as_pattern(mask), dtype)
    return _to_scipy(_core_of(dtype).multiply(_operand(a, dtype), _operand(b, dtype), masking, native))


def triple_product(r: Any, a: Any, p: Any, **options: "Unpack[Options]") -> Any:
    """Returns `r @ a @ p`, such as multigrid's coarse operator `triple_product(P.T, A, P)`, as `multiply` would."""
    dtype = _precision(r=r, a=a, p=p)
    left, middle, right = (_operand(matrix, dtype) for matrix in (r, a, p))
    return _to_scipy(_core_of(dtype).triple_product(left, middle, right, native_options(options)))


class Spgemm:
    """The product `a @ b`, with its pattern kept so that new values cost only arithmetic.

    It takes the arguments of `multiply`, and also expected_calls (1000) and borrow.
    """

    __module__ = "sparsewise"

    def __init__(self, a: Any, b: Any, *, mask: Any = None, **options: "Unpack[Options]") -> None:
        native = native_options(options)
        on_gpu = native.device == _core.Device.cuda and mask is None
        self._on_gpu = GpuProduct(a, b, native, options.get("stream")) if on_gpu else None
        if self._on_gpu:
            return
        dtype = _precision(a=a, b=b)
        matrices = (a, b) if mask is None else (a, b, _as_pattern(mask))
        self.__setstate__(([KeptMatrix(*as_csr(each, dtype), each, native.borrow) for each in matrices], options))

    def __getstate__(self) -> tuple[list[KeptMatrix], Options]:
        """A pickle holds the factors, and is planned again for the machine that loads it."""
        if self._on_gpu:
            raise Error("a CUDA plan cannot be pickled; pickle its matrices", "unsupported")
        with self._lock():
            return [copy.copy(each) for each in self._kept], self._options

    def __setstate__(self, state: tuple[list[KeptMatrix], Options]) -> None:
        self._on_gpu = None
        self._kept, self._options = state
        self._lock = ProcessLock()
        self._is_half_updated = False
        self._dtype = self._kept[0].csr.values.dtype
        left, right, *mask = (Operand(each.csr) for each in self._kept)
        native = native_options({**self._options, "borrow": True})
        self._plan = _core_of(self._dtype)(left, right, mask[0] if mask else None, native)

    def __repr__(self) -> str:
        if self._on_gpu:
            return f"<sparsewise.Spgemm, {describe_choice(self.report(), on_gpu=True)}>"
        shape = f"{self._kept[0].csr.rows}x{self._kept[1].csr.cols} {self._dtype}"
        return f"<sparsewise.Spgemm {shape}, {describe_choice(self.report(), on_gpu=False)}>"

    @property
    def result(self) -> Any:
        """A read-only `csr_array` with the latest product. It keeps its values through later updates.

        A CUDA plan's is a copy, of the same kind as the first factor.
        """
        if self._on_gpu:
            return self._on_gpu.result()
        with self._lock():
            if self._is_half_updated:
                self._refill(self._kept[0].csr.values, self._kept[1].csr.values)
            return _to_scipy(self._plan.result())

    @property
    def kernel(self) -> str:
        """The name of the kernel in use."""
        return self.report().kernel

    def report(self) -> _core.Report:
        """What the planner chose, and why."""
        return (self._on_gpu or self._plan).report()

    def update_values(self, a_values: Any, b_values: Any) -> None:
        """Computes a new `result`. Each factor is given as to `Spmv.update_values`: as a matrix, or as its `data`."""
        if self._on_gpu:
            self._on_gpu.update_values(a_values, b_values)
            return
        a, b = self._kept[:2]
        a_fresh, b_fresh = _new_values_of("A", a, a_values), _new_values_of("B", b, b_values)
        with self._lock():
            self._refill(a_fresh, b_fresh)
            try:
                a.update_values(a_fresh)
            finally:  # Ctrl-C must not come between the two.
                b.update_values(b_fresh)

    def _refill(self, a_values: Array, b_values: Array) -> None:
        self._is_half_updated = True  # It stays so after Ctrl-C or a failed allocation.
        self._plan.update_values(a_values, b_values)
        self._is_half_updated = False


def _new_values_of(name: str, factor: KeptMatrix, values: Any) -> Array:
    try:
        return factor.new_values.take(values)
    except Error as error:
        raise Error(f"in {name}, {error}", error.code, row=error.row) from None


def _precision(**matrices: Any) -> np.dtype[Any]:
    for name, matrix in matrices.items():
        if not scipy.sparse.issparse(matrix):
            raise Error(
                f"{name} must be a SciPy sparse matrix, not {type(matrix).__name__}; see scipy.sparse.csr_array"
            )
    return np.result_type(*(value_type(matrix.dtype, name) for name, matrix in matrices.items()))


def _as_pattern(mask: Any) -> Any:
    """A mask's values mean nothing, so it may be complex where the factors are not."""
    return mask.real if scipy.sparse.issparse(mask) and mask.dtype.kind == "c" else mask


def _core_of(dtype: np.dtype[Any]) -> "type[_core._Spgemm]":
    kind: type[_core._Spgemm] = core_class("Spgemm", dtype)
    return kind


def _operand(matrix: Any, dtype: np.dtype[Any]) -> Operand:
    transposed = getattr(matrix, "format", None) == "csc"
    return Operand(as_csr(matrix.T if transposed else matrix, dtype)[0], transposed)


def _to_scipy(fields: "_core._CsrFields") -> Any:
    product = Csr(*fields).to_scipy()
    product.has_canonical_format = True
    return product
