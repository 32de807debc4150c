"""Files that are easily misread get the right reading or a warning. Clean ones get no warning."""

import json

import numpy as np
import pytest


def read(server, content, query=""):
    description = server.post(f"/arrays?{query}", content).expect(201)
    return server.get(f"/arrays/{description['id']}/data"), description["warnings"]


def has_warning(warnings, *parts):
    return any(all(part in warning for part in parts) for warning in warnings)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("shop,2021\nLyon,7\nNice,9\n", {"shop": ["Lyon", "Nice"], "2021": [7, 9]}),
        ("K;2021;2022\nA;1;2\nB;3;4\n", {"K": ["A", "B"], "2021": [1, 3], "2022": [2, 4]}),
        ("2022,2021\n1,2\n3,4\n", {"2022": [1, 3], "2021": [2, 4]}),
        ("id,1999\n7,5000\n8,60\n", {"id": [7, 8], "1999": [5000, 60]}),
        (",2021\na,5\nb,6\n", {"1": ["a", "b"], "2021": [5, 6]}),
        ("0,1,2\na,5,7\nb,6,9\n", {"0": ["a", "b"], "1": [5, 6], "2": [7, 9]}),
    ],
)
def test_a_header_of_labels_is_read_as_one(server, content, expected):
    values, warnings = read(server, content)
    assert values == expected
    assert has_warning(warnings, "line 1", content.split("\n")[0], "header=false")


@pytest.mark.parametrize(
    "content",
    [
        "Shop,2021\nLyon,7\nNice,9\n",
        "Name,10,20,30\nAnn,3,8,4\nBob,1,1,2\n",
        "day,101,207\n2021-03-01,3,8\n2021-03-02,1,1\n",
        "Name,10,25\nAnn,0.5,0.1\nBob,0.2,0.3\n",
        "0,1,2\n5,3,9\n4,4,1\n",
        "0,1\nLyon,7\nNice,9\n",
        "0\n0.7\n0.2\n",
        "0\nLyon\nNice\n",
        "2021\n7\n9\n",
    ],
)
def test_a_first_row_that_may_be_a_header_stays_data_and_says_so(server, content):
    values, warnings = read(server, content)
    assert values == read(server, content, "header=false")[0]
    assert has_warning(warnings, "line 1", content.split("\n")[0], "header=true")


@pytest.mark.parametrize(
    ("content", "mend"),
    [
        ("Lyon,-\nNice,9\nMetz,2\n", "header=false"),
        ("Lyon,lost\nNice,9\nLyon,2\n", "header=false"),
        ("2021-03-01,lost\n2021-03-02,9\n", "header=false"),
        ("# 1 seed,5\nLyon,7\n", "comments=false"),
    ],
)
def test_a_header_that_may_be_data_says_so(server, content, mend):
    assert has_warning(read(server, content)[1], "line 1", content.split("\n")[0], mend)


@pytest.mark.parametrize("upper", ["Name,,Home,", "Name,Name,Home,Home"])
def test_a_two_row_header_above_text(server, upper):
    content = upper + "\nfirst,last,town,land\nAnn,Lee,Lyon,France\n"
    assert has_warning(read(server, content)[1], "line 2", "first,last", "skip=1")
    assert list(read(server, content, "skip=1")[0]) == ["first", "last", "town", "land"]


def test_a_row_of_units_is_named(server):
    assert has_warning(read(server, "t,v\ns,m/s\n1,2\n3,4\n")[1], '"m/s" on line 2', "units")


SHOPS = {"shop": ["Lyon", "Nice"], "n": [7, 9]}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (",0,1\n0,7,2\n1,9,4\n", {"1_2": [0, 1], "0": [7, 9], "1": [2, 4]}),
        ('"shop" "n"\n"1" "Lyon" 7\n"2" "Nice" 9\n', {"1": [1, 2], **SHOPS}),
        ('"shop","n"\n"a","Lyon",7\n"b","Nice",9\n', {"1": ["a", "b"], **SHOPS}),
        ('\ufeffshop,n\nLyon,7\n\ufeff"Nice",9\n\ufeff', SHOPS),
        ("7\n".encode("utf-16") + "9\n".encode("utf-16"), [7, 9]),
        ("PAR1,n\n3,7\n", {"PAR1": [3], "n": [7]}),
        ("ARROW1\n3\n", [3]),
    ],
)
def test_what_programs_write_is_read_without_a_doubt(server, content, expected):
    assert read(server, content) == (expected, [])


def test_unquoted_row_names_are_doubted_or_refused(server):
    values, warnings = read(server, "shop\tn\n1\tLyon\t7\n2\tNice\t9\n")
    assert values == {"1": [1, 2], **SHOPS} and has_warning(warnings, "line 1", "a name too few")
    assert "line 2" in server.post("/arrays", "id,price\n1,2,5\n2,3,5\n").error()["message"]


def test_a_commented_name_answers_with_its_hash_too(server):
    server.upload("# of seats,n\n3,7\n4,9\n", "seats.csv", "?dtype.%23%20of%20seats=int8")
    for name in ("of seats", "# of seats"):
        seats = server.download(f"seats.csv:{name}")
        assert seats.tolist() == [3, 4] and seats.dtype == "int8"


@pytest.mark.parametrize(
    ("header", "again"),
    [("shop,n", "shop,n"), ("shop,n", '\ufeff"shop","n"\r'), ("# shop,n", "# shop,n")],
)
def test_a_repeated_header_is_left_out(server, header, again):
    values, warnings = read(server, f"{header}\nLyon,7\n{again}\nNice,9\n")
    assert values == SHOPS
    assert len(warnings) == 1 and has_warning(warnings, "line 3", "left out", "header=false")


