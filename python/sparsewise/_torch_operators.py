"""The operators that `sparsewise.torch` registers. Each one's gradients are made of the two.

They take only tensors and numbers, so PyTorch can trace, copy and store their calls. A pattern is one tensor of
integers that nobody changes, and its plans are kept for as long as its memory is.
"""

import math
import weakref
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparsewise import _core
from sparsewise._arrays import Array
from sparsewise._errors import Error

# Values that are learned serve a few products, which repay threads but no packing.
CALLS_OF_LEARNED_VALUES = 4

_KINDS = {torch.float32: _core.TensorProductsFloat32, torch.float64: _core.TensorProductsFloat64}


def pack_pattern(rows: int, cols: int, row_ptr: Array, col_idx: Array, places: Array | None = None) -> Tensor:
    """A CSR pattern. With `places`, entry k has the value `places[k]`."""
    if len(row_ptr) != rows + 1:
        raise Error(f"the matrix has {len(row_ptr)} offsets, but needs {rows + 1}", "invalid_matrix")
    sizes = [rows, cols, len(col_idx)]
    head = np.array(sizes, np.int32 if max(sizes) < 2**31 else np.int64)
    return torch.from_numpy(np.concatenate([head, row_ptr, col_idx, *([] if places is None else [places])]))


class _Plans:
    """What has been made of a pattern. It must not refer to the tensor, which would then never be freed."""

    def __init__(self, pattern: Tensor) -> None:
        self.rows, self.cols, self.entries = pattern[:3].tolist()
        self._products: dict[torch.dtype, tuple[int, _core._TensorProducts]] = {}
        self._coordinates: tuple[Array, Array] | None = None

    def products(self, pattern: Tensor, dtype: torch.dtype) -> "_core._TensorProducts":
        """Checks the pattern when it is first asked."""
        threads = torch.get_num_threads()
        planned = self._products.get(dtype)
        if planned is None or planned[0] != threads:
            check_type("the matrix", dtype)
            planned = threads, _KINDS[dtype](self.rows, self.cols, *self._arrays(pattern), threads)
            self._products[dtype] = planned
        return planned[1]

    def coordinates(self, pattern: Tensor) -> tuple[Array, Array]:
        """The row and the column of each value, once the pattern has been checked."""
        if self._coordinates is None:
            row_ptr, col_idx, places = self._arrays(pattern)
            rows, cols = np.zeros((2, self.entries), np.int32)
            where = places if len(places) else slice(None)
            rows[where] = np.repeat(np.arange(self.rows, dtype=np.int32), np.diff(row_ptr))
            cols[where] = col_idx
            self._coordinates = rows, cols
        return self._coordinates

    def _arrays(self, pattern: Tensor) -> tuple[Array, Array, Array]:
        row_ptr, col_idx, places = np.split(pattern.numpy()[3:], [self.rows + 1, self.rows + 1 + self.entries])
        return row_ptr, col_idx, places


_PLANS: "weakref.WeakKeyDictionary[torch.UntypedStorage, _Plans]" = weakref.WeakKeyDictionary()


def plans_of(pattern: Tensor) -> _Plans:
    storage = pattern.untyped_storage()
    return _PLANS.get(storage) or _PLANS.setdefault(storage, _Plans(pattern))


def check_type(name: str, dtype: torch.dtype) -> None:
    if dtype not in _KINDS:
        raise Error(f"{name}: {dtype} values are not supported; use torch.float32 or torch.float64", "unsupported")


def _check_blocks(name: str, blocks: Tensor, rows: int, dtype: torch.dtype) -> None:
    if blocks.dtype != dtype or blocks.ndim < 2 or blocks.shape[-2] != rows:
        raise Error(
            f"{name} must be {dtype} blocks of {rows} rows, not {blocks.dtype} of the shape {tuple(blocks.shape)}"
        )


def _as_batch(blocks: Tensor) -> Array:
    """The same memory, if each row is contiguous and has a place of its own."""
    *batch, rows, columns = blocks.shape
    if (columns > 1 and blocks.stride(-1) != 1) or (rows > 1 and blocks.stride(-2) < columns):
        blocks = blocks.contiguous()
    array: Array = blocks.numpy(force=True)
    return array.reshape(math.prod(batch), rows, columns)


