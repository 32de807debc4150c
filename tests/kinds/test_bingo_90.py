"""90-ball bingo against the documented rules, ticket for ticket, and against exact laws."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from bingo_rules import COLUMNS, check_cards, check_games, check_near, deal_grids, ticket_families
from hypothesis import given
from hypothesis import strategies as st

PATTERNS = ["line", "two_lines", "full_house"]
TICKETS = 3_669_688_706_217_187_500

OCLGRIND_JOBS = [
    {"kind": "bingo", "balls": 90, "cards": 300},
    {"kind": "bingo", "balls": 90, "cards": 2, "games": 130, "pattern": "two_lines"},
    {"kind": "bingo", "balls": 90, "cards": 300, "games": 1, "pattern": "full_house"},
]


def count_tickets(allows):
    """Valid tickets whose every ball passes allows(row, ball), counted a column at a time."""
    by_fill = {(0, 0, 0): 1}
    for balls in COLUMNS:
        before, by_fill = by_fill, {}
        for used in list(itertools.product([0, 1], repeat=3))[1:]:
            rows = [row for row in range(3) if used[row]]
            ways = sum(all(map(allows, rows, s)) for s in itertools.combinations(balls, len(rows)))
            for fill, count in before.items():
                fill = tuple(a + b for a, b in zip(fill, used))
                if max(fill) <= 5:
                    by_fill[fill] = by_fill.get(fill, 0) + count * ways
    return by_fill[5, 5, 5]


def at_least(pattern, one, two, three):
    """Inclusion and exclusion, from the sums over single rows, over pairs, and for all."""
    return {"line": one - two + three, "two_lines": two - 2 * three, "full_house": three}[pattern]


def test_the_rules_deal_valid_tickets_and_count_them_all():
    assert ticket_families()[2][-1] == count_tickets(lambda row, ball: True) == TICKETS
    for grid in deal_grids(np.arange(300), 0, 239).reshape(-1, 3, 9):
        assert (grid > 0).sum(1).tolist() == [5, 5, 5]
        for column, balls in zip(grid.T, COLUMNS):
            numbers = column[column > 0].tolist()
            assert numbers and numbers == sorted(set(numbers) & set(balls))


@pytest.mark.parametrize("cards", [0, 1, 32769])
def test_tickets_under_the_seeds_order(clerkd, cards):
    check_cards(clerkd.run("bingo", balls=90, cards=cards), balls=90, cards=cards)


@given(
    st.integers(0, 200),
    st.integers(0, 2**64 - 1),
    st.sampled_from(PATTERNS) | st.lists(st.sampled_from(PATTERNS), min_size=1, max_size=3),
    st.permutations(range(1, 91)),
)
def test_any_seed_pattern_and_order(clerkd, cards, seed, pattern, draws):
    job = {"balls": 90, "cards": cards, "seed": seed, "pattern": pattern, "draws": draws}
    check_cards(clerkd.run("bingo", **job), **job)


@pytest.mark.parametrize(
    "games, cards, pattern", [(5000, 1, "line"), (40, 300, "two_lines"), (3, 2000, "full_house")]
)
def test_games_whole_and_in_pieces(clerkd, games, cards, pattern):
    job = {"balls": 90, "games": games, "cards": cards, "pattern": pattern, "seed": 2**63 + 5}
    check_games(clerkd.run("bingo", **job), **job)


def test_small_games_share_a_launch_with_their_own_kind(clerkd):
    jobs = [{"balls": 90, "games": 9, "cards": 30, "pattern": each} for each in PATTERNS]
    records = clerkd.jobs([{"kind": "bingo", **job} for job in [*jobs, {"games": 9, "cards": 30}]])
    for job, record in zip(jobs, records):
        assert record["batch_size"] >= 3
        check_games(clerkd.result(record), **job)
    check_games(clerkd.result(records[3]), games=9, cards=30)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_one_ticket_follows_its_exact_law(release, pattern):
    def marked(cells, call):
        return Fraction(math.comb(call, cells), math.comb(90, cells))

    games = 400_000
    ended = [
        at_least(pattern, 3 * marked(5, n), 3 * marked(10, n), marked(15, n)) for n in range(91)
    ]
    result = release.run("bingo", balls=90, games=games, cards=1, pattern=pattern)
    check_near(result["game_length"], np.diff(ended, prepend=0).astype(float) * games)


@pytest.mark.parametrize("call", [9, 40, 77])
def test_expected_is_exact(server, rng, call):
    draws = (rng.permutation(90) + 1).tolist()
    called = set(draws[:call])
    sums = [
        sum(
            count_tickets(lambda row, ball, rows=rows: row not in rows or ball in called)
            for rows in itertools.combinations(range(3), size)
        )
        for size in (1, 2, 3)
    ]
    for pattern in PATTERNS:
        expected = server.run("bingo", balls=90, cards=1, draws=draws, pattern=pattern)["expected"]
        share = at_least(pattern, *sums) / TICKETS
        assert expected[: call + 1].sum() == pytest.approx(share, rel=1e-12, abs=0)


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("draws", [None, list(range(1, 91)), list(range(90, 0, -1))])
def test_dealt_tickets_agree_with_all_tickets(release, pattern, draws):
    """Ordered draws tell of a ticket's last and first columns, where a bias in layouts shows."""
    result = release.run("bingo", balls=90, cards=2 * 10**6, pattern=pattern, draws=draws)
    check_near(result["first_bingo"], result["expected"])
