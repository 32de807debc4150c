"""Uploads other than delimited text: .npy, raw bytes, gzip and zstd, and how they are stored."""

import bz2
import contextlib
import gzip
import io
import lzma
import pickle
import struct
import tarfile
import zipfile

import numpy as np
import pytest
from answers import assert_same_bits
from harness import DTYPES, npy_bytes, until
from samples import zstd

BLOCK = 2**20
SMALL = 2**16


def stored(server, content, query=""):
    return server.download(server.upload(content, query=query)["id"])


def refusal(server, content, query=""):
    return server.post("/arrays" + query, content).error()


def npy_with_header(literal, data=b""):
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(literal)) + literal.encode() + data


def array_files(daemon):
    return sorted(daemon.data.rglob("*.npy"))


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_in_either_byte_order_and_raw(server, rng, dtype):
    values = np.frombuffer(rng.bytes(808), dtype)
    swapped = values.byteswap().view(values.dtype.newbyteorder())
    assert_same_bits(stored(server, values), values)
    assert_same_bits(stored(server, swapped), values)
    assert_same_bits(stored(server, values.tobytes(), f"?format=raw&dtype={dtype}"), values)


@pytest.mark.parametrize("edge", [8, SMALL - 8, SMALL, BLOCK, 2 * BLOCK])
def test_sizes_either_side_of_each_edge(server, rng, edge):
    for size in (edge - 8, edge - 1, edge, edge + 1):
        values = np.frombuffer(rng.bytes(size), "uint8")
        assert_same_bits(stored(server, values), values)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_each_version(server, version):
    out = io.BytesIO()
    np.lib.format.write_array(out, np.arange(5), version)
    assert_same_bits(stored(server, out.getvalue()), np.arange(5))


def test_a_long_header_in_another_order(server):
    literal = '{"shape": (2L,), "fortran_order": True, "descr": "<i2"}' + " " * 100_000 + "\n"
    assert_same_bits(
        stored(server, npy_with_header(literal, b"\1\0\2\0")), np.array([1, 2], "int16")
    )


@pytest.mark.parametrize(("dtype", "shape"), [("uint8", (60_000, 21)), (">u8", (7, 4))])
def test_codes_in_fortran_order(server, rng, dtype, shape):
    codes = rng.integers(0, 256, shape).astype(dtype)
    assert np.array_equal(stored(server, np.asfortranarray(codes)), codes)


def test_bool_becomes_uint8_and_float16_becomes_float32(server):
    assert_same_bits(stored(server, np.array([True, False])), np.array([1, 0], "uint8"))
    halves = np.arange(2**16, dtype="uint16").view("float16")
    np.testing.assert_array_equal(stored(server, halves), halves.astype("float32"))


@pytest.mark.parametrize("dtype", ["<U9", ">U9", "S9"])
def test_string_arrays_become_text(server, dtype):
    words = ["b", "", "é€😀", "123456789", "b"]
    array = np.array([word.encode() for word in words] if dtype == "S9" else words, dtype)
    description = server.upload(array)
    assert description["dtype"] == "text"
    assert server.download(description["id"]).tolist() == words


