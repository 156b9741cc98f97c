"""`solve` and `Solver` as Python and the command offer them, against SciPy and LAPACK."""

import copy
import gc
import json
import pickle
import re
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from scipy.sparse.linalg import aslinearoperator, spsolve

import sparsewise as sw
from test_interrupts import run_until_signal


def grid(side=6, wind=1):
    line = sp.diags_array([-1.0 - wind, 3.0 + wind, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return sp.csr_array(sp.kronsum(line, line))


def numbers(*shape):
    return np.random.default_rng(0).normal(size=shape)


def exact(A, b):
    return np.linalg.solve(np.float64(sp.csr_array(A).toarray()), np.float64(b))


def assert_solves(x, A, b, error=1e-6):
    expected = exact(A, b)
    assert x.shape == expected.shape
    np.testing.assert_allclose(x, expected, atol=error * np.abs(expected).max(initial=0))


def by_solver(A, b, x0=None, **options):
    return sw.Solver(A, **options).solve(b, x0)


def unsorted_with_duplicates(A):
    """The same matrix, with each row reversed and every entry in two halves."""
    rows = [A[[row]] for row in range(A.shape[0])]
    columns, values = (
        np.concatenate([np.tile(getattr(row, name)[::-1], 2) for row in rows]) for name in ("indices", "data")
    )
    return sp.csr_array((values / 2, columns, 2 * A.indptr), shape=A.shape)


def with_wide_indices(A):
    return sp.csr_array((A.data, np.int64(A.indices), np.int64(A.indptr)), shape=A.shape)


def strided(A):
    A = A.copy()
    A.data = np.repeat(A.data, 2)[::2]
    return A


both = pytest.mark.parametrize("solve", [sw.solve, by_solver])
SPARSE = [
    sp.csr_array,
    sp.csc_array,
    sp.csc_matrix,
    sp.coo_array,
    sp.bsr_array,
    sp.dia_array,
    sp.lil_array,
    sp.dok_array,
]
ODD = [unsorted_with_duplicates, lambda A: unsorted_with_duplicates(sp.csr_array(A.T)).T, with_wide_indices, strided]
DENSE = [lambda A: A.toarray(), lambda A: A.toarray().tolist(), lambda A: np.int8(A.toarray())]


@both
@pytest.mark.parametrize("form", [*SPARSE, *ODD, *DENSE, lambda A: A.astype(np.int32)])
def test_any_form_of_matrix_is_solved_and_left_as_it_was(solve, form):
    A, b = form(grid()), numbers(36)
    before = pickle.dumps((A, b))
    assert_solves(solve(A, b), grid(), b)
    assert pickle.dumps((A, b)) == before


@both
@pytest.mark.parametrize("shape", [(36,), (36, 0), (36, 1), (36, 3)])
@pytest.mark.parametrize("form", [np.array, np.asfortranarray, np.ndarray.tolist, np.int16, np.float32])
def test_the_solution_has_the_shape_of_b(solve, shape, form):
    b = np.round(9 * numbers(*shape))
    x = solve(grid(), form(b))
    assert x.dtype == np.float64
    assert_solves(x, grid(), b)


@both
def test_b_may_be_sparse_and_the_system_empty(solve):
    assert_solves(solve(grid(), sp.eye_array(36, 2, format="csc")), grid(), np.eye(36, 2))
    assert solve(sp.csr_array((0, 0)), np.zeros(0)).shape == (0,)


@both
@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 1e-5), (np.float64, 1e-7)])
def test_a_float32_matrix_is_promoted_as_numpy_would(solve, dtype, error):
    b = numbers(36).astype(dtype)
    x = solve(grid().astype(np.float32), b)
    assert x.dtype == dtype
    assert_solves(x, grid(), b, error)


@both
@pytest.mark.parametrize(
    ("A", "b", "options", "message"),
    [
        (grid(), np.ones(36), {"x0": np.ones(36) * 1j}, "x0: complex"),
        (grid()[:30], np.ones(30), {}, "30 x 36, but must be square"),
        (aslinearoperator(grid()), np.ones(36), {}, "for an operator"),
        (grid(), np.ones(35), {}, r"shape \(35,\)"),
        (grid(), np.ones((3, 36)), {}, r"shape \(3, 36\)"),
        (grid(), np.ones((36, 2)), {"x0": np.ones(72)}, "x0 has the shape"),
        (grid(), np.full(36, np.nan), {}, "NaN"),
        (grid() * np.nan, np.ones(36), {}, "NaN"),
        (grid(), np.ones(36), {"method": "guessing"}, "guessing"),
        (grid(), np.ones(36), {"rtol": -1}, "rtol"),
        (grid(), np.ones(36), {"expected_solves": 0}, "expected_solves"),
        (grid(), np.ones(36), {"near_null_space": np.ones(35)}, "near_null_space"),
    ],
)
def test_bad_input_is_refused_by_name(solve, A, b, options, message):
    with pytest.raises(sw.Error, match=message):
        solve(A, b, **options)


