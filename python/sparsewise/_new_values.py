"""From the new values that a caller brings, in a matrix or a bare array, to the order that was planned.

SciPy sorts a matrix's rows in place inside `sum`, `max`, `norm`, `spsolve` and more. So the order of `A.data` is known
only together with the index arrays as they are at that moment.
"""

import contextlib
import functools
import weakref
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike

from sparsewise import _core
from sparsewise._arrays import Array, Csr, ValueOrder, as_csr
from sparsewise._errors import Error

_INDEX_ARRAYS = {
    "csr": ("indptr", "indices"),
    "csc": ("indptr", "indices"),
    "bsr": ("indptr", "indices"),
    "coo": ("row", "col"),
    "dia": ("offsets",),
}


class _Layout(NamedTuple):
    """One way to store the planned entries."""

    form: tuple[Any, ...]
    indices: tuple[Array, ...]
    order: ValueOrder
    destination: Array | None  # Where each value goes, if there are duplicates to add up.
    is_planned: bool  # Whether its `data` has the order that was planned.


class _WeakArray:
    """Finds an array's memory again for as long as anything else keeps it, such as the matrix behind an `A.T`."""

    def __init__(self, array: Array) -> None:
        owner = array.base if isinstance(array.base, np.ndarray) else array
        self._owner = weakref.ref(owner)
        self._view = array.shape, array.dtype, _address(array) - _address(owner), array.strides

    def __call__(self) -> Array | None:
        owner, (shape, dtype, offset, strides) = self._owner(), self._view
        return None if owner is None or not owner.flags.forc else np.ndarray(shape, dtype, owner, offset, strides)


