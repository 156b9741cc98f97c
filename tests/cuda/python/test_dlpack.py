"""The Python package on a GPU with the real CuPy and PyTorch, or on the emulator with stand-ins for them."""

import gc
import sys
import weakref
from typing import Any, NamedTuple

import numpy as np
import pytest
import scipy.sparse
import stand_ins

import sparsewise as sw

emulated_only = pytest.mark.skipif(not stand_ins.IS_EMULATED, reason="it looks into the emulator")


class Library(NamedTuple):
    name: str
    vector: Any
    matrix: Any
    new_stream: Any
    entering: Any = lambda stream: stream


def cupy_of(array, matrix, stream):
    return Library("cupy", array, lambda a: matrix((array(a.data), array(a.indices), array(a.indptr)), a.shape), stream)


def torch_of(tensor, matrix, *streams):
    def wide(indices):
        return tensor(indices.astype(np.int64))

    return Library(
        "torch", tensor, lambda a: matrix(wide(a.indptr), wide(a.indices), tensor(a.data), a.shape), *streams
    )


@pytest.fixture(params=["cupy", "torch"])
def library(request, monkeypatch):
    if stand_ins.IS_EMULATED:
        monkeypatch.setitem(sys.modules, "cupy", stand_ins.CUPY)
        monkeypatch.setitem(sys.modules, "torch", stand_ins.TORCH)
        if request.param == "cupy":
            return cupy_of(stand_ins.Array, stand_ins.Matrix, stand_ins.Stream)
        return torch_of(stand_ins.Tensor, stand_ins.sparse_csr_tensor, stand_ins.Stream)
    real = pytest.importorskip(request.param)
    if request.param == "cupy":
        matrix = pytest.importorskip("cupyx.scipy.sparse").csr_matrix
        return cupy_of(real.asarray, matrix, lambda: real.cuda.Stream(non_blocking=True))
    return torch_of(lambda a: real.as_tensor(a).cuda(), real.sparse_csr_tensor, real.cuda.Stream, real.cuda.stream)


def host(array):
    """A dense copy of a vector or a matrix."""
    copy = array.get() if hasattr(array, "get") else array.to_dense().cpu().numpy()
    return copy.toarray() if scipy.sparse.issparse(copy) else copy


A = scipy.sparse.diags_array([-1.0, 4, -1], offsets=[-3, 0, 3], shape=(20, 20)).tocsr()
X = np.arange(20.0)


def test_products_and_solves_return_the_callers_kind_of_array(library):
    vector, matrix = library.vector, library.matrix
    product = sw.Spmv(matrix(A), device="cuda")
    y = product @ vector(X)
    assert type(y) is type(vector(X))
    np.testing.assert_array_equal(host(y), A @ X)
    product.update_values(vector(2 * A.data))
    assert product.apply(vector(X), y, alpha=1, beta=-1) is y
    np.testing.assert_array_equal(host(y), A @ X)
    solution = sw.Trsv(matrix(A), device="cuda") @ vector(scipy.sparse.tril(A) @ X)
    np.testing.assert_array_equal(host(solution), X)


def test_every_kernel_writes_into_a_slice(library):
    for kernel in sw.kernels("spmv", "cuda"):
        y = library.vector(np.ones(21))
        sw.Spmv(A, device="cuda", kernel=kernel).apply(library.vector(np.r_[0, X])[1:], y[1:], beta=1)
        np.testing.assert_array_equal(host(y), np.r_[0, A @ X] + 1)


def test_a_matrix_product_stays_where_its_factors_are(library):
    vector, matrix = library.vector, library.matrix
    np.testing.assert_array_equal(sw.multiply(A, A.T, device="cuda").toarray(), (A @ A).toarray())
    plan = sw.Spgemm(matrix(A), A, device="cuda", effort="predict")
    plan.update_values(vector(3 * A.data), A.data)
    np.testing.assert_array_equal(host(plan.result), 3 * (A @ A).toarray())
    plan.update_values(matrix(5 * A), A)
    np.testing.assert_array_equal(host(plan.result), 5 * (A @ A).toarray())


def test_an_empty_result_has_empty_arrays(library):
    corner = library.matrix(scipy.sparse.csr_array([[0, 1.0], [0, 0]]))
    np.testing.assert_array_equal(host(sw.multiply(corner, corner, device="cuda")), np.zeros((2, 2)))


def test_a_plan_takes_a_matrix_and_checks_its_pattern(library):
    product = sw.Spmv(library.matrix(A), device="cuda")
    for scale, new in (2, library.matrix(2 * A)), (3, (3 * A).tocsc()):
        product.update_values(new)
        np.testing.assert_array_equal(host(product @ library.vector(X)), scale * A @ X)
    with pytest.raises(sw.Error, match="row 0"):
        product.update_values(library.matrix(scipy.sparse.tril(A, format="csr")))


