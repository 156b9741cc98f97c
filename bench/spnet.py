"""The tables of docs/results/networks.md. Timings and scores stay in the work folder, so a second run carries on."""

import argparse
import csv
import json
import random
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tools import ROOT, print_table, sparsewise

FORMATS = ["coo", "csr", "hyb", "ell", "bsr", "csr5"]
REMEDIES = ["none", "oversample", "undersample", "weights"]
# As in the paper, a label leaves out the conversion to its format.
COMMON = "--calls", 10**9, "--holdout", 0.2
OURS = "--colours", "R0G1B4", "--loss", "cost"


def both(scores: Any) -> str:
    return f"{scores['accuracy']:.1%} / {scores['performance']:.1%}"


def copy_rows(table: Path, to: Path, families: set[str] | None = None, count: int | None = None) -> Path:
    """Some families of a table, or so many of their rows at random."""
    lines = table.read_text().splitlines(keepends=True)
    head = sum(line.startswith("#") for line in lines) + 1
    rows = [line for line in lines[head:] if families is None or next(csv.reader([line]))[1] in families]
    random.Random(0).shuffle(rows)
    to.write_text("".join(lines[:head] + rows[:count]))
    return to


class Study:
    def __init__(self, matrices: Path, work: Path) -> None:
        self.matrices, self.work = matrices, work
        names = "formats", "again", "more", "kernels", "avx2"
        self.formats, self.again, self.more, self.kernels, self.avx2 = (work / f"{name}.csv" for name in names)

    def measure(self) -> None:
        def with_crops(name: str, *amount: object) -> tuple[object, ...]:
            sparsewise("augment", self.matrices, "--kinds", "crop,window", *amount, "-o", self.work / name)
            return "measure", self.matrices, self.work / name

        six = "--threads", 1, "--kernels", ",".join(FORMATS)
        crops = with_crops("crops.txt", "--at-least", 10000)
        sparsewise(*crops, *six, "-o", self.formats)
        sparsewise(*crops, *six, "--shard", "0/6", "-o", self.again)
        fewer = with_crops("fewer.txt", "--copies", 6)
        sparsewise(*fewer, "-o", self.kernels)
        sparsewise(*fewer, *six, "-o", self.avx2, SPARSEWISE_ISA="avx2")
        if not self.more.exists():
            shutil.copy(self.formats, self.more)
        sparsewise(*with_crops("more.txt", "--at-least", 20000), *six, "-o", self.more)

    def once(self, *arguments: object) -> Any:
        words = (each.stem if isinstance(each, Path) else str(each).lstrip("-") for each in arguments)
        saved = self.work / "scores" / f"{' '.join(words)}.json"
        if not saved.exists():
            saved.parent.mkdir(exist_ok=True)
            saved.write_text(json.dumps(sparsewise(*arguments)))
        return json.loads(saved.read_text())

    def network(self, epochs: int, learner: str = "narrow-spnet", folds: int = 0) -> tuple[object, ...]:
        return "--learner", learner, "--matrices", self.matrices, "--epochs", epochs, "--epoch-folds", folds

    def scores(self, *arguments: object, split: str = "matrix", table: Path | None = None) -> Any:
        return self.once("evaluate", table or self.formats, *COMMON, "--split", split, *arguments)

    def learners(self) -> Iterator[list[object]]:
        forest = [self.scores("--repeat", self.again, split=split) for split in ("matrix", "family")]
        for name, arguments in [
            ("narrow SpNet, `--loss label`", self.network(20)),
            ("narrow SpNet, `--loss cost`", (*self.network(20), *OURS)),
            ("`tree`", ("--learner", "tree")),
        ]:
            yield [name, *(both(self.scores(*arguments, split=split)) for split in ("matrix", "family"))]
        yield ["`forest`", *map(both, forest)]
        yield ["the best fixed format", *(both(next(iter(each["baselines"].values()))) for each in forest)]
        yield ["a second measurement", *(both(each["noise_floor"]) for each in forest)]
        for name, arguments in ("narrow SpNet, `--loss cost`", (*self.network(20), *OURS)), ("`forest`", ()):
            more = (self.scores(*arguments, split=split, table=self.more) for split in ("matrix", "family"))
            yield [f"{name}, with twice the crops", *map(both, more)]

    def classes(self) -> Iterator[list[object]]:
        results = [self.scores(*self.network(20), *(("--balance", way) if way != "none" else ())) for way in REMEDIES]
        tables = [{**each["classes"], "weighted mean": each["weighted"]} for each in results]
        for name, first in tables[0].items():
            cells = ([table[name][score] for score in ("precision", "recall", "f1")] for table in tables)
            texts = (" / ".join("-" if score is None else f"{100 * score:.0f}" for score in cell) for cell in cells)
            yield [name.removesuffix("@1"), first.get("best", ""), *texts]
        yield ["accuracy / best speed", "", *map(both, results)]
        for learner in "tree", "forest":
            others = (self.scores("--learner", learner, "--balance", way) for way in REMEDIES)
            yield [f"the same for `{learner}`", "", *map(both, others)]

    def pictures(self) -> Iterator[list[object]]:
        for colours in "binary", "R1G3B4", "R0G1B4", "density", "R0G1Bd":
            label = self.scores(*self.network(20), *(("--colours", colours) if colours != "R0G1B4" else ()))
            cost = self.scores(*self.network(20), "--colours", colours, "--loss", "cost")
            yield [f"`{colours}`", both(label), both(cost)]

    def epochs(self) -> Iterator[list[object]]:
        curves = self.work / "curves.csv"
        scores = self.scores(*self.network(20, folds=5), "--curves", curves)
        with curves.open() as file:
            yield [sum(row["fold"] == "0" for row in csv.DictReader(file)), both(scores)]

    def transfer(self) -> Iterator[list[object]]:
        """From one thread with AVX-512 to AVX2, and to all threads. No network sees the families that are tested."""
        six = "--kernels", ",".join(FORMATS)
        tested = {
            row["family"] for row in self.scores(*six, "--choices", split="family", table=self.kernels)["choices"]
        }
        lines = (line for line in self.kernels.read_text().splitlines() if not line.startswith("#"))
        others = {row["family"] for row in csv.DictReader(lines)} - tested
        base, first = self.work / "one-thread.model", copy_rows(self.formats, self.work / "first.csv", others)
        self.once("train", first, *COMMON[:2], *self.network(20), *OURS, "-o", base)
        for count in 25, 100, 400, 1600:
            cells: list[object] = [count]
            for table in self.avx2, self.kernels:
                lessons = copy_rows(table, self.work / f"{table.stem}-{count}.csv", others, count)
                common = *six, "--train-on", lessons, *self.network(30), *OURS, "--batch", 25
                adapted = *common, "--adapt", base, "--learning-rate", 0.001
                cells += (both(self.scores(*each, split="family", table=table)) for each in (common, adapted))
            yield cells

    def full_size(self, rows: int, epochs: int) -> Iterator[list[object]]:
        table = copy_rows(self.formats, self.work / f"sample-{rows}.csv", count=rows)
        for learner in "narrow-spnet", "spnet", "alexnet":
            scores = self.scores(*self.network(epochs, learner), "--batch", 32, table=table)
            cost = f"{1e3 * scores['prediction_seconds']:.1f} ms"
            yield [f"`{learner}`", both(scores), cost, f"{scores['feature_calls']['median']:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrices", type=Path, help="a folder whose index.csv has name and family")
    parser.add_argument("--work", type=Path, default=ROOT / "build" / "spnet")
    parser.add_argument("--full-size-rows", type=int, default=10000)
    parser.add_argument("--full-size-epochs", type=int, default=2)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    study = Study(options.matrices, options.work)

    study.measure()
    print_table("Learners", ["learner", "split at random", "split by family"], study.learners())
    print_table("Imbalance", ["format", "best for", *REMEDIES], study.classes())
    print_table("Pictures and losses", ["colours", "`--loss label`", "`--loss cost`"], study.pictures())
    print_table("Five folds", ["epochs chosen of 20", "scores"], study.epochs())
    header = [
        "matrices",
        "AVX2, from nothing",
        "AVX2, `--adapt`",
        "two threads, from nothing",
        "two threads, `--adapt`",
    ]
    print_table("Transfer", header, study.transfer())
    full_size = study.full_size(options.full_size_rows, options.full_size_epochs)
    print_table("Full size", ["learner", "scores", "predicting", "the picture, in CSR products"], full_size)


if __name__ == "__main__":
    main()
