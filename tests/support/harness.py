"""Starts a real daemon and talks to it over HTTP."""

import contextlib
import http.client
import io
import json
import os
import signal
import subprocess
import time
from pathlib import Path
from urllib.parse import quote

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("TEST_BINARY", ROOT / "build/clerkd"))
SANITIZED_BINARY = Path(os.environ.get("TEST_SANITIZED_BINARY", ROOT / "build/clerkd-asan"))
ENDED = ("succeeded", "failed", "cancelled")
INTEGER_DTYPES = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = [*INTEGER_DTYPES, "float32", "float64"]

# Hundreds of daemons would each load every common program, and disturb what is measured.
os.environ.setdefault("CLERKD_PREBUILD", "off")


class Response:
    def __init__(self, raw):
        self.status = raw.status
        self.headers = raw.headers
        self.body = raw.read()

    @property
    def json(self):
        return json.loads(self.body)

    def expect(self, status):
        assert self.status == status, self.body[:2000]
        return self.json if self.body else None

    def error(self, status=400):
        return self.expect(status)["error"]


def until(condition, seconds=60):
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.01)
    return outcome


def npy_bytes(array):
    out = io.BytesIO()
    np.save(out, array)
    return out.getvalue()


def typed(array):
    """An array as a typed list, for a job that carries its input."""
    spelled = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
    data = [spelled.get(str(x), x) for x in array.tolist()]
    return {"dtype": array.dtype.name, "data": data}


def device_of(daemon):
    return daemon.get("/devices")["devices"][0]


def on_gpu(daemon):
    return device_of(daemon)["type"] == "gpu"


class Daemon:
    def __init__(self, data, *flags, binary=BINARY, env=None, wrapper=()):
        self.data = Path(data)
        self.log_path = self.data.with_name(self.data.name + ".log")
        self.command = [*wrapper, binary, "--listen", "127.0.0.1:0", "--data", self.data, *flags]
        self.env = {
            **os.environ,
            "ASAN_OPTIONS": "protect_shadow_gap=0",  # NVIDIA's driver maps memory there
            **(env or {}),
        }
        self.headers = {}
        self.start()

    def start(self):
        with open(self.log_path, "ab") as log:
            self.process = subprocess.Popen(
                self.command, stdout=subprocess.PIPE, stderr=log, env=self.env, text=True
            )
        with self.process.stdout as out:
            line = out.readline()
        assert line.startswith("listening on "), self.log
        self.url = line.split()[-1]
        self.port = int(self.url.rsplit(":", 1)[1])

    def stop(self):
        """Asks the daemon to exit, and requires that it does so cleanly."""
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGTERM)
            assert self.process.wait(60) == 0, self.log[-4000:]
        assert "Sanitizer" not in self.log and "runtime error" not in self.log, self.log[-4000:]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)

    def request(self, method, path, body=None, headers=None):
        if isinstance(body, (dict, list)):
            body = json.dumps(body)
        if isinstance(body, str):
            body = body.encode()
        with contextlib.closing(self.connect()) as connection:
            connection.request(method, path, body, {**self.headers, **(headers or {})})
            return Response(connection.getresponse())

    def get(self, path):
        return self.request("GET", path).expect(200)

    def post(self, path, body=None, headers=None):
        return self.request("POST", path, body, headers)

    def upload(self, content, name=None, query=""):
        """Stores an array or a file's bytes, and returns the description."""
        body = npy_bytes(content) if isinstance(content, np.ndarray) else content
        method, path = ("PUT", "/arrays/" + quote(name, safe="")) if name else ("POST", "/arrays")
        return self.request(method, path + query, body).expect(201)

    def download(self, ref):
        response = self.request("GET", f"/arrays/{quote(ref, safe='')}/data?format=npy")
        assert response.status == 200, response.body
        return np.load(io.BytesIO(response.body))

    def with_uploads(self, job):
        """The job, with each NumPy array in it uploaded and replaced by its id."""
        if isinstance(job, np.ndarray):
            return self.upload(job)["id"]
        if isinstance(job, dict):
            return {name: self.with_uploads(value) for name, value in job.items()}
        return job

    def submit(self, kind, **fields):
        return self.post("/jobs", self.with_uploads({"kind": kind, **fields})).expect(202)

    def wait(self, record):
        while record["status"] not in ENDED:
            record = self.get(f"/jobs/{record['id']}?wait=60")
        return record

    def job(self, kind, **fields):
        """The record of a job that has ended, one way or another."""
        return self.wait(self.submit(kind, **fields))

    def jobs(self, requests):
        """The final records of jobs posted together, which lets small ones share a launch."""
        records = self.post("/jobs", [self.with_uploads(job) for job in requests]).expect(202)
        return [self.wait(record) for record in records]

    def result(self, record):
        """A succeeded job's result, with its arrays as NumPy's."""
        assert record["status"] == "succeeded", record["error"]
        return {
            name: self.download(value["id"]) if isinstance(value, dict) and "id" in value else value
            for name, value in record["result"].items()
        }

    def run(self, kind, **fields):
        return self.result(self.job(kind, **fields))

    def refusal(self, kind, **fields):
        """The error for a job that is refused at once."""
        return self.post("/jobs", self.with_uploads({"kind": kind, **fields})).error()

    def failure(self, kind, **fields):
        """The error of a job that is accepted and then fails."""
        record = self.job(kind, **fields)
        assert record["status"] == "failed", record
        return record["error"]
