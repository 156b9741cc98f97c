#!/usr/bin/env bash
# Rebuilds a built-in model: models/rebuild.sh OPERATION [MATRICES...]
# OPERATION may be complex_spmv, say. With matrices, it first measures them and those of generated.txt into OPERATION.csv; run nothing else
# meanwhile. Without, it trains on that table as it stands. The next build embeds the result.
set -euo pipefail
models=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
sparsewise=${SPARSEWISE_COMMAND:-$models/../run.sh}
operation=${1:?name the operation, such as spmv}
shift

generated=$models/generated.txt
[[ ! -f $models/$operation.txt ]] || generated=$models/$operation.txt # An operation may need its own.
measuring=("$generated" --precision both)
learning=()
if [[ $operation == solve ]]; then # It takes the folder that bench/training_systems.py wrote among the matrices.
  measuring=(--turns 1 --time-limit 15)
  learning=(--min-leaf 2)
fi
[[ $operation != complex_* ]] || measuring+=(--values phases)
if (($#)); then
  "$sparsewise" measure --op "${operation#complex_}" --restart --output "$models/$operation.csv" "$@" "${measuring[@]}"
  # Values with no imaginary parts, and those that repeat, have forms of their own.
  [[ $operation != complex_spmv ]] || "$sparsewise" measure --values complex --output "$models/$operation.csv" "$@" "$generated"
  # One model of block products serves real and complex values.
  [[ $operation != spmm ]] || "$sparsewise" measure --op spmm --values phases --output "$models/spmm.csv" "$@" "${measuring[@]}"
fi
features=() # A table may hold features that are too dear for planning; OPERATION.features lists the others.
[[ ! -f $models/$operation.features ]] || read -ra features <<<"--features $(<"$models/$operation.features")"
"$sparsewise" train "$models/$operation.csv" --output "$models/$operation.model" "${learning[@]}" "${features[@]}"
