import enum
import os
from collections.abc import Callable
from typing import Any, overload

from numpy.typing import NDArray

from sparsewise._arrays import Csr
from sparsewise._spgemm import Operand

__version__: str

class Effort(enum.Enum):
    auto = 0
    predict = 1
    exhaustive = 2

class Device(enum.Enum):
    cpu = 0
    cuda = 1

class Options:
    expected_calls: int
    effort: Effort
    kernel: str
    threads: int
    device: Device
    model: str
    memory_limit: int
    reproducible: bool
    borrow: bool
    stream: int
    saved_choices: str
    def set(self, keywords: dict[str, Any], /) -> None: ...

class Cost:
    setup: float
    apply: float

class Candidate:
    kernel: str
    threads: int
    predicted: Cost | None
    measured: Cost | None
    declined: str

class Report:
    kernel: str
    threads: int
    instruction_set: str
    reason: str
    planning_seconds: float
    break_even_calls: float | None
    bytes: int
    candidates: list[Candidate]

def kernels(operation: str, device: Device, /) -> list[str]: ...

_CsrFields = tuple[int, int, NDArray[Any], NDArray[Any], NDArray[Any]]

def is_canonical(csr: Csr, /) -> bool: ...
def try_multiply(
    indptr: object, indices: object, data: object, rows: int, cols: int, transposed: bool, x: object, threads: int, /
) -> NDArray[Any] | None: ...
def try_multiply_coordinates(
    row: object, col: object, data: object, rows: int, cols: int, transposed: bool, x: object, threads: int, /
) -> NDArray[Any] | None: ...
def multiply_into(
    csr: Csr, transposed: bool, x: NDArray[Any], y: NDArray[Any], alpha: complex, beta: complex, threads: int, /
) -> None: ...
def solve_widened(csr: Csr, lower: bool, unit: bool, transposed: bool, x: NDArray[Any], /) -> None: ...
def read(path: str | os.PathLike[str], single: bool, is_complex: bool | None, /) -> _CsrFields: ...
def write(path: str | os.PathLike[str], csr: Csr, symmetry: int, /) -> None: ...

class _Spmv:
    def __init__(self, csr: Csr, transposed: bool, options: Options, /) -> None: ...
    def try_apply(self, x: object, y: object, alpha: float, beta: float, /) -> bool: ...
    def update_values(self, values: NDArray[Any], /) -> None: ...
    def replace(self, other: object, /) -> None: ...
    def report(self) -> Report: ...

class SpmvFloat32(_Spmv): ...
class SpmvFloat64(_Spmv): ...

class _Spmm:
    @overload
    def __init__(
        self, vectors: _Spmv, values: NDArray[Any], columns: int, by_columns: bool, options: Options, /
    ) -> None: ...
    @overload
    def __init__(self, csr: Csr, transposed: bool, columns: int, by_columns: bool, options: Options, /) -> None: ...
    def apply(
        self, x: NDArray[Any], rows: int, cols: int, y: NDArray[Any], by_columns: bool, alpha: float, beta: float, /
    ) -> None: ...
    def update_values(self, values: NDArray[Any], /) -> None: ...
    def replace(self, other: object, /) -> None: ...
    def report(self) -> Report: ...

class SpmmFloat32(_Spmm): ...
class SpmmFloat64(_Spmm): ...

class _Inverse:
    def try_apply(self, b: object, x: object, /) -> bool: ...
    def update_values(self, values: NDArray[Any], /) -> None: ...
    def replace(self, other: object, /) -> None: ...

class _Trsv(_Inverse):
    def __init__(self, csr: Csr, lower: bool, unit: bool, transposed: bool, options: Options, /) -> None: ...
    def apply_block(
        self, b: NDArray[Any], rows: int, cols: int, b_by_columns: bool, x: NDArray[Any], x_by_columns: bool, /
    ) -> None: ...
    def report(self) -> Report: ...

class TrsvFloat32(_Trsv): ...
class TrsvFloat64(_Trsv): ...

class Preconditioning(enum.Enum):
    none = 0
    jacobi = 1
    ilu0 = 2
    ic0 = 3
    amg = 4
    auto = 5

def preconditioner_names() -> list[str]: ...

class Shift:
    def __init__(self, amount: float, automatic: bool, /) -> None: ...

class _Preconditioner(_Inverse):
    def __init__(
        self,
        csr: Csr,
        name: str,
        shift: Shift,
        coordinates: NDArray[Any],
        dimensions: int,
        near_null_space: NDArray[Any],
        modes: int,
        definite: bool,
        options: Options,
        /,
    ) -> None: ...
    def details(self) -> str: ...
    def shift(self) -> float: ...

class PreconditionerFloat32(_Preconditioner): ...
class PreconditionerFloat64(_Preconditioner): ...

