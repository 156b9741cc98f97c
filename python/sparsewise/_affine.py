"""`alpha * op + shift * I` as one product. SciPy's own sums and multiples take a pass and an array for each term."""

from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from sparsewise._promotion import is_single, result_type


class Scalable(LinearOperator):  # type: ignore[misc]
    """An operator whose multiples and shifts are `Affine`, as in `-1j * t * op` and inside `expm_multiply`."""

    def _terms(self) -> "tuple[Any, complex, complex] | None":
        """The plan, alpha and the shift. None leaves the arithmetic to SciPy."""
        raise NotImplementedError

    def _times(self, factor: Any) -> "Affine | None":
        if not isinstance(factor, (int, float, complex)) or (terms := self._terms()) is None:
            return None
        plan, alpha, shift = terms
        # In single precision, the type of SciPy's result depends on that of the factor.
        return None if is_single(plan.dtype) else Affine(plan, factor * alpha, factor * shift)

    def __mul__(self, x: Any) -> Any:
        return self._times(x) or super().__mul__(x)

    def __rmul__(self, x: Any) -> Any:
        return self._times(x) or super().__rmul__(x)

    def __neg__(self) -> Any:
        return self._times(-1) or super().__neg__()

    def __add__(self, x: Any) -> Any:
        shift = _multiple_of_identity(x)
        if shift is None or x.shape != self.shape or (own := self._times(1)) is None:
            return super().__add__(x)
        plan, alpha, own_shift = own._terms()
        return Affine(plan, alpha, own_shift + shift)


class Affine(Scalable):
    def __init__(self, plan: Any, alpha: complex, shift: complex) -> None:
        super().__init__(result_type(plan.dtype, alpha, shift), plan.shape)
        self._plan, self._alpha, self._shift = plan, alpha, shift

    def _terms(self) -> tuple[Any, complex, complex]:
        return self._plan, self._alpha, self._shift

    def _matvec(self, x: Any) -> Any:
        x = np.asarray(x)
        if x.ndim != 1:
            return self._finish(self._plan._matvec(x), x)
        dtype = result_type(self.dtype, x)
        if self._shift == 0:
            return self._plan.apply(x, alpha=dtype.type(self._alpha))
        return self._plan.apply(x, np.multiply(x, self._shift, dtype=dtype), self._alpha, 1)

    def _matmat(self, block: Any) -> Any:
        return self._finish(self._plan._matmat(block), block)

    def _finish(self, product: Any, x: Any) -> Any:
        product = product.astype(result_type(self.dtype, product), copy=False)
        product *= self._alpha
        if self._shift != 0:
            product += np.multiply(x, self._shift, dtype=product.dtype)
        return product

    def _rmatvec(self, x: Any) -> Any:
        return self._adjoint()._matvec(x)

    def _rmatmat(self, block: Any) -> Any:
        return self._adjoint()._matmat(block)

    def _transpose(self) -> "Affine":
        return Affine(self._plan.T, self._alpha, self._shift)

    def _adjoint(self) -> "Affine":
        return Affine(self._plan.H, self._alpha.conjugate(), self._shift.conjugate())


def _multiple_of_identity(operator: Any) -> complex | None:
    """SciPy does not export these classes. Should it rename them, its own sum still gives the right answer."""
    if type(operator).__name__ != "_ScaledLinearOperator":
        return None
    inner, factor = operator.args
    return factor if type(inner).__name__ == "IdentityOperator" and isinstance(factor, (int, float, complex)) else None
