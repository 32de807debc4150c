"""Seeded tables, the same in the daemon and in DuckDB, and comparisons of their answers.

A table is a dict of NumPy arrays. A masked element is missing, and so is NaN.
"""

import datetime
import json
import math
import tempfile
from urllib.parse import quote, urlencode

import duckdb
import numpy as np
from samples import words

SQL_TYPES = {
    "int8": "TINYINT",
    "int16": "SMALLINT",
    "int32": "INTEGER",
    "int64": "BIGINT",
    "uint8": "UTINYINT",
    "uint16": "USMALLINT",
    "uint32": "UINTEGER",
    "uint64": "UBIGINT",
    "float32": "FLOAT",
    "float64": "DOUBLE",
    "text": "VARCHAR",
    "bool": "BOOLEAN",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
}
SPELLED = {math.inf: "Infinity", -math.inf: "-Infinity"}


def column(rng, dtype, rows, distinct=20, missing=0.0):
    """Up to `distinct` different values, and that share of missing ones."""
    codes = rng.integers(distinct, size=rows)
    if dtype == "text":
        values = words(rng, rows, distinct)
    elif dtype == "bool":
        values = codes % 2 == 1
    elif dtype == "date":
        values = np.datetime64("2023-11-20") + codes * 11
    elif dtype == "timestamp":
        values = np.datetime64("2023-12-30T22:00:00.000") + codes * 25_200_250
    elif dtype.startswith("float"):
        values = ((codes - distinct // 4) / 4).astype(dtype)
    else:
        values = (codes - (0 if dtype.startswith("u") else distinct // 4)).astype(dtype)
    return np.ma.array(values, mask=rng.random(rows) < missing)


def generate(rng, rows, distinct=20, missing=0.1, **dtypes):
    """A table with a column for each NAME=DTYPE; without any, one of each type, named for it."""
    dtypes = dtypes or {dtype: dtype for dtype in SQL_TYPES}
    return {name: column(rng, dtype, rows, distinct, missing) for name, dtype in dtypes.items()}


def dtype_of(array):
    if array.dtype.kind == "M":
        return "date" if array.dtype == "M8[D]" else "timestamp"
    return "text" if array.dtype.kind == "U" else array.dtype.name


def json_values(array):
    values = np.ma.getdata(array)
    values = np.datetime_as_string(values) if values.dtype.kind == "M" else values
    return [
        None if is_masked or value != value else SPELLED.get(value, value)
        for value, is_masked in zip(values.tolist(), np.ma.getmaskarray(array).tolist())
    ]


def json_lines(table):
    rows = zip(*map(json_values, table.values()))
    return "".join(json.dumps(dict(zip(table, row))) + "\n" for row in rows).encode()


def inline(table):
    """The table as a job can carry it. Unlike an upload, it may have no rows."""
    typed = {
        name: {"dtype": dtype_of(array), "data": json_values(array)}
        for name, array in table.items()
    }
    return {"columns": typed}


def upload(daemon, table, name=None):
    """Stores the table with its types, and returns what a job takes for it."""
    if not len(next(iter(table.values()))):
        return inline(table)
    options = {f"dtype.{column}": dtype_of(array) for column, array in table.items()}
    query = urlencode({"format": "jsonl", **options}, quote_via=quote)
    return daemon.upload(json_lines(table), name, f"?{query}")["id"]


def database(**tables):
    """A DuckDB that has these tables. `rowid` is a row's place in its table."""
    connection = duckdb.connect(config={"threads": 1})
    for name, table in tables.items():
        types = {column: SQL_TYPES[dtype_of(array)] for column, array in table.items()}
        with tempfile.NamedTemporaryFile() as file:
            file.write(json_lines(table))
            file.flush()
            connection.execute(
                f"CREATE TABLE {name} AS FROM read_json(?, format = 'nd', columns = {types})",
                [file.name],
            )
    return connection


def plain(value):
    return None if value != value else value


def expected(connection, sql):
    """DuckDB's answer, as a dict of lists with None for what is missing."""
    cursor = connection.execute(sql)
    rows = cursor.fetchall()
    return {each[0]: [plain(row[i]) for row in rows] for i, each in enumerate(cursor.description)}


READERS = {
    "float32": float,
    "float64": float,
    "date": datetime.date.fromisoformat,
    "timestamp": lambda text: datetime.datetime.fromisoformat(text.rstrip("Z")),
}


def answer(daemon, record):
    """A job's arrays in that same form."""
    assert record["status"] == "succeeded", record["error"]
    lists = {}
    for name, array in record["result"].items():
        data = array.get("data") or daemon.get(f"/arrays/{quote(array['id'], safe='')}/data")
        read = READERS.get(array["dtype"], lambda value: value)
        lists[name] = [None if value is None else plain(read(value)) for value in data]
    return lists


def assert_same_table(actual, wanted, rtol=0.0, atol=0.0, context=""):
    """The same names and rows, in the same order. The tolerances are for floats alone."""
    assert list(actual) == list(wanted), context
    for name, values in wanted.items():
        assert len(actual[name]) == len(values), (context, name, len(actual[name]), len(values))
        for row, (got, value) in enumerate(zip(actual[name], values)):
            is_close = (
                isinstance(got, float)
                and isinstance(value, float)
                and math.isclose(got, value, rel_tol=rtol, abs_tol=atol)
            )
            assert got == value or is_close, (context, name, row, got, value)
