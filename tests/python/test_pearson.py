import csv
import gzip
import io
import json
import subprocess
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.stats
from sklearn.utils.estimator_checks import check_estimator

import sparsewise as sw


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    y = random.normal(size=200)
    return random.normal(size=(200, 9)) + np.outer(y, np.linspace(-1, 0.7, 9)), y


def by_scipy(X, y):
    return np.array([scipy.stats.pearsonr(column, y)[0] for column in X.astype(float).T])


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16, ">f8"])
def test_every_layout_matches_scipy(table, dtype):
    X, y = (10 * table[0]).astype(dtype), table[1]
    for layout in (X, np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2], pd.DataFrame(X.astype(float))):
        np.testing.assert_allclose(sw.pearson(layout, y), by_scipy(X, y), atol=1e-13)
    np.testing.assert_allclose(sw.pearson(X[::-1, ::-1], y[::-1]), by_scipy(X, y)[::-1], atol=1e-13)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_array_is_not_copied(dtype, order):
    X = np.ones((2000, 500), dtype, order)
    X.flags.writeable = False
    tracemalloc.start()
    sw.pearson(X, np.arange(2000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 20


def test_an_offset_costs_no_digits(table):
    X, y = table[0] + 1e9, table[1] + 1e9
    np.testing.assert_allclose(sw.pearson(X, y), by_scipy(X - 1e9, y - 1e9), atol=1e-13)


def test_gaps_of_every_kind_use_complete_pairs(table):
    X, y = table
    X[::3, 1] = y[::7] = np.nan
    X[:, 2] = 0.1
    frame = pd.DataFrame(X)
    with np.errstate(all="ignore"):
        expected = frame.corrwith(pd.Series(y)).to_numpy().copy()
    expected[2] = np.nan
    masked = np.ma.array(np.nan_to_num(X), mask=np.isnan(X))
    for form in (X, masked, frame.astype("Float64"), scipy.sparse.csr_array(X)):
        r, counts = sw.pearson(form, pd.Series(y, dtype="Float64"), return_counts=True)
        np.testing.assert_allclose(r, expected, atol=1e-13)
        assert counts.tolist() == (~np.isnan(X + y[:, None])).sum(axis=0).tolist()


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil"])
def test_sparse_input_matches_dense(table, form):
    X = np.where(table[0] > 0.5, table[0], 0)
    r = sw.pearson(scipy.sparse.csr_array(X).asformat(form), table[1])
    np.testing.assert_allclose(r, by_scipy(X, table[1]), atol=1e-13)


def test_sparse_input_stays_sparse_and_duplicates_add_up():
    size = 300_000  # 720 GB if it were dense.
    X = scipy.sparse.coo_array(([1.0, 2, 1, 5], ([0, 0, 1, 2], [7, 7, 7, 9])), shape=(size, size))
    y = np.zeros(size)
    y[:2] = 3, 1
    r = sw.pearson(X, y)
    assert r[7] == pytest.approx(1)
    assert np.isnan(r).sum() == size - 2


def test_a_text_target_counts_its_later_class_as_one(table):
    X, y = table
    words = ["yes" if value > 0 else "no" for value in y]
    words[0] = float("nan")
    for form in (words, pd.Series(words), pd.Series(words, dtype="category")):
        np.testing.assert_allclose(sw.pearson(X, form), by_scipy(X[1:], y[1:] > 0), atol=1e-13)


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        (np.ones(3), [1, 2, 3], "shape"),
        (np.ones((3, 2)), [1, 2], "one for each row"),
        (np.ones((3, 2)), ["a", "b", "c"], "two classes"),
        (np.ones((3, 2), complex), [1, 2, 3], "complex"),
        (pd.DataFrame({"a": ["x", "y"]}), [1, 2], "only numbers"),
    ],
)
def test_bad_arguments_are_refused(X, y, cause):
    with pytest.raises(sw.Error, match=cause):
        sw.pearson(X, y)


def test_the_selector_keeps_the_strongest_columns(table):
    X, y = table
    X[:, 4] = 1
    frame = pd.DataFrame(X, columns=list("abcdefghi"))
    strength = frame.drop(columns="e").corrwith(pd.Series(y)).abs()
    assert set(sw.PearsonSelector(3).fit(frame, y).get_feature_names_out()) == set(strength.nlargest(3).index)
    assert sw.PearsonSelector(threshold=0.4).fit_transform(X, y).shape[1] == (strength >= 0.4).sum()
    assert sw.PearsonSelector().fit(X, y).ranking_[-1] == 4


