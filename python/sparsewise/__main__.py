"""python -m sparsewise [--summary] script.py [ARGUMENT...]
python -m sparsewise [--summary] -m module [ARGUMENT...]

Runs a Python program as `python` would, with the products of SciPy's sparse matrices accelerated.

  --summary   At the end, write to standard error which products were taken, and why others were not.

For example: python -m sparsewise --summary train.py --epochs 3
"""

import atexit
import builtins
import importlib.machinery
import os
import pkgutil
import runpy
import sys
from pathlib import Path
from types import ModuleType, TracebackType
from typing import NoReturn

from sparsewise import accelerate

_USAGE_ERROR = 2


def main(arguments: list[str]) -> None:
    wants_summary = arguments[:1] == ["--summary"]
    arguments = arguments[wants_summary:]
    if arguments[:1] in (["-h"], ["--help"]):
        print(__doc__, end="")
        return
    is_module = arguments[:1] == ["-m"]
    arguments = arguments[is_module:]
    if not arguments or arguments[0].startswith("-"):
        _refuse(f"unknown option {arguments[0]}" if arguments else "name a script; see --help")

    # It is never undone: the program's threads and exit handlers outlive its last line.
    acceleration = accelerate()
    if wants_summary:
        process = os.getpid()  # A forked child inherits the handler.
        atexit.register(lambda: os.getpid() == process and print(acceleration.summary(), file=sys.stderr))
    sys.argv[:] = arguments
    try:
        if is_module:
            runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)
        else:
            _run_script(arguments[0])
    except SystemExit:
        raise
    except BaseException:
        _hide_own_frames()
        raise


def _refuse(message: str) -> NoReturn:
    print(f"python -m sparsewise: {message}", file=sys.stderr)
    sys.exit(_USAGE_ERROR)


def _run_script(name: str) -> None:
    """`runpy` would take the script's `__main__` away at its last line, and with it what later pickles refer to."""
    path = Path.cwd() / name
    has_own_folder = not (sys.flags.isolated or getattr(sys.flags, "safe_path", False))
    if has_own_folder:
        del sys.path[0]  # The working folder, which -m has put there.
    if pkgutil.get_importer(str(path)) is not None:  # A folder or a zip file.
        runpy.run_path(name, run_name="__main__")
        return
    if has_own_folder:
        sys.path.insert(0, str(path.resolve().parent))
    try:
        source = path.read_bytes()
    except OSError as error:
        _refuse(f"can't open file {str(path)!r}: {error.strerror}")
    script = sys.modules["__main__"] = ModuleType("__main__")
    loader = importlib.machinery.SourceFileLoader("__main__", str(path))
    vars(script).update(__file__=str(path), __cached__=None, __loader__=loader, __builtins__=builtins)
    exec(compile(source, path, "exec", dont_inherit=True), vars(script))


def _hide_own_frames() -> None:
    """Python goes on to report the exception and to choose the exit status. Its traceback starts in the program."""
    report = sys.excepthook

    def report_trimmed(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        sys.excepthook = report
        while traceback and any(traceback.tb_frame.f_globals is own for own in (globals(), vars(runpy))):
            traceback = traceback.tb_next
        report(kind, error.with_traceback(traceback), traceback)

    sys.excepthook = report_trimmed


if __name__ == "__main__":
    main(sys.argv[1:])
