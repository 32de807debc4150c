"""Delimited text as people save it gives the clean file's values, or says why not."""

import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

COLUMNS = {
    "name": ["Zoë", "Smith, J", 'a "b"\nc', "5 €"],
    "n": [3, -1200, 0, 2**62 + 1],
    "price": [1.5, 1234.25, -0.125, 20.0],
}
ROWS = [list(COLUMNS), *zip(*COLUMNS.values())]
COMMA_ROWS = [[str(x).replace(".", ",") for x in row] for row in ROWS]


def written(rows=ROWS, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return out.getvalue()


def read(server, content, query="", headers=None):
    """The description, and the values with their types: 1 and 1.0 must not pass for each other."""
    description = server.post(f"/arrays?{query}", content, headers).expect(201)
    return description, repr(server.get(f"/arrays/{description['id']}/data"))


CLEAN = written()
SAME_AS_CLEAN = {
    "semicolons": written(delimiter=";"),
    "tabs": written(delimiter="\t"),
    "pipes": written(delimiter="|"),
    "all quoted": written(quoting=csv.QUOTE_ALL),
    "CRLF": written(lineterminator="\r\n"),
    "CR": written(lineterminator="\r", quoting=csv.QUOTE_NONNUMERIC),
    "no last line end": CLEAN[:-1],
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "UTF-16 without BOM": CLEAN.encode("utf-16-le"),
    "UTF-32": CLEAN.encode("utf-32"),
    "gzip": gzip.compress(CLEAN.encode()),
    "decimal commas": written(COMMA_ROWS, delimiter=";"),
    "quoted decimal commas": written(COMMA_ROWS),
    "spaces around cells": written(delimiter=";").replace(";", "  ; "),
    "empty rows": "\n" + "".join(written([row]) + "\n,,\n \n" for row in ROWS),
    "trailing delimiters": written([[*row, ""] for row in ROWS]),
    "trailing delimiters below the header": written([ROWS[0], *([*row, ""] for row in ROWS[1:])]),
    "sep line": "sep=;\n" + written(delimiter=";"),
}
SAME_WITH_A_WARNING = {
    "spaces": (written(delimiter=" ").replace(" -", " \t -"), "delimiter=none"),
    "Windows-1252": (CLEAN.encode("cp1252"), "Windows-1252"),
    "title": ("Sales report\n" + CLEAN, "line 2"),
    "title with commas": ("Sales, north, 2024\n\n" + CLEAN, "line 3"),
    "padded title": ("Sales,,\nby day,,\n,,\n" + CLEAN, "line 4"),
    "settings above": ("station,7\nyear,2024\n" + CLEAN, "line 3"),
    "comments": ('# one, "two\n#\n# a,b,c\n' + CLEAN, "line 4"),
    "comment below": (CLEAN + "# end\n", "line 7"),
    "thousands": (CLEAN.replace("1234.25", '"1,234.25"'), "thousands"),
    "thousands with decimal commas": (
        written(COMMA_ROWS, delimiter=";").replace("1234,", "1.234,").replace("-12", "−1\xa02"),
        "thousands",
    ),
}


@pytest.mark.parametrize("variety", SAME_AS_CLEAN)
def test_a_variety_reads_as_the_clean_file(server, variety):
    description, values = read(server, SAME_AS_CLEAN[variety])
    assert values == repr(COLUMNS) and description["warnings"] == []


@pytest.mark.parametrize("variety", SAME_WITH_A_WARNING)
def test_a_doubtful_variety_reads_the_same_and_says_so(server, variety):
    content, hint = SAME_WITH_A_WARNING[variety]
    description, values = read(server, content)
    assert values == repr(COLUMNS) and hint in description["warnings"][0]


def test_the_description_reports_the_guesses(server):
    description, _ = read(server, "Title\na;b\nx;1,5\ny;\n".encode("utf-16"))
    guesses = {"format": "csv", "encoding": "utf-16le", "delimiter": ";", "decimal": ","}
    assert description.items() >= {**guesses, "header": True, "skipped_lines": 1, "rows": 2}.items()
    assert [(c["name"], c["dtype"], c["missing"]) for c in description["columns"]] == [
        ("a", "text", 0),
        ("b", "float64", 1),
    ]


HEX = ["1234567890123e12", "1234567890123412"]
READINGS = [
    # The file, its options, its values, and part of its first warning.
    ("1\n2\n", "", [1, 2], None),
    ("5", "", [5], None),
    ("", "", [], "no rows"),
    ("a,b\n", "header=true", {"a": [], "b": []}, "no rows"),
    ("1 2  3\n", "", [1, 2, 3], None),
    ("1, 2, 3,\n", "", [1, 2, 3], None),
    ("1,5;2\n", "", [1.5, 2.0], None),
    # Headers
    ("Unit price\n1\n2\n", "", [1, 2], None),
    ("x,1\ny,2\n", "", {"1": ["x", "y"], "2": [1, 2]}, None),
    ("NA\n1\n", "", ["NaN", 1.0], None),
    ("a,b\nc,d\n", "", {"a": ["c"], "b": ["d"]}, "header=false"),
    ("a,b\nc,d\n", "header=false", {"1": ["a", "c"], "2": ["b", "d"]}, None),
    ("New York\nLos Angeles\n", "", ["New York", "Los Angeles"], "header=true"),
    ("city\nRome\n", "header=true", ["Rome"], None),
    ("name\nSmith, J\nDoe, K\n", "", ["name", "Smith, J", "Doe, K"], "header=true"),
    ("2023,2024\n1,2\n", "header=true", {"2023": [1], "2024": [2]}, None),
    ("# x y\n1 2\n3 4\n", "", {"x": [1, 3], "y": [2, 4]}, None),
    (',a,a,"b\nc"\n0,1,2,3\n', "", {"1": [0], "a": [1], "a_2": [2], "b c": [3]}, "a_2"),
    ("bob,\nal,2\n", "", {"bob": ["al"], "2": [2]}, "header=false"),
    ("price, EUR\n1\n2\n", "", [1, 2], None),
    ("price, EUR\n1,5\n", "", {"price": [1], "EUR": [5]}, "decimal=comma"),
    ("price, EUR\n1,5\n", "decimal=comma", [1.5], None),
    ("Report\nthe room\tn\nRoom 4\t1\n", "", {"the room": ["Room 4"], "n": [1]}, "title"),
    ("[id],[n]\n1,2\n", "", {"[id]": [1], "[n]": [2]}, None),
    ('Sales 2024\n""\nvalue\n1\n2\n', "", [1, 2], "skip=0"),
    ("abc\ndef\n1\n2\n", "", ["def", "1", "2"], "header=false"),
    ("9,9\na,b\n1,2\n", "skip=1", {"a": [1], "b": [2]}, None),
    ("a,b\nx,1\nTotal,1\n", "", {"a": ["x", "Total"], "b": [1, 1]}, "line 3"),
    # A guess never rounds an integer or drops a leading zero.
    ("007\n1\n", "", ["007", "1"], "leading zero"),
    ("007\n1\n", "dtype=int8", [7, 1], None),
    ("\n".join(HEX), "", HEX, None),
    ("hash\n" + "\n".join(HEX), "", HEX, None),
    ("18446744073709551615\n1\n", "", [2**64 - 1, 1], None),
    ("18446744073709551616\n1\n", "", [str(2**64), "1"], "would round"),
    ("18446744073709551615\n-1\n", "", [str(2**64 - 1), "-1"], "would round"),
    ("9007199254740993\nNA\n", "", ["9007199254740993", "NA"], "would round"),
    ("9007199254740993\n0.5\n", "", ["9007199254740993", "0.5"], "would round"),
    ("9007199254740993\n0.5\n", "dtype=float64", [2.0**53, 0.5], None),
    ("1\n1e999\n", "", ["1", "1e999"], "line 2"),
    ("192.168.100.200\n", "", ["192.168.100.200"], "decimal=comma"),
    ("n\n1\n2\n-\n", "header=true", ["1", "2", "-"], "line 4"),
    ("a,b\n1,$5\n", "", {"a": [1], "b": ["$5"]}, "unit"),
    ("a,b\n1,2\n", "dtype.a=text&dtype.2=float32", {"a": ["1"], "b": [2.0]}, None),
    # Missing cells
    ('1\nNA\nNaN\nnull\n""\n-inf\n', "", [1.0, "NaN", "NaN", "NaN", "NaN", "-Infinity"], None),
    ("a\tb\n\t1\nNA\t2\nx\t\n", "", {"a": ["", "NA", "x"], "b": [1.0, 2.0, "NaN"]}, None),
    ("1\n\n2\n", "", [1, 2], "empty lines"),
    # Decimal marks
    ("1,5\n2,25\n", "", {"1": [1, 2], "2": [5, 25]}, "decimal=comma"),
    ("1,5\n2,25\n", "decimal=comma", [1.5, 2.25], None),
    ("price\n1,5\n2\n", "", [1.5, 2.0], "delimiter=comma"),
    ("x;1,5\ny;2,5\n", "", {"1": ["x", "y"], "2": [1.5, 2.5]}, None),
    ("a;b\n1.234e3;0,5\n", "", {"a": [1234.0], "b": [0.5]}, None),
    ("a;b\n1,234;0,5\n", "", {"a": [1.234], "b": [0.5]}, None),
    ("a;b\n1,234;x\n", "decimal=point", {"a": [1234], "b": ["x"]}, None),
    ("a;b\n1,234;x\n", "decimal=comma", {"a": [1.234], "b": ["x"]}, None),
    ("a;b\n1.234;x\n", "", {"a": [1.234], "b": ["x"]}, "decimal=comma"),
    ("a;b\n1.5;x\n2,5;y\n", "", {"a": ["1.5", "2,5"], "b": ["x", "y"]}, "decimal mark"),
    # Delimiters, quotes and comments
    ("a:b\n1:2\n", "delimiter=:", {"a": [1], "b": [2]}, None),
    ("Room 1\nRoom 2\n", "delimiter=none&header=false", ["Room 1", "Room 2"], None),
    (
        "x,Room 1,2\ny,Room 2,3\n",
        "",
        {"1": ["x", "y"], "2": ["Room 1", "Room 2"], "3": [2, 3]},
        None,
    ),
    ('a,b\n"Big" Joe,1\n5" disk,2\n', "", {"a": ['"Big" Joe', '5" disk'], "b": [1, 2]}, None),
    ('a,b\n"x,1\n', "quotes=false", {"a": ['"x'], "b": [1]}, None),
    (
        "#f00,1\n#0f0,2\n# of items,3\n",
        "",
        {"1": ["#f00", "#0f0", "# of items"], "2": [1, 2, 3]},
        None,
    ),
    ("a,b\n#1,2\n3,4\n", "comments=true", {"a": [3], "b": [4]}, None),
    ("# 1\nx\n", "comments=false&header=false", ["# 1", "x"], None),
]


@pytest.mark.parametrize(("content", "query", "expected", "warning"), READINGS)
def test_reading(server, content, query, expected, warning):
    description, values = read(server, content, query)
    assert values == repr(expected)
    assert warning in description["warnings"][0] if warning else description["warnings"] == []


@pytest.mark.parametrize(
    ("content", "query", "field", "cause"),
    [
        ("a,b\n1,2\n3\n4,5\n", "", "delimiter", "line 3 has 1 cell"),
        ("a,b\n1,2,3\n4,5,6\n", "", "delimiter", "line 2 has 3 cells"),
        ("1,2\n3,4,5\n6,7,8\n", "", "delimiter", "line 2 has 3 cells"),
        ('a;b\r\n\r\n"x\r\ny";1,5\r\nz;2,5;3\r\n', "", "delimiter", "line 5 has 3 cells"),
        ("4 1\n0 3 2 1\n", "", "delimiter", "line 2 has 4 cells"),
        ("a,b\n" + "1,2\n" * 5000 + "1,2,3\n", "", "delimiter", "line 5002 has 3 cells"),
        ('a,b\n"x,1\ny,2\n', "", "quotes", "line 2"),
        ('a,b\n"x \\"y\\"",1\n', "", "quotes", "line 2"),
        ("a;b\nx;1,234\n", "", "decimal", '"1,234" on line 2'),
        ("a;b\n1.234;1,5\n", "", "decimal", '"1.234" on line 2'),
        ("a,b\n1,2\n3,300\n", "dtype=int8", "dtype.b", '"300" on line 3'),
        ("1\nNA\n", "dtype=int64", "dtype", "float64"),
        (b"\xc3\xa9\n\xe9\n", "", "encoding", "byte 3"),
        (b"\xff\xfe1\0\0\xd8", "", "encoding", "utf-16le"),
        (b"1\n\x81", "encoding=shift_jis", "encoding", "byte 2"),
        (b"\0\x11\0\0", "encoding=ucs-4", "encoding", "ucs-4"),
        (b"\xe9\n\1", "", "format", "control code"),
        ("x" * 5 * 2**20, "", "delimiter", "megabyte"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_what_cannot_be_read_names_the_cause_and_the_option(server, content, query, field, cause):
    error = server.post(f"/arrays?{query}", content).error()
    assert error["field"] == field and cause in error["message"]


@pytest.mark.parametrize(
    ("last", "convert"),
    [("1", int), ("0.5", float), (str(2**63), int), ("x", str), ("01", str)],
)
def test_the_last_row_has_a_say_in_the_type(server, last, convert):
    cells = [*map(str, range(30_000)), last]
    _, values = read(server, "a,b\n" + "".join(f"{cell},7\n" for cell in cells))
    assert values == repr({"a": [convert(cell) for cell in cells], "b": [7] * len(cells)})


def test_the_last_row_has_a_say_in_the_decimal_mark_and_the_encoding(server):
    _, values = read(server, ("a;b\n" + "1,234;x\n" * 20_000 + "0,5;é\n").encode("cp1252"))
    assert values == repr({"a": [1.234] * 20_000 + [0.5], "b": ["x"] * 20_000 + ["é"]})


@pytest.mark.parametrize(
    ("name", "content", "word"),
    [
        ("ISO-8859-2", "Łódź".encode("iso-8859-2"), "Łódź"),
        ("shift_jis", "東京ソ".encode("shift_jis"), "東京ソ"),
        ("utf-16", "\ufeffé😀".encode("utf-16-be"), "é😀"),
        ("utf-16", "\ufeffé😀".encode("utf-16-le"), "é😀"),
        ("utf8", "é".encode("utf-8-sig"), "é"),
        ("cp1258", b"Vinh", "Vinh"),  # its converter holds each letter back
        ("windows-1252", b"\x80\x81\x8d\x8f\x90\x9d\x9e", "€\x81\x8d\x8f\x90\x9dž"),
    ],
    ids=ascii,
)
def test_any_encoding_that_iconv_knows(server, name, content, word):
    description, values = read(server, content, f"encoding={name}&header=false")
    assert values == repr([word]) and description["encoding"] == name.lower()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_longer_than_the_reading_window(server, rng, encoding):
    texts = ['é😀\r\n"' * (1 + n % 40) for n in rng.integers(0, 1000, 25_000).tolist()]
    columns = {"text": texts, "n": list(range(len(texts)))}
    content = written([list(columns), *zip(*columns.values())], lineterminator="\r\n")
    assert read(server, content.encode(encoding))[1] == repr(columns)


@pytest.mark.parametrize("delimiter", [",", " "])
def test_one_long_line_of_numbers(server, rng, delimiter):
    numbers = rng.integers(0, 10**15, 300_000).tolist()
    description = server.upload(delimiter.join(map(str, numbers)))
    assert server.download(description["id"]).tolist() == numbers


def test_a_table_has_a_thousand_columns_at_most(server):
    assert len(server.upload((",".join("1" * 1000) + "\n") * 2)["columns"]) == 1000
    for first in ("1", "a"):
        content = ",".join(first * 1001) + "\n" + ",".join("1" * 1001)
        assert "1000 columns" in server.post("/arrays", content).error(413)["message"]


def test_curl_d_is_warned_of_only_when_it_has_stripped_the_line_ends(server):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert "curl -T" in read(server, "123", headers=form)[0]["warnings"][0]
    assert read(server, "1\n2\n3", headers=form)[0]["warnings"] == []
    assert read(server, "[1,2,3]", headers=form)[0]["warnings"] == []


def test_a_single_column_keeps_its_name(server):
    server.upload("Unit price\n1\n2\n", "prices.csv")
    assert server.download("prices.csv:Unit price").tolist() == [1, 2]


AWKWARD_TEXT = st.text("ab é,;|\t\"'#\n", max_size=8).map(lambda text: f"x{text}x")
RECORDS = st.tuples(AWKWARD_TEXT, st.integers(-(2**63), 2**63 - 1), st.floats(-1e300, 1e300))


@given(st.lists(RECORDS, min_size=1), st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n"]))
def test_what_pythons_csv_module_writes_is_read_back(server, rows, delimiter, line_end):
    names = ["text", "integer", "float"]
    content = written([names, *rows], delimiter=delimiter, lineterminator=line_end)
    assert read(server, content)[1] == repr(dict(zip(names, map(list, zip(*rows)))))
