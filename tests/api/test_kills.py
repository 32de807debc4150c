import random

import numpy as np
from chores import answer, has_no_orphans, large_values, small
from load import Load, kill_something


def test_finished_jobs_read_the_same_and_unfinished_ones_run(start):
    daemon = start()
    values = large_values()
    finished = daemon.job("scan", values=values)
    unfinished = daemon.post("/jobs", [small(i) for i in range(600)]).expect(202)
    daemon.kill()
    (daemon.data / "columns/00000000000000aa.npy").write_bytes(b"half an upload")
    daemon.start()
    assert daemon.get(f"/jobs/{finished['id']}") == finished
    assert np.array_equal(daemon.result(finished)["values"], values.cumsum())
    assert [answer(daemon.wait(job)) for job in unfinished] == [[1 + i, 3 + i] for i in range(600)]
    assert has_no_orphans(daemon.data)


def test_kills_under_load(start):
    daemon = start()
    daemon.jobs([small(), small(values=large_values())])
    load, rng = Load(daemon, seed=1), random.Random(1)
    try:
        for _ in range(16):
            kill_something(daemon, rng)
    finally:
        jobs = load.finish()
    assert jobs > 0
