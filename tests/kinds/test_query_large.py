"""query: the accuracy of its floats, and tables that are skewed or larger than the device."""

import math
import statistics
from fractions import Fraction

import numpy as np
import pytest
from answers import assert_same_bits
from harness import SANITIZED_BINARY


def ask(daemon, by, select, **columns):
    return daemon.run("query", table={"columns": columns}, by=by, select=select)


def shuffled(rng, groups):
    keys = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    order = rng.permutation(len(keys))
    return {"k": keys[order], "x": np.concatenate(groups)[order]}


def exact_mean(values):
    return float(sum(map(Fraction, values)) / len(values))


def test_float_sums_are_the_exact_ones_rounded(clerkd, rng):
    cancelling = rng.normal(size=500) * 10.0 ** rng.integers(-290, 290, 500)
    groups = [
        rng.random(2000),
        rng.normal(size=100) * 1e-200,
        [1e300, 1.0, -1e300],
        np.r_[cancelling, -cancelling, 3e-310],
        [0.1] * 10,
        [5e-324] * 3,
        [0.0, -0.0],
    ]
    select = {"sum": "sum(x)", "mean": "mean(x)"}
    result = ask(clerkd, ["k"], select, **shuffled(rng, groups))
    assert result["sum"].tolist() == [math.fsum(group) for group in groups]
    assert result["mean"].tolist() == [exact_mean(group) for group in groups]

    groups = [rng.random(2000), [np.inf, 1.0], [np.inf, -np.inf], [-np.inf], [1e308, 1e308]]
    result = ask(clerkd, ["k"], select, **shuffled(rng, groups))
    wanted = [math.fsum(groups[0]), np.inf, np.nan, -np.inf, np.inf]
    assert np.array_equal(result["sum"], wanted, equal_nan=True)


def test_a_sum_of_values_outside_their_expected_range(release):
    """Rounding takes these to 8192 either side of 0, where the reals stay within 1."""
    x = np.tile([8191.0, 8193.0, 8193.0], 700)
    tiny = np.tile([1e-200, 1e-100, 1e-100], 700)
    select = {"s": "sum(x + 1e20 - 1e20 - 8192)", "ones": "sum(tiny * tiny / (tiny * tiny))"}
    result = ask(release, [], select, x=x, tiny=tiny)
    assert result["s"].tolist() == [math.fsum(x + 1e20 - 1e20 - 8192)]
    assert result["ones"].tolist() == [1400]  # underflow makes the others 0 / 0


def test_a_nan_that_only_rounding_makes_is_missing(release):
    f = np.tile(np.array([0, 1e-30, 2e-30], "float32"), 500)
    x = np.tile([8191.0, 8193.0, 8193.0], 500)
    select = {
        "by_infinity": "count(f * 1e39)",
        "by_zero": "count(f % 1e-50)",
        "cancelled": "count((x + 1e20 - 1e20 - 8192) * 1e305 * 0)",
    }
    assert [each[0] for each in ask(release, [], select, f=f, x=x).values()] == [1000, 0, 0]


@pytest.mark.parametrize("dtype", ["float64", "int64"])
def test_a_variance_far_from_zero(clerkd, rng, dtype):
    if dtype == "int64":
        groups = [2**62 + rng.integers(9, size=2000), [-(2**63), 2**63 - 1, 5], [7, 7]]
    else:
        groups = [
            1e15 + rng.integers(9, size=2000) / 8,
            rng.normal(size=9) * 1e150,
            [1.1, 2.2],
            [0.1] * 3,
        ]
    groups = [np.array(group, dtype) for group in groups]
    result = ask(clerkd, ["k"], {"var": "var(x)", "r": "corr(x, x)"}, **shuffled(rng, groups))
    wanted = [float(statistics.variance(map(Fraction, group.tolist()))) for group in groups]
    assert np.allclose(result["var"], wanted, rtol=5e-16, atol=0)
    assert result["r"][:-1].tolist() == [1] * (len(groups) - 1) and np.isnan(result["r"][-1])


def test_a_deviation_of_any_size(clerkd, rng):
    unit, scales = rng.normal(size=2000), 2.0 ** np.array([-1000, -950, 0, 1000])
    result = ask(clerkd, ["k"], {"sd": "std(x)"}, **shuffled(rng, [unit * each for each in scales]))
    assert np.allclose(result["sd"] / scales, statistics.stdev(unit), rtol=1e-14, atol=0)


@pytest.fixture
def skewed(rng):
    """One key has half the rows, and the others are far apart."""
    rows = 600_000
    k = np.where(rng.random(rows) < 0.5, 7, rng.integers(3000, size=rows) << 40)
    x = rng.normal(size=rows) * 10.0 ** rng.integers(-20, 20, rows)
    return {"k": k, "x": x, "n": rng.integers(5, size=rows, dtype="int8")}


