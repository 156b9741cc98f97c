#!/usr/bin/env bash
# Rebuilds a built-in model: models/rebuild.sh OPERATION [MATRICES...]
# OPERATION may be complex_spmv, say. It trains on every machine's table, */OPERATION.csv. With matrices, it first
# measures them and the generated ones into the table of this kind of machine; run nothing else meanwhile.
# The next build embeds the result.
set -euo pipefail
models=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
sparsewise=${SPARSEWISE_COMMAND:-$models/../run.sh}
operation=${1:?name the operation, such as spmv}
shift

machine_of() { sed -nE 's/^# (processor|instruction set|threads): //p' "$1" | paste -sd ' ' | tr 'A-Z ' 'a-z-'; }

# The folder that has this machine's tables, or else a new one that is named after it.
own_folder() {
  local probe machine table
  probe=$(mktemp)
  "$sparsewise" measure generate:stencil2d:rows=4 --output "$probe" >/dev/null || return
  machine=$(machine_of "$probe")
  rm "$probe"
  for table in "$models"/*/*.csv; do
    [[ $(machine_of "$table") != "$machine" ]] || { dirname "$table" && return; }
  done
  mkdir -p "$models/$machine" && echo "$models/$machine"
}

measure() {
  local table generated=$models/generated.txt
  table=$(own_folder)/$operation.csv
  [[ ! -f $models/$operation.txt ]] || generated=$models/$operation.txt # An operation may need its own.
  local measuring=("$generated" --precision both)
  [[ $operation != spmv ]] || measuring+=(--turns 6) # Its best kernels are close together.
  # A solve takes the folder that bench/training_systems.py wrote among the matrices.
  [[ $operation != solve ]] || measuring=(--turns 1 --time-limit 15)
  [[ $operation != complex_* ]] || measuring+=(--values phases)
  "$sparsewise" measure --op "${operation#complex_}" --restart --output "$table" "$@" "${measuring[@]}"
  case $operation in
    # Values with no imaginary parts, and those that repeat, have forms of their own.
    complex_spmv) "$sparsewise" measure --values complex --output "$table" "$@" "$generated" ;;
    # One model of block products serves real and complex values.
    spmm) "$sparsewise" measure --op spmm --values phases --output "$table" "$@" "${measuring[@]}" ;;
    trsv) "$sparsewise" measure --op trsv --output "$table" "$models/large_triangles.txt" ;;
  esac
}

(($# == 0)) || measure "$@"
learning=()
case $operation in
  spmv | trsv | spgemm | complex_spmv | complex_spgemm) learning=(--leave-out "$models/held_out.txt") ;;
  solve) learning=(--min-leaf 2) ;;
esac
[[ $operation != spmv ]] || learning+=(--min-leaf 4) # Its many rows and kernels would take over a megabyte.
# A table may hold features that are too dear for planning; OPERATION.features lists the others.
[[ ! -f $models/$operation.features ]] || read -ra features <<<"--features $(<"$models/$operation.features")"
"$sparsewise" train "$models"/*/"$operation.csv" --mix-machines --output "$models/$operation.model" "${learning[@]}" "${features[@]}"
