"""Makes calls in a child process with little time and memory, so that one that dies is named."""

import contextlib
import faulthandler
import multiprocessing
import os
import resource
import signal
import warnings
from pathlib import Path

import rushlight

CPU_SECONDS_PER_CALL = 3
# Sizes near 2**31 then fail to allocate, where they would be slow.
SPARE_BYTES = 256 << 20


def call_ours_alone(call):
    """Any result or error will do."""
    namespace, _, rest = call.overload.partition("::")
    name, _, overload = rest.partition(".")
    packet = getattr(getattr(rushlight.ops, namespace), name)
    args, kwargs = call.built_in(rushlight)
    with contextlib.suppress(RuntimeError, ValueError, TypeError, IndexError, MemoryError):
        getattr(packet, overload or "default")(*args, **kwargs)


def _limit_memory():
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    most = pages * os.sysconf("SC_PAGE_SIZE") + SPARE_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (most, most))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _work(judge, calls, current, connection):
    faulthandler.disable()
    warnings.simplefilter("ignore")
    rushlight.set_num_threads(1)
    _limit_memory()
    while current.value < len(calls):
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_PER_CALL)
        if (verdict := judge(calls[current.value])) is not None:
            connection.send((current.value, verdict))
        current.value += 1


def run_confined(judge, calls):
    """Yields each call of which `judge` has something to say, or that dies, with what happened."""
    context = multiprocessing.get_context("fork")
    current = context.RawValue("q")
    while current.value < len(calls):
        receiver, sender = context.Pipe(duplex=False)
        worker = context.Process(target=_work, args=(judge, calls, current, sender), daemon=True)
        worker.start()
        sender.close()
        with receiver, contextlib.suppress(EOFError):
            while True:
                index, verdict = receiver.recv()
                yield calls[index], verdict
        worker.join()
        if current.value < len(calls):
            has_hung = worker.exitcode == -signal.SIGPROF
            yield calls[current.value], "hung" if has_hung else f"died with {worker.exitcode}"
            current.value += 1
