"""A small file cannot ask for much time or memory, and a large real one loads."""

import json
import os
import resource
import subprocess
import zipfile

import pytest
import rushlight
import torch
from archives import GRAPH, edited, pack, unpack

import harness
from hosts import DEMO_MODEL


def confine():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    # Many times what a refusal takes, and far less than what any of these files asks for.
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def refusal(file, command="run", **variables):
    process = subprocess.run(
        [harness.CLI, command, file],
        capture_output=True,
        text=True,
        preexec_fn=confine,
        env=os.environ | {"RUSH_NUM_THREADS": "2"} | variables,
    )
    assert process.returncode == 1, process.stderr
    return process.stderr


def with_zeros(path, name, megabytes):
    """The demo model, in which one entry is so many deflated zeros."""
    entries = {key: value for key, value in unpack(DEMO_MODEL).items() if key != name}
    pack(path, entries)
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open(f"root/{name}", "w", force_zip64=True) as entry,
    ):
        for _ in range(megabytes):
            entry.write(bytes(1 << 20))
    return path


def with_nodes(path, nodes):
    def edit(document):
        document["graph_module"]["graph"]["nodes"] = "NODES"

    entries = unpack(edited(DEMO_MODEL, path, GRAPH, edit))
    return pack(path, entries | {GRAPH: entries[GRAPH].replace(b'"NODES"', nodes.encode())})


def with_range(path, expression):
    return edited(
        DEMO_MODEL, path, GRAPH, lambda it: it["range_constraints"].update({expression: {}})
    )


def with_pickle(path, instructions):
    return pack(path, {"data.pkl": b"\x80\x02" + instructions + b".", "version": b"3\n"})


def nested_regions(depth):
    start = '[{"target":"torch.ops.higher_order.wrap_with_set_grad_enabled","outputs":[],"inputs":['
    start += (
        '{"name":"","arg":{"as_bool":false}},{"name":"","arg":{"as_graph":{"graph":{"inputs":[],'
    )
    start += '"outputs":[],"tensor_values":{},"sym_int_values":{},"sym_bool_values":{},"nodes":'
    return start * depth + "[]" + "}}}}]}]" * depth


EXCESSES = {
    "a weight that inflates": (
        "expansion",
        lambda at: with_zeros(at, "data/weights/weight_0", 1100),
    ),
    "a graph that inflates": ("json_bytes", lambda at: with_zeros(at, GRAPH, 513)),
    "nodes": ("nodes", lambda at: with_nodes(at, json.dumps([{}] * 1_000_001))),
    "lists in lists": ("nesting", lambda at: with_nodes(at, "[" * 100_000 + "]" * 100_000)),
    "graphs in graphs": ("nesting", lambda at: with_nodes(at, nested_regions(201))),
    "brackets": ("nesting", lambda at: with_range(at, "(" * 100_000 + "s0" + ")" * 100_000)),
    "a long sum": ("expression_terms", lambda at: with_range(at, "+".join(["s0"] * 100_000))),
    "terms": ("expression_terms", lambda at: with_range(at, f"Add({'s0,' * 100_000}s0)")),
    "tuples in tuples": ("nesting", lambda at: with_pickle(at, b"N" + b"\x85" * 100_000)),
    "doubling tuples": ("pickle_values", lambda at: with_pickle(at, b"N" + b"q\0h\0\x86" * 60)),
    "instructions": ("pickle_values", lambda at: with_pickle(at, b"N" * 3_000_001)),
}


@pytest.mark.parametrize("case", EXCESSES)
def test_a_file_past_a_limit_is_refused_by_the_limits_name(case, tmp_path):
    limit, write = EXCESSES[case]
    assert f"RUSH_LIMITS={limit}=" in refusal(write(tmp_path / "file"), "inspect")


def test_a_graph_that_asks_for_too_much_memory_is_refused(tmp_path):
    def folded(x):
        return x + torch.ones(200_000, 200_000).flip(0).sum()

    def planned(x):
        return x.repeat(200_000, 200_000).flip(0).sum()

    for function in folded, planned:
        archive = harness.export(function, tmp_path / "model.pt2", (torch.ones(1),))
        assert "RUSH_LIMITS=memory_bytes=" in refusal(archive, RUSH_LIMITS="memory_bytes=900000000")
        assert "out of memory" in refusal(archive)


def test_limits_can_be_lowered_and_raised(tmp_path):
    assert "limit nodes is 5" in refusal(DEMO_MODEL, RUSH_LIMITS="nesting=9,nodes=5")
    deep = with_pickle(tmp_path / "deep.pt", b"K\7" + b"\x85" * 900)
    harness.rushlight("inspect", deep, status=1)
    harness.rushlight("inspect", deep, env={"RUSH_LIMITS": "nesting=1000"})

    usual = rushlight.get_limit("memory_bytes")
    rushlight.set_limit("memory_bytes", 1 << 20)
    try:
        with pytest.raises(rushlight.OutOfMemoryError, match="limit memory_bytes is 1048576"):
            rushlight.ones(77 << 20)
    finally:
        rushlight.set_limit("memory_bytes", usual)
    assert rushlight.ones(77 << 20)[-1].item() == 1


@pytest.mark.parametrize(
    ("setting", "phrase"),
    [("node=5", "The limits are: nesting, nodes"), ("nodes=1e6", "such as"), ("nodes=0", "got 0")],
)
def test_a_wrong_setting_is_an_error(setting, phrase):
    message = refusal(DEMO_MODEL, RUSH_LIMITS=setting)
    assert "RUSH_LIMITS" in message and phrase in message


def test_a_loop_without_end_is_not_run_at_load(tmp_path):
    def forever(x):
        return x + torch.while_loop(lambda i: i >= 0, lambda i: (i * 1,), (torch.tensor(1),))[0]

    rushlight.load_model(harness.export(forever, tmp_path / "model.pt2", (torch.ones(1),)))


def test_names_in_an_archive_are_never_paths(tmp_path):
    entries = unpack(DEMO_MODEL)
    config = "data/weights/model_weights_config.json"
    (tmp_path / "outside").write_bytes(entries["data/weights/weight_0"])
    for name in "../../../outside", str(tmp_path / "outside"):
        changed = entries[config].replace(b'"weight_0"', json.dumps(name).encode())
        archive = pack(tmp_path / "model.pt2", entries | {config: changed, "../written": b"x"})
        assert "is missing" in harness.rushlight("run", archive, status=1, cwd=tmp_path).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.pt2", "outside"]


@pytest.mark.full
def test_an_archive_over_4_gb_runs(tmp_path):
    """One entry is past 32 bits in size, and the layer after it in offset."""
    rows = (4_400_000_000 // 4) // 1024
    table = torch.nn.Embedding.from_pretrained(torch.empty(rows, 1024).fill_(0.5))
    ids = torch.tensor([0, rows // 2, rows - 1])
    table.weight[ids] = torch.randn(3, 1024)
    model = torch.nn.Sequential(table, torch.nn.Linear(1024, 8))
    archive = harness.export(model, tmp_path / "large.pt2", (ids,))
    try:
        assert archive.stat().st_size > 1 << 32
        harness.assert_runs_like(model, archive, {"input": ids})
    finally:
        archive.unlink()
