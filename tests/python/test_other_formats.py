"""Harwell-Boeing, Rutherford-Boeing and SciPy's .npz."""

import bz2
import functools
import gzip
import io
import zipfile

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

import sparsewise as sw
from test_files import assert_same, scattered, tarred, zipped


@pytest.fixture
def read(tmp_path):
    def read_content(content):
        (tmp_path / "matrix").write_bytes(content.encode() if isinstance(content, str) else content)
        return sw.read(tmp_path / "matrix")

    return read_content


def boeing(kind="rua", formats="(3I2) (3I2) (3E9.2)", starts=" 1 3 4", rows=" 1 2 2", values="1.5 -2. 400."):
    return f"Title\n 3 1 1 1\n{kind}  2  2  3  0\n{formats}\n{starts}\n{rows}\n{values}\n"


def test_scipys_harwell_boeing_files_read_back(tmp_path):
    a = sp.random_array((500, 500), density=0.05, format="csc", random_state=1)
    a.data -= 0.5
    scipy.io.hb_write(tmp_path / "a.hb", sp.csc_matrix(a))
    assert_same(sw.read(tmp_path / "a.hb"), a)


@pytest.mark.parametrize(
    "content",
    [
        boeing(),
        "\ufeff" + boeing().replace("\n", "   \r\n").rstrip(),
        boeing().replace("Title", ""),
        boeing("IRA", "(3I1)(3I1)(3F5.1)", "134", "122", "  1.5 -2.0400.0"),
        boeing(formats="(3(I2))  (3i2)  (3(1X,1PD9.2))", values="  1.50D 00 -2.00D+00  4.00+002"),
        boeing(formats="(3I2) (3I2) (1P3E9.2)", values="15. -2.0E0 4000."),
        boeing(formats="(3I2) (3I2) (2ES12.3E3)", values="1.5 -2.\n400."),
        boeing(rows=" 1 2 2 9 9", values="      1.5      -2.     400.   CARD0007"),
        boeing(values="1.5000000-2.000000400."),
        boeing(formats="(3I2) (3I2) (3E9.2)", values=" 1.50E+00-2.00E+00 4.00E+02 7"),
        boeing(formats="(3I2) (3I2) (3D9.2)", values=" 0.15D 01-0.20D+01 0.40D+03"),
        boeing().replace(" 3 1 1 1", "".join(f"{count:14}" for count in (3, 1, 1, 1)).ljust(72) + "00000002"),
        gzip.compress(boeing().encode()),
        gzip.compress(gzip.compress(boeing().encode())),
        tarred({"a/genes.tsv.gz": gzip.compress(b"g1\n"), "a/b.rb.gz": gzip.compress(boeing().encode())}),
        zipped({"a/a_b.mtx.bz2": b"", "a/a.rb.bz2": bz2.compress(boeing().encode())}),
        tarred({"a/a_b.mtx": b"", "a/a.rb": boeing().encode()}),
    ],
)
def test_fortrans_ways_of_writing_give_one_matrix(read, content):
    assert read(content).toarray().tolist() == [[1.5, 0], [-2, 400]]


def test_a_blank_field_is_zero(read):
    assert read(boeing(values="      1.5              400.")).toarray().tolist() == [[1.5, 0], [0, 400]]


