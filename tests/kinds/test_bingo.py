"""bingo against the documented rules, card for card, and against exact odds."""

import itertools
import math

import numpy as np
import pytest
from bingo_rules import LINES, check_cards, check_games, check_near, philox
from harness import on_gpu, until
from hypothesis import given
from hypothesis import strategies as st

ONE_CELL = ["x" + "." * 24]
SHAPES = st.text("x.", min_size=25, max_size=25).filter(lambda s: "x" in s[:12] + s[13:])
NAMES = st.sampled_from(["line", "two_lines", "four_corners", "blackout"])
PATTERNS = NAMES | st.lists(SHAPES | NAMES, min_size=1, max_size=20)
SEEDS = st.integers(0, 2**64 - 1)

OCLGRIND_JOBS = [
    {"kind": "bingo", "cards": 300},
    {"kind": "bingo", "cards": 2, "games": 130, "pattern": "four_corners"},
    {"kind": "bingo", "cards": 300, "games": 1},
    {"kind": "bingo", "cards": 50, "pattern": ["two_lines", *ONE_CELL]},
]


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
        (300, 90, "two_lines"),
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


def shape_of(cells):
    return "".join("x" if cell in cells else "." for cell in range(25))


def test_two_lines_are_any_of_66_pairs_which_are_too_many_for_expected(clerkd):
    pairs = [shape_of([*a, *b]) for a, b in itertools.combinations(LINES, 2)]
    named = clerkd.run("bingo", cards=40_000, pattern="two_lines")
    listed = clerkd.run("bingo", cards=40_000, pattern=pairs)
    assert named["first_bingo"].tolist() == listed["first_bingo"].tolist()
    assert "expected" in named and "expected" not in listed


def test_128_shapes_beside_names(clerkd, rng):
    shapes = [shape_of(rng.choice(25, 7, replace=False)) for _ in range(128)]
    job = {"cards": 3000, "pattern": [*shapes, "two_lines", "four_corners", "blackout"]}
    check_cards(clerkd.run("bingo", **job), **job)


def test_expected_is_the_same_for_names_as_for_their_shapes(server):
    shapes = [shape_of(cells) for cells in [*LINES, [0, 4, 20, 24]]]
    named = server.run("bingo", cards=9, pattern=["two_lines", "line", "four_corners"])
    listed = server.run("bingo", cards=9, pattern=shapes)
    assert named["expected"].tolist() == listed["expected"].tolist()


@pytest.mark.parametrize(
    "pattern",
    [
        "line",
        "two_lines",
        ["two_lines", "four_corners"],
        ["xx...xx" + "." * 18, ".xx...xx" + "." * 17],
    ],
)
def test_counts_agree_with_their_expectation(release, pattern):
    result = release.run("bingo", cards=4 * 10**6, pattern=pattern)
    check_near(result["first_bingo"], result["expected"])


def test_a_blackout_lasts_as_long_as_the_last_of_24_balls(release):
    games = 400_000
    lengths = release.run("bingo", games=games, cards=1, pattern="blackout")["game_length"]
    expected = np.array([0] + [games * math.comb(n, 23) / math.comb(75, 24) for n in range(75)])
    check_near(lengths, expected)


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
        ({"pattern": ONE_CELL * 129}, "pattern", "1 to 128"),
        ({"pattern": "full_house"}, "pattern", "with 75 balls"),
        ({"pattern": ["line", "lines"]}, "pattern", "pattern[1] must be"),
        ({"balls": 80}, "balls", "75 or 90"),
        ({"balls": 90, "pattern": "blackout"}, "pattern", "full_house"),
        ({"balls": 90, "pattern": ONE_CELL}, "pattern", "with 90 balls"),
        ({"balls": 90, "draws": list(range(1, 76))}, "draws", "90 integers"),
        ({"pattern": [*ONE_CELL, "x" * 24]}, "pattern", "pattern[1] must be 25"),
        ({"pattern": ["." * 12 + "x" + "." * 12]}, "pattern", "free centre"),
    ],
)
def test_refusals(server, fields, field, words):
    error = server.refusal("bingo", **fields)
    assert error["field"] == field and words in error["message"]
