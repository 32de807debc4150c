"""NumPy's answers for pair_match, and codes to try it on."""

import numpy as np


def bit_rows(codes):
    """A row of 0s and 1s for each code: integers, a 2-D array, or a list of hex texts."""
    if isinstance(codes, list):
        return np.array([[int(b) for b in f"{int(c, 16):0{4 * len(c)}b}"] for c in codes])
    width = codes.itemsize * (codes.shape[1] if codes.ndim == 2 else 1)
    return np.unpackbits(np.frombuffer(codes.tobytes(), np.uint8).reshape(-1, width), axis=1)


def distances(values, other=None):
    a = bit_rows(values).astype(np.float32)
    b = a if other is None else bit_rows(other).astype(np.float32)
    return (a.sum(1)[:, None] + b.sum(1) - 2 * (a @ b.T)).astype(np.int16), a.shape[1]


def lowest_linked(count, i, j):
    group = np.arange(count)
    while (group[i] != group[j]).any():
        lower = np.minimum(group[i], group[j])
        np.minimum.at(group, np.concatenate([group[i], group[j]]), np.tile(lower, 2))
        while (group[group] != group).any():
            group = group[group]
    return group


def nearest(table, allowed):
    table = np.where(allowed, table, np.int16(9999))
    table = np.pad(table, ((0, 0), (0, 1)), constant_values=9999)
    found = allowed.any(1)
    return {
        "j": np.where(found, table.argmin(1), -1),
        "distance": np.where(found, table.min(1), -1).astype(np.int64),
    }


def answer(values, other=None, output=None, distance=None, max_distance=None, known=None, **_):
    """The result of a job. `known` is what distances() gave for its codes."""
    table, bits = known or distances(values, other)
    allowed = np.ones(table.shape, bool)
    if other is None:
        allowed = ~np.eye(len(table), dtype=bool) if output == "nearest" else np.triu(allowed, 1)
    if distance is not None:
        allowed &= table == distance
    elif max_distance is not None:
        allowed &= table <= max_distance
    elif output != "nearest":
        return {"histogram": np.bincount(table[allowed], minlength=bits + 1)}
    if output == "nearest":
        return nearest(table, allowed)
    i, j = np.nonzero(allowed)
    if output == "groups":
        group = lowest_linked(len(table), i, j)
        return {"group": group, "size": np.bincount(group)[group]}
    listed = {"i": i, "j": j, "distance": table[i, j].astype(np.int64)} if output == "pairs" else {}
    return {"count": len(i), **listed}


def near_copies(rng, count, width, flips=3, family=3):
    """Codes of `width` bytes in families, each up to `flips` bits from its family's founder."""
    founders = rng.integers(0, 256, (count // family + 1, width), dtype=np.uint8)
    codes = founders[rng.integers(0, len(founders), count)]
    for _ in range(flips):
        flipped = rng.integers(0, 2, count) << rng.integers(0, 8, count)
        codes[np.arange(count), rng.integers(0, width, count)] ^= flipped.astype(np.uint8)
    return codes
