"""Ranking for a target of several classes, and the selection that passes over redundant columns."""

import json
import os
import subprocess
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.stats
from sklearn.datasets import load_digits
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import sparsewise as sw

NAMES = np.array(["ash", "elm", "fir", "oak"])


@pytest.fixture
def table():
    """Half zeros. The first column tells the classes apart best, but does not rise with their codes."""
    random = np.random.default_rng(0)
    y = random.integers(4, size=400)
    means = random.normal(size=(4, 9)) / 2
    means[:, 0] = 6, 0, 0, 6
    return np.maximum(random.normal(size=(400, 9)) + means[y], 0), y


def ratio_of(f, rows, classes):
    between = f * (classes - 1)
    return np.sqrt(between / (between + rows - classes))


def by_scipy(X, y):
    ratios = []
    for column in X.astype(float).T:
        known = ~np.isnan(column + y)
        groups = [column[known & (y == each)] for each in np.unique(y[known])]
        ratios.append(ratio_of(scipy.stats.f_oneway(*groups).statistic, known.sum(), len(groups)))
    return np.array(ratios)


def layouts(X):
    return X, np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2], scipy.sparse.csr_array(X)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16])
def test_every_layout_matches_scipy(table, dtype):
    X, y = (10 * table[0]).astype(dtype), table[1]
    for layout in layouts(X):
        np.testing.assert_allclose(sw.correlation_ratio(layout, NAMES[y]), by_scipy(X, y), atol=1e-13)


@pytest.mark.parametrize(("rows", "cols", "classes"), [(40_000, 7, 3), (900, 600, 3), (600, 40, 150)])
def test_tables_of_many_tiles_match_scikit_learn(rows, cols, classes):
    y = np.arange(rows) % classes
    X = np.maximum(np.random.default_rng(0).normal(size=(rows, cols)) - y[:, None] % 2, 0)
    expected = ratio_of(f_classif(X, y)[0], rows, classes)
    for layout in layouts(X):
        np.testing.assert_allclose(sw.correlation_ratio(layout, y, threads=3), expected, atol=1e-10)


@pytest.mark.parametrize(
    ("dtype", "offset", "scale"), [("f8", 1e12, 1), ("f4", 1e6, 1), ("f8", 0, 1e200), ("f8", 0, 1e-200)]
)
def test_offsets_and_extreme_scales_cost_no_digits(table, dtype, offset, scale):
    X, y = np.round(8 * table[0]), table[1]
    r = [scipy.stats.pearsonr(column, y)[0] for column in X.T]
    for layout in layouts((scale * X + offset).astype(dtype)):
        np.testing.assert_allclose(sw.correlation_ratio(layout, y), by_scipy(X, y), atol=1e-12)
        np.testing.assert_allclose(sw.pearson(layout, y), r, atol=1e-12)


def test_gaps_use_complete_pairs_and_some_columns_are_undefined(table):
    X, y = table[0], table[1].astype(float)
    X[::3, 1] = X[y == 2, 2] = y[::7] = np.nan
    expected = [*by_scipy(X[:, :5], y), *[np.nan] * 4]
    X[:, 5], X[:, 6], X[1, 7], X[y != 0, 8] = 0.1, 0, np.inf, np.nan
    for layout in layouts(X):
        ratios, counts = sw.correlation_ratio(layout, y, return_counts=True)
        np.testing.assert_allclose(ratios, expected, atol=1e-13)
        assert counts.tolist() == (~np.isnan(X + y[:, None])).sum(axis=0).tolist()


