import os
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import DTypeLike

from sparsewise import _core
from sparsewise._arrays import VALUE_TYPES, Csr, as_csr
from sparsewise._errors import Error

Symmetry = Literal["general", "symmetric", "skew-symmetric", "hermitian"]


def read(path: str | os.PathLike[str], dtype: DTypeLike | None = None) -> Any:
    """Reads a Matrix Market, Harwell-Boeing, Rutherford-Boeing or .npz file into a `scipy.sparse.csr_array`.

    It may be compressed or archived. Rows come sorted, with duplicates summed and both triangles of a symmetric
    file stored. The values are float64, or complex128 if the file is complex, unless `dtype` says otherwise. A real
    `dtype` for a complex file is refused.
    """
    asked = None if dtype is None else np.dtype(dtype)
    if asked is not None and asked not in VALUE_TYPES:
        raise Error(f"dtype must be float32 or float64, or complex64 or complex128, not {asked}")
    is_single = asked is not None and asked in (np.float32, np.complex64)
    matrix = Csr(*_core.read(os.fspath(path), is_single, None if asked is None else asked.kind == "c")).to_scipy()
    matrix.has_canonical_format = True
    return matrix


def write(path: str | os.PathLike[str], matrix: Any, symmetry: Symmetry = "general") -> None:
    """Writes any SciPy sparse matrix: as Rutherford-Boeing if `path` ends in .rb, as Harwell-Boeing for .hb, in SciPy's
    format for .npz, and else as Matrix Market. Text is compressed if .gz, .bz2, .xz or .zst follows.

    With another `symmetry`, which the matrix must have exactly, text holds one triangle. The values read back exactly,
    so integers beyond 2^53 are refused. A failure leaves an older file of that name as it was.
    """
    symmetries = get_args(Symmetry)
    if symmetry not in symmetries:
        raise Error(f"symmetry cannot be {symmetry!r}; use one of {', '.join(symmetries)}")
    csr = as_csr(matrix)[0]
    if matrix.dtype.kind in "iu" and matrix.dtype.itemsize == 8:
        _refuse_rounding(matrix.tocoo())
    _core.write(os.fspath(path), csr, symmetries.index(symmetry))


def _refuse_rounding(matrix: Any) -> None:
    beyond = np.flatnonzero((matrix.data > 2**53) | (matrix.data < -(2**53)))
    if beyond.size:
        value, row = matrix.data[beyond[0]], matrix.row[beyond[0]]
        raise Error(f"row {row}: the integer {value} is beyond 2^53, so it cannot be written exactly", "too_large")
