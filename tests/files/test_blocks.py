"""Delimited text that is read in blocks, on several threads, gives what one pass over it does."""

import gzip
import random

import pytest

ODD_CELLS = [
    *["", "NA", " 7 ", "-0", "007", "+5", "+15550100", "1.10", "1e3", "inf", "-", "$5", "é"],
    *["9007199254740993", "18446744073709551615", "1" * 25, "0123456789abcdef", "1 234", "a\u200b"],
    *['"1,5"', '"1,234"', '"a\nb"', '"a\r\n\n,;b"', '"say ""x"""', '5" disk', '"Big" Joe', '""'],
]
ODD_LINES = ["", " ", "# note", "#x", '"', "Total", "\ufeff", "1,2;3,4;5,6;7,8;9,0;1"]
COLUMNS = {
    "small": lambda rng: str(rng.randint(1, 99)),
    "signed": lambda rng: str(rng.randint(-(10 ** rng.randint(0, 17)), 10**9)),
    "tenths": lambda rng: str(rng.randint(-30, 30) / 10),
    "price": lambda rng: f"{rng.uniform(0, 3):.{rng.choice([1, 2, 2, 8])}f}",
    "bits": lambda rng: rng.choice(["0", "1"] * 20 + ["10110011"]),
    "hash": lambda rng: str(rng.randint(10**15, 10**16 - 1)),
    "word": lambda rng: rng.choice("abcé") * rng.randint(1, 18),
    "quoted": lambda rng: rng.choice(['"a"', '"b, c"', '" d;"', '"7"']),
    "amount": lambda rng: f'"{rng.randint(-9, 99)}"',
    "mixed": lambda rng: rng.choice(["x", "5"]),
    "timestamp": lambda rng: "2024-01-01T00:00:01" + rng.choice([""] * 200 + [".5", ".000001"]),
    "int16": lambda rng: rng.choice(["", "5", "-300"]),
}


def make_file(seed):
    rng = random.Random(seed)
    names = rng.sample(sorted(COLUMNS), rng.randint(1, 4))
    delimiter, line_end = rng.choice(",,;\t "), rng.choice(["\n", "\n", "\r\n", "\r"])
    header = delimiter.join(map(rng.choice(["{}", '"{}"']).format, names))
    odd_cells, rate = rng.sample(ODD_CELLS, 2), rng.choice([0, 0.001, 0.01, 0.2])
    odd_lines = rng.sample([*ODD_LINES, header, header, delimiter * (len(names) - 1)], 2)
    lines = [header]
    for _ in range(rng.choice([30, 300, 2500])):
        cells = [
            rng.choice(odd_cells) if rng.random() < rate else COLUMNS[name](rng) for name in names
        ]
        lines.append(rng.choice(odd_lines) if rng.random() < rate / 4 else delimiter.join(cells))
    query = [f"dtype.{i + 1}={n}" for i, n in enumerate(names) if n in ("timestamp", "int16")]
    return (line_end.join(lines) + rng.choice(["", line_end])).encode(), "&".join(query)


def outcome(daemon, content, query=""):
    response = daemon.post(f"/arrays?{query}", content)
    if response.status != 201:
        return response.error()
    description = response.json
    data = daemon.request("GET", f"/arrays/{description['id']}/data?format=csv").body
    for part in [description, *description.get("columns", [])]:
        for name in ("id", "created_at", "expires_at"):
            part.pop(name, None)
    return description, data


@pytest.mark.parametrize("block", [50, 700])
def test_tiny_blocks_give_what_one_block_does(server, start, block):
    in_blocks = start(env={"CLERKD_CSV_BLOCK": str(block)})
    refused = 0
    for seed in range(block, block + 100):
        content, query = make_file(seed)
        expected = outcome(server, content, query)
        assert outcome(in_blocks, content, query) == expected, seed
        refused += isinstance(expected, dict)
    assert 5 < refused < 60


ROWS = 60_000  # their text is longer than the head, after which it is read as it arrives
FILLER = "x" * 80
LONG = "n,word\n" + "".join(f"{i},{FILLER}\n" for i in range(ROWS))


@pytest.mark.parametrize(
    "last, row, warning",
    [
        (b"5,\xc3\xa9\n", [5, "é"], None),
        (b"5,\xe9\n", [5, "é"], "Windows-1252"),
        (b"0.5,y", [0.5, "y"], None),
        (b'5,"' + b"a\n" * 400_000 + b'"\n', [5, "a\n" * 400_000], None),
        (b"-,y\n", ["-", "y"], f"line {ROWS + 2}"),
    ],
    ids=["UTF-8", "Windows-1252", "float", "tall cell", "text"],
)
def test_the_last_row_of_a_long_file_has_its_say(server, last, row, warning):
    description = server.post("/arrays", LONG.encode() + last).expect(201)
    table = server.get(f"/arrays/{description['id']}/data?offset={ROWS - 1}")
    assert repr(table) == repr({"n": [type(row[0])(ROWS - 1), row[0]], "word": [FILLER, row[1]]})
    assert [warning in text for text in description["warnings"]] == [True] * bool(warning)


@pytest.mark.parametrize(
    "last, message",
    [
        (b"1,2,3\n", f"line {ROWS + 2} has 3 cells"),
        (b'1,"open\n', f"line {ROWS + 2} has a quoted cell"),
        (b"1,\0\n", f"near byte {len(LONG) + 2}"),
        (b"1,\xc3\xa9\xe9\n", f"up to byte {len(LONG) + 4}"),
    ],
)
def test_a_fault_at_the_end_of_a_long_file_is_placed(server, last, message):
    assert message in server.post("/arrays", LONG.encode() + last).error()["message"]


def test_a_long_file_that_is_cut_off_is_not_read_as_a_short_one(server):
    assert (
        "gzip" in server.post("/arrays", gzip.compress(LONG.encode(), 1)[:-3000]).error()["message"]
    )


@pytest.mark.parametrize("fault", [b"\xc3", b"\xa9", b"\xc0\xaf", b"\xed\xa0\x80", b"\xc3\xc3\xa9"])
def test_a_malformed_letter_among_good_ones_is_found(server, fault):
    letters = "1,é\n".encode() * 200
    error = server.post(
        "/arrays", LONG.encode() + letters + b"1," + fault + b"\n" + letters
    ).error()
    assert f"up to byte {len(LONG) + len(letters) + 2}" in error["message"]


def test_a_table_may_start_beyond_the_head(server):
    description = server.post(f"/arrays?skip={ROWS + 1}", LONG + "a;b\n1;2\n").expect(201)
    assert server.get(f"/arrays/{description['id']}/data") == {"a": [1], "b": [2]}
