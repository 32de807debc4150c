"""A hall's own cards: the games that they play, and the tables that they come in."""

import numpy as np
import pytest
from bingo_rules import card_calls, check_games, deal_cards, deal_grids
from hypothesis import given
from hypothesis import strategies as st

ONE_CELL = ["x" + "." * 24]
DECKS = {balls: deal_cards(np.arange(2000), seed=239, balls=balls) for balls in (75, 90)}
CARDS, TICKETS = DECKS[75][:6], DECKS[90][:6]
GRIDS = deal_grids(np.arange(6), 0, 239)
NAMES = ["Zoë", "Ann", "=1+1", "O'Neil", "Ann", "Table 4"]

OCLGRIND_JOBS = [
    {"kind": "bingo", "own_cards": DECKS[75][:40].tolist(), "draws": list(range(1, 76, 2))},
    {"kind": "bingo", "own_cards": DECKS[75][:40].tolist(), "games": 130, "pattern": ONE_CELL},
    {"kind": "bingo", "own_cards": np.uint8(DECKS[75][:600]), "games": 3},
    {"kind": "bingo", "own_cards": TICKETS.tolist(), "balls": 90},
    {"kind": "bingo", "own_cards": TICKETS.tolist(), "balls": 90, "games": 5},
]


def deck(count, balls=75):
    return np.resize(DECKS[balls], (count, DECKS[balls].shape[1]))


def sheet(rows, header=None, delimiter=",", end="\r\n"):
    lines = [header, *rows] if header else rows
    return "".join(delimiter.join(map(str, line)) + end for line in lines).encode()


def with_centre(centre):
    return [[*card[:12], *centre, *card[13:]] for card in CARDS.tolist()]


def changed(cards, row, **cells):
    rows = cards.tolist()
    for cell, value in cells.items():
        rows[row][int(cell[1:])] = value
    return rows


@given(st.data(), st.sampled_from([75, 90]), st.integers(1, 40), st.integers(0, 75))
def test_a_game_under_way(clerkd, data, balls, count, calls):
    patterns = ["line", "two_lines", "full_house" if balls == 90 else ["four_corners", *ONE_CELL]]
    job = {
        "balls": balls,
        "pattern": data.draw(st.sampled_from(patterns)),
        "draws": data.draw(st.permutations(range(1, balls + 1)))[:calls],
    }
    result = clerkd.run("bingo", own_cards=deck(count, balls).tolist(), **job)
    draws, expected = card_calls(deck(count, balls), **job)
    assert (result["draws"].tolist(), result["calls"].tolist()) == (draws, expected.tolist())
    assert result["first_bingo"].tolist() == np.bincount(expected, minlength=balls + 1).tolist()
    assert result["card"].tolist() == list(range(count))


@pytest.mark.parametrize("balls, count", [(75, 0), (75, 140_000), (90, 2000)])
def test_the_seed_picks_an_order(clerkd, balls, count):
    result = clerkd.run("bingo", own_cards=np.uint8(deck(count, balls)), balls=balls, seed=7)
    draws, calls = card_calls(deck(count, balls), balls=balls, seed=7)
    assert (result["draws"].tolist(), result["calls"].tolist()) == (draws, calls.tolist())


@pytest.mark.parametrize(
    "games, count, balls, pattern",
    [
        (20_000, 6, 90, "line"),
        (500, 33, 75, ONE_CELL),
        (400, 600, 75, "two_lines"),
        (40, 5000, 90, "full_house"),
        (3, 50_001, 75, "line"),
    ],
)
def test_wins_in_games_whole_and_in_pieces(clerkd, games, count, balls, pattern):
    job = {"games": games, "balls": balls, "pattern": pattern}
    result = clerkd.run("bingo", own_cards=np.uint8(deck(count, balls)), **job)
    check_games(result, cards=deck(count, balls), **job)


def test_no_games(server):
    assert server.run("bingo", own_cards=CARDS.tolist(), games=0)["wins"].tolist() == [0] * 6


def test_small_jobs_share_a_launch_and_fail_alone(clerkd):
    decks = [DECKS[75][first : first + count] for first, count in [(0, 256), (9, 1), (20, 35)]]
    jobs = [{"kind": "bingo", "own_cards": np.uint8(cards)} for cards in decks]
    for cards, record in zip(decks, clerkd.jobs([{**job, "games": 50} for job in jobs])):
        assert record["batch_size"] == 3
        check_games(clerkd.result(record), cards=cards, games=50)
    wrong, *records = clerkd.jobs([{**jobs[0], "draws": np.array([5, 5])}, *jobs])
    assert "draws[1] repeats 5" in wrong["error"]["message"]
    for cards, record in zip(decks, records):
        assert record["batch_size"] >= 3
        assert clerkd.result(record)["calls"].tolist() == card_calls(cards)[1].tolist()


