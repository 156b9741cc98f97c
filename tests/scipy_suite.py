"""Runs tests of the installed SciPy with sw.accelerate() on: python tests/scipy_suite.py PYTEST_ARGUMENT...

Their matrices are tiny, so the sizes below which a product is left to SciPy are lifted.
"""

import sys

import pytest

import sparsewise as sw
from sparsewise import _accelerate_sparse

_accelerate_sparse.LEAST_PRODUCTS = 1
_accelerate_sparse.gains = lambda *factors: True

with sw.accelerate() as acceleration:
    status = pytest.main(["-q", "--assert=plain", "-p", "no:cacheprovider", "-c", "/dev/null", *sys.argv[1:]])
print(acceleration.summary())
if status == 0 and len(acceleration.summary().taken) < 3:
    sys.exit("the tests passed, but took no product with vectors, with blocks or with sparse matrices")
sys.exit(status)
