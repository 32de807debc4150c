"""A front and its workers on a real nats-server, with each of them failing in turn."""

import contextlib
import http.client
import http.server
import json
import os
import signal
import struct
import subprocess
import threading
import time

import numpy as np
import pytest
from answers import assert_same
from bingo_rules import deal_cards
from faults import prepare_faults
from harness import BINARY, ROOT, SANITIZED_BINARY, Daemon, npy_bytes, until
from machines import ONE_THREAD, Cluster, answer, await_progress, free_port, parts_of

CARDS = 20_000_000
ENDLESS = {"cards": 10**12, "repeat": 2}  # which also keeps it whole
SMALL_JOB = {"kind": "count_if", "values": [1, 2, 3], "where": "x > 1"}


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """Each worker gets one core, so that jobs split alike on every machine."""
    for name, value in {"CLERKD_DEVICE": "cpu", **ONE_THREAD}.items():
        monkeypatch.setenv(name, value)
    with Cluster(tmp_path, SANITIZED_BINARY) as cluster:
        yield cluster


@pytest.fixture
def cluster(bare):
    bare.add_nats()
    bare.add_front()
    return bare


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """One daemon with one device, for the answers."""
    with Daemon(tmp_path_factory.mktemp("alone") / "data") as daemon:
        yield daemon


@pytest.fixture(scope="module")
def whole(alone):
    return answer(alone.job("bingo", cards=CARDS))


