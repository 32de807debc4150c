"""Each kind of partial result of pair_match and bingo merges into one device's answer."""

import numpy as np
import pytest
from answers import assert_same
from bingo_rules import deal_cards
from hamming import near_copies
from harness import SANITIZED_BINARY, Daemon, npy_bytes
from machines import ONE_THREAD, parts_of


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
