"""Data of pandas, Polars and Arrow reaches the daemon exactly, or is refused with the mend.

`make test-system` runs this in an environment of its own, which has those three and NumPy 2.
"""

import datetime
import decimal
import subprocess
import sys

import clerkd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from answers import assert_same
from harness import ROOT
from polars.testing import assert_frame_equal

ODD = 2**53 + 1  # the first integer that a float rounds
FORMS = {
    "pandas": lambda values: values.to_pandas(types_mapper=pd.ArrowDtype),
    "pandas nullable": lambda values: pd.Series(pd.array(values.to_pylist())),
    "pandas index": lambda values: pd.Index(pd.array(values.to_pylist())),
    "pandas category": lambda values: pd.Series(values.to_pylist(), dtype="category"),
    "polars": pl.Series,
    "arrow": lambda values: values,
    "arrow runs": pc.run_end_encode,
    "arrow dictionary": lambda values: pa.chunked_array([values.dictionary_encode()]),
    "arrow dictionary with null": lambda values: values.dictionary_encode(null_encoding="encode"),
}
FRAMES = [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch]


@pytest.fixture
def client(release):
    with clerkd.Client(release.url) as made:
        yield made


def assert_arrives(client, data, expected):
    assert_same(client.download(client.upload(data)), expected)
    assert_same(client.sort(np.arange(len(expected)), data).values, expected)


def assert_refused(client, data, mend):
    for send in (client.upload, client.sort):
        with pytest.raises((TypeError, clerkd.RequestError), match=mend):
            send(data)


def every_type():
    moment = datetime.datetime(1969, 12, 31, 23, 59, 59, 999_999)
    return pa.table(
        {
            "id": [0, 1, 2],
            "big": [ODD, None, -1],
            "small": pa.array([255, None, 0], pa.uint8()),
            "price": [0.1, None, -2.0],
            "paid": [True, None, False],
            "city": ["", None, "雪"],
            "day": [datetime.date(2024, 2, 29), None, datetime.date(1, 1, 1)],
            "at": pa.array([moment, None, moment], pa.timestamp("us")),
            "zoned": pa.array([1, None, 2**62 + 1], pa.timestamp("ns", "Europe/Oslo")),
        }
    )


class Stream:
    """Has nothing but Arrow's C stream interface, as a database's cursor may."""

    def __init__(self, data):
        self.data = data

    def __arrow_c_stream__(self, requested_schema=None):
        return self.data.__arrow_c_stream__(requested_schema)


NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.uint8(): pd.UInt8Dtype(), pa.bool_(): pd.BooleanDtype()}
TABLES = {
    "pandas": lambda table: table.to_pandas(types_mapper=NULLABLE.get),
    "pandas on arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "pandas categories": lambda table: table.to_pandas(
        types_mapper=NULLABLE.get, strings_to_categorical=True
    ),
    "polars": pl.from_arrow,
    "polars categories": lambda table: pl.from_arrow(table).cast({"city": pl.Categorical}),
    "arrow": lambda table: table,
    "arrow batch": lambda table: table.to_batches()[0],
    "arrow reader": lambda table: table.to_reader(max_chunksize=2),
    "stream": Stream,
}


@pytest.mark.parametrize("form", TABLES.values(), ids=TABLES)
def test_a_table_of_every_type_arrives_exactly(client, form):
    assert client.upload(form(every_type())).to_arrow().equals(every_type())


def test_tables_come_back_in_each_library(client):
    stored = client.upload(every_type())
    assert_frame_equal(stored.to_polars(), pl.from_arrow(every_type()))
    expected = TABLES["pandas"](every_type()).astype({"id": "int64"})
    pd.testing.assert_frame_equal(stored.to_pandas(), expected)
    assert stored.to_pandas("big", "1").columns.tolist() == ["big", "1"]
    assert client.upload(every_type().slice(0, 0)).to_arrow().equals(every_type().slice(0, 0))


@pytest.mark.parametrize("library", ["pandas", "pandas categories", "polars", "arrow"])
def test_each_column_passes_through_a_job_and_a_step(client, library):
    frame = TABLES[library](every_type())
    for name in every_type().column_names:
        pipeline = client.pipeline()
        pipeline.sort(frame["id"], frame[name])
        for result in (client.sort(frame["id"], frame[name]), pipeline.run()):
            assert result.to_arrow()["values"].equals(every_type()[name]), name


