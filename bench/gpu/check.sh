#!/usr/bin/env bash
# Checks the GPU kernels, trains models on their times and races default plans, in under eight minutes:
#   check.sh [RESULTS [PART...]]
# The parts are tests, python, sanitizer, measure, race and programs; the default is all. Each step has a process and a
# time limit of its own, so a kernel that hangs costs only that step.
set -uo pipefail
here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
results=${1:-results}
parts=("${@:2}")
((${#parts[@]})) || parts=(tests python sanitizer measure race programs)
step_seconds=${SPARSEWISE_STEP_SECONDS:-60}
total_seconds=${SPARSEWISE_CHECK_SECONDS:-465}
# Of the time. What one part leaves goes to those after it.
declare -A shares=([tests]=1 [python]=1 [sanitizer]=2 [measure]=7 [race]=4 [programs]=2)
training_seconds=10
failures=0

mkdir -p "$results" || exit 1
if [[ -n $(ls -A "$results") ]]; then
  echo "$results is not empty; name another folder for the results." >&2
  exit 2
fi

programs=$(mktemp -d -p "$(readlink -f "$results")") || exit 1
trap 'rm -rf "$programs" "$results/config"' EXIT
tar -xf "$here/programs.tar.xz" -C "$programs" || exit 1
cuda=${CUDA_HOME:-/usr/local/cuda}
export PATH=$PATH:$cuda/bin LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$cuda/lib64

note() { echo "$1: $2" | tee -a "$results/steps.txt"; }

# step NAME COMMAND...: runs it unless the part's deadline has passed, and notes how it went.
step() {
  local left=$((deadline - SECONDS)) name=$1
  shift
  if ((left <= 0)); then
    note "skipped for lack of time" "$name"
    return
  fi
  timeout --kill-after=3 $((left < step_seconds ? left : step_seconds)) "$@" >>"$results/log.txt" 2>&1 </dev/null
  case $? in
    0) note passed "$name" && return ;;
    124 | 137) if ((left < step_seconds)); then note "cut short for lack of time" "$name" && return; fi
      note "RAN OUT OF TIME" "$name" ;;
    *) note FAILED "$name" ;;
  esac
  failures=$((failures + 1))
  return 1
}

with_libraries=(env "LD_LIBRARY_PATH=$programs/lib:$LD_LIBRARY_PATH")
conformance=("${with_libraries[@]}" "$programs/gpu_conformance")
first_test=--gtest_filter=Arrays.CountsBecomeOffsets
race=("${with_libraries[@]}" "$programs/gpu_race" "$results" "$here")
python=("${with_libraries[@]}" "PYTHONPATH=$programs${PYTHONPATH:+:$PYTHONPATH}" python3)

# A filter for each kernel's tests, and for each other suite.
list_filters() {
  "${conformance[@]}" --gtest_list_tests |
    awk '/^[^ ]*\.$/ { suite = $1 } /^  / { n = split($1, part, "/"); print suite "*" (n > 1 ? "/" part[n] : "") }' | sort -u
}

# Only if the suite fails or hangs does each kernel get a process, to tell which. Nothing else counts until that is
# mended, so this may take the other parts' time.
run_tests() {
  local deadline=$total_seconds
  step "all tests" "${conformance[@]}" --gtest_brief=1 && return
  local step_seconds=$((step_seconds / 4))
  while read -r filter; do step "$filter" "${conformance[@]}" "--gtest_filter=$filter"; done < <(list_filters)
}

run_python() {
  if timeout 20 "${python[@]}" -c 'import pytest, sparsewise' >>"$results/log.txt" 2>&1; then
    step "Python, with CuPy and PyTorch where they exist" "${python[@]}" -m pytest -q -rs -p no:cacheprovider "$programs/tests"
  else
    note "skipped for lack of pytest or a package for this Python" "Python"
  fi
}

# Its racecheck is left out, since some kernels poll shared memory on purpose.
run_sanitizer() {
  local sanitized=("${with_libraries[@]}" compute-sanitizer --error-exitcode 1 --print-limit 5)
  if ! timeout 20 "${sanitized[@]}" "$programs/gpu_conformance" "$first_test" >>"$results/log.txt" 2>&1; then
    note "skipped, as compute-sanitizer is missing or does not work here" "the sanitizer"
    return
  fi
  local end=$deadline steps_left=8 deadline
  for tool in memcheck synccheck; do
    for suite in '*Spmv*-*cusparse*' '*Trsv*-*cusparse*' '*Spgemm*-*cusparse*' '*-*Spmv*:*Trsv*:*Spgemm*:*Svm*'; do
      deadline=$((SECONDS + (end - SECONDS) / steps_left--))
      step "sanitizer: $tool $suite" "${sanitized[@]}" --tool $tool "$programs/gpu_conformance" --gtest_brief=1 \
        "--gtest_filter=$suite"
    done
  done
}

# in_batches PART LIST: that list's matrices and the carried ones, a few to a process, since each takes a second to start.
# The two kinds take turns, so that both have results if the time runs out.
in_batches() {
  local batch
  while mapfile -t -n 40 batch && ((${#batch[@]})); do
    step "$1: ${batch[0]#"$here"/} and $((${#batch[@]} - 1)) more" "${race[@]}" "$1" "${batch[@]}"
  done < <(paste -d '\n' <(grep -v '^#' "$here/$2") - - - < <(find "$here/matrices" -type f ! -name index.csv | sort) | grep .)
}

run_race() {
  local end=$deadline deadline=$((deadline - (deadline - SECONDS) / 5))
  in_batches race generated.txt
  deadline=$end
  step "Pearson and the LS-SVM" "${race[@]}" learn
  mapfile -t systems < <(grep -v '^#' "$here/systems.txt")
  step "conjugate gradients" "${race[@]}" solve "${systems[@]}"
}

run_programs() {
  if timeout 30 "${python[@]}" -c 'import cupy, torch, sparsewise' >>"$results/log.txt" 2>&1; then
    step "whole Python programs" "${python[@]}" "$here/python_jobs.py" "$results/programs.tsv"
  else
    note "skipped for lack of CuPy, PyTorch or a package for this Python" "whole Python programs"
  fi
}

run_measure() {
  local end=$deadline deadline=$((deadline - training_seconds))
  in_batches measure training.txt
  deadline=$end
  step "training" "${race[@]}" train
}

deadline=60
if ! step "a first kernel" "${conformance[@]}" "$first_test"; then
  cat "$results/log.txt" >&2
  exit 1
fi
shares_left=0
for part in "${parts[@]}"; do shares_left=$((shares_left + ${shares[$part]:?is no part of the check})); done
for part in "${parts[@]}"; do
  deadline=$((SECONDS + (total_seconds - SECONDS) * shares[$part] / shares_left))
  shares_left=$((shares_left - shares[$part]))
  "run_$part"
done

[[ ! -f $results/race.tsv ]] || awk -F '\t' '
  NR > 1 && $9 > 0 { set = $1 ", " $2; count[set]++; logs[set] += log($9); if (!(set in worst) || $9 < worst[set]) worst[set] = $9 }
  END { for (set in count) printf "%-22s %3d problems: %.2f, at worst %.2f\n", set, count[set], exp(logs[set] / count[set]), worst[set] }
' "$results/race.tsv" | sort | tee "$results/summary.txt"
echo "$failures steps failed, in $SECONDS seconds. See $results/steps.txt and log.txt."
((failures == 0))
