"""Each kind of partial result of pair_match, bingo and query merges into one device's answer."""

import io
import math

import numpy as np
import pytest
from answers import assert_same
from bingo_rules import deal_cards
from chores import sql
from hamming import near_copies
from harness import SANITIZED_BINARY, Daemon, npy_bytes
from machines import ONE_THREAD, answer, parts_of


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    env = {"POCL_DEVICES": "pthread pthread", **ONE_THREAD}
    data = tmp_path_factory.mktemp("split") / "data"
    with Daemon(data, "--device", "all", binary=SANITIZED_BINARY, env=env) as daemon:
        if [device["type"] for device in daemon.get("/devices")["devices"]] != ["cpu", "cpu"]:
            pytest.skip("needs PoCL alone")
        yield daemon


@pytest.fixture(scope="module")
def codes():
    return near_copies(np.random.default_rng(239), 25_000, 4, flips=2)


def check(daemon, release, kind, **fields):
    record = daemon.job(kind, **fields)
    assert parts_of(record) >= 2
    assert_same(daemon.result(record), release.run(kind, **fields))


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"distance": 3},
        {"max_distance": 2, "output": "pairs"},
        {"distance": 1, "output": "groups"},
        {"max_distance": 1, "output": "nearest"},
        {"top": 3},
        {"max_distance": 2, "output": "clusters"},
        {"metric": "tanimoto", "min_similarity": 0.9, "output": "nearest"},
    ],
)
def test_pair_match(daemon, release, codes, fields):
    check(daemon, release, "pair_match", values=codes, algorithm="all_pairs", **fields)


def test_pair_match_of_appended_codes(daemon, release, codes):
    for piece in np.split(codes, [24_000]):
        for each in (daemon, release):
            each.post("/arrays/split-codes/append", npy_bytes(piece)).expect(201)
    check(daemon, release, "pair_match", values="split-codes", algorithm="all_pairs")


def test_pair_match_with_other(daemon, release, codes):
    check(daemon, release, "pair_match", values=codes, other=codes[:9000], output="nearest")


def test_pairs_too_many_only_together(daemon, release, codes):
    job = {"values": codes, "max_distance": 2, "algorithm": "all_pairs"}
    count = release.run("pair_match", **job)["count"]
    error = daemon.failure("pair_match", **job, output="pairs", max_pairs=count - 1)
    assert (error["code"], error["count"]) == ("too_many_pairs", count)


@pytest.mark.parametrize("games, cards", [(3, 700_001), (10_001, 200)])
def test_bingo_games(daemon, release, games, cards):
    check(daemon, release, "bingo", games=games, cards=cards)


@pytest.mark.parametrize("games, cards", [(101, 20_000), (10_001, 200)])
def test_bingo_wins(daemon, release, games, cards):
    own_cards = np.uint8(deal_cards(np.arange(cards)))
    check(daemon, release, "bingo", games=games, own_cards=own_cards)


def test_bingo_tickets(daemon, release):
    check(daemon, release, "bingo", balls=90, cards=2_000_001, pattern="two_lines")


ROWS = 2_000_003


@pytest.fixture(scope="module")
def table(daemon, release):
    """Stores one table in both, and gives its columns."""
    rng = np.random.default_rng(239)
    price = rng.random(ROWS) * 100 + 1
    price[::1001] = np.nan
    stray = rng.random(ROWS) + 1
    stray[[5, ROWS - 5, ROWS // 2]] = 1e300, -1e300, 1e-300
    columns = {
        "shop": rng.choice(["north", "south", "east", ""], ROWS),
        "day": np.sort(rng.integers(-20, 20, ROWS)).astype(np.int8),  # so no part has every group
        "count": rng.integers(-1000, 1000, ROWS).astype(np.int16),
        "wide": rng.integers(-(2**62), 2**62, ROWS),
        "price": price,
        "stray": stray,
    }
    content = io.BytesIO()
    np.savez(content, **columns)
    for each in (daemon, release):
        each.upload(content.getvalue(), "split.npz")
    return columns


def check_query(daemon, release, **fields):
    record = daemon.job("query", **fields)
    assert parts_of(record) >= 2
    figures = answer(record)
    assert repr(figures) == repr(answer(release.job("query", **fields)))
    return figures


FIGURES = {
    "rows": "count()",
    "priced": "count(price)",
    "revenue": "sum(price * count)",
    "wide": "mean(wide)",
    "range": "max(price) - min(count)",
    "last_shop": "max(shop)",
    "spread": "std(count)",
    "trend": "corr(day, count)",
}


def test_query_groups(daemon, release, table):
    job = {"table": "split.npz", "where": "count != 7", "by": ["shop", "day"], "select": FIGURES}
    result = check_query(daemon, release, **job, order_by="-revenue")
    assert len(result["rows"]) == 160 and sum(result["rows"]) == (table["count"] != 7).sum()


def test_query_with_a_sum_that_the_merge_must_refine(daemon, release, table):
    result = check_query(daemon, release, table="split.npz", select={**FIGURES, "x": "sum(stray)"})
    assert result["x"] == [math.fsum(table["stray"])]


def test_query_of_rows_that_are_loaded_for_each_part(daemon, release):
    values = {"random": {"n": 20_000_001, "max": 999}}
    result = check_query(daemon, release, table=values, by="x", select={"sum": "sum(x)"})
    assert len(result["x"]) == 1000
    error = daemon.failure("query", table=values, select={"sum": f"sum(x * {2**62})"})
    assert (error["code"], error["field"]) == ("overflow", "select.sum")


@pytest.mark.parametrize("fields", [{"select": {"x": "median(x)"}}, {"by": {"k": "x * 1000000"}}])
def test_query_that_cannot_be_merged_is_not_planned_to_split(daemon, fields):
    daemon.post("/queue/pause").expect(200)
    job = daemon.submit("query", table={"random": {"n": 10**9, "max": 999}}, **fields)
    daemon.post(f"/jobs/{job['id']}/cancel").expect(200)
    daemon.post("/queue/resume").expect(200)
    assert sql(daemon.data, "SELECT split_ms FROM jobs WHERE id = ?", job["id"]) == [(0,)]
