"""Complex values in every plan, against NumPy's dense arithmetic and its promotion of types."""

import itertools
import pickle
import weakref

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
import scipy.sparse.linalg as sla

import sparsewise as sw

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")  # NumPy warns so as it drops an imaginary part.

TYPES = [np.float32, np.float64, np.complex64, np.complex128]
PAIRS = list(itertools.product(TYPES, TYPES))
N = 40


def numbers(shape, dtype=complex, seed=0):
    real, imaginary = np.random.default_rng(seed).uniform(-1, 1, (2, *np.atleast_1d(shape)))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def matrix(dtype=complex, cols=N, seed=1):
    """Diagonally dominant, with one pattern for all seeds."""
    dense = numbers((N, cols), dtype, seed) * (numbers((N, cols), float, 99) > 0.8)
    return sp.csr_array(dense + (9 + numbers(1, dtype, seed)) * np.eye(N, cols, dtype=dtype), dtype=dtype)


def assert_close(result, expected, *types, slack=1):
    """Both the type and the accuracy are those to which `types` promote."""
    dtype = np.result_type(*types or [complex])
    assert (result.dtype, result.shape) == (dtype, expected.shape)
    assert np.linalg.norm(result - expected) <= 30 * slack * np.finfo(dtype).eps * np.linalg.norm(expected)


def wide(a):
    return (a.toarray() if sp.issparse(a) else a).astype(complex)


def views_of(op, dense):
    return (op, dense), (op.T, dense.T), (op.H, dense.conj().T), (op.T.H, dense.conj()), (op.H.H, dense)


@pytest.mark.parametrize(("own", "given"), PAIRS)
@pytest.mark.parametrize("options", [{}, {"expected_calls": 1000, "effort": "predict"}], ids=["deferred", "planned"])
def test_products_promote_as_numpy_does(own, given, options):
    a = matrix(own, N + 3)
    for plan in sw.Spmv(a, **options), sw.Spmv(a.tocsc(), **options), sw.Spmm(a, 3, "F", **options):
        for op, dense in views_of(plan, wide(a)):
            x = numbers((dense.shape[1], 3), given)
            for operand in x, np.asfortranarray(x), x[:, 0], x[:, 1].copy(), x[:, :1]:
                assert_close(op @ operand, dense @ wide(operand), own, given)


@pytest.mark.parametrize(("own", "given"), PAIRS)
def test_triangular_solves_promote_as_numpy_does(own, given):
    a, b = matrix(own), numbers((N, 3), given)
    for op, dense in views_of(sw.Trsv(a), np.tril(wide(a))):
        for operand in b, np.asfortranarray(b), b[:, 0]:
            assert_close(op @ operand, np.linalg.solve(dense, wide(operand)), own, given)


@pytest.mark.parametrize(("left", "right"), PAIRS)
def test_matrix_products_promote_as_numpy_does(left, right):
    a, b = matrix(left), matrix(right, seed=2).tocsc()
    product = wide(a) @ wide(b)
    assert_close(sw.multiply(a, b).toarray(), product, left, right)
    assert_close(sw.multiply(a, b, mask=matrix()).toarray(), product * (wide(a) != 0), left, right)
    assert_close(sw.triple_product(a.T, a, b).toarray(), wide(a).T @ product, left, right)
    plan = pickle.loads(pickle.dumps(sw.Spgemm(a, b)))
    plan.update_values(2 * a, b.data)
    assert_close(plan.result.toarray(), 2 * product, left, right)


def test_rmatvec_is_the_conjugate_transpose_for_as_long_as_it_is_used():
    a, x = matrix(cols=N + 3), numbers((N, 2))
    op = sw.Spmv(a)
    for _ in range(40):  # It is planned on the way.
        assert_close(op.rmatvec(x[:, 0].copy()), wide(a).conj().T @ x[:, 0])
    assert_close(op.rmatmat(x), wide(a).conj().T @ x)
    assert_close(x.T @ op, x.T @ wide(a))


@pytest.mark.parametrize("own", TYPES)
@pytest.mark.parametrize("kind", [complex, np.complex64, np.complex128, np.array])
def test_a_complex_scalar_makes_the_result_complex_in_the_same_precision(own, kind):
    a, x, old = matrix(own), numbers(N, own), numbers(N, np.result_type(own, np.complex64), 5)
    for op, dense in (sw.Spmv(a), wide(a)), (sw.Spmv(a).T, wide(a).T), (sw.Spmm(a, 1), wide(a)):
        assert_close(op.apply(x, alpha=kind(1 + 0j)), dense @ x, old)
        assert_close(op.apply(x, alpha=kind(2j)), 2j * dense @ x, old)
        assert_close(op.apply(x, old.copy(), 2, kind(1 - 1j)), 2 * dense @ x + (1 - 1j) * old, old)


