"""What pair_match takes as codes and ids, and what it refuses."""

import numpy as np
import pytest
from answers import assert_same
from hamming import answer, near_copies
from harness import npy_bytes

NAMES, CODES = ["cat", "dog", "cat again", "eel"], ["0f", "f0", "1F", "aa"]


def listed(daemon, **fields):
    record = daemon.job("pair_match", **fields)
    assert record["status"] == "succeeded", record["error"]
    return {k: v["data"] if isinstance(v, dict) else v for k, v in record["result"].items()}


def test_the_contest_problem(server):
    assert listed(server, values=[0, 3, 2, 1], k=1) == {"count": 4}


@pytest.mark.parametrize("digits", [1, 9, 42, 64])
@pytest.mark.parametrize("rows", [20, 800])
def test_hex_text(server, rng, digits, rows):
    codes = [row.tobytes().hex()[:digits] for row in near_copies(rng, rows, 32)]
    codes[::2] = [code.upper() for code in codes[::2]]
    for job in ({}, {"other": codes[:7], "max_distance": 2, "output": "pairs"}):
        assert_same(server.run("pair_match", values=codes, **job), answer(codes, **job))


def test_rows_of_different_types_meet_as_their_bytes(server, rng):
    codes = near_copies(rng, 40, 32)
    job = {"values": codes.view(np.uint64), "other": codes.view(np.uint16), "output": "nearest"}
    assert_same(server.run("pair_match", **job), answer(**job))


def test_ids_name_pairs_groups_and_nearest(server):
    job = {"values": CODES, "ids": NAMES, "max_distance": 1}
    pairs = listed(server, **job, output="pairs")
    assert (pairs["id_i"], pairs["id_j"]) == (["cat"], ["cat again"])
    groups = listed(server, **job, output="groups")
    assert (groups["id_i"], groups["id_j"]) == (NAMES, ["cat", "dog", "cat", "eel"])
    nearest = listed(server, **job, output="nearest")
    assert (nearest["id_i"], nearest["id_j"]) == (NAMES, ["cat again", "", "cat", ""])


@pytest.mark.parametrize(
    "other_ids, named",
    [([70, 80], [80, -1]), ([0.5, 1.5], [1.5, "NaN"]), (["", "b"], ["b", ""])],
)
def test_each_side_has_its_own_ids(server, other_ids, named):
    job = {"values": [1, 255], "other": [6, 1], "max_distance": 1, "output": "nearest"}
    result = listed(server, **job, other_ids=other_ids)
    assert result["id_j"] == named and "id_i" not in result
    assert "id_j" not in listed(server, **job, ids=["a", "b"])


def test_an_empty_list_suits_any_codes(server):
    job = {"values": CODES, "ids": NAMES, "other": [], "other_ids": [], "output": "nearest"}
    assert listed(server, **job)["j"] == [-1] * 4
    assert listed(server, values=[], other=CODES) == {"histogram": [0] * 9}


@pytest.mark.parametrize(
    "fields, field, words",
    [
        ({"values": [1.5]}, "values", "float64"),
        ({"values": np.zeros((2, 513), np.uint8)}, "values", "4104 bits"),
        ({"values": ["ab", "cd", ""]}, "values", "row 2"),
        ({"values": ["ab", "abc"]}, "values", "row 1"),
        ({"values": ["hash", "abcd"]}, "values", "row 0"),
        ({"values": ["ab"], "other": ["abc"]}, "other", "12 bits"),
        ({"other": ["0123456789abcdef"]}, "other", "text"),
        ({"other": {"dtype": "int32", "data": [1]}}, "other", "32 bits"),
        ({"k": 1, "max_distance": 1}, "max_distance", "not both"),
        ({"k": 1, "distance": 1}, "k", "not both"),
        ({"k": -1}, "k", ""),
        ({"k": 1, "output": "histogram"}, "k", "every distance"),
        ({"k": 1, "output": "nearest"}, "k", "max_distance"),
        ({"output": "pairs"}, "max_distance", "needs"),
        ({"k": 1, "output": "groups", "other": [1]}, "other", "no other"),
        ({"k": 1, "ids": [1, 2]}, "ids", "output"),
        ({"k": 1, "output": "pairs", "ids": [1]}, "ids", "equally long"),
        ({"k": 1, "output": "pairs", "other_ids": [1, 2]}, "other_ids", "give both"),
        ({"k": 1, "output": "pairs", "algorithm": "transform"}, "algorithm", "only counts"),
        ({"algorithm": "multi_index"}, "algorithm", "max_distance"),
    ],
)
def test_refusals(server, fields, field, words):
    error = server.refusal("pair_match", **{"values": [1, 2], **fields})
    assert error["field"] == field and words in error["message"]


def test_the_transform_says_when_too_many_bits_vary(server):
    error = server.failure("pair_match", values=[0, 2**40 - 1], algorithm="transform")
    assert error["field"] == "algorithm" and "differ in 40" in error["message"]