@pytest.mark.filterwarnings("ignore")
def test_the_selector_passes_the_estimator_checks():
    check_estimator(sw.PearsonSelector(2))


ROWS = [
    ["name", "size", "age", "same", "price"],
    ['Elm, "the old"', "1.5", "30", "7", "10.25"],
    ["Oak\nend", "2.25", "", "7", "19.5"],
    ["Ash", "3.5", "12", "7", "31"],
    ["Fir", "4", "25", "7", "38.5"],
    ["Yew", "6.5", "3", "7", "50"],
]


def saved(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


SAVED_FORMS = {
    "plain": saved().encode(),
    "mark and CRLF": saved(lineterminator="\r\n").encode("utf-8-sig"),
    "CR alone": saved(lineterminator="\r").encode(),
    "all quoted": saved(quoting=csv.QUOTE_ALL).encode(),
    "tabs": saved(delimiter="\t").encode(),
    "decimal commas": saved(delimiter=";").replace(".", ",").encode(),
    "empty rows": saved([ROWS[0], [], *ROWS[1:3], [""] * 5, *ROWS[3:], []]).encode(),
    "title": saved([["Sales by price, 2024", "", ""], ["price"], [], *ROWS]).encode(),
    "totals": saved([*ROWS, ["Total", "17.75", "70", "35", "149.25"]]).encode(),
    "NA": saved().replace(",,", ",NA,").encode(),
    "gzip": gzip.compress(saved().encode()),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_rank_reads_a_table_as_spreadsheets_save_it(cli, tmp_path, form):
    (tmp_path / "t.csv").write_bytes(SAVED_FORMS[form])
    done = cli("rank", "t.csv", "--target", "price", "--json")
    expected = pd.read_csv(io.StringIO(saved())).corr(numeric_only=True)["price"]
    assert json.loads(done.stdout)["columns"] == [
        {"name": "size", "r": pytest.approx(expected["size"]), "pairs": 5},
        {"name": "age", "r": pytest.approx(expected["age"]), "pairs": 4},
        {"name": "same", "r": None, "pairs": 5},
    ]
    assert "skipped name" in done.stderr


def test_rank_writes_the_reduced_table(cli, tmp_path):
    (tmp_path / "t.csv").write_text(saved().replace("size", "=size"))
    assert "+0.9" in cli("rank", "t.csv", "--target", "price", "--top", 1, "-o", "top.csv").stdout
    assert (tmp_path / "top.csv").read_text().splitlines()[:2] == ['"\'=size","price"', "1.5,10.25"]
    cli("rank", "t.csv", "--target", "price", "--threshold", 0.1, "-o", "some.csv")
    assert pd.read_csv(tmp_path / "some.csv").shape == (5, 3)
    assert "would replace" in cli("rank", "t.csv", "--target", "price", "-o", "t.csv", status=2).stderr


def test_rank_takes_a_text_target_and_true_and_false_from_a_pipe(cli):
    text = "x,flag,sick\n3,True,yes\n1,False,no\n4,True,yes\n2,False,no\n9,True,\n"
    result = json.loads(cli("rank", "/dev/stdin", "--target", "sick", "--json", input=text).stdout)
    assert result["classes"] == ["no", "yes"]
    assert [column["r"] for column in result["columns"]] == pytest.approx([1, 2 / 5**0.5])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n", 'no header line with a column called "y"; line 1 has a, b'),
        ("a,y\n1,2\n1,2,3\n", "line 3: 3 cells"),
        ("a,y\n1,2\n2,2\n", "does not vary"),
        ('a,y\n1,2\n"2,3\n4,5\n', "line 3: a cell never ends"),
        ("a;y\n1.200;1\n900;2\n", "thousands"),
        ("a,y,y\n1,2,3\n", "two columns"),
        ("a,y\n", "no rows"),
    ],
)
def test_rank_names_what_is_wrong_with_a_table(cli, text, cause):
    assert cause in cli("rank", "/dev/stdin", "--target", "y", input=text, status=1).stderr


def test_rank_streams(command):
    block = "".join(f"{k},{k * k % 17},{2 * k + 1e9:.0f}\n" for k in range(10_000)).encode()
    line = [command, "rank", "/dev/stdin", "--target", "y", "--json"]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b"a,b,y\n")
        peaks_kb = []
        for blocks in 20, 180:  # The second lot is 43 MB as numbers.
            process.stdin.write(block * blocks)
            peaks_kb.append(int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]))
        first = json.loads(process.communicate()[0])["columns"][0]
    assert first == {"name": "a", "r": pytest.approx(1), "pairs": 2_000_000}
    assert peaks_kb[1] - peaks_kb[0] < 20_000
