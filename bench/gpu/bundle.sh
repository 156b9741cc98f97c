#!/usr/bin/env bash
# Builds the GPU check, as a folder for a machine that has only a driver and CUDA: bundle.sh FOLDER [MATRIX_FILES...]
# SPARSEWISE_PYTHON=PATH adds the Python package, for an interpreter of that machine's version that has nanobind.
set -euo pipefail
here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
source "$here/../../scripts/packages.sh"
build=${SPARSEWISE_BUILD:-$root/build/gpu}
folder=${1:?name the folder to make}
shift
most_megabytes=40

if [[ -e $folder ]]; then
  echo "$folder exists already; name a new folder." >&2
  exit 2
fi
need_packages "${build_packages[@]}" "${test_packages[@]}"
targets=(gpu_race gpu_conformance)
python=(-DSPARSEWISE_PYTHON=OFF)
if [[ -n ${SPARSEWISE_PYTHON:-} ]]; then
  targets+=(sparsewise_python)
  python=(-DSPARSEWISE_PYTHON=ON "-DPython_EXECUTABLE=$SPARSEWISE_PYTHON")
fi
cmake -S "$root" -B "$build" --preset release -DSPARSEWISE_CUDA=ON -DSPARSEWISE_TESTS=ON "${python[@]}" >&2
cmake --build "$build" --target "${targets[@]}" --parallel "$(nproc)" >&2

programs=$(mktemp -d)
trap 'rm -r "$programs"' EXIT
mkdir -p "$folder/matrices" "$programs"/{lib,tests}
cp "$here"/{check.sh,python_jobs.py,generated.txt,systems.txt,training.txt} "$root"/models/{cuda_*.features,held_out.txt} "$folder"
cp "$root"/tests/cuda/python/*.py "$programs/tests"
cp "$build"/bench/gpu/{gpu_race,gpu_conformance} "$programs"
[[ -z ${SPARSEWISE_PYTHON:-} ]] || cp -rL "$build/python/sparsewise" "$programs"
mapfile -t binaries < <(find "$programs" -type f \( -name 'gpu_*' -o -name '*.so' \))
strip "${binaries[@]}"
# The C and C++ runtimes and CUDA's libraries are that machine's own, which its PyTorch needs too. The others are packed.
ldd "${binaries[@]}" |
  awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|cu(blas|blasLt|sparse|solver|dart)|nvJitLink)\.so/ { print $3 }' |
  sort -u | xargs -d '\n' cp -L -t "$programs/lib"
XZ_OPT='-3 -T0' tar -cJf "$folder/programs.tar.xz" -C "$programs" .
for file in "$@"; do
  cp "$file" "$folder/matrices"
  [[ ! -f $(dirname "$file")/index.csv ]] || cp -n "$(dirname "$file")/index.csv" "$folder/matrices"
done

megabytes=$(du -sm --apparent-size "$folder" | cut -f1)
echo "Made $folder, $megabytes MB. On the GPU's machine, run its check.sh."
((megabytes < most_megabytes)) || echo "That is $most_megabytes MB or more; carry fewer matrices for a smaller one." >&2
