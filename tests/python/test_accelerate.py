"""`sw.accelerate()` against SciPy itself. Values are small integers wherever the two must agree exactly."""

import gc
import itertools
import multiprocessing
import operator
import pickle
import subprocess
import sys
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as sla

import sparsewise as sw

CLASSES = sp.csr_array, sp.csc_array, sp.csr_matrix, sp.csc_matrix
INEXACT = np.float32, np.float64, np.complex64, np.complex128
TYPES = (*INEXACT, np.bool_, np.int8, np.uint16, np.int32, np.int64, np.uint64, np.longdouble)
ROWS, COLS = 150, 120

each_class = pytest.mark.parametrize("kind", CLASSES, ids=lambda kind: kind.__name__)


def dense(shape, dtype=np.float64, seed=0):
    real, imaginary = np.random.default_rng(seed).integers(0 if np.dtype(dtype).kind == "u" else -3, 4, (2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def sparse(kind=sp.csr_array, dtype=np.float64, shape=(ROWS, COLS), seed=1, wide=False):
    a = kind(dense(shape, dtype, seed) * (np.random.default_rng(seed + 1).random(shape) < 0.3))
    if wide:
        a.indptr, a.indices = a.indptr.astype(np.int64), a.indices.astype(np.int64)
    return a


def shuffled(a):
    random = np.random.default_rng(2)
    order = np.concatenate([start + random.permutation(end - start) for start, end in itertools.pairwise(a.indptr)])
    return type(a)((a.data[order], a.indices[order], a.indptr), shape=a.shape)


def described(work):
    """All that a program can tell from a result or an error, but for the order within a sparse row."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            y = work()
        except Exception as error:
            return [type(error), str(error)], []
    notes = [type(y), y.shape, y.dtype, [(each.category, str(each.message), each.filename) for each in caught]]
    if not sp.issparse(y) or y.format not in ("csr", "csc"):
        y = y.toarray() if sp.issparse(y) else np.asanyarray(y)
        values = [] if y.dtype == object and any(map(sp.issparse, np.asarray(y).flat)) else [y]
        return [*notes, y.flags.c_contiguous, y.flags.f_contiguous, y.flags.writeable], values
    notes += [y.indptr.dtype, y.indices.dtype, y.data.flags.writeable, y.indices.flags.writeable, sorted(vars(y))]
    y.sort_indices()
    return notes, [y.indptr, y.indices, y.data]


def assert_as_scipy(work, taken=True, rtol=0):
    expected_notes, expected = described(work)
    with sw.accelerate() as acceleration:
        notes, arrays = described(work)
    assert notes == expected_notes
    for ours, theirs in zip(arrays, expected, strict=True):
        if rtol and ours.dtype.kind != "i":
            np.testing.assert_allclose(ours, theirs, rtol, rtol)
        else:
            np.testing.assert_array_equal(ours, theirs)
    assert taken is None or bool(acceleration.summary().taken) == taken, acceleration.summary()


def snapshot():
    return [dict(vars(parent)) for kind in CLASSES for parent in kind.__mro__]


def is_on():
    return "__matmul__" in vars(sp.csr_array)


@each_class
@pytest.mark.parametrize("wide", [False, True])
def test_dense_operands_of_every_shape_and_layout(kind, wide):
    a = sparse(kind, wide=wide)
    operations = [operator.matmul, operator.mul] if issubclass(kind, sp.spmatrix) else [operator.matmul]
    for size, left in (COLS, False), (ROWS, True):
        block = dense((size, 7))
        layouts = [block[:, 0].copy(), block[:, 0], block[::-1, 1], block[:, :1], block[:, :0], block, block[:, ::2]]
        layouts += [np.asfortranarray(block), np.broadcast_to(2.0, (size, 3)), block.astype(">f8")]
        layouts += [block.view(np.matrix), block[:, :1].view(np.matrix), block.view(np.memmap)]
        for x, multiply in itertools.product(layouts, operations):
            assert_as_scipy(lambda: multiply(x.T, a) if left else multiply(a, x))  # noqa: B023
    assert_as_scipy(lambda: a.dot(dense((COLS,))))


@pytest.mark.parametrize("dtype", TYPES)
def test_dense_products_are_promoted_as_in_scipy(dtype):
    a = sparse(dtype=dtype)
    for other, shape in itertools.product((*TYPES, np.float16, object), [(COLS,), (COLS, 3)]):
        x = dense(shape, other)
        assert_as_scipy(lambda x=x: a @ x, taken=np.result_type(dtype, other) in INEXACT)


@each_class
def test_what_is_no_plain_product_gets_scipys_result_or_error(kind):
    a = sparse(kind)
    others = [2, 2.5j, np.float32(2), np.array(2.0), np.ones(1), np.ones((1, 1)), None, "a", [1.0] * COLS]
    others += [np.ones(7), np.ones((7, 2)), np.ones((2, COLS, ROWS)), np.array(["a"] * COLS), np.zeros(COLS, "M8[s]")]
    others += [np.ma.masked_less(dense((COLS,)), 0), sparse(shape=(7, 9))]
    for x, multiply in itertools.product(others, [operator.matmul, operator.mul]):
        assert_as_scipy(lambda: multiply(a, x), taken=False)  # noqa: B023
        assert_as_scipy(lambda: multiply(x, a), taken=False)  # noqa: B023


def test_an_operand_with_its_own_product_gets_its_turn():
    class Other:
        def __rmatmul__(self, _):
            return "mine"

    with sw.accelerate():
        assert sparse() @ Other() == "mine"


@pytest.mark.parametrize("shape", [(0, 0), (0, 5), (5, 0), (1, 1), (5, 1), (1, 5)])
@each_class
def test_empty_and_thin_matrices(kind, shape):
    for a in kind(shape), kind(np.ones(shape)):
        for x in dense(shape[1:]), dense((shape[1], 1)), dense((shape[1], 2)), a.T:
            assert_as_scipy(lambda: a @ x, taken=None)  # noqa: B023
            assert_as_scipy(lambda: x.T @ a.T, taken=None)  # noqa: B023


def test_one_dimensional_sparse_arrays_are_left_to_scipy():
    try:
        vector = sp.csr_array(dense((COLS,)))
    except ValueError:
        vector = None
    if vector is None or vector.ndim != 1:
        pytest.skip("this SciPy has no 1-D CSR arrays")
    for other in dense((COLS,)), dense((COLS, 3)), vector, sparse().T:
        assert_as_scipy(lambda x=other: vector @ x, taken=False)
        assert_as_scipy(lambda x=other: x.T @ vector, taken=False)


def test_inf_and_nan_reach_the_entries_that_they_reach_in_scipy():
    a, x = sparse(), dense((COLS, 2))
    a.data[::97], a.data[5], x[3], x[9, 0] = 0, np.nan, np.inf, np.nan
    for other in x, x[:, 0], sp.csr_array(np.tile(x, 9)), a.T:
        assert_as_scipy(lambda x=other: a @ x)
        assert_as_scipy(lambda x=other: x.T @ a.T)


def test_irregular_arrays_are_read_as_scipy_reads_them():
    roomy, strided, mixed, doubled = (sparse() for _ in range(4))
    roomy.data, roomy.indices = np.append(roomy.data, 9), np.append(roomy.indices, np.int32(1))
    strided.data = np.repeat(strided.data, 2)[::2]
    mixed.indices = mixed.indices.astype(np.int64)
    doubled.indices //= 2
    for a in roomy, strided, mixed, doubled, shuffled(sparse()):
        before = [each.copy() for each in (a.indptr, a.indices, a.data)], sorted(vars(a))
        assert_as_scipy(lambda a=a: a @ dense((COLS, 2)))
        assert_as_scipy(lambda a=a: dense((ROWS,)) @ a)
        assert_as_scipy(lambda a=a: a @ sparse(shape=(COLS, 90)), taken=a is not doubled)
        np.testing.assert_equal(([a.indptr, a.indices, a.data], sorted(vars(a))), before)


def test_an_index_out_of_range_is_refused_where_scipy_would_read_beyond_an_array():
    a = sparse()
    a.indices[50] = COLS + 10**6
    with sw.accelerate():
        for other in np.ones(COLS), np.ones((COLS, 3)), sparse().T:
            with pytest.raises(sw.Error, match=str(COLS + 10**6)):
                a @ other


@each_class
@pytest.mark.parametrize(
    "other", [*CLASSES, sp.coo_array, sp.bsr_matrix, sp.coo_matrix], ids=lambda kind: kind.__name__
)
def test_sparse_products_have_scipys_class_and_index_type(kind, other):
    for a_wide, b_wide in itertools.product([False, True], [False, other in CLASSES]):
        a, b = sparse(kind, wide=a_wide), sparse(other, shape=(COLS, 90), seed=5, wide=b_wide)
        # Where entries cancel, the index type of SciPy's matrix classes depends on memory that it has not written.
        if a_wide or b_wide:
            a.data, b.data = abs(a.data), abs(b.data)
        assert_as_scipy(lambda: a @ b)  # noqa: B023


def test_star_and_power_of_the_matrix_classes_are_products_and_those_of_arrays_are_not():
    for kind in CLASSES:
        a = sparse(kind, shape=(COLS, COLS))
        assert_as_scipy(lambda a=a: a * a, taken=issubclass(kind, sp.spmatrix))
        assert_as_scipy(lambda a=a: a**3, taken=issubclass(kind, sp.spmatrix))


@pytest.mark.parametrize("dtype", TYPES)
def test_sparse_products_are_promoted_as_in_scipy(dtype):
    for other in TYPES:
        a, b = sparse(dtype=dtype), sparse(dtype=other, shape=(COLS, 90), seed=5)
        assert_as_scipy(lambda: a @ b, taken=np.longdouble not in (dtype, other))  # noqa: B023


@pytest.mark.parametrize(
    ("dtype", "factor", "taken"),
    [(np.int8, 16, True), (np.uint8, 8, True), (np.int32, 2**15, True), (np.int64, 2**28 + 1, False)],
)
def test_integers_wrap_around_and_lose_no_digit(dtype, factor, taken):
    a = sparse(dtype=dtype) * dtype(factor)
    assert_as_scipy(lambda: a @ a.T, taken)


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize("kind", [sp.csr_array, sp.csc_array])
@pytest.mark.parametrize(("size", "density"), [(1500, 0.004), (150, 0.2)])
def test_exactly_the_entries_that_cancel_in_scipy_are_dropped(dtype, kind, size, density):
    """Whether [A A] [B; -B] has an entry depends on how each product and each sum is rounded."""
    random = np.random.default_rng(0)
    a, b = (sp.random(size, size, density, "csr", random_state=random) for _ in range(2))
    phase = np.exp(1j) if np.dtype(dtype).kind == "c" else 1
    a, b = (phase * a).astype(dtype), (phase * b).astype(dtype)
    left, right = kind(sp.hstack([a, a])), kind(sp.vstack([b, -b]))
    assert 0 < (left @ right).nnz < (a @ b).nnz
    for first, second in (
        (left, right),
        (shuffled(left), shuffled(right)),
        (shuffled(left), shuffled(right.T).T.tocsc()),
    ):
        assert_as_scipy(lambda: first @ second, rtol=1e-5)  # noqa: B023


def test_products_that_underflow_are_dropped():
    a = abs(sparse()) * 1e-200
    assert_as_scipy(lambda: a @ a.T)


def test_a_product_large_enough_for_threads():
    a = sparse(shape=(1200, 60))
    a = sp.csr_array(sp.block_diag([a, a]))[:2000]
    assert_as_scipy(lambda: a @ a.T)
    assert_as_scipy(lambda: a.T @ a)


@pytest.mark.parametrize("kind", [sp.csr_array, sp.csc_array])
def test_few_products_for_each_entry_are_left_to_scipy(kind):
    a = kind(sp.kron(sp.eye(200), np.ones((30, 30))))
    scaling, rows = kind(sp.eye(6000)), kind(a[:80])
    for left, right in (scaling, a), (a, scaling), (scaling, a.T), (a.T, scaling), (rows, a), (rows, a.T):
        assert_as_scipy(lambda: left @ right, taken=False)  # noqa: B023
    assert_as_scipy(lambda: a @ a.T)


def test_sorting_and_common_columns_count_in_that_choice():
    a = sp.csr_array(sp.kron(sp.eye(200), np.ones((30, 30))))
    assert_as_scipy(lambda: a[:400] @ a)
    assert_as_scipy(lambda: a[:400] @ shuffled(a), taken=False)
    star = sp.csr_array((np.ones(600), np.zeros(600, np.int32), np.arange(601, dtype=np.int32)), shape=(600, 10**5))
    assert_as_scipy(lambda: star @ star.T)


@each_class
def test_a_subclass_is_accelerated_unless_it_has_products_of_its_own(kind):
    class Labelled(kind):
        label = "a"

    class Negated(kind):
        def __matmul__(self, other):
            return -super().__matmul__(other)

    class Rewired(kind):
        def _matmul_vector(self, other):
            return np.zeros(3)

        _mul_vector = _matmul_vector

    for other in dense((COLS,)), dense((COLS, 3)), sparse().T:
        for subclass in Labelled, Negated, Rewired:
            assert_as_scipy(lambda: sparse(subclass) @ other, taken=subclass is not Rewired)  # noqa: B023
    assert_as_scipy(lambda: sparse(kind) @ sparse(Labelled, shape=(COLS, 90)))


@each_class
def test_every_change_in_place_shows_in_the_next_product(kind):
    a = sparse(kind, shape=(700, 600))
    operands = dense((600,)), dense((600, 32))
    changes = [
        lambda: np.negative(a.data[:1], out=a.data[:1]),
        lambda: np.subtract(a.indices, 1, out=a.indices, where=a.indices > 300),
        lambda: a.indptr.__setitem__(5, a.indptr[4]),
        lambda: setattr(a, "data", a.data + 1),
        a.eliminate_zeros,
    ]
    with sw.accelerate():
        for change in changes:
            for x in operands * 40:
                a @ x
            change()
            for x in operands:
                np.testing.assert_array_equal(a @ x, a.toarray() @ x)


def test_nothing_outlives_a_matrix():
    a, x = sparse(shape=(700, 600)), dense((600, 32))
    references = [weakref.ref(each) for each in (a, a.data, a.indices, a.indptr, x)]
    gc.disable()
    try:
        with sw.accelerate():
            results = [a @ x for _ in range(100)], a @ a.T
            del a, x
            assert [each() for each in references] == [None] * 5
    finally:
        gc.enable()
    assert results[1].shape == (700, 700)


def test_it_nests_and_is_undone_exactly():
    before = snapshot()
    with sw.accelerate():
        with sw.accelerate():
            with sw.accelerate(False):
                assert snapshot() == before
            assert is_on()
        assert is_on()
    assert snapshot() == before
    with pytest.raises(ZeroDivisionError), sw.accelerate():
        raise ZeroDivisionError
    assert snapshot() == before


def test_requests_may_end_in_any_order_and_be_renewed():
    first, second = sw.accelerate(), sw.accelerate()
    first.undo()
    first.undo()
    assert is_on()
    second.undo()
    assert not is_on()
    with first:
        with first:
            pass
        assert is_on()
    assert not is_on()


def test_a_matrix_is_no_argument():
    with pytest.raises(TypeError, match="True or False"):
        sw.accelerate(sparse())
    assert not is_on()


def test_other_libraries_patches_stay_and_a_held_hook_passes_calls_on(monkeypatch):
    a, x = sparse(), dense((COLS,))
    monkeypatch.setattr(sp.csc_array, "__matmul__", lambda self, other: "theirs", raising=False)
    with sw.accelerate() as acceleration:
        assert a.T @ None == "theirs"
        held = sp.csr_array.__matmul__
        sp.csr_array.__matmul__ = lambda self, other: -held(self, other)
    try:
        assert a.T @ x == "theirs"
        np.testing.assert_array_equal(a @ x, -a.toarray() @ x)
    finally:
        del sp.csr_array.__matmul__
    assert acceleration.summary().taken == {}


def test_pickles_do_not_mention_sparsewise():
    a = sparse()
    things = a, a.__matmul__, a.dot, sla.aslinearoperator(a)
    before = pickle.dumps(things)
    with sw.accelerate():
        a @ np.ones(COLS), a @ a.T
        assert pickle.dumps(things) == before
        assert b"sparsewise" not in pickle.dumps((sp.csr_array.__matmul__, a @ a.T))


def test_threads_may_multiply_while_others_turn_it_on_and_off():
    a, before = sparse(shape=(700, 600)), snapshot()
    small = sparse()
    pairs = [(a, dense((600,))), (a.T, dense((700, 5))), (small, small.T)]
    expected = [left @ right for left, right in pairs]

    def work(number):
        with sw.accelerate(number % 4 != 0):
            return [abs(left @ right - y).max() for (left, right), y in zip(pairs, expected, strict=True)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(60))) == [[0, 0, 0]] * 60
    assert snapshot() == before


def multiply_in_child(a):
    with sw.accelerate() as acceleration:
        return a @ np.ones(a.shape[1]), acceleration.summary().taken


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_goes_on_multiplying():
    a = sparse(shape=(1500, 1500))
    with sw.accelerate():
        expected = a @ np.ones(1500)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            y, taken = pool.apply(multiply_in_child, (a,))
    np.testing.assert_array_equal(y, expected)
    assert taken == {"with vectors": 1}


def test_the_summary_counts_its_own_block_and_advises_a_plan():
    large, small = sparse(shape=(400, 400)), sparse(shape=(9, 9))
    with sw.accelerate() as outer:
        small @ np.ones((9, 2))
        with sw.accelerate() as inner:
            for _ in range(100):
                large @ np.ones(400), small @ np.ones(9)
            small @ small, small @ ([1] * 9)
        small @ np.ones(9)
    assert inner.summary().taken == {"with vectors": 200}
    assert outer.summary().taken == {"with vectors": 201, "with dense blocks": 1}
    assert outer.summary().left == {"the product is too small to gain": 1, "the other operand is a list": 1}
    (advice,) = outer.summary().advice
    assert "400 x 400" in advice
    assert "sw.Spmv" in advice
    assert advice in str(outer.summary())


def test_no_product_of_scipys_solvers_or_of_scikit_learn_passes_it_by(monkeypatch):
    decomposition = pytest.importorskip("sklearn.decomposition")
    linear_model = pytest.importorskip("sklearn.linear_model")
    a, y = abs(sparse()), dense((ROWS,))
    gram = a.T @ a
    programs = [
        lambda: decomposition.TruncatedSVD(random_state=0).fit(a.astype(np.int64)).singular_values_,
        lambda: decomposition.PCA(3, random_state=0).fit(sp.csr_matrix(a)).singular_values_,
        lambda: decomposition.NMF(3, tol=0.1, random_state=0).fit(a).components_,
        lambda: linear_model.Ridge(tol=1e-12).fit(a, y).coef_,
        lambda: linear_model.LogisticRegression(C=0.01, tol=1e-9).fit(a, np.sign(y)).coef_,
        lambda: sla.svds(a, v0=np.ones(COLS))[1],
        lambda: sla.eigsh(gram, v0=np.ones(COLS))[0],
        lambda: sla.expm_multiply(gram / -100, np.ones(COLS)),
    ]
    expected = [program() for program in programs]
    for name in "csr_matvec", "csc_matvec", "csr_matvecs", "csc_matvecs":
        monkeypatch.delattr(sp._sparsetools, name)
    with sw.accelerate():
        for program, answer in zip(programs, expected, strict=True):
            np.testing.assert_allclose(program(), answer, rtol=1e-5, atol=1e-6)


def test_scipys_own_tests_of_products_pass(tmp_path):
    pytest.importorskip("hypothesis")
    classes = "TestCSR or TestCSC"
    products = "matvec or matmat or matmul or rmul or sparse_format_conversions or test_pow or test_dot"
    arguments = "--pyargs", "scipy.sparse.tests.test_base", "-k", f"({classes}) and ({products})"
    script = Path(__file__).parents[1] / "scipy_suite.py"
    done = subprocess.run([sys.executable, script, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
