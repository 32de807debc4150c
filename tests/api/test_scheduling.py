"""The rules in server/queue/rules.h: who may pass whom, and who waits for what."""

import itertools
import os
import random
import signal

import numpy as np
import pytest
from answers import assert_same
from chores import (
    ENDLESS,
    answer,
    cancel,
    has_no_orphans,
    large_values,
    latest,
    small,
    start_endless,
    worker_pid,
)
from faults import prepare_faults, start_faulty
from harness import ENDED, SANITIZED_BINARY, device_of, on_gpu, until
from machines import ONE_THREAD, parts_of

CRAMPED = ("--device-memory", "32M")
# Its slices take what memory there is, for ever.
COSTLY = " + ".join(f"x % {divisor}" for divisor in range(3, 40)) + " > 1"
HOARDER = {"kind": "count_if", "values": {"random": {"n": 10**12}}, "where": COSTLY}
NEEDY = {"kind": "sort", "keys": {"random": {"n": 1_200_000}}, "repeat": 2}


def long_job(number=0, **fields):
    """The scheduler takes any job with `repeat` for a long one."""
    return small(number, repeat=2, **fields)


def new_expression(number, **fields):
    """Each number needs a program of its own. The count is 2."""
    where = "x" + " + x" * number + " > 0"
    return {"kind": "count_if", "values": [0, 1, 2], "where": where, **fields}


def awaits_compiler(daemon, record):
    return latest(daemon, record).get("waiting_for") == "compiler"


def kill_worker(daemon):
    worker = worker_pid(daemon)
    os.kill(worker, signal.SIGKILL)
    until(lambda: worker_pid(daemon) != worker)


@pytest.fixture
def faulty(start, tmp_path):
    daemon = start_faulty(start, tmp_path, binary=SANITIZED_BINARY)
    daemon.jobs([small()])
    return daemon


def test_short_jobs_pass_a_long_one_and_the_long_ones_behind_it(server):
    server.job("bingo", cards=10**5)  # or the next would wait for the compiler, and be passed
    endless = start_endless(server)
    waiting = server.submit(**long_job())
    passers = server.jobs([small(1), small(2, timeout_s=100), small(3, values=large_values())])
    assert [record["status"] for record in passers] == ["succeeded"] * 3
    assert latest(server, waiting)["status"] == "queued"
    assert cancel(server, endless)["attempts"] == 1
    assert answer(server.wait(waiting)) == [1, 3]


def test_a_job_that_only_looked_short_holds_up_nobody(release):
    codes = {"random": {"n": 4_000_000, "dtype": "uint64"}}
    job = {"kind": "pair_match", "values": codes, "max_distance": 9, "algorithm": "multi_index"}
    impostors = release.post("/jobs", [job] * 3).expect(202)
    for passer in (long_job(), small(), small(timeout_s=100)):
        assert answer(release.job(**passer)) == [1, 3]
    assert [cancel(release, each)["status"] for each in impostors] == ["cancelled"] * 3


def test_long_lookups_hold_up_no_other_batch_and_stop_when_cancelled(start):
    daemon = start(env=ONE_THREAD)
    if on_gpu(daemon):
        pytest.skip("a GPU is done with them before a cancel could come")
    daemon.jobs([small()])
    codes = np.random.default_rng(239).integers(0, 256, (500_000, 32), np.uint8)
    inputs = {"values": codes[:32], "other": codes}
    lookup = daemon.with_uploads({"kind": "pair_match", "top": 128, **inputs})
    expected = daemon.run(**lookup)
    batches = [daemon.post("/jobs", [lookup] * 60).expect(202) for _ in range(2)]
    assert answer(daemon.job(**small())) == [1, 3]
    survivor, *others = batches[0] + batches[1]
    for record in reversed(others):
        assert cancel(daemon, record)["status"] == "cancelled"
    record = daemon.wait(survivor)
    assert record["batch_size"] <= 30 and record["attempts"] == 1
    assert_same(daemon.result(record), expected)
    until(lambda: has_no_orphans(daemon.data))


@pytest.mark.parametrize("priorities", [(9, -9), (-9, 9)])
def test_urgent_batches_finish_first(start, priorities):
    records = start().jobs([small(priority=each) for each in priorities for _ in range(256)])
    low, high = ([r["finished_at"] for r in records if r["priority"] == p] for p in (-9, 9))
    assert max(high) <= min(low)
    assert {record["batch_size"] for record in records} == {256}


