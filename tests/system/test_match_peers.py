"""pair_match beside RDKit and faiss, on generated molecules and codes."""

import clerkd as python_client
import numpy as np
import pytest
from answers import assert_same
from hamming import answer, near_copies

faiss = pytest.importorskip("faiss")
Chem = pytest.importorskip("rdkit.Chem")
DataStructs = pytest.importorskip("rdkit.DataStructs")
generators = pytest.importorskip("rdkit.Chem.rdFingerprintGenerator")
Butina = pytest.importorskip("rdkit.ML.Cluster.Butina")

LINKS = ["C", "CC", "O", "N", "C(=O)", "C(F)", "c1ccc(cc1)", "C1CCN(CC1)", "S"]
ENDS = ["C", "O", "N", "Cl", "C(=O)O", "c1ccncc1"]
HAIR = 1e-9  # RDKit compares rounded distances, which would lose pairs at the threshold


@pytest.fixture(scope="module")
def molecules():
    rng = np.random.default_rng(239)
    morgan = generators.GetMorganGenerator(radius=2, fpSize=2048)
    smiles = ["".join(rng.choice(LINKS, rng.integers(1, 5))) + rng.choice(ENDS) for _ in range(500)]
    return [morgan.GetFingerprint(Chem.MolFromSmiles(each)) for each in [*smiles, "", ""]]


@pytest.fixture(scope="module")
def table(molecules):
    table = np.array([DataStructs.BulkTanimotoSimilarity(each, molecules) for each in molecules])
    table[-2:, -2:] = 0  # releases of RDKit differ on two empty codes
    return table


@pytest.mark.parametrize("least", [0.3, 0.5, 0.7])
def test_pairs_and_clusters_are_rdkits(clerkd, molecules, table, least):
    job = {"values": np.array(molecules), "metric": "tanimoto", "min_similarity": least}
    i, j = np.nonzero(np.triu(table >= least, 1))
    assert (table[i, j] == least).any()
    pairs = {"count": len(i), "i": i, "j": j, "similarity": table[i, j]}
    assert_same(clerkd.run("pair_match", **job, output="pairs"), pairs)

    distances = 1 - table[np.tril_indices(len(table), -1)]
    cluster = np.zeros(len(table), np.int64)
    for members in Butina.ClusterData(distances, len(table), 1 - least + HAIR, isDistData=True):
        cluster[list(members)] = members[0]
    clusters = {"cluster": cluster, "size": np.bincount(cluster)[cluster]}
    assert_same(clerkd.run("pair_match", **job, output="clusters"), clusters)


@pytest.fixture
def client(release):
    with python_client.Client(release.url) as made:
        yield made


def test_python_takes_rdkits_own_vectors(client, molecules, table):
    for stored in (molecules, np.array(molecules), python_client.codes(iter(molecules))):
        found = client.pair_match(molecules[7], stored, metric="tanimoto", top=10)
        assert_same(found.j, np.argsort(-table[7], kind="stable")[:10])
        assert_same(found.similarity, table[7][found.j])


def test_vectors_of_an_odd_width_are_not_padded(client):
    bits = "011" + "0" * 163 + "1"
    vector = DataStructs.CreateFromBitString(bits)
    assert python_client.codes(vector).tolist() == [[bit == "1" for bit in bits]]
    assert client.pair_match(vector, [bits], notation="binary", top=1).distance.tolist() == [0]


def test_vectors_that_would_be_misread_are_refused(client, molecules):
    with pytest.raises(TypeError, match="another order"):
        client.pair_match(DataStructs.BitVectToBinaryText(molecules[0]), molecules, top=1)
    sparse = generators.GetMorganGenerator().GetSparseFingerprint(Chem.MolFromSmiles("CCO"))
    with pytest.raises(TypeError, match="fpSize"):
        client.pair_match([sparse, sparse], top=1)


@pytest.mark.parametrize(
    "spell, notation",
    [(DataStructs.BitVectToText, "binary"), (DataStructs.BitVectToFPSText, "hex")],
)
def test_the_most_similar_are_rdkits(clerkd, molecules, table, spell, notation):
    words = [spell(each) for each in molecules]
    job = {"values": words[-50:], "other": words, "notation": notation}
    found = clerkd.run("pair_match", **job, metric="tanimoto", top=10)
    order = np.argsort(-table[-50:], axis=1, kind="stable")[:, :10]
    assert_same(found["j"], order.ravel())
    assert_same(found["similarity"], np.take_along_axis(table[-50:], order, 1).ravel())


def test_the_closest_similarities_of_the_widest_codes(release):
    codes = np.arange(4096) < np.arange(3900, 4097)[:, None]
    for fields in ({"top": 3}, {"min_similarity": 0.99975583, "output": "pairs"}):
        job = {"metric": "tanimoto", **fields}
        expected = answer(np.packbits(codes, axis=1), **job)
        assert_same(release.run("pair_match", values=codes, **job), expected)


@pytest.mark.parametrize("top", [1, 100])
def test_neighbours_are_faisss(clerkd, rng, top):
    queries, codes = np.split(near_copies(rng, 30_100, 32, flips=60, family=50), [100])
    index = faiss.IndexBinaryFlat(256)
    index.add(codes)
    found = clerkd.run("pair_match", values=queries, other=codes, top=top)
    assert_same(found["distance"], index.search(queries, top)[0].ravel().astype(np.int64))
    apart = np.unpackbits(queries[found["i"]] ^ codes[found["j"]], axis=1).sum(1, dtype=np.int64)
    assert_same(apart, found["distance"])

    starts, _, within = index.range_search(queries, 31)
    pairs = clerkd.run("pair_match", values=queries, other=codes, max_distance=30, output="pairs")
    assert_same(np.bincount(pairs["i"], minlength=100), np.diff(starts).astype(np.int64))
    assert sorted(pairs["j"]) == sorted(within)
