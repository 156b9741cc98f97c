"""Takes the timings in bench/timings: the held-out families twice, and their perturbed copies."""

from pathlib import Path

from selection_inputs import HELD_OUT, PERTURBATIONS, TIMINGS, index_of
from tools import sparsewise

STRETCH = 12
# One product of a matrix with a dense row would take as long as all the others.
TIME_LIMITS = {"spmv": 60, "trsv": 60, "spgemm": 0.1}
# With the usual three, the noise of a shared machine is larger than the models' errors.
TURNS = 20
MOST_PERTURBED_NONZEROS = 200_000


def held_out_matrices(matrices: Path) -> list[dict[str, str]]:
    families = HELD_OUT.read_text().splitlines()
    return [row for row in index_of(matrices) if row["family"] in families]


def measure_twice(operation: str, files: list[str]) -> None:
    # A shared machine's speed drifts over minutes, so the two take turns, as a trial comes just before its calls.
    for start in range(0, len(files), STRETCH):
        options = ["--op", operation, "--turns", TURNS, "--time-limit", TIME_LIMITS[operation]]
        options += ["--restart"] if start == 0 else []
        for run in 1, 2:
            sparsewise("measure", *files[start : start + STRETCH], *options, "-o", TIMINGS / f"{operation}-{run}.csv")


def measure_perturbed(files: list[str], work: Path, copies: int) -> None:
    for kind, table in PERTURBATIONS.items():
        sparsewise("augment", *files, "--kinds", kind, "--copies", copies, "-o", work / "perturbed.txt")
        sparsewise("measure", work / "perturbed.txt", "--op", "trsv", "--restart", "-o", table)


def measure(matrices: Path, work: Path, copies: int, every: int) -> None:
    rows = held_out_matrices(matrices)[::every]
    for operation in TIME_LIMITS:
        measure_twice(operation, [row["file"] for row in rows])
    square = [row for row in rows if row["rows"] == row["cols"]]
    measure_perturbed([row["file"] for row in square if int(row["nnz"]) <= MOST_PERTURBED_NONZEROS], work, copies)
