"""Comparisons of what the daemon gave with what it should give: arrays, or whole results."""

import numpy as np


class Rounded(np.ndarray):
    """Marks, as `array.view(Rounded)`, expected floats that depend on the order of the folding."""


def paired(actual, expected, context):
    """The arrays to compare, each pair of one type and shape, and what to call it."""
    if isinstance(expected, dict):
        assert list(actual) == list(expected), context
        for name, value in expected.items():
            yield from paired(actual[name], value, f"{context} {name}")
        return
    actual, expected = np.asarray(actual), np.asanyarray(expected)
    if actual.dtype.kind == expected.dtype.kind == "U":  # the width of text is no part of it
        wider = np.promote_types(actual.dtype, expected.dtype)
        actual, expected = actual.astype(wider), expected.astype(wider)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), context
    yield actual, expected, context


def assert_same(actual, expected, context=""):
    """Exactly equal, unless marked Rounded. NaN equals NaN, and 0.0 equals -0.0."""
    for got, wanted, name in paired(actual, expected, str(context)):
        if isinstance(wanted, Rounded):
            np.testing.assert_allclose(got, np.asarray(wanted), rtol=1e-11, err_msg=name)
        else:
            np.testing.assert_array_equal(got, wanted, err_msg=name)


def assert_same_bits(actual, expected):
    for got, wanted, name in paired(actual, expected, ""):
        assert got.tobytes() == wanted.tobytes(), name
