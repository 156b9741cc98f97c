# shellcheck shell=bash
# Sourced by the scripts that install and build. Everything here prints to standard error only.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)
venv=$root/build/venv

# What the libraries and the command need.
build_packages=(g++ cmake ninja-build libhwy-dev nlohmann-json3-dev libarchive-dev zlib1g-dev libcsv-dev
  libicu-dev libcli11-dev libfmt-dev libcurl4-openssl-dev libpng-dev libsuitesparse-dev)
test_packages=(libgtest-dev libgmock-dev librapidcheck-dev libboost-context-dev libeigen3-dev gfortran pkg-config
  libopenblas0-openmp)
petsc_packages=(pkg-config libpetsc-real-dev)
# What the LS-SVM opens when it runs, and what reading images adds to that.
svm_packages=(libopenblas0)
vision_packages=(libopencv-imgcodecs-dev libopencv-objdetect-dev libwebp-dev libexif-dev)
# What training a network needs. Using one needs nothing.
neural_packages=(libtorch-dev)
# The linters, and the headers of the peers in bench/. Version 22 of clang-tidy is the first that does not spend most of
# its time in system headers.
lint_packages=(clang-22 clang-format-16 clang-tidy-22 libclang-rt-22-dev libomp-22-dev libeigen3-dev librsb-dev
  libgraphblas-dev libtbb-dev libpthreadpool-dev)

# need_packages NAME...: installs those of these Debian packages that are missing, or says how to.
need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed. The build needs the likes of: $*" >&2
    return
  fi
  local name missing=() as_root=()
  for name in "$@"; do
    dpkg-query -W -f '${db:Status-Status}\n' "$name" 2>/dev/null | grep -qx installed || missing+=("$name")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  # One broken source fails the update, though the others may well have every package.
  command -v "${as_root[0]:-apt-get}" >/dev/null && {
    "${as_root[@]}" apt-get update -qq || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
  } >&2 </dev/null && return
  printf 'Packages are missing. As root, run:\n  apt-get update && apt-get install %s\n' "${missing[*]}" >&2
  return 1
}

# need_python_packages PIP_ARGUMENT...: installs into the virtual environment $venv, making it if need be.
need_python_packages() {
  need_packages python3 python3-venv python3-dev
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv" >&2
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@" >&2
}

# need_pytorch: sets $torch_python to a Python of $venv's version that has PyTorch, or fails. PyPI's build brings 5 GB of
# CUDA libraries, so unless $venv has it, conda-forge's for the CPU goes into an environment of its own (a 200 MB download).
need_pytorch() {
  local conda version env=$root/build/torch
  for torch_python in "$venv/bin/python" "$env/bin/python"; do
    "$torch_python" -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec("torch"))' 2>/dev/null && return
  done
  conda=$(command -v micromamba || command -v mamba || command -v conda) || return
  version=$("$venv/bin/python" -c 'import sys; print("%d.%d" % sys.version_info[:2])')
  "$conda" create --quiet --yes --prefix "$env" --override-channels -c conda-forge "python=$version" \
    'pytorch=*=cpu_generic*' scipy pytest >&2
}

# With ccache, the library is compiled once for all of the build folders.
if command -v ccache >/dev/null; then export CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_SLOPPINESS=locale; fi