@pytest.mark.parametrize("frame", FRAMES)
def test_a_frame_is_queried(client, frame):
    table = frame({"name": ["", "x", None, "x"], "n": [1, ODD, 3, 2]})
    result = client.query(table, by="name", select={"total": "sum(n)"}, order_by="-total")
    assert result.to_arrow().to_pydict() == {"name": ["x", None, ""], "total": [ODD + 2, 3, 1]}


@pytest.mark.parametrize("frame", FRAMES)
def test_frames_are_joined(client, frame):
    a = frame({"name": ["", "x", None], "paid": [True, False, True]})
    b = frame({"name": ["y", ""], "n": [1, ODD]})
    assert client.join(a, b, on="name", how="left").to_arrow().to_pydict() == {
        "name": ["", "x", None],
        "paid": [True, False, True],
        "n": [ODD, None, None],
    }
    steps = client.pipeline()
    steps.join(frame({"n": [5, ODD]}), steps.join(a, b, on=["name"]), on=["n"])
    assert steps.run().to_arrow().to_pydict() == {"n": [ODD], "name": [""], "paid": [True]}
    for earlier in client.join(a, b, on="name"), client.join.submit(a, b, on="name"):
        assert client.join(earlier, b, on=["name", "n"]).n.tolist() == [ODD]
        assert client.query(earlier, select={"rows": "count()"}).rows.tolist() == [1]


def test_a_series_is_the_key_of_its_side(client):
    a = pl.DataFrame({"id": [1, 2], "n": [5, 6]})
    for b in (pd.Series([2, None], dtype="Int64"), pl.Series("x", [2, None]), pa.array([2, None])):
        assert client.join(a, b, on={"id": "key"})["n"].tolist() == [6]
        assert client.join(b, a, on="id")["n"].tolist() == [6]
    for keys in (["x", ""], [False, True]):
        a = pd.DataFrame({"id": keys, "n": [5, 6]})
        assert client.join(a, a["id"][1:], on="id")["n"].tolist() == [6]


def test_a_relation_of_duckdb_is_a_table(client):
    rows = duckdb.sql("SELECT 1 AS id, 'x' AS word")
    assert client.join(rows, [1], on="id")["word"].tolist() == ["x"]


def test_results_as_frames(client):
    result = client.reduce_by_key(pl.Series(["b", "a", "b"]), pd.Series([1, 2, 3]), op=["sum"])
    expected = {"keys": ["a", "b"], "sum": [2, 4]}
    assert result.to_pandas().to_dict("list") == result.to_arrow().to_pydict() == expected
    assert result.to_polars().to_dict(as_series=False) == expected
    bingo = client.bingo(10)
    assert bingo.to_polars("first_bingo", "expected").shape == (76, 2)
    with pytest.raises(clerkd.RequestError, match="length"):
        bingo.to_pandas()
    with pytest.raises(ValueError, match="no arrays, only count"):
        client.count_if([1], where="x > 0").to_pandas()


def test_frames_of_each_library_are_appended(client):
    for form in TABLES.values():
        stored = client.append("daily", form(every_type()))
    assert stored.to_arrow().equals(pa.concat_tables([every_type()] * len(TABLES)))
    for values in ([1, 2], [None, 3], [4]):
        client.append("series", pl.Series("n", values))
    assert client.download("series").tolist() == [1, 2, None, 3, 4]
    client.append("lone", pd.DataFrame({"n": [1]}))
    for nameless in (
        pa.array([None], pa.int64()),
        pd.Series([None], dtype="Int64"),
        pl.Series([2]),
    ):
        stored = client.append("lone", nameless)
    assert stored.to_arrow().to_pydict() == {"n": [1, None, None, 2]}


@pytest.mark.parametrize("frame", FRAMES)
def test_appended_frames_are_tables_whatever_their_types(client, frame):
    for label, a, b in [("uint", np.uint8([1, 2]), np.uint8([3, 4])), ("bool", [True], [False])]:
        name = f"{label} {FRAMES.index(frame)}"
        client.append(name, frame({"a": a, "b": b}))
        stored = client.append(name, frame({"b": b, "a": a}))
        assert stored.to_arrow().equals(pa.table({"a": np.tile(a, 2), "b": np.tile(b, 2)}))


