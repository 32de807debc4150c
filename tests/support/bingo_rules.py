"""Bingo as docs/kinds/bingo.md defines it, played with NumPy and Python's integers."""

import numpy as np

CELLS = np.arange(25).reshape(5, 5)
LINES = [*CELLS, *CELLS.T, CELLS.diagonal(), np.fliplr(CELLS).diagonal()]
PATTERNS = {"line": LINES, "four_corners": [[0, 4, 20, 24]], "blackout": [range(25)]}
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


def shuffle(games, seed):
    """For each game, the call of each ball."""
    calls, each = np.zeros((games, 75), np.int8), np.arange(games)
    for block in range(5):
        balls = np.arange(15 * block, 15 * block + 15)
        for ball, other in zip(balls, digits(philox(2**63 + block, each, seed), balls + 1)):
            calls[:, ball] = calls[each, other]
            calls[each, other] = ball + 1
    return calls


def shapes_of(pattern):
    if isinstance(pattern, str):
        return PATTERNS[pattern]
    return [[cell for cell in range(25) if shape[cell] == "x"] for shape in pattern]


def complete_at(calls, cards, seed, pattern):
    """For each game and card, the call that completes it."""
    game, card = np.divmod(np.arange(len(calls) * cards), max(cards, 1))
    marked = calls[game[:, None], deal(card, game, seed)]
    marked[:, 12] = 0
    shapes = [marked[:, list(shape)].max(1) for shape in shapes_of(pattern)]
    return np.min(shapes, 0).reshape(len(calls), cards)


def first_bingo(cards, seed=12345, pattern="line", draws=None):
    calls = shuffle(1, seed) if draws is None else np.argsort(draws)[None] + 1
    counts = np.bincount(complete_at(calls, cards, seed, pattern)[0], minlength=76)
    return (np.argsort(calls[0]) + 1).tolist(), counts.tolist()


def play_games(games, cards, seed=12345, pattern="line"):
    """Each game's length and number of winners."""
    complete = complete_at(shuffle(games, seed), cards, seed, pattern)
    lengths = complete.min(1)
    return lengths, (complete == lengths[:, None]).sum(1)
