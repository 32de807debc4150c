"""Follows README.md and docs/install.md in a minimal Debian 12, as a user who may use sudo.

It needs root and a full build, so `make test-first-run` runs it. The tests go on from each other.
"""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, until
from manual import examples, session, shows

CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
INSTALL_MAKE, MAKE_RUN = next(examples("README.md")).text.splitlines()
JOB = "clerk run pair_match --values '[0,3,2,1]' --k 1"


class Machine:
    def __init__(self, root):
        self.root = root

    def command(self, script, user):
        """In namespaces of its own, so that no mount and no process outlives it."""
        alone = ["unshare", "--pid", "--fork", "--kill-child", f"--mount-proc={self.root}/proc"]
        enter = 'cd "$0" && mount --rbind /dev dev && mount -rt sysfs sys sys && exec chroot . "$@"'
        script = f"export PIP_CERT=/etc/host.crt; cd /home/reader/clerkd\n{script}"
        login = ["su", "--login", user, "-c", f"bash -eo pipefail -c {shlex.quote(script)}"]
        return [*alone, "sh", "-c", enter, self.root, "setsid", "--wait", *login]

    def run(self, script, user="reader", succeeds=True):
        done = subprocess.run(
            self.command(script, user), stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        print(f"$ {script}\n{done.stdout}{done.stderr}")
        assert (done.returncode == 0) == succeeds
        return done.stdout if succeeds else done.stderr

    @contextlib.contextmanager
    def serving(self, script, user="reader"):
        """Gives what was printed before the daemon listened."""
        log = self.root.with_suffix(".log")
        with log.open("w") as out:
            process = subprocess.Popen(
                self.command(script, user), stdin=subprocess.DEVNULL, stdout=out, stderr=out
            )
        try:
            until(lambda: process.poll() is not None or "listening on" in log.read_text(), 1800)
            print(f"$ {script}\n{log.read_text()}")
            assert process.poll() is None
            yield log.read_text()
        finally:
            process.kill()
            process.wait()

    def follow(self, heading):
        for example in examples("docs/install.md", heading):
            if not example.never_run:
                self.run(example.text)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, request):
    """Holds two minimal systems: one with a checkout, and a spare."""
    folder = tmp_path_factory.mktemp("debian")
    root = folder / "first"
    debootstrap = ["debootstrap", "--variant=minbase", "--include=sudo", "bookworm", root]
    subprocess.run(["unshare", "--mount", *debootstrap], check=True)
    for user in ("reader", "guest"):
        subprocess.run(["chroot", root, "useradd", "--create-home", user], check=True)
    (root / "etc/sudoers.d/reader").write_text("reader ALL=(ALL) NOPASSWD: ALL\n")
    (root / "etc/apt/apt.conf.d/yes").write_text("APT::Get::Assume-Yes true;\n")
    shutil.copy(CERTIFICATES, root / "etc/host.crt")  # for a proxy in front of PyPI
    shutil.copy("/etc/hosts", root / "etc")
    for name in subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines():
        (copy := root / "home/reader/clerkd" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy)
    subprocess.run(["chroot", root, "chown", "-R", "reader:", "/home/reader"], check=True)
    subprocess.run(["cp", "-a", root, folder / "spare"], check=True)
    yield folder
    if not request.session.testsfailed:
        shutil.rmtree(folder)


@pytest.fixture
def machine(folder):
    return Machine(folder / "first")


def test_without_sudo_it_says_what_to_ask_for(machine):
    machine.run(INSTALL_MAKE)
    machine.run("cp -r . ~/clerkd", "guest")

    def check():
        printed = machine.run(f"cd ~/clerkd && {MAKE_RUN}", "guest", succeeds=False)
        assert re.search(r"Ask an administrator.*\n.*apt-get install .*\bgcc\b", printed)

    check()  # as one whom sudo refuses
    hidden = (machine.root / "usr/bin/sudo").rename(machine.root / "sudo")
    check()
    hidden.rename(machine.root / "usr/bin/sudo")


def test_the_readme(machine):
    with machine.serving(MAKE_RUN) as printed:
        told = ["To download: ", "On disk: ", "with sudo", "Installing packages: 50%", "Compiling"]
        assert re.search(".*".join(told), printed, re.S) and printed.count("\n") < 60
        for example in list(examples("README.md"))[1:]:
            for command, shown in session(example.text):
                assert shows(shown, machine.run(command))


def test_from_source(machine):
    machine.follow("From source")
    assert machine.run("find . -user root") == ""
    assert "render" in machine.run("id clerkd")
    with machine.serving("clerkd"):
        assert machine.run(JOB) == "count: 4\n"
        machine.follow("Python package")
        program = "import clerkd; print(clerkd.Client().scan([1, 2]).values)"
        assert machine.run(f"~/clerkd-venv/bin/python -c '{program}'") == "[1 3]\n"
    machine.run("sudo make uninstall && sudo rm /etc/default/clerkd")
    assert machine.run("find /usr/local -name '*clerk*'") == ""


def test_the_debian_package(machine, folder):
    machine.follow("Debian package")
    spare = Machine(folder / "spare")
    build = Path("home/reader/clerkd/build")
    (deb,) = (machine.root / build).glob("*.deb")
    os.renames(deb, spare.root / build / deb.name)
    spare.run(next(examples("docs/install.md", "Debian package")).text.splitlines()[-1])
    spare.follow("The service")
    assert "render" in spare.run("id clerkd")

    settings = (
        "CLERKD_DATA=/tmp/data CLERKD_TOKEN_FILE=/etc/clerkd/tokens XDG_CACHE_HOME=/tmp/cache"
    )
    with spare.serving(f"sudo -u clerkd env {settings} clerkd"):
        job = f"export CLERKD_TOKEN=$(sudo cat /etc/clerkd/tokens); {JOB}"
        assert spare.run(job) == "count: 4\n"
        spare.run(f"{job} --output pairs -o ~/pairs.parquet && clerk upload ~/pairs.parquet")
    spare.run("sudo apt purge clerkd")


def test_no_example_is_left_out():
    followed = ["From source", "Python package", "Debian package", "The service"]
    places = {each.place for heading in followed for each in examples("docs/install.md", heading)}
    assert all(each.never_run or each.place in places for each in examples("docs/install.md"))
