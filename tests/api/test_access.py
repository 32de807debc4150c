import http.client
import json
import ssl
import stat
import subprocess

import pytest
from chores import command, large_values, small


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "null"},
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:1"},
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Host": "127.0.0.1.other.example", "Origin": "http://127.0.0.1.other.example"},
    ],
    ids=str,
)
def test_other_sites_are_kept_out(server, headers):
    assert server.post("/jobs", small(), headers).error(403)["code"] == "forbidden"
    server.request("GET", "/health", headers=headers).error(403)


@pytest.mark.parametrize("host", ["localhost:8", "127.0.0.1", "[::1]:8"])
def test_our_own_pages_get_in(server, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert server.request("GET", "/health", headers=headers).expect(200)["status"] == "ok"


def test_tokens(start, tmp_path):
    tokens = tmp_path / "tokens"
    tokens.write_bytes(
        b"\xef\xbb\xbf# the team\rwriter-secret\r\n\r\nreader-secret read-only # for a wall\r\n"
    )
    daemon = start("--token-file", tokens)

    def status(method, path, token, body=None):
        headers = {"Host": "gpu.example", "Authorization": f"Bearer {token}"}
        return daemon.request(method, path, body, headers).status

    daemon.get("/health")
    assert daemon.request("GET", "/jobs").headers["WWW-Authenticate"] == "Bearer"
    for wrong in ("", "writer", "writer-secret2", "#", "read-only", "x" * 999):
        assert status("GET", "/jobs", wrong) == status("GET", "/nowhere", wrong) == 401
    assert status("GET", "/jobs", "reader-secret") == 200
    assert status("POST", "/jobs", "reader-secret", small()) == 403
    assert status("PUT", "/arrays/x", "reader-secret", b"[1]") == 403
    assert status("POST", "/jobs", "writer-secret", small()) == 202
    assert "secret" not in daemon.log


@pytest.mark.parametrize("content", ["", "# none\n", "secret readonly\n"])
def test_bad_token_files_stop_the_start(tmp_path, content):
    (tmp_path / "tokens").write_text(content)
    run = command(
        "--listen", "127.0.0.1:0", "--data", tmp_path / "data", "--token-file", tmp_path / "tokens"
    )
    assert run.returncode == 1 and "tokens" in run.stderr and "secret" not in run.stderr


def test_listening_beyond_loopback_needs_tokens(tmp_path):
    run = command("--listen", "0.0.0.0:0", "--data", tmp_path / "data")
    assert run.returncode == 1 and "--token-file" in run.stderr


def test_tls(start, tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    subprocess.run(
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test".split()
        + ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key],
        check=True,
        capture_output=True,
    )
    daemon = start("--tls-cert", cert, "--tls-key", key)
    context = ssl.create_default_context(cafile=cert)
    daemon.connect = lambda: http.client.HTTPSConnection("127.0.0.1", daemon.port, context=context)
    assert daemon.url.startswith("https://")
    values = large_values(size=500_000)
    assert (daemon.download(daemon.upload(values)["id"]) == values).all()


def test_the_data_folder_is_private(start, tmp_path):
    (tmp_path / "open").mkdir(mode=0o755)
    daemon = start(data=tmp_path / "open")
    daemon.run("scan", values=large_values())
    for path in (daemon.data, *daemon.data.rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_a_folder_that_holds_other_things_keeps_its_mode(start, tmp_path):
    (tmp_path / "shared/theirs").mkdir(parents=True)
    (tmp_path / "shared").chmod(0o755)
    daemon = start(data=tmp_path / "shared")
    assert stat.S_IMODE(daemon.data.stat().st_mode) == 0o755
    assert stat.S_IMODE((daemon.data / "clerkd.db").stat().st_mode) == 0o600


def test_text_stays_text_in_logs(start, tmp_path):
    daemon = start("--log-format", "json", data=tmp_path / 'line\nbreak"')
    daemon.stop()
    messages = [json.loads(line)["message"] for line in daemon.log.splitlines()]
    assert any(message.endswith('line\nbreak"') for message in messages)
