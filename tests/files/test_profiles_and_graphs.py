import json
import re

import pytest
import torch
from archives import GRAPH, pack, unpack
from torch.nn import functional

import harness
from harness import rushlight


class Mixed(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.convolution = torch.nn.Conv2d(4, 6, 3, groups=2)
        self.linear = torch.nn.Linear(8, 16)

    def forward(self, x):
        y = self.linear(self.convolution(x)).relu()
        y = functional.scaled_dot_product_attention(y, y, y)
        return torch.cond(x.sum() > 0, torch.sin, torch.cos, (y,)), x.nonzero()


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    path = tmp_path_factory.mktemp("mixed") / "mixed.pt2"
    return harness.export(Mixed(), path, (torch.ones(1, 4, 7, 10),))


@pytest.fixture(scope="module")
def profiled(mixed):
    trace = mixed.with_name("trace.json")
    printed = rushlight("bench", mixed, "--profile", "--json", "--runs", 3, "--trace", trace).stdout
    return json.loads(printed), json.loads(trace.read_text())["traceEvents"]


def test_a_profile_counts_the_arithmetic_of_products(profiled):
    profile, _ = profiled
    convolution, linear, attention = 6 * 5 * 8 * 2 * 9, 6 * 5 * 16 * 8, 6 * 5 * 5 * (16 + 16)
    counts = [step["flops"] for step in profile["steps"] if step["flops"]]
    assert counts == [2 * convolution, 2 * linear, 2 * attention]
    assert profile["flops"] == sum(counts) == sum(row["flops"] for row in profile["operators"])
    assert profile["peak_gflops"] > 0
    assert profile["peak_gbps"] > 0


def test_a_profile_covers_interpreted_nodes_and_the_branch_that_ran(profiled):
    steps = {step["operator"]: step for step in profiled[0]["steps"]}
    assert steps["aten.nonzero.default"]["sizes"] == "[1, 4, 7, 10] -> int64[280, 4]"
    assert steps["aten.nonzero.default"]["bytes"] == 280 * 4 + 280 * 4 * 8
    assert steps["aten.sin.default"]["calls"] == 1
    assert "aten.cos.default" not in steps


def test_a_trace_has_the_steps_in_order_within_their_runs(profiled):
    profile, events = profiled
    names = [step["operator"] for step in profile["steps"]]
    assert [event["name"] for event in events] == ["run", *names] * 3
    for event in events:
        start, end = (round(1000 * time) for time in (event["ts"], event["ts"] + event["dur"]))
        if event["name"] == "run":
            reached, run_end = start, end
        else:
            assert reached <= start <= end <= run_end
            reached = end


def test_a_profile_prints_as_tables(mixed):
    printed = rushlight("bench", mixed, "--profile", "--runs", 1, "--threads", 1).stdout
    assert re.search(r"% +1 .* aten\.nonzero\.default +nonzero +\[1, 4, 7, 10\]", printed)
    assert "of the peak of" in printed


def test_a_trace_that_cannot_be_written_is_an_error(mixed, tmp_path):
    path = tmp_path / "absent/trace.json"
    assert "absent" in rushlight("bench", mixed, "--trace", path, status=1).stderr


def test_a_listing_shows_the_graph_before_and_after_the_passes(mixed):
    def listing(*options):
        return rushlight("inspect", mixed, "--graph", *options).stdout

    exported = listing("exported")
    assert "input x: float32 [1, 4, 7, 10]\n" in exported
    assert "relu: float32 [1, 6, 5, 16] = aten.relu.default(linear)\n" in exported
    assert re.search(r"\n  body\n(    .*\n)*    sin: .* = aten\.sin", exported)
    assert "aten.relu" not in listing("optimised")
    assert "aten.relu" in listing("optimised", "--disable", "fuse_epilogues")


def test_a_drawing_has_sizes_on_its_edges(mixed):
    dot = rushlight("inspect", mixed, "--graph", "exported", "--dot").stdout
    source, target = (
        re.search(rf'(n\d+) \[label="aten\.{name}\.default', dot)[1] for name in ("linear", "relu")
    )
    assert f'{source} -> {target} [label="float32 [1, 6, 5, 16]"];' in dot
    assert dot.count("subgraph cluster") == 2


def test_names_from_the_file_stay_text(mixed, tmp_path):
    entries = unpack(mixed)
    name = json.dumps('"];&lt;\\N\x1b[2J').encode()
    path = pack(tmp_path / "odd.pt2", entries | {GRAPH: entries[GRAPH].replace(b'"relu"', name)})
    listing = rushlight("inspect", path, "--graph", "exported").stdout
    dot = rushlight("inspect", path, "--graph", "exported", "--dot").stdout
    assert "\x1b" not in listing + dot
    assert r"\"];&amp;lt;\\N\\x1b[2J" in dot


@pytest.mark.parametrize("options", ["--dot", "--graph fast", "--graph exported --json"])
def test_wrong_options_for_a_graph_are_wrong_usage(mixed, options):
    assert "--graph" in rushlight("inspect", mixed, *options.split(), status=2).stderr