def test_a_sparse_table_costs_its_entries_and_not_its_classes():
    size = 300_000  # With 30,000 classes, a mean for each in each column would take 72 GB.
    X = scipy.sparse.coo_array((np.ones(10), (np.arange(10), np.full(10, 7))), shape=(size, size))
    ratios = sw.correlation_ratio(X, np.arange(size) // 10)
    assert ratios[7] == pytest.approx(1)
    assert np.isnan(ratios).sum() == size - 1


@pytest.mark.filterwarnings("ignore:Features .* are constant", "ignore:invalid value")
def test_in_a_classifiers_pipeline_it_keeps_what_select_k_best_keeps():
    X, y = load_digits(return_X_y=True)
    selector = make_pipeline(sw.PearsonSelector(10), GaussianNB()).fit(X, y)[0]
    assert selector.measure_ == "correlation_ratio"
    assert np.array_equal(selector.get_support(), SelectKBest(k=10).fit(X, y).get_support())


ROW = np.arange(400)
TARGETS = {
    "codes": (ROW % 3, "correlation_ratio"),
    "a few codes of any size": (1000.0 * (ROW % 5) - 7, "correlation_ratio"),
    "many codes from 1": (ROW % 50 + 1, "correlation_ratio"),
    "text": (NAMES[ROW % 4], "correlation_ratio"),
    "two classes": (ROW % 2, "pearson"),
    "two words": (NAMES[ROW % 2], "pearson"),
    "halves": (ROW % 5 / 2, "pearson"),
    "ages": (ROW % 60 + 18, "pearson"),
    "row numbers": (ROW, "pearson"),
}


def ranked(cli, X, y, *options):
    text = pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(index=False)
    done = cli("rank", "/dev/stdin", "--target", "y", "--json", *options, input=text)
    result = json.loads(done.stdout)
    return result, [int(column["name"][1:]) for column in result["columns"]], done.stderr


@pytest.mark.parametrize("name", TARGETS)
def test_the_selector_and_the_command_choose_the_same_measure(cli, table, name):
    y, measure = TARGETS[name]
    selector = sw.PearsonSelector().fit(table[0], y)
    result, order, _ = ranked(cli, table[0], y)
    assert selector.measure_ == result["measure"] == measure
    assert order == selector.ranking_.tolist()
    np.testing.assert_allclose([column["r"] for column in result["columns"]], selector.correlations_[order])


def test_either_measure_can_be_asked_for(cli, table):
    X, y = table
    r = [scipy.stats.pearsonr(column, y)[0] for column in X.T]
    np.testing.assert_allclose(sw.PearsonSelector(measure="pearson").fit(X, y).correlations_, r)
    result, order, note = ranked(cli, X, y, "--measure", "pearson")
    np.testing.assert_allclose([column["r"] for column in result["columns"]], np.take(r, order))
    assert (result["measure"], note) == ("pearson", "")
    result, order, note = ranked(cli, X, y)
    assert (order[0], result["classes"]) == (0, ["0", "1", "2", "3"])
    assert "--measure pearson" in note
    assert ranked(cli, X, y / 2, "--measure", "correlation_ratio")[1] == order
    assert sw.PearsonSelector().fit(X, pd.Series(y / 2, dtype="category")).ranking_.tolist() == order


def test_the_text_names_the_measure(cli):
    text = "x,y\n1,a\n2,b\n4,c\n3,c\n"
    assert "(3 classes), by the correlation ratio" in cli("rank", "/dev/stdin", "--target", "y", input=text).stdout
    assert "by Pearson's r" in cli("rank", "/dev/stdin", "--target", "x", input="x,y\n1,2\n3,5\n").stdout


def mrmr_by_numpy(X, relevance, count):
    r, chosen = np.abs(np.corrcoef(X.T)), [np.argmax(relevance)]
    while len(chosen) < count:
        gain = relevance - r[chosen].mean(axis=0)
        gain[chosen] = -np.inf
        chosen.append(np.argmax(gain))
    return chosen


def test_mrmr_follows_its_definition(cli):
    X, y = load_digits(return_X_y=True)
    X = X[:, X.std(axis=0) > 0]
    expected = mrmr_by_numpy(X, by_scipy(X, y), 12)
    for layout in layouts(X):
        assert sw.PearsonSelector(12, mrmr=True).fit(layout, y).ranking_[:12].tolist() == expected
    result, order, _ = ranked(cli, np.tile(X, (3, 1)), np.tile(y, 3), "--top", 12, "--mrmr")  # In two batches.
    assert order == expected
    assert result["columns"][1]["redundancy"] == pytest.approx(abs(np.corrcoef(X[:, order[:2]].T)[0, 1]))


def test_mrmr_takes_copies_last_and_undefined_columns_never(table):
    X, y = table
    X = np.c_[X, 5 - 2 * X[:, :1], np.ones(len(X))]
    assert sw.PearsonSelector(2).fit(X, y).get_support(indices=True).tolist() == [0, 9]
    assert sw.PearsonSelector(9, mrmr=True).fit(X, y).get_support()[[0, 9]].sum() == 1
    assert sw.PearsonSelector(99, mrmr=True).fit(X, y).get_support().tolist() == [True] * 10 + [False]
    assert sw.PearsonSelector(3, threshold=0.9, mrmr=True).fit(X, y).get_support(indices=True).tolist() == [0, 9]


def test_mrmr_copies_no_table_and_makes_no_matrix_of_pairs():
    X, selector = np.random.default_rng(0).random((500, 4000), np.float32), sw.PearsonSelector(5, mrmr=True)
    selector.fit(X[:9], np.arange(9) % 3)
    tracemalloc.start()
    selector.fit(X, np.arange(500) % 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 10


def test_classes_and_mrmr_stream_and_leave_no_file(command, tmp_path):
    block = "".join(f"{k % 3},{k * k % 17},{k % 3 * 2},{NAMES[k % 3]}\n" for k in range(9999)).encode()
    line = [command, "rank", "/dev/stdin", "--target", "y", "--top", "2", "--mrmr", "--json"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as process:
        process.stdin.write(b"a,b,c,y\n")
        peaks_kb = []
        for blocks in 20, 80:  # The second lot is 26 MB as numbers.
            process.stdin.write(block * blocks)
            peaks_kb.append(int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]))
        first, second = json.loads(process.communicate()[0])["columns"]
    assert (first["r"], first["pairs"], second["name"]) == (pytest.approx(1), 999_900, "b")
    assert peaks_kb[1] - peaks_kb[0] < 12_000
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("y", "options", "status", "cause"),
    [
        (NAMES[ROW % 3], ["--measure", "pearson"], 1, "line 4: for Pearson's r a text target must have two classes"),
        ([f"name{k}" for k in ROW], [], 1, "400 different values in 400 rows"),
        (ROW / 7, ["--measure", "correlation_ratio"], 1, "not classes"),
        (ROW, ["--mrmr"], 2, "needs --top"),
    ],
)
def test_the_command_refuses_what_cannot_be_ranked(cli, y, options, status, cause):
    text = pd.DataFrame({"x": ROW % 11, "y": y}).to_csv(index=False)
    assert cause in cli("rank", "/dev/stdin", "--target", "y", *options, input=text, status=status).stderr


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        (lambda X, y: sw.correlation_ratio(X, y[1:]), "one for each row"),
        (lambda X, y: sw.correlation_ratio(X, X[:, 0]), "not classes"),
        (lambda X, y: sw.pearson(X, NAMES[y]), "use correlation_ratio"),
        (lambda X, y: sw.PearsonSelector(measure="anova").fit(X, y), "measure cannot be"),
        (lambda X, y: sw.PearsonSelector(mrmr=True).fit(X, y), "needs k"),
    ],
)
def test_bad_arguments_are_refused(table, use, cause):
    with pytest.raises(sw.Error, match=cause):
        use(*table)


@pytest.mark.parametrize("use", [sw.pearson, sw.correlation_ratio, sw.PearsonSelector(2).fit, sw.LsSvm().fit])
def test_complex_values_are_refused(table, use):
    X, y = table
    for arguments in (X + 1j, y), (scipy.sparse.csr_array(X * 1j), y), (X, y + 1j), ((X + 1j).astype(object), y):
        with pytest.raises(sw.Error, match=r"[Cc]omplex"):
            use(*arguments)


@pytest.mark.filterwarnings("ignore")
def test_mrmr_passes_the_estimator_checks():
    check_estimator(sw.PearsonSelector(2, mrmr=True))
