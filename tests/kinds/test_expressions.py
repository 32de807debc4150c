"""Expressions against NumPy. Python's own parser says how they group."""

import ast
import itertools
import operator
import random

import numpy as np
import pytest
from harness import DTYPES, on_gpu, typed
from samples import mixed, together, words

OCLGRIND_JOBS = [
    {"kind": "count_if", "values": [-(2**63), 0, 70], "where": "x // -1 + x % 0 + (1 << x) > 0.5"}
]

ROWS = 400
NAMES = {np.dtype(dtype).str[1:]: dtype for dtype in DTYPES}
ARITHMETIC = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.remainder,
    ast.BitAnd: np.bitwise_and,
    ast.BitOr: np.bitwise_or,
    ast.BitXor: np.bitwise_xor,
    ast.LShift: np.left_shift,
    ast.RShift: np.right_shift,
}
COMPARISONS = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
BINARY_FORMS = [
    *(
        f"{{}} {symbol} {{}}"
        for symbol in "+ - * / // % & | ^ << >> < <= > >= == != and or".split()
    ),
    "min({}, {})",
    "max({}, {})",
]
UNARY_FORMS = ["-{}", "+{}", "~{}", "not {}", "abs({})", "popcount({})", "isnan({})"]
FORMS = [*BINARY_FORMS, *UNARY_FORMS, "{} < {} <= {}", "{} if {} else {}", "max({}, {}, {})"]
CONSTANTS = "0 1 2 3 7 64 0.1 2.5 1e30 9007199254740993 9223372036854775807".split()


class Model:
    """Evaluates with NumPy. A value is an array of ROWS, or of one element if it is constant."""

    def __init__(self, columns):
        self.columns = columns

    def __call__(self, node):
        return getattr(self, type(node).__name__)(node)

    @staticmethod
    def alike(a, b):
        if "f" not in (a.dtype.kind, b.dtype.kind):
            dtype = "uint64" if "uint64" in (a.dtype.name, b.dtype.name) else "int64"
        else:
            columns = {x.dtype.name for x in (a, b) if len(x) > 1}
            dtype = "float32" if columns == {"float32"} else "float64"
        return a.astype(dtype), b.astype(dtype)

    def compare(self, comparison, a, b):
        if a.dtype.kind == b.dtype.kind == "f":
            return comparison(*self.alike(a, b))
        return comparison(a.astype(object), b.astype(object)).astype(bool)

    def choose(self, condition, a, b):
        return np.where(condition, *((a, b) if a.dtype == b.dtype == bool else self.alike(a, b)))

    def Name(self, node):
        column = self.columns[node.id]
        return column if column.dtype.kind == "f" or column.dtype == "u8" else column.astype("i8")

    def Constant(self, node):
        return np.array([node.value])

    def BinOp(self, node):
        a, b = self(node.left), self(node.right)
        logical = isinstance(node.op, (ast.BitAnd, ast.BitOr, ast.BitXor))
        if isinstance(node.op, ast.Div) and "f" not in (a.dtype.kind, b.dtype.kind):
            a = a.astype("float64")
        if not (logical and a.dtype == b.dtype == bool):
            a, b = self.alike(a, b)
        return ARITHMETIC[type(node.op)](a, b)

    def UnaryOp(self, node):
        a = self(node.operand)
        if isinstance(node.op, ast.Not):
            return a == 0
        if isinstance(node.op, ast.Invert):
            return ~a
        return -self.alike(a, a)[0] if isinstance(node.op, ast.USub) else self.alike(a, a)[0]

    def BoolOp(self, node):
        join = np.logical_and if isinstance(node.op, ast.And) else np.logical_or
        return join.reduce(np.broadcast_arrays(*(self(value) != 0 for value in node.values)))

    def Compare(self, node):
        sides = [self(side) for side in (node.left, *node.comparators)]
        links = [
            self.compare(COMPARISONS[type(op)], *sides[i : i + 2]) for i, op in enumerate(node.ops)
        ]
        return np.logical_and.reduce(np.broadcast_arrays(*links))

    def IfExp(self, node):
        return self.choose(self(node.test) != 0, self(node.body), self(node.orelse))

    def Call(self, node):
        a, *others = (self(argument) for argument in node.args)
        if node.func.id == "abs":
            return np.abs(self.alike(a, a)[0])
        if node.func.id == "isnan":
            return a != a
        if node.func.id == "popcount":
            return np.array([bin(value & (2**64 - 1)).count("1") for value in a.tolist()])
        lowest = node.func.id == "min"
        for b in others:
            if "f" in (a.dtype.kind, b.dtype.kind):
                a, b = self.alike(a, b)
                a = np.where((a != a) | (a <= b if lowest else a >= b), a, b)
            else:
                first = self.compare(operator.lt if lowest else operator.gt, a, b)
                a = np.where(first, *self.alike(a, b))
        return a


