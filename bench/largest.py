"""Races the largest entries of each row of A Aᵀ against sparse_dot_topn: python bench/largest.py MATRIX...

A MATRIX is a file, or `terms:N` or `names:N` for the TF-IDF weights of the words of N generated documents, or of the
trigrams of N names. Both sides are handed the transpose as CSR, and use every core. Where the product is long, only
A's first rows are multiplied. Values are checked first, and the figure is the ratio of the median times.
It needs `pip install sparse_dot_topn`.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from sparse_dot_topn import sp_matmul_topn
from texts import term_counts, tf_idf, trigram_counts

import sparsewise as sw

# Each side's idle threads spin for a while.
PAUSE_SECONDS = 0.012


def load(name: str, options: argparse.Namespace) -> Any:
    kind, _, count = name.partition(":")
    if kind in ("terms", "names"):
        return tf_idf((term_counts if kind == "terms" else trigram_counts)(int(count)))
    a = sw.read(name)
    is_pattern = np.all(a.data == 1) and not options.ties
    a.data = np.random.default_rng(0).uniform(0.5, 1.5, a.nnz) if is_pattern else abs(a.data)
    a.eliminate_zeros()
    return a


def seconds(product: Callable[[], Any]) -> float:
    time.sleep(PAUSE_SECONDS)
    start = time.perf_counter()
    product()
    return time.perf_counter() - start


def race(matrix: Any, options: argparse.Namespace) -> list[float]:
    b = sp.csr_matrix(matrix.T.astype(options.values))
    products = np.cumsum(np.diff(b.indptr)[matrix.indices])
    rows = np.searchsorted(matrix.indptr, np.searchsorted(products, options.max_products))
    a = sp.csr_matrix(matrix[:rows].astype(options.values))
    cores = len(os.sched_getaffinity(0))

    def ours() -> Any:
        return sw.multiply(a, b, top_k=options.top_k, threshold=options.threshold)

    def theirs() -> Any:
        return sp_matmul_topn(a, b, options.top_k, options.threshold, n_threads=cores)

    found, expected = ours(), theirs()
    if not (np.array_equal(found.indptr, expected.indptr) and np.allclose(found.sum(1), expected.sum(1).A1)):
        raise SystemExit("the answers differ")
    times = [(seconds(ours), seconds(theirs)) for _ in range(options.turns)]
    return [statistics.median(each) for each in zip(*times, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("matrices", nargs="+", metavar="MATRIX")
    parser.add_argument("--top-k", type=int, default=10)
    parser.add_argument("--threshold", type=float)
    parser.add_argument("--values", default="float64")
    parser.add_argument("--ties", action="store_true", help="leave the values of a pattern at 1")
    parser.add_argument("--max-products", type=float, default=1e9)
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    ratios: dict[str, float] = {}
    for name in options.matrices:
        ours, theirs = race(load(name, options), options)
        label = Path(name).name.partition(".")[0]
        ratios[label] = theirs / ours
        print(f"{label:<28}{ours * 1e3:>9.2f} ms{theirs * 1e3:>9.2f} ms{theirs / ours:>8.2f}", flush=True)
    worst = min(ratios, key=ratios.__getitem__)
    mean = statistics.geometric_mean(ratios.values())
    print(f"{len(ratios)} matrices: geometric mean {mean:.2f}, worst {ratios[worst]:.2f} ({worst})")


if __name__ == "__main__":
    main()
