"""Runs cases in a child process, so that a sample that crashes or hangs is reported by name."""

import functools
import multiprocessing
import signal
import traceback
import warnings

import torch

import devices

from .cases import Result, run_case

SECONDS_PER_SAMPLE = 120


def _work(cases, run, connection, current_sample):
    def announce(index):
        current_sample.value = index
        signal.alarm(SECONDS_PER_SAMPLE)

    # PyTorch's thread pool does not survive a fork.
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    # What an entry lacks, if not one of its plain calls could be made: no more will be.
    absent = {}
    for case in cases:
        if case.entry in absent:
            connection.send(Result(case, missing=absent[case.entry]))
            continue
        announce(-1)
        try:
            result = run(case, announce=announce)
        except Exception:
            result = Result(case, failures=[f"making samples: {traceback.format_exc(-2)}"])
        signal.alarm(0)
        if case.form == "plain" and result.missing and not (result.reached or result.passed):
            absent[case.entry] = result.missing
        connection.send(result)


def _cause_of_death(exit_code):
    if exit_code == -signal.SIGALRM:
        return f"hung for {SECONDS_PER_SAMPLE} s"
    return f"crashed with {signal.Signals(-exit_code).name if exit_code < 0 else exit_code}"


def run_isolated(cases, jobs=1, run=run_case, **options):
    """Yields a `Result` for each case, in order. The options are `run`'s."""
    run = functools.partial(run, **options)
    shares = [_run_share(cases[first::jobs], run) for first in range(jobs)]
    try:
        for share in shares:
            next(share, None)
        for index in range(len(cases)):
            yield next(shares[index % jobs])
    finally:
        for share in shares:
            share.close()


def _run_share(cases, run):
    """Yields None once its first worker has started, and then the results."""
    # A GPU's driver does not survive a fork, and an import or an earlier test may have started it.
    has_driver = devices.chosen() in ("cuda", "vulkan")
    context = multiprocessing.get_context("spawn" if has_driver else "fork")
    current_sample = context.RawValue("i")
    done = 0
    while done < len(cases):
        receiver, sender = context.Pipe(duplex=False)
        worker = context.Process(
            target=_work, args=(cases[done:], run, sender, current_sample), daemon=True
        )
        worker.start()
        sender.close()
        try:
            if done == 0:
                yield None
            while done < len(cases):
                yield receiver.recv()
                done += 1
        except EOFError:
            worker.join()
            failure = f"sample {current_sample.value}: {_cause_of_death(worker.exitcode)}"
            yield Result(cases[done], failures=[failure], crashed=True)
            done += 1
        finally:
            worker.kill()
            worker.join()
            receiver.close()