@pytest.mark.parametrize("shape", [(), ("--kernel-shape", "gpu")], ids=["native", "gpu-shape"])
def test_a_table_larger_than_the_device(start, release, skewed, shape):
    cramped = start("--device-memory", "2M", *shape, binary=SANITIZED_BINARY)
    table = {"columns": skewed}
    select = {
        "s": "sum(x)",
        "v": "std(x)",
        "m": "median(x)",
        "l": "last(x)",
        "d": "count_distinct(n)",
    }
    grouped = cramped.run("query", table=table, by=["k"], select=select)
    assert_same_bits(grouped, release.run("query", table=table, by=["k"], select=select, repeat=2))
    giant = skewed["x"][skewed["k"] == 7]
    assert [grouped[name][1] for name in "ksmld"] == [
        7,
        math.fsum(giant),
        np.median(giant),
        giant[-1],
        5,
    ]

    leaders = cramped.run("query", table=table, order_by=["-x"], limit=2, per=["n"])
    order = np.argsort(-skewed["x"], kind="stable")
    wanted = np.sort(
        np.concatenate([np.flatnonzero(skewed["n"][order] == n)[:2] for n in range(5)])
    )
    assert_same_bits(leaders, {name: column[order[wanted]] for name, column in skewed.items()})
    kept = cramped.run("query", table=table, where="n == 1", limit=100_000)
    assert_same_bits(
        kept, {name: column[skewed["n"] == 1][:100_000] for name, column in skewed.items()}
    )

    for fields in {"by": ["x"]}, {"select": {"d": "count_distinct(x)"}}, {"order_by": ["x"]}:
        error = cramped.failure("query", table=table, **fields)
        assert error["code"] == "device_memory" and str(2 << 20) in error["message"]


def test_all_keys_distinct(clerkd, rng):
    k, x = rng.integers(-(2**63), 2**63, 300_000), rng.random(300_000)
    result = ask(clerkd, ["k"], {"s": "sum(x)", "m": "median(x)"}, k=k, x=x)
    order = np.argsort(k)
    assert_same_bits(result, {"k": k[order], "s": x[order], "m": x[order]})
    assert ask(clerkd, [], {"d": "count_distinct(k)"}, k=np.r_[k, k])["d"].tolist() == [len(k)]


@pytest.mark.parametrize(("groups", "limit"), [(1, 1), (1, 900), (7, 3), (4000, 2)])
def test_leaders_among_many_rows_and_ties(clerkd, rng, groups, limit):
    rows = 140_000
    k, x = np.arange(rows) % groups, rng.integers(-2000, 2000, rows) / 8
    x[rng.random(rows) < 0.1] = np.nan
    x[k == 5] = np.nan
    table = {"columns": {"k": k, "x": x, "row": np.arange(rows)}}
    leaders = clerkd.run("query", table=table, order_by=["-x"], limit=limit, per=["k"])
    order = np.argsort(-x, kind="stable")
    wanted = np.argsort(k[order], kind="stable").reshape(groups, -1)[:, :limit]
    assert leaders["row"].tolist() == order[np.sort(wanted, axis=None)].tolist()


def test_many_groups_are_the_same_dense_sorted_or_hashed(clerkd, start, rng):
    rows = 400_000
    k = np.where(rng.random(rows) < 0.1, 77, rng.integers(1, 300_000, rows))
    columns = {"k": k, "x": rng.normal(size=rows) * 10.0 ** rng.integers(-30, 30, rows)}
    select = {"s": "sum(x)", "v": "std(x)", "f": "first(x)", "m": "median(x)", "k1": "min(k)"}
    # The key would overflow in the rows that are left out.
    far = {"where": "k < 280000", "by": {"k2": f"k * {2**63 // 280_000}"}, "select": select}
    dense = clerkd.run("query", table={"columns": columns}, **{**far, "by": {"k2": "k"}})
    assert dense["k1"].tolist() == np.unique(k[k < 280_000]).tolist()
    dense["k2"] = dense["k2"] * (2**63 // 280_000)
    assert_same_bits(clerkd.run("query", table={"columns": columns}, **far), dense)
    cramped = start("--device-memory", "90M")
    assert_same_bits(cramped.run("query", table={"columns": columns}, **far), dense)


def test_sums_of_narrow_unsigned_numbers_can_be_subtracted(release):
    a, b = np.array([1, 2], "uint8"), np.array([5, 6], "uint32")
    assert ask(release, [], {"d": "sum(a) - sum(b)"}, a=a, b=b)["d"].tolist() == [-8]
