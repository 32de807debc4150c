"""Queries in DuckDB's words, with the order that `query` promises."""

import re

import tables

REWRITES = [
    (r"\bismissing\(", "is_missing("),
    (r"\bweekday\(", "isodow("),
    (r"\bstartswith\(", "starts_with("),
    (r"\bdate\(", "to_date("),
    (r"\blog\(", "ln("),
    (r"\bstd\(", "stddev_samp("),
    (r"\bvar\(", "var_samp("),
    (r"\bcount_distinct\(", "count(DISTINCT "),
    (r"\bmedian\((\w+)\)", r"quantile(\1, 0.5)"),
    (r"\bquantile\((\w+), ([\d.]+)\)", r"quantile_cont(\1::DOUBLE, \2::DOUBLE)"),
    (r"\b(first|last)\((\w+)\)", r"\1(\2 ORDER BY rowid) FILTER (\2 IS NOT NULL)"),
    (r"^(.+) if (.+) else (.+)$", r"CASE WHEN \2 THEN \1 ELSE \3 END"),
]
MACROS = "CREATE MACRO is_missing(x) AS x IS NULL; CREATE MACRO to_date(x) AS x::DATE"
AGGREGATE = r"\b(count|sum|mean|min|max|var|std|median|quantile|corr|first|last)\w*\("


def spelled(expression):
    for pattern, replacement in REWRITES:
        expression = re.sub(pattern, replacement, expression)
    return expression


def named(field):
    return field if isinstance(field, dict) else {name: name for name in field}


def to_sql(table, where="true", by=(), select=None, order_by=(), limit=None, per=()):
    by = named(by)
    select = named((() if by else list(table)) if select is None else select)
    outputs = [*by.items(), *select.items()]
    columns = [f'{spelled(text)} AS "_{name}"' for name, text in outputs]
    if by or any(re.search(AGGREGATE, text) for text in select.values()):
        rest, order = "GROUP BY ALL", [f'"_{name}" NULLS LAST' for name in by] or ["1"]
    else:
        columns, rest, order = [*columns, "rowid AS place"], "", ["place"]
    given = [f'"_{name.lstrip("-")}" {"DESC" * (name[0] == "-")} NULLS LAST' for name in order_by]
    order = ", ".join(given + order)
    rows = f"SELECT {', '.join(columns)} FROM t WHERE {spelled(where)} {rest}"
    partition = "PARTITION BY " + ", ".join(f'"_{name}"' for name in per) if per else ""
    kept = f"QUALIFY row_number() OVER ({partition} ORDER BY {order}) <= {limit}"
    names = ", ".join(f'"_{name}" AS "{name}"' for name, _ in outputs)
    return f"SELECT {names} FROM ({rows}) {kept * (limit is not None)} ORDER BY {order}"


class Twins:
    """One table, in a daemon and in DuckDB."""

    def __init__(self, daemon, table):
        self.daemon, self.table = daemon, table
        self.ref = tables.upload(daemon, table)
        self.duck = tables.database(t=table)
        self.duck.execute(MACROS)

    def compare(self, record, fields):
        wanted = tables.expected(self.duck, to_sql(self.table, **fields))
        actual = tables.answer(self.daemon, record)
        tables.assert_same_table(actual, wanted, rtol=1e-12, atol=1e-12, context=fields)

    def check(self, **fields):
        record = self.daemon.job("query", table=self.ref, **fields)
        self.compare(record, fields)
        return record
