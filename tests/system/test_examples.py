"""Follows each page of the manual as a reader would. docs/contributing.md gives the rules."""

import contextlib
import gzip
import json
import os
import re
import shutil
import sqlite3
import subprocess

import numpy as np
import pytest
from harness import ROOT, until
from machines import Program, free_port
from manual import ADDRESS, PAGES, Example, broken_links, examples, session, shows
from pyarrow import csv, parquet

# Examples that take more than a daemon and a shell: page, how the block starts, and who runs it.
ELSEWHERE = [
    ("README.md", "sudo apt update", "first_run.py"),
    ("docs/install.md", "", "first_run.py"),
    ("docs/design.md", "#include", "test_design.py"),
    ("docs/operations.md", "location /", "test_nginx.py"),
    ("docs/operations.md", "# `openssl rand", "test_the_cluster"),
    ("docs/cluster.md", "nats-server", "test_the_cluster"),
    ("docs/monitoring.md", "$ curl -N", "test_the_event_stream"),
]

# A page cannot know the id of the reader's job, so it writes job_17 for the newest.
PRELUDE = r"""
set -eo pipefail
newest_job() { command curl -s "$CLERKD_URL/jobs?limit=1" | grep -oP '^{"jobs":\[{"id":\K\d+'; }
with_id() { [[ $* != *job_17* ]] || set -- "${@//job_17/job_$(newest_job)}"; command "$@"; }
curl() { with_id curl --no-progress-meter --fail-with-body "$@"; }
clerk() { with_id clerk "$@"; }
"""


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """The files that a page may take the reader to have."""
    folder = tmp_path_factory.mktemp("samples")
    shutil.copytree(ROOT / "tests/examples", folder, dirs_exist_ok=True)
    for table in list(folder.glob("*.csv")):
        parquet.write_table(csv.read_csv(table), table.with_suffix(".parquet"))
    np.arange(9, dtype="int32").tofile(folder / "values.bin")
    with gzip.open(folder / "codes.npy.gz", "wb") as packed:
        np.save(packed, np.arange(9, dtype="uint64"))
    return list(folder.iterdir())


class Reader:
    """Someone with a new daemon, a folder of files and one Python session."""

    def __init__(self, daemon, home):
        self.daemon, self.home, self.python_names = daemon, home, {}

    def follow(self, example):
        text = re.sub(r"(localhost|127\.0\.0\.1):8470", rf"\1:{self.daemon.port}", example.text)
        self.supply_what_it_takes_for_granted(text)
        run = getattr(self, f"run_{example.language}", None)
        assert run, f"{example.place}: give the block a language that docs/contributing.md lists"
        before = self.job_ids()
        run(text)
        for job in self.job_ids() - before:
            record = self.daemon.wait(self.daemon.get(f"/jobs/{job}"))
            assert record["status"] == "succeeded" or record["status"] in text, record["error"]

    def job_ids(self):
        return {job["id"] for job in self.daemon.get("/jobs?limit=1000")["jobs"]}

    def supply_what_it_takes_for_granted(self, text):
        if "job_17" in text and not self.job_ids():
            self.daemon.run("reduce_by_key", keys=[2, 1, 2], values=[10, 20, 30])
        stored = {array["name"] for array in self.daemon.get("/arrays?limit=1000")["arrays"]}
        for name in set(re.findall(r'"([\w-]+\.\w+)[":]', text)) - stored:
            if (self.home / name).is_file() and f"-T {name}" not in text:
                self.daemon.upload((self.home / name).read_bytes(), name)

    def shell(self, script):
        variables = {"HOME": str(self.home), "PATH": f"{ROOT}/build:{os.environ['PATH']}"}
        return subprocess.run(
            ["bash", "-c", PRELUDE + script],
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=120,
        )

    def run_sh(self, text):
        done = self.shell(text)
        assert done.returncode == 0, done.stdout + done.stderr

    def run_console(self, text):
        for command, shown in session(text):
            if (file := re.fullmatch(r"cat (\S+)\n", command)) and not os.path.exists(file[1]):
                (self.home / file[1]).write_text(shown)
            done = self.shell(command)
            printed = done.stdout or done.stderr
            assert done.returncode == 0 or (shown and "error" in shown), command + printed
            assert not shown or shows(shown, printed), command + printed

    def run_json(self, text):
        value = json.loads(f"{{{text}}}" if text.startswith('"') else text)
        first = value[0] if isinstance(value, list) else value
        if isinstance(first, dict) and "kind" in first and "status" not in first:
            self.daemon.post("/jobs", text).expect(202)

    def run_python(self, text):
        exec(text, self.python_names)

    def run_sql(self, text):
        address = f"file:{self.daemon.data}/clerkd.db?mode=ro"
        with contextlib.closing(sqlite3.connect(address, uri=True)) as database:
            database.executescript(text)

    def run_yaml(self, text):
        (self.home / "prometheus.yml").write_text(text)
        self.run_sh(f"'{ROOT}/build/web-tools/usr/bin/promtool' check config prometheus.yml")

    def run_text(self, text):
        """Data, a diagram or a message."""


