"""Numbers cross JSON exactly, in both directions, and malformed JSON is refused."""

import json
import math
from decimal import Decimal, localcontext

import numpy as np
import pytest
from answers import assert_same_bits
from harness import INTEGER_DTYPES, typed
from hypothesis import given
from hypothesis import strategies as st


def stored(server, text, query=""):
    return server.download(server.upload(text, query=query)["id"])


def printed(server, array):
    return server.request("GET", f"/arrays/{server.upload(array)['id']}/data").body.decode()


def job_text(server, text):
    return server.post("/jobs?wait=60", '{"kind":"sort","keys":' + text + "}")


@pytest.fixture
def doubles(rng):
    bits = rng.integers(0, 2**64, 20_000, dtype="uint64").view("float64")
    edges = [0.0, -0.0, 0.1 + 0.2, 5e-324, 2.2250738585072014e-308, 1.7976931348623157e308]
    edges += [1e-5, 1e-4, 1e15, 1e16, 1e22, 1e23, 5000000000000001.0, 2.0**53 + 2]
    everyday = rng.normal(size=5_000) * 10.0 ** rng.integers(-8, 20, 5_000)
    prices = rng.integers(-(10**9), 10**9, 5_000) / 100
    return np.concatenate([bits[np.isfinite(bits)], edges, everyday, prices])


def test_doubles_are_read_exactly(server, doubles):
    assert_same_bits(stored(server, doubles.tolist()), doubles)


def test_doubles_are_printed_as_python_prints_them(server, doubles):
    assert printed(server, doubles) == json.dumps(doubles.tolist(), separators=(",", ":"))


def test_powers_of_two_read_back(server):
    powers = 2.0 ** np.arange(-1074, 1024)
    assert_same_bits(np.array(json.loads(printed(server, powers))), powers)


def test_digits_far_down_decide_a_tie(server, doubles):
    texts = []
    with localcontext(prec=2000):
        for value in doubles[::100].tolist():
            tie = (Decimal(value) + Decimal(math.nextafter(value, 0))) / 2
            texts += [f"{x:e}" for x in (tie, tie.next_plus(), tie.next_minus())]
    assert_same_bits(stored(server, f"[{','.join(texts)}]"), [float(text) for text in texts])


@given(st.lists(st.tuples(st.integers(-(2**65), 2**65), st.integers(-30, 30)), min_size=1))
def test_any_digits_and_exponent_round_correctly(server, parts):
    texts = [f"{digits}e{exponent}" for digits, exponent in parts]
    assert_same_bits(stored(server, f"[{','.join(texts)}]"), [float(text) for text in texts])


@pytest.mark.parametrize("dtype", INTEGER_DTYPES)
def test_an_integer_type_takes_its_whole_range_and_no_more(server, dtype):
    limits = np.iinfo(dtype)
    ends = np.array([limits.min, limits.min + 1, 0, limits.max - 1, limits.max], dtype)
    assert_same_bits(stored(server, ends.tolist(), f"?dtype={dtype}"), ends)
    assert json.loads(printed(server, ends)) == ends.tolist()
    for beyond in (limits.min - 1, limits.max + 1, 0.5, "NaN"):
        error = server.post(f"/arrays?dtype={dtype}", [0, beyond]).error()
        assert "element 1" in error["message"] and str(beyond) in error["message"]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_what_json_lacks_is_spelled_as_text(server, dtype):
    values = np.array([np.nan, np.inf, -np.inf, 0.1], dtype)
    assert json.loads(printed(server, values)) == typed(values)["data"]
    assert_same_bits(stored(server, typed(values)["data"], f"?dtype={dtype}"), values)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[]", np.array([], "int64")),
        ("[1, -9223372036854775808]", np.array([1, -(2**63)], "int64")),
        ("[1, 9223372036854775808]", np.array([1, 2**63], "uint64")),
        ("[1, 2.0]", np.array([1.0, 2.0])),
        ("[1, 9223372036854775808, 1e0]", np.array([1.0, 2.0**63, 1.0])),
        ('[1, "NaN"]', np.array([1, np.nan])),
        ('["Infinity"]', np.array([np.inf])),
        ('["NaN", "Nancy"]', np.array(["NaN", "Nancy"])),
        (r'["\u00e9\ud83d\ude00", "\"\n", ""]', np.array(["é😀", '"\n', ""])),
        ("[[1, 2], [3, 18446744073709551615]]", np.array([[1, 2], [3, 2**64 - 1]], "uint64")),
    ],
)
def test_a_list_gets_the_narrowest_type_that_keeps_it(server, text, expected):
    actual = stored(server, text)
    assert actual.shape == expected.shape
    assert_same_bits(actual, expected)