@both
def test_a_misspelt_option_is_refused(solve):
    with pytest.raises(TypeError, match=r"'tol'.*rtol"):
        solve(grid(), np.ones(36), tol=1e-6)


@both
def test_a_guess_is_used_and_left_as_it_was(solve):
    A, b = grid(40), numbers(1600, 2)
    guess = np.asfortranarray(spsolve(A, b) * (1 + 1e-5))
    before = guess.copy()
    x = solve(A, b, guess, rtol=1e-3, method="ilu0")
    np.testing.assert_allclose(x, guess, rtol=1e-12)
    assert not np.shares_memory(x, guess)
    assert_solves(solve(A, b, guess), A, b)
    np.testing.assert_array_equal(guess, before)


@pytest.mark.parametrize("method", sw.solver_methods())
def test_each_method_meets_the_tolerance(method):
    A, b = grid(30, wind=0), numbers(900)
    solver = sw.Solver(A, method=method, rtol=1e-10, near_null_space=np.ones(900))
    assert np.linalg.norm(b - A @ solver.solve(b)) <= 1e-10 * np.linalg.norm(b)
    report = solver.report()
    assert (report.method, report.solves, report.attempts[-1].method) == (method, 1, method)
    assert method in str(report)


@both
def test_a_failure_carries_its_cause_and_the_best_iterate_also_through_a_pickle(solve):
    difference = sp.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(19, 20))
    A = sp.csr_array(difference.T @ difference)
    b = np.c_[A @ numbers(20), np.ones(20) + numbers(20)]
    with pytest.raises(sw.NotConverged, match=r"column 1: .*singular") as caught:
        solve(A, b)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.code, error.reason, bool(error.result)) == ("not_converged", "singular", False)
    residuals = np.linalg.norm(b - A @ error.x, axis=0) / np.linalg.norm(b, axis=0)
    assert residuals[0] <= 1e-8
    assert residuals[1] == pytest.approx(error.result.residual)


@pytest.mark.parametrize("form", [*SPARSE[:6], *ODD])
def test_new_values_come_as_a_matrix_or_as_its_data(form):
    A, b = form(grid()), numbers(36)
    solver = sw.Solver(A)
    A.data *= 2
    assert_solves(solver.solve(b), grid(), b)
    solver.update_values(A.data)
    A.data *= 2
    assert_solves(solver.solve(b), 2 * grid(), b)
    solver.update_values(sp.coo_array(grid(wind=3)) if A.format != "dia" else form(grid(wind=3)))  # DIA stores zeros.
    with pytest.raises(sw.Error, match="pattern"):
        solver.update_values(sp.eye_array(36))
    assert_solves(solver.solve(b), grid(wind=3), b)


def test_a_dense_matrix_takes_dense_new_values():
    solver, b = sw.Solver(grid().toarray()), numbers(36)
    solver.update_values(np.triu(grid().toarray()))
    with pytest.raises(sw.Error, match="where the first had none"):
        solver.update_values(np.ones((36, 36)))
    assert_solves(solver.solve(b), sp.triu(grid()), b)


@pytest.mark.parametrize("twin_of", [copy.copy, copy.deepcopy, lambda solver: pickle.loads(pickle.dumps(solver))])
def test_a_copy_has_the_latest_values_in_both_precisions_and_goes_its_own_way(twin_of):
    A, b = sp.csc_array(grid(), dtype=np.float32), numbers(36)
    solver = sw.Solver(A, near_null_space=np.ones(36))
    solver.solve(b)
    solver.update_values(2 * A)
    twin = twin_of(solver)
    assert_solves(twin.solve(b), 2 * A, b)
    twin.update_values(4 * A.data)
    for vector in b, np.float32(b):
        assert_solves(solver.solve(vector), 2 * A, b, 1e-5)
        assert_solves(twin.solve(vector), 4 * A, b, 1e-5)


def test_threads_share_a_solver_and_see_the_old_values_or_the_new():
    A, b = grid(20), numbers(400)
    solver, expected = sw.Solver(A), exact(A, b)

    def work(step):
        if step % 4 == 0:
            solver.update_values((1 + step % 8 // 4) * A)
        assert_solves(sw.solve(A, step * b), A, step * b)
        return round(np.linalg.norm(expected) / np.linalg.norm(solver.solve(b)), 5)

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(24))) <= {1, 2}


def test_a_signal_ends_a_solve_and_leaves_the_solver_sound():
    A, b = grid(100), numbers(10000, 20)
    solver = sw.Solver(A)
    run_until_signal(lambda: solver.solve(b))
    assert np.linalg.norm(b - A @ solver.solve(b)) <= 1e-8 * np.linalg.norm(b)


