"""Uploads of JSON Lines."""

import gzip
import json

import pytest
from harness import SANITIZED_BINARY
from hypothesis import given
from hypothesis import strategies as st
from samples import zstd

ROWS = '{"id": 1, "city": "Tromsø", "paid": true}\n{"id": 2, "city": "", "paid": null}\n'
TABLE = {"id": [1, 2], "city": ["Tromsø", ""], "paid": [True, None]}


def read(server, content, query=""):
    """The types, the values and the warnings."""
    stored = server.upload(content, query=query)
    assert stored["format"] == "jsonl"
    types = [column["dtype"] for column in stored["columns"]]
    return types, server.get(f"/arrays/{stored['id']}/data"), stored["warnings"]


def under_one_key(values):
    return "".join(f'{{"a": {value}}}\n' for value in values.split("|"))


SAVED = {
    "clean": ROWS,
    "crlf": ROWS.replace("\n", "\r\n"),
    "cr": ROWS.replace("\n", "\r"),
    "no last line end": ROWS.strip(),
    "blank lines": "\n" + ROWS.replace("\n", "\n \t\n"),
    "marks of joined files": ROWS.replace("{", "\ufeff{"),
    "utf-16": ROWS.encode("utf-16"),
    "indented": ROWS.replace(", ", ",\n  "),
    "escaped": ROWS.replace("ø", "\\u00f8").replace('"id": 2', '"\\u0069d": 2'),
    "other order": ROWS.splitlines()[0] + '\n{"city": "", "id": 2}',
    "gzip": gzip.compress(ROWS.encode()),
    "zstd": zstd(ROWS.encode()),
}


@pytest.mark.parametrize("way", SAVED)
def test_however_it_was_saved(server, way):
    assert read(server, SAVED[way]) == (["int64", "text", "bool"], TABLE, [])


@pytest.mark.parametrize(
    ("values", "dtype", "expected", "line"),
    [
        (f"{2**53 + 1}|null|{-(2**63)}", "int64", [2**53 + 1, None, -(2**63)], None),
        (f"1|{2**64 - 1}", "uint64", [1, 2**64 - 1], None),
        ("1|2|1e2|null", "float64", [1.0, 2.0, 100.0, "NaN"], None),
        ('1|NaN|-Infinity|"Infinity"', "float64", [1.0, "NaN", "-Infinity", "Infinity"], None),
        ("null|null", "float64", ["NaN", "NaN"], None),
        ('"007"|NaN|"NaN"|""', "text", ["007", None, "NaN", ""], None),
        (f"0.5|{2**53 + 1}", "text", ["0.5", str(2**53 + 1)], 2),
        (f"-1|{2**64 - 1}", "text", ["-1", str(2**64 - 1)], 2),
        (f"1|{2**64}|1e999", "text", ["1", str(2**64), "1e999"], 2),
        ('1|2.50|"n/a"', "text", ["1", "2.50", "n/a"], 3),
        ("1|true", "text", ["1", "true"], 2),
    ],
)
def test_a_guess_changes_no_value(server, values, dtype, expected, line):
    types, table, warnings = read(server, under_one_key(values))
    assert (types, table) == ([dtype], {"a": expected})
    assert [f"line {line} " in warning for warning in warnings] == ([True] if line else [])


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ('1|"2"|""|3.0|true', "int8", [1, 2, None, 3, 1]),
        (f"{2**53 + 1}|0.5", "float64", [2.0**53, 0.5]),
        ('0|true|"false"|null', "bool", [False, True, False, None]),
        ("1.50|false|null", "text", ["1.50", "false", None]),
        ('"2024-02-29"|null|"1969-12-31T00:00"', "date", ["2024-02-29", None, "1969-12-31"]),
        (
            'null|"2024-01-01T01:00+01:00"|"2024-01-01T00:00:00.25Z"',
            "timestamp",
            [None, "2024-01-01T00:00:00.000Z", "2024-01-01T00:00:00.250Z"],
        ),
    ],
)
def test_given_types(server, values, dtype, expected):
    for option in ["dtype", "dtype.a", "dtype.1"]:
        found = read(server, under_one_key(values), f"?format=jsonl&{option}={dtype}")
        assert found == ([dtype], {"a": expected}, [])


