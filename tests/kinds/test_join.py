"""join, against DuckDB."""

import itertools
import re

import numpy as np
import pytest
import tables
from harness import SANITIZED_BINARY
from hypothesis import given
from hypothesis import strategies as st
from samples import edges
from tables import answer, assert_same_table, generate, inline, upload

HOWS = ["inner", "left", "full", "semi", "anti"]


def joined(a, b, on, how):
    """DuckDB's answer, with the names and the order that join promises."""
    on = on if isinstance(on, dict) else {name: name for name in on}
    own = [name for name in a if name not in on]
    other = [] if how in ("semi", "anti") else [name for name in b if name not in on.values()]
    columns = [f"coalesce(a.{x}, b.{y}) {x}" if how == "full" else f"a.{x}" for x, y in on.items()]
    columns += [f"a.{name} {name}{'_a' * (name in other)}" for name in own]
    columns += [f"b.{name} {name}{'_b' * (name in a)}" for name in other]
    equal = " AND ".join(f"a.{x} = b.{y}" for x, y in on.items())
    order = "a.rowid" if how in ("semi", "anti") else "a.rowid NULLS LAST, b.rowid"
    sql = f"SELECT {', '.join(columns)} FROM a {how} JOIN b ON {equal} ORDER BY {order}"
    return tables.expected(tables.database(a=a, b=b), sql)


def check(daemon, a, b, on, hows=HOWS):
    """Returns the last record."""
    refs = {"a": upload(daemon, a), "b": upload(daemon, b)}
    records = daemon.jobs([{"kind": "join", **refs, "on": on, "how": how} for how in hows])
    for how, record in zip(hows, records):
        assert_same_table(answer(daemon, record), joined(a, b, on, how), context=how)
    return records[-1]


def lists(daemon, **fields):
    return answer(daemon, daemon.job("join", **fields))


def columns(**data):
    return {"columns": data}


def typed(dtype, *data):
    return {"dtype": dtype, "data": list(data)}


@pytest.mark.parametrize("dtype", tables.SQL_TYPES)
def test_keys_of_each_type(clerkd, rng, dtype):
    a = generate(rng, 90, distinct=40, x="int8", k=dtype)
    b = generate(rng, 30, distinct=60, k=dtype, y="float32")
    check(clerkd, a, b, ["k"])
    check(clerkd, b, a, ["k"], ["full", "anti"])


def test_columns_of_each_type_and_their_names(clerkd, rng):
    a, b = generate(rng, 60, distinct=50), generate(rng, 40, distinct=70)
    record = check(clerkd, a, b, {"int32": "int16"}, ["semi", "full"])
    assert [name for name in record["result"] if "int16" in name or "int32" in name] == [
        *["int32", "int16", "uint16_a", "uint32_a"],
        *["int32_b", "uint16_b", "uint32_b"],
    ]
    assert record["result"]["date_b"]["dtype"] == "date"


@given(
    seed=st.integers(0, 2**32),
    rows=st.tuples(*[st.sampled_from([0, 1, 7, 300])] * 2),
    dtypes=st.lists(st.sampled_from(list(tables.SQL_TYPES)), min_size=1, max_size=4),
    distinct=st.sampled_from([3, 8, 100]),
    missing=st.sampled_from([0, 0.1, 1]),
    how=st.sampled_from(HOWS),
)
def test_any_keys(clerkd, seed, rows, dtypes, distinct, missing, how):
    rng = np.random.default_rng(seed)
    keys = {f"k{i}": dtype for i, dtype in enumerate(dtypes)}
    a = generate(rng, rows[0], distinct, missing, v="text", **keys)
    b = generate(rng, rows[1], distinct, 0.05, **keys, v="int64")
    check(clerkd, a, b, list(keys), [how])


@pytest.mark.parametrize(("spacing", "algorithm"), [(1, "direct"), (2**50 + 1, "hash")])
def test_unique_keys_on_either_side(clerkd, rng, spacing, algorithm):
    few = {"k": (rng.permutation(3000) - 1500) * spacing, "x": np.arange(3000)}
    many = {"k": rng.integers(-2000, 1000, 9000) * spacing, "y": np.arange(9000)}
    assert check(clerkd, many, few, ["k"])["algorithm"] == algorithm
    check(clerkd, few, many, ["k"])
    many["k"] = rng.choice(few["k"], 9000)
    check(clerkd, many, few, ["k"], ["inner", "left"])


