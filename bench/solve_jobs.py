"""The jobs of the solvers' race: what each contestant is given, and the check of its answers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import breadth_first_order

RTOL = 1e-8
# A Krylov method stops on its own residual, which drifts a little from the true one.
DRIFT = 1.25


@dataclass
class Job:
    """Step k solves (A + (k + 1) change) x = b[k]. Without `change`, every step has the same matrix."""

    a: Any
    b: Any
    change: Any = None
    block_size: int = 1
    whole_steps: int = 1  # More than len(b) if the steps are a sample.

    def weight(self, step: int) -> float:
        """How many steps of the whole job this one stands for."""
        return (self.whole_steps - 1) / (len(self.b) - 1) if step else 1

    def matrix(self, step: int) -> Any:
        if self.change is None:
            return self.a
        return sp.csr_array((self.a.data + (step + 1) * self.change, self.a.indices, self.a.indptr), self.a.shape)

    def write(self, folder: Path) -> None:
        """In the form that solve_job.hpp reads, with what the peers are told about the matrix."""
        a = self.matrix(0)
        symmetric = is_symmetric(a)
        definite = symmetric and bool(np.all(a.diagonal().real > 0))
        facts = *self.b.shape[::-1], self.whole_steps, self.block_size, symmetric, definite, has_constant_null_space(a)
        (folder / "job.txt").write_text(" ".join(str(int(fact)) for fact in facts))
        self.a.indptr.astype(np.int32, copy=False).tofile(folder / "row_ptr")
        self.a.indices.astype(np.int32, copy=False).tofile(folder / "col_idx")
        self.a.data.tofile(folder / "values")
        (np.empty(0) if self.change is None else self.change).tofile(folder / "change")
        self.b.tofile(folder / "b")
        if np.iscomplexobj(a):
            (folder / "complex").touch()

    @staticmethod
    def read(folder: Path) -> "Job":
        rows, steps, whole_steps, block_size, *_ = map(int, (folder / "job.txt").read_text().split())
        dtype = complex if (folder / "complex").exists() else float
        pattern = (np.fromfile(folder / name, np.int32) for name in ("col_idx", "row_ptr"))
        a = sp.csr_array((np.fromfile(folder / "values", dtype), *pattern), (rows, rows))
        change = np.fromfile(folder / "change", dtype)
        b = np.fromfile(folder / "b", dtype).reshape(steps, rows)
        return Job(a, b, change if change.size else None, block_size, whole_steps)

    def is_solved(self, step: int, x: Any, strictly: bool = False) -> bool:
        """Unless `strictly`, a residual that rounding alone explains passes too, up to 100 times the tolerance."""
        a, b = self.matrix(step), self.b[step]
        residual, aim = np.linalg.norm(b - a @ x), RTOL * np.linalg.norm(b)
        if residual <= DRIFT * aim:
            return True
        rounding = 16 * np.finfo(float).eps * np.linalg.norm(abs(a) @ abs(x))
        return not strictly and bool(residual <= min(rounding, 100 * aim))


def is_symmetric(a: Any) -> bool:
    probe = np.random.default_rng(0).standard_normal(a.shape[0])
    product = a @ probe
    return bool(np.linalg.norm(product - a.T @ probe) <= 1e-13 * np.linalg.norm(product))


def has_constant_null_space(a: Any) -> bool:
    return bool(np.all(abs(a @ np.ones(a.shape[0])) <= 1e-12 * abs(a.diagonal())))


def right_sides(a: Any, b: Any, count: int) -> Any:
    """The load b, then b with noise of its own size, so that no solution predicts the next."""
    noise = np.random.default_rng(1).standard_normal((count - 1, len(b))) * np.sqrt(np.mean(abs(b) ** 2))
    if count > 1 and has_constant_null_space(a):
        noise -= noise.mean(axis=1, keepdims=True)
    return np.vstack([b, b + noise])


def smooth_field(a: Any) -> Any:
    """Between 0 and 1, and varying slowly with the graph distance from the first unknown."""
    order = breadth_first_order(a, 0, return_predecessors=False)
    field = np.zeros(a.shape[0])
    field[order] = np.sin(np.linspace(0, 2 * np.pi, len(order))) ** 2
    return field


def newton_change(a: Any, steps: int) -> Any:
    """What a step adds to the values, so that over all steps the coefficient grows up to threefold in places.

    The change is G A G for a smooth diagonal G, which keeps symmetry and definiteness. Where the rows add up to
    zero or A is a graph Laplacian, its diagonal is made to keep the row sums instead.
    """
    field = smooth_field(a)
    rows = np.repeat(np.arange(a.shape[0]), np.diff(a.indptr))
    change = a.data * field[rows] * field[a.indices] * (2 / steps)
    diagonal = rows == a.indices
    if has_constant_null_space(a) or np.all(a.data[~diagonal] <= 0):
        change[diagonal] -= np.bincount(rows, change, a.shape[0])[rows[diagonal]]
    return change
