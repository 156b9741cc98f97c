"""Counts of the products that the hooks have seen. They describe matrices by their sizes, and refer to none."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

VECTORS, BLOCKS, SPARSE = "with vectors", "with dense blocks", "with sparse matrices"

# Below this many nonzeros a call is mostly Python, which a plan does not shorten.
_LEAST_PLANNED_NONZEROS = 10_000
# A plan repays packing after about this many products. For two sparse matrices it saves finding the pattern again.
_CALLS_THAT_REPAY = {VECTORS: 100, BLOCKS: 30, SPARSE: 5}
_PLANS = {VECTORS: "sw.Spmv(A)", BLOCKS: "sw.Spmm(A, columns)", SPARSE: "sw.Spgemm(A, B), if the patterns stay"}
# Matrices beyond these are counted together, so that a long program's tally stays small.
_MOST_MATRICES = 1000
_MOST_PLANS_SHOWN = 5


class Declined(NamedTuple):
    reason: str


# A kind of product that was taken, the same with a matrix's rows, columns and nonzeros, or why one was not.
Tally = dict[str | tuple[str, int, int, int] | Declined, int]

# The hooks add to it without a lock, so threads may miss a count.
tally: Tally = {}


def count_taken(kind: str, rows: int, cols: int, nonzeros: int, suits_a_plan: bool = True) -> None:
    sized = kind, rows, cols, nonzeros
    may_advise = suits_a_plan and nonzeros >= _LEAST_PLANNED_NONZEROS
    key = sized if may_advise and (sized in tally or len(tally) < _MOST_MATRICES) else kind
    tally[key] = tally.get(key, 0) + 1


def count_left(reason: str) -> None:
    key = Declined(reason)
    tally[key] = tally.get(key, 0) + 1


@dataclass(frozen=True)
class Summary:
    """The calls `taken`, by kind; those `left` to SciPy, by reason; and `advice` on plans that would gain more."""

    taken: dict[str, int]
    left: dict[str, int]
    advice: list[str]

    def __str__(self) -> str:
        lines = []
        for title, counts in ("Products taken by sparsewise", self.taken), ("Products left to SciPy", self.left):
            lines.append(f"{title}: {sum(counts.values()):,}")
            lines += (f"{calls:>11,}  {name}" for name, calls in counts.items())
        if self.advice:
            lines.append("An explicit plan would gain more:")
            lines += (f"  {line}" for line in self.advice[:_MOST_PLANS_SHOWN])
        return "\n".join(lines)


def summarize(now: Tally, before: Tally) -> Summary:
    taken: Counter[str] = Counter()
    left: Counter[str] = Counter()
    repeated = []
    for key, calls in (Counter(now) - Counter(before)).items():
        if isinstance(key, Declined):
            left[key.reason] += calls
        elif isinstance(key, str):
            taken[key] += calls
        else:
            kind, rows, cols, nonzeros = key
            taken[kind] += calls
            if calls >= _CALLS_THAT_REPAY[kind]:
                matrix = f"a {rows:,} x {cols:,} matrix of {nonzeros:,} nonzeros"
                repeated.append((calls * nonzeros, f"{calls:,} products {kind} by {matrix}: {_PLANS[kind]}"))
    advice = [line for _, line in sorted(repeated, reverse=True)]
    return Summary(dict(taken.most_common()), dict(left.most_common()), advice)
