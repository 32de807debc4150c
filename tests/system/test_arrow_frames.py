"""Parquet and Arrow, as pyarrow, pandas, Polars, DuckDB and tpchgen-cli write and read them.

`make test-arrow` runs these, in a Python that has those tools.
"""

import datetime as dt
import gzip
import io
import re
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from harness import INTEGER_DTYPES


def as_parquet(table, **options):
    out = io.BytesIO()
    pq.write_table(table, out, **options)
    return out.getvalue()


def as_ipc(table, new=pa.ipc.new_stream, rows=None, **options):
    out = io.BytesIO()
    with new(out, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, rows)
    return out.getvalue()


WRITERS = {
    "parquet": as_parquet,
    "row groups": lambda table: as_parquet(
        table, row_group_size=2, use_dictionary=False, compression="zstd", data_page_version="2.0"
    ),
    "stream": as_ipc,
    "file": lambda table: as_ipc(table, pa.ipc.new_file, rows=2, compression="lz4"),
}


def fetch(daemon, described, format="arrow", query=""):
    response = daemon.request("GET", f"/arrays/{described['id']}/data?format={format}{query}")
    assert response.status == 200, response.body
    return response.body


def stored(daemon, described, format="arrow", query=""):
    content = pa.BufferReader(fetch(daemon, described, format, query))
    if format == "parquet":
        return pq.read_table(content, page_checksum_verification=True)
    return pa.ipc.open_stream(content).read_all()


def refusal(daemon, content, query="", status=400):
    files, arrays = set((daemon.data / "columns").iterdir()), daemon.get("/arrays")
    error = daemon.request("PUT", "/arrays/refused" + query, content).error(status)
    assert set((daemon.data / "columns").iterdir()) == files and daemon.get("/arrays") == arrays
    return error


def native_table():
    """Each type that clerkd has, with its extremes and a null."""
    columns = {
        name: pa.array([np.iinfo(name).min, None, np.iinfo(name).max, 1, 2], name)
        for name in INTEGER_DTYPES
    }
    for name in ("float32", "float64"):
        columns[name] = pa.array([-0.0, None, np.inf, np.finfo(name).tiny, 0.1], name)
    for unit in ("ms", "us", "ns"):
        for zone in (None, "UTC", "Europe/Oslo", "-03:30"):
            columns[f"{unit} {zone}"] = pa.array([-1, 2**40, None, 0, 7], pa.timestamp(unit, zone))
    columns["text"] = pa.array(["Tromsø", "", None, "=1+1", "a\0b"])
    columns["bool"] = pa.array([True, None, False, False, True])
    columns["date"] = pa.array([dt.date.min, dt.date.max, None, dt.date(1969, 12, 31), None])
    columns["code"] = pa.array([b"abc", None, b"\0\0\0", b"\xff\1\2", b"abc"], pa.binary(3))
    return pa.table(columns)


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("rows", [5, 0])
def test_every_type_comes_back_as_it_went(server, writer, rows):
    table = native_table().slice(0, rows)
    described = server.upload(WRITERS[writer](table))
    assert described["warnings"] == []
    assert described["format"] == ("arrow" if writer in ("stream", "file") else "parquet")
    assert [column["name"] for column in described["columns"]] == table.column_names
    for format in ("arrow", "parquet"):
        assert stored(server, described, format).equals(table)
        assert stored(server, described, format, "&offset=1&limit=3").equals(table.slice(1, 3))
        assert stored(server, described, format, "&offset=9").equals(table.slice(0, 0))


def decimals(type, *texts):
    return pa.array([text and Decimal(text) for text in texts], type)


