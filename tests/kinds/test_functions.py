"""Membership, powers and the functions of numbers, text and dates, in the kinds that use NumPy's
meaning. Many facts share each expression, since each expression is a program.
"""

import datetime as dt
import math
from fractions import Fraction

import numpy as np
import pytest
import tables
from samples import together


def listed(dtype, *data):
    return {"dtype": dtype, "data": list(data)}


def check_facts(daemon, columns, facts):
    """Each fact must hold in every row. They are told apart only if one does not."""

    def holds(where):
        return daemon.run("count_if", columns=columns, where=f"not ({where})") == {"count": 0}

    if not holds(" and ".join(f"({fact})" for fact in facts)):
        pytest.fail(f"untrue: {[fact for fact in facts if not holds(fact)]}")


def test_membership_truth_and_powers(release):
    columns = {"n": [3], "u": [2**64 - 1], "f": listed("float32", 0.1), "t": ["b"], "s": ["c"]}
    facts = [
        "n in (3) and n in (1, 3.0,) and n not in (-3, 2 + 2) and not n in (4, 5)",
        "u not in (-1, 0) and f in (0.1, 2) and nan not in (nan) and 3 in (f, n)",
        "t in ('a', 'b') and t not in ('', 'bb', s) and 'c' in (t, s) and t < 'bb' < s",
        "true and not false and true + true == 2 and (n > 1) == true and ~false",
        "-n ** 2 == -9 and (-n) ** 3 == -27 and 2 ** n ** 2 == 512 and 2 ** -1 == 0.5",
        "n ** 39 == 4052555153018976267 and n ** 64 == 8733086111712066817 and u ** 2 == 0 ** 0",
        "10 ** n == 1000 and 9 ** 0.5 == n and isnan((-n) ** 0.5) and f ** 2 == f * f",
    ]
    check_facts(release, columns, facts)


def test_whole_powers_of_floats_are_exact(release):
    n = np.arange(23)
    columns = {"n": n, "ten": 10.0**n, "two": 2.0**-n, "cube": n**3}
    check_facts(release, columns, ["10 ** n == ten", "2 ** -n == two", "(n / 1) ** 3 == cube"])
    x, n = np.array([2, 0.5, -2, -1.5, 1.001, 1e-5, 1e200]), [-1074, -1023, 7, -9, 1800, -60, 0]
    exact = np.array([float(Fraction(base) ** power) for base, power in zip(x, n)])
    check_facts(release, {"x": x, "n": n, "exact": exact}, ["x ** n == exact"])


def test_columns_may_have_the_new_names(release):
    names = ["in", "true", "false", "year", "date", "log", "round", "contains"]
    columns = {name: [i + 2] for i, name in enumerate(names)} | {"day": ["2024-02-29"]}
    facts = [f"{name} == {i + 2}" for i, name in enumerate(names)]
    check_facts(release, columns, [*facts, "in in (in)", "day(day) == 29", "round(round) == 8"])


def test_functions_of_numbers(release, rng):
    x = np.r_[rng.normal(size=300) * 50, np.arange(-20, 20) / 8, 0.49999999999999994, 2.0**52 + 1]
    sql = "SELECT round(x) r, round(x, 2) cents, round(x, -1) tens, floor(x) f FROM t"
    columns = tables.expected(tables.database(t={"x": x}), sql)
    size = np.abs(x) % 700 + 1e-3
    columns |= {"x": x, "y": size, "root": np.sqrt(size), "ln": np.log(size), "e": np.exp(size)}
    columns |= {"n": np.full(len(x), 2**60 + 1)}
    facts = [
        "round(x) == r and round(x, 2) == cents and round(x, -1) == tens and floor(x) == f",
        "round(x, 400) == x and round(x, -400) == 0 and round(n) == floor(n) == n",
        "sqrt(y) == root and abs(log(y) - ln) < 1e-14 and abs(exp(y) / e - 1) < 1e-14",
        "isnan(sqrt(-y)) and log(0) == -inf and exp(n) == round(inf, 2) and isnan(round(nan, 1))",
        "ismissing(log(-y)) and not ismissing(n) and coalesce(nan, sqrt(-y), x, 1) == x",
        "coalesce(n, 0) == n and round(n, 2) == n and round(-n, -1) == -n - 3",
    ]
    check_facts(release, columns, facts)


def test_functions_of_text(clerkd, rng):
    def job(rows, part):
        a, b = (rng.choice(["", "a", "ab", "Ab", "bab", "é", "aé雪"], rows).tolist() for _ in "ab")
        where = (
            f"startswith(a, '{part}') + contains(a if a > b else b, '{part}')"
            " + (coalesce(b, 'x') == '') == 2"
        )
        count = sum(x.startswith(part) + (part in max(x, y)) + (y == "") == 2 for x, y in zip(a, b))
        return {"kind": "count_if", "columns": {"a": a, "b": b}, "where": where}, {"count": count}

    cases = [(40, "a"), (3, ""), (200, "ab"), (90, "é"), (20_000, "b"), (50, "abc")]
    requests, expected = zip(*(job(*case) for case in cases))
    assert together(clerkd, requests) == list(expected)


