"""`multiply` with a dense vector or block, against NumPy's dense product."""

import itertools

import numpy as np
import pytest
import scipy.sparse as sp

import sparsewise as sw

TYPES = [np.float32, np.float64, np.complex64, np.complex128]


def whole_numbers(shape, dtype, seed=0):
    """Small ones, so that every order of additions gives the same result."""
    real, imaginary = np.random.default_rng(seed).integers(-3, 4, (2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def ragged(rows, cols, mean, dtype=np.float64, band=None):
    """Unsorted rows with duplicates. Some are empty, and a few are very long."""
    rng = np.random.default_rng(rows + cols)
    lengths = rng.geometric(1 / (mean + 1), rows) - 1
    lengths[[0, rows // 2, -1]] = (1500, 2600, 1024) if rows > 100 else (1, 0, 2)
    indptr = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    indices = rng.integers(0, band or cols, indptr[-1])
    if band:
        indices += np.repeat(np.arange(rows) * (cols - band) // rows, lengths)
    return sp.csr_array((whole_numbers((indptr[-1],), dtype), indices.astype(np.int32), indptr), shape=(rows, cols))


def assert_same(found, expected):
    assert type(found) is np.ndarray
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("kind", [sp.csr_array, sp.csr_matrix])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia", "lil", "dok"])
def test_every_format_gives_the_dense_product_from_either_side(kind, layout):
    dense = ragged(30, 20, 3).toarray()
    a = kind(dense).asformat(layout)
    for tail in [(), (0,), (1,), (3,), (9,)]:
        x, left = whole_numbers((20, *tail), float), whole_numbers((*tail, 30), float)
        assert_same(sw.multiply(a, x), dense @ x)
        assert_same(sw.multiply(left, a), left @ dense)


def test_types_are_promoted_as_by_numpy():
    types = [*TYPES, bool, np.int8, np.uint16, np.int32, np.int64, np.longdouble]
    for own, operand in itertools.product(types, types):
        a = sp.csr_array(abs(ragged(30, 20, 3).toarray()).clip(0, 2).astype(own))
        a = a if np.dtype(own).kind != "c" else a * own(1 + 2j)
        for matrix, tail in itertools.product((a, a.tocsc(), a.tocoo()), [(), (5,)]):
            x = whole_numbers((20, *tail), operand)
            assert_same(sw.multiply(matrix, x), a.toarray() @ x)


def test_a_float_matrix_meets_doubles_in_double_precision():
    a = sp.csr_array(np.float32([[1, 1], [1, -1]]))
    for matrix in (a, a.T):
        assert sw.multiply(matrix, np.array([1, 2.0**-40])).tolist() == [1 + 2.0**-40, 1 - 2.0**-40]


@pytest.mark.parametrize("dtype", TYPES)
def test_blocks_of_any_width_and_strides(dtype):
    a = ragged(300, 200, 4, dtype)
    for matrix, width in itertools.product((a, a.T), [*range(1, 20), 31, 33, 64, 65, 100, 129, 300]):
        x = whole_numbers((matrix.shape[1], width), dtype)
        expected = matrix.toarray() @ x
        spread = np.repeat(np.repeat(x, 2, axis=0), 2, axis=1)
        for stored in (x, np.asfortranarray(x), spread[::2, ::2], x[::-1].copy()[::-1], np.hstack([x, x])[:, :width]):
            assert_same(sw.multiply(matrix, stored), expected)


def test_operands_need_not_be_plain_arrays():
    a = ragged(30, 20, 3)
    x = whole_numbers((20,), float)
    misaligned = np.frombuffer(b"\0" + x.tobytes(), offset=1)
    for operand in (x.tolist(), misaligned, x.astype(">f8"), x.astype(np.float16), np.ma.array(x)):
        assert_same(sw.multiply(a, operand), a.toarray() @ x)
    assert_same(sw.multiply(a, np.broadcast_to(2.0, (20, 3))), a.toarray() @ np.full((20, 3), 2.0))


def test_arrays_may_be_strided_mixed_read_only_or_longer_than_needed():
    a = ragged(30, 20, 3)
    x = whole_numbers((20,), float)
    expected = a.toarray() @ x
    a.data, a.indices = np.append(a.data, np.nan), np.append(a.indices, np.int32(-5))
    a.data.flags.writeable = False
    assert_same(sw.multiply(a, x), expected)
    a.data, a.indptr = np.repeat(a.data, 2)[::2], a.indptr.astype(np.int64)
    assert_same(sw.multiply(a, x), expected)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (3, 4)])
def test_an_empty_matrix_gives_zeros(shape):
    for layout, tail in itertools.product(["csr", "csc", "coo"], [(), (2,)]):
        x = np.full((shape[1], *tail), np.nan)
        assert_same(sw.multiply(sp.csr_array(shape).asformat(layout), x), np.zeros((shape[0], *tail)))


@pytest.mark.parametrize("threads", [1, 2, 3, 8])
@pytest.mark.parametrize(
    "shape", [(20000, 300, 8), (300, 60000, 400), (30000, 30000, 3), (30000, 30000, 4, float, 50), (9000, 9000, 20)]
)
def test_threads_share_tall_wide_scattered_and_banded_matrices(shape, threads):
    a = ragged(*shape)
    wide = sp.csr_array((a.data, a.indices.astype(np.int64), a.indptr.astype(np.int64)), shape=a.shape)
    for matrix, tail in itertools.product((a, a.T, wide.T, a.tocoo()), [(), (3,), (12,)]):
        x = whole_numbers((matrix.shape[1], *tail), float)
        assert_same(sw.multiply(matrix, x, threads=threads), matrix @ x)
        x = np.random.default_rng(0).random(x.shape)
        assert_same(sw.multiply(matrix, x, threads=threads), sw.multiply(matrix, x, threads=threads))


def test_nan_reaches_only_the_rows_that_store_its_column():
    a = ragged(3000, 2000, 5)
    a.data[:] = 1
    for matrix, tail in itertools.product((a, a.T), [(), (3,)]):
        x = np.ones((matrix.shape[1], *tail))
        x[::97], x[5::101] = np.nan, np.inf
        assert_same(sw.multiply(matrix, x), matrix @ x)


@pytest.mark.parametrize("index", [-1, 2000, 2**31 - 1, 2**32 + 1, -(2**63)])
def test_an_index_out_of_range_is_refused_with_its_place(index):
    a = ragged(20000, 2000, 5)
    index_type = np.int32 if abs(index) < 2**31 else np.int64
    a.indices, a.indptr = a.indices.astype(index_type), a.indptr.astype(index_type)
    transposed, coordinates = a.T, a.tocoo()
    transposed.indices, transposed.indptr = a.indices, a.indptr
    entry = a.indptr[10000] + 2000
    a.indices[entry] = index
    coordinates.col = a.indices
    for tail in [(), (4,)]:
        with pytest.raises(sw.Error, match=f"^row 10000: column index {index} is out of range"):
            sw.multiply(a, np.ones((2000, *tail)))
        with pytest.raises(sw.Error, match=rf"^in a\.T, row 10000: column index {index} "):
            sw.multiply(transposed, np.ones((20000, *tail)))
    if index_type is np.int32:
        with pytest.raises(sw.Error, match=f"entry {entry} has the index {index}"):
            sw.multiply(coordinates, np.ones(2000))


def test_wild_offsets_are_refused():
    rng = np.random.default_rng(0)
    for wild, threads in itertools.product([-1, -(2**31), 0, 10**6, 2**31 - 1], [1, 3]):
        for row in [1, 255, 256, 10001, 19999, *rng.integers(2, 19999, 5)]:
            a = ragged(20000, 2000, 5)
            transposed = a.T
            a.indptr[row + (wild == 0 and row == 1)] = wild
            for matrix in (a, transposed):
                with pytest.raises(sw.Error, match="row_ptr falls"):
                    sw.multiply(matrix, np.ones(matrix.shape[1]), threads=threads)


def test_mistakes_are_named():
    a = ragged(30, 20, 3)
    short = a.copy()
    short.indices = short.indices[:-1]
    for arguments, options, message in [
        ((a, np.ones(30)), {}, "20 is not 30"),
        ((np.ones(20), a), {}, "20 is not 30"),
        ((a, np.ones((20, 2, 2))), {}, "b must be a vector or a matrix"),
        ((a, 2.0), {}, "b must be a vector or a matrix"),
        ((a, np.full(20, "x")), {}, "values are not supported"),
        ((np.ones((3, 3)), np.ones(3)), {}, "must be a SciPy sparse matrix"),
        ((a, np.ones(20)), {"kernel": "csr"}, "does not take kernel"),
        ((a, np.ones(20)), {"mask": a}, "does not take mask"),
        ((a, np.ones(20)), {"threads": -1}, "threads"),
        ((short, np.ones(20)), {}, "col_idx has"),
    ]:
        with pytest.raises(sw.Error, match=message):
            sw.multiply(*arguments, **options)
