"""Arrays and tables come back out as JSON, .npy, CSV and raw bytes."""

import csv
import io
import json

import numpy as np
import pytest
from harness import DTYPES

TABLE = 'name,n,x\nZoë,1,0.5\n"a,""b""\nc",-2,\n'


def fetch(server, ref, query=""):
    response = server.request("GET", f"/arrays/{ref}/data?{query}")
    assert response.status == 200, response.body
    return response.body


def csv_rows(body):
    return list(csv.reader(io.StringIO(body.decode(), newline="")))


def every_format(server, ref, dtype, query=""):
    cells = csv_rows(fetch(server, ref, "format=csv" + query))
    return [
        np.array(json.loads(fetch(server, ref, "format=json" + query)), dtype),
        np.load(io.BytesIO(fetch(server, ref, "format=npy" + query))),
        np.array([[json.loads(cell) for cell in row] for row in cells], dtype),
        np.frombuffer(fetch(server, ref, "format=raw" + query), dtype),
    ]


@pytest.mark.parametrize("dtype", DTYPES)
def test_each_type_comes_back_in_each_format(server, rng, dtype):
    values = np.frombuffer(rng.bytes(800), dtype)
    values = values[np.isfinite(values)]
    for actual in every_format(server, server.upload(values)["id"], dtype):
        assert actual.dtype == dtype and actual.tobytes() == values.tobytes()


def test_offset_and_limit_cut_across_blocks(server, rng):
    block = 2**20 // 8
    values = rng.integers(-(2**62), 2**62, 2 * block + 5)
    ref = server.upload(values)["id"]
    windows = [(0, 0), (block - 3, 7), (2 * block, 99), (len(values), 1), (2**40, 2**40)]
    for offset, limit in [*windows, (block - 40_000, 80_000)]:
        for actual in every_format(server, ref, "int64", f"&offset={offset}&limit={limit}"):
            assert np.array_equal(actual.ravel(), values[offset : offset + limit])


def test_rows_of_codes_keep_their_shape(server, rng):
    codes = rng.integers(0, 256, (5, 21), dtype="uint8")
    *shaped, raw = every_format(server, server.upload(codes)["id"], "uint8", "&offset=1")
    for actual in [*shaped, raw.reshape(-1, 21)]:
        assert np.array_equal(actual, codes[1:])


def test_a_table_is_an_object_of_lists_or_csv_with_a_header(server):
    ref = server.upload(TABLE)["id"]
    expected = {"name": ["Zoë", 'a,"b"\nc'], "n": [1, -2], "x": [0.5, "NaN"]}
    assert json.loads(fetch(server, ref)) == expected
    assert json.loads(fetch(server, ref, "offset=2")) == {"name": [], "n": [], "x": []}
    assert fetch(server, ref, "format=csv&limit=0") == b"name,n,x\n"
    again = server.upload(fetch(server, ref, "format=csv"))
    assert json.loads(fetch(server, again["id"])) == expected and again["warnings"] == []


@pytest.mark.parametrize("format_", ["npy", "raw"])
def test_a_table_that_does_not_fit_names_its_columns(server, format_):
    ref = server.upload(TABLE)["id"]
    error = server.request("GET", f"/arrays/{ref}/data?format={format_}").error()
    assert error["field"] == "format" and "name, n, x" in error["message"]


def test_outputs_of_different_lengths_are_no_csv(server):
    record = server.job("bingo", cards=1)
    error = server.request("GET", f"/arrays/job_{record['id']}/data?format=csv").error()
    assert "first_bingo" in error["message"]


def test_text_is_a_unicode_array_and_has_no_raw_form(server):
    words = ["", "a", "é€😀", "longer than the rest"]
    ref = server.upload(words)["id"]
    assert server.download(ref).tolist() == words
    assert server.request("GET", f"/arrays/{ref}/data?format=raw").error()["field"] == "format"


def test_text_stays_text_in_a_spreadsheet(server):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1", '=A1,"x"']
    harmless = ["a=b", "x;=1", "", " padded ", "# no comment"]
    body = fetch(server, server.upload(formulas + harmless)["id"], "format=csv")
    assert csv_rows(body) == [["'" + text] for text in formulas] + [[text] for text in harmless]
    assert b'"x;=1"' in body


def test_names_are_guarded_too_and_numbers_are_not(server):
    ref = server.upload("=cmd,n\n@a,-1\n")["id"]
    assert fetch(server, ref, "format=csv") == b"'=cmd,n\n'@a,-1\n"
