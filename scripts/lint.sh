#!/usr/bin/env bash
# Checks the format and lints: all C++ and Python, or with arguments only those C++ files.
# It needs the packages that ./test.sh installs.
set -euo pipefail
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/packages.sh"
build=$root/build/lint

need_packages "${lint_packages[@]}" "${petsc_packages[@]}"
need_python_packages -r "$root/tests/requirements.txt" -r "$root/.ci/requirements.txt"
if (($#)); then
  mapfile -t files < <(realpath "$@")
  cd "$root"
else
  cd "$root"
  "$venv/bin/ruff" format --check
  "$venv/bin/ruff" check
  "$venv/bin/mypy"
  mapfile -t files < <(find .ci include src lab c cli python petsc tests bench examples -name '*.[ch]pp' -o -name '*.cu' -o -name '*.[ch]')
fi
clang-format-16 --dry-run --Werror "${files[@]}"

# Nothing is built here. The examples and the races have no target, and borrow the flags of another file.
# Kernels have one source for all instruction sets, so it is read once.
flags=(-DHWY_COMPILE_ONLY_STATIC -I"$root/include" -I"$root/src" -I"$root/lab" -I"$root/.ci/include" -isystem/usr/include/{eigen3,opencv4}
  -DNEURAL_MODULE=\"\" -isystem"$venv/include" -Wno-unknown-warning-option --warning-suppression-mappings="$root/.ci/suppressions.txt")
for flag in $(pkg-config --cflags-only-I PETSc mpi-cxx); do flags+=("-isystem${flag#-I}"); done
cmake --preset dev -B "$build" -DSPARSEWISE_WERROR=OFF -DSPARSEWISE_PETSC=ON -DSPARSEWISE_PYTHON=ON \
  -DSPARSEWISE_HAS_FORTRAN_RULES=OFF -DSPARSEWISE_JOIN=OFF -DPython_EXECUTABLE="$venv/bin/python" >/dev/null

# A precompiled header fits only files with its own settings, so all get these.
settings=(-std=c++20 -O0 -fPIC -fopenmp -fno-sanitize=all -fvisibility=default -fvisibility-inlines-hidden)
clang++-22 "${settings[@]}" -fpch-instantiate-templates -x c++-header .ci/common_headers.hpp -o "$build/common.pch"
flags+=("${settings[@]}" -include-pch "$build/common.pch")

# tidy ARGUMENT...: lints the files that are named on standard input. They go ahead of the arguments.
tidy() {
  xargs -r -d '\n' -I{} -P "$(nproc)" clang-tidy-22 --quiet "${flags[@]/#/--extra-arg=}" {} "$@" 2>&1 |
    sed '/ warnings\? generated\.$/d'
}

# GPU kernels are read as the emulator compiles them. The calls to NVIDIA's libraries need those libraries' headers.
vendor='/vendor[^/]*\.cpp$'
printf '%s\n' "${files[@]}" | sed -n "\|$vendor|d; /\.\(cpp\|cu\)\$/p" | tidy -p "$build"
if command -v nvcc >/dev/null; then
  headers=$(nvcc --dryrun -E -x cu /dev/null 2>&1 | sed -n 's/^#\$ TOP=//p')/include
  printf '%s\n' "${files[@]}" | sed -n "\|$vendor|p" | tidy -- -std=c++20 -isystem "$headers"
fi
