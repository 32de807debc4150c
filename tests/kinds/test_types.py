"""bool, date, timestamp and missing values: through storage, the kinds and the downloads."""

import datetime
import json

import numpy as np
import pytest
from chores import command
from harness import INTEGER_DTYPES
from hypothesis import given
from hypothesis import strategies as st

ROWS = 9000


def column(dtype, data):
    return {"dtype": dtype, "data": list(data)}


def stored(daemon, dtype, data, name=None):
    return daemon.upload(json.dumps(list(data)).encode(), name, f"?format=json&dtype={dtype}")


def fetch(daemon, ref, query=""):
    return daemon.request("GET", f"/arrays/{ref}/data{query}")


def lists(daemon, record):
    assert record["status"] == "succeeded", record["error"]
    arrays = {name: value for name, value in record["result"].items() if isinstance(value, dict)}
    return {name: fetch(daemon, value["id"]).json for name, value in arrays.items()}


def days(rng, rows=ROWS, spread=400):
    return np.datetime64("1969-06-01") + rng.integers(spread, size=rows)


def iso(values):
    return np.datetime_as_string(values).tolist()


def with_gaps(rng, values):
    return [None if gap else value for value, gap in zip(values, rng.random(len(values)) < 0.2)]


SAMPLES = {
    **{dtype: [3, 100] for dtype in INTEGER_DTYPES},
    "text": ["", "b"],
    "bool": [True, False],
    "date": ["1969-12-31", "2024-02-29"],
    "timestamp": ["1969-12-31T23:59:59.750", "2024-02-29T00:00:00.000"],
}


