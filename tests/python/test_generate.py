import functools
import os

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

PDES = [
    "stencil2d:points=5",
    "stencil2d:points=9,coefficients=varying",
    "stencil3d:points=7,coefficients=varying",
    "stencil3d:points=27",
    "fem:unknowns=1,coefficients=constant",
    "fem:unknowns=3",
    "fem:unknowns=5",
    "mesh:dimensions=2",
    "mesh:dimensions=3,unknowns=2",
]
GRAPHS = ["powerlaw:degree=6", "banded:bandwidth=7,fill=0.5"]


@pytest.fixture
def generate(cli, tmp_path):
    def run(recipe, **options):
        # Both triangles are written, so that the file cannot hide a lack of symmetry.
        cli("convert", f"generate:{recipe}", "a.mtx", "--general", **options)
        return sp.csr_array(scipy.io.mmread(tmp_path / "a.mtx"))

    return run


def test_the_plain_stencils_are_the_textbook_laplacians(generate):
    line = 2 * np.eye(4) - np.eye(4, k=1) - np.eye(4, k=-1)
    square = sp.kronsum(line, line)
    np.testing.assert_array_equal(generate("stencil2d:rows=16").toarray(), square.toarray())
    np.testing.assert_array_equal(generate("stencil3d:rows=64").toarray(), sp.kronsum(square, line).toarray())


@pytest.mark.parametrize("recipe", PDES + GRAPHS)
def test_a_symmetric_problem_is_positive_definite_and_ill_conditioned(generate, recipe):
    a = generate(f"{recipe},rows=600").toarray()
    assert len(a) == pytest.approx(600, rel=0.15)
    np.testing.assert_array_equal(a, a.T)
    scale = np.diag(a) ** -0.5
    eigenvalues = np.linalg.eigvalsh(a * np.outer(scale, scale))
    assert 1e-9 < eigenvalues[0] < eigenvalues[-1] / 10


@pytest.mark.parametrize("recipe", PDES + GRAPHS)
def test_an_unsymmetric_problem_is_stable(generate, recipe):
    a = generate(f"{recipe},rows=200,symmetric=no").toarray()
    assert not np.allclose(a, a.T)
    assert np.linalg.eigvals(a).real.min() > 1e-6


@pytest.mark.parametrize("kind", ["fem:unknowns=1", "mesh:dimensions=2", "powerlaw:degree=4", "random:degree=4"])
def test_the_seed_decides_the_matrix_and_the_threads_do_not(generate, kind):
    first, again, other = (
        generate(f"{kind},rows=4e3,seed={seed}", env={**os.environ, "OMP_NUM_THREADS": threads})
        for seed, threads in [(1, "1"), (1, "3"), (2, "1")]
    )
    assert (first != again).nnz == 0
    assert (first != other).nnz > 0


def test_each_kind_has_the_structure_that_it_is_named_for(generate):
    blocks = generate("fem:rows=1000,unknowns=4")
    assert blocks.tobsr((4, 4)).nnz == np.count_nonzero(blocks.data)
    assert np.diff(blocks.indptr).max() == 27 * 4

    mesh = generate("mesh:rows=1e4,dimensions=2").tocoo()
    assert mesh.nnz / 1e4 == pytest.approx(7, abs=0.5)
    assert len(set(np.bincount(mesh.row))) >= 5
    assert 0.9 < np.mean(abs(mesh.row - mesh.col) < 500) < 0.99

    degrees = np.diff(generate("powerlaw:rows=1e4").indptr)
    assert degrees.max() > 50 * np.median(degrees)

    band = generate("banded:rows=50,bandwidth=3").toarray()
    np.testing.assert_array_equal(band != 0, abs(np.subtract.outer(range(50), range(50))) <= 3)

    wide = generate("random:rows=30,cols=70,degree=6,spread=0")
    assert wide.shape == (30, 70)
    assert set(np.diff(wide.indptr)) == {6}


def on_spin(operator, spin, spins):
    """Spin 0 is the last factor, and so the lowest bit of a state's number."""
    return functools.reduce(np.kron, [operator if k == spin else np.eye(2) for k in reversed(range(spins))])


@pytest.mark.parametrize("spins", [2, 5, 6])
def test_the_spin_chain_is_its_sum_of_kronecker_products(generate, spins):
    up, z = ([on_spin(np.array(s), k, spins) for k in range(spins)] for s in ([[0, 0], [1, 0]], [[-0.5, 0], [0, 0.5]]))
    expected = 3 * np.eye(2**spins, dtype=complex)
    for j, k in zip(range(spins), np.roll(range(spins), -1), strict=True):
        hop = np.exp(0.4j) / 2 * up[j] @ up[k].T
        expected += hop + hop.conj().T + 0.7 * z[j] @ z[k]
    recipe = f"spinchain:spins={spins},twist=0.4,anisotropy=0.7,shift=3"
    np.testing.assert_allclose(generate(f"{recipe},sector=all").toarray(), expected, atol=1e-15)
    half = [state for state in range(2**spins) if state.bit_count() == spins // 2]
    np.testing.assert_allclose(generate(recipe).toarray(), expected[np.ix_(half, half)], atol=1e-15)

    zeeman = generate(f"{recipe},sector=all,disorder=2").toarray() - expected
    fields = [np.trace(zeeman @ each).real / np.trace(each @ each) for each in z]
    np.testing.assert_allclose(zeeman, sum(h * each for h, each in zip(fields, z, strict=True)), atol=1e-14)
    assert 0 < np.abs(fields).min() < np.abs(fields).max() <= 1


def test_the_lattice_has_its_flux_through_every_plaquette(generate):
    h = generate("tightbinding:rows=36,flux=2,period=5,onsite=1").toarray()
    step = np.eye(6, k=-1)
    hops = np.kron(np.eye(6), step) + np.kron(step, np.diag(np.exp(0.8j * np.pi * np.arange(6))))
    np.testing.assert_allclose(h, np.eye(36) - hops - hops.conj().T, atol=1e-14)
    assert h[8, 7] * h[14, 8] * h[13, 14] * h[7, 13] == pytest.approx(np.exp(0.8j * np.pi))
    assert len(set(generate("tightbinding:rows=1e4").data)) <= 17
    energies = generate("tightbinding:rows=400,disorder=2").diagonal()
    assert 3 <= energies.real.min() < 3.1 < 4.9 < energies.real.max() <= 5


@pytest.mark.parametrize("kind", ["stencil2d", "stencil3d", "fem", "mesh", "powerlaw", "banded"])
def test_the_smallest_problem_is_not_empty(generate, kind):
    assert generate(f"{kind}:rows=1").count_nonzero() > 0


@pytest.mark.parametrize(
    ("recipe", "status", "message"),
    [
        ("cube", 2, "the kinds are stencil2d, stencil3d"),
        ("fem:row=5", 2, "the keys and defaults are rows="),
        ("fem:rows", 2, "expected key=value"),
        ("fem:rows=5,rows=6", 2, "given twice"),
        ("fem:rows=many", 2, "rows must be a number from 1 to 2147483647"),
        ("fem:rows=2.5", 2, "whole number"),
        ("stencil2d:points=7", 2, "points must be 5 or 9"),
        ("fem:rows=2e9,unknowns=32", 1, "of memory"),
        ("spinchain:spins=40", 1, "exceed the limit"),
    ],
)
def test_a_bad_recipe_is_refused(cli, recipe, status, message):
    assert message in cli("generate", recipe, "a.mtx", status=status).stderr
