"""What each rank of test_jobs.py's jobs runs: `python rank_scripts.py FUNCTION [ARGUMENT...]`."""

import os
import signal
import sys
import time
from datetime import timedelta

import numpy
import rushlight
from rushlight import distributed as dist


def every_collective(dist, tensor, zeros):
    """Written once for Rushlight and PyTorch. Returns all that this rank got."""
    rank, ranks = dist.get_rank(), dist.get_world_size()
    results = []

    def own(*sizes):
        return tensor(numpy.random.default_rng(rank).integers(1, 9, sizes).astype("float32"))

    def note(*tensors):
        results.append([each.tolist() for each in tensors])

    for op in ("SUM", "PRODUCT", "MIN", "MAX"):
        x = own(2, 3)
        assert dist.all_reduce(x, op=getattr(dist.ReduceOp, op)) is None
        note(x)
    for root in range(ranks):
        dist.reduce(x := own(3), dst=root)
        note(*[x] * (rank == root))
        x = own(3)
        assert dist.broadcast(x, src=root, async_op=True).wait()
        note(x)
        rooms = [zeros(3) for _ in range(ranks)] if rank == root else None
        dist.gather(own(3), rooms, dst=root)
        dist.scatter(x := zeros(3), rooms and rooms[::-1], src=root)
        note(x)
    dist.all_gather(rooms := [zeros(2) for _ in range(ranks)], own(2))
    dist.all_gather_into_tensor(joined := zeros(2 * ranks), own(2))
    dist.reduce_scatter_tensor(part := zeros(2), own(2 * ranks))
    dist.reduce_scatter(other_part := zeros(2), list(own(ranks, 2).unbind()))
    splits = [rank + 1] * ranks, list(range(1, ranks + 1))
    dist.all_to_all_single(dealt := zeros(sum(splits[0])), own(sum(splits[1])), *splits)
    note(*rooms, joined, part, other_part, dealt)

    ring = [
        dist.P2POp(dist.isend, own(4), (rank + 1) % ranks),
        dist.P2POp(dist.irecv, x := zeros(4), (rank - 1) % ranks),
    ]
    for work in dist.batch_isend_irecv(ring):
        work.wait()
    ends = dist.new_group([0, ranks - 1])
    if rank in (0, ranks - 1):
        dist.broadcast(x, group=ends, group_src=1)
    note(x)
    dist.all_gather_object(objects := [None] * ranks, {"rank": "é" * rank})
    dist.broadcast_object_list(words := [rank, "x" * rank], src=1)
    dist.barrier(group=dist.group.WORLD)
    return [*results, objects, words, dist.get_rank(ends)]


def match_gloo(meeting_file):
    import torch

    dist.init_process_group("mpi")
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    place = {"rank": dist.get_rank(), "world_size": dist.get_world_size()}
    torch.distributed.init_process_group("gloo", f"file://{meeting_file}", **place)
    expected = every_collective(torch.distributed, torch.tensor, torch.zeros)
    assert every_collective(dist, rushlight.tensor, rushlight.zeros) == expected
    assert every_collective(dist, torch.tensor, torch.zeros) == expected

    shared = dist.symmetric_memory.empty(2, 3, dtype=torch.float16).fill_(dist.get_rank())
    total = dist.symmetric_memory.one_shot_all_reduce(torch.from_dlpack(shared), "sum")
    assert total.tolist() == [[sum(range(place["world_size"]))] * 3] * 2
    torch.distributed.destroy_process_group()

    dist.destroy_process_group()
    dist.init_process_group("mpi")
    dist.barrier()


def lose_a_rank(how, seconds):
    dist.init_process_group("mpi", timeout=timedelta(seconds=float(seconds)))
    dist.barrier()
    if dist.get_rank() == 1:
        if how == "killed":
            time.sleep(0.5)
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(600 if how == "stuck" else 0)
        return
    dist.all_reduce(rushlight.ones(3), async_op=how == "stuck").wait()


def disagree():
    dist.init_process_group("mpi")
    odd = dist.get_rank() == 1
    x = rushlight.ones(4)
    calls = [
        lambda: dist.broadcast(x, 0) if odd else dist.all_reduce(x),
        lambda: dist.all_reduce(x.view(2, 2) if odd else x),
        lambda: dist.all_reduce(x.int() if odd else x),
        lambda: dist.reduce(x, dst=int(odd)),
        lambda: dist.barrier() if odd else dist.all_reduce(x),
    ]
    for call in calls:
        try:
            call()
        except dist.DistError as error:
            if dist.get_rank() == 0:
                print(error, flush=True)
    dist.all_reduce(x)
    assert x.tolist() == [dist.get_world_size()] * 4


def disagree_unchecked(what):
    dist.init_process_group("mpi")
    x = rushlight.ones(4)
    if dist.get_rank() == 1:
        x = x.int() if what == "dtype" else x[:3]
    dist.all_reduce(x)


def pass_2_to_the_31():
    dist.init_process_group("mpi")
    rank = dist.get_rank()
    values = numpy.full(2**31 + 5, rank + 1, numpy.uint8)
    ends = [0, 2**30, 2**31 - 1, 2**31, -1]
    values[ends] += 10
    dist.all_reduce(values)
    assert (
        values.min() == 3 and (values[ends] == 23).all() and values.sum() == 3 * values.size + 100
    )
    values += rank
    dist.broadcast(values, src=1)
    assert values.sum() == 4 * values.size + 100
    values += rank
    dist.send(values, 0) if rank == 1 else dist.recv(values, 1)
    assert values.sum() == 5 * values.size + 100 and (values[ends] == 25).all()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