def test_a_whole_number_with_a_point_stays_exact(server):
    actual = stored(server, "[9007199254740993.0, 1e18, 120e-1]", "?dtype=int64")
    assert actual.tolist() == [9007199254740993, 10**18, 12]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[18446744073709551616]", "neither int64 nor uint64"),
        ("[-9223372036854775809]", "neither int64 nor uint64"),
        ("[1e309]", "beyond float64"),
        ("[-1, 9223372036854775808]", "negative"),
        ("[9007199254740993, 0.5]", "would round"),
        ('[1, "one"]', "numbers or texts"),
        ('["one", 1]', "among texts"),
        ("[1, null]", "NaN"),
        ("[true]", "1 or 0"),
        ("[1, [2]]", "is a list"),
        ("[[1, 2], [3]]", "every row"),
        ("[[1.5]]", "unsigned integers"),
    ],
)
def test_a_list_that_no_type_keeps_is_refused(server, text, cause):
    assert cause in server.post("/arrays", text).error()["message"]
    error = job_text(server, text).error()
    assert cause in error["message"] and error["field"] == "keys"


def test_float32_refuses_what_would_become_infinite(server):
    assert "1e39" in server.post("/arrays?dtype=float32", "[1e39]").error()["message"]


@pytest.mark.parametrize(
    "text",
    [
        *(b"[01]", b"[1.]", b"[.5]", b"[+1]", b"[1e]", b"[-]", b"[0x10]", b"[NaN]", b"[1,]"),
        *(b"[1 2]", b"[1", b"[1]]", b'["a]', b'["\n"]', b'["\\x"]', b'["\\u12"]', b'["\\u0000"]'),
        *(b'["\\ud83d"]', b'["\\ude00"]', b"['a']"),
    ],
)
def test_malformed_json_is_refused(server, text):
    assert server.post("/arrays?format=json", text).error()["code"] == "invalid_json"
    assert job_text(server, text.decode()).error()["code"] == "invalid_json"


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b'{"kind":"sort","keys":[1]} x',
        b'{"kind":"sort","keys":[1],"keys":[2]}',
        b'{"kind":"sort","keys":["\xff"]}',
        b'{"kind":"sort","keys":["\xed\xa0\x80"]}',
        b"[" * 100_000,
    ],
    ids=["empty", "trailing", "repeated", "latin", "surrogate", "deep"],
)
def test_what_cjson_would_let_through_is_refused(server, body):
    assert server.post("/jobs", body).error()["code"] == "invalid_json"


def test_an_error_gives_the_line_and_column(server):
    assert "line 2, column 10" in server.post("/jobs", '{\n "kind": sort}').error()["message"]


def test_a_record_repeats_the_request_digit_for_digit(server):
    keys = "[18446744073709551615,9007199254740993]"
    body = b'\xef\xbb\xbf{"kind":"sort","keys":%b}' % keys.encode()
    record = server.post("/jobs?wait=60", body).expect(200)
    assert record["request"]["keys"] == json.loads(keys)
    assert record["result"]["keys"]["data"] == sorted(json.loads(keys))


def test_a_late_float_widens_a_list_longer_than_the_reading_window(server, rng):
    values = [*rng.integers(0, 10**12, 400_000).tolist(), 0.5]
    assert_same_bits(stored(server, values), np.array(values, "float64"))
