"""`python -m sparsewise script.py` against `python script.py`."""

import subprocess
import sys

import pytest

SURROUNDINGS = """
import atexit, pickle, sys
import neighbour
class Point: pass
print(__name__, __file__, __spec__, __package__, __doc__, type(__builtins__), type(__loader__), sys.argv, sys.path)
print(sys.modules["__main__"].__dict__ is globals(), [name for name in globals() if not name.startswith("__")])
atexit.register(lambda: print(pickle.dumps(Point()), sys.argv))
sys.exit(7)
"""

PRODUCT = """
import numpy as np, scipy.sparse as sp
print((sp.csr_array(np.eye(3)) @ np.arange(3.0)).tolist(), __name__)
"""


@pytest.fixture
def python(tmp_path):
    def run(*arguments):
        done = subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, done.stdout, done.stderr

    return run


@pytest.mark.parametrize(
    ("source", "status"),
    [
        (SURROUNDINGS, 7),
        ("def fail():\n    raise KeyError('a')\nfail()\n", 1),
        ("raise KeyboardInterrupt\n", -2),
        ("# coding: latin-1\nprint(ord('\xe9'))\n", 0),
        ("a = = 1\n", 1),
    ],
    ids=["surroundings", "exception", "interrupt", "encoding", "syntax"],
)
def test_a_script_runs_as_python_runs_it(python, tmp_path, source, status):
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools" / "neighbour.py").touch()
    (tmp_path / "tools" / "job.py").write_bytes(source.encode("latin-1"))
    arguments = "tools/job.py", "--summary", "-m", "two words"
    expected = python(*arguments)
    assert expected[0] == status
    assert python("-m", "sparsewise", *arguments) == expected


@pytest.mark.parametrize("program", [["job/__main__.py"], ["job"], ["-m", "job"]], ids=" ".join)
def test_the_summary_goes_to_standard_error(python, tmp_path, program):
    (tmp_path / "job").mkdir()
    (tmp_path / "job" / "__main__.py").write_text(PRODUCT)
    status, output, summary = python("-m", "sparsewise", "--summary", *program)
    assert (status, output) == (0, "[0.0, 1.0, 2.0] __main__\n")
    assert summary.startswith("Products taken by sparsewise: 1\n")


@pytest.mark.parametrize(("arguments", "cause"), [([], "name a script"), (["absent.py"], "absent.py': No such file")])
def test_a_missing_script_is_a_usage_error(python, arguments, cause):
    status, _, message = python("-m", "sparsewise", *arguments)
    assert status == 2
    assert cause in message


def test_importing_changes_nothing_in_scipy(python):
    check = """
import scipy.sparse as sp
kinds = [parent for kind in (sp.csr_array, sp.csc_array, sp.csr_matrix, sp.csc_matrix) for parent in kind.__mro__]
before = [dict(vars(kind)) for kind in kinds]
import sparsewise
print([dict(vars(kind)) for kind in kinds] == before)
"""
    assert python("-c", check) == (0, "True\n", "")
