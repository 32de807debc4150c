"""query, against DuckDB. Each new shape of query builds a program, so a few ask for much."""

import numpy as np
import pytest
import tables
from harness import on_gpu
from queries import Twins
from tables import answer, generate

NUMERIC = ["sum", "mean", "var", "std"]
GENERAL = ["count", "min", "max", "first", "last"]
SIZES = pytest.mark.parametrize("rows", [300, 20_000], ids=["small", "large"])

CHECKED_TABLE = {
    "columns": {
        "k": [n * 7 % 5 for n in range(1100)],
        "far": [n % 40 << 40 for n in range(1100)],
        "x": [(n * 37 % 101 - 50) * 2.0 ** (n % 3 * 60) for n in range(1100)],
    }
}
OCLGRIND_JOBS = [
    {"kind": "query", "table": CHECKED_TABLE, **fields}
    for fields in [
        {"by": ["k"], "select": {"s": "sum(x)", "v": "std(x)", "m": "median(x)", "f": "first(x)"}},
        {"by": ["far"], "where": "k > 0", "select": {"d": "count_distinct(k)", "top": "max(x)"}},
        {"order_by": ["-x"], "limit": 2, "per": ["k"], "where": "far > 0"},
    ]
]


def calls(ops, *names):
    return {f"{op}_{name}": f"{op}({name})" for name in names for op in ops}


def columns(**data):
    return {"columns": data}


def lists(daemon, table, **fields):
    return answer(daemon, daemon.job("query", table=table, **fields))


@SIZES
def test_every_aggregate(clerkd, rng, rows):
    table = generate(rng, rows, 40, k="int16", n="int64", x="float64", t="text", d="date")
    table["x"] = table["x"] * rng.random(rows)
    table["n"][table["k"] == 3] = np.ma.masked
    twins = Twins(clerkd, table)
    select = {
        **calls(NUMERIC + GENERAL, "n", "x"),
        **calls(["min", "last"], "t", "d"),
        "rows": "count()",
        "r": "corr(n, x)",
        "middle": "median(x)",
        "tenth": "quantile(n, 0.1)",
        "words": "count_distinct(t)",
        "range": "max(n) - min(x)",
    }
    record = twins.check(by=["k"], select=select)
    assert record["algorithm"] == ("small" if rows < 1000 else "groups")
    types = {name: array["dtype"] for name, array in record["result"].items()}
    assert [types[name] for name in ["k", "sum_n", "mean_n", "min_t", "last_d", "words"]] == [
        *["int16", "int64", "float64", "text", "date", "int64"]
    ]


@SIZES
def test_keys_of_every_type(clerkd, rng, rows):
    twins = Twins(clerkd, generate(rng, rows, 3))
    twins.check(by=list(tables.SQL_TYPES), select={"n": "count()"})
    twins.check(by=["text", "bool"])


def test_keys_at_the_ends_of_their_types(release, rng):
    ends = {
        "i": [-(2**63), -1, 0, 2**63 - 1],
        "u": [0, 2**63, 2**64 - 1],
        "f": [-np.inf, -1e-310, 0.0, 1e308, np.inf],
    }
    types = {"i": "int64", "u": "uint64", "f": "float64"}
    table = {
        name: np.ma.array(
            rng.choice(np.array(values, types[name]), 2000), mask=rng.random(2000) < 0.2
        )
        for name, values in ends.items()
    }
    Twins(release, table).check(
        by=["i", "u", "f"], select=calls(["min", "max"], "i", "u", "f"), order_by=["-u", "-f", "-i"]
    )


@SIZES
def test_the_whole_question(clerkd, rng, rows):
    table = generate(
        rng, rows, 30, day="date", city="text", price="float64", discount="float64", buyer="int32"
    )
    table["state"] = np.ma.array(rng.choice(["paid", "sent", "lost"], rows))
    Twins(clerkd, table).check(
        where="year(day) == 2024 and state in ('paid', 'sent')",
        by={"month": "month(day)", "city": "city"},
        select={"revenue": "sum(price * (1 - discount))", "buyers": "count_distinct(buyer)"},
        order_by=["-revenue"],
        limit=3,
        per=["month"],
    )


@SIZES
def test_rows_are_filtered_mapped_and_ordered(clerkd, rng, rows):
    twins = Twins(clerkd, generate(rng, rows))
    twins.check()
    twins.check(limit=7, select=["text", "timestamp"])
    twins.check(order_by=["-text", "float32", "-bool"])
    twins.check(order_by=["-date"], limit=5)
    twins.check(per=["bool", "text"], limit=2)
    twins.check(limit=0)
    select = {
        "sum": "int8 + int64 * 2",
        "ratio": "float64 / 4 - sqrt(uint8)",
        "known": "coalesce(int16, -1)",
        "gap": "ismissing(float32)",
        "label": "coalesce(text, 'none')",
        "size": "'big' if uint16 > 9 else 'small'",
        "hour": "hour(timestamp)",
        "day": "date(timestamp)",
        "weekday": "weekday(date)",
        "both": "bool and int32 > 2",
        "when": "timestamp",
    }
    where = "not (int32 in (1, 2) or date < '2023-12-01')"
    twins.check(where=where, select=select)
    twins.check(where=where, select=select, order_by=["size", "-ratio"], limit=50)


