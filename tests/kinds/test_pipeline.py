"""A pipeline gives what its steps give as chained jobs, whatever the memory, and leaves no more."""

import json
import os
import re
import signal

import numpy as np
import pytest
from chores import ENDLESS, column_files, has_no_orphans, small, sql, worker_pid
from faults import PLENTY, start_faulty
from harness import BINARY, ROOT, SANITIZED_BINARY, until
from machines import ONE_THREAD, parts_of

ROWS = 60_000


def random(seed=1, n=ROWS, dtype="int32", **bounds):
    return {"random": {"n": n, "seed": seed, "dtype": dtype, **bounds}}


def step(name, kind, **fields):
    return {"name": name, "kind": kind, **fields}


SORT_SCAN_COUNT = [
    step("sorted", "sort", keys=random(min=-1000, max=1000)),
    step("sums", "scan", values="sorted:keys"),
    step("even", "count_if", values="sums:values", where="x % 2 == 0"),
]

OCLGRIND_JOBS = [
    {
        "kind": "pipeline",
        "steps": [
            step("kept", "count_if", values=random(n=5000), where="x > 0", output="matches"),
            step("sums", "scan", values="kept:values"),
        ],
    },
    {
        "kind": "pipeline",
        "steps": [
            step("words", "sort", keys=[f"w{i % 7}" for i in range(4200)]),
            step("kept", "count_if", values="words", where="x > 'w2'", output="matches"),
            step("counts", "reduce_by_key", keys="kept:values", op="count"),
        ],
    },
]


def as_chained_jobs(daemon, steps):
    """The last record, and each step's algorithm."""
    jobs, algorithms = {}, []

    def resolve(value):
        if isinstance(value, dict):
            return {name: resolve(member) for name, member in value.items()}
        name, colon, output = value.partition(":") if isinstance(value, str) else (None,) * 3
        return f"job_{jobs[name]}{colon}{output}" if name in jobs else value

    for each in steps:
        fields = {name: resolve(each[name]) for name in each.keys() - {"name", "kind", "op"}}
        record = daemon.job(each["kind"], **fields, **{k: each[k] for k in each.keys() & {"op"}})
        assert record["status"] == "succeeded", record["error"]
        jobs[each["name"]] = record["id"]
        algorithms.append(record["algorithm"])
    return record, algorithms


def exactly(result):
    return {
        name: (value.dtype.str, value.tobytes()) if isinstance(value, np.ndarray) else value
        for name, value in result.items()
    }


def check(daemon, steps):
    steps = [daemon.with_uploads(each) for each in steps]
    chained, algorithms = as_chained_jobs(daemon, steps)
    record = daemon.job("pipeline", steps=steps)
    result = daemon.result(record)
    assert exactly(result) == exactly(daemon.result(chained))
    assert [each["algorithm"] for each in record["steps"]] == algorithms
    return result


def test_sort_scan_and_count(clerkd, rng):
    keys = rng.integers(-1000, 1000, ROWS, "int32")
    steps = [step("sorted", "sort", keys=keys), *SORT_SCAN_COUNT[1:]]
    assert check(clerkd, steps) == {"count": np.sum(np.cumsum(np.sort(keys)) % 2 == 0)}


def test_the_record_lists_the_steps_and_only_the_last_ones_arrays_are_stored(start):
    daemon = start()
    record = daemon.job(
        "pipeline", steps=[SORT_SCAN_COUNT[0], {"kind": "scan", "values": "sorted"}]
    )
    listed = [(each["name"], each["kind"], each["algorithm"]) for each in record["steps"]]
    assert listed == [("sorted", "sort", "radix"), (None, "scan", "look_back")]
    total = sum(each["compute_ms"] for each in record["steps"])
    assert record["timings_ms"]["compute"] == pytest.approx(total, abs=0.001)
    assert (record["attempts"], record["input_rows"]) == (1, ROWS)
    assert list(record["result"]) == ["values"] and len(column_files(daemon.data)) == 1
    assert len(daemon.get("/jobs")["jobs"]) == 1


