"""The commands on complex matrices and right-hand sides."""

import json

import numpy as np
import pytest
import scipy.io

import sparsewise as sw
from test_complex import N, matrix, numbers, wide


@pytest.mark.parametrize(("own", "given"), [(complex, complex), (complex, float), (float, complex)])
@pytest.mark.parametrize("options", [[], ["--method", "gmres"]])
def test_a_solution_is_complex_if_the_matrix_or_b_is(cli, tmp_path, own, given, options):
    a, b = matrix(own), numbers((N, 2), given)
    sw.write(tmp_path / "a.rb", a)
    scipy.io.mmwrite(tmp_path / "b.mtx", b, precision=17)
    np.save(tmp_path / "b.npy", b)
    for source, output, load in ("b.mtx", "x.npy", np.load), ("b.npy", "x.mtx", scipy.io.mmread):
        result = json.loads(cli("solve", "a.rb", source, "-o", output, "--json", *options).stdout)
        assert result["right_hand_sides"] == 2
        np.testing.assert_allclose(load(tmp_path / output), np.linalg.solve(wide(a), b), atol=1e-8)


def test_the_default_krylov_method_follows_the_symmetry(cli, tmp_path):
    a = matrix()
    for each, method in (a + a.conj().T, "pcg"), (a + a.T, "cocg"), (a, "bicgstab"):
        sw.write(tmp_path / "a.npz", each)
        result = json.loads(cli("solve", "a.npz", "--preconditioner", "jacobi", "-o", "x.npy", "--json").stdout)
        assert result["method"] == method
        np.testing.assert_allclose(np.load(tmp_path / "x.npy"), np.ones(N), atol=1e-7)


def test_coordinates_must_be_real(cli, tmp_path):
    np.save(tmp_path / "nodes.npy", numbers((16, 2)))
    refusal = cli("solve", "generate:stencil2d:rows=16", "--coordinates", "nodes.npy", status=1).stderr
    assert "nodes.npy: coordinates and near-null spaces must be real" in refusal


@pytest.mark.parametrize("operation", ["spmv", "spmm", "trsv", "spgemm"])
def test_each_operation_is_tuned_on_a_complex_file(cli, operation):
    cli("generate", "tightbinding:rows=100", "h.mtx")
    assert json.loads(cli("tune", "h.mtx", "--op", operation, "--calls", 5, "--json").stdout)["nonzeros"] == 460


@pytest.mark.parametrize(("operation", "heading"), [("spmv", "Breaking even"), ("solve", "Convergence")])
def test_a_report_is_written_on_a_complex_matrix(cli, tmp_path, operation, heading):
    cli("report", "generate:tightbinding:rows=100", "--op", operation)
    assert heading in (tmp_path / "report.html").read_text()