def _spmm(pattern: Tensor, values: Tensor, x: Tensor, rows: int, transposed: bool, expected_calls: int) -> Tensor:
    """A X or Aᵀ X, which has `rows`, for each block in the last two dimensions of `x`."""
    plans = plans_of(pattern)
    products = plans.products(pattern, values.dtype)
    _check_blocks("X", x, plans.rows if transposed else plans.cols, values.dtype)
    y = _spmm_result(pattern, values, x, rows, transposed, expected_calls)
    if y.numel() > 0:
        products.multiply(values.contiguous().numpy(force=True), _as_batch(x), _as_batch(y), transposed, expected_calls)
    return y


def _spmm_result(pattern: Tensor, values: Tensor, x: Tensor, rows: int, *_: Any) -> Tensor:
    return x.new_empty((*x.shape[:-2], rows, x.shape[-1]))


def _keep_for_spmm(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    pattern, values, x, _, ctx.transposed, ctx.expected_calls = inputs
    ctx.entries, ctx.x_rows = values.shape[0], x.shape[-2]
    ctx.save_for_backward(pattern, values if x.requires_grad else None, x if values.requires_grad else None)


def _spmm_gradients(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    pattern, values, x = ctx.saved_tensors
    of_values = of_x = None
    if ctx.needs_input_grad[1]:
        of_values = sddmm(pattern, *((x, gradient) if ctx.transposed else (gradient, x)), ctx.entries)
    if ctx.needs_input_grad[2]:
        of_x = spmm(pattern, values, gradient, ctx.x_rows, not ctx.transposed, ctx.expected_calls)
    return None, of_values, of_x, None, None, None


def _sddmm(pattern: Tensor, left: Tensor, right: Tensor, entries: int) -> Tensor:
    """The pattern's `entries` of left @ right.mT, summed over all blocks."""
    plans = plans_of(pattern)
    products = plans.products(pattern, left.dtype)
    _check_blocks("the left factor", left, plans.rows, left.dtype)
    _check_blocks("the right factor", right, plans.cols, left.dtype)
    if left.shape[:-2] != right.shape[:-2] or left.shape[-1] != right.shape[-1]:
        raise Error(f"factors of the shapes {tuple(left.shape)} and {tuple(right.shape)} do not match")
    if left.numel() == 0:
        return left.new_zeros(entries)
    values = _sddmm_result(pattern, left, right, entries)
    products.sample(
        *plans.coordinates(pattern), _as_batch(left), _as_batch(right), values.numpy(), torch.get_num_threads()
    )
    return values


def _sddmm_result(pattern: Tensor, left: Tensor, right: Tensor, entries: int) -> Tensor:
    return left.new_empty(entries)


def _keep_for_sddmm(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:3])


def _sddmm_gradients(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    pattern, left, right = ctx.saved_tensors
    of_left = of_right = None
    if ctx.needs_input_grad[1]:
        of_left = spmm(pattern, gradient, right, left.shape[-2], False, CALLS_OF_LEARNED_VALUES)
    if ctx.needs_input_grad[2]:
        of_right = spmm(pattern, gradient, left, right.shape[-2], True, CALLS_OF_LEARNED_VALUES)
    return None, of_left, of_right, None


def _register(name: str, arguments: str, compute: Any, result: Any, keep: Any, gradients: Any) -> Any:
    schema = f"({arguments}) -> Tensor"
    made = torch.library.custom_op(f"sparsewise::{name}", compute, mutates_args=(), device_types="cpu", schema=schema)
    made.register_fake(result)
    made.register_autograd(gradients, setup_context=keep)
    return getattr(torch.ops.sparsewise, name).default


spmm = _register(
    "spmm",
    "Tensor pattern, Tensor values, Tensor x, SymInt rows, bool transposed, SymInt expected_calls",
    _spmm,
    _spmm_result,
    _keep_for_spmm,
    _spmm_gradients,
)
sddmm = _register(
    "sddmm",
    "Tensor pattern, Tensor left, Tensor right, SymInt entries",
    _sddmm,
    _sddmm_result,
    _keep_for_sddmm,
    _sddmm_gradients,
)