@pytest.mark.parametrize("own", [np.float32, np.float64])
def test_no_imaginary_part_is_dropped(own):
    a, real, z = matrix(own), np.ones(N), numbers(N)
    plans = sw.Spmv(a), sw.Spmm(a, 1), sw.Trsv(a), sw.Preconditioner(a)
    for plan in plans:
        with pytest.raises(sw.Error, match="out must have the type complex128, not float64"):
            plan.apply(z, out=real)
    for plan, scalars in itertools.product(plans[:2], [(np.complex128(1j), 0), (1, np.complex64(1j))]):
        with pytest.raises(sw.Error, match="out must have the type complex128, not float64"):
            plan.apply(2 * real, real, *scalars)
    assert (real == 1).all()

    attempts = [
        lambda: sw.solve(a, real, z),
        lambda: sw.gmres(a, real, x0=z),
        lambda: sw.gmres(a, real, lambda r: r * z),
    ]
    attempts += [lambda: sw.Spgemm(a, a).update_values(a, matrix()), lambda: sw.solve(a, real, near_null_space=z)]
    attempts += [lambda: sw.Solver(a.toarray()).update_values(wide(a) * 1j), lambda: sw.pearson(matrix(), real)]
    for plan, new in itertools.product((*plans, sw.Solver(a)), [matrix(), matrix().tocoo(), matrix().data]):
        attempts.append(lambda plan=plan, new=new: plan.update_values(new))
    for attempt in attempts:
        with pytest.raises(sw.Error, match="complex values are not supported"):
            attempt()


@pytest.mark.parametrize("own", [np.complex64, np.complex128])
def test_new_values_reach_every_view_and_its_pickle(own):
    a, x = matrix(own), numbers(N)
    op = sw.Trsv(a)
    second, third = matrix(own, seed=2), matrix(own, seed=3)
    halves = (third / 2).tocoo()
    duplicated = sp.coo_array((np.tile(halves.data, 2), (np.tile(halves.row, 2), np.tile(halves.col, 2))))
    for view, new, meant in [
        (op, a.data, a),
        (op, second.data, second),
        (op.H, third.conj().T, third),
        (op.T, second.T, second),
        (op.H, a, a),
        (op, duplicated, third),
        (op, a.real, a.real),
    ]:
        view.update_values(new)
        for each, dense in views_of(op, np.tril(wide(meant))):
            assert_close(each @ x, np.linalg.solve(dense, x))
            assert_close(pickle.loads(pickle.dumps(each)) @ x, np.linalg.solve(dense, x))

    with pytest.raises(sw.Error, match="pass a matrix"):
        op.H.update_values(a.data)
    with pytest.raises(sw.Error, match="diagonal"):
        op.update_values(0 * a.data)
    assert_close(op.H @ x, np.linalg.solve(np.tril(wide(a.real)).T, x))


def test_an_operator_with_an_adjoint_is_freed_at_once():
    op = sw.Spmv(matrix())
    op.H @ numbers(N)
    kept = weakref.ref(op._kept)
    del op
    assert kept() is None


@pytest.mark.parametrize(("own", "given"), PAIRS)
def test_multiples_and_shifts_of_a_plan_equal_scipys_own(own, given):
    a, x = matrix(own), numbers((N, 3), given)
    identity = sla._interface.IdentityOperator(a.shape, own)
    for combine in (
        lambda op: -op * 2.5,
        lambda op: -1j * op - np.complex128(2 + 1j) * identity,
        lambda op: 3 * (op + 0.5j * identity) + op,
        lambda op: op + 0j * identity,
    ):
        ours, scipys = combine(sw.Spmv(a)), combine(sla.aslinearoperator(a))
        assert ours.dtype == scipys.dtype
        for (op, _), (expected, _) in zip(views_of(ours, x), views_of(scipys, x), strict=True):
            for operand in x, x[:, 0], x[:, :1]:
                np.testing.assert_allclose(op @ operand, expected @ operand, rtol=1e-4)


def test_scipys_solvers_take_complex_plans():
    a, b = matrix(), numbers(N)
    h = (a + a.conj().T) / 9
    exact = np.linalg.solve(wide(a), b)
    np.testing.assert_allclose(sla.lsqr(sw.Spmv(a), b, atol=1e-12, btol=1e-12)[0], exact, atol=1e-9)
    np.testing.assert_allclose(
        sla.bicg(sw.Spmv(a), b, rtol=1e-12, M=sw.Preconditioner(a, "jacobi"))[0], exact, atol=1e-9
    )
    assert sla.eigsh(sw.Spmv(h), 1, which="SA", v0=b)[0] == pytest.approx(np.linalg.eigvalsh(wide(h))[0])
    for each in h, h.real:
        evolved = sla.expm_multiply(-2j * sw.Spmv(each), b, traceA=-2j * each.trace())
        np.testing.assert_allclose(evolved, scipy.linalg.expm(-2j * wide(each)) @ b, atol=1e-12)


