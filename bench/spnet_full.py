"""Trains the paper's networks at full size, for docs/results/networks.md. Validation rows choose colours and loss."""

import itertools
import math
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from spnet_study import CALLS, FORMATS, WEIGHTS, Study, Timings, argument_parser, best_fixed, both
from tools import ROOT

STORED = ROOT / "bench" / "timings" / "formats.csv"
COLOURS = "binary", "R1G3B4", "R0G1B4", "density", "R0G1Bd"
LOSSES = "label", "cost"
FACTORS = {"csr": 2, "ell": 4, "hyb": 10}
# The paper's 100 would leave an epoch of a small table only a few steps.
BATCH = "--batch", 32


@dataclass(frozen=True)
class Recipe:
    """By default the paper's."""

    learner: str = "spnet"
    colours: str = "R0G1B4"
    loss: str = "label"
    oversampled: bool = True

    def name(self) -> str:
        return f"`{self.learner}`, `{self.colours}`, `{self.loss}`{', oversampled' * self.oversampled}"

    def options(self) -> tuple[object, ...]:
        factors = ",".join(f"{name}={factor}" for name, factor in FACTORS.items())
        balance = ("--balance", "oversample", "--factors", factors) if self.oversampled else ()
        return "--colours", self.colours, "--loss", self.loss, *BATCH, *balance


def as_in_paper(timings: Timings) -> Timings:
    """The six formats on one thread, for public matrices. A table of both precisions gives single."""
    narrowest = min(int(row["value_bytes"]) for row in timings.rows)
    rows = [
        {key: cell for key, cell in row.items() if ":" not in key or key.split(":")[1].removesuffix("@1") in FORMATS}
        for row in timings.rows
        if int(row["value_bytes"]) == narrowest and not row["family"].startswith("generated-")
    ]
    return replace(timings, rows=[{key: cell for key, cell in row.items() if f"{key}@1" not in row} for row in rows])


def speeds_of(row: dict[str, str]) -> dict[str, float]:
    """Shares of the best speed, for the formats that accept the matrix."""
    seconds = {
        name: float(row[f"setup:{name}@1"]) + CALLS * float(row[f"apply:{name}@1"])
        for name in FORMATS
        if row[f"apply:{name}@1"]
    }
    return {name: min(seconds.values()) / own for name, own in seconds.items()}


def by_order(order: Sequence[str], rows: list[dict[str, float]]) -> list[float]:
    return [next(speeds[name] for name in order if name in speeds) for speeds in rows]


def with_error(speeds: list[float]) -> str:
    scores = {"accuracy": speeds.count(1) / len(speeds), "performance": statistics.mean(speeds)}
    return f"{both(scores)} ± {100 * statistics.stdev(speeds) / math.sqrt(len(speeds)):.1f}"


def tested(scores: Any) -> str:
    return with_error([1 / choice["slowdown"] for choice in scores["choices"]])


class FullSize:
    def __init__(self, study: Study, timings: Timings, epochs: int) -> None:
        self.study, self.epochs = study, epochs
        self.table = timings.write(study.work / "full-size.csv")
        families = study.tested_families(self.table)
        training = timings.without(families)
        self.training_table = training.write(study.work / "full-size-training.csv")
        self.training = [speeds_of(row) for row in training.rows]
        self.test = [speeds_of(row) for row in timings.rows if row["family"] in families]

    def classes(self) -> Iterator[list[object]]:
        training, test = (
            Counter(max(speeds, key=speeds.__getitem__) for speeds in rows) for rows in (self.training, self.test)
        )
        oversampled = Counter({name: count * FACTORS.get(name, 1) for name, count in training.items()})
        for name, counts in ("training", training), ("the same, oversampled", oversampled), ("test", test):
            yield [name, f"{counts.total():,}", *(f"{counts[each]:,}" for each in FORMATS)]

    def validated(self, colours: str, loss: str) -> Any:
        options = Recipe(colours=colours, loss=loss, oversampled=False).options()
        return self.study.once(
            "evaluate", self.training_table, "--folds", 3, *self.study.network(self.epochs), *options
        )

    def colours(self) -> Iterator[list[object]]:
        for colours in COLOURS:
            results = [self.validated(colours, loss) for loss in LOSSES]
            yield [f"`{colours}`", *map(both, results), both(best_fixed(results[0]))]

    def chosen(self) -> Recipe:
        colours, loss = max(itertools.product(COLOURS, LOSSES), key=lambda each: self.validated(*each)["performance"])
        return Recipe(colours=colours, loss=loss, oversampled=False)

    def scores(self, recipe: Recipe) -> Any:
        return self.study.held_out(
            self.table, *self.study.network(self.epochs, recipe.learner), *recipe.options(), "--choices"
        )

    def learners(self, recipes: list[Recipe]) -> Iterator[list[object]]:
        rows = f"{len(self.training):,}"
        for recipe in recipes:
            yield [recipe.name(), WEIGHTS[recipe.learner], rows, self.epochs, tested(self.scores(recipe))]
        others = {name: self.study.held_out(self.table, "--learner", name, "--choices") for name in ("tree", "forest")}
        for name, scores in others.items():
            yield [f"`{name}`", "", rows, "", tested(scores)]
        order = max(itertools.permutations(FORMATS), key=lambda each: sum(by_order(each, self.training)))
        yield ["the best fixed order of formats", "", rows, "", with_error(by_order(order, self.test))]
        yield ["the best fixed format", "", "", "", both(best_fixed(others["tree"]))]

    def costs(self, recipes: list[Recipe]) -> Iterator[list[object]]:
        for recipe in recipes:
            scores = self.scores(recipe)
            curves = scores["curves"]
            yield [
                recipe.name(),
                ", ".join(f"{float(curves[max(len(curves) * third // 3 - 1, 0)]['loss']):.2f}" for third in range(4)),
                both({key: float(value) for key, value in curves[-1].items() if value}),
                f"{scores['processor_seconds']:,.0f} s",
                f"{1e3 * scores['prediction_seconds']:.1f} ms",
            ]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--table", type=Path, default=STORED, help="timings of these matrices")
    parser.add_argument("--rows", type=int, help="instead, time so many matrices and crops here")
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--networks", nargs="+", choices=WEIGHTS, default=["narrow-spnet", "spnet"])
    options = parser.parse_args()
    study = Study(options)
    table: Path = study.measure_formats(options.rows) if options.rows else options.table
    timings = as_in_paper(Timings.read(table))
    full_size = FullSize(study, timings.sample(options.rows or len(timings.rows)), options.epochs)

    study.table("rows", ["rows", "all", *(f"`{name}`" for name in FORMATS)], full_size.classes())
    header = ["colours", *(f"`--loss {loss}`" for loss in LOSSES), "the best fixed format"]
    study.table("colours and losses", header, full_size.colours())
    recipes = [replace(each, learner=name) for name in options.networks for each in (Recipe(), full_size.chosen())]
    study.table(
        "full size", ["learner", "weights", "training rows", "epochs", "test rows"], full_size.learners(recipes)
    )
    header = ["network", "training loss", "training rows, last epoch", "processor time", "predicting"]
    study.table("training", header, full_size.costs(recipes))


if __name__ == "__main__":
    main()