def test_one_giant_key_beside_rows_without_a_match(clerkd):
    a = {"k": np.r_[7, np.arange(100, 9100), 7, 8], "x": np.arange(9003)}
    b = {"k": np.r_[np.full(5000, 7), 8], "y": np.arange(5001)}
    check(clerkd, a, b, ["k"], ["inner", "left"])
    check(clerkd, b, a, ["k"], ["inner"])


def test_keys_that_fill_several_words(clerkd, rng):
    values = edges("int64")[-4:]
    a, b = ({name: rng.choice(values, rows) for name in "pqr"} for rows in (200, 50))
    check(clerkd, a, b, ["p", "q", "r"])


def test_numbers_of_different_types_match_only_where_equal(clerkd):
    """DuckDB would round some of these, so Python is the judge."""
    dtypes = ["int8", "int32", "int64", "uint8", "uint64", "float32", "float64"]
    for one, other in itertools.product(dtypes, dtypes):
        a, b = edges(one), edges(other)
        found = lists(
            clerkd,
            a=inline({"k": a, "i": np.arange(len(a))}),
            b=inline({"k": b, "j": np.arange(len(b))}),
            on=["k"],
        )
        pairs = itertools.product(enumerate(a.tolist()), enumerate(b.tolist()))
        equal = [(i, j) for (i, x), (j, y) in pairs if x == y]
        assert list(zip(found["i"], found["j"])) == equal, (one, other)


@pytest.mark.parametrize(
    ("one", "other", "both"),
    [
        ("int8", "uint8", "int16"),
        ("uint64", "int64", "int64"),
        ("int64", "float32", "float64"),
        ("float64", "int32", "float64"),
        ("date", "timestamp", "timestamp"),
    ],
)
def test_a_full_join_widens_its_key(clerkd, rng, one, other, both):
    a, b = generate(rng, 50, k=one, x="int8"), generate(rng, 20, k=other)
    if one == "date":
        b["k"][:9] = a["k"][:9]
    assert check(clerkd, a, b, ["k"], ["full"])["result"]["k"]["dtype"] == both
    assert check(clerkd, b, a, ["k"], ["full"])["result"]["k"]["dtype"] == both


def test_timestamps_of_different_units(clerkd):
    seconds = columns(t=typed("timestamp", "9999-01-01", "1969-12-31T23:59:59", "2024-01-01"))
    nanos = ["1969-12-31T23:59:59", "2024-01-01T00:00:00.000000001"]
    for more in [], ["2000-01-01"] * 2:  # so that each side is the indexed one
        b = columns(t=typed("timestamp", *nanos, *more))
        result = clerkd.job("join", a=seconds, b=b, on=["t"])["result"]
        assert result["t"]["data"] == ["1969-12-31T23:59:59"]
        assert clerkd.refusal("join", a=seconds, b=b, on=["t"], how="full")["code"] == "overflow"


def test_an_empty_cell_is_missing_and_an_empty_text_is_not(clerkd):
    cells = clerkd.upload(b"k,note\nx,\n,two\n", query="?header=true")["id"]
    texts = upload(clerkd, {"k": np.array(["", "x", "y"]), "n": np.arange(3)})
    assert lists(clerkd, a=cells, b=texts, on=["k"], how="full") == {
        "k": ["x", None, "", "y"],
        "note": [None, "two", None, None],
        "n": [1, None, 0, 2],
    }
    assert lists(clerkd, a=cells, b=cells, on=["k"], how="anti") == {"k": [None], "note": ["two"]}
    assert lists(clerkd, a=texts, b=texts, on=["k"], how="semi")["n"] == [0, 1, 2]
    for copies in 1, 1001:  # a long list is stored
        assert lists(clerkd, a=texts, b=[""] * copies, on=["k"], how="semi")["n"] == [0]


def test_a_key_without_values_goes_with_any_type(clerkd):
    a, b = columns(k=["x", "y"]), columns(k=["NaN"], n=[5])
    assert lists(clerkd, a=a, b=b, on="k", how="full") == {
        "k": ["x", "y", None],
        "n": [None, None, 5],
    }
    assert lists(clerkd, a=b, b=a, on="k", how="full")["k"] == [None, "x", "y"]


def test_a_lone_array_is_the_key(server):
    a = columns(id=[1, 2, 3], x=[4, 5, 6])
    assert lists(server, a=a, b=[3, 1], on=["id"], how="anti") == {"id": [2], "x": [5]}
    assert lists(server, a=[3, 1], b=a, on=["id"]) == {"id": [3, 1], "x": [6, 4]}


def test_wide_tables(server):
    table = upload(server, {f"c{i}": np.array([i, i + 1]) for i in range(500)})
    found = lists(server, a=table, b=table, on={"c1": "c0"})
    assert (len(found), found["c499_a"], found["c499_b"]) == (999, [499], [500])