@pytest.mark.parametrize(
    ("first", "second", "dtype"),
    [
        ("1", "300", "int8"),
        ("1", "1.5", "int64"),
        ("1", "2", "bool"),
        ('"2024-01-01"', '"2024-01-01T12:00"', "date"),
        ('"2024-01-01"', "1704067200000", "timestamp"),
        ('"2024-01-01T00:00"', '"2024-01-01T00:00Z"', "timestamp"),
    ],
)
def test_what_a_given_type_cannot_hold(server, first, second, dtype):
    error = server.post(f"/arrays?dtype.a={dtype}", under_one_key(f"{first}|{second}")).error()
    assert error["message"].startswith(f'line 2: "a" is {second}')


def test_nested_values_are_left_out(server):
    content = '{"tags": null, "": 1}\n{"tags": [{"}": "]\\""}, 2], "": 2, "1": 3}\n'
    _, table, [warning] = read(server, content)
    assert table == {"1_": [1, 2], "1": [None, 3]}
    assert warning.startswith('"tags" was left out: line 2 ')


BROKEN = {
    "cut off": '{"a": 1',
    "cut in a string": '{"a": "x\n{"a": "y"}',
    "a list": "[1]",
    "a comma between": '{"a": 1},',
    "a last comma": '{"a": 1,}',
    "single quotes": "{'a': 1}",
    "a leading zero": '{"a": 01}',
    "a key twice": '{"a": 1, "a": 1}',
    "half a pair": '{"a": "\\ud800"}',
    "within a list": '{"b": [1 2]}',
    "too deep": '{"b": ' + "[" * 10**5,
    "too long": '{"a": "' + "x" * 2**20 + '"}',
    "a long key": '{"' + "k" * 1001 + '": 1}',
    "many keys": json.dumps(dict.fromkeys(range(1000), 1)),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_errors_name_the_line(server, fault):
    error = server.post("/arrays", '{"a": 1}\r\n\r\n' + BROKEN[fault]).error()
    assert error["code"] == "bad_file" and error["message"].startswith(("line 3 ", "line 3:"))
    assert ("1 MiB" in error["message"]) == (fault == "too long")


@pytest.mark.parametrize("above", ["# from the shop\n# on Monday", "// exported", "```jsonl"])
def test_lines_below_a_comment_are_not_taken_for_csv(server, above):
    assert "below a comment" in server.post("/arrays", f"{above}\n{ROWS}").error()["message"]


def test_a_list_of_records_is_told_the_mend(server):
    assert "JSON Lines" in server.post("/arrays", b'[{"a": 1}]').error()["message"]


def test_absent_keys_count_towards_the_limit(start):
    daemon = start("--device", "none", "--max-upload", "1M", binary=SANITIZED_BINARY)
    first = json.dumps(dict.fromkeys(range(1000), 1))
    assert daemon.upload(first + "\n{}" * 99)["rows"] == 100
    daemon.post("/arrays", first + "\n{}" * 2000).expect(413)


def test_a_long_file_whose_last_line_changes_the_type(server):
    count = 200_000
    content = "".join(f'{{"n": {i}, "word": "é{i % 7}"}}\n' for i in range(count))
    types, table, _ = read(server, content + '{"n": 0.5, "late": true}')
    assert types == ["float64", "text", "bool"]
    assert table["n"] == [*range(count), 0.5] and table["late"] == [None] * count + [True]
    assert table["word"] == [f"é{i % 7}" for i in range(count)] + [None]


VALUES = {
    "int": st.integers(-(2**63), 2**63 - 1),
    'a "é"': st.text(st.characters(blacklist_categories=["Cs"], min_codepoint=1)),
    "truth": st.booleans(),
    "float": st.floats(allow_nan=False, allow_infinity=False),
}


@given(st.lists(st.fixed_dictionaries({}, optional=VALUES)), st.booleans())
def test_it_reads_what_python_wrote(server, rows, escapes):
    rows = [*rows, {"int": 0, 'a "é"': "", "truth": True, "float": 0.0}]
    _, table, _ = read(server, "\n".join(json.dumps(row, ensure_ascii=escapes) for row in rows))
    assert table == {
        key: [row.get(key, "NaN" if key == "float" else None) for row in rows] for key in VALUES
    }
