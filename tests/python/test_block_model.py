"""The command's way from timings of block products to a model of them."""

import json

import pandas as pd

SOURCES = [f"generate:banded:rows={rows}" for rows in range(40, 200, 10)]


def test_one_table_takes_drawn_widths_given_ones_and_complex_values(cli, tmp_path):
    measure = "measure", "--op", "spmm", "--threads", 1, "--turns", 1, "-o", "t.csv"
    cli(*measure, *SOURCES)
    cli(*measure, SOURCES[0], "--columns", 5, "--order", "columns")
    cli(*measure, SOURCES[0], "--columns", 6, "--order", "rows", "--values", "phases")
    table = pd.read_csv(tmp_path / "t.csv", comment="#")
    drawn, given = table[:-2], table[-2:]
    assert drawn["columns"].nunique() > 5
    assert set(drawn["column_major"]) == {0, 1}
    assert given[["columns", "column_major", "value_bytes", "complex"]].to_numpy().tolist() == [
        [5, 1, 8, 0],
        [6, 0, 16, 1],
    ]
    assert given["apply:vectors@1"].notna().tolist() == [True, False]

    cli("train", "t.csv", "-o", "m")
    tune = "tune", SOURCES[0], "--op", "spmm", "--model", "m", "--effort", "predict", "--json"
    assert "the model predicts" in json.loads(cli(*tune, "--columns", 12).stdout)["reason"]


def test_tune_takes_the_order_of_blocks_and_refuses_it_for_other_operations(cli):
    tune = "tune", SOURCES[0], "--op", "spmm", "--kernel", "vectors"
    assert "only column-major" in cli(*tune, status=1).stderr
    cli(*tune, "--order", "columns", "--columns", 3)
    assert "are for --op spmm" in cli("tune", SOURCES[0], "--columns", 3, status=2).stderr
