"""Cards a second: under one order, and in games of few cards and of many."""

import numpy as np
from bingo_rules import first_bingo, play_games


def report(bench, workload, cards, timings, **peers_ms):
    bench.report(workload, timings, f"{cards / timings['compute'] * 1e3:.3g} cards/s", **peers_ms)


def one_order(bench, cards, pattern):
    record, timings = bench.measure("bingo", runs=3, cards=cards, pattern=pattern)
    result = bench.daemon.result(record)
    counts, expected = result["first_bingo"], result["expected"]
    assert counts.sum() == cards and (abs(counts - expected) <= 5 * np.sqrt(expected) + 2).all()
    report(bench, f"bingo, {cards:,} cards, {pattern}", cards, timings)


def games(bench, count, cards):
    record, timings = bench.measure("bingo", runs=3, games=count, cards=cards)
    result = bench.daemon.result(record)
    assert result["game_length"].sum() == result["winners"].sum() == count
    if cards <= 200:
        lengths, _ = play_games(100_000 // cards, cards)
        assert abs(result["mean_length"] - lengths.mean()) < 5 * lengths.std() / len(lengths) ** 0.5
    report(bench, f"bingo, {count:,} games of {cards:,} cards", count * cards, timings)


def beside_numpy(bench, cards):
    record, timings = bench.measure("bingo", cards=cards)
    (_, counts), numpy_ms = bench.clock(lambda: first_bingo(cards), runs=1)
    assert record["result"]["first_bingo"]["data"] == counts
    report(bench, f"bingo, {cards:,} cards, line", cards, timings, numpy=numpy_ms)


def run(bench):
    cards = 10**10 if bench.on_gpu else 10**7
    beside_numpy(bench, 100_000)
    one_order(bench, cards, "line")
    one_order(bench, cards, "blackout")
    games(bench, cards // 10, 1)
    games(bench, cards // 200, 200)
    games(bench, cards // 10**6, 10**6)
    games(bench, 10, 10**6)
