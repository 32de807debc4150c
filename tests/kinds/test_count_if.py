import numpy as np
import pytest
from harness import DTYPES, on_gpu, typed
from samples import mixed, together, words

DIGITS = {"random": {"n": 9000, "min": 0, "max": 9, "seed": 1, "dtype": "int32"}}
OCLGRIND_JOBS = [
    {"kind": "count_if", "values": values, "where": "x < 5", "output": output}
    for values in ([1, 7, 3], DIGITS)
    for output in ("count", "matches")
]

WHERE = "x > 0 and year % 4 == 0 and city != 'ab'"


def table(rng, rows):
    """The fields of a job for WHERE, with a column that it ignores, and the rows that match."""
    values = mixed(rng, "float64", rows)
    columns = {
        "year": rng.integers(1990, 2030, rows).astype("int16"),
        "city": words(rng, rows, 5),
        "note": mixed(rng, "uint8", rows),
    }
    holds = (values > 0) & (columns["year"] % 4 == 0) & (columns["city"] != "ab")
    return {"values": values, "columns": columns, "where": WHERE}, np.flatnonzero(holds)


def assert_matches(result, fields, rows):
    columns = {"values": fields["values"], **fields.get("columns", {})}
    assert result.keys() == {"count", "indices", *columns}
    assert result["count"] == len(rows)
    assert result["indices"].dtype == "int64"
    np.testing.assert_array_equal(result["indices"], rows)
    for name, column in columns.items():
        np.testing.assert_array_equal(result[name], column[rows])


def check(daemon, fields, rows):
    stored = daemon.with_uploads(fields)
    assert daemon.run("count_if", **stored) == {"count": len(rows)}
    assert_matches(daemon.run("count_if", output="matches", **stored), fields, rows)


def test_sizes_around_tiles(clerkd, rng):
    tiles = [32, 4096, 8192, 1 << 14, 1 << 15, 1 << 17]
    for rows in [0, 1, 300_007, *(tile + more for tile in tiles for more in (-1, 0, 1))]:
        values = rng.integers(0, 1000, rows).astype("int32")
        limit = rng.choice([0, 3, 500, 1000])
        check(clerkd, {"values": values, "where": f"x < {limit}"}, np.flatnonzero(values < limit))


def test_types(clerkd, rng):
    for dtype in DTYPES if on_gpu(clerkd) else ["uint8"]:
        values = mixed(rng, dtype, 70_001)
        check(clerkd, {"values": values, "where": "x == 1"}, np.flatnonzero(values == 1))


@pytest.mark.parametrize("rows", [0, 100, 50_001])
def test_columns(clerkd, rng, rows):
    check(clerkd, *table(rng, rows))


def test_columns_in_place_of_values(clerkd):
    ages = typed(np.array([30, 4, 17], "int32"))
    result = clerkd.run("count_if", columns={"age": ages}, where="age < 18", output="matches")
    listed = {name: np.asarray(value).tolist() for name, value in result.items()}
    assert listed == {"count": 2, "indices": [1, 2], "age": [4, 17]}


def test_small_jobs_share_a_launch(clerkd, rng):
    arrays = [rng.integers(-50, 50, rows).astype("int32") for rows in (0, 1, 9, 255, 257, 900) * 4]
    limits = rng.integers(-50, 50, len(arrays))
    requests = [
        {"kind": "count_if", "values": typed(values), "where": f"x < {limit}", "output": output}
        for output in ("count", "matches")
        for values, limit in zip(arrays, limits, strict=True)
    ]
    results = together(clerkd, requests)
    for i, (values, limit) in enumerate(zip(arrays, limits, strict=True)):
        assert results[i] == {"count": (values < limit).sum()}
        assert_matches(results[len(arrays) + i], {"values": values}, np.flatnonzero(values < limit))


@pytest.mark.parametrize("shape", [(), ("--kernel-shape", "gpu")], ids=["native", "gpu-shape"])
def test_inputs_larger_than_the_device(start, rng, shape):
    check(start("--device-memory", "256K", *shape), *table(rng, 100_003))


def test_a_costly_condition_takes_many_slices(release, rng):
    values = rng.integers(0, 10**6, 10_000_019 if on_gpu(release) else 700_001).astype("float64")
    divisors = range(2, 22)
    where = " and ".join(f"x % {divisor}.0" for divisor in divisors)
    holds = np.all([values.astype("int32") % divisor != 0 for divisor in divisors], axis=0)
    check(release, {"values": values, "where": where}, np.flatnonzero(holds))


def test_more_than_32_bits_of_rows(release):
    if not on_gpu(release):
        pytest.skip("takes a GPU")
    ones = {"random": {"n": 2**32 + 1, "min": 1, "max": 1, "seed": 0, "dtype": "uint8"}}
    assert release.run("count_if", values=ones, where="x == 1") == {"count": 2**32 + 1}


@pytest.mark.parametrize(
    "fields, field",
    [
        ({"where": "1"}, "values"),
        ({"values": [1]}, "where"),
        ({"values": [1], "columns": {"y": [1, 2]}, "where": "x < y"}, "columns.y"),
        ({"values": [1], "columns": {"x": [1]}, "where": "x"}, "columns.x"),
        ({"columns": {"count": [1]}, "where": "count", "output": "matches"}, "columns.count"),
        ({"values": np.zeros((2, 2), "uint8"), "where": "x"}, "values"),
    ],
)
def test_refusals(server, fields, field):
    assert server.refusal("count_if", **fields)["field"] == field
