"""Sort, scan and count as one pipeline, by the client's clock, beside chained jobs and PyTorch."""

import json

import numpy as np

RUNS = 15
EVEN = "x % 2 == 0"
STEPS = [
    {"name": "sorted", "kind": "sort", "keys": "big.npy"},
    {"name": "sums", "kind": "scan", "values": "sorted:keys"},
    {"kind": "count_if", "values": "sums:values", "where": EVEN},
]


def with_numpy(keys):
    return int(np.count_nonzero(np.cumsum(np.sort(keys), dtype="int64") % 2 == 0))


def with_torch(bench, keys):
    """Its answer and time, from keys that are on the GPU already, as ours are."""
    import torch

    resident = torch.from_numpy(keys).cuda()

    def count():
        sums = torch.cumsum(torch.sort(resident).values, 0)
        return torch.count_nonzero(sums % 2 == 0).item()

    return f"PyTorch {torch.__version__}", *bench.clock(count, RUNS)


def run(bench):
    daemon = bench.daemon
    keys = np.random.default_rng(239).integers(-(2**31), 2**31, bench.size, dtype="int32")
    stored = daemon.upload(keys, "big.npy")
    body = json.dumps({"kind": "pipeline", "steps": STEPS})

    def chained():
        ordered = daemon.submit("sort", keys="big.npy")
        sums = daemon.submit("scan", values=f"job_{ordered['id']}:keys")
        made.extend([ordered["id"], sums["id"]])
        return daemon.run("count_if", values=f"job_{sums['id']}:values", where=EVEN)["count"]

    record, ms = bench.clock(lambda: daemon.wait(daemon.post("/jobs?wait=60", body).json), RUNS)
    if bench.on_gpu:
        peer, expected, peer_ms = with_torch(bench, keys)
    else:
        peer = f"NumPy {np.__version__}"
        expected, peer_ms = bench.clock(lambda: with_numpy(keys), 3)
    made = []
    chained_count, chained_ms = bench.clock(chained, 1)
    assert daemon.result(record)["count"] == chained_count == expected

    steps = " + ".join(f"{step['compute_ms']:.2f}" for step in record["steps"])
    bench.say(
        "sort, scan and count, int32",
        f"{ms:.1f} ms, of which compute {steps}; as three jobs {chained_ms:.0f} ms; "
        f"{peer} {peer_ms:.1f} ms ({peer_ms / ms:.2f}x)",
    )
    for path in [f"/arrays/{stored['id']}", *(f"/jobs/{job}" for job in made)]:
        daemon.request("DELETE", path).expect(204)
