"""The command-line client, built with the sanitizers."""

import contextlib
import json
import os
import pty
import re
import shlex
import signal
import subprocess

import numpy as np
import pytest
from faults import start_faulty
from harness import ROOT, until
from relay import FAULT_AT_EACH_STEP, Relay, dead_url, restart_in_place, start_locked

CLERK = ROOT / "build/clerk-asan"
JOB_FAILED, REFUSED, UNREACHABLE, DENIED, LOCAL = 1, 2, 3, 4, 5
SALES = "city,year,Unit price\nOslo,2023,1.5\n京都,2024,2\nOslo,2024,4\nOslo,2024,8\n"


@pytest.fixture(autouse=True)
def surroundings(release, monkeypatch, tmp_path):
    monkeypatch.setenv("CLERKD_URL", release.url)
    monkeypatch.delenv("CLERKD_TOKEN", raising=False)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sales.csv").write_text(SALES)


@pytest.fixture
def paused(start, monkeypatch):
    daemon = start()
    daemon.post("/queue/pause")
    monkeypatch.setenv("CLERKD_URL", daemon.url)
    return daemon


def launch(line, **streams):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([CLERK, *shlex.split(line)], encoding="utf-8", **pipes | streams)


def finish(process, status=0, text=None):
    out, err = process.communicate(text, timeout=120)
    assert process.returncode == status and "Sanitizer" not in (err or ""), err
    return out, err


def clerk(line, text=None):
    return finish(launch(line), text=text)[0]


def complaint(line, status):
    return finish(launch(line), status)[1]


def test_a_local_file_becomes_a_table_that_goes_with_its_job(release, tmp_path):
    before = release.get("/arrays")
    (tmp_path / "hashes.csv").write_text(
        'file,phash\n京都.jpg,c3d4e1f00f1e3c78\n"a\x1b\nb",9a5b6c7d12345ee0\nc,c3d4e1f00f1e3c7b\n'
    )
    line = "run pair_match --values hashes.csv:phash --max-distance 10 --output groups"
    with Relay(release) as relay:
        assert clerk(f"{line} --ids hashes.csv:file --url {relay.url}").splitlines() == [
            "#  group  size  id_i            id_j",
            "0      0     2  京都.jpg        京都.jpg",
            "1      1     1  a\\u001b\\u000ab  a\\u001b\\u000ab",
            "2      0     2  c               京都.jpg",
        ]
    assert len(relay.times("POST /arrays")) == 1 and release.get("/arrays") == before
    [job] = release.get("/jobs?limit=1")["jobs"]
    attachment = release.get(f"/arrays/{job['request']['ids'].split(':')[0]}/attachment")
    assert attachment == {"job": job["id"], "kept": True, "file": "hashes.csv"}
    assert release.run(**job["request"])["size"].tolist() == [2, 1, 2]


def test_each_kinds_help_has_its_flags_and_an_example_that_runs(release):
    assert json.loads(clerk("kinds --json")) == (kinds := release.get("/kinds"))["kinds"]
    for kind in kinds["kinds"]:
        text = clerk(f"run {kind['name']} --help")
        for field in kind["params"] + kinds["common_params"][1:]:
            assert f"\n  --{field['name'].replace('_', '-')} " in text
        record = json.loads(clerk(text.splitlines()[-1].removeprefix("  clerk") + " --json"))
        assert (record["status"], record["request"]) == ("succeeded", kind["example"])


def test_flags_become_fields_by_their_types(paused):
    def request(line):
        return json.loads(clerk(f"submit {line} --json"))["request"]

    assert request("bingo --seed=18446744073709551615 --priority -5 --label 7") == {
        "kind": "bingo",
        "seed": 2**64 - 1,
        "priority": -5,
        "label": "7",
    }
    assert request(f"bingo --pattern '[\"{'x' * 25}\"]'")["pattern"] == ["x" * 25]
    assert request("bingo --pattern blackout --timeout_s 1.5")["timeout_s"] == 1.5
    assert request("sort --descending --keys [1]")["descending"] is True
    assert request("sort --descending=false --keys [1]")["descending"] is False
    assert request("scan --values [1.5] --init -Infinity")["init"] == "-Infinity"
    assert request("scan --values job_4:keys")["values"] == "job_4:keys"


