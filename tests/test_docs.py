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
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not Path(page.parent, target).exists()] == []
