"""pair_match as a similarity search: top, Tanimoto, clusters and look-ups, beside their peers."""

import importlib.util
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from answers import assert_same
from hamming import answer, fingerprints

SECONDS = 5
TANIMOTO = {"metric": "tanimoto", "min_similarity": 0.7}


def has(module):
    return importlib.util.find_spec(module) is not None


def on_torch(codes):
    """A half-precision 0 or 1 for each bit, on the GPU."""
    import torch

    shifts = torch.arange(8, dtype=torch.uint8, device="cuda")
    return (torch.from_numpy(codes).cuda()[:, :, None] >> shifts & 1).flatten(1).half()


def torch_top(bench, queries, codes, top):
    import torch

    a, b = (2 * on_torch(each) - 1 for each in (queries, codes))

    def search():
        best = [(a @ part.T).topk(top).values for part in b.split(1 << 21)]
        return ((a.shape[1] - torch.cat(best, 1).topk(top).values) / 2).long().cpu().numpy()

    return bench.clock(search, runs=3)


def faiss_top(bench, queries, codes, top):
    import faiss

    index = faiss.IndexBinaryFlat(8 * codes.shape[1])
    index.add(codes)
    return bench.clock(lambda: index.search(queries, top)[0].astype(np.int64), runs=3)


def tops(bench, rng, codes, stored):
    queries = rng.integers(0, 256, (1000, 32), dtype=np.uint8)
    name, module, peer = (
        ("PyTorch", "torch", torch_top) if bench.on_gpu else ("faiss", "faiss", faiss_top)
    )
    for top in (10, 100):
        record, timings = bench.measure("pair_match", runs=3, values=queries, other=stored, top=top)
        peers = {}
        if has(module):
            distances, peers[name] = peer(bench, queries, codes, top)
            assert_same(bench.daemon.result(record)["distance"], distances.ravel())
        bench.report(f"top {top} for 1,000 in {len(codes):,} 256-bit codes", timings, **peers)


def torch_pairs(bench, codes):
    import torch

    bits = on_torch(codes)
    weights = bits.sum(1).float()

    def search():
        count = 0
        for first in range(0, len(bits), 1 << 13):
            rows = slice(first, first + (1 << 13))
            shared = bits[rows] @ bits[first:].T
            i, j = torch.nonzero(17 * shared >= 7 * (weights[rows, None] + weights[first:])).T
            count += int((i < j).sum())
        return count

    return bench.clock(search, runs=3)


def fpsim2_pairs(bench, codes):
    np.save(bench.scratch / "codes.npy", codes)
    script = Path(__file__).with_name("fpsim2_pairs.py")
    count, ms = subprocess.check_output(
        [sys.executable, "-Wignore", script, bench.scratch / "codes.npy"]
    ).split()
    return int(count), float(ms)


def similar_pairs(bench, rng):
    codes = fingerprints(rng, 1 << 17 if bench.on_gpu else 50_000, 256)
    record, timings = bench.measure("pair_match", runs=3, values=codes, output="pairs", **TANIMOTO)
    count, peers = record["result"]["count"], {}
    name, module, peer = (
        ("PyTorch", "torch", torch_pairs) if bench.on_gpu else ("FPSim2", "FPSim2", fpsim2_pairs)
    )
    if has(module):
        found, peers[name] = peer(bench, codes)
        assert found == count, (found, count)
    bench.report(
        f"Tanimoto 0.7 among {len(codes):,} of 2,048 bits", timings, f"{count:,} pairs", **peers
    )


def clusters(bench, rng):
    codes = fingerprints(rng, 500_000 if bench.on_gpu else 50_000, 256, family=20)
    job = {"output": "clusters", **TANIMOTO}
    record, timings = bench.measure("pair_match", runs=3, values=codes, **job)
    found = len(np.unique(bench.daemon.result(record)["cluster"]))
    bench.report(f"clusters of {len(codes):,} such codes", timings, f"{found:,} clusters")
    few = codes[:3000]
    assert_same(bench.daemon.run("pair_match", values=few, **job), answer(few, **job))


def lookups(bench, codes, stored):
    lines = np.frombuffer(codes.tobytes().hex().encode(), np.uint8).reshape(len(codes), -1)
    text = b"hash\n" + np.pad(lines, ((0, 0), (0, 1)), constant_values=ord("\n")).tobytes()
    as_hex = bench.daemon.upload(text)["id"] + ":hash"
    forms = [("bytes", stored, [codes[-1].tolist()]), ("hex", as_hex, [codes[-1].tobytes().hex()])]
    for form, other, values in forms:
        job = {"values": values, "other": other, "top": 10}
        record, timings = bench.measure("pair_match", **job)
        assert bench.daemon.result(record)["j"][0] == len(codes) - 1
        script = bench.scratch / "lookup.lua"
        body = json.dumps({"kind": "pair_match", **job})
        script.write_text(f"wrk.method = 'POST'\nwrk.body = '{body}'")
        flags = ["-t1", "-c64", f"-d{SECONDS}s", "--timeout", "30s", "-s", script]
        out = subprocess.check_output(
            ["wrk", *flags, f"{bench.daemon.url}/jobs?wait=60"], text=True
        )
        assert "Non-2xx" not in out and "Socket errors" not in out, out
        assert_same(bench.daemon.run("pair_match", **job), bench.daemon.result(record))
        assert not bench.daemon.get("/jobs?status=failed")["jobs"]
        rate = float(re.search(r"Requests/sec:\s*([\d.]+)", out)[1])
        workload = f"look-ups in {len(codes):,} codes, as {form}"
        bench.report(workload, timings, f"{rate:.0f}/s from 64 connections")


def run(bench):
    rng = np.random.default_rng(239)
    codes = rng.integers(0, 256, (10 ** (7 if bench.on_gpu else 6), 32), dtype=np.uint8)
    stored = bench.daemon.upload(codes)["id"]
    tops(bench, rng, codes, stored)
    similar_pairs(bench, rng)
    clusters(bench, rng)
    if shutil.which("wrk"):
        lookups(bench, codes, stored)
