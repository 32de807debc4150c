"""However many jobs wait for one, they hear of its end a few at a time, and none is forgotten."""

from chores import answer, small, sql, start_endless
from faults import start_faulty
from harness import SANITIZED_BINARY, until

MANY = 4500


def post_dependents(daemon, source, count=MANY):
    return daemon.post("/jobs", [small(values=f"job_{source['id']}:values")] * count).expect(202)


def count(daemon, condition):
    return sql(daemon.data, f"SELECT count(*) FROM jobs WHERE {condition}")[0][0]


def test_dependents_are_settled_in_several_commits(start, tmp_path):
    daemon = start_faulty(start, tmp_path)
    daemon.post("/queue/pause").expect(200)
    source = daemon.submit(**small())
    second = post_dependents(daemon, post_dependents(daemon, source)[-1], 1)[0]
    daemon.trace.write_text("")
    daemon.post(f"/jobs/{source['id']}/cancel").expect(200)
    assert daemon.wait(second)["error"]["code"] == "dependency_failed"
    assert count(daemon, "status = 'failed'") == MANY + 1
    assert daemon.trace.read_text().count("sync /clerkd.db-wal") > MANY // 1000


def test_a_source_stays_until_its_dependents_have_its_outputs(start):
    daemon = start(binary=SANITIZED_BINARY)
    blocker, source = start_endless(daemon), daemon.submit(**small())
    last = post_dependents(daemon, source)[-1]
    daemon.post(f"/jobs/{blocker['id']}/cancel").expect(200)
    daemon.wait(source)
    while (response := daemon.request("DELETE", f"/jobs/{source['id']}")).status != 204:
        assert "passed on" in response.error(429)["message"]
    assert answer(daemon.wait(last)) == [1, 4]
    until(lambda: count(daemon, "status = 'succeeded'") == MANY)


def test_a_restart_settles_what_was_left(start):
    daemon = start()
    daemon.post("/queue/pause").expect(200)
    source = daemon.submit(**small())
    post_dependents(daemon, source)
    daemon.kill()
    ending = "UPDATE jobs SET status = 'cancelled', finished_at = created_at WHERE id = ?"
    sql(daemon.data, ending, source["id"])
    daemon.start()
    until(lambda: count(daemon, "status = 'failed'") == MANY)


def test_a_dependent_that_cannot_be_recorded_fails_alone(start):
    daemon = start(binary=SANITIZED_BINARY)
    daemon.post("/queue/pause").expect(200)
    source = daemon.submit(**small())
    bad, good = post_dependents(daemon, source, 2)
    refusal = f"WHEN new.id = {bad['id']} BEGIN SELECT zeroblob(2000000000); END"
    sql(daemon.data, f"CREATE TRIGGER refuse BEFORE UPDATE OF waiting_for ON jobs {refusal}")
    daemon.post("/queue/resume").expect(200)
    assert answer(daemon.wait(good)) == [1, 4]
    assert "cannot be recorded" in daemon.wait(bad)["error"]["message"]


def test_a_step_is_named_whether_its_input_is_refused_at_once_or_later(start):
    daemon = start()
    daemon.post("/queue/pause").expect(200)
    steps = [small(), small(values=f"job_{daemon.submit(**small())['id']}:nope")]
    record = daemon.submit("pipeline", steps=steps)
    daemon.post("/queue/resume").expect(200)
    error = daemon.wait(record)["error"]
    assert error == daemon.refusal("pipeline", steps=steps)
    assert error["field"] == "steps[1].values" and error["message"].startswith("steps[1]: ")
