"""A folder includes only from below it, and the public headers from nothing but each other."""

import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parent.parent
LAYERS = [
    *("core", "dispatch", "ops", "gpu", "autograd", "graph", "io", "runtime"),
    *("serialize", "nn", "optim", "data", "exported", "compile", "text", "distributed", "capi"),
]
# What a back end may know: it implements operators, and never calls them.
BELOW_BACKENDS = {"core", "dispatch", "ops", "kernels"}
GENERATED = {"internal_ops": "ops"}
HEADERS_WITH_OPERATORS = re.compile(
    r"internal_ops/|rushlight/(tensor\.h|ops/|functions\.h|rushlight\.h)"
)
NVIDIA_HEADERS = re.compile(
    r"(cuda|cublas|cudnn|cufft|nccl|cusolver|nvrtc|vector_types)\w*\.h|cub/"
)


def sources(folder):
    suffixes = (".h", ".cpp", ".cu", ".cuh")
    files = [path for path in (ROOT / folder).rglob("*") if path.suffix in suffixes]
    assert files
    return files


def includes(folder):
    for path in sources(folder):
        for name in re.findall(r'^#include [<"](.+)[>"]', path.read_text(), re.MULTILINE):
            yield path.relative_to(ROOT).as_posix(), name


def top_folder(name):
    folder = name.split("/")[0]
    return GENERATED.get(folder, folder)


def test_layers_include_only_from_below():
    for level, layer in enumerate(LAYERS):
        forbidden = {*LAYERS[level + 1 :], "backends"}
        assert [use for use in includes(f"src/{layer}") if top_folder(use[1]) in forbidden] == []


def test_a_back_end_includes_no_upper_layer_and_no_other_back_end():
    for backend in (path.name for path in (ROOT / "src/backends").iterdir() if path.is_dir()):
        for path, name in includes(f"src/backends/{backend}"):
            assert top_folder(name) not in set(LAYERS) - BELOW_BACKENDS, path
            assert top_folder(name) != "backends" or name.startswith(f"backends/{backend}/"), path


def test_what_lies_below_the_operators_does_not_see_them():
    for folder in ("src/core", "src/dispatch", "src/backends"):
        assert [use for use in includes(folder) if HEADERS_WITH_OPERATORS.match(use[1])] == []


def test_rules_and_views_do_not_see_the_operators():
    """Or a change to one operator would rebuild all of them."""
    included = defaultdict(list)
    for path, name in includes("src/ops"):
        included[path].append(name)

    def sees_operators(path):
        return any(
            HEADERS_WITH_OPERATORS.match(name) or sees_operators(f"src/{name}")
            for name in included.get(path, [])
        )

    defines_rules = re.compile(r"^namespace (rush::)?(rules|views) \{", re.MULTILINE)
    with_rules = [path for path in included if defines_rules.search((ROOT / path).read_text())]
    assert with_rules
    assert list(filter(sees_operators, with_rules)) == []


def test_public_headers_include_only_each_other_and_the_standard_library():
    for path, name in includes("include"):
        assert name.startswith("rushlight/") or re.fullmatch(
            r"\w+|bits/chrono.h|std(def|int).h", name
        ), path


def test_only_the_code_for_gpus_includes_nvidias_headers():
    for folder in ("include", "compat", "cli", "python", "src"):
        users = {path for path, name in includes(folder) if NVIDIA_HEADERS.match(name)}
        allowed = ("src/backends/cuda/", "src/distributed/nccl/")
        assert [path for path in users if not path.startswith(allowed)] == []


def test_only_its_back_end_includes_vulkans_headers():
    for folder in ("include", "compat", "cli", "python", "src"):
        users = {path for path, name in includes(folder) if re.match(r"volk\.h|vulkan/", name)}
        assert [path for path in users if not path.startswith("src/backends/vulkan/")] == []


def test_only_one_folder_includes_mpi():
    for folder in ("include", "python", "src"):
        users = {path for path, name in includes(folder) if name == "mpi.h"}
        assert [path for path in users if not path.startswith("src/distributed/mpi/")] == []


def test_the_cuda_back_end_knows_nothing_of_its_simulator():
    """Or the tests would check other code than a GPU runs."""
    assert [use for use in includes("src") if re.match(r"(tests/)?cuda/", use[1])] == []
    # A header that host code shares may hide a hint for nvcc from it.
    only_a_hint = r"\n#pragma unroll.*\n#endif"
    tells_them_apart = re.compile(
        rf"^#\s*(el)?if.*(__CUDA|SIMULAT).*$(?!{only_a_hint})", re.MULTILINE
    )
    files = sources("src/backends/cuda")
    assert [path for path in files if tells_them_apart.search(path.read_text())] == []
