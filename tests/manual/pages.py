"""Takes the code out of the documentation, and builds it against an installed Rushlight."""

import re

from hosts import ROOT, output_of

# Their blocks are whole programs. They are in the order in which a reader would make the files that
# later pages use.
GUIDES = [
    "README.md",
    *(f"docs/{name}.md" for name in ["exporting", "embedding", "weights", "training", "devices"]),
]
COMPILERS = {"cpp": ("c++", "-std=c++20"), "c": ("cc", "-std=c99", "-pedantic", "-Wall", "-Werror")}
INCLUDE = re.compile(r"^#include.*\n", re.M)


def blocks_in(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)


def compiled(code, language, prefix, folder, *libraries):
    source = folder / f"example.{language}"
    source.write_text(code)
    flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    output_of(
        *COMPILERS[language],
        source,
        *flags,
        *libraries,
        "-lrushlight",
        "-o",
        source.stem,
        cwd=folder,
    )
    return folder / source.stem