@pytest.mark.parametrize(("own", "given"), PAIRS)
def test_a_preconditioner_promotes_as_numpy_does(own, given):
    a, b = matrix(own), numbers((N, 2), given)
    for op, dense in views_of(sw.Preconditioner(a, "jacobi"), np.diag(1 / wide(a).diagonal())):
        assert_close(op @ b, dense @ b, own, given)
    lower = sp.tril(a, format="csr")  # Its incomplete factors are complete.
    assert_close(sw.Preconditioner(lower) @ b[:, 0], np.linalg.solve(wide(lower), b[:, 0]), own, given)


@pytest.mark.parametrize(("own", "given"), PAIRS)
def test_every_way_to_solve_promotes_as_numpy_does(own, given):
    a, b = matrix(own), numbers((N, 2), given)
    dtype = np.result_type(own, given)
    rtol, exact = 100 * np.finfo(dtype).eps, np.linalg.solve(wide(a), wide(b))
    solver = pickle.loads(pickle.dumps(sw.Solver(2 * a, rtol=rtol)))
    solver.solve(b)
    solver.update_values(a)
    for x in (
        sw.solve(a.tocsc(), b, rtol=rtol),
        sw.solve(a.toarray(), b, b, rtol=rtol),
        solver.solve(b),
        sw.gmres(a, b, rtol=rtol, x0=b).x,
        sw.bicgstab(sw.Spmv(a).T.T, b, sw.Preconditioner(a), rtol).x,
        sw.gmres(a, b, lambda r: r / 9, rtol).x,
    ):
        assert_close(x, exact, dtype, slack=10)
    assert_close(solver.solve(b[:, 0]), exact[:, 0], dtype, slack=10)


def test_each_symmetric_method_takes_its_kind_of_matrix():
    a, b = matrix(), numbers(N)
    hermitian, symmetric = a + a.conj().T, a + a.T
    for method, each in (sw.pcg, hermitian), (sw.minres, hermitian), (sw.cocg, symmetric), (sw.pcg, symmetric.real):
        for given in each, sw.Spmv(each).T.T, sw.Spmv(each.T).T:
            result = method(given, b)
            assert result
            assert np.linalg.norm(each @ result.x - b) <= 1e-8 * np.linalg.norm(b)


def test_a_real_matrix_keeps_one_real_set_up_for_a_complex_b():
    a, b = matrix(float), numbers(N)
    solver = sw.Solver(a)
    solver.solve(b.real)
    np.testing.assert_allclose(a @ solver.solve(b), b, atol=1e-7)
    assert [attempt.solves for attempt in solver.report().attempts] == [3]

    # Each part of this guess's residual is within the tolerance, and the whole is not.
    guess = np.linalg.solve(wide(a), b + 0.9e-3 * (1 + 1j) * np.eye(N)[0])
    loose = {"rtol": 0, "atol": 1e-3}
    for x in sw.solve(a, b, guess, **loose), sw.Solver(a, **loose).solve(b, guess), sw.gmres(a, b, x0=guess, **loose).x:
        assert np.linalg.norm(a @ x - b) <= 1e-3

    with pytest.raises(sw.NotConverged, match="column 1") as failure:
        sw.solve(np.ones((2, 2)), np.array([[2j, 1 + 1j], [2j, 1]]))
    assert failure.value.x[:, 0].sum() == pytest.approx(2j)


@pytest.mark.parametrize("kind", [complex, np.complex64, np.complex128])
def test_a_complex_option_is_refused(kind):
    a, b = sp.eye(2, dtype=complex, format="csr"), np.ones(2)
    with pytest.raises(sw.Error, match="shift cannot be"):
        sw.gmres(a, b, shift=kind(0.1 + 1j))
    with pytest.raises(sw.Error, match="rtol cannot be"):
        sw.solve(a, b, rtol=kind(0.1 + 1j))


def test_the_gpu_refuses_complex_values_by_name():
    a, real = matrix(), matrix(float)
    for attempt in (
        lambda: sw.Spmv(a, device="cuda"),
        lambda: sw.Trsv(a, device="cuda"),
        lambda: sw.multiply(real, a, device="cuda"),
        lambda: sw.Spgemm(a, real, device="cuda"),
        lambda: sw.pcg(real, numbers(N), device="cuda"),
    ):
        with pytest.raises(sw.Error, match="complex values are not supported on a GPU"):
            attempt()
