"""Delimited text under the types that only an option gives, and its missing values."""

import pytest

LATE = "2024-01-01T00:00:00\n" * 5000  # more than the first rows, on which the type is guessed


def read(server, content, query):
    description = server.post(f"/arrays?{query}", content).expect(201)
    return description, server.get(f"/arrays/{description['id']}/data")


@pytest.mark.parametrize(
    "content, query, values",
    [
        ("TRUE\nfalse\nYes\nno\nNA\n", "dtype=bool", [True, False, True, False, None]),
        ('1\n""\n0\n', "dtype=bool", [True, None, False]),
        ('" 2024-02-29 "\nnull\n', "dtype=date", ["2024-02-29", None]),
        ("5\nNA\n-7\n", "dtype.1=int8", [5, None, -7]),
        (
            "2024-01-01 10:00\n2024-01-02T00:00:00.25\n",
            "dtype=timestamp",
            ["2024-01-01T10:00:00.000", "2024-01-02T00:00:00.250"],
        ),
        ("2024-01-01T10:00+01:00\n", "dtype=timestamp", ["2024-01-01T09:00:00Z"]),
        ("n,t\n,\n,x\n3,\n", "dtype.n=int32", {"n": [None, 3], "t": ["x", ""]}),
    ],
)
def test_a_named_type_reads_its_spellings(server, content, query, values):
    assert repr(read(server, content, query)[1]) == repr(values)


def test_a_late_fraction_refines_the_whole_column(server):
    _, values = read(server, LATE + "2024-01-01T00:00:00.000001\n", "dtype=timestamp")
    assert values == ["2024-01-01T00:00:00.000000"] * 5000 + ["2024-01-01T00:00:00.000001"]


@pytest.mark.parametrize(
    "content, dtype, cell, mend",
    [
        ("true\nmaybe\n", "bool", '"maybe" on line 2', "true or false"),
        ("13/01/2024\n01/13/2024\n", "date", '"01/13/2024" on line 2', "as by dates=dmy"),
        ("2024-01-01\n2023-02-29\n", "date", '"2023-02-29" on line 2', "ISO 8601"),
        ("2024-01-01\n2024-01-01T10:00\n", "date", "on line 2", "dtype=timestamp"),
        ("day\n2024-01-01\n", "date", '"day" on line 1', "header=true"),
        (LATE + "2024-01-01T00:00Z\n", "timestamp", "on line 5001", "zone"),
        ("1500-01-01\n2024-01-01T00:00:00.000000001\n", "timestamp", "on line 1", "1678"),
        ("1\nNA\n", "int32", '"NA" on line 2', "dtype.1="),
    ],
    ids=range(8),
)
def test_a_cell_that_does_not_fit_is_refused(server, content, dtype, cell, mend):
    error = server.post(f"/arrays?dtype={dtype}", content).error()
    assert error["field"] == "dtype" and cell in error["message"] and mend in error["message"]


@pytest.mark.parametrize("part", ["", ":int16", ":bool", ":date", ":timestamp"])
def test_a_download_reads_back_the_same(server, part):
    names = ["int16", "bool", "date", "timestamp"]
    content = ",".join(names) + "\n,,,\n-5,true,2024-12-31,2024-12-31T23:59:30.250Z\n,,,\n7,,,\n"
    query = "&".join(f"dtype.{name}={name}" for name in names)
    description, table = read(server, content, query)
    assert table["int16"] == [None, -5, None, 7]
    url = f"/arrays/{description['id']}{part}/data"
    saved = server.request("GET", url + "?format=csv").body
    assert read(server, saved, f"dtype.1={part[1:]}" if part else query)[1] == server.get(url)
