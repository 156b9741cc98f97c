import bz2
import gzip
import io
import json
import lzma
import os
import pickle
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

import sparsewise as sw

EXPECTED = json.loads((Path(__file__).parents[1] / "data" / "expected.json").read_text())
BANNER = "%%MatrixMarket matrix coordinate real general\n"
CLEAN = BANNER + "2 3 3\n1 1 1.5\n2 1 -2\n2 3 400\n"
CLEAN_DENSE = [[1.5, 0, 0], [-2, 0, 400]]


@pytest.fixture
def read(tmp_path):
    def read_content(content):
        path = tmp_path / "matrix"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return sw.read(path)

    return read_content


def assert_same(a, b):
    b = sp.csr_array(b)
    b.sum_duplicates()
    assert a.shape == b.shape
    for part in ("indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(a, part), getattr(b, part))


def scattered(size=3000, count=60000):
    """Unsorted, with duplicates whose sums are exact, and long enough for many chunks and threads."""
    rng = np.random.default_rng(1)
    return sp.coo_array((rng.integers(-999, 999, count) / 8, tuple(rng.integers(0, size, (2, count)))), (size, size))


def text_of(a, symmetry="general"):
    lines = "".join(f"{i + 1} {j + 1} {v}\n" for i, j, v in zip(a.row, a.col, a.data, strict=True))
    return f"{BANNER.replace('general', symmetry)}{a.shape[0]} {a.shape[1]} {a.nnz}\n{lines}"


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


PACKERS = {
    "gz": gzip.compress,
    "two gz streams": lambda text: gzip.compress(text[:5000]) + gzip.compress(text[5000:]),
    "bz2": bz2.compress,
    "xz": lambda text: lzma.compress(text, preset=0),
    "zip": lambda text: zipped({"__MACOSX/._a.mtx": b"\0\5", "notes.txt": b"notes", "a.mtx": text}),
    "tar.gz": lambda text: tarred({"a/a_b.mtx": CLEAN.encode(), "a/a.mtx": text}),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_each_sample_gives_its_matrix_or_its_refusal(data, name):
    expected = EXPECTED[name]
    if "refuse" in expected:
        with pytest.raises(sw.Error) as refusal:
            sw.read(data / name)
        assert f"{name}: {expected['refuse']}" in str(refusal.value)
    else:
        a = sw.read(data / name)
        assert isinstance(a, sp.csr_array)
        dense = np.array(expected["dense"]) + 1j * np.array(expected.get("imaginary", 0))
        assert a.toarray().tolist() == dense.tolist()
        assert a.nnz == expected.get("stored_entries", np.count_nonzero(dense))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        "\n \n" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace("\n", "  \n  "),
        CLEAN.rstrip(),
        CLEAN.replace("-2\n", "-2 % note\n% caf\u00e9\n"),
        CLEAN.replace("\n2 3 3", "\n%" + "x" * 1_000_000 + "\n2 3 3"),
        BANNER + "+2 3 3\n+1 +1 +1.5\n2 1 -2.\n02 3 +.4E+03\n",
        BANNER + "2.0 3.0 3.0\n1.000e+00 1.000e+00 1.500e+00\n2 1.0 -2\n2 3e0 4e2\n",
        "%%MatrixMarket matrix array real general\n2 3\n1.5\n-2\n0\n0\n0\n400\n",
    ],
    ids=range(11),
)
def test_other_spellings_give_the_same_matrix(read, text):
    assert read(text).toarray().tolist() == CLEAN_DENSE


@pytest.mark.parametrize(
    ("text", "dense"),
    [
        ("matrix array real general\n3 1\n1\n0\n3", [[1], [0], [3]]),
        ("vector array integer general\n2\n1\n2", [[1], [2]]),
        ("vector coordinate real general\n3 1\n2 1", [[0], [1], [0]]),
        ("matrix array real skew-symmetric\n3 3\n1\n2\n3", [[0, -1, -2], [1, 0, -3], [2, 3, 0]]),
        ("matrix coordinate real symmetric\n3 3 2\n1 2 5\n3 1 6", [[0, 5, 6], [5, 0, 0], [6, 0, 0]]),
        ("matrix coordinate real hermitian\n2 2 1\n2 1 5", [[0, 5], [5, 0]]),
        ("matrix coordinate real general\n0 0 0", []),
    ],
)
def test_vectors_triangles_and_empty_matrices(read, text, dense):
    assert read("%%MatrixMarket " + text).toarray().tolist() == dense