def evaluated(texts, columns):
    """Each text with as few brackets as Python allows, and its value. Leaves out type errors."""
    for text in texts:
        tree = ast.parse(text, mode="eval").body
        try:
            with np.errstate(all="ignore"):
                yield ast.unparse(tree), np.broadcast_to(Model(columns)(tree), ROWS)
        except TypeError:
            continue


def check_in_one_job(daemon, cases, columns):
    """Case k gets the k-th ROWS of the columns, and is to equal the answers beside them."""
    answers = {"long": [], "ulong": [], "low": [], "high": []}
    terms, expected = [], []
    for k, (text, value) in enumerate(cases):
        kind, nan = value.dtype.kind, value != value
        for name, wanted in (("long", "bi"), ("ulong", "u")):
            answer = value if kind in wanted else np.zeros(ROWS)
            answers[name].append(answer.astype("uint64" if wanted == "u" else "int64"))
        # Only NaN fails to lie between the infinities.
        answers["low"].append(np.where(nan, -np.inf, value).astype("float64"))
        answers["high"].append(np.where(nan, np.inf, value).astype("float64"))
        test = {"f": "low <= ({}) <= high", "u": "({}) == ulong"}.get(kind, "({}) == long")
        terms.append(f"k == {k} and {test.format(text)}")
        expected.append(~nan)

    table = {name: np.tile(column, len(cases)) for name, column in columns.items()}
    table |= {name: np.concatenate(parts) for name, parts in answers.items()}
    table["k"] = np.repeat(np.arange(len(cases)), ROWS)
    record = daemon.job("count_if", columns=table, where=" or ".join(terms), output="matches")
    assert record["status"] == "succeeded", record["error"]
    matches = daemon.download(record["result"]["indices"]["id"])
    for k, row in (divmod(i, ROWS) for i in np.setxor1d(matches, np.flatnonzero(expected))):
        text, value = cases[k]
        inputs = {name: column[row] for name, column in columns.items() if name in text}
        pytest.fail(f"{text} should be {value[row]!r} for {inputs}")


def check_all(daemon, rng, texts):
    """Packs as many as the limit on nodes allows into each job, since each is a program."""
    columns = {name: mixed(rng, dtype, ROWS) for name, dtype in NAMES.items()}
    columns["j8"] = rng.permutation(columns["i8"])
    cases, nodes = [], 0
    with np.errstate(invalid="ignore"):  # signalling NaNs
        for text, value in evaluated(texts, columns):
            tree = ast.walk(ast.parse(text))
            size = sum(isinstance(node, ast.expr) for node in tree) + text.count("<=") + 10
            if nodes + size > 500:
                check_in_one_job(daemon, cases, columns)
                cases, nodes = [], 0
            cases.append((text, value))
            nodes += size
        check_in_one_job(daemon, cases, columns)


def test_every_operator(release, rng):
    pairs = [("i8", "j8"), ("u8", "i8"), ("f8", "i8"), ("f4", "0.1"), ("u8", "f8")]
    texts = [form.format(*pair) for form, pair in itertools.product(BINARY_FORMS, pairs)]
    texts += [form.format(name) for form in UNARY_FORMS for name in ("i1", "i8", "u8", "f4")]
    check_all(release, rng, [*texts, "f8 * 0.1 + f8", "f4 * f4 - f4", "f4 / (f4 + 1)"])


def test_generated_expressions(release, rng):
    chooser = random.Random(239)

    def generate(depth):
        if depth == 0:
            return chooser.choice([*NAMES, *NAMES, *CONSTANTS])
        operands = (f"({generate(chooser.randrange(depth))})" for _ in range(3))
        return chooser.choice(FORMS).format(*operands)

    check_all(release, rng, [generate(4) for _ in range(250 if on_gpu(release) else 80)])


def test_spellings(release):
    facts = [
        "0x1F == 0o37 == 0b11111 == 3_1",
        "1. == .1e1 == 10E-1",
        "!(1 > 2) && (0 || 1)",
        "-9223372036854775808 < 0 < 18446744073709551615",
        "-inf < 0 < inf and isnan(nan)",
        "`unit price` == año == min == 2",
        r"""quote == 'it\'s' and quote == "it's" and quote != 'a\\b'""",
        "(1 < 2) + (3 < 4) == 2",
        "7 // 0 == 7 % 0 == 0 and 7 / 0 == inf",
    ]
    columns = {"unit price": [2], "año": [2], "min": [2], "quote": ["it's"]}
    assert release.run("count_if", columns=columns, where=" and\n".join(facts)) == {"count": 1}


