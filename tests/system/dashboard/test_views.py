"""The dashboard in Chromium, against a real daemon."""

import contextlib
import json
import sqlite3
import subprocess

import numpy as np
import pretend
import pytest
from bingo_rules import deal_cards
from faults import start_faulty
from harness import ROOT, until
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.expected_conditions import alert_is_present
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

MARKUP = '<img src=x onerror=document.title=1><b>it\'s "bold"&amp;'
ENDLESS = {"kind": "bingo", "cards": 10**13}


def shown_job(browser, daemon, kind):
    """The record of the job of this kind that the browser goes to."""
    browser.wait_for(f": {kind}", "h1")
    browser.wait_for("succeeded", ".heading .badge")
    return daemon.get(browser.current_url.split("#")[1])


def drop(browser, *files):
    script = """const dataTransfer = new DataTransfer();
        for (const [name, text] of arguments[1]) dataTransfer.items.add(new File([text], name));
        arguments[0].dispatchEvent(new DragEvent("drop", {dataTransfer, cancelable: true}));"""
    browser.execute_script(script, browser.one(".drop"), files)


def test_an_empty_daemon_offers_examples_and_then_follows_the_work(browser, start):
    daemon = start()
    browser.open(daemon, "/")
    browser.press("pair_match")
    assert shown_job(browser, daemon, "pair_match")["result"] == {"count": 4}
    browser.wait_for("4", ".tile strong")

    browser.press("Overview")
    browser.press("Pause queue")
    browser.wait_for("paused", "#connection")
    daemon.post("/jobs", [{"kind": "scan", "values": [2**62] * 3}] * 7).expect(202)
    until(lambda: browser.texts(".tile strong")[0] == "7")
    browser.press("Resume queue")
    browser.wait_for("overflow")
    until(lambda: [sum(chart["series"][0]) for chart in browser.charts()] == [8, 8, 1])
    assert "No jobs yet" not in browser.texts("main")[0]
    browser.wait_for(daemon.get("/devices")["devices"][0]["name"])

    daemon.stop()
    browser.wait_for("offline", "#connection")
    start("--listen", f"127.0.0.1:{daemon.port}", data=daemon.data)
    browser.wait_for("live", "#connection")
    loaded = browser.execute_script("return performance.getEntriesByType('resource')")
    assert loaded and all(entry["name"].startswith(daemon.url) for entry in loaded)


def test_the_overview_says_why_a_gpu_is_unused(browser, start, tmp_path):
    env = pretend.machine(tmp_path / "root", gpu_lacks="atomics")
    browser.open(start(env=env), "/")
    browser.wait_for("Not using Pretend <GPU>: the kernels need 64-bit atomics")


def test_jobs_are_filtered_paged_and_cancelled(browser, release):
    jobs = release.jobs([{"kind": "scan", "values": [i], "label": "a & b"} for i in range(30)])
    ids = [str(job["id"]) for job in reversed(jobs)]
    endless = release.submit(**ENDLESS)
    browser.open(release, "/jobs")
    browser.one("tbody progress")
    browser.press("Cancel")
    browser.wait_for("cancelled", "tbody tr:first-child")
    assert release.get(f"/jobs/{endless['id']}")["status"] == "cancelled"

    browser.one("#search").send_keys("A &", Keys.ENTER)
    until(lambda: browser.texts("td:first-child") == ids[:25])
    browser.press("Older")
    until(lambda: browser.texts("td:first-child") == ids[25:])
    browser.refresh()
    until(lambda: browser.texts("td:first-child") == ids[25:])
    Select(browser.one("#status")).select_by_value("failed")
    browser.wait_for("No jobs match")


def test_a_wait_for_the_compiler_is_shown_and_a_left_question_withdrawn(browser, start, tmp_path):
    daemon = start_faulty(start, tmp_path)
    daemon.upload(b"[2, 1]", "pair")
    daemon.script.builds_wait = 1
    job = daemon.submit("count_if", values="pair", where="x > 1")
    browser.open(daemon, f"/jobs/{job['id']}")
    browser.wait_for("Its program is being compiled")
    browser.press("pair")
    browser.one("button.sort").click()

    def own_jobs():
        return daemon.get("/jobs?label=dashboard")["jobs"]

    until(own_jobs)
    browser.press("Jobs")
    until(lambda: browser.texts("tbody .badge") == ["compiling"])

    browser.open(daemon, "/arrays/pair?sort=values")
    until(lambda: [job.get("waiting_for") for job in own_jobs()] == ["compiler"])
    browser.get("about:blank")
    until(lambda: all(job["status"] == "cancelled" for job in own_jobs()), 20)
    browser.open(daemon, "/jobs")
    daemon.script.builds_wait = 0
    browser.wait_for("succeeded", "tbody .badge")


