"""POST /arrays/NAME/append: whatever the pieces, the array is that of one upload of their rows."""

import gzip
import io
import itertools
import json
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from chores import column_files, command, has_no_orphans, large_values, sql
from faults import flip_a_bit, start_faulty
from harness import npy_bytes, until
from hypothesis import given
from hypothesis import strategies as st

SALES_TYPES = "?dtype.day=date&dtype.paid=bool"
NAMES = (f"grown{i}" for i in itertools.count())


def post(daemon, name, content, query="", key=None):
    body = npy_bytes(content) if isinstance(content, np.ndarray) else content
    return daemon.post(f"/arrays/{name}/append{query}", body, key and {"Idempotency-Key": key})


def grow(daemon, pieces, query=""):
    """A new array's name, and its description after each piece."""
    name = next(NAMES)
    return name, [post(daemon, name, piece, query).expect(201) for piece in pieces]


def data(daemon, ref, query=""):
    return daemon.get(f"/arrays/{ref}/data{query}")


def npz(**arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def folder_bytes(daemon):
    return sum(path.stat().st_size for path in (daemon.data / "columns").iterdir())


def sales(rng, rows, cities):
    lines = ["city,day,sold,paid"]
    for _ in range(rows):
        cells = [
            f"c{rng.integers(cities)}",
            str(np.datetime64("2024-01-01") + rng.integers(400)),
            str(rng.integers(100)),
            rng.choice(["true", "false"]),
        ]
        if rng.random() < 0.1:
            cells[rng.integers(4)] = ""
        lines.append(",".join(cells))
    return lines


def questions(table):
    return [
        {"kind": "sort", "keys": f"{table}:city"},
        {"kind": "reduce_by_key", "keys": f"{table}:city", "values": f"{table}:sold", "op": "sum"},
        {"kind": "count_if", "values": f"{table}:city", "where": "x >= 'c3'"},
        {"kind": "count_if", "values": f"{table}:sold", "where": "x > 50"},
    ]


def answers(daemon, table):
    records = daemon.jobs(questions(table))
    assert [record["error"] for record in records] == [None] * len(records)
    return [
        [
            data(daemon, value["id"]) if isinstance(value, dict) else value
            for value in record["result"].values()
        ]
        for record in records
    ]


@pytest.mark.parametrize("memory", [None, "2M"], ids=["resident", "sliced"])
def test_every_step_of_a_table_is_one_upload_of_its_rows(server, start, rng, memory):
    daemon = start("--device-memory", memory) if memory else server
    name, lines, steps = next(NAMES), ["city,day,sold,paid"], []
    for step, rows in enumerate([30_000, 40, 9, 5_003, 9_000]):
        piece = sales(rng, rows, cities=5 + 7 * step)
        lines += piece[1:]
        grown = post(daemon, name, "\n".join(piece), SALES_TYPES).expect(201)
        whole = daemon.upload("\n".join(lines).encode(), query=SALES_TYPES)
        assert grown["name"] == name and grown["rows"] == whole["rows"]
        shapes = [
            [(c["name"], c["dtype"], c["missing"]) for c in x["columns"]] for x in (grown, whole)
        ]
        assert shapes[0] == shapes[1]
        assert answers(daemon, name) == answers(daemon, whole["id"])
        steps.append((grown["id"], whole["id"]))
    for grown, whole in steps[1::2]:
        assert data(daemon, grown) == data(daemon, whole)
        window = "?offset=29990&limit=70"
        assert data(daemon, grown, window) == data(daemon, whole, window)
        assert answers(daemon, grown) == answers(daemon, whole)


@pytest.mark.parametrize("memory", ["1G", "3M", "600K"], ids=["resident", "evicted", "sliced"])
def test_missing_values_stay_on_the_device_and_follow_each_piece(start, rng, memory):
    daemon = start("--device-memory", memory)
    name, cells, steps = next(NAMES), [], []

    def listed(ref, length):
        columns = {"n": f"{ref}:n", "k": f"{ref}:k"}
        record = daemon.job("count_if", columns=columns, where="k", output="matches")
        assert data(daemon, record["result"]["n"]["id"]) == cells[:length]
        return record

    for rows, share in [(70_000, 0), (9_000, 0.3), (11, 0.5), (3, 0), (30_000, 0.1)]:
        piece = [None if x < share else int(x * 99) for x in rng.random(rows)]
        cells += piece
        text = "k,n\n" + "".join(f"1,{'' if x is None else x}\n" for x in piece)
        grown = post(daemon, name, text, "?dtype=int32&dtype.n=int32").expect(201)
        steps.append((grown["id"], len(cells)))
        listed(name, len(cells))
    for step in steps[::-1]:
        listed(*step)
    warm = listed(name, len(cells))
    again = listed(f"job_{warm['id']}", len(cells))
    if memory == "1G":
        assert warm["timings_ms"]["upload"] == again["timings_ms"]["upload"] == 0


@given(
    st.sampled_from(
        [
            ("int32", st.integers(-9, 9)),
            ("text", st.text("abé", max_size=2)),
            ("bool", st.none() | st.booleans()),
            ("text", st.none() | st.text("ab", max_size=1)),
        ]
    ).flatmap(
        lambda kind: st.tuples(
            st.just(kind[0]),
            st.lists(st.lists(kind[1], max_size=12), min_size=1, max_size=8),
        )
    )
)
def test_any_pieces_read_and_sort_as_their_rows(server, case):
    dtype, pieces = case
    name, arrays = grow(server, map(json.dumps, pieces), f"?format=json&dtype={dtype}")
    for count, array in enumerate(arrays, 1):
        assert data(server, array["id"]) == [x for piece in pieces[:count] for x in piece]
    rows = data(server, name)
    if None not in rows:
        assert data(server, server.job("sort", keys=name)["result"]["keys"]["id"]) == sorted(rows)


def test_appended_codes_are_matched_as_one_array(server, rng):
    codes = rng.integers(256, size=(9000, 16), dtype=np.uint8)
    codes[8990] = codes[3]
    name, _ = grow(server, np.split(codes, [8000, 8500, 8995]))
    assert np.array_equal(server.download(name), codes)
    assert server.run("pair_match", values=name, max_distance=2)["count"] == 1


def test_an_array_that_was_put_and_used_can_grow(server):
    values = large_values()
    first = server.upload(values, "grown-from-a-put")
    server.run("scan", values=first["id"])
    post(server, first["name"], values[:7]).expect(201)
    both = np.concatenate([values, values[:7]])
    assert np.array_equal(server.run("scan", values=first["name"])["values"], both.cumsum())
    assert np.array_equal(server.run("scan", values=first["id"])["values"], values.cumsum())
    assert server.get(f"/arrays/{first['id']}")["name"] is None


def test_remembered_words_serve_only_their_own_rows(server):
    """There are more arrays than a worker remembers, and each is asked at two lengths."""
    cases = []
    for n in range(40):
        pieces = [f"m{n},1\n" * 9, f"z,1\nm{n},1\n", f"a{n},1\n"]
        _, arrays = grow(server, [f"word,one\n{piece}".encode() for piece in pieces])
        cases += [(arrays[1]["id"], {f"m{n}": 10, "z": 1})] * 2
        cases += [(arrays[2]["id"], {f"a{n}": 1, f"m{n}": 10, "z": 1})] * 2
    job = {"kind": "query", "by": ["word"], "select": {"n": "count()"}}
    cases += cases[::-1]
    for (_, counts), record in zip(cases, server.jobs([job | {"table": t} for t, _ in cases])):
        result = record["result"]
        assert list(zip(result["word"]["data"], result["n"]["data"])) == list(counts.items())


def test_order_is_known_across_pieces(server):
    ascending, _ = grow(server, [np.arange(9000), np.arange(9000, 9005)])
    folded, _ = grow(server, [np.arange(9000), np.arange(5)])
    both = server.run("set_op", a=ascending, b=folded, op="intersection")
    assert both["values"].tolist() == list(range(9000))


@pytest.mark.parametrize(
    ("old", "new", "dtype"),
    [
        (np.int8([-1]), np.int32([70_000]), "int32"),
        (np.int32([70_000]), np.int8([-1]), "int32"),
        (np.uint32([2**32 - 1]), np.int8([-1]), "int64"),
        (np.int64([1]), np.uint64([2**64 - 1]), "uint64"),
        (np.int64([2**53]), np.float64([0.5]), "float64"),
        (np.float32([0.5]), np.int32([2**24 + 1]), "float64"),
    ],
)
def test_a_type_widens_where_no_value_changes(server, old, new, dtype):
    name, (before, after) = grow(server, [old.repeat(9000), new])
    assert after["dtype"] == dtype
    rows = old.tolist() * 9000 + new.tolist()
    assert server.download(name).tolist() == rows
    assert server.run("sort", keys=name)["keys"].tolist() == sorted(rows)
    assert server.download(before["id"]).dtype == old.dtype


def test_dates_widen_to_timestamps_and_a_blank_column_takes_any_type(server):
    name, _ = grow(server, ["n,at,note\n1,2024-02-29,\n"], "?dtype.at=date")
    post(server, name, "note,at,n\nhi,2024-03-01 12:00:00,2\n", "?dtype.at=timestamp").expect(201)
    assert data(server, f"{name}:at") == ["2024-02-29T00:00:00", "2024-03-01T12:00:00"]
    assert data(server, f"{name}:note") == ["", "hi"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("a,b\n1,2\n", "a,c\n1,2\n", 'column "c"'),
        ("a,b,c\n1,2,3\n", "a,b\n1,2\n", 'column "c"'),
        ("a,b\n1,2\n", "a,b\n1,x\n", ":b: it is int64 and the new rows are text"),
        (f"a,b\n1,{2**53 + 1}\n", "a,b\n1,0.5\n", "no one type holds"),
        (np.zeros((2, 8), np.uint8), np.zeros((2, 4), np.uint8), "8 elements"),
        (np.zeros((2, 8), np.uint8), np.full((9000, 8), 256, np.uint16), "uint16"),
        (np.uint8([1, 2]), np.ones((2, 2), np.uint8), "one dimension, and the new rows are bit"),
        (np.ones((2, 2), np.uint8), np.uint8([1, 2]), "(2-D), and the new rows have one dim"),
        (npz(a=[1, 2], b=[3]), "a,b\n1,2\n", 'in which "a" has 2 rows and "b" 1'),
        ("a,b\n1,2\n", npz(b=[3], a=[1, 2]), 'but "b" has 1 rows and "a" 2'),
        ("a,b\n1,2\n", "[1, 2]", "the new rows are one column without a name"),
        ("[1, 2]", "a,b\n1,2\n", "without a name, and the new rows have 2 columns"),
        ("a,b\n1,2\n", "", "the upload is empty"),
        ("a,b\n1,2\n", "3,4\n5,6\n", "if their first line is one, add header=true"),
        ("x,1\ny,2\n", "z,\n", "if their first line is data, add header=false"),
    ],
)
def test_a_mismatch_is_refused_and_nothing_changes(server, old, new, words):
    name, (before,) = grow(server, [old])
    files = column_files(server.data)
    assert words in post(server, name, new).error()["message"]
    assert server.get(f"/arrays/{name}") == before
    assert set(column_files(server.data)) <= set(files)


