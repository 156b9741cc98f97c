"""The matrix behind an operator. Its transpose, its products with blocks and its pickle are all planned from it."""

import os
import threading
import weakref
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike

from sparsewise import _core
from sparsewise._arrays import Array, Csr, ValueOrder
from sparsewise._errors import Error, NotApplicable
from sparsewise._new_values import NewValues
from sparsewise._options import Options, later_options, native_options

Plan = TypeVar("Plan")


class ProcessLock:
    """A forked child gets its own, since the thread that held the parent's is not there to release it."""

    def __init__(self) -> None:
        self._locks: dict[int, threading.RLock] = {}

    def __call__(self) -> threading.RLock:
        pid = os.getpid()
        return self._locks.get(pid) or self._locks.setdefault(pid, threading.RLock())


class _Borrower(NamedTuple):
    plan: Any
    make: Callable[[Csr, _core.Options], Any]
    options: Options
    dtype: DTypeLike

    def update_values(self, fresh: Array) -> bool:
        """False if the plan's memory limit has no room for a copy of them."""
        try:
            self.plan.update_values(fresh.astype(self.dtype, copy=False))
        except Error as error:
            if error.code != "too_large" or not self.options.get("memory_limit"):
                raise
            return False
        return True

    def borrow(self, csr: Csr) -> None:
        options: Options = {**self.options, "effort": "predict"}
        csr = csr._replace(values=csr.values.astype(self.dtype, copy=False))
        try:
            self.plan.replace(self.make(csr, native_options(options)))
        except NotApplicable:
            self.plan.replace(self.make(csr, native_options(later_options(options))))


class KeptMatrix:
    """Arrays that plans borrow. New values reach all of those plans together."""

    def __init__(
        self, csr: Csr, order: ValueOrder, source: Any = None, borrow: bool = False, flipped: bool = False
    ) -> None:
        """`csr` was made from the caller's matrix `source`, or if `flipped` from its transpose.

        Arrays that the two share are copied, unless they are borrowed. Unsorted ones never are: SciPy may sort them.
        """
        callers = [getattr(source, name, ()) for name in ("indptr", "indices", "data")]
        self._lender = source if borrow else None  # Kept alive, so that it can vouch for the order of bare arrays.
        borrow = borrow and (order.places is not None or _core.is_canonical(csr))

        def own(array: Array) -> Array:
            shared = any(isinstance(each, np.ndarray) and np.may_share_memory(array, each) for each in callers)
            return array.copy() if shared and not borrow else array

        self.csr = Csr(csr.rows, csr.cols, own(csr.row_ptr), own(csr.col_idx), own(csr.values))
        self.order = order
        self.new_values = NewValues(self.csr, order, source, flipped)
        self._owns_values = not borrow
        self._borrowers: dict[Hashable, _Borrower] = {}
        self._lock = ProcessLock()
        self._conjugate: Callable[[], KeptMatrix | None] = lambda: None

    def __reduce__(self) -> tuple[Any, ...]:
        with self._lock():
            return KeptMatrix, (self.csr._replace(values=self.csr.values.copy()), self.order)

    def conjugate(self) -> "KeptMatrix":
        """The matrix with conjugated values, which follows this one for as long as anything uses it."""
        if self.csr.values.dtype.kind != "c":
            return self
        with self._lock():
            conjugate = self._conjugate() or _Conjugate(self)
            self._conjugate = weakref.ref(conjugate)
            return conjugate

    def check(self) -> None:
        """Refuses malformed arrays, as making a plan does."""
        if not self._borrowers:
            _core.is_canonical(self.csr)

    def lend(self) -> Csr:
        """The matrix as it is now, for work without a plan. New values will leave these arrays alone."""
        with self._lock():
            self._owns_values = False
            return self.csr

    def plan(
        self,
        key: Hashable,
        make: Callable[[Csr, _core.Options], Plan],
        options: Options,
        dtype: DTypeLike | None = None,
    ) -> Plan:
        """The plan of that name, which is made on first use. One of another `dtype` must not borrow its values."""
        if key not in self._borrowers:
            with self._lock():
                if key not in self._borrowers:
                    options = {**options, "borrow": True}
                    csr = self.csr if dtype is None else self.csr._replace(values=self.csr.values.astype(dtype))
                    self._borrowers[key] = _Borrower(
                        make(csr, native_options(options)), make, options, csr.values.dtype
                    )
        plan: Plan = self._borrowers[key].plan
        return plan

    def plan_again(self, key: Hashable, make: Callable[[Csr, _core.Options], Any], options: Options) -> None:
        """Replaces the plan of that name for all who hold it, unless it was made for as many calls."""
        with self._lock():
            old = self._borrowers.get(key)
            if old is None:
                self.plan(key, make, options)
            elif old.options["expected_calls"] < options["expected_calls"]:
                options = {**options, "borrow": True}
                old.plan.replace(make(self.csr, native_options(options)))
                self._borrowers[key] = old._replace(options=options)

    def take(self, new: Any, flipped: bool) -> None:
        """Takes new values as a caller gives them to an operator. See `NewValues.take`."""
        self.update_values(self.new_values.take(new, flipped))

    def update_values(self, fresh: Array) -> None:
        """Takes values in the order of `csr`. If a plan refuses them, all keep the old ones."""
        with self._lock():
            if (conjugate := self._conjugate()) is None:
                return self._update_plans(fresh)
            conjugate._update_plans(fresh.conj())
            try:
                self._update_plans(fresh)
            except BaseException:
                conjugate._update_plans(self.csr.values.conj())
                raise

    def _update_plans(self, fresh: Array) -> None:
        with self._lock():
            lent, done = None, []
            try:
                for borrower in self._borrowers.values():
                    if not borrower.update_values(fresh):
                        lent = lent or self.csr._replace(values=fresh.copy())
                        borrower.borrow(lent)
                    done.append(borrower)
            except BaseException:
                for borrower in done:
                    if not borrower.update_values(self.csr.values):
                        borrower.borrow(self.csr)
                raise
            if lent is None and self._owns_values and self.csr.values.flags.writeable:
                np.copyto(self.csr.values, fresh)  # Each plan has a copy of its own by now.
            else:
                self.csr, self._owns_values = lent or self.csr._replace(values=fresh.copy()), True


class _Conjugate(KeptMatrix):
    """Behind `op.H`. It shares the original's pattern, and new values for either reach both."""

    def __init__(self, original: KeptMatrix) -> None:
        super().__init__(original.csr._replace(values=original.csr.values.conj()), original.order)
        self._original, self._lock = original, original._lock

    def __reduce__(self) -> tuple[Any, ...]:
        return KeptMatrix.conjugate, (self._original,)

    def conjugate(self) -> KeptMatrix:
        return self._original

    def take(self, new: Any, flipped: bool) -> None:
        if not scipy.sparse.issparse(new):
            raise Error("a bare array does not say whether it is conjugated; pass a matrix, or update the plan of A")
        new_values = self._original.new_values
        fresh = new_values.take(new, flipped)
        self._original.update_values(fresh if new_values.is_source(new) else fresh.conj())