def test_numbers_stay_exact_and_markup_stays_text(browser, release):
    values = [2**53 + 1, 2, -(2**63)]
    job = release.job("scan", values=values, label=MARKUP, priority=2**63 - 1)
    browser.open(release, f"/jobs/{job['id']}")
    assert browser.texts(".grid td:last-child") == [str(x) for x in job["result"]["values"]["data"]]
    assert {MARKUP, str(2**63 - 1)} <= set(browser.texts("dd"))

    array = release.upload(b'"<b>x",y\n<i>z,18446744073709551615\nw,1\n', MARKUP, "?header=true")
    for view in ("/jobs", f"/compare?a={job['id']}&b={job['id']}", "/arrays"):
        browser.open(release, view)
        assert MARKUP in browser.texts("td") and not browser.all("main img, main b"), view
    browser.open(release, f"/arrays/{array['id']}")
    assert browser.texts("h1") == [MARKUP] and not browser.all("main img, main b, main i")
    assert browser.texts(".grid td")[:3] == ["0", "<i>z", str(2**64 - 1)]


def test_a_job_is_repeated_exactly(browser, release):
    """1.0 must not become 1, nor the keys named 2 and 1 change places."""
    keys = {"columns": {"2": [2**53 + 1, 5], "1": ["a", "b"]}}
    job = release.job("reduce_by_key", keys=keys, values=[1.0, 2.0], op=["sum"], label=MARKUP)

    def is_copy(record):
        spelled = [
            {name: json.dumps(value) for name, value in each["request"].items()}
            for each in (job, record)
        ]
        return record["id"] != job["id"] and spelled[0] == spelled[1]

    browser.open(release, f"/jobs/{job['id']}")
    browser.execute_cdp_cmd(
        "Browser.grantPermissions",
        {"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]},
    )
    browser.press("Copy as curl")
    browser.wait_for("Copied", "#toast")
    command = browser.execute_script("return navigator.clipboard.readText()")
    assert is_copy(json.loads(subprocess.run(command, shell=True, capture_output=True).stdout))

    browser.press("Run again")
    until(lambda: not browser.current_url.endswith(f"/{job['id']}"))
    assert is_copy(shown_job(browser, release, "reduce_by_key"))

    browser.press("Edit a copy")
    browser.press("Run")
    assert is_copy(shown_job(browser, release, "reduce_by_key"))


def test_results_are_drawn(browser, release):
    def charts(kind, **fields):
        job = release.job(kind, **fields)
        browser.open(release, f"/jobs/{job['id']}")
        return release.result(job), browser.charts()

    result, [chart] = charts("bingo", cards=2000)
    calls = [int(label) for label in chart["labels"]]
    assert chart["series"] == [list(result[name][calls]) for name in ("first_bingo", "expected")]
    assert sum(chart["series"][0]) == 2000

    _, [chart] = charts("pair_match", values=[0, 3, 2, 1])
    assert chart == {"labels": ["0", "1", "2", "3"], "series": [[0, 4, 2, 0]]}
    _, [chart] = charts("pair_match", values=[0, 1, 15], output="nearest")
    assert chart == {"labels": ["1", "2", "3"], "series": [[2, 0, 1]]}
    _, [chart] = charts("reduce_by_key", keys=["b", "a", "b"], values=[1, 2, 3])
    assert chart == {"labels": ["b", "a"], "series": [[4, 2]]}
    assert charts("scan", values=[])[1] == []

    result, [chart] = charts("scan", values=list(range(5000)))
    assert chart["series"] == [list(result["values"][:1000])]
    browser.press("Last")
    browser.wait_for(str(result["values"][-1]), ".grid tr:last-child")


def test_a_pipeline_is_written_run_and_drawn_as_its_last_step(browser, release):
    steps = [
        {"name": "<b>sums", "kind": "scan", "values": [1, 2, 3]},
        {"kind": "reduce_by_key", "keys": ["b", "a", "b"], "values": "<b>sums:values"},
    ]

    def run(text):
        browser.one("#field-steps").clear()
        browser.one("#field-steps").send_keys(text)
        browser.press("Run")

    browser.open(release, "/new?kind=pipeline")
    run('[{"kind": ')
    assert "JSON" in browser.one("#field-steps").get_property("validationMessage")
    run(json.dumps(steps[1:]))
    browser.wait_for("unknown_array", ".field:has(#field-steps) .problem")
    run(json.dumps(steps))
    job = shown_job(browser, release, "pipeline")
    assert until(browser.charts) == [{"labels": ["b", "a"], "series": [[7, 3]]}]
    rows = [row.split("\t") for row in browser.texts(".card:has(.meter) tbody tr")]
    assert [row[1:4] for row in rows] == [
        [step["name"] or "", step["kind"], step["algorithm"] or ""] for step in job["steps"]
    ]
    assert all(row[4].endswith("s") for row in rows) and not browser.all("main b")
    browser.press("Edit a copy")
    assert json.loads(browser.one("#field-steps").get_property("value")) == steps


def test_bingo_curves_and_shares_are_drawn(browser, release):
    def charts(**fields):
        job = release.job("bingo", balls=90, **fields)
        browser.open(release, f"/jobs/{job['id']}")
        return release.result(job), browser.charts()

    result, [_, curves] = charts(cards=2000)
    calls = [int(label) for label in curves["labels"]]
    assert curves["series"][0] == pytest.approx(result["first_bingo"].cumsum()[calls] / 20)
    assert curves["series"][1] == pytest.approx(result["expected"].cumsum()[calls] / 20, abs=0.01)

    tickets = deal_cards(np.arange(2), balls=90)
    columns = {f"n{i}": each.tolist() for i, each in enumerate(tickets.T)}
    own_cards = {"columns": {"name": ["Ann", "<b>Bo"], **columns}}
    result, [shares, *_] = charts(own_cards=own_cards, games=200)
    assert shares == {"labels": ["Ann", "<b>Bo"], "series": [list(result["wins"] / 2)]}
    _, [calls, _] = charts(own_cards=own_cards, draws=tickets[1, :5].tolist())
    assert calls["series"] == [[0, 5]]
    browser.wait_for("Still open: 1 of 2 cards.")


def test_timings_and_comparison(browser, release):
    jobs = [release.job("bingo", cards=cards, games=7) for cards in (100, 3000)]
    browser.open(release, "/timings?kind=bingo")
    points = {point["id"]: point for each in browser.charts()[0]["series"] for point in each}
    for job in jobs:
        assert points[job["id"]]["x"] == job["request"]["cards"] * 7
        assert points[job["id"]]["y"] == pytest.approx(job["timings_ms"]["compute"], abs=2e-4)
    browser.press("Compare two jobs")
    browser.wait_for("3000", "mark")
    assert "100" in browser.texts("mark") and "7" not in browser.texts("mark")


def test_a_file_becomes_a_job_behind_a_token(browser, start, tmp_path):
    (tmp_path / "tokens").write_text("a-token-for-this-test\n")
    daemon = start("--token-file", tmp_path / "tokens")
    daemon.headers = {"Authorization": "Bearer a-token-for-this-test"}
    browser.get(daemon.url + "/#/arrays")
    browser.one("dialog[open] input").send_keys("mistyped", Keys.ENTER)
    browser.wait_for("refused", "dialog[open]")
    browser.one("dialog[open] input").send_keys("a-token-for-this-test", Keys.ENTER)
    browser.wait_for("live", "#connection")

    drop(browser, ("broken.json", "[1, 2, }"))
    browser.wait_for("broken.json", ".transfer:has(.problem)")
    (tmp_path / "sales.csv").write_text("shop;Unit price\nb;1,5\na;2\nb;3\n")
    browser.one("input[type=file]").send_keys(str(tmp_path / "sales.csv"))
    browser.wait_for("1.5", ".grid")
    assert {"text", "float64"} <= set(browser.texts("td"))

    browser.press("reduce_by_key")
    browser.one("#field-values").send_keys("sales.csv:price", Keys.ENTER)
    browser.wait_for("unknown_array", ".field:has(#field-values)")
    browser.one("#field-values").clear()
    browser.one("#field-values").send_keys("sales.csv:Unit price", Keys.ENTER)
    job = shown_job(browser, daemon, "reduce_by_key")
    assert job["result"]["values"]["data"] == [2, 4.5]

    behaviour = {"behavior": "allow", "downloadPath": str(tmp_path)}
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", behaviour)
    browser.press("csv")
    saved = tmp_path / f"job_{job['id']}.csv"
    until(lambda: saved.exists() and saved.read_text().split() == ["keys,values", "a,2.0", "b,4.5"])


def test_bools_dates_and_missing_values_are_shown(browser, release):
    browser.open(release, "/arrays")
    browser.one("summary").click()
    for name, dtype in {"paid": "bool", "at": "timestamp", "n": "int32"}.items():
        browser.press("Add a column type")
        browser.all("[name=column]")[-1].send_keys(name)
        Select(browser.all("[name=type]")[-1]).select_by_value(dtype)
    drop(browser, ("kinds.csv", "paid,at,n\nno,2024-01-01T00:30+01:00,\n,,0\n"))
    browser.wait_for("timestamp, UTC", ".grid th")
    rows = [["0", "false", "2023-12-31T23:30:00Z", "missing"], ["1", "missing", "missing", "0"]]
    assert browser.texts(".grid td") == rows[0] + rows[1]
    assert browser.texts("tbody a") == ["csv", "csv", "npy", "csv"]

    days = {"dtype": "date", "data": ["2024-01-01", "2024-01-02", "2024-01-03"]}
    job = release.job("sort", keys=days, values={"dtype": "bool", "data": [True, None, False]})
    browser.open(release, f"/jobs/{job['id']}")
    assert [chart["series"] for chart in browser.charts()] == [[[1, None, 0]]]
    assert browser.texts(".grid td")[-2:] == ["2024-01-03", "false"]


def test_dropped_files_are_appended_in_order_until_one_fails(browser, release):
    release.upload(b"a,b\n1,x\n", "daily")
    browser.open(release, "/arrays/daily")
    drop(browser, ("monday.csv", "b,a\ny,2\n"), ("tuesday.csv", "a,b\n3,w\n"))
    until(lambda: browser.texts(".grid td:last-child") == ["x", "y", "w"])
    assert browser.texts(".transfer .note") == [f"appended, making {n} rows" for n in (2, 3)]
    good = "a,b\n4,z\n"
    drop(browser, ("good.csv", good), ("odd.csv", "a,c\n5,z\n"), ("late.csv", good))
    browser.wait_for("not sent", ".transfer:last-child")
    assert browser.texts(".drop + div .clipped") == ["good.csv", "odd.csv", "late.csv"]
    assert release.get("/arrays/daily/data")["a"] == [1, 2, 3, 4]
    for format in ("parquet", "arrow"):
        path = browser.one(f"a[download='daily.{format}']").get_dom_attribute("href")
        assert release.request("GET", "/" + path).status == 200


def test_dropped_files_each_tell_their_warnings(browser, release):
    browser.open(release, "/arrays")
    drop(browser, ("unsure.txt", "b\na\n"), ("clean.csv", "a,b\n1,2\n"), ("too.txt", "y\nx\nz\n"))
    until(lambda: len(browser.all(".transfer a")) == 3)
    for place, name in enumerate(("unsure.txt", "clean.csv", "too.txt"), 1):
        warnings = release.get(f"/arrays/{name}")["warnings"]
        assert browser.texts(f".transfer:nth-child({place}) .warning") == warnings
        assert bool(warnings) == (name != "clean.csv")


def test_arrays_are_searched_and_replaced_copies_deleted(browser, start):
    daemon = start()
    for name in ["sales.csv"] * 3 + ["stock.csv"] * 2 + ["log"]:
        daemon.upload(b"[1]", name)
    daemon.post("/arrays/log/append", b"[2]").expect(201)
    browser.open(daemon, "/arrays")
    browser.wait_for("3 replaced copies")
    browser.press("Show them")
    until(lambda: browser.texts("td:first-child") == ["arr_4", "arr_2", "arr_1"])
    browser.one("#search").send_keys("ALE", Keys.ENTER)
    until(lambda: browser.texts("td.wide") == ["was sales.csv"] * 2)
    browser.press("Delete those that match")
    question = WebDriverWait(browser, 30).until(alert_is_present())
    assert "2 replaced copies" in question.text
    question.accept()
    browser.wait_for("1 replaced copy,")
    left = [array["id"] for array in daemon.get("/arrays")["arrays"]]
    assert left == [f"arr_{number}" for number in (7, 6, 5, 4, 3)]


def test_history_shows_the_night_and_the_disk(browser, start):
    daemon = start()
    daemon.upload(np.arange(20_000), "ramp")
    daemon.job("scan", values="ramp", label="sums")
    daemon.stop()
    with contextlib.closing(sqlite3.connect(daemon.data / "clerkd.db")) as db, db:
        db.execute(
            "INSERT INTO history SELECT 60, start - 6 * 3600000000, 'sort', 'Night <GPU>',"
            " 30, 10, 0, 80000, 9000, 120000 FROM history"
        )
    daemon.start()
    browser.open(daemon, "/history")
    assert browser.texts(".tile strong") == ["41", "10", "1.95\xa0s", "2\xa0min"]
    jobs, failures, waits, device = (chart["series"] for chart in browser.charts())
    night = jobs[0].index(30)
    assert jobs[0][night + 24] == 1
    assert [each[night] for each in (*failures, *waits, *device)] == [10, 2000, 9000, 120000]
    assert {"Night <GPU>", "ramp", "sums", "156\xa0KiB"} <= set(browser.texts("td"))

    browser.press("hour")
    until(lambda: browser.texts(".tile strong")[:2] == ["1", "0"])
    daemon.failure("scan", values=[2**62] * 3)
    until(lambda: browser.texts(".tile strong")[:2] == ["2", "1"])


def test_rows_name_their_inputs_and_a_clients_job_runs_again(browser, start, tmp_path):
    daemon = start()
    daemon.upload(b"n\n1\n2\n", "a #1.csv")
    gone = daemon.upload(b"[1]")["id"]
    daemon.job("scan", values=gone)
    daemon.request("DELETE", f"/arrays/{gone}").expect(204)
    first = {"name": "sums", "kind": "scan", "values": "a #1.csv"}
    second = {"kind": "set_op", "op": "union", "a": "sums:values", "b": "job_1:values"}
    daemon.job("pipeline", steps=[first, second])
    (tmp_path / "local.csv").write_text("shop,sold\na,1\nb,2\n")
    command = [ROOT / "build/clerk", "run", "scan", "--values", "local.csv:sold"]
    subprocess.run([*command, "--url", daemon.url], cwd=tmp_path, check=True)

    browser.open(daemon, "/jobs")
    inputs = ["local.csv:sold", "a #1.csv, job_1:values", f"{gone} (deleted)"]
    assert browser.texts("td:nth-child(4)") == inputs
    browser.press("a #1.csv")
    browser.wait_for("a #1.csv", "h1")
    browser.back()
    browser.press("Run again")
    job = shown_job(browser, daemon, "scan")
    assert (job["id"], job["result"]["values"]["data"]) == (4, [1, 3])
    browser.press("local.csv:sold")
    browser.wait_for("local.csv, sent with job 3", ".heading")


def test_a_half_filled_form_survives_back(browser, release):
    typed = {"#field-values": "[1.0, 2", "#field-init": "9007199254740993", "#field-label": MARKUP}
    browser.open(release, "/new?kind=scan")
    browser.one("summary").click()
    for selector, text in typed.items():
        browser.one(selector).clear()
        browser.one(selector).send_keys(text)
    Select(browser.one("#field-op")).select_by_value("max")
    browser.press("Arrays")
    browser.one(".drop")
    browser.back()
    kept = {**typed, "#field-op": "max"}
    assert {each: browser.one(each).get_property("value") for each in kept} == kept
    browser.open(release, "/arrays")
    browser.open(release, "/new?kind=scan")
    assert browser.one("#field-init").get_property("value") == ""


def test_each_kinds_form_runs_its_example(browser, release):
    for kind in release.get("/kinds")["kinds"]:
        browser.open(release, f"/new?kind={kind['name']}")
        browser.press("Run")
        assert shown_job(browser, release, kind["name"])["request"] == kind["example"]


def test_views_fit_a_phone_follow_the_theme_and_take_the_keyboard(browser, release):
    job = release.job("scan", values=[2**62, 1], label="long" * 200)["id"]
    array = release.upload(b"a,b\n1,2\n", "long" * 50)["id"]
    browser.emulate("dark", width=360)
    views = ["/", "/jobs", f"/jobs/{job}", "/timings", f"/compare?a={job}&b={job}", "/arrays"]
    for view in [
        *views,
        "/history",
        f"/arrays/{array}",
        f"/new?from={job}",
        "/jobs/999999",
        "/nowhere",
    ]:
        browser.open(release, view)
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 360, view
        assert bool(browser.all("main .problem")) == (view in ("/jobs/999999", "/nowhere")), view
    dark = browser.one("body").value_of_css_property("background-color")
    browser.emulate("light")
    assert browser.one("body").value_of_css_property("background-color") != dark

    browser.open(release, "/jobs?label=" + "long" * 200)
    ActionChains(browser).send_keys(Keys.TAB * 5).perform()
    assert browser.switch_to.active_element.text == str(job)
    release.job("scan", values=[1], label="long" * 200)  # a live update must not move the focus
    browser.execute_async_script("setTimeout(arguments[0], 600)")
    ActionChains(browser).send_keys(Keys.ENTER).perform()
    browser.wait_for(f"Job {job}:", "h1")
