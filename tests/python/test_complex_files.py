"""Complex matrix files, and the writer of each format, against SciPy's readers and writers."""

import gzip
import json

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

import sparsewise as sw
from test_files import assert_same
from test_other_formats import boeing, npz

SYMMETRIES = ["general", "symmetric", "skew-symmetric", "hermitian"]
BANNER = "%%MatrixMarket matrix coordinate complex general\n"


def example(symmetry="general", size=40, density=0.2):
    rng = np.random.default_rng(size)
    a = sp.random_array((size, size + 3 * (symmetry == "general")), density=density, format="csr", random_state=rng)
    a = sp.csr_array((rng.normal(size=a.nnz) + 1j * rng.normal(size=a.nnz), a.indices, a.indptr), a.shape)
    if symmetry == "general":
        return a
    return sp.csr_array(a + {"symmetric": a.T, "skew-symmetric": -a.T, "hermitian": a.T.conj()}[symmetry])


@pytest.fixture
def read(tmp_path):
    def read_content(content, dtype=None):
        (tmp_path / "matrix").write_bytes(content.encode() if isinstance(content, str) else content)
        return sw.read(tmp_path / "matrix", dtype)

    return read_content


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("symmetry", SYMMETRIES)
def test_scipys_matrix_market_files_read_back(tmp_path, symmetry, dense):
    a = example(symmetry, *(() if dense else (600, 0.1)))  # Long enough for several chunks and threads.
    scipy.io.mmwrite(tmp_path / "a.mtx", a.toarray() if dense else a, symmetry=symmetry, precision=17)
    back = sw.read(tmp_path / "a.mtx")
    assert back.dtype == np.complex128
    assert_same(back, a)


@pytest.mark.parametrize("symmetry", SYMMETRIES)
def test_scipy_reads_our_matrix_market_files(tmp_path, symmetry):
    a = example(symmetry)
    sw.write(tmp_path / "a.mtx", a.tocoo(), symmetry)
    stored = a.nnz if symmetry == "general" else sp.tril(a).nnz
    assert scipy.io.mminfo(tmp_path / "a.mtx")[2:] == (stored, "coordinate", "complex", symmetry)
    assert_same(a, scipy.io.mmread(tmp_path / "a.mtx"))


@pytest.mark.parametrize("name", ["a.mtx.gz", "a.rb", "a.hb.xz", "a.npz"])
@pytest.mark.parametrize("symmetry", SYMMETRIES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
def test_every_format_reads_back_exactly(tmp_path, name, symmetry, dtype):
    a = example(symmetry)
    a = (a if np.dtype(dtype).kind == "c" else a.real).astype(dtype)
    sw.write(tmp_path / name, a, symmetry)
    back = sw.read(tmp_path / name, dtype)
    assert back.dtype == dtype
    assert_same(back, a)


@pytest.mark.parametrize("name", ["a.mtx", "a.rb", "a.npz"])
def test_extreme_values_and_empty_matrices_read_back(tmp_path, name):
    parts = np.array([-np.inf, np.nan, 5e-324, -1.7976931348623157e308, -2.2250738585072014e-308, 0.1])
    for a in sp.csr_array((parts.view(complex), [0, 1, 0], [0, 2, 3])), sp.csr_array((3, 2), dtype=complex):
        sw.write(tmp_path / name, a)
        back = sw.read(tmp_path / name)
        assert back.shape == a.shape
        np.testing.assert_array_equal(back.data.view(float), a.data.view(float))


@pytest.mark.parametrize("name", ["a.rb", "a.hb"])
def test_scipy_reads_our_real_boeing_files(tmp_path, name):
    a = example()[:, :40].real
    sw.write(tmp_path / name, a)
    assert_same(a, scipy.io.hb_read(tmp_path / name))


def test_a_complex_boeing_file_has_the_fixed_fields_of_the_standard(tmp_path):
    a = example("hermitian")
    sw.write(tmp_path / "a.rb", a, "hermitian")
    _, cards, sizes, formats, *body = (tmp_path / "a.rb").read_text().splitlines()
    lower = sp.tril(a, format="csc")
    total, starts, rows, values = (int(cards[at : at + 14]) for at in range(0, 56, 14))
    assert total == starts + rows + values == len(body)
    assert [sizes[:3], *(int(sizes[at : at + 14]) for at in range(14, 70, 14))] == ["cha", 40, 40, lower.nnz, 0]
    assert formats[32:] == "(3E25.16)"
    assert max(map(len, body)) <= 80
    assert [int(each) - 1 for each in " ".join(body[:starts]).split()] == lower.indptr.tolist()
    assert [int(each) - 1 for each in " ".join(body[starts:-values]).split()] == lower.indices.tolist()
    numbers = [float(line[at : at + 25]) for line in body[-values:] for at in range(0, len(line), 25)]
    np.testing.assert_array_equal(np.array(numbers).view(complex), lower.data)


@pytest.mark.parametrize("dtype", [np.float32, np.complex64, np.complex128])
def test_scipy_loads_our_archives_in_their_own_type(tmp_path, dtype):
    a = (example() if np.dtype(dtype).kind == "c" else example().real).astype(dtype)
    sw.write(tmp_path / "a.npz", a)
    back = sp.load_npz(tmp_path / "a.npz")
    assert (back.dtype, back.format) == (dtype, "csr")
    assert_same(a, back)


@pytest.mark.parametrize("kind", ["csr", "csc", "coo", "bsr", "dia"])
def test_scipys_archives_read_back(tmp_path, kind):
    sp.save_npz(tmp_path / "a.npz", example().asformat(kind))
    np.testing.assert_array_equal(sw.read(tmp_path / "a.npz").toarray(), example().toarray())


@pytest.mark.parametrize(
    "content",
    [
        BANNER + "2 2 3\n1 1 1 -1\n2 1 0 2\n2 2 3 0\n",
        BANNER.upper() + "2 2 4\r\n2\t2\t+3.\t0 % last\r\n1 1 1D0 -1D+00\n\n2 1 1 1\n2 1 -1 1",
        BANNER.replace("coordinate", "array") + "2 2\n1 -1\n0 2\n0 0\n3 0\n",
        gzip.compress(boeing("cua", values=" 1.00E+00-1.00E+00 0.00E+00\n2. 3. 0.").encode()),
        *(npz(data=np.array([1 - 1j, 2j, 3], dtype)) for dtype in ("<c8", ">c8", ">c16")),
        npz(format="bsr", indptr=[0, 1], indices=[0], data=np.asfortranarray([[[1 - 1j, 0], [2j, 3]]])),
    ],
    ids=range(8),
)
def test_each_spelling_gives_one_matrix_and_no_real_one(read, content):
    assert read(content).toarray().tolist() == [[1 - 1j, 0], [2j, 3]]
    for dtype in np.float32, np.float64:
        with pytest.raises(sw.Error, match="matrix: complex values are not supported by a real type"):
            read(content, dtype)


def test_a_real_file_is_read_as_complex_on_request(read):
    assert read(boeing("rha")).dtype == np.float64
    a = read(boeing("rha"), np.complex64)
    assert (a.dtype, a.toarray().tolist()) == (np.complex64, [[1.5, -2], [-2, 400]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BANNER + "2 2 1\n1 1 5\n", "line 3: expected row, column, real and imaginary part"),
        (BANNER + "2 2 1\n1 1 5-3\n", "line 3: expected row, column, real and imaginary part"),
        (BANNER + "2 2 1\n1 1 5 3j\n", 'line 3: "3j" is not a number'),
        (BANNER + "2 2 1\n2 1 5 1e300\n", "row 1: 1e\\+300 is too large for single precision"),
        (BANNER.replace("general", "skew-symmetric") + "2 2 1\n2 2 0 1\n", "line 3: non-zero diagonal"),
        (BANNER.replace("general", "hermitian") + "2 2 2\n1 2 0 1\n2 1 0 -1\n", "declared hermitian but both"),
        ("%%MatrixMarket matrix array complex hermitian\n2 2\n1 0\n2 1\n3 1e-9\n", "row 1: .* imaginary part 1e-09"),
        (boeing("cha", values="1. 0. 2.\n1. 3. -4."), "line 8: .* imaginary part -4, but a Hermitian matrix"),
    ],
    ids=range(8),
)
def test_a_faulty_file_is_refused_with_its_place(read, content, message):
    with pytest.raises(sw.Error, match=message):
        read(content, np.complex64)


