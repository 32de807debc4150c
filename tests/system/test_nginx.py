"""The daemon behind a real nginx: as it comes, and as docs/operations.md sets it up."""

import contextlib
import copy
import http.client
import re
import socket
import subprocess

import numpy as np
import pytest
from chores import ENDLESS
from cuts import CUTS, LONG_ANSWERS, prepare_long_answers
from harness import ROOT, until

MANUAL = (ROOT / "docs/operations.md").read_text()
LOCATIONS = {
    "default": "location / { proxy_pass http://127.0.0.1:8470; }",
    "documented": re.search(r"```nginx\n(.*?)```", MANUAL, re.DOTALL)[1],
}
SPOOLS = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def behind_nginx(daemon, folder, location):
    """Gives the daemon as it is seen through the proxy."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            access_log off; {"".join(f"{name}_temp_path spool;" for name in SPOOLS)}
            proxy_max_temp_file_size 0; # else it would have a whole answer before any cut
            server {{ listen 127.0.0.1:{port}; {location.replace("8470", str(daemon.port))} }}
        }}""")
    with subprocess.Popen([ROOT / "build/nginx", "-p", folder, "-c", "nginx.conf"]) as nginx:
        try:
            until(lambda: nginx.poll() is not None or is_listening(port))
            proxy = copy.copy(daemon)
            proxy.port, proxy.url = port, f"http://127.0.0.1:{port}"
            yield proxy
        finally:
            nginx.terminate()


def begin(proxy, path):
    connection = proxy.connect()
    connection.request("GET", path, headers={"Connection": "close"})
    return connection.getresponse()


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize("setup", LOCATIONS)
def test_a_cut_reaches_the_client(start, tmp_path, setup, cut):
    daemon = start("--device", "none")
    prepare_long_answers(daemon)
    paths = LONG_ANSWERS[cut]
    with behind_nginx(daemon, tmp_path, LOCATIONS[setup]) as proxy:
        for path in paths:
            assert proxy.request("GET", path).body == daemon.request("GET", path).body
        responses = [begin(proxy, path) for path in paths]
        CUTS[cut](daemon)
        for response in responses:
            with response, pytest.raises(http.client.IncompleteRead):
                response.read()


def test_the_documented_setup_carries_everything(start, tmp_path):
    daemon = start()
    with behind_nginx(daemon, tmp_path, LOCATIONS["documented"]) as proxy:
        values = np.arange(3_000_000)
        proxy.upload(values, "large, é 100%.npy")
        assert np.array_equal(proxy.download("large, é 100%.npy"), values)
        proxy.post("/arrays", iter([b"1\n", b"2\n"])).expect(201)

        with begin(proxy, "/events") as events:
            job = proxy.post("/jobs", ENDLESS, {"Origin": proxy.url}).expect(202)
            assert b"event: job\n" in events
        assert proxy.get(f"/jobs/{job['id']}?wait=60")["finished_at"] is None
