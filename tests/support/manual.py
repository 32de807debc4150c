"""Reads the manual's examples and links, and compares what examples print with what it shows."""

import re
import textwrap
from dataclasses import dataclass

from harness import ROOT

PAGES = ["README.md", *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/**/*.md"))]
ADDRESS = "localhost:8470"
FENCE = re.compile(
    r"^ *```(?P<language>\w*)\n(?P<text>.*?)^ *```$(?P<never_run>\n\n> Never run)?", re.M | re.S
)


@dataclass
class Example:
    place: str
    language: str
    text: str
    never_run: bool = False


def examples(page, heading=None):
    """The fenced blocks of a page, or of the section under one of its `##` headings."""
    whole = (ROOT / page).read_text()
    start = whole.index(f"## {heading}\n") if heading else 0
    end = (whole + "\n## ").index("\n## ", start) if heading else len(whole)
    for found in FENCE.finditer(whole, start, end):
        line = whole.count("\n", 0, found.start("text"))
        text = textwrap.dedent(found["text"])
        yield Example(f"{page}:{line}", found["language"], text, bool(found["never_run"]))


def session(text):
    """Each command of a console block, with its indented further lines, and the output below it."""
    steps = re.findall(r"^\$ (.*\n(?:    .*\n)*)((?:(?!\$ ).*\n)*)", text, re.M)
    assert "".join(f"$ {command}{shown}" for command, shown in steps) == text
    return steps


def shows(shown, printed):
    """Whether that is what was printed, where `...` stands for anything."""
    pattern = ".*".join(re.escape(part) for part in shown.strip().split("..."))
    return re.fullmatch(pattern, printed.strip(), re.S) is not None


def prose(path):
    return FENCE.sub("", path.read_text())


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def broken_links(path):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(path)):
        file, _, anchor = link.partition("#")
        target = path.parent / file if file else path
        if not target.is_file() or (anchor and anchor not in anchors(target)):
            yield f"{path.name}: {link}"