def test_extreme_values_round_as_python_rounds_them(read):
    words = [
        "inf",
        "-Infinity",
        "+INF",
        "NaN",
        "4.9e-324",
        "2e-310",
        "1e-400",
        "-1e-400",
        "1e-99999999999",
        "0." + "0" * 400 + "1e+5",
        "1.7976931348623157e308",
    ]
    words += ["-0.0", "9007199254740993", "0.1" + "0" * 400 + "1", "1e23", "8.41e21"]
    entries = "".join(f"1 {col} {word}\n" for col, word in enumerate(words, 1))
    values = read(f"{BANNER}1 {len(words)} {len(words)}\n{entries}").data
    assert [repr(value) for value in values.tolist()] == [repr(float(word)) for word in words]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("1 1 1\n1 1 2\n", "not a Matrix Market file"),
        (CLEAN.encode("utf-16"), "UTF-16"),
        (CLEAN.replace("\n", "\r"), "line 1: lines end in a bare carriage return"),
        (CLEAN.replace(" ", "\u00a0"), "line 1: the text has no-break spaces"),
        (CLEAN.replace("general", "lower"), 'line 1: the banner has "lower"'),
        (BANNER, "the size line is missing"),
        (BANNER + "2 2\n", "line 2: expected the size line"),
        (BANNER + "-2 2 0\n", "line 2: a size is negative"),
        (CLEAN.replace("general", "symmetric"), "line 2: a symmetric matrix must be square"),
        (CLEAN + "1 2 3\n", "3 entries declared, but the file has more"),
        (CLEAN.replace("400", "1" + "0" * 400 + "e-5"), "is beyond the range"),
        (CLEAN.replace("400", "1e999"), 'line 5: "1e999" is beyond the range'),
        (CLEAN.replace("1.5", "1,5"), "line 3: .*decimal point"),
        (CLEAN.replace("1.5", "1.5x"), 'line 3: "1.5x" is not a number'),
        (CLEAN.replace("1.5", "1-5"), 'line 3: "1-5" is not a number'),
        (CLEAN.replace("1.5", "\x1b[2J"), r'line 3: "\?\[2J" is not a number'),
        (CLEAN.replace("1 1 1.5", "1 1.5"), "line 3: expected row, column and value"),
        (CLEAN.replace("1.5", "1.5 0"), "line 3: .* found 4 fields"),
        (CLEAN.replace("real", "pattern"), "line 3: expected row and column of a pattern"),
        (CLEAN.replace("2 1 -2", "1.5 1 -2"), 'line 4: "1.5" is not a whole number'),
        (CLEAN.replace("2 1 -2", "-1 1 -2"), "line 4: index -1"),
        (CLEAN.replace("2 1 -2", f"{2**32 + 1} 1 -2"), "line 4: row 4294967297 exceeds"),
        (CLEAN.replace("2 1 -2", f"{2**64 + 1} 1 -2"), "line 4: .* is too large"),
        (BANNER + "900000000000 2 1\n1 1 1\n", "exceeds the limit of 2147483647 rows"),
        (BANNER + "2 2 900000000000\n1 1 1\n", "900000000000 declared entries need 14.4 TB"),
        (BANNER + "2 2 50000000\n1 1 1\n", "50000000 entries declared, 1 found"),
        (CLEAN + "%" * (2**20 + 1), "line 6: the line is longer than the limit"),
        (zipped({"a.mtx": CLEAN, "b.mtx": CLEAN}), "several matrices; extract one of a.mtx, b.mtx"),
        (zipped({"a.txt": "text"}), "holds no .mtx file"),
    ],
    ids=lambda value: str(value)[-40:].encode("ascii", "replace").decode(),
)
def test_a_fault_is_refused_with_its_cause(read, content, message):
    with pytest.raises(sw.Error, match=message):
        read(content)


def test_the_first_fault_of_a_long_file_is_named_by_its_line(read, tmp_path):
    lines = text_of(scattered()).splitlines()
    lines[20000:20000] = ["", "% comment"]
    lines[41233] = lines[47000] = "1 1 x"
    with pytest.raises(sw.Error) as refusal:
        read("\n".join(lines))
    error = pickle.loads(pickle.dumps(refusal.value))
    assert (error.code, error.file, error.line) == ("invalid_file", str(tmp_path / "matrix"), 41234)


def test_a_long_symmetric_file_matches_scipy(read):
    lower = sp.tril(scattered())
    text = text_of(lower, "symmetric")
    assert_same(read(text), scipy.io.mmread(io.BytesIO(text.encode())))