def test_crashes_count_against_the_job_that_was_at_work(faulty):
    endless = start_endless(faulty)
    until(lambda: "waiting_for" not in latest(faulty, endless))
    faulty.script.random_crashes = 1
    poison = faulty.job(**small(values={"random": {"n": 2, "max": 9}}))
    assert poison["error"]["code"] == "worker_crashed"
    assert answer(faulty.job(**small())) == answer(faulty.job(**long_job(priority=1))) == [1, 3]
    assert cancel(faulty, endless)["status"] == "cancelled"


def test_a_job_that_finds_no_memory_holds_up_no_urgent_one(start):
    daemon = start(*CRAMPED)
    if on_gpu(daemon):
        pytest.skip("a GPU takes each slice in one launch, and holds no memory between them")
    hoarder = daemon.submit(**HOARDER)
    until(lambda: daemon.get("/devices")["devices"][0]["memory_used_bytes"] > 16 << 20)

    def crowd_out():
        """It fails if the job comes just between two of the hoarder's slices."""
        record = daemon.submit(**NEEDY, priority=5)
        until(lambda: latest(daemon, record)["status"] != "running")
        return latest(daemon, record)["status"] == "queued" and record

    needy = until(crowd_out)
    assert latest(daemon, needy)["attempts"] == 1
    for record in daemon.jobs([small(priority=5), long_job(priority=5), small()]):
        assert answer(record) == [1, 3]
    behind = daemon.submit(**ENDLESS)
    cancel(daemon, hoarder)
    assert daemon.wait(needy)["status"] == "succeeded"
    cancel(daemon, behind)


def test_a_job_that_finds_no_memory_beside_a_short_one_waits_for_no_long_one(start, tmp_path):
    daemon = start_faulty(start, tmp_path, *CRAMPED, binary=SANITIZED_BINARY)
    sort = {"kind": "sort", "keys": NEEDY["keys"]}
    expected = daemon.run(**sort)
    daemon.jobs([small()])
    endless = start_endless(daemon)
    daemon.script.columns_wait = 1  # so the first keeps its memory
    records = daemon.post("/jobs", [sort] * 3).expect(202)
    until(lambda: latest(daemon, records[-1])["attempts"])
    assert answer(daemon.job(**small())) == [1, 3]
    daemon.script.columns_wait = 0
    for record in records:
        assert until(lambda r=record: latest(daemon, r)["finished_at"])
        assert_same(daemon.result(latest(daemon, record)), expected)
    assert [latest(daemon, record)["attempts"] for record in records] == [1] * 3
    cancel(daemon, endless)
    until(lambda: has_no_orphans(daemon.data))


@pytest.mark.parametrize("priority", [0, -1])
def test_a_job_gets_the_memory_that_a_younger_one_took_while_it_waited(start, tmp_path, priority):
    daemon = start_faulty(start, tmp_path, *CRAMPED)
    values = large_values(size=1_500_000)
    scan = {"kind": "scan", "values": daemon.upload(values)["id"], "repeat": 2}
    daemon.jobs([scan])
    daemon.script.builds_wait = daemon.script.columns_wait = 1
    elder = daemon.submit(**NEEDY)
    until(lambda: awaits_compiler(daemon, elder))
    junior = daemon.submit(**scan, priority=priority)
    until(lambda: latest(daemon, junior)["progress"] >= 0.5)
    daemon.script.builds_wait = 0
    until(lambda: daemon.job(**small())["status"] and not awaits_compiler(daemon, elder))
    daemon.script.columns_wait = 0
    assert daemon.wait(elder)["status"] == "succeeded" and latest(daemon, elder)["attempts"] == 1
    assert np.array_equal(daemon.result(daemon.wait(junior))["values"], values.cumsum())
    assert daemon.get("/devices")["devices"][0]["memory_used_bytes"] <= 32 << 20


@pytest.mark.parametrize("repeat", [1, 2], ids=["short", "long"])
def test_a_job_that_waited_for_a_build_does_not_wait_for_a_younger_one(start, tmp_path, repeat):
    daemon = start_faulty(start, tmp_path, *CRAMPED)
    daemon.jobs([{**HOARDER, "values": {"random": {"n": 10**7}}}])
    daemon.script.builds_wait = 1
    elder = daemon.submit(**new_expression(1, values=large_values(size=1_200_000), repeat=repeat))
    until(lambda: awaits_compiler(daemon, elder))
    hoarder = daemon.submit(**HOARDER)
    until(lambda: device_of(daemon)["memory_used_bytes"] > 30 << 20)
    daemon.script.builds_wait = 0
    until(lambda: latest(daemon, elder)["status"] == "succeeded")
    assert cancel(daemon, hoarder)["status"] == "cancelled"