@pytest.mark.parametrize(
    ("name", "old", "new"), [("city", "Oslo", "Rome"), ("2024", 5, 6), ("0", 0.5, 1.5)]
)
def test_a_lone_header_is_not_stored_as_a_row(server, name, old, new):
    ref, _ = grow(server, [f"{name}\n{old}\n"], "?header=true")
    more = f"{name}\n{new}\n{new}\n"
    assert post(server, ref, more).error()["field"] == "header"
    post(server, ref, more, "?header=true").expect(201)
    post(server, ref, f"{old}\n").expect(201)
    assert data(server, ref) == [old, new, new, old]
    assert post(server, ref, more, "?header=false").expect(201)["shape"] == [7]


def test_a_suggested_dtype_mends_the_append(server):
    values = {"text": "x", "int64": 7, "bool": True, "date": "2024-01-01"}
    cells = ["x", 7, 1, 0.5, True, "2024-01-02"]
    files = [(cell, np.array([cell])) for cell in cells]
    files += [(cell, json.dumps([cell])) for cell in cells if cell is not True]
    files += [(cell, json.dumps({"v": cell}) + "\n") for cell in cells]
    files += [(cell, f"v,w\n{cell},1\n") for cell in cells]
    mended = 0
    for (dtype, value), (cell, file) in itertools.product(values.items(), files):
        row = {"v": value, "w": 1} if str(file).startswith("v,w") else {"v": value}
        name, _ = grow(server, [json.dumps(row)], f"?format=jsonl&dtype.v={dtype}")
        reply = post(server, name, file)
        mend = reply.status != 201 and re.search(r"dtype\S*=\w+", reply.error()["message"])
        misspelled = {"date": ["x", "True"], "bool": ["x", "2024-01-02"]}.get(dtype, [])
        if mend and str(cell) not in misspelled:
            post(server, name, file, f"?{mend[0]}").expect(201)
            mended += 1
    assert mended == 11
    for old, new in [("v\n1\n", '["x"]'), (f"v\n{2**53 + 1}\n", "v\n0.5\n")]:
        name, _ = grow(server, [old])
        assert "dtype" not in post(server, name, new).error()["message"]


