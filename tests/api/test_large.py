"""However large one request or one answer is, it costs the daemon little, and others nothing."""

import contextlib
import http.client
import itertools
import json
import os
import re
import string
from pathlib import Path

import numpy as np
import pytest
from chores import answer, column_files, has_no_orphans, small, sql
from faults import flip_a_bit
from harness import SANITIZED_BINARY, until

MB = 10**6


class Memory:
    """How far the front's memory has grown since this was made."""

    def __init__(self, daemon):
        self.proc = Path(f"/proc/{daemon.process.pid}")
        (self.proc / "clear_refs").write_text("5")
        self.before = self.read("VmRSS")

    def read(self, field):
        return 1024 * int(re.search(rf"{field}:\s*(\d+)", (self.proc / "status").read_text())[1])

    def peak(self):
        return self.read("VmHWM") - self.before

    def kept(self):
        return self.read("VmRSS") - self.before


def compact(value):
    return json.dumps(value, separators=(",", ":")).encode()


def texts(count, length):
    return [f'{i * 7919 % count:04}"\\\n é'.ljust(length, "x") for i in range(count)]


@pytest.mark.parametrize(
    "words",
    [texts(1000, 1000), texts(3, 300_000), texts(2, 1000) * 500],
    ids=["many", "long", "repeated"],
)
def test_large_text_is_answered_but_not_recorded(server, words):
    request = {
        "kind": "sort",
        "keys": server.upload(words)["id"],
        "values": list(range(len(words))),
    }
    [record] = server.post("/jobs?wait=60", [request]).expect(200)
    result = record["result"]
    assert result["keys"] == {
        "id": f"job_{record['id']}:keys",
        "dtype": "text",
        "shape": [len(words)],
        "data": sorted(words),
    }
    assert [words[i] for i in result["values"]["data"]] == sorted(words)
    assert server.get(f"/jobs/{record['id']}") == record == server.get("/jobs?limit=1")["jobs"][0]
    assert server.post(f"/jobs/{record['id']}/cancel").expect(200) == record
    [(stored,)] = sql(server.data, "SELECT result FROM job_history WHERE id = ?", record["id"])
    del result["keys"]["data"]
    assert json.loads(stored) == result


def test_only_large_text_is_left_out_of_the_record(server):
    lookalike = '{"id":"job_1:keys","dtype":"text","shape":[1]}'
    words = ["a"] * 998 + ["b" * 60_000, lookalike]
    record = server.job("sort", keys=words, label=lookalike)
    [(stored,)] = sql(server.data, "SELECT result FROM job_history WHERE id = ?", record["id"])
    assert json.loads(stored) == record["result"] and record["result"]["keys"]["data"] == words
    assert "data" not in server.job("sort", keys=texts(1001, 100))["result"]["keys"]


def test_several_large_texts_under_odd_names(server):
    words = texts(100, 1000)
    columns = {'a"\\é:1': words, "b": words[::-1]}
    record = server.job("reduce_by_key", keys={"columns": columns}, op="count")
    rows = sorted(zip(*columns.values()))
    assert list(zip(*(record["result"][name]["data"] for name in columns))) == rows


def test_a_damaged_text_costs_a_listing_only_its_data(start):
    daemon = start(binary=SANITIZED_BINARY)
    ref = daemon.upload(texts(100, 1000))["id"]
    first, second = daemon.jobs([{"kind": "sort", "keys": ref}] * 2)
    [(file,)] = sql(daemon.data, "SELECT file FROM columns WHERE job_id = ?", second["id"])
    flip_a_bit(daemon.data / f"columns/{file:016x}.npy")
    del second["result"]["keys"]["data"]
    assert daemon.get("/jobs")["jobs"] == [second, first]
    assert "fails its checksum" in daemon.log


