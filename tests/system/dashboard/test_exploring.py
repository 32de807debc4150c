"""Exploring a result or a table in the dashboard. LONG rows are more than a page downloads."""

import numpy as np
import pytest
from harness import until
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

LONG = 25_000


def show(browser, daemon, kind, **fields):
    job = daemon.job(kind, **fields)
    browser.open(daemon, f"/jobs/{job['id']}")
    assert job["status"] == "succeeded", job["error"]


def column(browser, place):
    return browser.texts(f".grid td:nth-child({place})")


def shows_rows(browser, positions):
    until(lambda: column(browser, 1) == [str(each) for each in positions])


def filter_by(browser, text):
    browser.one("[name=filter]").send_keys(Keys.CONTROL, "a", Keys.NULL, text, Keys.ENTER)


def csv(**columns):
    rows = zip(*columns.values(), strict=True)
    return "\n".join(",".join(map(str, row)) for row in [columns, *rows]).encode()


def test_a_table_is_sorted_and_filtered_over_all_its_rows(browser, release, rng):
    values = rng.permutation(LONG)
    table = {"columns": {"unit `price`": values, "#": values % 7}}
    show(browser, release, "query", table=table)
    browser.one("button.sort").click()
    shows_rows(browser, np.argsort(values)[:15])
    browser.one("button.sort").click()
    shows_rows(browser, order := np.argsort(-values)[:15])
    assert column(browser, 2) == [str(each) for each in values[order]]

    filter_by(browser, "`#` == 3")
    kept = [row for row in np.argsort(-values) if values[row] % 7 == 3]
    shows_rows(browser, kept[:15])
    browser.wait_for(f"{len(kept):,} of 25,000 rows")
    browser.press("Last")
    shows_rows(browser, kept[(len(kept) - 1) // 15 * 15 :])
    browser.refresh()
    shows_rows(browser, kept[:15])

    filter_by(browser, "price > 1")
    browser.wait_for("unknown name", ".grid .problem")
    shows_rows(browser, kept[:15])
    assert release.get("/jobs?label=dashboard")["jobs"] == []
    browser.press("Keep as a job")
    shows_rows(browser, range(15))
    job = release.get(browser.current_url.split("#")[1])
    assert release.download(f"job_{job['id']}:1").tolist() == values[kept].tolist()


def test_a_late_page_stores_only_its_own_rows(browser, release, rng):
    table = {"place": rng.permutation(LONG), "1": np.arange(LONG) % 7}
    show(browser, release, "query", table={"columns": table})
    browser.one("button.sort").click()
    shows_rows(browser, np.argsort(table["place"])[:15])
    browser.execute_script(  # the page's deleting is put off, to see what it stored
        "const real = fetch;"
        "window.fetch = (path, how) => real(path, how.method === 'DELETE' ? {} : how)"
    )
    browser.press("Last")
    shows_rows(browser, last := np.argsort(table["place"])[-10:])
    assert column(browser, 3) == [str(row % 7) for row in last]
    [job] = release.get("/jobs?label=dashboard")["jobs"]
    release.request("DELETE", f"/jobs/{job['id']}").expect(204)
    assert job["result"]["place"]["shape"] == [LONG % 300]


def test_a_column_is_not_sorted_by_one_that_has_a_minus_before_its_name(browser, release):
    show(browser, release, "query", table={"columns": {"x": [2, 3, 1], "-x": [2, 1, 3]}})
    for place, rows in ((0, [2, 0, 1]), (0, [0, 1, 2]), (1, [1, 0, 2]), (1, [2, 0, 1])):
        browser.all("button.sort")[place].click()
        shows_rows(browser, rows)
        assert len(browser.all("[aria-sort]")) == (rows != [0, 1, 2])


def test_floats_are_rounded_with_the_exact_value_at_hand(browser, release):
    table = {"money": [0.1 + 0.2, 1234567.891, 5.0, "NaN"], "odd": [2 / 3, 1e-300, 1e21, -0.0004]}
    show(browser, release, "query", table={"columns": table})
    assert column(browser, 2) == ["0.30", "1,234,567.89", "5.00", "missing"]
    assert column(browser, 3) == ["0.666667", "1e-300", "1e+21", "-0.000400"]
    assert browser.one(".grid td span").get_dom_attribute("title") == "0.30000000000000004"
    browser.one(".tools [type=checkbox]").click()
    assert column(browser, 2) == ["0.30000000000000004", "1234567.891", "5.0", "NaN"]

    show(browser, release, "query", table=[1, 0, 0], select={"share": "mean(x)"})
    assert browser.texts(".tile > *") == ["share", "0.333333", str(1 / 3)]
    show(browser, release, "query", table=[2007] * 5, by="x", select={"all": "sum(x)"})
    assert browser.texts(".tile strong") == ["2007", "10,035"] and browser.charts() == []


@pytest.mark.parametrize("groups", [300, LONG])
def test_the_largest_groups_are_drawn(browser, release, rng, groups):
    names, sales = [f"shop {i}" for i in range(groups)], rng.permutation(groups)
    table = release.upload(csv(shop=names, sales=sales))["id"]
    largest = np.argsort(-sales)[:20]
    expected = [{"labels": [names[i] for i in largest], "series": [sales[largest].tolist()]}]
    show(browser, release, "query", table=table, by="shop", select={"all": "sum(sales)"})
    assert browser.charts() == expected
    browser.wait_for(f"The 20 largest of {groups:,} groups.")
    show(browser, release, "reduce_by_key", keys=f"{table}:shop", values=f"{table}:sales")
    assert browser.charts() == expected


def milliseconds(*days):
    return [str(np.datetime64(day, "ms").astype(int)) for day in days]


def test_dates_are_drawn_as_a_line(browser, release):
    days = ["2024-03-01", "1969-12-31", "2024-03-01", ""]
    table = release.upload(csv(day=days, shop="abba", sales=[1, 2, 4, 8]))["id"]
    question = {"table": table, "select": {"all": "sum(sales)"}, "order_by": "-all"}
    labels = milliseconds("1969-12-31", "2024-03-01")
    show(browser, release, "query", **question, by="day")
    assert browser.charts() == [{"labels": labels, "series": [[2, 5]]}]
    show(browser, release, "query", **question, by={"shop": "shop", "day": "date(day)"})
    assert browser.charts() == [{"labels": labels, "series": [[2, 4], [None, 1]]}]
    odd = {"columns": {"day": ["1969-12-31", "2024-03-01", "shop 1"]}}
    show(browser, release, "query", table=odd, by="day", select={"rows": "count()"})
    assert browser.charts() == [{"labels": labels, "series": [[1, 1]]}]
    browser.wait_for("Rows without a date are left out.")
    show(browser, release, "query", table=table, limit=3)
    assert browser.charts() == [{"labels": days[:3], "series": [[1, 2, 4]]}]

    seconds = np.arange(LONG) * 4
    show(browser, release, "reduce_by_key", keys=seconds.astype("datetime64[s]"), values=seconds)
    means = [seconds[seconds < 86400].mean(), seconds[seconds >= 86400].mean()]
    labels = milliseconds("1970-01-01", "1970-01-02")
    assert browser.charts() == [{"labels": labels, "series": [means]}]


def test_a_reconciliation_tells_each_side(browser, release):
    def headline(kind, **fields):
        show(browser, release, kind, **fields)
        for button in browser.all("[data-key='Count each side']"):  # if the job was slow
            button.click()
        return until(lambda: browser.texts(".headline:not(.pending)"))[0]

    release.upload(csv(id=range(LONG), due=range(LONG)), "billed.csv")
    release.upload(csv(bill=range(200, LONG + 2), paid=range(LONG - 198)), "paid.csv")
    ids = {"a": "billed.csv:id", "b": "paid.csv:bill"}
    sides = "200 only in A, 2 only in B"
    assert headline("set_op", **ids, op="symmetric_difference") == sides
    assert headline("set_op", **ids, op="intersection") == "24,800 in both"
    assert headline("set_op", **ids, op="union", counts=True) == f"{sides}, 24,800 in both alike"
    browser.press("2 only in B")
    until(lambda: column(browser, 2) == [str(LONG), str(LONG + 1)])
    small = {"kind": "set_op", "a": [1, 2, 2], "b": [2, 3, 4], "op": "union", "counts": True}
    assert headline("pipeline", steps=[small]) == "1 only in A, 2 only in B, 1 more often in A"

    tables = {"a": "billed.csv", "b": "paid.csv", "on": {"id": "bill"}}
    for how in ("inner", "left", "full"):
        assert headline("join", **tables, how=how) == f"{sides}, 24,800 matched"
    browser.wait_for("A is billed.csv. B is paid.csv.")
    release.upload(csv(bill=[1], paid=[1]), "paid.csv")
    browser.refresh()
    browser.wait_for("paid.csv has changed since this job ran.")


@pytest.mark.parametrize("alone", [2, LONG])
def test_groups_of_codes_show_their_sizes(browser, release, alone):
    codes = np.concatenate([[0, 0, 1, 1, 1], np.arange(2, alone + 2)])
    show(browser, release, "pair_match", values=codes, max_distance=0, output="groups")
    told = (
        f"{alone + 2:,} groups of {alone + 5:,} codes: the largest has 3, and {alone:,} are alone"
    )
    assert browser.texts(".headline") == [told]
    assert browser.charts() == [
        {"labels": ["1", "2", "3"], "series": [[alone, 2, 3]]},
        {"labels": ["#2", "#0"], "series": [[3, 2]]},
    ]


def test_what_takes_a_job_says_why_it_cannot_run(browser, start, tmp_path):
    (tmp_path / "tokens").write_text("a-token-for-this-test\na-token-for-looking read-only\n")
    daemon = start("--token-file", tmp_path / "tokens")
    daemon.headers = {"Authorization": "Bearer a-token-for-this-test"}
    job = daemon.job("reduce_by_key", keys=np.arange(LONG), values=np.arange(LONG))
    browser.get(f"{daemon.url}/#/jobs/{job['id']}")
    browser.one("dialog[open] input").send_keys("a-token-for-looking", Keys.ENTER)
    browser.wait_for("From the first 20,000 of 25,000 rows.")
    assert browser.charts()[0]["labels"][0] == "19999"
    browser.one("button.sort").click()
    browser.wait_for("read-only", ".grid .problem")
    daemon.post("/queue/pause")
    browser.one("button.sort").click()
    browser.wait_for("the queue is paused", ".grid .problem")


def test_a_query_is_built_by_picking_columns(browser, release):
    days = ["31/01/2024", "02/01/2024", "15/02/2024", "16/02/2024"]
    release.upload(csv(**{"sold on": days, "shop": "abab", "in": [1.5, 2, 4, 8]}), "till.csv")
    browser.open(release, "/arrays/till.csv")

    def pick(label, value):
        Select(browser.all(f"select[aria-label='{label}']")[-1]).select_by_visible_text(value)

    pick("Group by: how", "month")
    browser.one("[aria-label='Show: add']").click()
    browser.one("#where").send_keys("`in` < 8")
    browser.press("Run")
    labels = milliseconds("2024-01-01", "2024-02-01")
    expected = [{"labels": labels, "series": [values]} for values in ([3.5, 4], [2, 1])]
    until(lambda: browser.charts() == expected)

    pick("Group by", "shop")
    pick("Show", "in")
    pick("Show: how", "max")
    browser.press("Run")
    expected = [{"labels": ["a", "b"], "series": [values]} for values in ([5.5, 2], [4, 2])]
    until(lambda: browser.charts() == expected)
    browser.one(".answer > .note a").click()
    browser.wait_for(": query", "h1")
    browser.back()
    assert browser.one("#where").get_property("value") == "`in` < 8"
    until(lambda: browser.all(".answer canvas") and browser.charts() == expected)


def test_a_question_goes_to_one_column_or_to_columns_of_one_length(browser, release):
    release.upload(csv(shop="aab", sales=[1, 2, 3]), "shops.csv")
    bingo = release.job("bingo", cards=10)
    for ref, cells in {"shops.csv:shop": ["2", "1"], f"job_{bingo['id']}": ["75"]}.items():
        browser.open(release, f"/arrays/{ref}")
        Select(browser.one("[aria-label=Show]")).select_by_visible_text("rows")
        browser.press("Run")
        browser.one(".answer .grid")
        assert browser.texts(".answer td:last-child") == cells


@pytest.mark.parametrize("copies", [1, LONG // 5])
def test_neighbours_show_their_similarities(browser, release, copies):
    """The first code shares 29 of its 100 bits with one other, and 30 with another."""

    def codes(*bit_counts):
        return np.packbits(np.arange(128) < np.c_[list(bit_counts)], axis=1)

    search = {"values": np.tile(codes(100, 29, 29, 0), (copies, 1)), "other": codes(29, 30)}
    search |= {"metric": "tanimoto", "min_similarity": 0.29}

    def bars(chart):
        pairs = zip(chart["labels"], chart["series"][0], strict=True)
        return {label: count / copies for label, count in pairs if count}

    show(browser, release, "pair_match", **search, top=2)
    similarities, counts = browser.charts()
    assert bars(similarities) == {"0.29": 1, "0.30": 1, "0.96": 2, "1.00": 2}
    assert bars(counts) == {"2": 3}
    assert browser.texts(".headline") == [f"{6 * copies:,} neighbours of {3 * copies:,} codes"]
    show(browser, release, "pair_match", **search, output="nearest")
    assert [bars(chart) for chart in browser.charts()] == [{"none": 1, "0.30": 1, "1.00": 2}]


def test_clusters_go_by_the_names_of_their_centres(browser, release):
    codes = {"values": [0, 1, 3, 240], "ids": ["left", "centre", "right", "far"]}
    show(browser, release, "pair_match", **codes, max_distance=1, output="clusters")
    told = "2 clusters of 4 codes: the largest has 3, and 1 is alone"
    assert browser.texts(".headline") == [told]
    assert browser.charts()[1] == {"labels": ["centre"], "series": [[3]]}
