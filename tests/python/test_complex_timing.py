"""Timing, learning and tuning with complex values, through the command."""

import json

import pandas as pd

CHAIN = "generate:spinchain:spins=8"
MESH = "generate:mesh:rows=200"
QUICKLY = "--turns", 1, "--threads", 1, "--kernels", "csr,mixed,symmetric"


def test_complex_timings_train_a_model_that_only_complex_plans_take(cli, tmp_path):
    cli("measure", MESH, CHAIN, *QUICKLY, "--values", "phases", "--precision", "both", "-o", "t.csv")
    cli("measure", MESH, *QUICKLY, "--values", "complex", "-o", "t.csv")
    assert "# operation: complex_spmv" in (tmp_path / "t.csv").read_text()
    table = pd.read_csv(tmp_path / "t.csv", comment="#")
    assert list(table.value_bytes) == [16, 8, 16, 8, 16]
    assert list(table.imaginary_share > 0) == [True, True, True, True, False]
    assert table["apply:symmetric@1"].notna().all()

    cli("train", "t.csv", "-o", "m")
    tuned = json.loads(cli("tune", CHAIN, "--model", "m", "--effort", "predict", "--json").stdout)
    assert tuned["candidates"][0]["predicted"]
    assert "the model is for complex_spmv, not spmv" in cli("tune", MESH, "--model", "m", status=2).stderr


def test_real_and_complex_timings_never_share_a_table(cli):
    done = cli("measure", MESH, CHAIN, *QUICKLY, "-o", "t.csv", "--json")
    assert json.loads(done.stdout)["rows"] == 1
    assert "--values complex" in done.stderr
    assert "complex_spmv" in cli("measure", CHAIN, *QUICKLY, "--values", "complex", "-o", "t.csv", status=1).stderr
