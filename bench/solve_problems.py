"""The problems of each mode of the solvers' race."""

import argparse
import io
import lzma
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp
from solve_jobs import Job, newton_change, right_sides

SYSTEMS = [
    "poisson",
    "grains",
    "heat_step",
    "neumann",
    "anisotropic",
    "bracket",
    "bracket_by_component",
    "transport",
    "reservoir",
    "network",
    "stokes",
]
COMPLEX_SYSTEMS = ["helmholtz"]
BLOCK_SIZES = {"bracket": 3}  # The peers are told.
STEPS = {"once": 1, "many": 50, "newton": 20}
# Points along each side of a grid, in pairs whose unknowns differ tenfold.
GRIDS = {"square-small": (500,) * 2, "square-large": (1581,) * 2, "cube-small": (63,) * 3, "cube-large": (136,) * 3}


def open_matrix(path: Path) -> Any:
    return lzma.open(path) if path.suffix == ".xz" else path.open("rb")


def is_square_with_values(path: Path) -> bool:
    with open_matrix(path) as file:
        banner = file.readline().lower().split()
        sizes = next(line for line in file if line.strip() and not line.startswith(b"%")).split()
    return banner[2] == b"coordinate" and banner[3] in (b"real", b"integer") and sizes[0] == sizes[1]


def matrix_files(folder: Path) -> dict[str, Path]:
    return {path.name.split(".mtx")[0]: path for path in sorted([*folder.glob("*.mtx"), *folder.glob("*.mtx.xz")])}


def names(options: argparse.Namespace) -> list[str]:
    if options.mode == "splu":
        return [name for name, path in matrix_files(options.matrices).items() if is_square_with_values(path)]
    return {"scaling": list(GRIDS), "newton": SYSTEMS}.get(options.mode, SYSTEMS + COMPLEX_SYSTEMS)


def file_job(path: Path) -> Job:
    """The load is A times a random vector plus the constants, so that an ill-conditioned matrix has a solution too."""
    with open_matrix(path) as file:
        a = sp.csr_array(scipy.io.mmread(io.BytesIO(file.read())), dtype=float)
    a.sum_duplicates()
    return Job(a, (a @ (1 + np.random.default_rng(0).standard_normal(a.shape[0])))[None])


def grid_job(sides: tuple[int, ...]) -> Job:
    lines = [sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side)) for side in sides]
    a = lines[0]
    for line in lines[1:]:
        a = sp.kronsum(a, line, format="csr")
    return Job(sp.csr_array(a), np.ones((1, a.shape[0])))


def system_job(name: str, options: argparse.Namespace) -> Job:
    path = options.systems / f"{name}.npz"
    if not path.exists():
        subprocess.run([sys.executable, Path(__file__).with_name("systems.py"), options.systems, name], check=True)
    a, b = sp.csr_array(sp.load_npz(path)), np.load(path.with_suffix(".b.npy"))
    a.sum_duplicates()
    whole_steps = STEPS[options.mode]
    steps = min(options.sample or whole_steps, whole_steps)
    change = newton_change(a, steps) if options.mode == "newton" else None
    return Job(a, right_sides(a, b, steps), change, BLOCK_SIZES.get(name, 1), whole_steps)


def job_of(name: str, options: argparse.Namespace) -> Job:
    if options.mode == "splu":
        return file_job(matrix_files(options.matrices)[name])
    return grid_job(GRIDS[name]) if options.mode == "scaling" else system_job(name, options)