def test_many_words_with_long_common_prefixes_order_by_their_bytes(server, rng):
    stems = ["", "a", "a" * 7, "a" * 8, "https://example.org/images/", "é", "z"]
    words = [stems[i % 7] + str(i // 7) * (i % 3) for i in rng.integers(0, 50_000, 30_000)]
    ref = server.upload(words)["id"]
    assert server.download(ref).tolist() == words
    assert server.run("sort", keys=ref)["keys"].tolist() == sorted(words, key=str.encode)


def test_a_single_row_or_column_of_signed_numbers_is_flattened(server):
    for shape in [(3, 1), (1, 3)]:
        description = server.upload(np.arange(3.0).reshape(shape))
        assert description["shape"] == [3] and "1-D" in description["warnings"][0]


def test_dtype_converts_only_what_fits(server):
    assert_same_bits(
        stored(server, np.array([1.0, 255.0]), "?dtype=uint8"), np.array([1, 255], "uint8")
    )
    for values in ([1.0, 256.0], [1.0, 0.5], [1.0, np.nan]):
        error = refusal(server, npy_bytes(np.array(values)), "?dtype=uint8")
        assert error["field"] == "dtype" and "element 1" in error["message"]


@pytest.mark.parametrize(
    ("unit", "held"),
    [
        *((unit, "D") for unit in ["Y", "M", "W", "D"]),
        *((unit, "s") for unit in ["h", "15m", "s"]),
        *((unit, unit) for unit in ["ms", "us", "ns"]),
    ],
)
def test_datetime64(server, unit, held):
    values = np.array([-1001, -1, 0, "NaT", 19_999], f"M8[{unit}]")
    for content in [values, values.view("i8").astype(">i8").view(f">M8[{unit}]")]:
        description = server.upload(content)
        assert description["dtype"] == ("date" if held == "D" else "timestamp")
        assert description["missing"] == 1
        found, expected = server.download(description["id"]), values.astype(f"M8[{held}]")
        assert (found.dtype, found.tobytes()) == (expected.dtype, expected.tobytes())


def test_truths_and_times_convert_exactly_or_not_at_all(server):
    def converted(content, query):
        return server.get(f"/arrays/{server.upload(content, query=query)['id']}/data")

    assert converted(np.array([True, False]), "?dtype=bool") == [True, False]
    assert server.upload(np.array([1.0, -0.0]), query="?dtype=bool")["dtype"] == "bool"
    assert converted(b"\1\0", "?format=raw&dtype=bool") == [True, False]
    assert converted(np.array(["1969-12-31"], "M8[ns]"), "?dtype=date") == ["1969-12-31"]
    assert converted(np.array([1], "M8[D]"), "?dtype=timestamp") == ["1970-01-02T00:00:00"]
    for values, dtype in [
        *((np.array([value]), "bool") for value in [2, -1, 0.5, np.nan, "true"]),
        *((np.array([1], held), "date") for held in ["M8[ns]", "int32", "bool"]),
        *((np.array([2**62], held), "timestamp") for held in ["M8[D]", "M8[Y]", "int64"]),
        (np.array([2**31], "M8[D]"), "date"),
        (np.array([1], "M8[s]"), "int64"),
    ]:
        assert refusal(server, npy_bytes(values), f"?dtype={dtype}")["field"] == "dtype"
    for dtype in ["bool", "date", "timestamp"]:
        assert refusal(server, b"\2" * 8, f"?format=raw&dtype={dtype}")["field"] == "dtype"


def zipped(name):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr(name, "1\n")
    return out.getvalue()


def tarred():
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))
    return out.getvalue()


NPY = npy_bytes(np.arange(100))
REFUSED = {
    "object array": npy_bytes(np.array([{}], object)),
    "structured": npy_bytes(np.zeros(1, [("a", "i4")])),
    "complex": npy_bytes(np.zeros(1, complex)),
    "datetime64": npy_bytes(np.zeros(1, "datetime64[ps]")),
    "timedelta64": npy_bytes(np.zeros(1, "timedelta64[s]")),
    "more than two dimensions": npy_bytes(np.zeros((2, 2, 2), "uint8")),
    "only bit codes": npy_bytes(np.zeros((2, 2))),
    "is not text": npy_bytes(np.array([b"\xff"])),
    "too short: its header": NPY[:-1],
    "within its header": NPY[:40],
    "too long": NPY + NPY,
    "version 4": NPY[:6] + b"\4" + NPY[7:],
    "header is damaged": NPY.replace(b"shape", b"shapo"),
    "promises": npy_with_header(
        f"{{'descr':'<u8','fortran_order':True,'shape':({2**59},4096)}}", b"12345678"
    ),
    "xlsx": zipped("xl/workbook.xml"),
    "npz": zipped("a.npy"),
    "zip": zipped("a.csv"),
    "Parquet": b"PAR1\x15\x04\x15\0PAR1",
    "xls": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "bzip2": bz2.compress(b"1\n"),
    "xz": lzma.compress(b"1\n"),
    "tar": tarred(),
    "pickle": pickle.dumps([1, 2, 3], 4),
    "curl -F": b'--x\r\nContent-Disposition: form-data; name="f"\r\n\r\n1\r\n--x--\r\n',
    "JSON object": b'{"a": [1]}',
    "below a comment": b"// exported\n[1, 2]\n",
    "Markdown fence": b'```json\n[\n"a"\n]\n```\n',
    "format=raw": np.arange(100).tobytes(),
    "ends early": gzip.compress(NPY)[:-3],
    "gzip file is damaged": gzip.compress(NPY)[:-8] + bytes(8),
    "zstd data ends early": zstd(NPY)[:-1],
    "checksum": zstd(NPY)[:-4] + bytes(4),
    "over 128 MiB": zstd(NPY, "--long=28"),
    "still compressed by zstd": zstd(zstd(NPY)),
    "only once": gzip.compress(gzip.compress(NPY)),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_not_read_is_refused_by_name(server, cause):
    assert cause in refusal(server, REFUSED[cause])["message"]


@pytest.mark.parametrize("content", [NPY, str(list(range(100))), "\n".join(map(str, range(100)))])
def test_gzip_in_several_members(server, content):
    content = content if isinstance(content, bytes) else content.encode()
    description = server.upload(gzip.compress(content[:3]) + gzip.compress(content[3:]))
    assert description["compression"] == "gzip"
    assert_same_bits(server.download(description["id"]), np.arange(100))


def test_zstd_in_several_frames(server):
    values = np.arange(500_000)
    content, skippable = npy_bytes(values), b"P*M\x18\4\0\0\0size"
    frames = [zstd(content[:3]), zstd(b""), zstd(content[3:], "--long=27")]
    for body in [b"".join(frames), b"".join(skippable + frame for frame in frames)]:
        description = server.upload(body)
        assert description["compression"] == "zstd"
        assert_same_bits(server.download(description["id"]), values)


def test_zstd_windows_share_one_bound(start, rng):
    daemon = start("--device", "none")
    body = zstd(npy_bytes(rng.integers(0, 2**63, 400_000)), "--long=27")
    with contextlib.ExitStack() as stack:
        for _ in range(7):
            connection = stack.enter_context(contextlib.closing(daemon.connect()))
            connection.request("POST", "/arrays", body[:-9], {"Content-Length": len(body)})
        until(lambda: len(array_files(daemon)) == 7)
        daemon.post("/arrays", body).expect(429)
    until(lambda: daemon.post("/arrays", body).status == 201)


def test_raw_bytes_are_inflated_only_when_asked(server):
    content = gzip.compress(b"abcd")
    as_sent = server.upload(content, query="?format=raw&dtype=uint8")
    assert as_sent["shape"] == [len(content)] and "gzip=true" in as_sent["warnings"][0]
    assert stored(server, content, "?format=raw&dtype=uint8&gzip=true&width=2").tolist() == [
        [97, 98],
        [99, 100],
    ]


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ("format=raw", "dtype"),
        ("format=raw&dtype=int32", "dtype"),
        ("format=xml", "format"),
        ("format=npy", "format"),
        ("dtype=int", "dtype"),
        ("dtype.nowhere=int8", "dtype.nowhere"),
        ("width=2", "width"),
        ("header=maybe", "header"),
        ("delimiter=ab", "delimiter"),
        ("decimal=x", "decimal"),
        ("encoding=ebcdic", "encoding"),
        ("encoding=", "encoding"),
        ("encoding=//", "encoding"),
        ("skip=-1", "skip"),
        ("sep=comma", "sep"),
    ],
)
def test_a_bad_option_is_named(server, query, field):
    assert refusal(server, "1\n2\n3\n", "?" + query)["field"] == field