def test_several_keys_ops_and_columns():
    keys = "--keys city=sales.csv:city --keys year=sales.csv:2 --values 'sales.csv:Unit price'"
    kept = "--columns y=sales.csv:year --where 'y > 2023'"
    assert clerk(f"run reduce_by_key {keys} {kept} --op min,max -o -") == (
        "city,year,min,max\nOslo,2024,4.0,8.0\n京都,2024,2.0,2.0\n"
    )


def test_steps_name_files_and_each_other(release, tmp_path):
    (tmp_path / "totals").write_text("2024\n2024\n2023\n2024\n")  # hidden only for later steps
    steps = [
        {
            "name": "totals",
            "kind": "reduce_by_key",
            "keys": {"columns": {"city": "sales.csv:city"}},
            "values": "sales.csv:Unit price",
            "columns": {"columns": "totals"},
            "where": "columns > 2023",
        },
        {"kind": "sort", "keys": "totals:values", "values": "totals:city", "descending": True},
    ]
    (tmp_path / "steps.json").write_text(text := json.dumps(steps, indent=2))
    before = release.get("/arrays")
    for given in (shlex.quote("\n" + text), "steps.json", "-"):
        with Relay(release) as relay:
            line = f"run pipeline --steps {given} -o - --url {relay.url}"
            out, err = finish(launch(line), text=text * (given == "-"))
        assert out == "keys,values\n9.5,Oslo\n2.0,京都\n" and "no file" not in err
        assert re.search(
            r'steps\[0\] reduce_by_key "totals": [\d.]+ ms.*\n.*steps\[1\] sort: ', err
        )
        assert len(relay.times("POST /arrays")) == 2
    assert release.get("/arrays") == before


def test_wrong_steps(tmp_path):
    def run(steps, status):
        return complaint(f"run pipeline --steps {shlex.quote(json.dumps(steps))}", status)

    (tmp_path / "broken.json").write_text('[{"kind": "sort",]')
    assert "--steps broken.json: " in complaint("run pipeline --steps broken.json", REFUSED)
    assert "cannot read absent.json" in complaint("run pipeline --steps absent.json", LOCAL)
    assert "Is a directory" in complaint("run pipeline --steps .", LOCAL)
    both = finish(launch("run pipeline --steps -"), REFUSED, '[{"kind": "sort", "keys": "-"}]')
    assert "both the steps and an input" in both[1]
    for shapeless in ({"kind": "sort"}, [1, 2], []):
        assert "steps" in run(shapeless, REFUSED)
    assert "steps[0]" in run([None, "sort", {"kind": "sort", "keys": {"columns": 5}}], REFUSED)
    first = {"name": "sums", "kind": "scan", "values": [2**62] * 3}
    assert "steps[1]" in run([first, {"kind": "sort", "keys": "sums:keys"}], REFUSED)
    failed = run([first, {"kind": "sort", "keys": "sums"}], JOB_FAILED)
    assert "steps[1] sort: did not run" in failed and "overflow: steps[0]" in failed


def test_standard_input_odd_file_names_and_options_for_reading(tmp_path):
    assert clerk("run scan --values - -o -", f"{2**63}\n1\n").split()[1:] == [
        str(2**63),
        str(2**63 + 1),
    ]
    (tmp_path / "day=12:00.txt").write_text("b\na\n")
    line = "run reduce_by_key --keys day=12:00.txt --op count -o -"
    out, err = finish(launch(line))
    assert out == "keys,values\na,1\nb,1\n" and "header=true" in err
    assert clerk(f"{line} --read header=true") == "keys,values\na,1\n"


