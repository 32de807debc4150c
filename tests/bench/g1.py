"""The table G1 of the DuckDB Labs db-benchmark. Each column is uniform and independent."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

TEXT_DIGITS = {"id1": 3, "id2": 3, "id3": 10}


def highest(rows: int, groups: int) -> dict[str, int]:
    """Each column but v3 counts from 1 to this."""
    many = max(rows // groups, 1)
    return dict(id1=groups, id2=groups, id3=many, id4=groups, id5=groups, id6=many, v1=5, v2=15)


def numbers(rows: int, groups: int = 100) -> dict[str, NDArray[Any]]:
    """Its columns, with the number that it spells in place of each text."""
    rng = np.random.default_rng(239)
    columns: dict[str, NDArray[Any]] = {
        name: rng.integers(1, high + 1, rows) for name, high in highest(rows, groups).items()
    }
    columns["v3"] = rng.integers(0, 100_000_001, rows) / 1e6
    return columns


def sort_keys(codes: dict[str, NDArray[Any]], counts: dict[str, int]) -> None:
    """By id1 to id5, which hardly any two rows share. The rest are independent, so they stay."""
    names = ["id1", "id2", "id3", "id4", "id5"]
    packed = np.ravel_multi_index([codes[name] for name in names], [counts[name] for name in names])
    packed.sort()
    for name in reversed(names):
        packed, rest = np.divmod(packed, counts[name])
        codes[name][:] = rest


def arrow_table(rows: int, groups: int = 100, missing: float = 0, is_sorted: bool = False) -> Any:
    """Made quickly, on a thread for each column: with narrow integers, and text as dictionaries."""
    import pyarrow as pa
    import pyarrow.compute as pc

    counts = {**highest(rows, groups), "v3": 100_000_001}
    rngs = dict(zip(counts, map(np.random.default_rng, range(239, 248))))

    def draw(name: str) -> NDArray[Any]:
        return rngs[name].integers(
            counts[name], size=rows, dtype="i1" if counts[name] < 128 else "i4"
        )

    def finish(name: str) -> Any:
        mask = rngs[name].random(rows, "f4") < missing if missing else None
        if name not in TEXT_DIGITS:
            return pa.array(codes[name] / 1e6 if name == "v3" else codes[name] + 1, mask=mask)
        digits = pa.array(np.arange(1, counts[name] + 1)).cast(pa.string())
        words = pc.binary_join_element_wise("id", pc.ascii_lpad(digits, TEXT_DIGITS[name], "0"), "")
        return pa.DictionaryArray.from_arrays(pa.array(codes[name], mask=mask), words, safe=False)

    with ThreadPoolExecutor(len(counts)) as pool:
        codes = dict(zip(counts, pool.map(draw, counts)))
        if is_sorted:
            sort_keys(codes, counts)
        return pa.table(dict(zip(counts, pool.map(finish, counts))))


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
