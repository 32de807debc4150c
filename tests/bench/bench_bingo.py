"""Cards a second: under one order, and in games of few cards and of many, random or own."""

import numpy as np
from bingo_rules import check_near, deal_cards, first_bingo, play_games


def report(bench, workload, cards, timings, **peers_ms):
    bench.report(workload, timings, f"{cards / timings['compute'] * 1e3:.3g} cards/s", **peers_ms)


def one_order(bench, cards, pattern, balls=75):
    record, timings = bench.measure("bingo", runs=3, cards=cards, pattern=pattern, balls=balls)
    result = bench.daemon.result(record)
    assert result["first_bingo"].sum() == cards
    check_near(result["first_bingo"], result["expected"])
    report(bench, f"bingo {balls}, {cards:,} cards, {pattern}", cards, timings)


def games(bench, count, cards, balls=75, own=False):
    if own:
        deck = np.uint8(deal_cards(np.arange(min(cards, 10**5)), balls=balls))
        deck = np.resize(deck, (cards, deck.shape[1]))
    fields = {"own_cards": bench.daemon.upload(deck)["id"]} if own else {"cards": cards}
    record, timings = bench.measure("bingo", runs=3, games=count, balls=balls, **fields)
    result = bench.daemon.result(record)
    assert result["game_length"].sum() == result["winners"].sum() == count
    if own:
        assert result["wins"].sum() == result["winners"] @ np.arange(len(result["winners"]))
    if cards <= 200:
        lengths, _ = play_games(50_000 // cards, deck if own else cards, balls=balls)
        assert abs(result["mean_length"] - lengths.mean()) < 5 * lengths.std() / len(lengths) ** 0.5
    workload = f"bingo {balls}, {count:,} games of {cards:,}{' own' * own} cards"
    report(bench, workload, count * cards, timings)


def beside_numpy(bench, cards):
    record, timings = bench.measure("bingo", cards=cards)
    (_, counts), numpy_ms = bench.clock(lambda: first_bingo(cards), runs=1)
    assert record["result"]["first_bingo"]["data"] == counts
    report(bench, f"bingo 75, {cards:,} cards, line", cards, timings, numpy=numpy_ms)


def run(bench):
    cards = 10**10 if bench.on_gpu else 10**7
    beside_numpy(bench, 100_000)
    for pattern in ("line", "two_lines", "blackout"):
        one_order(bench, cards, pattern)
    for pattern in ("line", "full_house"):
        one_order(bench, cards, pattern, balls=90)
    for balls in (75, 90):
        for count, each in [(cards // 10, 1), (cards // 200, 200), (cards // 10**6, 10**6)]:
            games(bench, count, each, balls)
            games(bench, count, each, balls, own=True)
    games(bench, 10, 10**6)
