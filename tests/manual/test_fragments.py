"""The fragments on the pages for users run, in programs that supply what they leave out."""

import re
import sys
from pathlib import Path

import pytest
import rushlight.distributed
import torch
from torch import nn
from torch.export import Dim

import harness
from hosts import BUILD, ROOT, output_of
from manual.pages import GUIDES, INCLUDE, blocks_in, compiled
from tools.mpirun import mpirun

PLACE = re.compile(r"^ *@([\w-]+) (\d+)@$", re.M)
PROGRAMS = sorted(Path(__file__).parent.glob("*.cpp.in"))
# These quote the library's own sources and tests.
FOR_CONTRIBUTORS = ["adding-an-operator", "conformance", "testing", "vulkan-kernels"]
FOR_CONTRIBUTORS += ["cuda-kernels", "cuda-libraries", "cuda-testing"]
PAGES = [
    page.stem
    for page in sorted(ROOT.glob("docs/*.md"))
    if page.stem not in FOR_CONTRIBUTORS and f"docs/{page.name}" not in GUIDES
]


def program_from(name):
    def fragment(place):
        return blocks_in(f"docs/{place[1]}.md", "cpp")[int(place[2]) - 1]

    code = PLACE.sub(fragment, Path(__file__).with_name(name).read_text())
    return "".join(INCLUDE.findall(code)) + INCLUDE.sub("", code)


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(3, 2)

    def forward(self, images):
        return self.fc(images.mean((2, 3)))


def write_what_the_pages_open(folder):
    sys.path.append(str(ROOT / "tests/text"))
    import families

    (folder / "tokenizer.json").write_text(families.file_of("gpt2"))
    for name in "resnet", "resnet18", "resnet50", "eval":
        harness.export(Classifier(), folder / f"{name}.pt2", (torch.rand(2, 3, 224, 224),))

    class Decoder(nn.Module):
        def forward(self, tokens, positions):
            return (tokens + positions)[:, -1:, None] * torch.ones(5)

    class Encoder(nn.Module):
        def forward(self, input_ids, attention_mask):
            return input_ids * attention_mask

    ids, length = torch.ones(2, 3, dtype=torch.int64), Dim("length")
    (folder / "smollm2").mkdir()
    inputs, shapes = (ids[:1], torch.arange(3)), ({1: length}, {0: length})
    harness.export(Decoder(), folder / "smollm2/model.pt2", inputs, dynamic_shapes=shapes)
    inputs, shapes = (ids, ids.clone()), ({1: length}, {1: length})
    harness.export(Encoder(), folder / "encoder.pt2", inputs, dynamic_shapes=shapes)


def test_every_fragment_of_cpp_has_a_place():
    placed = {place for program in PROGRAMS for place in PLACE.findall(program.read_text())}
    counts = {page: len(blocks_in(f"docs/{page}.md", "cpp")) for page in PAGES}
    assert placed == {(page, str(i + 1)) for page in PAGES for i in range(counts[page])}


def test_those_for_one_process_run(prefix, tmp_path):
    write_what_the_pages_open(tmp_path)
    output_of(compiled(program_from("one_process.cpp.in"), "cpp", prefix, tmp_path), cwd=tmp_path)


@pytest.mark.skipif(not rushlight.distributed.is_mpi_available(), reason="it was built without MPI")
def test_those_for_two_processes_run(prefix, tmp_path):
    code = program_from("two_processes.cpp.in")
    program = compiled(code, "cpp", prefix, tmp_path, "-lrushlight_distributed")
    output_of(*mpirun(2, program), cwd=tmp_path)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_in(f"docs/{page}.md", "python")])
def test_those_in_python_run(page):
    if page == "cuda" and not (torch.cuda.is_available() and rushlight.cuda.is_available()):
        pytest.skip("it needs a GPU")
    given = {
        "cuda": "import rushlight, torch",
        "custom-operators": "import rushlight; model, image = rushlight.relu, rushlight.ones(3)",
        "python": "import torch; net, image = torch.nn.Linear(3, 2), torch.ones(3)",
    }
    script = "\n".join([given[page], *blocks_in(f"docs/{page}.md", "python")])
    output_of(sys.executable, "-c", script, cwd=ROOT, PYTHONPATH=BUILD / "python")
