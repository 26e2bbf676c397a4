"""A model needs little more memory than its weights, however long it runs."""

import json
import subprocess

import pytest

import architectures
import harness
from tools.zoo.pretrained import MODELS

pytestmark = pytest.mark.cpu_only

RUNS = 1000
# The caches of plans and of blocks are bounded, and must be full by then.
SETTLING_RUNS = 250
# Resident memory moves in huge pages of 2 MB.
JITTER_MB = 5


def megabytes_allowed(module):
    return 1.2 * sum(parameter.nbytes for parameter in module.parameters()) / 1e6 + 50


def assert_memory_is_bounded(module, archive, max_batch, max_length, settling=SETTLING_RUNS):
    command = [harness.CLI.with_name("memory_probe"), archive, RUNS, max_batch, max_length]
    report = json.loads(subprocess.check_output(list(map(str, command))))
    resident = report["resident_mb"]
    print(f"peak {report['peak_mb']:.0f} MB; after each 125 runs:", resident[124::125])
    assert report["peak_mb"] <= megabytes_allowed(module)
    assert max(resident[settling:]) <= max(resident[:settling]) + JITTER_MB


def test_memory_does_not_grow_when_nearly_every_run_has_a_new_shape(tmp_path):
    model, example = architectures.text_model("bert"), architectures.tokens([9, 4])
    archive = harness.export(
        model, tmp_path / "m.pt2", (), example, architectures.text_dimensions()
    )
    assert_memory_is_bounded(model, archive, max_batch=16, max_length=128)


@pytest.mark.full
def test_bert_base_stays_near_its_weights_over_runs_of_varying_shape():
    bert = MODELS["bert"]
    # Its cache holds all 128 shapes, and it takes this long to meet nearly all of them.
    assert_memory_is_bounded(bert.load(), bert.archive(), max_batch=2, max_length=64, settling=500)


@pytest.mark.full
def test_the_command_line_runs_bert_base_near_its_weights():
    bert = MODELS["bert"]
    process = harness.rushlight("bench", bert.archive(), bert.inputs_file(), "--runs", 3, "--json")
    assert json.loads(process.stdout)["peak_rss_mb"] <= megabytes_allowed(bert.load())