class NewValues:
    """Brings values into the order of a planned `Csr`. It keeps nothing of the caller's alive."""

    def __init__(self, csr: Csr, order: ValueOrder, source: Any = None, flipped: bool = False) -> None:
        """`csr` was made from the matrix `source`, or if `flipped` from its transpose. It must not change."""
        self._csr = csr._replace(values=np.empty(0, csr.values.dtype))
        self._order, self._flipped = order, flipped
        self._latest: _Layout | None = None
        self._format = getattr(source, "format", None)
        self._source = weakref.ref(source) if self._format in _INDEX_ARRAYS else None
        self._last_given: tuple[weakref.ref[Any], bool] | None = None  # With whether it was flipped.
        compressed = self._format in ("csr", "csc")
        self._arrays = [_WeakArray(each) for each in (source.data, source.indices, source.indptr)] if compressed else []

    def is_source(self, matrix: Any) -> bool:
        return self._source is not None and self._source() is matrix

    def take(self, new: Any, flipped: bool = False) -> Array:
        """From an array, or from a matrix: the `Csr`'s, or if `flipped` its transpose. It may return the caller's."""
        source = self._source() if self._source else None
        if scipy.sparse.issparse(new):
            flipped = self._flipped if new is source else flipped
            if new is not source and new.format in _INDEX_ARRAYS:
                self._last_given = weakref.ref(new), flipped
            return self._from_matrix(new, flipped)
        for known, is_flipped in filter(None, [(self._source, self._flipped), self._last_given]):
            if known and (matrix := known()) is not None and _is_same_array(new, matrix.data):
                return self._from_matrix(matrix, is_flipped)
        if self._format == "coo":
            # Merging duplicates is SciPy's only change to triplets, and an array of the first length predates it.
            if source is not None and source.data.size == self._order.size:
                self._require_planned_order(source)
        elif self._is_unsorted:
            return self._from_unsorted(np.asarray(new), source)
        return self._order.gather(new, self._dtype)

    @property
    def _dtype(self) -> DTypeLike:
        return self._csr.values.dtype

    @functools.cached_property
    def _is_unsorted(self) -> bool:
        if self._order.places is not None:
            return self._order.unsorted
        return not _core.is_canonical(self._csr._replace(values=np.empty(self._order.size, np.float32)))

    def _from_unsorted(self, values: Array, source: Any) -> Array:
        if source is None and (source := self._rebuild_source(values)) is not None:
            data = self._arrays[0]()
            if data is not None and _is_same_array(values, data[: values.size]):
                return self._from_matrix(source, self._flipped)
        planned = self._order.gather(values, self._dtype)
        self._require_planned_order(source)
        return planned

    def _rebuild_source(self, values: Array) -> Any:
        """These values on the source's index arrays as they are now, if something still keeps those."""
        _, indices, indptr = [each() for each in self._arrays] or [None] * 3
        if indices is None or indptr is None or values.size != indptr[-1]:
            return None
        shape = self._csr[1::-1] if self._flipped else self._csr[:2]
        kind = scipy.sparse.csr_array if self._format == "csr" else scipy.sparse.csc_array
        return kind((values.reshape(-1), indices[: values.size], indptr), shape=shape)

    def _require_planned_order(self, source: Any) -> None:
        with contextlib.suppress(Error):
            if source is not None and self._layout_of(source, self._flipped).is_planned:
                return
        since = "is no longer there to show whether it was sorted" if source is None else "has been reordered"
        raise Error(
            f"the order of these values is ambiguous: the matrix was planned unsorted, and {since} since, "
            "as SciPy does in place; pass update_values the matrix itself"
        )

    def _from_matrix(self, matrix: Any, flipped: bool) -> Array:
        if matrix.format not in _INDEX_ARRAYS:
            matrix = matrix.tocsr()
        layout = self._layout_of(matrix, flipped)
        values = layout.order.gather(matrix.data, self._dtype)
        if layout.destination is None:
            return values
        sums = np.bincount(layout.destination, values.real, self._csr.col_idx.size).astype(self._dtype, copy=False)
        if values.dtype.kind == "c":
            sums.imag = np.bincount(layout.destination, values.imag, sums.size)
        return sums

    def _layout_of(self, matrix: Any, flipped: bool) -> _Layout:
        """Comparing index arrays is cheap, so only a layout that is new gets matched entry by entry."""
        shape = self._csr[1::-1] if flipped else self._csr[:2]
        if matrix.shape != shape:
            raise _other_pattern(f"the shape is {matrix.shape}, not {shape}")
        form = matrix.format, flipped, matrix.data.shape
        indices = tuple(getattr(matrix, name) for name in _INDEX_ARRAYS[matrix.format])
        latest = self._latest
        if latest is not None and latest.form == form and all(map(np.array_equal, indices, latest.indices)):
            return latest
        own = self._csr.row_ptr, self._csr.col_idx
        if matrix.format == ("csc" if flipped else "csr") and all(map(np.array_equal, indices, own)):
            latest = _Layout(form, own, ValueOrder(own[1].size, None), None, self._order.places is None)
        else:
            latest = _Layout(form, tuple(each.copy() for each in indices), *self._match(matrix, flipped))
        self._latest = latest
        return latest

    def _match(self, matrix: Any, flipped: bool) -> tuple[ValueOrder, Array | None, bool]:
        csr, order = as_csr(matrix)
        _core.is_canonical(csr)  # It refuses indices out of range, which could pass for other entries.
        given, planned = _positions(csr, flipped), _positions(self._csr, False)
        if np.array_equal(given, planned):
            return order, None, np.array_equal(order.places, self._order.places)  # type: ignore[arg-type]
        entries, first = np.unique(planned, return_index=True)
        rank = np.searchsorted(entries, given)
        self._refuse_any(given[np.append(entries, -1)[rank] != given], "is new", flipped)
        self._refuse_any(entries[np.bincount(rank, minlength=entries.size) == 0], "is missing", flipped)
        if not given.size == entries.size == planned.size:
            return order, first[rank], False
        places = np.empty(given.size, self._csr.row_ptr.dtype if order.places is None else order.places.dtype)
        places[first[rank]] = np.arange(given.size) if order.places is None else order.places
        return ValueOrder(order.size, places), None, False

    def _refuse_any(self, positions: Array, fault: str, flipped: bool) -> None:
        if positions.size > 0:
            row, col = divmod(int(positions[0]), self._csr.cols)[:: -1 if flipped else 1]
            raise _other_pattern(f"the entry in row {row}, column {col} {fault}", row)


def _other_pattern(difference: str, row: int | None = None) -> Error:
    return Error(f"the pattern is not the planned one: {difference}; make a new plan", "invalid_matrix", row=row)


def _positions(csr: Csr, flipped: bool) -> Array:
    """Each entry's place in the dense matrix stored by rows, or if `flipped` by columns."""
    rows = np.repeat(np.arange(csr.rows, dtype=np.int64), np.diff(csr.row_ptr))
    return csr.col_idx.astype(np.int64) * csr.rows + rows if flipped else rows * csr.cols + csr.col_idx


def _address(array: Array) -> int:
    return int(array.__array_interface__["data"][0])


def _is_same_array(values: Any, data: Array) -> bool:
    if values is data:
        return True
    if not (isinstance(values, np.ndarray) and values.flags.c_contiguous and data.flags.c_contiguous):
        return False
    return (values.size, values.dtype) == (data.size, data.dtype) and _address(values) == _address(data)