@pytest.mark.parametrize("how", HOWS)
@pytest.mark.parametrize("unique", [False, True])
def test_max_rows(server, rng, how, unique):
    many = generate(rng, 80, k="int32")
    few = {"k": np.arange(5, 30)} if unique else generate(rng, 25, 40, k="int32")
    for a, b in (many, few), (few, many):
        rows = len(joined(a, b, ["k"], how)["k"])
        fields = {"a": inline(a), "b": inline(b), "on": ["k"], "how": how}
        assert len(lists(server, **fields, max_rows=rows)["k"]) == rows
        error = server.failure("join", **fields, max_rows=rows - 1)
        assert (error["code"], error["count"]) == ("too_large", rows)


def test_a_count_past_32_bits_is_exact(clerkd):
    ones = columns(k=np.ones(70_001, np.int8))
    error = clerkd.failure("join", a=ones, b=ones, on=["k"])
    assert (error["code"], error["count"]) == ("too_large", 70_001**2)


@pytest.mark.parametrize("shape", ["auto", "gpu"])
def test_only_the_smaller_side_must_fit(start, rng, shape):
    daemon = start("--device-memory", "128K", "--kernel-shape", shape, binary=SANITIZED_BINARY)
    large = generate(rng, 14_000, 20_000, k="text", n="int64", x="float64", t="text")
    small = generate(rng, 600, 900, k="text", y="date")
    check(daemon, large, small, ["k"])
    check(daemon, small, large, ["k"])

    # One slice yields more than the device holds, and b's columns fit only in part.
    wide = generate(rng, 900, 3, k="int8", **{f"v{i}": "int64" for i in range(12)})
    check(daemon, generate(rng, 20, 3, k="int8"), wide, ["k"], ["left"])

    random = columns(k={"random": {"n": 50_000, "min": 0, "max": 99}})
    random["columns"]["v"] = random["columns"]["k"]
    found = daemon.run("join", a=columns(k=[9, 3]), b=random, on=["k"])
    assert len(found["k"]) > 500 and np.array_equal(found["k"], found["v"])

    error = daemon.failure("join", a=random, b=random, on=["k"])
    needed, there = map(int, re.findall(r"\d+", error["message"]))
    assert (error["code"], there) == ("device_memory", 128 << 10) and needed > there


def test_the_bytes_that_a_failure_names_are_enough(start):
    words = columns(k=[f"w{i}" for i in range(40_000)])
    fields = {"a": words, "b": words, "on": "k", "how": "full"}
    error = start("--device-memory", "128K").failure("join", **fields)
    needed = re.search(r"\d+", error["message"])[0]
    assert len(start("--device-memory", needed).run("join", **fields)["k"]) == 40_000


def test_in_a_pipeline_and_on_a_job_s_output(clerkd, rng):
    a = generate(rng, 300, 50, k="text", x="int32")
    b = generate(rng, 40, 70, k="text", n="int16")
    c = generate(rng, 30, 70, n="int64", day="date")
    first = {"kind": "join", "a": upload(clerkd, a), "b": upload(clerkd, b), "on": ["k"]}
    second = {"kind": "join", "b": upload(clerkd, c), "on": ["n"], "how": "full"}
    for how in "inner", "full":
        source = clerkd.submit(**first, how=how)
        chained = clerkd.job(**second, a=f"job_{source['id']}")
        steps = [{"name": "ab", **first, "how": how}, {**second, "a": "ab"}]
        piped = answer(clerkd, clerkd.job("pipeline", steps=steps, repeat=2))
        assert_same_table(piped, answer(clerkd, chained))
        assert list(piped) == ["n", "k", "x", "day"] and len(piped["n"]) > 100


@pytest.mark.parametrize("memory", ["1G", "2M", "700K"])
def test_missing_values_pass_from_step_to_step(start, rng, memory):
    """They stay on the device in one piece, in several, or until their room is needed."""
    daemon = start("--device-memory", memory, "--kernel-shape", "gpu", binary=SANITIZED_BINARY)
    a = {"k": np.r_[rng.integers(40, size=25_000), rng.integers(70, size=15_000)]}
    b = {"k": np.arange(50), **generate(rng, 50, 30, 0, n="int64", t="text")}
    b["t"][:] = np.ma.masked_where(b["k"] > 45, b["t"])
    c = generate(rng, 6, 30, n="int32", t="text")
    first = {"kind": "join", "a": upload(daemon, a), "b": inline(b), "on": "k", "how": "left"}
    source = daemon.submit(**first)
    for on in "n", "t":
        second = {"kind": "join", "b": inline(c), "on": on, "how": "anti"}
        chained = answer(daemon, daemon.job(**second, a=f"job_{source['id']}"))
        steps = [{"name": "ab", **first}, {**second, "a": "ab"}]
        assert answer(daemon, daemon.job("pipeline", steps=steps)) == chained
        assert None in chained["n"] and None in chained["t"]
    steps = [{"name": "ab", **first}, {"kind": "scan", "values": "ab:n"}]
    gaps = np.count_nonzero(a["k"] >= 50)
    piped = daemon.failure("pipeline", steps=steps)
    for error in piped, daemon.refusal("scan", values=f"job_{source['id']}:n"):
        assert f"no value in {gaps} of" in error["message"] and "a query" in error["message"]


