"""bingo against the documented rules, card for card, and against exact odds."""

import math

import numpy as np
import pytest
from bingo_rules import first_bingo, philox, play_games
from harness import on_gpu, until
from hypothesis import given
from hypothesis import strategies as st

ONE_CELL = ["x" + "." * 24]
SHAPES = st.text("x.", min_size=25, max_size=25).filter(lambda s: "x" in s[:12] + s[13:])
PATTERNS = st.sampled_from(["line", "four_corners", "blackout"]) | st.lists(
    SHAPES, min_size=1, max_size=16
)
SEEDS = st.integers(0, 2**64 - 1)

OCLGRIND_JOBS = [
    {"kind": "bingo", "cards": 300},
    {"kind": "bingo", "cards": 2, "games": 130, "pattern": "four_corners"},
    {"kind": "bingo", "cards": 300, "games": 1},
]


def check_cards(result, **job):
    assert (result["draws"].tolist(), result["first_bingo"].tolist()) == first_bingo(**job)
    assert result["expected"].sum() == pytest.approx(job["cards"], rel=1e-12)


def check_games(result, **job):
    lengths, winners = play_games(**job)
    assert result["game_length"].tolist() == np.bincount(lengths, minlength=76).tolist()
    assert result["winners"].tolist() == np.bincount(winners).tolist()
    assert result["mean_length"] == pytest.approx(lengths.mean(), rel=1e-12)
    assert result["tie_probability"] == pytest.approx((winners > 1).mean(), rel=1e-12)
    ranked = np.sort(lengths)
    percentiles = {f"p{p}": ranked[-(-len(ranked) * p // 100) - 1] for p in (50, 90, 99)}
    assert result["length_percentiles"] == percentiles


def test_the_reference_generator_gives_random123s_known_answer():
    words = philox([0x85A308D3_243F6A88], [0x03707344_13198A2E], 0x299F31D0_A4093822)
    assert [int(word[0]) for word in words] == [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1]


@pytest.mark.parametrize("cards", [0, 1, 127, 129, 32768, 32769, 100_003])
def test_cards_under_the_seeds_order(clerkd, cards):
    check_cards(clerkd.run("bingo", cards=cards), cards=cards)


@given(st.integers(0, 500), SEEDS, PATTERNS, st.permutations(range(1, 76)))
def test_any_seed_pattern_and_order(clerkd, cards, seed, pattern, draws):
    job = {"cards": cards, "seed": seed, "pattern": pattern, "draws": draws}
    check_cards(clerkd.run("bingo", **job), **job)


def test_stored_draws(server, rng):
    draws = (rng.permutation(75) + 1).astype(np.uint8)
    check_cards(server.run("bingo", cards=99, draws=draws), cards=99, draws=draws)
    draws[9] = draws[3]
    assert "draws[9] repeats" in server.failure("bingo", draws=draws)["message"]


@pytest.mark.parametrize(
    "games, cards, pattern",
    [
        (20_000, 1, "line"),
        (5000, 7, "blackout"),
        (200, 200, "line"),
        (1100, 257, ONE_CELL),
        (60, 1024, "four_corners"),
        (60, 1025, "line"),
        (2, 70_001, ONE_CELL),
    ],
)
def test_games_whole_and_in_pieces(clerkd, games, cards, pattern):
    job = {"games": games, "cards": cards, "pattern": pattern, "seed": 2**63 + 5}
    check_games(clerkd.run("bingo", **job), **job)


@given(st.lists(st.tuples(st.integers(1, 40), st.integers(1, 256), SEEDS), min_size=1, max_size=3))
def test_small_games_share_a_launch(clerkd, sizes):
    jobs = [{"games": games, "cards": cards, "seed": seed} for games, cards, seed in sizes]
    for job, record in zip(jobs, clerkd.jobs([{"kind": "bingo", **job} for job in jobs])):
        assert record["batch_size"] == len(jobs)
        check_games(clerkd.result(record), **job)


def test_a_game_of_many_slices_ends_as_its_cards_do(release):
    cards = 10**10 if on_gpu(release) else 5 * 10**6
    counts = release.run("bingo", cards=cards)["first_bingo"]
    game = release.run("bingo", cards=cards, games=1)
    length = np.flatnonzero(counts)[0]
    assert counts.sum() == cards
    assert (game["mean_length"], len(game["winners"]) - 1) == (length, counts[length])


def test_no_games(server):
    result = server.run("bingo", games=0, cards=5)
    assert not result["game_length"].any() and len(result["winners"]) == 0
    assert result["mean_length"] == result["tie_probability"] == "NaN"


def test_expected_is_exact_for_four_corners(server, rng):
    draws = rng.permutation(75) + 1
    result = server.run("bingo", cards=1000, pattern="four_corners", draws=draws.tolist())
    left, right = np.cumsum(draws <= 15), np.cumsum(draws > 60)
    complete = left * (left - 1) * right * (right - 1) / (15 * 14) ** 2
    assert result["expected"] == pytest.approx([0, *np.diff(complete, prepend=0) * 1000], rel=1e-12)


@pytest.mark.parametrize("pattern", ["line", ["xx...xx" + "." * 18, ".xx...xx" + "." * 17]])
def test_counts_agree_with_their_expectation(release, pattern):
    result = release.run("bingo", cards=4 * 10**6, pattern=pattern)
    counts, expected = result["first_bingo"], result["expected"]
    assert not counts[expected == 0].any()
    assert (abs(counts - expected) <= 5 * np.sqrt(expected) + 2).all()


def test_a_blackout_lasts_as_long_as_the_last_of_24_balls(release):
    games = 400_000
    lengths = release.run("bingo", games=games, cards=1, pattern="blackout")["game_length"]
    expected = np.array([0] + [games * math.comb(n, 23) / math.comb(75, 24) for n in range(75)])
    assert (abs(lengths - expected) <= 5 * np.sqrt(expected) + 2).all()


def test_a_long_job_reports_progress_and_can_be_cancelled(release):
    job = release.submit("bingo", cards=10**12 if on_gpu(release) else 10**9)
    until(lambda: 0 < release.get(f"/jobs/{job['id']}")["progress"] < 1)
    release.post(f"/jobs/{job['id']}/cancel").expect(200)
    assert release.wait(job)["status"] == "cancelled"


@pytest.mark.parametrize(
    "fields, field, words",
    [
        ({"cards": 10**13 + 1}, "cards", ""),
        ({"games": 5}, "cards", "games needs cards"),
        ({"games": 5, "cards": 0}, "cards", "1 or more"),
        ({"games": 5, "cards": 1, "draws": list(range(1, 76))}, "draws", "its own"),
        ({"draws": list(range(1, 75))}, "draws", "75 integers"),
        ({"draws": list(range(75))}, "draws", "draws[0] is no ball"),
        ({"draws": [*range(1, 75), 1]}, "draws", "draws[74] repeats 1"),
        ({"pattern": "diamond"}, "pattern", "four_corners"),
        ({"pattern": [1, 2]}, "pattern", "list of shapes"),
        ({"pattern": []}, "pattern", ""),
        ({"pattern": ONE_CELL * 17}, "pattern", "1 to 16"),
        ({"pattern": [*ONE_CELL, "x" * 24]}, "pattern", "pattern[1] must be 25"),
        ({"pattern": ["." * 12 + "x" + "." * 12]}, "pattern", "free centre"),
    ],
)
def test_refusals(server, fields, field, words):
    error = server.refusal("bingo", **fields)
    assert error["field"] == field and words in error["message"]
