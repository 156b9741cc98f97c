"""The paper's two tables, from a folder that has train/ and test/. The search sees only the training images."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

from doc_tables import DocTable
from tools import sparsewise

GROUPS = (1, 2, 3, 4, 9)
ACCURACIES = {
    "pair_accuracy": ("mean over pairs", (0.8426, 0.8243, 0.8413, 0.8090, 0.7914)),  # The paper's Table 1.
    "accuracy": ("one against one", (0.6220, 0.6093, 0.6292, 0.6013, 0.5941)),  # Its Table 2.
}


def judged(folder: Path, features: str, groups: int) -> Any:
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model")
        trained = sparsewise("svm", "train", folder / "train", "--features", features, "--groups", groups, "-o", model)
        return sparsewise("svm", "evaluate", model, folder / "test") | trained["seconds"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--features", nargs="+", default=["pixels", "hog"])
    parser.add_argument("--write", action="store_true", help="put the rows into docs/results/svm.md")
    options = parser.parse_args()
    table = DocTable("svm.md", "heritage", ["groups", *map(str, GROUPS)], options.write)
    for label, published in ACCURACIES.values():
        table.add(f"{label}: the paper", *(f"{value:.1%}" for value in published))
    for features in options.features:
        runs = [judged(options.folder, features, groups) for groups in GROUPS]
        for key, (label, _) in ACCURACIES.items():
            table.add(f"{label}: `{features}`", *(f"{run[key]:.1%}" for run in runs))
        table.add(
            f"seconds to search + fit: `{features}`", *(f"{run['search']:.1f} + {run['fit']:.1f}" for run in runs)
        )


if __name__ == "__main__":
    main()