WORDS = ["a text of more than twelve bytes", None, "", "short"]
CODES = pa.array([b"\xff\1", None, b"\0\x80"], pa.binary(2))
LONG = "-12345678901234567890123456789012345678901234567890.0000000001"
CONVERSIONS = {  # what is sent, what is stored, and a word of the warning
    "large text": (pa.array(WORDS, pa.large_string()), pa.array(WORDS), None),
    "text views": (pa.array(WORDS, pa.string_view()), pa.array(WORDS), None),
    "half floats": (
        pa.array(np.array([65504, 2**-24, np.nan, -1.5], np.float16)),
        pa.array([65504, 2**-24, None, -1.5], pa.float32()),
        None,
    ),
    "date64": (
        pa.array([-86400000, None], pa.date64()),
        pa.array([dt.date(1969, 12, 31), None]),
        None,
    ),
    "unused words": (
        pa.DictionaryArray.from_arrays(pa.array([2, None, 0, 2], pa.int8()), ["z", "unused", "a"]),
        pa.array(["a", None, "z", "a"]),
        None,
    ),
    "dictionary of numbers": (pa.array([7, None, 7]).dictionary_encode(), [7, None, 7], None),
    "lists of bytes": (
        pa.array([[255, 1], [0, 128]], pa.list_(pa.uint8(), 2)),
        CODES.drop_null(),
        None,
    ),
    "nulls": (pa.nulls(3), pa.nulls(3, pa.float64()), "only nulls"),
    "prices": (
        decimals(pa.decimal128(15, 2), "0.10", None, "-9999999999999.99"),
        [0.1, None, -9999999999999.99],
        "nearest float64",
    ),
    "narrow decimals": (decimals(pa.decimal32(9, 4), "-0.0001"), [-0.0001], "nearest float64"),
    "wide decimals that survive": (
        decimals(pa.decimal128(38, 18), "1.1", "0.30000000000000004", "-100000000000000000"),
        [1.1, 0.30000000000000004, -1e17],
        "nearest float64",
    ),
    "decimals that do not": (
        decimals(pa.decimal128(18, 2), "0", "-0.05", None, "9007199254740993.01"),
        ["0.00", "-0.05", None, "9007199254740993.01"],
        "more digits",
    ),
    "256 bits": (decimals(pa.decimal256(70, 10), LONG), [LONG], "more digits"),
    "times": (
        pa.array([dt.time(23, 59, 30, 250), None], pa.time64("us")),
        ["23:59:30.000250", None],
        "times of day",
    ),
    "durations": (pa.array([-5, None], pa.duration("ms")), [-5, None], "milliseconds"),
    "binary": (CODES.cast(pa.binary()), ["ff01", None, "0080"], "in hex"),
    "binary text": (pa.array(WORDS, pa.large_binary()), WORDS, "all UTF-8"),
    "an extension": (
        pa.array([bytes(range(16))], pa.uuid()),
        pa.array([bytes(range(16))], pa.binary(16)),
        "arrow.uuid",
    ),
}
IPC_CONVERSIONS = {
    "seconds": (pa.array([-1, None], pa.timestamp("s", "UTC")),) * 2 + (None,),
    "runs": (pc.run_end_encode(pa.array([*"aab", None, None])), [*"aab", None, None], None),
    "a null word": (pa.array(WORDS).dictionary_encode(null_encoding="encode"), WORDS, None),
    "null lists": (pa.array([[-1, 1], None, [0, -128]], pa.list_(pa.int8(), 2)), CODES, None),
    "negative scale": (decimals(pa.decimal128(20, -2), "1200", "0"), [1200.0, 0.0], "nearest"),
}


@pytest.mark.parametrize(
    ("writer", "case"),
    [(writer, case) for writer in WRITERS for case in CONVERSIONS]
    + [(writer, case) for writer in ("stream", "file") for case in IPC_CONVERSIONS],
)
def test_other_types_are_converted(server, writer, case):
    sent, expected, warning = (CONVERSIONS | IPC_CONVERSIONS)[case]
    described = server.upload(WRITERS[writer](pa.table({"x": sent})))
    assert stored(server, described).equals(pa.table({"x": expected}))
    assert [warning in text for text in described["warnings"]] == [True] * bool(warning)


@pytest.mark.parametrize("writer", WRITERS)
def test_nested_columns_are_left_out_and_names_are_mended(server, writer):
    arrays = [
        [{"a": 1, "b": [2]}],
        [1],
        [[1, 2]],
        [2],
        [3],
        pa.array([[1.0]], pa.list_(pa.float32(), 1)),
    ]
    table = pa.table(arrays, names=["struct", "a", "list", "a", "", "vector"])
    described = server.upload(WRITERS[writer](table))
    assert stored(server, described).to_pydict() == {"a": [1], "a_2": [2], "3": [3]}
    left_out = [text.split('"')[1] for text in described["warnings"] if "left out" in text]
    assert left_out == ["struct", "list", "vector"] and "a_2" in described["warnings"][-1]
    assert "no column" in refusal(server, WRITERS[writer](table.select([0])))["message"]


def test_each_batch_may_have_its_own_dictionary(server):
    chunks = [pa.array(words).dictionary_encode() for words in (["b", "a"], ["c", "b", None])]
    described = server.upload(as_ipc(pa.table({"x": pa.chunked_array(chunks)})))
    assert stored(server, described)["x"].to_pylist() == ["b", "a", "c", "b", None]


