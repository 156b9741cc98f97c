"""Planning that waits until the calls made so far justify it.

Without `expected_calls`, nothing says whether a job takes ten products or a million. A plan therefore starts on the
plain kernel, and is replaced once that has cost about as much as packing would (ski rental).
"""

from collections.abc import Callable, Hashable
from typing import Any

from sparsewise import _core
from sparsewise._arrays import Array, Csr
from sparsewise._errors import Error
from sparsewise._kept import KeptMatrix
from sparsewise._options import Options

# So few calls get the plain kernel with no look at the matrix, and threads if it is large.
_FIRST_CALLS = 4
# Packing a matrix, or transposing it, takes about as long as this many products with a vector.
_PACKING_PRODUCTS = 32
# A block product reads the matrix once, so it counts as at most this many.
_MOST_PRODUCTS_A_CALL = 4
# A job that has come so far is taken to go on for this many times as long.
_EXTRAPOLATION = 8
_DEFAULT_CALLS = 1000

_NEUTRAL_OPTIONS = {"threads", "borrow", "device", "effort"}


def can_defer(options: Options) -> bool:
    """Every other option says how or when to plan, and `reproducible` rules out a change of kernel."""
    given = {name for name, value in options.items() if value is not None and value is not False}
    return given <= _NEUTRAL_OPTIONS and options.get("effort") in (None, "auto")


class Deferral:
    """Counts the calls of one of a matrix's plans. Threads may miss a count, which only delays planning."""

    def __init__(
        self, kept: KeptMatrix, key: Hashable, make: Callable[[Csr, _core.Options], Any], options: Options
    ) -> None:
        self._kept, self._key, self._make, self._options = kept, key, make, options
        self._calls = self._products = 0
        self._planned_calls = 0

    @property
    def is_early(self) -> bool:
        """Whether the calls have yet to justify any planning."""
        return self._planned_calls == 0

    def plan(self) -> Any:
        """The core's plan. Planning again changes what is inside it."""
        return self._kept.plan(self._key, self._make, {**self._options, "expected_calls": _FIRST_CALLS})

    def count(self, columns: int = 1) -> None:
        self._calls += 1
        if self._planned_calls == 0:
            self._products += min(columns, _MOST_PRODUCTS_A_CALL)
            if self._products >= _PACKING_PRODUCTS:
                self._plan_if_possible(_EXTRAPOLATION * self._calls)
        elif self._planned_calls < _DEFAULT_CALLS <= self._calls:
            self._plan_if_possible(_DEFAULT_CALLS)

    def finish(self) -> None:
        """Plans now, as for the default number of calls."""
        self._plan_for(_DEFAULT_CALLS)

    def multiply_transposed(self, x: Array) -> Any:
        """With no plan, and so no transposed copy of the matrix. `x` must have the matrix's type and fit it."""
        csr = self._kept.lend()
        return _core.try_multiply(csr.row_ptr, csr.col_idx, csr.values, csr.rows, csr.cols, True, x, 0)

    def _plan_for(self, calls: int) -> None:
        # Set first, so that other threads go on with the plan that they have.
        self._planned_calls = max(self._planned_calls, calls)
        self._kept.plan_again(self._key, self._make, {**self._options, "expected_calls": calls})

    def _plan_if_possible(self, calls: int) -> None:
        """A product that has worked so far does not fail for want of memory to pack the matrix."""
        try:
            self._plan_for(calls)
        except (MemoryError, Error) as error:
            if getattr(error, "code", "too_large") != "too_large":
                raise