def test_the_deck_fits_a_small_device(start):
    daemon = start("--device-memory", "1M")
    result = daemon.run("bingo", own_cards=np.uint8(deck(9000)), games=30)
    check_games(result, cards=deck(9000), games=30)


HEADERS = {
    "none": lambda width: None,
    "distinct": lambda width: [f"cell {i}" for i in range(width)],
    "repeated": lambda width: ["BINGO"[i % 5] for i in range(width)],
}
SHEETS = {
    "24 numbers": (CARDS, with_centre([])),
    "an empty centre": (CARDS, with_centre([""])),
    "FREE": (CARDS, with_centre(["FREE"])),
    "NaN": (CARDS, with_centre(["NaN"])),
    "leading zeros": (CARDS, [[f"{cell:02}" for cell in card] for card in with_centre([0])]),
    "15 numbers": (TICKETS, TICKETS.tolist()),
    "a grid": (TICKETS, [[cell or "" for cell in grid] for grid in GRIDS.tolist()]),
}


@pytest.mark.parametrize("form", SHEETS)
@pytest.mark.parametrize("header", HEADERS)
def test_sheets_as_they_are_saved(server, form, header):
    cards, rows = SHEETS[form]
    balls = 75 if cards is CARDS else 90
    calls = card_calls(cards, balls=balls)[1].tolist()
    serials = list(range(1, 7))
    for names, lines in [
        (list(range(6)), rows),
        (list(range(6)), [["", *row] for row in rows]),
        *((each, [[name, *row] for name, row in zip(each, rows)]) for each in (NAMES, serials)),
        *((each, [[*row, name] for name, row in zip(each, rows)]) for each in (NAMES, serials)),
    ]:
        table = server.upload(sheet(lines, HEADERS[header](len(lines[0]))))
        result = server.run("bingo", own_cards=table["id"], balls=balls)
        assert (result["card"].tolist(), result["calls"].tolist()) == (names, calls)


@pytest.mark.parametrize(
    "rows, balls, words",
    [
        (changed(CARDS, 4, c6=31), 75, "31 in place 2 of its line 2, where 16 to 30 belong"),
        (changed(CARDS, 4, c0=7, c20=7), 75, "7 twice"),
        (changed(CARDS, 4, c24=""), 75, "a blank in place 5 of its line 5"),
        (changed(CARDS, 4, c1="2O"), 75, '"2O" in place 2'),
        (changed(CARDS, 4, c1=20.5), 75, "20.5 in place 2"),
        (changed(CARDS, 4, c0=-255), 75, "-255 in place 1"),
        (changed(TICKETS, 4, c14=91), 90, "91 in place 5 of its line 3"),
        ([*TICKETS[:4], [1, 2, 20, 30, 40, 11, 51, 61, 71, 81, 3, 13, 23, 33, 43]], 90, "1 and 2"),
        ([*TICKETS[:4], [1, 10, 20, 30, 40, 2, 51, 61, 71, 31, 3, 13, 23, 33, 43]], 90, "80 to 90"),
        ([*GRIDS[:4], [*range(9, 90, 10), *GRIDS[4][9:] * 0]], 90, "line 1 has 9 numbers"),
    ],
)
def test_an_impossible_card_is_refused_with_its_row(server, rows, balls, words):
    table = server.upload(sheet([[name, *row] for name, row in zip(NAMES, rows)]))
    error = server.refusal("bingo", own_cards=table["id"], balls=balls)
    assert error["field"] == "own_cards" and words in error["message"]
    assert 'row 4 of own_cards (counting from 0; named "Ann")' in error["message"]


@pytest.mark.parametrize("form", SHEETS)
def test_a_sheet_of_one_line_is_one_card(server, form):
    cards, rows = SHEETS[form]
    balls = 75 if cards is CARDS else 90
    calls = card_calls(cards[:1], balls=balls)[1].tolist()
    for name, line in [(0, rows[0]), (1234, [1234, *rows[0]])]:
        result = server.run("bingo", own_cards=server.upload(sheet([line]))["id"], balls=balls)
        assert (result["card"].astype(int).tolist(), result["calls"].tolist()) == ([name], calls)


@pytest.mark.parametrize("cards, balls", [(CARDS, 75), (TICKETS, 90)])
def test_serial_numbers_within_a_2d_array(server, cards, balls):
    serials = np.arange(1001, 1007)
    first, last = np.column_stack([serials, cards]), np.column_stack([cards, serials])
    for table in (first.tolist(), np.uint16(last)):
        result = server.run("bingo", own_cards=table, balls=balls)
        assert result["card"].tolist() == serials.tolist()
        assert result["calls"].tolist() == card_calls(cards, balls=balls)[1].tolist()


