"""query and join, by the client's clock, beside DuckDB on every core, which checks each answer.

`--only` picks parts, and among G1's questions: `bench.py query --only g1,missing,q1,q3`. DuckDB has
the tables in memory, with text as VARCHAR, and keeps each answer as a table.
"""

import contextlib
import json
import mmap
import os
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from urllib.parse import quote

import duckdb
import g1
import numpy as np
import pyarrow as pa

RUNS = 7
PATIENCE_MS = 1000  # no more warm runs, once they have taken this long
BATCH_ROWS = 1 << 20
WHOLE_ROWS = 3_000_000  # a longer answer is checked by its count, its sums and three stretches
STRETCH_ROWS = 50_000
READ_BYTES_PER_MS = 3e9
PREAMBLE = """
SET enable_progress_bar = false;
CREATE MACRO known(x) AS nullif(x::DOUBLE, 'NaN');
CREATE MACRO is_close(x, y) AS
    coalesce(abs(known(x) - known(y)) <= 1e-12 + 1e-11 * abs(known(y)),
             known(x) IS NULL AND known(y) IS NULL);
"""
FAILURES = []


@dataclass
class Question:
    job: dict
    sql: str
    keys: list  # the answer's columns that must be equal; the others may be rounded


def grouping(by, **outputs):
    """Each output is an expression that both understand, or a pair: ours, and DuckDB's."""
    pairs = {
        name: (each, each) if isinstance(each, str) else each for name, each in outputs.items()
    }
    select = ", ".join([*by, *(f'{theirs} AS "{name}"' for name, (_, theirs) in pairs.items())])
    job = {"kind": "query", "table": "x", "select": {name: pairs[name][0] for name in pairs}}
    if by:
        job["by"] = by
    return Question(job, f"SELECT {select} FROM x GROUP BY ALL", by)


def where(question, condition):
    question.job["where"] = condition
    question.sql = question.sql.replace("GROUP BY", f"WHERE {condition} GROUP BY")
    return question


G1 = {
    "q1": grouping(["id1"], v1="sum(v1)"),
    "q2": grouping(["id1", "id2"], v1="sum(v1)"),
    "q3": grouping(["id3"], v1="sum(v1)", v3="mean(v3)"),
    "q4": grouping(["id4"], v1="mean(v1)", v2="mean(v2)", v3="mean(v3)"),
    "q5": grouping(["id6"], v1="sum(v1)", v2="sum(v2)", v3="sum(v3)"),
    "q6": grouping(["id4", "id5"], median_v3="median(v3)", sd_v3=("std(v3)", "stddev(v3)")),
    "q7": grouping(["id3"], range_v1_v2="max(v1) - min(v2)"),
    "q8": Question(
        {
            "kind": "query",
            "table": "x",
            "where": "not ismissing(v3)",
            "select": ["id6", "v3"],
            "order_by": ["-v3"],
            "limit": 2,
            "per": ["id6"],
        },
        "SELECT id6, v3 FROM x WHERE v3 IS NOT NULL "
        "QUALIFY row_number() OVER (PARTITION BY id6 ORDER BY v3 DESC) <= 2",
        ["id6"],
    ),
    "q9": grouping(["id2", "id4"], r2="corr(v1, v2) ** 2"),
    "q10": grouping([f"id{n}" for n in range(1, 7)], v3="sum(v3)", count="count()"),
}
VARIANTS = {
    "g1": {},
    "sorted": {"is_sorted": True},
    "k2": {"groups": 2},
    "k10": {"groups": 10},
    "missing": {"missing": 0.05},
}

YEAR = "l_shipdate >= '1994-01-01' and l_shipdate < '1995-01-01'"
Q6_FILTER = f"{YEAR} and l_discount >= 0.05 and l_discount <= 0.07 and l_quantity < 24"
TPCH = {
    "Q1": where(
        grouping(
            ["l_returnflag", "l_linestatus"],
            sum_qty="sum(l_quantity)",
            sum_base_price="sum(l_extendedprice)",
            sum_disc_price="sum(l_extendedprice * (1 - l_discount))",
            sum_charge="sum(l_extendedprice * (1 - l_discount) * (1 + l_tax))",
            avg_qty="mean(l_quantity)",
            avg_price="mean(l_extendedprice)",
            avg_disc="mean(l_discount)",
            count_order="count()",
        ),
        "l_shipdate <= '1998-09-02'",
    ),
    "Q6": where(grouping([], revenue="sum(l_extendedprice * l_discount)"), Q6_FILTER),
}
DECIMALS = ["l_quantity", "l_extendedprice", "l_discount", "l_tax"]
OTHERS = ["l_returnflag", "l_linestatus", "l_shipdate"]

JOIN = Question(
    {
        "kind": "pipeline",
        "steps": [
            {"name": "joined", "kind": "join", "a": "x", "b": "y", "on": ["k"]},
            {"kind": "query", "table": "joined", "select": {"total": "sum(v * w)"}},
        ],
    },
    "SELECT sum(v * w) AS total FROM x JOIN y USING (k)",
    [],
)


