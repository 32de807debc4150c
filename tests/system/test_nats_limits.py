"""A NATS server whose owner has set limits: clerkd keeps within them, or says which it cannot."""

import pytest
from chores import answer, small
from harness import SANITIZED_BINARY, until
from machines import Cluster

ACCOUNT = "accounts { A { jetstream { %s }, users: [{user: u}] } }\nno_auth_user: u"


@pytest.fixture
def limited(tmp_path):
    def start_cluster(configuration):
        (tmp_path / "nats.conf").write_text(configuration)
        cluster.add_nats("--config", tmp_path / "nats.conf")
        cluster.add_front()
        cluster.add_worker()
        return cluster.front

    with Cluster(tmp_path, SANITIZED_BINARY) as cluster:
        yield start_cluster


@pytest.mark.parametrize(
    "configuration",
    [
        "jetstream { limits { max_ack_pending: 10000 } }",
        ACCOUNT % "max_ack_pending: 3",
        ACCOUNT % "max_bytes_required: true",
        ACCOUNT % "max_bytes_required: true, max_file: 1M, disk_max_stream_bytes: 2M",
    ],
)
def test_jobs_run_within_the_limits(limited, configuration):
    front = limited(configuration)
    record = front.submit(**small())
    until(lambda: front.get(f"/jobs/{record['id']}")["status"] == "succeeded", 20)
    assert answer(front.wait(record)) == [1, 3]


def test_a_limit_that_cannot_be_met_is_told_in_the_servers_words(limited):
    front = limited(ACCOUNT % "max_bytes_required: true, disk_max_stream_bytes: 100")
    until(lambda: b"exceeds account limit" in front.request("GET", "/health").body, 20)
    assert "exceeds account limit" in front.log and "--jetstream" not in front.log
