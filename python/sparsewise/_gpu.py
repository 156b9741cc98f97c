"""CuPy's and PyTorch's device arrays, taken through DLPack without importing either library."""

import sys
import weakref
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike

from sparsewise import _core
from sparsewise._arrays import Csr, ValueOrder, as_csr
from sparsewise._errors import Error
from sparsewise._new_values import NewValues
from sparsewise._options import stream_address

_CUDA_DEVICES = (2, 13)  # DLPack's numbers for device and managed memory.
_DEFAULT_STREAM = 1  # DLPack's number for it, since 0 would be ambiguous.
_TYPES = {(0, 32): np.int32, (0, 64): np.int64, (2, 32): np.float32, (2, 64): np.float64}


def is_on_gpu(array: object) -> bool:
    """Whether it is a dense array on a GPU."""
    return (
        hasattr(array, "__dlpack_device__")
        and not is_gpu_matrix(array)
        and array.__dlpack_device__()[0] in _CUDA_DEVICES
    )


def refuse_complex(name: str, *given: Any) -> None:
    """For an array or a matrix of any library, or a number."""
    if any(isinstance(each, complex) or "complex" in str(getattr(each, "dtype", "")) for each in given):
        raise Error(f"{name}: complex values are not supported on a GPU; use device='cpu'", "unsupported")


def _is_torch(array: object) -> bool:
    return hasattr(array, "new_empty")


def _is_plain_tensor(array: Any) -> bool:
    """Whether it is dense, on a GPU, no part of a graph of gradients, and holds its values as they are."""
    torch = sys.modules.get("torch")
    if torch is None or type(array) is not torch.Tensor:
        return False
    return bool(array.is_cuda and array.layout == torch.strided and not (array.requires_grad or array.is_neg()))


def _current_stream(library: str) -> Any:
    """None if the program has not started that library's GPU work."""
    module = sys.modules.get(library)
    if library == "cupy":
        return module.cuda.get_current_stream() if module else None
    return module.cuda.current_stream() if module and module.cuda.is_initialized() else None


