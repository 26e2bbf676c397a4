"""The examples in the guides run, and every link leads somewhere."""

import re
import sys

import pytest

from hosts import BUILD, ROOT, output_of

# In the order in which a reader would make the files that later pages use.
GUIDES = [
    "README.md",
    *(f"docs/{name}.md" for name in ["exporting", "embedding", "weights", "training", "devices"]),
]
COMPILERS = {"cpp": ("c++", "-std=c++20"), "c": ("cc", "-std=c99", "-pedantic", "-Wall", "-Werror")}
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.md")])


def code_in(page, language):
    """A page's blocks go on from one another."""
    return "".join(
        re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)
    )


def as_program(code):
    if "int main(" in code:
        return code
    includes = re.compile(r"^#include.*\n", re.M)
    return "".join(includes.findall(code)) + f"int main() {{\n{includes.sub('', code)}}}\n"


def test_the_guides_examples_run(tmp_path):
    prefix = tmp_path / "prefix"
    output_of("cmake", "--install", BUILD, "--prefix", prefix)
    flags = [f"-I{prefix}/include", f"-L{prefix}/lib", "-lrushlight", f"-Wl,-rpath,{prefix}/lib"]
    scripts = [code_in(page, "python") for page in GUIDES]
    output_of(sys.executable, "-c", "\n".join(scripts), cwd=tmp_path, PYTHONPATH=BUILD / "python")
    for page, script in zip(GUIDES, scripts, strict=True):
        programs = {name: code for name in COMPILERS if (code := code_in(page, name))}
        assert script or programs, page
        for language, code in programs.items():
            source = tmp_path / f"{(ROOT / page).stem}.{language}"
            source.write_text(as_program(code))
            output_of(*COMPILERS[language], source, *flags, "-o", tmp_path / "example")
            output_of(tmp_path / "example", cwd=tmp_path)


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
