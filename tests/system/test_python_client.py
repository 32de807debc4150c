import datetime
import enum
import inspect
import os
import pickle
import re
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import clerkd
import numpy as np
import pytest
from answers import assert_same
from folds import grouped
from harness import DTYPES, ROOT, until
from numpy.testing import assert_array_equal
from relay import FAULT_AT_EACH_STEP, Relay, dead_url, restart_in_place, start_locked


@pytest.fixture(autouse=True)
def client(release, monkeypatch):
    monkeypatch.setenv("CLERKD_URL", release.url)
    monkeypatch.delenv("CLERKD_TOKEN", raising=False)
    with clerkd.Client() as made:
        yield made


def test_the_main_job(client):
    assert client.pair_match(np.array([0, 3, 2, 1]), k=1).count == 4


@pytest.mark.parametrize("rows, width", [(5, 1), (5, 3), (20, 32), (300, 32), (1001, 1)])
def test_codes_may_be_bytes(client, rng, rows, width):
    codes = rng.integers(0, 256, (rows, width), np.uint8)
    digests = [code.tobytes() for code in codes]
    distances = np.unpackbits(codes ^ codes[2], axis=1).sum(1)
    for query in (digests[2], (digests[2],), digests[2:3]):
        for stored in (
            digests,
            client.upload(clerkd.codes(digests)),
            [each.hex() for each in digests],
        ):
            found = client.pair_match(query, stored, top=rows)
            assert_array_equal(found.j, distances.argsort(kind="stable"))
            assert_array_equal(found.distance, np.sort(distances))


def test_a_few_codes_travel_inside_their_job(client):
    found = client.pair_match([b"\x01\xff", b"\x03\xff"], top=1)
    assert found.distance.tolist() == [1, 1]
    assert found.job.record["request"]["values"]["dtype"] == "uint8"


def test_a_collection_of_bytes_grows_by_one(client):
    client.upload(clerkd.codes([b"ab", b"zz"]), "digests")
    client.append("digests", clerkd.codes(b"ac"))
    assert client.pair_match(b"ac", "digests", top=3).j.tolist() == [2, 0, 1]


def test_a_bytearray_is_a_list_of_numbers(client):
    assert client.pair_match(bytearray([0, 3, 2, 1]), k=1).count == 4


@pytest.mark.parametrize(
    "values, fields, words",
    [
        ([b"ab", b"abc"], {}, "code 1 has 24 bits and code 0 has 16"),
        ([b"ab", None], {}, "these are NoneType, bytes"),
        (["6162", b"ab"], {}, "clerkd.codes"),
        (b"", {}, "these have 0"),
        ([b"1100", b"0011"], {"notation": "binary"}, "notation is for text"),
    ],
)
def test_bytes_that_are_no_codes_are_refused(client, values, fields, words):
    with pytest.raises(TypeError, match=words):
        client.pair_match(values, top=1, **fields)


def test_what_is_on_another_daemon_is_no_input(start):
    with clerkd.Client(start().url) as home, clerkd.Client(start().url) as other:
        table, job = home.upload(b"x\n2\n1\n"), home.sort.submit([2, 1])
        columns = [table["x"], job.output("keys"), pickle.loads(pickle.dumps(table["x"]))]
        uses = [(other.query, each) for each in (table, job, job.result())]
        uses += [(use, each) for use in (other.sort, other.download) for each in columns]
        for _ in "without those ids", "with them":
            for use, foreign in uses:
                with pytest.raises(ValueError, match=f"is on {home.url}, not on {other.url}"):
                    use(foreign)
            other.upload(b"x\n7\n"), other.sort([7])
        with clerkd.Client(home.url.replace("127.0.0.1", "localhost")) as alias:
            assert alias.url != home.url
            assert [alias.sort(each).keys.tolist() for each in columns] == [[1, 2]] * 3