def bit_strings(codes):
    return ["".join(map(str, row)) for row in np.unpackbits(codes, axis=1)]


def column_of(daemon, words):
    lines = "".join(f"{n},{word}\n" for n, word in enumerate(words))
    return daemon.upload(f"n,code\n{lines}".encode())["id"] + ":code"


FORMS = {
    "bytes": lambda codes: codes,
    "signed bytes": lambda codes: codes.view(np.int8),
    "listed bytes": lambda codes: codes.tolist(),
    "listed signed bytes": lambda codes: codes.view(np.int8).tolist(),
    "hex": lambda codes: [code.tobytes().hex() for code in codes],
    "0x": lambda codes: [hex(int.from_bytes(code.tobytes(), "big")) for code in codes],
    **{
        f"bits of {dtype}": lambda codes, dtype=dtype: np.unpackbits(codes, axis=1).astype(dtype)
        for dtype in ("bool", "int8", "uint8", "int64", "float64")
    },
}


@pytest.mark.parametrize("width", [8, 512])
def test_every_form_meets_every_other(server, rng, width):
    codes = near_copies(rng, 12, width)
    codes[:4, 0] = 0
    collections = {name: form(codes[4:]) for name, form in FORMS.items()}
    collections = server.with_uploads(collections)
    for name, form in FORMS.items():
        queries = [(form(codes[:4]), 4), (form(codes[:1]), 1)]
        if name not in ("hex", "0x") and not (width == 8 and "listed" in name):
            queries.append((form(codes[:1])[0], 1))
        for values, count in queries:
            job = server.with_uploads({"kind": "pair_match", "values": values, "top": 2})
            records = server.jobs([{**job, "other": other} for other in collections.values()])
            expected = answer(codes[:count], codes[4:], top=2)["distance"].tolist()
            for other, record in zip(collections, records):
                assert record["result"]["distance"]["data"] == expected, (name, count, other)


def test_one_query_as_a_single_row_has_one_id(server, rng):
    codes = near_copies(rng, 3000, 32)
    job = {"values": codes[0], "ids": ["mine"], "other": codes, "output": "nearest"}
    expected = answer(codes[:1], codes, output="nearest") | {"id_i": ["mine"]}
    assert_same(server.run("pair_match", **job), expected)


def test_a_numeral_may_be_very_short(server):
    other = ["00000000000000ff", "0xf"]
    assert listed(server, values=["0x0"], other=other, top=2)["distance"] == [4, 8]


@pytest.mark.parametrize("bits", [166, 4096])
def test_bit_strings_from_a_file(server, rng, bits):
    rows = np.unpackbits(near_copies(rng, 50, 512), axis=1)[:, :bits]
    codes = np.packbits(rows, axis=1)
    job = {"values": column_of(server, [s[:bits] for s in bit_strings(codes)]), "top": 2}
    assert_same(server.run("pair_match", **job, notation="binary"), answer(codes, top=2))
    for other in (codes, rows):
        found = server.run("pair_match", **job, other=other, notation="binary")
        assert_same(found, answer(codes, codes, top=2))


def test_decimal_strings_signed_or_not(server, rng):
    codes = near_copies(rng, 50, 8).view(np.uint64).ravel()
    words = [str(code) for code in (*codes[:25], *codes[25:].view(np.int64))]
    for values in (words, column_of(server, words)):
        job = {"values": values, "notation": "decimal", "top": 2}
        assert_same(server.run("pair_match", **job), answer(codes, top=2))
        assert_same(server.run("pair_match", **job, other=codes), answer(codes, codes, top=2))


@pytest.mark.parametrize(
    "fields, words",
    [
        ({"values": ["123456", "-77"]}, '"notation":"decimal"'),
        ({"values": ["01" * 1024]}, '"notation":"binary"'),
        ({"values": ["0x12", "0xx1"]}, "row 1"),
        ({"values": ["0x" + "f" * 41], "other": np.ones((2, 166), bool)}, "same width"),
        ({"values": ["ab12", "b12"]}, "leading zeros"),
        ({"values": ["ab", "CCO"]}, "no hex digit"),
        ({"values": ["01", "12"], "notation": "binary"}, "0s and 1s"),
        ({"values": ["1", str(2**64)], "notation": "decimal"}, "64 bits"),
        ({"values": [1101, 1001], "notation": "binary"}, "?dtype=text"),
    ],
)
def test_a_refusal_names_the_mend(server, fields, words):
    assert words in server.refusal("pair_match", **fields)["message"]


def test_a_bad_code_far_into_a_file_is_named(server):
    values = column_of(server, ["0x1f"] * 5000 + ["1x0f"])
    assert "row 5000 of values" in server.failure("pair_match", values=values, top=1)["message"]


def test_a_matrix_of_floats_is_not_codes(server, rng):
    error = server.post("/arrays", npy_bytes(rng.normal(size=(3, 64)))).error()
    assert "array > 0" in error["message"]