@pytest.mark.parametrize(
    "moments", [pa.array([dt.datetime.max, None]), pa.array([1, None], pa.timestamp("ns"))]
)
def test_sparks_timestamps_are_neither_wrapped_nor_rounded(server, moments):
    table = pa.table({"x": moments})
    content = as_parquet(table, use_deprecated_int96_timestamps=True, store_schema=False)
    assert stored(server, server.upload(content)).equals(table)


@pytest.mark.parametrize(
    ("sent", "dtype", "expected"),
    [
        ([2**53, None], "float64", [2.0**53, None]),
        ([2**53 + 1], "float64", None),
        ([2**63 - 1], "float64", None),
        ([3.0, np.nan, None], "int8", pa.array([3, None, None], pa.int8())),
        ([3.5], "int64", None),
        ([0.1], "float32", None),
        ([-1], "uint64", None),
        ([1, 0, None], "bool", [True, False, None]),
        ([2], "bool", None),
        ([7, None], "text", ["7", None]),
        (["7", None], "int64", [7, None]),
        (["seven"], "int64", None),
        (["2024-02-29"], "date", [dt.date(2024, 2, 29)]),
        (["2024-02-29T00:00:00.5"], "timestamp", None),
        (["2024-02-29T00:00Z"], "timestamp", None),
        ([dt.datetime(1969, 1, 2)], "date", [dt.date(1969, 1, 2)]),
        ([dt.datetime(1969, 1, 2, 3)], "date", None),
        ([dt.date(1970, 1, 2)], "timestamp", pa.array([86400], pa.timestamp("s"))),
        ([dt.date(1970, 1, 2)], "int64", None),
        (pa.nulls(1), "text", pa.nulls(1, pa.string())),
        ([Decimal("0.10")], "text", ["0.10"]),
        ([Decimal(2**63 - 1)], "int64", [2**63 - 1]),
        ([Decimal(2**63 - 1)], "float64", None),
        (CODES, "text", None),
    ],
)
def test_a_type_can_be_named_where_no_value_changes(server, sent, dtype, expected):
    content, query = as_parquet(pa.table({"x": sent})), f"?dtype.x={dtype}"
    if expected is None:
        assert refusal(server, content, query)["field"] == "dtype.x"
        return
    described = server.upload(content, query=query)
    assert stored(server, described).equals(pa.table({"x": expected}))
    assert described["warnings"] == []


def test_text_is_read_in_the_order_that_dates_gives(server):
    content = as_parquet(pa.table({"x": ["01/02/1970", None], "y": ["1/1/70 0:01", None]}))
    query = "?dtype.x=date&dtype.y=timestamp"
    assert "dates=dmy" in refusal(server, content, query)["message"]
    expected = {"x": [dt.date(1970, 2, 1), None], "y": pa.array([60, None], pa.timestamp("s"))}
    described = server.upload(content, query=f"{query}&dates=dmy")
    assert stored(server, described).equals(pa.table(expected))


def large_table(rng, rows):
    def with_nulls(values):
        return pa.array(values, mask=rng.random(rows) < 0.1)

    return pa.table(
        {
            "id": np.arange(rows),
            "some": with_nulls(rng.integers(0, 9, rows, dtype=np.int16)),
            "real": with_nulls(rng.random(rows)),
            "flag": with_nulls(rng.random(rows) < 0.5),
            "few": with_nulls(rng.integers(0, 50, rows)).cast(pa.string()),
            "many": with_nulls(rng.integers(0, 2**40, rows)).cast(pa.string()),
            "whole": pa.array(rng.integers(0, 5000, rows)).cast(pa.string()),
        }
    )


@pytest.mark.parametrize(
    "write", [as_parquet, lambda table: as_parquet(table, row_group_size=7001), as_ipc]
)
def test_a_table_that_several_decoders_share_keeps_its_order(server, rng, write):
    table = large_table(rng, 300_000)
    described = server.upload(write(table))
    for format in ("arrow", "parquet"):
        assert stored(server, described, format).equals(table)
        part = stored(server, described, format, "&offset=131071&limit=140003")
        assert part.equals(table.slice(131071, 140003))


@pytest.mark.parametrize("nulls", [0, 0.1])
def test_words_that_are_looked_up_ahead_stay_in_their_rows(server, rng, nulls):
    """Most of a row group's words are known by then, and some are new to the end."""
    numbers = rng.zipf(1.3, 1_200_000) % 10**9
    numbers[600_000:660_000] = np.arange(60_000) + 10**9  # where all are new
    words = pa.array(numbers, mask=rng.random(len(numbers)) < nulls).cast(pa.string())
    table = pa.table({"word": words})
    content = as_parquet(table, row_group_size=20_000, use_dictionary=False, compression="none")
    assert stored(server, server.upload(content)).equals(table)