def test_text_orders_by_its_bytes(release, rng):
    names = words(rng, 500, 30)
    for low, high in [("", "a"), ("a", "ab"), ("A", "aa"), ("a1", "é"), ("雪", "🙃"), ("q", "r")]:
        result = release.run("count_if", values=names, where=f"'{low}' < x <= '{high}'")
        assert result == {"count": sum(low < name <= high for name in names.tolist())}
    assert release.run("count_if", values=[], where="x == 'a'") == {"count": 0}


def test_two_columns_of_text(clerkd, rng):
    def job(rows):
        a, b, c = (words(rng, rows, distinct) for distinct in (20, 5 + rows // 9, 12))
        columns = {"a": a.tolist(), "b": b.tolist(), "c": c.tolist()}
        request = {"kind": "count_if", "columns": columns, "where": "a == b or b < c != 'z'"}
        return request, {"count": ((a == b) | (b < c) & (c != "z")).sum()}

    requests, expected = zip(*(job(rows) for rows in (1, 30, 400, 7, 900, 20_000)), strict=True)
    assert together(clerkd, requests) == list(expected)


def test_changing_a_constant_builds_no_program(release):
    values = typed(np.arange(-5, 5, dtype="int32"))
    release.run("count_if", values=values, where="x < 1")
    for where, count in (("x<3", 8), ("(x) < -2", 3), ("x < 0x7fffffffffff", 10)):
        record = release.job("count_if", values=values, where=where)
        assert (record["result"], record["timings_ms"]["build"]) == ({"count": count}, 0)


@pytest.mark.parametrize(
    "where, position, hint",
    [
        ("", 1, "expected a number"),
        ("x <", 4, "expected a number"),
        ("x = 1", 3, "=="),
        ("x * * 2", 5, "expected a number"),
        ("(x < 1", 7, '")"'),
        ("x < 1)", 6, "closes nothing"),
        ("x 1", 3, "operator"),
        ("x; }", 2, "no meaning"),
        ("name == 'é' and y", 17, "use x, price, name"),
        ("sin(x)", 1, "popcount"),
        ("sum(x)", 1, "aggregate"),
        ("x in 1", 6, "brackets"),
        ("x in [1, 2]", 6, "round brackets"),
        ("'a' in name", 8, "contains"),
        ("0 < x in (1, 2)", 7, "brackets"),
        ("round(price, 0.5)", 1, "whole number"),
        ("year(x)", 1, "not a number"),
        ("year(name)", 1, '"a", which is no date'),
        ("year('day')", 6, "ISO 8601"),
        ("contains(name, other)", 1, "in quotes"),
        ("startswith('name', 'a')", 1, "column of text"),
        ("ismissing('name')", 11, "backticks"),
        ("day < '2024-01-01' < time", 7, "twice"),
        ("name < '2024-01-01' < day", 8, "twice"),
        ("min(x)", 6, '","'),
        ("x == max(x)", 11, "aggregate"),
        ("coalesce(x)", 11, '","'),
        ("x > 1 AND x < 5", 7, "lower case"),
        ("(x is null)", 4, "ismissing"),
        ("x == None", 6, "ismissing"),
        ("x <> 1", 3, "!="),
        ("abs(x, 1)", 6, '")"'),
        ("x if x", 7, '"else"'),
        ("1 + not x", 5, "brackets"),
        ("x < 18446744073709551616", 5, "64 bits"),
        ("x < -9223372036854775809", 6, "lowest"),
        ("x < 1.2.3", 5, "float"),
        ("x < 0x", 5, "integer"),
        ("name == 'abc", 9, "close"),
        ("name == 'a\\", 11, "backslash"),
        ("price & 1", 7, "integers"),
        ("name + 1", 6, "text"),
        ("name == 1", 6, "quotes"),
        ("x == 'a'", 3, "quotes"),
        ("'name' == 'b'", 8, "with a column"),
        ("name", 1, "compared"),
        pytest.param("(" * 1000 + "x" + ")" * 1000, 49, "48 deep", id="brackets"),
        pytest.param("~" * 1000 + "x", 49, "48 deep", id="prefixes"),
        pytest.param("x" + "+x" * 1000, 512, "at most 512", id="nodes"),
    ],
)
def test_an_error_shows_the_position(server, where, position, hint):
    columns = {"price": [1.5], "name": ["a"], "other": ["b"]}
    columns["day"] = {"dtype": "date", "data": ["2024-01-01"]}
    columns["time"] = {"dtype": "timestamp", "data": ["2024-01-01"]}
    error = server.refusal("count_if", values=[1], columns=columns, where=where)
    assert (error["code"], error["field"]) == ("invalid_expression", "where")
    assert f"position {position} " in error["message"]
    assert hint in error["message"]


def test_length_is_limited(server):
    assert "4096" in server.refusal("count_if", values=[1], where="x" + " " * 4096)["message"]