def test_a_symmetry_that_the_matrix_lacks_is_not_written(tmp_path):
    for a, symmetry, message in [
        (example("hermitian"), "symmetric", "row 0: the matrix is not symmetric"),
        (example("symmetric"), "hermitian", "row 0: the matrix is not hermitian"),
        (sp.tril(example("hermitian")), "hermitian", "no matching mirror image"),
        (example(), "hermitian", "it is 40 x 43"),
        (example(), "Hermite", "use one of general"),
    ]:
        with pytest.raises(sw.Error, match=message):
            sw.write(tmp_path / "a.mtx", a, symmetry)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("symmetry", SYMMETRIES)
def test_the_command_keeps_imaginary_parts_and_symmetry(cli, tmp_path, symmetry):
    a = example(symmetry)
    scipy.io.mmwrite(tmp_path / "a.mtx", a, symmetry=symmetry, precision=17)
    cli("convert", "a.mtx", "b.rb.gz")
    cli("convert", "b.rb.gz", "c.npz")
    assert_same(a, sp.load_npz(tmp_path / "c.npz"))
    info = json.loads(cli("info", "b.rb.gz", "--json").stdout)
    assert (info["complex"], info["declared_symmetry"], info["nonzeros"]) == (True, symmetry, a.nnz)
    assert (info["hermitian"], info["symmetric_values"]) == (symmetry == "hermitian", symmetry == "symmetric")


def test_a_pattern_stays_one_in_a_boeing_file(cli, tmp_path):
    (tmp_path / "a.mtx").write_text("%%MatrixMarket matrix coordinate pattern symmetric\n2 2 1\n2 1\n")
    cli("convert", "a.mtx", "a.hb")
    assert (tmp_path / "a.hb").read_text().splitlines()[2].startswith("PSA")
    assert sw.read(tmp_path / "a.hb").toarray().tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize("kind", ["crop", "window", "shuffle", "thin", "tile", "rand_100%", "rand_rows"])
def test_a_derived_matrix_keeps_each_values_parts_together(cli, tmp_path, kind):
    real = example()[:, :40].real
    sw.write(tmp_path / "real.mtx", real)
    sw.write(tmp_path / "complex.mtx", real * (1 - 2j))
    for name in "real", "complex":
        cli("convert", f"derive:{kind}:5:{name}.mtx", f"{name}.npz")
    assert_same(sp.load_npz(tmp_path / "complex.npz"), sp.load_npz(tmp_path / "real.npz") * (1 - 2j))
