"""top, Tanimoto and clusters against NumPy, whole and in blocks."""

import json

import numpy as np
import pytest
from answers import assert_same
from hamming import answer, check, fingerprints, near_copies
from harness import on_gpu


def tanimoto(least=None, **fields):
    return {"metric": "tanimoto", **({} if least is None else {"min_similarity": least}), **fields}


def ones(*counts):
    """Codes whose first so many bits are set."""
    return np.packbits(np.arange(256) < np.array(counts)[:, None], axis=1)


@pytest.mark.parametrize("top", [1, 10, 300, 4096])
def test_top(clerkd, rng, top):
    codes = near_copies(rng, 3000, 32)
    check(clerkd, codes[:700], None, {"top": top}, {"top": top, "max_distance": 110})
    check(clerkd, codes[:40], codes[40:], {"top": top}, tanimoto(top=top))


@pytest.mark.parametrize("width", [4, 32, 128, 512])
def test_every_output_by_tanimoto(clerkd, rng, width):
    if width != 32 and not on_gpu(clerkd):
        pytest.skip("each width takes a CPU seconds to compile")
    codes = fingerprints(rng, 700, width)
    codes[::100] = 0
    both = [tanimoto(0.7), tanimoto(0.25, output="pairs"), tanimoto(0.5, top=3), tanimoto(top=7)]
    both += [tanimoto(output="nearest"), tanimoto(0.8, output="nearest")]
    alone = [tanimoto(t, output=o) for t in (0, 0.6, 1) for o in ("groups", "clusters")]
    check(clerkd, codes, None, *both, *alone)
    check(clerkd, codes[:200], codes[200:], *both)
    check(clerkd, codes[:20], None, *both, *alone)


def test_every_similarity_is_exact_at_its_threshold(clerkd):
    codes = ones(*range(0, 257))
    thresholds = [0, 0.1, 0.3, 0.35, 0.7, 1 / 3, 2 / 3, 5 / 6, 255 / 256, 1]
    check(clerkd, codes, None, tanimoto(0, output="pairs"), *map(tanimoto, thresholds))


@pytest.mark.parametrize(
    "shared, either, written, count",
    [
        (7, 10, "0.7", 1),
        (7, 10, "70e-2", 1),
        (7, 10, "0.70000000000000000001", 0),
        (1, 10, "0.09999999999999999999", 1),
        (1, 3, "0.33333333333333333333", 1),
        (1, 3, "3.3333333333333333334e-1", 0),
        (10, 10, "1.0", 1),
        (0, 10, "0.0", 1),
        (0, 10, "1e-300", 0),
        (0, 0, "0.01", 0),
        (254, 255, "0.99608", 0),
        (255, 256, "0.99608", 1),
    ],
)
def test_a_threshold_is_the_decimal_as_written(release, shared, either, written, count):
    codes = ones(shared, either).tolist()
    job = {"kind": "pair_match", "values": {"dtype": "uint8", "data": codes}, **tanimoto("?")}
    body = json.dumps(job).replace('"?"', written).encode()
    assert release.wait(release.post("/jobs", body).expect(202))["result"] == {"count": count}


def test_ties_and_ever_nearer_codes(clerkd, rng):
    equal = np.tile(near_copies(rng, 2, 32), (400, 1))
    check(
        clerkd, equal, None, {"top": 5}, tanimoto(top=5), {"max_distance": 0, "output": "clusters"}
    )
    nearing = ones(*np.repeat(np.arange(257), 40))
    check(clerkd, ones(256, 100, 0), nearing, {"top": 50}, tanimoto(top=50))
    check(clerkd, np.tile(ones(256, 100, 0), (20, 1)), nearing, {"top": 2}, tanimoto(top=2))


def test_centres_are_taken_as_rdkit_takes_them(release):
    line = release.run("pair_match", values=ones(*range(6)), max_distance=1, output="clusters")
    assert_same(line, {"cluster": [0, 2, 2, 4, 4, 4], "size": [1, 2, 2, 3, 3, 3]})


