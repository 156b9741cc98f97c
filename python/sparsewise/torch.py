"""Sparse matrices for PyTorch on the CPU, with gradients. See docs/how-to/pytorch.md."""

import copy
import operator
from typing import Any

import numpy as np
import scipy.sparse

try:
    import torch
except ModuleNotFoundError as error:
    if error.name != "torch":
        raise
    raise ModuleNotFoundError("sparsewise.torch needs PyTorch: pip install torch", name="torch") from None

from sparsewise._arrays import Array, as_csr
from sparsewise._errors import Error
from sparsewise._torch_operators import CALLS_OF_LEARNED_VALUES, check_type, pack_pattern, plans_of, spmm

__all__ = ["SparseMatrix"]


class _Source(torch.nn.Module):
    """The values, or a sparse tensor that has them. A matrix and its transposes share one, so `.float()` and the like,
    which replace a module's tensors, reach them all."""

    tensor: torch.Tensor

    def __init__(self, tensor: torch.Tensor) -> None:
        super().__init__()
        if isinstance(tensor, torch.nn.Parameter):
            self.register_parameter("tensor", tensor)
        else:
            self.register_buffer("tensor", tensor, persistent=False)


class SparseMatrix(torch.nn.Module):
    """A sparse matrix whose products `A @ X` and `X @ A` with dense tensors have gradients for X and for its values.

    `matrix` is a SciPy matrix, whose values are copied, a PyTorch tensor in COO, CSR or CSC layout, which is followed
    as it changes, or another `SparseMatrix`, whose plans are shared. `values`, if given, is a dense tensor that takes
    the place of the matrix's own, in their order. `expected_calls` is about how many products the same values serve.
    """

    def __init__(self, matrix: Any, values: torch.Tensor | None = None, *, expected_calls: int = 200) -> None:
        super().__init__()
        if operator.index(expected_calls) < 1:
            raise Error(f"expected_calls is {expected_calls}; use 1 or more")
        self._expected_calls = expected_calls
        self._transposed = False  # Whether this is the transpose of the pattern.
        self._stamp: tuple[int, int, bool] | None = None  # Of the sparse tensor, when its pattern was read.
        if isinstance(matrix, SparseMatrix):
            own = self._share(matrix)
        elif isinstance(matrix, torch.Tensor):
            own = self._take_tensor(matrix)
        else:
            own = self._take_scipy(matrix)
        if values is not None:
            self._check_values(values)
            own, self._stamp = values, None
        is_shared = isinstance(matrix, SparseMatrix) and values is None
        self._held: _Source = matrix._held if is_shared else _Source(own)

    @property
    def _source(self) -> torch.Tensor:
        return self._held.tensor

    @property
    def shape(self) -> torch.Size:
        return torch.Size(self._shape[::-1] if self._transposed else self._shape)

    @property
    def dtype(self) -> torch.dtype:
        return self._source.dtype

    @property
    def values(self) -> torch.Tensor:
        """The stored values themselves: what is written to them counts from the next product on."""
        if self._stamp is None:
            return self._source
        _check_device("the matrix", self._source)
        matrix = _differentiable(self._source)
        if self._stamp != _stamp_of(self._source):
            self._follow(matrix)
        return _values_of(matrix)

    @property
    def T(self) -> "SparseMatrix":
        """The transpose, with the same values and plans."""
        transpose = SparseMatrix(self, expected_calls=self._expected_calls)
        transpose._transposed = not self._transposed
        return transpose

    def with_values(self, values: torch.Tensor) -> "SparseMatrix":
        """The same pattern and plans with values that serve a few products, such as the weights of attention."""
        return SparseMatrix(self, values, expected_calls=CALLS_OF_LEARNED_VALUES)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """`self @ x`, in the spelling that `torch.compile` traces without a graph break."""
        self._check_operand(x, -2, self.shape[1])
        if x.ndim == 1:
            return self._multiply(x[:, None], self._transposed)[:, 0]
        return self._multiply(x, self._transposed)

    def __matmul__(self, x: torch.Tensor) -> torch.Tensor:
        return self.forward(x)

    def __rmatmul__(self, x: torch.Tensor) -> torch.Tensor:
        self._check_operand(x, -1, self.shape[0])
        if x.ndim == 1:
            return self._multiply(x[:, None], not self._transposed)[:, 0]
        return self._multiply(x.mT, not self._transposed).mT

    def __deepcopy__(self, memo: dict[int, Any]) -> "SparseMatrix":
        source = self._source
        if source.layout in (torch.sparse_csr, torch.sparse_csc) and type(source) is torch.Tensor:
            # PyTorch cannot deep-copy these layouts.
            memo.setdefault(id(source), source.detach().clone().requires_grad_(source.requires_grad))
        twin = memo[id(self)] = type(self).__new__(type(self))
        twin.__setstate__(copy.deepcopy(self.__dict__, memo))
        return twin

    def extra_repr(self) -> str:
        return f"{self.shape[0]} x {self.shape[1]}, {self._entries} entries, {self.dtype}"

    def _multiply(self, x: torch.Tensor, transposed: bool) -> torch.Tensor:
        values = self.values
        if not torch.compiler.is_compiling() and (_has_tangent(x) or _has_tangent(values)):
            # A registered operator would drop it, and the derivative would silently be zero.
            raise Error(
                "sparsewise.torch has no forward-mode derivatives; use backward or autograd.grad", "unsupported"
            )
        calls = CALLS_OF_LEARNED_VALUES if self._source.requires_grad else self._expected_calls
        if x.requires_grad and torch.is_grad_enabled():
            # The backward pass needs these values, and autograd does not notice every way of overwriting them.
            values = values.clone()
        y: torch.Tensor = spmm(self._pattern, values, x, self._shape[1 if transposed else 0], transposed, calls)
        return y

    def _check_operand(self, x: Any, axis: int, length: int) -> None:
        if not isinstance(x, torch.Tensor) or x.layout != torch.strided:
            raise Error(f"X must be a dense PyTorch tensor, not {getattr(x, 'layout', type(x).__name__)}")
        _check_device("X", x)
        _check_device("the matrix", self._source)
        if x.dtype != self.dtype:
            check_type("X", x.dtype)
            raise Error(f"X is {x.dtype}, but the matrix is {self.dtype}; convert either with .float() or .double()")
        if x.ndim == 0 or x.shape[axis if x.ndim > 1 else 0] != length:
            shapes = (tuple(self.shape), tuple(x.shape)) if axis == -2 else (tuple(x.shape), tuple(self.shape))
            raise Error(f"the shapes {shapes[0]} and {shapes[1]} cannot be multiplied")

    def _check_values(self, values: Any) -> None:
        if not isinstance(values, torch.Tensor) or values.layout != torch.strided:
            raise Error(
                f"values must be a dense PyTorch tensor, not {getattr(values, 'layout', type(values).__name__)}"
            )
        _check_device("values", values)
        check_type("values", values.dtype)
        if values.shape != (self._entries,):
            raise Error(f"expected {self._entries} values, one for each stored entry, not {tuple(values.shape)}")

    def _share(self, other: "SparseMatrix") -> torch.Tensor:
        self._pattern: torch.Tensor = other._pattern
        self._shape: tuple[int, int] = other._shape
        self._entries: int = other._entries
        self._transposed, self._stamp = other._transposed, other._stamp
        return other._source

    def _take_scipy(self, matrix: Any) -> torch.Tensor:
        if not scipy.sparse.issparse(matrix):
            raise Error(f"expected a sparse matrix of SciPy or PyTorch, not {type(matrix).__name__}")
        if matrix.format == "csc":
            matrix, self._transposed = matrix.T, True
        elif matrix.format != "coo":
            matrix = matrix.tocsr()
        # A copy, since SciPy sorts a matrix's arrays in place when it pleases.
        values = torch.from_numpy(np.array(matrix.data, np.float64 if matrix.dtype.kind in "biu" else None))
        if matrix.dtype.kind in "biu":
            values = values.to(torch.get_default_dtype())
        check_type("the matrix", values.dtype)
        self._keep(_pattern_of_scipy(matrix), values.dtype)
        return values

    def _take_tensor(self, matrix: torch.Tensor) -> torch.Tensor:
        if matrix.layout not in (torch.sparse_coo, torch.sparse_csr, torch.sparse_csc):
            raise Error(f"expected a tensor in COO, CSR or CSC layout, not {matrix.layout}; see Tensor.to_sparse_csr")
        _check_device("the matrix", matrix)
        if matrix.ndim != 2 or matrix.dense_dim() != 0:
            raise Error(f"expected a matrix with two sparse dimensions, but the shape is {tuple(matrix.shape)}")
        self._transposed = matrix.layout == torch.sparse_csc
        self._keep(_pattern_of_tensor(_differentiable(matrix)), matrix.dtype)
        self._stamp = _stamp_of(matrix)
        return matrix

    def _follow(self, matrix: torch.Tensor) -> None:
        """An operation in place may have changed the pattern too."""
        pattern = _pattern_of_tensor(matrix)
        if not torch.equal(pattern, self._pattern):
            self._keep(pattern, matrix.dtype)
        self._stamp = _stamp_of(self._source)

    def _keep(self, pattern: torch.Tensor, dtype: torch.dtype) -> None:
        plans = plans_of(pattern)
        plans.products(pattern, dtype)  # A malformed matrix is refused now.
        self._pattern, self._shape, self._entries = pattern, (plans.rows, plans.cols), plans.entries


