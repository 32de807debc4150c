"""A `combine` that is not associative is refused, with a counter-example that is true."""

import re

import numpy as np
import pytest
from harness import SANITIZED_BINARY, Daemon

KIND = "reduce_by_key"
INTEGERS = [3, -7, 12, 0, 5, 90, -41]
FLOATS = [0.1, -7.25, 1e6, 0.3, 5.5, -2.0, 1e-3]


@pytest.fixture(scope="module")
def paused(tmp_path_factory):
    """It only accepts jobs, since each rule would be a program to build."""
    with Daemon(tmp_path_factory.mktemp("paused") / "data", binary=SANITIZED_BINARY) as daemon:
        daemon.post("/queue/pause").expect(200)
        yield daemon


def counter_example(error):
    assert (error["code"], error["field"]) == ("invalid_expression", "combine"), error
    pattern = r"values (\S+), (\S+) and (\S+) give (\S+) if .*, and (\S+) if"
    return [float(number) for number in re.search(pattern, error["message"]).groups()]


@pytest.mark.parametrize(
    "rule, values",
    [
        *(
            (rule, values)
            for values in (INTEGERS, FLOATS)
            for rule in (
                "a + b * b",
                "a - b",
                "(a + b) / 2",
                "abs(a - b)",
                "-max(a, b)",
                "a // 2 + b % 5",
                "min(a + b, 10)",
                "a if a < b else b + 1",
                "not (a and b)",
            )
        ),
        ("(a << 1) ^ b", INTEGERS),
        ("(a >> 1) | ~b", INTEGERS),
        ("a & (b + 1)", INTEGERS),
    ],
)
def test_the_counter_example_is_of_the_jobs_values_and_holds_in_python(server, rule, values):
    if rule.startswith("not"):
        values = [type(values[0])(flag) for flag in (0, 1, 1)]
    error = server.refusal(KIND, keys=[1] * len(values), values=values, combine=rule)
    *three, from_left, from_right = counter_example(error)
    a, b, c = map(type(values[0]), three)
    join = eval(f"lambda a, b: {rule}")
    assert {a, b, c} <= set(values)
    assert (from_left, from_right) == (join(join(a, b), c), join(a, join(b, c)))
    assert from_left != from_right


@pytest.mark.parametrize(
    "rule, values, fields",
    [
        ("a * b", [2**40 + 1, -(2**50) + 3, 7], {}),
        ("a * b", [1e200, 1e-200, 1e150, 3.0], {}),
        ("a + b", [1e300, -1e300, 1.0, "NaN", "Infinity"], {}),
        ("a + b - a * b", [0.1, 0.25, 0.7, 0.999], {}),
        ("a * b / (a + b)", [10, 47, 220, 1000], {}),
        ("(a + b) % 360", [359.9, 0.1, 180.0, 12.5], {}),
        ("a if abs(a) >= abs(b) else b", INTEGERS, {}),
        ("a | b", [2**64 - 1, 5, 2**63], {}),
        ("min(a + b, 100)", [60, 70, 0, 5], {}),
        ("a != b", [0.0, 1.0, 1.0], {}),
        ("b - a", [5, 9], {}),
        ("min(a + b, 100)", [60, 70, -999, 5], {"where": "x >= 0"}),
    ],
)
def test_a_rule_that_holds_for_the_jobs_values_is_accepted(paused, rule, values, fields):
    record = paused.submit(KIND, keys=[1] * len(values), values=values, combine=rule, **fields)
    assert record["status"] == "queued"


def test_values_from_anywhere_are_tried(server):
    stored = np.arange(1, 50_000)
    random = {"random": {"n": len(stored), "min": 1, "max": 9}}
    squares = {"kind": KIND, "keys": stored, "combine": "a + b * b"}
    assert counter_example(server.refusal(**squares, values=stored))
    assert counter_example(server.refusal(**squares, values=random))
    assert counter_example(server.refusal(**squares, values=stored, where="x > 5"))

    step = server.with_uploads({**squares, "values": "sums"})
    error = server.failure(
        "pipeline", steps=[{"name": "sums", "kind": "scan", "values": random}, step]
    )
    assert error["field"] == "steps[1].combine" and "not associative" in error["message"]