def test_each_kind_has_the_daemons_fields_and_runs_its_example(client, release):
    common = {field["name"] for field in release.get("/kinds")["common_params"]}
    assert common == {"kind", *clerkd._kinds.Common.__annotations__}
    for kind in client.kinds():
        method = getattr(client, kind["example"].pop("kind"))
        parameters = inspect.signature(method).parameters
        assert set(parameters) == {"common", *(field["name"] for field in kind["params"])}
        for field in kind["params"]:
            parameter = parameters[field["name"]]
            assert (parameter.default is parameter.empty) == field["required"]
            spelled = parameter.annotation
            for alias in "Op", "MatchOutput":
                spelled = spelled.replace(alias, str(getattr(clerkd._kinds, alias)))
            assert all(repr(choice) in spelled for choice in field.get("choices", []))
        result = method(**kind["example"])
        outputs = {name: np.asarray(value).tolist() for name, value in result.to_dict().items()}
        assert outputs == kind["example_result"]
        declared = type(result).__annotations__  # none, where the job names its own outputs
        assert not declared or set(outputs) <= set(declared)
        if kind["name"] != "pipeline":
            add_step = getattr(pipeline := client.pipeline(), kind["name"])
            assert inspect.signature(add_step).parameters == parameters
            add_step(**kind["example"])
            assert_same(pipeline.run().to_dict(), result.to_dict())


@pytest.mark.parametrize("size", [0, 1, 1000, 1001, 300_000])
def test_arrays_come_back_as_they_went(client, rng, size):
    for dtype in DTYPES:
        array = np.frombuffer(rng.bytes(size * np.dtype(dtype).itemsize), dtype)
        stored = client.upload(array)
        assert client.download(stored).tobytes() == array.tobytes()
        assert_same(client.download(stored, offset=2, limit=3), array[2:5])
        stored.delete()


@pytest.mark.parametrize(
    "values",
    [
        np.array([2**64 - 1, 2**53 + 1, 0], np.uint64),
        np.array([-(2**63), 2**63 - 1]),
        np.array([np.nan, -np.inf, np.inf, 5e-324, 0.1]),
        np.array([7.038531e-26, 0.1, np.nan], np.float32),
        np.array(["NaN", "", "é\n京"]),
        np.array([], np.int16),
        np.arange(3000, dtype=">i4")[::-2],
    ],
    ids=lambda values: str(values.dtype),
)
def test_inputs_and_outputs_are_exact(client, values):
    result = client.sort(-np.arange(len(values)), values)
    assert_same(result.values, values[::-1].astype(values.dtype.newbyteorder("=")))


def test_lists_scalars_and_objects(client):
    assert client.scan([2**63, np.int8(1)]).values.tolist() == [2**63, 2**63 + 1]
    assert client.scan(range(3), init=np.int64(5), label=None).values.tolist() == [5, 6, 8]
    assert client.count_if((1.5, float("nan")), where="isnan(x)").count == 1
    assert client.sort(np.array(["b", "a"], object)).keys.tolist() == ["a", "b"]
    assert np.isnan(client.bingo(1, games=0).mean_length)
    for wrong in (np.array(["a", None]), np.ma.array([1, 2], mask=[0, 1]), {1, 2}, b"12"):
        with pytest.raises(TypeError):
            client.sort(wrong)


def test_objects_and_sequences_arrive_exactly(client):
    class Colour(str, enum.Enum):
        RED = "r"

    odd = 2**53 + 1
    for items, dtype in [
        ([odd, np.int8(-1), True], "int64"),
        ([2**63 + 1, 1], "uint64"),
        ([2**53, 0.1, np.nan], "float64"),
        (["NaN", "Infinity"], str),
    ]:
        expected = np.array(items, dtype)
        assert_same(client.sort(range(len(items)), np.array(items, object)).values, expected)
        assert_same(client.download(client.upload(deque(items))), expected)
    assert client.sort(np.array([Colour.RED], object)).keys.tolist() == ["r"]
    assert client.sort(["NaN", "Infinity"]).keys.tolist() == ["Infinity", "NaN"]
    assert np.isnan(client.sort({"dtype": "float32", "data": ["NaN"]}).keys).all()
    assert client.sort([1, "-Infinity"]).keys.tolist() == [-np.inf, 1]