def test_long_results_are_printed_whole_and_saved_in_each_format(tmp_path):
    np.save("values.npy", values := np.arange(45_000))
    sums, job = values.cumsum(), clerk("submit scan --values values.npy").strip()
    rows = clerk(f"show {job} --wait").splitlines()[1:]
    assert np.array_equal(np.loadtxt(rows, int), np.c_[values, sums])
    assert clerk(f"show {job} --limit 2").splitlines()[3].startswith("... and 44998 more rows")
    for flags in ("a.npy", "a.csv", "a.json", "a.bin --format raw", "folder/"):
        assert clerk(f"show {job} -o {flags}") == ""
    for saved in (
        np.load("a.npy"),
        np.loadtxt("a.csv", int, skiprows=1),
        json.loads((tmp_path / "a.json").read_text())["values"],
        np.fromfile("a.bin", np.int64),
        np.load("folder/values.npy"),
    ):
        assert np.array_equal(saved, sums)


def test_arrays_and_lists(paused):
    assert clerk("upload sales.csv").startswith("arr_1: a table of 4 rows\n")
    assert clerk("upload - --name 'a #?%'", "[1, 2]") == "arr_2: int64[2]\n"
    assert clerk("download 'a #?%' --json") == "[1,2]"
    assert clerk("download sales.csv:year").split() == ["2023", "2024", "2024", "2024"]
    clerk("delete sales.csv")
    assert [array["name"] for array in json.loads(clerk("arrays --json"))] == ["a #?%"]
    assert "taken for an array on the daemon" in finish(launch("submit sort --keys 'a #?%'"))[1]
    paused.post("/jobs", [{"kind": "bingo", "label": "a&b"}] * 250).expect(202)
    listed = json.loads(clerk("jobs --label 'a&b' --limit 230 --json"))
    assert [job["id"] for job in listed] == list(range(251, 21, -1))
    assert clerk("cancel 1") == "cancelled\n"
    assert clerk("jobs --status cancelled").splitlines()[1].split()[:3] == [
        "1",
        "sort",
        "cancelled",
    ]
    assert "was cancelled" in complaint("show 1", JOB_FAILED)
    clerk("delete 1")
    assert "no job 1" in complaint("show 1", REFUSED)
    assert paused.get("/devices")["devices"][0]["name"] in clerk("devices")


@pytest.mark.parametrize(
    "line, status, words",
    [
        ("run scan --values [9223372036854775807,1]", JOB_FAILED, "failed with overflow"),
        ("", REFUSED, "Usage"),
        ("walk", REFUSED, "no command"),
        ("run", REFUSED, "clerk run KIND"),
        ("run shuffle", REFUSED, "clerk kinds"),
        ("run sort", REFUSED, "sort needs keys"),
        ("run sort sales.csv", REFUSED, "belongs to no flag"),
        ("run sort --key [1]", REFUSED, "clerk run sort --help"),
        ("run sort --keys", REFUSED, "--keys needs a value"),
        ("run sort --keys [1,", REFUSED, "--keys: "),
        ("run sort --keys [1] --keys [2]", REFUSED, "only once"),
        ("run sort --keys [1] --descending no", REFUSED, "true, false"),
        ("run sort --keys sales.csv:price", REFUSED, "city, year, Unit price"),
        ("run sort --keys [1] -o sorted.xlsx", REFUSED, "csv, json, npy or raw"),
        ("run count_if --where a --columns sales.csv:year", REFUSED, "NAME=INPUT"),
        ("run pair_match --values [1] --k one", REFUSED, "k must be an integer"),
        ("run pair_match --values [1] --k 1 -o count.csv", REFUSED, "no arrays"),
        ("run bingo --cards 2 --games 2 -o sales.csv", REFUSED, "-o FOLDER/"),
        ("jobs --url file:///absent", REFUSED, "http://HOST:PORT"),
        ("jobs --limit many", REFUSED, "whole number"),
        ("jobs --json=no", REFUSED, "takes no value"),
        ("upload sales.csv --read header", REFUSED, "NAME=VALUE"),
        ("upload absent.csv", LOCAL, "No such file"),
        ("upload / --name root", LOCAL, "Is a directory"),
        ("run sort --keys [1] -o /dev/full --format csv", LOCAL, "No space"),
    ],
)
def test_mistakes(line, status, words, tmp_path):
    assert words in complaint(line, status)
    assert (tmp_path / "sales.csv").read_text() == SALES


