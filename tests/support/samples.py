"""Inputs that are rich in edge cases, for the tests of kernels."""

import subprocess

import numpy as np


def edges(dtype):
    """The values at which arithmetic and comparisons tend to go wrong."""
    if np.dtype(dtype).kind == "f":
        limits = np.finfo(dtype)
        sizes = [0.0, 0.1, 0.5, 1, 3, 2**53, 2.0**63, 2.0**64, limits.tiny / 4, limits.max, np.inf]
        return np.array([*sizes, *(-size for size in sizes), np.nan, -np.nan], dtype)
    limits = np.iinfo(dtype)
    near = [0, 1, 2, 3, 7, 63, 64, 65, 2**24 + 1, 2**53, 2**53 + 1, 2**63, limits.max - 1]
    near += [-value for value in near] + [limits.min, limits.max]
    return np.array([value for value in near if limits.min <= value <= limits.max], dtype)


def mixed(rng, dtype, rows):
    """A third each of edge cases, small numbers that repeat, and arbitrary bits."""
    bits = np.frombuffer(rng.bytes(rows * np.dtype(dtype).itemsize), dtype)
    small = rng.integers(-20, 50, rows).astype(dtype)
    return np.choose(rng.integers(0, 3, rows), [rng.choice(edges(dtype), rows), small, bits])


def words(rng, rows, distinct):
    """Text whose order by UTF-8 bytes is also NumPy's order."""
    stems = ["a", "ab", "B", "z", "é", "雪", "🙂"]
    return np.array([f"{stems[i % 7]}{i // 7 or ''}" for i in rng.integers(0, distinct, rows)], str)


def together(daemon, requests):
    """The results of small jobs, which must have shared launches."""
    records = daemon.jobs(requests)
    assert max(record["batch_size"] for record in records) > 1
    return [daemon.result(record) for record in records]


def zstd(content, *flags):
    return subprocess.run(["zstd", *flags], input=content, capture_output=True, check=True).stdout
