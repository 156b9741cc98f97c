"""`multiply` with top_k or a threshold, against sorting the rows of SciPy's whole product."""

import itertools
import signal
import time

import numpy as np
import pytest
import scipy.sparse as sp

import sparsewise as sw


def sorting_each_row(product, top_k=None, threshold=None, largest_first=False):
    whole = product.tocoo()
    kept = (whole.data != 0) & ~np.isnan(whole.data)
    if threshold is not None:
        kept &= whole.data > whole.dtype.type(threshold)
    row, col, data = whole.row[kept], whole.col[kept], whole.data[kept]
    order = np.lexsort((col, -data, row))
    if top_k is not None:
        order = order[np.arange(order.size) - np.searchsorted(row[order], row[order]) < top_k]
    if not largest_first:
        order = order[np.lexsort((col[order], row[order]))]
    return np.searchsorted(row[order], np.arange(whole.shape[0] + 1)), col[order], data[order]


def assert_rows(found, expected):
    assert type(found) is sp.csr_array
    assert found.dtype == expected[2].dtype
    for ours, theirs in zip((found.indptr, found.indices, found.data), expected, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def matrix(rows, cols, mean, columns="even", values=(-1, 1, 2, 3), seed=0):
    """Rows differ widely in length. The values are few and whole, so sums tie and cancel, and are exact."""
    rng = np.random.default_rng([rows, cols, seed])
    row = np.repeat(np.arange(rows), rng.geometric(1 / (mean + 1), rows) - 1)
    place = rng.random(row.size)
    col = {"even": place * cols, "zipf": cols**place - 1, "band": (row / rows * 0.99 + place * 0.01) * cols}[columns]
    return sp.csr_array((rng.choice(values, row.size).astype(float), (row, col.astype(int))), shape=(rows, cols))


def terms(queries, documents):
    return matrix(queries, 300, 12, "zipf"), matrix(documents, 300, 12, "zipf").T.tocsr()


def lumpy():
    """Many products in a few neighbouring columns of a very wide matrix, and some everywhere."""
    crowd = sp.hstack([sp.csr_array((40, 10**6)), matrix(40, 30000, 2000), sp.csr_array((40, 10**6))])
    return matrix(6, 40, 30), sp.csr_array(crowd + matrix(40, crowd.shape[1], 300))


FACTORS = {
    "short rows": lambda: (matrix(3000, 2000, 3), matrix(2000, 3000, 3)),
    "longer rows": lambda: (matrix(200, 2000, 20), matrix(2000, 30000, 20)),
    "band": lambda: (matrix(400, 1000, 12, "band"), matrix(1000, 20000, 80, "band")),
    "terms in one window": lambda: terms(100, 700),
    "terms in many windows": lambda: terms(40, 9001),
    "wide": lambda: (matrix(200, 300, 8), matrix(300, 3 * 10**6, 15, "zipf")),
    "wide with long rows": lambda: (matrix(5, 60, 30), matrix(60, 3 * 10**6, 1500)),
    "lumpy": lumpy,
}


@pytest.mark.parametrize("name", FACTORS)
def test_it_keeps_what_sorting_the_whole_product_would(name):
    a, b = FACTORS[name]()
    product = a @ b
    for request in [
        (1, None, False),
        (10, None, False),
        (10, 2, True),
        (33, -1.5, False),
        (200, None, True),
        (None, 4, False),
    ]:
        expected = sorting_each_row(product, *request)
        wanted = dict(zip(("top_k", "threshold", "largest_first"), request, strict=True))
        for threads in (1, 5):
            assert_rows(sw.multiply(a, b, threads=threads, **wanted), expected)
        single = sw.multiply(a.astype(np.float32), b.astype(np.float32), **wanted)
        assert_rows(single, (*expected[:2], expected[2].astype(np.float32)))


@pytest.mark.parametrize("name", FACTORS)
def test_rounded_sums_do_not_depend_on_the_threads_or_the_other_rows(name):
    a, b = FACTORS[name]()
    rng = np.random.default_rng(0)
    a.data, b.data = rng.normal(size=a.nnz), rng.normal(size=b.nnz)
    found = sw.multiply(a, b, top_k=10, threads=1)
    _, columns, values = sorting_each_row(a @ b, 10)
    np.testing.assert_array_equal(found.indices, columns)
    np.testing.assert_allclose(found.data, values, rtol=1e-10)
    assert_rows(sw.multiply(a, b, top_k=10, threads=4), (found.indptr, found.indices, found.data))
    assert_rows(sw.multiply(a[2:4], b, top_k=10), (found[2:4].indptr, found[2:4].indices, found[2:4].data))


@pytest.mark.parametrize("name", ["short rows", "terms in many windows"])
def test_infinities_are_values_and_nans_are_left_out(name):
    a, b = FACTORS[name]()
    a.data[::41], a.data[7::53], b.data[::67], b.data[3::71] = np.inf, np.nan, -np.inf, np.nan
    for top_k, threshold in [(10, None), (10**6, None), (None, -np.inf), (5, np.inf)]:
        assert_rows(sw.multiply(a, b, top_k=top_k, threshold=threshold), sorting_each_row(a @ b, top_k, threshold))


def test_ties_signs_cancelling_and_the_threshold_itself():
    a = sp.csr_array([[1.0, 1.0]])
    b = sp.csr_array([[-5.0, 2.0, 1.0, 2.0, -1.0, 3.0, 2.0], [0, 0, -1.0, 0, 0, 0, 0]])
    assert sw.multiply(a, b, top_k=3).indices.tolist() == [1, 3, 5]
    assert sw.multiply(a, b, top_k=5, largest_first=True).indices.tolist() == [5, 1, 3, 6, 4]
    assert sw.multiply(a, b, threshold=2).indices.tolist() == [5]
    assert sw.multiply(a, b, top_k=0).nnz == 0
    tenth = sp.csr_array(np.float32([[0.1]]))
    assert sw.multiply(tenth, sp.eye_array(1, dtype=np.float32), threshold=0.1).nnz == 0


def test_scipy_knows_whether_the_rows_are_sorted():
    a, b = FACTORS["short rows"]()
    by_column, by_value = sw.multiply(a, b, top_k=4), sw.multiply(a, b, top_k=4, largest_first=True)
    assert by_column.has_canonical_format
    assert not by_value.has_sorted_indices
    assert (by_column != by_value).nnz == 0


def test_any_formats_types_and_order_of_entries():
    a, b = matrix(30, 20, 4), matrix(20, 40, 6)
    expected = sorting_each_row(a @ b, 3)

    def untidy(m):
        data, indices = np.repeat(m.data / 2, 2), np.repeat(m.indices, 2).astype(np.int64)
        order = np.lexsort((-indices, np.repeat(np.arange(m.shape[0]), 2 * np.diff(m.indptr))))
        return sp.csr_array((data[order], indices[order], 2 * m.indptr.astype(np.int64)), shape=m.shape)

    forms = [untidy, sp.csc_array, sp.coo_matrix, lambda m: m.astype(np.int8), lambda m: untidy(m.T.tocsr()).T]
    for left, right in itertools.product(forms, forms):
        assert_rows(sw.multiply(left(a), right(b), top_k=3), expected)


@pytest.mark.parametrize("sizes", [(0, 0, 0), (0, 3, 4), (3, 0, 4), (3, 4, 0), (3, 4, 5)])
def test_empty_factors_give_an_empty_product(sizes):
    found = sw.multiply(sp.csr_array(sizes[:2]), sp.csr_array(sizes[1:]), top_k=2)
    assert (found.shape, found.nnz) == (sizes[::2], 0)


def test_the_widest_matrix_needs_little_memory_with_many_threads():
    a, narrow = matrix(500, 300, 30), matrix(300, 2**15, 100)
    spread = (narrow.indices.astype(np.int64) * 2**16 + 2**16 - 2).astype(np.int32)
    b = sp.csr_array((narrow.data, spread, narrow.indptr), shape=(300, 2**31 - 1))
    indptr, columns, values = sorting_each_row(a @ narrow, 10)
    assert_rows(sw.multiply(a, b, top_k=10, threads=32), (indptr, columns.astype(int) * 2**16 + 2**16 - 2, values))


def test_a_signal_ends_a_product_that_could_never_be_stored():
    column = sp.csr_array(np.ones((2_000_000, 1)))

    def stop(*_):
        raise InterruptedError

    before = signal.signal(signal.SIGALRM, stop)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        start = time.process_time()
        with pytest.raises(InterruptedError):
            sw.multiply(column, column.T, top_k=1, threads=2)
        assert time.process_time() - start < 30  # To finish would take a hundred times as long.
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


def test_mistakes_are_named():
    a = matrix(30, 20, 4)
    broken = a.copy()
    broken.indices[a.indptr[7]] = 20
    for factors, options, message in [
        ((a, a), {"top_k": 1}, "A is 30 x 20 and B is 30 x 20"),
        ((a, a.T), {"top_k": -1}, "top_k must be an integer"),
        ((a, a.T), {"top_k": 2.5}, "top_k must be an integer"),
        ((a, a.T), {"threshold": "1"}, "threshold must be a real number"),
        ((a, a.T), {"threshold": np.nan}, "threshold is NaN"),
        ((a, a.T), {"top_k": 1, "mask": a @ a.T}, "a mask cannot"),
        ((a, a.T), {"top_k": 1, "kernel": "hash"}, "no kernels"),
        ((a, a.T), {"threshold": 0, "memory_limit": 100}, "more than the limit of 0.10 kB"),
        ((a, a.T.toarray()), {"top_k": 1}, "b must be a SciPy sparse matrix"),
        ((a * 1j, a.T), {"top_k": 1}, "a is complex"),
        ((broken, a.T), {"top_k": 1}, "in A, column index 20"),
        ((a, broken.T), {"top_k": 1}, r"in B\.T, column index 20"),
    ]:
        with pytest.raises(sw.Error, match=message):
            sw.multiply(*factors, **options)
