import re
from pathlib import Path

import pytest

from docs.make_reference import DOCS, PAGES

CHECKOUT = DOCS.parent


@pytest.mark.parametrize("file", PAGES)
def test_the_reference_matches_the_code(file):
    assert (DOCS / file).read_text(encoding="utf-8") == PAGES[file](), "run docs/make_reference.py"


@pytest.mark.parametrize(
    "page", [*sorted(CHECKOUT.glob("*.md")), *sorted(DOCS.rglob("*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    links = re.findall(r"\]\((?!https?:)([^)]+)", prose)
    assert [link for link in links if not leads_somewhere(page, link)] == []


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = Path(page.parent, path) if path else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


def anchors_of(page):
    """The names that GitHub gives the page's headings."""
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
