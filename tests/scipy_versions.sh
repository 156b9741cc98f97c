#!/usr/bin/env bash
# Runs SciPy's own tests of sparse products with sw.accelerate() on, and ours, under the oldest SciPy that we support
# and the newest that the interpreter can have: tests/scipy_versions.sh [PYTHON FOLDER [PYTEST_ARGUMENT...]]
# FOLDER holds the package as built for PYTHON. The defaults are those that ./test.sh has built.
set -euo pipefail
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../scripts/packages.sh"
python=${1:-$venv/bin/python}
PYTHONPATH=$(readlink -f "${2:-$root/build/test/python}")
export PYTHONPATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
oldest=$(grep -oP 'scipy>=\K[0-9.]+' "$root/pyproject.toml")
products="(mul or matvec or matmat or dot or pow or sum or mean) and not multiple"

for requirement in "scipy==$oldest.0" scipy; do
  "$python" -m venv --clear "$scratch/venv"
  "$scratch/venv/bin/pip" install --quiet --no-compile "$requirement" threadpoolctl pytest hypothesis
  (
    cd "$scratch"
    venv/bin/python -c 'import scipy; print("SciPy", scipy.__version__)'
    venv/bin/python "$root/tests/scipy_suite.py" -m "not slow" -k "$products" --pyargs scipy.sparse.tests "${@:3}"
    venv/bin/python -m pytest "$root/tests/python/test_accelerate.py" -k "not scipys_own"
  )
done
