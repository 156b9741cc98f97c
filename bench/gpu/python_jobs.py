"""Whole Python jobs on a GPU, with default settings and planning counted: python_jobs.py OUTPUT.tsv

Each starts from a matrix that is on the device, and races the faster of CuPy and PyTorch. Answers are compared first.
"""

import csv
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cupy
import cupyx.scipy.sparse
import cupyx.scipy.sparse.linalg
import numpy as np
import scipy.sparse
import torch

import sparsewise as sw

POWER_STEPS = 300
SWEEPS = 20
RTOL = 1e-8
TURNS = 3
MOST_PRODUCTS = 2e8  # Past this, cuSPARSE's workspace takes tens of gigabytes.

Job = dict[str, Callable[[], Any]]  # By library, with ours first. Each gives a vector or a matrix.


def laplacian(links: Any) -> Any:
    """Of a graph with random weights, and shifted to be positive definite."""
    half = scipy.sparse.triu(links + links.T, 1, format="csr")
    half.data = np.random.default_rng(1).uniform(0.5, 1.5, half.nnz)
    weights = half + half.T
    return scipy.sparse.csr_matrix(scipy.sparse.diags_array(1.0001 * weights.sum(axis=1) + 1e-3) - weights)


def path(nodes: int) -> Any:
    return scipy.sparse.diags_array([1.0, 1.0, 1.0], offsets=[-1, 0, 1], shape=(nodes, nodes))


def matrices() -> Iterator[tuple[str, Any]]:
    kron, kronsum = partial(scipy.sparse.kron, format="csr"), scipy.sparse.kronsum
    yield "plate of 90,000 rows", laplacian(kronsum(path(300), path(300)))
    yield "cube of 1,000,000 rows", laplacian(kronsum(kronsum(path(100), path(100)), path(100)))
    yield "solid of 81,000 rows", laplacian(kron(kron(kron(path(30), path(30)), path(30)), np.ones((3, 3))))
    nodes, random = 300_000, np.random.default_rng(2)
    ends = (nodes * random.random((2, 4 * nodes)) ** 2).astype(np.int32)
    yield "graph of 300,000 rows", laplacian(scipy.sparse.csr_array((np.ones(4 * nodes), ends), shape=(nodes, nodes)))


def in_torch(a: Any) -> Any:
    return torch.sparse_csr_tensor(*map(torch.from_dlpack, (a.indptr, a.indices, a.data)), size=a.shape)


def power_iteration(a: Any, b: Any) -> Job:
    def iterate(operator: Any) -> Any:
        x = torch.from_dlpack(b)
        for _ in range(POWER_STEPS):
            x = operator @ x
            x /= torch.linalg.vector_norm(x)
        return x

    def in_cupy() -> Any:
        x = b
        for _ in range(POWER_STEPS):
            x = a @ x
            x /= cupy.linalg.norm(x)
        return x

    tensor = in_torch(a)
    return {
        "ours": lambda: iterate(sw.Spmv(tensor, device="cuda")),
        "PyTorch": lambda: iterate(tensor),
        "CuPy": in_cupy,
    }


def gauss_seidel(a: Any, b: Any) -> Job:
    lower, upper = cupyx.scipy.sparse.tril(a, format="csr"), cupyx.scipy.sparse.triu(a, 1, format="csr")
    lower_tensor = in_torch(lower)

    def sweep(solve: Callable[[Any], Any], rest: Any, side: Any) -> Any:
        x = side
        for _ in range(SWEEPS):
            x = solve(side - rest @ x)
        return x

    def solve_in_torch(side: Any) -> Any:
        return torch.triangular_solve(side[:, None], lower_tensor, upper=False).solution[:, 0]

    return {
        "ours": lambda: sweep(sw.Trsv(lower, device="cuda").apply, sw.Spmv(upper, device="cuda"), b),
        "PyTorch": partial(sweep, solve_in_torch, in_torch(upper), torch.from_dlpack(b)),
        "CuPy": partial(sweep, partial(cupyx.scipy.sparse.linalg.spsolve_triangular, lower), upper, b),
    }


def conjugate_gradients(a: Any, b: Any) -> Job:
    def in_cupy() -> Any:
        inverse = 1 / a.diagonal()
        jacobi = cupyx.scipy.sparse.linalg.LinearOperator(a.shape, lambda r: inverse * r, dtype=a.dtype)
        return cupyx.scipy.sparse.linalg.cg(a, b, rtol=RTOL, M=jacobi)[0]

    return {"ours": lambda: sw.pcg(a, b, rtol=RTOL, device="cuda").x, "CuPy": in_cupy}


def square(a: Any, _b: Any) -> Job:
    if float(cupy.diff(a.indptr)[a.indices].sum()) > MOST_PRODUCTS:
        return {}
    tensor = in_torch(a)
    return {"ours": lambda: sw.multiply(a, a, device="cuda"), "PyTorch": lambda: tensor @ tensor, "CuPy": lambda: a @ a}


def as_vector(answer: Any, b: Any) -> Any:
    """A matrix is compared by its product with b."""
    if isinstance(answer, torch.Tensor):
        return cupy.from_dlpack((answer if answer.ndim == 1 else answer @ torch.from_dlpack(b)).contiguous())
    return answer if answer.ndim == 1 else answer @ b


def seconds_of(run: Callable[[], Any]) -> float:
    started = time.perf_counter()
    run()
    cupy.cuda.Device().synchronize()
    return time.perf_counter() - started


def race(job: Job, b: Any) -> dict[str, float]:
    ours, *others = (as_vector(run(), b) for run in job.values())
    for library, theirs in zip(list(job)[1:], others, strict=True):
        if not cupy.linalg.norm(ours - theirs) <= 1e-5 * cupy.linalg.norm(theirs):
            sys.exit(f"our answer differs from {library}'s")
    turns = [[seconds_of(run) for run in job.values()] for _ in range(TURNS)]
    return dict(zip(job, np.min(turns, axis=0), strict=True))


def main(results: Path) -> None:
    with results.open("w", buffering=1) as file:
        lines = csv.writer(file, delimiter="\t", lineterminator="\n")
        lines.writerow(["task", "kind", "matrix", "seconds", "peer", "peer_seconds"])
        for name, matrix in matrices():
            a = cupyx.scipy.sparse.csr_matrix(matrix)
            b = cupy.asarray(np.random.default_rng(3).random(a.shape[0]))
            for make in power_iteration, gauss_seidel, conjugate_gradients, square:
                if job := make(a, b):
                    seconds = race(job, b)
                    print(make.__name__, name, {library: f"{each:.3e}" for library, each in seconds.items()})
                    ours, peer = seconds.pop("ours"), min(seconds, key=seconds.__getitem__)
                    lines.writerow([make.__name__, "generated", name, f"{ours:.3e}", peer, f"{seconds[peer]:.3e}"])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
