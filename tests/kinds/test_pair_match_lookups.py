"""Jobs of a few codes against a stored collection, which grows."""

import numpy as np
import pytest
from answers import assert_same
from hamming import answer, near_copies
from harness import npy_bytes

QUESTIONS = [
    {"top": 5},
    {"top": 300, "max_distance": 110},
    {"output": "nearest"},
    {"output": "nearest", "max_distance": 0},
    {"max_distance": 3},
    {"max_distance": 105, "output": "pairs"},
    {"max_distance": 128},
    {"max_distance": 128, "output": "pairs"},
]


def hexes(codes):
    return [code.tobytes().hex() for code in codes]


def table_of(codes, first=0):
    rows = (f"image {n * 7 % 5000},{n + 10},{code}\n" for n, code in enumerate(hexes(codes), first))
    return ("file,number,hash\n" + "".join(rows)).encode()


@pytest.mark.parametrize("as_hex", [False, True])
def test_waiting_lookups_share_a_pass(clerkd, rng, as_hex):
    codes = near_copies(rng, 6000, 32)
    stored = (
        clerkd.upload(table_of(codes))["id"] + ":hash" if as_hex else clerkd.upload(codes)["id"]
    )
    asked = [(codes[9 * n : 10 * n + 1], fields) for n, fields in enumerate(QUESTIONS)]
    job = {"kind": "pair_match", "other": stored}
    records = clerkd.jobs([{**job, "values": hexes(few), **fields} for few, fields in asked])
    assert [record["batch_size"] for record in records] == [len(asked)] * len(asked)
    for record, (few, fields) in zip(records, asked):
        assert_same(clerkd.result(record), answer(few, codes, **fields), fields)


def test_tanimoto_lookups_have_their_own_thresholds(clerkd, rng):
    codes = near_copies(rng, 5000, 32) & near_copies(rng, 5000, 32)
    asked = [
        {"metric": "tanimoto", "min_similarity": t, "output": "pairs"} for t in (0.15, 0.25, 1)
    ]
    asked.append({"metric": "tanimoto", "top": 4})
    job = {"kind": "pair_match", "values": hexes(codes[:2]), "other": "sparse"}
    clerkd.upload(np.tile(codes, (2, 1)), "sparse")
    for record, fields in zip(clerkd.jobs([{**job, **fields} for fields in asked]), asked):
        assert record["batch_size"] == len(asked)
        assert_same(clerkd.result(record), answer(codes[:2], np.tile(codes, (2, 1)), **fields))


def test_one_lookup_fails_alone(server, rng):
    codes = near_copies(rng, 5000, 32)
    job = {"kind": "pair_match", "values": hexes(codes[:1]), "other": server.upload(codes)["id"]}
    job |= {"max_distance": 110, "output": "pairs"}
    records = server.jobs([job, {**job, "max_pairs": 1}, job])
    assert [record["status"] for record in records] == ["succeeded", "failed", "succeeded"]
    assert records[1]["error"]["count"] == records[0]["result"]["count"]


@pytest.mark.parametrize("ids", ["file", "number"])
def test_a_lookup_sees_every_row_appended_before_it(server, rng, ids):
    codes = near_copies(rng, 20_040, 32, family=1000)
    name, ends = f"images-{ids}", [20_000, 20_001, 20_002, 20_030, 20_040]
    job = {"other": f"{name}:hash", "other_ids": f"{name}:{ids}", "top": 40}
    records = []
    for first, end in zip([0, *ends], ends):
        server.post(f"/arrays/{name}/append", table_of(codes[first:end], first)).expect(201)
        records.append(server.submit("pair_match", values=hexes(codes[end - 1 : end]), **job))
    for record, end in zip(records, ends):
        expected = answer(codes[end - 1 : end], codes[:end], top=40)
        names = [f"image {j * 7 % 5000}" if ids == "file" else j + 10 for j in expected["j"]]
        assert_same(server.result(server.wait(record)), {**expected, "id_j": names})
    missed = server.run(
        "pair_match", **job | {"top": None}, values=["0" * 64], max_distance=0, output="nearest"
    )
    assert list(missed["id_j"]) == ["" if ids == "file" else -1]


def test_lookups_that_wait_together_see_their_own_rows(start, rng):
    daemon, codes = start(), near_copies(rng, 5003, 32, family=10_000)
    daemon.post("/queue/pause").expect(200)
    records = []
    for first, end in [(0, 5000), (5000, 5001), (5001, 5003)]:
        daemon.post("/arrays/codes/append", npy_bytes(codes[first:end])).expect(201)
        records.append(daemon.submit("pair_match", values=codes[:1], other="codes", max_distance=9))
    daemon.post("/queue/resume").expect(200)
    records = [daemon.wait(record) for record in records]
    assert [record["result"]["count"] for record in records] == [5000, 5001, 5003]
    assert records[-1]["batch_size"] == 3


def test_a_hex_column_is_decoded_once(start, rng):
    daemon, codes = start(), near_copies(rng, 20_000, 32)
    daemon.upload(table_of(codes), "images")
    job = {"values": hexes(codes[:1]), "other": "images:hash", "top": 1}
    first = daemon.run("pair_match", **job)
    for file in (daemon.data / "arrays").glob("**/*.npy"):
        with file.open("r+b") as damaged:
            damaged.seek(5000)
            damaged.write(b"never read again")
    assert_same(daemon.run("pair_match", **job), first)


@pytest.mark.parametrize(
    "name, spell",
    [
        ("signed", lambda codes: npy_bytes(codes.view(np.int8))),
        ("bits", lambda codes: npy_bytes(np.unpackbits(codes, axis=1).astype(np.int64))),
        (
            "listed",
            lambda codes: npy_bytes(codes) if len(codes) > 1 else str(codes.tolist()).encode(),
        ),
    ],
)
def test_a_collection_grows_by_single_rows(server, rng, name, spell):
    codes = near_copies(rng, 6, 32)
    for rows in np.split(codes, [2, 3, 4, 5] if name == "listed" else [1, 2, 5]):
        server.post(f"/arrays/{name}/append", spell(rows)).expect(201)
    found = server.run("pair_match", values=codes, other=name, top=3)
    assert_same(found, answer(codes, codes, top=3))


def test_an_appended_hash_may_look_like_a_number(server):
    hashes = ["7e81a5c33c5a1824", "8000000000000000", "12345678901234e5"]
    for each in hashes:
        server.post("/arrays/digits/append", f"file,hash\na.jpg,{each}\n".encode()).expect(201)
    found = server.run("pair_match", values=hashes, other="digits:hash", output="nearest")
    assert_same(found, {"j": [0, 1, 2], "distance": [0, 0, 0]})


def test_a_brief_lookup_does_not_wait_for_long_ones(release, rng):
    codes = near_copies(rng, 5000, 32)
    job = {"kind": "pair_match", "other": release.upload(codes)["id"], "values": hexes(codes[:2])}
    records = release.jobs([{**job, "top": top} for top in (1, 2, 1000, 1000, 1000, 4096)])
    assert [record["batch_size"] for record in records] == [2, 2, 3, 3, 3, 1]