def _check_device(name: str, tensor: torch.Tensor) -> None:
    if not tensor.is_cpu:
        raise Error(f"{name} is on {tensor.device}, but sparsewise.torch runs only on the CPU", "unsupported")


def _has_tangent(tensor: torch.Tensor) -> bool:
    return torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None


def _stamp_of(matrix: torch.Tensor) -> tuple[int, int, bool]:
    return id(matrix), 0 if matrix.is_inference() else matrix._version, matrix.requires_grad


def _differentiable(matrix: torch.Tensor) -> torch.Tensor:
    """The values of a COO tensor have a gradient only once it is coalesced."""
    return matrix.coalesce() if matrix.is_sparse and matrix.requires_grad else matrix


def _values_of(matrix: torch.Tensor) -> torch.Tensor:
    return matrix._values() if matrix.is_sparse and not matrix.is_coalesced() else matrix.values()


def _pattern_of_tensor(matrix: torch.Tensor) -> torch.Tensor:
    """For a CSC tensor, that of its transpose."""
    rows, cols = matrix.shape
    if matrix.layout == torch.sparse_csr:
        return pack_pattern(rows, cols, matrix.crow_indices().numpy(), matrix.col_indices().numpy())
    if matrix.layout == torch.sparse_csc:
        return pack_pattern(cols, rows, matrix.ccol_indices().numpy(), matrix.row_indices().numpy())
    indices = matrix._indices().numpy()
    try:
        twin = scipy.sparse.coo_array((np.zeros(indices.shape[1], np.float32), tuple(indices)), shape=(rows, cols))
    except ValueError as error:
        raise Error(f"malformed COO tensor: {error}", "invalid_matrix") from None
    return _pattern_of_scipy(twin)


def _pattern_of_scipy(matrix: Any) -> torch.Tensor:
    csr, order = as_csr(matrix)
    places: Array | None = order.places
    if places is not None and np.all(places[1:] > places[:-1]):
        places = None
    return pack_pattern(csr.rows, csr.cols, csr.row_ptr, csr.col_idx, places)
