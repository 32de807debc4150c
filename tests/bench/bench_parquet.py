"""G1 as Parquet, from the first byte sent to the 201, beside DuckDB loading it into memory."""

import os
import time
from pathlib import Path

import g1
from bench_files import delete, fastest, put

ROWS = 10_000_000


def digest(connection, table):
    """Depends on every value, and on the row that holds it."""
    numbered = f"SELECT row_number() OVER () AS position, * FROM {table}"
    return connection.execute(
        f"SELECT count(*), bit_xor(hash(*COLUMNS(*))) FROM ({numbered})"
    ).fetchall()


def cpu_seconds(daemon):
    """Of the daemon, and of the decoders that it has started and ended."""
    fields = Path(f"/proc/{daemon.process.pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def run(bench):
    import duckdb

    path, back = bench.scratch / "g1.parquet", bench.scratch / "back.parquet"
    g1.write(path, g1.numbers(ROWS))
    expected = digest(duckdb, f"'{path}'")
    cpu = {"clerkd": [], "DuckDB": []}

    def with_clerkd():
        before = cpu_seconds(bench.daemon)
        put(bench.daemon, path)
        cpu["clerkd"].append(cpu_seconds(bench.daemon) - before)

    def check_clerkd(_):
        back.write_bytes(bench.daemon.request("GET", "/arrays/bench/data?format=parquet").body)
        assert digest(duckdb, f"'{back}'") == expected
        back.unlink()
        delete(bench.daemon)

    def with_duckdb():
        before, connection = time.process_time(), duckdb.connect()
        connection.execute(f"CREATE TABLE g1 AS FROM '{path}'")
        cpu["DuckDB"].append(time.process_time() - before)
        return connection

    def check_duckdb(connection):
        with connection:
            assert digest(connection, "g1") == expected

    seconds = fastest(
        {"clerkd": (with_clerkd, check_clerkd), "DuckDB": (with_duckdb, check_duckdb)}
    )
    figures = ", ".join(
        f"{name} {taken:.2f} s ({min(cpu[name]):.2f} s of CPU)" for name, taken in seconds.items()
    )
    bench.say(
        f"G1, 10^7 rows, {path.stat().st_size / 1e6:.0f} MB of Parquet",
        f"{figures}; {seconds['DuckDB'] / seconds['clerkd']:.2f} of its rate",
    )
    path.unlink()