def test_listings_are_sent_in_pieces(start):
    daemon = start()
    daemon.post("/queue/pause").expect(200)
    words = texts(1000, 48)
    requests = [{"kind": "sort", "keys": words[i:] + words[:i]} for i in range(300)]
    records = daemon.post("/jobs?wait=0.01", requests).expect(202)
    assert [record["request"] for record in records] == requests
    header = ",".join(f"{i:03}{'x' * 150}" for i in range(500))
    arrays = [daemon.upload(f"{header}\n{','.join(['1'] * 500)}\n") for _ in range(6)]

    memory = Memory(daemon)
    page = daemon.get("/jobs?limit=299")
    assert page["jobs"] + daemon.get(f"/jobs?cursor={page['next']}")["jobs"] == records[::-1]
    page = daemon.get("/arrays?limit=5")
    assert page["arrays"] + daemon.get(f"/arrays?cursor={page['next']}")["arrays"] == arrays[::-1]
    assert memory.peak() < 10 * MB, "the listing is 18 MB"


def test_a_long_record_is_sent_in_pieces(start):
    daemon = start()
    request = {"kind": "sort", "keys": texts(1, 30_000) * 1000}
    record = daemon.job(**request)
    assert record["request"] == request and record["result"]["keys"]["data"] == request["keys"]
    memory = Memory(daemon)
    with contextlib.ExitStack() as stack:
        responses = []
        for _ in range(8):
            connection = stack.enter_context(contextlib.closing(daemon.connect()))
            connection.request("GET", f"/jobs/{record['id']}")
            responses.append(connection.getresponse())
        assert memory.kept() < 30 * MB, "which is one copy of the request"
        assert json.load(responses[0]) == record
        daemon.request("DELETE", f"/jobs/{record['id']}").expect(204)
        with pytest.raises(http.client.IncompleteRead):
            responses[1].read()


def test_gaps_are_filled_wherever_a_long_result_is_cut(server):
    """The result is 300 KB without its long texts, and one of those moves across its first cut."""
    short, long = ["x" * 60_000, "y"], texts(2, 40_000)
    names = [f"n{i}" for i in range(4)]
    for length in range(21_710, 21_870, 20):
        columns = dict.fromkeys(names, short) | {"shift": ["x" * length, "y"]}
        columns |= {"long": long, "after": short, "last": long}
        record = server.job("reduce_by_key", keys={"columns": columns}, op="count")
        assert {name: record["result"][name]["data"] for name in columns} == columns
        query = "SELECT instr(result, ?) FROM jobs WHERE id = ?"
        [(at,)] = sql(server.data, query, ':long","dtype"', record["id"])
        assert abs(at - 2**18) < 100


def test_a_long_reply_is_accepted_while_its_last_job_waits(start):
    daemon = start(binary=SANITIZED_BINARY)
    requests = [small(label="x" * 1000)] * 300
    body, key = (
        json.dumps([*requests, {"kind": "bingo", "cards": 10**13}]),
        {"Idempotency-Key": "k"},
    )
    last = daemon.post("/jobs", body, key).expect(202)[-1]["id"]
    answer(daemon.wait(daemon.get(f"/jobs/{last - 1}")))
    daemon.post("/jobs?wait=0.01", body, key).expect(202)
    daemon.post(f"/jobs/{last}/cancel").expect(200)
    daemon.request("DELETE", f"/jobs/{last - 2}").expect(204)
    assert len(daemon.post("/jobs?wait=60", body, key).expect(200)) == 300


def distinct_words(count):
    letters = itertools.product(string.ascii_letters, repeat=4)
    return ["".join(word) for word in itertools.islice(letters, count)]


BODIES = {
    "a NaN": lambda: ({"kind": "sort", "keys": [1] * 3 * MB + ["NaN"]}, 202),
    "short texts": lambda: ({"kind": "sort", "keys": ["a", ""] * MB}, 202),
    "distinct texts": lambda: ({"kind": "sort", "keys": distinct_words(1_600_000)}, 202),
    "escapes": lambda: ({"kind": "sort", "keys": ["\n" * 3000] * 1000}, 202),
    "rows": lambda: ({"kind": "pair_match", "values": [[1]] * 2 * MB, "k": 0}, 202),
    "jobs of texts": lambda: ([{"kind": "sort", "keys": ["a"] * 1000}] * 2000, 202),
    "jobs of numbers": lambda: ([{"kind": "sort", "keys": [1] * 1001}] * 5000, 202),
    "objects": lambda: ({"kind": "sort", "keys": [{}] * 2 * MB}, 413),
    "members": lambda: (dict.fromkeys(distinct_words(700_000), 0), 413),
    "empty jobs": lambda: ([{}] * 2 * MB, 413),
}


