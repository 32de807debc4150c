"""Data of pandas, Polars and Arrow reaches the daemon exactly, or is refused with the mend.

`make test-system` runs this in an environment of its own, which has those three and NumPy 2.
"""

import datetime
import decimal
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from answers import assert_same
from harness import ROOT

sys.path.insert(0, str(ROOT / "clients/python"))
import clerkd  # noqa: E402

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


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_only_floats_can_be_missing(client, form):
    for values in ([ODD, -1, ODD], ["NaN", "", "雪"], [0.1, -2.0, 0.1]):
        assert_arrives(client, form(pa.array(values)), np.array(values))
    assert_arrives(client, form(pa.array([True, False])), np.array([1, 0], "uint8"))
    assert_arrives(client, form(pa.array([0.1, None, 2.0])), np.array([0.1, np.nan, 2.0]))
    for values in ([ODD, None, 1], [1, None, 2], ["a", None, "b"], [True, None, False]):
        assert_refused(client, form(pa.array(values)), "row 1 .* is null.*fill_null")


def test_floats_keep_their_width_beside_a_null(client):
    for data in (pd.Series([0.1, None], dtype="Float32"), pl.Series([0.1, None], dtype=pl.Float32)):
        assert_arrives(client, data, np.array([0.1, np.nan], "float32"))


@pytest.mark.parametrize("frame", FRAMES)
def test_a_frames_columns_are_not_forced_into_one_type(client, frame):
    codes = np.array([[2**64 - 1, 1], [ODD, 2]], "uint64")
    stored = client.upload(frame({"a": codes[:, 0], "b": codes[:, 1]}))
    assert_same(client.download(stored), codes)
    assert_refused(client, frame({"a": [ODD], "b": [0.5]}), "give each apart")
    gaps = pd.array([ODD, None]) if frame is pd.DataFrame else [ODD, None]
    assert_refused(client, frame({"a": gaps}), "is null")


def test_what_numpy_would_change(client):
    hidden = pa.array([ODD, None]).dictionary_encode(null_encoding="encode")
    day = datetime.datetime(2024, 1, 1)
    for data, mend in [
        (pd.Series(pd.arrays.ArrowExtensionArray(hidden)), "without nulls"),
        (pl.Series([[ODD, None]], dtype=pl.Array(pl.UInt64, 2)), "without nulls"),
        (pl.Series([{"a": ODD, "b": 0.5}]), "one type"),
        (pl.Series(["a\0", "a"]), "NUL"),
        (pd.Series(["a", np.nan], dtype=object), "fillna"),
        (pd.Series([ODD, np.nan], dtype=object), "rounded"),
        (pa.array([decimal.Decimal("0.1")]), "Decimal.*astype"),
        (pl.Series([day]), "astype"),
        (pd.Series([day]).dt.tz_localize("UTC"), "astype"),
        (np.array(["a", None], np.dtypes.StringDType(na_object=None)), "NoneType"),
    ]:
        assert_refused(client, data, mend)
    with pytest.raises(TypeError, match="NAType"):
        client.sort([1, pd.NA])
