"""The largest entries of each row of a product of two sparse matrices."""

import numbers
from typing import Any

import numpy as np
import scipy.sparse

from sparsewise import _core
from sparsewise._arrays import Csr, as_csr, working_type
from sparsewise._errors import Error
from sparsewise._options import Options, native_options
from sparsewise._spgemm import Operand


def multiply_largest(a: Any, b: Any, top_k: Any, threshold: Any, largest_first: bool, options: Options) -> Any:
    if top_k is not None and (isinstance(top_k, bool) or not isinstance(top_k, numbers.Integral) or top_k < 0):
        raise Error(f"top_k must be an integer of 0 or more, not {top_k!r}")
    if threshold is not None and not isinstance(threshold, numbers.Real):
        raise Error(f"threshold must be a real number, not {threshold!r}")
    is_single = {_real_type(a, "a"), _real_type(b, "b")} == {np.float32}
    first, second = (_operand(each, np.float32 if is_single else np.float64) for each in (a, b))
    top_k = None if top_k is None else min(int(top_k), b.shape[1])
    threshold = None if threshold is None else float(threshold)
    fields = _core.multiply_largest(first, second, top_k, threshold, bool(largest_first), native_options(options))
    product = Csr(*fields).to_scipy()
    if not largest_first:
        product.has_canonical_format = True
    return product


def _real_type(matrix: Any, name: str) -> type:
    if not scipy.sparse.issparse(matrix):
        raise Error(f"with top_k or a threshold, {name} must be a SciPy sparse matrix, not {type(matrix).__name__}")
    if matrix.dtype.kind == "c":
        raise Error(f"{name} is complex, and complex values have no largest", "unsupported")
    return working_type(matrix.dtype, name)


def _operand(matrix: Any, dtype: type) -> Operand:
    transposed = matrix.format == "csc"
    return Operand(as_csr(matrix.T if transposed else matrix, dtype)[0], transposed)