@pytest.mark.parametrize(
    "items",
    [
        [2**53 + 1, 0.5],
        [2**63 + 1, -1],
        [2**64],
        [10**400, 0.5],
        [2**53 + 1, None, 0.5],
        [1, "a"],
        ["a", np.nan],
        ["a", np.float32("inf")],
        ["a\0"],
        [np.longdouble(2**63) + 1],
        [np.datetime64("2024-01-01"), 1],
        [np.datetime64(1, "ps")],
        [datetime.time(12)],
        [datetime.datetime(2024, 1, 1), datetime.datetime.now(datetime.timezone.utc)],
        [np.timedelta64(1, "s")],
        [np.bytes_(b"a")],
        [1j],
    ],
    ids=lambda items: ascii(items)[:40],
)
def test_what_would_be_changed_is_refused(client, items):
    objects = np.fromiter(items, object)
    for data in (items, objects):
        with pytest.raises((TypeError, clerkd.RequestError)):
            client.sort(data)


def assert_same_masked(actual, expected):
    assert np.ma.getmaskarray(actual).tolist() == np.ma.getmaskarray(expected).tolist()
    assert actual.dtype.kind == "U" or actual.dtype == expected.dtype
    assert np.ma.array(actual).tolist() == expected.tolist()


@pytest.mark.parametrize("copies", [1, 700])
@pytest.mark.parametrize(
    "values",
    [
        np.array([2**64 - 1, 7, 2**53 + 1], "uint64"),
        np.array([-128, 7, 0], "int8"),
        np.array([True, True, False]),
        np.array(["", "hidden", "NaN"]),
    ],
    ids=lambda values: str(values.dtype),
)
def test_masked_arrays_come_back_as_they_went(client, values, copies):
    masked = np.ma.array(np.tile(values, copies), mask=np.tile([0, 1, 0], copies))
    stored = client.upload(masked)
    assert stored.description["missing"] == copies
    assert_same_masked(client.download(stored), masked)
    assert_same_masked(client.download(stored, offset=1, limit=2), masked[1:3])
    assert_same_masked(client.sort(-np.arange(len(masked)), masked).values, masked[::-1])
    with pytest.raises(clerkd.RequestError, match="has no value in"):
        client.sort(masked)


@pytest.mark.parametrize("copies", [1, 700])
def test_lists_with_none_bools_and_dates(client, copies):
    day, moment = datetime.date(2024, 2, 29), datetime.datetime(1969, 12, 31, 23, 59, 59, 250)
    east = datetime.datetime(2024, 1, 1, tzinfo=datetime.timezone(datetime.timedelta(hours=1)))
    for items, expected in [
        ([2**53 + 1, None], np.ma.array([2**53 + 1, 0], mask=[0, 1])),
        ([np.ma.masked, 1], np.ma.array([0, 1], mask=[1, 0])),
        (["NaN", None], np.ma.array(["NaN", ""], mask=[0, 1])),
        ([True, None], np.ma.array([True, False], mask=[0, 1])),
        ([True, np.False_], np.array([True, False])),
        ([0.1, None], np.array([0.1, np.nan])),
        ([None, None], np.array([np.nan, np.nan])),
        ([day, None], np.array([day, None], "M8[D]")),
        ([day, moment], np.array([day, moment], "M8[us]")),
        ([east, None], np.array(["2023-12-31T23", "NaT"], "M8[s]")),
        ([np.datetime64(1, "ns"), np.datetime64("NaT")], np.array([1, "NaT"], "M8[ns]")),
    ]:
        for given in (items * copies, np.fromiter(items * copies, object)):
            got = client.sort(np.arange(2 * copies), given).values[-2:]
            assert type(got) is type(expected)
            (assert_same_masked if np.ma.is_masked(expected) else assert_same)(got, expected)


def test_a_mask_over_floats_is_nan_and_plain_bools_stay_bytes(client):
    floats = np.ma.array([0.1, 2], "float32", mask=[0, 1])
    assert_same(client.download(client.upload(floats)), np.array([0.1, np.nan], "float32"))
    assert_same(client.sort(np.array([True, False])).keys, np.array([0, 1], "uint8"))
    with pytest.raises(TypeError, match="2-D uint8 data cannot be masked"):
        client.upload(np.ma.array([[1, 2]], "uint8", mask=[[0, 1]]))
    with pytest.raises(clerkd.RequestError, match="to_pandas"):
        client.download(client.upload(b"a,b\n1,2\n"))


