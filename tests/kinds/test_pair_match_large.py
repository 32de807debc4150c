"""Answers of over 64 MiB, which pair_match keeps in scratch files."""

import re
from pathlib import Path

import numpy as np
import pytest
from hamming import distances
from harness import Daemon, device_of


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("large") / "data", "--device-memory", "64M") as daemon:
        yield daemon


def peak_bytes(daemon, reset=False):
    process = Path(f"/proc/{device_of(daemon)['pid']}")
    if reset:
        (process / "clear_refs").write_text("5")
    return int(re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())[1]) << 10


def test_nearest_for_many_rows(daemon, rng):
    values, other = rng.integers(0, 256, 9_000_000, np.uint8), np.array([7, 200, 7, 90], np.uint8)
    table, _ = distances(np.arange(256, dtype=np.uint8), other)
    result = daemon.run("pair_match", values=values, other=other, output="nearest")
    assert np.array_equal(result["j"], table.argmin(axis=1)[values])
    assert np.array_equal(result["distance"], table.min(axis=1)[values])


def test_memory_does_not_follow_the_rows(daemon):
    def peak_for(rows):
        peak_bytes(daemon, reset=True)
        values = {"random": {"n": rows, "dtype": "uint8"}}
        other = {"dtype": "uint8", "data": [0]}
        match = {"kind": "pair_match", "values": values, "other": other, "output": "nearest"}
        count = {"kind": "count_if", "values": "near:j", "where": "x == 0"}
        assert daemon.run("pipeline", steps=[{**match, "name": "near"}, count]) == {"count": rows}
        return peak_bytes(daemon)

    if device_of(daemon)["type"] == "gpu":
        pytest.skip("a GPU's driver takes memory of its own")
    fewer = peak_for(9_000_000)
    assert peak_for(27_000_000) < fewer + 4 * 18_000_000  # half of what their answers take


def test_groups_of_many_rows(release, rng):
    values = rng.integers(0, 3, 17_000_000, np.uint8) * 7  # 0, 7 and 14: the last two are near
    values[:3] = [7, 0, 14]
    result = release.run("pair_match", values=values, max_distance=2, output="groups")
    is_zero = values == 0
    assert np.array_equal(result["group"], is_zero)
    assert np.array_equal(result["size"], np.where(is_zero, is_zero.sum(), (~is_zero).sum()))


def test_many_pairs_from_many_blocks(daemon, rng):
    values = rng.integers(0, 2, 4800, np.uint8)
    i, j = np.nonzero(np.triu(values[:, None] == values, 1))
    ids = {"random": {"n": len(values), "dtype": "int16", "seed": 3}}
    names = daemon.run("scan", values=ids)["values"]
    result = daemon.run("pair_match", values=values, distance=0, output="pairs", ids=ids)
    assert len(i) * 12 > 64 << 20
    assert np.array_equal(result["i"], i) and np.array_equal(result["j"], j)
    assert np.array_equal(result["id_j"], np.diff(names, prepend=0)[j])
