"""The table G1 of the DuckDB Labs db-benchmark. Each column is uniform and independent."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

TEXT_DIGITS = {"id1": 3, "id2": 3, "id3": 10}


def numbers(rows: int, groups: int = 100) -> dict[str, NDArray[Any]]:
    """Its columns, with the number that it spells in place of each text."""
    rng = np.random.default_rng(239)
    many = max(rows // groups, 1)
    highest = dict(id1=groups, id2=groups, id3=many, id4=groups, id5=groups, id6=many, v1=5, v2=15)
    columns: dict[str, NDArray[Any]] = {
        name: rng.integers(1, high + 1, rows) for name, high in highest.items()
    }
    columns["v3"] = rng.integers(0, 100_000_001, rows) / 1e6
    return columns


def write(path: Path, columns: dict[str, NDArray[Any]]) -> None:
    """Saves what numbers() gave, as CSV or Parquet according to the path's suffix."""
    import duckdb

    select = ", ".join(
        f"printf('id%0{TEXT_DIGITS[name]}d', {name}) AS {name}" if name in TEXT_DIGITS else name
        for name in columns
    )
    with duckdb.connect() as connection:
        connection.register("numbers", columns)
        connection.execute(f"COPY (SELECT {select} FROM numbers) TO '{path}'")