def test_appended_bools_keep_the_type_of_those_before(client):
    forms = [np.array, pd.Series, pl.Series, pa.array, lambda v: pl.Series("ok", v)]
    forms += [lambda v: pd.DataFrame({"ok": v})]
    client.append("truths", pl.Series("ok", [None, False]))
    client.upload(pd.Series([False]), "bytes")
    for form in forms:
        assert client.append("truths", form([True])).to_arrow()["ok"].type == pa.bool_()
        assert client.append("bytes", form([True])).description["dtype"] == "uint8"
    assert client.download("truths").tolist() == [None, False] + [True] * len(forms)
    assert client.append("new truths", np.array([True])).description["dtype"] == "bool"


def test_an_appended_series_keeps_its_name(client):
    assert client.append("named", pd.Series([1], name=0)).to_arrow().to_pydict() == {"0": [1]}
    for other in (pd.Series([2], name="m"), pl.Series("m", [2])):
        with pytest.raises(clerkd.RequestError, match='column "m"'):
            client.append("named", other)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_series_arrives_with_its_nulls(client, form):
    for values in ([ODD, -1, ODD], ["NaN", "", "雪"], [0.1, -2.0, 0.1]):
        assert_arrives(client, form(pa.array(values)), np.array(values))
    assert_arrives(client, form(pa.array([0.1, None, 2.0])), np.array([0.1, np.nan, 2.0]))
    for values in ([ODD, None, 1], ["a", None, "b"], [True, None, False]):
        assert client.download(client.upload(form(pa.array(values)))).tolist() == values


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_whole_series_of_bools_is_bytes_unless_asked(client, form):
    truths = form(pa.array([True, False]))
    assert_arrives(client, truths, np.array([1, 0], "uint8"))
    assert_same(client.download(client.upload(truths, format="arrow")), np.array([True, False]))


def test_floats_keep_their_width_beside_a_null(client):
    for data in (pd.Series([0.1, None], dtype="Float32"), pl.Series([0.1, None], dtype=pl.Float32)):
        assert_arrives(client, data, np.array([0.1, np.nan], "float32"))


@pytest.mark.parametrize("frame", FRAMES)
def test_a_frame_of_unsigned_integers_is_codes_unless_asked(client, frame):
    codes = np.array([[2**64 - 1, 1], [ODD, 2]], "uint64")
    data = frame({"a": codes[:, 0], "b": codes[:, 1]})
    with pytest.warns(clerkd.UploadWarning, match='format="arrow"'):
        assert_same(client.download(client.upload(data)), codes)
    assert client.upload(data, format="arrow").to_arrow()["a"].to_pylist() == [2**64 - 1, ODD]
    assert_arrives(client, frame({"a": [ODD, 1]}), np.array([ODD, 1]))


def test_a_zone_that_polars_lacks_is_named(client):
    stored = client.upload(pa.table({"n": [1], "t": pa.array([7], pa.timestamp("us", "+05:30"))}))
    with pytest.raises(ValueError, match=r"(?s)\+05:30.*to_arrow"):
        stored.to_polars()
    assert stored.to_arrow()["t"].type.tz == "+05:30"


def test_a_named_index_is_not_dropped_in_silence(client):
    sums = pd.DataFrame({"city": ["a"], "n": [1], "m": [2]}).groupby("city").sum()
    with pytest.warns(clerkd.UploadWarning, match="index city is left out; reset_index"):
        assert client.upload(sums).to_arrow().column_names == ["n", "m"]


def test_an_index_of_dates_or_labels_is_not_dropped_in_silence(client, recwarn):
    frame = pd.DataFrame({"n": [1, 2], "m": [3, 4]})
    client.upload(frame.iloc[[1, 0]])
    assert not [each for each in recwarn if each.category is clerkd.UploadWarning]
    for index in (pd.date_range("2024-01-01", periods=2), ["a", "b"], [[1, 1], [1, 2]]):
        with pytest.warns(clerkd.UploadWarning, match="is left out; reset_index"):
            client.upload(frame.set_axis(index))