def words(rng, distinct, rows=ROWS):
    return np.array([f"w{number:04}" for number in rng.integers(distinct, size=rows)])


def floats_with_gaps(rng):
    values = rng.normal(size=ROWS).round(1)
    values[rng.random(ROWS) < 0.01] = np.nan
    return values


def text_through_every_kind(rng):
    """Filtering leaves most words unused, and a stored column would have none of those."""
    columns = {"city": words(rng, 5000), "amount": rng.random(ROWS)}
    return [
        step("kept", "count_if", columns=columns, where="city < 'w0900'", output="matches"),
        step("totals", "reduce_by_key", keys="kept:city", values="kept:amount"),
        step("ranked", "sort", keys="totals:values", values="totals:keys", descending=True),
        step("shared", "set_op", a="ranked:values", b=words(rng, 1500), op="intersection"),
        step("highest", "scan", values="shared", op="max"),
    ]


def float_sums_of_sorted_keys(rng):
    """Their rounding depends on the algorithm, and that on whether the keys are in order."""
    return [
        step("sorted", "sort", keys=rng.integers(50, size=ROWS), values=rng.random(ROWS)),
        step("sums", "reduce_by_key", keys="sorted:keys", values="sorted:values"),
    ]


def bounds_of_what_is_left(rng):
    """Only the kept values' bounds show that int64 holds both sides."""
    mixed = rng.integers(2**64, size=ROWS, dtype="uint64") >> np.uint64(2)
    mixed[::2] = 2**63 + 5
    return [
        step("kept", "count_if", values=mixed, where=f"x < {2**63}", output="matches"),
        step("all", "set_op", a="kept:values", b=rng.integers(-9, 9, ROWS), op="union"),
    ]


def missing_values(rng):
    return [
        step("down", "sort", keys=floats_with_gaps(rng), descending=True),
        step("up", "sort", keys="down:1"),
        step("counts", "reduce_by_key", keys="up", op="count"),
    ]


def one_output_read_by_several(rng):
    return [
        step("sorted", "sort", keys=random(max=5000)),
        step("again", "sort", keys="sorted", values="sorted"),
        step("sums", "scan", values="again:values"),
        step("last", "reduce_by_key", keys="sorted", values="sums", op=["max", "count"]),
    ]


def nothing_left(rng):
    return [
        step("kept", "count_if", values=words(rng, 50), where="x > 'z'", output="matches"),
        step("sorted", "sort", keys="kept:values", values="kept:indices"),
    ]


def hex_codes(rng):
    codes = np.array([f"{code:08x}" for code in rng.integers(2**12, size=6000)] + ["none"])
    return [
        step("kept", "count_if", values=codes, where="x != 'none'", output="matches"),
        step("near", "pair_match", values="kept:values", ids="kept:indices", output="nearest"),
        step("by_distance", "reduce_by_key", keys="near:distance", values="near:id_j", op="max"),
    ]


def draws_for_bingo(rng):
    return [
        step("order", "sort", keys=rng.random(75), values=np.arange(1, 76)),
        step("game", "bingo", cards=5000, draws="order:values"),
        step("winners", "scan", values="game:first_bingo"),
    ]


CHAINS = [
    text_through_every_kind,
    float_sums_of_sorted_keys,
    bounds_of_what_is_left,
    missing_values,
    one_output_read_by_several,
    nothing_left,
    hex_codes,
    draws_for_bingo,
]


@pytest.mark.parametrize("chain", CHAINS)
def test_it_gives_the_answer_of_chained_jobs(clerkd, rng, chain):
    check(clerkd, chain(rng))