class Gpu:
    """A plan's way to the caller's arrays.

    DLPack makes the plan's stream wait for the caller's pending work on them. `hand_back` does the reverse.
    """

    def __init__(self, options: _core.Options) -> None:
        self._address = options.stream
        self._stream = options.stream or _DEFAULT_STREAM

    @staticmethod
    def asked_for(options: _core.Options) -> "Gpu | None":
        return Gpu(options) if options.device == _core.Device.cuda else None

    def hold_stream(self, plan: object, stream: Any) -> None:
        """CuPy destroys a stream with its object, but a plan uses it until it has freed its own memory."""
        for each in (stream, _current_stream("cupy")):
            if self._address and each is not None and stream_address(each) == self._address:
                _core.keep_alive(plan, each)

    def hand_back(self, array: Any) -> Any:
        """Makes what the array's library queues from now on wait for the plan's work, and returns the array."""
        address = stream_address(_current_stream("torch" if _is_torch(array) else "cupy")) or 0
        if address != self._address:
            _core.order_streams(self._address, address)
        return array

    def array(self, data: Any, name: str, *types: DTypeLike) -> tuple[Any, np.dtype[Any]]:
        """A view of device memory of one of these types, and that type. Nothing is ever converted or copied."""
        if not is_on_gpu(data):
            refuse_complex(name, data)
            raise Error(f"{name} is not on a GPU, but a CUDA plan takes device arrays, such as CuPy's or PyTorch's")
        if _is_torch(data) and data.is_neg():
            raise Error(f"{name} is a negated view, whose memory has the other sign; use its resolve_neg()")
        array = _core.DeviceArray(data.__dlpack__(stream=self._stream))
        if array.type not in _TYPES or np.dtype(_TYPES[array.type]) not in types:
            refuse_complex(name, data)
            raise Error(f"{name} must have the type {' or '.join(np.dtype(t).name for t in types)}, not {data.dtype}")
        return array, np.dtype(_TYPES[array.type])

    def vector(self, data: Any, name: str, dtype: DTypeLike) -> Any:
        return self.array(data, name, dtype)[0]

    def matrix(self, matrix: Any, dtype: DTypeLike | None = None) -> tuple[Csr, ValueOrder, np.dtype[Any]]:
        """Any SciPy sparse matrix, or a CSR one on the GPU."""
        refuse_complex("the matrix", matrix)
        if scipy.sparse.issparse(matrix):
            csr, order = as_csr(matrix, dtype)
            return csr, order, csr.values.dtype
        row_ptr, col_idx, data = arrays_of(matrix)
        offsets, index_type = self.array(row_ptr, "the row offsets", np.int32, np.int64)
        values, own_type = self.array(data, "the matrix", *((np.float32, np.float64) if dtype is None else (dtype,)))
        rows, cols = matrix.shape
        csr = Csr(rows, cols, offsets, self.vector(col_idx, "the column indices", index_type), values)
        return csr, ValueOrder(values.shape[0], None), own_type

    def apply(self, plan: Any, operator: Any, x: Any, out: Any, *scalars: Any) -> Any:
        """`plan.try_apply` for a planned operator, into a new array of the same kind as `x` if `out` is None."""
        refuse_complex("alpha or beta", *scalars)
        if _is_torch(out) and not out.is_inference():
            # A gradient that needs its old values must fail, as after any of PyTorch's own writes.
            sys.modules["torch"].autograd.graph.increment_version(out)
        if _is_plain_tensor(x) and (y := self._try_tensors(plan, operator, x, out, scalars)) is not None:
            return y
        vector = self.vector(x, "the vector", operator.dtype)
        if out is None:
            out = empty_like(x, operator.shape[0])
        if not plan.try_apply(vector, self.vector(out, "out", operator.dtype), *map(float, scalars)):
            raise Error("a CUDA plan takes only contiguous vectors")
        return self.hand_back(out)

    def _try_tensors(self, plan: Any, operator: Any, x: Any, out: Any, scalars: tuple[Any, ...]) -> Any:
        """PyTorch's `__dlpack__` takes longer than a product, to order streams. On the plan's own there is no need."""
        torch = sys.modules["torch"]
        if torch.cuda.current_stream(x.get_device()).cuda_stream != self._address:
            return None
        y = x.new_empty(operator.shape[:1]) if out is None else out
        if not _is_plain_tensor(y):
            return None
        vector, result = _core.DeviceArray(torch.to_dlpack(x)), _core.DeviceArray(torch.to_dlpack(y))
        fits = vector.type == result.type and _TYPES.get(vector.type) is operator.dtype.type
        return y if fits and plan.try_apply(vector, result, *map(float, scalars)) else None


class GpuValues:
    """New values for a matrix that was planned on a GPU, in a matrix or a bare array, from the host or the device."""

    def __init__(self, gpu: Gpu, matrix: Any, csr: Csr, order: ValueOrder, dtype: DTypeLike) -> None:
        self._gpu, self._order, self._dtype = gpu, order, dtype
        self._on_host = None
        if scipy.sparse.issparse(matrix):
            pattern = csr._replace(row_ptr=csr.row_ptr.copy(), col_idx=csr.col_idx.copy())
            self._on_host = NewValues(pattern, order, matrix)
        # CuPy, like SciPy, sorts a matrix in place on many occasions.
        self._unsorted = None if getattr(matrix, "has_sorted_indices", True) else weakref.ref(matrix)

    def take(self, new: Any, whole: bool = False) -> Any:
        """Values in the planned order, or a `Csr` whose pattern the plan is to check. `whole` asks for the latter."""
        if self._on_host and not whole and not is_on_gpu(new) and not is_gpu_matrix(new):
            return self._on_host.take(new)
        if scipy.sparse.issparse(new) or is_gpu_matrix(new):
            return self._gpu.matrix(new, self._dtype)[0]
        if self._unsorted and ((source := self._unsorted()) is None or source.has_sorted_indices):
            if source is not None and new is source.data:
                return self.take(source, whole=True)
            raise Error(
                "the order of these values is ambiguous: the matrix was planned unsorted, and has since been sorted "
                "or deleted; pass update_values the matrix itself"
            )
        if not is_on_gpu(new):
            return self._order.gather(new, self._dtype)
        if self._order.places is not None:
            raise Error("values on a GPU need a plan that was made from a CSR matrix")
        return self._gpu.vector(new, "values", self._dtype)

    def update(self, plan: Any, new: Any) -> None:
        taken = self.take(new)
        (plan.update_matrix if isinstance(taken, Csr) else plan.update_values)(taken)
        self._gpu.hand_back(new)


