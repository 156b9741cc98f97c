"""Turning the hooks on SciPy's products on and off."""

import itertools
from types import TracebackType

from sparsewise import _accelerate_hooks as hooks
from sparsewise._accelerate_summary import Summary, Tally, summarize, tally
from sparsewise._kept import ProcessLock

# What each call of `accelerate` that has not been undone asked for, oldest first.
_requests: dict[int, bool] = {}
_numbers = itertools.count()
_lock = ProcessLock()


class Acceleration:
    """What `accelerate` returns. Leaving it as a context manager undoes it, and entering it again renews it."""

    __module__ = "sparsewise"

    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self._number = next(_numbers)
        self._depth = 0
        self._before: Tally = {}
        self._summary: Summary | None = None
        self._start()

    def undo(self) -> None:
        """Withdraws this request. SciPy's classes are as they were once none is left."""
        with _lock():
            if self._number not in _requests:
                return
            self._summary = self.summary()
            del _requests[self._number]
            _follow_requests()

    def summary(self) -> Summary:
        """The products of the whole process, from this request until now or until it was undone."""
        return self._summary or summarize(tally.copy(), self._before)

    def __enter__(self) -> "Acceleration":
        with _lock():
            self._depth += 1
            self._start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        with _lock():
            self._depth -= 1
            if self._depth == 0:
                self.undo()

    def __reduce__(self) -> str:
        raise TypeError("an Acceleration belongs to its process; call sparsewise.accelerate() in the other one")

    def _start(self) -> None:
        with _lock():
            if self._number in _requests:
                return
            if not _requests:
                tally.clear()
            self._before, self._summary = tally.copy(), None
            _requests[self._number] = self._enabled
            _follow_requests()


def accelerate(enabled: bool = True) -> Acceleration:
    """From now on, sparsewise computes the products of SciPy's CSR and CSC matrices, in all threads of the process.

    Results have SciPy's types, and its values up to rounding. As a context manager it lasts for the block. The latest
    request that has not been undone decides, so `accelerate(False)` hands the products back to SciPy.
    """
    if not isinstance(enabled, bool):
        raise TypeError(
            f"accelerate takes True or False, not {type(enabled).__name__}: it applies to all of SciPy's matrices"
        )
    return Acceleration(enabled)


def _follow_requests() -> None:
    if next(reversed(_requests.values()), False):
        hooks.install()
    else:
        hooks.remove()