@pytest.mark.parametrize("library", ["cupy"], indirect=True)
def test_new_values_follow_a_matrix_that_was_sorted_in_place(library):
    unsorted = A @ scipy.sparse.diags_array(X + 1).tocsr() @ A
    assert not unsorted.has_sorted_indices
    matrix = library.matrix(unsorted)
    product = sw.Spmv(matrix, device="cuda")
    matrix.sort_indices()
    product.update_values(matrix.data)
    np.testing.assert_array_equal(host(product @ library.vector(X)), unsorted @ X)
    with pytest.raises(sw.Error, match="ambiguous"):
        product.update_values(library.vector(unsorted.data))


def test_pcg_takes_host_and_device_vectors(library):
    vector, matrix = library.vector, library.matrix
    np.testing.assert_allclose(sw.pcg(A, A @ X, device="cuda").x, X, atol=1e-9)
    guess = vector(np.ones(20))
    np.testing.assert_allclose(host(sw.pcg(matrix(A), vector(A @ X), x0=guess, device="cuda").x), X, atol=1e-9)
    np.testing.assert_array_equal(host(guess), 1)
    np.testing.assert_allclose(host(sw.pcg(A, vector(A @ X), device="cuda").x), X, atol=1e-9)


def test_pearson_takes_host_and_device_tables(library):
    table = np.random.default_rng(0).random((30, 4))
    target = table[:, 1] > 0.5
    expected = np.corrcoef(table.T, target)[-1, :-1]
    for x in table, library.vector(table), library.vector(np.asfortranarray(table)):
        np.testing.assert_allclose(sw.pearson(x, target, device="cuda"), expected)
    on_device = library.vector(table), library.vector(1.0 * target)
    np.testing.assert_allclose(sw.pearson(*on_device, device="cuda"), expected)


def test_the_svm_agrees_with_the_cpus():
    pytest.importorskip("sklearn")
    table = np.random.default_rng(0).random((30, 4))
    target = table[:, 1] > 0.5
    on_cpu, on_gpu = (sw.LsSvm(device=name).fit(table, target).decision_function(table) for name in ("cpu", "cuda"))
    np.testing.assert_allclose(on_gpu, on_cpu)


@emulated_only
def test_each_stream_waits_for_the_other(library):
    own, callers = library.new_stream(), library.new_stream()
    for stream, address, told in (None, 0, 1), (own, own.ptr, own.ptr), (own.ptr, own.ptr, own.ptr):
        x = library.vector(X)
        with callers:
            sw.Spmv(A, device="cuda", stream=stream) @ x
        assert x.streams == [told]
        assert stand_ins.was_ordered(address, callers.ptr)


@pytest.mark.parametrize("library", ["torch"], indirect=True)
def test_a_written_tensor_gets_a_new_version_and_a_negated_view_is_refused(library):
    product, x, y = sw.Spmv(A, device="cuda"), library.vector(X), library.vector(X)
    before = y._version
    product.apply(x, y)
    assert y._version > before
    with pytest.raises(sw.Error, match="resolve_neg"):
        product @ x._neg_view()


@emulated_only
@pytest.mark.parametrize("library", ["torch"], indirect=True)
def test_tensors_on_the_plans_own_stream_need_no_ordering(library):
    x, tracked = library.vector(X), library.vector(X)
    tracked.requires_grad = True
    product = sw.Spmv(A, device="cuda")
    for vector, streams in (x, []), (tracked, [1]):
        np.testing.assert_array_equal(host(product @ vector), A @ X)
        assert vector.streams == streams


@pytest.mark.skipif(stand_ins.IS_EMULATED, reason="the emulator's streams never overlap")
def test_the_callers_stream_reads_a_slow_solve_only_when_it_is_done(library):
    rows = 200_000
    chain = scipy.sparse.diags_array([-1.0, 1], offsets=[-1, 0], shape=(rows, rows)).tocsr()
    solve = sw.Trsv(chain, device="cuda", stream=library.new_stream(), effort="predict")
    with library.entering(library.new_stream()):
        assert float((solve @ library.vector(np.ones(rows)))[-1]) == rows


@pytest.mark.parametrize("library", ["cupy"], indirect=True)
def test_a_plan_keeps_its_stream_alive(library):
    stream = library.new_stream()
    watch = weakref.ref(stream)
    plan = sw.Spgemm(A, A, device="cuda", stream=stream, effort="predict")
    del stream
    gc.collect()
    assert watch() is not None
    del plan
    gc.collect()
    assert watch() is None


def test_nothing_is_copied_or_converted_behind_the_callers_back(library):
    product = sw.Spmv(A, device="cuda")
    single, strided = library.vector(X.astype(np.float32)), library.vector(np.arange(40.0))[::2]
    waves = library.vector(1j * X)
    for x, cause in (X, "not on a GPU"), (single, "float64"), (strided, "contiguous"), (waves, "complex values"):
        with pytest.raises(sw.Error, match=cause):
            product @ x
    with pytest.raises(sw.Error, match="only on the CPU"):
        sw.multiply(A, A, mask=A, device="cuda")
    with pytest.raises(sw.Error, match="only on the CPU"):
        sw.triple_product(A, A, A, device="cuda")
