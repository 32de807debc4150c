"""Bingo as docs/kinds/bingo.md defines it, played with NumPy and Python's integers."""

import bisect
import collections
import functools
import itertools
import math

import numpy as np

CELLS = np.arange(25).reshape(5, 5)
LINES = [*CELLS, *CELLS.T, CELLS.diagonal(), np.fliplr(CELLS).diagonal()]
LINES_NEEDED = {"line": 1, "two_lines": 2, "full_house": 3}
SHAPES = {"four_corners": [0, 4, 20, 24], "blackout": list(range(25))}
COLUMNS = [range(1, 10), *(range(tens, tens + 10) for tens in range(10, 80, 10)), range(80, 91)]
NEVER = 127
HALF, LOW = np.uint64(32), np.uint64(0xFFFFFFFF)


def philox(numbers, games, seed):
    """The four words for each number and game, lowest first."""
    numbers, games = np.broadcast_arrays(np.uint64(numbers), np.uint64(games))
    x, y, z, w = numbers & LOW, numbers >> HALF, games & LOW, games >> HALF
    for step in range(10):
        first, second = x * np.uint64(0xD2511F53), z * np.uint64(0xCD9E8D57)
        low_key = np.uint64((seed + step * 0x9E3779B9) % 2**32)
        high_key = np.uint64((seed // 2**32 + step * 0xBB67AE85) % 2**32)
        x, z = (second >> HALF) ^ y ^ low_key, (first >> HALF) ^ w ^ high_key
        y, w = second & LOW, first & LOW
    return [x, y, z, w]


def digits(words, radices):
    """The leading digits of 128-bit fractions."""
    for radix in radices:
        carry = np.uint64(0)
        for i, word in enumerate(words):
            product = word * np.uint64(radix) + carry
            words[i], carry = product & LOW, product >> HALF
        yield carry.astype(int)


def deal(cards, games, seed):
    """The balls, from 0, in each card's 25 cells."""
    stream = digits(philox(cards, games, seed), [15, 14, 13, 12, 11] * 5)
    balls = np.empty((len(cards), 25), int)
    for column in range(5):
        left = np.ones((len(cards), 15), bool)
        for row in range(5):
            chosen = (left.cumsum(1, dtype=np.int8) > next(stream)[:, None]).argmax(1)
            left[np.arange(len(cards)), chosen] = False
            balls[:, 5 * row + column] = 15 * column + chosen
    return balls


def ticket_sizings():
    """Each way to give nine columns 15 numbers, by family."""
    families = collections.defaultdict(list)
    for sizes in itertools.product([1, 2, 3], repeat=9):
        if sum(sizes) == 15:
            families[sizes.count(3), sizes[0], sizes[8]].append(sizes)
    return [families[key] for key in sorted(families)]


@functools.cache
def ticket_layouts(sizes):
    """For columns of these sizes, each way to give them rows, as a bit for each row."""
    choices = [[rows for rows in range(8) if rows.bit_count() == size] for size in sizes]
    return [
        layout
        for layout in itertools.product(*choices)
        if all(sum(rows >> row & 1 for rows in layout) == 5 for row in range(3))
    ]


@functools.cache
def ticket_families():
    """Each family's sizings and layouts, and the tickets in it and in those before."""
    sizings = ticket_sizings()
    layouts = [ticket_layouts(tuple(sorted(family[0]))) for family in sizings]
    tickets = [
        len(rows) * sum(math.prod(map(math.comb, map(len, COLUMNS), sizes)) for sizes in family)
        for family, rows in zip(sizings, layouts)
    ]
    return sizings, layouts, list(itertools.accumulate(tickets))


@functools.cache
def column_sets(column, size):
    return sorted(itertools.combinations(COLUMNS[column], size), key=lambda balls: balls[::-1])


def ticket_of(number):
    """A grid of 3 by 9, with 0 for a blank."""
    sizings, layouts, ends = ticket_families()
    family = bisect.bisect_right(ends, number)
    start = ends[family - 1] if family else 0
    place, count = number - start, ends[family] - start

    def choose(choices):
        nonlocal place, count
        count //= len(choices)
        index, place = divmod(place, count)
        return choices[index]

    sizes = choose(sizings[family])
    rows_of = dict(zip(sorted(range(9), key=lambda column: sizes[column]), choose(layouts[family])))
    grid = [[0] * 9 for _ in range(3)]
    for column in range(9):
        rows = [row for row in range(3) if rows_of[column] >> row & 1]
        for row, ball in zip(rows, choose(column_sets(column, sizes[column]))):
            grid[row][column] = ball
    assert count == 1
    return grid


def deal_grids(cards, games, seed):
    words = philox(cards, games, seed)
    fractions = sum(word.astype(object) << 32 * i for i, word in enumerate(words))
    numbers = fractions * ticket_families()[2][-1] >> 128
    return np.array([ticket_of(number) for number in numbers], int).reshape(-1, 27)


def deal_cards(cards, games=0, seed=12345, balls=75):
    """Each card's numbers row by row: 25 with the centre, or a ticket's 15."""
    if balls == 75:
        return deal(cards, games, seed) + 1
    grids = deal_grids(cards, games, seed)
    return grids[grids > 0].reshape(-1, 15)


def shuffle(games, seed, balls=75):
    """For each game, the call of each ball."""
    calls, each = np.zeros((games, balls), np.int8), np.arange(games)
    for block in range(balls // 15):
        some = np.arange(15 * block, 15 * block + 15)
        for ball, other in zip(some, digits(philox(2**63 + block, each, seed), some + 1)):
            calls[:, ball] = calls[each, other]
            calls[each, other] = ball + 1
    return calls


def calls_of(draws, balls):
    calls = np.full((1, balls), NEVER, np.int8)
    calls[0, np.array(draws, int) - 1] = np.arange(len(draws)) + 1
    return calls


def first_complete(marked, pattern):
    """For each row of its cells' calls, the call at which a card has the pattern."""
    if not isinstance(pattern, str):
        return np.min([first_complete(marked, each) for each in pattern], 0)
    if marked.shape[1] == 15:
        return np.sort(marked.reshape(-1, 3, 5).max(2))[:, LINES_NEEDED[pattern] - 1]
    marked[:, 12] = 0
    if pattern in LINES_NEEDED:
        return np.sort(marked[:, LINES].max(2))[:, LINES_NEEDED[pattern] - 1]
    cells = SHAPES.get(pattern) or [cell for cell in range(25) if pattern[cell] == "x"]
    return marked[:, cells].max(1)


def complete_at(calls, cards, seed, pattern):
    """For each game and card, the call that completes it. `cards` is a count, or own cards."""
    count = cards if np.isscalar(cards) else len(cards)
    game, card = np.divmod(np.arange(len(calls) * count), max(count, 1))
    numbers = deal_cards(card, game, seed, calls.shape[1]) if np.isscalar(cards) else cards[card]
    return first_complete(calls[game[:, None], numbers - 1], pattern).reshape(len(calls), count)


def card_calls(cards, seed=12345, pattern="line", draws=None, balls=75):
    """The order, and the call that completes each card; 0 if none does."""
    if draws is None:
        draws = np.argsort(shuffle(1, seed, balls)[0]) + 1
    complete = complete_at(calls_of(draws, balls), cards, seed, pattern)[0]
    return list(map(int, draws)), complete % NEVER


def first_bingo(cards, seed=12345, pattern="line", draws=None, balls=75):
    draws, calls = card_calls(cards, seed, pattern, draws, balls)
    return draws, np.bincount(calls, minlength=balls + 1).tolist()


def game_winners(games, cards, seed=12345, pattern="line", balls=75):
    """Each game's length, and for each game and card whether it won."""
    complete = complete_at(shuffle(games, seed, balls), cards, seed, pattern)
    lengths = complete.min(1)
    return lengths, complete == lengths[:, None]


def play_games(games, cards, **rules):
    """Each game's length and number of winners."""
    lengths, won = game_winners(games, cards, **rules)
    return lengths, won.sum(1)


def check_cards(result, **job):
    assert (result["draws"].tolist(), result["first_bingo"].tolist()) == first_bingo(**job)
    if "expected" in result:
        assert math.isclose(result["expected"].sum(), job["cards"], rel_tol=1e-12)


def check_games(result, **job):
    lengths, won = game_winners(**job)
    winners, calls = won.sum(1), job.get("balls", 75) + 1
    assert result["game_length"].tolist() == np.bincount(lengths, minlength=calls).tolist()
    assert result["winners"].tolist() == np.bincount(winners).tolist()
    assert math.isclose(result["mean_length"], lengths.mean(), rel_tol=1e-12)
    assert math.isclose(result["tie_probability"], (winners > 1).mean(), rel_tol=1e-12)
    ranked = np.sort(lengths)
    percentiles = {f"p{p}": ranked[-(-len(ranked) * p // 100) - 1] for p in (50, 90, 99)}
    assert result["length_percentiles"] == percentiles
    if not np.isscalar(job["cards"]):
        assert result["wins"].tolist() == won.sum(0).tolist()


def check_near(counts, expected):
    """Within five standard deviations."""
    assert not counts[expected == 0].any()
    assert (abs(counts - expected) <= 5 * np.sqrt(expected) + 2).all()
