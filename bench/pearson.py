"""Races feature ranking against scikit-learn, and against the fastest way found to read the table once."""

import argparse
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import threadpoolctl
from doc_tables import DocTable
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.feature_selection import SelectKBest, VarianceThreshold, f_classif, r_regression
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sparsewise as sw

SHAPES = ((1000, 10_000), (1000, 100_000), (10_000, 10_000))
ROUNDS = 3
CLASSES = 10


def seconds(work: Callable[[], object]) -> float:
    """The median call of a tenth of a second's worth."""
    times: list[float] = []
    while sum(times) < 0.1:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def check(X: Any, y: Any, labels: Any) -> None:
    np.testing.assert_allclose(sw.pearson(X, y)[::97], r_regression(X[:, ::97], y), atol=1e-4)
    squares = sw.correlation_ratio(X, labels)[::97] ** 2
    f = squares / (1 - squares) * (len(X) - CLASSES) / (CLASSES - 1)
    np.testing.assert_allclose(f, f_classif(X[:, ::97].astype(np.float64), labels)[0], rtol=1e-6)


def race(X: Any, y: Any, pool: ThreadPoolExecutor, threads: int) -> list[str]:
    labels = np.arange(len(X)) % CLASSES
    check(X, y, labels)
    rows = X if X.flags.c_contiguous else X.T
    ones = np.ones(rows.shape[1], X.dtype)
    runners: list[Callable[[], object]] = [
        lambda: sw.pearson(X, y),
        lambda: list(pool.map(np.max, np.array_split(rows, threads))),
        lambda: rows @ ones,
    ]
    rounds = []
    for _ in range(ROUNDS):
        time.sleep(0.15)  # BLAS's threads spin for a while.
        rounds.append([seconds(work) for work in runners])
    ours, *passes = np.median(rounds, axis=0)
    # The peers copy the table, and the first touch of fresh memory can cost ten times their work.
    peer = min(seconds(lambda: r_regression(X, y)) for _ in range(2))
    class_peer = min(seconds(lambda: f_classif(X, labels)) for _ in range(2))
    ratio = min(seconds(lambda: sw.correlation_ratio(X, labels)) for _ in range(2))
    times = f"{1e3 * ours:.1f}", f"{ours / min(passes):.2f}", f"{peer / ours:.0f}x"
    return [*times, f"{1e3 * ratio:.0f}", f"{class_peer / ratio:.1f}x"]


def speed(write: bool) -> None:
    blas = threadpoolctl.ThreadpoolController().select(user_api="blas").info()[0]
    print(f"BLAS: {blas['internal_api']} {blas['version']}, {blas.get('architecture')}, {blas['num_threads']} threads")
    header = [
        "table",
        "`pearson`, ms",
        "in passes",
        "over `r_regression`",
        "`correlation_ratio`, ms",
        "over `f_classif`",
    ]
    table = DocTable("pearson.md", "speed", header, write)
    random = np.random.default_rng(0)
    with ThreadPoolExecutor(blas["num_threads"]) as pool:
        for dtype in (np.float32, np.float64):
            cells = random.random(max(rows * cols for rows, cols in SHAPES), dtype)
            for rows, cols in SHAPES:
                y = random.random(rows, dtype)
                layouts = cells[: rows * cols].reshape(rows, cols), cells[: rows * cols].reshape(cols, rows).T
                races = [race(X, y, pool, blas["num_threads"]) for X in layouts]
                table.add(f"{rows:,} x {cols:,}, `{cells.dtype}`", *map(", ".join, zip(*races, strict=True)))


def accuracy(write: bool) -> None:
    header = ["data", "kept", "by Pearson's r", "by default", "with mRMR", "`SelectKBest`"]
    table = DocTable("pearson.md", "accuracy", header, write)
    for name, load, k in ("digits", load_digits, 10), ("wine", load_wine, 3), ("breast cancer", load_breast_cancer, 5):
        X, y = load(return_X_y=True)
        ours = sw.PearsonSelector(k, measure="pearson"), sw.PearsonSelector(k), sw.PearsonSelector(k, mrmr=True)
        models = [
            make_pipeline(VarianceThreshold(), selector, StandardScaler(), LogisticRegression(max_iter=1000))
            for selector in (*ours, SelectKBest(k=k))
        ]
        scores = (f"{cross_val_score(model, X, y).mean():.1%}" for model in models)
        table.add(f"{name}, {len(set(y))} classes", f"{k} of {X.shape[1]}", *scores)


def main() -> None:
    studies = {"speed": speed, "accuracy": accuracy}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=studies)
    parser.add_argument("--write", action="store_true", help="put the rows into docs/results/pearson.md")
    options = parser.parse_args()
    for name in [options.only] if options.only else studies:
        studies[name](options.write)


if __name__ == "__main__":
    main()