def crowded(rng):
    """Five intermediates of 2 to 4 MB wait for the last steps, on a device of 3 MB."""
    keys = random(n=500_000, max=1000)
    kept = {"x": "a", "y": "b", "city": "c:city"}
    return [
        step("a", "scan", values=keys),
        step("b", "scan", values=keys, op="max"),
        step(
            "c", "count_if", columns={"city": words(rng, 9, 500_000)}, where="1", output="matches"
        ),
        step(
            "d", "count_if", columns=kept, where="x % 7 == 0 and city > 'w0002'", output="matches"
        ),
        step("e", "reduce_by_key", keys="d:city", values="d:x"),
        step("f", "set_op", a="a", b="c:indices", op="intersection"),
        step("g", "set_op", a="f", b="e:values", op="union"),
    ]


@pytest.mark.parametrize(
    "binary, shape", [(BINARY, "auto"), (SANITIZED_BINARY, "gpu")], ids=["native", "gpu-shape"]
)
def test_what_does_not_fit_spills_and_leaves_no_scratch(start, rng, binary, shape):
    daemon = start("--device-memory", "3M", "--kernel-shape", shape, binary=binary)
    for chain in (crowded, text_through_every_kind, one_output_read_by_several):
        check(daemon, chain(rng))
    assert has_no_orphans(daemon.data)


def test_nothing_is_written_while_the_steps_fit_and_a_spill_reports_a_full_disk(start, tmp_path):
    """Eight outputs of 0.5 MB fit in 3 MB only if each is freed after its reader."""
    daemon = start_faulty(start, tmp_path, "--device-memory", "3M")
    first = step("s0", "scan", values=random(dtype="int64", max=9), op="max")
    relay = [first, *(step(f"s{i + 1}", "scan", values=f"s{i}", op="max") for i in range(7))]
    one = step("count", "count_if", values="s7", where="x >= 0")
    every = step("count", "count_if", columns={f"s{i}": f"s{i}" for i in range(8)}, where="s0 >= 0")

    daemon.script.free_bytes = 400_000
    assert daemon.run("pipeline", steps=[*relay, one]) == {"count": ROWS}
    daemon.script.free_bytes = 400_000
    assert daemon.failure("pipeline", steps=[*relay, every])["code"] == "storage_error"
    daemon.script.free_bytes = PLENTY
    assert daemon.run("pipeline", steps=[*relay, every]) == {"count": ROWS}
    assert column_files(daemon.data) == []


def test_missing_values_need_no_scratch(start, tmp_path):
    daemon = start_faulty(start, tmp_path)
    a, b = {"k": random(min=1, max=9)}, {"k": [0], "n": [7]}
    steps = [
        step("ab", "join", a={"columns": a}, b={"columns": b}, on="k", how="left"),
        step("none", "join", a="ab", b={"columns": b}, on="n", how="semi"),
    ]
    daemon.script.free_bytes = 100_000
    assert len(daemon.run("pipeline", steps=steps)["n"]) == 0


def test_repeats_keep_to_the_file_numbers_of_their_task(start):
    """Each task has 65,536, and a file beyond them would go when another task's are swept."""
    daemon = start("--device-memory", "3M")  # on an NVIDIA GPU, the shortest slice takes 2M
    steps = [step("s", "scan", values=random(n=500_000, max=9)), step("t", "scan", values="s")]
    for repeat in (1, 3):
        assert daemon.job("pipeline", steps=steps, repeat=repeat)["status"] == "succeeded"
    (once,), (thrice,) = sql(daemon.data, "SELECT file FROM columns ORDER BY job_id")
    assert thrice - once == 65_536


SORTED = step("s", "sort", keys=list(range(2000, 0, -1)), values=["a", "b"] * 1000)
COUNTED = step("s", "count_if", values=[1], where="x")