def test_arrays_in_a_list_do_not_pass_for_text(client):
    table, job = client.upload(b"a,b\n1,2\n"), client.scan.submit([1])
    for item in (table, table["a"], job.output("values"), np.arange(2000), np.array(1), ROOT):
        with pytest.raises(TypeError, match="a list cannot hold arrays"):
            client.sort([item, item])


def test_wide_codes_in_fortran_order(client, rng):
    bits = rng.integers(2, size=(40, 64), dtype=np.uint8)
    apart = (bits[:, None] != bits).sum(2)[np.triu_indices(40, 1)]
    result = client.pair_match(np.asfortranarray(np.packbits(bits, axis=1)))
    assert_array_equal(result.histogram, np.bincount(apart, minlength=65))
    with pytest.raises(AttributeError, match="no count; it has histogram"):
        _ = result.count


def test_files_tables_and_warnings(client, tmp_path):
    file = tmp_path / "sales.csv"
    file.write_text("zip,Unit price\n20,1.5\n10,2\n20,4\n")
    table = client.upload(file, "sales #1?.csv", dtype={"zip": "text"}, header=True)
    assert client.array("sales #1?.csv").id == table.id == next(client.arrays()).id
    result = client.reduce_by_key({"columns": {"zip": table["zip"]}}, table["Unit price"])
    assert (result["zip"].tolist(), result.values.tolist()) == (["10", "20"], [2, 5.5])
    result = client.query({"zip": table["zip"], "data": [1, 2, None]}, where="data > 1")
    assert (result["zip"].tolist(), result["data"].tolist()) == (["10"], [2])
    days = client.upload(b"n,day\n1,2/3/24\n", dtype={"day": "date"}, dates="mdy")
    assert str(client.sort(days["day"]).keys[0]) == "2024-02-03"
    file.write_text("b\na\n")
    with pytest.warns(clerkd.UploadWarning, match="header"):
        assert client.sort(file).keys.tolist() == ["a", "b"]


def test_handles_chains_and_leftovers(start):
    daemon = start()
    client, values = clerkd.Client(daemon.url), np.arange(2000)
    daemon.post("/queue/pause")
    first = client.scan.submit(values)
    second = client.count_if.submit(first.output("values"), where="x % 2 == 0")
    doomed = client.submit("scan", values=[1], label="doomed")
    with pytest.raises(clerkd.RequestError) as refused:
        client.sort(values, values[1:])
    assert (refused.value.status, refused.value.field) == (400, "values")
    assert list(client.arrays()) == []
    assert not second.done() and second.status == "queued"
    with pytest.raises(TimeoutError):
        second.result(timeout=0.05)
    doomed.cancel()
    with pytest.raises(clerkd.JobError) as cancelled:
        next(client.jobs(label="doomed")).result()
    assert (cancelled.value.code, cancelled.value.job_id) == ("cancelled", doomed.id)
    daemon.post("/queue/resume")
    assert second.result().count == (values.cumsum() % 2 == 0).sum()
    assert_same(client.job(first.id).result()["values"], values.cumsum())
    first.delete()
    assert [job.id for job in client.jobs()] == [doomed.id, second.id]


def test_each_upload_is_attached_to_its_own_job(start, tmp_path):
    daemon = start()
    (file := tmp_path / "é.csv").write_text("n\n1\n2\n")
    requests = [{"kind": "scan", "values": each} for each in (np.arange(2000), [1], file)]
    first, _, last = clerkd.Client(daemon.url).submit_many(requests)
    for job, name, total in ((first, None, 1999000), (last, "é.csv", 3)):
        request = job.record["request"]
        attachment = daemon.get(f"/arrays/{request['values']}/attachment")
        assert attachment == {"job": job.id, "kept": True, "file": name}
        assert daemon.run(**request)["values"][-1] == total


