import gc
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as sla

import sparsewise as sw

FORMATS = {
    "csr": sp.csr_array,
    "csr_matrix": sp.csr_matrix,
    "csc": sp.csc_array,
    "coo": sp.coo_array,
    "bsr": lambda a: sp.bsr_array(a, blocksize=(2, 3)),
    "dia": sp.dia_array,
    "lil": sp.lil_array,
    "dok": sp.dok_array,
}


def whole_numbers(*shape, seed=0):
    """Sums of these are exact in any order and precision, so results compare with ==."""
    return np.random.default_rng(seed).integers(-9, 10, shape).astype(np.float64)


def dense(rows=20, cols=30):
    return whole_numbers(rows, cols) * (whole_numbers(rows, cols, seed=1) > 4)


def assert_equal(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.fixture
def op():
    return sw.Spmv(sp.csr_array(dense()))


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_format_gives_the_dense_product(form, dtype):
    a, x, z = dense().astype(dtype), whole_numbers(30).astype(dtype), whole_numbers(20).astype(dtype)
    op = sw.Spmv(FORMATS[form](a))
    assert_equal(op @ x, a @ x)
    assert_equal(sw.Spmv(FORMATS[form](a), borrow=True).T @ z, a.T @ z)


@pytest.mark.parametrize("kernel", sw.kernels("spmv"))
def test_every_kernel_is_right_or_declines(kernel):
    line = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(200, 200))
    a = sp.kron(line, np.ones((3, 3)), format="csr")
    x = whole_numbers(600)
    try:
        op = sw.Spmv(a, kernel=kernel)
    except sw.NotApplicable as refusal:
        pytest.skip(str(refusal))
    assert op.kernel == kernel
    assert_equal(op @ x, a @ x)


def test_a_kernel_that_declines_raises_not_applicable():
    arrow = sp.eye_array(5000, format="lil")
    arrow[0, :] = 1
    with pytest.raises(sw.NotApplicable, match="ell"):
        sw.Spmv(arrow, kernel="ell")


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "dia", "duplicates"])
def test_new_values_come_in_the_order_of_the_callers_data(form):
    if form == "duplicates":
        a = sp.coo_array(([1.0, 0.0, 3.0, 4.0], ([19, 0, 19, 0], [5, 29, 5, 2])), shape=(20, 30))
    else:
        a = FORMATS[form](dense())
    x, z = whole_numbers(30), whole_numbers(20)
    op, borrowing = sw.Spmv(a), sw.Spmv(a.copy(), borrow=True)
    for seed in (2, 3):  # Before the transposed plan exists, and after.
        a.data[...] = whole_numbers(*a.data.shape, seed=seed)
        expected = a.toarray()
        op.update_values(a.data)
        borrowing.update_values(a.data)
        a.data[...] = 0
        assert_equal(op @ x, expected @ x)
        assert_equal(borrowing.rmatvec(z), expected.T @ z)
    with pytest.raises(sw.Error, match=f"expected {a.data.size} values"):
        op.update_values([1.0])


@pytest.mark.parametrize("index_types", [(np.int32, np.int32), (np.int64, np.int64), (np.int64, np.int32)])
def test_unsorted_strided_arrays_of_any_index_type_are_taken_and_left_alone(index_types):
    a = sp.csr_array((2, 3))
    a.indptr = np.array([0, 3, 4], index_types[0])
    a.indices = np.array([2, 9, 0, 9, 2, 9, 1, 9], index_types[1])[::2]
    a.data = np.array([4.0, 3.0, 2.0, 1.0])[::-1]
    assert (sw.Spmv(a) @ [1, 10, 100]).tolist() == [402, 40]
    assert (a.indices.tolist(), a.data.tolist()) == ([2, 0, 2, 1], [1, 2, 3, 4])


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_a_plan_does_not_depend_on_the_matrix_afterwards(form):
    a = FORMATS[form](dense())
    op = sw.Spmv(a, kernel="csr")
    a.data[:] = 0
    (a.col if form == "coo" else a.indices)[:] = 0
    assert_equal(op @ np.ones(30), dense().sum(axis=1))
    assert_equal(op.T @ np.ones(20), dense().sum(axis=0))


def test_a_plan_keeps_no_reference_to_arrays_that_it_does_not_borrow():
    a = sp.csr_array(dense())
    values = weakref.ref(a.data)
    op = sw.Spmv(a)
    del a
    gc.collect()
    assert values() is None
    assert_equal(op @ np.ones(30), dense().sum(axis=1))


def test_a_borrowing_plan_keeps_the_arrays_alive():
    op = sw.Spmv(2 * sp.eye_array(100_000, format="csr"), borrow=True, kernel="csr")
    gc.collect()
    assert_equal(op @ np.ones(100_000), np.full(100_000, 2.0))


@pytest.mark.parametrize("dtype", [bool, np.int8, np.int64, np.uint32])
def test_integers_and_booleans_become_float64(dtype):
    a = abs(dense()).astype(dtype)
    assert_equal(sw.Spmv(sp.csr_array(a)) @ np.full(30, 0.5), a @ np.full(30, 0.5))


def test_x_may_have_any_layout_and_real_type(op):
    x = whole_numbers(30)
    frozen = np.frombuffer(x.tobytes())
    unaligned = np.frombuffer(b"\0" + x.tobytes(), offset=1)
    strided = [np.repeat(x, 2)[::2], x[::-1].copy()[::-1]]
    for form in [frozen, unaligned, *strided, x.astype(">f8"), x.astype(np.int64), x.astype(np.float32), list(x)]:
        assert_equal(op.apply(form), dense() @ x)