def timed(function):
    started = time.perf_counter()
    answer = function()
    return answer, (time.perf_counter() - started) * 1e3


def repeated(function, discard):
    """The answers and times of a first run and some warm ones. The last answer is kept."""
    runs = [timed(function)]
    while len(runs) <= RUNS and sum(ms for _, ms in runs[1:]) < PATIENCE_MS:
        discard(runs[-1][0])
        runs.append(timed(function))
    return zip(*runs)


class Contest:
    """The same tables in the daemon and in DuckDB, for as long as it is open."""

    def __init__(self, bench, title):
        self.bench, self.daemon, self.title = bench, bench.daemon, title
        self.duck = duckdb.connect(config={"temp_directory": str(bench.scratch / "duckdb")})
        self.duck.execute(PREAMBLE)
        self.names = []

    def close(self):
        self.duck.close()
        for name in self.names:
            self.daemon.request("DELETE", f"/arrays/{name}")

    def share(self, name, columns="*"):
        """Sends DuckDB's table to the daemon, as Parquet, which both handle on every core."""
        path = self.bench.scratch / "table.parquet"
        self.duck.execute(f"COPY (SELECT {columns} FROM {name}) TO '{path}'")
        self.names.append(name)
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as pages:
            path.unlink()
            with memoryview(pages) as body:
                return self.daemon.upload(body, name)

    def load(self, name, table):
        """Integers are int64 on both sides, as they would be from a CSV."""
        integers = [field.name for field in table.schema if pa.types.is_integer(field.type)]
        widened = ", ".join(f"{column}::BIGINT AS {column}" for column in integers)
        self.duck.register("given", pa.Table.from_batches(table.to_batches(BATCH_ROWS)))
        self.duck.execute(f"CREATE TABLE {name} AS SELECT * REPLACE ({widened}) FROM given")
        self.duck.unregister("given")
        self.share(name)

    def download(self, ref, options=""):
        path = f"/arrays/{quote(ref, safe='')}/data?format=arrow{options}"
        response = self.daemon.request("GET", path)
        assert response.status == 200, response.body
        return pa.ipc.open_stream(response.body).read_all()

    def scalar(self, sql):
        return self.duck.execute(sql).fetchall()[0][0]

    def check(self, question, record):
        """Compares the job's answer with DuckDB's table `answer`."""
        names = [row[0] for row in self.duck.execute("DESCRIBE answer").fetchall()]
        assert list(record["result"]) == names, f"the columns are {list(record['result'])}"
        rows, expected = (
            record["result"][names[0]]["shape"][0],
            self.scalar("SELECT count() FROM answer"),
        )
        assert rows == expected, f"{rows} rows, where DuckDB has {expected}"

        values = [name for name in names if name not in question.keys]
        ref, is_whole = f"job_{record['id']}", rows <= WHOLE_ROWS
        starts = [0, rows // 2, rows - STRETCH_ROWS]
        parts = [""] if is_whole else [f"&offset={at}&limit={STRETCH_ROWS}" for at in starts]
        self.duck.register("ours", pa.concat_tables(self.download(ref, part) for part in parts))
        alike = [f"a.{key} IS NOT DISTINCT FROM b.{key}" for key in question.keys]
        alike += [f'is_close(a."{name}", b."{name}")' for name in values]
        for a, b in [("ours", "answer"), ("answer", "ours")][: 1 + is_whole]:
            odd = f"FROM {a} a ANTI JOIN {b} b ON {' AND '.join(alike)} LIMIT 1"
            found = self.duck.execute(odd).fetchall()
            assert not found, f"only {'DuckDB' if a == 'answer' else 'clerkd'} has {found}"
        for name in [] if is_whole else values:
            self.duck.register("ours", self.download(f"{ref}:{name}").rename_columns(["v"]))
            sums = f'(SELECT fsum(known(v)) FROM ours), (SELECT fsum(known("{name}")) FROM answer)'
            assert self.scalar(f"SELECT is_close({sums})"), f"the sums of {name} differ"

    def run_job(self, body):
        record = self.daemon.post("/jobs?wait=60", body).json
        assert "id" in record, record["error"]["message"]
        record = self.daemon.wait(record)
        assert record["status"] == "succeeded", record["error"]["message"]
        return record

    def delete_job(self, record):
        self.daemon.request("DELETE", f"/jobs/{record['id']}").expect(204)

    def ask(self, name, question, note=""):
        """Prints a line, and returns how many times as fast as DuckDB we are; None on a failure."""
        label, body = f"{self.title}, {name}", json.dumps(question.job)
        with reporting(self.bench, label), contextlib.ExitStack() as cleanup:
            records, times = repeated(lambda: self.run_job(body), self.delete_job)
            cleanup.callback(self.delete_job, records[-1])
            cleanup.callback(self.duck.execute, "DROP TABLE IF EXISTS answer")
            _, theirs = repeated(
                lambda: self.duck.execute(f"CREATE TABLE answer AS {question.sql}"),
                lambda _: self.duck.execute("DROP TABLE answer"),
            )
            warm, peer = statistics.median(times[1:]), statistics.median(theirs[1:])
            compute = statistics.median(each["timings_ms"]["compute"] for each in records[1:])
            steps = records[-1].get("steps") or []
            ways = [f"{step['algorithm']} ({step['compute_ms']:.2f} ms)" for step in steps]
            self.bench.say(
                label,
                f"first {times[0]:.0f} ms, wait {warm:.1f} ms, compute {compute:.2f} ms"
                f"{note}, DuckDB {peer:.1f} ms ({peer / warm:.2f}x), "
                f"by {' and '.join(ways) or records[-1]['algorithm']}",
            )
            self.check(question, records[-1])
            return peer / warm
        return None


@contextlib.contextmanager
def reporting(bench, label):
    """A failure ends only its own part, and is remembered."""
    try:
        yield
    except (AssertionError, OSError, duckdb.Error, subprocess.CalledProcessError) as error:
        FAILURES.append(label)
        bench.say(label, f"FAILED: {str(error)[:400]}")


@contextlib.contextmanager
def contest(bench, title):
    with reporting(bench, title), contextlib.closing(Contest(bench, title)) as made:
        yield made


def run_g1(bench, variant):
    title = "G1" if variant == "g1" else f"G1 {variant}"
    with contest(bench, title) as tables:
        table, making = timed(lambda: g1.arrow_table(bench.table_rows, **VARIANTS[variant]))
        _, loading = timed(lambda: tables.load("x", table))
        table = None
        bench.say(
            f"{title}, {bench.table_rows:,} rows",
            f"made in {making / 1e3:.1f} s, loaded by both in {loading / 1e3:.1f} s",
        )
        asked = [name for name in G1 if name in bench.only] or list(G1)
        ratios = [tables.ask(name, G1[name]) for name in asked if name != "q10"]
        if len(ratios) == 9 and all(ratios):
            mean = statistics.geometric_mean(ratios)
            text = f"{mean:.2f}x DuckDB as a geometric mean, and {min(ratios):.2f}x at least"
            bench.say(f"{title}, q1 to q9", text)
        if "q10" in asked:
            tables.ask("q10", G1["q10"])


def run_tpch(bench):
    """DuckDB keeps the decimals, and the daemon has the nearest floats."""
    scale, folder = bench.table_rows / 1e7, bench.scratch / "tpch"
    places = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    with contest(bench, f"TPC-H at scale {scale:.3g}") as tables:
        generator = shutil.which("tpchgen-cli", path=places)
        assert generator, "tpchgen-cli is not on the PATH"
        flags = ["--quiet", "-s", str(scale), "--tables", "lineitem", "--output-dir", folder]
        subprocess.run([generator, "parquet", *flags], check=True)
        floats = ", ".join(f"{name}::DOUBLE AS {name}" for name in DECIMALS)
        tables.duck.execute(
            f"CREATE TABLE x AS SELECT {', '.join(DECIMALS + OTHERS)} "
            f"FROM '{folder}/lineitem.parquet'"
        )
        shutil.rmtree(folder)
        columns = tables.share("x", f"* REPLACE ({floats})")["columns"]
        for name, question in TPCH.items():
            named = [each for each in columns if each["name"] in question.sql]
            ms = sum(each["bytes"] for each in named) / READ_BYTES_PER_MS
            tables.ask(name, question, f" ({ms:.2f} ms to read its columns at 3 TB/s)")


def run_join(bench):
    """Each of the many rows matches one of the few."""
    rows, few = bench.table_rows, max(bench.table_rows // 100, 1)
    rng = np.random.default_rng(239)
    picks, v = rng.integers(few, size=rows, dtype="i4"), rng.integers(1, 16, rows, "i1")
    order, w = rng.permutation(few).astype("i4"), rng.integers(1, 100, few, "i1")
    for name, spacing in ("dense", 1), ("sparse", (2**31 - 1) // few):
        with contest(bench, f"join {rows:,} rows to {few:,}") as tables:
            tables.load("x", pa.table({"k": picks * spacing, "v": v}))
            tables.load("y", pa.table({"k": order * spacing, "w": w}))
            tables.ask(f"{name} keys", JOIN)


def run(bench):
    parts = [*VARIANTS, "tpch", "join"]
    unknown = bench.only - {*parts, *G1}
    assert not unknown, f"--only takes {', '.join([*parts, *G1])}"
    chosen = [part for part in parts if part in bench.only] or (["g1"] if bench.only else parts)
    bench.say("DuckDB", f"{duckdb.__version__}, on {len(os.sched_getaffinity(0))} cores")
    for part in chosen:
        if part in VARIANTS:
            run_g1(bench, part)
        else:
            {"tpch": run_tpch, "join": run_join}[part](bench)
    assert not FAILURES, f"these failed: {'; '.join(FAILURES)}"
