"""NumPy's answers for pair_match, and codes to try it on."""

from fractions import Fraction

import numpy as np
from answers import assert_same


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


def similarities(values, other=None):
    """Tanimoto's, as the bits that each pair shares and those in either, which is at least 1."""
    a = bit_rows(values).astype(np.float32)
    b = a if other is None else bit_rows(other).astype(np.float32)
    shared = (a @ b.T).astype(np.int64)
    return shared, np.maximum((a.sum(1)[:, None] + b.sum(1)).astype(np.int64) - shared, 1)


def ranked(farness, allowed, most):
    """i and j of each row's nearest few."""
    order = np.argsort(np.where(allowed, farness, np.inf), axis=1, kind="stable")[:, :most]
    i, place = np.nonzero(np.take_along_axis(allowed, order, 1))
    return i, order[i, place]


def butina(linked):
    cluster = np.full(len(linked), -1)
    for centre in np.argsort(linked.sum(1), kind="stable")[::-1]:
        if cluster[centre] < 0:
            cluster[linked[centre] & (cluster < 0)] = cluster[centre] = centre
    return cluster


def measure(values, other, known, metric="hamming", min_similarity=None, **fields):
    """What the metric is called, its table, one that sorts nearest first, and the matches."""
    if metric == "tanimoto":
        shared, either = similarities(values, other)
        least = Fraction(str(min_similarity or 0))
        needed = np.array([-(-n * least.numerator // least.denominator) for n in range(4097)])
        return "similarity", shared / either, -shared / either, shared >= needed[either]
    table = (known or distances(values, other))[0].astype(np.int64)
    if "distance" in fields:
        return "distance", table, table, table == fields["distance"]
    return "distance", table, table, table <= fields.get("max_distance", 4096)


def answer(values, other=None, output=None, top=None, known=None, **fields):
    """The result of a job. `known` is what distances() gave for its codes."""
    fields = {name: value for name, value in fields.items() if value is not None}
    name, table, farness, allowed = measure(values, other, known, **fields)
    if other is None:
        np.fill_diagonal(allowed, False)
    if top or output == "nearest":
        i, j = ranked(farness, allowed, top or 1)
        if top:
            return {"i": i, "j": j, name: table[i, j]}
        nearest = {"j": np.full(len(table), -1), name: np.full(len(table), -1, table.dtype)}
        nearest["j"][i], nearest[name][i] = j, table[i, j]
        return nearest
    if output == "clusters":
        cluster = butina(allowed)
        return {"cluster": cluster, "size": np.bincount(cluster)[cluster]}
    i, j = np.nonzero(np.triu(allowed, 1) if other is None else allowed)
    if not fields.keys() & {"distance", "max_distance", "min_similarity"}:
        bits = (known or distances(values, other))[1]
        return {"histogram": np.bincount(table[i, j], minlength=bits + 1)}
    if output == "groups":
        group = lowest_linked(len(table), i, j)
        return {"group": group, "size": np.bincount(group)[group]}
    listed = {"i": i, "j": j, name: table[i, j]} if output == "pairs" else {}
    return {"count": len(i), **listed}


def check(daemon, values, other, *variants):
    """Runs variants of a job on the same codes, and returns their records."""
    inputs = {"values": values} if other is None else {"values": values, "other": other}
    stored = {"kind": "pair_match", **daemon.with_uploads(inputs)}
    known = distances(values, other)
    records = daemon.jobs([{**stored, **fields} for fields in variants])
    for fields, record in zip(variants, records):
        assert_same(daemon.result(record), answer(**inputs, **fields, known=known), fields)
        assert fields.get("algorithm", "auto") in ("auto", record["algorithm"])
    return records


def fingerprints(rng, count, width, family=5, density=0.025):
    """Sparse codes of `width` bytes in families. Each has most of its founder's bits."""
    ones = max(int(8 * width * density), 4)
    founders = rng.integers(0, 8 * width, (count // family + 1, 3 * ones // 2))
    sizes = rng.integers(ones // 2, 3 * ones // 2 + 1, len(founders))
    parents = rng.integers(0, len(founders), count)
    codes = np.zeros((count, width), np.uint8)
    for n, bits in enumerate(founders.T):
        bit = np.where(rng.random(count) < 0.06, rng.integers(0, 8 * width, count), bits[parents])
        codes[np.arange(count), bit // 8] |= ((n < sizes[parents]) << bit % 8).astype(np.uint8)
    return codes


def near_copies(rng, count, width, flips=3, family=3):
    """Codes of `width` bytes in families, each up to `flips` bits from its family's founder."""
    founders = rng.integers(0, 256, (count // family + 1, width), dtype=np.uint8)
    codes = founders[rng.integers(0, len(founders), count)]
    for _ in range(flips):
        flipped = rng.integers(0, 2, count) << rng.integers(0, 8, count)
        codes[np.arange(count), rng.integers(0, width, count)] ^= flipped.astype(np.uint8)
    return codes