@pytest.mark.parametrize(
    "steps, field, says",
    [
        ([], "steps", "1 to 32"),
        ([COUNTED] * 33, "steps", "1 to 32"),
        ({"kind": "sort"}, "steps", "a list"),
        ([SORTED, 5], "steps[1]", "JSON object"),
        ([SORTED, {"kind": "shuffle"}], "steps[1].kind", "must be one of"),
        ([{"kind": "pipeline", "steps": [SORTED]}], "steps[0].kind", "cannot be a pipeline"),
        ([{**SORTED, "priority": 1}], "steps[0].priority", "whole pipeline"),
        ([{**SORTED, "kyes": 1}], "steps[0].kyes", "it takes keys"),
        ([{**SORTED, "name": "a:b"}], "steps[0].name", "cannot hold"),
        ([{**SORTED, "name": "job_1"}], "steps[0].name", "looks like an id"),
        ([SORTED, SORTED], "steps[1].name", "steps[0] is called"),
        ([SORTED, step("t", "scan")], "steps[1].values", "needs values"),
        ([SORTED, step("t", "scan", values="s")], "steps[1].values", "keys, values"),
        ([SORTED, step("t", "scan", values="s:sums")], "steps[1].values", "keys, values"),
        ([COUNTED, step("t", "scan", values="s:count")], "steps[1].values", "makes none"),
        ([SORTED, step("t", "scan", values="absent")], "steps[1].values", "no array or job"),
        ([step("t", "scan", values="s:keys"), SORTED], "steps[0].values", "only those before"),
        ([step("t", "join", a="s", b=[1], on="k"), 5, SORTED], "steps[0].a", "which is steps[2]"),
        ([SORTED, step("t", "join", a="s", b="absent", on="k")], "steps[1].b", "no array or job"),
        ([SORTED, step("t", "scan", values="s:values")], "steps[1].values", "is text"),
        ([SORTED, step("t", "sort", keys="s:keys", values=[1])], "steps[1].values", "has 2000"),
        ([SORTED, step("t", "bingo", draws="s:keys")], "steps[1].draws", "75 integers"),
        (
            [SORTED, step("t", "count_if", columns={"w": "s:values"}, where="w + 1 > 2")],
            "steps[1].where",
            "text",
        ),
    ],
)
def test_a_bad_step_is_refused_with_its_place_and_nothing_is_stored(server, steps, field, says):
    def stored():
        rows = "SELECT (SELECT count(*) FROM jobs), count(*) FROM arrays"
        return sql(server.data, rows), set(column_files(server.data))

    rows, files = stored()
    error = server.refusal("pipeline", steps=steps)
    assert error["field"] == field and says in error["message"], error
    assert field == "steps" or error["message"].startswith(field.split(".")[0] + ": ")
    assert stored()[0] == rows and stored()[1] <= files


def test_a_refusal_takes_the_files_of_long_lists_with_it(start):
    daemon = start()
    long = step("s", "sort", keys=list(range(20_000)))
    assert daemon.refusal("pipeline", steps=[long, {"kind": "scan"}])["field"] == "steps[1].values"
    assert column_files(daemon.data) == []


def test_a_fault_that_shows_only_in_the_rows_fails_the_job_at_its_step(server):
    texts = step("s", "sort", keys=["ff"] * 3000 + ["fg"], descending=True)
    steps = [texts, step("t", "pair_match", values="s"), step("u", "scan", values="t")]
    record = server.job("pipeline", steps=steps)
    assert record["error"]["field"] == "steps[1].values"
    assert "row 0 of values" in record["error"]["message"]
    assert [each["compute_ms"] is None for each in record["steps"]] == [False, False, True]

    sums = [step("s", "sort", keys=[2**62] * 3), step("t", "scan", values="s")]
    error = server.failure("pipeline", steps=sums)
    assert (error["code"], error["field"]) == ("overflow", "steps[1].values")


def test_a_combine_is_tried_on_the_rows_that_a_job_of_its_own_would_show(server):
    """The rule passes on the bounds alone, 0 and 6."""
    values = np.tile([1, 2, 0, 6], 2000)
    keys = server.upload(np.zeros_like(values))["id"]
    fold = {"keys": keys, "combine": "min(a + b * b, 6)"}
    alone = server.refusal("reduce_by_key", values=values, **fold)
    first = server.with_uploads(step("s", "sort", keys=keys, values=values))
    error = server.failure(
        "pipeline", steps=[first, step("t", "reduce_by_key", values="s:values", **fold)]
    )
    assert (error["field"], error["message"]) == (
        "steps[1].combine",
        "steps[1]: " + alone["message"],
    )


