"""Plans in the place of SciPy's matrices: solvers, transposes, blocks, pickles, threads and processes."""

import copy
import inspect
import io
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
import scipy.sparse.linalg as spla
import threadpoolctl
from numpy.testing import assert_allclose, assert_array_equal

import sparsewise as sw

FORMATS = ["csr", "csc", "coo", "bsr", "dia"]


def numbers(*shape):
    return np.random.default_rng(len(shape)).integers(-4, 5, shape).astype(float)


def oblong(kind="csr"):
    return sp.csr_array(numbers(24, 30) * (numbers(24, 30).T.reshape(24, 30) > 1)).asformat(kind)


def grid(side=12):
    line = sp.diags_array([-1.0, 2.1, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return sp.csr_array(sp.kronsum(line, 1.5 * line))


def test_scipys_solvers_take_plans():
    a, b = grid(), numbers(144)
    op, factors = sw.Spmv(a), sw.Preconditioner(a)
    for solver in spla.cg, spla.gmres:
        x, status = solver(op, b, M=factors, rtol=1e-12, maxiter=20)
        assert status == 0
        assert_allclose(a @ x, b, atol=1e-9)
    largest = spla.eigsh(op, k=3, return_eigenvectors=False)
    assert_allclose(sorted(largest), np.linalg.eigvalsh(a.toarray())[-3:])

    wide = oblong()
    fit = spla.lsqr(sw.Spmv(wide), numbers(24), atol=1e-13, btol=1e-13, iter_lim=500)[0]
    assert_allclose(fit, np.linalg.pinv(wide.toarray()) @ numbers(24), atol=1e-8)
    assert_allclose(sorted(spla.svds(sw.Spmv(wide), k=2)[1]), scipy.linalg.svdvals(wide.toarray())[1::-1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", [sw.Spmv, lambda a: sw.Spmm(a, 2), sw.Trsv, lambda a: sw.Preconditioner(a, "ic0")])
def test_columns_and_batches_are_taken_as_scipy_passes_them(make):
    op = make(grid(3))
    dense, column, batch = op @ np.eye(9), numbers(9, 1), numbers(2, 4, 9)
    assert_allclose(op.matvec(column), dense @ column, atol=1e-12)
    assert_allclose(op.rmatvec(column), dense.T @ column, atol=1e-12)
    # Before SciPy 1.18 only the methods that it calls for a batch can be reached.
    public = "" if np.lib.NumpyVersion(scipy.__version__) >= "1.18.0" else "_"
    assert_allclose(getattr(op, f"{public}matvec")(batch), batch @ dense.T, atol=1e-12)
    assert_allclose(getattr(op, f"{public}rmatvec")(batch[0]), batch[0] @ dense, atol=1e-12)
    assert_allclose(getattr(op, f"{public}matmat")(batch.swapaxes(1, 2)), dense @ batch.swapaxes(1, 2), atol=1e-12)


@pytest.mark.parametrize("kind", FORMATS)
def test_transposes_and_blocks_follow_the_plans_values_not_the_callers(kind):
    a = oblong(kind)
    dense, fresh = a.toarray(), 3 * a.data
    op = sw.Spmv(a)
    a.data[...] = 0
    for scale in 1, 3:
        assert_array_equal(op.T @ numbers(24), scale * dense.T @ numbers(24))
        assert_array_equal(op.T.T @ numbers(30), scale * dense @ numbers(30))
        for order in "CF":
            assert_array_equal(op @ numbers(30, 9).copy(order), scale * dense @ numbers(30, 9))
            assert_array_equal(op.H @ numbers(24, 2).copy(order), scale * dense.T @ numbers(24, 2))
        op.T.update_values(fresh)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_block_product_scales_and_writes_in_place(order, dtype):
    a, x = oblong("csc").astype(dtype), numbers(30, 10).astype(dtype)
    op = sw.Spmm(a, 8, order)
    out = op @ x[:, ::2]
    assert (out.dtype, out.flags[order]) == (dtype, True)
    assert op.apply(x[:, ::2], out, alpha=2, beta=-3) is out
    assert_array_equal(out, -(a @ x[:, ::2]))
    assert_array_equal(op @ x[:, 0], a @ x[:, 0])
    assert (op @ x[:, :0]).shape == (24, 0)
    assert op.kernel in sw.kernels("spmm")
    for attempt, message in [
        (lambda: op.apply(x, out), "have the shape"),
        (lambda: op.apply(x[:, :5], out.copy("F" if order == "C" else "C")), f"in order {order}"),
        (lambda: op.apply(x[1:]), "X is 29 x 10 but must be 30 x 10"),
        (lambda: sw.Spmm(a, 8, "A"), "order cannot be"),
    ]:
        with pytest.raises(sw.Error, match=message):
            attempt()


@pytest.mark.parametrize("kernel", sw.kernels("trsv"))
@pytest.mark.parametrize("order", "CF")
def test_a_solve_takes_several_right_hand_sides(kernel, order):
    a, b = grid(20), numbers(400, 19).copy(order)
    solve = sw.Trsv(a, kernel=kernel, threads=2)
    expected = scipy.linalg.solve_triangular(a.toarray(), b, lower=True)
    assert_allclose(solve @ b, expected, atol=1e-12)
    assert_allclose(solve.T @ b, scipy.linalg.solve_triangular(a.toarray(), b, lower=True, trans="T"), atol=1e-12)
    assert_allclose(solve.apply(b, np.empty(b.shape, order="F")), expected, atol=1e-12)
    assert_allclose(solve.apply(b, b), expected, atol=1e-12)


@pytest.mark.parametrize("kind", ["csr", "csc", "coo"])
@pytest.mark.parametrize(
    "make",
    [sw.Spmv, lambda a: sw.Spmv(a).T, lambda a: sw.Spmm(a, 4, "F"), lambda a: sw.Trsv(a, False), sw.Preconditioner],
)
def test_a_copy_has_the_latest_values_and_a_life_of_its_own(kind, make):
    a, x = sp.csr_array(grid() + sp.eye_array(144, k=3)).asformat(kind), numbers(144, 2)
    op = make(a)
    first = op @ x
    op.update_values(2 * a.data)
    for other in pickle.loads(pickle.dumps(op)), copy.deepcopy(op):
        assert_allclose(other @ x, make(2 * a) @ x, atol=1e-12)
        other.update_values(a.data)
        assert_allclose(other @ x, first, atol=1e-12)
    assert_allclose(op @ x, make(2 * a) @ x, atol=1e-12)


def test_a_matrix_product_is_pickled_with_its_mask_and_values():
    a = grid()
    product = sw.Spgemm(a, a.tocsc(), mask=a)
    product.update_values(2 * a.data, a.tocsc().data)
    assert_allclose(pickle.loads(pickle.dumps(product)).result.toarray(), (2 * a @ a * (a != 0)).toarray())


def test_a_pickle_of_a_matrix_product_holds_both_factors_of_one_moment():
    a = grid()
    product = sw.Spgemm(a, a)

    class Meddling(pickle.Pickler):
        """Updates the plan before each factor that it writes. Either sign gives the same product."""

        sign = 1

        def reducer_override(self, obj):
            if type(obj).__name__ == "KeptMatrix":
                self.sign *= -1
                product.update_values(self.sign * a, self.sign * a)
            return NotImplemented

    file = io.BytesIO()
    Meddling(file).dump(product)
    assert_allclose(pickle.loads(file.getvalue()).result.toarray(), (a @ a).toarray())


def test_everything_public_describes_itself():
    a = grid()
    assert repr(sw.Spmv(oblong(), kernel="ell", threads=1).T).startswith("<sparsewise.Spmv 30x24 float64, kernel ")
    assert repr(sw.Trsv(a, kernel="plain")) == "<sparsewise.Trsv 144x144 float64, kernel plain on 1 thread>"
    assert repr(sw.Preconditioner(a, "ic0")) == "<sparsewise.Preconditioner 144x144 float64, ic0, shift 0>"
    assert repr(sw.Spgemm(a, a)).startswith("<sparsewise.Spgemm 144x144 float64, kernel ")
    assert [name for name in sw.__all__ if not inspect.getdoc(getattr(sw, name))] == []


def threads_after(statement, **environment):
    program = (
        f"import os, scipy.sparse, sparsewise as sw; {statement}\n"
        "print(sw.Spmv(scipy.sparse.eye_array(10**6), kernel='merge').report().threads)"
    )
    clean = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    return int(subprocess.check_output([sys.executable, "-c", program], env={**clean, **environment}))


def test_the_default_count_follows_the_environment_and_affinity():
    assert threads_after("pass", OMP_NUM_THREADS="3") == 3
    assert threads_after("os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])") == 1


def test_threadpoolctl_sets_the_count():
    with threadpoolctl.threadpool_limits(1):
        assert {each.threads for each in sw.Spmv(grid(300)).report().candidates} == {1}


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_forked_while_other_threads_use_a_plan_can_use_and_change_it():
    a, x = grid(150), numbers(22500)
    op, solve = sw.Spmv(a, kernel="csr", threads=2), sw.Trsv(a, kernel="sync_free", threads=2)
    product, solution = op @ x, solve @ x
    done, wrong = threading.Event(), []

    def keep_busy():
        while not done.is_set():
            wrong.append(not np.array_equal(op @ x, product))

    def in_child():
        op.update_values(2 * a.data)
        assert_allclose(op @ x, 2 * product)
        assert_allclose(op.T @ x, 2 * product, atol=1e-12)
        assert_allclose(solve @ x, solution)

    users = [threading.Thread(target=keep_busy) for _ in range(2)]
    children = [multiprocessing.get_context("fork").Process(target=in_child) for _ in range(4)]
    for each in users + children:
        each.start()
    done.set()
    for each in users + children:
        each.join(60)
    statuses = [child.exitcode for child in children]
    for child in children:
        child.kill()
    assert statuses == [0] * 4
    assert not any(wrong)


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("scipy_solvers", "status 0, mean 1.000000\nlargest eigenvalue 7.9795\n"),
        ("workers", "threads: 0.0 2.0 4.0\nprocesses: 0.0 2.0 4.0\n"),
    ],
)
def test_the_examples_run(name, ending):
    example = Path(__file__).parents[2] / "examples" / f"{name}.py"
    assert subprocess.check_output([sys.executable, example], text=True).endswith(ending)