def test_the_first_few_of_many_rows(clerkd, rng):
    table = generate(rng, 70_000, 5000, 0.01, x="float64", n="int32")
    Twins(clerkd, table).check(order_by=["-x", "n"], limit=100)


@pytest.mark.parametrize("rows", [0, 50, 3000])
def test_aggregates_of_no_rows(release, rng, rows):
    twins = Twins(release, generate(rng, rows, n="int32", t="text"))
    select = {
        "rows": "count()",
        **calls(["sum", "mean", "median", "count_distinct"], "n"),
        "t": "max(t)",
    }
    record = twins.check(where="n > 1000", select=select)
    assert list(answer(release, record).values()) == [[0], [None], [None], [None], [0], [None]]
    twins.check(where="n > 1000", by=["t"], select={"rows": "count()"})


def test_an_empty_list_may_stand_for_text(server):
    select = {"year": "year(t)", "word": "coalesce(t, 'none')"}
    result = lists(server, columns(t=[]), where="startswith(t, 'a') or t == 'b'", select=select)
    assert result == {"year": [], "word": []}


def generated_query(rng):
    names = list(tables.SQL_TYPES)
    numbers = [name for name in names if "int" in name or name == "float64"]
    pick = lambda choices, most: list(rng.choice(choices, rng.integers(1, most + 1), replace=False))  # noqa: E731
    a, b = rng.choice(numbers, 2)
    conditions = [f"{a} > 3", f"{a} != {b}", "bool", "text < 'm'", "month(date) in (1, 12)"]
    query = {"where": str(rng.choice([" and ", " or "])).join(pick(conditions, 2))}
    if rng.random() < 0.8:
        query["by"] = pick(names, 3)
        options = {
            **calls([*NUMERIC, "median"], a, b),
            **calls([*GENERAL, "count_distinct"], *pick(names, 3)),
        }
        query["select"] = {name: options[name] for name in pick(list(options), 6)}
        exact = [*query["by"], *(name for name in query["select"] if name[:3] in "count max last")]
    else:
        exact = query["select"] = pick(names, 5)
    query["order_by"] = [rng.choice(["", "-"]) + name for name in pick(exact, min(len(exact), 2))]
    if rng.random() < 0.6:
        query |= {"limit": int(rng.integers(1, 9)), "per": pick(exact, 1)[: rng.integers(2)]}
    return query


def test_generated_queries(clerkd, rng):
    for _ in range(20 if on_gpu(clerkd) else 2):
        rows, distinct = rng.choice([40, 1025, 9000]), rng.choice([2, 30, 120])
        twins = Twins(clerkd, generate(rng, rows, distinct, rng.choice([0, 0.2])))
        twins.check(**generated_query(rng))


def test_small_queries_of_one_shape_share_a_launch(clerkd, rng):
    shapes = [
        {"by": ["t"], "select": {"s": "sum(x)", "m": "max(n)"}, "order_by": ["-m"], "limit": 2},
        {"select": {"m": "max(t)", "q": "median(n)"}},
        {"select": {"t": "t", "y": "n + 1"}, "limit": 3},
    ]
    sizes = [30, 100, 1024, 40, 55]
    twins = [
        Twins(clerkd, generate(rng, rows, 6, 0.3, t="text", n="int32", x="float64"))
        for rows in sizes
    ]
    for shape in shapes:
        queries = [{**shape, "where": f"n > {bound}"} for bound in (1, 0, 2, 99, 3)]
        records = clerkd.jobs(
            [{"kind": "query", "table": each.ref, **query} for each, query in zip(twins, queries)]
        )
        assert [record["batch_size"] for record in records] == [len(sizes)] * len(sizes)
        for each, record, query in zip(twins, records, queries):
            each.compare(record, query)


def test_overflow_fails_its_own_job(server):
    big = 2**62
    cases = [[1, 2], [big, big], [big, big, -big], [-big, -big], [-big, -big, -1]]
    job = {"kind": "query", "select": {"s": "sum(n)"}}
    records = server.jobs([{**job, "table": columns(n=n)} for n in cases])
    outcomes = [(each["error"] or {}).get("code") or answer(server, each)["s"] for each in records]
    assert outcomes == [[3], "overflow", [big], [-(2**63)], "overflow"]
    assert records[1]["error"]["field"] == "select.s"

    table = columns(n=np.r_[np.arange(2000), big])
    error = server.failure("query", table=table, by={"k": "n * 4"})
    assert (error["code"], error["field"]) == ("overflow", "by.k")
    assert len(lists(server, table, where="n < 5", by={"k": "n * 4"})["k"]) == 5