def test_a_long_name_is_cut_between_its_letters(server):
    table = server.upload(sheet([["é" * 50, *row] for row in changed(CARDS, 0, c0=99)]))
    assert f'named "{"é" * 30}")' in server.refusal("bingo", own_cards=table["id"])["message"]


def test_serial_numbers_beside_lines_in_any_order(server, rng):
    serials = list(range(1, 7))
    for strip in DECKS[90][:60].reshape(10, 6, 3, 5):
        tickets = rng.permuted(strip, axis=2).reshape(6, 15)
        for columns in ([serials, tickets], [tickets, serials]):
            result = server.run("bingo", own_cards=np.column_stack(columns).tolist(), balls=90)
            assert result["card"].tolist() == serials
            assert result["calls"].tolist() == card_calls(tickets, balls=90)[1].tolist()


@pytest.mark.parametrize(
    "row, words",
    [
        ([1, 40, 30, 20, 10, 5, 80, 70, 60, 50, 41, 31, 21, 11, 51, 2], "first or the last column"),
        # Without its last number instead of its first, this would be a valid ticket.
        ([1, 10, 20, 30, 40, 50, 2, 11, 21, 60, 70, 3, 31, 41, 80, 81], "both 80 and 81"),
    ],
)
def test_a_serial_number_is_never_played_as_a_ball(server, row, words):
    assert words in server.refusal("bingo", own_cards=[row], balls=90)["message"]


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("blanks", [1, 4])
def test_grids_that_all_end_in_blanks(server, count, blanks):
    grids = deal_grids(np.arange(1000), 0, 239)
    grids = grids[~grids[:, -blanks:].any(1)][:count]
    calls = card_calls(grids[grids > 0].reshape(count, 15), balls=90)[1].tolist()
    rows = [[cell or "" for cell in grid] for grid in grids.tolist()]
    for lines in (rows, [[name, *row] for name, row in zip(NAMES, rows)]):
        table = server.upload(sheet(lines))
        assert server.run("bingo", own_cards=table["id"], balls=90)["calls"].tolist() == calls


@pytest.mark.parametrize("dtype", ["int32", "text"])
def test_missing_values_are_blanks(server, dtype):
    def column(values):
        spell = str if dtype == "text" else int
        return {"dtype": dtype, "data": [spell(value) if value else None for value in values]}

    columns = {f"c{i}": column(cells) for i, cells in enumerate(GRIDS.T)}
    names = column([7, 0, 9, 0, 11, 12])
    job = {"own_cards": {"columns": {"name": names, **columns}}, "balls": 90}
    result = server.job("bingo", **job)["result"]
    assert result["calls"]["data"] == card_calls(TICKETS, balls=90)[1].tolist()
    assert result["card"]["data"] == names["data"]


def test_a_large_table_is_checked_when_it_runs(release):
    cards = np.uint8(deck(140_000))
    cards[139_998, 3] = 1
    assert "row 139998 of" in release.failure("bingo", own_cards=cards)["message"]


@pytest.mark.parametrize(
    "fields, field, words",
    [
        ({"cards": 5}, "cards", "replaces"),
        ({"balls": 90}, "own_cards", "has 25 columns"),
        ({"own_cards": TICKETS.tolist()}, "own_cards", '"balls": 90'),
        ({"own_cards": CARDS.ravel().tolist()}, "own_cards", "each card is one row"),
        ({"own_cards": np.uint8(deck(0)), "games": 1}, "own_cards", "no rows"),
        (
            {"own_cards": {"random": {"n": 10**7 + 1, "width": 25, "dtype": "uint8"}}},
            "own_cards",
            "10000000",
        ),
        ({"draws": [*range(1, 76), 1]}, "draws", "up to 75"),
        ({"own_cards": [list(range(25)), *CARDS.tolist()]}, "own_cards", "header=true"),
        ({"draws": [3, 76]}, "draws", "draws[1] is no ball"),
        ({"draws": [3], "games": 2}, "draws", "its own"),
    ],
)
def test_refusals(server, fields, field, words):
    job = server.with_uploads({"kind": "bingo", "own_cards": CARDS.tolist(), **fields})
    error = server.post("/jobs", job).json["error"]
    assert error["field"] == field and words in error["message"]


def test_a_table_of_much_text_is_checked_when_the_job_runs(server):
    cards = changed(CARDS, 3, c0=99)
    rows = [[f"{row}".ljust(800_000, "x"), *card] for row, card in enumerate(cards)]
    ref = server.upload(sheet(rows), query="?header=false&delimiter=comma")["id"]
    assert "row 3 of own_cards" in server.failure("bingo", own_cards=ref)["message"]
