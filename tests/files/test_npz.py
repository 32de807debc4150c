"""Uploads of NumPy's .npz archives."""

import io
import zipfile

import numpy as np
import pytest
from chores import column_files
from harness import SANITIZED_BINARY, npy_bytes
from samples import zstd

ARRAYS = {
    "id": np.arange(30_000),
    "größe": np.linspace(0, 1, 30_000).astype(">f4"),
    "word": np.array(["a", "é", ""] * 10_000),
    "day": np.arange(30_000).astype("datetime64[D]"),
    "codes": np.asfortranarray(np.arange(90_000, dtype="uint32").reshape(-1, 3)),
}


def saved(save=np.savez, **arrays):
    out = io.BytesIO()
    save(out, **arrays)
    return out.getvalue()


def zipped(members, method=zipfile.ZIP_STORED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


@pytest.mark.parametrize("zip64", [False, True])
@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_its_arrays_become_a_table(server, monkeypatch, save, zip64):
    if zip64:
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    content = saved(save, **ARRAYS)
    assert (b"PK\6\6" in content[-100:]) == zip64
    table = server.upload(content)
    assert (table["format"], table["warnings"]) == ("npz", [])
    assert [column["name"] for column in table["columns"]] == list(ARRAYS)
    for name, values in ARRAYS.items():
        assert np.array_equal(server.download(f"{table['id']}:{name}"), values)


def test_types_by_column_and_unequal_lengths(server):
    content = zstd(saved(a=[1, 2], b=[True, False, True], c=7))
    table = server.upload(content, query="?dtype.a=int8&dtype.2=bool")
    assert [column["dtype"] for column in table["columns"]] == ["int8", "bool", "int64"]
    assert '"a" has 2 rows and "b" 3' in table["warnings"][0]
    assert server.run("scan", values=f"{table['id']}:a")["values"].tolist() == [1, 3]


GOOD = saved(a=np.arange(30_000), b=np.arange(30_000))
NPY = npy_bytes(np.arange(3))
REFUSED = {
    '"b" in the .npz file: the .npy file holds an object array, which is a pickle': saved(
        a=np.arange(30_000), b=np.array([{}], object)
    ),
    "cut off": GOOD[:-30],
    "CRC": GOOD[:-1000] + b"x" + GOOD[-999:],
    '"notes.txt", which is no array': zipped({"a.npy": NPY, "notes.txt": "hello"}),
    '"a" twice': zipped({"a.npy": NPY, "b.npy": NPY}).replace(b"b.npy", b"a.npy"),
    "too short": zipped({"a.npy": NPY[:-1]}),
    "1001 arrays": zipped({f"{i}.npy": NPY for i in range(1001)}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_leave_nothing(start, cause):
    daemon = start("--device", "none", binary=SANITIZED_BINARY)
    assert cause in daemon.post("/arrays", REFUSED[cause]).error()["message"]
    assert column_files(daemon.data) == []


def test_the_limit_is_on_all_members_together(start):
    daemon = start("--device", "none", "--max-upload", "1M")
    zeros = np.zeros(100_000)
    daemon.upload(saved(np.savez_compressed, a=zeros))
    error = daemon.post("/arrays", saved(np.savez_compressed, a=zeros, b=zeros)).error(413)
    assert "1048576 bytes" in error["message"]
