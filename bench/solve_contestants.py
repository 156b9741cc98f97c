"""Who takes part in the solvers' race, with which settings, and how one of them is run."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from solve_jobs import Job
from tools import ROOT

PROGRAMS = Path(os.environ.get("SPARSEWISE_PEERS", ROOT / "build/bench/bench"))
PYTHON = [sys.executable, str(Path(__file__).with_name("solve_python.py"))]
CORES = len(os.sched_getaffinity(0))
# Starting a process and reading the job are not timed, but must not hang the race.
SPARE_SECONDS = 120

# PETSc's defaults for hypre suit only small 2-D problems.
HYPRE = "-pc_type hypre " + " ".join(
    f"-pc_hypre_boomeramg_{setting}"
    for setting in ("coarsen_type HMIS", "interp_type ext+i", "P_max 4", "relax_type_all l1scaled-SOR/Jacobi", "no_CF")
)
LAGGED = "-ksp_reuse_preconditioner"


@dataclass
class Contestant:
    program: list[str]
    arguments: list[str]
    environment: dict[str, str] = field(default_factory=dict)


def petsc(options: str, ranks: int, blas_threads: int = 1) -> Contestant:
    launcher = ["mpiexec", "-n", str(ranks), "--use-hwthread-cpus"] if ranks > 1 else []
    environment = {
        "OPENBLAS_NUM_THREADS": str(blas_threads),
        "OMP_THREAD_LIMIT": "1",  # CHOLMOD's four OpenMP threads would fight those of the BLAS.
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_ess_singleton_isolated": "1",
        "OMPI_MCA_odls_base_sigkill_timeout": "0",
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    }
    if "avx512vl" in Path("/proc/cpuinfo").read_text():
        environment["OPENBLAS_CORETYPE"] = "SkylakeX"  # Debian's OpenBLAS takes newer processors for Haswell.
    return Contestant([*launcher, str(PROGRAMS / "solve_petsc")], options.split(), environment)


def peers(symmetric: bool, changing: bool) -> dict[str, Contestant]:
    """Likely winners come first, since each is stopped once it is behind. A lagged one keeps its first set-up."""
    factor = "-pc_type cholesky" if symmetric else "-pc_type lu"
    iterative = {
        "hypre-aggressive": f"{HYPRE} -pc_hypre_boomeramg_agg_nl 1",
        "hypre-strong": f"{HYPRE} -pc_hypre_boomeramg_strong_threshold 0.5",
        "gamg": "-pc_type gamg",
        "jacobi": "-pc_type jacobi",
        "ilu0": "-pc_type bjacobi -sub_pc_type ilu -sub_pc_factor_zeropivot 0",
    }
    found = {"amgcl": Contestant([str(PROGRAMS / "solve_amgcl")], [])}
    for ranks in sorted({CORES, 1}, reverse=True):
        found |= {f"{name}-{ranks}": petsc(options, ranks) for name, options in iterative.items()}
    found["pardiso"] = Contestant([str(PROGRAMS / "solve_pardiso")], [])
    if symmetric:
        found["cholmod"] = petsc(f"{factor} -pc_factor_mat_solver_type cholmod", 1, CORES)
    found["mumps"] = petsc(f"{factor} -pc_factor_mat_solver_type mumps -ksp_type fgmres", 1, CORES)
    if changing:
        for name, peer in list(found.items()):
            found[f"{name}-lagged"] = Contestant(peer.program, [*peer.arguments, LAGGED], peer.environment)
    found["pyamg-aggregation"] = Contestant(PYTHON, ["pyamg", "smoothed_aggregation"])
    found["pyamg-classical"] = Contestant(PYTHON, ["pyamg", "ruge_stuben"])
    return found


def complex_peers() -> dict[str, Contestant]:
    """The others are built for real values."""
    return {"pardiso": Contestant([str(PROGRAMS / "solve_pardiso")], []), "splu": Contestant(PYTHON, ["splu"])}


def run(contestant: Contestant, job: Job, folder: Path, limit: float, strictly: bool = False) -> dict[str, Any]:
    """Runs the job that is written in `folder`. The outcome is "solved", "stopped", "wrong" or "failed"."""
    with (folder / "x").open("wb") as solutions:
        solutions.truncate(job.b.nbytes)
    command = [*contestant.program, str(folder), str(limit), *contestant.arguments]
    environment = os.environ | contestant.environment
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=limit + SPARE_SECONDS)
    if done.returncode in (-signal.SIGALRM, 128 + signal.SIGALRM):
        return {"outcome": "stopped", "limit": limit}
    if done.returncode != 0:
        return {"outcome": "failed", "message": done.stderr.strip()[-300:]}
    steps = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    x = np.memmap(folder / "x", job.b.dtype, "r", shape=job.b.shape)
    solved = all(job.is_solved(step, x[step], strictly) for step in range(len(job.b)))
    seconds = sum(job.weight(index) * step["seconds"] for index, step in enumerate(steps))
    return {"outcome": "solved" if solved else "wrong", "seconds": seconds, "steps": steps}