def test_a_steps_name_hides_a_stored_array_from_later_steps(server):
    server.upload(np.array([3, 1, 2]), "hidden")
    steps = [step("hidden", "sort", keys="hidden"), step("sums", "scan", values="hidden")]
    assert server.run("pipeline", steps=steps)["values"].tolist() == [1, 3, 6]


def test_it_waits_for_a_job_and_a_job_waits_for_it(start):
    daemon = start()
    daemon.post("/queue/pause").expect(200)
    first = daemon.submit("scan", values=[3, -1, 2])
    steps = [step("s", "sort", keys=f"job_{first['id']}"), step("t", "scan", values="s")]
    second = daemon.submit("pipeline", steps=steps, repeat=3)
    third = daemon.submit("sort", keys=f"job_{second['id']}:values", descending=True)
    daemon.post("/queue/resume").expect(200)
    assert daemon.result(daemon.wait(third))["keys"].tolist() == [9, 5, 2]
    assert daemon.wait(second)["runs_ms"]["count"] == 3


def test_jobs_that_waited_for_an_output_share_a_launch(start):
    daemon = start()
    daemon.post("/queue/pause").expect(200)
    source = daemon.submit("sort", keys=[3, 1, 2])
    scans = [daemon.submit("scan", values=f"job_{source['id']}", init=i) for i in range(20)]
    daemon.post("/queue/resume").expect(200)
    for init, record in enumerate(map(daemon.wait, scans)):
        assert record["result"]["values"]["data"] == [init + 1, init + 3, init + 6]
        assert record["batch_size"] == 20


def stuck_with_scratch(daemon, last=ENDLESS, **fields):
    """Starts a pipeline whose second step is long, and waits until its first has spilled."""
    steps = [
        step("sums", "scan", values=random(n=500_000, max=9)),
        last,
        step("count", "count_if", values="sums", where="x >= 0"),
    ]
    record = daemon.submit("pipeline", steps=steps, **fields)
    until(lambda: daemon.get(f"/jobs/{record['id']}")["progress"] > 0.333)
    assert len(column_files(daemon.data)) == 1
    return record


def test_cancel_timeout_priority_and_a_killed_worker_act_on_the_whole(start):
    daemon = start("--device-memory", "3M")
    record = stuck_with_scratch(daemon)
    assert daemon.job(**small(priority=1))["status"] == "succeeded"
    assert daemon.run("pipeline", steps=SORT_SCAN_COUNT, priority=1)["count"] > 0

    os.kill(worker_pid(daemon), signal.SIGKILL)
    until(lambda: daemon.get(f"/jobs/{record['id']}")["attempts"] == 2)
    daemon.post(f"/jobs/{record['id']}/cancel").expect(200)
    assert daemon.wait(record)["status"] == "cancelled"
    until(lambda: column_files(daemon.data) == [])

    error = daemon.failure("pipeline", steps=[*SORT_SCAN_COUNT, ENDLESS], timeout_s=0.3)
    assert error["code"] == "timed_out"
    assert daemon.job(**small())["status"] == "succeeded"


def test_a_job_that_waited_for_an_output_is_split(start):
    daemon = start("--device", "cpu", env={"POCL_DEVICES": "pthread pthread", **ONE_THREAD})
    daemon.post("/queue/pause").expect(200)
    order = daemon.submit("sort", keys=list(range(1, 76)), descending=True)
    game = daemon.submit("bingo", cards=5_000_000, draws=f"job_{order['id']}")
    daemon.post("/queue/resume").expect(200)
    assert parts_of(daemon.wait(game)) >= 2


def test_the_manuals_example(server):
    page = (ROOT / "docs/kinds/pipeline.md").read_text()
    job = json.loads(re.search(r"-d '(.*?)'", page, re.S)[1])
    assert f"The result is `{json.dumps(server.run(**job))}`" in page