class SolveOptions:
    preconditioner: Preconditioning
    def __init__(self, shared: Options, keywords: dict[str, Any], /) -> None: ...

class SolveResult:
    converged: bool
    reason: str
    iterations: int
    residual: float
    scaled_residual: float
    shift: float
    message: str
    kernels: str

_Krylov = Callable[[str, object, object, NDArray[Any], NDArray[Any], int, int, SolveOptions, object], SolveResult]

krylov_float32: _Krylov
krylov_float64: _Krylov

class _Spgemm:
    def __init__(self, a: Operand, b: Operand, mask: Operand | None, options: Options, /) -> None: ...
    @staticmethod
    def multiply(a: Operand, b: Operand, mask: Operand | None, options: Options, /) -> _CsrFields: ...
    @staticmethod
    def triple_product(r: Operand, a: Operand, p: Operand, options: Options, /) -> _CsrFields: ...
    def update_values(self, a_values: NDArray[Any], b_values: NDArray[Any], /) -> None: ...
    def result(self) -> _CsrFields: ...
    def report(self) -> Report: ...

class SpgemmFloat32(_Spgemm): ...
class SpgemmFloat64(_Spgemm): ...

class DeviceArray:
    type: tuple[int, int]
    shape: list[int]
    def __init__(self, capsule: object, /) -> None: ...

class SolverOptions:
    def set(self, keywords: dict[str, Any], /) -> None: ...
    def coordinates(self, flat: NDArray[Any], columns: int, /) -> None: ...
    def near_null_space(self, flat: NDArray[Any], columns: int, /) -> None: ...
    def callback(self, callback: Callable[[int, float], object], /) -> None: ...

class SolverReport:
    class Candidate:
        method: str
        predicted: Cost | None
        declined: str

    class Attempt:
        method: str
        details: str
        outcome: str
        setup_seconds: float
        solve_seconds: float
        solves: int
        refreshes: int
        iterations: int
        residuals: list[float]

    method: str
    reason: str
    findings: list[str]
    candidates: list[Candidate]
    attempts: list[Attempt]
    analysis_seconds: float
    setup_seconds: float
    solve_seconds: float
    solves: int
    bytes: int

_Failure = tuple[int, SolveResult] | None

class _Solver:
    def __init__(self, csr: Csr, options: SolverOptions, /) -> None: ...
    def solve(self, b: NDArray[Any], x: NDArray[Any], count: int, /) -> _Failure: ...
    def update_values(self, values: NDArray[Any], /) -> None: ...
    def report(self) -> SolverReport: ...

class SolverFloat32(_Solver): ...
class SolverFloat64(_Solver): ...

solve_system_float32: Callable[[Csr, bool, NDArray[Any], NDArray[Any], int, SolverOptions], _Failure]
solve_system_float64: Callable[[Csr, bool, NDArray[Any], NDArray[Any], int, SolverOptions], _Failure]

def solver_methods() -> list[str]: ...

class _GpuSpgemm:
    def __init__(self, a: Csr, b: Csr, options: Options, /) -> None: ...
    def update_values(self, a_values: NDArray[Any], b_values: NDArray[Any], /) -> None: ...
    def update_matrices(self, a: Csr, b: Csr, /) -> None: ...
    def nonzeros(self) -> int: ...
    def copy_result(self, csr: Csr, options: Options, /) -> None: ...
    def report(self) -> Report: ...

class GpuSpgemmFloat32(_GpuSpgemm): ...
class GpuSpgemmFloat64(_GpuSpgemm): ...

def keep_alive(holder: object, held: object, /) -> None: ...
def order_streams(earlier: int, later: int, /) -> None: ...
def copy_on_device(to: DeviceArray, source: object, options: Options, /) -> None: ...

_Correlations = tuple[NDArray[Any], NDArray[Any]]

def pearson_dense(x: NDArray[Any], y: NDArray[Any], options: Options, /) -> _Correlations: ...
def pearson_on_device(x: DeviceArray, y: NDArray[Any], options: Options, /) -> _Correlations: ...
def pearson_sparse_float32(columns: Csr, y: NDArray[Any], threads: int, /) -> _Correlations: ...
def pearson_sparse_float64(columns: Csr, y: NDArray[Any], threads: int, /) -> _Correlations: ...

class SvmSettings:
    class_weights: list[float]
    threads: int

class _SvmModel:
    def scores(self, x: NDArray[Any], threads: int, /) -> NDArray[Any]: ...
    def parameters(self) -> NDArray[Any]: ...

class SvmModelFloat32(_SvmModel): ...
class SvmModelFloat64(_SvmModel): ...

def borrow_blas() -> None: ...
def svm_fit(x: NDArray[Any], labels: NDArray[Any], settings: SvmSettings, /) -> tuple[_SvmModel, int, int, bool]: ...