@pytest.mark.parametrize("sizes", [(1, 2, 1, 3), (9000, 2000, 300, 40), (2, 9000, 9000, 1)])
@pytest.mark.parametrize(
    "cells", [("", "b", "", "a"), ("", "", "a", "b"), ("a", "", "", "a"), ("", "0.5", "", "")]
)
def test_blank_pieces_are_read_as_in_one_upload(server, sizes, cells):
    pieces = [f"1,{cell}\n" * size for size, cell in zip(sizes, cells, strict=True)]
    _, arrays = grow(server, ["n,note\n" + piece for piece in pieces], "?header=true")
    for count, array in enumerate(arrays, 1):
        whole = server.upload(("n,note\n" + "".join(pieces[:count])).encode())
        refs = [f"{each['id']}:note" for each in (array, whole)]
        grown, one = (server.get(f"/arrays/{ref}") for ref in refs)
        assert (grown["dtype"], grown["missing"]) == (one["dtype"], one["missing"])
        assert data(server, refs[0]) == data(server, refs[1])
        grown, one = (server.job("sort", keys=ref)["result"]["keys"]["id"] for ref in refs)
        assert data(server, grown) == data(server, one)


@pytest.mark.parametrize("cell", ["NA", '"null"', '" "'])
def test_words_that_pass_for_missing_numbers_are_not_lost_to_text(server, cell):
    name, _ = grow(server, ["n,country\n1,NO\n"])
    more = f"n,country\n2,{cell}\n"
    assert "add dtype.country=text" in post(server, name, more).error()["message"]
    post(server, name, more, "?dtype.country=text").expect(201)
    assert data(server, f"{name}:country") == ["NO", cell.strip('"')]
    name, _ = grow(server, ["n,country\n1,47\n", more])
    assert data(server, f"{name}:country") == [47, None]