def test_dates_are_taken_apart_whatever_holds_them(clerkd, rng):
    edges = ["1969-12-31T23:59:59", "1970-01-01", "1900-02-28T12", "2000-02-29", "2100-03-01"]
    seconds = np.r_[np.array(edges, "M8[s]"), rng.integers(-9e9, 9e9, 400).astype("M8[s]")]
    moments = seconds.tolist()
    columns = {
        "d": seconds.astype("M8[D]"),
        "s": seconds,
        "ns": seconds.astype("M8[ns]") + 999_999_999,
        "z": listed("timestamp", *(f"{each + dt.timedelta(hours=9)}+09:00" for each in moments)),
        "iso": [each.isoformat() for each in moments],
        "us": [each.strftime("%m/%d/%Y %I:%M %p") for each in moments],
        "ymd": [int(each.strftime("%Y%m%d%u")) for each in moments],
        "h": [each.hour for each in moments],
    }
    facts = [
        f"year({x}) * 100000 + month({x}) * 1000 + day({x}) * 10 + weekday({x}) == ymd"
        f" and hour({x}) == {0 if x == 'd' else 'h'} and date({x}) == d"
        for x in ("d", "s", "ns", "z", "iso", "us")
    ]
    facts += [
        "(d + 7) - d == 7 and weekday(d - 14) == weekday(d) and day(d - day(d) + 1) == 1",
        "date('2024-03-01') - 1 == '2024-02-29' and d not in ('1500-01-01', d + 1)",
        "max(d, '2300-01-01') == '2300-01-01' and d - 999999 < '1500-01-01' < d",
    ]
    check_facts(clerkd, columns, facts)


def test_in_the_expressions_of_reduce_by_key(release):
    days = ["2024-01-30", "2024-01-31", "2024-02-01", "2024-02-29", "2024-03-03"]
    by_month = {"same_key": "month(a) == month(b)", "where": "x ** 2 not in (4)"}
    for copies in 1, 600:  # in a shared launch, and alone
        values = np.repeat([1, 2, 3, 4, 5], copies)
        for dtype in "date", "timestamp", "text":
            keys = listed(dtype, *np.repeat(days, copies).tolist())
            result = release.run("reduce_by_key", keys=keys, values=values, **by_month)
            assert result["values"].tolist() == [copies, 7 * copies, 5 * copies]
    fields = {"keys": [1, 1, 1, 2], "values": listed("float64", None, 3, 4, None)}
    first = release.run("reduce_by_key", **fields, combine="coalesce(a, b)")["values"]
    assert first[0] == 3 and math.isnan(first[1])
    fields["values"] = [3.0, 4.0, 12.0, 1.0]
    length = release.run("reduce_by_key", **fields, combine="sqrt(a ** 2 + b ** 2)")["values"]
    assert length.tolist() == [13, 1]
    assert release.refusal("reduce_by_key", **fields, combine="a ** b")["field"] == "combine"


def test_text_that_a_step_makes_is_read_as_dates(release):
    days = {"name": "days", "kind": "sort", "keys": ["01/02/2024", "13/02/2024", "02/03/2024"]}
    february = {"kind": "count_if", "values": "days:keys", "where": "month(x) == 2"}
    assert release.run("pipeline", steps=[days, february]) == {"count": 2}
    days["keys"][1] = "12/02/2024"
    assert "dates=dmy" in release.failure("pipeline", steps=[days, february])["message"]


def test_text_that_is_no_date_fails_its_own_job_alone(release):
    good = {"a": ["2024-01-01"], "b": ["2025-01-01"]}
    where = "year(a if a < b else b) == 2024"
    jobs = [{"kind": "count_if", "columns": c, "where": where} for c in (good, good | {"b": ["x"]})]
    assert [record["status"] for record in release.jobs(jobs)] == ["succeeded", "failed"]
    error = release.refusal("reduce_by_key", keys=["x"], op="count", same_key="day(a) == day(b)")
    assert "no date" in error["message"]


def test_a_short_year_that_may_come_first_is_not_guessed_at(release):
    job = {"kind": "query", "select": {"y": "year(d)"}}
    for other in "24-02-28", "2024-02-28", "28 Feb 2024":
        refusal = release.post("/jobs", {**job, "table": {"columns": {"d": ["24-01-15", other]}}})
        message = refusal.error()["message"]
        assert "the year comes first" in message and "dates=dmy" in message
    clear = {"columns": {"d": ["24-01-15", "24-02-99"]}}
    assert release.run("query", table=clear, select=job["select"])["y"].tolist() == [2015, 1999]