class GpuProduct:
    """A planned matrix product, whose result is copied out as a matrix of the same kind as the first factor."""

    def __init__(self, a: Any, b: Any, options: _core.Options, stream: Any = None) -> None:
        self._gpu = Gpu(options)
        self._options = options
        both_on_host = scipy.sparse.issparse(a) and scipy.sparse.issparse(b)
        dtype = np.float64 if both_on_host and b.dtype != np.float32 else None
        left, a_order, self._dtype = self._gpu.matrix(a, dtype)
        right, b_order, _ = self._gpu.matrix(b, self._dtype)
        plan = _core.GpuSpgemmFloat32 if self._dtype == np.float32 else _core.GpuSpgemmFloat64
        self._plan = plan(left, right, options)
        self._gpu.hold_stream(self._plan, stream)
        self._factors = [GpuValues(self._gpu, *each, self._dtype) for each in ((a, left, a_order), (b, right, b_order))]
        self._borrowed = (left, right) if options.borrow else None
        self._shape = left.rows, right.cols
        self._kind = scipy.sparse.csr_array if scipy.sparse.issparse(a) else type(a)
        self._samples = [empty_like(array, 0) for array in (left[2:] if scipy.sparse.issparse(a) else arrays_of(a))]

    def report(self) -> _core.Report:
        return self._plan.report()

    def update_values(self, a_values: Any, b_values: Any) -> None:
        given = list(zip(self._factors, (a_values, b_values), strict=True))
        taken = [factor.take(new) for factor, new in given]
        if any(isinstance(each, Csr) for each in taken):
            taken = [factor.take(new, whole=True) for factor, new in given]
            if not all(isinstance(each, Csr) for each in taken):
                raise Error("a CUDA plan takes both factors as matrices, or both as arrays in the planned order")
            self._plan.update_matrices(*taken)
        else:
            self._plan.update_values(*taken)
        for _, new in given:
            self._gpu.hand_back(new)

    def result(self) -> Any:
        sizes = self._shape[0] + 1, self._plan.nonzeros(), self._plan.nonzeros()
        arrays = [empty_like(sample, size) for sample, size in zip(self._samples, sizes, strict=True)]
        views = [
            self._gpu.array(each, "the result", *_TYPES.values())[0] if is_on_gpu(each) else each for each in arrays
        ]
        self._plan.copy_result(Csr(*self._shape, *views), self._options)
        if _is_torch(self._gpu.hand_back(arrays[0])):
            return sys.modules["torch"].sparse_csr_tensor(*arrays, size=self._shape)
        return self._kind(tuple(reversed(arrays)), shape=self._shape)


def take_matrix(matrix: Any, gpu: Gpu | None) -> tuple[Csr, ValueOrder, np.dtype[Any]]:
    if gpu:
        return gpu.matrix(matrix)
    csr, order = as_csr(matrix)
    return csr, order, csr.values.dtype


def is_gpu_matrix(matrix: Any) -> bool:
    """Whether it is CuPy's or PyTorch's sparse matrix, of any format."""
    in_cupy = hasattr(matrix, "format") and not scipy.sparse.issparse(matrix) and hasattr(matrix, "shape")
    return in_cupy or str(getattr(matrix, "layout", "")).startswith("torch.sparse")


def arrays_of(matrix: Any) -> tuple[Any, Any, Any]:
    """The row offsets, column indices and values of CuPy's or PyTorch's CSR matrix."""
    if getattr(matrix, "format", None) == "csr":
        return matrix.indptr, matrix.indices, matrix.data
    if str(getattr(matrix, "layout", None)) == "torch.sparse_csr" and len(matrix.shape) == 2:
        return matrix.crow_indices(), matrix.col_indices(), matrix.values()
    raise Error(f"expected a SciPy sparse matrix, or CuPy's or PyTorch's in CSR form, not {type(matrix).__name__}")


def empty_like(array: Any, size: int) -> Any:
    """A vector of the array's own library, type and device. NumPy hands this call on to CuPy."""
    shape = (size,)  # CuPy takes a bare 0 for no shape.
    return array.new_empty(shape) if _is_torch(array) else np.empty_like(array, shape=shape)
