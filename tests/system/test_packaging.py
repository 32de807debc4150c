"""What users install works away from the source tree."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from harness import ROOT, Daemon
from manual import PAGES, broken_links

VERSION = re.search(r'"(.*)"', (ROOT / "server/base/version.h").read_text())[1]
MAIN_JOB = ["run", "pair_match", "--values", "[0,3,2,1]", "--k", "1"]


def run(*command, cwd=ROOT, **variables):
    """The command's output. A make in it must not take itself for part of the one above."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    done = subprocess.run(command, cwd=cwd, env=env | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check_programs(folder, scratch):
    for name in ("clerk", "clerkd"):
        assert run(folder / name, "--version") == f"{name} {VERSION}\n"
        assert run(folder / name, "--help").startswith("Usage:")
    with Daemon(scratch / "data", binary=folder / "clerkd") as daemon:
        assert run(folder / "clerk", *MAIN_JOB, cwd=scratch, CLERKD_URL=daemon.url) == "count: 4\n"
        path = f"/arrays/{daemon.upload([3, 1, 2])['id']}/data?format=parquet"
        assert daemon.upload(daemon.request("GET", path).body)["rows"] == 3


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


def test_make_install_and_uninstall(tmp_path):
    place = [f"DESTDIR={tmp_path}/a stage", "PREFIX=/opt/clerkd"]
    run("make", "all", "install", *place)
    folder = tmp_path / "a stage/opt/clerkd/bin"
    arrow = ["clerkd-arrow", "libarrow.so.2700", "libparquet.so.2700", "LICENSE.txt", "NOTICE.txt"]
    assert files_in(tmp_path) == {folder / "clerk", folder / "clerkd"} | {
        folder.parent / "lib/clerkd" / name for name in arrow
    }
    check_programs(folder, tmp_path)

    (folder / "another program").touch()
    for _ in range(2):
        run("make", "uninstall", *place)
    assert files_in(folder.parent) == {folder / "another program"}


@pytest.fixture
def checkout(tmp_path):
    return shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns("build", ".git")
    )


def test_make_install_compiles_nothing(checkout, tmp_path):
    refused = f"! make install DESTDIR={tmp_path}/stage"
    assert "Run make first" in run("sh", "-c", f"{refused} 2>&1", cwd=checkout)
    assert not (checkout / "build").exists()

    for part in ("release", "embedded.o", "chart.min.js", "clerk", "clerkd"):
        (checkout / "build").mkdir(exist_ok=True)
        run("cp", "-a", ROOT / "build" / part, checkout / "build")
    run("make", "install", f"DESTDIR={tmp_path}/without arrow", cwd=checkout)
    (checkout / "server/main.c").touch()
    assert "Run make first" in run("sh", "-c", f"{refused} 2>&1", cwd=checkout)
    assert not (tmp_path / "stage").exists()


def test_make_help_names_real_targets():
    targets = re.findall(r"^make (\S+)", run("make", "help"), re.M)
    phony = re.search(r"^\.PHONY:(.*)", run("make", "--print-data-base", "help"), re.M)[1]
    assert {"run", "install", "uninstall"} <= set(targets) <= set(phony.split())


def test_the_build_goes_on_where_arrow_cannot_be_fetched(checkout, tmp_path):
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path)}
    printed = run("sh", "-c", "make arrow 2>&1", cwd=checkout, **offline)
    assert "Going on without Parquet and Arrow" in printed


def test_the_deb(tmp_path):
    run("make", "deb")
    (deb,) = (ROOT / "build").glob(f"clerkd_{VERSION}_*.deb")
    assert run("dpkg-deb", "--field", deb, "Version") == f"{VERSION}\n"
    depends = run("dpkg-deb", "--field", deb, "Depends")
    for package in ("libmicrohttpd", "libsqlite3", "libcurl", "libopencl1", "pocl-opencl-icd"):
        assert package in depends
    for line in run("dpkg-deb", "--contents", deb).splitlines():
        assert re.match(r"(.rwxr-xr-x|-rw-r--r--) root/root ", line)

    root = tmp_path / "root"
    run("dpkg-deb", "--raw-extract", deb, root)
    run("md5sum", "--check", "DEBIAN/md5sums", cwd=root)
    assert (root / (root / "DEBIAN/conffiles").read_text().strip("/\n")).is_file()
    assert [
        link for page in PAGES for link in broken_links(root / "usr/share/doc/clerkd" / page)
    ] == []
    assert "libstdc++6" in depends and (root / "usr/lib/clerkd/NOTICE.txt").is_file()
    check_programs(root / "usr/bin", tmp_path)

    unit = root / "usr/lib/systemd/system/clerkd.service"
    unit.write_text(unit.read_text().replace("ExecStart=", f"ExecStart={root}/usr/bin/"))
    run("systemd-analyze", "verify", "--recursive-errors=no", unit)


def test_a_container_makes_its_token_once_and_keeps_it_out_of_the_log(tmp_path):
    data, tokens = tmp_path / "data", set()
    data.mkdir()
    env = {"PATH": f"{ROOT}/build:{os.environ['PATH']}", "CLERKD_DATA": str(data)}
    for _ in range(2):
        with Daemon(data, binary=ROOT / "server/packaging/container-start", env=env) as daemon:
            tokens.add(token := (data / "token").read_text().strip())
            daemon.request("GET", "/jobs").error(401)
            daemon.headers = {"Authorization": f"Bearer {token}"}
            assert daemon.get("/jobs")["jobs"] == []
        assert token not in daemon.log and f"cat {data}/token" in daemon.log
    assert len(tokens) == 1 and re.fullmatch("[0-9a-f]{48}", token)
    assert (data / "token").stat().st_mode & 0o077 == 0


def wheel(scratch):
    run("make", "wheel")
    return ROOT / f"build/clerkd-{VERSION}-py3-none-any.whl"


def git_url(scratch):
    repository = scratch / "repository"
    shutil.copytree(ROOT / "clients", repository / "clients")
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Test"]):
        run("git", *step, cwd=repository)
    return f"git+file://{repository}#subdirectory=clients/python"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_python_package(source, release, tmp_path):
    site = tmp_path / "site"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, source(tmp_path))
    assert (site / "clerkd/py.typed").exists()
    program = (
        "import clerkd, numpy\n"
        "count = clerkd.Client().pair_match(numpy.array([0, 3, 2, 1]), k=1).count\n"
        "print(count, clerkd.__version__)"
    )
    printed = run(sys.executable, "-c", program, cwd=site, CLERKD_URL=release.url)
    assert printed == f"4 {VERSION}\n"