@pytest.mark.filterwarnings("ignore:.*holds durations")
@pytest.mark.parametrize("dtype", [object, "category"])
def test_objects_in_a_frame_arrive_exactly_or_are_refused(client, dtype):
    def send(*items):
        column = pd.Series([*items, None], dtype=object)
        if dtype == "category":
            column = pd.Categorical.from_codes([0, 1, -1], pd.Index(items, dtype=object))
        return client.upload(pd.DataFrame({"a": 1, "b": column})).to_arrow()["b"].to_pylist()[:-1]

    noon = datetime.datetime(2024, 1, 1, 12)
    for items in [(np.float16(1.5), 2049), (pd.Timestamp(1), noon), ("a", "b")]:
        assert send(*items) == list(items)
    assert send(pd.Timedelta(1), datetime.timedelta(seconds=1)) == [1, 10**9]
    for items in [
        (np.uint64(2**64 - 1), 0.5),
        (np.longdouble(1) / 3, 0.5),
        (noon.date(), noon),
        (noon.replace(tzinfo=datetime.timezone.utc), noon),
        (
            datetime.time(1, tzinfo=datetime.timezone.utc),
            datetime.time(2, tzinfo=datetime.timezone.utc),
        ),
    ]:
        with pytest.raises(TypeError, match="column b"):
            send(*items)


@pytest.mark.filterwarnings("ignore:.*holds decimals")
def test_what_numpy_would_change_is_kept(client):
    for data, expected in [
        (pd.Series(["a", np.nan], dtype=object), ["a", None]),
        (pd.Series([ODD, np.nan], dtype=object), [ODD, None]),
        (np.array(["a", None], np.dtypes.StringDType(na_object=None)), ["a", None]),
        (pa.array([decimal.Decimal("0.1")]), [0.1]),
        (pa.array([b"\x01\xff"], pa.binary(2)), [[1, 255]]),
        (Stream(pa.chunked_array([[1], [None]])), [1, None]),
    ]:
        assert client.download(client.upload(data)).tolist() == expected
    assert client.sort([0, 1], [1, pd.NA]).values.tolist() == [1, None]
    fine = pd.Series([pd.Timestamp(1)], dtype=object)
    assert client.upload(pd.DataFrame({"a": fine, "b": 1})).to_pandas()["a"][0] == fine[0]


def test_what_would_be_changed_is_refused(client):
    hidden = pa.array([ODD, None]).dictionary_encode(null_encoding="encode")
    noon = datetime.datetime(2024, 1, 1, 12)
    for data, mend in [
        (pd.Series(pd.arrays.ArrowExtensionArray(hidden)), "without nulls"),
        (pl.Series([[ODD, None]], dtype=pl.Array(pl.UInt64, 2)), "without nulls"),
        (pl.Series(["a\0", "a"]), "NUL"),
        (pd.DataFrame(), "no columns"),
        (pl.LazyFrame({"a": [1]}), "LazyFrame"),
        (pl.DataFrame({"a": [1], "b": pl.Series([object()], dtype=pl.Object)}), "column b"),
        (pd.DataFrame({"a": 1, "b": pd.Series([ODD, 0.5], dtype=object)}), "column b"),
        (pd.DataFrame({"a": 1, "b": [noon.date(), noon]}), "column b: it mixes"),
        (pd.DataFrame({"a": 1, "b": pd.period_range("2024-01", periods=2)}), "column b"),
    ]:
        assert_refused(client, data, mend)


def test_without_pyarrow(release):
    program = """
import sys
sys.modules["pyarrow"] = None
import clerkd, pandas as pd, polars as pl, pytest
client = clerkd.Client(sys.argv[1])
for values, dtype in [([1, None], "Int8"), (["a", None], "category"), ([True, None], "boolean")]:
    assert client.sort([0, 1], pd.Series(values, dtype=dtype)).values.tolist() == values
assert client.upload(pd.DataFrame({"a": [1, None]}, dtype="Int8")).description["dtype"] == "int8"
times = pd.Series(pd.to_datetime(["2024-01-01T01:00:00.000000001+01:00", None]))
expected = ["2024-01-01T00:00:00.000000001", "NaT"]
assert client.download(client.upload(times)).astype(str).tolist() == expected
frame = {"a": [1, None], "b": ["x", None]}
stored = client.upload(pl.DataFrame(frame))
assert stored.to_polars().to_dict(as_series=False) == frame
for call in (stored.to_pandas, lambda: client.upload(pd.DataFrame(frame))):
    with pytest.raises(ImportError, match="pip install pyarrow"):
        call()
"""
    subprocess.run(
        [sys.executable, "-c", program, release.url], check=True, cwd=ROOT / "clients/python"
    )