def test_files_can_be_appended(server, rng):
    days = [large_table(rng, rows) for rows in (40_001, 3, 0, 70_000)]
    for day, write in zip(days, [as_parquet, as_ipc] * 2):
        described = server.post("/arrays/days/append", write(day)).expect(201)
    assert stored(server, described, "parquet").equals(pa.concat_tables(days))


def test_the_widest_table_and_long_texts(server):
    table = pa.table({f"c{i}": [str(i), None] if i % 2 else [i, -i] for i in range(1000)})
    for content in (as_parquet(table, row_group_size=1), as_ipc(table)):
        assert stored(server, server.upload(content), "parquet").equals(table)
    error = refusal(server, as_ipc(table.append_column("more", [[1, 2]])), status=413)
    assert "1001 columns" in error["message"]
    table = pa.table({"x": ["a" * 3_000_000, None, "b" * 5_000_000, "c"] * 2, "y": range(8)})
    assert stored(server, server.upload(as_parquet(table))).equals(table)


def test_pandas(server):
    frame = pd.DataFrame(
        {
            "count": pd.array([2**60 + 1, None, 3], "Int64"),
            "city": pd.Categorical(["Oslo", None, "Rome"], ["Rome", "Bern", "Oslo"]),
            "at": pd.to_datetime(["2024-03-31 03:30", None, "1960-01-01 00:00"]).tz_localize("CET"),
            "price": [1.5, np.nan, 2.0],
        }
    )
    feather = io.BytesIO()
    frame.to_feather(feather)
    for content in (frame.to_parquet(), feather.getvalue(), gzip.compress(frame.to_parquet())):
        described = server.upload(content)
        assert described["warnings"] == []
        assert [column["missing"] for column in described["columns"]] == [1, 1, 1, 1]
        back = io.BytesIO(fetch(server, described, "parquet"))
        assert pq.read_table(back).to_pylist() == pa.table(frame).to_pylist()
        pd.testing.assert_frame_equal(
            pd.read_parquet(back)[["at", "price"]], frame[["at", "price"]]
        )

    described = server.upload(frame.set_axis(["x", "z", "y"]).to_parquet())
    assert stored(server, described)["__index_level_0__"].to_pylist() == ["x", "z", "y"]
    assert "index=False" in described["warnings"][0]
    assert server.upload(frame.set_index("price").to_parquet())["columns"][-1]["name"] == "price"
    assert "reset_index" in server.upload(frame.rename_axis("id").to_parquet())["warnings"][0]


@pytest.mark.parametrize("method", ["write_parquet", "write_ipc", "write_ipc_stream"])
def test_polars(server, rng, method):
    frame = pl.from_arrow(large_table(rng, 2000)).with_columns(
        day=pl.col("some").cast(pl.Int32).cast(pl.Date),
        at=pl.col("id").cast(pl.Datetime("ns", "UTC")),
    )
    out = io.BytesIO()
    getattr(frame.with_columns(pl.col("few").cast(pl.Categorical)), method)(out)
    described = server.upload(out.getvalue())
    assert described["warnings"] == []
    assert pl.read_parquet(fetch(server, described, "parquet")).equals(frame)
    assert pl.read_ipc_stream(fetch(server, described, "arrow")).equals(frame)


def rows_of(path, columns="*"):
    return duckdb.sql(f"SELECT {columns} FROM '{path}'").fetchall()


@pytest.mark.parametrize("version", ["V1", "V2"])
def test_duckdb(server, tmp_path, version):
    sent, back = tmp_path / "sent.parquet", tmp_path / "back.parquet"
    duckdb.sql(f"""COPY (
        SELECT i, nullif(i % 7, 0)::UTINYINT AS small, 'w' || nullif(i % 5, 0) AS word,
            md5(i::TEXT) AS digest, i % 2 = 0 AS even, DATE '2024-02-01' + i::INT AS day,
            TIMESTAMP '1969-12-31' + to_microseconds(i) AS moment, i / 3 AS real,
            to_days(i::INT) AS span, [i] AS list
        FROM range(5000) t(i)) TO '{sent}' (ROW_GROUP_SIZE 2048, PARQUET_VERSION {version})""")
    described = server.upload(sent.read_bytes())
    assert [text.split('"')[1] for text in described["warnings"]] == ["span", "list"]
    back.write_bytes(fetch(server, described, "parquet"))
    assert rows_of(back) == rows_of(sent, "* EXCLUDE (span, list)")


