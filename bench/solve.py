"""The race from matrix to a true relative residual of 1e-8. `bench/run.sh solve` installs what it needs.

modes:
  once     the systems of systems.py, against the best peer for each
  many     50 right-hand sides in turn, against the best peer with its set-up reused
  newton   20 steps with changing values, against the same
  splu     the square matrices with values in --matrices that SciPy's splu solves, against splu
  scaling  multigrid on Poisson's equation at two sizes, one ten times the other, with its peak memory

Each contestant runs in a process of its own, and a peer is stopped once it is behind the best so far. Results are
added to --results, and what is there already is not run again.
"""

import argparse
import json
import sys
import tempfile
from fnmatch import fnmatch
from pathlib import Path

import solve_problems as problems
from solve_contestants import PYTHON, Contestant, complex_peers, peers, run
from solve_jobs import Job, is_symmetric
from solve_tables import Record, Records, best_peer, is_ours, print_race, print_scaling, seconds_to_solve
from tools import ROOT


class Results:
    """A file with one JSON record a line. Our last for a problem counts, and a peer's fastest."""

    def __init__(self, path: Path, mode: str) -> None:
        self.path, self.mode = path, mode
        self.of: dict[str, Records] = {}
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        for record in map(json.loads, path.read_text().splitlines()):
            if record["mode"] == mode:
                self.take(record)

    def take(self, record: Record) -> None:
        records, name = self.of.setdefault(record["problem"], {}), record["contestant"]
        records[name] = record if is_ours(name) else min(record, records.get(name, record), key=seconds_to_solve)

    def add(self, problem: str, contestant: str, facts: Record) -> None:
        record = {"mode": self.mode, "problem": problem, "contestant": contestant, **facts}
        self.take(record)
        with self.path.open("a") as file:
            print(json.dumps(record), file=file)
        seconds = f" in {record['seconds']:.3g} s" if "seconds" in record else ""
        print(f"{problem}, {contestant}: {record['outcome']}{seconds} {record.get('message', '')}", file=sys.stderr)


def contestants_of(problem: str, options: argparse.Namespace, symmetric: bool) -> dict[str, Contestant]:
    method = options.method or ("amg" if options.mode == "scaling" else "")
    ours = {f"ours-{options.method}" if options.method else "ours": Contestant(PYTHON, ["ours", method])}
    if options.mode == "scaling":
        field = ours
    elif options.mode == "splu":
        field = {"splu": Contestant(PYTHON, ["splu"])} | ours
    elif problem in problems.COMPLEX_SYSTEMS:
        field = ours | complex_peers()
    else:
        field = ours | peers(symmetric, changing=options.mode == "newton")
    return {name: field[name] for pattern in options.only.split(",") for name in field if fnmatch(name, pattern)}


def race(problem: str, results: Results, options: argparse.Namespace) -> None:
    records = results.of.setdefault(problem, {})

    def is_due(name: str) -> bool:
        unraced = options.mode == "splu" and "splu" in records and records["splu"]["outcome"] != "solved"
        return (options.again or name not in records) and not (unraced and name != "splu")

    if not any(map(is_due, contestants_of(problem, options, symmetric=True))):
        return
    job: Job = problems.job_of(problem, options)
    matrix_bytes = job.a.data.nbytes + job.a.indices.nbytes + job.a.indptr.nbytes
    facts = {"rows": job.a.shape[0], "matrix_bytes": matrix_bytes, "extrapolated": len(job.b) < job.whole_steps}
    with tempfile.TemporaryDirectory() as folder:
        job.write(Path(folder))
        for name, contestant in contestants_of(problem, options, is_symmetric(job.a)).items():
            if is_due(name):
                best = best_peer({other: record for other, record in records.items() if other != name})
                limit = best["seconds"] if best and not is_ours(name) else options.limit
                runs = (run(contestant, job, Path(folder), limit, name == "splu") for _ in range(options.repeat))
                results.add(problem, name, facts | min(runs, key=seconds_to_solve))


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("mode", nargs="?", default="once", choices=["once", "many", "newton", "splu", "scaling"])
    add("problems", nargs="*", help="by name; all of the mode's by default")
    add("--only", default="*", help="contestants in order, such as 'ours,pardiso,hypre*-2'; '' only prints the table")
    add("--again", action="store_true", help="run those that have a result too")
    add("--repeat", type=int, default=1, help="keep the fastest of this many runs")
    add("--method", default="", help="force one of our methods")
    add("--sample", type=int, default=0, help="time this many steps of many or newton, and extrapolate")
    add("--every", type=int, default=1, help="take every n-th problem")
    add("--limit", type=float, default=600, help="the most seconds for any contestant")
    add("--systems", type=Path, default=ROOT / "build/systems", help="the folder that systems.py wrote")
    add("--matrices", type=Path, help="for splu: a folder of Matrix Market files")
    add("--results", type=Path, default=ROOT / "build/bench/solve.jsonl")
    options = parser.parse_intermixed_args()
    if options.mode == "splu" and not options.matrices:
        parser.error("splu needs --matrices")
    if options.sample == 1 or options.sample < 0:
        parser.error("--sample needs at least 2 steps")
    return options


def main() -> None:
    options = parse()
    results = Results(options.results, options.mode)
    names = (options.problems or problems.names(options))[:: options.every]
    for name in names:
        race(name, results, options)
    ours = f"ours-{options.method}" if options.method else "ours"
    raced = {name: results.of[name] for name in names}
    if options.mode == "scaling":
        print_scaling(raced, ours)
    else:
        print_race(options.mode, raced, ours)


if __name__ == "__main__":
    main()
