"""The soak's work: every kind, tables as CSV and Parquet, appends, and what a dashboard reads."""

import numpy as np
from chores import small
from harness import npy_bytes
from load import SCANS, Work

SHOPS = np.array(["east", "north", "south", "west"])
TOTALS = {"kind": "query", "by": "shop", "select": {"total": "sum(count)"}}


def make_sales(rng, rows):
    """Each row's shop and count, and the same as CSV. Every shop and both bounds occur."""
    numbers = np.random.default_rng(rng.getrandbits(32))
    shops, counts = numbers.integers(0, len(SHOPS), rows), numbers.integers(0, 100, rows)
    shops[: len(SHOPS)], counts[:2] = range(len(SHOPS)), (0, 99)
    lines = (f"{shop},{count}\n" for shop, count in zip(SHOPS[shops].tolist(), counts.tolist()))
    return shops, counts, "shop,count\n" + "".join(lines)


def totals_of(shops, counts):
    return {"shop": SHOPS.tolist(), "total": np.bincount(shops, counts)}


def examples(load, rng):
    kinds = load.insist("GET", "/kinds").json["kinds"]
    records = load.submit(rng, [kind["example"] for kind in kinds])
    return Work([(record, kind["example_result"]) for record, kind in zip(records, kinds)])


def chained_small_scans(load, rng):
    number = rng.randrange(1000)
    (first,) = load.submit(rng, [small(number)])
    (second,) = load.submit(rng, [small(values=f"job_{first['id']}:values")])
    return Work([(first, {}), (second, {"values": [1 + number, 4 + 2 * number]})])


def queries(load, rng):
    shops, counts, text = make_sales(rng, rng.randint(2000, 50_000))
    ref = load.upload(text)
    copy = load.upload(load.insist("GET", f"/arrays/{ref}/data?format=parquet").body)
    least = rng.randrange(50)
    kept = counts >= least
    grouped, ordered = load.submit(
        rng,
        [
            {**TOTALS, "table": copy, "where": f"count >= {least}"},
            {"kind": "query", "table": ref, "order_by": "-count", "limit": 1500},
        ],
    )
    jobs = [
        (grouped, totals_of(shops[kept], counts[kept])),
        (ordered, {"count": np.sort(counts)[::-1][:1500]}),
    ]
    return Work(jobs, [(ref, len(shops)), (copy, len(shops))])


def joins(load, rng):
    shops, counts, text = make_sales(rng, rng.randint(2000, 50_000))
    ref, prices = load.upload(text), np.array([1, 9, rng.randint(1, 9), rng.randint(1, 9)])
    shop_table = {"columns": {"shop": SHOPS.tolist(), "price": prices.tolist()}}
    join = {"kind": "join", "a": ref, "b": shop_table, "on": "shop"}
    revenue = {"kind": "query", "table": "sold", "select": {"revenue": "sum(count * price)"}}
    steps = [{"name": "sold", **join}, revenue]
    joined, summed = load.submit(rng, [join, {"kind": "pipeline", "steps": steps}])
    jobs = [
        (joined, {"count": counts, "price": prices[shops]}),
        (summed, {"revenue": [int(counts @ prices[shops])]}),
    ]
    return Work(jobs, [(ref, len(shops))])


def appends(load, rng):
    """A job reads the table after each append, so later ones merge segments under it."""
    name, work = f"{rng.getrandbits(64):x}", Work()
    shops, counts = np.zeros(0, int), np.zeros(0, int)
    for number in range(rng.randint(2, 8)):
        new_shops, new_counts, text = make_sales(rng, rng.choice([1500, 20_000]))
        shops, counts = np.r_[shops, new_shops], np.r_[counts, new_counts]
        key = {"Idempotency-Key": f"{name}/{number}"}
        ref = load.insist("POST", f"/arrays/{name}/append", text, key).expect(201)["id"]
        (record,) = load.submit(rng, [{**TOTALS, "table": name}])
        work.jobs.append((record, totals_of(shops, counts)))
        work.arrays.append((ref, len(shops)))
    return work


def look_ups(load, rng):
    """Each is of a stored code with one bit changed. Posted together, they share a pass."""
    codes = np.random.default_rng(rng.getrandbits(32)).integers(0, 2**64, 20_000, np.uint64)
    ref, rows = load.upload(npy_bytes(codes)), rng.sample(range(len(codes)), 4)
    ways = [{"output": "nearest"}, {"top": 1}, {"top": 1}, {"top": 1, "metric": "tanimoto"}]
    near = [{"dtype": "uint64", "data": [int(codes[row]) ^ 1]} for row in rows]
    jobs = [{"kind": "pair_match", "values": q, "other": ref, **way} for q, way in zip(near, ways)]
    records = load.submit(rng, jobs)
    return Work([(record, {"j": [row]}) for record, row in zip(records, rows)], [(ref, len(codes))])


def dashboard(load, rng):
    pages = ["/stats", "/stats/history", "/stats/disk", "/stats/timings?kind=scan", "/metrics"]
    for path in [*pages, "/jobs", "/arrays"]:
        reply = load.insist("GET", path)
        assert reply.status == 200, reply.body
    return Work()


EVERYTHING = {
    **SCANS,
    **dict.fromkeys(
        [examples, chained_small_scans, queries, joins, appends, look_ups, dashboard], 1
    ),
}
