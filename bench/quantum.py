"""Races whole programs that find a ground state and evolve it, against SciPy: bench/study.sh quantum [RECIPE...]"""

import argparse
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse.linalg import eigsh, expm_multiply
from tools import print_table, sparsewise

import sparsewise as sw

RECIPES = ["spinchain:spins=18", "tightbinding:rows=1e5,disorder=4"]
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", default=RECIPES, help="matrix files or recipes")
    parser.add_argument("--turns", type=int, default=3, help="the best counts")
    arguments = parser.parse_args()
    programs(arguments.sources, arguments.turns)


if __name__ == "__main__":
    main()