def test_columns_and_blocks_keep_their_shapes():
    op = sw.Spmv(sp.csr_array(dense()), borrow=True)
    block = whole_numbers(30, 4)
    assert_equal(op @ block, dense() @ block)
    assert_equal(op @ block[:, :1], dense() @ block[:, :1])
    assert_equal(op.T @ dense(), dense().T @ dense())
    assert_equal(np.ones(20) @ op, dense().sum(axis=0))


def test_apply_scales_and_writes_in_place(op):
    x, out = whole_numbers(30), np.full(20, np.nan)
    assert op.apply(x, out) is out
    op.apply(x, out, alpha=2, beta=-0.5)
    assert_equal(out, 1.5 * dense() @ x)
    with pytest.raises(sw.Error, match="beta needs an out"):
        op.apply(x, beta=1)


@pytest.mark.parametrize(
    ("out", "message"),
    [
        (np.zeros(20, np.float32), "type float64"),
        (np.zeros(20, np.int64), "type float64"),
        (np.zeros(20, ">f8"), "type float64"),
        (np.zeros(40)[::2], "contiguous"),
        (np.frombuffer(bytes(160)), "writable"),
        (np.zeros((20, 1)), "vector"),
        ([0.0] * 20, "NumPy array"),
        (np.zeros(21), "21"),
    ],
)
def test_an_out_that_would_need_a_copy_is_refused(op, out, message):
    with pytest.raises(sw.Error, match=message):
        op.apply(np.ones(30), out)


def test_a_wrong_length_and_an_overlap_are_refused(op):
    x = np.ones(30)
    with pytest.raises(sw.Error, match="29"):
        op @ x[1:]
    with pytest.raises(sw.Error, match="overlap"):
        op.apply(x, x[5:25])


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (3, 3)])
@pytest.mark.parametrize("form", ["csr", "coo"])
def test_empty_matrices_give_zeros(form, shape):
    assert_equal(sw.Spmv(FORMATS[form](shape)) @ np.ones(shape[1]), np.zeros(shape[0]))


@pytest.mark.parametrize(("form", "part"), [("csr", "indices"), ("csc", "indices"), ("coo", "row"), ("coo", "col")])
def test_an_index_out_of_range_is_refused(form, part):
    a = FORMATS[form](np.eye(3))
    getattr(a, part)[1] = 10**6
    with pytest.raises(sw.Error) as refusal:
        sw.Spmv(a)
    assert refusal.value.code == "invalid_matrix"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"effort": "hard"}, "auto, predict, exhaustive"),
        ({"kernel": "fastest"}, "csr5"),
        ({"expected_calls": 2.5}, "expected_calls"),
        ({"memory_limit": -1}, "memory_limit"),
        ({"borrow": "no"}, "borrow"),
        ({"model": "absent.json"}, "absent.json"),
    ],
)
def test_a_bad_option_is_refused_by_name(options, message):
    with pytest.raises(sw.Error, match=message):
        sw.Spmv(sp.eye_array(3), **options)


def test_an_unknown_option_and_a_dense_matrix_are_refused():
    with pytest.raises(TypeError, match="expected_calls"):
        sw.Spmv(sp.eye_array(3), calls=5)
    with pytest.raises(sw.Error, match="SciPy sparse matrix"):
        sw.Spmv(np.eye(3))


def test_the_report_tells_what_was_timed():
    a = sp.csr_array(dense(400, 400))
    predicted = sw.Spmv(a, effort="predict", expected_calls=1e6, threads=1).report()
    assert all(candidate.measured is None for candidate in predicted.candidates)
    timed = sw.Spmv(a, effort="exhaustive").report()
    assert timed.candidates[0].kernel == timed.kernel
    assert timed.candidates[0].measured.apply > 0
    assert timed.kernel in str(timed)


def test_scipys_solvers_take_a_plan():
    a = sp.diags_array([-1.0, 2.5, -1.2], offsets=[-1, 0, 1], shape=(100, 100))
    x = whole_numbers(100)
    for solve in (sla.gmres, sla.bicg):
        found, status = solve(sw.Spmv(a, borrow=solve is sla.bicg), a @ x, rtol=1e-12)
        assert status == 0
        np.testing.assert_allclose(found, x, atol=1e-8)


def test_a_product_sees_old_values_or_new_but_never_a_mix():
    size = 100_000
    op = sw.Spmv(sp.eye_array(size, format="csr"), threads=1)
    with ThreadPoolExecutor(3) as pool:
        spreads = [pool.submit(lambda: np.ptp(op @ np.ones(size))) for _ in range(300)]
        for value in range(100):
            op.update_values(np.full(size, value))
    assert {spread.result() for spread in spreads} == {0}


def test_other_threads_run_during_a_product():
    op = sw.Spmv(sp.eye_array(100_000, format="csr"), threads=1)
    x, out = np.ones(100_000), np.empty(100_000)
    go, ran = threading.Event(), threading.Event()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # The other thread now runs only where the GIL is given up freely.
    try:
        threading.Thread(target=lambda: go.wait() and ran.set()).start()
        go.set()
        assert any(op.apply(x, out) is out and ran.is_set() for _ in range(20_000))
    finally:
        sys.setswitchinterval(interval)