def test_a_steps_output_is_passed_like_any_array(start, rng):
    client = clerkd.Client(start().url)
    keys, weights = rng.integers(50, size=(2, 5000))
    client.upload(weights, "sort_0")  # which the first step must not hide
    pipeline = client.pipeline()
    ordered = pipeline.sort(keys, client.array("sort_0"))
    sums = pipeline.scan(ordered["values"])
    pipeline.reduce_by_key(
        {"columns": {"key": ordered["keys"]}},
        sums,
        op="max",
        columns={"w": "sort_0"},
        where="w > 9",
    )
    result = pipeline.run(label="whole", priority=3)

    order, kept = np.argsort(keys, kind="stable"), weights > 9
    expected = grouped({"key": keys[order][kept]}, weights[order].cumsum()[kept], ["max"])
    assert_same({"key": result.key, "max": result.values}, expected)
    record = result.job.record
    assert (record["label"], record["priority"]) == ("whole", 3)
    assert [step["kind"] for step in record["steps"]] == ["sort", "scan", "reduce_by_key"]
    assert len(list(client.jobs())) == len(list(client.arrays())) == 1


def test_steps_as_dicts(client):
    values = np.arange(3000)
    steps = [{"name": "s", "kind": "sort", "keys": -values}, {"kind": "scan", "values": "s:keys"}]
    assert_same(client.run("pipeline", steps=steps).values, np.sort(-values).cumsum())
    job = client.pipeline.submit(steps, label="dicts")
    assert isinstance(job.result(), clerkd.ScanResult) and job.record["label"] == "dicts"


def test_misused_pipelines(client):
    pipeline = client.pipeline()
    with pytest.raises(clerkd.RequestError, match="1 to 32"):
        pipeline.run()
    step = pipeline.sort([2, 1])
    for outsider in (client, client.pipeline()):
        for output in (step, step["keys"], {"columns": {"a": step["keys"]}}):
            with pytest.raises(TypeError, match="later step of its own pipeline"):
                outsider.reduce_by_key(output, op="count")
    with pytest.raises(TypeError, match="label is for the whole pipeline"):
        pipeline.scan(step, label="mine")
    with pytest.raises(TypeError, match="name an output"):
        list(step)
    pipeline.scan(step["sums"])
    with pytest.raises(clerkd.RequestError, match="are: keys") as refused:
        pipeline.run()
    assert refused.value.field == "steps[1].values"


def test_a_failed_job_raises_the_daemons_error(client):
    with pytest.raises(clerkd.JobError) as failed:
        client.pair_match([1, 1, 1], k=0, output="pairs", max_pairs=1)
    error = pickle.loads(pickle.dumps(failed.value))
    assert (error.code, error.details["count"]) == ("too_many_pairs", 3)
    assert client.job(error.job_id).status == "failed"


def test_many_jobs_pages_threads_and_forks(client):
    jobs = client.submit_many(
        {"kind": "scan", "values": np.array([n, n]), "label": "many"} for n in range(130)
    )
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda job: job.result().values[1], jobs)) == list(range(0, 260, 2))
    if (child := os.fork()) == 0:
        try:
            os._exit(not all(client.job(job.id).id == job.id for job in jobs))
        finally:
            os._exit(1)
    assert [job.id for job in client.jobs(label="many")] == [job.id for job in reversed(jobs)]
    assert os.waitpid(child, 0)[1] == 0


def test_each_step_survives_a_broken_connection_and_the_job_runs_once(release, client, tmp_path):
    np.save(tmp_path / "values.npy", values := np.arange(5000))
    with Relay(release, *FAULT_AT_EACH_STEP) as relay:
        result = clerkd.Client(relay.url).scan(tmp_path / "values.npy", label="once")
        assert_same(result.values, values.cumsum())
    assert relay.faults == [] and len(list(client.jobs(label="once"))) == 1
    refused, repeated = relay.times("POST /arrays")
    assert repeated - refused >= 1
    with Relay(release, ("DELETE", "lost")) as relay:
        clerkd.Client(relay.url).upload(values).delete()
    assert len(relay.times("DELETE")) == 2


