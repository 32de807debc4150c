"""What docs/design.md tells a newcomer is true."""

import json
import re
import shutil
import subprocess

import numpy as np
from harness import ROOT


def test_the_new_kind_needs_two_files_and_a_row(start, tmp_path):
    for part in ("server", "kernels", "clients", "tests", ".ci", "build/release"):
        shutil.copytree(ROOT / part, tmp_path / part)
    for part in ("Makefile", "schema.sql", "build/chart.min.js"):
        shutil.copy2(ROOT / part, tmp_path / part)
    page = (ROOT / "docs/design.md").read_text()
    files = re.findall(r"`(\S+)`:\n\n```c\n(.*?)```", page, re.S)
    assert len(files) == 2
    for path, text in files:
        (tmp_path / path).write_text(text)
    table = tmp_path / "server/kinds/kinds.c"
    table.write_text(table.read_text().replace("X(sort)", "X(sort) X(clamp)"))
    subprocess.run(["make", "-s", "build/clerkd"], cwd=tmp_path, check=True)

    daemon = start("--device-memory", "1M", binary=tmp_path / "build/clerkd")
    (kind,) = (kind for kind in daemon.get("/kinds")["kinds"] if kind["name"] == "clamp")
    assert daemon.run(**kind["example"])["values"].tolist() == kind["example_result"]["values"]
    values = np.arange(-200_000, 200_000, dtype="int32")
    clamp = {"name": "c", "kind": "clamp", "values": daemon.upload(values)["id"], "high": 9}
    sums = daemon.run("pipeline", steps=[clamp, {"kind": "scan", "values": "c"}])["values"]
    assert np.array_equal(sums, np.cumsum(np.clip(values, 0, 9)))


def test_an_include_that_points_up_fails_the_check(tmp_path):
    def check(folder, included):
        shutil.rmtree(tmp_path / "server", ignore_errors=True)
        (tmp_path / "server" / folder).mkdir(parents=True)
        (tmp_path / "server" / folder / "a.c").write_text(f"#include {json.dumps(included)}\n")
        return subprocess.run([ROOT / ".ci/check-layers", tmp_path / "server"]).returncode

    assert check("kinds", "engine/job.h") == check("engine", "shared/fold.h") == 0
    assert check("engine", "kinds/kinds.h") == check("base", "config.h") == 1
    assert check("helpers", "base/error.h") == 1