def test_full_standard_output_is_an_error():
    with open("/dev/full", "w") as full:
        assert "standard output" in finish(launch("devices", stdout=full), LOCAL)[1]


def test_a_reader_that_leaves_ends_it_quietly(release):
    downloading = launch(f"download {release.upload(np.arange(100_000))['id']}")
    downloading.stdout.close()
    assert (downloading.wait(), downloading.stderr.read()) == (-signal.SIGPIPE, "")


def test_each_step_survives_a_broken_connection_and_the_job_runs_once(release):
    np.save("values.npy", values := np.arange(5000))
    with Relay(release, *FAULT_AT_EACH_STEP) as relay:
        clerk(f"run scan --values values.npy --label one -o sums.npy --url {relay.url}")
    assert np.array_equal(np.load("sums.npy"), values.cumsum())
    assert relay.faults == [] and len(release.get("/jobs?label=one")["jobs"]) == 1
    refused, repeated = relay.times("POST /arrays")
    assert repeated - refused >= 1
    with Relay(release, ("DELETE", "lost")) as relay:
        clerk(f"delete {release.upload(values)['id']} --url {relay.url}")
    assert len(relay.times("DELETE")) == 2


def test_a_download_goes_on_where_it_broke(release):
    ref = release.upload(values := np.arange(5000))["id"]
    for target in "-o rest.raw", "--format raw":
        with Relay(release, *[("GET", "cut")] * 2) as relay, open("piped.raw", "wb") as out:
            finish(launch(f"download {ref} {target} --url {relay.url}", stdout=out))
        assert relay.lengths == [40_000, 20_000, 10_000]
    for name in "rest.raw", "piped.raw":
        assert np.array_equal(np.fromfile(name, values.dtype), values)


def test_a_download_never_joins_two_arrays(release):
    def replace():
        release.upload(np.full(1000, 7, "int8"), "moving")

    release.upload(np.arange(5000), "moving")
    with Relay(release, ("GET", replace), ("GET", "cut"), ("GET", replace)) as relay:
        clerk(f"download moving -o moving.npy --url {relay.url}")
    assert np.load("moving.npy").tolist() == [7] * 1000
    with Relay(release, ("GET", replace)) as relay:
        line = f"download moving --format raw --url {relay.url}"
        out, err = finish(launch(line), UNREACHABLE)
    assert len(out) == 500 and "has changed" in err

    with Relay(release, ("GET", lambda: release.request("DELETE", "/arrays/moving"))) as relay:
        complaint(f"download moving -o gone.npy --url {relay.url}", REFUSED)
    assert not os.path.exists("gone.npy")


def test_giving_up(release):
    ref = release.upload(np.arange(5000))["id"]
    faults = [("GET", fault) for fault in ("busy", "foreign", "cut", "cut")]
    with Relay(release, *faults) as relay:
        assert "queue is full" in complaint(f"jobs --retry 1 --url {relay.url}", UNREACHABLE)
        assert "as clerkd does" in complaint(f"jobs --url {relay.url}", UNREACHABLE)
        complaint(f"download {ref} --url {relay.url}", UNREACHABLE)  # a pipe cannot start again
        complaint(f"download {ref} -o half.csv --retry 0 --url {relay.url}", UNREACHABLE)
    assert len(relay.seen) == 4 and not os.path.exists("half.csv")
    with dead_url() as url:
        assert "start clerkd" in complaint(f"jobs --retry 3600 --url {url}", UNREACHABLE)


