"""Whole jobs under mpirun: the Python API, faults, and checkpoints across numbers of ranks."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import rushlight
from rushlight import distributed as dist
from safetensors.torch import load_file

from tools.mpirun import mpirun

BIN = Path(__file__).parents[2] / "build/release/bin"
SCRIPTS = Path(__file__).with_name("rank_scripts.py")
needs_mpi = pytest.mark.skipif(not dist.is_mpi_available(), reason="it was built without MPI")


def job(ranks, *command, fails=False, env=None, via="shared"):
    settings = os.environ | {"RUSH_NUM_THREADS": "1"} | (env or {})
    process = subprocess.run(
        mpirun(ranks, *command, via=via), capture_output=True, text=True, env=settings, timeout=120
    )
    assert (process.returncode != 0) == fails, process.stderr
    return process


def script(ranks, *arguments, **options):
    return job(ranks, sys.executable, SCRIPTS, *arguments, **options)


def train(ranks, mode, steps, folder):
    """The losses, by step."""
    output = job(ranks, BIN / "train_distributed", mode, steps, folder).stdout
    return {int(step): float(loss) for step, loss in re.findall(r"step (\d+): loss (\S+)", output)}


def test_a_group_that_was_not_initialised_names_init_process_group():
    x = rushlight.ones(2)
    with pytest.raises(ValueError, match="init_process_group"):
        dist.all_reduce(x)
    with pytest.raises(RuntimeError, match="init_process_group"):
        dist.all_reduce(x, group=dist.FakeProcessGroup(rank=0, world_size=2))
    dist.init_process_group("fake", rank=1, world_size=4)
    try:
        dist.all_reduce(x)
        assert (dist.get_rank(), dist.get_backend(), dist.traffic().bytes_sent) == (1, "fake", 12)
        with pytest.raises(TypeError, match="expected a tensor"):
            dist.all_reduce([x])
    finally:
        dist.destroy_process_group()


@needs_mpi
def test_python_gets_what_it_does_from_gloo(tmp_path):
    script(3, "match_gloo", tmp_path / "meeting")


@needs_mpi
@pytest.mark.parametrize(
    ("how", "seconds", "message"),
    [
        ("stuck", 1, "all_reduce: timed out after 1 s of waiting for rank 1"),
        ("finished", 1, "all_reduce: timed out after 1 s of waiting for rank 1"),
        (
            "killed",
            600,
            "all_reduce: the launcher is ending the job while this rank is waiting for rank 1",
        ),
    ],
)
def test_a_lost_rank_ends_the_job_and_the_collective_is_named(how, seconds, message):
    assert message in script(2, "lose_a_rank", how, seconds, fails=True).stderr


@needs_mpi
def test_checking_mode_tells_how_ranks_disagree_and_goes_on():
    lines = script(3, "disagree", env={"TORCH_DISTRIBUTED_DEBUG": "DETAIL"}).stdout.splitlines()
    assert [re.search(r"rank 1 called (.*)\. All", line)[1] for line in lines] == [
        "broadcast(float32 [4] on cpu, src=0)",
        "all_reduce(float32 [2, 2] on cpu, SUM)",
        "all_reduce(int32 [4] on cpu, SUM)",
        "reduce(float32 [4] on cpu, SUM, dst=1)",
        "barrier()",
    ]


@needs_mpi
@pytest.mark.parametrize("what", ["dtype", "size"])
def test_a_reduction_notices_a_disagreement_even_unchecked(what):
    errors = script(2, "disagree_unchecked", what, fails=True).stderr
    assert re.search(f"all_reduce: rank . disagrees with this one on .*{what}", errors)


@needs_mpi
def test_another_launcher_is_refused():
    assert "with mpirun" in script(1, "disagree", env={"WORLD_SIZE": "2"}, fails=True).stderr


@needs_mpi
@pytest.mark.full
def test_more_than_2_to_the_31_elements():
    script(2, "pass_2_to_the_31")


@pytest.fixture(scope="module")
def one_process(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    losses = train(1, "replicated", 20, folder)
    assert losses[19] < 0.8 * losses[0]
    return losses, load_file(folder / "model.safetensors")


@needs_mpi
def test_a_checkpoint_of_4_ranks_resumes_on_3_and_on_1(one_process, tmp_path):
    losses = train(4, "sharded", 5, tmp_path)
    for ranks, mode, steps in ((3, "sharded", 10), (1, "sharded", 15), (2, "replicated", 20)):
        more = train(ranks, mode, steps, tmp_path)
        assert min(more) == steps - 5
        losses |= more
    assert losses == pytest.approx(one_process[0], rel=1e-4)
    merged = load_file(tmp_path / "model.safetensors")
    assert merged.keys() == one_process[1].keys()
    assert merged["wte.weight"].allclose(one_process[1]["wte.weight"], atol=1e-3)


@needs_mpi
def test_a_rank_killed_while_it_saves_leaves_the_earlier_checkpoint(one_process, tmp_path):
    train(4, "sharded", 5, tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    # The system kills one rank once it has written 20 kB of its file. Shared memory is a file too.
    limited = '[ "$OMPI_COMM_WORLD_RANK" = 2 ] && ulimit -f 40; exec "$@"'
    command = ("sh", "-c", limited, "sh", BIN / "train_distributed", "sharded", 10, tmp_path)
    process = job(4, *command, fails=True, via="tcp")
    assert "step 9" in process.stdout and "signal 25" in process.stdout + process.stderr
    assert {path: path.read_bytes() for path in before} == before
    assert len(list(tmp_path.glob("save-2-*"))) == 3

    resumed = train(4, "sharded", 10, tmp_path)
    assert resumed == pytest.approx({step: one_process[0][step] for step in range(5, 10)}, rel=1e-4)
    assert {path.name[:6] for path in tmp_path.glob("save-*")} == {"save-3"}


@needs_mpi
def test_sharding_saves_what_the_fake_group_predicts():
    def report(output):
        return {name: int(amount) for name, amount in re.findall(r"(.+): (\d+)", output)}

    command = (BIN / "plan_sharding", "real", 256, 6, 4096, 128)
    alone, measured = (report(job(ranks, *command).stdout) for ranks in (1, 4))
    assert alone["bytes of state"] >= 16 * alone["parameters"]
    assert measured["bytes of state"] <= 0.3 * 16 * alone["parameters"]
    simulation = [command[0], "4", *map(str, command[2:])]
    assert report(subprocess.check_output(simulation, text=True)) == pytest.approx(
        measured, rel=0.1
    )


@needs_mpi
def test_the_fake_group_knows_that_attention_stores_no_scores():
    shape = ("128", "2", "512", "2048")
    measured = job(1, BIN / "plan_sharding", "real", *shape).stdout
    simulated = subprocess.check_output([BIN / "plan_sharding", "1", *shape], text=True)
    peaks = [int(re.search(r"peak: (\d+)", output)[1]) for output in (measured, simulated)]
    assert peaks[1] == pytest.approx(peaks[0], rel=0.1)