@pytest.mark.parametrize("old_header", ["", "hash\n"])
@pytest.mark.parametrize("header", ["", "hash\n"])
def test_a_lone_column_of_hex_takes_codes_that_look_like_numbers(server, old_header, header):
    codes = ["00ff00ff00ff00ff", "1234567890123456"]
    name, _ = grow(server, [f"{old_header}{codes[0]}\n", f"{header}{codes[1]}\n"])
    assert data(server, name) == codes


def test_nulls_stay_apart_from_blanks(server):
    blank, null, text = "n,note\n1,\n", '{"n": 1, "note": null}\n', "n,note\n1,x\n"
    name, _ = grow(server, [blank, text, null, blank])
    assert data(server, f"{name}:note") == ["", "x", None, ""]
    name, _ = grow(server, [null, text])
    assert data(server, f"{name}:note") == [None, "x"]


@pytest.mark.parametrize("dtype", ["uint8", "float64"])
def test_missing_rows_go_with_bit_codes(server, dtype):
    nulls = '["NaN", "NaN"]' if dtype == "float64" else "[null, null]"
    name, _ = grow(server, [nulls], f"?dtype={dtype}")
    post(server, name, np.uint8([[1, 2, 3], [4, 5, 6]])).expect(201)
    array = post(server, name, nulls, f"?dtype={dtype}").expect(201)
    assert (array["dtype"], array["shape"], array["missing"]) == ("uint8", [6, 3], 12)
    assert data(server, name) == [None, None, [1, 2, 3], [4, 5, 6], None, None]