def test_a_csv_needs_no_options(release):
    text = "day,city,units sold\n31/01/2024,Oslo,3\n01/02/2024,,4\n,Oslo,\n02/02/2024,Rome,5\n"
    ref = release.upload(text.encode())["id"]
    select = {"sold": "sum(`units sold`)", "cities": "count(city)", "last": "max(date(day))"}
    result = lists(release, ref, by={"month": "month(day)"}, select=select)
    assert (result["month"], result["sold"]) == ([1, 2, None], [3, 9, None])
    assert result["cities"] == [1, 1, 1] and str(result["last"][1]) == "2024-02-02"
    assert lists(release, ref, select="city", order_by="city") == {
        "city": ["Oslo", "Oslo", "Rome", None]
    }


def test_a_key_is_known_by_both_its_names(release):
    table = columns(a=[1, 1, 2], b=[5, 5, 7])
    result = lists(release, table, by={"b": "a", "c": "b"}, select={"x": "a + b + c * count()"})
    assert result == {"b": [1, 2], "c": [5, 7], "x": [12, 11]}


def test_columns_that_are_not_named_are_never_read(release):
    table = columns(codes=np.zeros((2, 4), "uint8"), n=[3, 1])
    assert lists(release, table, select={"rows": "count()"}) == {"rows": [2]}
    assert lists(release, table, select=["n"], order_by=["n"]) == {"n": [1, 3]}
    assert release.refusal("query", table=table)["field"] == "table.columns.codes"


def test_as_a_step_and_on_a_job_s_output(release, rng):
    ref = tables.upload(release, generate(rng, 3000, 50, k="text", n="int32"))
    first = {"kind": "query", "table": ref, "by": ["k"], "select": {"m": "max(n)", "s": "sum(n)"}}
    second = {"kind": "query", "by": ["m"], "select": {"k": "min(k)"}}
    source = release.submit(**first)
    chained = answer(release, release.job(**second, table=f"job_{source['id']}"))
    steps = [{"name": "a", **first}, {**second, "table": "a"}]
    assert answer(release, release.job("pipeline", steps=steps)) == chained
    assert chained["m"] == sorted(set(answer(release, release.wait(source))["m"]))
    steps[1]["by"] = ["n"]
    assert release.refusal("pipeline", steps=steps)["field"] == "steps[1].by[0]"


@pytest.mark.parametrize(
    "fields, field, words",
    [
        ({"where": "1 < prise"}, "where", ["position 5", 'nearest is "price"']),
        ({"where": "city"}, "where", ["compared"]),
        ({"where": "sum(price) > 1"}, "where", ["aggregate"]),
        ({"by": ["cty"]}, "by[0]", ['nearest is "city"']),
        ({"by": {"k": "sum(price)"}}, "by.k", ["aggregate"]),
        ({"by": ["city"], "select": ["price"]}, "select[0]", ["put it in by"]),
        ({"select": {"x": "sum(price) / price"}}, "select.x", ["position 14", "put it in by"]),
        ({"select": {"x": "mean(city)"}}, "select.x", ["position 6", "needs numbers"]),
        ({"select": {"x": "sum(max(price))"}}, "select.x", ["inside another"]),
        ({"select": {"x": "quantile(price, 2)"}}, "select.x", ["0 to 1"]),
        ({"select": ["sum(price)"]}, "select[0]", ["name an expression"]),
        ({"select": {"x": 1}}, "select", ["list of names"]),
        ({"select": {"": "price"}}, "select", ["1 to 200"]),
        ({"select": []}, "select", ["empty"]),
        ({"by": ["city"], "select": {"city": "count()"}}, "select.city", ["already has"]),
        ({"select": ["city"], "order_by": ["-citi"]}, "order_by[0]", ['nearest is "city"']),
        ({"order_by": {"a": "b"}}, "order_by", ["list of names"]),
        ({"per": ["city"]}, "per", ["limit"]),
    ],
)
def test_refusals(server, fields, field, words):
    error = server.refusal("query", table=columns(city=["a"], price=[1.5]), **fields)
    assert error["field"] == field and all(each in error["message"] for each in words), error


@pytest.mark.parametrize(
    "fields",
    [
        {"by": [f"c{i}" for i in range(17)]},
        {"select": {f"s{i}": f"sum(c0 + {i})" for i in range(33)}},
        {"select": {f"s{i}": f"c0 + {i}" for i in range(33)}},
        {"where": " + ".join(f"c{i}" for i in range(33))},
    ],
)
def test_limits(server, fields):
    table = {"columns": {f"c{i}": [i] for i in range(40)}}
    response = server.post("/jobs", {"kind": "query", "table": table, **fields})
    assert response.json["error"]["code"] == "too_large"
    assert lists(server, table, order_by=["c39"]) == table["columns"]