@pytest.mark.parametrize("shape", BODIES)
def test_a_body_takes_six_times_its_size_at_most_and_gives_it_back(start, shape):
    daemon = start()
    daemon.post("/queue/pause").expect(200)
    daemon.post("/jobs", [small(label="x" * 1000)] * 8000).expect(202)  # fills SQLite's cache
    value, status = BODIES[shape]()
    body, memory = compact(value), Memory(daemon)
    assert daemon.post("/jobs", body).status == status
    assert memory.peak() < 6 * len(body)
    until(lambda: memory.kept() < 6 * MB, seconds=10)


def test_long_lists_read_as_short_ones_do(server):
    for items in (["b c", 'q"', "\\", '\\"', "é\u2028", "[", "{", ""], [1.5, "NaN", -2]):
        short = server.run("sort", keys=items)["keys"]
        body = json.dumps({"kind": "sort", "keys": items * 400}, indent=1)
        long = server.result(server.post("/jobs?wait=60", body).expect(200))["keys"]
        np.testing.assert_array_equal(long, short.repeat(400))
    assert "element 2000" in server.refusal("sort", keys=["a"] * 2000 + [None])["message"]
    error = server.post("/jobs", '{"keys": [' + '"a",\n' * 2000 + "a]}").error()
    assert error["code"] == "invalid_json" and "line 2001, column 1" in error["message"]


def test_a_refused_list_leaves_no_file_of_its_earlier_jobs(server):
    error = server.post("/jobs", [small(values=[1] * 20_000), small(values="absent")]).error()
    assert "job 1 of the list" in error["message"]
    until(lambda: has_no_orphans(server.data))


def test_a_large_dictionary_is_sorted(server):
    words = np.random.default_rng(1).permutation([str(i**2) for i in range(300_000)]).tolist()
    ref = server.upload(words * 2)["id"]
    assert server.run("sort", keys=ref)["keys"][::2].tolist() == sorted(words)


def test_some_rows_of_text_read_only_their_words(start):
    daemon = start(binary=SANITIZED_BINARY)
    words = sorted(texts(100, 100_000))
    daemon.upload(words, "words")
    flip_a_bit(daemon.data / "columns" / column_files(daemon.data)[0])  # in the middle word
    assert daemon.get("/arrays/words/data?limit=30") == words[:30]
    assert daemon.get("/arrays/words/data?offset=70") == words[70:]
    for query in ("", "?offset=49&limit=2", "?offset=49&limit=2&format=csv", "?limit=1&format=npy"):
        response = daemon.request("GET", f"/arrays/words/data{query}")
        assert response.error(500)["code"] == "damaged_array"


def test_distinct_texts_past_their_memory_are_refused(start):
    daemon = start("--max-text", "1M", binary=SANITIZED_BINARY)
    for _ in range(3):
        assert "--max-text" in daemon.post("/arrays", texts(2000, 1000)).error(413)["message"]
        daemon.upload(texts(700, 1000) * 3)
    assert has_no_orphans(daemon.data)


@pytest.fixture(scope="module")
def wide_table():
    """1,000 columns, each long enough to be a file."""
    rows = np.arange(8200)[:, None] % 7 + np.arange(1000) % 3
    cells = np.full((*rows.shape, 2), ord(","), np.uint8)
    cells[:, :, 0], cells[:, -1, 1] = rows + ord("0"), ord("\n")
    return (",".join(f"c{i}" for i in range(1000)) + "\n").encode() + cells.tobytes()