def test_a_gzip_bomb_stops_at_the_limit(start):
    daemon = start("--max-upload", "4M")
    assert daemon.upload(gzip.compress(b"1\n" * 2 * BLOCK))["shape"] == [2 * BLOCK]
    before = array_files(daemon)
    for bomb in (b"1\n" * 2 * BLOCK + b"1", npy_bytes(np.zeros(BLOCK))):
        assert daemon.post("/arrays", gzip.compress(bomb)).error(413)["code"] == "too_large"
    assert array_files(daemon) == before


def test_a_file_that_is_bad_from_its_start_is_refused_before_the_limit(start):
    daemon = start("--max-upload", "4M")
    for head, cause in ((b"", "NUL"), (NPY, "too long")):
        assert cause in refusal(daemon, gzip.compress(head + bytes(8 * BLOCK)))["message"]


def test_a_refused_upload_leaves_no_file(start):
    daemon = start()
    rows = "a,b\n" + "1,x\n" * 100_000
    refusal(daemon, npy_bytes(np.arange(BLOCK))[:-1])
    refusal(daemon, rows + "1\n")
    refusal(daemon, rows + "1.5,x\n", "?dtype.a=int8")
    refusal(daemon, "[" + "1," * 100_000)
    assert array_files(daemon) == []


def test_a_stored_file_is_private_and_opens_in_numpy(start, rng):
    daemon = start()
    values = rng.random(BLOCK // 4)
    daemon.upload(values)
    (path,) = array_files(daemon)
    assert path.stat().st_mode & 0o777 == 0o600
    assert_same_bits(np.load(path), values)


@pytest.mark.parametrize("damage", ["element", "hash", "cut", "gone"])
def test_a_damaged_file_is_never_computed_on(start, damage):
    daemon = start()
    ref = daemon.upload(np.arange(BLOCK // 2))["id"]
    (path,) = array_files(daemon)
    content = bytearray(path.read_bytes())
    content[-1 if damage == "hash" else 3 * BLOCK] ^= 1
    path.write_bytes(content[:BLOCK] if damage == "cut" else content)
    if damage == "gone":
        path.unlink()
    record = daemon.job("count_if", values=ref, where="x < 5")
    assert record["error"]["code"] == "damaged_array" and record["attempts"] == 1
