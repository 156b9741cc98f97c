"""Complex values against SciPy: whole programs that find a ground state and evolve it, and the product alone.

bench/study.sh quantum programs [RECIPE...]
bench/study.sh quantum products [FILE or RECIPE...]
"""

import argparse
import statistics
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import eigsh, expm_multiply
from tools import print_table, sparsewise

import sparsewise as sw

RECIPES = ["spinchain:spins=18", "tightbinding:rows=1e5,disorder=4"]
LEAST_NONZEROS = 20_000
SECONDS_A_BATCH = 0.003
TIME = 4.0  # In units of the hopping.


def load(source: str) -> Any:
    if Path(source).exists():
        return sw.read(source)
    with tempfile.TemporaryDirectory() as folder:
        sparsewise("generate", source, Path(folder) / "a.npz")
        return sw.read(Path(folder) / "a.npz")


def random_state(size: int) -> Any:
    state = np.random.default_rng(0).normal(size=2 * size).view(complex)
    return state / np.sqrt(np.sum(abs(state) ** 2))


def with_phases(a: Any) -> Any:
    """D A Dᴴ for random phases D. It is Hermitian if A is symmetric, and has no two values alike to compress."""
    if a.dtype.kind == "c":
        return a
    angles = np.random.default_rng(1).uniform(0, 2 * np.pi, max(a.shape))
    turns = np.repeat(angles[: a.shape[0]], np.diff(a.indptr)) - angles[a.indices]
    return sp.csr_array((a.data * np.exp(1j * turns), a.indices, a.indptr), a.shape)


def ground_state(h: Any, start: Any, planned: bool) -> Any:
    return eigsh(sw.Spmv(h) if planned else h, k=1, which="SA", v0=start, tol=1e-8)[0]


def evolution(h: Any, start: Any, planned: bool) -> Any:
    if planned:
        return expm_multiply(-1j * TIME * sw.Spmv(h), start, traceA=-1j * TIME * h.trace())
    return expm_multiply(-1j * TIME * h, start)


def race(program: Callable[[bool], Any], turns: int) -> tuple[float, float]:
    """The best times without a plan and with one. Planning is counted."""
    results: dict[bool, Any] = {}

    def run(planned: bool) -> None:
        results[planned] = program(planned)

    seconds = [[timeit.timeit(partial(run, planned), number=1) for planned in (False, True)] for _ in range(turns)]
    np.testing.assert_allclose(results[True], results[False], rtol=1e-7, atol=1e-10)
    before, after = np.min(seconds, axis=0)
    return before, after


def programs(sources: list[str], turns: int) -> None:
    rows = []
    for source in sources:
        h = load(source)
        for name, program in ("eigsh", ground_state), ("expm_multiply", evolution):
            before, after = race(partial(program, h, random_state(h.shape[0])), turns)
            rows.append([source, name, f"{before:.2f} s", f"{after:.2f} s", f"{before / after:.2f}x"])
    print_table("Whole programs", ["matrix", "program", "SciPy", "on a plan", "speed-up"], rows)


def product_speedup(a: Any, turns: int) -> tuple[float, str]:
    """Of `op @ x` over `a @ x`, once the default plan is made."""
    op, x = sw.Spmv(a, expected_calls=1000), random_state(a.shape[1])
    # Nothing here calls BLAS, whose threads would go on spinning on the cores that are being timed.
    assert np.all(abs(op @ x - a @ x) <= 1e-13 * (abs(a) @ abs(x)))
    calls = [partial(each.__matmul__, x) for each in (a, op)]
    number = max(3, int(SECONDS_A_BATCH / timeit.timeit(calls[0], number=1)))
    scipys, ours = np.min([[timeit.timeit(call, number=number) for call in calls] for _ in range(turns)], axis=0)
    return scipys / ours, op.kernel


def products(sources: list[str], turns: int) -> None:
    rows, speedups = [], []
    for source in sources:
        if (a := load(source)).nnz >= LEAST_NONZEROS:
            speedup, kernel = product_speedup(with_phases(a), turns)
            speedups.append(speedup)
            rows.append([Path(source).name, a.nnz, kernel, f"{speedup:.2f}x"])
    print_table("Products in complex128", ["matrix", "nonzeros", "kernel", "over SciPy"], rows)
    print(
        f"\n{len(rows)} matrices: geometric mean {statistics.geometric_mean(speedups):.2f}x, worst {min(speedups):.2f}x"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("race", choices=["programs", "products"])
    parser.add_argument("sources", nargs="*", default=RECIPES, help="matrix files or recipes")
    parser.add_argument("--turns", type=int, default=3, help="the best counts")
    arguments = parser.parse_args()
    (programs if arguments.race == "programs" else products)(arguments.sources, arguments.turns)


if __name__ == "__main__":
    main()