def test_tpch(server, tmp_path):
    tool = Path(sys.executable).with_name("tpchgen-cli")
    subprocess.run([tool, "parquet", "-s", "0.002", "--output-dir", tmp_path], check=True)
    paths = list(tmp_path.glob("*.parquet"))
    assert len(paths) == 8
    for path in paths:
        rows = stored(server, server.upload(path.read_bytes()), "parquet").to_pylist()
        assert rows == [
            {name: float(x) if isinstance(x, Decimal) else x for name, x in row.items()}
            for row in pq.read_table(path).to_pylist()
        ]


@pytest.mark.parametrize("writer", WRITERS)
def test_a_file_that_is_cut_off_is_refused(server, writer):
    content = WRITERS[writer](native_table())
    for length in (12, len(content) // 2, len(content) - 8, len(content) - 1):
        error = refusal(server, content[:length])
        assert error["code"] == "bad_file" and "cut off" in error["message"]


def test_two_streams_are_not_taken_for_the_first(server):
    assert "more bytes follow" in refusal(server, as_ipc(native_table()) * 2)["message"]


@pytest.mark.parametrize("writer", WRITERS)
def test_files_end_to_end_are_not_taken_for_the_first(server, writer):
    first, second = (WRITERS[writer](pa.table({"x": rows})) for rows in ([1, 2], [3, 4]))
    for content in (first + second, first + second + first):
        assert re.search("end to end|more bytes follow", refusal(server, content)["message"])


def test_files_within_values_are_values(server):
    def as_feather(table):
        sink = io.BytesIO()
        with pa.ipc.new_file(sink, table.schema) as writer:
            writer.write_table(table)
        return sink.getvalue()

    for write in (as_feather, lambda table: as_parquet(table, compression="none")):
        blob = write(pa.table({"x": [1]}))
        for value in (blob * 2, b"\xffPAR1PAR1 ARROW1ARROW1"):
            table = stored(server, server.upload(write(pa.table({"x": [value]}))))
            assert table["x"].to_pylist() == [value.hex()]


def test_page_checksums_are_verified(server, rng):
    values = rng.random(100_000)
    content = as_parquet(pa.table({"x": values}), write_page_checksum=True, compression="none")
    for whole in (content, fetch(server, server.upload(content), "parquet")):
        damaged = whole.replace(values[70_000].tobytes(), bytes(8))
        assert "CRC" in refusal(server, damaged)["message"]


@pytest.mark.parametrize("writer", WRITERS)
def test_damage_anywhere_ends_only_that_upload(server, rng, writer):
    content = WRITERS[writer](large_table(rng, 8))
    statuses = set()
    for at in rng.integers(8, len(content) - 4, 40):
        response = server.post("/arrays", content[:at] + rng.bytes(4) + content[at + 4 :])
        statuses.add(response.status)
        if response.status == 201:
            stored(server, response.json).validate(full=True)
    assert 400 in statuses and statuses <= {201, 400, 413}


@pytest.mark.parametrize("plaintext_footer", [False, True])
def test_an_encrypted_file_is_refused(server, plaintext_footer):
    from pyarrow.parquet.encryption import create_encryption_properties

    secret = create_encryption_properties(bytes(16), plaintext_footer=plaintext_footer)
    error = refusal(server, as_parquet(pa.table({"x": [1]}), encryption_properties=secret))
    assert error["code"] == "unsupported_format" and "encrypted" in error["message"]


def test_a_small_file_cannot_stand_for_too_much(start):
    daemon = start("--max-upload", "1M", "--device", "none")
    nulls = pa.Array.from_buffers(pa.null(), 2**50, [None])
    run = pa.RunEndEncodedArray.from_arrays([2**50], [b"one value"])
    for content in (
        as_parquet(pa.table({"x": np.zeros(200_000)})),
        as_parquet(pa.table({"x": ["a" * 2_000_000]}), compression="zstd"),
        as_ipc(pa.table({"x": nulls}), allow_64bit=True),
        as_ipc(pa.table({"x": run}), allow_64bit=True),
    ):
        assert "once decoded" in refusal(daemon, content, status=413)["message"]

    # A compressed buffer starts with the size that it claims to inflate to.
    content = as_ipc(pa.table({"x": np.zeros(1000)}), compression="zstd")
    claim = b"%s\x28\xb5\x2f\xfd"
    bomb = content.replace(
        claim % (8000).to_bytes(8, "little"), claim % (3 << 30).to_bytes(8, "little")
    )
    assert "more memory" in refusal(daemon, bomb, status=413)["message"]
