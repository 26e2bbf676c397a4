"""The examples in the guides run, and every link leads somewhere."""

import re
import sys

import pytest

from hosts import BUILD, ROOT, output_of
from manual.pages import COMPILERS, GUIDES, INCLUDE, blocks_in, compiled

PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.md")])


def code_in(page, language):
    """A page's blocks go on from one another."""
    return "".join(blocks_in(page, language))


def as_program(code):
    if "int main(" in code:
        return code
    return "".join(INCLUDE.findall(code)) + f"int main() {{\n{INCLUDE.sub('', code)}}}\n"


def test_the_guides_examples_run(prefix, tmp_path):
    scripts = [code_in(page, "python") for page in GUIDES]
    output_of(sys.executable, "-c", "\n".join(scripts), cwd=tmp_path, PYTHONPATH=BUILD / "python")
    for page, script in zip(GUIDES, scripts, strict=True):
        programs = {name: code for name in COMPILERS if (code := code_in(page, name))}
        assert script or programs, page
        for language, code in programs.items():
            output_of(compiled(as_program(code), language, prefix, tmp_path), cwd=tmp_path)


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_in(target), link
