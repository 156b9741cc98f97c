"""Turns the results of check.sh into the GPU models and the figures of docs/results/cuda.md: adopt.py RESULTS"""

import csv
import math
import re
import shutil
import statistics
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Each task's name in the docs, and its target.
TASKS = {
    "spmv": ("SpMV, over cuSPARSE", "1.25x"),
    "trsv": ("triangular solve, over cuSPARSE", "2x"),
    "spgemm": ("SpGEMM, over cuSPARSE", "1.5x"),
    "pearson": ("Pearson, over a copy's bandwidth", "0.7x"),
    "pcg jacobi": ("`pcg` with Jacobi, over the CPU", ""),
    "pcg ilu0": ("`pcg` with ILU(0), over the CPU", ""),
    "svm": ("LS-SVM, over the CPU", ""),
    "power_iteration": ("a whole power iteration, over CuPy and PyTorch", ""),
    "gauss_seidel": ("whole Gauss-Seidel sweeps, over CuPy and PyTorch", ""),
    "conjugate_gradients": ("whole conjugate gradients, over CuPy", ""),
    "square": ("A times A from Python, over CuPy and PyTorch", ""),
}
FIGURES = re.compile(r"(?<=<!-- figures -->\n).*?(?=<!-- end of figures -->)", re.DOTALL)


def ratio_of(result: dict[str, str]) -> float:
    return float(result["peer_seconds"]) / float(result["seconds"])


def summarise(ratios: list[float]) -> str:
    return f"{statistics.geometric_mean(ratios):.2f}x ({min(ratios):.2f}), {len(ratios)}" if ratios else ""


def read_results(table: Path) -> list[dict[str, str]]:
    lines = table.read_text().splitlines() if table.exists() else []
    return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def figures(folder: Path) -> str:
    results = read_results(folder / "race.tsv") + read_results(folder / "programs.tsv")
    trained = "Its timings trained the built-in models, which did not see the real matrices' families."
    lines = [
        f"These come from one run of [the check](../how-to/gpu.md#checking-on-a-gpu) on an {results[0]['gpu']}.",
        trained if any(folder.glob("cuda_*.model")) else "Its plans had no model.",
        "",
        "| geometric mean (worst), problems | real | generated | target |",
        "|---|---|---|---|",
    ]
    for task, (name, target) in TASKS.items():
        own = [each for each in results if each["task"] == task and math.isfinite(ratio_of(each))]
        cells = [summarise([ratio_of(each) for each in own if each["kind"] == kind]) for kind in ("real", "generated")]
        if own:
            lines.append(f"| {name} | {' | '.join(cells)} | {target} |")
    return "\n".join(lines) + "\n"


def adopt(results: Path) -> None:
    steps = (results / "steps.txt").read_text().splitlines()
    if "passed: all tests" not in steps:
        sys.exit("Nothing is adopted, since the conformance tests did not pass in this check.")
    if failed := [step for step in steps if re.match(r"(FAILED|RAN OUT OF TIME): (measure|training|race)", step)]:
        sys.exit("\n".join(["Nothing is adopted, since these steps may hide a wrong answer or a hang:", *failed]))
    for model in results.glob("cuda_*.model"):
        (ROOT / "models" / "gpu").mkdir(exist_ok=True)
        shutil.copy(model, ROOT / "models")
        shutil.copy(model.with_suffix(".csv"), ROOT / "models" / "gpu")
    if (results / "race.tsv").exists():
        page = ROOT / "docs/results/cuda.md"
        page.write_text(FIGURES.sub(lambda _: figures(results), page.read_text()))
        for table in results.glob("*.tsv"):
            shutil.copy(table, ROOT / "bench" / "timings" / f"cuda_{table.name}")
        print("README.md repeats some of the figures, and the page explains them. Bring both up to date.")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    adopt(Path(sys.argv[1]))
