"""The daemon against outside checkers: schemathesis for /openapi.json, promtool for /metrics."""

import subprocess

import pytest
from harness import ROOT, SANITIZED_BINARY

TOOLS = ROOT / "build/web-tools"
CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance"
)


@pytest.fixture
def daemon(start):
    """Holds every sort of record and array, and is paused so that generated jobs never run."""
    daemon = start(binary=SANITIZED_BINARY)
    daemon.upload(b"name;price\na;1,5\nb;\n", "table.csv")
    daemon.upload(b"[1, 2, 3]", "list")
    examples = [kind["example"] for kind in daemon.get("/kinds")["kinds"]]
    daemon.jobs([*examples, {**examples[0], "repeat": 2, "label": "twice"}])
    daemon.failure("scan", values=[2**62] * 3)
    steps = [{"kind": "scan", "values": [2**62] * 3}, examples[0]]
    assert daemon.job("pipeline", steps=steps)["steps"][1]["compute_ms"] is None
    daemon.post("/queue/pause")
    daemon.submit(**examples[0])
    return daemon


def schemathesis(daemon, folder, settings, *flags):
    (folder / "schemathesis.toml").write_text(f'[parameters]\n"query.wait" = 0\n{settings}')
    command = [TOOLS / "bin/schemathesis", "run", daemon.url + "/openapi.json", "--no-color"]
    command += ["--seed", "239", "--generation-database", "none", "--suppress-health-check", "all"]
    command += ["--exclude-path-regex", "^/events$|^/queue/resume$", *flags]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    assert run.returncode == 0, (run.stdout + run.stderr)[-8000:]


def test_answers_match_the_document(daemon, tmp_path):
    real = '"path.id" = 2\n"path.ref" = "table.csv"\n"path.file" = "main.js"\n'
    reads = ["--include-method", "GET", "--phases", "fuzzing", "--mode", "positive"]
    schemathesis(daemon, tmp_path, real, "--checks", CHECKS, "--max-examples", "5", *reads)
    anything = ["--phases", "examples,fuzzing", "--mode", "all", "--max-examples", "25"]
    schemathesis(daemon, tmp_path, "", "--checks", CHECKS, *anything)
    assert daemon.get("/stats")["jobs"]["queued"] > 1, "no generated job was accepted"


def test_a_step_is_a_job_with_a_name_and_without_the_common_fields(release):
    schemas, kinds = release.get("/openapi.json")["components"]["schemas"], release.get("/kinds")

    def resolved(schema):
        return schemas[schema["$ref"].rsplit("/", 1)[1]]

    steps = map(resolved, resolved(schemas["pipeline"]["properties"]["steps"]["items"])["oneOf"])
    assert {step["properties"]["kind"]["const"]: set(step["properties"]) for step in steps} == {
        kind["name"]: {"kind", "name", *(field["name"] for field in kind["params"])}
        for kind in kinds["kinds"]
        if kind["name"] != "pipeline"
    }


def test_promtool_accepts_the_metrics(daemon):
    text = daemon.request("GET", "/metrics").body
    assert b'clerkd_jobs{kind="scan",status="failed"} 1\n' in text
    run = subprocess.run(
        [TOOLS / "usr/bin/promtool", "check", "metrics"], input=text, capture_output=True
    )
    assert (run.returncode, run.stderr) == (0, b"")
