"""Sparse linear algebra that chooses the fastest solver and kernel for each matrix."""

from typing import TYPE_CHECKING

from sparsewise._accelerate import Acceleration, accelerate
from sparsewise._core import Report, SolverReport, __version__
from sparsewise._errors import Error, NotApplicable, NotConverged
from sparsewise._io import read, write
from sparsewise._multiply import multiply
from sparsewise._options import kernels
from sparsewise._pearson import correlation_ratio, pearson
from sparsewise._preconditioner import Preconditioner
from sparsewise._solve import SolveResult, bicgstab, cocg, gmres, minres, pcg
from sparsewise._solver import Solver, solve, solver_methods
from sparsewise._spgemm import Spgemm, triple_product
from sparsewise._spmm import Spmm
from sparsewise._spmv import Spmv
from sparsewise._trsv import Trsv

if TYPE_CHECKING:
    from sparsewise._estimators import LsSvm, PearsonSelector
else:

    def __getattr__(name: str) -> type:
        """The estimators load on first use, because importing scikit-learn takes most of a second."""
        if name not in ("LsSvm", "PearsonSelector"):
            raise AttributeError(f"module 'sparsewise' has no attribute {name!r}")
        from sparsewise import _estimators

        return getattr(_estimators, name)


__all__ = [
    "Acceleration",
    "Error",
    "LsSvm",
    "NotApplicable",
    "NotConverged",
    "PearsonSelector",
    "Preconditioner",
    "Report",
    "SolveResult",
    "Solver",
    "SolverReport",
    "Spgemm",
    "Spmm",
    "Spmv",
    "Trsv",
    "__version__",
    "accelerate",
    "bicgstab",
    "cocg",
    "correlation_ratio",
    "gmres",
    "kernels",
    "minres",
    "multiply",
    "pcg",
    "pearson",
    "read",
    "solve",
    "solver_methods",
    "triple_product",
    "write",
]
