"""Plain answers for reduce_by_key and scan, with Python's integers where NumPy's would wrap."""

import numpy as np
from answers import Rounded, assert_same
from hypothesis import strategies as st

UFUNCS = {"sum": np.add, "min": np.minimum, "max": np.maximum, "product": np.multiply}
OPS = [*UFUNCS, "count", "mean"]


def widened(dtype):
    return np.dtype({"i": "int64", "u": "uint64", "f": "float64"}[dtype.kind])


def exactly(values):
    return values.astype("float64" if values.dtype.kind == "f" else object)


def narrowed(exact, dtype):
    """Raises OverflowError where the job must fail."""
    if dtype.kind != "f" and len(exact):
        limits = np.iinfo(dtype)
        if exact.min() < limits.min or exact.max() > limits.max:
            raise OverflowError
    return exact.astype(dtype)


def result_dtype(op, values):
    return values.dtype if op in ("min", "max") else widened(values.dtype)


def marked(answer, op, values):
    """Only sums and products of floats may be off, and not those of awkward() ones."""
    if values.dtype.kind != "f" or op in ("min", "max"):
        return answer
    is_exact = np.isin(values[np.isfinite(values)], awkward(values.dtype)).all()
    return answer if is_exact else answer.view(Rounded)


@np.errstate(all="ignore")
def fold_runs(op, values, starts, skip_nan=False):
    present = ~np.isnan(values) if skip_nan else np.ones(len(values), bool)
    counts = np.add.reduceat(present.astype("int64"), starts)
    if op == "count":
        return counts
    ufunc = UFUNCS.get(op, np.add)
    if not present.all():
        if op in ("min", "max"):
            ufunc = np.fmin if op == "min" else np.fmax
        else:
            values = np.where(present, values, ufunc.identity)
    exact = ufunc.reduceat(exactly(values), starts)
    if op == "mean":
        return marked(exact.astype("float64") / counts, op, values)
    return marked(narrowed(exact, result_dtype(op, values)), op, values)


def grouped(keys, values, ops, group="all", skip_nan=False):
    """The result of reduce_by_key, for a dict of keys and a list of ops."""
    codes = np.array([np.unique(key, return_inverse=True)[1] for key in keys.values()])
    order = np.lexsort(codes[::-1]) if group == "all" else np.arange(len(values))
    starts = np.flatnonzero(np.diff(codes[:, order], prepend=-1).any(axis=0))
    result = {name: key[order[starts]] for name, key in keys.items()}
    return result | {op: fold_runs(op, values[order], starts, skip_nan) for op in ops}


@np.errstate(all="ignore")
def scanned(values, op="sum", exclusive=False, init=None):
    dtype = result_dtype(op, values)
    if init is None:
        limits = (
            (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        )
        init = {"sum": 0, "product": 1, "min": limits[1], "max": limits[0]}[op]
    terms = np.concatenate([np.array([init], dtype), values.astype(dtype)])
    running = UFUNCS[op].accumulate(exactly(terms))
    answer = narrowed(running[:-1] if exclusive else running[1:], dtype)
    return {"values": marked(answer, op, terms)}


def assert_outcome(daemon, record, answer, *arguments, **options):
    """The job gave what the function gives, or both overflow."""
    try:
        expected = answer(*arguments, **options)
    except OverflowError:
        assert record["status"] == "failed" and record["error"]["code"] == "overflow", record
    else:
        assert_same(daemon.result(record), expected)


def awkward(dtype):
    """A few values of a type, its extremes among them. The floats add and multiply exactly."""
    if np.dtype(dtype).kind == "f":
        return [0.0, -0.0, 1.0, -1.0, 2.0, -0.5, np.inf, -np.inf, np.nan]
    limits = np.iinfo(dtype)
    return [0, 1, 2, 3, limits.max, limits.max - 1] + ([-1, -2, limits.min] if limits.min else [])


@st.composite
def awkward_arrays(draw, dtypes, size):
    dtype = draw(st.sampled_from(dtypes))
    pool = draw(st.lists(st.sampled_from(awkward(dtype)), min_size=1, max_size=6))
    return np.array(draw(st.lists(st.sampled_from(pool), min_size=size, max_size=size)), dtype)


def mostly_ones(rng, dtype, size, others):
    """Values whose products stay in range: about `others` of them are not 1."""
    values = np.ones(size, dtype)
    pool = [2, 3] if values.dtype.kind == "u" else [2, 3, -1, -2]
    values[rng.integers(size, size=others)] = rng.choice(pool, others)
    return values
