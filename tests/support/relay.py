"""What the tests of both clients share: a faulty way to a daemon, and a daemon that is locked."""

import contextlib
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

BUSY = b'{"error":{"code":"overloaded","message":"the queue is full"}}'
PASSED_ON = ["Accept-Ranges", "Content-Range", "ETag"]
FAULT_AT_EACH_STEP = [
    ("POST /arrays", "busy"),
    ("POST /jobs", "lost"),
    ("POST /jobs", "cut"),
    ("PUT /arrays", "lost"),
    ("GET /arrays", "cut"),
]


class Handler(BaseHTTPRequestHandler):
    def read_body(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while self.headers["Transfer-Encoding"] and (size := int(self.rfile.readline(), 16)):
            body += self.rfile.read(size + 2)[:size]
        if self.headers["Transfer-Encoding"]:
            self.rfile.readline()
            del self.headers["Transfer-Encoding"]
        return body

    def relay(self):
        relay, request = self.server, f"{self.command} {self.path}"
        body = self.read_body()
        relay.seen.append((request, time.monotonic()))
        due = relay.faults and request.startswith(relay.faults[0][0])
        fault = relay.faults.pop(0)[1] if due else None
        if fault == "busy":
            return self.answer(429, BUSY, len(BUSY), {"Retry-After": 1})
        if fault == "foreign":
            return self.answer(200, b"<html>", 6)
        real = relay.daemon.request(self.command, self.path, body, dict(self.headers))
        passed = {name: real.headers[name] for name in PASSED_ON if name in real.headers}
        relay.lengths.append(len(real.body))
        if callable(fault):
            fault()
        if fault != "lost":
            body = real.body[: len(real.body) // 2] if fault else real.body
            self.answer(real.status, body, len(real.body), passed)

    do_GET = do_POST = do_PUT = do_DELETE = relay

    def answer(self, status, body, length, headers=None):
        self.send_response(status)
        self.send_header("Content-Length", length)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Relay(ThreadingHTTPServer):
    """Passes requests on to a daemon. Each (start of a request, fault) strikes once, in order.

    "busy" answers 429, "foreign" answers as another server would, "lost" drops the daemon's
    answer, and "cut" sends half of it. So does a function, which is called first.
    """

    def __init__(self, daemon, *faults):
        super().__init__(("127.0.0.1", 0), Handler)
        self.daemon, self.faults, self.seen = daemon, list(faults), []
        self.lengths = []  # of the daemon's answers
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def times(self, start):
        return [moment for request, moment in self.seen if request.startswith(start)]


@contextlib.contextmanager
def dead_url():
    """An address that is ours, and where nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def restart_in_place(daemon):
    """Kills the daemon, and starts it again on the same port."""
    daemon.kill()
    daemon.command[daemon.command.index("--listen") + 1] = f"127.0.0.1:{daemon.port}"
    daemon.start()


def start_locked(start, folder):
    """A daemon on HTTPS with the tokens "writer" and "reader", and its certificate."""
    tokens, key, certificate = folder / "tokens", folder / "key.pem", folder / "certificate.pem"
    tokens.write_text("writer\nreader read-only\n")
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    return start("--token-file", tokens, "--tls-cert", certificate, "--tls-key", key), certificate