@pytest.mark.parametrize(
    ("first", "second", "query"),
    [
        (np.array([1], "M8[s]"), np.array([1], "M8[ms]"), ""),
        ('["2024-01-01T00:00Z"]', '["2024-01-01T00:00"]', "?dtype=timestamp"),
        (np.zeros((2, 2), np.uint8), np.zeros((2, 4), np.uint8), ""),
    ],
)
def test_the_same_bytes_of_another_type_are_no_repeat(server, first, second, query):
    name = next(NAMES)
    post(server, name, first, query, key=name).expect(201)
    assert post(server, name, second, query, key=name).error(409)["field"] == "Idempotency-Key"


def test_times_with_a_zone_and_without_do_not_mix(server):
    name, _ = grow(server, ['["2024-01-01T00:00:00Z"]'], "?dtype=timestamp")
    refused = post(server, name, '["2024-01-01T00:00:00"]', "?dtype=timestamp")
    assert "time zone" in refused.error()["message"]


def test_only_a_name_can_be_appended_to(server):
    for ref in (server.upload(np.arange(3))["id"], "job_1", "table:column"):
        assert "name" in post(server, ref, np.arange(3)).error()["message"]


def test_appends_at_once_all_land(server):
    name = next(NAMES)
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda i: post(server, name, np.full(3000, i)), range(40))
        lengths = [reply.expect(201)["shape"][0] for reply in replies]
    assert sorted(lengths) == list(range(3000, 120_001, 3000))
    assert np.bincount(server.download(name)).tolist() == [3000] * 40


def test_a_key_makes_a_repeat_harmless(server):
    name, _ = grow(server, [large_values()])
    first = post(server, name, large_values(1), key=name).expect(201)
    again = post(server, name, gzip.compress(npy_bytes(large_values(1))), key=name).expect(201)
    assert again == first and server.get(f"/arrays/{name}") == first
    for other in (
        post(server, name, large_values(2), key=name),
        post(server, "another", large_values(1), key=name),
        server.post("/jobs", {"kind": "scan", "values": [1]}, {"Idempotency-Key": name}),
    ):
        assert other.error(409)["field"] == "Idempotency-Key"
    assert post(server, name, "[1]", key="k" * 256).error()["field"] == "Idempotency-Key"