def test_a_download_goes_on_where_it_broke_and_never_joins_two_arrays(release):
    release.upload(values := np.arange(5000), "moving")
    with Relay(release, ("GET", "cut"), ("GET", "cut")) as relay:
        assert_same(clerkd.Client(relay.url).download("moving"), values)
    assert relay.lengths == [40_128, 20_064, 10_032]
    other = np.full((999, 3), 7, "uint8")
    with Relay(release, ("GET", lambda: release.upload(other, "moving")), ("GET", "cut")) as relay:
        assert_same(clerkd.Client(relay.url).download("moving"), other)


def test_rows_are_appended_once_though_answers_are_lost(release):
    append = "POST /arrays/readings/append"
    with Relay(release, (append, "lost"), (append, "cut")) as relay:
        client = clerkd.Client(relay.url)
        first = client.append("readings", np.array([1, 2], "int8"))
        client.append("readings", np.ma.array([300, 0], mask=[0, 1]))
        assert client.download("readings").tolist() == [1, 2, 300, None]
        assert client.download(first).tolist() == [1, 2]
    assert relay.faults == []


@pytest.mark.parametrize("unit", ["D", "s", "ms", "us", "ns"])
def test_datetime64_comes_back_as_it_went(client, unit):
    times = np.array([1_234_567, "NaT", -1], f"M8[{unit}]")
    assert_same(client.download(client.upload(times)), times)
    assert_same(client.sort([0, 1, 2], times).values, times)
    masked = np.ma.array(times[[0, 0, 2]], mask=[0, 1, 0])
    assert_same(client.download(client.upload(masked)), times)


def test_giving_up(release):
    with Relay(release, ("GET", "busy"), ("GET", "foreign")) as relay:
        with pytest.raises(clerkd.UnreachableError) as busy:
            clerkd.Client(relay.url, retry_s=0.5).devices()
        assert busy.value.code == "overloaded"
        with pytest.raises(clerkd.UnreachableError, match="does not answer as clerkd"):
            clerkd.Client(relay.url).devices()
    with dead_url() as url, pytest.raises(ConnectionError, match="start clerkd"):
        clerkd.Client(url, retry_s=3600).devices()


def test_waiting_outlasts_a_crash_and_idle_connections_are_replaced(start):
    daemon = start("--idle-timeout", "1s")
    daemon.post("/queue/pause")
    job = clerkd.Client(daemon.url).scan.submit([1, 2])
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(job.result)
        until(waiting.running)
        restart_in_place(daemon)
        daemon.post("/queue/resume")
        assert waiting.result().values.tolist() == [1, 3]
    impatient = clerkd.Client(daemon.url, retry_s=0)
    assert impatient.devices()
    time.sleep(2.2)
    assert impatient.devices()


def test_tokens_and_tls(start, tmp_path, monkeypatch):
    daemon, certificate = start_locked(start, tmp_path)
    with pytest.raises(clerkd.UnreachableError, match="certificate"):
        clerkd.Client(daemon.url, "writer").devices()
    monkeypatch.setenv("CLERKD_CA_FILE", str(certificate))
    for token, status in (("wrong", 401), ("reader", 403)):
        with pytest.raises(clerkd.RequestError) as refused:
            clerkd.Client(daemon.url, token).upload(np.zeros(4_000_000))
        assert refused.value.status == status
    monkeypatch.setenv("CLERKD_TOKEN", "writer")
    assert clerkd.Client(daemon.url).scan([1, 2]).values.tolist() == [1, 3]


def test_the_manuals_examples():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/clients.md").read_text(), re.S)
    blocks = [block for block in blocks if "pandas" not in block]  # test_python_frames.py runs it
    assert len(blocks) == 4
    exec("\n".join(blocks), {})


def test_a_table_is_a_file_a_matrix_or_lists(client, tmp_path):
    ticket = [4, 21, 43, 60, 82, 13, 27, 35, 56, 74, 9, 18, 48, 67, 90]
    (tmp_path / "hall.csv").write_text(",".join(map(str, ticket)) + ",Ann\n")
    for table, name in [(tmp_path / "hall.csv", "Ann"), (np.array([ticket]), 0), ([ticket], 0)]:
        result = client.bingo(balls=90, own_cards=table, draws=ticket[:5])
        assert (result.card.tolist(), result.calls.tolist()) == ([name], [5])