def saved_by(save):
    buffer = io.BytesIO()
    save(buffer, sp.eye(2, format="csc"))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (saved_by(lambda file, a: scipy.io.savemat(file, {"A": a})), "a MATLAB file"),
        (saved_by(lambda file, a: np.save(file, a.toarray())), "NumPy array"),
        (gzip.compress(np.array([1211216, 1, 1, 1, 1, 0], ">i4").tobytes()), "a PETSc binary file"),
        (np.array([1211214, 0], ">i8").tobytes(), "a PETSc binary file"),
        (functools.reduce(lambda inner, _: gzip.compress(inner), range(4), b"1"), "compressed more than 3 times"),
        (tarred({"a.rb.gz": gzip.compress(boeing().encode())[:-8] + bytes(8)}), "damaged"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_cannot_be_read_is_named(read, content, message):
    with pytest.raises(sw.Error, match=message):
        read(content)


def test_the_type_says_what_is_stored(read):
    assert read(boeing("psa", "(3I2) (3I2)", values="")).toarray().tolist() == [[1, 1], [1, 1]]
    assert read(boeing("rza", values="0. 7. 0.")).toarray().tolist() == [[0, -7], [7, 0]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (boeing("cua"), "6 real and imaginary parts declared, 3 found"),
        (boeing().replace("\n", "\r"), "bare carriage return"),
        (boeing("rza"), "line 7: non-zero diagonal"),
        (boeing(formats="(3I2) (3I2)"), "line 4: expected 3 Fortran formats"),
        (boeing(formats="(3I2) (3A2) (3E9.2)"), "line 4: .* is not a Fortran format"),
        (boeing(starts=" 0 2 3"), "line 5: .*indices start at 1"),
        (boeing(starts=" 1 5 4"), "line 5: column starts fall"),
        (boeing(starts=" 1 3 5"), "line 5: 3 entries declared, but the columns hold 4"),
        (boeing(rows=" 1 3 2"), "line 6: row 3 is not within 1 to 2"),
        (boeing(values="1.5 -2."), "line 7: expected 3 values"),
        (boeing(values="1.5 -2 400."), 'line 7: "-2" has no decimal point'),
        (boeing(values="")[:-1], "file ends early: 3 values declared, 0 found"),
        (boeing().replace("2  3  0", "2  900000000000  0"), "declared entries need"),
    ],
)
def test_a_faulty_boeing_file_is_refused_with_its_line(read, content, message):
    with pytest.raises(sw.Error, match=message):
        read(content)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("kind", ["csr", "csc", "coo", "bsr", "dia"])
def test_scipys_archives_read_back(tmp_path, kind, compressed):
    a = scattered(60, 300).tocsr()[:, :42]
    a.eliminate_zeros()
    saved = a.tobsr((2, 3)) if kind == "bsr" else a.asformat(kind)
    sp.save_npz(tmp_path / "a.npz", saved, compressed)
    assert_same(sw.read(tmp_path / "a.npz"), saved)


def npz(**changes):
    arrays = {"format": b"csr", "shape": (2, 2), "data": [1, 2, 3], "indices": [0, 0, 1], "indptr": [0, 1, 3]}
    buffer = io.BytesIO()
    np.savez(buffer, **{name: array for name, array in {**arrays, **changes}.items() if array is not None})
    return buffer.getvalue()


@pytest.mark.parametrize(
    "changes",
    [
        *({"data": np.array([1, 2, 3], dtype)} for dtype in ("i1", "u2", ">i4", "f4", ">f8")),
        {"format": "csr", "note": np.array([{}], object)},
        {"format": "coo", "coords": np.asfortranarray([[0, 1, 1], [0, 0, 1]])},
        {"format": "dia", "offsets": [0, -1], "data": np.asfortranarray([[1, 3, 9], [2, 9, 9]])},
        {"format": "bsr", "indptr": [0, 1], "indices": [0], "data": np.asfortranarray([[[1, 0], [2, 3]]])},
    ],
)
def test_any_real_type_and_memory_order_is_read(read, changes):
    assert read(npz(**changes)).toarray().tolist() == [[1, 0], [2, 3]]


def with_data_member(change):
    with zipfile.ZipFile(io.BytesIO(npz())) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    return zipped({**members, "data.npy": change(members["data.npy"])})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npz(indices=[0j, 0, 1]), '"indices" has the type'),
        (npz(data=np.array([1, 2, 3], object)), '"data" has the type'),
        (npz(indices=[0.0, 0.5, 1.0]), '"indices" has the type'),
        (npz(indptr=None), 'no "indptr" array'),
        (npz(indptr=[0, 4, 3]), "must rise from 0"),
        (npz(indptr=[0, 3]), "has 2 elements but needs 3"),
        (npz(shape=(4,)), "expected a matrix"),
        (npz(shape=(2, 9 * 10**11)), "exceeds the limit"),
        (npz(format="lil"), 'the format is "lil"'),
        (npz()[:400], "cut short"),
        (npz().replace(np.int64([1, 2, 3]).tobytes(), np.int64([1, 2, 4]).tobytes()), "damaged"),
        (with_data_member(lambda member: member[:-1]), '"data" is cut short'),
        (with_data_member(lambda member: member.replace(b"(3,), }" + 11 * b" ", b"(900000000000,), }")), "need"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_faulty_archive_is_refused(read, content, message):
    with pytest.raises(sw.Error, match=message):
        read(content)
