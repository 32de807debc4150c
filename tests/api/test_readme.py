import json
import re
import subprocess

from harness import ROOT


def test_the_readmes_first_jobs(release):
    commands = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    script = commands.replace("localhost:8470", f"127.0.0.1:{release.port}")
    out = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, check=True).stdout
    pairs, bingo, _, sales = map(json.loads, out.splitlines())
    assert 0.2 < pairs["result"]["count"] / (10**12 / 2) < 0.22  # about C(14, 7) / 2^14 of all
    assert sum(bingo["result"]["first_bingo"]["data"]) == 1_000_000
    assert sales["result"]["city"]["data"] == ["Lima", "Oslo"]
    assert sales["result"]["total"]["data"] == [5, 7]


def test_every_error_code_is_documented():
    codes = set(re.findall(r'X\(ERROR_\w+, "(\w+)"\)', (ROOT / "server/base/error.h").read_text()))
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs/api.md").read_text()))
    assert len(codes) > 20 and codes <= documented