def test_accepted_jobs_keep_their_rows_through_merges_and_deletion(start):
    daemon = start()
    pieces = [large_values(seed) for seed in range(6)]
    name, arrays = grow(daemon, pieces[:2])
    daemon.post("/queue/pause").expect(200)
    job = daemon.submit("scan", values=name)
    arrays += [post(daemon, name, piece).expect(201) for piece in pieces[2:]]
    for array in arrays:
        daemon.request("DELETE", f"/arrays/{array['id']}").expect(204)
    daemon.post("/queue/resume").expect(200)
    sums = daemon.result(daemon.wait(job))["values"]
    assert np.array_equal(sums, np.concatenate(pieces[:2]).cumsum())
    daemon.request("DELETE", f"/jobs/{job['id']}").expect(204)
    until(lambda: column_files(daemon.data) == [])
    assert sql(daemon.data, "SELECT * FROM columns") == []


def test_a_running_job_holds_the_segments_that_a_merge_replaces(start):
    daemon = start()
    name, _ = grow(daemon, [large_values(size=200_000), large_values()])
    files = set(column_files(daemon.data))
    steps = [{"name": "sums", "kind": "scan", "values": name}, {"kind": "bingo", "cards": 10**13}]
    job = daemon.submit("pipeline", steps=steps)
    until(lambda: daemon.get(f"/jobs/{job['id']}")["status"] == "running")
    post(daemon, name, large_values()).expect(201)
    assert files < set(column_files(daemon.data))
    daemon.post(f"/jobs/{job['id']}/cancel").expect(200)
    until(lambda: len(column_files(daemon.data)) == 2)


def test_disk_follows_the_new_rows_and_segments_stay_few(start):
    daemon = start()
    name, arrays = grow(daemon, [np.full(1000, i) for i in range(200)])
    until(lambda: has_no_orphans(daemon.data))
    assert folder_bytes(daemon) < 1.01 * 200 * 8000
    assert len(sql(daemon.data, "SELECT 1 FROM columns WHERE first_row IS NOT NULL")) <= 5
    assert daemon.download(arrays[2]["id"]).tolist() == [0] * 1000 + [1] * 1000 + [2] * 1000


def test_check_and_backup_understand_segments(start, tmp_path):
    daemon = start()
    pieces = [large_values(size=200_000), large_values(1), np.arange(3)]
    name, arrays = grow(daemon, pieces)
    assert command("backup", "--data", daemon.data, tmp_path / "copy").returncode == 0
    assert command("check", "--data", tmp_path / "copy").returncode == 0
    copy = start(data=tmp_path / "copy")
    assert np.array_equal(copy.download(name), np.concatenate(pieces))
    assert np.array_equal(copy.download(arrays[0]["id"]), pieces[0])

    flip_a_bit(daemon.data / "columns" / column_files(daemon.data)[-1])
    checked = command("check", "--data", daemon.data)
    assert checked.returncode == 1 and "fails its checksum" in checked.stdout
    assert daemon.failure("scan", values=name)["code"] == "damaged_array"


@pytest.mark.parametrize("kills", [False, True], ids=["fails", "is-killed"])
def test_an_append_is_whole_or_absent_wherever_the_disk(start, tmp_path, kills):
    daemon = start_faulty(start, tmp_path)
    daemon.script.disk_kills = kills
    name, _ = grow(daemon, [np.full(9000, 0)])
    for step in itertools.count(1):
        piece, key = np.full(9000, step), f"step {step}"
        daemon.script.disk_countdown = step
        try:
            assert post(daemon, name, piece, key=key).status in (201, 500, 507)
        except OSError:
            assert kills
        was_spared, daemon.script.disk_countdown = daemon.script.disk_countdown > 0, 0
        if kills and not was_spared:
            daemon.kill()
            daemon.start()
        until(lambda: post(daemon, name, piece, key=key).status == 201)  # noqa: B023
        assert np.array_equal(daemon.download(name), np.arange(step + 1).repeat(9000))
        if was_spared:
            break
    assert step > 3
    daemon.stop()
    daemon.start()
    assert has_no_orphans(daemon.data)
    assert command("check", "--data", daemon.data).returncode == 0
