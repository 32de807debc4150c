"""Programs that a new daemon builds ahead."""

from chores import answer, small
from harness import ROOT, until


def test_the_readmes_jobs_find_their_programs_built(start):
    daemon = start("--prebuild", "on")
    assert answer(daemon.job(**small())) == [1, 3]  # which interrupts it
    until(lambda: "common programs are built" in daemon.log, 300)
    assert "warning" not in daemon.log and len(daemon.get("/jobs")["jobs"]) == 1
    daemon.upload((ROOT / "docs/seattle-weather.csv").read_bytes(), "days", "?dtype.date=date")
    wettest = {
        "kind": "query",
        "table": "days",
        "where": "precipitation > 0",
        "by": {"month": "month(date)"},
        "select": {"wet_days": "count()", "mm": "sum(precipitation)"},
        "order_by": ["-mm"],
        "limit": 3,
    }
    hot = {"kind": "count_if", "values": "days:temp_max", "where": "x >= 30"}
    for record in daemon.jobs([wettest, hot, {"kind": "bingo", "cards": 10**6}]):
        assert (record["status"], record["timings_ms"]["build"]) == ("succeeded", 0)