@pytest.mark.parametrize("dtype", SAMPLES)
@pytest.mark.parametrize("rows", [1, 64, 65, 70_001])
def test_missing_values_come_back_where_they_were(server, rng, dtype, rows):
    data = [None, *with_gaps(rng, (SAMPLES[dtype] * rows)[: rows - 1])]
    array = stored(server, dtype, data)
    assert (array["dtype"], array["missing"]) == (dtype, data.count(None))
    assert fetch(server, array["id"]).json == data
    assert fetch(server, array["id"], f"?offset={rows // 2}&limit=9").json == data[rows // 2 :][:9]


def test_they_outlast_a_restart_and_pass_the_check(start, rng):
    daemon = start()
    data = with_gaps(rng, [f"{time}Z" for time in iso(days(rng, 200_000).astype("M8[s]"))])
    stored(daemon, "timestamp", data, "times")
    daemon.stop()
    assert command("check", "--data", daemon.data).returncode == 0
    daemon.start()
    assert fetch(daemon, "times").json == data
    assert daemon.get("/arrays/times")["time_zone"] == "UTC"


def test_each_download_spells_them_or_refuses(server):
    def body(dtype, data, form):
        return fetch(server, stored(server, dtype, data)["id"], f"?format={form}")

    assert body("int8", [1, None], "csv").body == b'1\n""\n'
    assert body("bool", [True, False], "csv").body == b"true\nfalse\n"
    assert body("uint8", [None, [1, 2]], "csv").body == b",\n1,2\n"
    assert body("uint8", [None, [1, 2]], "json").json == [None, [1, 2]]
    assert body("float32", [None, 1.5], "json").json == ["NaN", 1.5]
    assert body("text", ["=1"], "csv").body == b"'=1\n"
    assert body("text", ["=1"], "csv&guard=false").body == b"=1\n"
    assert body("text", ["=1"], "csv&guard=no").error()["field"] == "guard"
    for dtype, form in [("int8", "npy"), ("text", "npy"), ("bool", "npy"), ("date", "raw")]:
        assert "missing values" in body(dtype, [None], form).error()["message"]

    for dtype, unit in [("date", "D"), ("timestamp", "ms")]:
        got = server.download(stored(server, dtype, [None, *SAMPLES[dtype]])["id"])
        assert got.dtype == f"M8[{unit}]" and iso(got) == ["NaT", *SAMPLES[dtype]]
    assert server.download(stored(server, "bool", [True, 0])["id"]).tolist() == [True, False]

    record = server.job("sort", keys=[2, 1], values=column("date", [None, "2024-01-01"]))
    table = fetch(server, f"job_{record['id']}", "?format=csv").body
    assert table == b"keys,values\n1,2024-01-01\n2,\n"


@given(st.lists(st.integers(-(2**31), 2**31 - 1) | st.integers(-800_000, 3_000_000), min_size=1))
def test_the_calendar_is_numpys(server, numbers):
    def spelled(text):
        year, rest = int(text[:-6]), text[-6:]
        return f"{'-' if year < 0 else '+' if year > 9999 else ''}{abs(year):04}{rest}"

    dates = np.array(numbers, "M8[D]")
    texts = [spelled(text) for text in iso(dates)]
    array = stored(server, "date", texts)
    assert np.array_equal(server.download(array["id"]), dates)
    assert fetch(server, array["id"]).json == texts


@pytest.mark.parametrize(
    "data, decimals, zone, held",
    [
        (["2024-01-02", "2024-01-02 03:04"], 0, None, "2024-01-02T03:04:00"),
        (["2024-01-02", "2024-01-02T03:04:05.5"], 3, None, "2024-01-02T03:04:05.500"),
        (["2024-01-02T03:04:05,0000010000"], 6, None, "2024-01-02T03:04:05.000001"),
        (["1677-09-21T00:12:43.145224193"], 9, None, "1677-09-21T00:12:43.145224193"),
        (["2024-01-01T00:30+05:30"], 0, "+05:30", "2023-12-31T19:00:00Z"),
        (["2024-01-01T00:00+01", "2024-01-01T00:00-0200"], 0, "UTC", "2024-01-01T02:00:00Z"),
    ],
)
def test_a_timestamp_is_never_rounded_and_a_zone_makes_it_utc(server, data, decimals, zone, held):
    array = stored(server, "timestamp", data)
    assert (array["decimals"], array["time_zone"]) == (decimals, zone)
    assert fetch(server, array["id"]).json[-1] == held


@pytest.mark.parametrize(
    "dtype, data, says",
    [
        ("date", ["2023-02-29"], "not ISO 8601"),
        ("date", ["01/02/2024"], "not ISO 8601"),
        ("date", ["2024-01-01T12:00"], "dtype timestamp"),
        ("date", [19000], "ISO 8601"),
        ("timestamp", ["2024-01-01T24:00"], "not ISO 8601"),
        ("timestamp", ["2024-01-01T00:00:00.0000000001"], "not ISO 8601"),
        ("timestamp", ["2024-01-01T00:00Z", "2024-01-01T00:00"], "a zone, or none"),
        ("timestamp", ["2024-01-01T00:00", "2024-01-01T00:00Z"], "a zone, or none"),
        ("timestamp", ["9999-12-31", "2024-01-01T00:00:00.000000001"], "as many decimals"),
        ("bool", [2], "cannot hold"),
        ("int8", [True], "dtype bool"),
        ("uint8", [[1, None]], "missing whole"),
    ],
)
def test_what_a_type_cannot_hold_is_refused(server, dtype, data, says):
    assert says in server.refusal("sort", keys=column(dtype, data))["message"]


@pytest.mark.parametrize("rows", [7, ROWS])
def test_dates_are_sorted_grouped_scanned_and_compared(clerkd, rng, rows):
    day, paid = days(rng, rows), rng.random(rows) < 0.5
    dates, flags = column("date", iso(day)), column("bool", paid.tolist())
    order = np.argsort(day, kind="stable")
    result = clerkd.run("sort", keys=dates, values=flags)
    assert np.array_equal(result["keys"], day[order]) and result["keys"].dtype == "M8[D]"
    assert np.array_equal(result["values"], paid[order]) and result["values"].dtype == bool

    result = clerkd.run("reduce_by_key", keys=dates, values=flags)
    assert np.array_equal(result["keys"], np.unique(day))
    assert result["values"].tolist() == [paid[day == each].sum() for each in np.unique(day)]
    result = clerkd.run("reduce_by_key", keys=flags, values=dates, op="min")
    assert iso(result["values"]) == [str(day[paid == flag].min()) for flag in (False, True)]
    latest = clerkd.run("scan", values=dates, op="max")["values"]
    assert np.array_equal(latest, np.maximum.accumulate(day))

    where = "'1969-12-01' <= day < '1970-02-01' and ~paid"
    count = clerkd.run("count_if", columns={"day": dates, "paid": flags}, where=where)["count"]
    within = (day >= np.datetime64("1969-12-01")) & (day < np.datetime64("1970-02-01"))
    assert count == np.sum(within & ~paid)


@pytest.mark.parametrize("rows", [7, ROWS])
def test_timestamps_of_different_units_meet_in_the_finer(clerkd, rng, rows):
    start = np.datetime64(datetime.datetime(2024, 1, 1), "s")
    seconds = start + rng.integers(rows, size=rows)
    finer = start + rng.integers(2 * rows, size=rows) * np.timedelta64(500, "ms")
    for a, b in [(seconds, finer), (finer, seconds)]:
        sides = {"a": column("timestamp", iso(a)), "b": column("timestamp", iso(b))}
        both = clerkd.run("set_op", **sides, op="intersection")["values"]
        assert both.dtype == "M8[ms]" and np.array_equal(both, np.intersect1d(a, b))


def test_sorted_timestamps_of_different_units_are_merged_in_slices(start):
    seconds = np.datetime64("2024-01-01T00:00:00") + np.arange(ROWS)
    finer = seconds[0] + np.arange(ROWS) * np.timedelta64(1500, "ms")
    sides = {"a": column("timestamp", iso(seconds)), "b": column("timestamp", iso(finer))}
    union = start("--device-memory", "64K").run("set_op", **sides, op="union")["values"]
    assert np.array_equal(union, np.union1d(seconds, finer))


DATE, TIME = column("date", ["2024-01-01"]), column("timestamp", ["2024-01-01"])
ZONED = column("timestamp", ["2024-01-01T00:00Z"])


@pytest.mark.parametrize(
    "kind, fields, says",
    [
        ("scan", {"values": DATE}, "must be numbers"),
        ("reduce_by_key", {"keys": [1], "values": TIME, "op": "mean"}, "must be numbers"),
        ("count_if", {"values": DATE, "where": "x > 19000"}, "in quotes"),
        ("count_if", {"values": DATE, "where": "x * 2 > '2024-01-01'"}, "only be compared"),
        ("count_if", {"values": DATE, "where": "x"}, "must be compared"),
        ("count_if", {"values": DATE, "where": "x > '1/2/2024'"}, "ISO 8601"),
        ("count_if", {"values": TIME, "where": "x > '2024-01-01 00:00:00.5'"}, "finer"),
        ("count_if", {"columns": {"a": TIME, "b": ZONED}, "where": "a < b"}, "zone"),
        ("set_op", {"a": TIME, "b": ZONED, "op": "union"}, "zone"),
        ("set_op", {"a": DATE, "b": [19000], "op": "union"}, "one type"),
        ("pair_match", {"values": TIME}, "codes are"),
        ("pair_match", {"values": [1], "ids": DATE, "output": "nearest"}, "numbers or text"),
    ],
)
def test_what_has_no_meaning_for_a_time_is_refused(server, kind, fields, says):
    assert says in server.refusal(kind, **fields)["message"]


@pytest.mark.parametrize("rows", [7, ROWS])
def test_missing_values_move_with_their_rows(clerkd, rng, rows):
    keys = rng.permutation(rows)
    names = [None, *with_gaps(rng, [f"n{number % 50}" for number in range(1, rows)])]
    by_key = [names[row] for row in np.argsort(keys)]
    sort = clerkd.with_uploads({"kind": "sort", "keys": keys, "values": column("text", names)})
    assert lists(clerkd, clerkd.job(**sort, repeat=2))["values"] == by_key

    columns = {"key": "sorted:keys", "name": "sorted:values"}
    listing = {"kind": "count_if", "columns": columns, "where": "key % 2", "output": "matches"}
    record = clerkd.job("pipeline", steps=[{**sort, "name": "sorted"}, listing])
    assert lists(clerkd, record)["name"] == by_key[1::2]


def test_they_move_in_slices_too(start, rng):
    amounts = with_gaps(rng, list(range(1, 50_000)))
    columns = {"row": np.arange(len(amounts)), "amount": column("int32", amounts)}
    daemon = start("--device-memory", "256K")
    record = daemon.job("count_if", columns=columns, where="row % 3", output="matches")
    assert lists(daemon, record)["amount"] == [x for row, x in enumerate(amounts) if row % 3]


@pytest.mark.parametrize(
    "kind, fields",
    [
        ("sort", {"keys": "gaps"}),
        ("scan", {"values": "gaps"}),
        ("count_if", {"values": "gaps", "where": "x == 0"}),
        ("count_if", {"columns": {"y": "gaps"}, "where": "y == 0"}),
        ("reduce_by_key", {"keys": "gaps", "op": "count"}),
        ("reduce_by_key", {"keys": [1, 1], "values": "gaps", "op": "min"}),
        (
            "reduce_by_key",
            {"keys": [1, 1], "values": "gaps", "columns": {"y": [1, 1]}, "where": "y"},
        ),
        ("set_op", {"a": [0], "b": "gaps", "op": "union"}),
        ("pair_match", {"values": "gaps"}),
        ("bingo", {"draws": "gaps"}),
    ],
)
def test_no_kind_computes_on_a_missing_value(server, kind, fields):
    stored(server, "int64", [5, None], "gaps")
    message = server.refusal(kind, **fields)["message"]
    assert "gaps has no value in 1 of its rows" in message and "float64" in message