def test_a_split_job_that_waited_for_a_build_does_not_wait_for_younger_ones(start, tmp_path):
    script, env = prepare_faults(tmp_path)
    env |= {"POCL_DEVICES": "pthread pthread", **ONE_THREAD}
    daemon = start("--device", "cpu", *CRAMPED, data=tmp_path / "faulty", env=env)
    if len(daemon.get("/devices")["devices"]) != 2:
        pytest.skip("needs PoCL")
    script.builds_wait = 1
    split = daemon.submit("bingo", cards=10**7)
    until(lambda: awaits_compiler(daemon, split))
    hoarders = daemon.post("/jobs", [HOARDER] * 2).expect(202)
    script.builds_wait = 0
    until(lambda: latest(daemon, split)["status"] == "succeeded")
    assert parts_of(latest(daemon, split)) > 2
    assert [cancel(daemon, each)["status"] for each in hoarders] == ["cancelled"] * 2


def test_a_build_holds_up_only_the_jobs_that_need_it(faulty):
    faulty.script.builds_wait = 1
    jobs = [new_expression(1), small(1), new_expression(2), new_expression(1), small(2)]
    records = faulty.post("/jobs", [*jobs, new_expression(1, repeat=2)]).expect(202)
    known, new = records[1::3], records[::3] + records[2::3]
    assert [answer(faulty.wait(record)) for record in known] == [[2, 4], [3, 5]]
    assert answer(faulty.job(**long_job())) == [1, 3]
    until(lambda: all(awaits_compiler(faulty, record) for record in new))
    faulty.script.builds_wait = 0
    ended = [faulty.wait(record) for record in new]
    assert all(each["result"] == {"count": 2} and each["attempts"] == 1 for each in ended)
    assert [each["batch_size"] for each in ended] == [2, 2, 1, 1]
    assert not any("waiting_for" in each for each in ended)


@pytest.mark.parametrize("repeat", [1, 2], ids=["short", "long"])
def test_a_cancel_ends_the_wait_for_a_build(faulty, repeat):
    faulty.script.builds_wait, faulty.script.builds = 1, 0
    records = [faulty.submit(**new_expression(number, repeat=repeat)) for number in range(1, 17)]
    until(lambda: all(awaits_compiler(faulty, record) for record in records))
    for record in records:
        cancel(faulty, record)
    until(lambda: faulty.get("/devices")["devices"][0]["status"] == "idle")
    faulty.script.builds_wait = 0
    assert faulty.job(**new_expression(2))["result"] == {"count": 2}
    assert faulty.script.builds == 2  # the one that had begun, and this job's


def test_jobs_that_wait_for_one_build_do_not_all_leave_the_queue(faulty):
    faulty.script.builds_wait = 1
    records = faulty.post("/jobs", [new_expression(1, timeout_s=600)] * 40).expect(202)
    until(lambda: awaits_compiler(faulty, records[31]))
    assert answer(faulty.job(**small())) == [1, 3]
    assert len(faulty.get("/jobs?status=queued")["jobs"]) in (7, 8)  # two start at a time
    faulty.script.builds_wait = 0
    assert all(faulty.wait(record)["result"] == {"count": 2} for record in records)


def test_a_hung_compiler_is_noticed_while_other_jobs_go_on(start, tmp_path, release):
    release.jobs([small(), new_expression(1)])  # so that no real build outlasts the timeout
    daemon = start_faulty(start, tmp_path, "--hang-timeout", "2")
    daemon.jobs([small()])
    daemon.script.builds_wait = 1
    stuck = daemon.submit(**new_expression(1))

    def restarts():
        daemon.post("/jobs?wait=0.2", small())
        return daemon.get("/devices")["devices"][0]["restarts"]

    until(restarts)
    daemon.script.builds_wait = 0
    assert daemon.wait(stuck)["result"] == {"count": 2}
    assert "compiler" in daemon.log


def test_the_device_goes_on_while_outputs_are_written(faulty):
    values = large_values(size=600_000)
    job = {"kind": "scan", "values": faulty.upload(values)["id"], "repeat": 2}
    faulty.jobs([job])
    faulty.script.columns_wait = 1
    first = faulty.post("/jobs", [job, job]).expect(202)
    assert answer(faulty.job(**long_job())) == [1, 3]
    more = faulty.post("/jobs", [job] * 3).expect(202)
    assert answer(faulty.job(**small())) == [1, 3]
    statuses = [latest(faulty, record)["status"] for record in first + more]
    assert statuses == ["running"] * 3 + ["queued"] * 2
    cancel(faulty, first.pop())
    faulty.script.columns_wait = 0
    for record in first + more:
        assert np.array_equal(faulty.result(faulty.wait(record))["values"], values.cumsum())
    until(lambda: has_no_orphans(faulty.data))


