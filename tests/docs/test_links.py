import re
import subprocess
from functools import cache

import pytest
from pages import PAGES, REPOSITORY, name_of, prose_of

LINK = re.compile(r"\]\(([^)\s]+)\)")


@cache
def anchors_of(page):
    """As GitHub makes them."""
    anchors = []
    for heading in re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE):
        words = re.sub(r"[^\w\- ]", "", LINK.sub("", heading).lower()).replace(" ", "-")
        anchors.append(next(a for a in [words, *(f"{words}-{n}" for n in range(1, 99))] if a not in anchors))
    return anchors


def links_of(page):
    links = LINK.findall(re.sub(r"`[^`\n]*`", "", prose_of(page)))
    return [link.partition("#")[::2] for link in links if "://" not in link]


def is_sound(page, path, anchor):
    target = (page.parent / path).resolve() if path else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_and_anchors_lead_somewhere(page):
    assert ["#".join(link) for link in links_of(page) if not is_sound(page, *link)] == []


def test_links_lead_somewhere_in_the_packages_too(tmp_path):
    script = 'set -euo pipefail; source packaging/common.sh; install_pages "$0"'
    subprocess.run(["bash", "-c", script, tmp_path], cwd=REPOSITORY, check=True)
    pages = [tmp_path / name_of(page) for page in PAGES]
    assert [(page.name, link) for page in pages for link in links_of(page) if not is_sound(page, *link)] == []


def test_the_index_lists_every_page():
    docs = REPOSITORY / "docs"
    listed = {docs / path for path, _ in links_of(docs / "README.md")} | {docs / "README.md"}
    assert [name_of(page) for page in docs.rglob("*.md") if page not in listed] == []
