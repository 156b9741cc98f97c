#!/usr/bin/env bash
# Installs what the tests need, builds, and runs them all: C++, an installed copy, and the package that pip builds.
# SPARSEWISE_WERROR=ON makes compiler warnings errors, and the lack of PyTorch too.
set -euo pipefail
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/scripts/packages.sh"
build=$root/build/test
werror=${SPARSEWISE_WERROR:-OFF}

need_packages "${build_packages[@]}" "${test_packages[@]}" ccache python3 python3-venv python3-dev
need_packages "${svm_packages[@]}" "${vision_packages[@]}" "${neural_packages[@]}" "${petsc_packages[@]}"
need_python_packages -r "$root/tests/requirements.txt"
# The GPU kernels always run on the emulator. With nvcc they are compiled for GPUs too.
cuda=OFF
if command -v nvcc >/dev/null; then cuda=ON; fi
# pip's build would otherwise find nothing in ccache: it calls the compiler by another name, in another locale.
export CXX=${CXX:-c++} CCACHE_SLOPPINESS=locale CMAKE_CXX_COMPILER_LAUNCHER=ccache
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

cmake -S "$root" -B "$build" --preset dev -DSPARSEWISE_VISION=ON -DSPARSEWISE_PETSC=ON -DSPARSEWISE_WERROR="$werror" \
  -DSPARSEWISE_NEURAL=ON -DSPARSEWISE_PYTHON=ON -DPython_EXECUTABLE="$venv/bin/python" -DSPARSEWISE_CUDA="$cuda"
cmake --build "$build"
ctest --test-dir "$build" --output-on-failure
"$root/tests/install.sh" "$build"

need_python_packages "$root" --config-settings={build-dir="$root/build/pip",cmake.define.SPARSEWISE_WERROR="$werror"}
cd "$build" # Away from the sources, so that Python imports what pip installed.
"$venv/bin/sparsewise" tune generate:mesh:rows=1000 >/dev/null
SPARSEWISE_COMMAND=$build/sparsewise "$venv/bin/python" -m pytest "$root/tests/python"

if need_pytorch; then
  PYTHONPATH=$build/python:$root/tests/python "$torch_python" -m pytest "$root/tests/torch"
else
  echo "tests/torch did not run: it needs PyTorch in $venv, or micromamba, mamba or conda to install it." >&2
  [[ $werror == OFF ]]
fi
