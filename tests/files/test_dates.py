"""Dates as spreadsheets save them, and the upload option `dates`."""

import json
import re

import numpy as np
import pytest

SPELLINGS = {
    "2024-12-31": "2024-12-31T00:00:00.000",
    "2024/12/31": "2024-12-31T00:00:00.000",
    "2024.1.5 9:05": "2024-01-05T09:05:00.000",
    "20240229": "2024-02-29T00:00:00.000",
    "31-Dec-24": "2024-12-31T00:00:00.000",
    "05JAN69": "1969-01-05T00:00:00.000",
    "Sept. 3, 68": "2068-09-03T00:00:00.000",
    "Tuesday, December 31, 2024 12:00 AM": "2024-12-31T00:00:00.000",
    "Tue 31 Dec 2024, 12:30:01pm": "2024-12-31T12:30:01.000",
    "7/7/24 1:05:30.25\u202fPM": "2024-07-07T13:05:30.250",
}
NO_DATES = [
    *["Dec, 2024", "12/2024 10:00", "1.123.", "1/2/3", "1/2/024", "30/2/2024", "2024/31/12"],
    *["Dec Jan 2024", "1/1/2024 24:00", "1/1/2024 13:00 PM", "1/1/2024 1:5", "45657", "1/1/24x"],
]


def post(daemon, cells, query):
    lines = "".join(f'{i},"{cell}"\n' for i, cell in enumerate(cells))
    return daemon.post(f"/arrays?{query}", f"n,day\n{lines}".encode())


def read(daemon, cells, query):
    return daemon.get(f"/arrays/{post(daemon, cells, query).expect(201)['id']}:day/data")


@pytest.mark.parametrize("dates", ["", "&dates=dmy", "&dates=mdy"])
def test_spellings_that_need_no_order(server, dates):
    assert read(server, SPELLINGS, f"dtype.day=timestamp{dates}") == list(SPELLINGS.values())
    for cell in NO_DATES:
        error = post(server, ["2024-01-01", cell], f"dtype.day=timestamp{dates}").error()
        assert f'"{cell}" on line 3' in error["message"] and error["field"] == "dtype.day"


def test_the_order_is_given_or_proven_by_a_cell(server):
    cells = ["01/02/2024", "", "3.3.24"]
    assert read(server, cells, "dtype.day=date&dates=dmy") == ["2024-02-01", None, "2024-03-03"]
    assert read(server, cells, "dtype.day=date&dates=MDY") == ["2024-01-02", None, "2024-03-03"]
    assert read(server, [*cells, "13/1/24"], "dtype.day=date")[0] == "2024-02-01"
    assert read(server, [*cells, "1/13/24"], "dtype.day=date")[0] == "2024-01-02"

    error = post(server, cells, "dtype.day=date").error()
    assert error["field"] == "dates" and '"01/02/2024" on line 2' in error["message"]
    error = post(server, ["13/1/24"], "dtype.day=date&dates=mdy").error()
    assert "its day comes first" in error["message"]
    assert post(server, cells, "dates=ymd").error()["field"] == "dates"
    assert "dates was ignored" in post(server, cells, "dates=dmy").expect(201)["warnings"][0]


def test_a_short_year_that_may_come_first_is_not_guessed_at(server):
    cells = ["24-01-15", "24-02-28 10:00"]
    assert "the year comes first" in post(server, cells, "dtype.day=timestamp").error()["message"]
    assert read(server, cells[:1], "dtype.day=date&dates=dmy") == ["2015-01-24"]
    for cell in "24-01-99", "24-01-2015":
        assert read(server, [cells[0], cell], "dtype.day=date")[0] == "2015-01-24"


@pytest.mark.parametrize("cell", ["31/12/2024", "12/31/2024 1:05 PM", "31 Dec 2024", "31.12.24"])
def test_a_lone_column_is_not_split(server, cell):
    array = server.upload(f"day\n{cell}\n{cell}\n".encode(), query="?dtype=timestamp&header=true")
    assert [each[:10] for each in server.get(f"/arrays/{array['id']}/data")] == ["2024-12-31"] * 2


def test_a_late_cell_settles_a_column_that_is_read_in_blocks(server, start, rng):
    in_blocks = start(env={"CLERKD_CSV_BLOCK": "300"})
    days = np.datetime64("2024-01-01") + rng.integers(366, size=12_000)
    days = [day for day in days.tolist() if day.day <= 12]
    for daemon in server, in_blocks:
        for spelling, last in ("%d/%m/%Y", "13/01/2024"), ("%m/%d/%Y", "01/13/2024"):
            cells = [day.strftime(spelling) for day in days]
            wanted = [*map(str, days), "2024-01-13"]
            assert read(daemon, [*cells, last], "dtype.day=date") == wanted
        error = post(daemon, ["1/1/2024"] * 5000 + cells, "dtype.day=date").error()
        first = next(i for i, day in enumerate(days) if day.day != day.month)
        assert f"on line {5002 + first}, and no cell" in error["message"]
        error = post(daemon, [*cells, last, *cells, "13/01/2024"], "dtype.day=date").error()
        assert f'"13/01/2024" on line {2 * len(cells) + 3}' in error["message"]


@pytest.mark.parametrize("time", ["", " 13:05"], ids=["date", "timestamp"])
@pytest.mark.parametrize("form", ["csv", "column", "jsonl", "json"])
def test_a_date_functions_refusal_names_options_that_mend_it(server, form, time):
    cells = [f"01/02/2024{time}", f"03/02/2024{time}"]
    content, column = {
        "csv": ("n,Day\n" + "".join(f"1,{cell}\n" for cell in cells), ":Day"),
        "column": ("Day\n" + "\n".join(cells), ""),
        "jsonl": ("".join(json.dumps({"n": 1, "Day": cell}) + "\n" for cell in cells), ":Day"),
        "json": (json.dumps(cells), ""),
    }[form]
    job = {"columns": {"d": f"saved{column}"}, "where": "month(d) == 2"}
    header = "header=true&" * (form == "column")
    server.upload(content.encode(), "saved", f"?{header}")
    options = re.search(r"\?(\S+)&dates=dmy", server.refusal("count_if", **job)["message"])[1]
    assert "dates=dmy" in server.post(f"/arrays?{header}{options}", content).error()["message"]
    for dates, count in ("dmy", 2), ("mdy", 0):
        server.upload(content.encode(), "saved", f"?{header}{options}&dates={dates}")
        assert server.run("count_if", **job) == {"count": count}