@pytest.mark.parametrize("algorithm", ["all_pairs", "multi_index"])
def test_clusters_over_several_windows(clerkd, rng, algorithm):
    codes = near_copies(rng, 5000, 8, flips=4, family=2)
    codes[:400] = near_copies(rng, 400, 8, flips=2, family=1000)
    check(clerkd, codes, None, {"max_distance": 3, "output": "clusters", "algorithm": algorithm})


def test_clusters_of_many_copies(clerkd, rng):
    codes = near_copies(rng, 300, 32, family=6)[rng.integers(0, 300, 2000)]
    check(clerkd, codes, None, *[{"max_distance": d, "output": "clusters"} for d in (0, 2)])


def test_a_million_equal_codes_are_one_cluster(release):
    codes = np.full(10**6, 7)
    result = release.run("pair_match", values=codes, max_distance=20, output="clusters")
    assert (result["cluster"] == 10**6 - 1).all() and (result["size"] == 10**6).all()


@pytest.mark.parametrize("rows", [0, 1, 2])
def test_hardly_any_codes(release, rng, rows):
    codes = near_copies(rng, 5000, 32)
    check(release, codes[:rows], None, {"top": 2}, tanimoto(0, output="clusters"))
    check(release, codes[:rows], codes, {"top": 2}, tanimoto(output="nearest"))
    check(release, codes, codes[:rows], {"top": 2}, tanimoto(output="nearest"))


@pytest.mark.parametrize("shape", ["cpu", "gpu"])
def test_in_blocks(start, rng, shape):
    codes = near_copies(rng, 1500, 32)
    codes[rng.choice(1500, 500)] = codes[0]
    daemon = start("--device-memory", "48K", *(["--kernel-shape", "gpu"] if shape == "gpu" else []))
    clusters = [{"max_distance": 3, "output": "clusters"}, tanimoto(0.97, output="clusters")]
    check(daemon, codes, None, {"top": 4}, tanimoto(0.5, output="nearest"), *clusters)
    check(daemon, codes[:3], np.tile(codes, (2, 1)), {"top": 200}, {"max_distance": 3})


def test_as_steps_of_a_pipeline(release, rng):
    codes = near_copies(rng, 2000, 8).view(np.uint64).ravel()
    for fields in ({"top": 3}, {"max_distance": 3, "output": "clusters"}):
        array = "j" if "top" in fields else "cluster"
        steps = [
            {"kind": "sort", "name": "ordered", "keys": release.upload(codes)["id"]},
            {"kind": "pair_match", "name": "near", "values": "ordered:keys", **fields},
            {"kind": "scan", "values": f"near:{array}"},
        ]
        (sums,) = release.run("pipeline", steps=steps).values()
        assert_same(sums, np.cumsum(answer(np.sort(codes), **fields)[array]))


@pytest.mark.parametrize(
    "fields, field, words",
    [
        ({"top": 0}, "top", "4096"),
        ({"top": 2, "k": 1}, "k", "exact distance"),
        ({"top": 2, "output": "nearest"}, "top", "of its own"),
        ({"top": 2, "max_distance": 1, "algorithm": "multi_index"}, "algorithm", "all pairs"),
        ({"output": "top"}, "top", "how many"),
        ({"output": "clusters"}, "max_distance", "needs"),
        ({"output": "clusters", "distance": 1}, "distance", "max_distance"),
        ({"output": "clusters", "max_distance": 1, "other": [1]}, "other", "no other"),
        ({"min_similarity": 0.7}, "min_similarity", "tanimoto"),
        (tanimoto(), "metric", "min_similarity or top"),
        (tanimoto(70), "min_similarity", "0 to 1"),
        (tanimoto("NaN"), "min_similarity", "0 to 1"),
        (tanimoto(k=5), "k", "top"),
        (tanimoto(output="pairs"), "min_similarity", "needs"),
        (tanimoto(0.5, algorithm="transform"), "algorithm", "all pairs"),
    ],
)
def test_refusals(server, fields, field, words):
    error = server.refusal("pair_match", **{"values": [1, 2], **fields})
    assert error["field"] == field and words in error["message"]
