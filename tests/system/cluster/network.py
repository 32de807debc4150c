"""A cluster whose machines are network namespaces, on a bridge of their own. Needs root."""

import ctypes
import json
import os
import subprocess

import numpy as np
import pytest
from harness import SANITIZED_BINARY, Daemon, until
from machines import ONE_THREAD, Cluster, answer

CLONE_NEWNET = 0x40000000
HUB = "10.0.0.1"  # the test and the front


def ip(arguments):
    subprocess.run(["ip", *arguments.split()], check=True)


class Machine:
    def __init__(self, number):
        self.namespace = f"clerkd-{os.getpid()}-{number}"
        self.address, self.link = f"10.0.0.{number}", f"link{number}"
        self.wrapper = ("ip", "netns", "exec", self.namespace)
        ip(f"netns add {self.namespace}")
        ip(f"link add {self.link} master hub up type veth peer eth0 netns {self.namespace}")
        ip(f"-n {self.namespace} address add {self.address}/24 dev eth0")
        ip(f"-n {self.namespace} link set eth0 up")
        ip(f"-n {self.namespace} link set lo up")

    def cut_off(self):
        """Its packets vanish, and neither side is told."""
        ip(f"link set {self.link} nomaster")

    def reconnect(self):
        ip(f"link set {self.link} master hub")


@pytest.fixture
def machines():
    """The test moves into a new namespace too, so the host's network is never touched."""
    assert ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0, "network namespaces need root"
    ip("link set lo up")
    ip("link add hub address 02:00:00:00:00:01 up type bridge")
    ip(f"address add {HUB}/24 dev hub")
    made = [Machine(number) for number in range(2, 7)]
    yield made
    for machine in made:
        ip(f"netns delete {machine.namespace}")


@pytest.fixture
def cluster(machines, tmp_path):
    """Three machines run NATS, and two a worker each."""
    (tmp_path / "tokens").write_text("secret\n")
    tokens = "--token-file", tmp_path / "tokens"
    routes = ",".join(f"nats://{machine.address}:6222" for machine in machines[:3])
    with Cluster(tmp_path, SANITIZED_BINARY) as cluster:
        for machine in machines[:3]:
            flags = ["--server_name", machine.link, "--cluster_name", "test", "--routes", routes]
            flags += ["--cluster", f"nats://{machine.address}:6222", "--http_port", "8222"]
            cluster.add_nats(*flags, host=machine.address, wrapper=machine.wrapper)
        front = cluster.add_front(*tokens, "--listen", "0.0.0.0:8470")
        front.headers["Authorization"] = "Bearer secret"
        for machine in machines[3:]:
            machine.worker = cluster.add_worker(
                *tokens, url=f"http://{HUB}:8470", wrapper=machine.wrapper, env=ONE_THREAD
            )
        cluster.await_idle(2)
        yield cluster


def stream_cluster(machine):
    url = f"http://{machine.address}:8222/jsz?streams=true"
    report = json.loads(subprocess.check_output(["curl", "--silent", "--noproxy", "*", url]))
    return report["account_details"][0]["stream_detail"][0]["cluster"]


def test_nats_loses_the_node_that_leads_the_stream(machines, cluster, tmp_path):
    front = cluster.front
    jobs = [{"kind": "bingo", "cards": 500_000, "seed": seed} for seed in range(4)] * 20
    with Daemon(tmp_path / "alone") as alone:
        expected = [answer(record) for record in alone.jobs(jobs[:4])] * 20
    records = front.post("/jobs", jobs).expect(202)
    first = front.wait(records[0])
    (leader,) = (m for m in machines if m.link == stream_cluster(machines[0])["leader"])
    assert len(stream_cluster(leader)["replicas"]) == 2

    leader.cut_off()
    assert front.get("/jobs?status=queued")["jobs"]
    until(lambda: not front.get("/jobs?status=queued")["jobs"], 90)
    assert [answer(front.wait(record)) for record in records] == expected
    assert front.get(f"/jobs/{first['id']}") == first
    leader.reconnect()
    assert [answer(record) for record in front.jobs(jobs[:4])] == expected[:4]


def test_a_worker_that_was_cut_off_comes_back_with_a_stale_result(machines, cluster, rng):
    front = cluster.front
    keys = rng.integers(0, 10**9, 1_000_000)
    record = front.submit("sort", keys=keys, repeat=20)
    (busy,) = until(lambda: cluster.devices("busy"))
    (lost,) = (machine for machine in machines[3:] if busy["worker"] in machine.worker.names)
    until(lambda: len(lost.worker.files) == 1 and front.get(f"/jobs/{record['id']}")["progress"])
    lost.cut_off()
    until(lambda: len(lost.worker.files) == 2)  # it has its output, and nobody to tell

    record = front.wait(record)
    assert record["attempts"] == 2 and "has gone silent" in front.log
    lost.reconnect()
    until(lambda: "no longer wanted" in lost.worker.log and len(lost.worker.files) == 1)
    cluster.await_idle(2)
    assert front.get(f"/jobs/{record['id']}") == record
    assert np.array_equal(front.result(record)["keys"], np.sort(keys))
    assert len(list((front.data / "columns").iterdir())) == 2