@pytest.fixture
def reader(start, tmp_path, monkeypatch):
    data = tmp_path / ".local/share/clerkd"
    data.parent.mkdir(parents=True)
    for part in ("build", "docs"):
        (tmp_path / part).symlink_to(ROOT / part)
    daemon = start(data=data)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CLERKD_URL", daemon.url)
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    return Reader(daemon, tmp_path)


def example_of(page, start):
    return next(example.text for example in examples(page) if example.text.startswith(start))


def runs_elsewhere(page, example):
    return any(page == other and example.text.startswith(start) for other, start, _ in ELSEWHERE)


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))])
def test_a_page(page, reader, samples):
    text = (ROOT / page).read_text()
    assert len(list(examples(page))) * 2 == len(re.findall(r"^[ >]*(```|~~~)", text, re.M))
    for sample in samples:
        if f"$ cat {sample.name}\n" not in text:
            shutil.copy(sample, reader.home)
    for example in examples(page):
        print(example.place)
        if not example.never_run and not runs_elsewhere(page, example):
            reader.follow(example)


def test_every_link_leads_somewhere():
    assert [link for page in PAGES for link in broken_links(ROOT / page)] == []


def test_the_event_stream(reader):
    [(command, shown)] = session(example_of("docs/monitoring.md", "$ curl -N"))
    command = command.replace(ADDRESS, f"localhost:{reader.daemon.port}")
    curl = Program(reader.home / "events", [*command.split(), "--silent"])
    try:
        until(lambda: "ready" in curl.log)
        reader.daemon.run("sort", keys=[2, 1])
        until(lambda: "succeeded" in curl.log)
    finally:
        curl.kill()
    assert shows(re.sub(r"\d+", "...", shown.strip()) + "...", curl.log)


def test_the_cluster(reader):
    """With every machine's part played on loopback."""
    tokens = example_of("docs/operations.md", "# `openssl rand")
    token = tokens.splitlines()[1]
    (reader.home / "tokens").write_text(tokens)
    (reader.home / "token").write_text(token)
    nats, front = free_port(), free_port()
    text = example_of("docs/cluster.md", "nats-server")
    text = text.replace(
        "--jetstream", f"--jetstream --addr 127.0.0.1 --port {nats} --store_dir nats"
    )
    text = re.sub(r"\w+:4222", f"127.0.0.1:{nats}", text)
    text = re.sub(r"[\w.]+:8470", f"127.0.0.1:{front}", text)
    server, export, *daemons = text.splitlines()
    env = {"PATH": f"{ROOT}/build:{os.environ['PATH']}", "XDG_DATA_HOME": str(reader.home / "hub")}
    with contextlib.ExitStack() as started:
        for line, ready in zip([server, *daemons], ["is ready", "listening on", "computing on"]):
            program = Program(reader.home / ready, ["sh", "-c", f"{export}\nexec {line}"], env)
            started.callback(program.kill)
            until(lambda program=program, ready=ready: ready in program.log)
        job = f"clerk run scan --values '[1,2]' --url http://127.0.0.1:{front} -o -"
        assert reader.shell(f"CLERKD_TOKEN={token} {job}").stdout.split() == ["values", "1", "3"]


@pytest.mark.parametrize(
    "language, text",
    [
        ("sh", f"curl {ADDRESS}/nowhere\ntrue\n"),
        ("sh", "clerk run sort --keys absent.csv | head\n"),
        ("json", json.dumps({"kind": "scan", "values": [2**62, 2**62]})),
        ("console", "$ clerk run count_if --values '[1,2]' --where 'x > 1'\ncount: 2\n"),
        ("", "true\n"),
        ("rust", "fn main() {}\n"),
    ],
)
def test_a_wrong_example_fails(reader, language, text):
    with pytest.raises(AssertionError):
        reader.follow(Example("here", language, text))