def test_a_callback_sees_each_iteration_may_end_the_solve_and_leaks_nothing():
    class Watcher(list):
        def __call__(self, iteration, residual):
            self.append(residual)
            if len(self) == 3:
                raise StopIteration

    A, b, watcher = grid(30), numbers(900), Watcher()
    watcher.solver = sw.Solver(A, method="ilu0", callback=watcher)
    with pytest.raises(StopIteration):
        watcher.solver.solve(b)
    assert_solves(watcher.solver.solve(b), A, b)
    assert watcher[-1] <= 1e-8
    alive = weakref.ref(watcher.solver)
    del watcher
    gc.collect()
    assert alive() is None


@pytest.fixture
def system(tmp_path):
    A, b = grid(12, wind=0), numbers(144)
    sw.write(tmp_path / "A.mtx", A)
    scipy.io.mmwrite(tmp_path / "b.mtx", b[:, None])
    return A, b


@pytest.mark.parametrize(
    ("options", "method"),
    [
        ("", None),
        ("--preconditioner ic0 --auto-shift --shift 0.1", "pcg"),
        ("--method bicgstab --preconditioner amg", "bicgstab"),
        ("--method gmres --restart 10", "gmres"),
        ("--method minres --preconditioner jacobi", "minres"),
        ("--method amg --near-null-space b.mtx", "amg"),
    ],
)
def test_the_command_chooses_as_solve_does_unless_it_is_told(cli, tmp_path, system, options, method):
    A, b = system
    result = json.loads(cli("solve", "A.mtx", "b.mtx", "-o", "x.mtx", "--json", *options.split()).stdout)
    solver = sw.Solver(A)
    solver.solve(b)
    assert (result["method"], result["converged"]) == (method or solver.report().method, True)
    assert result["report"]["attempts"][-1]["outcome"]
    assert_solves(scipy.io.mmread(tmp_path / "x.mtx")[:, 0], A, b)


def test_the_command_needs_no_right_hand_side(cli, tmp_path):
    sw.write(tmp_path / "A.mtx", grid())
    cli("solve", "A.mtx")
    np.testing.assert_allclose(scipy.io.mmread(tmp_path / "solution.mtx"), 1, atol=1e-6)
    assert json.loads(cli("solve", "A.mtx", "-o", "", "--shift", 0, "--json").stdout)["method"] == "bicgstab"


@pytest.mark.parametrize(
    "b", [numbers(144), np.float32(numbers(144, 3)), np.asfortranarray(numbers(144, 2)), np.arange(144)]
)
def test_the_command_reads_and_writes_numpys_arrays(cli, tmp_path, system, b):
    np.save(tmp_path / "b.npy", b)
    cli("solve", "A.mtx", "b.npy", "-o", "x.npy")
    assert_solves(np.load(tmp_path / "x.npy"), system[0], b)


@pytest.mark.usefixtures("system")
def test_the_command_fails_aloud_and_loses_no_file(cli, tmp_path):
    (tmp_path / "solution.mtx").write_text("older")
    done = cli("solve", "A.mtx", "-o", "solution.mtx", "--max-iterations", 2, "--json", status=1)
    assert json.loads(done.stdout)["reason"] == "iteration_limit"
    assert "iteration limit" in done.stderr
    sw.write(tmp_path / "singular.mtx", sp.csr_array(np.ones((144, 144))))
    assert "singular" in cli("solve", "singular.mtx", "b.mtx", "-o", "solution.mtx", status=1).stderr
    for b, cause in (np.ones(5), "needs 144 x 1"), (np.ones((144, 1, 1)), "dimensions"):
        np.save(tmp_path / "bad.npy", b)
        assert re.search(f"bad.npy: .*{cause}", cli("solve", "A.mtx", "bad.npy", "-o", "x.mtx", status=1).stderr)
    assert "replace the input" in cli("solve", "A.mtx", "-o", "./A.mtx", status=2).stderr
    assert "does not go with" in cli("solve", "A.mtx", "-o", "", "--method", "amg", "--shift", 1, status=2).stderr
    assert (tmp_path / "solution.mtx").read_text() == "older"


@pytest.mark.parametrize("method", ["amg", "pcg"])
def test_the_page_plots_each_iteration_and_keeps_names_as_text(cli, tmp_path, method):
    sw.write(tmp_path / "<b>.mtx", grid(60, wind=0))
    result = json.loads(cli("solve", "<b>.mtx", "--method", method, "--report", "page.html", "--json").stdout)
    page = (tmp_path / "page.html").read_text()
    assert "<b>.mtx" not in page
    assert "Where the time went" in page
    assert all(finding in page for finding in result["report"]["findings"])
    assert len(re.findall(r"\dL\d", page)) == result["iterations"] > 1


@pytest.mark.usefixtures("system")
def test_a_report_on_solving_lists_the_candidates(cli, tmp_path):
    cli("report", "A.mtx", "--op", "solve")
    assert "Attempts" in (tmp_path / "report.html").read_text()