@pytest.mark.parametrize(
    ("content", "expected"),
    [("a\nb\na\n", ["b", "a"]), ("a,\nb,\na,\n", ["b", "a"]), ("0,1\n1,1\n0,1\n", None)],
)
def test_a_row_like_a_header_that_could_be_data_is_kept(server, content, expected):
    values, warnings = read(server, content, "header=true")
    assert values == (expected or {"0": [1, 0], "1": [1, 1]})
    assert has_warning(warnings, "line 3", "read as data")


@pytest.mark.parametrize(
    "content",
    [
        'a,b,n\nx,",1\ny,z,2\nw,",4\n',
        'n;b\r\n1;"\r\n\r\n2;z\r\n4;"\r\n',
        'b\tn\n"Big\t1\nz\t2\npipe 5"\t4\n',
    ],
)
def test_rows_between_lone_quotes(server, content):
    assert has_warning(read(server, content)[1], "line 2", "quotes=false")
    assert read(server, content, "quotes=false")[0]["n"] == [1, 2, 4]


LOOKALIKES = [
    ("café", "cafe\u0301", "caf<U+00E9>", "cafe<U+0301>"),
    ("a b", "a\xa0b", '"a b"', "a<U+00A0>b"),
    ("a\u2009b", "a\xa0b", "a<U+2009>b", "a<U+00A0>b"),
    ("ab", "a\u200bb", '"ab"', "a<U+200B>b"),
    ("ab", "ab ", '"ab"', '"ab "'),
    ("가", "\u1100\u1161", "<U+AC00>", "<U+1100><U+1161>"),
    ("x" * 999 + "y", "x" * 999 + "\xady", 'xy"', "x<U+00AD>y"),
]


@pytest.mark.parametrize(("a", "b", "shown_a", "shown_b"), LOOKALIKES, ids=lambda x: ascii(x)[:12])
def test_texts_that_look_alike_stay_apart_and_are_shown(server, a, b, shown_a, shown_b):
    values, warnings = read(server, f'key,n\n"{a}",1\nother,2\n"{b}",4\n')
    assert values["key"] == [a, "other", b]
    assert has_warning(warnings, shown_a, shown_b, "line 2", "line 4")
    for content in (json.dumps([a, b]), np.array([a, b])):
        assert has_warning(server.upload(content)["warnings"], shown_a, shown_b)


def test_lookalikes_far_apart_in_a_large_column(server):
    rows = "".join(f"é{i},1\n" for i in range(30_000))
    assert has_warning(read(server, f"key,n\n{rows}e\u03017,1\n")[1], "line 9", "line 30002")


@pytest.mark.parametrize(
    ("name", "cells", "shown", "cause"),
    [
        ("k", ["+4720000001", "+4720000002"], 0, "plus sign"),
        ("k", ["17", "+17"], 1, "plus sign"),
        ("k", ["3.1", "3.9", "3.10"], 2, "versions"),
        ("k", ["4000000000000000", "4040000000000001"], 0, "hex"),
        ("phash", ["1793845672938457", "1793845672938451"], 0, "hex"),
        ("k", ["101", "10110010", "11110000"], 1, "bits"),
        ("bits", ["1000", "1010"], 0, "bits"),
    ],
)
def test_numbers_that_may_be_something_else(server, name, cells, shown, cause):
    content = f"{name},n\n" + "".join(f"{cell},7\n" for cell in cells)
    mend = f"dtype.{name}=text"
    assert has_warning(
        read(server, content)[1], f'"{cells[shown]}" on line {shown + 2}', cause, mend
    )
    assert read(server, content, mend) == ({name: cells, "n": [7] * len(cells)}, [])
    assert read(server, content, f"dtype.{name}=float64")[1] == []


@pytest.mark.parametrize(
    "content",
    [
        "Lyon,2021\nNice,1998\nMetz,1850\n",
        "2021,1,17\n2022,2,5\n",
        "0\t1\n1\t2\n2\t0\n",
        "0,1,2\n3,4,5\n6,7,8\n",
        "0,0\n0.5,0.25\n1.5,2.25\n",
        "Lyon,12,7.5\nNice,3,0.25\nMetz,40,1.5\n",
        "2021-03-01,5\n2021-03-02,6\n",
        "2000\n3500\n120\n",
        "#,shop,%\n1,Lyon,5\n2,Nice,6\n",
        "shop,change\nLyon,+5\nNice,-3\nMetz,0\n",
        "shop,price\nLyon,2.50\nNice,2.5e3\nMetz,3.10\n",
        "time,n\n1700000000000000,1\n1700000001000000,2\n",
        "card,n\n4539148803436467,1\n5425233430109903,2\n",
        "size,flag\n1000,1\n10000000,0\n100000000,1\n",
        'n,address\n1,"4 High St\nLyon, France"\n2,"PO Box 9\nNice, France"\n',
        "shop,n\nLyon,1\nlyon,2\nLyón,3\nहिन्दी,4\n👩\u200d🔬,5\nLa\xa0Paz,6\n",
    ],
)
def test_a_clean_file_has_no_warning(server, content):
    assert read(server, content)[1] == []


def test_a_thousand_long_names_that_are_all_the_same(server):
    name = "n" * 990
    description = server.upload(",".join([name] * 1000) + "\n" + ",".join("7" * 1000))
    names = [column["name"] for column in description["columns"]]
    assert names == [name, *(f"{name}_{i}" for i in range(2, 1001))]