def test_a_wide_table_is_downloaded_without_descriptors(start, wide_table):
    daemon = start("--max-downloads", "40")
    daemon.upload(wide_table, "wide")
    assert len(column_files(daemon.data)) == 1000
    assert daemon.get("/arrays/wide:c998/data?limit=2") == [2, 3]
    assert daemon.get("/arrays/wide:1000/data?limit=2") == [0, 1]
    for absent in ("0", "1001", "9" * 30, "C1"):
        assert "c0, c1" in daemon.request("GET", f"/arrays/wide:{absent}").error(404)["message"]

    with contextlib.closing(daemon.connect()) as connection:
        connection.request("GET", "/arrays/wide/data?format=csv")
        response = connection.getresponse()
        assert len(os.listdir(f"/proc/{daemon.process.pid}/fd")) < 100
        assert "--max-downloads" in daemon.request("GET", "/arrays/wide/data").error(429)["message"]
        assert daemon.get("/arrays/wide:c1/data?limit=1") == [1]
        daemon.request("DELETE", "/arrays/wide").expect(204)
        assert response.read() == wide_table


def test_a_download_of_appended_text_counts_for_its_words(start):
    daemon = start("--max-downloads", "8")
    words = texts(10_000, 1000) * 3
    before = daemon.upload(words, "words")["id"]
    daemon.post("/arrays/words/append", ["more"]).expect(201)
    with contextlib.closing(daemon.connect()) as connection:
        connection.request("GET", "/arrays/words/data")
        response = connection.getresponse()
        refusal = daemon.request("GET", "/arrays/words/data?limit=1").error(429)
        assert "--max-downloads" in refusal["message"]
        assert daemon.get(f"/arrays/{daemon.upload([7])['id']}/data") == [7]
        assert json.loads(response.read()) == [*words, "more"]
    until(lambda: daemon.request("GET", f"/arrays/{before}/data?limit=1").status == 200)


def test_the_arrays_that_one_post_reads_are_limited(start):
    daemon = start("--max-list", "40")
    daemon.post("/queue/pause").expect(200)
    daemon.upload([1, 2], "x")
    columns = dict.fromkeys(string.ascii_lowercase[:16], "x")
    step = {"kind": "reduce_by_key", "keys": {"columns": columns}, "values": "x"}
    step |= {"columns": columns, "where": "a > 0"}
    daemon.post("/jobs", [step] * 40).expect(202)
    pipeline = {"kind": "pipeline", "steps": [step] * 32}
    daemon.post("/jobs", pipeline).expect(202)
    message = daemon.post("/jobs", [pipeline] * 2).error(413)["message"]
    assert "job 1 of the list" in message and "1320 arrays" in message
    assert len(daemon.get("/jobs")["jobs"]) == 41

    daemon.upload(f"k,{'long' * 250}\n1,2\n".encode(), "named")
    join = {"kind": "join", "a": "named", "b": "named", "on": "k"}
    daemon.post("/jobs", [join] * 20).expect(202)
    daemon.post("/jobs", [join] * 40).error(413)


def test_jobs_of_many_inputs_keep_no_memory(start):
    daemon = start()
    daemon.post("/queue/pause").expect(200)
    daemon.upload(f"{','.join(f'c{i}' for i in range(500))}\n{'1,' * 499}1\n".encode(), "wide")
    step = {"kind": "join", "a": "wide", "b": "wide", "on": "c0"}
    memory = Memory(daemon)
    daemon.post("/jobs", [step] * 64).expect(202)
    until(lambda: memory.kept() < 6 * MB, seconds=10)  # the reply goes out first
    daemon.post("/jobs", {"kind": "pipeline", "steps": [step] * 32}).expect(202)


def test_an_output_that_cannot_fit_is_not_left_to_fill_the_disk(start):
    daemon = start("--device-memory", "16M")
    disk = os.statvfs(daemon.data)
    if disk.f_bavail * disk.f_frsize >= 2**43:
        pytest.skip("this disk has room for the longest scan")
    scan = {"kind": "scan", "values": {"random": {"n": 2**40, "max": 1}}}
    steps = [{"name": "sums", **scan}, {"kind": "count_if", "values": "sums", "where": "x > 1"}]
    for job in (scan, {"kind": "pipeline", "steps": steps}):
        error = daemon.failure(**job, timeout_s=60)
        assert error["code"] == "storage_error" and f"{2**43} bytes" in error["message"]