class Relay(http.server.BaseHTTPRequestHandler):
    """Stands between a worker and the front, and lets a test play the faulty network."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        route = self.path.split("/")[2]

        def forward(body):
            response = self.server.front.request(self.command, self.path, body)
            self.server.seen.append((route, response.status))
            return response.status, response.body

        with contextlib.suppress(OSError, http.client.HTTPException):
            status, reply = self.server.faults.get(route, lambda send, x: send(x))(forward, body)
            self.send_response(status)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

    do_GET = do_POST = relay

    def log_message(self, *arguments):
        pass


@pytest.fixture
def relay(cluster):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Relay)
    server.front, server.faults, server.seen = cluster.front, {}, []
    server.url = f"http://127.0.0.1:{server.server_port}"
    server.statuses = lambda route: [status for name, status in server.seen if name == route]
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    cluster.callback(server.server_close)
    cluster.callback(server.shutdown)
    return server


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def front_files(cluster):
    return sorted((cluster.front.data / "columns").iterdir())


def refusal(worker):
    assert worker.process.wait(30) == 1
    return worker.log


def sort_is_right(front, keys):
    return np.array_equal(front.run("sort", keys=keys)["keys"], np.sort(keys))


def test_workers_join_compute_and_leave(cluster):
    front = cluster.front
    early = front.submit(**SMALL_JOB, device="cpu")
    assert "no worker has joined" in front.request("GET", "/health").error(503)["message"]
    worker = cluster.add_worker()
    assert answer(front.wait(early)) == {"count": 2}
    assert {device["worker"] for device in cluster.devices()} == worker.names
    for kind in front.get("/kinds")["kinds"]:
        answer(front.jobs([kind["example"]])[0])
    assert front.failure("scan", values=[2**62] * 3)["code"] == "overflow"
    worker.stop()
    until(lambda: not cluster.devices(), 3)


def test_a_batch_larger_than_a_nats_message(cluster, rng):
    lists = rng.integers(0, 2**62, (200, 900))
    jobs = [{"kind": "scan", "values": row.tolist(), "op": "max"} for row in lists]
    records = cluster.front.post("/jobs", jobs).expect(202)
    cluster.add_worker()
    for record, row in zip(map(cluster.front.wait, records), lists):
        assert answer(record)["values"] == np.maximum.accumulate(row).tolist()
        assert record["batch_size"] > 100


def test_arrays_travel_once_and_the_cache_is_bounded(cluster, relay, rng):
    front = cluster.front
    worker = cluster.add_worker("--worker-cache", "4M", url=relay.url)
    keys = rng.integers(0, 10**9, 200_000)
    ref = front.upload(keys)["id"]
    ordered = front.job("sort", keys=ref)
    for values in (ref, f"job_{ordered['id']}:keys"):
        assert front.run("count_if", values=values, where="x % 2 == 0") == {
            "count": np.sum(keys % 2 == 0)
        }
    assert relay.statuses("files") == [200]
    assert sort_is_right(front, rng.integers(0, 10**9, 700_000))
    until(lambda: sum(path.stat().st_size for path in worker.files) <= 4 << 20)
    assert len(front_files(cluster)) == 4


def test_only_appended_rows_travel(cluster, relay, rng):
    front = cluster.front
    cluster.add_worker(url=relay.url)
    pieces = [rng.integers(0, 10**9, rows) for rows in (400_000, 50_000, 10_000, 10)]
    for count, piece in enumerate(pieces, 1):
        front.post("/arrays/grown/append", npy_bytes(piece)).expect(201)
        even = np.sum(np.concatenate(pieces[:count]) % 2 == 0)
        assert front.run("count_if", values="grown", where="x % 2 == 0") == {"count": even}
        assert len(relay.statuses("files")) == min(count, 3)  # the last comes with its task


def test_a_pipeline_spills_on_its_worker_and_only_its_result_travels(cluster, relay, rng):
    front = cluster.front
    worker = cluster.add_worker("--device-memory", "4M", url=relay.url)
    keys = rng.integers(0, 10**9, 700_000)  # 5.6 MB, so no intermediate fits
    names = np.repeat(["a", "雪", "é", "a"], len(keys) // 4)
    front.upload(keys, "keys")
    front.upload(names, "names")
    stored = front_files(cluster)
    steps = [
        {"name": "peaks", "kind": "scan", "values": "keys", "op": "max"},
        {"name": "sums", "kind": "scan", "values": "peaks:values"},
        {"kind": "reduce_by_key", "keys": "names", "values": "sums", "op": "max", "group": "runs"},
    ]
    record = front.job("pipeline", steps=steps)
    sums = np.maximum.accumulate(keys).cumsum()
    expected = {"keys": names.reshape(4, -1)[:, 0], "values": sums.reshape(4, -1)[:, -1]}
    assert_same(front.result(record), expected)
    assert [step["name"] for step in record["steps"]] == ["peaks", "sums", None]
    assert all(step["compute_ms"] > 0 for step in record["steps"])
    assert relay.statuses("files") == [200, 200] and front_files(cluster) == stored
    until(lambda: len(worker.files) == len(stored))


def test_tables_are_joined_on_a_worker(cluster):
    cluster.add_worker()
    cluster.front.upload(b"city,n\nOslo,1\nRome,2\n,3\n", "a")
    cluster.front.upload(b"city,n\nRome,4\nCairo,5\n", "b")
    result = cluster.front.job("join", a="a", b="b", on=["city"], how="full")["result"]
    assert {name: array["data"] for name, array in result.items()} == {
        "city": ["Oslo", "Rome", None, "Cairo"],
        "n_a": [1, 2, 3, None],
        "n_b": [None, 4, None, 5],
    }


def test_damage_on_the_way_or_in_the_cache_changes_no_answer(cluster, relay, rng):
    def damage_a_file(send, body):
        del relay.faults["files"]
        status, reply = send(body)
        return status, flip(reply, 100_000)

    def damage_a_result(send, body):
        del relay.faults["results"]
        return send(flip(body, len(body) - 100_000))

    front = cluster.front
    relay.faults.update(files=damage_a_file, results=damage_a_result)
    worker = cluster.add_worker(url=relay.url)
    keys = rng.integers(0, 10**9, 200_000)
    record = front.job("sort", keys=keys)
    assert np.array_equal(front.result(record)["keys"], np.sort(keys))
    assert relay.statuses("files") == [200, 200]
    until(lambda: relay.statuses("results") == [500, 200])
    assert len(front_files(cluster)) == 2

    os.kill(until(lambda: cluster.devices("idle"))[0]["pid"], signal.SIGKILL)  # empties its memory
    until(lambda: any(device["restarts"] for device in cluster.devices("idle")))
    for path in worker.files:
        path.write_bytes(flip(path.read_bytes(), 100_000))
    counted = front.run("count_if", values=f"job_{record['id']}:keys", where="x > 5000000")
    assert counted == {"count": np.sum(keys > 5000000)}
    assert relay.statuses("files") == [200] * 3


def test_an_array_damaged_on_the_front_fails_its_job(cluster, rng):
    cluster.add_worker()
    bad = cluster.front.upload(rng.integers(0, 9, 200_000))["id"]
    (path,) = front_files(cluster)
    path.write_bytes(flip(path.read_bytes(), 100_000))
    good = rng.integers(0, 9, 200_000)
    assert cluster.front.failure("set_op", a=good, b=bad, op="union")["code"] == "damaged_array"


def test_an_output_that_the_front_cannot_store_fails_its_job(bare):
    bare.add_nats()
    front = bare.add_front("--max-upload", "100K")
    worker = bare.add_worker()
    values = {"random": {"n": 200_000, "min": 0, "max": 9, "seed": 1, "dtype": "int32"}}
    error = front.failure("sort", keys=values)
    assert error["code"] == "storage_error" and "--max-upload" in error["message"]
    until(lambda: front_files(bare) == worker.files == [])


def test_a_doubled_and_a_late_result_are_dropped(cluster, relay, rng):
    def cancel_first(send, body):
        front.post(f"/jobs/{front.get('/jobs')['jobs'][0]['id']}/cancel").expect(200)
        return send(body)

    front = cluster.front
    relay.faults["results"] = lambda send, body: (send(body), send(body))[0]
    worker = cluster.add_worker(url=relay.url)
    keys = rng.integers(0, 10**9, 200_000)
    ref = front.upload(keys)["id"]
    first = front.job("sort", keys=ref)
    until(lambda: relay.statuses("results") == [200, 404])
    relay.faults["results"] = cancel_first
    assert front.job("sort", keys=ref)["status"] == "cancelled"
    until(lambda: relay.statuses("results") == [200, 404, 404])
    until(lambda: len(front_files(cluster)) == len(worker.files) == 2)
    assert np.array_equal(front.result(first)["keys"], np.sort(keys))


def test_priority_pause_cancel_and_timeout_reach_the_workers(cluster):
    front = cluster.front
    worker = cluster.add_worker()
    front.job("bingo", cards=10**6)  # or others would pass the next while it is built
    blocker = front.submit("bingo", **ENDLESS)
    cluster.await_busy(worker)
    low, high = (front.submit("bingo", cards=10**6, priority=each) for each in (-5, -1))
    front.post("/queue/pause").expect(200)
    front.post(f"/jobs/{blocker['id']}/cancel").expect(200)
    cluster.await_idle(1)
    assert len(front.get("/jobs?status=queued")["jobs"]) == 2
    front.post("/queue/resume").expect(200)
    assert front.wait(high)["finished_at"] <= front.wait(low)["started_at"]
    assert front.failure("bingo", **ENDLESS, timeout_s=0.3)["code"] == "timed_out"

    long = front.submit("bingo", cards=10**9)
    assert front.job(**SMALL_JOB, priority=1)["status"] == "succeeded"
    assert front.post(f"/jobs/{long['id']}/cancel").expect(200)["status"] == "cancelled"
    assert cluster.devices()[0]["restarts"] == 0


def test_short_and_urgent_jobs_pass_a_long_one_on_a_worker(cluster):
    front = cluster.front
    cluster.add_worker()
    long = front.submit("bingo", **ENDLESS)
    for passer in (SMALL_JOB, {**SMALL_JOB, "repeat": 2, "priority": 1}):
        assert answer(front.job(**passer)) == {"count": 2}
    assert front.post(f"/jobs/{long['id']}/cancel").expect(200)["attempts"] == 1


def test_a_build_on_a_worker_holds_up_only_the_jobs_that_need_it(cluster, tmp_path):
    front = cluster.front
    script, env = prepare_faults(tmp_path)
    cluster.add_worker(env=env)
    front.job(**SMALL_JOB)
    script.builds_wait = 1
    jobs = [{**SMALL_JOB, "where": "x + x > 2"}, SMALL_JOB]
    new, known = front.post("/jobs", jobs).expect(202)
    assert answer(front.wait(known)) == {"count": 2}
    until(lambda: front.get(f"/jobs/{new['id']}").get("waiting_for") == "compiler")
    script.builds_wait = 0
    assert answer(front.wait(new)) == {"count": 2}


def test_a_task_goes_to_the_worker_that_holds_its_array(cluster, relay, rng):
    front = cluster.front
    workers = [cluster.add_worker(url=relay.url) for _ in range(2)]
    cluster.await_idle(2)
    refs = [front.upload(rng.integers(0, 9, 200_000))["id"] for _ in workers]
    jobs = [{"kind": "count_if", "values": ref, "where": "x < 9"} for ref in refs]
    front.jobs(jobs)
    for job in jobs * 3:
        assert answer(front.job(**job)) == {"count": 200_000}
    assert relay.statuses("files") == [200, 200]
    assert [len(worker.files) for worker in workers] == [1, 1]


def test_a_job_that_brings_its_device_down_three_times_fails(cluster):
    worker = cluster.add_worker("--hang-timeout", "4")
    record = cluster.front.submit("bingo", **ENDLESS)
    killed = set()
    for how in (signal.SIGKILL, signal.SIGSTOP, signal.SIGKILL):
        pid = until(lambda: {cluster.await_busy(worker)["pid"]} - killed).pop()
        os.kill(pid, how)
        killed.add(pid)
    record = cluster.front.wait(record)
    assert record["error"]["code"] == "worker_crashed" and record["attempts"] == 3
    assert answer(cluster.front.job(**SMALL_JOB)) == {"count": 2}


def test_a_worker_that_is_stopped_hands_its_job_on_at_once(cluster):
    first = cluster.add_worker()
    record = cluster.front.submit("bingo", **ENDLESS)
    cluster.await_busy(first)
    second = cluster.add_worker()
    cluster.await_idle(1)
    first.stop()
    cluster.await_busy(second)
    assert cluster.front.get(f"/jobs/{record['id']}")["attempts"] == 2
    assert "silent" not in cluster.front.log


def test_a_killed_workers_parts_are_redone(cluster, whole):
    front = cluster.front
    survivor, victim = cluster.add_worker(), cluster.add_worker()
    cluster.await_idle(2)
    record = front.submit("bingo", cards=CARDS)
    await_progress(front, record, 0.1)
    os.kill(cluster.await_busy(victim)["pid"], signal.SIGSTOP)  # so that it dies holding a part
    cluster.await_busy(victim)
    victim.kill()
    killed_at = time.monotonic()
    record = front.wait(record)
    assert time.monotonic() - killed_at < 15
    assert answer(record) == whole and parts_of(record) > 2
    assert survivor.names <= {share["worker"] for share in record["shares"]}


def test_each_worker_gets_a_whole_table(cluster, alone):
    cluster.add_worker(), cluster.add_worker()
    cluster.await_idle(2)
    rows = enumerate(deal_cards(np.arange(9000)).tolist())
    sheet = "".join(f"card {i}," + ",".join(map(str, card)) + "\n" for i, card in rows).encode()
    for daemon in (cluster.front, alone):
        daemon.upload(sheet, "cards.csv")
    record = cluster.front.job("bingo", own_cards="cards.csv", games=300)
    assert parts_of(record) >= 2
    assert_same(cluster.front.result(record), alone.run("bingo", own_cards="cards.csv", games=300))


def test_split_pairs_are_those_of_one_device(cluster, alone, rng):
    cluster.add_worker(), cluster.add_worker()
    cluster.await_idle(2)
    codes = rng.integers(0, 2**64, (30_000, 4), dtype=np.uint64)
    job = {"values": codes, "max_distance": 100, "output": "pairs", "algorithm": "all_pairs"}
    record = cluster.front.job("pair_match", **job)
    merged, expected = cluster.front.result(record), alone.run("pair_match", **job)
    assert parts_of(record) >= 2 and len(record["shares"]) == 2 and expected["count"] > 50_000
    assert all(np.array_equal(merged[name], expected[name]) for name in expected)
    until(lambda: len(front_files(cluster)) == 4)  # the partial results have gone


def pose_as_a_gpu(send, call):
    at = 4
    for _ in ("release", "worker", "device", "driver"):
        at += 4 + struct.unpack_from("<I", call, at)[0] + 1
    return send(flip(call, at))


def test_a_cpu_never_holds_a_gpu_back(cluster, relay):
    front = cluster.front
    relay.faults.update(dict.fromkeys(("heartbeat", "claim", "release"), pose_as_a_gpu))
    gpu = cluster.add_worker(url=relay.url)
    cluster.add_worker()
    cluster.await_idle(2)
    records = front.jobs([SMALL_JOB] * 600 + [{"kind": "bingo", "cards": 10**6}] * 2)
    assert {record["device"]["type"] for record in records} == {"gpu"}

    blocker = front.submit("bingo", cards=10**11)  # a second or so on a real one, so not split
    cluster.await_busy(gpu)
    assert front.job(**SMALL_JOB)["device"]["type"] == "cpu"
    front.post(f"/jobs/{blocker['id']}/cancel").expect(200)


def test_every_job_ends_once_through_restarts_of_nats_and_the_front(cluster, alone):
    front = cluster.front
    cluster.add_worker(), cluster.add_worker()
    cluster.await_idle(2)
    jobs = [{"kind": "bingo", "cards": 1_000_000, "seed": seed} for seed in range(4)] * 15
    records = front.post("/jobs", jobs).expect(202)

    ended = [front.wait(records[2])]
    cluster.nats.wipe()
    cluster.nats.start()
    ended.append(front.wait(records[20]))
    front.kill()
    front.start()
    ended.append(front.wait(records[40]))
    front.kill()
    cluster.nats.wipe()
    cluster.nats.start()
    front.start()

    expected = [answer(record) for record in alone.jobs(jobs[:4])] * 15
    assert [answer(front.wait(record)) for record in records] == expected
    assert [front.get(f"/jobs/{record['id']}") for record in ended] == ended
    assert len(front.get("/jobs?limit=100")["jobs"]) == len(jobs)


def test_a_task_that_a_frozen_worker_never_claims_goes_to_another(cluster):
    frozen = cluster.add_worker()
    cluster.await_idle(1)
    with frozen.frozen():
        record = cluster.front.submit(**SMALL_JOB)
        cluster.add_worker()
        record = cluster.front.wait(record)
    assert answer(record) == {"count": 2} and record["attempts"] == 1


def test_a_front_with_a_device_goes_on_without_nats(bare, whole):
    bare.add_nats()
    front = bare.add_front(device="cpu")
    worker = bare.add_worker()
    bare.await_idle(2)
    record = front.job("bingo", cards=CARDS)
    assert {share["worker"] for share in record["shares"]} == worker.names | {"local/0"}
    bare.nats.kill()
    assert "NATS" in until(lambda: bare.devices("down"))[0]["last_problem"]
    assert answer(record) == answer(front.job("bingo", cards=CARDS)) == whole


@pytest.fixture
def certificate(tmp_path):
    key, cert = tmp_path / "key.pem", tmp_path / "cert.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost", "-keyout", key, "-out", cert]
    subprocess.run(request.split() + names, check=True, capture_output=True)
    return key, cert


def curl(*arguments):
    return json.loads(subprocess.check_output(["curl", "--silent", "--noproxy", "*", *arguments]))


def test_a_worker_checks_an_https_front(bare, certificate):
    key, cert = certificate
    bare.add_nats()
    front = bare.add_front("--tls-cert", cert, "--tls-key", key)
    doubter = bare.add_worker()
    until(lambda: "certificate" in doubter.log)
    bare.add_worker("--tls-ca", cert)
    record = curl("--cacert", cert, "-d", json.dumps(SMALL_JOB), front.url + "/jobs?wait=60")
    assert answer(record) == {"count": 2} and "joined" not in doubter.log


def test_workers_authenticate_and_no_secret_is_logged(bare, tmp_path, certificate):
    def tokens(name, text):
        (tmp_path / name).write_text(text)
        return "--token-file", tmp_path / name

    key, cert = certificate
    trust = "--tls-ca", cert
    login = ["--user", "me", "--pass", "secret-1", "--tls", "--tlscert", cert, "--tlskey", key]
    nats = bare.add_nats(*login)
    bare.nats_urls = [f"tls://me:secret-1@localhost:{nats.port}"]
    front = bare.add_front(*trust, *tokens("all", "secret-2\nsecret-3 read-only\n"))
    front.headers["Authorization"] = "Bearer secret-2"
    good = tokens("good", "# the front's\nsecret-2\n")

    bare.add_worker(*trust, *good)
    assert answer(front.job(**SMALL_JOB)) == {"count": 2}
    assert "--token-file" in refusal(bare.add_worker(*trust))
    assert "401" in refusal(bare.add_worker(*trust, *tokens("wrong", "secret-4")))
    assert "read-only" in refusal(bare.add_worker(*trust, *tokens("reader", "secret-3")))
    assert "--nats" in refusal(bare.add_worker(*good))
    for url in (f"tls://me:secret-5@localhost:{nats.port}", "nats://me:secret-6@localhost:port"):
        assert "--nats" in refusal(bare.add_worker(*trust, *good, "--nats", url))
    assert len(bare.devices()) == 1
    logs = [path.read_text() for path in tmp_path.glob("[fw]*.log")]
    assert len(logs) == 8 and "secret" not in "".join(logs)


def test_a_worker_of_another_protocol_version_is_refused(cluster, relay):
    relay.faults["heartbeat"] = lambda send, body: send(struct.pack("<I", 999) + body[4:])
    log = refusal(cluster.add_worker(url=relay.url))
    assert "protocol version 999" in log and "same release" in log
    assert not cluster.devices()


def test_mistakes_are_explained(cluster, alone):
    assert "start it with --nats" in refusal(cluster.add_worker(url=alone.url))
    assert "needs a device" in refusal(cluster.add_worker("--device", "none"))
    running = cluster.add_worker()
    cluster.await_idle(1)
    assert "another worker" in refusal(cluster.add_worker("--data", running.data))
    for route in ("heartbeat", "claim", "release", "results"):
        for body in (b"", b"\xff" * 100):
            assert cluster.front.post(f"/cluster/{route}", body).error()
    assert cluster.front.request("GET", "/cluster/files/..%2Fclerkd.db").error(404)
    lacking = subprocess.run([BINARY, "worker"], capture_output=True, text=True)
    assert lacking.returncode == 1 and "--front URL" in lacking.stderr


def test_nats_without_jetstream_shows_in_health(bare):
    bare.add_nats(jetstream=False)
    bare.add_front()
    worker = bare.add_worker()
    until(lambda: b"--jetstream" in bare.front.request("GET", "/health").body)
    until(lambda: "cannot pull" in worker.log)
    time.sleep(1)  # in which it tries several times more
    assert worker.log.count("cannot pull") == 1


def test_the_local_cluster_of_make_cluster(tmp_path):
    env = {**os.environ, "CLERKD_DEVICE": "cpu", "CLERKD_LISTEN": f"127.0.0.1:{free_port()}"}
    command = ["tests/system/cluster/local.sh", tmp_path]
    with subprocess.Popen(command, cwd=ROOT, env=env, stdout=subprocess.PIPE, text=True) as script:
        try:
            url = script.stdout.readline().split()[-1]
            until(lambda: [d["status"] for d in curl(url + "/devices")["devices"]] == ["idle"] * 2)
        finally:
            script.terminate()
        assert script.stdout.read() == ""  # returns only once all that it started have ended
