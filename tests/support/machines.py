"""A real nats-server, fronts and workers, for the tests and the benchmark of clusters."""

import contextlib
import itertools
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

from harness import BINARY, ROOT, Daemon, until

NATS_SERVER = Path(os.environ.get("TEST_NATS_SERVER", ROOT / "build/nats-server"))
ONE_THREAD = {"POCL_MAX_PTHREAD_COUNT": "1", "POCL_CPU_MAX_CU_COUNT": "1"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Program:
    """A process with a log."""

    def __init__(self, data, command, env=None):
        self.data = Path(data)
        self.log_path = self.data.with_name(self.data.name + ".log")
        self.command = command
        self.env = {**os.environ, "ASAN_OPTIONS": "protect_shadow_gap=0", **(env or {})}
        self.start()

    def start(self):
        with open(self.log_path, "ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, env=self.env)

    log = Daemon.log
    kill = Daemon.kill
    stop = Daemon.stop

    @contextlib.contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


class Nats(Program):
    def __init__(self, data, *flags, host="127.0.0.1", wrapper=(), jetstream=True):
        self.port = free_port()
        self.url = f"nats://{host}:{self.port}"
        command = [*wrapper, NATS_SERVER, "--addr", host, "--port", str(self.port), *flags]
        super().__init__(data, command + ["--jetstream", "--store_dir", data] * jetstream)

    def start(self):
        self.log_path.unlink(missing_ok=True)
        super().start()
        until(lambda: "Server is ready" in self.log)

    def wipe(self):
        self.kill()
        shutil.rmtree(self.data)


class Worker(Program):
    @property
    def names(self):
        """Of its devices, in /devices."""
        lines = until(lambda: [line for line in self.log.splitlines() if "computing on" in line])
        return {line.split()[-1] for line in lines}

    @property
    def files(self):
        return sorted((self.data / "worker").iterdir())


class Cluster(contextlib.ExitStack):
    """Starts the members of a cluster, and on leaving stops them, the last first."""

    def __init__(self, folder, binary=BINARY):
        super().__init__()
        self.folder = Path(folder)
        self.binary = binary
        self.numbers = itertools.count()
        self.nats_urls = []

    def fresh_folder(self, role):
        return self.folder / f"{role}{next(self.numbers)}"

    def add_nats(self, *flags, **options):
        self.nats = Nats(self.fresh_folder("nats"), *flags, **options)
        self.nats_urls.append(self.nats.url)
        self.callback(self.nats.kill)
        return self.nats

    def add_front(self, *flags, device="none", **options):
        """Its port is fixed, so that workers find it again after a restart."""
        flags = ["--nats", ",".join(self.nats_urls), "--listen", f"127.0.0.1:{free_port()}", *flags]
        data = self.fresh_folder("front")
        self.front = Daemon(data, "--device", device, *flags, binary=self.binary, **options)
        return self.enter_context(self.front)

    def add_worker(self, *flags, url=None, wrapper=(), env=None):
        data = self.fresh_folder("worker")
        command = [*wrapper, self.binary, "worker", "--data", data]
        command += ["--nats", ",".join(self.nats_urls), "--front", url or self.front.url, *flags]
        worker = Worker(data, command, env)
        self.callback(worker.stop)
        return worker

    def devices(self, *statuses):
        devices = self.front.get("/devices")["devices"]
        return [device for device in devices if not statuses or device["status"] in statuses]

    def await_idle(self, count):
        until(lambda: len(self.devices("idle")) == count)

    def await_busy(self, worker):
        """Its device's entry."""
        return until(lambda: [d for d in self.devices("busy") if d["worker"] in worker.names])[0]


def await_progress(daemon, record, least=0.001):
    until(lambda: daemon.get(f"/jobs/{record['id']}")["progress"] >= least)


def answer(record):
    """A result without the ids of its arrays, which differ from job to job."""
    assert record["status"] == "succeeded", record["error"]
    return {
        name: value["data"] if isinstance(value, dict) and "id" in value else value
        for name, value in record["result"].items()
    }


def parts_of(record):
    """Checks that a split job's shares hold each part once, and counts them."""
    parts = sorted(part for share in record["shares"] for part in share["parts"])
    assert parts == list(range(len(parts)))
    return len(parts)
