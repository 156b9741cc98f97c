import gc
import json
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse

import sparsewise as sw


def random_matrix(rows, cols, density=0.1, seed=0):
    """Whole values, so that sums are exact, and positive ones, so that SciPy drops no entry."""
    rng = np.random.default_rng(seed)
    return scipy.sparse.csr_array((rng.random((rows, cols)) < density) * rng.integers(1, 9, (rows, cols)) * 1.0)


def assert_same(actual, expected):
    expected = scipy.sparse.csr_array(expected).sorted_indices()
    assert isinstance(actual, scipy.sparse.csr_array)
    assert actual.shape == expected.shape
    for part in ("indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(actual, part), getattr(expected, part))


@pytest.mark.parametrize("kernel", [None, *sw.kernels("spgemm")])
def test_every_kernel_agrees_with_scipy(kernel):
    a, b = random_matrix(70, 90), random_matrix(90, 50, seed=1)
    assert_same(sw.multiply(a, b, kernel=kernel), a @ b)
    assert_same(sw.multiply(a, a.T, kernel=kernel), a @ a.T)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok"])
def test_any_format_multiplies_and_takes_new_values(form):
    a, b = random_matrix(30, 40).asformat(form), random_matrix(40, 20, seed=1).asformat(form)
    assert_same(sw.multiply(a, b), a @ b)
    plan = sw.Spgemm(a, b)
    assert_same(plan.result, a @ b)
    if form not in ("lil", "dok"):
        a.data, b.data = a.data[::-1] + 1, b.data[::-1] + 2
        plan.update_values(a.data, b.data)
        assert_same(plan.result, a @ b)


def test_types_follow_the_factors():
    a = random_matrix(20, 20, 0.3)
    single = a.astype(np.float32)
    wide = a.copy()
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    for left, right, dtype in ((single, single, "f4"), (single, a, "f8"), (a.astype(int), wide, "f8")):
        c = sw.multiply(left, right)
        assert (c.dtype, c.indices.dtype) == (dtype, np.int32)
        assert_same(c, a @ a)


@pytest.mark.parametrize("shape", [(0, 3, 4), (3, 0, 4), (3, 4, 0), (3, 4, 5)])
def test_empty_matrices_give_empty_products(shape):
    a, b = scipy.sparse.csr_array(shape[:2]), scipy.sparse.csr_array(shape[1:])
    assert_same(sw.multiply(a, b), a @ b)
    assert_same(sw.Spgemm(a, b).result, a @ b)


def test_a_mask_counts_triangles():
    graph = random_matrix(120, 120, 0.15)
    graph = ((graph + graph.T) > 0) * 1.0
    lower = scipy.sparse.tril(graph, -1).tocsr()
    adjacency = (lower + lower.T).toarray()
    assert sw.multiply(lower, lower, mask=lower).sum() == np.trace(adjacency @ adjacency @ adjacency) / 6
    assert_same(sw.Spgemm(lower, lower.T, mask=lower.T > 0).result, (lower @ lower.T).multiply(lower.T))


def test_the_triple_product_agrees_with_scipy():
    a, p = random_matrix(100, 100), random_matrix(100, 25, 0.05, seed=1)
    assert_same(sw.triple_product(p.T, a, p), p.T @ a @ p)


def test_a_result_that_is_held_keeps_its_values_and_outlasts_the_plan():
    a = random_matrix(50, 50)
    square = a @ a
    plan = sw.Spgemm(a, a)
    a.indices[:] = 0  # The plan has its own copy.
    results = []
    for scale in 1, 2, 3:
        plan.update_values(scale * a.data, 1 * a.data)
        results.append(plan.result)
    assert np.shares_memory(results[-1].data, plan.result.data)
    assert not results[0].indices.flags.writeable
    del plan
    gc.collect()
    for scale, result in enumerate(results, 1):
        assert_same(result, scale * square)


def test_a_result_that_nobody_holds_is_overwritten_in_place():
    a = random_matrix(50, 50)
    plan = sw.Spgemm(a, a)
    address = plan.result.data.ctypes.data
    plan.update_values(2 * a, a)
    assert plan.result.data.ctypes.data == address


def test_mistakes_are_named():
    a = random_matrix(4, 6, 0.5)
    with pytest.raises(sw.Error, match="A is 4 x 6 and B is 4 x 6"):
        sw.multiply(a, a)
    with pytest.raises(sw.Error, match="b must be a SciPy sparse matrix, not ndarray"):
        sw.Spgemm(a, np.ones((6, 2)))
    with pytest.raises(sw.NotApplicable, match="cannot apply a mask"):
        sw.multiply(a, a.T, mask=a @ a.T, kernel="outer")
    column = scipy.sparse.csr_array(np.ones((2_000_000, 1)))
    with pytest.raises(sw.Error, match=r"at least 4000000000000 nonzeros need .* but this machine has"):
        sw.multiply(column, column.T)


PEAK = """
import re, sys, sparsewise as sw
def peak(): return 1024 * int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
a = sw.read(sys.argv[1])
before = peak()
c = sw.multiply(a, a, kernel=sys.argv[2] or None, threads=2)
print(peak() - before, c.data.nbytes + c.indices.nbytes + c.indptr.nbytes)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("kernel", ["", "accumulator"])
def test_peak_memory_leaves_no_room_for_a_copy_of_the_result(cli, tmp_path, kernel):
    cli("generate", "random:rows=40000,degree=20", "a.mtx")
    output = subprocess.check_output([sys.executable, "-c", PEAK, tmp_path / "a.mtx", kernel], text=True)
    growth, result = map(int, output.split())
    assert result > 150e6
    assert growth < 1.5 * result + 2 * 2**24


def test_tune_takes_one_matrix_or_two(cli, tmp_path):
    sw.write(tmp_path / "a.mtx", random_matrix(60, 80))
    sw.write(tmp_path / "b.mtx", random_matrix(80, 30))
    for files in (["a.mtx"], ["a.mtx", "b.mtx"]):
        report = json.loads(cli("tune", "--op", "spgemm", *files, "--json").stdout)
        assert report["kernel"] in sw.kernels("spgemm")
    assert "A is 80 x 30 and B is 60 x 80" in cli("tune", "--op", "spgemm", "b.mtx", "a.mtx", status=2).stderr


def test_real_matrices_times_their_transposes_agree_with_scipy(shared_matrices):
    for name in ("bcsstk13", "ca-GrQc", "netlib_fit2d", "rajat01", "sherman3", "mobilenet_pw6"):
        a = abs(sw.read(next(shared_matrices.glob(f"{name}.mtx*"))))
        a.data += 1
        expected = (a @ a.T).tocsr().sorted_indices()
        c = sw.multiply(a, a.T, effort="predict")
        np.testing.assert_array_equal(c.indices, expected.indices)
        np.testing.assert_allclose(c.data, expected.data, rtol=1e-12)
