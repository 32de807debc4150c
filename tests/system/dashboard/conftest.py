import pytest
from browser import Browser


@pytest.fixture(scope="module")
def chromium():
    with Browser() as chromium:
        yield chromium


@pytest.fixture
def browser(chromium):
    """Any exception or breach of the security policy in the page fails the test."""
    chromium.emulate()
    yield chromium
    chromium.get("about:blank")
    assert chromium.faults() == []
