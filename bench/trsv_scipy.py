"""Races planned triangular solves against SciPy's: python bench/trsv_scipy.py MATRIX...

Each square MATRIX gives its lower triangle, with a dominant diagonal. SciPy has the faster of `spsolve_triangular` and
a SuperLU object that is made once. Answers are checked first. Both sides then take turns, and allocate their results.
"""

import argparse
import statistics
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from multiply import median_seconds
from scipy.sparse.linalg import splu, spsolve_triangular

import sparsewise as sw

CALLS = 1000
TURN_SECONDS = 0.003


def lower_triangle(a: Any) -> Any:
    below = sp.tril(a, -1, format="csr")
    below.data = np.random.default_rng(0).uniform(-1, 1, below.nnz)
    return sp.csr_array(below + sp.diags_array(1 + abs(below).sum(axis=1)))


def race(lower: Any) -> float:
    """SciPy's time over ours."""
    b = np.random.default_rng(1).random(lower.shape[0])
    ours = partial(sw.Trsv(lower, expected_calls=CALLS).apply, b)
    factored = splu(lower.tocsc(), permc_spec="NATURAL", diag_pivot_thresh=0)
    peers = partial(spsolve_triangular, lower, b), partial(factored.solve, b)
    turns = [median_seconds(ours, peer, TURN_SECONDS) for peer in peers]
    return min(theirs / own for own, theirs in turns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("matrices", nargs="+", metavar="MATRIX")
    parser.add_argument("--min-nonzeros", type=int, default=20_000)
    options = parser.parse_args()
    ratios = []
    for name in options.matrices:
        a = sp.csr_array(sw.read(name))
        if a.nnz >= options.min_nonzeros and a.shape[0] == a.shape[1]:
            ratios.append(race(lower_triangle(a)))
            print(f"{ratios[-1]:6.2f} {name}", flush=True)
    print(f"{len(ratios)} matrices: {statistics.geometric_mean(ratios):.2f}, at worst {min(ratios):.2f}")


if __name__ == "__main__":
    main()
