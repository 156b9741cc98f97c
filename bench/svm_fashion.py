"""Races sw.LsSvm on Fashion-MNIST against the same method in NumPy, and against scikit-learn's SVC and Nystroem."""

import argparse
import gzip
import itertools
import pickle
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.linalg
import threadpoolctl
from doc_tables import DocTable
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import sparsewise as sw

GAMMA = 0.02
REGULARIZATION = 0.1
# Few landmarks regularise by themselves. On the validation rows this gains a tenth of a point, and gamma changes less.
LANDMARK_REGULARIZATION = 0.01
SAMPLES_PER_LANDMARK = 10
VALIDATION_ROWS = 10_000


def read(folder: Path, part: str) -> tuple[Any, Any]:
    images, labels = (
        np.frombuffer(gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes()), np.uint8, offset=offset)
        for name, offset in (("images-idx3", 16), ("labels-idx1", 8))
    )
    return images.reshape(len(labels), -1) / np.float32(255), labels


def kernel(A: Any, B: Any) -> Any:
    """In place, and by the symmetric product where A is B."""
    values = A @ B.T
    values *= 2 * GAMMA
    values -= GAMMA * np.einsum("ij,ij->i", A, A)[:, None]
    values -= GAMMA * np.einsum("ij,ij->i", B, B)
    return np.exp(np.minimum(values, 0, out=values), out=values)


class NumPySvm:
    """The exact method, one pair of classes at a time, with no copy or check that it can do without."""

    def fit(self, X: Any, y: Any) -> None:
        self.centre = X.mean(axis=0)
        self.samples = X - self.centre
        self.pairs = list(itertools.combinations(np.unique(y), 2))
        self.weights = np.zeros((len(X), len(self.pairs)), X.dtype)
        for k, (first, second) in enumerate(self.pairs):
            own = (y == first) | (y == second)
            samples = self.samples[own]
            matrix = kernel(samples, samples)
            np.fill_diagonal(matrix, 1 + REGULARIZATION)
            factor = scipy.linalg.cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
            sides = np.where(y[own] == first, 1, -1).astype(X.dtype)
            self.weights[own, k] = scipy.linalg.cho_solve(factor, sides, check_finite=False)

    def score(self, T: Any, truth: Any) -> float:
        margins = kernel(T - self.centre, self.samples) @ self.weights
        winners = np.where(margins >= 0, *np.transpose(self.pairs))
        return float(np.mean([np.bincount(row).argmax() for row in winners] == truth))


def runners(rows: int, threads: int | None, memory_limit: float | None) -> dict[str, tuple[str, Callable[[], Any]]]:
    """By name, the row's label and the model."""
    landmarks = rows // SAMPLES_PER_LANDMARK
    limited = f", within {memory_limit / 1e6:,g} MB" if memory_limit else ""

    def ours(label: str, **how: Any) -> tuple[str, Callable[[], Any]]:
        how["regularization"] = LANDMARK_REGULARIZATION if "landmarks" in how else REGULARIZATION
        return label + limited, lambda: sw.LsSvm(gamma=GAMMA, threads=threads, memory_limit=memory_limit, **how)

    def nystroem() -> Any:
        features = Nystroem(gamma=GAMMA, n_components=landmarks, random_state=0)
        return make_pipeline(features, RidgeClassifier(LANDMARK_REGULARIZATION, copy_X=False))

    return {
        "exact": ours("exact", groups=1),
        "3": ours("3 groups", groups=3),
        "9": ours("9 groups", groups=9),
        "9-even": ours("9 groups, low discrepancy", groups=9, low_discrepancy=True),
        "9-overlap": ours("9 groups of a third each", groups=9, group_share=1 / 3),
        "3-refined": ours("3 groups, refined", groups=3, refine=True),
        "9-refined": ours("9 groups, refined", groups=9, refine=True),
        "compact": ours(f"{landmarks:,} landmarks", landmarks=landmarks),
        "compact-all": ours(f"{landmarks:,} landmarks, one against all", landmarks=landmarks, one_vs_all=True),
        "compact-probability": ours(f"{landmarks:,} landmarks, probabilities", landmarks=landmarks, probability=True),
        "numpy": ("exact, in NumPy and SciPy", NumPySvm),
        "nystroem": (f"scikit-learn's `Nystroem` of {landmarks:,} and `RidgeClassifier`", nystroem),
        "svc": ("scikit-learn's `SVC`, C = 10", lambda: SVC(C=10, gamma=GAMMA, cache_size=2000)),
    }


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runners", nargs="+", choices=runners(0, None, None))
    parser.add_argument("--folder", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--train", type=int, default=20_000, help="how many training images")
    parser.add_argument("--memory-limit", type=float)
    parser.add_argument("--processor-time", action="store_true", help="on one thread, for a machine that is busy")
    purpose = parser.add_mutually_exclusive_group()
    purpose.add_argument("--validate", action="store_true", help="judge on the last training images, to choose by")
    purpose.add_argument("--write", action="store_true", help="put the rows into docs/results/svm.md")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    (X, y), test = read(options.folder, "train"), read(options.folder, "t10k")
    if options.validate:
        X, y, test = X[:-VALIDATION_ROWS], y[:-VALIDATION_ROWS], (X[-VALIDATION_ROWS:], y[-VALIDATION_ROWS:])
    X, y = X[: options.train], y[: options.train]
    threads, clock = (1, time.process_time) if options.processor_time else (None, time.perf_counter)
    threadpoolctl.threadpool_limits(threads)
    for blas in threadpoolctl.ThreadpoolController().select(user_api="blas").info():
        print(f"BLAS: {blas['internal_api']} {blas['version']}, {blas.get('architecture')}")
    header = ["method", "accuracy", "fit", "clock", "iterations", "model"]
    table = DocTable("svm.md", f"{len(X):,} images", header, options.write)
    for name in options.runners:
        label, make = runners(len(X), threads, options.memory_limit)[name]
        model = make()
        time.sleep(0.3)  # The last runner's threads spin for a while.
        start = clock()
        model.fit(X, y)
        timed = f"{clock() - start:.3g} s", "processor" if options.processor_time else "wall"
        size = f"{len(pickle.dumps(model)) / 1e6:.1f} MB"
        table.add(label, f"{model.score(*test):.1%}", *timed, getattr(model, "iterations_", 0) or "", size)


if __name__ == "__main__":
    main()
