"""Races one product with no plan against SciPy's `A @ x`: python bench/multiply.py MATRIX...

A MATRIX is a file, or `terms` for generated term counts. Answers are checked first. Both sides then take turns, and
allocate their results. The figure is the ratio of the median times. Without a MATRIX it times small products.
"""

import argparse
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from texts import term_counts
from tools import print_table

import sparsewise as sw

TURNS = 5


def median_seconds(ours: Callable[[], Any], theirs: Callable[[], Any], turn_seconds: float) -> list[float]:
    start = time.perf_counter()
    expected = theirs()
    calls = max(1, round(turn_seconds / (time.perf_counter() - start)))
    tolerance = 1000 * np.finfo(expected.dtype).eps * abs(expected[:1000]).max(initial=1)
    if not np.allclose(ours()[::7], expected[::7], rtol=1000 * np.finfo(expected.dtype).eps, atol=tolerance):
        raise SystemExit("the answers differ")

    def seconds(product: Callable[[], Any]) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            product()
        return (time.perf_counter() - start) / calls

    times = [(seconds(ours), seconds(theirs)) for _ in range(TURNS)]
    return [statistics.median(each) for each in zip(*times, strict=True)]


def race(a: Any, block: str, options: argparse.Namespace) -> list[float]:
    """A block is a width, with F after it for column-major order."""
    width = int(block.removesuffix("F"))
    x = np.random.default_rng(0).random((a.shape[1], width) if width > 1 else a.shape[1]).astype(options.vectors)
    x = np.asfortranarray(x) if block.endswith("F") else x
    if options.threads:
        return median_seconds(lambda: sw.multiply(a, x, threads=options.threads), lambda: a @ x, options.turn)
    return median_seconds(lambda: sw.multiply(a, x), lambda: a @ x, options.turn)


def race_small(options: argparse.Namespace) -> None:
    rows = []
    for size in 4, 16, 64, 256, 1024, 2048, 4096, 8192, 16384:
        places = np.random.default_rng(0).integers(0, size, (2, 5 * size), dtype=np.int32)
        a = sp.csr_array((np.ones(5 * size, options.values), tuple(places)), shape=(size, size))
        times = [race(each, block, options) for block in options.blocks for each in (a, a.T)]
        rows.append([size, *(f"{ours * 1e6:.1f} / {theirs * 1e6:.1f}" for ours, theirs in times)])
    names = [f"{side}, {block}" for block in options.blocks for side in ("A", "A.T")]
    print_table("µs, ours / SciPy's, with 5 entries a row", ["rows", *names], rows)


def race_large(options: argparse.Namespace) -> None:
    ratios: dict[str, dict[str, float]] = defaultdict(dict)
    for name in options.matrices:
        a = term_counts() if name == "terms" else sw.read(name)
        if a.nnz < options.min_nonzeros:
            continue
        a.data = np.random.default_rng(0).uniform(0.5, 1.5, a.nnz).astype(options.values)
        label = Path(name).name.partition(".")[0]
        for block in options.blocks:
            for side, matrix in ("A", a), ("A.T", a.T):
                ours, theirs = race(matrix, block, options)
                ratios[f"{side}, {block}"][label] = theirs / ours
        print(f"{label:<24}", *(f"{each[label]:6.2f}" for each in ratios.values()), flush=True)
    rows = [
        [
            case,
            f"{statistics.geometric_mean(each.values()):.2f}",
            f"{min(each.values()):.2f}",
            min(each, key=each.__getitem__),
        ]
        for case, each in ratios.items()
    ]
    print_table("SciPy's time over ours", ["product, columns", "geometric mean", "worst", "on"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("matrices", nargs="*", metavar="MATRIX")
    parser.add_argument("--blocks", type=lambda text: text.split(","), default=["1"], help="such as 1,2,12,12F,100")
    parser.add_argument("--values", default="float64", help="the matrix's type")
    parser.add_argument("--vectors", default="float64", help="the dense operand's type")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--min-nonzeros", type=int, default=100_000)
    parser.add_argument("--turn", type=float, default=0.003, help="the seconds of each side's turn")
    options = parser.parse_args()
    race_large(options) if options.matrices else race_small(options)


if __name__ == "__main__":
    main()
