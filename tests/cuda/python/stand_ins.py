"""As much of CuPy and PyTorch as the package uses, with arrays in the emulator's device memory."""

import ctypes
import itertools
import types

import numpy as np
import scipy.sparse

import sparsewise as sw

RUNTIME = ctypes.CDLL(sw._core.__file__)
IS_EMULATED = hasattr(RUNTIME, "emulatorTakeOrdering")
capsule_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def copy(to, source, size):
    RUNTIME.cudaMemcpyAsync(ctypes.c_void_p(to), ctypes.c_void_p(source), ctypes.c_size_t(size), 0, None)


class Array:
    """As much of `cupy.ndarray` as the package uses."""

    def __init__(self, host):
        host = np.asarray(host)
        address = ctypes.c_void_p()
        RUNTIME.cudaMallocFromPoolAsync(ctypes.byref(address), ctypes.c_size_t(host.nbytes + 1), None, None)
        copy(address.value, host.ctypes.data, host.nbytes)
        memory = (ctypes.c_char * (host.nbytes + 1)).from_address(address.value)
        self.view = np.ndarray(host.shape, host.dtype, memory, strides=host.strides)  # It is never read.
        self.dtype = host.dtype
        self.streams = []

    def get(self):
        host = np.empty_like(self.view)
        copy(host.ctypes.data, self.view.ctypes.data, host.nbytes)
        return host

    def __getitem__(self, part):
        sliced = object.__new__(type(self))
        sliced.view, sliced.dtype, sliced.streams = self.view[part], self.dtype, []
        return sliced

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, *, stream):
        self.streams.append(stream)
        return self.export()

    def export(self):
        capsule = self.view.__dlpack__()
        ctypes.c_int32.from_address(capsule_address(capsule, b"dltensor") + 8).value = 2  # The device's type.
        return capsule

    def __array_function__(self, function, _types, _arguments, options):
        assert function is np.empty_like
        return Array(np.full(options["shape"] or self.view.shape, -1, self.dtype))  # CuPy takes 0 for no shape.


class Matrix:
    format = "csr"

    def __init__(self, arrays, shape):
        self.data, self.indices, self.indptr = arrays
        self.shape = shape
        if any(each.view.ndim != 1 for each in arrays) or self.data.view.size != self.indices.view.size:
            raise ValueError("data and indices must be vectors of one size")

    @property
    def has_sorted_indices(self):
        return self.get().has_sorted_indices

    def sort_indices(self):
        ordered = self.get().sorted_indices()
        for own, host in (self.data, ordered.data), (self.indices, ordered.indices):
            copy(own.view.ctypes.data, host.ctypes.data, host.nbytes)

    def get(self):
        return scipy.sparse.csr_array((self.data.get(), self.indices.get(), self.indptr.get()), shape=self.shape)


class Tensor(Array):
    is_cuda, layout, requires_grad = True, "torch.strided", False
    _version, _is_negated = 0, False

    def is_inference(self):
        return False

    def is_neg(self):
        return self._is_negated

    def _neg_view(self):
        view = self[:]
        view._is_negated = True
        return view

    def increment_version(self):
        self._version += 1

    def get_device(self):
        return 0

    def new_empty(self, size):
        return Tensor(np.full(size, -1, self.dtype))


def sparse_csr_tensor(row_ptr, col_idx, values, size):
    return types.SimpleNamespace(
        __dlpack_device__=values.__dlpack_device__,
        layout="torch.sparse_csr",
        shape=size,
        new_empty=None,
        crow_indices=lambda: row_ptr,
        col_indices=lambda: col_idx,
        values=lambda: values,
        get=Matrix((values, col_idx, row_ptr), size).get,
    )


class Stream:
    """One of CuPy's streams. Entering it makes it the current one."""

    addresses = itertools.count(4096, 64)
    current = None

    def __init__(self):
        self.ptr = self.cuda_stream = next(self.addresses)

    def __enter__(self):
        Stream.current = self
        return self

    def __exit__(self, *_):
        Stream.current = None


def current_stream(_device=None):
    return Stream.current or types.SimpleNamespace(ptr=0, cuda_stream=0)


def was_ordered(earlier, later):
    RUNTIME.emulatorTakeOrdering.restype = ctypes.c_bool
    return RUNTIME.emulatorTakeOrdering(ctypes.c_void_p(earlier), ctypes.c_void_p(later))


CUPY = types.SimpleNamespace(cuda=types.SimpleNamespace(get_current_stream=current_stream))
TORCH = types.SimpleNamespace(
    Tensor=Tensor,
    autograd=types.SimpleNamespace(graph=types.SimpleNamespace(increment_version=Tensor.increment_version)),
    strided=Tensor.layout,
    to_dlpack=Tensor.export,
    sparse_csr_tensor=sparse_csr_tensor,
    cuda=types.SimpleNamespace(current_stream=current_stream, is_initialized=lambda: True),
)