def test_a_wait_behind_large_outputs_does_not_count_towards_a_timeout(start, tmp_path):
    daemon = start_faulty(start, tmp_path, *CRAMPED)
    job = {"kind": "scan", "values": daemon.upload(large_values(size=1_500_000))["id"], "repeat": 2}
    daemon.jobs([job, small()])
    daemon.script.columns_wait = 1
    writer, timed = daemon.post("/jobs", [job, long_job(timeout_s=0.5)]).expect(202)
    until(lambda: latest(daemon, timed)["attempts"])
    assert daemon.get(f"/jobs/{timed['id']}?wait=1")["status"] == "running"
    cancel(daemon, timed)
    endless = daemon.submit(**ENDLESS, timeout_s=0.1)
    daemon.script.columns_wait = 0
    assert daemon.wait(writer)["status"] == "succeeded"
    assert daemon.wait(endless)["error"]["code"] == "timed_out"


class History:
    """Does things to a daemon at random, and notes what should come of each job."""

    def __init__(self, daemon, seed):
        self.daemon, self.random = daemon, random.Random(seed)
        self.numbers = itertools.count()
        self.jobs, self.cancelled, self.crashes = {}, set(), 0

    def submit(self, line, job, priority=None):
        priority = self.random.randint(-1, 1) if priority is None else priority
        record = self.daemon.submit(**job, priority=priority)
        self.jobs[record["id"]] = line
        return record

    def submit_short(self, priority=None):
        return self.submit("batch", small(next(self.numbers)), priority)

    def submit_timed(self):
        self.submit("short", small(next(self.numbers), timeout_s=600))

    def submit_long(self):
        self.submit("long", long_job(next(self.numbers)))

    def submit_needy(self):
        self.submit("long", NEEDY)

    def submit_hoarder(self):
        self.submit("endless", HOARDER)

    def cancel(self, among=None):
        for job_id in among or self.random.sample(list(self.jobs), min(len(self.jobs), 2)):
            if cancel(self.daemon, {"id": job_id})["status"] == "cancelled":
                self.cancelled.add(job_id)

    def crash(self):
        self.crashes += 1
        kill_worker(self.daemon)

    def probe(self):
        """Whatever has happened, a short job that nothing outranks gets through."""
        assert self.daemon.wait(self.submit_short(priority=1))["status"] == "succeeded"

    def play(self, steps):
        weights = {
            self.submit_short: 6,
            self.submit_timed: 2,
            self.submit_long: 4,
            self.submit_needy: 2,
            self.submit_hoarder: 2,
            self.cancel: 2,
            self.crash: 1,
            self.probe: 4,
        }
        for step in self.random.choices(list(weights), weights.values(), k=steps):
            step()
        self.cancel([job_id for job_id, line in self.jobs.items() if line == "endless"])
        return [self.daemon.wait(latest(self.daemon, {"id": job_id})) for job_id in self.jobs]

    def check_ending(self, record):
        assert record["attempts"] <= 2 + self.crashes  # it is crowded out once at most
        if record["id"] in self.cancelled:
            assert record["status"] == "cancelled"
        elif record["error"]:
            assert record["error"]["code"] == "worker_crashed", record["error"]
            assert min(record["attempts"], self.crashes) >= 3
        elif record["kind"] == "scan":
            assert answer(record) == np.cumsum(record["request"]["values"]).tolist()
        else:
            assert np.all(np.diff(self.daemon.result(record)["keys"]) >= 0)

    def check_order(self, a, b):
        """A job that was waiting for its first attempt was passed only as the rules allow."""
        if a["attempts"] != 1 or not (a["started_at"] and b["started_at"]):
            return
        if a["created_at"] < b["started_at"] < a["started_at"] and a["priority"] >= b["priority"]:
            line_a, line_b = (self.jobs[each["id"]].replace("endless", "long") for each in (a, b))
            if line_a == line_b and b["attempts"] == 1:
                assert a["priority"] == b["priority"] and b["id"] < a["id"]
            elif line_a != "long":  # which may be held back for memory
                assert a["priority"] == b["priority"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("TEST_HISTORIES", 3))))
def test_random_histories_keep_the_rules(start, seed):
    history = History(start(*CRAMPED), seed)
    records = history.play(steps=40)
    assert all(record["status"] in ENDED for record in records)
    for record in records:
        history.check_ending(record)
    for a, b in itertools.permutations(records, 2):
        history.check_order(a, b)
    until(lambda: history.daemon.get("/devices")["devices"][0]["status"] == "idle")
    until(lambda: has_no_orphans(history.daemon.data))