def test_columns_that_no_later_step_reads_are_left_out(server):
    pairs = {"a": columns(x=[7, 8, 9], k=[1, 2, 3]), "b": columns(k=[3, 1], y=[5, 6]), "on": "k"}
    steps = [
        {"name": "pairs", "kind": "join", **pairs},
        {"kind": "join", "a": columns(y=[4, 5, 6]), "b": "pairs", "on": "y", "how": "semi"},
    ]
    assert server.run("pipeline", steps=steps)["y"].tolist() == [5, 6]


def test_a_table_still_to_come_is_checked_when_it_has(start):
    daemon = start()
    daemon.post("/queue/pause").expect(200)
    source = daemon.submit("sort", keys=[2, 1], values=[5, 6])
    fields = {"a": f"job_{source['id']}", "b": columns(keys=[2])}
    good, bad = (daemon.submit("join", **fields, on=[name]) for name in ("keys", "key"))
    daemon.post("/queue/resume").expect(200)
    assert answer(daemon, daemon.wait(good)) == {"keys": [2], "values": [5]}
    assert '"keys"' in daemon.wait(bad)["error"]["message"]


@pytest.mark.parametrize(
    ("fields", "field", "words"),
    [
        ({"on": ["custmer"]}, "on", 'a has no column "custmer"; the nearest name is "customer"'),
        ({"on": {"customer": "ID"}}, "on", 'b has no column "ID"; the nearest name is "id"'),
        ({"on": ["id", "id"]}, "on", "twice"),
        ({"on": {"customer": "id"}}, "on", "a.columns.customer is text and b.columns.id is int64"),
        ({"on": []}, "on", "1 to 16"),
        ({"on": [1]}, "on", "1 to 16"),
        ({"on": {"id": None}}, "on", "1 to 16"),
        ({"on": 5}, "on", "1 to 16"),
        ({"how": "right"}, "how", "inner, left"),
        ({"b": {"id": [1]}}, "b", 'write a table as {"columns"'),
        ({"b": [1], "on": ["id", "customer"]}, "on", "one array"),
        ({"b": columns(id=[1], x=[1, 2])}, "b.columns.x", "equally long"),
        ({"b": columns(id=[1], x=[[1, 2]])}, "b.columns.x", "one-dimensional"),
        ({"b": columns(id=[1], customer=[1], customer_a=[1])}, "b.columns.customer_a", "two col"),
        ({"b": columns(id=typed("bool", True))}, "on", "cannot be equal"),
        ({"a": [-1], "b": [2**63], "how": "full"}, "on", "no one type"),
        (
            {"a": typed("timestamp", "2024-01-01T00:00Z"), "b": typed("date", "2024-01-01")},
            "on",
            "a has a time zone",
        ),
    ],
)
def test_refusals(server, fields, field, words):
    job = {"a": columns(id=[1], customer=["x"]), "b": columns(id=[1], paid=[2]), "on": ["id"]}
    error = server.refusal("join", **{**job, **fields})
    assert error["field"] == field and words in error["message"], error


def oclgrind_jobs():
    rng = np.random.default_rng(5)
    many = generate(rng, 1100, 400, 0, k="float64", n="int32", t="text")
    few = {**generate(rng, 90, 300, 0, k="float32", t="text"), "n": rng.permutation(90)}
    one, other = inline(many), inline(few)
    yield {"a": one, "b": other, "on": ["n"]}
    yield {"a": other, "b": one, "on": ["k"]}
    yield {"a": other, "b": one, "on": ["n", "t"], "how": "anti"}
    keys = [inline({"t": table["t"]}) for table in (many, few)]
    yield {"a": keys[0], "b": keys[1], "on": ["t"], "how": "full"}


OCLGRIND_JOBS = [{"kind": "join", **fields} for fields in oclgrind_jobs()]
