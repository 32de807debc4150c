"""Uploads: CSVs, loaded and grouped, beside DuckDB and pandas, and a .npy beside cp and sync."""

import contextlib
import json
import os
import subprocess
import threading
import time
from pathlib import Path

import g1
import numpy as np
from harness import Daemon

G1_ROWS = 1_000_000
CSV_ROWS = 10_000_000
STATIONS = 413
NPY_BYTES = 1 << 30
BIG_UPLOAD_BYTES = 2 * 10**9
RUNS = 3


def put(daemon, path):
    command = ["curl", "-sS", "--fail-with-body", "-T", path, f"{daemon.url}/arrays/bench"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def delete(daemon):
    daemon.request("DELETE", "/arrays/bench").expect(204)


def fastest(contenders):
    """Each one's best time in seconds. They take turns, so that noise falls on all alike."""
    times = {name: [] for name in contenders}
    for _ in range(1 + RUNS):
        for name, (attempt, check) in contenders.items():
            os.sync()
            started = time.perf_counter()
            answer = attempt()
            times[name].append(time.perf_counter() - started)
            check(answer)
    return {name: min(seconds[1:]) for name, seconds in times.items()}


def write_stations(path, rows):
    """Writes name;number rows. Returns the names, and the columns with each name as its index."""
    import duckdb

    rng = np.random.default_rng(239)
    letters = list("abcdefghijklmnopqrstuvwxyzé")
    names = sorted({"".join(rng.choice(letters, rng.integers(5, 15))) for _ in range(STATIONS)})
    columns = {
        "name": rng.integers(0, len(names), rows),
        "number": rng.integers(-999, 1000, rows) / 10,
    }
    with duckdb.connect() as connection:
        connection.register("numbers", columns)
        select = f"SELECT {names}[name + 1] AS name, number FROM numbers"
        connection.execute(f"COPY ({select}) TO '{path}' (DELIMITER ';')")
    return names, columns


def group_csv(bench):
    import duckdb
    import pandas as pd

    path = bench.scratch / "stations.csv"
    names, columns = write_stations(path, CSV_ROWS)
    keys = columns["name"]
    groups = np.split(columns["number"][np.argsort(keys)], np.cumsum(np.bincount(keys))[:-1])
    expected = [[group.min(), group.mean(), group.max()] for group in groups]
    ops, uploads = ["min", "mean", "max"], []

    def with_clerkd():
        started = time.perf_counter()
        put(bench.daemon, path)
        uploads.append(time.perf_counter() - started)
        record = bench.daemon.job("reduce_by_key", keys="bench:name", values="bench:number", op=ops)
        table = bench.daemon.get(f"/arrays/job_{record['id']}/data")
        return table["keys"], np.transpose([table[op] for op in ops])

    def with_pandas():
        table = pd.read_csv(path, sep=";").groupby("name")["number"].agg(ops)
        return table.index.tolist(), table.to_numpy()

    def with_duckdb():
        query = "SELECT name, min(number), avg(number), max(number) FROM read_csv(?) GROUP BY name"
        rows = sorted(duckdb.execute(query, [str(path)]).fetchall())
        return [row[0] for row in rows], [row[1:] for row in rows]

    def check(answer):
        assert answer[0] == names
        np.testing.assert_allclose(answer[1], expected, rtol=0, atol=1e-9)

    def check_and_delete(answer):
        check(answer)
        delete(bench.daemon)

    seconds = fastest(
        {
            "clerkd": (with_clerkd, check_and_delete),
            "pandas": (with_pandas, check),
            "DuckDB": (with_duckdb, check),
        }
    )
    figures = ", ".join(f"{name} {taken:.2f} s" for name, taken in seconds.items())
    print(f"{'10^7 CSV rows to groups':<48} {figures}; the upload alone {min(uploads):.2f} s")
    path.unlink()


def load_beside_duckdb(bench, title, path, key, columns):
    """Each one's totals by the text column `key` are checked against the numbers that were saved.

    In `columns` a text is a number that sorts as the text does.
    """
    import duckdb

    summed = [name for name in columns if name != key and name not in g1.TEXT_DIGITS]
    used = np.bincount(columns[key]) > 0
    totals = {name: np.bincount(columns[key], columns[name])[used] for name in summed}

    def check_clerkd(description):
        assert description["rows"] == len(columns[key])
        for name in summed:
            record = bench.daemon.job("reduce_by_key", keys=f"bench:{key}", values=f"bench:{name}")
            sums = bench.daemon.download(f"job_{record['id']}:values")
            np.testing.assert_allclose(sums, totals[name], rtol=1e-9, atol=1e-6)
            bench.daemon.request("DELETE", f"/jobs/{record['id']}").expect(204)
        delete(bench.daemon)

    def with_duckdb():
        return duckdb.connect().execute("CREATE TABLE t AS FROM read_csv(?)", [str(path)])

    def check_duckdb(connection):
        for name in summed:
            query = f"SELECT sum({name})::DOUBLE AS sums FROM t GROUP BY {key} ORDER BY {key}"
            sums = connection.execute(query).fetchnumpy()["sums"]
            np.testing.assert_allclose(sums, totals[name], rtol=1e-9, atol=1e-6)
        connection.close()

    seconds = fastest(
        {
            "clerkd": (lambda: put(bench.daemon, path), check_clerkd),
            "DuckDB": (with_duckdb, check_duckdb),
        }
    )
    figures = ", ".join(f"{name} {taken * 1e3:.0f} ms" for name, taken in seconds.items())
    bench.say(
        f"load {title}, {path.stat().st_size / 1e6:.0f} MB of CSV",
        f"{figures} ({seconds['DuckDB'] / seconds['clerkd']:.2f} of its rate)",
    )
    path.unlink()


def load_csvs(bench):
    scale = 10 if bench.on_gpu else 1
    path = bench.scratch / "load.csv"
    columns = g1.numbers(scale * G1_ROWS)
    g1.write(path, columns)
    load_beside_duckdb(bench, "G1", path, "id3", columns)
    _, columns = write_stations(path, scale * CSV_ROWS)
    load_beside_duckdb(bench, "name;number", path, "name", columns)


def upload_npy(bench):
    path, copy = bench.scratch / "values.npy", bench.scratch / "copy.npy"
    values = np.random.default_rng(239).integers(0, 1000, NPY_BYTES // 4, dtype="int32")
    np.save(path, values)

    def check(description):
        tail = bench.daemon.get(f"/arrays/bench/data?offset={len(values) - 1000}")
        assert description["shape"] == [len(values)] and tail == values[-1000:].tolist()
        delete(bench.daemon)

    def copy_and_sync():
        subprocess.run(["cp", "--reflink=never", path, copy], check=True)
        subprocess.run(["sync", copy], check=True)

    seconds = fastest(
        {
            "clerkd": (lambda: put(bench.daemon, path), check),
            "cp and sync": (copy_and_sync, lambda _: copy.unlink()),
        }
    )
    figures = ", ".join(f"{name} {NPY_BYTES / s / 1e6:.0f} MB/s" for name, s in seconds.items())
    print(f"{'1 GiB .npy upload':<48} {figures} ({seconds['cp and sync'] / seconds['clerkd']:.0%})")
    path.unlink()


@contextlib.contextmanager
def watching(daemon):
    """Samples the front's resident bytes, and how long /health takes, while the block runs."""
    resident, waits, done = [], [], threading.Event()

    def sample():
        pages = int(Path(f"/proc/{daemon.process.pid}/statm").read_text().split()[1])
        resident.append(pages * os.sysconf("SC_PAGE_SIZE"))
        started = time.perf_counter()
        daemon.get("/health")
        waits.append(time.perf_counter() - started)

    def keep_sampling():
        while not done.wait(0.02):
            sample()

    sample()
    watcher = threading.Thread(target=keep_sampling)
    watcher.start()
    try:
        yield resident, waits
    finally:
        done.set()
        watcher.join()


def upload_big_csv(bench):
    path = bench.scratch / "big.csv"
    rows = 100_000
    piece = "".join(f"shop {i % 997},{i * 7919},{i / 8}\n" for i in range(rows)).encode()
    for size in (BIG_UPLOAD_BYTES // 10, BIG_UPLOAD_BYTES):
        with open(path, "wb") as out:
            out.writelines([piece] * (size // len(piece)))
        os.sync()
        # A fresh daemon, because one that has worked has freed memory to reuse.
        with Daemon(bench.scratch / "fresh") as daemon, watching(daemon) as (resident, waits):
            started = time.perf_counter()
            assert put(daemon, path)["rows"] == size // len(piece) * rows
            seconds = time.perf_counter() - started
            delete(daemon)
        print(
            f"{f'{size / 1e9:g} GB CSV upload':<48} {seconds:.1f} s, "
            f"the front's memory up {(max(resident) - resident[0]) / 1e6:.0f} MB, "
            f"/health within {max(waits) * 1e3:.0f} ms"
        )
    path.unlink()


def run(bench):
    load_csvs(bench)
    group_csv(bench)
    upload_npy(bench)
    upload_big_csv(bench)
