import re

from harness import ROOT


def test_the_readmes_figures_are_those_of_the_page_on_speed():
    def figures(text):
        return set(re.findall(r"(?<![\w^.,])\d+(?:[.,]\d+)*(?![\w^])", text))

    section = (ROOT / "README.md").read_text().split("## Speed")[1].split("\n## ")[0]
    headlines = figures(section)
    assert len(headlines) > 20 and headlines <= figures((ROOT / "docs/speed.md").read_text())


def test_every_error_code_is_documented():
    codes = set(re.findall(r'X\(ERROR_\w+, "(\w+)"\)', (ROOT / "server/base/error.h").read_text()))
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs/api.md").read_text()))
    assert len(codes) > 20 and codes <= documented