def test_ctrl_c_names_the_job_which_goes_on(paused):
    waiting = launch("run scan --values sales.csv:year")
    until(lambda: paused.get("/jobs")["jobs"])
    waiting.send_signal(signal.SIGINT)
    assert "clerk show 1 --wait" in finish(waiting, -signal.SIGINT)[1]
    assert paused.get("/jobs/1")["status"] == "queued" and paused.get("/arrays")["arrays"] == []


def test_a_terminal_gets_a_progress_bar_which_outlasts_a_crash(paused):
    screen, terminal = pty.openpty()
    waiting = launch("run scan --values [1,2]", stderr=terminal)
    os.close(terminal)
    shown = b""
    while b"0% job 1 queued" not in shown:
        shown += os.read(screen, 4096)
    restart_in_place(paused)
    paused.post("/queue/resume")
    with contextlib.suppress(OSError):  # which is how a terminal ends
        while piece := os.read(screen, 4096):
            shown += piece
    os.close(screen)
    assert b" \rclerk: job 1 succeeded" in shown
    assert finish(waiting)[0].split() == ["#", "values", "0", "1", "1", "3"]


def test_tokens_and_tls(start, tmp_path, monkeypatch):
    daemon, certificate = start_locked(start, tmp_path)
    monkeypatch.setenv("CLERKD_URL", daemon.url + "/")
    assert "certificate" in complaint("devices", UNREACHABLE)
    monkeypatch.setenv("CLERKD_CA_FILE", str(certificate))
    assert "CLERKD_TOKEN" in complaint("devices", DENIED)
    monkeypatch.setenv("CLERKD_TOKEN", "reader")
    np.save("large.npy", np.zeros(4_000_000))
    assert "read-only" in complaint("upload large.npy", DENIED)
    monkeypatch.setenv("CLERKD_TOKEN", "writer")
    assert clerk("run pair_match --values [0,3,2,1] --k 1") == "count: 4\n"


def test_a_file_is_a_whole_table(tmp_path):
    (tmp_path / "hall.csv").write_text("Ann,4,21,43,60,82,13,27,35,56,74,9,18,48,67,90\n")
    fields = {"balls": 90, "own_cards": "hall.csv", "draws": [4, 21, 43, 5, 60, 82]}
    for line in (
        "bingo --balls 90 --own-cards hall.csv --draws [4,21,43,5,60,82]",
        f"pipeline --steps '{json.dumps([{'kind': 'bingo', **fields}])}'",
    ):
        result = json.loads(clerk(f"run {line} --json"))["result"]
        assert (result["card"]["data"], result["calls"]["data"]) == (["Ann"], [6])


def test_a_file_is_queried():
    line = "run query --table sales.csv -o - --select 'total=sum(`Unit price`)' --order-by -total"
    assert clerk(f"{line} --by city --limit 1").split() == ["city,total", "Oslo,13.5"]
    assert clerk(f"{line} --by city --by 'late=year >= 2024' --limit 1 --per late").split() == [
        "city,late,total",
        "Oslo,true,12.0",
        "Oslo,false,1.5",
    ]
    mixed = "run query --table sales.csv -o - --select 'Unit price' --select 'next=year + 1'"
    assert clerk(mixed).startswith("Unit price,next\n")
    assert "by[0]" in complaint("run query --table sales.csv --by year==1", REFUSED)


