import csv
import gzip
import json
import re

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import sparsewise as sw

LOPSIDED = "%%MatrixMarket matrix coordinate real general\n4 4 6\n1 1 2\n1 2 0\n1 4 inf\n2 1 3\n4 1 1\n4 4 0\n"


def test_every_command_has_help_with_an_example_and_json(cli):
    commands = re.findall(r"^  (\w+) ", cli("--help").stdout.split("Subcommands:")[1].split("Example:")[0], re.M)
    assert {"info", "convert", "generate"} <= set(commands)
    for name in commands:
        text = cli(name, "--help").stdout
        assert f"Example:\n  sparsewise {name} " in text
        assert "--json" in text


def test_the_command_and_the_package_have_one_version(cli):
    assert cli("--version").stdout == f"sparsewise {sw.__version__}\n"


@pytest.mark.parametrize("arguments", [[], ["inof"], ["info"], ["info", "a", "b"], ["info", "a", "--jsn"]])
def test_wrong_usage_exits_with_2(cli, arguments):
    done = cli(*arguments, status=2)
    assert done.stderr
    assert not done.stdout


def test_a_failure_exits_with_1_and_names_the_place(cli, data):
    done = cli("info", data / "bad_column_beyond_size.mtx", "--json", status=1)
    assert "bad_column_beyond_size.mtx: line 4: column 4" in done.stderr
    assert not done.stdout


def test_info_counts_exactly_and_reads_a_pipe(cli):
    done = cli("info", "/dev/stdin", "--json", input=LOPSIDED)
    assert not done.stderr
    assert json.loads(done.stdout) == {
        "file": "/dev/stdin",
        "rows": 4,
        "cols": 4,
        "nonzeros": 6,
        "csr_bytes": 5 * 4 + 6 * 12,
        "pattern": False,
        "complex": False,
        "declared_symmetry": "general",
        "symmetric_pattern": True,
        "symmetric_values": False,
        "hermitian": False,
        "shortest_row": 0,
        "mean_row": 1.5,
        "longest_row": 3,
        "empty_rows": 1,
        "lower_bandwidth": 3,
        "upper_bandwidth": 3,
        "zero_diagonal": 3,
        "explicit_zeros": 2,
        "not_finite": 1,
    }
    assert "in pattern only" in cli("info", "/dev/stdin", input=LOPSIDED).stdout


@pytest.mark.parametrize(
    ("name", "banner"),
    [
        ("bundle_with_rhs.tar.gz", "real symmetric"),
        ("mm_single_percent_pattern_symmetric.mtx", "pattern symmetric"),
        ("mm_skew_symmetric_zero_diagonal.mtx", "real skew-symmetric"),
        ("mm_fortran_d_exponents.mtx", "real general"),
    ],
)
def test_convert_keeps_the_matrix_and_what_was_declared(cli, data, tmp_path, name, banner):
    expected = json.loads((data / "expected.json").read_text())[name]
    assert json.loads(cli("convert", data / name, "a b.mtx.gz", "--json").stdout)["rows"] == expected["rows"]
    assert gzip.decompress((tmp_path / "a b.mtx.gz").read_bytes()).decode().splitlines()[0].endswith(banner)
    np.testing.assert_array_equal(scipy.io.mmread(tmp_path / "a b.mtx.gz").toarray(), expected["dense"])


def test_convert_keeps_the_sums_of_a_pattern_with_duplicates(cli, tmp_path):
    (tmp_path / "a.mtx").write_text("%%MatrixMarket matrix coordinate pattern general\n1 2 3\n1 1\n1 2\n1 1\n")
    cli("convert", "a.mtx", "b.mtx")
    assert scipy.io.mmread(tmp_path / "b.mtx").toarray().tolist() == [[2, 1]]


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.coo_array])
@pytest.mark.parametrize("count", [1, 3])
def test_solve_takes_right_hand_sides_as_columns(cli, tmp_path, form, count):
    cli("generate", "stencil2d:rows=36", "A.mtx")
    B = np.random.default_rng(0).integers(0, 3, (36, count)) * [1.0, 0, 1e6][:count]
    scipy.io.mmwrite(tmp_path / "B.mtx", form(B))
    assert json.loads(cli("solve", "A.mtx", "B.mtx", "-o", "X.mtx", "--json").stdout)["right_hand_sides"] == count
    expected = np.linalg.solve(scipy.io.mmread(tmp_path / "A.mtx").toarray(), B)
    np.testing.assert_allclose(scipy.io.mmread(tmp_path / "X.mtx"), expected, rtol=1e-5)


def test_a_matrix_sent_to_standard_output_stands_alone(cli):
    done = cli("generate", "stencil2d:rows=1", "/dev/stdout")
    assert done.stdout == "%%MatrixMarket matrix coordinate real symmetric\n1 1 1\n1 1 4\n"


def test_tune_names_its_kernel_and_its_measured_gain(cli):
    result = json.loads(cli("tune", "generate:stencil2d:rows=1e4", "--calls", "1e4", "--json").stdout)
    assert result["kernel"] in sw.kernels("spmv")
    assert (result["rows"], result["nonzeros"], result["expected_calls"]) == (10000, 5 * 10000 - 4 * 100, 10000)
    assert result["speedup"] > 0
    assert "csr5" in cli("tune", "generate:stencil2d:rows=1e4", "--kernel", "csr5").stdout


@pytest.mark.parametrize("option", [["--calls", "0"], ["--calls", "1.5"], ["--calls", "10x"], ["--effort", "hard"]])
def test_a_bad_option_value_is_wrong_usage(cli, option):
    assert option[0] in cli("tune", "generate:banded:rows=10", *option, status=2).stderr


def test_a_measured_table_trains_a_model_that_plans_can_use(cli, data, tmp_path):
    recipes = [f"generate:{kind}:rows=500" for kind in ("stencil2d", "mesh", "powerlaw", "banded")]
    done = cli("measure", *recipes, data / "bad_truncated.mtx", "--threads", "1", "-o", "times.csv")
    assert "file ends early" in done.stderr
    lines = (tmp_path / "times.csv").read_text().splitlines()
    rows = list(csv.DictReader(line for line in lines if not line.startswith("#")))
    assert len(rows) == len(recipes)
    for row in rows:
        assert min(float(cell) for name, cell in row.items() if name.startswith("apply:") and cell) > 0

    assert json.loads(cli("train", "times.csv", "-o", "own.model", "--json").stdout)["rows"] == len(recipes)
    a = sw.read(data / "bundle_with_rhs.tar.gz")
    assert (sw.Spmv(a, model=tmp_path / "own.model") @ [1, 1, 1]).tolist() == [10, 16, 26]
    result = json.loads(cli("tune", recipes[1], "--model", "own.model", "--calls", "1e6", "--json").stdout)
    assert any(candidate["predicted"] for candidate in result["candidates"])
