"""Races sparsewise.multiply against SciPy, A times its transpose with sorted rows: python bench/spgemm.py FOLDER

Both are handed the transpose as CSR. Values are made positive, since SciPy drops entries that cancel.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import sparsewise as sw


def scipy_product(a: Any, b: Any) -> Any:
    c = a @ b
    c.sort_indices()
    return c


def speed_up(a: Any, turns: int) -> float:
    """SciPy's median time over ours."""
    b = a.T.tocsr()
    ours, theirs = sw.multiply(a, b), scipy_product(a, b)
    if not (np.array_equal(ours.indices, theirs.indices) and np.allclose(ours.data, theirs.data, rtol=1e-12)):
        raise SystemExit("the answers differ")

    def seconds(product: Callable[[Any, Any], Any]) -> float:
        start = time.perf_counter()
        product(a, b)
        return time.perf_counter() - start

    our_times, their_times = zip(*((seconds(sw.multiply), seconds(scipy_product)) for _ in range(turns)), strict=True)
    return float(statistics.median(their_times) / statistics.median(our_times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--min-nonzeros", type=int, default=20000)
    parser.add_argument("--max-products", type=float, default=1e8)
    parser.add_argument("--every", type=int, default=1, help="take every n-th file")
    parser.add_argument("--complex", action="store_true", help="give the values random phases below 45 degrees")
    options = parser.parse_args()
    ratios: dict[str, float] = {}
    for path in sorted(options.folder.glob("*.mtx*"))[:: options.every]:
        a = sw.read(path)
        products = np.square(np.bincount(a.indices).astype(float)).sum()
        if a.nnz < options.min_nonzeros or products > options.max_products:
            continue
        a.data = np.random.default_rng(0).uniform(0.5, 1.5, a.nnz)
        if options.complex:
            a.data = a.data * np.exp(1j * np.random.default_rng(1).uniform(0, np.pi / 4, a.nnz))
        ratios[path.name] = speed_up(a, options.turns)
        print(f"{path.name:<36}{ratios[path.name]:>8.2f}", flush=True)
    if not ratios:
        raise SystemExit("no matrix to multiply")
    worst = min(ratios, key=ratios.__getitem__)
    mean = statistics.geometric_mean(ratios.values())
    print(f"{len(ratios)} matrices: geometric mean {mean:.2f}, worst {ratios[worst]:.2f} ({worst})")


if __name__ == "__main__":
    main()