def test_two_files_are_joined(tmp_path):
    (tmp_path / "cities.csv").write_text("name,people\nRome,2750\n京都,1460\n")
    line = """run join --a sales.csv --b cities.csv --on '{"city": "name"}' -o out.csv"""
    clerk(line)
    assert (tmp_path / "out.csv").read_text().split("\n")[1:] == ["京都,2024,2.0,1460", ""]
    assert "1460" in clerk("run join --a sales.csv --b cities.csv --on city=name")
    assert "京都" in clerk("run join --a sales.csv --b sales.csv --on city --how semi")
    (tmp_path / "bare.csv").write_text("1,2,3\n1,4,5\n")
    assert "3_b" in clerk("run join --a bare.csv --b bare.csv --on 1")
    assert "2_b" not in clerk("run join --a bare.csv --b bare.csv --on 1 --on 2")
    assert "needs a value" in complaint("run join --a bare.csv --b bare.csv --on 1 --on", REFUSED)
    assert "nearest name" in complaint("run join --a sales.csv --b cities.csv --on city", REFUSED)


def test_several_files_are_stored_until_one_fails(release, tmp_path):
    for name in ("one.csv", "two.csv", "three.csv"):
        (tmp_path / name).write_text("n\n1\n")
    lines = clerk("upload one.csv sales.csv --json").splitlines()
    assert [json.loads(line)["name"] for line in lines] == ["one.csv", "sales.csv"]
    said = complaint("upload two.csv absent.csv three.csv", LOCAL)
    assert re.findall("(stored|failed|not sent): (.*)", said) == [
        ("stored", "two.csv"),
        ("failed", "absent.csv"),
        ("not sent", "three.csv"),
    ]
    assert "take its name" in complaint("upload three.csv ./three.csv", REFUSED)
    assert "for one file" in complaint("upload three.csv one.csv --name x", REFUSED)
    assert "not both" in complaint("upload three.csv --name x --append y", REFUSED)
    names = {array["name"] for array in release.get("/arrays")["arrays"]}
    assert "two.csv" in names and "three.csv" not in names


def test_a_wait_for_the_compiler_is_shown(start, tmp_path, monkeypatch):
    daemon = start_faulty(start, tmp_path)
    monkeypatch.setenv("CLERKD_URL", daemon.url)
    daemon.script.builds_wait = 1
    record = daemon.submit("scan", values=[1, 2])
    until(lambda: "is waiting for the compiler" in finish(launch(f"show {record['id']}"))[1])


def test_tables_show_nulls_bools_and_dates(tmp_path):
    (tmp_path / "days.csv").write_text(
        "day,paid,n\n1/3/2024,yes,\n2023-12-31,,5\n2024-01-01,no,7\n"
    )
    types = "--read dtype.day=date --read dates=dmy --read dtype.paid=bool --read dtype.n=int8"
    for column, cells in {"paid": ["null", "false", "true"], "n": ["5", "7", "null"]}.items():
        table = clerk(f"run sort --keys days.csv:day --values days.csv:{column} {types}")
        rows = [line.split()[1:] for line in table.splitlines()[1:]]
        assert list(zip(*rows)) == [("2023-12-31", "2024-01-01", "2024-03-01"), tuple(cells)]


def test_files_are_appended_once_though_answers_are_lost(release, tmp_path):
    for day in (1, 2, 3):
        (tmp_path / f"{day}.csv").write_text(f"day,city\n{day},Oslo\n")
    append = "POST /arrays/log/append"
    with Relay(release, (append, "lost"), (append, "cut")) as relay:
        assert "2 rows" in clerk(f"upload 1.csv 2.csv --append log --url {relay.url}")
    assert relay.faults == []
    assert "appended: 3.csv" in complaint("upload 3.csv sales.csv 1.csv --append log", REFUSED)
    clerk("upload - --append log", "day,city\n4,Rome\n")
    assert json.loads(clerk("download log --json"))["day"] == [1, 2, 3, 4]


@pytest.mark.parametrize("ending", ["parquet", "arrow", "arrows"])
def test_a_files_ending_chooses_parquet_or_arrow(ending):
    clerk("upload sales.csv")
    clerk(f"download sales.csv -o copy.{ending}")
    assert json.loads(clerk(f"upload copy.{ending} --json"))["format"] == ending.rstrip("s")
    assert clerk(f"download copy.{ending}") == clerk("download sales.csv")