@pytest.mark.parametrize("packer", PACKERS)
def test_a_packed_file_is_read_whole_and_refused_when_damaged(read, packer):
    packed = PACKERS[packer](text_of(scattered()).encode())
    assert_same(read(packed), scattered())
    middle = len(packed) // 2
    damaged = [packed[:20], packed[:middle], packed[:middle] + bytes([packed[middle] ^ 1]) + packed[middle + 1 :]]
    if packer != "zip":  # Its tail is a directory, which says nothing of the matrix.
        damaged += [packed[:-4], packed[:-6] + bytes([packed[-6] ^ 1]) + packed[-5:]]
    for content in damaged:
        with pytest.raises(sw.Error):
            read(content)


def test_real_matrices_match_scipy(shared_matrices):
    paths = [path for path in sorted(shared_matrices.glob("*.mtx.xz")) if path.stat().st_size < 200_000]
    assert paths
    for path in paths:
        assert_same(sw.read(path), scipy.io.mmread(io.BytesIO(lzma.decompress(path.read_bytes()))))


@pytest.mark.parametrize(
    ("suffix", "unpack"), [("", bytes), (".gz", gzip.decompress), (".bz2", bz2.decompress), (".xz", lzma.decompress)]
)
def test_scipy_reads_back_every_bit_of_a_written_file(tmp_path, suffix, unpack):
    a = sp.csr_array(scattered(count=70000 if suffix == "" else 500))
    a.data = np.random.default_rng(2).integers(0, 2**64, a.nnz, dtype=np.uint64).view(np.float64)
    a.data[np.isnan(a.data)] = np.inf
    path = tmp_path / f"a.mtx{suffix}"
    sw.write(path, a)
    assert_same(a, scipy.io.mmread(io.BytesIO(unpack(path.read_bytes()))))
    assert_same(sw.read(path), a)


def test_single_precision_survives_a_round_trip(tmp_path):
    a = sp.csc_array(np.array([[0.1, 0], [7.038531e-26, 3e38]], dtype=np.float32))
    sw.write(tmp_path / "a.mtx", a)
    back = sw.read(tmp_path / "a.mtx", dtype=np.float32)
    assert back.dtype == np.float32
    assert_same(back, a)


def test_a_refused_write_leaves_the_folder_as_it_was(tmp_path):
    (tmp_path / "a.mtx").write_text("old")
    broken = sp.csr_array(np.eye(2))
    broken.indices[1] = 2
    with pytest.raises(sw.Error, match="row 1"):
        sw.write(tmp_path / "a.mtx", broken)
    for name, message in [("a.npy", "cannot write .npy"), ("a.tar.gz", "cannot write .tar"), ("no/a.mtx", "No such")]:
        with pytest.raises(sw.Error, match=message):
            sw.write(tmp_path / name, sp.eye_array(2))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.mtx": "old"}


def test_a_name_that_is_not_utf8_appears_in_the_error(tmp_path):
    path = str(tmp_path / os.fsdecode(b"caf\xe9.mtx"))
    with pytest.raises(sw.Error, match="No such file") as refusal:
        sw.read(path)
    assert (refusal.value.code, refusal.value.file) == ("io", path)


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress])
@pytest.mark.parametrize(
    ("start", "filler", "message"),
    [
        (b"", b"\n", "blank and comment lines"),
        (CLEAN.encode(), b"\n", "blank and comment lines"),
        (BANNER.encode(), b"%" * 1023 + b"\n", "expands beyond the limit"),
    ],
    ids=["before", "after", "comments"],
)
def test_a_file_that_expands_without_end_is_refused(read, pack, start, filler, message):
    with pytest.raises(sw.Error, match=message):
        read(pack(start + filler) + pack(filler * (2**20 // len(filler))) * 5000)


def test_a_damaged_header_in_an_archive_is_refused(read):
    archive = bytearray(gzip.decompress(tarred({"notes.txt": b"notes", "b.mtx": b"", "a.mtx": CLEAN.encode()})))
    archive[archive.index(b"b.mtx")] ^= 1
    with pytest.raises(sw.Error, match="damaged"):
        read(bytes(archive))


def test_an_endless_member_beside_the_matrix_is_refused(read):
    member = tarfile.TarInfo("notes.txt")
    member.size = 2**32
    with pytest.raises(sw.Error, match="expands beyond the limit"):
        read(gzip.compress(member.tobuf()) + gzip.compress(bytes(2**22)) * 2**10)
